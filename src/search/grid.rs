//! The points from which a search starts.
//!
//! The first grid is a sheared lattice: for the same cost as a rectangular grid, it tries far more values of each
//! parameter. Each vector of the last expert is paired with several of the rest, which share its trace.

use super::knob;
use crate::engine::nearest_node;
use crate::model::{Spec, Vector};

/// The share of each range that is laid past each bound and folded onto it, since optima often lie there.
const OVERHANG: f64 = 0.06;

/// The searched slots of the last expert, and the others.
fn groups(spec: &Spec) -> (Vec<usize>, Vec<usize>) {
    let last = spec.model.expert_slots(spec.model.experts.len().saturating_sub(1));
    spec.searched_slots().into_iter().partition(|slot| last.contains(slot))
}

/// How many vectors the last expert has, and how many partners each of them.
fn counts(spec: &Spec, effort: usize) -> (usize, usize) {
    let (streamed, others) = groups(spec);
    let cells = |slots: &[usize]| slots.iter().map(|&slot| spec.parameter(slot).search_values).product::<usize>();
    let partners = cells(&others).min(knob("PARTNERS", 8.0) as usize);
    let traces = cells(&streamed).min(1000) as f64 * knob("TRACES", 2.0);
    (
        if streamed.is_empty() { 1 } else { traces as usize * effort },
        if streamed.is_empty() { cells(&others) * 3 } else { partners },
    )
}

pub fn size(spec: &Spec, effort: usize) -> usize {
    let (traces, partners) = counts(spec, effort);
    traces * partners
}

pub fn vectors(spec: &Spec, effort: usize) -> Vec<Vector> {
    let ((streamed, others), (traces, partners)) = (groups(spec), counts(spec, effort));
    let (streamed, others) = (Shear::new(spec, streamed), Shear::new(spec, others));
    let vector = |index: usize| {
        let mut vector = spec.origin();
        streamed.place(index / partners, &mut vector);
        others.place(index, &mut vector);
        vector
    };
    (0..if spec.searched_slots().is_empty() { 1 } else { traces * partners }).map(vector).collect()
}

/// Points that fill a box evenly however many are taken: multiples of powers of the generalised golden ratio.
struct Shear<'a> {
    spec: &'a Spec,
    /// Each slot, and how far along its range each point moves on.
    strides: Vec<(usize, f64)>,
}

impl<'a> Shear<'a> {
    fn new(spec: &'a Spec, slots: Vec<usize>) -> Self {
        let ratio = (0..40).fold(2.0f64, |ratio, _| (1.0 + ratio).powf(1.0 / (slots.len() + 1) as f64));
        Self { spec, strides: slots.into_iter().zip(1..).map(|(slot, power)| (slot, ratio.powi(-power))).collect() }
    }

    fn place(&self, index: usize, vector: &mut Vector) {
        for &(slot, stride) in &self.strides {
            let (share, scale) = ((0.5 + index as f64 * stride).fract(), self.spec.scale(slot));
            vector[slot] =
                shareable(self.spec, slot, scale.value(scale.length() * (share * (1.0 + 2.0 * OVERHANG) - OVERHANG)));
        }
    }
}

/// Moves an interpolated expert's value to a node of the lattice, whose trace many points then share.
fn shareable(spec: &Spec, slot: usize, value: f64) -> f64 {
    let model = &spec.model;
    let interpolated =
        |expert: usize| model.expert_slots(expert).contains(&slot) && model.experts[expert].is_interpolated();
    let [low, high] = spec.bounds[slot];
    if (0..model.experts.len()).any(interpolated) && value > 0.0 { nearest_node(value).clamp(low, high) } else { value }
}

/// Points along each axis through `centre`.
pub fn axes(spec: &Spec, centre: &Vector, effort: usize) -> Vec<Vector> {
    let along = |slot: usize| {
        spec.scale(slot).values(knob("AXIS", 9.0) as usize * effort).into_iter().map(move |value| {
            let mut vector = *centre;
            vector[slot] = shareable(spec, slot, value);
            vector
        })
    };
    spec.searched_slots().into_iter().flat_map(along).collect()
}

/// `own`, with the searched parameters that another model's vector has too.
pub fn translate(from: &Spec, vector: &Vector, to: &Spec, own: &Vector) -> Vector {
    let mut translated = *own;
    for slot in to.searched_slots() {
        if let Some(other) = from.model.slot(to.parameter(slot).name) {
            translated[slot] = vector[other].clamp(to.bounds[slot][0], to.bounds[slot][1]);
        }
    }
    translated
}
