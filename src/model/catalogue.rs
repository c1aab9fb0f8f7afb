//! The named models.

use anyhow::Result;

use super::experts::{beads::Beads, changepoint::Changepoint, diffusion::Diffusion};
use super::rules::{logistic, matching::Matching, report::Report};
use super::{Expert, Model, Rule};
use crate::data::Task;
use crate::refuse;

const fn model(
    name: &'static str,
    summary: &'static str,
    experts: &'static [&'static dyn Expert],
    rule: &'static dyn Rule,
) -> Model {
    Model { name, summary, experts, lesion: None, rule }
}

const fn lesioned(name: &'static str, summary: &'static str, intact: Model, first_weight: f64) -> Model {
    Model { name, summary, lesion: Some(first_weight), ..intact }
}

const MBE: Model = model("mbe", "mixture of both Bayesian experts", &[&Diffusion, &Changepoint], &logistic::VALUES);

/// A name may stand twice, for two kinds of response.
pub static MODELS: &[Model] = &[
    MBE,
    lesioned("mbe-diffusion", "the mixture, then diffusion alone in phase 2 (DMS lesion)", MBE, 1.0),
    lesioned("mbe-changepoint", "the mixture, then changepoint alone in phase 2 (DLS lesion)", MBE, 0.0),
    model("diffusion", "reward rates that drift", &[&Diffusion], &logistic::VALUES),
    model("changepoint", "reward rates that jump", &[&Changepoint], &logistic::VALUES),
    model("bias", "no learning: one preference", &[], &logistic::BIAS),
    model("bias-by-phase", "no learning: one preference in each phase", &[], &logistic::BIAS_BY_PHASE),
    model("beads", "weighted log-odds of two jars, from choices", &[&Beads], &Matching),
    model("beads", "weighted log-odds of two jars, from reported probabilities", &[&Beads], &Report),
];

/// The model of this name for this kind of data.
pub fn find(name: &str, task: Task) -> Result<Model> {
    if let Some(model) = MODELS.iter().find(|model| model.name == name && model.suits(task)) {
        return Ok(*model);
    }
    let suited: Vec<_> = MODELS.iter().filter(|model| model.suits(task)).map(|model| model.name).collect();
    let suited = suited.join(", ");
    if !MODELS.iter().any(|model| model.name == name) {
        refuse!("there is no model '{name}': for these data, use {suited}");
    }
    match task {
        Task::Presses => refuse!("{name} needs draws, and these data are choices with rewards: use {suited}"),
        Task::Draws { sources, colours, .. } => refuse!(
            "{name} does not suit these data, which are draws of {colours} colours from {sources} sources: use {suited}"
        ),
    }
}

/// The models that are fitted when none is named. Other commands take the first.
pub fn defaults(task: Task, two_phases: bool) -> Result<Vec<Model>> {
    let names: &[&str] = match task {
        Task::Presses if two_phases => &["mbe", "mbe-diffusion", "mbe-changepoint"],
        Task::Presses => &["mbe", "diffusion", "changepoint"],
        Task::Draws { .. } => &[MODELS.iter().find(|model| model.suits(task)).map_or("beads", |model| model.name)],
    };
    names.iter().map(|name| find(name, task)).collect()
}

/// The models that learn nothing, which every fit is compared with.
pub fn baselines(task: Task, two_phases: bool) -> Vec<Model> {
    let names: &[&str] = if two_phases { &["bias", "bias-by-phase"] } else { &["bias"] };
    names.iter().filter_map(|name| find(name, task).ok()).collect()
}

/// The model that a lesion model is in phase 1.
pub fn intact(model: &Model) -> Option<&'static Model> {
    let names = |model: &Model| model.experts.iter().map(|expert| expert.name()).collect::<Vec<_>>();
    MODELS.iter().find(|other| model.lesion.is_some() && other.lesion.is_none() && names(other) == names(model))
}
