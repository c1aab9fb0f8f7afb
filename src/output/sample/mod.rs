//! What `sample` writes and prints.

mod doubts;
mod draws;
mod figures;
mod findings;
mod report;
pub mod tables;

use std::path::Path;

use anyhow::Result;

pub use self::findings::Findings;
use super::doubt::Doubt;
use super::text::{one_screen, significant, wrapped};
use super::{Cell, Files, Folder, Table};
use crate::sample::diagnostics::Summary;

const MOST_CASES: usize = 5;
/// Rows of a table in the short summary, and its columns of groups.
const MOST_ROWS: usize = 8;
const MOST_GROUPS: usize = 3;

pub fn write(findings: &Findings, path: &Path) -> Result<()> {
    Folder::fill(path, "sample", |folder| add(findings, folder))
}

pub fn add(findings: &Findings, files: &mut impl Files) -> Result<()> {
    let posteriors = findings.posteriors;
    files.csv("posterior.csv", &tables::posterior(posteriors))?;
    files.csv("population.csv", &tables::population(posteriors))?;
    files.csv("effects.csv", &tables::effects(&findings.effects))?;
    files.csv("evidence.csv", &tables::evidence(posteriors))?;
    files.csv("comparison.csv", &tables::comparison(&findings.standings))?;
    files.csv("checks.csv", &tables::checks(posteriors))?;
    let behaviour = findings.behaviours().table();
    if !behaviour.rows().is_empty() {
        files.csv("behaviour.csv", &behaviour)?;
    }
    files.write("draws.npz", |file| draws::write(posteriors, file))?;
    report::page(findings).write(files, "report.html")?;
    files.record(&posteriors.run)
}

/// The findings, with the best model's part of the tables; or with `is_full`, the whole tables and doubts.
pub fn summary(findings: &Findings, is_full: bool) -> String {
    let posteriors = findings.posteriors;
    let sentences: String = findings.sentences().iter().map(|text| wrapped(text, "")).collect();
    let aligned = |tables: &[Table]| -> String {
        tables.iter().filter(|table| !table.rows().is_empty()).map(|table| table.aligned() + "\n").collect()
    };
    if is_full {
        let first = if posteriors.plan.cells.is_empty() { tables::posterior } else { tables::population };
        let tables = [first(posteriors), tables::comparison(&findings.standings), tables::effects(&findings.effects)];
        let doubts: String = findings.doubts().iter().map(|doubt| doubt.text(MOST_CASES) + "\n").collect();
        return aligned(&tables.map(|table| table.without(|_| false))) + &doubts + &sentences;
    }
    let rivals = findings.ranked(None).into_iter().take(MOST_ROWS).filter(|_| posteriors.models.len() > 1);
    let tables = aligned(&[
        tables::comparison(rivals).without(|name| name == "group"),
        typical(findings),
        tables::effects(findings.effects_of_leader().into_iter().take(MOST_ROWS / 2)).without(|name| name == "model"),
    ]);
    let doubts: String = findings.doubts().iter().map(Doubt::brief).collect();
    let last = "The report explains each doubt. posterior.csv has every subject, and --full prints the whole tables.";
    one_screen(&format!("{sentences}\n{tables}{doubts}"), last)
}

/// The best model's medians and 95% intervals, in the first centres or else the first subjects.
fn typical(findings: &Findings) -> Table {
    let (plan, leader) = (&findings.posteriors.plan, findings.leader(None));
    let (model, summaries) = (&plan.models[leader], &findings.posteriors.models[leader].sampled.summaries);
    let (all, file) = match plan.cells.len() {
        0 => (&summaries.subjects, "posterior.csv"),
        _ => (&summaries.centres, "population.csv"),
    };
    let label = |index: usize| if plan.cells.is_empty() { plan.subjects[index].title() } else { plan.label(index) };
    let more = if all.len() > MOST_GROUPS { format!(" (more in {file})") } else { String::new() };
    let shown = 0..all.len().min(MOST_GROUPS);
    let mut table = Table::new([format!("{}{more}", model.info.name)].into_iter().chain(shown.clone().map(label)));
    for (parameter, prior) in model.priors.iter().enumerate().take(MOST_ROWS + 2) {
        let cell = |index: usize| {
            let Summary { low, median, high, .. } = all[index][parameter];
            let [low, median, high] = [low, median, high].map(|value| significant(value, 3));
            Cell::from(format!("{median} ({low} to {high})"))
        };
        table.push([Cell::from(&prior.name)].into_iter().chain(shown.clone().map(cell)).collect());
    }
    table
}
