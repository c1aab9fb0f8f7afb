//! Log-odds of two jars, with weights on the prior and on the evidence. Twin: `shaders/experts/beads.wgsl`.

use super::{Expert, Filter, Resolution};
use crate::data::{Step, Task};
use crate::math::{log_sigmoid, logit};
use crate::model::{Parameter, Series, Shader, ShaderJob, Valid, Variant};
use crate::shader;

static SHADER: Shader = shader!("beads", 1, "common/expert.wgsl", "experts/beads.wgsl");

const LARGEST_LOGIT: f64 = 1e6;
const LEAST_START: f64 = 1e-6;

pub struct Beads;

/// What a step adds to the log-odds of the first jar before weighting, or sets them to if it has no draw.
pub fn log_odds(step: &Step) -> f64 {
    match (step.draw, step.estimate) {
        (Some(_), _) if step.ratio == 0.0 => 0.0,
        (Some(0), _) => logit(step.ratio),
        (Some(_), _) => -logit(step.ratio),
        (None, Some(start)) => logit(start.clamp(LEAST_START, 1.0 - LEAST_START)),
        (None, None) => 0.0,
    }
}

impl Expert for Beads {
    fn name(&self) -> &'static str {
        "beads"
    }

    fn parameters(&self) -> &'static [Parameter] {
        const fn weight(name: &'static str, meaning: &'static str) -> Parameter {
            Parameter::new(name, meaning, [0.0, 20.0]).valid(Valid::NotNegative).search_values(21)
        }
        const { &[weight("prior_weight", "weight of the belief so far"), weight("evidence_weight", "weight of a draw")] }
    }

    fn suits(&self, task: Task) -> bool {
        matches!(task, Task::Draws { sources: 2, colours: 2, .. })
    }

    fn filter(&self, parameters: &[f64], _: Task, _: &Variant) -> Box<dyn Filter> {
        Box::new(Belief { prior_weight: parameters[0], evidence_weight: parameters[1], logit: 0.0 })
    }

    fn shaders(&self) -> Vec<&'static Shader> {
        vec![&SHADER]
    }

    fn shader_jobs(&self, _: &Series, parameters: &[f64], _: Resolution) -> Vec<ShaderJob> {
        if parameters.iter().any(|&weight| weight > 1e20) {
            return Vec::new();
        }
        vec![ShaderJob::new(&SHADER, parameters, 1)]
    }
}

struct Belief {
    prior_weight: f64,
    evidence_weight: f64,
    logit: f64,
}

impl Filter for Belief {
    fn reset(&mut self) {
        self.logit = 0.0;
    }

    fn predict(&mut self, step: &Step, values: &mut [f64]) {
        self.logit = match step.draw {
            Some(_) => self.prior_weight * self.logit + self.evidence_weight * log_odds(step),
            None => log_odds(step),
        }
        .clamp(-LARGEST_LOGIT, LARGEST_LOGIT);
        values.copy_from_slice(&[log_sigmoid(self.logit), log_sigmoid(-self.logit)]);
    }

    fn learn(&mut self, _: &Step) -> f64 {
        0.0
    }
}
