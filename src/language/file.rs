//! A model's text, with everything checked that does not depend on the data.

use anyhow::Result;
use rustc_hash::{FxHashMap, FxHashSet};

use super::extent::SIZES;
use super::mistake::{Checked, Mistake, Span, nearest};
use super::syntax::{Action, Call, Expression, Form, Name, Range, Syntax, each_statement};
use super::{FILTERS, MOST_PARAMETERS, check_length, parser};

/// The columns that need no declaration, each with whether it holds labels.
const BUILT_IN: [(&str, bool); 4] = [("choice", true), ("reward", false), ("dt", false), ("phase", true)];
/// Stands for every filter among the names that an expression uses. No name has a space.
const FILTER: &str = "a filter";

#[derive(Clone, Debug, Default)]
pub struct ModelFile {
    /// What errors call it.
    pub origin: String,
    pub text: String,
    pub columns: Vec<Column>,
    pub(super) syntax: Syntax,
    /// The names that last for one row, in order of appearance.
    pub(super) locals: Vec<String>,
    pub(super) is_state_uniform: Vec<bool>,
    meanings: FxHashMap<String, Meaning>,
}

#[derive(Clone, Debug, Default)]
pub struct Column {
    pub name: String,
    pub is_label: bool,
    /// Whether a `~` or a `simulate` line gives it.
    pub is_made: bool,
    pub is_response: bool,
    /// Whether anything but `simulate` lines uses it.
    pub is_needed_to_fit: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Meaning {
    Parameter(usize),
    Column(usize),
    State(usize),
}

impl ModelFile {
    pub fn parse(origin: &str, text: &str) -> Result<Self> {
        check_length(origin, text)?;
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let mut file = Self { origin: origin.into(), text, ..Self::default() };
        let checked = parser::model(&file.text).and_then(|syntax| {
            file.declare(&syntax)?;
            file.find_columns(&syntax)?;
            file.follow_names(&syntax).map(|()| syntax)
        });
        file.syntax = checked.map_err(|mistake| file.error(&mistake))?;
        Ok(file)
    }

    pub fn summary(&self) -> &str {
        &self.syntax.summary
    }

    pub fn column(&self, name: &str) -> Option<usize> {
        if let Some(Meaning::Column(column)) = self.meaning(name) { Some(column) } else { None }
    }

    /// The place of a column of labels, which is added if the text does not declare it.
    pub fn condition(&mut self, name: &str) -> usize {
        self.columns.iter().position(|column| column.name == name).unwrap_or_else(|| {
            self.columns.push(Column {
                name: name.into(),
                is_label: true,
                is_needed_to_fit: true,
                ..Column::default()
            });
            self.columns.len() - 1
        })
    }

    pub fn parameter_names(&self) -> impl Iterator<Item = &str> {
        self.syntax.parameters.iter().map(|line| &*line.name.text)
    }

    pub fn has_parameter(&self, name: &str) -> bool {
        matches!(self.meaning(name), Some(Meaning::Parameter(_)))
    }

    /// Whether it calls this function anywhere.
    pub fn calls(&self, function: &str) -> bool {
        let mut found = false;
        each_expression(&self.syntax, &mut |expression, _| {
            expression.walk(&mut |part| {
                found |= matches!(&part.form, Form::Call(call) if call.name.text == function);
            })
        });
        found
    }

    /// Whether it needs [`super::Context::extents`].
    pub fn uses_extents(&self) -> bool {
        SIZES.into_iter().chain(["binary"]).any(|function| self.calls(function))
    }

    /// The response that habits are added to, and whether it is 0 or 1: `choice`, or else the first that is discrete.
    pub fn habitual_response(&self) -> Option<(usize, bool)> {
        let mut responses = Vec::new();
        each_statement(&self.syntax.statements, &mut Vec::new(), &mut |statement, _| {
            if let Action::Respond { column, distribution } = &statement.action {
                responses.push((column.text.as_str(), distribution.name.text.as_str()));
            }
        });
        let discrete = responses.into_iter().filter(|(_, family)| !family.ends_with("normal"));
        let (name, family) = discrete.min_by_key(|(name, _)| *name != "choice")?;
        Some((self.column(name)?, family.starts_with("bernoulli")))
    }

    /// The parameter, if any, whose only use is as the deviation of the only response, which is normal. Its best value
    /// is then the root-mean-square error.
    pub fn scale_parameter(&self) -> Option<usize> {
        let (mut responses, mut uses) = (Vec::new(), 0);
        each_statement(&self.syntax.statements, &mut Vec::new(), &mut |statement, _| {
            if let Action::Respond { distribution, .. } = &statement.action {
                responses.push(distribution);
            }
        });
        let [Call { name: family, arguments }] = responses[..] else { return None };
        let ("normal", [_, Expression { form: Form::Name(name), .. }]) = (family.text.as_str(), &arguments[..]) else {
            return None;
        };
        each_expression(&self.syntax, &mut |expression, _| {
            expression.walk(&mut |part| uses += usize::from(matches!(&part.form, Form::Name(used) if used == name)))
        });
        if let (1, Some(Meaning::Parameter(slot))) = (uses, self.meaning(name)) { Some(slot) } else { None }
    }

    pub(super) fn error(&self, mistake: &Mistake) -> anyhow::Error {
        mistake.error(&self.origin, &self.text)
    }

    pub(super) fn meaning(&self, name: &str) -> Option<Meaning> {
        self.meanings.get(name).copied()
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.meanings.keys().chain(&self.locals).map(String::as_str).chain(BUILT_IN.map(|(name, _)| name))
    }

    fn add_column(&mut self, name: &str, is_label: bool) -> Option<Meaning> {
        self.columns.push(Column { name: name.into(), is_label, ..Column::default() });
        self.meanings.insert(name.into(), Meaning::Column(self.columns.len() - 1))
    }

    fn declare(&mut self, syntax: &Syntax) -> Checked<()> {
        if let Some(line) = syntax.parameters.get(MOST_PARAMETERS) {
            let cause = format!("a model may have {MOST_PARAMETERS} parameters, and this is one more");
            return line.name.span.refuse(cause, "write those that never change as numbers");
        }
        let twice =
            |name: &Name| name.span.refuse(format!("{} is declared twice", name.text), "rename one, or leave it out");
        let built_in = |name: &Name| BUILT_IN.into_iter().find(|(known, _)| *known == name.text);
        for (name, is_label) in &syntax.columns {
            if built_in(name).is_some_and(|(_, own)| own != *is_label && name.text != "phase") {
                let cause = format!("{} is built in, as {}", name.text, if *is_label { "a number" } else { "a label" });
                return name
                    .span
                    .refuse(cause, "leave it out here, or read the column under another name with --column");
            } else if self.add_column(&name.text, *is_label).is_some() {
                return twice(name);
            }
        }
        let parameters =
            syntax.parameters.iter().enumerate().map(|(slot, line)| (&line.name, Meaning::Parameter(slot)));
        let states = syntax.states.iter().enumerate().map(|(state, line)| (&line.name, Meaning::State(state)));
        for (name, meaning) in parameters.chain(states) {
            if built_in(name).is_some() {
                return name.span.refuse(format!("{} is a column of the data", name.text), "use another name");
            } else if self.meanings.insert(name.text.clone(), meaning).is_some() {
                return twice(name);
            }
        }
        Ok(())
    }

    /// Adds the built-in columns that are used, and notes what is done with each column and each other name.
    fn find_columns(&mut self, syntax: &Syntax) -> Checked<()> {
        let (mut used, mut targets) = (Vec::new(), Vec::new());
        each_expression(syntax, &mut |expression, is_fitted| {
            expression.walk(&mut |part| match &part.form {
                Form::Name(name) => used.push((name.as_str(), is_fitted)),
                Form::Call(call) if is_filter(&call.name) => used.extend([("choice", true), ("reward", true)]),
                Form::Call(call) if call.name.text == "prior" => used.push(("choice", true)),
                _ => {}
            })
        });
        each_statement(&syntax.statements, &mut Vec::new(), &mut |statement, _| match &statement.action {
            Action::Respond { column, .. } => targets.push((column, Some(true))),
            Action::Draw { column, .. } | Action::Set { column, .. } => targets.push((column, Some(false))),
            Action::Assign { target, .. } => targets.push((target, None)),
            _ => {}
        });
        used.extend(targets.iter().map(|(name, is_response)| (name.text.as_str(), *is_response == Some(true))));
        for (name, is_label) in BUILT_IN {
            if self.meaning(name).is_none() && used.iter().any(|(used, _)| *used == name) {
                self.add_column(name, is_label);
            }
        }
        for column in used
            .into_iter()
            .filter(|(_, is_fitted)| *is_fitted)
            .filter_map(|(name, _)| self.column(name))
            .collect::<Vec<_>>()
        {
            self.columns[column].is_needed_to_fit = true;
        }
        targets.into_iter().try_for_each(|(name, is_response)| self.add_target(name, is_response))?;
        let end = self.text.trim_end().len();
        match self.columns.iter().filter(|column| column.is_response).count() {
            0 => Span { start: end, end }
                .refuse("the model has no response", "add a line such as: choice ~ softmax(phi * q)"),
            65.. => Span { start: end, end }
                .refuse("the model has more than 64 responses a row", "put some in rows of their own"),
            _ => Ok(()),
        }
    }

    /// The left side of an assignment, or with `is_response` of a `~` or a `simulate` line.
    fn add_target(&mut self, Name { text: name, span }: &Name, is_response: Option<bool>) -> Checked<()> {
        match (self.meaning(name), is_response) {
            (Some(Meaning::Column(column)), Some(is_response)) => {
                let column = &mut self.columns[column];
                if matches!(name.as_str(), "dt" | "phase") {
                    return span.refuse(
                        format!("{name} is set by the schedule"),
                        "read the column under another name with --column",
                    );
                } else if column.is_made && column.is_response != is_response {
                    return span.refuse(
                        format!("{name} is both a response and simulated"),
                        "a '~' line simulates too: keep one",
                    );
                }
                (column.is_made, column.is_response) = (true, is_response);
            }
            (_, Some(_)) => {
                let guess =
                    nearest(name, self.columns.iter().map(|column| column.name.as_str()).chain(["choice", "reward"]));
                return span.refuse(
                    format!("{name} is not a column"),
                    format!("{guess}declare it with 'label {name}' or 'input {name}'"),
                );
            }
            (Some(Meaning::Column(_)), None) => {
                return span.refuse(format!("{name} is data, and cannot be changed"), "use a new name");
            }
            (Some(Meaning::Parameter(_)), None) => {
                return span.refuse(
                    format!("{name} is a parameter, and cannot be changed"),
                    "declare a state that starts from it",
                );
            }
            (None, None) if !self.locals.contains(name) => self.locals.push(name.clone()),
            _ => {}
        }
        Ok(())
    }

    /// Finds the states that no parameter reaches, and refuses parameters that reach no response.
    fn follow_names(&mut self, syntax: &Syntax) -> Checked<()> {
        let mut flows: FxHashSet<(&str, &str)> = FxHashSet::default();
        let (mut scored, mut simulated, mut counters) = (Vec::new(), Vec::new(), Vec::new());
        for line in &syntax.states {
            flows.extend(names_in(&line.initial).into_iter().map(|source| (source, line.name.text.as_str())));
        }
        each_statement(&syntax.statements, &mut Vec::new(), &mut |statement, conditions| {
            let sources = statement.expressions().into_iter().chain(conditions.iter().copied()).flat_map(names_in);
            match &statement.action {
                Action::Assign { target, .. } => flows.extend(sources.map(|source| (source, target.text.as_str()))),
                Action::Respond { .. } | Action::Require(_) => scored.extend(sources),
                Action::Draw { .. } | Action::Set { .. } => simulated.extend(sources),
                Action::For { counter, .. } => counters.push(counter),
                Action::If { .. } => {}
            }
        });
        self.check_spelling(syntax, &counters)?;
        if let Some(counter) = counters.into_iter().find(|counter| self.meanings.contains_key(&counter.text)) {
            return counter.span.refuse(format!("{} is in use already", counter.text), "count with another name");
        }
        let parameters = syntax.parameters.iter().map(|line| line.name.text.as_str());
        let varying = reachable(parameters.chain([FILTER]).collect(), flows.iter().copied());
        self.is_state_uniform = syntax.states.iter().map(|line| !varying.contains(line.name.text.as_str())).collect();

        let [scored, simulated] =
            [scored, simulated].map(|roots| reachable(roots, flows.iter().map(|&(from, to)| (to, from))));
        for line in &syntax.parameters {
            let name = line.name.text.as_str();
            if !(scored.contains(name) || (line.fixed_at.is_some() && simulated.contains(name))) {
                return line.name.span.refuse(format!("no response depends on {name}"), "use it, or leave it out");
            }
        }
        Ok(())
    }

    /// Refuses the first name that is declared nowhere, which is likelier the mistake than what follows from it.
    fn check_spelling(&self, syntax: &Syntax, counters: &[&Name]) -> Checked<()> {
        let known: FxHashSet<&str> = self.names().chain(counters.iter().map(|counter| counter.text.as_str())).collect();
        let mut unknown = None;
        each_expression(syntax, &mut |expression, _| {
            expression.walk(&mut |part| {
                if let (Form::Name(name), None) = (&part.form, unknown) {
                    unknown = (!known.contains(name.as_str())).then_some((name, part.span));
                }
            })
        });
        let Some((name, span)) = unknown else { return Ok(()) };
        let remedy = nearest(name, known) + "declare it as a parameter, an input, a label or a state";
        span.refuse(format!("{name} is not declared"), remedy)
    }
}

fn is_filter(function: &Name) -> bool {
    FILTERS.iter().any(|(name, _)| *name == function.text)
}

/// Visits each outermost expression, with whether fitting needs it.
fn each_expression<'a>(syntax: &'a Syntax, visit: &mut impl FnMut(&'a Expression, bool)) {
    for line in &syntax.parameters {
        match &line.range {
            Range::Bounds { low, high, log_above, .. } => {
                [low, high].into_iter().chain(log_above).for_each(|one| visit(one, true))
            }
            Range::Prior(call) => call.arguments.iter().for_each(|one| visit(one, true)),
        }
        line.fixed_at.iter().for_each(|one| visit(one, true));
    }
    syntax
        .states
        .iter()
        .flat_map(|line| line.dimensions.iter().chain([&line.initial]))
        .for_each(|one| visit(one, true));
    each_statement(&syntax.statements, &mut Vec::new(), &mut |statement, _| {
        let is_fitted = !matches!(statement.action, Action::Draw { .. } | Action::Set { .. });
        statement.expressions().into_iter().for_each(|one| visit(one, is_fitted));
    });
}

fn names_in(expression: &Expression) -> FxHashSet<&str> {
    let mut names = FxHashSet::default();
    expression.walk(&mut |part| {
        names.extend(match &part.form {
            Form::Name(name) => Some(name.as_str()),
            Form::Call(call) if is_filter(&call.name) => Some(FILTER),
            _ => None,
        });
    });
    names
}

fn reachable<'a>(mut waiting: Vec<&'a str>, edges: impl Iterator<Item = (&'a str, &'a str)>) -> FxHashSet<&'a str> {
    let (mut next, mut reached) = (FxHashMap::<&str, Vec<&str>>::default(), FxHashSet::default());
    edges.for_each(|(from, to)| next.entry(from).or_default().push(to));
    while let Some(name) = waiting.pop() {
        reached.insert(name);
        waiting.extend(next.remove(name).into_iter().flatten());
    }
    reached
}
