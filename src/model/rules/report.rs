//! A reported probability with Gaussian error, so that a fit is least squares. Twin: `shaders/rules/report.wgsl`.

use rand::RngExt;

use super::{Rule, Situation, padded};
use crate::data::{MOST_OPTIONS, Response, Step, Task};
use crate::math::lanes::*;
use crate::math::newton::{Coefficients, Limits, Solution};
use crate::math::random::Stream;
use crate::math::{log_sigmoid, sigmoid};
use crate::model::{Parameter, RuleShaders, Series, Spacing, Trace, Valid};
use crate::{rule_shaders, vectorised};

static SHADERS: RuleShaders = rule_shaders!("report", "rules/report.wgsl");

const NOISE: Parameter =
    Parameter::new("noise", "standard deviation of a report", [1e-6, 1.0]).valid(Valid::Positive).spacing(Spacing::Log);

pub struct Report;

fn log_density(squares: f64, count: f64, noise: f64) -> f64 {
    -squares / (2.0 * noise * noise) - count * (noise * std::f64::consts::TAU.sqrt()).ln()
}

/// Of the first source. Without an expert both values are 0, which stands for even odds.
fn log_odds(situation: &Situation) -> f64 {
    situation.values[0] - situation.values[1]
}

#[inline(always)]
fn squared_errors<S: Simd>(simd: S, series: &Series, values: &Trace) -> f64 {
    let (zero, one, mut sum) = (splat(simd, 0.0), splat(simd, 1.0), splat(simd, 0.0));
    for ((flags, estimates), [first, second, _]) in series.flags.iter().zip(&series.estimates).zip(values.pairs()) {
        let error = estimates.load(simd) - one / (exp((second.load(simd) - first.load(simd)).min(700.0)) + 1.0);
        sum += mask(simd, flags.scored).select(error * error, zero);
    }
    sum.reduce_sum()
}

impl Rule for Report {
    fn parameters(&self) -> &'static [Parameter] {
        &[NOISE]
    }

    fn suits(&self, task: Task) -> bool {
        matches!(task, Task::Draws { sources: 2, response: Response::Estimate, .. })
    }

    fn solves(&self) -> bool {
        true
    }

    fn score(&self, series: &Series, values: &Trace, limits: &Limits) -> Solution {
        let squares = vectorised!(simd => squared_errors(simd, series, values));
        let count = f64::from(series.flags.iter().map(|flags| flags.scored.count_ones()).sum::<u32>());
        let noise = (squares / f64::max(count, 1.0)).sqrt().clamp(limits.low[0], limits.high[0]);
        Solution { value: log_density(squares, count, noise), at: [noise, 0.0, 0.0], converged: true }
    }

    fn shaders(&self) -> Option<&'static RuleShaders> {
        Some(&SHADERS)
    }

    fn log_chances(&self, _: Coefficients, situation: &Situation) -> [f64; MOST_OPTIONS] {
        padded(&[log_sigmoid(log_odds(situation)), log_sigmoid(-log_odds(situation))])
    }

    fn log_probability(&self, at: Coefficients, situation: &Situation, step: &Step) -> f64 {
        step.estimate.map_or(0.0, |estimate| log_density((estimate - sigmoid(log_odds(situation))).powi(2), 1.0, at[0]))
    }

    fn respond(&self, at: Coefficients, situation: &Situation, step: &mut Step, stream: &mut Stream) {
        let error: f64 = stream.sample(rand_distr::StandardNormal);
        step.estimate = Some((sigmoid(log_odds(situation)) + at[0] * error).clamp(0.0, 1.0));
    }
}
