//! Turns scattered points into tiles, in which each trace is made once.

use std::hash::BuildHasher;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smallvec::SmallVec;

use super::lattice::TraceRequest;
use super::tile::{Filtering, Item, Key, Setting, Source, Tile};
use super::{Case, Engine, Lattice, Point, Precision, Score};
use crate::math::lanes::LANES;
use crate::math::newton::Solution;
use crate::math::split;
use crate::model::{Resolution, Spec, Trace, Vector};

/// Numbers in the traces that are held for one subject: 128 MiB, and half of the smallest buffer on a GPU.
pub const HELD_NUMBERS: usize = 1 << 24;
/// Points that are planned at once, which bounds the planner's own memory.
const POINTS_AT_ONCE: usize = 1 << 17;
/// Points of one subject that one thread plans. Only they can share a trace that is not held.
const POINTS_A_THREAD: usize = 1 << 13;
/// Sources that a tile makes itself, besides those of its streamed expert.
const SPARE_SOURCES: usize = 16;
const ITEMS_PER_TILE: usize = 1024;

/// The distinct traces of some points of one subject.
struct Sharing<'a> {
    case: &'a Case,
    points: &'a [&'a Point<'a>],
    traces: Vec<Shared>,
    /// For each point, its first and last trace.
    uses: Vec<[usize; 2]>,
}

struct Shared {
    filtering: Option<Filtering>,
    /// Until the planner knows better, the filter itself.
    source: Source,
    sensitivity: f64,
    partner: Option<usize>,
    /// Whether it is mixed with more than one other trace, and so may be wanted in more than one tile.
    has_many_partners: bool,
}

impl Point<'_> {
    /// How strongly errors of interpolation reach the logit. It picks the lattice, so it is the point's own; it is
    /// rounded up to a power of two, so that like points still share a trace.
    fn sensitivity(&self) -> f64 {
        let Setting { limits, mixture, .. } = Setting::new(&self.case.series, self.spec, &self.vector, self.solve, 0.0);
        // Errors in the evidence add up as a random walk, and the weight's slope is at most a quarter.
        let of_evidence = mixture.map_or(0.0, |one| one.gain * one.memory(&self.case.series).sqrt() / 4.0);
        limits.low[0].abs().max(limits.high[0].abs()).max(of_evidence).max(1.0).log2().ceil().exp2()
    }
}

/// How many traces of one of its experts a model needs for these vectors.
pub fn distinct_traces(spec: &Spec, expert: usize, vectors: &[Vector]) -> usize {
    let own = |vector: &Vector| {
        spec.model.filters[expert].1.iter().map(|&slot| vector[slot].to_bits()).collect::<SmallVec<u64, 4>>()
    };
    let hash = |vector| FxBuildHasher.hash_one(own(vector));
    let mut hashes: Vec<u64> = vectors.par_iter().map(hash).collect();
    hashes.par_sort_unstable();
    hashes.dedup();
    hashes.len()
}

impl Engine {
    pub(super) fn score_in_tiles(&self, points: &[&Point], precision: Precision) -> Result<Vec<Score>> {
        let mut scores = Vec::with_capacity(points.len());
        for points in points.chunks(POINTS_AT_ONCE) {
            let subjects = points.chunk_by(|one, next| std::ptr::eq(one.case, next.case));
            let parts: Vec<_> = subjects.flat_map(|points| points.chunks(POINTS_A_THREAD)).collect();
            let mut sharings: Vec<_> = parts.into_par_iter().map(|part| Sharing::new(part, precision)).collect();
            self.find_sources(&mut sharings, precision)?;
            let (tiles, orders): (Vec<_>, Vec<_>) = sharings.par_iter().map(|sharing| sharing.tiles(precision)).unzip();
            let tiles: Vec<Tile> = tiles.into_iter().flatten().collect();
            let solutions = self.backend().score(&tiles, precision.resolution, &*self.monitor)?;
            tiles.into_par_iter().for_each(drop);
            let solutions = split(&solutions, orders.iter().map(Vec::len));
            let parts = sharings.into_par_iter().zip(orders).zip(solutions);
            let parts = parts.map(|((sharing, order), solutions)| sharing.scores(&order, solutions));
            parts.collect::<Vec<_>>().iter_mut().for_each(|part| scores.append(part));
        }
        Ok(scores)
    }

    /// Where the traces of some filters come from, given how strongly each one's errors count.
    pub(super) fn sources(
        &self,
        case: &Case,
        wanted: &[(Filtering, f64)],
        precision: Precision,
    ) -> Result<Vec<Source>> {
        let on_lattice = |one: &Filtering| precision.lattice != Lattice::Off && one.is_on_lattice();
        let wants = wanted.iter().filter(|(filtering, _)| on_lattice(filtering));
        let wants =
            wants.map(|&(filtering, sensitivity)| TraceRequest { case, on_gpu: self.is_gpu(), filtering, sensitivity });
        let wants: Vec<TraceRequest> = wants.collect();
        let interpolated = if wants.is_empty() { Vec::new() } else { self.interpolate(&[wants], precision)?.remove(0) };
        let mut interpolated = interpolated.into_iter();
        let source = |&(one, _): &(Filtering, f64)| {
            if on_lattice(&one) { interpolated.next() } else { Some(Source::Filter(one)) }
        };
        Ok(wanted.iter().filter_map(source).collect())
    }

    /// Interpolates what may be interpolated, and holds the first experts' traces that many tiles would want.
    fn find_sources(&self, sharings: &mut [Sharing], precision: Precision) -> Result<()> {
        if precision.lattice != Lattice::Off {
            self.interpolate_shared(sharings, precision)?;
        }
        let mut subjects = sharings.chunk_by_mut(|one, next| std::ptr::eq(one.case, next.case));
        subjects.try_for_each(|sharings| self.hold_shared(sharings, precision.resolution))
    }

    fn interpolate_shared(&self, sharings: &mut [Sharing], precision: Precision) -> Result<()> {
        let wants = sharings.par_iter_mut().map(|Sharing { case, traces, .. }| {
            let wanted = traces.iter_mut().filter_map(|Shared { filtering, source, sensitivity, .. }| {
                let filtering = filtering.filter(Filtering::is_on_lattice)?;
                Some((TraceRequest { case, on_gpu: self.is_gpu(), filtering, sensitivity: *sensitivity }, source))
            });
            wanted.unzip::<_, _, Vec<_>, Vec<_>>()
        });
        let (wants, places): (Vec<_>, Vec<_>) = wants.unzip();
        places.into_par_iter().zip(self.interpolate(&wants, precision)?).for_each(|(places, sources)| {
            places.into_iter().zip(sources).for_each(|(place, source)| *place = source);
        });
        Ok(())
    }

    /// For the points of one subject.
    fn hold_shared(&self, sharings: &mut [Sharing], resolution: Resolution) -> Result<()> {
        let case = sharings[0].case;
        let costly = |shared: &Shared| match shared.source {
            Source::Filter(filtering) if filtering.expert.is_interpolated() => Some(filtering),
            _ => None,
        };
        // Whether each has been met, and whether it is wanted in many places.
        let mut is_popular = FxHashMap::<Key, bool>::default();
        let mut to_hold = Vec::new();
        for shared in sharings.iter().flat_map(|sharing| &sharing.traces) {
            let Some(filtering) = costly(shared) else { continue };
            let before = is_popular.get(&filtering.key()).copied();
            is_popular.insert(filtering.key(), before.is_some() || shared.has_many_partners);
            if before.map_or(shared.has_many_partners, |was_popular| !was_popular) {
                to_hold.push(filtering);
            }
        }
        to_hold.truncate(HELD_NUMBERS.div_ceil(case.series.trace_len()));
        if !to_hold.is_empty() {
            let held: FxHashMap<_, _> =
                to_hold.iter().map(Filtering::key).zip(self.hold(case, &to_hold, resolution)?).collect();
            for shared in sharings.iter_mut().flat_map(|sharing| &mut sharing.traces) {
                if let Some(trace) = costly(shared).and_then(|filtering| held.get(&filtering.key())) {
                    shared.source = Source::Held(trace.clone());
                }
            }
        }
        Ok(())
    }
}

impl<'a> Sharing<'a> {
    fn new(points: &'a [&'a Point<'a>], precision: Precision) -> Self {
        let case = points[0].case;
        let mut traces: Vec<Shared> = Vec::new();
        let mut known: FxHashMap<(Option<Key>, u64), usize> = FxHashMap::default();
        let mut uses = Vec::with_capacity(points.len());
        for point in points {
            let last = point.spec.model.filters.len().saturating_sub(1);
            let [first, last] = [0, last].map(|expert| {
                let filtering = Filtering::of(point.spec, expert, &point.vector);
                let is_checked =
                    precision.lattice == Lattice::Checked && filtering.is_some_and(|one| one.expert.is_interpolated());
                let sensitivity = if is_checked { point.sensitivity() } else { 0.0 };
                *known.entry((filtering.as_ref().map(Filtering::key), sensitivity.to_bits())).or_insert_with(|| {
                    let source =
                        filtering.map_or_else(|| Source::Held(Arc::new(Trace::zeros(&case.series))), Source::Filter);
                    traces.push(Shared { filtering, source, sensitivity, partner: None, has_many_partners: false });
                    traces.len() - 1
                })
            });
            let shared = &mut traces[first];
            shared.has_many_partners |= shared.partner.replace(last).is_some_and(|partner| partner != last);
            uses.push([first, last]);
        }
        Self { case, points, traces, uses }
    }

    /// Each point's score, from the solutions of the items in `order`.
    fn scores(&self, order: &[usize], solutions: &[Solution]) -> Vec<Score> {
        let blank = |point: &&Point| Score { loglik: 0.0, vector: point.vector.clone(), converged: true };
        let mut scores: Vec<_> = self.points.iter().map(blank).collect();
        for (&index, solution) in order.iter().zip(solutions) {
            let (Point { spec, solve, .. }, score) = (&self.points[index], &mut scores[index]);
            (score.loglik, score.converged) = (solution.value, solution.converged);
            for slot in spec.tuned().rule_slots().filter(|&slot| *solve && spec.is_solved(slot)) {
                score.vector[slot] = solution.at[slot].clamp(spec.bounds[slot][0], spec.bounds[slot][1]);
            }
        }
        scores
    }

    /// The tiles, and the index of each of their items among the points.
    fn tiles(&self, precision: Precision) -> (Vec<Tile<'_>>, Vec<usize>) {
        let series = &self.case.series;
        let mut order: Vec<usize> = (0..self.points.len()).collect();
        // Neighbours on a lattice blend the same nodes, which then stay in the cache.
        let mut ranks = vec![0; self.traces.len()];
        for &[first, last] in &self.uses {
            let blended =
                self.traces[first].filtering.filter(|_| matches!(self.traces[first].source, Source::Blend(..)));
            ranks[last] = blended.map_or(ranks[last], |one| one.parameters()[0].to_bits());
        }
        order.sort_by_key(|&index| (ranks[self.uses[index][1]], self.uses[index][1], self.uses[index][0]));
        let mut tiles: Vec<Tile> = Vec::new();
        // For each trace, the last tile that had it and its place there.
        let mut places = vec![(usize::MAX, 0); self.traces.len()];
        let (mut streamed, mut spare) = (0, 0);
        // Only an expert that filters eight vectors as fast as one gains from having eight in a tile.
        let lanes = |trace: usize| match self.traces[trace].filtering {
            Some(one) if precision.lattice == Lattice::Off && one.expert.is_interpolated() => 2,
            _ => LANES,
        };
        for &index in &order {
            let (point, [first, last]) = (&self.points[index], self.uses[index]);
            let is_new = |trace: usize| {
                places[trace].0 != tiles.len().wrapping_sub(1) && !matches!(self.traces[trace].source, Source::Held(_))
            };
            let full = tiles.last().is_none_or(|tile| {
                (is_new(last) && streamed >= lanes(last))
                    || (first != last && is_new(first) && spare >= SPARE_SOURCES)
                    || tile.items.len() >= ITEMS_PER_TILE
            });
            if full {
                tiles.push(Tile { series, sources: Vec::new(), items: Vec::new() });
                (streamed, spare) = (0, 0);
            }
            let number = tiles.len() - 1;
            let tile = &mut tiles[number];
            for (trace, count) in [(last, &mut streamed), (first, &mut spare)] {
                if places[trace].0 != number {
                    places[trace] = (number, tile.sources.len());
                    tile.sources.push(&self.traces[trace].source);
                    *count += usize::from(!matches!(self.traces[trace].source, Source::Held(_)));
                }
            }
            let setting = Setting::new(series, point.spec, &point.vector, point.solve, precision.tolerance);
            tile.items.push(Item { sources: [places[first].1, places[last].1], setting });
        }
        (tiles, order)
    }
}
