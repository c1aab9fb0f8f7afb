//! The stated tolerance, and the test that sends a score to be made again with more precision.
//!
//! An error of δ in the values moves a response's log-probability by at most φδ times the probability of the other
//! responses. The sum of those probabilities is bounded by the score itself, so each score is judged alone.

use rayon::prelude::*;

use super::tile::{CrossTile, Filtering, Setting};
use super::{Cross, Engine, Folded, Point, Precision, Score};
use crate::model::{Evidence, Resolution, Series};

/// A filter whose values would be further out than this in f32 runs on the CPU, and only its trace is rounded.
const MOST_ROUNDING_ERROR: f64 = 3e-7;
/// The mean error of an expert's values where it approximates at [`Resolution::Fine`].
const FINE_ERROR: f64 = 1e-8;
/// How many times its mean the error of a single value may be.
const PEAK_TO_MEAN: f64 = 3.0;
/// The shaders' totals are exact while f32 holds every whole number.
const LARGEST_TOTAL: f64 = (1u32 << f32::MANTISSA_DIGITS) as f64;

/// How far a GPU's score, or one that used an approximation, may lie from the exact one.
pub fn tolerance(loglik: f64, phi: f64, scored: usize, evidence: Evidence) -> f64 {
    1e-3 + 5e-6 * loglik.abs() + if evidence == Evidence::Sum { 1e-6 * phi.abs() * scored as f64 } else { 0.0 }
}

impl Filtering {
    /// Whether a shader may make this trace. A search needs only that f32 can hold the parameters.
    pub(super) fn suits_f32(&self, series: &Series, resolution: Resolution) -> bool {
        let error = self.expert.rounding_error(series, self.parameters());
        if resolution.is_for_search() { error.is_finite() } else { error <= MOST_ROUNDING_ERROR }
    }
}

/// Bounds the errors of one subject's scores.
struct ErrorBound<'a> {
    engine: &'a Engine,
    series: &'a Series,
    resolution: Resolution,
    in_f32: bool,
}

impl ErrorBound<'_> {
    fn of_trace(&self, filtering: &Filtering) -> f64 {
        let approximation = filtering.expert.approximation(self.resolution).map_or(0.0, |_| FINE_ERROR);
        if !self.in_f32 {
            return approximation;
        }
        let rounding = filtering.expert.rounding_error(self.series, filtering.parameters());
        if rounding > MOST_ROUNDING_ERROR {
            self.engine.note_f64();
        }
        approximation + rounding.min(MOST_ROUNDING_ERROR)
    }

    fn of_mixture(&self, setting: &Setting) -> f64 {
        setting.mixture.filter(|_| self.in_f32).map_or(0.0, |mixture| mixture.rounding_error(self.series))
    }

    /// Whether a score keeps the tolerance, if its values are out by `error` and the rule multiplies that by `steepness`.
    fn holds(&self, loglik: f64, steepness: f64, error: f64) -> bool {
        let steps = self.series.steps.len() as f64;
        // By Jensen's inequality, the mean probability of the responses is at least exp(loglik / steps).
        let missed = (-steps * (loglik / steps).exp_m1()).max(1.0);
        steepness * error * (missed + PEAK_TO_MEAN * missed.sqrt()) <= tolerance(loglik, 0.0, 0, Evidence::Average)
            && (!self.in_f32 || steepness * steps < LARGEST_TOTAL)
    }

    /// The same for every score under `peak`. Error over tolerance is largest for a score of about -20 √steps.
    fn holds_under(&self, peak: f64, steepness: f64, error: f64) -> bool {
        self.holds(peak.min(-20.0 * (self.series.steps.len() as f64).sqrt()), steepness, error)
    }
}

impl Engine {
    /// What takes over where scores would miss the tolerance: f64, and after that no approximation. A search has no
    /// tolerance to keep, since its optima are scored again.
    pub(super) fn more_precise(&self, precision: Precision) -> Option<(Self, Precision)> {
        match (precision.resolution, &self.gpu) {
            (Resolution::Coarse | Resolution::Draft, _) | (Resolution::Exact, None) => None,
            (_, Some(gpu)) => (!gpu.faults.always_f32).then(|| (self.reference(), precision)),
            (Resolution::Fine, None) => Some((self.clone(), Precision::EXACT)),
        }
    }

    /// Says, once, that the CPU stands in for this engine's GPU.
    pub(super) fn note_f64(&self) {
        if let Some(gpu) = &self.gpu {
            gpu.f64_noted.call_once(|| {
                self.monitor
                    .note("Precision: the CPU does part of this job in f64, where f32 would miss the tolerance");
            });
        }
    }

    fn error_bound<'a>(&'a self, series: &'a Series, precision: Precision) -> ErrorBound<'a> {
        ErrorBound { engine: self, series, resolution: precision.resolution, in_f32: self.is_gpu() }
    }

    /// The indices of the scores that may be outside the tolerance.
    pub(super) fn imprecise(&self, points: &[&Point], scores: &[Score], precision: Precision) -> Vec<usize> {
        let is_imprecise = |&index: &usize| {
            let (Point { case, spec, .. }, Score { loglik, vector, converged }) = (&points[index], &scores[index]);
            let bound = self.error_bound(&case.series, precision);
            let traces = (0..spec.model.filters.len()).filter_map(|expert| Filtering::of(spec, expert, vector));
            let Some(error) = traces.map(|one| bound.of_trace(&one)).reduce(f64::max) else { return false };
            let setting = Setting::new(&case.series, spec, vector, false, 0.0);
            let steepness = setting.rule.steepness(setting.limits.start);
            (bound.in_f32 && !converged) || !bound.holds(*loglik, steepness, error.hypot(bound.of_mixture(&setting)))
        };
        (0..points.len()).into_par_iter().with_min_len(1024).filter(is_imprecise).collect()
    }

    /// Whether every score of a box is within the tolerance, as far as its tables of maxima show.
    pub(super) fn is_precise(&self, cross: &Cross, tile: &CrossTile, folded: &Folded, precision: Precision) -> bool {
        let bound = self.error_bound(tile.series, precision);
        let of_setting = |setting: &Setting| {
            (setting.rule.steepness(setting.limits.start).max(folded.steepest), bound.of_mixture(setting))
        };
        // The steepness and the mixture's error at each value of the axis that holds φ.
        let (mut axis, mut along): (_, Vec<_>) = (2, tile.settings.iter().map(of_setting).collect());
        if let Some(plane) = cross.plane {
            let (others, mixing) = along.iter().fold((0f64, 0f64), |most, one| (most.0.max(one.0), most.1.max(one.1)));
            let bias = plane.biases.iter().fold(0f64, |most, bias| most.max(bias.abs()));
            (axis, along) = (3, plane.phis.iter().map(|phi| (phi.abs() + bias + others, mixing)).collect());
        }
        (0..2).all(|list| {
            let rows = folded.table(list, axis).par_chunks(along.len());
            cross.filterings(list).par_iter().zip(rows).with_min_len(64).all(|(filtering, row)| {
                let error = bound.of_trace(filtering);
                row.iter().zip(&along).all(|(cell, one)| bound.holds_under(cell.peak, one.0, error.hypot(one.1)))
            })
        })
    }
}
