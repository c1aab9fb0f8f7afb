//! Settings that change what models compute, and are not fitted.

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::{Model, Tuned, named_value};
use crate::data::{Subject, Task};
use crate::error::within;
use crate::refuse;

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

impl Evidence {
    pub fn name(self) -> &'static str {
        match self {
            Self::Average => "average",
            Self::Sum => "sum",
        }
    }
}

/// Settings that change what models compute, and are not fitted.
#[derive(clap::Args, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
#[command(next_help_heading = "Models")]
pub struct Variant {
    /// How the mixture accumulates each expert's log-likelihood
    #[arg(long, value_enum, default_value_t)]
    pub evidence: Evidence,
    /// Model when presses come as well: each second without a press is a choice to rest
    #[arg(long)]
    pub timing: bool,
    /// Belief in each source before a block's first draw, such as 1/3,2/3, for the ponds models [default: equal]
    #[arg(long, value_name = "P1,P2", value_delimiter = ',', value_parser = prior_share)]
    pub prior: Vec<f64>,
    /// Give a parameter its own value for each label of a column, while beliefs carry on
    #[arg(long, value_name = "NAME=COLUMN", value_delimiter = ',')]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub vary: Vec<String>,
    /// Seed of everything random
    #[arg(long, default_value_t = Self::default().seed, value_name = "N")]
    pub seed: u64,
    /// Runs over which a model with particles is averaged, rounded up to a multiple of 32 [default: 512; `fit` takes
    /// as many as each subject needs]
    #[arg(long, value_name = "N")]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicates: Option<u32>,
}

/// Replicates are run this many at a time.
pub const BATCH_REPLICATES: u32 = 32;
pub const MOST_REPLICATES: u32 = 1 << 16;
const DEFAULT_REPLICATES: u32 = 512;

fn prior_share(text: &str) -> Result<f64, &'static str> {
    let (above, below) = text.split_once('/').unwrap_or((text, "1"));
    let share = above.trim().parse().and_then(|above: f64| Ok(above / below.trim().parse::<f64>()?));
    share.map_err(|_| "write a number such as 0.25, or a fraction such as 1/3")
}

impl Variant {
    /// Refuses what no model could take.
    pub fn check(&self) -> Result<()> {
        within("--replicates", self.replicates.unwrap_or(DEFAULT_REPLICATES), &(1..=MOST_REPLICATES)).map(drop)
    }

    /// How many runs a sampling expert averages.
    pub fn replicates(&self) -> u32 {
        self.replicates.unwrap_or(DEFAULT_REPLICATES).next_multiple_of(BATCH_REPLICATES)
    }

    pub fn with_replicates(&self, replicates: u32) -> Self {
        Self { replicates: Some(replicates), ..self.clone() }
    }

    /// Each parameter that `--vary` names, and its column.
    pub fn conditions(&self) -> Result<Vec<(&str, &str)>> {
        let all = self.vary.iter().map(|text| named_value("--vary", text)).collect::<Result<Vec<_>>>()?;
        if let Some(at) = (0..all.len()).find(|&at| all[..at].iter().any(|earlier| earlier.0 == all[at].0)) {
            refuse!("--vary names {} twice: give it one column, which may hold each combination of two", all[at].0);
        }
        Ok(all)
    }

    /// Refuses a `--prior` that does not suit so many sources.
    pub(super) fn check_prior(&self, sources: usize) -> Result<()> {
        if !self.prior.is_empty() && self.prior.len() != sources {
            refuse!("--prior needs a number for each of the {sources} sources, and has {}", self.prior.len());
        }
        if let Some(share) = self.prior.iter().find(|share| !(1e-30..=1e30).contains(*share)) {
            refuse!("--prior cannot hold {share}: give each source a share above 0, from 1e-30 to 1e30");
        }
        Ok(())
    }

    /// The form that a run's models take under these settings. A setting that would do nothing is refused.
    pub fn apply(&self, models: &[Model], subject: &Subject) -> Result<Vec<Model>> {
        if !self.prior.is_empty() {
            let takes_prior = |model: &Model| model.file().is_some_and(|compiled| compiled.source.file.calls("prior"));
            if !models.iter().any(takes_prior) {
                refuse!("--prior is for the ponds models, and this run has none: leave it out");
            }
        }
        models.iter().map(|model| self.form(model, subject)).collect()
    }

    pub fn form(&self, model: &Model, subject: &Subject) -> Result<Model> {
        match model.tuned().and_then(Tuned::timed) {
            _ if !self.timing => Ok(model.clone()),
            Some(timed) => Ok(timed.into()),
            None if subject.task != Task::Presses => refuse!("{}", super::timing::NEEDS_PRESSES),
            None => refuse!(
                "--timing is for the built-in models of two levers without lapses or --vary, and {} is none: leave it out",
                model.name
            ),
        }
    }
}
