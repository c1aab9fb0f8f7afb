//! The delta rule, the paper's stand-in for diffusion, as the tuned mixture and choice rule take it. Elsewhere it is
//! `models/delta.model`. Twin: `shaders/experts/delta.wgsl`.

use super::{Acceleration, Expert, Filter, Resolution};
use crate::data::Step;
use crate::math::lanes::*;
use crate::model::{Parameter, Series, Shader, ShaderJob, Trace, Valid};
use crate::{shader, vectorised};

static SHADER: Shader = shader!("delta", 1, "common/expert.wgsl", "experts/delta.wgsl");

const RATE: Parameter = Parameter::new("rate", "share of a prediction error that is learned", [0.0, 1.0])
    .valid(Valid::Between(0.0, 1.0))
    .knee(0.01)
    .search_values(7);
const INITIAL: Parameter = Parameter::new("initial", "value of each option at the start", [0.0, 1.0])
    .valid(Valid::Between(0.0, 1.0))
    .fixed_at(0.5);

/// A value of 0 or 1 calls an outcome impossible, and a mixture could never forget an infinite penalty.
const LEAST_CHANCE: f64 = 1e-30;

pub struct Delta;

impl Expert for Delta {
    fn name(&self) -> &'static str {
        "delta"
    }

    fn parameters(&self) -> &'static [Parameter] {
        const { &[RATE, INITIAL] }
    }

    fn filter(&self, parameters: &[f64], _: &Series) -> Box<dyn Filter> {
        Box::new(Values::new(&[parameters]))
    }
}

impl Acceleration for Delta {
    fn batch(&self, series: &Series, batch: &[&[f64]], _: Resolution) -> Option<Vec<Trace>> {
        let mut traces: Vec<_> = batch.iter().map(|_| Trace::zeros(series)).collect();
        vectorised!(simd => Values::new(batch).fill(simd, series, &mut traces));
        Some(traces)
    }

    fn shaders(&self) -> Vec<&'static Shader> {
        vec![&SHADER]
    }

    fn shader_jobs(&self, _: &Series, parameters: &[f64], _: Resolution) -> Vec<ShaderJob> {
        let (rate, initial) = (parameters[0], parameters[1]);
        let job = ShaderJob::new(&SHADER, &[rate, 1.0 - rate, initial, 1.0 - initial], 4);
        vec![job.clone(), ShaderJob { lever: 1, ..job }]
    }

    fn cost(&self, _: &Series, _: Resolution) -> f64 {
        1.5
    }
}

/// Up to eight vectors, one a lane.
struct Values {
    rate: Line,
    start: [Line; 2],
    /// For each lever, 1 - Q and Q. Each is kept apart, since a subtraction from 1 would lose a small one.
    chances: [[Line; 2]; 2],
}

impl Values {
    fn new(batch: &[&[f64]]) -> Self {
        // Spare lanes repeat the last vector.
        let across =
            |number: fn(&[f64]) -> f64| Line(std::array::from_fn(|lane| number(batch[lane.min(batch.len() - 1)])));
        let start = [across(|vector| 1.0 - vector[1]), across(|vector| vector[1])];
        Self { rate: across(|vector| vector[0]), start, chances: [start; 2] }
    }

    #[inline(always)]
    fn fill<S: Simd>(mut self, simd: S, series: &Series, traces: &mut [Trace]) {
        for (block, steps) in series.steps.chunks(LANES).enumerate() {
            let mut channels = [[splat(simd, 0.0); LANES]; 3];
            for (index, step) in steps.iter().enumerate() {
                if step.reset {
                    self.reset();
                }
                (channels[0][index], channels[1][index]) =
                    (self.chances[0][1].load(simd), self.chances[1][1].load(simd));
                channels[2][index] = self.learn_lanes(simd, step);
            }
            for (channel, square) in channels.into_iter().enumerate() {
                for (trace, lanes) in traces.iter_mut().zip(transpose(square)) {
                    trace.pairs_mut()[block][channel].store(lanes);
                }
            }
        }
    }

    #[inline(always)]
    fn learn_lanes<S: Simd>(&mut self, simd: S, step: &Step) -> Lanes<S> {
        let Some((lever, reward)) = step.outcome() else { return splat(simd, 0.0) };
        let (chances, rate) = (&mut self.chances[lever], self.rate.load(simd));
        let (seen, unseen) = (chances[usize::from(reward)].load(simd), chances[usize::from(!reward)].load(simd));
        chances[usize::from(reward)].store(seen.mul_add(-rate + 1.0, rate));
        chances[usize::from(!reward)].store(unseen * (-rate + 1.0));
        ln(seen.max(LEAST_CHANCE))
    }
}

impl Filter for Values {
    fn reset(&mut self) {
        self.chances = [self.start; 2];
    }

    fn predict(&mut self, _: &Step, values: &mut [f64]) {
        values.copy_from_slice(&self.chances.map(|[_, value]| value.0[0]));
    }

    fn learn(&mut self, step: &Step) -> f64 {
        vectorised!(simd => self.learn_lanes(simd, step)[0])
    }
}
