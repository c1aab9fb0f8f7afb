//! Takes up the settings that a table of parameters carries, so that its values mean what they meant in the fit.

use std::collections::{HashMap, HashSet};

use anyhow::{Context, Result};

use super::is_named;
use crate::data::Subject;
use crate::data::read::{Dataset, ReadOptions, Row, Table};
use crate::engine::{Monitor, Silent};
use crate::jobs::setup::{Implied, Setup};
use crate::jobs::study::{Fingerprint, SETTINGS_COLUMN, Settings, catalogue_name};
use crate::model::file::HABITS;
use crate::model::{Evidence, MOST_REPLICATES, ModelText, catalogue};
use crate::refuse;

/// The flags whose effect a tidy table does not hold.
pub fn beyond_tidy(read: &ReadOptions) -> ReadOptions {
    ReadOptions { session_gap: read.session_gap, by: read.by.clone(), ..Default::default() }
}

/// The flags that apply to any data, since they describe the model and not the files.
fn of_the_model(read: &ReadOptions) -> ReadOptions {
    ReadOptions { reset_on: read.reset_on.clone(), start: read.start, ..beyond_tidy(read) }
}

/// A row's settings, unless it has none.
pub fn settings_of(row: &Row, column: Option<usize>) -> Result<Option<Settings>> {
    let Some(column) = column.filter(|&column| !row.is_missing(column)) else { return Ok(None) };
    let damaged = || row.cell_error(column, "is not what mbefit wrote. Restore it, or remove the column");
    let is_sound = |settings: &Settings| settings.replicates.is_none_or(|count| (1..=MOST_REPLICATES).contains(&count));
    serde_json::from_str(row.text(column)).ok().filter(is_sound).map(Some).ok_or_else(damaged)
}

struct Entry {
    line: u32,
    settings: Settings,
}

/// The settings of the rows that a job will use. They all agree in meaning.
pub struct Stored {
    name: String,
    entries: Vec<Entry>,
    /// The subjects of those rows, with the empty name for a row that serves any.
    subjects: HashSet<String>,
    implied: Implied,
}

impl Stored {
    /// `models` are those that the user named.
    pub fn new(table: Option<&Table>, models: &[String], setup: &Setup) -> Result<Self> {
        let mut stored =
            Self { name: String::new(), entries: Vec::new(), subjects: HashSet::new(), implied: setup.implied.clone() };
        let Some(table) = table else { return Ok(stored) };
        stored.find_models(table, models)?;
        let Some(column) = table.column(SETTINGS_COLUMN)? else { return Ok(stored) };
        let (subject, model, wanted) =
            (table.column("subject")?, table.column("model")?, setup.read.with_recipe()?.subject);
        let (mut rows, mut seen, mut baselines) = (table.rows(), HashSet::new(), Vec::new());
        while let Some(row) = rows.next_row()? {
            let [subject, model] = [subject, model].map(|column| column.map_or("", |column| row.text(column)));
            let is_wanted = wanted.is_empty() || subject.is_empty() || wanted.iter().any(|name| name.trim() == subject);
            if is_wanted && (model.is_empty() || is_named(models, model)) {
                stored.subjects.insert(subject.into());
                if seen.insert([model, row.text(column)].map(String::from)) {
                    let entry = |settings| Entry { line: row.line, settings };
                    let is_baseline = catalogue::is_baseline(catalogue_name(model));
                    let list = if is_baseline { &mut baselines } else { &mut stored.entries };
                    list.extend(settings_of(&row, Some(column))?.map(entry));
                }
            }
        }
        if stored.entries.is_empty() {
            stored.entries = baselines;
        }
        stored.name.clone_from(&table.name);
        stored.check(setup).map(|()| stored)
    }

    /// Notes the models that the table names, their texts, and the habits for which it has values.
    fn find_models(&mut self, table: &Table, named: &[String]) -> Result<()> {
        let habits =
            HABITS.iter().filter_map(|(habit, _)| Some(table.column(habit).ok()??).zip(Some(habit.to_string())));
        let (habits, Implied { models, texts, parameters, .. }) = (Vec::from_iter(habits), &mut self.implied);
        let Some(model) = table.column("model")? else {
            parameters.extend(habits.into_iter().map(|(_, habit)| (String::new(), habit)));
            return Ok(());
        };
        let (mut rows, settings, mut seen) = (table.rows(), table.column(SETTINGS_COLUMN)?, HashSet::new());
        while let Some(row) = rows.next_row()? {
            let (full_name, name) = (row.text(model), catalogue_name(row.text(model)));
            if !is_named(named, full_name) {
                continue;
            }
            for (_, habit) in habits.iter().filter(|(column, _)| !row.is_missing(*column)) {
                if !parameters.iter().any(|known| known.0 == name && known.1 == *habit) {
                    parameters.push((name.into(), habit.clone()));
                }
            }
            // A table is never taken to name a file.
            if seen.insert(full_name.to_owned()) && !ModelText::is_path(name) {
                models.push(name.into());
                let Some(text) = settings_of(&row, settings)?.and_then(|settings| settings.text) else { continue };
                if texts.iter().any(|known| known.name == name && known.text != text) {
                    return Err(
                        row.error(format!("this is a second model called {name}. Name one in full with --model"))
                    );
                }
                texts.push(ModelText::new(name, &text));
            }
        }
        Ok(())
    }

    /// Refuses rows whose settings contradict one another, or a flag that the user gave.
    fn check(&self, setup: &Setup) -> Result<()> {
        let (variant, name, read) = (&setup.variant, &self.name, setup.read.with_recipe()?);
        let given = Settings {
            evidence: Some(variant.evidence).filter(|&kind| setup.explicit.evidence || kind != Evidence::default()),
            timing: variant.timing,
            vary: variant.vary.clone(),
            prior: Some(variant.prior.clone()).filter(|prior| !prior.is_empty()),
            options: read.options.clone(),
            read,
            ..Settings::default()
        };
        let defaults = Settings::default().meaning();
        let is_given = |(flag, _, value): &(&str, String, String)| match *flag {
            "--session-gap" => given.read.session_gap.is_some(),
            "--start" => given.read.start.is_some(),
            flag => !defaults.contains(&(flag, value.clone())),
        };
        let (mut seen, mut kinds) = (HashSet::new(), Vec::<&Entry>::new());
        for entry in self.entries.iter().filter(|each| seen.insert((each.settings.meaning(), &each.settings.options))) {
            if let Some((flag, fitted, now)) = entry.settings.conflicts(&given).into_iter().find(is_given) {
                refuse!(
                    "{name}, line {}: these parameters belong to {flag} '{fitted}', and mean something else with \
                     '{now}'. Leave out the flag, or remove the column '{SETTINGS_COLUMN}' to use them all the same",
                    entry.line
                );
            }
            for other in &kinds {
                if let Some((flag, first, second)) = other.settings.conflicts(&entry.settings).pop() {
                    refuse!(
                        "{name}, lines {} and {}: one row belongs to {flag} '{first}' and the other to '{second}'. \
                         Take one kind at a time, with --model or --subject",
                        other.line,
                        entry.line
                    );
                }
            }
            kinds.push(entry);
        }
        Ok(())
    }

    /// `setup` with the table's model settings, and with these reading flags where it has none of its own.
    fn fill(&self, setup: &Setup, flags: &ReadOptions) -> Result<Setup> {
        let (mut filled, all) = (setup.clone(), || self.entries.iter().map(|entry| &entry.settings));
        filled.variant.timing |= all().any(|settings| settings.timing);
        filled.variant.evidence = all().find_map(|settings| settings.evidence).unwrap_or(setup.variant.evidence);
        filled.variant.prior = all().find_map(|settings| settings.prior.clone()).unwrap_or(filled.variant.prior);
        filled.variant.vary = all().next().map_or(filled.variant.vary, |settings| settings.vary.clone());
        let (own, mut flags) = (setup.read.with_recipe()?, flags.without_sources());
        // One flag of the user's own that picks rows replaces them all, and so does one formula.
        if [&own.keep_where, &own.score_where, &own.holdout].iter().any(|conditions| !conditions.is_empty()) {
            (flags.keep_where, flags.score_where, flags.holdout) = Default::default();
        }
        flags.derive.retain(|_| own.derive.is_empty());
        flags.subject_table.take_if(|path| !path.is_file());
        filled.read = setup.read.filled(&own, flags);
        Ok(filled)
    }

    /// The setup for subjects that are simulated without data.
    pub fn without_data(&self, setup: &Setup) -> Result<Setup> {
        let setup = &Setup { implied: self.implied.clone(), ..setup.clone() };
        let first = self.entries.first();
        first.map_or_else(|| Ok(setup.clone()), |first| self.fill(setup, &of_the_model(&first.settings.read)))
    }

    /// Reads the data. If they are those of the fit, that is with all its reading flags; if they are its tidy table,
    /// with those that are still needed; and otherwise with those that belong to the model.
    pub fn read(&self, setup: &Setup, monitor: &dyn Monitor) -> Result<(Setup, Dataset)> {
        let setup = &Setup { implied: self.implied.clone(), ..setup.clone() };
        if self.entries.is_empty() {
            return Ok((setup.clone(), setup.read(monitor)?));
        }
        let (filled, mut dataset) = self.read_silently(setup)?;
        monitor.note(dataset.summary.to_string().trim_end());
        monitor.note(&format!("The parameters are used with the settings that {} holds.", self.name));
        let has_row = |subject: &Subject| self.subjects.contains(&subject.name);
        let lacking = dataset.subjects.iter().filter(|subject| !has_row(subject)).count();
        if (1..dataset.subjects.len()).contains(&lacking)
            && !self.subjects.contains("")
            && setup.read.subject.is_empty()
        {
            monitor.note(&format!("Subjects left out, since it has no row for them: {lacking}."));
            dataset.subjects.retain(has_row);
        }
        Ok((filled, dataset))
    }

    fn read_silently(&self, setup: &Setup) -> Result<(Setup, Dataset)> {
        let read = |flags: &ReadOptions| {
            let filled = self.fill(setup, flags)?;
            filled.read(&Silent).map(|dataset| (filled, dataset))
        };
        let mut fitted: HashMap<&str, Vec<&Fingerprint>> = HashMap::new();
        for entry in &self.entries {
            fitted.entry(&entry.settings.fingerprint.responses).or_default().push(&entry.settings.fingerprint);
        }
        let was_fitted = |subject: &Subject| {
            let found = Fingerprint::of(subject);
            fitted.get(&*found.responses).is_some_and(|known| known.iter().any(|known| known.matches(&found)))
        };
        let (first, all) = (&self.entries[0].settings, self.entries.iter().map(|entry| &entry.settings));
        let candidates = all.clone().map(|settings| with_options(settings, settings.read.clone()));
        let mut tried = Vec::new();
        for flags in candidates.chain([beyond_tidy(&first.read)]) {
            if tried.contains(&flags) {
                continue;
            }
            if let Some(found) = read(&flags).ok().filter(|(_, dataset)| dataset.subjects.iter().any(was_fitted)) {
                return Ok(found);
            }
            tried.push(flags);
        }
        let mut flags = of_the_model(&first.read);
        flags.column.extend(first.ignores_time().then(|| "time=none".into()));
        // Other data may have other labels, which then keep their usual order.
        let found = read(&with_options(first, flags.clone())).or_else(|_| read(&flags));
        let found = found.with_context(|| format!("with the settings that {} holds", self.name))?;
        let unit = all.filter_map(|settings| settings.read.time_unit).next();
        if let Some(unit) = unit.filter(|_| setup.read.with_recipe().is_ok_and(|own| own.time_unit.is_none())) {
            refuse!(
                "{} was fitted with --time-unit {unit}, and these are other data. Pass --time-unit {unit} if their \
                 times are in the same ticks, or --time-unit 1 if they are in seconds",
                self.name
            );
        }
        Ok(found)
    }
}

fn with_options(settings: &Settings, flags: ReadOptions) -> ReadOptions {
    ReadOptions { options: settings.options.clone(), ..flags }
}
