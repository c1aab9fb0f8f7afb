//! The settings that give parameters their meaning. Tables of parameters carry them in a column, as JSON.

use std::fmt;

use serde::{Deserialize, Serialize, Serializer};

use super::{Run, Study, is_given, responses_hash};
use crate::data::read::{ReadOptions, Start};
use crate::data::{Subject, Task};
use crate::model::catalogue::Uses;
use crate::model::{BATCH_REPLICATES, Evidence, Variant};

pub const SETTINGS_COLUMN: &str = "settings";
const HASH_DIGITS: usize = 12;

/// A setting that the model has no use for is `None`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Settings {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub evidence: Option<Evidence>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub timing: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prior: Option<Vec<f64>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub vary: Vec<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub seed: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub replicates: Option<u32>,
    /// The labels in order, whether or not `--options` gave them.
    pub options: Vec<String>,
    /// The other reading flags that were given.
    #[serde(skip_serializing_if = "is_default", serialize_with = "given_only")]
    pub read: ReadOptions,
    #[serde(flatten)]
    pub fingerprint: Fingerprint,
    /// That of a user's own model.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

/// Tells whether a subject has been read as it was for a fit.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Fingerprint {
    /// The start of the [`responses_hash`].
    pub responses: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    seconds: Option<f64>,
}

/// The time that a subject's steps span, to the millisecond.
pub(super) fn duration(subject: &Subject) -> Option<f64> {
    Some((subject.steps.iter().map(|step| step.dt).sum::<f64>() * 1e3).round() / 1e3).filter(|sum| sum.is_finite())
}

impl Fingerprint {
    fn new(responses: &str, seconds: Option<f64>) -> Self {
        Self { responses: responses.chars().take(HASH_DIGITS).collect(), seconds }
    }

    pub fn of(subject: &Subject) -> Self {
        Self::new(&responses_hash([subject]), duration(subject))
    }

    pub fn matches(&self, other: &Self) -> bool {
        self.responses == other.responses && self.seconds.zip(other.seconds).is_none_or(|(a, b)| (a - b).abs() < 2e-3)
    }
}

fn is_default(read: &ReadOptions) -> bool {
    *read == ReadOptions::default()
}

/// Writes only the flags that say something, since every row of a table holds them.
fn given_only<S: Serializer>(read: &ReadOptions, serializer: S) -> Result<S::Ok, S::Error> {
    let all = serde_json::to_value(read).map_err(serde::ser::Error::custom)?;
    let mut flags = all.as_object().cloned().unwrap_or_default();
    flags.retain(|_, value| is_given(value));
    flags.serialize(serializer)
}

/// Whether two lists have the same labels in different orders.
pub fn is_reordering(one: &[String], other: &[String]) -> bool {
    let key = |label: &String| match label.trim().to_lowercase() {
        side if side == "left" || side == "right" => side[..1].to_owned(),
        label => label,
    };
    let [one, other] = [one, other].map(|labels| labels.iter().map(key).collect::<Vec<_>>());
    one != other && one.len() == other.len() && one.iter().all(|label| other.contains(label))
}

impl Settings {
    pub fn new(
        model: &Uses,
        variant: &Variant,
        options: &[String],
        read: &ReadOptions,
        fingerprint: Fingerprint,
    ) -> Self {
        Self {
            evidence: model.evidence.then_some(variant.evidence),
            timing: variant.timing,
            prior: model.prior.then(|| variant.prior.clone()),
            vary: variant.vary.clone(),
            seed: model.seed.then_some(variant.seed),
            replicates: model.seed.then(|| variant.replicates()),
            options: options.into(),
            read: ReadOptions { options: Vec::new(), ..read.without_sources() },
            fingerprint,
            text: model.text.clone(),
        }
    }

    /// Whether `--column time=none` made the parameters count presses, and not seconds.
    pub fn ignores_time(&self) -> bool {
        self.read.column.iter().any(|text| text.replace(' ', "").eq_ignore_ascii_case("time=none"))
    }

    /// Each flag on which the parameters' meaning rests, and its value as a message would show it.
    pub fn meaning(&self) -> Vec<(&'static str, String)> {
        let switch = |is_on: bool| if is_on { "on" } else { "off" }.to_owned();
        let shares = |prior: &Vec<f64>| match prior.iter().sum::<f64>() {
            _ if prior.iter().all(|&share| share == prior[0]) => "equal".into(),
            total => prior.iter().map(|share| format!("{:.4e}", share / total)).collect::<Vec<_>>().join(","),
        };
        let mut meaning = vec![
            ("--timing", switch(self.timing)),
            ("--vary", if self.vary.is_empty() { switch(false) } else { self.vary.join(",") }),
            ("--session-gap", self.read.session_gap.unwrap_or(0.0).to_string()),
            ("--reset-on", self.read.reset_on.as_deref().unwrap_or("off").to_lowercase()),
            ("--start", format!("{:?}", self.read.start.unwrap_or(Start::Prior)).to_lowercase()),
            ("--column time=none", switch(self.ignores_time())),
        ];
        meaning.extend(self.evidence.map(|evidence| ("--evidence", evidence.name().into())));
        meaning.extend(self.prior.as_ref().map(|prior| ("--prior", shares(prior))));
        meaning
    }

    /// The flags that give parameters another meaning under `other`, each with both values.
    pub fn conflicts(&self, other: &Self) -> Vec<(&'static str, String, String)> {
        let theirs = other.meaning();
        let conflict = |(flag, ours): (&'static str, String)| {
            theirs.iter().find(|their| their.0 == flag && their.1 != ours).map(|their| (flag, ours, their.1.clone()))
        };
        let order = is_reordering(&self.options, &other.options);
        let order = order.then(|| ("--options", self.options.join(","), other.options.join(",")));
        self.meaning().into_iter().filter_map(conflict).chain(order).collect()
    }
}

impl fmt::Display for Settings {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&serde_json::to_string(self).map_err(|_| fmt::Error)?)
    }
}

impl Study {
    /// Gives each fit that has no settings those of the run's record: new fits, and those of earlier versions.
    pub(super) fn with_settings(mut self) -> Self {
        if self.run.format == 1 {
            self.models.iter_mut().for_each(super::ModelInfo::find_knees);
        }
        let runs = if self.run.sources.is_empty() { std::slice::from_ref(&self.run) } else { &self.run.sources };
        let recorded = |run: &Run| run.scoring().map(|scoring| (scoring.variant, scoring.read.without_sources()));
        // Which of several unlike runs made a fit was not recorded.
        let shared = recorded(&runs[0]).filter(|first| runs.iter().all(|run| recorded(run).as_ref() == Some(first)));
        let Some((variant, read)) = shared else { return self };
        let uses = Vec::from_iter(
            self.models.iter().map(|model| (&model.name, Uses::of(catalogue_name(&model.name), model.text.as_deref()))),
        );
        for subject in &mut self.subjects {
            let options = match subject.task {
                Task::Presses => &subject.labels[..2],
                Task::Draws { sources, .. } => &subject.labels[..sources.into()],
                Task::Trials { options } if usize::from(options) == subject.labels.len() => &subject.labels[..],
                Task::Trials { .. } => &[],
            };
            for fit in subject.fits.iter_mut().filter(|fit| fit.settings.is_none()) {
                let Some((_, model)) = uses.iter().find(|(name, _)| **name == fit.model) else { continue };
                let variant = variant.with_replicates(fit.sampling.map_or(BATCH_REPLICATES, |each| each.replicates));
                let fingerprint = Fingerprint::new(&subject.responses, subject.seconds);
                fit.settings = Some(Settings::new(model, &variant, options, &read, fingerprint));
            }
        }
        self
    }
}

/// A model's name without the folder that `compare` may have added to it.
pub fn catalogue_name(name: &str) -> &str {
    name.split_once(" (").map_or(name, |(name, _)| name).trim()
}
