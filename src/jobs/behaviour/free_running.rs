//! What a fitted model does when it meets the task by itself, on the subject's trials.

use anyhow::Result;
use rayon::prelude::*;

use super::Fitted;
use crate::data::{Subject, Task};
use crate::model::Model;
use crate::simulate::{Impossible, Key, Player, Rewards, Simulated, TaskOptions, play};

/// Runs for a curve over time, which is drawn where the task is named, and for the measures of behaviour alone.
const RUNS_FOR_CURVES: u64 = 24;
const RUNS: u64 = 8;
/// A filter without parameters runs once in a whole fit, so each further run costs as much as the fit did.
const COSTLY_RUNS: u64 = 2;

#[derive(Clone, Copy)]
pub struct FreeRunning {
    /// Those of the task that the user named, if any.
    rewards: Option<Rewards>,
    pub has_curves: bool,
}

impl FreeRunning {
    pub fn new(options: &TaskOptions, data: Task) -> Result<Self> {
        let rewards = options.rewards()?;
        options.name().check_data(data)?;
        Ok(Self { rewards: options.task.map(|_| rewards), has_curves: false })
    }

    /// These runs with a curve over time, if the task is named.
    pub fn with_curves(self) -> Self {
        Self { has_curves: self.rewards.is_some(), ..self }
    }

    /// Whether each run meets other rates of reward.
    pub fn draws_rates(&self) -> bool {
        matches!(self.rewards, Some(Rewards::Wandering { .. }))
    }

    /// Whether what each response would have earned has any source but the subject's own outcomes.
    pub fn may_know_outcomes(&self, model: &Model, subject: &Subject) -> bool {
        let columns = model.file().into_iter().flat_map(|compiled| &compiled.source.file.columns);
        let is_logged = subject.variable("chance_1").is_some() && subject.variable("reward").is_none();
        self.rewards.is_some_and(|rewards| rewards != Rewards::Own)
            || is_logged
            || columns.into_iter().any(|column| column.is_made && !column.is_response)
    }

    /// Whether the runs' rates of reward are those that the subject met.
    pub fn follows_schedule(&self) -> bool {
        matches!(self.rewards, Some(Rewards::Bandit { .. }))
    }

    pub fn method(&self) -> Option<String> {
        self.rewards.map(|_| {
            format!(
                "Free-running predictions are the mean of {RUNS_FOR_CURVES} simulations of each fitted model \
                 ({COSTLY_RUNS} with the volatility filter), which made its own choices and earned its own rewards at \
                 the subject's press times."
            )
        })
    }

    /// What `keep` takes from each run. All models meet the same random numbers.
    pub fn runs<T: Send>(
        &self,
        subject: &Subject,
        Fitted { model, vectors, variant }: Fitted,
        keep: impl Fn(Simulated) -> T + Sync,
    ) -> Result<Vec<T>> {
        let count = match self.has_curves {
            _ if model.experts().any(|expert| expert.parameters().is_empty()) => COSTLY_RUNS,
            true => RUNS_FOR_CURVES,
            false => RUNS,
        };
        let rewards = self.rewards.unwrap_or(Rewards::Own).as_met_by(subject);
        let run = |replicate: u64| {
            let key = Key { seed: variant.seed, series: format!("free-running {}", subject.title()), replicate };
            let vector = &vectors[replicate as usize % vectors.len()];
            match play(subject, &rewards, Player { model, vector, variant }, &key) {
                // What was possible with the subject's own outcomes need not be with others, and no fit may fail over a
                // check that was not asked for.
                Err(error) if error.is::<Impossible>() || self.rewards.is_none() => None,
                run => Some(run.map(&keep)),
            }
        };
        (0..count).into_par_iter().filter_map(run).collect()
    }
}
