//! What every job that scores data begins with.

use std::ops::Range;

use anyhow::{Context, Result};
use serde::Serialize;

use super::study::{Run, Values, catalogue_name, distinct};
use crate::data::read::{self, Dataset, Input, Need, Needs, ReadOptions};
use crate::data::{Response, Subject, Task};
use crate::engine::{Engine, Hardware, Monitor};
use crate::math::runs;
use crate::model::file::{columns, library_text};
use crate::model::{Catalogue, Constraints, Model, ModelText, Spec, Variant, catalogue, split_condition, timing};
use crate::refuse;

/// Columns that every reading has, or refuses to have as conditions.
const BUILT_IN: [&str; 3] = ["phase", "choice", "reward"];

/// The data, the models and the hardware.
#[derive(clap::Args, Clone, Debug, Default, Serialize)]
pub struct Setup {
    /// Models: names from `mbefit models`, `rivals` for nine simple ones, or paths of model files [default: what suits the data]
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = "Models")]
    pub model: Vec<String>,
    /// The texts of models that `model` names, and that are in no file.
    #[arg(long, hide = true, allow_hyphen_values = true)]
    #[serde(skip)]
    pub model_text: Vec<ModelText>,
    /// Turn off every approximation
    #[arg(long, help_heading = "Models")]
    pub exact: bool,
    #[arg(skip)]
    #[serde(skip)]
    pub explicit: Explicit,
    #[command(flatten)]
    pub variant: Variant,
    #[command(flatten)]
    pub constraints: Constraints,
    /// Left out of the settings, since results record the device itself and do not depend on the threads.
    #[command(flatten)]
    #[serde(skip)]
    pub hardware: Hardware,
    #[command(flatten)]
    pub read: ReadOptions,
    #[arg(skip)]
    #[serde(skip)]
    pub implied: Implied,
}

/// What a job's other flags and its table of parameters say of its models.
#[derive(Clone, Debug, Default)]
pub struct Implied {
    /// Names or paths of further models.
    pub models: Vec<String>,
    /// The texts that a table holds, which serve where `--model` gives none.
    pub texts: Vec<ModelText>,
    /// Parameters that are named: each for one model, or with an empty name for all.
    pub parameters: Vec<(String, String)>,
    /// Columns that the job reads for itself.
    pub columns: Vec<Need>,
    /// Whether it needs the rows without a response, and where each row came from.
    pub needs_all_rows: bool,
    /// Whether the models will be simulated, and so can use logged chances of reward.
    pub simulates: bool,
}

/// Whether a `--column` is for one of these needs or for logged chances, and so unknown to a plain reading.
fn is_own_role(mapping: &str, needs: &[Need]) -> bool {
    let role = mapping.split('=').next().unwrap_or(mapping).trim();
    role.starts_with("chance_") || needs.iter().any(|need| need.name == role)
}

/// The models' names, each once, from names and paths.
pub fn model_names<'a>(words: impl IntoIterator<Item = &'a String>) -> Vec<String> {
    let names = words.into_iter().flat_map(|word| match word.trim() {
        catalogue::ALL_RIVALS => catalogue::RIVALS.into(),
        path if ModelText::is_path(path) => vec![ModelText::name_of(path)],
        name => vec![name],
    });
    distinct(names.map(String::from))
}

/// Which flags were given although they have their default value. A table's settings do not replace those.
#[derive(Clone, Copy, Debug, Default)]
pub struct Explicit {
    pub evidence: bool,
    pub seed: bool,
}

impl Setup {
    /// This setup for a job with more flags that name parameters, as `NAME` or as `NAME=...`.
    pub fn mentioning<'a>(&self, flags: impl IntoIterator<Item = &'a String>) -> Self {
        let mut setup = self.clone();
        let name = |flag: &String| split_condition(flag.split('=').next().unwrap_or(flag).trim()).0.to_owned();
        setup.implied.parameters.extend(flags.into_iter().map(|flag| (String::new(), name(flag))));
        setup
    }

    /// This setup for a job that checks its models' behaviour, and tests slopes on these columns.
    pub fn for_study(&self, covariates: &[String]) -> Self {
        let mut setup = self.clone();
        setup.implied.simulates = true;
        let need = |name: &String| Need { name: name.clone(), is_label: false, is_optional: false };
        setup.implied.columns.extend(covariates.iter().map(need));
        setup
    }

    /// This setup for a job that the first release began. Its `beads` fitted reports by least squares, and the
    /// remaining subjects must be comparable with the saved ones.
    pub fn as_first_release(&self, task: Task) -> Self {
        let mut setup = self.clone();
        if matches!(task, Task::Draws { response: Response::Estimate, .. }) {
            setup.implied.texts.extend(library_text("beads-least-squares").map(|text| ModelText::new("beads", text)));
        }
        setup
    }

    /// The names of the models that `--model` gives.
    pub fn names(&self) -> Vec<String> {
        model_names(&self.model)
    }

    /// The models that the user has written for this job.
    fn own_texts(&self) -> Result<Vec<ModelText>> {
        let (mut texts, words) =
            (self.model_text.clone(), distinct(self.model.iter().chain(&self.implied.models).map(|word| word.trim())));
        for path in words.iter().filter(|word| ModelText::is_path(word)) {
            texts.push(ModelText::read(path)?);
        }
        let is_built_in = |name: &str| catalogue::names().any(|known| known == name);
        for own in &texts {
            let is_named = |name: &str| self.model.iter().any(|word| word.trim() == name);
            if (own.path.is_some() && is_built_in(&own.name) && is_named(&own.name))
                || (catalogue::RIVALS.contains(&&*own.name) && is_named(catalogue::ALL_RIVALS))
                || own.name == catalogue::ALL_RIVALS
                || catalogue::is_baseline(&own.name)
                || texts.iter().any(|other| other.name == own.name && other.text != own.text)
            {
                refuse!(
                    "two models would be called {}: give yours another name, which for a file is that of the file",
                    own.name
                );
            }
        }
        Ok(texts)
    }

    /// Every job gets its models from here, so this is where their settings are checked.
    pub fn catalogue(&self) -> Result<Catalogue> {
        self.variant.check()?;
        let Constraints { fix, free, bounds } = &self.constraints;
        let Implied { models, texts: stored, parameters, .. } =
            self.mentioning(fix.iter().chain(free).chain(bounds).chain(&self.variant.vary)).implied;
        let named = model_names(self.model.iter().chain(&models));
        let named = distinct(named.iter().map(|name| catalogue_name(name).to_owned()));
        let mut texts = self.own_texts()?;
        for text in stored {
            texts.extend(texts.iter().all(|own| own.name != text.name).then_some(text));
        }
        Catalogue::new(named, &texts, parameters, &self.variant)
    }

    /// The user's model files, as inputs of a job.
    pub fn model_inputs(&self) -> Result<Vec<Input>> {
        let input =
            |own: ModelText| Input::new(&own.path.unwrap_or(format!("the model {}", own.name)), own.text.as_bytes());
        Ok(self.own_texts()?.into_iter().map(input).collect())
    }

    /// Reads the data, and says what was read.
    pub fn read(&self, monitor: &dyn Monitor) -> Result<Dataset> {
        let mut dataset = self.read_columns()?;
        dataset.inputs.extend(self.model_inputs()?);
        dataset.subjects.first().map_or(Ok(()), |subject| super::by::check(subject, &self.catalogue()?))?;
        monitor.note(dataset.summary.to_string().trim_end());
        if self.variant.timing {
            let rests = timing::add_rests(&mut dataset.subjects)?;
            let mut whole = self.read.with_recipe()?;
            if !(whole.keep_where.is_empty() && whole.by.is_empty()) {
                (whole.keep_where, whole.by, whole.recipe) = Default::default();
                // Rows that cannot be read without --where are no presses.
                read::read(&whole)
                    .iter()
                    .for_each(|whole| timing::hide_false_rests(&mut dataset.subjects, &whole.subjects));
            }
            monitor.note(&format!("With --timing, {rests} seconds without a press count as choices to rest"));
        }
        Ok(dataset)
    }

    /// Reads the columns that the models and the job need.
    fn read_columns(&self) -> Result<Dataset> {
        let conditions = self.variant.conditions()?.into_iter().filter(|(_, column)| !BUILT_IN.contains(column));
        let label = |(_, column): (_, &str)| Need { name: column.into(), is_label: true, is_optional: false };
        let mut more = Vec::from_iter(conditions.map(label).chain(self.implied.columns.clone()));
        let names_chances = self.read.column.iter().any(|role| role.starts_with("chance_"));
        let (mut needs, is_beyond_roles) = self.catalogue()?.needs()?;
        let is_needed = is_beyond_roles || names_chances || self.implied.needs_all_rows || !more.is_empty();
        if !is_needed || needs == Needs::default() {
            let column =
                self.read.column.iter().filter(|role| !is_needed || !is_own_role(role, &more)).cloned().collect();
            let plain = read::read(&ReadOptions { column, ..self.read.clone() })?;
            let has_draws = matches!(plain.subjects[0].task, Task::Draws { .. });
            let wants_chances = self.implied.simulates && plain.summary.may_have_chances && !has_draws;
            if !is_needed && !wants_chances {
                return Ok(plain);
            } else if needs == Needs::default() {
                // What else to read depends on the default models, and those depend on the data.
                let names =
                    Catalogue::default().defaults(&plain.subjects)?.iter().map(|model| model.name.clone()).collect();
                needs = Catalogue::new(names, &[], Vec::new(), &self.variant)?.needs()?.0;
            }
        }
        let has_chances = self.implied.simulates && needs.choice && needs.reward;
        more.extend(has_chances.then(|| Need { name: "chance".into(), is_label: false, is_optional: true }));
        for need in more {
            needs.columns.extend(needs.columns.iter().all(|known| known.name != need.name).then_some(need));
        }
        read::read(&ReadOptions { needs: Some(needs), ..self.read.clone() })
    }

    /// The models that were named, or else the first default.
    pub fn specs(&self, subjects: &[Subject], monitor: &dyn Monitor) -> Result<Vec<Spec>> {
        let mut models = self.models(&self.names(), subjects)?;
        if self.model.is_empty() {
            models.truncate(1);
        }
        self.constrained(&models, subjects, monitor)
    }

    /// The models that were named, or else all the defaults; then the baselines.
    pub fn specs_to_fit(&self, subjects: &[Subject], monitor: &dyn Monitor) -> Result<Vec<Spec>> {
        let mut models = self.models(&self.names(), subjects)?;
        let mut baselines = catalogue::baselines(&models[0], subjects, &self.variant)?;
        baselines.retain(|baseline| models.iter().all(|model| model.name != baseline.name));
        models.extend(baselines);
        self.constrained(&models, subjects, monitor)
    }

    /// These models as the flags shape them, if they suit the subjects.
    pub fn constrained(&self, models: &[Model], subjects: &[Subject], monitor: &dyn Monitor) -> Result<Vec<Spec>> {
        for (name, column) in self.variant.conditions()? {
            Spec::having(models, name).with_context(|| format!("--vary {name}={column}"))?;
        }
        let specs = Spec::constrained(&self.variant.apply(models, &subjects[0])?, &self.constraints)?;
        check(&specs, subjects, monitor).map(|()| specs)
    }

    /// The models of these names, or without any the defaults.
    pub fn models(&self, names: &[String], subjects: &[Subject]) -> Result<Vec<Model>> {
        let catalogue = self.catalogue()?;
        if names.is_empty() {
            return catalogue.defaults(subjects);
        }
        distinct(names.iter().map(|name| catalogue_name(name)))
            .into_iter()
            .map(|name| catalogue.find(name, subjects))
            .collect()
    }

    /// The record of a job with these `options`, which hold this setup.
    pub fn record(&self, command: &str, options: &impl Serialize, dataset: &Dataset, engine: &Engine) -> Result<Run> {
        Ok(Run { device: engine.name(), ..self.record_ahead(command, options, dataset)? })
    }

    /// The record of a job whose device is yet to be picked.
    pub fn record_ahead(&self, command: &str, options: &impl Serialize, dataset: &Dataset) -> Result<Run> {
        Ok(Run {
            seed: self.variant.seed,
            inputs: dataset.inputs.clone(),
            models: self.catalogue()?.texts(),
            ..Run::new(command, serde_json::to_value(options)?, &dataset.subjects)
        })
    }
}

/// Refuses subjects that a model cannot take, and says how many responses cannot be scored.
pub fn check(specs: &[Spec], subjects: &[Subject], monitor: &dyn Monitor) -> Result<()> {
    if let unscorable @ 1.. = crate::model::check(specs, subjects)? {
        monitor.note(&format!(
            "{unscorable} responses are not scored, since a cell that the model needs for them is missing."
        ));
    }
    Ok(())
}

/// A subject's value in each of these columns, where it has one.
pub fn covariates(subject: &Subject, names: &[String]) -> Result<Values> {
    let mut values = Values::new();
    for name in names {
        let cells = columns::cells(subject, name).into_iter().enumerate().filter(|(_, cell)| !cell.is_nan());
        for (row, cell) in cells {
            if *values.entry(name.clone()).or_insert(cell) != cell {
                refuse!(
                    "{}: {name} changes within subject {}, and --covariate takes one score for each. For a condition, \
                     use --vary or --by",
                    subject.place(row),
                    subject.title()
                );
            }
        }
    }
    Ok(values)
}

/// Cuts subjects into runs of at most `most_steps` steps, or of one subject, so that their traces fit in memory.
pub fn waves(subjects: &[Subject], most_steps: usize) -> Vec<&[Subject]> {
    let runs = runs_of_steps(subjects.iter().map(|subject| subject.steps.len()), most_steps);
    runs.into_iter().map(|run| &subjects[run]).collect()
}

/// As [`waves`], for subjects of which only the numbers of steps are known.
pub fn runs_of_steps(steps: impl Iterator<Item = usize>, most_steps: usize) -> Vec<Range<usize>> {
    // A short subject still costs its share of points and bookkeeping.
    runs(steps.map(|steps| steps.max(250)), most_steps).collect()
}
