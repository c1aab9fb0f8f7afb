//! The `bench` command.

use std::io::Write;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;

use crate::engine::Monitor;
use crate::jobs::bench::{BenchOptions, bench};
use crate::jobs::settings::Sources;
use crate::output::{self, Guard};

#[derive(clap::Args)]
pub struct BenchCommand {
    /// Print JSON, with every batch's time
    #[arg(long)]
    json: bool,
    /// The folder for bench.json and the plot bench.svg
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    #[command(flatten)]
    options: BenchOptions,
}

impl BenchCommand {
    pub(super) fn run(&self, monitor: Arc<dyn Monitor>, stdout: &mut dyn Write) -> Result<()> {
        let guard = self.out.as_deref().map(|out| Guard::take(out, "bench", Sources::default(), false)).transpose()?;
        guard.iter().try_for_each(|guard| guard.check_no_other_job("bench", &Value::Null, Sources::default()))?;
        let bench = bench(&self.options, monitor)?;
        self.out.as_deref().map(|out| output::bench::write(&bench, out)).transpose()?;
        let text =
            if self.json { serde_json::to_string_pretty(&bench)? + "\n" } else { output::bench::summary(&bench) };
        Ok(stdout.write_all(text.as_bytes())?)
    }
}
