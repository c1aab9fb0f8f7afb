//! Draws from the posterior of many subjects' parameters, given only batches of log-likelihoods.
//!
//! Everything here is on the scale z, where a parameter's prior is a standard normal. With pooling,
//!
//! ```text
//! z[subject] ~ Normal(centre[group] + slopes·scores[subject], spread)
//! centre, slope ~ Normal(0, 1)    spread ~ half-t(3, 0, Settings::spread)
//! ```
//!
//! Each subject's likelihood is approximated by a mixture of Gaussians, first by annealing and then from the chains'
//! own draws. The mixture shapes every proposal, and the true likelihood accepts or rejects it, so a poor mixture
//! costs time and no accuracy.

mod again;
mod anneal;
mod chains;
pub mod diagnostics;
mod evidence;
mod lead;
mod mixture;
mod normal;
mod population;
mod posterior;
mod regression;
mod sampled;
mod sampler;
mod select;
mod together;

use anyhow::Result;
pub use evidence::LogEvidence;
pub use posterior::Posterior;
pub use sampled::{Sampled, Standard, Summaries};
pub use sampler::{Sampler, kept_draws};
use serde::{Deserialize, Serialize};

/// With more chains, an R-hat of 1.01 would need a larger sample: it is about 1 + chains / ESS.
pub const CHAINS: usize = 8;

/// Vectors of one subject, one after another.
#[derive(Clone, Copy)]
pub struct Batch<'a> {
    pub subject: usize,
    pub z: &'a [f64],
}

/// A model and its data.
pub trait Likelihood: Sync {
    /// The log-likelihood of each vector of each batch, or −∞ where it is impossible.
    fn score(&self, batches: &[Batch]) -> Result<Vec<Vec<f64>>>;

    /// What a parameter is at `z`. It must rise with `z`.
    fn value(&self, parameter: usize, z: f64) -> f64;
}

/// A subject, as the sampler knows it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Member {
    /// Keys its random numbers, so that without pooling its draws do not depend on who else is sampled.
    pub name: String,
    /// Counted from 0, with none left out.
    pub group: usize,
    /// One for each slope.
    pub scores: Vec<f64>,
    /// Its log-likelihood is divided by this.
    pub variance_ratio: f64,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Settings {
    pub parameters: usize,
    pub seed: u64,
    pub pooled: bool,
    /// The scale of the spreads' prior.
    pub spread: f64,
    /// Proposals of a chain in one batch: as many as the scorer takes for little more than the price of one.
    pub tries: usize,
    /// The bulk and tail ESS that centres and spreads must reach, or without pooling the subjects' parameters.
    pub ess: usize,
    /// Iterations of each chain after warm-up, at which sampling stops whatever the diagnostics say.
    pub most_iterations: usize,
}
