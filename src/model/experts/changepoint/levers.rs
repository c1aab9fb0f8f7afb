//! The changepoint filter a step at a time, with either form of belief.

use super::Prior;
use crate::data::Step;
use crate::model::Filter;
use crate::model::experts::deviation;

/// What is believed of a lever's reward probability just after its last press.
pub trait Belief: Clone {
    /// Equations 14 and 15, for an outcome and its probability. `hazard` is λ times the seconds since the last press, and
    /// `odds` the probabilities of no changepoint in them and of one or more. Returns the odds of a failure and a reward.
    fn learn(&mut self, prior: &Prior, hazard: f64, odds: [f64; 2], outcome: (bool, f64)) -> [f64; 2];

    /// The mean of the reward probability's square.
    fn mean_square(&self, prior: &Prior) -> f64;
}

#[derive(Clone)]
struct Lever<B> {
    belief: B,
    /// Seconds since the last press, if there has been one.
    elapsed: Option<f64>,
    /// The probability of a failure and of a reward, just after the last press (equations 16, 18).
    chances: [f64; 2],
}

impl<B> Lever<B> {
    /// The probability of no changepoint since the last press, and of one or more (equation 9).
    fn stay_and_change(&self, prior: &Prior) -> [f64; 2] {
        self.elapsed.map(|elapsed| -prior.lambda * elapsed).map_or([0.0, 1.0], |log| [log.exp(), -log.exp_m1()])
    }

    fn chance(&self, prior: &Prior, [stay, change]: [f64; 2], reward: bool) -> f64 {
        stay * self.chances[usize::from(reward)] + change * prior.chance(reward)
    }
}

pub struct Levers<B> {
    prior: Prior,
    unpressed: Lever<B>,
    levers: [Lever<B>; 2],
}

impl<B: Belief> Levers<B> {
    pub fn new(prior: Prior, belief: B) -> Self {
        let unpressed = Lever { belief, elapsed: None, chances: [0.0; 2] };
        Self { prior, levers: [unpressed.clone(), unpressed.clone()], unpressed }
    }
}

impl<B: Belief> Filter for Levers<B> {
    fn reset(&mut self) {
        self.levers.fill(self.unpressed.clone());
    }

    fn predict(&mut self, step: &Step, values: &mut [f64]) {
        for (lever, value) in self.levers.iter_mut().zip(values) {
            lever.elapsed = lever.elapsed.map(|elapsed| elapsed + step.dt);
            *value = lever.chance(&self.prior, lever.stay_and_change(&self.prior), true);
        }
    }

    fn learn(&mut self, step: &Step) -> f64 {
        let Some((lever, reward)) = step.outcome() else { return 0.0 };
        let (prior, lever) = (&self.prior, &mut self.levers[lever]);
        let (fates, hazard) = (lever.stay_and_change(prior), prior.lambda * lever.elapsed.unwrap_or(0.0));
        let evidence = lever.chance(prior, fates, reward);
        let odds = lever.belief.learn(prior, hazard, fates, (reward, evidence));
        (lever.chances, lever.elapsed) = (odds.map(|own| own / (odds[0] + odds[1])), Some(0.0));
        evidence.ln()
    }

    fn details(&self, step: &Step, place: usize) -> [f64; 2] {
        let (prior, lever) = (&self.prior, &self.levers[place]);
        let fates @ [stay, change] = lever.stay_and_change(prior);
        let square = stay * lever.belief.mean_square(prior) + change * prior.mean_square([0.0; 2]);
        let outcome = step.outcome().filter(|&(pressed, _)| pressed == place && lever.elapsed.is_some());
        [
            deviation(lever.chance(prior, fates, true), square),
            outcome.map_or(f64::NAN, |(_, reward)| change * prior.chance(reward) / lever.chance(prior, fates, reward)),
        ]
    }
}
