//! What `score` writes.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Result;

use super::{Cell, Folder, Table};
use crate::data::Subject;
use crate::jobs::score::Scores;
use crate::row;

/// An empty table whose columns are `subject`, any `--by` columns, and then `rest`.
pub(super) fn by_subject<'a>(subjects: &'a [Subject], rest: impl IntoIterator<Item = &'a str>) -> Table {
    Table::new(["subject"].into_iter().chain(subjects[0].by.iter().map(|(column, _)| column.as_str())).chain(rest))
}

/// A row of a [`by_subject`] table.
pub(super) fn subject_row(subject: &Subject, rest: Vec<Cell>) -> Vec<Cell> {
    [&subject.name].into_iter().chain(subject.by.iter().map(|(_, value)| value)).map(Cell::from).chain(rest).collect()
}

/// The rows from `first` on, as many as there are `logliks`.
pub fn table(scores: &Scores, first: usize, logliks: &[f64]) -> Table {
    let mut table = by_subject(&scores.subjects, ["model", "vector", "loglik"]);
    for (index, &loglik) in (first..).zip(logliks) {
        let (pair, vector) = (index / scores.vectors, index % scores.vectors + 1);
        let (subject, model) =
            (&scores.subjects[pair / scores.models.len()], scores.models[pair % scores.models.len()]);
        table.push(subject_row(subject, row![model, vector, loglik]));
    }
    table
}

pub fn write_csv(scores: &Scores, to: &mut dyn Write) -> io::Result<()> {
    const ROWS_AT_ONCE: usize = 4096;
    table(scores, 0, &[]).write_csv(to)?;
    let mut parts = scores.logliks.chunks(ROWS_AT_ONCE).enumerate();
    parts.try_for_each(|(part, logliks)| table(scores, part * ROWS_AT_ONCE, logliks).append_csv(to))
}

pub fn write(scores: &Scores, path: &Path) -> Result<()> {
    let mut folder = Folder::stage(path, "score")?;
    folder.write("scores.csv", |file| write_csv(scores, file))?;
    folder.json("run.json", &scores.run)?;
    folder.commit()
}
