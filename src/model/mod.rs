//! A model is a model file, or one of the hand-tuned combinations of experts, a mixture and a choice rule.

pub mod catalogue;
pub mod experts;
pub mod file;
pub mod mixture;
mod parameter;
pub mod rules;
mod series;
mod shader;
mod spec;
pub mod timing;
mod trace;
mod tuned;
mod variant;

use std::sync::Arc;

use anyhow::Result;
pub use catalogue::Catalogue;
pub use experts::{Expert, Filter, Resolution};
pub use file::{Compiled, ModelText, Responses, split_condition};
pub use parameter::{Parameter, Purpose, Scale, Spacing, Valid, parameter_column};
use rayon::prelude::*;
pub use rules::Rule;
pub use series::{Flags, OwnPress, Series};
pub use shader::{RuleShaders, Shader, ShaderJob, WORKGROUP};
pub use spec::{Constraints, Spec, named_value};
pub use trace::Trace;
pub use tuned::Tuned;
pub use variant::{BATCH_REPLICATES, Evidence, MOST_REPLICATES, Variant};

use crate::data::Subject;
use crate::refuse;

/// A value for each of a model's parameters, in order. Those of the hand-tuned models need no allocation.
pub type Vector = smallvec::SmallVec<f64, 10>;

/// Clones share one [`Definition`].
#[derive(Clone)]
pub struct Model(Arc<Definition>);

pub struct Definition {
    pub name: String,
    pub summary: String,
    pub parameters: Vec<Parameter>,
    /// Each hand-tuned filter that it runs, and the slots on which that depends.
    pub filters: Vec<(&'static dyn Expert, Vec<usize>)>,
    pub form: Form,
}

pub enum Form {
    Tuned(Tuned),
    File(Compiled),
}

impl std::ops::Deref for Model {
    type Target = Definition;

    fn deref(&self) -> &Definition {
        &self.0
    }
}

impl From<Tuned> for Model {
    fn from(tuned: Tuned) -> Self {
        let filters =
            tuned.experts.iter().enumerate().map(|(index, &expert)| (expert, tuned.expert_slots(index).collect()));
        Self(Arc::new(Definition {
            name: tuned.name.into(),
            summary: tuned.summary.into(),
            parameters: tuned.parameters().cloned().collect(),
            filters: filters.collect(),
            form: Form::Tuned(tuned),
        }))
    }
}

impl Model {
    fn of_file(name: &str, summary: &str, parameters: Vec<Parameter>, compiled: Compiled) -> Self {
        let program = &compiled.general.program;
        let filters = program
            .filters
            .iter()
            .map(|call| (file::filters::expert(call.name), program.parameters_of(call.arguments.clone())));
        let filters = filters.collect();
        Self(Arc::new(Definition {
            name: name.into(),
            summary: summary.into(),
            parameters,
            filters,
            form: Form::File(compiled),
        }))
    }

    pub fn parameters(&self) -> std::slice::Iter<'_, Parameter> {
        self.parameters.iter()
    }

    pub fn slot(&self, name: &str) -> Option<usize> {
        self.parameters().position(|parameter| parameter.name == name)
    }

    pub fn slot_for(&self, purpose: Purpose) -> Option<usize> {
        self.parameters().position(|parameter| parameter.purpose == Some(purpose))
    }

    /// The slot of this name, or those of all its conditions.
    pub fn slots(&self, name: &str) -> impl Iterator<Item = usize> {
        (0..self.parameters.len()).filter(move |&slot| self.parameters[slot].answers_to(name))
    }

    pub fn tuned(&self) -> Option<&Tuned> {
        if let Form::Tuned(tuned) = &self.form { Some(tuned) } else { None }
    }

    pub fn file(&self) -> Option<&Compiled> {
        if let Form::File(compiled) = &self.form { Some(compiled) } else { None }
    }

    /// The text of a user's own model, which results must keep.
    pub fn own_text(&self) -> Option<&str> {
        self.file().filter(|compiled| !compiled.is_baseline())?.source.own_text()
    }

    pub fn experts(&self) -> impl Iterator<Item = &'static dyn Expert> {
        self.filters.iter().map(|(expert, _)| *expert)
    }

    /// The parameters that one of its filters gets at this vector.
    pub fn filter_settings(&self, call: usize, vector: &Vector) -> Vec<f64> {
        match &self.form {
            Form::Tuned(tuned) => vector[tuned.expert_slots(call)].into(),
            Form::File(Compiled { general, .. }) => general.filter_settings(call, &general.hoist(&[vector]), 0, 1),
        }
    }

    /// A baseline learns nothing. It is shown beside the other models.
    pub fn is_baseline(&self) -> bool {
        self.file().map_or(self.filters.is_empty(), Compiled::is_baseline)
    }

    /// Whether scoring can find this parameter's best value itself, so that no search need.
    pub fn solves(&self, slot: usize) -> bool {
        match &self.form {
            Form::Tuned(tuned) => tuned.rule_slots().contains(&slot),
            Form::File(compiled) => compiled.scale == Some(slot),
        }
    }

    /// Whether the choice rule ignores what is learned at this vector.
    pub fn ignores_learning(&self, vector: &Vector) -> bool {
        self.tuned().is_some_and(|tuned| tuned.rule.ignores_values(tuned.coefficients(vector)))
    }

    /// See [`Rule::restrains`].
    pub fn restrains(&self, vector: &Vector, slot: usize) -> Option<bool> {
        self.tuned().and_then(|tuned| tuned.rule.restrains(tuned.coefficients(vector), slot))
    }

    /// Rough nanoseconds of one core for a vector and a step, besides those of its filters.
    pub fn cost(&self) -> f64 {
        self.file().map_or(3.0, |compiled| 0.5 + compiled.general.operations() as f64 / 12.0)
    }

    /// Whether its likelihood is a Monte Carlo estimate.
    pub fn is_sampled(&self) -> bool {
        self.experts().any(|expert| expert.is_rough())
    }

    /// Whether a [rough](Expert::is_rough) expert depends on this slot.
    pub fn is_rough(&self, slot: usize) -> bool {
        self.filters.iter().any(|(expert, slots)| expert.is_rough() && slots.contains(&slot))
    }

    /// What it scores in a subject. Refuses one that it cannot take.
    pub fn responses(&self, subject: &Subject) -> Result<Responses> {
        self.file().map_or_else(|| Ok(Responses::of_steps(subject)), |compiled| compiled.responses(subject))
    }
}

/// Refuses subjects that a model cannot take, and models whose likelihoods cannot be compared. Returns the responses
/// that cannot be scored.
pub fn check(specs: &[Spec], subjects: &[Subject]) -> Result<usize> {
    if specs.iter().all(|spec| spec.model.file().is_none()) {
        return Ok(0);
    }
    let unscorable = |subject: &Subject| {
        let all = specs.iter().map(|spec| spec.model.responses(subject)).collect::<Result<Vec<_>>>()?;
        if let Some(other) = all.iter().position(|own| own.signature != all[0].signature) {
            let [first, other] = [0, other].map(|at| {
                format!("{} scores {} of {}", specs[at].model.name, all[at].scored, all[at].columns.join(" and "))
            });
            refuse!(
                "in subject {}, {first} and {other}. Their likelihoods are of different rows or kinds, and cannot be \
                 compared: run each by itself, or make the rows agree with --score-where",
                subject.title()
            );
        }
        Ok(all[0].unscorable)
    };
    // In order, so that the first bad line is the one that is named.
    let unscorable = subjects.par_iter().map(unscorable).collect::<Vec<_>>().into_iter().sum::<Result<usize>>()?;
    for (spec, compiled) in specs.iter().filter_map(|spec| Some((spec, spec.model.file()?))) {
        for (subject, share) in subjects.iter().cycle().zip([0.5, 0.31, 0.77]) {
            let mut vector = spec.origin();
            for slot in spec.free_slots() {
                // Unlike shares, since equal parameters could hide a sum that is wrong.
                vector[slot] =
                    spec.scale(slot).value(spec.scale(slot).length() * (share + 0.137 * slot as f64).fract());
            }
            compiled.probe(subject, &vector)?;
        }
    }
    Ok(unscorable)
}
