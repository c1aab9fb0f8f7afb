//! A few guesses of each reward probability (Brown & Steyvers 2009), the paper's stand-in for changepoint detection.
//!
//! Two things keep the likelihood close to smooth without changing what it estimates. Every parameter vector gets the
//! same random numbers, and guesses are sorted before they are resampled, so that a small change in the weights can
//! only swap a guess for its neighbour.

mod strata;
mod swarm;

use self::swarm::{Dice, Swarm};
use super::{Acceleration, Expert, Filter, Resolution};
use crate::data::Step;
use crate::model::experts::changepoint::{ALPHA, BETA, LAMBDA};
use crate::model::{BATCH_REPLICATES, Parameter, Series, Spacing, Trace, Valid, Variant};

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
        const { &[LAMBDA.search_values(6), ALPHA.search_values(3), BETA.search_values(3), COUNT] }
    }

    fn filter(&self, parameters: &[f64], Series { variant, .. }: &Series) -> Box<dyn Filter> {
        let batch = |batch| (Dice::new(count(parameters), variant.seed, batch), swarms(parameters));
        Box::new(Alone { levers: Levers::new(parameters), batches: (0..batches(variant)).map(batch).collect() })
    }

    fn is_rough(&self) -> bool {
        true
    }
}

impl Acceleration for Particles {
    /// Vectors of one count share each roll of the dice, which costs more than using it. One batch of replicates goes
    /// through all the steps before the next, so that its guesses stay in the cache.
    fn batch(&self, series: &Series, vectors: &[&[f64]], _: Resolution) -> Option<Vec<Trace>> {
        let (steps, variant) = (&series.steps, &series.variant);
        let of_one_count = |vectors: &[&[f64]]| {
            let start = |vector: &&[f64]| (Levers::new(vector), swarms(vector), vec![0.0; steps.len()]);
            let mut runs: Vec<_> = vectors.iter().map(start).collect();
            for batch in 0..batches(variant) {
                let mut dice = Dice::new(count(vectors[0]), variant.seed, batch);
                runs.iter_mut().for_each(|(levers, ..)| levers.reset());
                for (index, step) in steps.iter().enumerate() {
                    dice.roll_for(step);
                    for (levers, swarms, sums) in &mut runs {
                        levers.reset_and_predict(step);
                        if let Some((lever, reward)) = step.outcome() {
                            let kept = std::mem::replace(&mut levers.kept[lever], 1.0);
                            sums[index] += swarms[lever].learn(kept, &levers.strata, reward, &dice);
                        }
                    }
                }
            }
            runs.into_iter().map(|(mut levers, _, sums)| {
                let mut trace = Trace::zeros(series);
                levers.reset();
                for (index, (step, sum)) in steps.iter().zip(sums).enumerate() {
                    let [left, right] = levers.reset_and_predict(step);
                    let log_chance = levers.learn(step, sum / f64::from(batches(variant)));
                    (0..).zip([left, right, log_chance]).for_each(|(channel, value)| trace.set(index, channel, value));
                }
                trace
            })
        };
        Some(vectors.chunk_by(|one, next| count(one) == count(next)).flat_map(of_one_count).collect())
    }

    fn cost(&self, series: &Series, _: Resolution) -> f64 {
        700.0 * f64::from(batches(&series.variant))
    }
}

fn count(parameters: &[f64]) -> usize {
    (parameters[3] as usize).max(1)
}

fn batches(variant: &Variant) -> u32 {
    variant.replicates() / BATCH_REPLICATES
}

fn swarms(parameters: &[f64]) -> [Swarm; 2] {
    [(); 2].map(|()| Swarm::new(count(parameters)))
}

/// Both levers at one parameter vector.
struct Levers {
    lambda: f64,
    /// What a redrawn guess may become, and the mean of those.
    strata: Box<strata::Table>,
    prior_mean: f64,
    /// The mean guess after each lever's last outcome, and the chance that a guess has not been redrawn since.
    means: [f64; 2],
    kept: [f64; 2],
}

impl Levers {
    fn new(parameters: &[f64]) -> Self {
        let (lambda, alpha, beta) = (parameters[0], parameters[1], parameters[2]);
        let (strata, prior_mean) = (strata::of_beta(alpha, beta), strata::inside(alpha / (alpha + beta)));
        Self { lambda, strata, prior_mean, means: [0.0; 2], kept: [0.0; 2] }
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

    fn reset_and_predict(&mut self, step: &Step) -> [f64; 2] {
        if step.reset {
            self.reset();
        }
        self.predict(step)
    }

    /// `mean` is the mean guess after the step's outcome.
    fn learn(&mut self, step: &Step, mean: f64) -> f64 {
        let Some((lever, reward)) = step.outcome() else { return 0.0 };
        let chance = if reward { self.value(lever) } else { 1.0 - self.value(lever) };
        self.means[lever] = mean;
        self.kept[lever] = 1.0;
        chance.ln()
    }
}

struct Alone {
    levers: Levers,
    batches: Vec<(Dice, [Swarm; 2])>,
}

impl Filter for Alone {
    fn reset(&mut self) {
        self.levers.reset();
    }

    fn predict(&mut self, step: &Step, values: &mut [f64]) {
        values.copy_from_slice(&self.levers.predict(step));
    }

    fn learn(&mut self, step: &Step) -> f64 {
        let Some((lever, reward)) = step.outcome() else { return 0.0 };
        let mut sum = 0.0;
        for (dice, swarms) in &mut self.batches {
            dice.roll_for(step);
            sum += swarms[lever].learn(self.levers.kept[lever], &self.levers.strata, reward, dice);
        }
        self.levers.learn(step, sum / self.batches.len() as f64)
    }
}
