//! The tables of a study, with the columns of their files.

use crate::jobs::study::{Standing, Study, SubjectFits};
use crate::output::{Cell, Table};
use crate::row;

/// `fits.csv`. A model that could not be fitted to a subject has a row too, with the status `failed`.
pub fn fits(study: &Study) -> Table {
    let (by, parameters) = (study.by_columns(), study.parameter_names());
    let held_out = study.subjects.iter().flat_map(|subject| &subject.fits).any(|fit| fit.holdout_loglik.is_some());
    let columns = [
        &["subject", "group"][..],
        &by,
        &["model", "n", "k", "loglik", "aic", "bic"],
        &parameters,
        &["loglik_phase1", "loglik_phase2"],
        if held_out { &["holdout_loglik"] } else { &[] },
        &["status"],
    ];
    let mut table = Table::new(columns.concat());
    for subject in &study.subjects {
        for model in &study.models {
            let mut cells = row![&subject.name, &subject.group];
            cells.extend(by_cells(subject, &by));
            cells.extend(row![&model.name, subject.n]);
            let fit = subject.fit(&model.name);
            if let Some(fit) = fit {
                cells.extend(row![fit.k, fit.loglik, fit.aic(), fit.bic(subject.n)]);
                cells.extend(parameters.iter().map(|&name| Cell::from(fit.parameters.get(name).copied())));
                cells.extend(fit.loglik_by_phase.map(Cell::from));
                cells.extend(fit.holdout_loglik.map(Cell::from));
            }
            cells.resize(table.columns().len() - 1, Cell::Empty);
            cells.push(fit.map_or("failed".into(), |fit| fit.status().into()));
            table.push(cells);
        }
    }
    table
}

/// `intervals.csv`, with any `--by` columns after `subject`.
pub fn intervals(study: &Study) -> Table {
    let by = study.by_columns();
    let columns = [&["subject"][..], &by, &["model", "parameter", "estimate", "low", "high", "method"]];
    let mut table = Table::new(columns.concat());
    for subject in &study.subjects {
        for (fit, interval) in subject.fits.iter().flat_map(|fit| fit.intervals.iter().map(move |each| (fit, each))) {
            let estimate = fit.parameters.get(&interval.parameter).copied();
            let rest = row![&fit.model, &interval.parameter, estimate, interval.low, interval.high, &interval.method];
            table.push([row![&subject.name], by_cells(subject, &by), rest].concat());
        }
    }
    table
}

/// `comparison.csv`.
pub fn comparison(standings: &[Standing]) -> Table {
    let mut table =
        Table::new(["group", "model", "subjects", "aic", "delta_aic", "bic", "wins", "protected_exceedance"]);
    for Standing { group, model, subjects, aic, delta_aic, bic, wins, protected_exceedance } in standings {
        table.push(row![group, model, *subjects, *aic, *delta_aic, *bic, *wins, *protected_exceedance]);
    }
    table
}

fn by_cells(subject: &SubjectFits, columns: &[&str]) -> Vec<Cell> {
    let value = |column: &&str| subject.by.iter().find(|(name, _)| name == column).map(|(_, value)| value).into();
    columns.iter().map(value).collect()
}
