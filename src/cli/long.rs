//! The commands that save chunks as they go, and `merge`.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use crate::engine::Monitor;
use crate::jobs::chunked::{Outcome, Saving};
use crate::jobs::merge::{MergeOptions, Merged, merge};
use crate::output;

/// A job that can resume, and run in shards.
#[derive(clap::Args)]
pub struct Long<Options: clap::Args> {
    #[command(flatten)]
    pub options: Options,
    #[command(flatten)]
    pub saving: Saving,
}

impl<Options: clap::Args> Long<Options> {
    pub(super) fn run<T>(
        &self,
        job: fn(&Options, &Saving, Arc<dyn Monitor>) -> Result<Outcome<T>>,
        kind: fn(T) -> Merged,
        monitor: Arc<dyn Monitor>,
        stdout: &mut dyn Write,
    ) -> Result<()> {
        let out = self.saving.out.as_deref();
        out.map(output::check_writable).transpose()?;
        publish(job(&self.options, &self.saving, monitor.clone())?.map(kind), out, &*monitor, stdout)
    }
}

pub(super) fn run_merge(options: &MergeOptions, monitor: Arc<dyn Monitor>, stdout: &mut dyn Write) -> Result<()> {
    publish(merge(options, monitor.clone())?, Some(&options.folder), &*monitor, stdout)
}

fn publish(outcome: Outcome<Merged>, out: Option<&Path>, monitor: &dyn Monitor, stdout: &mut dyn Write) -> Result<()> {
    let Some(result) = outcome.publish(output::merged::write)? else { return Ok(()) };
    if let Some(out) = out {
        monitor.note(&format!("Results are in {}", out.display()));
    }
    Ok(write!(stdout, "{}", output::merged::summary(&result))?)
}
