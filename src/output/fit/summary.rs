//! A study on the terminal.

use std::collections::BTreeMap;

use super::tables;
use crate::jobs::study::Study;
use crate::output::text::{count, printable};

/// The fits, the comparison, and a sentence for each status that occurs.
pub fn summary(study: &Study) -> String {
    let fixed_throughout = |name: &str| {
        let mut uses = study.models.iter().flat_map(|model| &model.parameters).filter(|each| each.name == name);
        uses.next().is_some_and(|first| first.fixed.is_some() && uses.all(|other| other.fixed == first.fixed))
    };
    let is_detail = |name: &str| matches!(name, "bic" | "loglik_phase1" | "loglik_phase2") || fixed_throughout(name);
    let mut sections = vec![tables::fits(study).without(is_detail).aligned()];
    let standings = study.comparison();
    if !standings.is_empty() {
        sections.push(tables::comparison(&standings).without(|_| false).aligned());
    }
    let mut statuses = BTreeMap::new();
    for status in study.subjects.iter().flat_map(|subject| &subject.fits).flat_map(|fit| &fit.statuses) {
        *statuses.entry(status).or_insert(0) += 1;
    }
    let mut notes = Vec::new();
    for subject in &study.subjects {
        notes.extend(subject.failure.iter().map(|why| format!("{} could not be fitted: {why}", subject.title())));
    }
    notes.extend(
        statuses.iter().map(|(status, &fits)| format!("{status} ({}): {}", count(fits, "fit"), status.explanation())),
    );
    if !notes.is_empty() {
        sections.push(notes.iter().map(|note| printable(note) + "\n").collect());
    }
    sections.join("\n")
}
