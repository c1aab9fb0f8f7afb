//! `fit`: each subject's best parameters for each model.

pub(super) mod describe;
mod draws;
mod freed;
pub(super) mod impossible;
mod plan;
mod rivals;
mod sampling;
mod trust;
mod waves;

use std::sync::Arc;

use anyhow::Result;
pub(super) use plan::FitPlan;
use rayon::prelude::*;
use serde::Serialize;
pub(super) use waves::in_waves;

use self::describe::Described;
use self::sampling::Searched;
use super::behaviour::{self, Fitted, FreeRunning};
use super::chunked::{Job, Outcome, Saving, Size, digest, seconds};
use super::setup::{Setup, covariates};
use super::study::{Fit, Run, Sticky, Study, SubjectFits};
use crate::data::Subject;
use crate::engine::{Case, Engine, Load, Monitor};
use crate::error::within;
use crate::model::{BATCH_REPLICATES, Spec, Variant};
use crate::search::Search;
use crate::simulate::TaskOptions;
use crate::stats::profile::{Survey, profile};

/// Steps of the subjects that are searched together. Each step takes about a kilobyte of traces.
pub const WAVE_STEPS: usize = 150_000;

#[derive(clap::ValueEnum, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Intervals {
    /// From each parameter's profile likelihood, widened where residuals are serially dependent
    #[default]
    Profile,
    /// Skip the profiles, and with them the intervals and the status `flat`
    None,
}

impl Intervals {
    /// The rough time of a fit, over that of its search.
    fn cost(self) -> f64 {
        if self == Self::Profile { 2.0 } else { 1.0 }
    }
}

#[derive(clap::Args, Clone, Debug, Serialize)]
pub struct FitOptions {
    /// How 95% intervals are found
    #[arg(long, value_enum, default_value_t)]
    pub intervals: Intervals,
    /// Search N times, each from new starts, and keep the best
    #[arg(long, value_name = "N", default_value_t = Self::default().effort)]
    pub effort: u8,
    /// Test each parameter's slope on these scores, such as age, which have one value for each subject
    #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub covariate: Vec<String>,
    #[command(flatten)]
    #[serde(flatten)]
    pub setup: Setup,
    #[command(flatten)]
    #[serde(flatten)]
    pub task: TaskOptions,
}

impl Default for FitOptions {
    fn default() -> Self {
        let (intervals, setup, task) = Default::default();
        Self { intervals, effort: 1, covariate: Vec::new(), setup, task }
    }
}

impl FitOptions {
    pub(super) fn check(&self) -> Result<()> {
        within("--effort", self.effort, &(1..=64)).map(drop)
    }
}

pub fn fit(options: &FitOptions, monitor: Arc<dyn Monitor>) -> Result<Study> {
    fit_saving(options, &Saving::default(), monitor).map(Outcome::unsaved)
}

/// As [`fit`], with checkpoints and shards.
pub fn fit_saving(options: &FitOptions, saving: &Saving, monitor: Arc<dyn Monitor>) -> Result<Outcome<Study>> {
    options.check()?;
    options.setup.hardware.run(|| {
        let mut setup = options.setup.for_study(&options.covariate);
        let dataset = setup.read(&*monitor)?;
        if saving.continues_first_release(&setup.record_ahead("fit", options, &dataset)?) {
            setup = setup.as_first_release(dataset.subjects[0].task);
        }
        let specs = setup.specs_to_fit(&dataset.subjects, &*monitor)?;
        let search = Search { exact: setup.exact, effort: options.effort.into() };
        let free_running = Some(FreeRunning::new(&options.task, dataset.subjects[0].task)?.with_curves());
        if free_running.is_some_and(|task| task.draws_rates()) {
            monitor.note(
                "This task draws new reward rates for each free run, so the runs cannot follow a subject's curve. \
                 --task own uses the rates that the subject met.",
            );
        }
        let fitter =
            Fitter { specs: &specs, variant: &setup.variant, search, intervals: options.intervals, free_running };
        let rivals = rivals::specs(&setup, &specs, &dataset.subjects)?;
        let run = Run {
            approximations: fitter.approximations(),
            methods: fitter.methods().into_iter().chain(rivals.first().map(|_| rivals::METHOD.into())).collect(),
            with_recipe: setup.read.recipe.is_some().then_some(setup.read.with_recipe()?),
            ..setup.record_ahead("fit", options, &dataset)?
        };
        let subjects = &dataset.subjects;
        let scores =
            subjects.iter().map(|subject| covariates(subject, &options.covariate)).collect::<Result<Vec<_>>>()?;
        let sizes: Vec<_> =
            subjects.par_iter().map(|subject| Size { seconds: fitter.cost(subject), attached: 0 }).collect();
        let job = Job {
            plan: &FitPlan { models: specs.iter().map(describe::model).collect() },
            run,
            content: digest(subjects)?,
            hardware: &setup.hardware,
            load: Load::new(seconds(&sizes), &specs),
            sizes,
            seconds_at_once: Fitter::seconds_at_once,
            compute: &|work, numbers| {
                let subjects: Vec<_> = numbers.iter().map(|&number| subjects[number].clone()).collect();
                let mut fitted = fitter.fit_each(work.engine, &subjects, work.progress)?;
                fitted.iter_mut().zip(numbers).for_each(|(fits, &number)| fits.covariates = scores[number].clone());
                rivals::add(work.engine, &rivals, &subjects, &mut fitted).map(|()| fitted)
            },
        };
        job.run(saving, monitor)
    })
}

/// Fits subjects that are already in memory.
pub struct Fitter<'a> {
    pub specs: &'a [Spec],
    pub variant: &'a Variant,
    pub search: Search,
    pub intervals: Intervals,
    /// Without it, the fitted models' behaviour is not checked.
    pub free_running: Option<FreeRunning>,
}

impl Fitter<'_> {
    /// Rough seconds of one core.
    pub fn cost(&self, subject: &Subject) -> f64 {
        self.search.cost(&self.case(subject), self.specs) * self.intervals.cost()
    }

    /// The subject as the search sees it.
    fn case(&self, subject: &Subject) -> Case {
        Case::new(subject, &self.variant.with_replicates(BATCH_REPLICATES))
    }

    /// What is approximated, for the record of a run.
    pub fn approximations(&self) -> Vec<String> {
        let used = self.search.precision().approximations(self.specs);
        used.into_iter().map(|used| used + ", never in a reported optimum").collect()
    }

    /// Sentences on what is done, for the record of a run.
    pub fn methods(&self) -> Vec<String> {
        let intervals = (self.intervals == Intervals::Profile).then_some(trust::INTERVAL_METHOD);
        let sampling = self.specs.iter().any(|spec| spec.model.is_sampled()).then_some(sampling::METHOD);
        let methods = [describe::SEARCH_METHOD].into_iter().chain(intervals).chain(sampling).map(String::from);
        let behaviour = self.free_running.and_then(|_| behaviour::method(&self.specs[0].model));
        methods.chain(self.free_running.and_then(|task| task.method())).chain(behaviour).collect()
    }

    /// Fits one of [`super::setup::waves`]. A subject's fits do not depend on which others are fitted with it.
    pub fn fit(&self, engine: &Engine, wave: &[Subject], progress: &dyn Fn(f64)) -> Result<Vec<SubjectFits>> {
        let cases: Vec<Case> = wave.par_iter().map(|subject| self.case(subject)).collect();
        let searching = 1.0 / self.intervals.cost();
        let optima = self.search.run(engine, &cases, self.specs, &|share| progress(share * searching))?;
        let searched = wave.iter().zip(optima).flat_map(|(subject, optima)| {
            self.specs.iter().zip(optima).map(move |(spec, optima)| Searched { subject, spec, optima, case: None })
        });
        let mut searched: Vec<Searched> = searched.collect();
        for (index, Searched { spec, optima, .. }) in searched.iter().enumerate() {
            impossible::check(&cases[index / self.specs.len()], spec, &optima[0])?;
        }
        sampling::refine(engine, &self.search, self.variant, &mut searched)?;
        let surveys = searched.par_iter().enumerate().map(|(index, Searched { spec, optima, case, .. })| {
            engine.monitor.check()?;
            let case = case.as_ref().unwrap_or(&cases[index / self.specs.len()]);
            Ok(Survey::new(case, spec, optima.clone(), &self.search))
        });
        let mut surveys = surveys.collect::<Result<Vec<_>>>()?;
        if self.intervals == Intervals::Profile {
            profile(engine, &mut surveys, &self.search, &|share| progress(searching + share * (0.99 - searching)))?;
        }
        let loosened = freed::loosened(engine, &surveys, self.specs, self.search.precision())?;
        let sticky = freed::sticky(engine, &surveys, self.specs, self.search.precision())?;
        let fits = wave.par_iter().enumerate().map(|(number, subject)| {
            engine.monitor.check()?;
            let described = (number * self.specs.len()..(number + 1) * self.specs.len()).into_par_iter().map(|index| {
                let (survey, mut described) = (&surveys[index], describe::fit(subject, &surveys[index], self.variant));
                let Fit { checks, loglik, .. } = &mut described.fit;
                // The climb was less exact than the optimum's score, so only its gain is taken.
                let gained =
                    |sticky: Sticky| Sticky { loglik: sticky.loglik + *loglik - survey.optima[0].loglik, ..sticky };
                checks.sticky = checks.sticky.or(sticky[index].map(gained));
                checks.loosened.clone_from(&loosened[index]);
                checks.impossible = impossible::share(engine, survey.case, survey.spec, self.search.precision())?;
                // A baseline learns nothing, so it would only repeat its one-step-ahead curve.
                let task = self.free_running.filter(|_| !survey.spec.model.is_baseline());
                let free = task.map(|task| self.add_behaviour(&mut described, (subject, survey.spec), &task));
                Ok((free.transpose()?.unwrap_or_default(), described))
            });
            let model = &self.specs[0].model;
            let shown = model.file().and_then(|compiled| compiled.with_response_as_choice(subject));
            let shown = shown.as_ref().unwrap_or(subject);
            let mut fits = SubjectFits::of_responses(subject, shown, model.responses(subject)?);
            for (free, Described { mut fit, expected, weights }) in described.collect::<Result<Vec<_>>>()? {
                if !free.is_empty() {
                    fit.free_running = fits.bins.means(shown, &free);
                }
                let chances = Vec::from_iter(expected.iter().copied().step_by(expected.len() / subject.steps.len()));
                fits.push(shown, fit, &chances, &weights);
            }
            Ok(fits)
        });
        let fits = fits.collect();
        progress(1.0);
        fits
    }

    /// Adds its measures to a fit, and returns the free runs' curve.
    fn add_behaviour(
        &self,
        Described { fit, expected, .. }: &mut Described,
        (subject, spec): (&Subject, &Spec),
        task: &FreeRunning,
    ) -> Result<Vec<f64>> {
        let mut vector = spec.origin();
        // A parameter that the fit leaves out changes no choice, so any valid value serves.
        for (value, parameter) in vector.iter_mut().zip(spec.model.parameters()) {
            *value = fit.parameters.get(&*parameter.name).copied().unwrap_or(*value);
        }
        let fitted = Fitted { model: &spec.model, vectors: &[vector], variant: self.variant };
        let (measured, curve) = behaviour::measure(subject, fitted, &[expected], task)?;
        (fit.behaviour, fit.runs_free) = (measured.measures, measured.runs_free);
        Ok(curve)
    }
}
