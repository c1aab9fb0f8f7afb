//! Keeps one job's result from silently replacing another's.

use std::path::Path;

use anyhow::Result;

use super::folder::name_beside;
use crate::jobs::chunked::check_replaceable;
use crate::jobs::score::Scores;
use crate::jobs::simulate::Simulation;
use crate::jobs::study::{RECORD, Study};
use crate::jobs::surface::Surfaces;
use crate::jobs::trace::Traces;

/// A result that can go to a folder.
pub trait Recorded {
    /// Refuses a folder in which writing it would replace another job's result.
    fn check_may_replace(&self, folder: &Path) -> Result<()>;
}

macro_rules! recorded {
    ($($result:ty),* => $name:expr) => {
        $(impl Recorded for $result {
            fn check_may_replace(&self, folder: &Path) -> Result<()> {
                check_replaceable(folder, &$name(folder, &self.run), &self.run)
            }
        })*
    };
}

recorded!(Scores, Simulation, Study => |_, _| RECORD);
// These may lie beside another command's result.
recorded!(Surfaces, Traces => name_beside);
