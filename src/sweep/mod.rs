//! Exhaustive grids, cut into numbered chunks whose summaries merge in order.

mod chunk;
mod grid;
mod raw;
mod summary;

pub use chunk::Chunks;
pub use grid::{Axis, Grid, parse_axis};
pub use summary::{Best, Summary};
