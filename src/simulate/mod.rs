//! Tasks, and agents that do them with the filters and rules that fitting uses.
//!
//! A simulation fills in a *frame*: a subject whose times, phases, draws and masks are kept, and whose responses and
//! rewards are replaced. The frame is a real subject, or comes from a [`Schedule`].

mod agent;
mod levers;
mod like_trials;
pub mod richer;
mod schedule;
mod task;
mod world;

use anyhow::Result;
pub use levers::Rewards;
pub use schedule::{Frame, Schedule, ScheduleOptions};
pub use task::{TaskName, TaskOptions};
pub use world::Impossible;

use self::agent::Agent;
use self::levers::Levers;
use crate::data::{REST, Subject};
use crate::math::random::{Stream, stream};
use crate::model::{Form, Model, Variant, Vector};

/// A model with values for all its parameters.
#[derive(Clone, Copy)]
pub struct Player<'a> {
    pub model: &'a Model,
    pub vector: &'a Vector,
    pub variant: &'a Variant,
}

/// Names the random numbers of one simulated subject.
#[derive(Clone, Debug)]
pub struct Key {
    pub seed: u64,
    pub series: String,
    pub replicate: u64,
}

impl Key {
    /// Each purpose has its own stream, so that agents of any model can meet the same times and reward rates.
    pub fn stream(&self, purpose: &str) -> Stream {
        stream(self.seed, &format!("{purpose} of {}", self.series), self.replicate)
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Simulated {
    pub subject: Subject,
    /// The log-likelihood of the scored responses, under the parameters that made them.
    pub loglik: f64,
    /// For each step, the agent's probability of option 0.
    pub chances: Vec<f64>,
    /// For each step, the true probability that each lever would pay; empty where that is not known.
    pub rates: Vec<[f64; 2]>,
    /// Whether a model file took any outcome from the frame's like trials, for want of another source.
    pub is_guessed: bool,
}

impl Simulated {
    fn new(frame: &Subject) -> Self {
        Self { subject: frame.clone(), loglik: 0.0, chances: Vec::new(), rates: Vec::new(), is_guessed: false }
    }
}

/// Lets `player` respond wherever the frame has a response. `rewards` matter only where there are two levers.
pub fn play(frame: &Subject, rewards: &Rewards, player: Player, key: &Key) -> Result<Simulated> {
    let tuned = match &player.model.form {
        Form::File(compiled) => return world::play(frame, rewards, compiled, player, key),
        Form::Tuned(tuned) => tuned,
    };
    let (mut agent, mut levers) =
        (Agent::new(tuned, player, frame, key.stream("responses")), Levers::new(rewards, frame, key));
    let mut run = Simulated::new(frame);
    for (index, step) in run.subject.steps.iter_mut().enumerate() {
        run.rates.push(levers.advance(index, step));
        // A reward that the real subject's file does not know stays unknown, and so teaches nothing.
        let is_reward_known = step.reward.take().is_some() || step.choice == Some(REST);
        let (chance, log_probability) = agent.respond(step);
        if let Some(lever) = step.lever() {
            let reward = levers.press(lever);
            step.reward = is_reward_known.then_some(reward);
        }
        agent.learn(step);
        run.chances.push(chance);
        run.loglik += if step.is_scored() { log_probability } else { 0.0 };
    }
    for (row, step) in run.subject.all_rows.iter_mut().filter(|row| row.choice.is_some()).zip(&run.subject.steps) {
        (row.choice, row.reward) = (step.choice, step.reward);
    }
    Ok(run)
}
