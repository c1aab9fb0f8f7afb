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
        job: impl FnOnce(&Options, &Saving, Arc<dyn Monitor>) -> Result<Outcome<T>>,
        kind: fn(T) -> Merged,
        monitor: Arc<dyn Monitor>,
        stdout: &mut dyn Write,
    ) -> Result<()> {
        print(self.result(job, kind, monitor)?, stdout)
    }

    /// Runs the job, and writes its folder if it has one. A shard has no result.
    pub(crate) fn result<T>(
        &self,
        job: impl FnOnce(&Options, &Saving, Arc<dyn Monitor>) -> Result<Outcome<T>>,
        kind: fn(T) -> Merged,
        monitor: Arc<dyn Monitor>,
    ) -> Result<Option<Merged>> {
        let out = self.saving.out.as_deref();
        out.map(output::check_writable).transpose()?;
        publish(job(&self.options, &self.saving, monitor.clone())?.map(kind), out, &*monitor)
    }
}

pub(super) fn run_merge(options: &MergeOptions, monitor: Arc<dyn Monitor>, stdout: &mut dyn Write) -> Result<()> {
    print(merged(options, monitor)?, stdout)
}

pub(crate) fn merged(options: &MergeOptions, monitor: Arc<dyn Monitor>) -> Result<Option<Merged>> {
    publish(merge(options, monitor.clone())?, Some(&options.folder), &*monitor)
}

fn publish(outcome: Outcome<Merged>, out: Option<&Path>, monitor: &dyn Monitor) -> Result<Option<Merged>> {
    let result = outcome.publish(output::merged::write)?;
    if let Some(out) = out.filter(|_| result.is_some()) {
        monitor.note(&format!("Results are in {}", out.display()));
    }
    Ok(result)
}

fn print(result: Option<Merged>, stdout: &mut dyn Write) -> Result<()> {
    Ok(result.iter().try_for_each(|result| write!(stdout, "{}", output::merged::summary(result)))?)
}
