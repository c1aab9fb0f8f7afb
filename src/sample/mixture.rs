//! A mixture of Gaussians that stands for a subject's likelihood.
//!
//! It is fitted to draws of the posterior and then divided by their prior, as in expectation propagation. Multiplied
//! by any other prior it approximates that posterior, so proposals follow the population as it moves and narrows.

use std::f64::consts::PI;

use nalgebra::{DMatrix, DVector};
use rand::RngExt;
use serde::{Deserialize, Serialize};

use super::normal::{Diagonal, Normal, dot, standard_normal};
use super::select::{exponentiate, pick};
use crate::math::random::Stream;

/// Rounds of expectation-maximisation. A rough fit serves as well as the best.
const ROUNDS: usize = 6;
/// The degrees of freedom of the proposals' Student distributions, whose tails outlast the posterior's.
const FREEDOM: usize = 8;
/// The share of proposals that come from the prior. It bounds the importance weights (Hesterberg 1995).
const FROM_PRIOR: f64 = 0.05;
/// The share of the rest that components divide evenly, so that a minor mode is still visited.
const EVEN: f64 = 0.1;
/// The weight of a component that is added between two fits, against that of all fitted ones.
const ADDED: f64 = 0.07;
/// A weight, against the largest, under which a component adds nothing to the moments.
const NEGLIGIBLE: f64 = 0.01;

/// exp(constant + shift·z − z·precision·z / 2), where the precision may be singular.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Component {
    pub precision: Vec<f64>,
    pub shift: Vec<f64>,
    pub constant: f64,
}

impl Component {
    /// Makes `posterior` this one's under `prior`.
    pub fn condition(&self, prior: &Diagonal, posterior: &mut Normal) {
        posterior.set(&self.precision, &self.shift, prior);
    }

    pub fn log_value(&self, z: &[f64]) -> f64 {
        let rows = self.precision.chunks_exact(z.len()).zip(&self.shift).zip(z);
        self.constant + rows.map(|((row, shift), own)| own * (shift - 0.5 * dot(row, z))).sum::<f64>()
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Mixture {
    pub components: Vec<Component>,
    /// A single Gaussian over all the draws.
    pub outline: Component,
    /// What [`Mixture::cover`] has added. Each was made for one prior, so its height means nothing under another.
    pub added: Vec<Component>,
}

/// Distinct draws, in units of their prior's deviations from its mean, and how often each came.
pub struct Points<'a> {
    prior: &'a Diagonal,
    x: Vec<f64>,
    counts: Vec<f64>,
}

impl<'a> Points<'a> {
    /// Repeats of a draw must be neighbours.
    pub fn new(z: &[f64], prior: &'a Diagonal) -> Self {
        let (mut x, mut counts) = (Vec::new(), Vec::new());
        for same in z.chunks_exact(prior.sd.len()).collect::<Vec<_>>().chunk_by(|one, next| one == next) {
            x.extend(same[0].iter().zip(&prior.mean).zip(&prior.sd).map(|((z, mean), sd)| (z - mean) / sd));
            counts.push(same.len() as f64);
        }
        Self { prior, x, counts }
    }

    fn each(&self) -> impl Iterator<Item = &[f64]> {
        self.x.chunks_exact(self.prior.sd.len())
    }

    /// Gives each point to the nearest of some seeds that lie far apart (k-means++): weights by seed, then by point.
    fn cluster(&self, seeds: usize, whole: &Moments, random: &mut Stream) -> Vec<Vec<f64>> {
        let (size, count) = (whole.mean.len(), self.counts.len());
        let (mut nearest, mut odds) = (vec![(0, f64::INFINITY); count], self.counts.clone());
        for seed in 0..seeds {
            let at = &self.x[pick(&odds, random) * size..][..size];
            for (point, x) in self.each().enumerate() {
                let distance = (0..size).map(|i| (x[i] - at[i]).powi(2) / whole.covariance[(i, i)]).sum();
                if distance < nearest[point].1 {
                    (nearest[point], odds[point]) = ((seed, distance), distance * self.counts[point]);
                }
            }
        }
        let own = |seed| nearest.iter().zip(&self.counts).map(move |(near, count)| f64::from(near.0 == seed) * count);
        (0..seeds).map(|seed| own(seed).collect()).collect()
    }
}

struct Moments {
    weight: f64,
    mean: Vec<f64>,
    covariance: DMatrix<f64>,
}

impl Moments {
    /// Few distinct points give a flat covariance, which is filled out with that of the `whole`, or else the prior's.
    fn new(points: &Points, weights: &[f64], whole: Option<&Self>) -> Self {
        let (size, weight) = (points.prior.sd.len(), weights.iter().sum::<f64>());
        let shares = || points.each().zip(weights).filter(|&(_, &own)| own > 1e-6).map(|(x, own)| (x, own / weight));
        let (mut mean, mut products, mut offset) = (vec![0.0; size], vec![0.0; size * size], vec![0.0; size]);
        shares().for_each(|(x, share)| mean.iter_mut().zip(x).for_each(|(mean, x)| *mean += share * x));
        for (x, share) in shares() {
            (0..size).for_each(|i| offset[i] = x[i] - mean[i]);
            for (row, first) in products.chunks_exact_mut(size).zip(&offset) {
                row.iter_mut().zip(&offset).for_each(|(sum, second)| *sum += share * first * second);
            }
        }
        let inverse_count = dot(weights, weights) / weight.powi(2);
        let doubt = (size as f64 * inverse_count).min(1.0).powi(2);
        let filled = |i: usize, j: usize| match whole {
            Some(whole) => doubt * whole.covariance[(i, j)],
            None if i == j => doubt * products[i * size + i] + inverse_count.powi(4).max(1e-12),
            None => 0.0,
        };
        let covariance = DMatrix::from_fn(size, size, |i, j| products[i * size + j] + filled(i, j));
        Self { weight, mean, covariance }
    }

    /// This Gaussian over the points' prior, as a function of z = `prior.mean` + `prior.sd`·x.
    fn over(&self, prior: &Diagonal) -> Component {
        let size = self.mean.len();
        let eigen = self.covariance.clone().symmetric_eigen();
        let (mut precision, mut shift) = (vec![0.0; size * size], self.mean.clone());
        for (variance, axis) in eigen.eigenvalues.iter().zip(eigen.eigenvectors.as_slice().chunks_exact(size)) {
            // A Gaussian likelihood can only narrow its prior.
            let gain = variance.clamp(1e-12, 1.0).recip() - 1.0;
            let along = dot(axis, &self.mean);
            for i in 0..size {
                shift[i] += gain * along * axis[i];
                (0..size).for_each(|j| precision[i * size + j] += gain * axis[i] * axis[j] / prior.sd[i] / prior.sd[j]);
            }
        }
        for (i, row) in precision.chunks_exact(size).enumerate() {
            shift[i] = shift[i] / prior.sd[i] + dot(row, &prior.mean);
        }
        let mut posterior = Normal::default();
        posterior.set(&precision, &shift, prior);
        Component { precision, shift, constant: self.weight.ln() - posterior.log_integral() }
    }
}

impl Mixture {
    /// At most `components`, and fewer where the points are few.
    pub fn fit(points: &Points, components: usize, random: &mut Stream) -> Self {
        let (size, whole) = (points.prior.sd.len(), Moments::new(points, &points.counts, None));
        let components = components.min(points.counts.len() / (6 * size));
        let outline = whole.over(points.prior);
        if components <= 1 {
            return Self { components: vec![outline.clone()], outline, added: Vec::new() };
        }
        let maximise = |weights: &[Vec<f64>], prior: &Diagonal| {
            let alive = weights.iter().filter(|weights| weights.iter().sum::<f64>() > 0.5);
            let components = alive.map(|weights| Moments::new(points, weights, Some(&whole)).over(prior)).collect();
            Self { components, outline: outline.clone(), added: Vec::new() }
        };
        let (mut weights, mut shares) = (points.cluster(components, &whole, random), Vec::new());
        for _ in 0..ROUNDS {
            let mixture = maximise(&weights, &Diagonal::standard(size));
            weights.truncate(mixture.len());
            for (point, x) in points.each().enumerate() {
                mixture.shares(x, &mut shares);
                weights.iter_mut().zip(&shares).for_each(|(own, share)| own[point] = share * points.counts[point]);
            }
        }
        maximise(&weights, points.prior)
    }

    /// Adds a component as wide as the outline, whose posterior under `prior` is centred on `z`.
    pub fn cover(&mut self, z: &[f64], prior: &Diagonal) {
        let rows = self.outline.precision.chunks_exact(z.len()).enumerate();
        let shift = rows.map(|(i, row)| dot(row, z) + (z[i] - prior.mean[i]) / prior.sd[i].powi(2)).collect();
        self.added.push(Component { precision: self.outline.precision.clone(), shift, constant: 0.0 });
    }

    pub fn len(&self) -> usize {
        self.components.len()
    }

    /// Each component's posterior under `prior`, and its weight against the largest.
    fn condition(&self, prior: &Diagonal, normals: &mut [Normal], weights: &mut Vec<f64>) {
        weights.clear();
        for (component, normal) in self.components.iter().zip(normals) {
            component.condition(prior, normal);
            weights.push(component.constant + normal.log_integral());
        }
        exponentiate(weights);
    }

    /// Makes `posterior` the normal distribution with the mean and covariance of the mixture's under `prior`. Unlike the
    /// outline's, it changes its shape from one mode of the population to another.
    pub fn match_moments(&self, prior: &Diagonal, posterior: &mut Normal) {
        let (size, mut normals, mut weights) = (prior.sd.len(), vec![Normal::default(); self.len()], Vec::new());
        self.condition(prior, &mut normals, &mut weights);
        let parts = || normals.iter().zip(&weights).filter(|(_, weight)| **weight > NEGLIGIBLE);
        let total: f64 = parts().map(|(_, weight)| weight).sum();
        let (mut mean, mut squares, mut column) =
            (DVector::zeros(size), DMatrix::zeros(size, size), DVector::zeros(size));
        for (normal, weight) in parts() {
            // About the prior's mean, or a narrow covariance would be lost to rounding.
            normal.mean(column.as_mut_slice());
            column.iter_mut().zip(&prior.mean).for_each(|(own, mean)| *own -= mean);
            mean.axpy(weight / total, &column, 1.0);
            squares.syger(weight / total, &column, &column, 1.0);
            for axis in 0..size {
                column.fill(0.0);
                column[axis] = 1.0;
                normal.correlate(column.as_mut_slice());
                squares.syger(weight / total, &column, &column, 1.0);
            }
        }
        squares.syger(-1.0, &mean, &mean, 1.0);
        let Some(precision) = squares.cholesky().map(|factor| factor.inverse()) else {
            return self.outline.condition(prior, posterior);
        };
        mean.iter_mut().zip(&prior.mean).for_each(|(own, mean)| *own += mean);
        posterior.set_whole(precision.as_slice(), (&precision * mean).as_slice(), prior);
    }

    /// Each component's share of the mixture at `z`.
    pub fn shares(&self, z: &[f64], shares: &mut Vec<f64>) {
        shares.clear();
        if self.len() == 1 {
            return shares.push(1.0);
        }
        shares.extend(self.components.iter().map(|component| component.log_value(z)));
        exponentiate(shares);
        let total: f64 = shares.iter().sum();
        shares.iter_mut().for_each(|share| *share /= total);
    }
}

/// A mixture's posterior under some prior, with heavy tails and a share of the prior itself.
pub struct Proposal<'a> {
    mixture: &'a Mixture,
    prior: &'a Diagonal,
    normals: Vec<Normal>,
    /// The last is the prior's.
    weights: Vec<f64>,
    /// The log of a normal density's constant over a Student density's.
    log_constant: f64,
}

impl<'a> Proposal<'a> {
    pub fn new(mixture: &'a Mixture, prior: &'a Diagonal) -> Self {
        let (size, half) = (prior.sd.len() as f64, FREEDOM as f64 / 2.0);
        let student = libm::lgamma(half + size / 2.0) - libm::lgamma(half) - size / 2.0 * (2.0 * half * PI).ln();
        let log_constant = -size / 2.0 * (2.0 * PI).ln() - student;
        let normals = vec![Normal::default(); mixture.len() + mixture.added.len()];
        let mut proposal = Self { mixture, prior, normals, weights: Vec::new(), log_constant };
        proposal.set_prior(prior);
        proposal
    }

    pub fn set_prior(&mut self, prior: &'a Diagonal) {
        self.prior = prior;
        self.mixture.condition(prior, &mut self.normals, &mut self.weights);
        let (total, even) = (self.weights.iter().sum::<f64>(), EVEN / self.weights.len() as f64);
        self.weights.iter_mut().for_each(|own| *own = (1.0 - EVEN) * *own / total + even);
        for (component, normal) in self.mixture.added.iter().zip(&mut self.normals[self.mixture.len()..]) {
            component.condition(prior, normal);
            self.weights.push(ADDED);
        }
        let total = 1.0 + ADDED * self.mixture.added.len() as f64;
        self.weights.iter_mut().for_each(|own| *own *= (1.0 - FROM_PRIOR) / total);
        self.weights.push(FROM_PRIOR);
    }

    pub fn draw(&self, z: &mut [f64], random: &mut Stream) {
        // A chi-square number with 2k degrees of freedom is −2 ln of the product of k uniform ones.
        let uniforms = (0..FREEDOM / 2).map(|_| (f64::from(random.random::<u32>()) + 0.5) / 2f64.powi(32));
        let scale = (FREEDOM as f64 / (-2.0 * uniforms.product::<f64>().ln())).sqrt();
        match self.normals.get(pick(&self.weights, random)) {
            Some(normal) => normal.draw(scale, z, random),
            None => {
                let Diagonal { mean, sd, .. } = self.prior;
                (0..z.len()).for_each(|i| z[i] = mean[i] + sd[i] * scale * standard_normal(random));
            }
        }
    }

    /// The log of the prior's density over the proposal's.
    pub fn log_weight(&self, z: &[f64]) -> f64 {
        let power = (FREEDOM + z.len()) as i32;
        let kernel = |distance: f64| (FREEDOM as f64 / (FREEDOM as f64 + distance)).sqrt().powi(power);
        let (distance, components) = (self.prior.distance(z), self.normals.iter().zip(&self.weights));
        let density: f64 = components.map(|(one, weight)| weight * one.narrowing * kernel(one.distance(z))).sum();
        self.log_constant - 0.5 * distance - (density + FROM_PRIOR * kernel(distance)).ln()
    }
}
