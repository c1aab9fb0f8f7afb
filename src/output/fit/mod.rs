//! What `fit` and `compare` write and print.

pub mod doubts;
mod summary;
pub mod tables;

use std::path::Path;

use anyhow::Result;

pub use summary::summary;

use super::{Folder, report};
use crate::jobs::study::{STUDY_FILE, Study};

/// Writes the result folder of `study`.
pub fn write(study: &Study, path: &Path) -> Result<()> {
    let mut folder = Folder::stage(path, "fit")?;
    folder.csv("fits.csv", &tables::fits(study))?;
    let (standings, by_group) = (study.comparison(), study.parameters_by_group());
    folder.csv("comparison.csv", &tables::comparison(&standings))?;
    folder.csv("groups.csv", &tables::groups(&by_group))?;
    folder.csv("checks.csv", &tables::checks(study))?;
    let intervals = tables::intervals(study);
    if !intervals.rows().is_empty() {
        folder.csv("intervals.csv", &intervals)?;
    }
    folder.write("curves.csv", |file| {
        let mut parts = tables::curves(study);
        parts.next().map_or(Ok(()), |first| first.write_csv(file))?;
        parts.try_for_each(|part| part.append_csv(file))
    })?;
    report::page(study, &standings, &by_group).write(&mut folder, "report.html")?;
    folder.write(STUDY_FILE, |file| Ok(serde_json::to_writer(file, study)?))?;
    folder.json("run.json", &study.run)?;
    folder.commit()
}
