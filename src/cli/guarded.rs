//! Runs a job that saves no chunks under the guard of its folder.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use crate::engine::Monitor;
use crate::jobs::compare::CompareOptions;
use crate::jobs::settings::Recorded;
use crate::jobs::study::{Findings, Run, Study};
use crate::jobs::{score, simulate, surface, trace};
use crate::output::Guard;
use crate::output::merged::Presented;

/// A job whose results can go to a folder.
#[derive(clap::Args)]
pub struct WithOut<Options: clap::Args> {
    /// The folder for the results; without it they are only printed
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Replace another job's result in the folder
    #[arg(long)]
    pub overwrite: bool,
    #[command(flatten)]
    pub options: Options,
}

/// A job's result, which holds its record.
pub trait HasRecord {
    fn record(&self) -> &Run;
}

macro_rules! has_record {
    ($($output:ty),*) => {
        $(impl HasRecord for $output {
            fn record(&self) -> &Run {
                &self.run
            }
        })*
    };
}

has_record!(Study, score::Scores, simulate::Simulation, surface::Surfaces, trace::Traces);

impl<Options: clap::Args + Recorded> WithOut<Options> {
    /// Runs the job once its folder is known to take the result, and writes that there.
    pub(crate) fn run<T: HasRecord>(
        &self,
        monitor: Arc<dyn Monitor>,
        job: impl FnOnce(&Options, Arc<dyn Monitor>) -> Result<T>,
        write: impl FnOnce(&T, &Path) -> Result<()>,
    ) -> Result<T> {
        let Some(out) = &self.out else { return job(&self.options, monitor) };
        let sources = self.options.sources();
        let guard = Guard::take(out, Options::COMMAND, sources, false)?;
        sources.read.map_or(Ok(()), |data| guard.check_data(Options::COMMAND, data))?;
        if !self.overwrite {
            guard.check_no_other_job(Options::COMMAND, &serde_json::to_value(&self.options)?, sources)?;
        }
        let results = job(&self.options, monitor.clone())?;
        if !self.overwrite {
            guard.check_record(results.record())?;
        }
        write(&results, out)?;
        monitor.note(&format!("Results are in {}", out.display()));
        Ok(results)
    }
}

impl WithOut<CompareOptions> {
    /// As [`WithOut::run`], and gives what `show` makes of the findings.
    pub(crate) fn compared<Shown>(
        &self,
        monitor: Arc<dyn Monitor>,
        job: impl FnOnce(&CompareOptions, Arc<dyn Monitor>) -> Result<Study>,
        show: impl Fn(Presented) -> Result<Shown>,
    ) -> Result<Shown> {
        let mut shown = None;
        let study = self.run(monitor, job, |study, out| {
            let result = Presented::Fit(Findings::new(study));
            result.write(out).map(|()| shown = Some(show(result)))
        })?;
        shown.unwrap_or_else(|| show(Presented::Fit(Findings::new(&study))))
    }
}
