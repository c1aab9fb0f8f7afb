//! The subjects and traces that stay on the device from one batch to the next.

use std::sync::{Arc, Weak};

use anyhow::Result;
use rayon::prelude::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::layout::{columns_of, narrowed, trace_words};
use super::runner::{Runner, Slot};
use crate::model::{Series, Trace};

/// Each lies at the start of its buffer, after those that came before it. When a buffer is full, all of them go.
#[derive(Default)]
pub struct Resident {
    subjects: FxHashMap<u64, u32>,
    subject_words: usize,
    /// By address, which the weak pointer keeps from being used again.
    traces: FxHashMap<usize, (u32, Weak<Trace>)>,
    /// Where a batch's own traces may begin.
    pub trace_words: usize,
}

pub fn address(trace: &Arc<Trace>) -> usize {
    Arc::as_ptr(trace).addr()
}

impl Resident {
    pub fn subject(&self, series: &Series) -> u32 {
        self.subjects[&series.id]
    }

    pub fn trace(&self, trace: &Arc<Trace>) -> u32 {
        self.traces[&address(trace)].0
    }

    pub fn bring_subjects(&mut self, runner: &mut Runner, wanted: &[&Series]) -> Result<()> {
        let mut seen = FxHashSet::default();
        let missing = wanted.iter().filter(|series| !self.subjects.contains_key(&series.id) && seen.insert(series.id));
        let missing: Vec<_> = missing.collect();
        let columns: Vec<Vec<u32>> = missing.par_iter().map(|series| columns_of(series)).collect();
        let words = self.subject_words + columns.iter().map(Vec::len).sum::<usize>();
        if self.subject_words > 0 && !runner.has_room(Slot::Steps, 4 * words) {
            (self.subjects, self.subject_words) = Default::default();
            runner.try_to_grow(Slot::Steps, 4 * words);
            return self.bring_subjects(runner, wanted);
        }
        runner.reserve(Slot::Steps, 4 * words)?;
        runner.write_at(Slot::Steps, self.subject_words, &columns.concat());
        for (series, columns) in missing.into_iter().zip(columns) {
            self.subjects.insert(series.id, self.subject_words as u32);
            self.subject_words += columns.len();
        }
        Ok(())
    }

    /// Also leaves room for `spare_words` after the traces.
    pub fn bring_traces(
        &mut self,
        runner: &mut Runner,
        wanted: &[(&Series, &Arc<Trace>)],
        spare_words: usize,
    ) -> Result<()> {
        let mut seen = FxHashSet::default();
        let is_missing = |place: usize| !self.traces.contains_key(&place);
        let missing = wanted.iter().filter(|(_, trace)| is_missing(address(trace)) && seen.insert(address(trace)));
        let missing: Vec<_> = missing.collect();
        let words =
            self.trace_words + missing.iter().map(|(series, _)| trace_words(series)).sum::<usize>() + spare_words;
        if self.trace_words > 0 && !runner.has_room(Slot::Traces, 4 * words) {
            (self.traces, self.trace_words) = Default::default();
            runner.try_to_grow(Slot::Traces, 4 * words);
            return self.bring_traces(runner, wanted, spare_words);
        }
        runner.reserve(Slot::Traces, 4 * words)?;
        let numbers: Vec<Vec<f32>> = missing.par_iter().map(|(series, trace)| narrowed(series, trace)).collect();
        runner.write_at(Slot::Traces, self.trace_words, &numbers.concat());
        for (series, trace) in missing {
            self.traces.insert(address(trace), (self.trace_words as u32, Arc::downgrade(trace)));
            self.trace_words += trace_words(series);
        }
        Ok(())
    }
}
