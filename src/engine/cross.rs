//! A block of a grid, scored without ever listing its points.

use std::sync::Arc;

use anyhow::Result;

use super::plan::HELD_NUMBERS;
use super::tile::{Cells, CrossTile, Filtering, Setting, Source};
use super::{Case, Engine, Folded, Precision};
use crate::model::rules::plane::Plane;
use crate::model::{Series, Spec, Trace, Vector};

/// Every combination of three lists of vectors, each of which gives only its own parameters, and of a plane.
pub struct Cross<'a> {
    pub case: &'a Case,
    /// Its free rule parameters are solved at each point.
    pub spec: &'a Spec,
    /// For the last expert; for the first of two experts; and for the mixture and the rule. None is empty. A model
    /// file may share its parameters among them in any way.
    pub lists: [Vec<Vector>; 3],
    pub plane: Option<&'a Plane>,
    pub is_tabulated: bool,
    pub keep_all: bool,
}

impl Cross<'_> {
    /// How many vectors either expert's list may have.
    pub fn most_traces(series: &Series) -> usize {
        (HELD_NUMBERS / series.trace_len()).max(1)
    }

    /// The filters of the first list or of the second.
    pub(super) fn filterings(&self, list: usize) -> Vec<Filtering> {
        let expert = self.spec.model.filters.len().checked_sub(1 + list);
        self.lists[list].iter().filter_map(|vector| Filtering::of(self.spec, expert?, vector)).collect()
    }
}

impl Engine {
    pub(super) fn cross_in_a_tile(&self, cross: &Cross, precision: Precision) -> Result<Folded> {
        let Cross { case, spec, lists: [_, _, settings], .. } = cross;
        let series = &case.series;
        let (streamed, held): (Vec<_>, _) = match spec.model.filters.len() {
            0 => (vec![Source::Held(Arc::new(Trace::zeros(series)))], Vec::new()),
            1 => (cross.filterings(0).into_iter().map(Source::Filter).collect(), Vec::new()),
            _ => {
                let held = self.hold(case, &cross.filterings(1), precision.resolution)?;
                (
                    cross.filterings(0).into_iter().map(Source::Filter).collect(),
                    held.into_iter().map(Source::Held).collect(),
                )
            }
        };
        let settings: Vec<_> =
            settings.iter().map(|vector| Setting::new(series, spec, vector, true, precision.tolerance)).collect();
        let cells = match cross.plane {
            None => Cells::One,
            Some(plane) if cross.is_tabulated => Cells::Tabulated(plane, plane.table()),
            Some(plane) => Cells::Plane(plane),
        };
        let tile = CrossTile {
            series,
            streamed: &streamed,
            held: &held,
            settings: &settings,
            cells,
            keep_all: cross.keep_all,
        };
        let folded = self.backend().cross(tile, precision.resolution, &*self.monitor)?;
        match self.more_precise(precision) {
            Some((engine, finer)) if !self.is_precise(cross, &tile, &folded, precision) => {
                self.note_f64();
                engine.cross(cross, finer)
            }
            _ => Ok(folded),
        }
    }
}
