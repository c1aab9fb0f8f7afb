//! The points from which optimisers start.
//!
//! Grids here are Kronecker sequences: for the cost of a rectangular grid, they try far more values of each parameter.
//! Each vector of the last expert is paired with a few of the other parameters, which share its trace.

use super::plan::Plan;
use super::strong_priors::{Prior, Shares, StrongPriors};
use crate::engine::nearest_node;
use crate::model::experts::changepoint::Changepoint;
use crate::model::{Expert, Purpose, Scale, Series, Spec, Vector};

/// The share of each range that is laid past each bound and folded onto it, since optima often lie there.
const OVERHANG: f64 = 0.06;
const PARTNERS: usize = 3;
/// In one hop: the points near a critical λ, the most ridges that are followed, and the points along each.
const CRITICAL: usize = 250;
const MOST_RIDGES: usize = 4;
const ALONG_A_RIDGE: usize = 32;
/// Shares of its range at which a shortlist tries the mixture's memory, and steps that it takes in the first expert.
const MEMORIES: [f64; 4] = [0.0, 0.13, 0.38, 1.0];
const NUDGES: [f64; 2] = [-0.8, 0.8];
/// Later grids take their points from here on in the lattice, past any first grid.
const LATER: usize = 1 << 20;

/// Some searched slots, and points that fill their box evenly however many are taken: the multiples of the powers of
/// the generalised golden ratio.
struct Kronecker<'a> {
    spec: &'a Spec,
    /// Each slot, and how far along its range each point moves on.
    strides: Vec<(usize, f64)>,
    scales: Vec<Scale>,
}

/// How far each point moves on along each of so many axes.
fn strides(axes: usize) -> impl Iterator<Item = f64> {
    let ratio = (0..30).fold(2.0f64, |ratio, _| (1.0 + ratio).powf(1.0 / (axes + 1) as f64));
    (1..=axes as i32).map(move |power| ratio.powi(-power))
}

/// Where the `index`th point lies along an axis, from 0 to 1.
fn share_at(index: usize, stride: f64) -> f64 {
    (0.5 + index as f64 * stride).fract()
}

impl<'a> Kronecker<'a> {
    fn new(spec: &'a Spec, wanted: impl Fn(usize) -> bool) -> Self {
        let slots: Vec<usize> = spec.searched_slots().into_iter().filter(|&slot| wanted(slot)).collect();
        let scales = slots.iter().map(|&slot| spec.search_scale(slot)).collect();
        Self { spec, scales, strides: slots.iter().copied().zip(strides(slots.len())).collect() }
    }

    /// The slots of the last expert, and the others.
    fn halves(spec: &'a Spec) -> (Self, Self) {
        let last = last_expert(spec);
        (Self::new(spec, |slot| last.contains(&slot)), Self::new(spec, |slot| !last.contains(&slot)))
    }

    /// The size of a rectangular grid that would do for these slots; 0 without any.
    fn cells(&self) -> usize {
        let values = self.strides.iter().map(|&(slot, _)| self.spec.parameter(slot).search_values);
        values.reduce(usize::saturating_mul).unwrap_or(0).min(400.max(50 * self.strides.len()))
    }

    /// Where the `index`th point lies along each slot, from 0 to 1.
    fn shares(&self, index: usize) -> impl Iterator<Item = (usize, f64)> {
        self.strides.iter().map(move |&(slot, stride)| (slot, share_at(index, stride)))
    }

    /// `vector` with these slots at the `index`th point.
    fn place(&self, index: usize, mut vector: Vector) -> Vector {
        for ((slot, share), scale) in self.shares(index).zip(&self.scales) {
            // In a model file, a memory or a weight is often best just short of its bound.
            let share = match self.spec.model.filters.is_empty() && index.is_multiple_of(2) {
                true => share * share * (3.0 - 2.0 * share),
                false => (share * (1.0 + 2.0 * OVERHANG) - OVERHANG).max(0.0),
            };
            let position =
                scale.length() * if self.spec.parameter(slot).rugged_when_high { share.powf(0.6) } else { share };
            vector[slot] = shareable(self.spec, slot, scale.value(position));
        }
        vector
    }
}

/// The slots on which the last expert depends.
pub fn last_expert(spec: &Spec) -> &[usize] {
    spec.model.filters.last().map_or(&[], |(_, slots)| slots)
}

/// Moves an interpolated expert's value to a node of the lattice, whose trace many points then share.
fn shareable(spec: &Spec, slot: usize, value: f64) -> f64 {
    let [low, high] = spec.bounds[slot];
    let is_interpolated =
        spec.model.filters.iter().any(|(expert, slots)| slots.contains(&slot) && expert.is_interpolated());
    if is_interpolated && value > 0.0 { nearest_node(value).clamp(low, high) } else { value }
}

/// The grid that a round of the search begins with.
pub fn first(spec: &Spec, round: usize) -> impl ExactSizeIterator<Item = Vector> {
    let (streamed, others) = Kronecker::halves(spec);
    let partners = others.cells().clamp(1, PARTNERS);
    let count = (streamed.cells() * partners).max(others.cells()) * Plan::of(spec).first_grid;
    (round * count..round * count + count.max(1))
        .map(move |index| others.place(index, streamed.place(index / partners, spec.origin())))
}

/// Points that fill the searched range evenly on its scales.
pub fn spread_evenly(spec: &Spec, count: usize) -> impl Iterator<Item = Vector> {
    let sequence = Kronecker::new(spec, |_| true);
    (0..count).map(move |index| {
        let mut vector = spec.origin();
        sequence
            .shares(index)
            .for_each(|(slot, share)| vector[slot] = spec.scale(slot).value(share * spec.scale(slot).length()));
        vector
    })
}

/// A new grid for the last expert with the rest as at `centre`, and the other way about. With the rest at its best,
/// a basin can stand out that the first grid hid.
pub fn later(spec: &Spec, centre: &Vector, hop: usize) -> Vec<Vector> {
    let (streamed, others) = Kronecker::halves(spec);
    let indices = |points: &Kronecker| LATER + hop * points.cells()..LATER + (hop + 1) * points.cells();
    let of_others = indices(&others).map(|index| others.place(index, centre.clone()));
    of_others
        .chain(with_partners(spec, indices(&streamed).map(|index| (index, streamed.place(index, centre.clone())))))
        .collect()
}

/// For a changepoint filter: [strong priors](super::strong_priors) near a critical λ, with the rest as at `centre`;
/// and points along the ridges that `leaders` are on.
pub fn strong(spec: &Spec, series: &Series, centre: &Vector, leaders: &[&Vector], hop: usize) -> [Vec<Vector>; 2] {
    if spec.model.tuned().and_then(|tuned| tuned.experts.last()).is_none_or(|last| last.name() != Changepoint.name()) {
        return Default::default();
    }
    let (slots, strides) = ([0, 1, 2].map(|at| last_expert(spec)[at]), Vec::from_iter(strides(4)));
    let priors = StrongPriors::new(series, slots.map(|slot| spec.bounds[slot]));
    let place = |rest: &Vector, count: usize, prior: &dyn Fn(Shares) -> Option<Prior>| {
        let point = |index: usize| {
            let (shares, mut vector) = (std::array::from_fn(|axis| share_at(index, strides[axis])), rest.clone());
            slots.into_iter().zip(prior(shares)?).for_each(|(slot, value)| vector[slot] = value);
            Some((index, vector))
        };
        Vec::from_iter((hop * count..(hop + 1) * count).filter_map(point))
    };
    let critical = place(centre, CRITICAL, &|shares| priors.critical(shares));
    let along = |leader: &&Vector| place(leader, ALONG_A_RIDGE, &priors.along(slots.map(|slot| leader[slot])));
    let ridges = leaders.iter().map(along).filter(|points| !points.is_empty()).take(MOST_RIDGES);
    [with_partners(spec, critical.into_iter()).collect(), ridges.flatten().map(|(_, vector)| vector).collect()]
}

/// Each numbered vector. In a mixture, what went with the best point need not suit a new basin: so also the same with
/// another weighing of the experts, and with other values of all the rest.
fn with_partners(spec: &Spec, vectors: impl Iterator<Item = (usize, Vector)>) -> impl Iterator<Item = Vector> {
    let others = [
        Kronecker::new(spec, |slot| Some(slot) == spec.model.slot_for(Purpose::MixtureMemory)),
        Kronecker::halves(spec).1,
    ];
    let others = Vec::from_iter(others.into_iter().filter(|own| Plan::of(spec).is_mixture && own.cells() > 0));
    vectors.flat_map(move |(index, vector)| {
        Vec::from_iter(others.iter().map(|own| own.place(index + 1, vector.clone())).chain([vector.clone()]))
    })
}

/// Points with the same last expert as `vector`: itself; with other memories of the mixture, each also with the first
/// expert nudged; and with the rest as in each of some `optima`.
pub fn variants(spec: &Spec, vector: &Vector, optima: &[&Vector]) -> Vec<Vector> {
    let others = Vec::from_iter(spec.searched_slots().into_iter().filter(|slot| !last_expert(spec).contains(slot)));
    let moved = |from: &Vector, slot: usize, position: f64| {
        let mut moved = from.clone();
        moved[slot] = shareable(spec, slot, spec.search_scale(slot).value(position));
        moved
    };
    let mut all = vec![vector.clone()];
    if let Some(memory) = spec.model.slot_for(Purpose::MixtureMemory).filter(|slot| others.contains(slot)) {
        for weighed in MEMORIES.map(|share| moved(vector, memory, share * spec.search_scale(memory).length())) {
            for &slot in spec.model.filters[0].1.iter().filter(|slot| others.contains(slot)) {
                // Near its low bound an expert learns nothing, and a nudge would change nothing.
                let (scale, at) = (spec.search_scale(slot), spec.search_scale(slot).position(vector[slot]));
                all.extend(NUDGES.map(|nudge| moved(&weighed, slot, at.max(0.3 * scale.length()) + nudge)));
            }
            all.push(weighed);
        }
    }
    all.extend(optima.iter().map(|optimum| {
        let mut lent = vector.clone();
        others.iter().for_each(|&slot| lent[slot] = shareable(spec, slot, optimum[slot]));
        lent
    }));
    all
}

/// Points along each axis through `centre`.
pub fn axes(spec: &Spec, centre: &Vector) -> Vec<Vector> {
    let along = |slot: usize| {
        spec.search_scale(slot).values(9).into_iter().map(move |value| {
            let mut vector = centre.clone();
            vector[slot] = shareable(spec, slot, value);
            vector
        })
    };
    spec.searched_slots().into_iter().flat_map(along).collect()
}

/// Points around `centre` at several distances, for the ripples that a ridge may have.
pub fn cloud(spec: &Spec, centre: &Vector, hop: usize) -> Vec<Vector> {
    let (streamed, others) = Kronecker::halves(spec);
    let streamed = if spec.model.filters.is_empty() { others } else { streamed };
    let count = 4 * streamed.strides.len().pow(2);
    let near = |index: usize| {
        let (mut vector, reach) = (centre.clone(), [0.15, 0.4, 1.0, 2.0][index % 4]);
        for (slot, share) in streamed.shares(1 + hop * count + index) {
            let scale = spec.search_scale(slot);
            vector[slot] = scale.value(scale.position(centre[slot]) + reach * (2.0 * share - 1.0));
        }
        vector
    };
    (0..count).map(near).collect()
}

/// `own`, with the searched parameters that another model's vector has too.
pub fn translate(from: &Spec, vector: &Vector, to: &Spec, own: &Vector) -> Vector {
    let mut translated = own.clone();
    for slot in to.searched_slots() {
        if let Some(other) = from.model.slot(&to.parameter(slot).name) {
            translated[slot] = vector[other].clamp(to.bounds[slot][0], to.bounds[slot][1]);
        }
    }
    translated
}
