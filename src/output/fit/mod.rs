//! What `fit` and `compare` write and print.

pub mod doubts;
pub mod sentences;
mod summary;
pub mod tables;

use std::path::Path;

use anyhow::Result;

pub use summary::{full_summary, summary};

use super::behaviour::{Behaviours, Place};
use super::{Files, Folder, report};
use crate::jobs::study::{Findings, STUDY_FILE};

/// Writes the result folder of a study.
pub fn write(findings: &Findings, path: &Path) -> Result<()> {
    Folder::fill(path, "fit", |folder| add(findings, folder))
}

pub fn add(findings: &Findings, files: &mut impl Files) -> Result<()> {
    let study = findings.study;
    files.csv("fits.csv", &tables::fits(study))?;
    files.csv("comparison.csv", &tables::comparison(&findings.standings))?;
    files.csv("groups.csv", &tables::groups(findings))?;
    files.csv("checks.csv", &tables::checks(study))?;
    let optional = [
        ("intervals.csv", tables::intervals(study)),
        ("effects.csv", tables::effects(&findings.effects)),
        ("behaviour.csv", behaviours(findings).table()),
    ];
    optional
        .iter()
        .filter(|(_, table)| !table.rows().is_empty())
        .try_for_each(|(name, table)| files.csv(name, table))?;
    files.parts("curves.csv", |take| tables::curves(study).try_for_each(|part| take(&part)))?;
    report::page(findings).write(files, "report.html")?;
    files.write(STUDY_FILE, |file| Ok(serde_json::to_writer(file, study)?))?;
    files.record(&study.run)
}

pub(super) fn behaviours<'a>(findings: &'a Findings) -> Behaviours<'a> {
    let (study, leader) = (findings.study, findings.leader(None));
    let strata = findings.strata.iter().map(|stratum| Place {
        group: stratum.group,
        by: &stratum.by,
        label: report::stratum_label(study, stratum),
        leader: findings.leader(Some(stratum.group)),
    });
    let runs_free = study.subjects.iter().filter_map(|subject| subject.fit(leader?)).any(|fit| fit.runs_free);
    Behaviours { checks: &findings.behaviour, strata: strata.collect(), leader, runs_free }
}
