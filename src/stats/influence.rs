//! How each response pulls on the parameters at an optimum, and whether neighbouring responses pull together.

use nalgebra::{DMatrix, DVector};
use statrs::distribution::{ChiSquared, ContinuousCDF};

use crate::data::Role;
use crate::engine::{Case, Explanation, FileRows};
use crate::math::lanes::LANES;
use crate::model::{Resolution, Scale, Spec, Trace, Vector};

/// The step of the finite differences, on a parameter's search scale.
const NUDGE: f64 = 3e-3;
const ROUGH_NUDGE: f64 = 0.5;
/// Added to the information, so that a parameter which the data leave open has a deviation of 1.5 on that scale.
const RIDGE: f64 = 1.0 / (1.5 * 1.5);
/// Responses are cut into blocks in two ways, each with at most √n: many blocks measure brief dependence well, and
/// only few show a preference that drifts over sessions.
const MOST_BLOCKS: [usize; 2] = [40, 10];
const LEAST_BLOCKS: usize = 6;
/// The level of each of the two tests of dependence, and the normal deviate that goes with it.
const LEVEL: f64 = 0.01;
const DEVIATE: f64 = 2.576;

/// Everything is indexed by slot, and measured on the search scales.
#[derive(Clone, Debug, Default)]
pub struct Influence {
    /// Each parameter's approximate covariance with the others that are not on a bound.
    pub covariance: Vec<Vector>,
    /// `None` where there are too few responses to tell.
    pub serial: Option<Serial>,
}

#[derive(Clone, Debug)]
pub struct Serial {
    /// The correlation of each residual with the one before.
    pub autocorrelation: f64,
    /// Block-clustered over plain variance of each parameter's score, net of the other parameters' scores: the
    /// larger of the two block lengths'.
    pub ratios: Vec<Option<f64>>,
    /// Whether either is more than chance.
    pub dependent: bool,
}

impl Influence {
    pub fn new(case: &Case, spec: &Spec, optimum: &Vector, resolution: Resolution) -> Self {
        let (centre, scores) = scores(case, spec, optimum, resolution);
        let inside = |slot: usize| !spec.bounds[slot].contains(&optimum[slot]);
        let (slots, count) = (spec.bounds.len(), centre.logs(Role::Scored).count());
        let mut information =
            DMatrix::from_fn(slots, slots, |i, j| if i >= j { dot(&scores[i], &scores[j]) } else { 0.0 });
        information.fill_upper_triangle_with_lower_triangle();
        let (cuts, tests) = (MOST_BLOCKS.map(|most| most.min(count.isqrt())), 2 * spec.free_slots().count());
        let (is_enough, mut least_chance) = (count.isqrt() >= LEAST_BLOCKS, 1.0f64);
        let (mut covariance, mut ratios) = (vec![smallvec::from_elem(0.0, slots); slots], vec![None; slots]);
        let odds = Vec::from_iter(centre.logs(Role::Scored).map(|(_, log)| odds_of(log, centre.is_discrete())));
        for slot in spec.free_slots() {
            let moving: Vec<usize> = spec.free_slots().filter(|&other| other == slot || inside(other)).collect();
            covariance[slot] = inverse_column(&information, &moving, slot);
            let pull = |response: usize| moving.iter().map(|&i| covariance[slot][i] * scores[i][response]).sum();
            let pulls: Vec<f64> = (0..count).map(pull).collect();
            for blocks in cuts.into_iter().filter(|_| is_enough) {
                let Some((ratio, freedom)) = variance_ratio(&pulls, &odds, blocks) else { continue };
                let chance = ChiSquared::new(freedom).expect("there are several blocks").sf(ratio * freedom);
                (ratios[slot], least_chance) = (Some(ratio.max(ratios[slot].unwrap_or(0.0))), least_chance.min(chance));
            }
        }
        let serial = is_enough.then(|| {
            let (autocorrelation, deviate) = autocorrelation(&centre);
            let dependent = least_chance * (tests.max(1) as f64) < LEVEL || deviate.abs() > DEVIATE;
            Serial { autocorrelation, ratios, dependent }
        });
        Self { covariance, serial }
    }

    /// The factor by which a parameter's profile must fall further than it would with independent residuals.
    pub fn widening(&self, slot: usize) -> f64 {
        self.serial
            .as_ref()
            .filter(|serial| serial.dependent)
            .and_then(|serial| serial.ratios[slot])
            .unwrap_or(1.0)
            .max(1.0)
    }
}

/// The optimum's explanation and, for each free slot, the slope of each scored response's log-probability.
fn scores<'a>(
    case: &'a Case,
    spec: &Spec,
    optimum: &Vector,
    resolution: Resolution,
) -> (Explanation<'a>, Vec<Vec<f64>>) {
    let nudged = |slot: usize| {
        // The user's bounds take no part, so that they cannot change a slope.
        let ([low, high], mut vector) = (spec.parameter(slot).bounds, optimum.clone());
        let scale = Scale::for_search(spec.parameter(slot), [low.min(optimum[slot]), high.max(optimum[slot])]);
        let size = if spec.model.is_rough(slot) { ROUGH_NUDGE } else { NUDGE };
        let (at, size) = (scale.position(optimum[slot]), size.min(scale.length() / 2.0));
        let nudge = if at + size > scale.length() { -size } else { size };
        vector[slot] = scale.value(at + nudge);
        (vector, nudge)
    };
    // For each expert, the slots that move it, and its trace at the optimum and then at each of their nudges.
    let traces =
        spec.model.filters.iter().filter(|_| spec.model.tuned().is_some()).enumerate().map(|(index, (expert, _))| {
            let own = spec.tuned().expert_slots(index);
            let slots: Vec<usize> = spec.free_slots().filter(|slot| own.contains(slot)).collect();
            let vectors: Vec<Vector> =
                [optimum.clone()].into_iter().chain(slots.iter().map(|&slot| nudged(slot).0)).collect();
            let batch: Vec<&[f64]> = vectors.iter().map(|vector| &vector[own.clone()]).collect();
            (slots, batch.chunks(LANES).flat_map(|batch| expert.traces(&case.series, batch, resolution)).collect())
        });
    let traces: Vec<(Vec<usize>, Vec<Trace>)> = traces.collect();
    let explain = |vector: &Vector, moved: Option<usize>| {
        if let Some(compiled) = spec.model.file() {
            return Explanation::of_rows(case, vector, FileRows::new(case, compiled, vector, resolution, false));
        }
        let experts = traces.iter().map(|(slots, traces)| {
            traces[slots.iter().position(|&slot| Some(slot) == moved).map_or(0, |place| place + 1)].clone()
        });
        Explanation::of_traces(case, spec, vector, false, experts.collect())
    };
    let logs = |explanation: &Explanation| Vec::from_iter(explanation.logs(Role::Scored).map(|(_, log)| log));
    let centre = explain(optimum, None);
    let (before, mut scores) = (logs(&centre), vec![Vec::new(); spec.bounds.len()]);
    for slot in spec.free_slots() {
        let (vector, nudge) = nudged(slot);
        let slopes = logs(&explain(&vector, Some(slot))).into_iter().zip(&before).map(|(to, from)| (to - from) / nudge);
        scores[slot] = slopes.map(|slope| if slope.is_finite() { slope } else { 0.0 }).collect();
    }
    (centre, scores)
}

fn dot(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(one, other)| one * other).sum()
}

/// One column of the inverse of the part of `information` that `slots` pick out, with the ridge added.
fn inverse_column(information: &DMatrix<f64>, slots: &[usize], column: usize) -> Vector {
    let mut part = information.select_rows(slots).select_columns(slots);
    // The second term outweighs rounding, where two parameters do the same thing and the information is huge.
    part.set_diagonal(&part.diagonal().map(|entry| RIDGE + entry * (1.0 + 1e-13)));
    let unit = DVector::from_iterator(slots.len(), slots.iter().map(|&slot| f64::from(slot == column)));
    let solved = part.cholesky().map_or_else(|| &unit / RIDGE, |factor| factor.solve(&unit));
    let mut solution = smallvec::from_elem(0.0, information.nrows());
    slots.iter().zip(&solved).for_each(|(&slot, &entry)| solution[slot] = entry);
    solution
}

/// What turns the square of a response's score into the variance that the model gives it: exactly for two options,
/// and as a lower bound for more. Squares alone would miss all the variance of choices that are rare and never came.
fn odds_of(log_probability: f64, is_discrete: bool) -> f64 {
    if is_discrete && log_probability < -1e-14 { (-log_probability).exp_m1().recip() } else { 1.0 }
}

/// The variance of a sum judged from consecutive blocks, over that judged from single terms, which is about 1 where
/// they are independent. With it come its degrees of freedom, which are few where few blocks hold most of the variance
/// (Satterthwaite 1946). `None` where that leaves nothing to compare.
fn variance_ratio(terms: &[f64], odds: &[f64], blocks: usize) -> Option<(f64, f64)> {
    let (count, total) = (terms.len(), terms.iter().sum::<f64>());
    let seen = terms.iter().map(|term| (term - total / count as f64).powi(2)).sum::<f64>();
    let expected = terms.iter().zip(odds).map(|(term, odds)| term * term * odds).sum::<f64>();
    let block = |index: usize| index * count / blocks..(index + 1) * count / blocks;
    let variance = |index: usize| block(index).map(|at| terms[at].powi(2) * (1.0 + odds[at])).sum::<f64>();
    let variances = Vec::from_iter((0..blocks).map(variance));
    let whole = variances.iter().sum::<f64>();
    let freedom = whole * whole / dot(&variances, &variances) - 1.0;
    let sums = (0..blocks).map(|index| terms[block(index)].iter().sum::<f64>() - total * variances[index] / whole);
    let ratio = sums.map(|sum| sum * sum).sum::<f64>() * (1.0 + 1.0 / freedom) / seen.max(expected);
    (ratio.is_finite() && seen > 1e-16 && freedom >= 1.0).then_some((ratio, freedom))
}

/// The residuals' correlation from each scored response to the next, and how many standard errors that is.
fn autocorrelation(explanation: &Explanation) -> (f64, f64) {
    let (mut squares, mut products, mut before) = (0.0, 0.0, smallvec::SmallVec::<f64, 8>::new());
    // The variance of the products' sum, from their squares and from the model.
    let (mut seen, mut expected) = (0.0, 0.0);
    for (row, _) in explanation.logs(Role::Scored) {
        let (residuals, chances) = (explanation.residuals(row), explanation.expected(row));
        let product = dot(&residuals, &before);
        squares += dot(&residuals, &residuals);
        products += product;
        seen += product * product;
        if chances.len() > 1 && !chances[0].is_nan() {
            let mean = dot(&chances, &before);
            expected += chances.iter().zip(&before).map(|(chance, own)| chance * (own - mean).powi(2)).sum::<f64>();
        }
        before = residuals;
    }
    if seen > 0.0 { (products / squares, products / f64::max(seen, expected).sqrt()) } else { (0.0, 0.0) }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn terms_that_come_four_at_a_time_have_four_times_the_variance() {
        let mut random = crate::math::random::stream(1, "terms", 0);
        // The scores of a bias that a bound holds at even odds, so that their mean is not 0.
        let terms: Vec<f64> = (0..40_000).map(|_| f64::from(random.random_bool(0.6)) - 0.5).collect();
        let repeated: Vec<f64> = terms.iter().flat_map(|&term| [term; 4]).collect();
        let ratio = |terms: &[f64], blocks| variance_ratio(terms, &vec![1.0; terms.len()], blocks).map(|found| found.0);
        let independent = ratio(&terms, 1000).unwrap();
        assert!((independent - 1.0).abs() < 0.15, "{independent}");
        assert!((ratio(&repeated, 1000).unwrap() / independent - 4.0).abs() < 1e-9);
        assert_eq!(ratio(&[1.0; 100], 10), None);
    }

    #[test]
    fn the_inverse_leaves_out_the_other_slots() {
        let mut matrix = DMatrix::from_element(5, 5, 9.0);
        (matrix[(1, 1)], matrix[(1, 3)], matrix[(3, 1)], matrix[(3, 3)]) = (4.0 - RIDGE, 1.0, 1.0, 2.0 - RIDGE);
        let column = inverse_column(&matrix, &[1, 3], 3);
        assert!((column[1] + 1.0 / 7.0).abs() + (column[3] - 4.0 / 7.0).abs() + column[0].abs() < 1e-12, "{column:?}");
    }
}
