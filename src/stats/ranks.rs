//! Rank tests, with the estimates and 95% intervals that come from inverting them.
//!
//! An estimate on a bound is only the lowest or the highest to them, however far away it lies.

use rand::RngExt;
use rand::seq::SliceRandom;
use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::groups::PERMUTATIONS;
use crate::math::prior::normal_cdf;
use crate::math::random::Stream;

/// With more values than this, a statistic's normal limit replaces permutations.
pub const MOST_PERMUTED: usize = 60;
const Z_95: f64 = 1.959_963_984_540_054;
/// Halvings that find an estimate. It is then rounded, so that one of 0 is exactly that.
const BISECTIONS: i32 = 36;
/// Statistics this close are equal but for rounding.
const ROUNDING: f64 = 1e-9;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Test {
    pub subjects: usize,
    /// None for a test of several groups at once.
    pub estimate: Option<f64>,
    /// None where so few subjects could not rule out any value.
    pub interval: Option<[f64; 2]>,
    pub p_value: f64,
}

/// Ranks from 1. Equal values share their mean rank.
fn ranks(values: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut order: Vec<(usize, f64)> = values.enumerate().collect();
    order.sort_unstable_by(|a, b| a.1.total_cmp(&b.1));
    let (mut ranks, mut below) = (vec![0.0; order.len()], 0.0);
    for tied in order.chunk_by(|a, b| a.1 == b.1) {
        tied.iter().for_each(|&(place, _)| ranks[place] = below + (tied.len() + 1) as f64 / 2.0);
        below += tied.len() as f64;
    }
    ranks
}

fn centred(mut values: Vec<f64>) -> Vec<f64> {
    let mean = values.iter().sum::<f64>() / values.len() as f64;
    values.iter_mut().for_each(|value| *value -= mean);
    values
}

fn dot(one: &[f64], other: &[f64]) -> f64 {
    one.iter().zip(other).map(|(one, other)| one * other).sum()
}

/// The share of `permuted` statistics that are as large as the observed one, which counts among them.
fn permutation_p(observed: f64, mut permuted: impl FnMut() -> f64) -> f64 {
    let as_large = (0..PERMUTATIONS).filter(|_| permuted().abs() >= observed.abs() * (1.0 - ROUNDING)).count();
    (as_large + 1) as f64 / (PERMUTATIONS + 1) as f64
}

fn normal_p(observed: f64, variance: f64) -> f64 {
    if variance > 0.0 { 2.0 * normal_cdf(-observed.abs() / variance.sqrt()) } else { 1.0 }
}

/// The estimate at which a statistic that falls with it is 0, and the interval in which it is within chance.
/// Both lie within `reach` of 0. `variance` is the statistic's without ties.
fn invert(statistic: impl Fn(f64) -> f64, variance: f64, step: f64, reach: f64) -> (f64, Option<[f64; 2]>) {
    let reach = 2f64.powf(reach.max(1e-6).log2().ceil() + 1.0);
    let passes = |level: f64| {
        let halve = |at: f64, halving: i32| at + (reach * 0.5f64.powi(halving)).copysign(statistic(at) - level);
        let grain = reach * 0.5f64.powi(BISECTIONS - 3);
        ((1..=BISECTIONS).fold(0.0, halve) / grain).round() * grain + 0.0
    };
    // Half a step of the statistic corrects for continuity.
    let (near_zero, critical) = (ROUNDING * variance.sqrt(), Z_95 * variance.sqrt() + step / 2.0);
    let interval = (statistic(-reach) > critical).then(|| [passes(critical), passes(-critical)]);
    (passes(near_zero).midpoint(passes(-near_zero)), interval)
}

/// Wilcoxon's signed-rank test of differences within subjects, and the Hodges-Lehmann estimate of their centre.
pub fn paired(differences: &[f64], random: &mut Stream) -> Option<Test> {
    let (subjects, count) = (differences.len(), differences.len() as f64);
    if subjects < 2 {
        return None;
    }
    let signed = |centre: f64| {
        let (ranks, shifted) = (ranks(differences.iter().map(|each| (each - centre).abs())), differences.iter());
        Vec::from_iter(
            shifted.zip(ranks).map(|(&each, rank)| if each == centre { 0.0 } else { rank.copysign(each - centre) }),
        )
    };
    let scores = signed(0.0);
    let (observed, mut flip) = (scores.iter().sum(), |&score: &f64| if random.random() { score } else { -score });
    let p_value = match subjects {
        ..=MOST_PERMUTED => permutation_p(observed, || scores.iter().map(&mut flip).sum()),
        _ => normal_p(observed, dot(&scores, &scores)),
    };
    let variance = count * (count + 1.0) * (2.0 * count + 1.0) / 6.0;
    let reach = differences.iter().fold(0.0, |reach, each| each.abs().max(reach));
    let (estimate, interval) = invert(|centre| signed(centre).iter().sum(), variance, 2.0, reach);
    Some(Test { subjects, estimate: Some(estimate), interval, p_value })
}

/// The slope of y on x that is common to several strata, by rank regression (Jaeckel 1972). Where x is 0 or 1, this is
/// the Mann-Whitney test, with the Hodges-Lehmann shift.
pub fn slope(strata: &[Vec<(f64, f64)>], random: &mut Stream) -> Option<Test> {
    let strata: Vec<_> = strata.iter().filter(|points| points.iter().any(|point| point.0 != points[0].0)).collect();
    let subjects = strata.iter().map(|points| points.len()).sum();
    if subjects < 3 {
        return None;
    }
    // Ranks of x keep one extreme score from deciding, and each stratum counts by its size.
    let weights = |points: &&Vec<(f64, f64)>| {
        let ranks = centred(ranks(points.iter().map(|point| point.0)));
        Vec::from_iter(ranks.iter().map(|rank| rank / (points.len() as f64).powi(2)))
    };
    let weights: Vec<Vec<f64>> = strata.iter().map(weights).collect();
    let scores = |slope: f64| -> Vec<Vec<f64>> {
        strata.iter().map(|points| centred(ranks(points.iter().map(|(x, y)| y - slope * x)))).collect()
    };
    let sum =
        |scores: &[Vec<f64>]| weights.iter().zip(scores).map(|(weights, scores)| dot(weights, scores)).sum::<f64>();
    let variance = |scores: &[Vec<f64>]| {
        let own = |(weights, scores): (&Vec<f64>, &Vec<f64>)| {
            dot(weights, weights) * dot(scores, scores) / (scores.len() - 1) as f64
        };
        weights.iter().zip(scores).map(own).sum::<f64>()
    };
    let mut shuffled = scores(0.0);
    let p_value = match subjects {
        ..=MOST_PERMUTED => permutation_p(sum(&shuffled), || {
            shuffled.iter_mut().for_each(|scores| scores.shuffle(random));
            sum(&shuffled)
        }),
        _ => normal_p(sum(&shuffled), variance(&shuffled)),
    };
    let untied = Vec::from_iter(strata.iter().map(|points| centred((0..points.len()).map(|at| at as f64).collect())));
    let gaps = |mut values: Vec<f64>| {
        values.sort_by(f64::total_cmp);
        Vec::from_iter(values.array_windows().map(|&[one, next]| next - one).filter(|&gap| gap > 0.0))
    };
    let all = |side: fn(&(f64, f64)) -> f64| gaps(strata.iter().flat_map(|points| points.iter().map(side)).collect());
    let [run, step] =
        [all(|point| point.0), gaps(weights[0].clone())].map(|gaps| gaps.into_iter().fold(f64::MAX, f64::min));
    let (rise, span) = (all(|point| point.1).iter().sum::<f64>(), all(|point| point.0).iter().sum::<f64>());
    // No slope is steeper than that between the nearest two values of x, nor worth finding beyond a thousand spans.
    let (estimate, interval) = invert(|slope| sum(&scores(slope)), variance(&untied), step, rise / run.max(span / 1e3));
    Some(Test { subjects, estimate: Some(estimate), interval, p_value })
}

/// How far the second group lies above the first.
pub fn shift(first: &[f64], second: &[f64], random: &mut Stream) -> Option<Test> {
    slope(&[first.iter().map(|&y| (0.0, y)).chain(second.iter().map(|&y| (1.0, y))).collect()], random)
}

/// The Kruskal-Wallis test that any of three or more groups differ.
pub fn any_shift(groups: &[Vec<f64>], random: &mut Stream) -> Option<Test> {
    let sizes: Vec<usize> = groups.iter().map(Vec::len).filter(|&size| size > 0).collect();
    let mut scores = centred(ranks(groups.iter().flatten().copied()));
    let subjects = scores.len();
    if sizes.len() < 3 || subjects == sizes.len() {
        return None;
    }
    let between = |scores: &[f64]| {
        let groups = crate::math::split(scores, sizes.iter().copied());
        groups.iter().map(|own| own.iter().sum::<f64>().powi(2) / own.len() as f64).sum::<f64>()
    };
    let (observed, variance) = (between(&scores), dot(&scores, &scores) / (subjects - 1) as f64);
    let p_value = match subjects {
        _ if variance == 0.0 => 1.0,
        ..=MOST_PERMUTED => permutation_p(observed, || {
            scores.shuffle(random);
            between(&scores)
        }),
        _ => ChiSquared::new((sizes.len() - 1) as f64).expect("there are groups").sf(observed / variance),
    };
    Some(Test { subjects, estimate: None, interval: None, p_value })
}

/// Holm's (1979) correction: the chance of any false finding among all the tests.
pub fn holm(p_values: &[f64]) -> Vec<f64> {
    let mut order = Vec::from_iter(0..p_values.len());
    order.sort_by(|&one, &other| p_values[one].total_cmp(&p_values[other]));
    let (mut corrected, mut least) = (vec![0.0; p_values.len()], 0f64);
    for (rank, &at) in order.iter().enumerate() {
        least = least.max(p_values[at] * (p_values.len() - rank) as f64).min(1.0);
        corrected[at] = least;
    }
    corrected
}
