//! A study on the terminal.

use super::doubts::{doubts, statuses};
use super::{sentences, tables};
use crate::jobs::study::Findings;
use crate::output::doubt::Doubt;
use crate::output::report::stratum_label;
use crate::output::text::{count, list, one_screen, wrapped};
use crate::output::{Cell, Table};

const MOST_CASES: usize = 5;
/// Rows of a table in the short summary.
const MOST_ROWS: usize = 8;

/// The findings, the comparison over all subjects, the best model's parameters and effects, and the doubts in brief.
pub fn summary(findings: &Findings) -> String {
    let study = findings.study;
    let effects = sentences::of_leader(findings).into_iter().take(MOST_ROWS / 2);
    let tables = [
        tables::comparison(findings.overall().into_iter().take(MOST_ROWS)).without(|name| name == "group"),
        medians(findings),
        tables::effects(effects).without(|name| matches!(name, "model" | "subjects")),
    ];
    let mut text: String = sentences::sentences(findings).iter().map(|text| wrapped(text, "")).collect();
    text.extend(tables.iter().filter(|table| !table.rows().is_empty()).map(|table| format!("\n{}", table.aligned())));
    let statuses = Vec::from_iter(statuses(study).iter().map(|(status, fits)| format!("{status} ({})", fits.len())));
    let statuses = (!statuses.is_empty()).then(|| format!("Fits whose status is not ok: {}.", list(&statuses, 6)));
    text += "\n";
    text.extend(doubts(findings).iter().map(Doubt::brief).chain(statuses.map(|text| wrapped(&text, ""))));
    one_screen(&text, "The report explains each doubt and status. fits.csv has every fit, which --full prints too.")
}

/// The best model's parameters: a row for each, and a column for each of the first groups.
fn medians(findings: &Findings) -> Table {
    const MOST_GROUPS: usize = 5;
    let (study, strata) = (findings.study, &findings.strata[..findings.strata.len().min(MOST_GROUPS)]);
    let Some(model) = findings.leader(None).and_then(|name| study.model(name)) else { return Table::default() };
    let first = if study.subjects.len() > 1 { format!("median of {}", model.name) } else { model.name.clone() };
    let first = if findings.strata.len() > MOST_GROUPS { format!("{first} (more in groups.csv)") } else { first };
    let labels = strata.iter().map(|stratum| stratum_label(study, stratum));
    let mut table = Table::new([first].into_iter().chain(labels));
    for parameter in model.free_parameters().take(MOST_ROWS + 2) {
        let own = findings.by_group.iter().filter(|each| each.model == model.name && each.parameter == parameter.name);
        let of_stratum = |stratum: usize| {
            Cell::from(
                own.clone().flat_map(|own| &own.groups).find(|each| each.stratum == stratum).map(|each| each.median),
            )
        };
        table.push([Cell::from(&parameter.name)].into_iter().chain((0..strata.len()).map(of_stratum)).collect());
    }
    table
}

/// Every fit, the comparison, the effects, a sentence for each status that occurs, and what else to distrust.
pub fn full_summary(findings: &Findings) -> String {
    let study = findings.study;
    let fixed_throughout = |name: &str| {
        let mut uses = study.models.iter().flat_map(|model| &model.parameters).filter(|each| each.name == name);
        uses.next().is_some_and(|first| first.fixed.is_some() && uses.all(|other| other.fixed == first.fixed))
    };
    let is_detail =
        |name: &str| matches!(name, "bic" | "loglik_phase1" | "loglik_phase2" | "settings") || fixed_throughout(name);
    let tables = [
        tables::fits(study).without(is_detail),
        tables::comparison(&findings.standings),
        tables::effects(&findings.effects),
    ];
    let filled = tables.iter().filter(|table| !table.rows().is_empty());
    let mut sections: Vec<String> = filled.map(|table| table.without(|_| false).aligned()).collect();
    let explained = statuses(study).into_iter().map(|(status, fits)| {
        wrapped(&format!("{status} ({}): {}", count(fits.len(), "fit"), status.explanation()), "")
    });
    sections.push(explained.collect());
    sections.extend(doubts(findings).iter().map(|doubt| doubt.text(MOST_CASES)));
    sections.push(sentences::sentences(findings).iter().map(|text| wrapped(text, "")).collect());
    sections.retain(|section| !section.is_empty());
    sections.join("\n")
}
