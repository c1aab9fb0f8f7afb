//! Keeps one job's result from silently replacing another's.

use std::path::Path;

use anyhow::Result;

use super::folder::record_name;
use crate::jobs::chunked::check_replaceable;
use crate::jobs::score::Scores;
use crate::jobs::simulate::Simulation;
use crate::jobs::study::Study;
use crate::jobs::surface::Surfaces;
use crate::jobs::trace::Traces;

/// A result that can go to a folder.
pub trait Recorded {
    /// Refuses a folder in which writing it would replace another job's result.
    fn check_may_replace(&self, folder: &Path) -> Result<()>;
}

macro_rules! recorded {
    ($($result:ty),*) => {
        $(impl Recorded for $result {
            fn check_may_replace(&self, folder: &Path) -> Result<()> {
                check_replaceable(folder, &record_name(&self.run), &self.run)
            }
        })*
    };
}

recorded!(Scores, Simulation, Study, Surfaces, Traces);
