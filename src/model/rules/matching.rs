//! Choices that match sharpened beliefs, with lapses. Twin: `shaders/rules/matching.wgsl`.

use super::{Rule, Situation, padded};
use crate::data::{MOST_OPTIONS, Response, Task};
use crate::math::mass::Mass;
use crate::math::newton::{Coefficients, Limits, Solution};
use crate::math::normalise_logs;
use crate::model::{Parameter, Series, Shader, Spacing, Trace, Valid};
use crate::shader;

static SHADER: Shader =
    shader!("matching", 1, "common/mixture.wgsl", "common/newton.wgsl", "common/rule.wgsl", "rules/matching.wgsl");

const LAPSE: Parameter = Parameter::new("lapse", "share of choices made at random", [0.0, 0.5])
    .valid(Valid::Between(0.0, 1.0))
    .fixed_at(0.0);
const SHARPNESS: Parameter = Parameter::new("sharpness", "power to which beliefs are raised", [0.1, 20.0])
    .valid(Valid::Positive)
    .spacing(Spacing::Log)
    .fixed_at(1.0);

pub struct Matching;

impl Rule for Matching {
    fn parameters(&self) -> &'static [Parameter] {
        &[LAPSE, SHARPNESS]
    }

    fn suits(&self, task: Task) -> bool {
        matches!(task, Task::Draws { response: Response::Choice, .. })
    }

    fn solves(&self) -> bool {
        false
    }

    fn score(&self, series: &Series, values: &Trace, limits: &Limits) -> Solution {
        let terms = series.steps.iter().enumerate().filter(|(_, step)| step.is_scored()).map(|(index, step)| {
            let situation = Situation { values: &values.values(index)[..series.options], previous: 0.0, phase: 0 };
            self.log_probability(limits.start, &situation, step)
        });
        Solution { value: terms.sum(), at: limits.start, converged: true }
    }

    fn shader(&self) -> &'static Shader {
        &SHADER
    }

    fn log_chances(&self, [lapse, sharpness, _]: Coefficients, situation: &Situation) -> [f64; MOST_OPTIONS] {
        let options = situation.values.len();
        let mut logs = padded(situation.values).map(|log| log * sharpness);
        normalise_logs(&mut logs[..options]);
        for log in logs[..options].iter_mut().filter(|_| lapse > 0.0) {
            *log = Mass::from_iter([(lapse / options as f64).ln(), (1.0 - lapse).ln() + *log]).log_sum();
        }
        logs
    }
}
