//! `--vary`: a parameter with a value for each label of a column, while beliefs carry on.

use std::iter::repeat;
use std::sync::Arc;

use anyhow::{Context, Result};

use super::baseline::MOST_PREFERENCES;
use super::{Compiled, Source, columns};
use crate::data::{Role, Subject};
use crate::language::MOST_PARAMETERS;
use crate::model::{Model, Parameter, Variant};
use crate::refuse;

/// The name of [`baseline_by_condition`].
pub const BY_CONDITION: &str = "bias-by-condition";

/// A parameter's name without its condition, and the condition if it has one: `rate` and `drug` for `rate[drug]`.
pub fn split_condition(name: &str) -> (&str, Option<&str>) {
    name.strip_suffix(']')
        .and_then(|name| name.split_once('['))
        .map_or((name, None), |(name, label)| (name, Some(label)))
}

impl Compiled {
    /// This model with each parameter that `--vary` names in its several values, unless it has none of them.
    pub fn varied(
        &self,
        parameters: &[Parameter],
        subject: &Subject,
        variant: &Variant,
    ) -> Result<Option<(Vec<Parameter>, Self)>> {
        let (mut source, mut context, mut all) = (Source::clone(&self.source), self.context.clone(), Vec::new());
        let (model, asked) = (&self.source.name, variant.conditions()?);
        for parameter in parameters {
            let Some(&(name, header)) = asked.iter().find(|(name, _)| *name == parameter.name) else {
                context.conditions.push(None);
                all.push(parameter.clone());
                continue;
            };
            let (column, labels) = (source.file.condition(header), columns::labels(subject, header));
            if source.file.columns[column].is_made || matches!(header, "choice" | "reward") {
                refuse!(
                    "--vary {name}={header}: {header} is a response or its outcome. Name a condition of the experiment"
                );
            } else if !source.file.columns[column].is_label {
                refuse!(
                    "--vary {name}={header}: {model} reads {header} as numbers. Read it once more as labels, with \
                     --vary {name}=condition --column condition={header}"
                );
            } else if parameter.is_unused {
                refuse!("--vary {name}={header}: {name} changes nothing under {model} in these data: leave it out");
            } else if labels.len() < 2 {
                refuse!("--vary {name}={header}: these data have no two values of {header}. Name another column");
            }
            context.conditions.push(Some(column));
            // A comma would part the name in the lists that flags take.
            let named = |label: &String| format!("{name}[{}]", label.replace(',', ";")).into();
            let level = |label| Parameter { name: named(label), fixed_at: None, purpose: None, ..parameter.clone() };
            all.extend(labels.iter().map(level));
        }
        if all.len() == parameters.len() {
            return Ok(None);
        } else if all.len() > MOST_PARAMETERS {
            refuse!("with --vary, {model} has {} parameters, and the limit is {MOST_PARAMETERS}: use --by", all.len());
        }
        context.sizes = source.sizes(subject)?;
        let compiled = Self::new(Arc::new(source), context, &all).with_context(|| {
            format!("--vary cannot change this parameter of {model} on the way; --by fits each condition apart")
        })?;
        Ok(Some((all, compiled)))
    }

    /// Each column that picks a parameter's value.
    fn conditions(&self) -> impl Iterator<Item = &str> {
        self.context.conditions.iter().flatten().map(|&column| &*self.source.file.columns[column].name)
    }

    /// The rows in which a slot's value is used, if it is that of one condition.
    pub fn rows_of(&self, slot: usize, subject: &Subject) -> Option<Vec<usize>> {
        let levels =
            |column: &Option<usize>| (1..=column.map_or(1, |column| self.context.sizes[column])).zip(repeat(*column));
        let (label, column) = self.context.conditions.iter().flat_map(levels).nth(slot)?;
        let cells = columns::cells(subject, &self.source.file.columns[column?].name);
        Some((0..cells.len()).filter(|&row| cells[row] == label as f64).collect())
    }

    /// Whether a slot is for a condition that the subject never met, up to its last scored row.
    pub fn is_unmet(&self, slot: usize, subject: &Subject) -> bool {
        self.rows_of(slot, subject).is_some_and(|own| {
            let last = subject.rows().iter().rposition(|row| row.role == Role::Scored);
            own.first().is_none_or(|&first| Some(first) > last)
        })
    }

    /// Refuses rows that would need a value which no fit can give.
    pub(super) fn check_conditions(&self, subject: &Subject) -> Result<()> {
        for header in self.conditions() {
            if let Some(row) = columns::cells(subject, header).iter().position(|cell| cell.is_nan()) {
                refuse!(
                    "{}: {header} is empty, and --vary needs it in every row. Fill it in, or drop the row with --where",
                    subject.place(row)
                );
            }
        }
        for rows in (0..self.defaults.len()).filter_map(|slot| self.rows_of(slot, subject)) {
            let first = |role: Role| rows.iter().find(|&&row| subject.rows()[row].role == role);
            if let (Some(&row), None) = (first(Role::HeldOut), first(Role::Scored)) {
                refuse!(
                    "{}: every row of this condition is held out, so --vary can fit it no value. Hold out a part of each",
                    subject.place(row)
                );
            }
        }
        Ok(())
    }
}

/// The baseline of a run with conditions, unless it has one already: a preference for each, and any habit that varies.
/// A learner could otherwise win by those alone.
pub fn baseline_by_condition(subject: &Subject, variant: &Variant) -> Result<Option<Model>> {
    let asked = variant.conditions()?;
    let column = |wanted: &str| asked.iter().find(|(name, _)| *name == wanted).map(|(_, column)| *column);
    let Some(of_bias) = column("bias").or(asked.first().map(|first| first.1)) else { return Ok(None) };
    let names = match subject.options() {
        2 if of_bias == "phase" && column("stickiness").is_none() => return Ok(None),
        2 => vec!["bias".to_owned()],
        options @ ..=MOST_PREFERENCES => (1..options).map(|option| format!("preference_{option}")).collect(),
        _ => return Ok(None),
    };
    let declared: String =
        names.iter().map(|name| format!("parameter {name} in -5 to 5 # preference for an option\n")).collect();
    let last = if subject.options() == 2 { "-bias" } else { "0" };
    let source =
        Source::of_library(BY_CONDITION, &format!("{declared}choice ~ softmax([{}, {last}])", names.join(", ")))?;
    let vary = names
        .iter()
        .map(|name| format!("{name}={of_bias}"))
        .chain(column("stickiness").map(|own| format!("stickiness={own}")));
    let (parameters, plain) = source.compile(std::slice::from_ref(subject), variant, &["stickiness"])?;
    let varied = plain.varied(&parameters, subject, &Variant { vary: vary.collect(), ..variant.clone() })?;
    Ok(varied.map(|(parameters, compiled)| {
        let compiled = Compiled { learns_nothing: true, ..compiled };
        Model::of_file(BY_CONDITION, "no learning: one preference in each condition", parameters, compiled)
    }))
}
