//! Gives each fit of a model with particles as many replicates as its Monte Carlo error needs.
//!
//! The search runs on one batch. Its best optima climb again with more, and the result is scored with more still.

use anyhow::Result;
use rand::RngExt;
use rayon::prelude::*;

use crate::data::Subject;
use crate::engine::{Case, Engine, Explanation};
use crate::jobs::study::Sampling;
use crate::math::random::stream;
use crate::model::{BATCH_REPLICATES, MOST_REPLICATES, Spec, Variant, Vector};
use crate::search::{Optima, Optimiser, Search, Stepping, climb};

pub const METHOD: &str = "Likelihoods of models with particles are Monte Carlo estimates. Their standard error at each \
    optimum was estimated from independent seeds, and a difference in AIC within two standard errors counted as a tie.";

/// The standard errors in nats that are aimed at, while climbing and in the reported score.
const CLIMBING_ERROR: f64 = 0.5;
const REPORTED_ERROR: f64 = 0.2;
/// A fit scores hundreds of vectors while it climbs.
const MOST_CLIMBING_REPLICATES: u32 = 2048;
/// Noise flatters the optima that have most of it, so with a few more replicates one that needs fewer often leads.
const MOST_GROWTH: u32 = 8;
const SEEDS: u64 = 24;
const OPTIMA_KEPT: usize = 3;
/// In nats. Smaller gains are lost in the noise.
const TOLERANCE: f64 = 0.05;

/// The standard deviation of the log-likelihood over seeds, with one batch of replicates.
fn batch_error(subject: &Subject, spec: &Spec, vector: &Vector, variant: &Variant) -> f64 {
    let loglik = |index| {
        let seed = stream(variant.seed, "sampling error", index).random();
        let case = Case::new(subject, &Variant { seed, ..variant.with_replicates(BATCH_REPLICATES) });
        Explanation::new(&case, spec, vector, false).score.loglik
    };
    let logliks: Vec<f64> = (0..SEEDS).into_par_iter().map(loglik).collect();
    statrs::statistics::Statistics::std_dev(logliks)
}

/// The error falls with the root of the replicates, or faster where the noise is large enough to bend the likelihood.
fn replicates_for(batch_error: f64, error: f64, most: u32) -> u32 {
    ((batch_error / error).powi(2).ceil() as u32).clamp(1, most / BATCH_REPLICATES) * BATCH_REPLICATES
}

/// The replicates with which to score an optimum that was found on `case`, and the error that they leave.
pub fn at_optimum(subject: &Subject, spec: &Spec, vector: &Vector, case: &Case, variant: &Variant) -> Sampling {
    let error = batch_error(subject, spec, vector, variant);
    let needed = if variant.replicates.is_some() { 0 } else { replicates_for(error, REPORTED_ERROR, MOST_REPLICATES) };
    let replicates = needed.max(case.series.variant.replicates());
    Sampling { replicates, error: error * (f64::from(BATCH_REPLICATES) / f64::from(replicates)).sqrt() }
}

/// One model's optima for one subject.
pub struct Searched<'a> {
    pub subject: &'a Subject,
    pub spec: &'a Spec,
    pub optima: Optima,
    /// The case on which they were found, unless it is the search's own.
    pub case: Option<Case>,
}

impl Searched<'_> {
    /// Takes more replicates if the best optimum needs clearly more, and says whether it did.
    fn add_replicates(&mut self, variant: &Variant) -> bool {
        let needed = || {
            let error = batch_error(self.subject, self.spec, &self.optima[0].vector, variant);
            let known = self.case.as_ref().map_or(BATCH_REPLICATES, |case| case.series.variant.replicates());
            replicates_for(error, CLIMBING_ERROR, MOST_CLIMBING_REPLICATES.min(MOST_GROWTH * known))
        };
        let needed = variant.replicates.unwrap_or_else(needed);
        let is_short = self.case.as_ref().is_none_or(|case| 2 * needed > 3 * case.series.variant.replicates());
        if is_short {
            self.case = Some(Case::new(self.subject, &variant.with_replicates(needed)));
            self.optima.truncate(OPTIMA_KEPT);
        }
        is_short
    }
}

/// Adds replicates to the sampled models' fits and climbs again, until none needs more.
pub fn refine(engine: &Engine, search: &Search, variant: &Variant, fits: &mut [Searched]) -> Result<()> {
    let mut pending: Vec<&mut Searched> = fits.iter_mut().filter(|fit| fit.spec.model.is_sampled()).collect();
    while !pending.is_empty() {
        pending = pending.into_par_iter().filter_map(|fit| fit.add_replicates(variant).then_some(fit)).collect();
        let optimisers = pending.iter().flat_map(|fit| {
            let case = fit.case.as_ref().expect("it was given replicates");
            fit.optima.iter().map(|optimum| Optimiser::new(case, fit.spec, optimum.clone()))
        });
        let (mut optimisers, stepping) =
            (optimisers.collect::<Vec<_>>(), Stepping::new(engine, search.precision(), TOLERANCE));
        climb(engine, &mut optimisers.iter_mut().collect::<Vec<_>>(), stepping)?;
        let mut found = optimisers.iter().map(|optimiser| optimiser.best.clone()).collect::<Vec<_>>().into_iter();
        for fit in &mut pending {
            fit.optima = found.by_ref().take(fit.optima.len()).collect();
            fit.optima.sort_by(|one, other| other.loglik.total_cmp(&one.loglik));
        }
    }
    Ok(())
}
