//! The population that subjects come from, and its Gibbs steps.
//!
//! Its chains are those of each group's centres, then of each slope, and last of the spreads' square roots, whose
//! posterior is nearly normal even where it reaches 0.

use std::ops::Range;

use rand::RngExt;
use rand_distr::Gamma;
use serde::{Deserialize, Serialize};

use super::chains::{Chains, Moving};
use super::diagnostics::{mean, variance};
use super::normal::{Diagonal, standard_normal};
use super::{CHAINS, Member, Posterior};
use crate::math::random::Stream;

/// Of the spreads' half-t prior.
pub const FREEDOM: f64 = 3.0;

/// The posterior mean and variance of a centre or slope. Its subjects' scores, which for a centre are 1, have this sum
/// of `squares`, and this `sum` of products with what else leaves of their z.
pub fn mean_given(sum: f64, squares: f64, spread: f64) -> (f64, f64) {
    let total = squares + spread * spread;
    (sum / total, spread * spread / total)
}

/// A new value of a normal quantity that has the `correlation` with the old. A negative one lets a Gibbs sampler cross
/// the posterior in fewer steps (overrelaxation; Adler 1981).
fn overrelaxed(old: f64, (mean, variance): (f64, f64), correlation: f64, random: &mut Stream) -> f64 {
    mean + correlation * (old - mean) + (variance * (1.0 - correlation * correlation)).sqrt() * standard_normal(random)
}

/// The same of a gamma quantity with rate 1. Its cube root is nearly normal (Wilson and Hilferty 1931), and
/// Metropolis's rule mends the difference.
fn overrelaxed_gamma(old: f64, shape: f64, correlation: f64, random: &mut Stream) -> f64 {
    let (mean, variance) = (shape.cbrt() * (1.0 - 1.0 / (9.0 * shape)), 1.0 / (9.0 * shape.cbrt()));
    let log_weight =
        |root: f64| (3.0 * shape - 1.0) * root.ln() - root.powi(3) + 0.5 * (root - mean).powi(2) / variance;
    let root = overrelaxed(old.cbrt(), (mean, variance), correlation, random);
    if random.random::<f64>().ln() < log_weight(root) - log_weight(old.cbrt()) { root.powi(3) } else { old }
}

/// Subjects who have the same prior.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
struct Row {
    group: usize,
    scores: Vec<f64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Population {
    /// The subjects in each group.
    pub counts: Vec<usize>,
    rows: Vec<Row>,
    /// Each subject's row.
    pub places: Vec<usize>,
    /// For each parameter, the posterior's variance over that given the subjects: of the centres, and of the spread.
    pub held_back: Vec<[f64; 2]>,
}

impl Population {
    /// With its chains.
    pub fn new(members: &[Member], parameters: usize) -> (Self, Vec<Chains>) {
        let groups = members.iter().map(|member| member.group + 1).max().unwrap_or(0);
        let counts = (0..groups).map(|group| members.iter().filter(|member| member.group == group).count()).collect();
        let mut rows = Vec::new();
        let mut place = |member: &Member| {
            let row = Row { group: member.group, scores: member.scores.clone() };
            rows.iter().position(|known| *known == row).unwrap_or_else(|| (rows.len(), rows.push(row)).0)
        };
        let (places, last) = (members.iter().map(&mut place).collect(), groups + members[0].scores.len());
        let start = |index: usize| {
            let mut chains = Chains::new(Member { variance_ratio: 1.0, ..Member::default() }, parameters);
            chains.z = vec![f64::from(index == last); CHAINS * parameters];
            (chains.logliks, chains.power) = (vec![0.0; CHAINS], 1.0);
            chains
        };
        (Self { counts, rows, places, held_back: vec![[1.0; 2]; parameters] }, (0..=last).map(start).collect())
    }

    /// By row, and then by vector of the longest list in `vectors`, which has a list for each of the population's chains.
    /// Rows outside these `groups` are left empty.
    pub fn priors(&self, vectors: &[&[f64]], groups: &Range<usize>) -> Vec<Vec<Diagonal>> {
        let size = self.held_back.len();
        let count = vectors.iter().map(|list| list.len() / size).max().unwrap_or(0);
        let of_row = |row: &Row| {
            let prior = |index: usize| {
                let nth = |list: usize| &vectors[list][index * (vectors[list].len() / size) / count * size..][..size];
                let mut means = nth(row.group).to_vec();
                for (slope, score) in (self.counts.len()..).zip(&row.scores) {
                    means.iter_mut().zip(nth(slope)).for_each(|(mean, slope)| *mean += slope * score);
                }
                Diagonal::new(means, nth(vectors.len() - 1).iter().map(|root| (root * root).max(1e-12)).collect())
            };
            if groups.contains(&row.group) { (0..count).map(prior).collect() } else { Vec::new() }
        };
        self.rows.iter().map(of_row).collect()
    }

    /// Gibbs steps. The half-t prior is a mixture of inverse gamma ones (Huang and Wand 2013).
    pub fn draw(&self, population: &mut [&mut Moving], subjects: &[&mut Moving], scale: f64) {
        let (Moving { chains: roots, random, .. }, means) = population.split_last_mut().expect("it has spreads");
        let (groups, slopes) = means.split_at_mut(self.counts.len());
        let for_mixing = Gamma::new((FREEDOM + 1.0) / 2.0, 1.0).expect("the shape is positive");
        let (members, mut residuals) = (|| subjects.iter().map(|one| &one.chains.member), vec![0.0; subjects.len()]);
        for (at, (root, held_back)) in roots.z.iter_mut().zip(self.held_back.iter().cycle()).enumerate() {
            // These would make the draws of a normal posterior independent.
            let correlations = held_back.map(|ratio| (1.0 - ratio).clamp(-0.9, 0.0));
            let (mut sums, spread) = (vec![0.0; groups.len()], root.powi(2));
            for ((residual, subject), member) in residuals.iter_mut().zip(subjects).zip(members()) {
                let offset: f64 = slopes.iter().zip(&member.scores).map(|(one, score)| one.chains.z[at] * score).sum();
                *residual = subject.chains.z[at] - offset;
                sums[member.group] += *residual;
            }
            for ((group, sum), &count) in groups.iter_mut().zip(sums).zip(&self.counts) {
                let centre = &mut group.chains.z[at];
                *centre = overrelaxed(*centre, mean_given(sum, count as f64, spread), correlations[0], random);
            }
            residuals.iter_mut().zip(members()).for_each(|(residual, one)| *residual -= groups[one.group].chains.z[at]);
            for (index, slope) in slopes.iter_mut().map(|one| &mut one.chains.z[at]).enumerate() {
                let (scores, old) = (|| members().map(|member| member.scores[index]), *slope);
                let squares: f64 = scores().map(|score| score * score).sum();
                let sum =
                    scores().zip(&residuals).map(|(score, residual)| score * residual).sum::<f64>() + old * squares;
                *slope = overrelaxed(old, mean_given(sum, squares, spread), correlations[0], random);
                residuals.iter_mut().zip(scores()).for_each(|(residual, score)| *residual -= (*slope - old) * score);
            }
            let squares: f64 = residuals.iter().map(|residual| residual * residual).sum();
            let mixing = random.sample(for_mixing) / (FREEDOM / spread.powi(2) + scale.powi(-2));
            let (shape, rate) = ((FREEDOM + subjects.len() as f64) / 2.0, FREEDOM * mixing + squares / 2.0);
            *root = (rate / overrelaxed_gamma(rate / spread.powi(2), shape, correlations[1], random)).powf(0.25);
        }
    }

    /// Learns from the draws what holds the population back, and gives each row's average prior.
    pub fn refit(&mut self, posterior: &Posterior) -> Vec<Diagonal> {
        let mut averages = vec![(Vec::new(), Vec::new()); self.rows.len()];
        for (parameter, held_back) in self.held_back.iter_mut().enumerate() {
            let moments = |draws: Vec<f64>| (mean(&draws), variance(&draws));
            let spreads = posterior.spread(parameter);
            let square = variance(&spreads) + mean(&spreads).powi(2);
            let centres = Vec::from_iter((0..self.counts.len()).map(|one| moments(posterior.centre(one, parameter))));
            let slopes = Vec::from_iter((0..posterior.slopes).map(|one| moments(posterior.slope(one, parameter))));
            let ratios = centres.iter().zip(&self.counts).map(|(centre, &count)| centre.1 * count as f64 / square);
            let logs: Vec<f64> = spreads.iter().map(|spread| spread.ln()).collect();
            *held_back = [ratios.fold(1.0, f64::max), variance(&logs) * 2.0 * (posterior.subjects as f64 + FREEDOM)];
            for (row, (means, deviations)) in self.rows.iter().zip(&mut averages) {
                let terms = || slopes.iter().zip(row.scores.iter().copied()).chain([(&centres[row.group], 1.0)]);
                means.push(terms().map(|(own, score)| own.0 * score).sum());
                deviations.push((square + terms().map(|(own, score)| own.1 * score * score).sum::<f64>()).sqrt());
            }
        }
        averages.into_iter().map(|(means, deviations)| Diagonal::new(means, deviations)).collect()
    }
}
