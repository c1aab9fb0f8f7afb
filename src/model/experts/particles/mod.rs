//! A few guesses of each reward probability (Brown & Steyvers 2009), the paper's stand-in for changepoint detection.
//!
//! Two things keep the likelihood close to smooth without changing what it estimates. Every parameter vector gets the
//! same random numbers, and guesses are sorted before they are resampled, so that a small change in the weights can
//! only swap a guess for its neighbour.

mod strata;
mod swarm;

use self::swarm::{Dice, Swarm};
use super::{Expert, Filter, Resolution, changepoint};
use crate::data::{Step, Task};
use crate::model::{Parameter, Series, Spacing, Trace, Valid, Variant};

const COUNT: Parameter = Parameter::new("count", "guesses that each option holds", [1.0, 4096.0])
    .valid(Valid::Whole(1.0, 4096.0))
    .spacing(Spacing::Log)
    .fixed_at(16.0);

pub struct Particles;

impl Expert for Particles {
    fn name(&self) -> &'static str {
        "particles"
    }

    fn parameters(&self) -> &'static [Parameter] {
        // Sampling noise hides the fine detail that a denser first grid would find.
        const {
            let [lambda, alpha, beta] = changepoint::PARAMETERS;
            &[lambda.search_values(6), alpha.search_values(3), beta.search_values(3), COUNT]
        }
    }

    fn suits(&self, task: Task) -> bool {
        task == Task::Presses
    }

    fn filter(&self, parameters: &[f64], _: Task, variant: &Variant) -> Box<dyn Filter> {
        Box::new(Alone(Levers::new(parameters), Dice::new(count(parameters), variant.seed)))
    }

    /// Vectors of one count share each roll of the dice, which costs more than using it.
    fn traces(&self, series: &Series, batch: &[&[f64]], _: Resolution) -> Vec<Trace> {
        let of_one_count = |batch: &[&[f64]]| {
            let mut dice = Dice::new(count(batch[0]), series.variant.seed);
            let mut runs: Vec<_> = batch.iter().map(|vector| (Levers::new(vector), Trace::zeros(series))).collect();
            for (index, step) in series.steps.iter().enumerate() {
                dice.roll_for(step);
                for (levers, trace) in &mut runs {
                    if step.reset {
                        levers.reset();
                    }
                    let [left, right] = levers.predict(step);
                    for (channel, value) in [left, right, levers.learn(step, &dice)].into_iter().enumerate() {
                        trace.set(index, channel, value);
                    }
                }
            }
            runs.into_iter().map(|(_, trace)| trace)
        };
        batch.chunk_by(|one, next| count(one) == count(next)).flat_map(of_one_count).collect()
    }

    fn is_rough(&self) -> bool {
        true
    }

    fn cost(&self, _: &Series, _: Resolution) -> f64 {
        700.0
    }
}

fn count(parameters: &[f64]) -> usize {
    (parameters[3] as usize).max(1)
}

/// Both levers at one parameter vector.
struct Levers {
    lambda: f64,
    /// What a redrawn guess may become, and the mean of those.
    strata: Box<strata::Table>,
    prior_mean: f64,
    swarms: [Swarm; 2],
    /// The mean guess after each lever's last outcome, and the chance that a guess has not been redrawn since.
    means: [f64; 2],
    kept: [f64; 2],
}

impl Levers {
    fn new(parameters: &[f64]) -> Self {
        let (lambda, alpha, beta) = (parameters[0], parameters[1], parameters[2]);
        let (strata, prior_mean) = (strata::of_beta(alpha, beta), strata::inside(alpha / (alpha + beta)));
        let swarms = [(); 2].map(|()| Swarm::new(count(parameters)));
        Self { lambda, strata, prior_mean, swarms, means: [0.0; 2], kept: [0.0; 2] }
    }

    fn reset(&mut self) {
        self.kept = [0.0; 2];
    }

    /// Guesses are redrawn only when their lever next learns. Until then their expected mean is known exactly.
    fn value(&self, lever: usize) -> f64 {
        self.prior_mean + self.kept[lever] * (self.means[lever] - self.prior_mean)
    }

    fn predict(&mut self, step: &Step) -> [f64; 2] {
        let survival = (-self.lambda * step.dt).exp();
        self.kept = self.kept.map(|kept| kept * survival);
        [self.value(0), self.value(1)]
    }

    fn learn(&mut self, step: &Step, dice: &Dice) -> f64 {
        let Some((lever, reward)) = step.outcome() else { return 0.0 };
        let chance = if reward { self.value(lever) } else { 1.0 - self.value(lever) };
        self.means[lever] = self.swarms[lever].learn(self.kept[lever], &self.strata, reward, dice);
        self.kept[lever] = 1.0;
        chance.ln()
    }
}

struct Alone(Levers, Dice);

impl Filter for Alone {
    fn reset(&mut self) {
        self.0.reset();
    }

    fn predict(&mut self, step: &Step, values: &mut [f64]) {
        values.copy_from_slice(&self.0.predict(step));
    }

    fn learn(&mut self, step: &Step) -> f64 {
        self.1.roll_for(step);
        self.0.learn(step, &self.1)
    }
}
