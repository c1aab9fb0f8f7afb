//! A costly expert that is smooth in the logarithm of its parameter is filtered on a lattice, and interpolated.

use std::sync::{Arc, MutexGuard};

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::case::Kept;
use super::tile::{Filtering, Source};
use super::{Case, Engine, Lattice, Precision};
use crate::math::lagrange::{STENCIL, weights};
use crate::model::{Resolution, Trace};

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
pub struct TraceRequest<'a> {
    pub case: &'a Case,
    pub on_gpu: bool,
    pub filtering: Filtering,
    pub sensitivity: f64,
}

/// The traces at the nodes around one interval.
pub type Stencil = [Arc<Trace>; STENCIL];

/// The wants of one case and expert that lie in one interval of the finest lattice in use, and so of every wider one.
struct Bucket<'a> {
    /// One of them, with the largest sensitivity of any.
    want: TraceRequest<'a>,
    /// The interval's low end.
    low: i32,
    /// How far interpolation misses on each lattice, from the widest to the first that is close enough.
    misses: Vec<f64>,
}

/// Wants that one thread works on, and their buckets.
struct Group<'a, 'b> {
    wants: &'b [TraceRequest<'a>],
    buckets: Vec<Bucket<'a>>,
    /// Each want's bucket and position.
    places: Vec<(usize, f64)>,
}

fn stride(halvings: u32) -> i32 {
    1 << (MOST_HALVINGS - halvings)
}

fn value_at(node: i32) -> f64 {
    (f64::from(node) * WIDEST_SPACING / f64::from(stride(0))).exp()
}

/// A wanted value's logarithm, in units of the finest spacing.
fn position(want: &TraceRequest) -> f64 {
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

impl Bucket<'_> {
    fn kept(&self) -> MutexGuard<'_, Kept> {
        self.want.case.kept(self.want.on_gpu)
    }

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
        self.kept().nodes[&self.key(resolution, node)].clone()
    }

    fn stencil(&self, resolution: Resolution, halvings: u32) -> Stencil {
        self.nodes(halvings).map(|node| self.trace(resolution, node))
    }

    /// How far interpolation misses the midpoint of the bucket's interval on one lattice.
    fn miss(&self, resolution: Resolution, halvings: u32) -> f64 {
        let midpoint = self.midpoint(halvings);
        if let Some(&miss) = self.kept().misses.get(&self.key(resolution, midpoint)) {
            return miss;
        }
        let blend = Trace::blend(self.stencil(resolution, halvings).each_ref().map(|trace| &**trace), weights(0.5));
        let miss = blend.largest_difference(&self.trace(resolution, midpoint));
        self.kept().misses.insert(self.key(resolution, midpoint), miss);
        miss
    }
}

impl<'a, 'b> Group<'a, 'b> {
    /// The wants are of one case. `finest` is the stride of the finest lattice in use.
    fn new(wants: &'b [TraceRequest<'a>], finest: i32) -> Self {
        let (mut buckets, mut known) = (Vec::<Bucket>::new(), FxHashMap::default());
        let mut place = |want: &TraceRequest<'a>| {
            let (position, expert) = (position(want), want.filtering.expert.name());
            let low = (position.floor() as i32).div_euclid(finest) * finest;
            let index = *known.entry((expert, low)).or_insert(buckets.len());
            if index == buckets.len() {
                buckets.push(Bucket { want: *want, low, misses: Vec::new() });
            }
            buckets[index].want.sensitivity = buckets[index].want.sensitivity.max(want.sensitivity);
            (index, position)
        };
        let places = wants.iter().map(&mut place).collect();
        Self { wants, buckets, places }
    }

    /// A want's lattice, and its share of the interval there. A checked want takes the lattice after the first whose
    /// midpoint it can accept.
    fn locate(&self, want: usize, lattice: Lattice) -> Option<(u32, f64)> {
        let (bucket, position) = (&self.buckets[self.places[want].0], self.places[want].1);
        let accepts = |&(_, &miss): &(u32, &f64)| is_close_enough(miss, self.wants[want].sensitivity);
        let halvings = match lattice {
            Lattice::Halved(halvings) => halvings,
            _ => (1..).zip(&bucket.misses).find(accepts)?.0,
        };
        Some((halvings, (position - f64::from(bucket.nodes(halvings)[2])) / f64::from(stride(halvings))))
    }

    /// What the wants that share a source's nodes have in common.
    fn interval(&self, want: usize, halvings: u32, share: f64) -> (&'static str, i32, u32, bool) {
        let bucket = &self.buckets[self.places[want].0];
        (bucket.want.filtering.expert.name(), bucket.nodes(halvings)[2], halvings, share == 0.0)
    }

    fn needed_nodes(&self, lattice: Lattice) -> Vec<(&Bucket<'a>, i32)> {
        let (mut nodes, mut seen) = (Vec::new(), FxHashSet::default());
        for want in 0..self.wants.len() {
            let Some((halvings, share)) = self.locate(want, lattice) else { continue };
            if seen.insert(self.interval(want, halvings, share)) {
                let bucket = &self.buckets[self.places[want].0];
                let needed = if share == 0.0 { 2..3 } else { 0..STENCIL };
                nodes.extend(bucket.nodes(halvings)[needed].iter().map(|&node| (bucket, node)));
            }
        }
        nodes
    }

    fn sources(&self, resolution: Resolution, lattice: Lattice) -> Vec<Source> {
        let mut known = FxHashMap::default();
        let source = |want: usize| {
            let Some((halvings, share)) = self.locate(want, lattice) else {
                return Source::Filter(self.wants[want].filtering);
            };
            let bucket = &self.buckets[self.places[want].0];
            let source = known.entry(self.interval(want, halvings, share)).or_insert_with(|| match share == 0.0 {
                true => Source::Held(bucket.trace(resolution, bucket.nodes(halvings)[2])),
                false => Source::Blend(Arc::new(bucket.stencil(resolution, halvings)), Default::default()),
            });
            match source {
                Source::Blend(stencil, _) => Source::Blend(stencil.clone(), weights(share)),
                node => node.clone(),
            }
        };
        (0..self.wants.len()).map(source).collect()
    }
}

impl Engine {
    /// A source for each want: a node, a blend of nodes, or the filter itself where no lattice is close enough.
    /// Each list is of one case.
    pub(super) fn interpolate(&self, lists: &[Vec<TraceRequest>], precision: Precision) -> Result<Vec<Vec<Source>>> {
        // Drafts share the nodes that will be needed after them.
        let (resolution, lattice) = (precision.resolution.min(Resolution::Coarse), precision.lattice);
        let finest = stride(if let Lattice::Halved(halvings) = lattice { halvings } else { MOST_HALVINGS });
        let mut groups: Vec<_> = lists.par_iter().map(|wants| Group::new(wants, finest)).collect();
        if lattice == Lattice::Checked {
            self.check_midpoints(groups.iter_mut().flat_map(|group| &mut group.buckets).collect(), resolution)?;
        }
        let nodes = groups.par_iter().flat_map_iter(|group| missing(group.needed_nodes(lattice), resolution));
        self.filter_nodes(nodes.collect(), resolution)?;
        Ok(groups.into_par_iter().map(|group| group.sources(resolution, lattice)).collect())
    }

    /// Halves each bucket's lattice until its midpoint is predicted well enough for all its wants.
    fn check_midpoints(&self, mut open: Vec<&mut Bucket>, resolution: Resolution) -> Result<()> {
        for halvings in 0..MOST_HALVINGS {
            // Many buckets share a midpoint, which is checked once.
            let midpoint = |bucket: &Bucket| {
                (std::ptr::from_ref(bucket.want.case), bucket.key(resolution, bucket.midpoint(halvings)))
            };
            let checked: FxHashMap<_, &Bucket> = open.iter().map(|bucket| (midpoint(bucket), &**bucket)).collect();
            let (keys, checked): (Vec<_>, Vec<_>) = checked.into_iter().unzip();
            let nodes = checked.iter().flat_map(|&bucket| {
                bucket.nodes(halvings).into_iter().chain([bucket.midpoint(halvings)]).map(move |node| (bucket, node))
            });
            self.filter_nodes(missing(nodes.collect(), resolution), resolution)?;
            let misses: Vec<f64> = checked.par_iter().map(|bucket| bucket.miss(resolution, halvings)).collect();
            let misses: FxHashMap<_, _> = keys.into_iter().zip(misses).collect();
            open.retain_mut(|bucket| {
                let miss = misses[&midpoint(bucket)];
                bucket.misses.push(miss);
                !is_close_enough(miss, bucket.want.sensitivity)
            });
        }
        Ok(())
    }

    /// Filters each of the nodes once, in one batch.
    fn filter_nodes(&self, mut nodes: Vec<(&Bucket, i32)>, resolution: Resolution) -> Result<()> {
        let mut seen = FxHashSet::default();
        nodes.retain(|&(bucket, node)| {
            seen.insert((std::ptr::from_ref(bucket.want.case), bucket.key(resolution, node)))
        });
        let requests = nodes.iter().map(|&(Bucket { want, .. }, node)| {
            (&want.case.series, Filtering::new(want.filtering.expert, &[value_at(node)]))
        });
        let traces = self.backend().traces(&requests.collect::<Vec<_>>(), resolution, &*self.monitor)?;
        for ((bucket, node), trace) in nodes.into_iter().zip(traces) {
            bucket.kept().nodes.insert(bucket.key(resolution, node), Arc::new(trace));
        }
        Ok(())
    }
}

/// Those of the nodes that their cases do not have yet.
fn missing<'a, 'b>(mut nodes: Vec<(&'b Bucket<'a>, i32)>, resolution: Resolution) -> Vec<(&'b Bucket<'a>, i32)> {
    nodes.retain(|&(bucket, node)| !bucket.kept().nodes.contains_key(&bucket.key(resolution, node)));
    nodes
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
        let want = TraceRequest {
            case: &case,
            on_gpu: false,
            filtering: Filtering::new(&Diffusion, &[1.75]),
            sensitivity: 200.0,
        };
        let sources = Engine::cpu(Arc::new(Silent)).interpolate(&[vec![want]], Precision::SCATTERED).unwrap();
        assert!(matches!(sources[0][..], [Source::Blend(..)]));
    }
}
