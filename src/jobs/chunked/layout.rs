//! How a job's pieces are grouped into chunks.

use std::ops::Range;

use crate::math::runs;

/// About as many chunks as the largest job has.
const MOST_CHUNKS: f64 = 1024.0;
/// A job is cut into about this many chunks or more where its pieces allow, so that shards can share it.
const FEWEST_CHUNKS: f64 = 64.0;

const SHORTEST_SECONDS: f64 = 0.1;

/// What a piece costs.
#[derive(Clone, Copy, Debug, Default)]
pub struct Size {
    /// Rough seconds of one core. They must follow from the job alone, never from the machine.
    pub seconds: f64,
    /// The bytes that it attaches, which the result will hold again.
    pub attached: u64,
}

pub fn seconds(sizes: &[Size]) -> f64 {
    sizes.iter().map(|size| size.seconds).sum()
}

/// The work worth a checkpoint, in a job of `total` seconds of one core.
///
/// A GPU is hundreds of times faster than a core, and no one length suits both. The square root keeps both what a
/// fault loses and what saving costs a small share of the job.
pub fn chunk_seconds(total: f64) -> f64 {
    (total / (8.0 + 2.0 * total.sqrt()).min(MOST_CHUNKS)).max(SHORTEST_SECONDS)
}

pub(super) fn chunks(sizes: &[Size]) -> Vec<Range<usize>> {
    let total = seconds(sizes);
    runs(sizes.iter().map(|size| size.seconds), chunk_seconds(total).min(total / FEWEST_CHUNKS)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_few_pieces_stay_apart_and_very_many_are_grouped() {
        let count = |pieces, seconds| chunks(&vec![Size { seconds, attached: 0 }; pieces]).len();
        assert_eq!([count(5, 1e-3), count(5, 1e3), count(40, 2.0)], [5, 5, 40]);
        assert!((64..=128).contains(&count(10_000, 1e-3)));
        assert!((1024..=2048).contains(&count(1_000_000, 100.0)));
    }
}
