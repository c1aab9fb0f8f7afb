//! A costly expert that is smooth in the logarithm of its parameter is filtered on a lattice, and interpolated.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::tile::{Filtering, Source};
use super::{Case, Engine, Lattice, Precision};
use crate::model::{Resolution, Trace};

/// Nodes in each interpolation.
pub const STENCIL: usize = 6;

const WIDEST_SPACING: f64 = 0.4;
const MOST_HALVINGS: u32 = 5;

/// A log-likelihood's relative error is at most φ times the error of the values.
const RELATIVE_ERROR: f64 = 2.5e-6;
/// What halving the spacing is trusted to gain. For a smooth trace it is 64.
const GAIN_OF_HALVING: f64 = 32.0;

/// An expert, a resolution, and a logarithm in units of the finest spacing.
pub type Node = (&'static str, Resolution, i32);

/// A trace that is wanted, and how strongly its errors reach the logit.
#[derive(Clone, Copy)]
pub struct Want<'a> {
    pub case: &'a Case,
    pub filtering: Filtering,
    pub sensitivity: f64,
}

/// The traces at the nodes around one interval.
pub type Stencil = [Arc<Trace>; STENCIL];

/// The wants of one case and expert that lie in one interval of the finest lattice in use, and so of every wider one.
struct Bucket<'a> {
    /// One of them, with the largest sensitivity of any.
    want: Want<'a>,
    /// The interval's low end.
    low: i32,
    /// How far interpolation misses on each lattice, from the widest to the first that is close enough.
    misses: Vec<f64>,
    stencils: [Option<Arc<Stencil>>; MOST_HALVINGS as usize + 1],
}

fn stride(halvings: u32) -> i32 {
    1 << (MOST_HALVINGS - halvings)
}

fn value_at(node: i32) -> f64 {
    (f64::from(node) * WIDEST_SPACING / f64::from(stride(0))).exp()
}

/// A wanted value's logarithm, in units of the finest spacing.
fn position(want: &Want) -> f64 {
    let position = want.filtering.parameters()[0].ln() / WIDEST_SPACING * f64::from(stride(0));
    if (position - position.round()).abs() < 1e-11 { position.round() } else { position }
}

fn is_close_enough(miss: f64, sensitivity: f64) -> bool {
    miss / GAIN_OF_HALVING * sensitivity.max(1.0) <= RELATIVE_ERROR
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

impl Bucket<'_> {
    fn key(&self, resolution: Resolution, node: i32) -> Node {
        (self.want.filtering.expert.name(), resolution, node)
    }

    fn nodes(&self, halvings: u32) -> [i32; STENCIL] {
        std::array::from_fn(|index| (self.low.div_euclid(stride(halvings)) + index as i32 - 2) * stride(halvings))
    }

    fn midpoint(&self, halvings: u32) -> i32 {
        self.nodes(halvings)[2] + stride(halvings) / 2
    }

    fn trace(&self, resolution: Resolution, node: i32) -> Arc<Trace> {
        self.want.case.kept().nodes[&self.key(resolution, node)].clone()
    }

    fn stencil(&self, resolution: Resolution, halvings: u32) -> Stencil {
        self.nodes(halvings).map(|node| self.trace(resolution, node))
    }

    /// How far interpolation misses the midpoint of the bucket's interval on one lattice.
    fn miss(&self, resolution: Resolution, halvings: u32) -> f64 {
        let (case, midpoint) = (self.want.case, self.midpoint(halvings));
        if let Some(&miss) = case.kept().misses.get(&self.key(resolution, midpoint)) {
            return miss;
        }
        let blend = Trace::blend(self.stencil(resolution, halvings).each_ref().map(|trace| &**trace), weights(0.5));
        let miss = blend.largest_difference(&self.trace(resolution, midpoint));
        case.kept().misses.insert(self.key(resolution, midpoint), miss);
        miss
    }
}

impl Engine {
    /// A source for each want: a node, a blend of nodes, or the filter itself where no lattice is close enough.
    pub(super) fn interpolate<'a>(&self, wants: &[Want<'a>], precision: Precision) -> Result<Vec<Source>> {
        let Precision { resolution, lattice, .. } = precision;
        let finest = stride(if let Lattice::Halved(halvings) = lattice { halvings } else { MOST_HALVINGS });
        let (mut buckets, mut known) = (Vec::<Bucket>::new(), HashMap::new());
        let mut place = |want: &Want<'a>| {
            let (position, expert) = (position(want), want.filtering.expert.name());
            let low = (position.floor() as i32).div_euclid(finest) * finest;
            let index = *known.entry((std::ptr::from_ref(want.case), expert, low)).or_insert(buckets.len());
            if index == buckets.len() {
                buckets.push(Bucket { want: *want, low, misses: Vec::new(), stencils: Default::default() });
            }
            buckets[index].want.sensitivity = buckets[index].want.sensitivity.max(want.sensitivity);
            (index, position)
        };
        let places: Vec<(usize, f64)> = wants.iter().map(&mut place).collect();
        if lattice == Lattice::Checked {
            self.check_midpoints(&mut buckets, resolution)?;
        }

        // A checked want takes the lattice after the first whose midpoint it can accept.
        let halvings = |want: &Want, bucket: &Bucket| match lattice {
            Lattice::Halved(halvings) => Some(halvings),
            _ => {
                (1..).zip(&bucket.misses).find(|(_, miss)| is_close_enough(**miss, want.sensitivity)).map(|pair| pair.0)
            }
        };
        let mut needs = vec![[[false; 2]; MOST_HALVINGS as usize + 1]; buckets.len()];
        let mut locate = |(want, &(index, position)): (&Want, &(usize, f64))| {
            let halvings = halvings(want, &buckets[index])?;
            let share = (position - f64::from(buckets[index].nodes(halvings)[2])) / f64::from(stride(halvings));
            needs[index][halvings as usize][usize::from(share != 0.0)] = true;
            Some((index, halvings, share))
        };
        let located: Vec<_> = wants.iter().zip(&places).map(&mut locate).collect();
        let mut nodes = Vec::new();
        for (bucket, needs) in buckets.iter().zip(&needs) {
            for (halvings, &[on_node, between]) in (0..).zip(needs) {
                let stencil = bucket.nodes(halvings).into_iter().enumerate();
                nodes
                    .extend(stencil.filter(|(at, _)| between || (on_node && *at == 2)).map(|(_, node)| (bucket, node)));
            }
        }
        self.filter_nodes(nodes, resolution)?;

        let source = |(want, located): (&Want, Option<(usize, u32, f64)>)| {
            let Some((index, halvings, share)) = located else { return Source::Filter(want.filtering) };
            let bucket = &mut buckets[index];
            if share == 0.0 {
                return Source::Held(bucket.trace(resolution, bucket.nodes(halvings)[2]));
            }
            let stencil = bucket.stencils[halvings as usize].take();
            let stencil = stencil.unwrap_or_else(|| Arc::new(bucket.stencil(resolution, halvings)));
            Source::Blend(bucket.stencils[halvings as usize].insert(stencil).clone(), weights(share))
        };
        Ok(wants.iter().zip(located).map(source).collect())
    }

    /// Halves each bucket's lattice until its midpoint is predicted well enough for all its wants.
    fn check_midpoints(&self, buckets: &mut [Bucket], resolution: Resolution) -> Result<()> {
        for halvings in 0..MOST_HALVINGS {
            let is_open = |bucket: &&mut Bucket| {
                bucket.misses.last().is_none_or(|&miss| !is_close_enough(miss, bucket.want.sensitivity))
            };
            let mut open: Vec<_> = buckets.iter_mut().filter(is_open).collect();
            let nodes = open.iter().flat_map(|bucket| {
                bucket.nodes(halvings).into_iter().chain([bucket.midpoint(halvings)]).map(|node| (&**bucket, node))
            });
            self.filter_nodes(nodes.collect(), resolution)?;
            open.par_iter_mut().for_each(|bucket| bucket.misses.push(bucket.miss(resolution, halvings)));
        }
        Ok(())
    }

    /// Filters, in one batch, those of the nodes that their cases do not have yet.
    fn filter_nodes(&self, mut nodes: Vec<(&Bucket, i32)>, resolution: Resolution) -> Result<()> {
        let mut seen = HashSet::new();
        nodes.retain(|&(bucket, node)| {
            let (case, key) = (bucket.want.case, bucket.key(resolution, node));
            !case.kept().nodes.contains_key(&key) && seen.insert((std::ptr::from_ref(case), key))
        });
        let requests = nodes.iter().map(|&(Bucket { want, .. }, node)| {
            (&want.case.series, Filtering::new(want.filtering.expert, &[value_at(node)]))
        });
        let traces = self.backend().traces(&requests.collect::<Vec<_>>(), resolution, &*self.monitor)?;
        for ((bucket, node), trace) in nodes.into_iter().zip(traces) {
            bucket.want.case.kept().nodes.insert(bucket.key(resolution, node), Arc::new(trace));
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::data::read::{ReadOptions, read};
    use crate::engine::Silent;
    use crate::model::Variant;
    use crate::model::experts::diffusion::Diffusion;

    #[test]
    fn the_largest_phi_and_a_large_sigma_are_still_interpolated() {
        let data = vec![concat!(env!("CARGO_MANIFEST_DIR"), "/tests/golden/rat.csv").into()];
        let case =
            Case::new(&read(&ReadOptions { data, ..Default::default() }).unwrap().subjects[0], &Variant::default());
        let want = Want { case: &case, filtering: Filtering::new(&Diffusion, &[1.75]), sensitivity: 200.0 };
        let sources = Engine::cpu(Arc::new(Silent)).interpolate(&[want], Precision::SCATTERED).unwrap();
        assert!(matches!(sources[..], [Source::Blend(..)]));
    }
}
