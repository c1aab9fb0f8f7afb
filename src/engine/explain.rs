//! One parameter vector, step by step.

use super::tile::{Filtering, Setting};
use crate::data::MOST_OPTIONS;
use crate::math::newton::{Coefficients, Solution};
use crate::model::rules::Situation;
use crate::model::{Resolution, Rule, Series, Spec, Trace, Vector};

/// Everything that a model computes on the way to its likelihood, in f64 and without approximation.
pub struct Explanation<'a> {
    pub series: &'a Series,
    /// Each expert's trace.
    pub experts: Vec<Trace>,
    /// The values that the rule sees.
    pub values: Trace,
    /// The log-likelihood, and the rule's parameters.
    pub solution: Solution,
    rule: &'static dyn Rule,
}

impl<'a> Explanation<'a> {
    /// With `solve`, the rule's free parameters are first moved to their best values.
    pub fn new(series: &'a Series, spec: &Spec, vector: &Vector, solve: bool) -> Self {
        let trace = |expert| {
            let filtering = Filtering::of(spec, expert, vector)?;
            filtering.expert.traces(series, &[filtering.parameters()], Resolution::Exact).pop()
        };
        let experts: Vec<Trace> = <[_; 2]>::from(rayon::join(|| trace(0), || trace(1))).into_iter().flatten().collect();
        Self::of_traces(series, spec, vector, solve, experts)
    }

    /// As [`Explanation::new`], and only as exact as the experts' traces that it is given.
    pub fn of_traces(series: &'a Series, spec: &Spec, vector: &Vector, solve: bool, experts: Vec<Trace>) -> Self {
        let Setting { mixture, rule, limits } =
            Setting::new(series, spec, vector, solve, super::Precision::EXACT.tolerance);
        let mut values = experts.first().cloned().unwrap_or_else(|| Trace::zeros(series));
        if let Some(mixture) = mixture {
            mixture.mix(series, [&experts[0], &experts[1]], &mut values);
        }
        Self { series, solution: rule.score(series, &values, &limits), experts, values, rule }
    }

    /// The first expert's weight before a step, in a mixture.
    pub fn weight(&self, step: usize) -> Option<f64> {
        (self.experts.len() == 2).then(|| self.values.get(step, self.series.options))
    }

    pub fn log_chances(&self, step: usize) -> [f64; MOST_OPTIONS] {
        self.ask(step, |at, situation| self.rule.log_chances(at, situation))
    }

    /// The log-probability of a step's response, whether or not it is scored; 0 without one.
    pub fn log_probability(&self, step: usize) -> f64 {
        self.ask(step, |at, situation| self.rule.log_probability(at, situation, &self.series.steps[step]))
    }

    fn ask<T>(&self, step: usize, question: impl Fn(Coefficients, &Situation) -> T) -> T {
        let values = &self.values.values(step)[..self.series.options];
        let situation =
            Situation { values, previous: self.series.previous(step), phase: self.series.steps[step].phase };
        question(self.solution.at, &situation)
    }
}
