//! The grid of log-odds on which a belief lives.

use std::sync::{Arc, LazyLock};

use crate::math::lanes::{LANES, Line, numbers_mut};
use crate::math::sigmoid;

/// Registers that the convolution fills at once, to have independent sums in flight.
pub const TILE: usize = 4;

/// From the outer edge of the paper's first bin to that of its last.
const SPAN: f64 = 401.0 * 0.05;

/// The paper's 401 bins, then coarser grids that fill whole tiles.
static GRIDS: LazyLock<[Bins; 6]> = LazyLock::new(|| [401, 288, 192, 128, 96, 64].map(Bins::new));

pub struct Bins {
    pub count: usize,
    pub width: f64,
    /// Each bin's probability of no reward and of a reward, padded with zeros to whole tiles.
    pub chances: [Vec<Line>; 2],
    /// The reward probabilities, for the shader.
    pub table: Arc<[f32]>,
}

impl Bins {
    fn new(count: usize) -> Self {
        let width = SPAN / count as f64;
        let log_odds = |bin: usize| (bin as f64 - (count - 1) as f64 / 2.0) * width;
        let chances = [-1.0, 1.0].map(|sign| {
            let mut lines = vec![Line::default(); count.div_ceil(TILE * LANES) * TILE];
            (0..count).for_each(|bin| numbers_mut(&mut lines)[bin] = sigmoid(sign * log_odds(bin)));
            lines
        });
        Self { count, width, chances, table: (0..count).map(|bin| sigmoid(log_odds(bin)) as f32).collect() }
    }

    pub fn exact() -> &'static Self {
        &GRIDS[0]
    }

    pub fn no_wider_than(width: f64) -> &'static Self {
        GRIDS.iter().rev().find(|bins| bins.width <= width).unwrap_or(Self::exact())
    }

    pub fn lines(&self) -> usize {
        self.chances[0].len()
    }

    /// The bin that `index` is an image of, when both edges reflect.
    pub fn reflect(&self, index: isize) -> usize {
        let within_period = index.rem_euclid(2 * self.count as isize) as usize;
        within_period.min(2 * self.count - 1 - within_period)
    }
}
