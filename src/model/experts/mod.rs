//! Experts: filters that give each of two levers a value before each response.

mod acceleration;
pub mod changepoint;
pub mod delta;
pub mod diffusion;
pub mod particles;
pub mod volatility;

pub use acceleration::{Acceleration, Resolution};

use super::{Parameter, Series, Trace};
use crate::data::Step;

/// Beliefs that move through steps. Fitting and simulation drive the same filter.
pub trait Filter {
    fn reset(&mut self);

    /// Lets the step's time pass, then writes each lever's probability of reward.
    fn predict(&mut self, step: &Step, values: &mut [f64]);

    /// Learns from the step's outcome, and returns the log-probability that it was given (0 without an outcome).
    fn learn(&mut self, step: &Step) -> f64;

    /// Between `predict` and `learn`, what it believes of a lever besides its value: see [`Expert::details`].
    fn details(&self, _step: &Step, _lever: usize) -> [f64; 2] {
        [f64::NAN; 2]
    }
}

/// A reward probability's standard deviation, from the means of it and of its square.
fn deviation(mean: f64, square: f64) -> f64 {
    (square - mean * mean).max(0.0).sqrt()
}

/// A filter's mathematics.
pub trait Expert: Acceleration + Sync {
    fn name(&self) -> &'static str;

    fn parameters(&self) -> &'static [Parameter];

    /// The exact filter, for steps with the times of this series and any responses.
    fn filter(&self, parameters: &[f64], series: &Series) -> Box<dyn Filter>;

    /// A trace for each of up to eight parameter vectors.
    fn traces(&self, series: &Series, batch: &[&[f64]], resolution: Resolution) -> Vec<Trace> {
        let trace = |parameters| Trace::of(series, &mut *self.filter(parameters, series));
        self.batch(series, batch, resolution).unwrap_or_else(|| batch.iter().copied().map(trace).collect())
    }

    /// Whether traces move in many small jumps as parameters change, so that slopes show only over a distance.
    fn is_rough(&self) -> bool {
        false
    }

    /// The names of its [`Filter::details`].
    fn details(&self) -> &'static [&'static str] {
        &[]
    }

    /// Whether likelihoods have many narrow peaks around these parameters.
    fn is_rugged(&self, _parameters: &[f64]) -> bool {
        false
    }

    /// Whether the edges of the expert's own grid shape its values at these parameters.
    fn is_beyond_its_grid(&self, _parameters: &[f64]) -> bool {
        false
    }
}
