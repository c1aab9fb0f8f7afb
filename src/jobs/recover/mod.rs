//! `recover`: simulates subjects and refits every model to them, to show what such data can tell.

mod confusion;
mod parameters;
mod plan;
mod studies;

use std::sync::Arc;

use anyhow::Result;
pub use confusion::Confusion;
pub use parameters::{Estimate, ParameterRecovery, Verdict};
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
pub(super) use studies::Studies;

use self::plan::Attempt;
use super::chunked::{Job, Outcome, Saving, Size, seconds};
use super::cohort::{Cohort, CohortOptions, MOST_MEMBERS, Member, TrueModels};
use super::fit::{FitOptions, Fitter, describe, in_waves};
use super::sample::PosteriorOptions;
use super::study::{Fit, Interval, ModelInfo, Run, Status, SubjectFits, Values};
use crate::data::Subject;
use crate::data::read::Table;
use crate::engine::{Engine, Load, Monitor, Silent};
use crate::error::within;
use crate::model::Spec;
use crate::refuse;
use crate::search::Search;
use crate::stats::criteria;

/// A refit that scores further than this below the true parameters has missed its optimum.
pub const SHORTFALL: f64 = 0.05;

#[derive(clap::ValueEnum, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Refitting {
    /// Each subject's best parameters, with models judged by AIC
    #[default]
    Fit,
    /// Pooled posteriors, with models judged by their evidence
    Sample,
}

#[derive(clap::Args, Clone, Debug, Default, Serialize)]
#[command(next_help_heading = "Recovery")]
pub struct RecoverOptions {
    /// The command that refits the simulated subjects
    #[arg(long, value_enum, default_value_t)]
    pub refit: Refitting,
    /// The models that make the subjects, where --model names more to refit [default: --model, or those of --params]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    pub true_model: Vec<String>,
    /// Subjects that are judged, and by sample pooled, as one group [default: as many as each group names, or else 6]
    #[arg(long, value_name = "N")]
    pub group_size: Option<u32>,
    #[command(flatten)]
    #[serde(flatten)]
    pub cohort: CohortOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub fit: FitOptions,
    #[command(flatten)]
    #[serde(flatten)]
    pub posterior: PosteriorOptions,
}

pub struct Recovery {
    pub run: Run,
    pub design: Design,
    /// In the order of their numbers.
    pub replicates: Vec<Replicate>,
}

/// What is known of a recovery before any subject is simulated.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Design {
    /// The models that are refitted, which include every true model.
    pub models: Vec<ModelInfo>,
    pub task: String,
    pub has_real_subjects: bool,
    pub group_size: Option<usize>,
    /// Whether the refits are posteriors.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_sampled: bool,
}

/// One simulated subject and its refits: the unit of work.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Replicate {
    /// The subject that it imitates; empty if there is none.
    pub subject: String,
    pub by: Vec<(String, String)>,
    pub group: String,
    pub replicate: usize,
    /// The number of scored responses.
    pub n: usize,
    /// Index into [`Design::models`] and `refits`.
    pub true_model: usize,
    pub truth: Values,
    pub true_loglik: f64,
    /// Whether the refit was allowed to reach the truth, which `--fix` and `--bounds` can prevent.
    pub is_within_bounds: bool,
    pub refits: Vec<Refit>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Refit {
    pub k: usize,
    /// NaN for a posterior, which has its evidence instead.
    pub loglik: f64,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub log_evidence: Option<f64>,
    /// Its Monte Carlo standard error, if it has one.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub loglik_error: Option<f64>,
    pub parameters: Values,
    pub statuses: Vec<Status>,
    pub intervals: Vec<Interval>,
}

pub fn recover(options: &RecoverOptions, monitor: Arc<dyn Monitor>) -> Result<Recovery> {
    recover_saving(options, &Saving::default(), monitor).map(Outcome::unsaved)
}

/// As [`recover`], with checkpoints and shards.
pub fn recover_saving(
    options: &RecoverOptions,
    saving: &Saving,
    monitor: Arc<dyn Monitor>,
) -> Result<Outcome<Recovery>> {
    recover_table(options, options.cohort.params.as_ref().map(Table::open).transpose()?.as_ref(), saving, monitor)
}

/// As [`recover_saving`], with the parameters already open.
pub fn recover_table(
    options: &RecoverOptions,
    params: Option<&Table>,
    saving: &Saving,
    monitor: Arc<dyn Monitor>,
) -> Result<Outcome<Recovery>> {
    let hardware = &options.fit.setup.hardware;
    hardware.run(|| {
        let (mut units, mut earlier) = (Units::new(options, params, &*monitor)?, options.clone());
        if options.refit == Refitting::Sample {
            return units.sample(saving, monitor);
        }
        if options.posterior != PosteriorOptions::default() {
            refuse!("the flags of sampling need --refit sample: add it, or leave them out");
        }
        if saving.continues_first_release(&units.record()?) {
            earlier.fit.setup = options.fit.setup.as_first_release(units.cohort.examples[0].task);
            units = Units::new(&earlier, params, &Silent)?;
        }
        let sizes: Vec<_> = units.costs().into_iter().map(|seconds| Size { seconds, attached: 0 }).collect();
        let job = Job {
            plan: &units.design(),
            run: units.record()?,
            content: units.cohort.content()?,
            hardware,
            load: Load::new(seconds(&sizes), &units.specs),
            sizes,
            seconds_at_once: Fitter::seconds_at_once,
            compute: &|work, numbers| units.compute(work.engine, numbers, work.progress),
        };
        job.run(saving, monitor)
    })
}

/// The numbered units of a recovery: one for each member of the cohort.
pub struct Units<'a> {
    options: &'a RecoverOptions,
    pub cohort: Cohort,
    specs: Vec<Spec>,
}

impl<'a> Units<'a> {
    pub fn new(options: &'a RecoverOptions, params: Option<&Table>, monitor: &dyn Monitor) -> Result<Self> {
        options.fit.check()?;
        options.posterior.check()?;
        within("--group-size", options.group_size.unwrap_or(1) as usize, &(1..=MOST_MEMBERS))?;
        let setup = &options.fit.setup;
        if !options.fit.covariate.is_empty() {
            refuse!("--covariate is for fit, and simulated subjects have no scores: leave it out");
        }
        let named = if options.true_model.is_empty() { &setup.model } else { &options.true_model };
        let models = TrueModels { named, every_default: true };
        let cohort = Cohort::new(&options.cohort, &options.fit.task, params, setup, models, monitor)?;

        let (true_models, mut names) = (cohort.true_models(), setup.names());
        // The usual rivals are refitted too, unless the true models are of another family.
        let defaults =
            if names.is_empty() { cohort.setup.models(&[], &cohort.examples).unwrap_or_default() } else { Vec::new() };
        if true_models.iter().all(|model| defaults.iter().any(|usual| usual.name == model.name)) {
            names.extend(defaults.iter().map(|model| model.name.clone()));
        }
        names.extend(true_models.iter().map(|model| model.name.clone()));
        let specs =
            cohort.setup.constrained(&cohort.setup.models(&names, &cohort.examples)?, &cohort.examples, &Silent)?;
        if specs.len() == 1 && specs[0].free_slots().next().is_none() {
            refuse!("no parameter is left to refit: give true values with --truth, since --fix holds in the refit too");
        }
        monitor.note(&format!("Simulated subjects: {}. Models refitted to each: {}.", cohort.size(), specs.len()));
        Ok(Self { options, cohort, specs })
    }

    fn fitter(&self) -> Fitter<'_> {
        let FitOptions { intervals, effort, ref setup, .. } = self.options.fit;
        let search = Search { exact: setup.exact, effort: effort.into() };
        Fitter { specs: &self.specs, variant: &self.cohort.setup.variant, search, intervals, free_running: None }
    }

    /// Rough seconds of one core for each unit.
    pub fn costs(&self) -> Vec<f64> {
        let costs: Vec<f64> = self.cohort.examples.iter().map(|example| self.fitter().cost(example)).collect();
        (0..self.cohort.size()).map(|number| costs[self.cohort.example_index(number)]).collect()
    }

    /// Simulates and refits these units. None depends on which others are computed with it.
    pub fn compute(&self, engine: &Engine, numbers: &[usize], progress: &dyn Fn(f64)) -> Result<Vec<Attempt>> {
        let steps = numbers.iter().map(|&number| self.cohort.example(number).steps.len());
        in_waves(engine, steps, progress, |engine, wave, progress| self.compute_wave(engine, &numbers[wave], progress))
    }

    fn compute_wave(&self, engine: &Engine, numbers: &[usize], progress: &dyn Fn(f64)) -> Result<Vec<Attempt>> {
        let members: Vec<Member> =
            numbers.par_iter().map(|&number| self.cohort.member(number)).collect::<Result<_>>()?;
        let subjects: Vec<Subject> = members.iter().map(|member| member.simulated.subject.clone()).collect();
        let fitted = self.fitter().fit_each(engine, &subjects, progress)?;
        let replicate = |(member, fitted): (Member, SubjectFits)| {
            fitted.failure.map_or(Ok(()), Err)?;
            Ok(self.replicate(member, fitted.n, fitted.fits.into_iter().map(Refit::from).collect()))
        };
        Ok(members.into_iter().zip(fitted).map(replicate).collect())
    }

    fn replicate(&self, member: Member, n: usize, refits: Vec<Refit>) -> Replicate {
        let is_true = |spec: &Spec| spec.model.name == member.spec.model.name;
        let true_model = self.specs.iter().position(is_true).expect("true models are refitted");
        let Spec { model, bounds } = &self.specs[true_model];
        let is_reachable = |(slot, &[low, high]): (usize, &[f64; 2])| {
            (member.stand_ins.contains(&slot) || (low..=high).contains(&member.vector[slot]))
                && model.restrains(&member.vector, slot).is_none()
        };
        let subject = &member.simulated.subject;
        Replicate {
            subject: subject.name.clone(),
            by: subject.by.clone(),
            group: subject.group.clone(),
            replicate: member.replicate,
            n,
            true_model,
            truth: member.parameters(),
            true_loglik: member.simulated.loglik,
            is_within_bounds: bounds.iter().enumerate().all(is_reachable),
            refits,
        }
    }

    pub fn design(&self) -> Design {
        Design {
            models: self.specs.iter().map(describe::model).collect(),
            task: self.cohort.task.to_string(),
            has_real_subjects: self.cohort.has_real_subjects(),
            group_size: self.options.group_size.map(|size| size as usize),
            is_sampled: self.options.refit == Refitting::Sample,
        }
    }

    /// The record of the job, but for its device.
    pub fn record(&self) -> Result<Run> {
        let fitter = self.fitter();
        let (approximations, methods) = (fitter.approximations(), fitter.methods());
        Ok(Run { approximations, methods, ..self.cohort.record("recover", self.options)? })
    }
}

impl From<Fit> for Refit {
    fn from(Fit { k, loglik, parameters, statuses, intervals, sampling, .. }: Fit) -> Self {
        Self {
            k,
            loglik,
            log_evidence: None,
            loglik_error: sampling.map(|sampling| sampling.error),
            parameters,
            statuses,
            intervals,
        }
    }
}

impl Refit {
    pub fn aic(&self) -> f64 {
        criteria::aic(self.k, self.loglik)
    }

    /// What models are judged by. The lowest wins.
    pub fn criterion(&self) -> f64 {
        self.log_evidence.map_or(self.aic(), |log| -2.0 * log)
    }
}

impl Design {
    /// What the winning model has.
    pub fn criterion(&self) -> &'static str {
        if self.is_sampled { "highest evidence" } else { "lowest AIC" }
    }
}

impl Replicate {
    /// How far the refit of the true model scores below the truth, where it could have reached it.
    pub fn shortfall(&self) -> Option<f64> {
        self.is_within_bounds.then(|| self.true_loglik - self.refits[self.true_model].loglik)
    }
}

impl Recovery {
    /// The models that made subjects, as indices into [`Design::models`].
    pub fn true_models(&self) -> Vec<usize> {
        (0..self.design.models.len()).filter(|&model| self.made_by(model).next().is_some()).collect()
    }

    pub fn made_by(&self, model: usize) -> impl Iterator<Item = &Replicate> {
        self.replicates.iter().filter(move |replicate| replicate.true_model == model)
    }
}
