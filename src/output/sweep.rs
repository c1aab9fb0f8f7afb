//! What `sweep` writes.

use std::path::Path;

use anyhow::Result;

use super::score::{by_subject, subject_row};
use super::{Cell, Folder, Table};
use crate::jobs::study::distinct;
use crate::jobs::sweep::Sweep;
use crate::row;

pub fn best(sweep: &Sweep) -> Table {
    let names =
        distinct(sweep.grids.iter().flat_map(|grid| grid.spec.model.parameters()).map(|parameter| parameter.name));
    let mut table = by_subject(&sweep.subjects, ["model", "loglik"].into_iter().chain(names.iter().copied()));
    for (subject, swept) in sweep.subjects.iter().zip(sweep.swept.chunks(sweep.grids.len())) {
        for (grid, swept) in sweep.grids.iter().zip(swept) {
            let model = &grid.spec.model;
            let mut cells = row![model.name, swept.best.loglik];
            cells.extend(names.iter().map(|name| Cell::from(model.slot(name).map(|slot| swept.best.vector[slot]))));
            table.push(subject_row(subject, cells));
        }
    }
    table
}

pub fn write(sweep: &Sweep, path: &Path) -> Result<()> {
    let mut folder = Folder::stage(path, "sweep")?;
    folder.csv("best.csv", &best(sweep))?;
    folder.json("run.json", &sweep.run)?;
    folder.commit()
}
