//! A block of a grid, scored without ever listing its points.

use std::sync::Arc;

use anyhow::Result;

use super::plan::HELD_NUMBERS;
use super::tile::{CrossTile, Filtering, Setting, Source};
use super::{Case, Engine, Precision};
use crate::math::mass::Mass;
use crate::model::rules::plane::Plane;
use crate::model::{Series, Spec, Trace, Vector};

/// Every combination of three lists of vectors, each of which gives only its own parameters, and of a plane.
pub struct Cross<'a> {
    pub case: &'a Case,
    /// Its free rule parameters are solved at each point.
    pub spec: &'a Spec,
    /// For the last expert; for the first of two experts; and for the mixture and the rule. None is empty.
    pub lists: [Vec<Vector>; 3],
    pub plane: Option<Plane>,
    pub keep_all: bool,
}

impl Cross<'_> {
    /// How many vectors either expert's list may have.
    pub fn most_traces(series: &Series) -> usize {
        (HELD_NUMBERS / series.trace_len()).max(1)
    }
}

/// Tensors are in the order of the lists and then the plane, with the last index running fastest.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Folded {
    /// For each combination of the lists, over the whole plane.
    pub outer: Vec<Mass>,
    /// For each entry of one list and each point of the plane, over the other lists. Empty without a plane.
    pub planes: [Vec<Mass>; 3],
    /// Every score, if they were asked for.
    pub all: Vec<f64>,
}

impl Folded {
    /// Folds the scores of a whole tile. Twin: `shaders/common/fold.wgsl`.
    pub(super) fn of(tile: &CrossTile, scores: Vec<f64>) -> Self {
        let [_, held, settings, points] = tile.shape();
        let mut folded =
            Self { outer: scores.chunks(points).map(|row| row.iter().copied().collect()).collect(), ..Self::default() };
        if tile.plane.is_some() {
            for (list, stride) in [held * settings, settings, 1].into_iter().enumerate() {
                let entries = tile.shape()[list];
                folded.planes[list] = vec![Mass::EMPTY; entries * points];
                for (outer, row) in scores.chunks(points).enumerate() {
                    let cells = &mut folded.planes[list][outer / stride % entries * points..];
                    cells.iter_mut().zip(row).for_each(|(cell, &score)| cell.merge(Mass::of(score)));
                }
            }
        }
        Self { all: if tile.keep_all { scores } else { Vec::new() }, ..folded }
    }

    /// Takes in the tile that follows along the first list.
    pub(super) fn append(&mut self, next: Self) {
        let [streamed, held, settings] = next.planes;
        self.outer.extend(next.outer);
        self.all.extend(next.all);
        self.planes[0].extend(streamed);
        for (own, next) in self.planes[1..].iter_mut().zip([held, settings]) {
            own.resize(next.len(), Mass::EMPTY);
            own.iter_mut().zip(next).for_each(|(own, next)| own.merge(next));
        }
    }
}

impl Engine {
    /// Scores a block. Interpolation is never used, since a grid repeats each value many times.
    pub fn cross(&self, cross: &Cross, precision: Precision) -> Result<Folded> {
        let Cross { case, spec, lists: [streamed, held, settings], .. } = cross;
        let series = &case.series;
        let filterings = |expert: usize, vectors: &[Vector]| -> Vec<Filtering> {
            vectors.iter().filter_map(|vector| Filtering::of(spec, expert, vector)).collect()
        };
        let (streamed, held): (Vec<_>, _) = match spec.model.experts.len() {
            0 => (vec![Source::Held(Arc::new(Trace::zeros(series)))], Vec::new()),
            1 => (filterings(0, streamed).into_iter().map(Source::Filter).collect(), Vec::new()),
            _ => {
                let held = self.hold(case, &filterings(0, held), precision.resolution)?;
                (
                    filterings(1, streamed).into_iter().map(Source::Filter).collect(),
                    held.into_iter().map(Source::Held).collect(),
                )
            }
        };
        let settings: Vec<_> =
            settings.iter().map(|vector| Setting::new(series, spec, vector, true, precision.tolerance)).collect();
        let (plane, keep_all) = (cross.plane.as_ref(), cross.keep_all);
        let tile = CrossTile { series, streamed: &streamed, held: &held, settings: &settings, plane, keep_all };
        self.backend().cross(tile, precision.resolution, &*self.monitor)
    }
}
