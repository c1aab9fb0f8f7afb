//! Quadrature nodes for the reward probability, the same for every prior.
//!
//! A run's posterior is a Beta density, whose width in θ = arcsin √η is 1/(2√N) wherever it lies. So the trapezoid
//! rule with nodes evenly spaced in θ converges exponentially. Towards each end the spacing turns geometric and then
//! doubly exponential, for the poles of priors with α or β under 1. Unlike Gauss-Jacobi nodes, these need no
//! eigenvalues for each prior, which would cost more than the filter.

use std::collections::HashMap;
use std::f64::consts::{FRAC_PI_4, LOG2_E};
use std::sync::{Arc, LazyLock, Mutex};

use statrs::function::beta::ln_beta;

use super::Prior;
use crate::math::{log_sigmoid, normalise_logs};
use crate::model::{Resolution, Series};

/// The largest α + β that the nodes resolve.
const MOST_PRIOR_COUNTS: f64 = 256.0;
const LEAST_PRIOR_COUNT: f64 = 0.005;
/// Nats by which data may overrule the prior before a density leaves the range of f64.
const MOST_SURPRISE: f64 = 1100.0;

struct Layout {
    /// Spacing in the middle, in standard deviations of the narrowest posterior.
    gap: f64,
    /// Spacing of ln θ where it is geometric.
    log_gap: f64,
    /// The rate at which that spacing widens, and how many nodes past the knee it has doubled.
    widening: f64,
    delay: f64,
    /// Nodes with N·η under this predict alike, and become one.
    merged_under: f64,
}

const FINE: Layout = Layout { gap: 1.05, log_gap: 0.4, widening: 0.4, delay: 3.0, merged_under: 1e-10 };
const COARSE: Layout = Layout { gap: 1.6, log_gap: 0.5, widening: 0.6, delay: 2.0, merged_under: 1e-7 };

pub struct Nodes {
    /// Each node's probability of a failure and of a reward.
    pub chances: Vec<[f64; 2]>,
    /// `chances`, for the shader.
    pub table: Arc<[f32]>,
    /// ln η, ln(1 - η) and the logarithm of the spacing in log-odds, for the lower half before merging.
    half: Vec<[f64; 3]>,
    /// How many of those join the first node.
    merged: usize,
}

impl Nodes {
    /// Whether nodes give this prior's trace to the accuracy asked for.
    pub fn suit(series: &Series, prior: &Prior, resolution: Resolution) -> bool {
        let Prior { lambda, alpha, beta } = *prior;
        let presses = series.steps.len() as f64;
        let surprise = || ln_beta(alpha, beta) - ln_beta(alpha + presses, beta).min(ln_beta(alpha, beta + presses));
        resolution != Resolution::Exact
            && alpha.min(beta) >= LEAST_PRIOR_COUNT
            && alpha + beta <= MOST_PRIOR_COUNTS
            // Changepoints must keep refilling the tails, which have no exponents here.
            && lambda * series.usual_gap >= 1e-12
            && series.longest_tie <= 100
            && (presses < 1e4 || surprise() < MOST_SURPRISE)
    }

    pub fn for_presses(presses: usize, resolution: Resolution) -> Arc<Self> {
        type Made = HashMap<(usize, Resolution), Arc<Nodes>>;
        static MADE: LazyLock<Mutex<Made>> = LazyLock::new(Mutex::default);
        let layout = if resolution == Resolution::Coarse { &COARSE } else { &FINE };
        // Too few nodes would leave the two halves joined at an angle.
        let counts =
            (presses as f64 + MOST_PRIOR_COUNTS).max(if resolution == Resolution::Coarse { 0.0 } else { 700.0 });
        let evenly_spaced = (FRAC_PI_4 * 2.0 * counts.sqrt() / layout.gap).ceil() as usize;
        let mut made = MADE.lock().expect("making nodes does not panic");
        made.entry((evenly_spaced, resolution)).or_insert_with(|| Arc::new(Self::new(evenly_spaced, layout))).clone()
    }

    fn new(evenly_spaced: usize, layout: &Layout) -> Self {
        let knee = FRAC_PI_4 / (evenly_spaced as f64 * layout.log_gap);
        let node = |index: i32| {
            let position = f64::from(index) + 0.5;
            let extra = (-layout.widening * (position + layout.delay)).exp();
            let u = layout.log_gap * (position - extra / layout.widening);
            // θ = knee · softplus(u), in logarithms because it underflows.
            let log_theta = knee.ln() + if u < -30.0 { u } else { (-log_sigmoid(-u)).ln() };
            let theta = log_theta.exp().max(1e-20);
            let (log_sin, log_cos) = (log_theta + (theta.sin() / theta).ln(), theta.cos().ln());
            let log_spacing = (layout.log_gap * (1.0 + extra)).ln() + log_sigmoid(u) - log_sin - log_cos;
            [2.0 * log_sin, 2.0 * log_cos, log_spacing]
        };
        let weighs = |node: &[f64; 3]| LEAST_PRIOR_COUNT * node[0] > -40.0;
        let mut half: Vec<_> = (-100..evenly_spaced as i32).rev().map(node).take_while(weighs).collect();
        half.reverse();
        let counts = (evenly_spaced as f64 * layout.gap / (2.0 * FRAC_PI_4)).powi(2);
        let merged = half.iter().take_while(|node| node[0].exp() * counts < layout.merged_under).count() - 1;
        let lower = half[merged..].iter().map(|node| [node[1].exp(), node[0].exp()]);
        let mut chances: Vec<_> = lower.clone().chain(lower.rev().map(|[lose, win]| [win, lose])).collect();
        let last = chances.len() - 1;
        (chances[0], chances[last]) = ([1.0, 0.0], [0.0, 1.0]);
        Self { table: chances.iter().flatten().map(|&chance| chance as f32).collect(), chances, half, merged }
    }

    /// An even number.
    pub fn len(&self) -> usize {
        self.chances.len()
    }

    /// The logarithm of each node's prior probability.
    pub fn log_weights(&self, prior: &Prior) -> Vec<f64> {
        let half = |near: f64, far: f64| {
            let mut logs = self.half.iter().map(move |node| near * node[0] + far * node[1] + node[2]);
            let end: crate::math::mass::Mass = logs.by_ref().take(self.merged + 1).collect();
            std::iter::once(end.log_sum()).chain(logs)
        };
        let mut logs: Vec<f64> = half(prior.alpha, prior.beta).chain(half(prior.beta, prior.alpha).rev()).collect();
        normalise_logs(&mut logs);
        logs
    }

    /// Each node's prior probability as a mantissa and an exponent, for the shader.
    pub fn wide_weights(&self, prior: &Prior) -> Vec<f32> {
        let wide = |power: f64| [(power - power.floor()).exp2() as f32, power.floor() as f32];
        self.log_weights(prior).into_iter().flat_map(|log| wide(log * LOG2_E)).collect()
    }
}
