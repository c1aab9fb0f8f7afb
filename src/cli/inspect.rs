//! `inspect`. With `--tidy` the table takes standard output, and the summary becomes a note.

use std::io::Write;

use anyhow::Result;

use crate::data::write_tidy;
use crate::engine::Monitor;
use crate::jobs::inspect::{InspectOptions, inspect};
use crate::output;

pub fn run(options: &InspectOptions, monitor: &dyn Monitor, stdout: &mut dyn Write) -> Result<()> {
    let inspection = inspect(options)?;
    if options.tidy {
        monitor.note(&inspection.dataset.summary.to_string());
        write_tidy(&inspection.dataset.subjects, stdout)
    } else {
        Ok(write!(stdout, "{}", output::inspect::text(&inspection))?)
    }
}
