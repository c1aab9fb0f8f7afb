//! Quadrature nodes for the reward probability, the same for every prior.
//!
//! A run's posterior is a Beta density, whose width in θ = arcsin √η is 1/(2√N) wherever it lies. So the trapezoid
//! rule with nodes evenly spaced in θ converges exponentially. Towards each end the spacing turns geometric and then
//! doubly exponential, for the poles of priors with α or β under 1. Unlike Gauss-Jacobi nodes, these need no
//! eigenvalues for each prior, which would cost more than the filter.

use std::cell::RefCell;
use std::f64::consts::{FRAC_PI_4, LOG2_E};
use std::rc::Rc;
use std::sync::Arc;

use rustc_hash::FxHashMap;
use statrs::function::beta::ln_beta;

use super::Prior;
use crate::math::lanes::*;
use crate::math::log_sigmoid;
use crate::model::{Resolution, Series};

/// The largest α + β that the nodes resolve.
const MOST_PRIOR_COUNTS: f64 = 256.0;
const LEAST_PRIOR_COUNT: f64 = 0.005;
/// Nats by which data may overrule the prior before a density leaves the range of f64.
const MOST_SURPRISE: f64 = 1100.0;
/// A filter's state is the posterior over the prior, which can pass the largest float. So it is kept this many nats
/// smaller, and the prior as many larger.
pub const HEADROOM: f64 = 560.0;

/// Presses between two updates of the nodes on the CPU.
pub const BLOCK: usize = 8;
/// Nodes that share one check of their index.
pub const GROUP: usize = 4;

/// Of the lower half. A thread of the shader also owns their mirror images.
const NODES_A_THREAD: usize = 8;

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

/// As close to the run lengths as rounding lets either be, and used in their place for more steps than this.
const EXACT: Layout = Layout { gap: 0.8, log_gap: 0.25, widening: 0.25, delay: 5.0, merged_under: 1e-14 };
pub const MOST_RUN_LENGTHS: usize = 5000;
const FINE: Layout = Layout { gap: 1.05, log_gap: 0.4, widening: 0.4, delay: 3.0, merged_under: 1e-10 };
const COARSE: Layout = Layout { gap: 1.6, log_gap: 0.5, widening: 0.6, delay: 2.0, merged_under: 1e-7 };
/// A draft has the nodes for at most this many presses, so that its cost is linear in them.
const MOST_DRAFTED: usize = 1000;

pub struct Nodes {
    /// See [`Nodes::likelihoods`].
    likelihoods: Vec<Vec<[f64; GROUP]>>,
    /// `half`, as the shader reads it.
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
        (resolution != Resolution::Exact || series.steps.len() > MOST_RUN_LENGTHS)
            && alpha.min(beta) >= LEAST_PRIOR_COUNT
            && alpha + beta <= MOST_PRIOR_COUNTS
            // Changepoints must keep refilling the tails, which have no exponents here.
            && lambda * series.usual_gap >= 1e-12
            && series.longest_tie <= 100
            && (presses < 1e4 || surprise() < MOST_SURPRISE)
    }

    pub fn for_presses(presses: usize, resolution: Resolution) -> Rc<Self> {
        // Each thread has its own, since a lock would cost more than planning a vector for a GPU does.
        thread_local!(static MADE: RefCell<FxHashMap<(usize, Resolution), Rc<Nodes>>> = RefCell::default());
        let layout = match resolution {
            Resolution::Exact => &EXACT,
            Resolution::Fine => &FINE,
            Resolution::Coarse | Resolution::Draft => &COARSE,
        };
        let presses = if resolution == Resolution::Draft { presses.min(MOST_DRAFTED) } else { presses };
        // Too few nodes would leave the two halves joined at an angle.
        let counts = (presses as f64 + MOST_PRIOR_COUNTS).max(if resolution.is_for_search() { 0.0 } else { 700.0 });
        let evenly_spaced = (FRAC_PI_4 * 2.0 * counts.sqrt() / layout.gap).ceil() as usize;
        let make = || Rc::new(Self::new(evenly_spaced, layout));
        MADE.with_borrow_mut(|made| made.entry((evenly_spaced, resolution)).or_insert_with(make).clone())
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
        let likelihoods = (0..(BLOCK + 1).pow(2)).map(|index| {
            let (wins, losses) = (index / (BLOCK + 1), index % (BLOCK + 1));
            let mut row = vec![[0.0; GROUP]; if wins + losses <= BLOCK { chances.len().div_ceil(GROUP) } else { 0 }];
            for (cell, [lose, win]) in row.as_flattened_mut().iter_mut().zip(&chances) {
                *cell = libm::pow(*win, wins as f64) * libm::pow(*lose, losses as f64);
            }
            row
        });
        Self { table: shader_table(&half), likelihoods: likelihoods.collect(), half, merged }
    }

    /// Each node's probability of a sequence of at most [`BLOCK`] outcomes, padded with zeros.
    #[inline(always)]
    pub fn likelihoods(&self, wins: usize, losses: usize) -> &[[f64; GROUP]] {
        &self.likelihoods[wins * (BLOCK + 1) + losses]
    }

    /// How many of the shader's threads share a prior.
    pub fn threads(&self) -> usize {
        self.half.len().div_ceil(NODES_A_THREAD)
    }

    /// Each node's prior probability with [`HEADROOM`], for eight priors; padded with zeros.
    #[inline(always)]
    pub fn weights<S: Simd>(&self, simd: S, alpha: Lanes<S>, beta: Lanes<S>) -> Vec<Line> {
        let mut logs = Vec::with_capacity(2 * self.half.len());
        for (near, far) in [(alpha, beta), (beta, alpha)] {
            let start = logs.len();
            for &[win, lose, spacing] in &self.half {
                logs.push(Line(near.mul_add(win, far.mul_add(lose, spacing)).to_array()));
            }
            let end = log_sum(simd, &logs[start..=start + self.merged]);
            logs.drain(start..start + self.merged);
            logs[start].store(end);
        }
        logs[self.half.len() - self.merged..].reverse();
        let total = log_sum(simd, &logs);
        for log in &mut logs {
            log.store(exp(log.load(simd) - total + HEADROOM));
        }
        logs.resize(logs.len().next_multiple_of(GROUP), Line::default());
        logs
    }
}

/// The logarithm of the sum of each lane's exponentials.
#[inline(always)]
fn log_sum<S: Simd>(simd: S, logs: &[Line]) -> Lanes<S> {
    let (mut peak, mut sum) = (logs[0].load(simd), splat(simd, 0.0));
    for log in logs {
        peak = peak.max(log.load(simd));
    }
    for log in logs {
        sum += exp((log.load(simd) - peak).max(-200.0));
    }
    peak + ln(sum)
}

/// The table that `quadrature.wgsl` describes. Its padding has no weight.
fn shader_table(half: &[[f64; 3]]) -> Arc<[f32]> {
    let column = |node: Option<&[f64; 3]>| {
        let [win, lose, spacing] = node.map_or([0.0, 0.0, -1e6], |logs| logs.map(|log| log * LOG2_E));
        let leading = |log: f64| f64::from(f32::from_bits((log as f32).to_bits() & 0xffff_f000));
        [lose.exp2(), win.exp2(), leading(win), win - leading(win), leading(lose), lose - leading(lose), spacing]
    };
    let threads = half.chunks(NODES_A_THREAD).map(|own| std::array::from_fn(|node| column(own.get(node))));
    threads.flat_map(|own: [_; NODES_A_THREAD]| (0..7).flat_map(move |row| own.map(|node| node[row] as f32))).collect()
}
