//! Runs a parsed command with data frames in place of its files.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::Frames;
use super::columns::to_csv;
use super::gathered::Gathered;
use crate::cli::{Command, long};
use crate::data::read::{InMemory, ReadOptions, Table};
use crate::engine::Monitor;
use crate::jobs::merge::Merged;
use crate::jobs::study::Study;
use crate::jobs::{compare, fit, inspect, recover, sample, score, simulate, surface, sweep, trace};
use crate::output::merged::Presented;
use crate::output::{self, Cell, Files};

/// The name that stands for a fit's folder, and the contents of its study file.
pub type Stored = (PathBuf, String);

/// The data frames of each keyword, as files.
pub struct Given(HashMap<String, Vec<InMemory>>);

impl Given {
    pub fn new(frames: Frames) -> Result<Self> {
        let mut files: HashMap<_, Vec<_>> = HashMap::new();
        for (keyword, frames) in frames {
            // A blank row would be passed over, and the vectors after it would get other numbers.
            let empty = if keyword == "vectors" { "NaN".into() } else { Cell::Empty };
            for (name, columns) in frames {
                files.entry(keyword.clone()).or_default().push(InMemory::new(&name, to_csv(&columns, &empty)?));
            }
        }
        Ok(Self(files))
    }

    pub fn add_to(&self, read: &mut ReadOptions) {
        read.in_memory = self.0.get("data").cloned().unwrap_or_default();
        read.subject_table_in_memory = self.0.get("subject_table").map(|files| files[0].clone());
    }

    fn table(&self, keyword: &str, path: &PathBuf) -> Result<Table> {
        self.0
            .get(keyword)
            .map_or_else(|| Table::open(path), |files| Table::from_bytes(&files[0].name, &files[0].bytes))
    }

    fn params(&self, path: &Option<PathBuf>) -> Result<Option<Table>> {
        path.as_ref().map(|path| self.table("params", path)).transpose()
    }
}

/// A shard has no result, and gives no tables.
pub fn run(mut command: Command, given: &Given, studies: Vec<Stored>, monitor: Arc<dyn Monitor>) -> Result<Gathered> {
    if let Some(setup) = command.setup_mut() {
        given.add_to(&mut setup.read);
    }
    match command {
        Command::Inspect(mut options) => {
            given.add_to(&mut options.read);
            let inspection = inspect::inspect(&options)?;
            monitor.note(output::inspect::text(&inspection).trim_end());
            Gathered::new(String::new(), |files| files.tidy("data.csv", &inspection.dataset.subjects))
        }
        Command::Fit(long::Printed { job, .. }) => {
            Ok(job.run(fit::fit_saving, Merged::Fit, monitor, gather)?.unwrap_or_default())
        }
        Command::Sample(long::Printed { job, .. }) => {
            Ok(job.run(sample::sample_saving, Merged::Sample, monitor, gather)?.unwrap_or_default())
        }
        Command::Sweep(job) => Ok(job.run(sweep::sweep_saving, Merged::Sweep, monitor, gather)?.unwrap_or_default()),
        Command::Recover(job) => {
            let params = given.params(&job.options.cohort.params)?;
            let run =
                |options: &_, saving: &_, monitor| recover::recover_table(options, params.as_ref(), saving, monitor);
            Ok(job.run(run, Merged::Recover, monitor, gather)?.unwrap_or_default())
        }
        Command::Merge(options) => Ok(long::merged(&options.job, monitor, gather)?.unwrap_or_default()),
        Command::Compare(long::Printed { job, .. }) => {
            let run = |options: &compare::CompareOptions, monitor: Arc<dyn Monitor>| {
                let read = |folder: &PathBuf| match studies.iter().find(|(name, _)| name == folder) {
                    Some((_, text)) => Study::parse(text.as_bytes(), folder),
                    None => Study::read(folder),
                };
                compare::compare_with(options, read, &*monitor)
            };
            job.compared(monitor, run, gather)
        }
        Command::Score(job) => {
            let vectors = given.table("vectors", &job.options.vectors)?;
            let run = |options: &_, monitor| score::score_table(options, &vectors, monitor);
            let scores = job.run(monitor, run, output::score::write)?;
            Gathered::new(String::new(), |files| output::score::add(&scores, files))
        }
        Command::Trace(job) => {
            let params = given.table("params", &job.options.params)?;
            let run = |options: &_, monitor| trace::trace_table(options, &params, monitor);
            let traces = job.run(monitor, run, output::trace::write)?;
            Gathered::new(String::new(), |files| output::trace::add(&traces, files))
        }
        Command::Surface(job) => {
            let params = given.params(&job.options.params)?;
            let run = |options: &_, monitor| surface::surface_table(options, params.as_ref(), monitor);
            let surfaces = job.run(monitor, run, output::surface::write)?;
            let summary = output::surface::optima(&surfaces).without(|_| false).aligned();
            Gathered::new(summary, |files| output::surface::add(&surfaces, files))
        }
        Command::Simulate(job) => {
            let params = given.params(&job.options.cohort.params)?;
            let run = |options: &_, monitor| simulate::simulate_table(options, params.as_ref(), monitor);
            let simulation = job.run(monitor, run, output::simulate::write)?;
            Gathered::new(output::simulate::summary(&simulation), |files| output::simulate::add(&simulation, files))
        }
        _ => bail!("this command has no Python function"),
    }
}

fn gather(result: Presented) -> Result<Gathered> {
    Gathered::new(result.summary(false), |files| result.add(files))
}
