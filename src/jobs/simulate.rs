//! `simulate`: synthetic subjects, and the truth about them.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use serde::Serialize;

use super::cohort::{Cohort, CohortOptions, Member, TrueModels};
use super::params::stored::beyond_tidy;
use super::setup::Setup;
use super::study::{Fingerprint, Run, Settings, Values, distinct, responses_hash};
use crate::data::read::{MOST_STEPS, ReadOptions, Table};
use crate::data::{Subject, Task};
use crate::engine::{Case, Detail, Explanation, Monitor};
use crate::model::catalogue::Uses;
use crate::model::{Model, Spec, Trace, Variant, Vector, timing};
use crate::refuse;
use crate::simulate::TaskOptions;

/// Subjects that are simulated between two reports of progress.
const AT_ONCE: usize = 64;

#[derive(clap::Args, Clone, Debug, Default, Serialize)]
pub struct SimulateOptions {
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub cohort: CohortOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub setup: Setup,
}

pub struct Simulation {
    pub run: Run,
    pub subjects: Vec<Subject>,
    /// One for each subject.
    pub truths: Vec<Truth>,
    variant: Variant,
    /// The reading flags that the tidy table of the subjects needs.
    read: ReadOptions,
}

/// What made one subject.
pub struct Truth {
    pub model: Model,
    pub parameters: Values,
    /// The scored responses that the table of the data holds, and their log-likelihood.
    pub n: usize,
    pub loglik: f64,
    /// For each press, the probability that each lever would pay.
    pub rates: Vec<[f64; 2]>,
    /// For each draw, the source that it came from, where that is known.
    pub sources: Vec<u8>,
    vector: Vector,
}

/// What one expert of a simulated subject believed.
pub struct Tracking {
    /// A model file's name stands for its array `belief` or `value`.
    pub expert: String,
    /// For each option and step: a reward probability, or the probability that it is the source.
    pub values: Vec<Vec<f64>>,
    /// The log-probability that it gave to all the rewards; `None` in a draw task.
    pub reward_loglik: Option<f64>,
}

pub fn simulate(options: &SimulateOptions, monitor: Arc<dyn Monitor>) -> Result<Simulation> {
    simulate_table(options, options.cohort.params.as_ref().map(Table::open).transpose()?.as_ref(), monitor)
}

/// As [`simulate`], with the parameters already open.
pub fn simulate_table(
    options: &SimulateOptions,
    params: Option<&Table>,
    monitor: Arc<dyn Monitor>,
) -> Result<Simulation> {
    let setup = &options.setup;
    setup.hardware.run(|| {
        let models = TrueModels { named: &setup.model, every_default: false };
        let cohort = Cohort::new(&options.cohort, &options.task, params, setup, models, &*monitor)?;
        Spec::constrained(&cohort.true_models(), &setup.constraints)?;
        let steps: usize = (0..cohort.size()).map(|number| cohort.example(number).steps.len()).sum();
        if steps > MOST_STEPS {
            refuse!("this would make {steps} rows, and a data set holds at most 50 million: lower --count");
        }
        let mut members = Vec::with_capacity(cohort.size());
        for first in (0..cohort.size()).step_by(AT_ONCE) {
            monitor.check()?;
            let numbers = first..cohort.size().min(first + AT_ONCE);
            for member in numbers.into_par_iter().map(|number| cohort.member(number)).collect::<Vec<_>>() {
                members.push(member?);
            }
            monitor.progress(members.len() as f64 / cohort.size() as f64);
        }
        name(&mut members, cohort.true_models().len() > 1);
        let split = |member: Member| {
            let (parameters, Member { spec, vector, simulated, sources, .. }) = (member.parameters(), member);
            let (mut n, mut loglik, rates) =
                (spec.model.responses(&simulated.subject)?.scored, simulated.loglik, simulated.rates);
            if simulated.subject.has_rests() {
                let recorded = timing::as_recorded(&simulated.subject);
                let case = Case::new(&recorded, &cohort.setup.variant);
                (n, loglik) = (recorded.scored(), Explanation::new(&case, &spec, &vector, false).score.loglik);
            }
            Ok((simulated.subject, Truth { model: spec.model, parameters, n, loglik, rates, sources, vector }))
        };
        let (subjects, truths): (Vec<Subject>, Vec<Truth>) =
            members.into_par_iter().map(split).collect::<Result<_>>()?;
        let only_rests =
            |subject: &&Subject| subject.has_rests() && subject.steps.iter().all(|step| step.lever().is_none());
        if let idle @ 1.. = subjects.iter().filter(only_rests).count() {
            monitor.note(&format!(
                "Subjects that never pressed, and so have no rows: {idle}. A lower rest gives more presses."
            ));
        }
        let run = Run { responses: responses_hash(&subjects), ..cohort.record("simulate", options)? };
        let mut read = beyond_tidy(&cohort.setup.read.with_recipe()?);
        read.by.retain(|_| cohort.has_real_subjects());
        Ok(Simulation { run, subjects, truths, variant: cohort.setup.variant, read })
    })
}

/// Gives each member a name of its own, which says no more than it must. Those without a group are grouped by model.
fn name(members: &mut [Member], has_several_models: bool) {
    let mut models: HashMap<String, HashMap<String, usize>> = HashMap::new();
    for member in &*members {
        *models
            .entry(member.simulated.subject.title())
            .or_default()
            .entry(member.spec.model.name.clone())
            .or_default() += 1;
    }
    let width = members.len().to_string().len();
    let mut uses: HashMap<String, usize> = HashMap::new();
    for (number, Member { spec, replicate, simulated, .. }) in (1..).zip(members) {
        let (subject, model) = (&mut simulated.subject, &spec.model.name);
        let namesakes = &models[&subject.title()];
        if subject.name.is_empty() {
            subject.name = format!("s{number:0width$}");
        } else {
            if namesakes.len() > 1 {
                subject.name += &format!("-{model}");
            }
            if namesakes[model] > 1 {
                subject.name += &format!("-{replicate}");
            }
        }
        // A table may itself hold a name that was made here, and namesakes would be read as one subject.
        while *uses.entry(subject.title()).and_modify(|uses| *uses += 1).or_insert(1) > 1 {
            subject.name += "+";
        }
        if subject.group.is_empty() && has_several_models {
            subject.group = model.into();
        }
    }
}

impl Simulation {
    /// The settings that go with a subject's true parameters.
    pub fn settings(&self, index: usize) -> Settings {
        let (subject, sides) = (&self.subjects[index], ["L", "R"].map(String::from));
        let options = if subject.task == Task::Presses { &sides } else { &subject.labels[..subject.options()] };
        let model = &self.truths[index].model;
        Settings::new(
            &Uses::of(&model.name, model.own_text()),
            &self.variant,
            options,
            &self.read,
            Fingerprint::of(subject),
        )
    }

    /// What each expert of a subject believed before each response. It is worked out on demand, to spare memory.
    pub fn tracking(&self, index: usize) -> Vec<Tracking> {
        let (subject, truth) = (&self.subjects[index], &self.truths[index]);
        // A subject that does not learn has no true values for its experts.
        if truth.parameters.len() < truth.model.parameters().count() {
            return Vec::new();
        }
        let case = Case::new(subject, &self.variant);
        let explanation = Explanation::with_values(&case, &Spec::new(truth.model.clone()), &truth.vector);
        let each_option = |value: &dyn Fn(usize, usize) -> f64| -> Vec<Vec<f64>> {
            (0..subject.options())
                .map(|option| explanation.step_rows().map(|row| value(row, option)).collect())
                .collect()
        };
        let has_rewards = subject.steps.iter().any(|step| step.reward.is_some());
        match &explanation.detail {
            Detail::Tuned(steps) => {
                Vec::from_iter(truth.model.experts().zip(&steps.experts).map(|(expert, trace)| Tracking {
                    expert: expert.name().into(),
                    values: each_option(&|step, lever| trace.get(step, lever)),
                    reward_loglik:
                        has_rewards.then(|| explanation.step_rows().map(|step| trace.get(step, Trace::OUTCOME)).sum()),
                }))
            }
            Detail::File(rows) => Vec::from_iter(self.tracked_array(&truth.model).map(|place| Tracking {
                expert: truth.model.name.clone(),
                values: each_option(&|row, option| rows.value(row, place + option)),
                reward_loglik: None,
            })),
        }
    }

    fn tracked_array(&self, model: &Model) -> Option<usize> {
        let compiled = model.file().filter(|compiled| !compiled.is_baseline())?;
        ["belief", "value"].into_iter().find_map(|name| compiled.place_of(name, self.subjects[0].options()))
    }

    /// The names of all that [`Simulation::tracking`] can give.
    pub fn experts(&self) -> Vec<&str> {
        distinct(self.truths.iter().flat_map(|Truth { model, .. }| {
            let experts = model.experts().map(|expert| expert.name()).filter(|_| model.tuned().is_some());
            experts.chain(self.tracked_array(model).map(|_| &*model.name))
        }))
    }
}
