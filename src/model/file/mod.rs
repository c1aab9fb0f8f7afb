//! A model file, compiled for data with certain labels.

mod baseline;
pub mod columns;
mod conditions;
pub mod filters;
mod names;
mod responses;
mod source;

use std::sync::{Arc, Mutex, Once};

use anyhow::Result;
pub use conditions::{BY_CONDITION, baseline_by_condition, split_condition};
pub use names::option_names;
pub use responses::Responses;
pub use source::{LIBRARY, ModelText, Source, library_text};

use super::{Model, Parameter, Spacing, Valid, Variant};
use crate::data::{Subject, Task};
use crate::language::{Context, Declared, Extent, Habit, Kernel, Records};
use crate::math::prior::Prior;
use crate::refuse;

/// What `--free` can add to any model of a discrete response that does not have it.
pub const HABITS: [(&str, Habit); 3] =
    [("bias", Habit::Bias), ("stickiness", Habit::Stickiness), ("lapse", Habit::Lapse)];

pub struct Compiled {
    pub source: Arc<Source>,
    context: Context,
    /// The kernel for any vector.
    pub general: Arc<Kernel>,
    /// For each slot, the value that it has unless it is freed.
    defaults: Vec<Option<f64>>,
    /// Kernels with some of those values built in, a bit for each.
    special: Mutex<Vec<(u128, Arc<Kernel>)>>,
    /// The slot of [`crate::language::ModelFile::scale_parameter`].
    pub scale: Option<usize>,
    /// The simpler model that this one is where its added habits are 0, and its conditions alike.
    pub nested: Option<Model>,
    learns_nothing: bool,
    /// Whether the user has been told that f32 did not do.
    pub f64_noted: Once,
}

impl From<Declared> for Parameter {
    fn from(Declared { name, meaning, bounds, is_log, log_above, prior, fixed_at }: Declared) -> Self {
        let parameter = Self { prior, fixed_at, knee: log_above, ..Self::owned(name, &meaning, bounds) };
        match prior {
            // Most of the prior lies in a small part of the range, where the search must be finest.
            Some(Prior::Normal(mean, sd)) if mean.abs() <= sd => parameter.knee(sd / 2.0),
            Some(Prior::LogNormal(..)) => parameter.valid(Valid::Positive).spacing(Spacing::Log),
            Some(prior @ Prior::Gamma(..)) => {
                parameter.valid(Valid::NotNegative).knee(prior.value(-1.0).max(1e-6 * bounds[1]))
            }
            Some(Prior::Beta(..)) => parameter.valid(Valid::Between(0.0, 1.0)),
            None if is_log => parameter.valid(Valid::NotNegative).spacing(Spacing::Log),
            _ => parameter,
        }
    }
}

impl Habit {
    fn parameter(self) -> Parameter {
        use super::rules::logistic::{SIDE_BIAS, STICKINESS};
        match self {
            Self::Bias => SIDE_BIAS,
            Self::Stickiness => STICKINESS,
            Self::Lapse => Parameter::owned("lapse".into(), "share of choices made at random", [0.0, 0.5])
                .valid(Valid::Between(0.0, 1.0)),
        }
        .fixed_at(0.0)
    }
}

impl Source {
    fn scores_choices(&self) -> bool {
        self.file.column("choice").is_some_and(|choice| self.file.columns[choice].is_response)
    }

    /// The model for these subjects, with those of the `wanted` habits that it lacks and can have.
    pub fn compile(
        self: &Arc<Self>,
        subjects: &[Subject],
        variant: &Variant,
        wanted: &[&str],
    ) -> Result<(Vec<Parameter>, Compiled)> {
        let (file, subject) = (&self.file, &subjects[0]);
        let (sizes, response) = (self.sizes(subject)?, file.habitual_response());
        let can_have = |&(name, habit): &(&str, Habit)| {
            wanted.contains(&name)
                && !file.has_parameter(name)
                && response.is_some_and(|(column, is_binary)| habit != Habit::Bias || is_binary || sizes[column] == 2)
        };
        let habits: Vec<Habit> = HABITS.into_iter().filter(can_have).map(|(_, habit)| habit).collect();
        let extents = file.columns.iter().filter(|_| file.uses_extents());
        let extents =
            extents.map(|column| Extent::of(subjects.iter().flat_map(|subject| columns::cells(subject, &column.name))));
        let context =
            Context { sizes, extents: extents.collect(), prior: variant.prior.clone(), habits, ..Context::default() };
        let declared = file.parameters(&context)?.into_iter().map(Parameter::from);
        let mut parameters: Vec<Parameter> =
            declared.chain(context.habits.iter().map(|habit| habit.parameter())).collect();

        let compiled = Compiled::new(self.clone(), context, &parameters)?;
        let program = &compiled.general.program;
        if !program.filters.is_empty() && subject.variable("reward").is_some() {
            refuse!(
                "{} learns the chance of a reward, and these rewards have more than two values: make them two with \
                 --derive 'reward = HEADER > 0', or use a model such as delta",
                self.name
            );
        }
        // A branch that these data never take, such as one for two options, may hold a parameter's only use.
        if program.responses.is_empty() {
            refuse!("{} scores nothing in these data, which never come to its '~': use another model", self.name);
        }
        let used = program.parameters_of(program.scores());
        for (_, parameter) in parameters.iter_mut().enumerate().filter(|(slot, _)| !used.contains(slot)) {
            parameter.is_unused = true;
            parameter.fixed_at.get_or_insert(0f64.clamp(parameter.bounds[0], parameter.bounds[1]));
        }
        Ok((parameters, compiled))
    }
}

impl Model {
    /// This model file with a stickiness, last among its parameters, unless it has one already or scores no choices.
    pub fn with_stickiness(&self) -> Option<Self> {
        let compiled = self
            .file()
            .filter(|compiled| compiled.source.scores_choices() && self.slots("stickiness").next().is_none())?;
        let (mut context, mut parameters) = (compiled.context.clone(), self.parameters.clone());
        context.habits.push(Habit::Stickiness);
        parameters.push(Habit::Stickiness.parameter());
        let compiled = Compiled::new(compiled.source.clone(), context, &parameters).ok()?;
        Some(Self::of_file(&self.name, &self.summary, parameters, compiled))
    }
}

impl Compiled {
    fn new(source: Arc<Source>, context: Context, parameters: &[Parameter]) -> Result<Self> {
        let general = Arc::new(Kernel::new(source.file.lower(&context, &[])?));
        Ok(Self {
            scale: source
                .file
                .scale_parameter()
                .filter(|_| context.conditions.is_empty())
                .map(|slot| if context.baseline.is_some() { 0 } else { slot }),
            defaults: parameters.iter().map(|parameter| parameter.fixed_at).collect(),
            special: Mutex::default(),
            nested: None,
            learns_nothing: context.baseline.is_some(),
            f64_noted: Once::new(),
            source,
            context,
            general,
        })
    }

    pub fn is_baseline(&self) -> bool {
        self.learns_nothing
    }

    /// A bit for each slot that is fixed within these bounds, and at its default in this vector.
    pub fn at_defaults(&self, bounds: &[[f64; 2]], vector: &[f64]) -> u128 {
        let is_default = |slot: usize| self.defaults[slot] == Some(vector[slot]) && bounds[slot] == [vector[slot]; 2];
        (0..self.defaults.len()).filter(|&slot| is_default(slot)).fold(0, |bits, slot| bits | 1 << slot)
    }

    /// The kernel for vectors that are [`Compiled::at_defaults`] in these slots. What is not freed then costs nothing.
    pub fn kernel(&self, slots: u128) -> Arc<Kernel> {
        let mut special = self.special.lock().expect("lowering does not panic");
        if slots != 0 && special.iter().all(|(known, _)| *known != slots) {
            let fixed: Vec<_> =
                (0..).zip(&self.defaults).map(|(slot, value)| value.filter(|_| slots >> slot & 1 == 1)).collect();
            // A requirement that the defaults fail is no mistake in the text, only an impossible vector.
            let program = self.source.file.lower(&self.context, &fixed);
            special.push((slots, program.map_or_else(|_| self.general.clone(), |program| Kernel::new(program).into())));
        }
        special.iter().find(|(known, _)| *known == slots).map_or(&self.general, |(_, kernel)| kernel).clone()
    }

    /// Runs what depends on a subject's data alone, and refuses data that the model cannot take.
    pub fn records(&self, kernel: &Kernel, subject: &Subject) -> Result<Records> {
        /// 2 GiB.
        const MOST_NUMBERS: usize = 1 << 28;
        let (Source { name, file, .. }, rows) = (&*self.source, subject.rows());
        if rows.len() * kernel.record_len() > MOST_NUMBERS {
            refuse!(
                "{name} would take more than 2 GiB for subject {}: fit it in parts, with --by or --where",
                subject.title()
            );
        }
        let lacks_ratio = |row: &crate::data::Step| row.draw.is_some() && row.ratio == 0.0;
        if file.column("ratio").is_some() && matches!(subject.task, Task::Draws { .. }) && rows.iter().any(lacks_ratio)
        {
            refuse!(
                "{name} does not suit subject {}: a draw has no bead ratio. Add a ratio column, such as 0.6 or 60, or \
                 name it with --column ratio=NAME; for choices, ponds fits the ratio itself",
                subject.title()
            );
        }
        self.check_conditions(subject)?;
        let place = |row| format!("{}; subject {}", subject.place(row), subject.title());
        kernel
            .records(&self.source.table(subject))
            .map_err(|(row, failure)| failure.error(file, &kernel.program, &place(row)))
    }
}
