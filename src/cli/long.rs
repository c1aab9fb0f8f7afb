//! The commands that save chunks as they go, and `merge`.

use std::io::Write;
use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use crate::engine::Monitor;
use crate::jobs::chunked::{Outcome, Saving};
use crate::jobs::merge::{MergeOptions, Merged, merge};
use crate::jobs::settings::Recorded;
use crate::output::{self, Guard};

/// A job that can resume, and run in shards.
#[derive(clap::Args)]
pub struct Long<Options: clap::Args> {
    #[command(flatten)]
    pub options: Options,
    #[command(flatten)]
    pub saving: Saving,
}

/// A command whose result is a study.
#[derive(clap::Args)]
pub struct Printed<Job: clap::Args> {
    #[command(flatten)]
    pub job: Job,
    /// Print the whole tables, as is done without --out, and not only the findings
    #[arg(long, help_heading = None::<&str>)]
    pub full: bool,
}

impl<Options: clap::Args + Recorded> Long<Options> {
    /// Runs the job, and writes its folder if it has one. A shard has no result.
    pub(crate) fn result<T>(
        &self,
        job: impl FnOnce(&Options, &Saving, Arc<dyn Monitor>) -> Result<Outcome<T>>,
        kind: fn(T) -> Merged,
        monitor: Arc<dyn Monitor>,
    ) -> Result<Option<Merged>> {
        let out = self.saving.out.as_deref();
        let take = |out| Guard::take(out, Options::COMMAND, self.options.sources(), self.saving.shard.is_some());
        let _guard = out.map(take).transpose()?;
        publish(job(&self.options, &self.saving, monitor.clone())?.map(kind), out, &*monitor)
    }
}

pub(crate) fn merged(options: &MergeOptions, monitor: Arc<dyn Monitor>) -> Result<Option<Merged>> {
    let _guard = Guard::take_to_merge(&options.folder)?;
    publish(merge(options, monitor.clone())?, Some(&options.folder), &*monitor)
}

fn publish(outcome: Outcome<Merged>, out: Option<&Path>, monitor: &dyn Monitor) -> Result<Option<Merged>> {
    let result = outcome.publish(output::merged::write)?;
    if let Some(out) = out.filter(|_| result.is_some()) {
        monitor.note(&format!("Results are in {}", out.display()));
    }
    Ok(result)
}

pub(super) fn print(result: Option<Merged>, is_full: bool, stdout: &mut dyn Write) -> Result<()> {
    Ok(result.iter().try_for_each(|result| write!(stdout, "{}", output::merged::summary(result, is_full)))?)
}
