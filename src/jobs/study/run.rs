//! The record of how results were made: `run.json`.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::data::Subject;
use crate::data::read::{Input, ReadOptions};
use crate::model::Variant;

/// The file of a result folder that holds its [`Run`].
pub const RECORD: &str = "run.json";
/// The version of `run.json` and `study.json`. Raise it when either gains or changes a field.
pub const FORMAT: u32 = 2;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Run {
    pub format: u32,
    /// The version of mbefit.
    pub version: String,
    /// Such as `fit`.
    pub command: String,
    /// The job's options, as the mbefit that ran it had them.
    pub settings: Value,
    /// For a fit with a recipe, the reading flags once that is filled in.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub with_recipe: Option<ReadOptions>,
    /// The text of each model that the user wrote.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub models: Vec<crate::model::ModelText>,
    /// Seeds the bootstrap and the permutation tests too.
    pub seed: u64,
    pub device: String,
    /// The version of the numerical methods: several, where a job was begun by one mbefit and finished by another.
    #[serde(default = "first_numerics")]
    pub numerics: Vec<u32>,
    /// A phrase for each approximation that was used.
    pub approximations: Vec<String>,
    /// Whole sentences on what the job did, for the report's methods paragraph.
    pub methods: Vec<String>,
    pub inputs: Vec<Input>,
    /// The [`responses_hash`] of all subjects.
    pub responses: String,
    /// Identifies a job that saves chunks: a hash of its data and of all that changes its numbers.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub job: String,
    /// The runs that `compare` put together.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub sources: Vec<Run>,
}

/// The settings that decided a run's likelihoods, which every command that reads data records alike.
#[derive(Deserialize)]
pub struct Scoring {
    pub exact: bool,
    pub variant: Variant,
    /// With a fit's recipe filled in.
    pub read: ReadOptions,
}

/// Whether a recorded setting is neither off nor empty.
pub fn is_given(setting: &Value) -> bool {
    !matches!(setting, Value::Null | Value::Bool(false)) && setting.as_array().is_none_or(|items| !items.is_empty())
}

fn first_numerics() -> Vec<u32> {
    vec![Run::FIRST_NUMERICS]
}

impl Run {
    /// Raise it with any release that changes the numbers of a job.
    pub const NUMERICS: u32 = 5;
    /// That of the records and chunks which state none.
    pub const FIRST_NUMERICS: u32 = 2;

    /// `None` for a command that reads no data.
    pub fn scoring(&self) -> Option<Scoring> {
        let scoring = Scoring::deserialize(&self.settings).ok()?;
        Some(Scoring { read: self.with_recipe.clone().unwrap_or(scoring.read), ..scoring })
    }

    /// A record of `command` on `subjects`, for the job to complete.
    pub fn new(command: &str, settings: Value, subjects: &[Subject]) -> Self {
        Self {
            format: FORMAT,
            version: env!("CARGO_PKG_VERSION").into(),
            command: command.into(),
            settings,
            with_recipe: None,
            models: Vec::new(),
            seed: 0,
            device: String::new(),
            numerics: vec![Self::NUMERICS],
            approximations: Vec::new(),
            methods: Vec::new(),
            inputs: Vec::new(),
            responses: responses_hash(subjects),
            job: String::new(),
            sources: Vec::new(),
        }
    }
}

/// A BLAKE3 hash of the scored responses, in order. Likelihoods can be compared only where it agrees.
pub fn responses_hash<'a>(subjects: impl IntoIterator<Item = &'a Subject>) -> String {
    let mut hasher = blake3::Hasher::new();
    for subject in subjects {
        let mut bytes = (subject.scored() as u64).to_le_bytes().to_vec();
        for step in subject.steps.iter().filter(|step| step.is_scored()) {
            bytes.extend([step.choice.unwrap_or(u8::MAX), step.estimate.is_some().into()]);
            bytes.extend(step.estimate.into_iter().flat_map(f64::to_le_bytes));
        }
        hasher.update(&bytes);
    }
    hasher.finalize().to_string()
}
