//! A plane's scores from a histogram of the value gaps, so that a cell costs a term for each node and not each press.
//! Twins: `shaders/rules/histogram.wgsl` and `shaders/rules/tabulated.wgsl`.
//!
//! A press's log-probability is a smooth function of its gap, so it is interpolated between evenly spaced nodes. The
//! weights do not depend on φ or b, and are summed over the presses first.

use std::ops::Range;

use super::plane::Plane;
use crate::math::lagrange::{POLYNOMIALS, STENCIL};
use crate::math::lanes::*;
use crate::math::log_sigmoid;
use crate::model::{Series, Shader, Trace, WORKGROUP};
use crate::{shader, vectorised};

macro_rules! histogram {
    ($name:literal, $counters:literal) => {
        shader!($name, WORKGROUP, "common/reduce.wgsl", "common/together.wgsl", "common/mixture.wgsl", "rules/histogram.wgsl"; $counters)
    };
}

/// For up to [`FEW_NODES`] and [`MOST_NODES`]. With less workgroup memory, a card runs more workgroups at once.
pub static HISTOGRAMS: [Shader; 2] = [
    histogram!("gap histogram", "const COUNTERS = 768u;"),
    histogram!("wide gap histogram", "const COUNTERS = 3072u;"),
];
pub static PRODUCT: Shader = shader!("tabulated plane", 1, "rules/tabulated.wgsl");

/// The most that the logit moves between nodes. The sixth derivative of ln sigmoid is no larger than the function, so
/// a score's relative error is at most 0.0049 times this to the sixth: 1.2e-6.
const LOGIT_SPACING: f64 = 0.25;
const FEW_NODES: usize = 384;
const MOST_NODES: usize = 1536;
const MOST_ENTRIES: usize = 1 << 22;
/// Histograms that are scored together, so that the table is read once for all.
pub const AT_ONCE: usize = 8;

/// Each node's log-probability of each choice, at each cell of a plane.
#[derive(Debug)]
pub struct Tabulated {
    /// The nodes of one choice. Node k lies at a gap of (k - 2) / `per_gap` - 1.
    pub nodes: usize,
    pub per_gap: usize,
    cells: usize,
    /// For each eight cells: the left choice's nodes, and then the right's.
    lines: Lines,
    /// The same in the order that `tabulated.wgsl` reads.
    pub table: Vec<f32>,
}

/// The weight of each node of either choice, and the nodes that have any.
pub struct Histogram {
    weights: Vec<f64>,
    reached: Range<usize>,
}

/// The nodes that span a gap of 1, and those of one choice.
fn spacing(plane: &Plane) -> (usize, usize) {
    let steepest = plane.phis.iter().fold(1.0f64, |steepest, phi| steepest.max(phi.abs()));
    let per_gap = ((steepest / LOGIT_SPACING).ceil() as usize).min(MOST_NODES);
    (per_gap, (2 * per_gap + STENCIL).next_multiple_of(4))
}

impl Tabulated {
    /// Whether a table fits in memory, and is clearly faster than scoring each of this many steps.
    pub fn pays(plane: &Plane, steps: usize) -> bool {
        let (nodes, cells) = (spacing(plane).1, plane.points());
        nodes <= MOST_NODES && 2 * nodes * cells <= MOST_ENTRIES && cells >= 32 && nodes <= steps
    }

    pub fn new(plane: &Plane) -> Self {
        let ((per_gap, nodes), cells) = (spacing(plane), plane.points());
        let entry = |node: usize, cell: usize| {
            let (gap, cell) = (((node % nodes) as f64 - 2.0) / per_gap as f64 - 1.0, cell.min(cells - 1));
            let logit = plane.phis[cell / plane.biases.len()] * gap + 2.0 * plane.biases[cell % plane.biases.len()];
            // A smaller number adds nothing, and could be slow to multiply.
            log_sigmoid(if node < nodes { logit } else { -logit }).min(-1e-25)
        };
        let mut lines = Lines::zeros(cells.div_ceil(LANES) * 2 * nodes);
        lines.iter_mut().enumerate().for_each(|(index, line)| {
            line.0 = std::array::from_fn(|lane| entry(index % (2 * nodes), index / (2 * nodes) * LANES + lane));
        });
        let row = |node: usize| (0..cells.next_multiple_of(64)).map(move |place| (node, place));
        let narrowed = (0..2 * nodes).flat_map(row).map(|(node, place)| {
            let cell = (place / 64 * 64 + place % 8 * 8 + place / 8 % 8).min(cells - 1);
            lines[cell / LANES * 2 * nodes + node].0[cell % LANES] as f32
        });
        Self { nodes, per_gap, cells, table: narrowed.collect(), lines }
    }

    /// The twin of [`Tabulated::spread`].
    pub fn spreading_shader(&self) -> &'static Shader {
        &HISTOGRAMS[usize::from(self.nodes > FEW_NODES)]
    }

    /// Spreads each scored press over the nodes around its gap.
    pub fn spread(&self, series: &Series, values: &Trace) -> Histogram {
        // Presses are summed by interval first, so that each is one aligned addition.
        let mut intervals = Lines::zeros(2 * self.nodes);
        let firsts = vectorised!(simd => self.sum_powers(simd, series, values, &mut intervals));
        let mut weights = vec![0.0; 2 * self.nodes + LANES];
        let occupied = [0, self.nodes].into_iter().flat_map(|side| side + firsts.start..side + firsts.end);
        vectorised!(simd => for first in occupied.clone() {
            let mut sum = load_at(simd, &weights, first);
            for (polynomial, &power) in POLYNOMIALS.iter().zip(&intervals[first].0) {
                sum = polynomial.load(simd).mul_add(power, sum);
            }
            sum.store_slice(&mut weights[first..first + LANES]);
        });
        Histogram { weights, reached: firsts.start..firsts.end + STENCIL - 1 }
    }

    /// Adds the powers of each press's share of its interval to that interval. Returns the intervals that it reached.
    #[inline(always)]
    fn sum_powers<S: Simd>(&self, simd: S, series: &Series, values: &Trace, intervals: &mut [Line]) -> Range<usize> {
        let (zero, one, per_gap) = (splat(simd, 0.0), splat(simd, 1.0), self.per_gap as f64);
        let (mut least, mut greatest) = (splat(simd, 2.0 * per_gap), zero);
        for (flags, values) in series.flags.iter().zip(values.pairs()) {
            let position = (values[0].load(simd) - values[1].load(simd)).max(-1.0).min(1.0).mul_add(per_gap, per_gap);
            let (first, scored) = (position.floor(), mask(simd, flags.scored));
            (least, greatest) = (least.min(first), greatest.max(first));
            let mut powers = [zero; LANES];
            powers[0] = scored.select(one, zero);
            for power in 1..STENCIL {
                powers[power] = powers[power - 1] * (position - first);
            }
            let places = mask(simd, flags.left).select(first, first + self.nodes as f64);
            for (lane, powers) in transpose(powers).into_iter().enumerate() {
                let line = &mut intervals[places[lane] as u32 as usize];
                line.store(line.load(simd) + powers);
            }
        }
        least.reduce_min() as usize..greatest.reduce_max() as usize + 1
    }

    /// Writes the plane's scores for each of up to [`AT_ONCE`] histograms in turn.
    pub fn score(&self, histograms: &[Histogram], scores: &mut [f64]) {
        // Weights outside a histogram's own range are 0, so its neighbours change none of its sums.
        let ranges = histograms.iter().map(|histogram| histogram.reached.clone());
        let reached = ranges.reduce(|one, other| one.start.min(other.start)..one.end.max(other.end)).unwrap_or(0..0);
        let sides = [0, self.nodes].map(|side| side + reached.start..side + reached.end);
        let weights_at = |node| std::array::from_fn(|index| histograms.get(index).map_or(0.0, |one| one.weights[node]));
        let weights: [Vec<[f64; AT_ONCE]>; 2] = sides.clone().map(|nodes| nodes.map(weights_at).collect());
        vectorised!(simd => for (first, table) in (0..).step_by(LANES).zip(self.lines.chunks(2 * self.nodes)) {
            // As many sums as the registers hold.
            let at_once = AT_ONCE / parts(simd).len().min(2);
            for (group, scores) in scores.chunks_mut(at_once * self.cells).take(AT_ONCE / at_once).enumerate() {
                let mut sums = [splat(simd, 0.0); AT_ONCE];
                for (nodes, weights) in sides.iter().zip(&weights) {
                    for (line, weights) in table[nodes.clone()].iter().zip(weights) {
                        for (sum, &weight) in sums.iter_mut().zip(&weights[group * at_once..][..at_once]) {
                            *sum = line.load(simd).mul_add(weight, *sum);
                        }
                    }
                }
                for (scores, sum) in scores.chunks_mut(self.cells).zip(sums) {
                    match scores[first..].first_chunk_mut() {
                        Some(whole) => sum.store_array(whole),
                        None => scores[first..].copy_from_slice(&sum.as_slice()[..self.cells - first]),
                    }
                }
            }
        });
    }
}
