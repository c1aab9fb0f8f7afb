//! Where a result's tables and figures go: into a folder, or into a caller's memory.

use std::io::{self, Write};

use anyhow::Result;
use serde::Serialize;

use super::Table;
use crate::data::{Subject, write_tidy};
use crate::jobs::study::{RECORD, Run};

/// Takes the parts of a long table in order. All have the same columns, and there is at least one.
pub type TakePart<'a> = &'a mut dyn FnMut(&Table) -> Result<()>;

pub trait Files {
    /// Adds the file `name`, which may lie in a subfolder, with what `contents` writes.
    fn write(&mut self, name: &str, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()>;

    /// Adds a table that `make` hands over a part at a time.
    fn parts(&mut self, name: &str, make: impl FnOnce(TakePart) -> Result<()>) -> Result<()> {
        // Making the parts may fail in ways of its own, such as by being interrupted, and those must keep their type.
        let mut outcome = Ok(());
        let written = self.write(name, |file| {
            outcome = write_parts(file, make);
            Ok(())
        });
        outcome
            .map_err(|error| error.context(format!("cannot write {name}; earlier results are unchanged")))
            .and(written)
    }

    fn csv(&mut self, name: &str, table: &Table) -> Result<()> {
        self.write(name, |file| table.write_csv(file))
    }

    /// Adds subjects as the tidy table.
    fn tidy(&mut self, name: &str, subjects: &[Subject]) -> Result<()> {
        self.write(name, |file| write_tidy(subjects, file).map_err(io::Error::other))
    }

    fn text(&mut self, name: &str, text: &str) -> Result<()> {
        self.write(name, |file| file.write_all(text.as_bytes()))
    }

    /// Adds indented JSON.
    fn json(&mut self, name: &str, value: &impl Serialize) -> Result<()> {
        self.text(name, &(serde_json::to_string_pretty(value)? + "\n"))
    }

    /// Adds the result's record, which must be its last file.
    fn record(&mut self, run: &Run) -> Result<()> {
        self.json(RECORD, run)
    }
}

/// Writes the parts that `make` hands over as one CSV table.
pub fn write_parts(to: &mut dyn Write, make: impl FnOnce(TakePart) -> Result<()>) -> Result<()> {
    let mut is_first = true;
    make(&mut |part| Ok(if std::mem::take(&mut is_first) { part.write_csv(to) } else { part.append_csv(to) }?))
}
