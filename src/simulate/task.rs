//! The tasks, and the flags that set their rewards.

use std::fmt;
use std::ops::RangeInclusive;

use anyhow::Result;
use clap::ValueEnum;
use serde::Serialize;

use super::Rewards;
use crate::data::Task;
use crate::error::within;
use crate::refuse;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum TaskName {
    /// Concurrent variable intervals, which swap in phase 2
    Vi,
    /// Reward rates that drift
    Diffusion,
    /// Reward rates that jump
    Changepoint,
    /// Reward rates that drift and jump
    JumpDiffusion,
    /// Two fixed reward rates that reverse
    Bandit,
    /// Beads from one of two jars
    Beads,
    /// Fish from a pond that changes within each block
    Ponds,
    /// The reward rates, or the draws, that each real subject met
    Own,
}

use TaskName::*;

impl fmt::Display for TaskName {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.to_possible_value().expect("no task is hidden").get_name())
    }
}

impl TaskName {
    /// Refuses each flag that was given, and is a setting of other tasks only.
    pub(super) fn check_flags(self, flags: &[(&str, bool, &[TaskName])]) -> Result<()> {
        if let Some((flag, _, tasks)) = flags.iter().find(|(_, given, tasks)| *given && !tasks.contains(&self)) {
            let tasks: Vec<_> = tasks.iter().map(Self::to_string).collect();
            refuse!("{flag} goes only with --task {}: leave it out, or name such a task", tasks.join(" or "));
        }
        Ok(())
    }

    /// Refuses real subjects who did another kind of task.
    pub fn check_data(self, data: Task) -> Result<()> {
        match (self, data) {
            (Beads | Ponds, Task::Presses) => {
                refuse!("--task {self} shows draws, and these data are choices with rewards: use vi, bandit or own")
            }
            (_, Task::Trials { .. }) if self != Own => {
                refuse!("--task {self} does not have the options and outcomes of these data: use --task own")
            }
            (Beads | Ponds | Own, _) | (_, Task::Presses) => Ok(()),
            _ => refuse!("--task {self} gives rewards, and these data are draws: use --task own"),
        }
    }
}

#[derive(clap::Args, Clone, Debug, Default, Serialize)]
#[command(next_help_heading = "Task")]
pub struct TaskOptions {
    /// The task that simulated subjects do. In fit and sample, the fitted models do it by themselves, to be checked
    #[arg(long, value_name = "NAME")]
    pub task: Option<TaskName>,
    /// vi: each lever's longest wait in phase 1, in seconds [default: 20,80]
    #[arg(long, value_name = "LEFT,RIGHT", value_delimiter = ',')]
    pub waits: Vec<f64>,
    /// diffusion, jump-diffusion: the drift of the reward log-odds, per √s [default: 0.05]
    #[arg(long, value_name = "SIGMA")]
    pub drift: Option<f64>,
    /// changepoint, jump-diffusion: the jumps of each lever per second [default: 0.005]
    #[arg(long, value_name = "LAMBDA")]
    pub jump_rate: Option<f64>,
    /// changepoint, jump-diffusion: the Beta distribution of a rate after a jump [default: 1,1]
    #[arg(long, value_name = "ALPHA,BETA", value_delimiter = ',')]
    pub jump_prior: Vec<f64>,
    /// bandit: each lever's reward probability at first [default: 0.8,0.2]
    #[arg(long, value_name = "LEFT,RIGHT", value_delimiter = ',')]
    pub chances: Vec<f64>,
    /// bandit: presses between reversals; with 0 the levers swap only for phase 2 [default: 50]
    #[arg(long, value_name = "N")]
    pub reverse_every: Option<usize>,
}

impl TaskOptions {
    /// The task, which is the real subjects' own unless one is named.
    pub fn name(&self) -> TaskName {
        self.task.unwrap_or(Own)
    }

    /// Checks the settings, and fills in their defaults.
    pub fn rewards(&self) -> Result<Rewards> {
        let name = self.name();
        name.check_flags(&[
            ("--waits", !self.waits.is_empty(), &[Vi]),
            ("--drift", self.drift.is_some(), &[Diffusion, JumpDiffusion]),
            ("--jump-rate", self.jump_rate.is_some(), &[Changepoint, JumpDiffusion]),
            ("--jump-prior", !self.jump_prior.is_empty(), &[Changepoint, JumpDiffusion]),
            ("--chances", !self.chances.is_empty(), &[Bandit]),
            ("--reverse-every", self.reverse_every.is_some(), &[Bandit]),
        ])?;
        let unless = |task, default| if name == task { 0.0 } else { default };
        Ok(match name {
            Vi => Rewards::Intervals { longest_waits: pair("--waits", &self.waits, [20.0, 80.0], 0.001..=1e6)? },
            Diffusion | Changepoint | JumpDiffusion => Rewards::Wandering {
                drift: within("--drift", self.drift.unwrap_or(unless(Changepoint, 0.05)), &(0.0..=1e3))?,
                jump_rate: within("--jump-rate", self.jump_rate.unwrap_or(unless(Diffusion, 0.005)), &(0.0..=1e3))?,
                prior: pair("--jump-prior", &self.jump_prior, [1.0, 1.0], 0.001..=1e6)?,
            },
            Bandit => Rewards::Bandit {
                chances: pair("--chances", &self.chances, [0.8, 0.2], 0.0..=1.0)?,
                reverse_every: self.reverse_every.unwrap_or(50),
            },
            Beads | Ponds | Own => Rewards::Own,
        })
    }
}

fn pair(flag: &str, given: &[f64], default: [f64; 2], range: RangeInclusive<f64>) -> Result<[f64; 2]> {
    match *given {
        [] => Ok(default),
        [first, second] => Ok([within(flag, first, &range)?, within(flag, second, &range)?]),
        _ => refuse!("{flag} takes two values: write it as {flag} {},{}", default[0], default[1]),
    }
}
