//! The commands that save chunks as they go, and `merge`.

use std::path::Path;
use std::sync::Arc;

use anyhow::Result;

use crate::engine::Monitor;
use crate::jobs::chunked::{Outcome, Saving};
use crate::jobs::merge::{MergeOptions, Merged, merge};
use crate::jobs::settings::Recorded;
use crate::output::Guard;
use crate::output::merged::Presented;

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
    /// Runs the job, writes its folder if it has one, and gives what `show` makes of the result. A shard has none.
    pub(crate) fn run<T, Shown>(
        &self,
        job: impl FnOnce(&Options, &Saving, Arc<dyn Monitor>) -> Result<Outcome<T>>,
        kind: fn(T) -> Merged,
        monitor: Arc<dyn Monitor>,
        show: impl FnOnce(Presented) -> Result<Shown>,
    ) -> Result<Option<Shown>> {
        let out = self.saving.out.as_deref();
        let take = |out| Guard::take(out, Options::COMMAND, self.options.sources(), self.saving.shard.is_some());
        let _guard = out.map(take).transpose()?;
        publish(job(&self.options, &self.saving, monitor.clone())?.map(kind), out, &*monitor, show)
    }
}

pub(crate) fn merged<Shown>(
    options: &MergeOptions,
    monitor: Arc<dyn Monitor>,
    show: impl FnOnce(Presented) -> Result<Shown>,
) -> Result<Option<Shown>> {
    let _guard = Guard::take_to_merge(&options.folder)?;
    publish(merge(options, monitor.clone())?, Some(&options.folder), &*monitor, show)
}

fn publish<Shown>(
    mut outcome: Outcome<Merged>,
    out: Option<&Path>,
    monitor: &dyn Monitor,
    show: impl FnOnce(Presented) -> Result<Shown>,
) -> Result<Option<Shown>> {
    let result = outcome.lend(Presented::new).publish(Presented::write)?;
    if let Some(out) = out.filter(|_| result.is_some()) {
        monitor.note(&format!("Results are in {}", out.display()));
    }
    result.map(show).transpose()
}
