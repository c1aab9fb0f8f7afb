//! Reward probabilities that jump (equations 8 to 18). Twin: `shaders/experts/changepoint.wgsl`.
//!
//! A lever's belief is a distribution over run lengths, or, for long histories, a density on quadrature nodes.

mod density;
mod levers;
mod nodes;
mod quadrature;
mod run_lengths;

use self::{density::Density, levers::Levers, nodes::Nodes, run_lengths::RunLengths};
use super::acceleration::rounding_error_over;
use super::{Acceleration, Expert, Filter, Resolution};
use crate::model::{Parameter, Series, Shader, ShaderJob, Spacing, Trace, Valid, WORKGROUP};
use crate::shader;

static RUN_LENGTHS: Shader = shader!(
    "changepoint run lengths",
    WORKGROUP,
    "common/expert.wgsl",
    "common/workgroup.wgsl",
    "common/reduce.wgsl",
    "common/wide.wgsl",
    "experts/changepoint.wgsl",
    "experts/run_lengths.wgsl"
);
static QUADRATURE: Shader = shader!(
    "changepoint quadrature",
    WORKGROUP,
    "common/expert.wgsl",
    "common/workgroup.wgsl",
    "common/wide.wgsl",
    "experts/changepoint.wgsl",
    "experts/quadrature.wgsl"
);

/// As in `quadrature.wgsl`: the most priors in a workgroup, and the words of each thread's state.
const MOST_PRIORS: usize = 8;
const THREAD_STATE: usize = 33;
/// A workgroup records all steps between two presses at once, which must not outlast a dispatch.
const MOST_RECORDED: usize = 1 << 20;

/// The α + β from which a prior can hold out against a long run, until that suddenly wins.
const STRONG_PRIOR: f64 = 10.0;

/// With frequent changepoints and a strong prior, a small change decides whether long runs survive at all.
pub const LAMBDA: Parameter = Parameter::new("lambda", "rate of changepoints", [1e-6, 1.0])
    .unit("per s")
    .valid(Valid::NotNegative)
    .spacing(Spacing::Log)
    .rugged_when_high()
    .search_values(8);
pub const ALPHA: Parameter = prior_count("alpha", "prior rewards after a changepoint");
pub const BETA: Parameter = prior_count("beta", "prior failures after a changepoint");

const fn prior_count(name: &'static str, meaning: &'static str) -> Parameter {
    Parameter::new(name, meaning, [0.01, 100.0]).valid(Valid::Positive).spacing(Spacing::Log)
}

/// The rate of changepoints, and the Beta distribution of the reward probability after one.
#[derive(Clone, Copy)]
struct Prior {
    lambda: f64,
    alpha: f64,
    beta: f64,
}

impl Prior {
    fn new(parameters: &[f64]) -> Self {
        Self { lambda: parameters[0], alpha: parameters[1], beta: parameters[2] }
    }

    /// The probability of an outcome straight after a changepoint.
    fn chance(&self, reward: bool) -> f64 {
        (if reward { self.alpha } else { self.beta }) / (self.alpha + self.beta)
    }

    /// The mean of the reward probability's square, in a run with so many failures and rewards.
    fn mean_square(&self, [losses, wins]: [f64; 2]) -> f64 {
        let (wins, all) = (self.alpha + wins, self.alpha + self.beta + wins + losses);
        wins * (wins + 1.0) / (all * (all + 1.0))
    }
}

pub struct Changepoint;

impl Expert for Changepoint {
    fn name(&self) -> &'static str {
        "changepoint"
    }

    fn parameters(&self) -> &'static [Parameter] {
        const { &[LAMBDA, ALPHA, BETA] }
    }

    fn details(&self) -> &'static [&'static str] {
        &["sd", "change"]
    }

    fn filter(&self, parameters: &[f64], series: &Series) -> Box<dyn Filter> {
        let prior = Prior::new(parameters);
        match Nodes::suit(series, &prior, Resolution::Exact) {
            true => Box::new(Levers::new(prior, Density::new(&prior, series.steps.len()))),
            false => Box::new(Levers::new(prior, RunLengths::default())),
        }
    }

    fn is_rugged(&self, parameters: &[f64]) -> bool {
        let Prior { alpha, beta, .. } = Prior::new(parameters);
        alpha + beta >= STRONG_PRIOR
    }
}

impl Acceleration for Changepoint {
    fn batch(&self, series: &Series, batch: &[&[f64]], resolution: Resolution) -> Option<Vec<Trace>> {
        let priors: Vec<Prior> = batch.iter().copied().map(Prior::new).collect();
        let suited: Vec<bool> = priors.iter().map(|prior| Nodes::suit(series, prior, resolution)).collect();
        let on_nodes: Vec<Prior> = priors.iter().zip(&suited).filter(|pair| *pair.1).map(|pair| *pair.0).collect();
        let mut on_nodes = quadrature::traces(series, &on_nodes, resolution).into_iter();
        let trace = |(&prior, &suited): (&Prior, &bool)| match suited {
            true => on_nodes.next().expect("a trace for each prior"),
            false => Trace::of(series, &mut Levers::new(prior, RunLengths::default())),
        };
        Some(priors.iter().zip(&suited).map(trace).collect())
    }

    fn shaders(&self) -> Vec<&'static Shader> {
        vec![&RUN_LENGTHS, &QUADRATURE]
    }

    fn shader_jobs(&self, series: &Series, parameters: &[f64], resolution: Resolution) -> Vec<ShaderJob> {
        let prior @ Prior { lambda, alpha, beta } = Prior::new(parameters);
        let on_nodes = Nodes::suit(series, &prior, resolution);
        // Finer nodes would be lost on f32.
        let resolution = if resolution == Resolution::Exact { Resolution::Fine } else { resolution };
        let job = |lever: usize| {
            let presses = series.presses[lever].len();
            let nodes = on_nodes.then(|| Nodes::for_presses(presses, resolution));
            let job = match nodes.filter(|nodes| nodes.threads() <= WORKGROUP) {
                Some(nodes) => ShaderJob {
                    table: Some(nodes.table.clone()),
                    capacity: Some(
                        (WORKGROUP / nodes.threads()).min(MOST_PRIORS).min(MOST_RECORDED / series.steps.len()).max(1),
                    ),
                    ..ShaderJob::new(
                        &QUADRATURE,
                        &[lambda, alpha, beta, nodes.threads() as f64],
                        WORKGROUP * THREAD_STATE,
                    )
                },
                None => ShaderJob::new(&RUN_LENGTHS, parameters, 2 * (presses + 1)),
            };
            ShaderJob { lever, ..job }
        };
        vec![job(0), job(1)]
    }

    fn rounding_error(&self, series: &Series, parameters: &[f64]) -> f64 {
        let Prior { lambda, alpha, beta } = Prior::new(parameters);
        // Beyond these, the product of eight presses' probabilities can leave the range of f32.
        let moderate = |count: f64| (0.005..=200.0).contains(&count);
        if !(moderate(alpha) && moderate(beta) && (lambda == 0.0 || (1e-12..1e9).contains(&lambda))) {
            return f64::INFINITY;
        }
        rounding_error_over(series.memory(1.0 / (lambda * series.usual_gap)))
    }

    fn approximation(&self, resolution: Resolution) -> Option<&'static str> {
        (resolution != Resolution::Exact).then_some("changepoint on quadrature nodes")
    }

    fn cost(&self, series: &Series, resolution: Resolution) -> f64 {
        let presses = series.steps.len() as f64;
        match resolution {
            Resolution::Exact => 60.0 + 0.06 * presses.min(nodes::MOST_RUN_LENGTHS as f64),
            _ => 5.0 + 0.15 * presses.sqrt(),
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;
    use crate::data::{Step, Subject};
    use crate::model::Variant;

    #[test]
    fn a_long_subject_has_the_same_trace_on_nodes_as_by_run_lengths() {
        let mut random = crate::math::random::stream(0, "long subject", 0);
        let step = |index: usize| {
            let (lever, dt) = (u8::from(random.random_bool(0.2)), random.random_range(0..4).into());
            // A steady rate, a lever that never pays and then always does, and a reset.
            let reward = Some(random.random_bool(if lever == 0 { 0.3 } else { f64::from(index > 4000) }));
            Step { dt, choice: Some(lever), reward, reset: index == 6500, ..Step::default() }
        };
        let series = Series::new(&Subject::from_presses("", (0..7000).map(step).collect()), &Variant::default());
        for parameters in
            [[1e-9, 1.0, 1.0], [1e-6, 0.01, 100.0], [0.03, 100.0, 100.0], [0.2, 0.005, 0.005], [50.0, 3.0, 0.1]]
        {
            let prior = Prior::new(&parameters);
            assert!(Nodes::suit(&series, &prior, Resolution::Exact));
            let (mut runs, mut nodes) =
                (Levers::new(prior, RunLengths::default()), Changepoint.filter(&parameters, &series));
            let expected = Trace::of(&series, &mut runs);
            for found in [
                Trace::of(&series, &mut *nodes),
                Changepoint.traces(&series, &[&parameters], Resolution::Exact).remove(0),
            ] {
                let miss = found.largest_difference(&expected);
                assert!(miss < 1e-9, "{miss} at {parameters:?}");
            }
            let [found, expected] = [&*nodes, &runs].map(|filter| filter.details(&series.steps[0], 0)[0]);
            assert!((found - expected).abs() < 1e-9, "{found} for {expected} at {parameters:?}");
        }
    }
}
