//! The delta rule, the paper's stand-in for diffusion. Twin: `shaders/experts/delta.wgsl`.

use super::lanewise::{self, FirstLane, Lanewise, across};
use super::{Expert, Filter, Resolution};
use crate::data::{Step, Task};
use crate::math::lanes::*;
use crate::model::{Parameter, Series, Shader, ShaderJob, Trace, Valid, Variant};
use crate::shader;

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
        &[RATE, INITIAL]
    }

    fn suits(&self, task: Task) -> bool {
        task == Task::Presses
    }

    fn filter(&self, parameters: &[f64], _: Task, _: &Variant) -> Box<dyn Filter> {
        Box::new(FirstLane(Values::new(&[parameters])))
    }

    fn traces(&self, series: &Series, batch: &[&[f64]], _: Resolution) -> Vec<Trace> {
        lanewise::traces(series, Values::new(batch), batch.len())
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

struct Values {
    rate: Line,
    start: [Line; 2],
    /// For each lever, 1 - Q and Q. Each is kept apart, since a subtraction from 1 would lose a small one.
    chances: [[Line; 2]; 2],
}

impl Values {
    fn new(batch: &[&[f64]]) -> Self {
        let start = [across(batch, |vector| 1.0 - vector[1]), across(batch, |vector| vector[1])];
        Self { rate: across(batch, |vector| vector[0]), start, chances: [start; 2] }
    }
}

impl Lanewise for Values {
    fn reset(&mut self) {
        self.chances = [self.start; 2];
    }

    #[inline(always)]
    fn predict<S: Simd>(&mut self, _: S, _: &Step, values: &mut [Line]) {
        (values[0], values[1]) = (self.chances[0][1], self.chances[1][1]);
    }

    #[inline(always)]
    fn learn<S: Simd>(&mut self, simd: S, step: &Step) -> Lanes<S> {
        let Some((lever, reward)) = step.outcome() else { return splat(simd, 0.0) };
        let (chances, rate) = (&mut self.chances[lever], self.rate.load(simd));
        let (seen, unseen) = (chances[usize::from(reward)].load(simd), chances[usize::from(!reward)].load(simd));
        chances[usize::from(reward)].store(seen.mul_add(-rate + 1.0, rate));
        chances[usize::from(!reward)].store(unseen * (-rate + 1.0));
        ln(seen.max(LEAST_CHANCE))
    }
}
