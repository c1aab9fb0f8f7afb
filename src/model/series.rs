//! A subject's steps, with what the kernels would otherwise work out again for every parameter vector.

use serde::{Deserialize, Serialize};

use crate::data::{LEFT, RIGHT, Step, Subject, Task};
use crate::math::lanes::LANES;

/// How the mixture weighs new evidence against old.
#[derive(clap::ValueEnum, Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Evidence {
    /// A running average, as in the paper's equation 20
    #[default]
    Average,
    /// A discounted sum, so that gamma = 1 is exact Bayesian weighting, as in the paper's text
    Sum,
}

/// Settings that change what models compute, and are not fitted.
#[derive(clap::Args, Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Models")]
pub struct Variant {
    /// How the mixture accumulates each expert's log-likelihood
    #[arg(long, value_enum, default_value_t)]
    pub evidence: Evidence,
    /// Seed of everything random
    #[arg(long, default_value_t = 0, value_name = "N")]
    pub seed: u64,
}

/// Eight steps' yes-or-no facts, one bit a step.
#[derive(Clone, Copy, Debug, Default)]
pub struct Flags {
    pub reset: u8,
    pub learned: u8,
    pub second_phase: u8,
    pub scored: u8,
    pub left: u8,
    pub after_left: u8,
    pub after_right: u8,
}

/// A press that a lever learns from.
#[derive(Clone, Copy, Debug)]
pub struct OwnPress {
    pub step: u32,
    pub reward: bool,
}

#[derive(Clone, Debug)]
pub struct Series {
    pub task: Task,
    pub variant: Variant,
    /// How many values an expert gives at each step.
    pub options: usize,
    pub steps: Vec<Step>,
    pub flags: Vec<Flags>,
    pub presses: [Vec<OwnPress>; 2],
    /// For each lever and step, the seconds since the lever last learned; negative if it has not since a reset.
    pub since: [Vec<f64>; 2],
    /// The median of the gaps that are not 0.
    pub usual_gap: f64,
    /// The most steps in a row that share one moment.
    pub longest_tie: usize,
}

impl Series {
    pub fn new(subject: &Subject, variant: &Variant) -> Self {
        let steps = subject.steps.clone();
        let mut flags = vec![Flags::default(); steps.len().div_ceil(LANES)];
        let mut presses = [Vec::new(), Vec::new()];
        let mut since = [Vec::with_capacity(steps.len()), Vec::with_capacity(steps.len())];
        let (mut clocks, mut previous) = ([None::<f64>; 2], None);
        for (index, step) in steps.iter().enumerate() {
            if step.reset {
                (clocks, previous) = ([None; 2], None);
            }
            let (block, bit) = (&mut flags[index / LANES], |set: bool| u8::from(set) << (index % LANES));
            block.reset |= bit(step.reset);
            block.learned |= bit(step.outcome().is_some());
            block.second_phase |= bit(step.phase == 1);
            block.scored |= bit(step.is_scored());
            block.left |= bit(step.choice == Some(LEFT));
            block.after_left |= bit(previous == Some(LEFT));
            block.after_right |= bit(previous == Some(RIGHT));
            previous = step.choice.filter(|&choice| choice <= RIGHT).or(previous);
            for (clock, since) in clocks.iter_mut().zip(&mut since) {
                *clock = clock.map(|elapsed| elapsed + step.dt);
                since.push(clock.unwrap_or(-1.0));
            }
            if let Some((lever, reward)) = step.outcome() {
                presses[lever].push(OwnPress { step: index as u32, reward });
                clocks[lever] = Some(0.0);
            }
        }
        let mut gaps: Vec<f64> = steps.iter().map(|step| step.dt).filter(|&dt| dt > 0.0).collect();
        let middle = gaps.len() / 2;
        let usual_gap = if gaps.is_empty() { 0.0 } else { *gaps.select_nth_unstable_by(middle, f64::total_cmp).1 };
        let longest_tie = steps.split(|step| step.dt > 0.0 || step.reset).map(<[Step]>::len).max().unwrap_or(0) + 1;
        let (task, options, variant) = (subject.task, subject.options(), variant.clone());
        Self { task, variant, options, steps, flags, presses, since, usual_gap, longest_tie }
    }

    /// +1 after a left press, -1 after a right one, and 0 after a reset.
    pub fn previous(&self, index: usize) -> f64 {
        let (block, bit) = (self.flags[index / LANES], |bits: u8| f64::from(bits >> (index % LANES) & 1));
        bit(block.after_left) - bit(block.after_right)
    }

    /// The size of one trace in f64 numbers.
    pub fn trace_len(&self) -> usize {
        self.flags.len() * LANES * (self.options + 1)
    }
}
