//! Samples one model for subjects that are already in memory.

use std::time::{Duration, Instant};

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::scorer::Scorer;
use super::{Dependence, ModelPlan, ParameterPrior, PosteriorOptions, SamplePlan};
use crate::data::Subject;
use crate::engine::{Case, Engine, Lattice, Load, Precision};
use crate::jobs::chunked::State;
use crate::jobs::fit::{Fitter, Intervals, describe};
use crate::jobs::setup::Setup;
use crate::jobs::study::SubjectFits;
use crate::model::{Series, Spec};
use crate::refuse;
use crate::sample::{CHAINS, Member, Sampled, Sampler, Settings};
use crate::search::Search;

/// A run is saved this often at most, and seldom enough that saving takes one part in `WORK_PER_SAVE` of its time.
const SAVED_EVERY: Duration = Duration::from_secs(3);
const WORK_PER_SAVE: u32 = 40;
/// About as many vectors of a subject, and as many batches, as a run scores for each parameter.
const VECTORS: f64 = 10_000.0;
const BATCHES: usize = 400;

/// A run that was cut short.
#[derive(Serialize, Deserialize)]
struct Saved {
    subjects: Vec<String>,
    in_f64: Vec<bool>,
    sampler: Sampler,
}

impl Saved {
    /// A small part of the work, after which the run can be saved even if that failed.
    fn advance(&mut self, scorer: &mut Scorer) -> Result<()> {
        if let Some(starts) = self.sampler.starts().filter(|_| !self.in_f64.contains(&true)) {
            self.in_f64 = scorer.misses(&starts)?;
            if let missed @ 1.. = self.in_f64.iter().filter(|&&misses| misses).count() {
                let (monitor, name) = (&scorer.engine.monitor, &scorer.spec.model.name);
                monitor.note(&format!("Precision: the CPU scores {name} in f64 for {missed} of the subjects"));
                (scorer.in_f64, self.sampler) = (self.in_f64.clone(), self.sampler.restarted());
            }
        }
        self.sampler.advance(scorer)
    }
}

pub struct Sampling<'a> {
    pub(super) specs: &'a [Spec],
    pub(super) setup: &'a Setup,
    options: &'a PosteriorOptions,
    pub models: Vec<ModelPlan>,
}

impl<'a> Sampling<'a> {
    pub fn new(specs: &'a [Spec], setup: &'a Setup, options: &'a PosteriorOptions) -> Result<Self> {
        if let Some(spec) = specs.iter().find(|spec| spec.free_slots().next().is_none()) {
            refuse!("the model {} has no free parameter here: leave one out of --fix, or use score", spec.model.name);
        }
        let priors = ParameterPrior::of_all(specs, &options.prior_of)?;
        let models = specs.iter().zip(priors).map(|(spec, priors)| ModelPlan {
            info: describe::model(spec),
            priors,
            unmet: Default::default(),
        });
        Ok(Self { specs, setup, options, models: models.collect() })
    }

    /// That with which a search finishes its optima. A checked lattice would cost more than all the sampling.
    pub(super) fn precision(&self) -> Precision {
        Precision { lattice: Lattice::Halved(1), allows_f32: true, ..Precision::SEARCH }.unless(self.setup.exact)
    }

    pub fn approximations(&self) -> Vec<String> {
        self.precision().approximations(self.specs)
    }

    /// Rough seconds of one core.
    pub fn cost(&self, model: usize, subject: &Subject) -> f64 {
        let (spec, series) = (&self.specs[model], Series::new(subject, &self.setup.variant));
        let filters = spec.model.experts().filter(|expert| self.setup.exact || !expert.is_interpolated());
        let nanoseconds =
            spec.model.cost() + filters.map(|expert| expert.cost(&series, self.precision().resolution)).sum::<f64>();
        VECTORS * spec.free_slots().count() as f64 * (300.0 + nanoseconds * subject.steps.len() as f64) * 1e-9
    }

    /// Each batch waits for the one before, which a GPU cannot hasten.
    pub fn load(&self, load: Load) -> Load {
        load.in_boxes(BATCHES * self.models.iter().map(|model| model.priors.len()).sum::<usize>())
    }

    /// Sentences on what is done, for the record of a run.
    pub fn methods(&self, pooled: bool, has_slopes: bool) -> Vec<String> {
        let PosteriorOptions { spread, ess, max_iterations, .. } = self.options;
        let population = format!(
            "Each subject's z came from a normal distribution with its group's centre and a spread that the groups \
             shared. Centres had standard normal priors, and spreads half-t priors with 3 degrees of freedom and \
             the scale {spread}."
        );
        let enough = match pooled {
            true => format!(
                "centres and spreads had an R-hat of at most 1.01 and a bulk and tail ESS of {ess}, and subjects"
            ),
            false => format!("each subject's parameters had a bulk and tail ESS of {ess}, and"),
        };
        let dependence = match self.options.dependence {
            Dependence::Correct => {
                "Where a subject's residuals were serially dependent at its best fit, its log-likelihood was divided \
                 by the mean ratio of block-clustered to plain variance of its scores."
            }
            Dependence::Ignore => "Serial dependence of residuals was neither tested nor corrected.",
        };
        let is_rough = self.specs.iter().any(|spec| spec.model.is_sampled());
        let rough = "Likelihoods of models with particles are Monte Carlo estimates from one seed, whose noise the \
                     posterior does not allow for.";
        let sentences = [
            "Each free parameter was the quantile of its prior at Φ(z).".into(),
            if pooled { population } else { "Each subject's z had a standard normal prior.".into() },
            dependence.into(),
            format!(
                "After annealing and warm-up, {CHAINS} chains of Metropolis moves ran until {enough} an R-hat of at \
                 most 1.05, or for at most {max_iterations} iterations."
            ),
            format!(
                "A subject's evidence is its plain likelihood, averaged by importance sampling over {}.",
                if pooled { "the population that the other subjects give" } else { "the prior" }
            ),
        ];
        let slopes = "Each covariate, standardised within groups, moved a subject's mean by a slope with a standard \
                      normal prior. A subject without a score was taken to have its group's mean.";
        let further = [(has_slopes, slopes), (is_rough, rough)].into_iter().filter(|&(holds, _)| holds);
        sentences.into_iter().chain(further.map(|(_, sentence)| sentence.into())).collect()
    }

    /// Each subject's variance ratio, and the posterior of one model. With pooling, the subjects are all the plan's.
    pub fn run(
        &self,
        engine: &Engine,
        model: usize,
        (subjects, plan): (&[Subject], &SamplePlan),
        state: Option<State>,
        progress: &dyn Fn(f64),
    ) -> Result<(Vec<f64>, Sampled)> {
        let (spec, priors) = (&self.specs[model], &self.models[model].priors);
        let titles: Vec<String> = subjects.iter().map(Subject::title).collect();
        let saved = state.as_ref().and_then(State::read::<Saved>).filter(|saved| saved.subjects == titles);
        let mut run = match saved {
            Some(saved) => {
                engine.monitor.note(&format!(
                    "{} resumes after {} iterations",
                    spec.model.name,
                    saved.sampler.sampled()
                ));
                saved
            }
            None => Saved {
                sampler: self.start(engine, model, subjects, plan)?,
                in_f64: vec![false; titles.len()],
                subjects: titles,
            },
        };
        let cases: Vec<Case> = subjects.par_iter().map(|subject| Case::new(subject, &self.setup.variant)).collect();
        let mut scorer =
            Scorer { engine, spec, priors, cases: &cases, precision: self.precision(), in_f64: run.in_f64.clone() };
        let (mut next_save, mut next_note) = (Instant::now() + SAVED_EVERY, 1000.max(run.sampler.sampled()));
        while !run.sampler.is_done() {
            let advanced = run.advance(&mut scorer);
            if advanced.is_ok() {
                let (done, needed) = run.sampler.progress();
                progress(0.98 * done as f64 / needed.max(done) as f64);
                if run.sampler.sampled() >= next_note && !run.sampler.is_done() {
                    next_note *= 2;
                    note_convergence(engine, &spec.model.name, &run.sampler);
                }
            }
            let (now, stop) = (Instant::now(), engine.monitor.check());
            // The last draws are saved too, since evidence and predictions can be interrupted as well.
            if let Some(state) = state.as_ref().filter(|_| now > next_save || stop.is_err() || run.sampler.is_done()) {
                state.write(&run)?;
                next_save = Instant::now() + SAVED_EVERY.max(WORK_PER_SAVE * now.elapsed());
            }
            advanced.and(stop)?;
        }
        let variance_ratios = run.sampler.members().map(|member| member.variance_ratio).collect();
        Ok((variance_ratios, run.sampler.finish(&scorer)?))
    }

    fn start(&self, engine: &Engine, model: usize, subjects: &[Subject], plan: &SamplePlan) -> Result<Sampler> {
        let cells = plan.places();
        let ratios = match self.options.dependence {
            Dependence::Correct => self.variance_ratios(engine, model, subjects)?,
            Dependence::Ignore => vec![1.0; subjects.len()],
        };
        let member = |(index, (subject, variance_ratio)): (usize, (&Subject, f64))| {
            let name = format!("subject {} under {}", subject.title(), self.specs[model].model.name);
            let (group, scores) =
                cells.get(index).map(|&cell| (cell, plan.subjects[index].scores.clone())).unwrap_or_default();
            Member { name, group, scores, variance_ratio }
        };
        let settings = Settings {
            parameters: self.models[model].priors.len(),
            seed: self.setup.variant.seed,
            pooled: !cells.is_empty(),
            spread: self.options.spread,
            tries: tries(engine, &self.specs[model]),
            ess: self.options.ess as usize,
            most_iterations: self.options.max_iterations as usize,
        };
        Ok(Sampler::new(subjects.iter().zip(ratios).enumerate().map(member).collect(), settings))
    }

    /// Those that `fit` finds, where it finds dependence, and otherwise 1.
    fn variance_ratios(&self, engine: &Engine, model: usize, subjects: &[Subject]) -> Result<Vec<f64>> {
        let (variant, search) = (&self.setup.variant, Search { exact: self.setup.exact, effort: 1 });
        let specs = &self.specs[model..=model];
        let fitter = Fitter { specs, variant, search, intervals: Intervals::None, free_running: None };
        let ratio = |subject: SubjectFits| {
            let dependence = subject.fits.first().and_then(|fit| fit.checks.dependence).filter(|found| found.dependent);
            dependence.map_or(1.0, |found| found.variance_ratio.max(1.0))
        };
        Ok(fitter.fit_each(engine, subjects, &|_| {})?.into_iter().map(ratio).collect())
    }
}

/// Proposals of a chain in one batch. Filters on the CPU cost the same for each vector; all else has lanes to fill.
fn tries(engine: &Engine, spec: &Spec) -> usize {
    match (engine.is_gpu(), spec.model.filters.is_empty()) {
        (false, false) => 1,
        _ => 4,
    }
}

fn note_convergence(engine: &Engine, model: &str, sampler: &Sampler) {
    let summaries = sampler.summaries();
    let all = || summaries.of_population().chain(summaries.subjects.iter().flatten());
    let (rhat, ess) = all().fold((1f64, f64::INFINITY), |(rhat, ess), one| (rhat.max(one.rhat), ess.min(one.ess())));
    if ess.is_finite() {
        let iterations = sampler.sampled();
        engine
            .monitor
            .note(&format!("{model} goes on after {iterations} iterations: R-hat to {rhat:.3}, ESS from {ess:.0}"));
    }
}
