//! A costly expert that is smooth in the logarithm of its parameter is filtered on a lattice, and interpolated.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::tile::{Filtering, Source};
use super::{Case, Engine, Lattice, Precision};
use crate::model::{Resolution, Trace};

/// Nodes in each interpolation.
pub const STENCIL: usize = 6;

const WIDEST_SPACING: f64 = 0.4;
const MOST_HALVINGS: u32 = 4;

/// A log-likelihood's relative error is at most φ times the error of the values.
const RELATIVE_ERROR: f64 = 2.5e-6;
/// What halving the spacing is trusted to gain. For a smooth trace it is 64.
const GAIN_OF_HALVING: f64 = 16.0;

/// An expert, a resolution, and a logarithm in units of the finest spacing.
pub type Node = (&'static str, Resolution, i32);

/// A trace that is wanted, and how strongly its errors reach the logit.
pub struct Want<'a> {
    pub case: &'a Case,
    pub filtering: Filtering,
    pub sensitivity: f64,
}

/// The interval of one lattice that holds a wanted value.
#[derive(Clone, Copy)]
struct Cell {
    /// The node at its low end, and the distance to the next.
    low: i32,
    stride: i32,
    /// How far along the interval the value lies.
    share: f64,
}

impl Cell {
    fn new(want: &Want, halvings: u32) -> Self {
        let stride = 1 << (MOST_HALVINGS - halvings);
        let position = want.filtering.parameters()[0].ln() / WIDEST_SPACING * f64::from(1 << halvings);
        let position = if (position - position.round()).abs() < 1e-12 { position.round() } else { position };
        Self { low: position.floor() as i32 * stride, stride, share: position - position.floor() }
    }

    fn nodes(&self) -> [i32; STENCIL] {
        std::array::from_fn(|index| self.low + (index as i32 - 2) * self.stride)
    }

    fn midpoint(&self) -> i32 {
        self.low + self.stride / 2
    }
}

/// The nearest value at which every lattice has a node.
pub fn nearest_node(value: f64) -> f64 {
    ((value.ln() / WIDEST_SPACING).round() * WIDEST_SPACING).exp()
}

/// Lagrange's weights for nodes at -2 to 3.
fn weights(share: f64) -> [f64; STENCIL] {
    let factor = |node: usize, other: usize| (share + 2.0 - other as f64) / (node as f64 - other as f64);
    std::array::from_fn(|node| (0..STENCIL).filter(|&other| other != node).map(|other| factor(node, other)).product())
}

impl Want<'_> {
    fn node(&self, resolution: Resolution, index: i32) -> Node {
        (self.filtering.expert.name(), resolution, index)
    }

    fn traces(&self, resolution: Resolution, cell: Cell) -> [Arc<Trace>; STENCIL] {
        let kept = self.case.kept();
        cell.nodes().map(|index| kept.nodes[&self.node(resolution, index)].clone())
    }
}

impl Engine {
    /// A source for each want: a blend of nodes, or the filter itself where no lattice is close enough.
    pub(super) fn interpolate(&self, wants: &[Want], precision: Precision) -> Result<Vec<Source>> {
        let resolution = precision.resolution;
        let cells = match precision.lattice {
            Lattice::Off => vec![None; wants.len()],
            Lattice::Halved(halvings) => wants.iter().map(|want| Some(Cell::new(want, halvings))).collect(),
            Lattice::Checked => self.checked_cells(wants, resolution)?,
        };
        let needed = |cell: Cell| cell.nodes().into_iter().filter(move |&node| cell.share != 0.0 || node == cell.low);
        let nodes =
            wants.iter().zip(&cells).filter_map(|(want, cell)| Some(needed((*cell)?).map(move |node| (want, node))));
        self.filter_nodes(nodes.flatten(), resolution)?;
        let source = |(want, cell): (&Want, Option<Cell>)| match cell {
            Some(cell) if cell.share == 0.0 => {
                Source::Held(want.case.kept().nodes[&want.node(resolution, cell.low)].clone())
            }
            Some(cell) => Source::Blend(want.traces(resolution, cell), weights(cell.share)),
            None => Source::Filter(want.filtering),
        };
        Ok(wants.iter().zip(cells).map(source).collect())
    }

    /// Halves each want's lattice until its midpoint is predicted well, and then once more.
    fn checked_cells(&self, wants: &[Want], resolution: Resolution) -> Result<Vec<Option<Cell>>> {
        let mut cells = vec![None; wants.len()];
        let mut open: Vec<usize> = (0..wants.len()).collect();
        for halvings in 0..MOST_HALVINGS {
            let midpoint = |want: &Want| want.node(resolution, Cell::new(want, halvings).midpoint());
            let mut seen = HashSet::new();
            let unchecked: Vec<(&Want, Cell)> = (open.iter().map(|&index| &wants[index]))
                .filter(|want| !want.case.kept().misses.contains_key(&midpoint(want)))
                .filter(|want| seen.insert((std::ptr::from_ref(want.case), midpoint(want))))
                .map(|want| (want, Cell::new(want, halvings)))
                .collect();
            let nodes = unchecked.iter().flat_map(|&(want, cell)| {
                cell.nodes().into_iter().chain([cell.midpoint()]).map(move |node| (want, node))
            });
            self.filter_nodes(nodes, resolution)?;
            unchecked.par_iter().for_each(|&(want, cell)| {
                let blend = Trace::blend(want.traces(resolution, cell).each_ref().map(|trace| &**trace), weights(0.5));
                let exact = want.case.kept().nodes[&midpoint(want)].clone();
                let miss = blend.largest_difference(&exact);
                want.case.kept().misses.insert(midpoint(want), miss);
            });
            open.retain(|&index| {
                let want = &wants[index];
                let error = want.case.kept().misses[&midpoint(want)] / GAIN_OF_HALVING * want.sensitivity.max(1.0);
                cells[index] = (error <= RELATIVE_ERROR).then(|| Cell::new(want, halvings + 1));
                cells[index].is_none()
            });
        }
        Ok(cells)
    }

    /// Filters, in one batch, those of the nodes that their cases do not have yet.
    fn filter_nodes<'a>(&self, nodes: impl Iterator<Item = (&'a Want<'a>, i32)>, resolution: Resolution) -> Result<()> {
        let mut seen = HashSet::new();
        let missing: Vec<_> = nodes
            .filter(|&(want, index)| !want.case.kept().nodes.contains_key(&want.node(resolution, index)))
            .filter(|&(want, index)| seen.insert((std::ptr::from_ref(want.case), want.node(resolution, index))))
            .collect();
        let value = |index: i32| (f64::from(index) * WIDEST_SPACING / f64::from(1 << MOST_HALVINGS)).exp();
        let request = |&(want, index): &(&'a Want, i32)| {
            (&want.case.series, Filtering::new(want.filtering.expert, &[value(index)]))
        };
        let traces =
            self.backend().traces(&missing.iter().map(request).collect::<Vec<_>>(), resolution, &*self.monitor)?;
        for ((want, index), trace) in missing.into_iter().zip(traces) {
            want.case.kept().nodes.insert(want.node(resolution, index), Arc::new(trace));
        }
        Ok(())
    }
}
