//! A filter that runs eight parameter vectors at once, one a lane. Written once, it serves fitting and simulation.

use super::Filter;
use crate::data::{MOST_OPTIONS, Step};
use crate::math::lanes::*;
use crate::model::{Series, Trace};
use crate::vectorised;

/// As [`Filter`], in lanes. Mark `predict` and `learn` `#[inline(always)]`.
pub trait Lanewise {
    fn reset(&mut self);

    fn predict<S: Simd>(&mut self, simd: S, step: &Step, values: &mut [Line]);

    #[inline(always)]
    fn learn<S: Simd>(&mut self, simd: S, _step: &Step) -> Lanes<S> {
        splat(simd, 0.0)
    }
}

/// One number from each vector of a batch. Spare lanes repeat the last.
pub fn across(batch: &[&[f64]], number: impl Fn(&[f64]) -> f64) -> Line {
    Line(std::array::from_fn(|lane| number(batch[lane.min(batch.len() - 1)])))
}

/// The filter of the first lane alone.
pub struct FirstLane<L>(pub L);

impl<L: Lanewise> Filter for FirstLane<L> {
    fn reset(&mut self) {
        self.0.reset();
    }

    fn predict(&mut self, step: &Step, values: &mut [f64]) {
        let lines = &mut [Line::default(); MOST_OPTIONS][..values.len()];
        vectorised!(simd => self.0.predict(simd, step, lines));
        values.iter_mut().zip(lines).for_each(|(value, line)| *value = line.0[0]);
    }

    fn learn(&mut self, step: &Step) -> f64 {
        vectorised!(simd => self.0.learn(simd, step)[0])
    }
}

/// The traces of the first `count` lanes.
pub fn traces(series: &Series, filter: impl Lanewise, count: usize) -> Vec<Trace> {
    let mut traces: Vec<_> = (0..count).map(|_| Trace::zeros(series)).collect();
    vectorised!(simd => drive(simd, series, filter, &mut traces));
    traces
}

#[inline(always)]
fn drive<S: Simd>(simd: S, series: &Series, mut filter: impl Lanewise, traces: &mut [Trace]) {
    let options = series.options;
    let mut rows = [[Line::default(); MOST_OPTIONS + 1]; LANES];
    for (block, steps) in series.steps.chunks(LANES).enumerate() {
        for (step, row) in steps.iter().zip(&mut rows) {
            if step.reset {
                filter.reset();
            }
            filter.predict(simd, step, &mut row[..options]);
            row[options].store(filter.learn(simd, step));
        }
        rows[steps.len()..].fill(Default::default());
        for channel in 0..=options {
            let mut square = [splat(simd, 0.0); LANES];
            for (lanes, row) in square.iter_mut().zip(&rows) {
                *lanes = row[channel].load(simd);
            }
            for (trace, lanes) in traces.iter_mut().zip(transpose(square)) {
                trace.block_mut(block)[channel].store(lanes);
            }
        }
    }
}
