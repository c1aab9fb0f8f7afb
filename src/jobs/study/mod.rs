//! Everything that fitting finds out, as plain data: what `fit` returns, `compare` reads back and the report shows.
//!
//! Models and parameters are known here by name alone, so a new model needs no change to tables or figures.

mod baseline;
mod behaviour;
mod comparison;
mod curves;
mod draws;
pub(super) mod effects;
mod findings;
mod fit;
mod groups;
mod model;
mod run;
mod settings;
mod status;
mod verdict;

use std::fs;
use std::path::Path;

use anyhow::Result;
use serde::{Deserialize, Serialize};

pub use behaviour::{Behaviour, BehaviourCheck};
pub use comparison::{Individual, Standing, name_of_all};
pub use curves::{Curves, ModelCurves, Smoother};
pub use draws::{Beliefs, Draw, Draws, LONGEST_RUN, Loosened};
pub use effects::Effect;
pub use findings::Findings;
pub use fit::{Checks, Dependence, Fit, Interval, Optimum, Profile, Rival, Sampling, Sticky, Values, status_column};
pub use groups::{GroupMedian, ParameterByGroup, Stratum};
pub use model::{ModelInfo, ParameterInfo};
pub use run::{FORMAT, RECORD, Run, Scoring, is_given, responses_hash};
pub use settings::{Fingerprint, SETTINGS_COLUMN, Settings, catalogue_name, is_reordering};
pub use status::{End, Status};
pub use verdict::{Lead, Verdict, WEAK_LEAD};

use crate::data::{Subject, Task, title};
use crate::model::Responses;
use crate::simulate::richer::newly_richer_option;
use crate::stats::curves::{Bins, Series};
use crate::{bad_input, refuse};

/// The file of a result folder that holds its [`Study`].
pub const STUDY_FILE: &str = "study.json";

/// Some models, fitted to some subjects.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Study {
    pub run: Run,
    pub models: Vec<ModelInfo>,
    pub subjects: Vec<SubjectFits>,
}

/// One subject, or one `--by` part of one, and each model's fit to it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SubjectFits {
    pub name: String,
    pub group: String,
    pub by: Vec<(String, String)>,
    /// Its value in each `--covariate` that it has.
    #[serde(default, skip_serializing_if = "Values::is_empty")]
    pub covariates: Values,
    pub task: Task,
    pub labels: Vec<String>,
    /// The option that the subject table names for learning curves.
    pub target: Option<u8>,
    /// The option that the schedule came to favour in phase 2, which curves show where no target is named.
    pub newly_richer: Option<u8>,
    /// The number of scored responses.
    pub n: usize,
    /// See [`responses_hash`]. It goes on with any [`Responses::signature`].
    pub responses: String,
    /// The time that its steps span.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub seconds: Option<f64>,
    pub bins: Bins,
    /// The share of option 0 in each bin.
    pub observed: Series,
    /// `None` in a press task.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub draws: Option<Draws>,
    pub fits: Vec<Fit>,
    /// The best of the simple models that a default fit also tries.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rival: Option<Rival>,
    /// Why the models that are missing from `fits` could not be fitted.
    pub failure: Option<String>,
}

impl Study {
    /// Gathers finished fits, and gives `below-baseline` and its like to those that earn them.
    pub fn new(run: Run, models: Vec<ModelInfo>, mut subjects: Vec<SubjectFits>) -> Self {
        let is_baseline = |fit: &Fit| models.iter().any(|model| model.baseline && model.name == fit.model);
        for subject in &mut subjects {
            let baselines: Vec<Fit> = subject.fits.iter().filter(|fit| is_baseline(fit)).cloned().collect();
            for fit in subject.fits.iter_mut().filter(|fit| !is_baseline(fit)) {
                fit.statuses.retain(|status| !status.is_about_baselines());
                fit.statuses.extend(baseline::doubt(fit, &baselines));
            }
        }
        Self { run, models, subjects }.with_settings()
    }

    /// Reads the study that `fit` or `compare` left in `folder`.
    pub fn read(folder: &Path) -> Result<Self> {
        let path = folder.join(STUDY_FILE);
        let shown = path.display();
        let bytes = fs::read(&path).map_err(|error| {
            bad_input!("cannot read {shown}: {error}. Name a folder that `mbefit fit --out` has written.")
        })?;
        Self::parse(&bytes, &path)
    }

    /// The study in the bytes of a [`STUDY_FILE`], which messages call `path`.
    pub fn parse(bytes: &[u8], path: &Path) -> Result<Self> {
        #[derive(Deserialize)]
        struct Versioned {
            run: Version,
        }
        #[derive(Deserialize)]
        struct Version {
            format: u32,
        }

        let shown = path.display();
        let damaged = |error| bad_input!("{shown} is damaged: {error}. Run the fit again.");
        let format = serde_json::from_slice::<Versioned>(bytes).map_err(damaged)?.run.format;
        if format > FORMAT {
            refuse!(
                "{shown} has format {format}, and this mbefit reads up to {FORMAT}. Use a newer one, or run the fit again."
            );
        }
        serde_json::from_slice(bytes).map(Self::with_settings).map_err(damaged)
    }

    pub fn model(&self, name: &str) -> Option<&ModelInfo> {
        self.models.iter().find(|model| model.name == name)
    }

    /// The models that compete for wins: all but the baselines.
    pub fn candidates(&self) -> impl Iterator<Item = &ModelInfo> {
        self.models.iter().filter(|model| !model.baseline)
    }

    /// The groups, in order of first appearance. Subjects without one form a group with an empty name.
    pub fn groups(&self) -> Vec<&str> {
        distinct(self.subjects.iter().map(|subject| subject.group.as_str()))
    }

    /// The `--by` columns.
    pub fn by_columns(&self) -> Vec<&str> {
        distinct(self.subjects.iter().flat_map(|subject| &subject.by).map(|(column, _)| column.as_str()))
    }

    /// The names of all models' parameters, each once.
    pub fn parameter_names(&self) -> Vec<&str> {
        distinct(self.models.iter().flat_map(|model| &model.parameters).map(|parameter| parameter.name.as_str()))
    }
}

impl SubjectFits {
    /// Describes `subject` and its observed curve, with no fits yet.
    pub fn new(subject: &Subject) -> Self {
        let bins = Bins::new(subject);
        Self {
            name: subject.name.clone(),
            group: subject.group.clone(),
            by: subject.by.clone(),
            covariates: Values::new(),
            task: subject.task,
            labels: subject.labels.clone(),
            target: subject.target,
            newly_richer: newly_richer_option(subject),
            n: subject.scored(),
            responses: responses_hash([subject]),
            seconds: settings::duration(subject),
            observed: bins.observed(subject),
            bins,
            draws: Draws::of(subject),
            fits: Vec::new(),
            rival: None,
            failure: None,
        }
    }

    /// As [`SubjectFits::new`] for what a model file scores. `shown` has its main response in the place of the choices.
    pub fn of_responses(subject: &Subject, shown: &Subject, responses: Responses) -> Self {
        let hash = responses_hash([subject]) + responses.signature.as_deref().unwrap_or_default();
        Self { task: subject.task, n: responses.scored, responses: hash, ..Self::new(shown) }
    }

    /// Adds `fit`, with curves made from one value for each step of `subject`: the model's probability of option 0,
    /// and the weight of its first expert. `weight` is empty without a mixture, and NaN at steps that use none.
    pub fn push(&mut self, subject: &Subject, mut fit: Fit, probability: &[f64], weight: &[f64]) {
        let curve = |values: &[f64]| if values.is_empty() { Vec::new() } else { self.bins.means(subject, values) };
        (fit.predicted, fit.weight) = (curve(probability), curve(weight));
        self.fits.push(fit);
    }

    pub fn fit(&self, model: &str) -> Option<&Fit> {
        self.fits.iter().find(|fit| fit.model == model)
    }

    /// The name with any `--by` values, for messages and captions.
    pub fn title(&self) -> String {
        title(&self.name, &self.by)
    }
}

/// Drops repeats, and keeps the order.
pub fn distinct<T: Clone + Eq + std::hash::Hash>(items: impl IntoIterator<Item = T>) -> Vec<T> {
    let mut seen = std::collections::HashSet::new();
    items.into_iter().filter(|item| seen.insert(item.clone())).collect()
}
