//! What a job that saves chunks writes and prints, whether it ran whole or was merged.

use std::path::Path;

use anyhow::Result;

use super::{Files, fit, recover, sample, sweep};
use crate::jobs::merge::Merged;
use crate::jobs::recover::Recovery;
use crate::jobs::study::Findings;
use crate::jobs::sweep::Sweep;

/// A result with what follows from it, which is worked out once for its folder and its summary.
pub enum Presented<'a> {
    Sweep(&'a Sweep),
    Fit(Findings<'a>),
    Recover(&'a Recovery),
    Sample(sample::Findings<'a>),
}

impl<'a> Presented<'a> {
    pub fn new(result: &'a Merged) -> Self {
        match result {
            Merged::Sweep(sweep) => Self::Sweep(sweep),
            Merged::Fit(study) => Self::Fit(Findings::new(study)),
            Merged::Recover(recovery) => Self::Recover(recovery),
            Merged::Sample(posteriors) => Self::Sample(sample::Findings::new(posteriors)),
        }
    }

    pub fn write(&self, path: &Path) -> Result<()> {
        match self {
            Self::Sweep(sweep) => sweep::write(sweep, path),
            Self::Fit(findings) => fit::write(findings, path),
            Self::Recover(recovery) => recover::write(recovery, path),
            Self::Sample(findings) => sample::write(findings, path),
        }
    }

    pub fn add(&self, files: &mut impl Files) -> Result<()> {
        match self {
            Self::Sweep(sweep) => sweep::add(sweep, files),
            Self::Fit(findings) => fit::add(findings, files),
            Self::Recover(recovery) => recover::add(recovery, files),
            Self::Sample(findings) => sample::add(findings, files),
        }
    }

    /// With `is_full`, those of `fit` and `sample` have every row.
    pub fn summary(&self, is_full: bool) -> String {
        match self {
            Self::Sweep(sweep) => sweep::summary(sweep),
            Self::Fit(findings) if is_full => fit::full_summary(findings),
            Self::Fit(findings) => fit::summary(findings),
            Self::Recover(recovery) => recover::summary(recovery),
            Self::Sample(findings) => sample::summary(findings, is_full),
        }
    }
}
