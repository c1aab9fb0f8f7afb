//! What `fit` and `compare` write and print.

mod summary;
pub mod tables;

use std::path::Path;

use anyhow::Result;

pub use summary::summary;

use super::Folder;
use crate::jobs::study::{STUDY_FILE, Study};

/// Writes the result folder of `study`.
pub fn write(study: &Study, path: &Path) -> Result<()> {
    let mut folder = Folder::stage(path, "fit")?;
    folder.csv("fits.csv", &tables::fits(study))?;
    folder.csv("comparison.csv", &tables::comparison(&study.comparison()))?;
    let intervals = tables::intervals(study);
    if !intervals.rows().is_empty() {
        folder.csv("intervals.csv", &intervals)?;
    }
    folder.write(STUDY_FILE, |file| Ok(serde_json::to_writer(file, study)?))?;
    folder.json("run.json", &study.run)?;
    folder.commit()
}
