//! A result folder in memory.

use std::io::{self, Write};

use anyhow::Result;
use pyo3::prelude::*;

use super::columns::Column;
use crate::data::{Subject, original_text, write_tidy};
use crate::output::{Cell, Files, Table, TakePart};

#[derive(Default, IntoPyObject)]
pub struct Gathered {
    /// What the command would print.
    summary: String,
    tables: Vec<(String, Vec<Column>)>,
    files: Vec<(String, Vec<u8>)>,
}

impl Gathered {
    pub fn new(summary: String, add: impl FnOnce(&mut Self) -> Result<()>) -> Result<Self> {
        let mut gathered = Self { summary, ..Self::default() };
        add(&mut gathered)?;
        Ok(gathered)
    }
}

impl Files for Gathered {
    fn write(&mut self, name: &str, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        // The arrays of `--keep-all` may not fit in memory, and are always on disk.
        if !name.ends_with(".npy") {
            let mut bytes = Vec::new();
            contents(&mut bytes)?;
            self.files.push((name.into(), bytes));
        }
        Ok(())
    }

    fn parts(&mut self, name: &str, make: impl FnOnce(TakePart) -> Result<()>) -> Result<()> {
        let mut columns = Vec::new();
        make(&mut |part| {
            if columns.is_empty() {
                columns = part.columns().iter().map(|name| Column::named(name)).collect();
            }
            for row in part.rows() {
                columns.iter_mut().zip(row).for_each(|(column, cell)| column.push(cell));
            }
            Ok(())
        })?;
        self.tables.push((name.into(), columns));
        Ok(())
    }

    fn csv(&mut self, name: &str, table: &Table) -> Result<()> {
        self.parts(name, |take| take(table))
    }

    fn tidy(&mut self, name: &str, subjects: &[Subject]) -> Result<()> {
        let mut bytes = Vec::new();
        write_tidy(subjects, &mut bytes)?;
        let mut reader = csv::Reader::from_reader(&*bytes);
        let header = reader.headers()?.clone();
        let mut columns: Vec<_> = header.iter().map(|name| Column::named(original_text(name))).collect();
        for record in reader.records() {
            for ((column, name), text) in columns.iter_mut().zip(&header).zip(&record?) {
                let number = match name {
                    "phase" | "reward" | "belief_reset" => text.parse().ok().map(Cell::Integer),
                    "time" | "estimate" | "ratio" => text.parse().ok().map(Cell::Float),
                    _ => None,
                };
                column.push(&number.unwrap_or_else(|| original_text(text).into()));
            }
        }
        self.tables.push((name.into(), columns));
        Ok(())
    }
}
