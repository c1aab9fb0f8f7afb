//! Posteriors and evidence against sums over a grid.

use mbefit::sample::diagnostics::Summary;
use mbefit::sample::{LogEvidence, Settings};
use statrs::distribution::{Continuous, Normal, StudentsT};

use super::{Formula, binomial, members, run, settings};

/// Monte Carlo errors within which an estimate must lie.
const ERRORS: f64 = 4.0;

type Surface = fn(&[f64]) -> f64;

fn normal(x: f64, mean: f64, sd: f64) -> f64 {
    Normal::new(mean, sd).unwrap().pdf(x)
}

/// The middles of `count` cells, and their width.
fn cells(low: f64, high: f64, count: usize) -> (Vec<f64>, f64) {
    let width = (high - low) / count as f64;
    ((0..count).map(|cell| low + (cell as f64 + 0.5) * width).collect(), width)
}

/// Whether a summary has the mean and the quantiles of these weighted values.
fn agrees(summary: &Summary, weighted: &[(f64, f64)]) -> bool {
    let total: f64 = weighted.iter().map(|(_, weight)| weight).sum();
    let mean =
        |of: &dyn Fn(f64) -> f64| weighted.iter().map(|&(value, weight)| of(value) * weight).sum::<f64>() / total;
    let has_quantile = |(quantile, share): (f64, f64)| {
        let below = mean(&|value| f64::from(value < quantile));
        (below - share).abs() < ERRORS * (share * (1.0 - share) / summary.ess()).sqrt()
    };
    (summary.mean - mean(&|value| value)).abs() < ERRORS * summary.sd / summary.ess_bulk.sqrt()
        && [(summary.low, 0.025), (summary.median, 0.5), (summary.high, 0.975)].into_iter().all(has_quantile)
}

fn is_near(evidence: LogEvidence, exact: f64) -> bool {
    evidence.error < 0.05 && (evidence.estimate - exact.ln()).abs() < ERRORS * evidence.error
}

fn curved(z: &[f64]) -> f64 {
    binomial(31, 40, z[0].exp() * z[1])
}

/// The narrower mode holds a quarter of the posterior.
fn two_modes(z: &[f64]) -> f64 {
    let mode =
        |x: f64, y: f64, sd: f64| (-0.5 * ((z[0] - x).powi(2) + (z[1] - y).powi(2)) / (sd * sd)).exp() / (sd * sd);
    (mode(-1.5, 1.0, 0.2) + 0.4 * mode(1.2, -1.5, 0.08)).ln()
}

fn partly_impossible(z: &[f64]) -> f64 {
    if z[0] < 0.5 { f64::NEG_INFINITY } else { binomial(3, 20, z[0] + 2.0 * z[1]) }
}

/// Whether each of two posteriors' parameters, and the evidence, match those of `surface` when `sampled` is sampled.
fn matches(surface: Surface, sampled: &(dyn Fn(&[f64]) -> f64 + Sync), variance_ratio: f64) -> [bool; 3] {
    let mut members = members(1, 1);
    members[0].variance_ratio = variance_ratio;
    let result = run(members, Settings { ess: 1500, ..settings(2, false) }, &Formula(2, |_, z: &[f64]| sampled(z)));
    let (axis, width) = cells(-5.0, 5.0, 1000);
    let priors: Vec<f64> = axis.iter().map(|&z| normal(z, 0.0, 1.0) * width).collect();
    let mut marginals = [0; 2].map(|_| axis.iter().map(|&z| (z, 0.0)).collect::<Vec<_>>());
    let mut evidence = 0.0;
    for (i, j) in (0..axis.len()).flat_map(|i| (0..axis.len()).map(move |j| (i, j))) {
        let (loglik, prior) = (surface(&[axis[i], axis[j]]), priors[i] * priors[j]);
        let weight = (loglik / variance_ratio).exp() * prior;
        (marginals[0][i].1, marginals[1][j].1) = (marginals[0][i].1 + weight, marginals[1][j].1 + weight);
        evidence += loglik.exp() * prior;
    }
    let own = &result.summaries.subjects[0];
    [agrees(&own[0], &marginals[0]), agrees(&own[1], &marginals[1]), is_near(result.evidence[0], evidence)]
}

#[test]
fn one_subject_has_the_posterior_and_evidence_of_quadrature() {
    for (index, surface) in [curved, two_modes, partly_impossible].into_iter().enumerate() {
        assert_eq!(matches(surface, &surface, 1.0), [true; 3], "surface {index}");
    }
}

#[test]
fn a_variance_ratio_widens_the_posterior_and_leaves_the_evidence() {
    assert_eq!(matches(curved, &curved, 5.0), [true; 3]);
}

#[test]
fn a_sampler_that_misses_a_mode_or_leans_to_one_side_is_caught() {
    let one_mode = |z: &[f64]| if z[0] < 0.0 { two_modes(z) } else { f64::NEG_INFINITY };
    assert_eq!(matches(two_modes, &one_mode, 1.0), [false; 3]);
    assert!(matches(curved, &|z| curved(z) + 0.3 * z[0], 1.0).contains(&false));
}

/// Subjects that differ, and then subjects that say so little that they must follow the population.
#[test]
fn a_population_and_the_evidence_without_each_subject_match_quadrature() {
    for (trials, successes, tries) in
        [(30, [4, 9, 15, 17, 22, 26], 1), (2, [1, 1, 2, 1, 1, 2], 1), (2, [0, 1, 1, 1, 1, 1], 3)]
    {
        // Each of six patterns is that of four subjects.
        let loglik = |one: usize, z: &[f64]| binomial(successes[one % 6], trials, 2.0 * z[0]);
        let result = run(members(24, 1), Settings { tries, ess: 1500, ..settings(1, true) }, &Formula(1, loglik));

        let ((centres, _), (spreads, _), (offsets, width)) =
            (cells(-1.5, 1.5, 300), cells(0.0, 2.0, 400), cells(-5.0, 5.0, 60));
        let offsets: Vec<_> = offsets.iter().map(|&offset| (offset, normal(offset, 0.0, 1.0) * width)).collect();
        // The likelihoods at 2,000 points to a unit of z.
        let table: Vec<[f64; 6]> = (0..48_000)
            .map(|at| std::array::from_fn(|one| loglik(one, &[f64::from(at) / 2000.0 - 12.0]).exp()))
            .collect();
        let (mut by_centre, mut by_spread, mut without) = (Vec::new(), Vec::new(), [0.0; 6]);
        for &spread in &spreads {
            let prior = StudentsT::new(0.0, 1.0, 3.0).unwrap().pdf(spread);
            for &centre in &centres {
                let mut own = [0.0; 6];
                for (offset, weight) in &offsets {
                    let row = table[((centre + spread * offset + 12.0) * 2000.0 + 0.5) as usize];
                    (0..6).for_each(|one| own[one] += weight * row[one]);
                }
                let weight = prior * normal(centre, 0.0, 1.0) * own.iter().product::<f64>().powi(4);
                by_centre.push((centre, weight));
                by_spread.push((spread, weight));
                (0..6).for_each(|one| without[one] += weight / own[one]);
            }
        }
        assert!(agrees(&result.summaries.centres[0][0], &by_centre), "{successes:?}: {:?}", result.summaries.centres);
        assert!(agrees(&result.summaries.spreads[0], &by_spread), "{successes:?}: {:?}", result.summaries.spreads);
        let total: f64 = by_centre.iter().map(|(_, weight)| weight).sum();
        for (evidence, without) in result.evidence.into_iter().zip(without) {
            let off = (evidence.estimate - (total / without).ln()).abs();
            assert!(off < ERRORS * evidence.error && evidence.error < 0.15, "{successes:?}: {evidence:?} is {off} off");
        }
    }
}

/// Each subject's z is seen with normal noise, so that given the spread the slope's posterior is normal. With much
/// noise the subjects must follow the slope.
#[test]
fn a_slope_and_the_evidence_beside_it_match_quadrature() {
    for noise in [0.3, 2.0] {
        let score = |one: usize| (one / 2) as f64 / 3.0 - 1.5;
        let seen = |one: usize| 0.4 * score(one) + (one % 2) as f64 + 0.5 * (one as f64 * 2.4).sin();
        let mut members = members(20, 2);
        members.iter_mut().enumerate().for_each(|(one, member)| member.scores = vec![score(one)]);
        let loglik = |one: usize, z: &[f64]| normal(seen(one), z[0], noise).ln();
        let result = run(members, Settings { ess: 1500, ..settings(1, true) }, &Formula(1, loglik));

        let ((slopes, _), (spreads, _)) = (cells(-2.0, 3.0, 1000), cells(0.0, 3.0, 300));
        let (mut weighted, mut without_first) = (Vec::new(), 0.0);
        for (&slope, &spread) in slopes.iter().flat_map(|slope| spreads.iter().map(move |spread| (slope, spread))) {
            // A group's centre is integrated out by filtering its subjects in turn.
            let group = |first: usize| {
                let (mut mean, mut variance, mut density) = (0.0, 1.0, 1.0);
                for one in (first..20).step_by(2) {
                    let (total, error) =
                        (variance + spread * spread + noise * noise, seen(one) - slope * score(one) - mean);
                    density *= normal(error, 0.0, total.sqrt());
                    (mean, variance) = (mean + variance / total * error, variance * (1.0 - variance / total));
                }
                density
            };
            let rest = normal(slope, 0.0, 1.0) * StudentsT::new(0.0, 1.0, 3.0).unwrap().pdf(spread) * group(1);
            weighted.push((slope, rest * group(0)));
            without_first += rest * group(2);
        }
        assert!(agrees(&result.summaries.slopes[0][0], &weighted), "{noise}: {:?}", result.summaries.slopes);
        let total: f64 = weighted.iter().map(|(_, weight)| weight).sum();
        assert!(is_near(result.evidence[0], total / without_first), "{noise}: {:?}", result.evidence[0]);
    }
}

/// Each subject alone lies in the wide modes nine times in ten. Together they are 5¹⁶ times as likely in the high one.
#[test]
fn a_population_finds_the_high_mode_that_its_subjects_alone_seldom_visit() {
    let mode =
        |z: &[f64], at: [f64; 2], sd: f64| (-0.5 * ((z[0] - at[0]).powi(2) + (z[1] - at[1]).powi(2)) / (sd * sd)).exp();
    let wide = |z: &[f64]| [[-1.0, 0.0], [0.0, 1.2], [0.0, -1.2]].iter().map(|&at| mode(z, at, 0.1)).sum::<f64>();
    let loglik = |_, z: &[f64]| (wide(z) + 5.0 * mode(z, [1.0, 0.0], 0.025) + 1e-200).ln();
    let result = run(members(16, 1), Settings { most_iterations: 960, ..settings(2, true) }, &Formula(2, loglik));
    let draws = result.posterior.centre(0, 0);
    let is_there = |chain: &[f64]| (chain[chain.len() - 1] - 1.0).abs() < 0.05;
    let found = draws.chunks(result.posterior.draws).filter(|chain| is_there(chain)).count();
    assert!(
        found >= 4 && (found == 8 || !result.population_has_converged()),
        "{found}: {:?}",
        result.summaries.centres
    );
}

/// As for a rate that is truly 0: each subject's data only set a limit, and the lowest limits decide.
#[test]
fn a_population_under_a_limit_matches_quadrature() {
    let loglik = |one: usize, z: f64| -(6.0 * (z + 0.5 * (one % 4) as f64)).exp();
    let settings = Settings { tries: 2, ess: 1000, ..settings(1, true) };
    let result = run(members(80, 1), settings, &Formula(1, |one, z: &[f64]| loglik(one, z[0])));

    let ((centres, _), (spreads, _), (offsets, width)) =
        (cells(-6.0, -1.0, 200), cells(0.0, 2.5, 200), cells(-6.0, 6.0, 150));
    let offsets = Vec::from_iter(offsets.iter().map(|&offset| (offset, normal(offset, 0.0, 1.0) * width)));
    let (mut by_centre, mut by_spread) = (Vec::new(), Vec::new());
    for (&centre, &spread) in centres.iter().flat_map(|centre| spreads.iter().map(move |spread| (centre, spread))) {
        let own =
            |one| offsets.iter().map(|(at, weight)| weight * loglik(one, centre + spread * at).exp()).sum::<f64>();
        let prior = normal(centre, 0.0, 1.0) * StudentsT::new(0.0, 1.0, 3.0).unwrap().pdf(spread);
        let weight = prior * (0..4).map(own).product::<f64>().powi(20);
        by_centre.push((centre, weight));
        by_spread.push((spread, weight));
    }
    assert!(result.population_has_converged(), "{:?}", result.summaries.centres);
    assert!(agrees(&result.summaries.centres[0][0], &by_centre), "{:?}", result.summaries.centres);
    assert!(agrees(&result.summaries.spreads[0], &by_spread), "{:?}", result.summaries.spreads);
}

/// The first subject's higher mode holds a millionth of the prior, and lies where all the others are.
#[test]
fn a_subject_finds_its_mode_in_the_tail_where_the_population_lies() {
    let bend = |z: f64, at: f64, sd: f64| -0.5 * ((z - at) / sd).powi(2);
    let loglik = |one: usize, z: &[f64]| {
        let rest = |at: f64, sd: f64| z[1..].iter().map(|&z| bend(z, at, sd)).sum::<f64>();
        let with_others = bend(z[0], -3.5, 0.2);
        match one {
            0 => f64::max(bend(z[0], 0.5, 0.1) + rest(-0.7, 0.1), 20.0 + with_others + rest(0.7, 0.03)),
            _ => with_others + rest(one as f64 / 10.0 - 1.0, 0.1),
        }
    };
    let result = run(members(20, 1), Settings { most_iterations: 240, ..settings(4, true) }, &Formula(4, loglik));
    assert!(result.posterior.subject(0, 0).iter().all(|&z| z < -2.0), "{:?}", result.summaries.subjects[0]);
}

#[test]
fn an_outlier_that_is_impossible_where_the_population_lies_is_still_sampled() {
    let loglik = |one: usize, z: &[f64]| match one {
        0 if z[0] <= 0.0 => f64::NEG_INFINITY,
        0 => -0.5 * ((z[0] - 0.3) / 0.1).powi(2),
        _ => -0.5 * ((z[0] + 2.8) / 0.1).powi(2),
    };
    let result = run(members(100, 1), Settings { most_iterations: 240, ..settings(1, true) }, &Formula(1, loglik));
    assert!(
        result.posterior.subject(0, 0).iter().all(|z| (0.0..1.0).contains(z)),
        "{:?}",
        result.summaries.subjects[0]
    );
}
