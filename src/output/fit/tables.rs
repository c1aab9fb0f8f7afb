//! The tables of a study, with the columns of their files.

use crate::jobs::study::{Curves, Effect, Findings, Lead, SETTINGS_COLUMN, Smoother, Standing, Study};
use crate::output::table::by_cells;
use crate::output::{Cell, Table};
use crate::row;
use crate::stats::curves::Average;

/// `fits.csv`. A model that could not be fitted to a subject has a row too, with the status `failed`.
pub fn fits(study: &Study) -> Table {
    let (by, parameters) = (study.by_columns(), study.parameter_names());
    let held_out = study.subjects.iter().flat_map(|subject| &subject.fits).any(|fit| fit.holdout_loglik.is_some());
    let sampled = study.subjects.iter().flat_map(|subject| &subject.fits).any(|fit| fit.sampling.is_some());
    let has_impossible =
        study.subjects.iter().flat_map(|subject| &subject.fits).any(|fit| fit.checks.impossible.is_some());
    let headers = Vec::from_iter(parameters.iter().map(|name| crate::model::parameter_column(name)));
    let columns = [
        &["model", "n", "k", "loglik", "aic", "bic"][..],
        &Vec::from_iter(headers.iter().map(|header| &**header)),
        &["loglik_phase1", "loglik_phase2"],
        if held_out { &["holdout_loglik"] } else { &[] },
        if sampled { &["loglik_error"] } else { &[] },
        if has_impossible { &["impossible"] } else { &[] },
        &["status", SETTINGS_COLUMN],
    ]
    .concat();
    let width = 2 + by.len() + columns.len();
    let mut table = Table::split_by(&["subject", "group"], by.clone(), columns);
    for subject in &study.subjects {
        for model in &study.models {
            let mut cells = row![&subject.name, &subject.group];
            cells.extend(by_cells(&subject.by, &by));
            cells.extend(row![&model.name, subject.n]);
            let fit = subject.fit(&model.name);
            if let Some(fit) = fit {
                cells.extend(row![fit.k, fit.loglik, fit.aic(), fit.bic(subject.n)]);
                cells.extend(parameters.iter().map(|&name| Cell::from(fit.parameters.get(name).copied())));
                cells.extend(fit.loglik_by_phase.map(Cell::from));
                cells.extend(held_out.then(|| fit.holdout_loglik.into()));
                cells.extend(sampled.then(|| fit.loglik_error().into()));
                cells.extend(has_impossible.then(|| fit.checks.impossible.unwrap_or(0.0).into()));
            }
            cells.resize(width - 2, Cell::Empty);
            cells.push(fit.map_or("failed".into(), |fit| fit.status().into()));
            cells.push(fit.and_then(|fit| Some(fit.settings.as_ref()?.to_string())).into());
            table.push(cells);
        }
    }
    table
}

/// `intervals.csv`, with any `--by` columns after `subject`.
pub fn intervals(study: &Study) -> Table {
    let by = study.by_columns();
    let columns = ["model", "parameter", "estimate", "low", "high", "method"];
    let mut table = Table::split_by(&["subject"], by.clone(), columns);
    for subject in &study.subjects {
        for (fit, interval) in subject.fits.iter().flat_map(|fit| fit.intervals.iter().map(move |each| (fit, each))) {
            let estimate = fit.parameters.get(&interval.parameter).copied();
            let rest = row![&fit.model, &interval.parameter, estimate, interval.low, interval.high, &interval.method];
            table.push([row![&subject.name], by_cells(&subject.by, &by), rest].concat());
        }
    }
    table
}

/// `comparison.csv`.
pub fn comparison<'a>(standings: impl IntoIterator<Item = &'a Standing> + Clone) -> Table {
    let sampled = standings.clone().into_iter().any(|standing| standing.aic_error > 0.0);
    let held_out = standings.clone().into_iter().any(|standing| standing.holdout_loglik.is_some());
    let columns = ["group", "model", "subjects", "aic", "delta_aic", "bic", "wins", "protected_exceedance"];
    let more = [sampled.then_some("aic_error"), held_out.then_some("holdout_loglik")];
    let mut table = Table::new(columns.into_iter().chain(more.into_iter().flatten()));
    for each in standings {
        let mut cells = row![&each.group, &each.model, each.subjects, each.aic, each.delta_aic, each.bic];
        cells.extend(row![each.wins, each.protected_exceedance]);
        cells.extend(sampled.then(|| each.aic_error.into()));
        cells.extend(held_out.then(|| each.holdout_loglik.into()));
        table.push(cells);
    }
    table
}

/// `groups.csv`, with any `--by` columns after `group`.
pub fn groups(findings: &Findings) -> Table {
    let (by, columns) = (findings.conditions(), ["subjects", "flagged", "median", "low", "high", "p_value"]);
    let mut table = Table::split_by(&["model", "parameter", "group"], by.clone(), columns);
    for of_parameter in &findings.by_group {
        for each in &of_parameter.groups {
            let (stratum, [low, high]) = (&findings.strata[each.stratum], ends(each.interval));
            let start = row![&of_parameter.model, &of_parameter.parameter, stratum.group];
            let rest = row![each.subjects, each.flagged, each.median, low, high, each.p_value];
            table.push([start, by_cells(&stratum.by, &by), rest].concat());
        }
    }
    table
}

/// `effects.csv`.
pub fn effects<'a>(effects: impl IntoIterator<Item = &'a Effect>) -> Table {
    let columns = "model parameter effect estimate low high p_value p_corrected subjects scale";
    let mut table = Table::new(columns.split(' '));
    for Effect { model, parameter, name, scale, test, p_corrected } in effects {
        let [low, high] = ends(test.interval);
        table.push(row![
            model,
            parameter,
            name,
            test.estimate,
            low,
            high,
            test.p_value,
            *p_corrected,
            test.subjects,
            *scale
        ]);
    }
    table
}

fn ends(interval: Option<[f64; 2]>) -> [Option<f64>; 2] {
    [0, 1].map(|end| interval.map(|ends| ends[end]))
}

/// `checks.csv`: each subject's best model, its leads, and the doubts that they raise.
pub fn checks(study: &Study) -> Table {
    let by = study.by_columns();
    let leads = ["lead", "lead_over_baseline", "lead_in_phase2", "sticky_lead", "sticky_lead_over_baseline"];
    let rest = ["autocorrelation", "variance_ratio", "doubts", "rival", "lead_over_rival"];
    let mut table =
        Table::split_by(&["subject", "group"], by.clone(), [&["model", "runner_up"][..], &leads, &rest].concat());
    for verdict in study.verdicts() {
        let (subject, dependence) = (verdict.subject, verdict.best.checks.dependence);
        let mut cells = [row![&subject.name, &subject.group], by_cells(&subject.by, &by)].concat();
        cells.extend(row![&verdict.best.model, verdict.lead.map(|lead| &lead.rival.model)]);
        let leads =
            [verdict.lead, verdict.over_baseline, verdict.in_phase2, verdict.sticky, verdict.sticky_over_baseline];
        cells.extend(leads.map(|lead| Cell::from(lead.map(|Lead { nats, .. }| nats))));
        cells.extend(row![dependence.map(|each| each.autocorrelation), dependence.map(|each| each.variance_ratio)]);
        let (rival, nats) = verdict.over_rival().map(|(rival, nats)| (&rival.model, nats)).unzip();
        cells.extend(row![super::doubts::codes(&verdict), rival, nats]);
        table.push(cells);
    }
    table
}

/// `curves.csv`, a group or a subject at a time, since the whole can be large. A group's mean has no subject.
pub fn curves(study: &Study) -> impl Iterator<Item = Table> {
    let by = study.by_columns();
    let free_running = study.subjects.iter().flat_map(|subject| &subject.fits).any(|fit| !fit.free_running.is_empty());
    let last = if free_running { &["free_running"][..] } else { &[] };
    let empty = Table::split_by(
        &["group", "subject"],
        by.clone(),
        [&["model", "time", "observed", "predicted"], last].concat(),
    );
    let smoother = Smoother::new(study);
    let columns = by.clone();
    let of_groups = study.strata().into_iter().map(move |stratum| {
        ([row![stratum.group, Cell::Empty], by_cells(&stratum.by, &columns)].concat(), smoother.group(&stratum))
    });
    let of_subjects = study.subjects.iter().map(move |subject| {
        ([row![&subject.group, &subject.name], by_cells(&subject.by, &by)].concat(), smoother.subject(subject))
    });
    of_groups.chain(of_subjects).map(move |(start, curves): (Vec<Cell>, Curves)| {
        let mut table = empty.clone();
        for (model, of_model) in study.models.iter().zip(&curves.models) {
            for point in &curves.observed {
                let here = |curve: &[Average]| {
                    let index = curve.binary_search_by(|other| other.position.total_cmp(&point.position));
                    Cell::from(index.ok().map(|index| curve[index].mean))
                };
                let mut cells = start.clone();
                cells.extend(row![&model.name, point.position, point.mean, here(&of_model.predicted)]);
                cells.extend(free_running.then(|| here(&of_model.free_running)));
                table.push(cells);
            }
        }
        table
    })
}
