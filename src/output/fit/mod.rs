//! What `fit` and `compare` write and print.

pub mod doubts;
mod summary;
pub mod tables;

use std::path::Path;

use anyhow::Result;

pub use summary::summary;

use super::{Files, Folder, report};
use crate::jobs::study::{STUDY_FILE, Study};

/// Writes the result folder of `study`.
pub fn write(study: &Study, path: &Path) -> Result<()> {
    Folder::fill(path, "fit", |folder| add(study, folder))
}

pub fn add(study: &Study, files: &mut impl Files) -> Result<()> {
    files.csv("fits.csv", &tables::fits(study))?;
    let (standings, by_group) = (study.comparison(), study.parameters_by_group());
    files.csv("comparison.csv", &tables::comparison(&standings))?;
    files.csv("groups.csv", &tables::groups(&by_group))?;
    files.csv("checks.csv", &tables::checks(study))?;
    let intervals = tables::intervals(study);
    if !intervals.rows().is_empty() {
        files.csv("intervals.csv", &intervals)?;
    }
    files.parts("curves.csv", |take| tables::curves(study).try_for_each(|part| take(&part)))?;
    report::page(study, &standings, &by_group).write(files, "report.html")?;
    files.write(STUDY_FILE, |file| Ok(serde_json::to_writer(file, study)?))?;
    files.record(&study.run)
}
