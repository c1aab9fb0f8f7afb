//! Each command: which job it runs, and where the results go.

use std::io::Write;
use std::sync::Arc;

use anyhow::{Result, ensure};
use clap::CommandFactory;

use super::guarded::WithOut;
use super::long::{Long, Printed, merged};
use crate::data::read::ReadOptions;
use crate::engine::Monitor;
use crate::jobs::compare::{CompareOptions, compare};
use crate::jobs::fit::{FitOptions, fit_saving};
use crate::jobs::inspect::InspectOptions;
use crate::jobs::merge::{MergeOptions, Merged};
use crate::jobs::recover::{RecoverOptions, recover_saving};
use crate::jobs::sample::{SampleOptions, sample_saving};
use crate::jobs::score::{ScoreOptions, score};
use crate::jobs::setup::Setup;
use crate::jobs::simulate::SimulateOptions;
use crate::jobs::surface::SurfaceOptions;
use crate::jobs::sweep::{SweepOptions, sweep_saving};
use crate::jobs::trace::TraceOptions;
use crate::jobs::verify::{VerifyOptions, verify};
use crate::output;
use crate::output::merged::Presented;

#[derive(clap::Subcommand)]
pub enum Command {
    /// Find each subject's best parameters for each model, and compare the models
    Fit(Printed<Long<FitOptions>>),
    /// Draw from each model's posterior, with the subjects pooled, and compare the models by their evidence
    Sample(Printed<Long<SampleOptions>>),
    /// Score every point of a grid
    Sweep(Long<SweepOptions>),
    /// Put together the result of a job that ran with --shard
    Merge(Printed<MergeOptions>),
    /// Give the log-likelihood of each row of a table of parameters
    Score(WithOut<ScoreOptions>),
    /// Map the likelihood finely over one or two parameters
    Surface(WithOut<SurfaceOptions>),
    /// Give each step's values, weights, prediction errors and choice probabilities
    Trace(WithOut<TraceOptions>),
    /// Make synthetic subjects, as a table that `fit` reads
    Simulate(WithOut<SimulateOptions>),
    /// Refit simulated subjects, to see which parameters and models can be recovered
    Recover(Long<RecoverOptions>),
    /// Compare the models of earlier fits, and make their report
    Compare(Printed<WithOut<CompareOptions>>),
    /// Show how data files are read, or which flags they need
    Inspect(InspectOptions),
    /// Check this machine's GPU against the CPU reference
    Verify(VerifyOptions),
    /// Time this machine's CPU against its GPU
    Bench(super::bench::BenchCommand),
    /// List the devices that can be used
    Devices,
    /// List the models; with DATA, those that suit them; with a model's name, print its file
    Models(ReadOptions),
    /// Print a script that completes commands and flags in a shell
    Completions { shell: clap_complete::Shell },
}

impl Command {
    /// Whether it saves its work as it goes; `None` for a command that never can.
    pub(crate) fn can_resume(&self) -> Option<bool> {
        match self {
            Self::Fit(Printed { job: Long { saving, .. }, .. })
            | Self::Sample(Printed { job: Long { saving, .. }, .. })
            | Self::Sweep(Long { saving, .. })
            | Self::Recover(Long { saving, .. }) => Some(saving.out.is_some()),
            Self::Merge(_) => Some(true),
            _ => None,
        }
    }

    pub(crate) fn setup_mut(&mut self) -> Option<&mut Setup> {
        Some(match self {
            Self::Fit(printed) => &mut printed.job.options.setup,
            Self::Sample(printed) => &mut printed.job.options.setup,
            Self::Sweep(job) => &mut job.options.setup,
            Self::Score(job) => &mut job.options.setup,
            Self::Surface(job) => &mut job.options.setup,
            Self::Trace(job) => &mut job.options.setup,
            Self::Simulate(job) => &mut job.options.setup,
            Self::Recover(job) => &mut job.options.fit.setup,
            Self::Verify(options) => &mut options.setup,
            _ => return None,
        })
    }

    pub(super) fn run(&self, monitor: Arc<dyn Monitor>, stdout: &mut dyn Write) -> Result<()> {
        match self {
            Self::Fit(Printed { job, full }) => {
                print(job.run(fit_saving, Merged::Fit, monitor, summary(*full || job.saving.out.is_none()))?, stdout)?
            }
            Self::Sweep(job) => print(job.run(sweep_saving, Merged::Sweep, monitor, summary(true))?, stdout)?,
            Self::Merge(Printed { job, full }) => print(merged(job, monitor, summary(*full))?, stdout)?,
            Self::Sample(Printed { job, full }) => {
                let show = summary(*full || job.saving.out.is_none());
                print(job.run(sample_saving, Merged::Sample, monitor, show)?, stdout)?
            }
            Self::Score(job) => {
                let scores = job.run(monitor, score, output::score::write)?;
                if job.out.is_none() {
                    output::write_parts(stdout, |take| output::score::parts(&scores, take))?;
                }
            }
            Self::Surface(job) => super::likelihood::surface(job, monitor, stdout)?,
            Self::Trace(job) => super::likelihood::trace(job, monitor, stdout)?,
            Self::Simulate(job) => super::simulate::run(job, monitor, stdout)?,
            Self::Recover(job) => print(job.run(recover_saving, Merged::Recover, monitor, summary(true))?, stdout)?,
            Self::Compare(Printed { job, full }) => {
                write!(stdout, "{}", job.compared(monitor, compare, summary(*full || job.out.is_none()))?)?
            }
            Self::Inspect(options) => super::inspect::run(options, &*monitor, stdout)?,
            Self::Verify(options) => {
                let verification = verify(options, monitor)?;
                write!(stdout, "{}", output::machine::checks(&verification).aligned())?;
                let device = &verification.device;
                ensure!(
                    verification.checks.iter().all(|check| check.passed()),
                    "{device} disagrees with the CPU reference, through a fault of its driver or of mbefit: use \
                     --device cpu until a newer version of either passes"
                );
                writeln!(stdout, "\n{device} agrees with the CPU reference.")?;
            }
            Self::Bench(command) => command.run(monitor, stdout)?,
            Self::Completions { shell } => {
                // The generator panics on a closed pipe.
                let mut script = Vec::new();
                clap_complete::generate(*shell, &mut super::Arguments::command(), "mbefit", &mut script);
                stdout.write_all(&script)?;
            }
            Self::Devices => write!(stdout, "{}", output::machine::devices().aligned())?,
            Self::Models(read) => super::models::run(read, stdout)?,
        }
        Ok(())
    }
}

fn summary(is_full: bool) -> impl Fn(Presented) -> Result<String> {
    move |result| Ok(result.summary(is_full))
}

/// A shard has no summary.
fn print(summary: Option<String>, stdout: &mut dyn Write) -> Result<()> {
    Ok(stdout.write_all(summary.unwrap_or_default().as_bytes())?)
}
