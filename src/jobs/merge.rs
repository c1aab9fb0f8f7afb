//! `merge`: the result of a job that ran in shards.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;

use super::chunked::{Outcome, Store};
use super::fit::FitPlan;
use super::recover::{Design, Recovery, Studies};
use super::sample::{Posteriors, SamplePlan};
use super::study::Study;
use super::sweep::{Sweep, SweepPlan};
use crate::engine::Monitor;
use crate::refuse;

/// The commands that save chunks.
pub(super) const COMMANDS: [&str; 4] = ["sweep", "fit", "recover", "sample"];

#[derive(clap::Args, Clone, Debug, Default)]
pub struct MergeOptions {
    /// The --out folder of the shards, where the result goes too
    #[arg(value_name = "DIR")]
    pub folder: PathBuf,
    /// Replace a result that another job has put in the folder since the shards began
    #[arg(long)]
    pub overwrite: bool,
}

/// The result of any job that saves chunks.
pub enum Merged {
    Sweep(Sweep),
    Fit(Study),
    Recover(Recovery),
    Sample(Posteriors),
}

pub fn merge(options: &MergeOptions, monitor: Arc<dyn Monitor>) -> Result<Outcome<Merged>> {
    let store = Store::open(&options.folder, options.overwrite)?;
    Ok(match store.command() {
        "sweep" => store.merge::<SweepPlan>(monitor)?.map(Merged::Sweep),
        "fit" => store.merge::<FitPlan>(monitor)?.map(Merged::Fit),
        "sample" => store.merge::<SamplePlan>(monitor)?.map(Merged::Sample),
        "recover" if store.plan::<Design>()?.is_sampled => store.merge::<Studies>(monitor)?.map(Merged::Recover),
        "recover" => store.merge::<Design>(monitor)?.map(Merged::Recover),
        other => refuse!("this mbefit cannot merge a job of `{other}`. Use the one that ran the shards."),
    })
}
