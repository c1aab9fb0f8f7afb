//! `sample`: the posterior of each model's parameters, with the subjects pooled.

mod effects;
mod plan;
mod posteriors;
mod predict;
mod priors;
mod sampling;
mod scorer;

use std::sync::Arc;

use anyhow::Result;
pub use effects::Effect;
pub use plan::{Cell, ModelPlan, SamplePlan, SubjectInfo};
pub use posteriors::{ModelPosterior, Posteriors, Standing};
pub use priors::ParameterPrior;
pub(super) use sampling::Sampling;
use serde::Serialize;

use super::behaviour::{self, FreeRunning};
use super::chunked::{Job, Outcome, Saving, Size, digest, seconds};
use super::fit::Fitter;
use super::setup::Setup;
use super::study::Run;
use crate::engine::{Load, Monitor};
use crate::error::within;
use crate::refuse;
use crate::sample::kept_draws;
use crate::simulate::TaskOptions;

#[derive(clap::ValueEnum, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Pool {
    /// Subjects come from a population, with a centre for each group
    #[default]
    Groups,
    /// Each subject stands alone, under the prior
    None,
}

#[derive(clap::ValueEnum, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Dependence {
    /// Divide that subject's log-likelihood by its variance ratio, which widens its posterior
    #[default]
    Correct,
    /// Give the plain posterior
    Ignore,
}

#[derive(clap::Args, Clone, Debug, PartialEq, Serialize)]
#[command(next_help_heading = "Sampling")]
pub struct PosteriorOptions {
    /// Whether subjects inform one another
    #[arg(long, value_enum, default_value_t)]
    pub pool: Pool,
    /// The scale of the prior on how much subjects differ, where 1 is as much as a parameter's own prior allows
    #[arg(long, value_name = "S", default_value_t = Self::default().spread, allow_negative_numbers = true)]
    pub spread: f64,
    /// Another prior for a parameter: normal(M, S), lognormal(M, S), beta(A, B) or gamma(SHAPE, RATE)
    #[arg(long, value_name = "NAME=DISTRIBUTION")]
    pub prior_of: Vec<String>,
    /// What to do where a subject's residuals are serially dependent
    #[arg(long, value_enum, default_value_t)]
    pub dependence: Dependence,
    /// The effective sample size that the population, or without pooling each subject, must reach
    #[arg(long, value_name = "N", default_value_t = Self::default().ess)]
    pub ess: u32,
    /// Stop each chain within N iterations, converged or not
    #[arg(long, value_name = "N", default_value_t = Self::default().max_iterations)]
    pub max_iterations: u32,
}

impl Default for PosteriorOptions {
    fn default() -> Self {
        let (pool, dependence) = Default::default();
        Self { pool, spread: 1.0, prior_of: Vec::new(), dependence, ess: 400, max_iterations: 16_000 }
    }
}

impl PosteriorOptions {
    pub(super) fn check(&self) -> Result<()> {
        within("--spread", self.spread, &(1e-3..=100.0))?;
        within("--ess", self.ess, &(100..=20_000))?;
        if self.pool == Pool::None && self.spread != 1.0 {
            refuse!("--spread is a prior on the population, and --pool none has none: leave one of them out");
        }
        let least = kept_draws(self.ess as usize);
        if (self.max_iterations as usize) < least {
            refuse!("--ess {} needs longer chains: give --max-iterations {least} or more", self.ess);
        }
        Ok(())
    }
}

#[derive(clap::Args, Clone, Debug, Default, Serialize)]
pub struct SampleOptions {
    #[command(flatten)]
    #[serde(flatten)]
    pub posterior: PosteriorOptions,
    /// Give the population a slope on these scores, such as age, which have one value for each subject
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    pub covariate: Vec<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub setup: Setup,
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskOptions,
}

pub fn sample(options: &SampleOptions, monitor: Arc<dyn Monitor>) -> Result<Posteriors> {
    sample_saving(options, &Saving::default(), monitor).map(Outcome::unsaved)
}

/// As [`sample`], with checkpoints and shards.
pub fn sample_saving(
    options: &SampleOptions,
    saving: &Saving,
    monitor: Arc<dyn Monitor>,
) -> Result<Outcome<Posteriors>> {
    options.posterior.check()?;
    let setup = &options.setup.for_study(&options.covariate);
    setup.hardware.run(|| {
        let dataset = setup.read(&*monitor)?;
        let subjects = &dataset.subjects;
        let specs = setup.constrained(&setup.models(&setup.names(), subjects)?, subjects, &*monitor)?;
        let sampling = Sampling::new(&specs, setup, &options.posterior)?;
        let mut plan = SamplePlan::new(sampling.models.clone(), &specs[0].model, subjects, options.posterior.pool)?;
        plan.add_slopes(subjects, &options.covariate, &*monitor)?;
        for (model, spec) in plan.models.iter_mut().zip(&specs) {
            let all =
                (0..subjects.len()).flat_map(|subject| (0..).zip(spec.free_slots()).map(move |own| (subject, own)));
            let is_unmet =
                |subject: usize, slot| spec.model.file().is_some_and(|file| file.is_unmet(slot, &subjects[subject]));
            model.unmet = all
                .filter(|&(subject, (_, slot))| is_unmet(subject, slot))
                .map(|(subject, own)| (subject, own.0))
                .collect();
        }
        if plan.cells.is_empty() && !(setup.variant.vary.is_empty() && subjects[0].by.is_empty()) {
            monitor.note("Effects are those of a population, so without pooling effects.csv is empty");
        }
        plan.varied = setup.variant.conditions()?.iter().map(|&(name, column)| (name.into(), column.into())).collect();
        let task = FreeRunning::new(&options.task, subjects[0].task)?;
        if options.posterior.pool == Pool::Groups && plan.cells.is_empty() && subjects.len() > 1 {
            monitor.note("No group has two subjects, so each is sampled alone");
        }
        plan.check_size(options.posterior.ess)?;
        let methods = sampling.methods(!plan.cells.is_empty(), !plan.slopes.is_empty());
        let run = Run {
            approximations: sampling.approximations(),
            methods: methods.into_iter().chain(behaviour::method(&specs[0].model)).collect(),
            ..setup.record_ahead("sample", options, &dataset)?
        };
        let size = |piece: usize| {
            let (model, own) = plan.piece(piece);
            Size { seconds: subjects[own].iter().map(|subject| sampling.cost(model, subject)).sum(), attached: 0 }
        };
        let sizes: Vec<_> = (0..plan.pieces()).map(size).collect();
        let total = seconds(&sizes);
        let job = Job {
            plan: &plan,
            run,
            content: digest(subjects)?,
            hardware: &setup.hardware,
            load: sampling.load(Load::new(total, &specs)),
            seconds_at_once: if plan.cells.is_empty() { Fitter::seconds_at_once } else { |_| 0.0 },
            sizes,
            compute: &|work, numbers| plan.compute((&sampling, &task), subjects, work, numbers),
        };
        job.run(saving, monitor)
    })
}
