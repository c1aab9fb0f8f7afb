//! One parameter vector, row by row.

use smallvec::SmallVec;

use super::tile::Setting;
use super::{Case, FileRows, Precision, Score};
use crate::data::{Role, Step};
use crate::math::newton::Coefficients;
use crate::model::rules::{Logs, Situation};
use crate::model::{Rule, Series, Spec, Trace, Vector};

/// Everything that a model computes on the way to its likelihood, in f64.
pub struct Explanation<'a> {
    pub case: &'a Case,
    pub score: Score,
    pub detail: Detail,
}

pub enum Detail {
    Tuned(TunedSteps),
    File(FileRows),
}

pub struct TunedSteps {
    /// Each expert's trace.
    pub experts: Vec<Trace>,
    /// The values that the rule sees.
    pub values: Trace,
    rule: &'static dyn Rule,
    coefficients: Coefficients,
}

impl TunedSteps {
    /// The first expert's weight before a step, in a mixture.
    pub fn weight(&self, step: usize) -> Option<f64> {
        (self.experts.len() == 2).then(|| self.values.get(step, Trace::OUTCOME))
    }

    fn log_chances(&self, series: &Series, step: usize) -> Logs {
        let (values, previous, phase) = (self.values.values(step), series.previous(step), series.steps[step].phase);
        self.rule.log_chances(self.coefficients, &Situation { values, previous, phase })
    }
}

impl<'a> Explanation<'a> {
    pub fn of_rows(case: &'a Case, vector: &Vector, rows: FileRows) -> Self {
        let score = Score { loglik: rows.loglik(case), vector: vector.clone(), converged: true };
        Self { case, score, detail: Detail::File(rows) }
    }

    /// Of a tuned model, and only as exact as the experts' traces that it is given.
    pub fn of_traces(case: &'a Case, spec: &Spec, vector: &Vector, solve: bool, experts: Vec<Trace>) -> Self {
        let (series, mut vector, slots) = (&case.series, vector.clone(), spec.tuned().rule_slots());
        let Setting { mixture, rule, limits } = Setting::new(series, spec, &vector, solve, Precision::EXACT.tolerance);
        let mut values = experts.first().cloned().unwrap_or_else(|| Trace::zeros(series));
        if let Some(mixture) = mixture {
            mixture.mix(series, [&experts[0], &experts[1]], &mut values);
        }
        let solution = rule.score(series, &values, &limits);
        vector[slots.clone()].copy_from_slice(&solution.at[slots]);
        let score = Score { loglik: solution.value, vector, converged: solution.converged };
        Self { case, score, detail: Detail::Tuned(TunedSteps { experts, values, rule, coefficients: solution.at }) }
    }

    pub fn tuned(&self) -> Option<&TunedSteps> {
        if let Detail::Tuned(steps) = &self.detail { Some(steps) } else { None }
    }

    pub fn file(&self) -> Option<&FileRows> {
        if let Detail::File(rows) = &self.detail { Some(rows) } else { None }
    }

    /// What the model ran through. Only a model file sees the rows between presses.
    pub fn rows(&self) -> &'a [Step] {
        if self.file().is_some() { self.case.subject.rows() } else { &self.case.subject.steps }
    }

    /// The place among [`Explanation::rows`] of each of the subject's steps.
    pub fn step_rows(&self) -> impl Iterator<Item = usize> {
        let (rows, steps) = (self.rows(), self.case.subject.steps.len());
        (0..rows.len()).filter(move |&row| rows.len() == steps || rows[row].choice.is_some())
    }

    /// The log-probability of a row's responses, whether or not they count.
    pub fn log_probability(&self, row: usize) -> Option<f64> {
        match &self.detail {
            Detail::Tuned(steps) => {
                Some(steps.log_chances(&self.case.series, row)[usize::from(self.rows()[row].choice?)])
            }
            Detail::File(rows) => rows.logs[row],
        }
    }

    /// Whether those are probabilities, and not densities.
    pub fn is_discrete(&self) -> bool {
        self.file().is_none_or(|rows| rows.predictions.iter().all(|response| response.expected(0).len() > 1))
    }

    /// The rows of a role that have a response, each with its log-probability.
    pub fn logs(&self, role: Role) -> impl Iterator<Item = (usize, f64)> {
        (0..self.rows().len())
            .filter(move |&row| self.rows()[row].role == role)
            .filter_map(|row| Some((row, self.log_probability(row)?)))
    }

    /// What was expected of a row's main response: the chance of each value, or else the centre of its distribution.
    pub fn expected(&self, row: usize) -> SmallVec<f64, 8> {
        match &self.detail {
            Detail::Tuned(steps) => steps.log_chances(&self.case.series, row).map(f64::exp)[..].into(),
            Detail::File(rows) => rows.main().expected(row).into(),
        }
    }

    /// [`Explanation::expected`] of each of the subject's steps in turn.
    pub fn expected_by_step(&self) -> Vec<f64> {
        self.step_rows().flat_map(|row| self.expected(row)).collect()
    }

    /// The main response less [`Explanation::expected`]; zeros where there is none.
    pub fn residuals(&self, row: usize) -> SmallVec<f64, 8> {
        let observed = |value: usize| match &self.detail {
            Detail::Tuned(_) => f64::from(self.rows()[row].choice == Some(value as u8)),
            Detail::File(rows) => rows.main().observed(row)[value],
        };
        let residuals = self.expected(row).into_iter().enumerate().map(|(value, expected)| observed(value) - expected);
        residuals.map(|residual| if residual.is_nan() { 0.0 } else { residual }).collect()
    }
}
