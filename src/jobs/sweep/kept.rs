//! Every score of a sweep, which may be far too many for memory.

use std::io::{self, Read, Write};
use std::sync::Arc;

use super::plan::Cut;
use crate::engine::{Interrupted, Monitor};
use crate::jobs::chunked::Attachments;
use crate::sweep::Grid;

/// The scores that lie among a job's checkpoints, box after box, until its result is published.
pub struct KeptScores {
    pub(super) attachments: Attachments,
    pub(super) cuts: Vec<Cut>,
    pub(super) monitor: Arc<dyn Monitor>,
}

impl KeptScores {
    /// Writes the scores of the `pair`th of [`super::Sweep::swept`] as f64, with the last axis running fastest.
    pub fn write(&self, pair: usize, grid: &Grid, to: &mut dyn Write) -> io::Result<()> {
        const BYTES: u64 = size_of::<f64>() as u64;
        let cut = &self.cuts[pair];
        let boxes = cut.boxes(grid);
        for (number, run) in boxes.runs() {
            if self.monitor.wants_to_stop() {
                return Err(io::Error::other(Interrupted));
            }
            let piece = cut.piece_of(number);
            let start = boxes.points(cut.boxes_of(piece, &boxes).start..number) + run.start;
            let (mut scores, length) = (self.attachments.open(piece)?, (run.end - run.start) * BYTES);
            scores.seek_relative((start * BYTES) as i64)?;
            if io::copy(&mut scores.take(length), to)? != length {
                return Err(io::ErrorKind::UnexpectedEof.into());
            }
        }
        Ok(())
    }
}
