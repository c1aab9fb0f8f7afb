//! Log-odds of two jars, with weights on the prior and on the evidence. Twin: `shaders/experts/beads.wgsl`.

use super::lanewise::{self, FirstLane, Lanewise, across};
use super::{Expert, Filter, Resolution};
use crate::data::{Step, Subject, Task};
use crate::math::lanes::*;
use crate::math::logit;
use crate::model::{Parameter, Series, Shader, ShaderJob, Trace, Valid, Variant};
use crate::shader;

static SHADER: Shader = shader!("beads", 1, "common/expert.wgsl", "experts/beads.wgsl");

const PRIOR_WEIGHT: Parameter = Parameter::new("prior_weight", "weight of the belief so far", [0.0, 20.0])
    .valid(Valid::NotNegative)
    .knee(0.7)
    .search_values(7);
const EVIDENCE_WEIGHT: Parameter = Parameter::new("evidence_weight", "weight of a draw", [0.0, 20.0])
    .valid(Valid::NotNegative)
    .knee(0.1)
    .search_values(6);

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
        &[PRIOR_WEIGHT, EVIDENCE_WEIGHT]
    }

    fn suits(&self, task: Task) -> bool {
        matches!(task, Task::Draws { sources: 2, colours: 2, .. })
    }

    fn misses(&self, subject: &Subject) -> Option<&'static str> {
        subject.steps.iter().any(|step| step.draw.is_some() && step.ratio == 0.0).then_some(
            "a draw has no bead ratio. Add a ratio column, such as 0.6 or 60, or name it with --column ratio=NAME; \
             for choices, ponds fits the ratio itself",
        )
    }

    fn filter(&self, parameters: &[f64], _: Task, _: &Variant) -> Box<dyn Filter> {
        Box::new(FirstLane(Belief::new(&[parameters])))
    }

    fn traces(&self, series: &Series, batch: &[&[f64]], _: Resolution) -> Vec<Trace> {
        lanewise::traces(series, Belief::new(batch), batch.len())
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

    fn cost(&self, _: &Series, _: Resolution) -> f64 {
        2.0
    }
}

struct Belief {
    prior_weight: Line,
    evidence_weight: Line,
    logit: Line,
    /// The last ratio and its log-odds, since a logarithm would cost as much as the rest of a step.
    jar: (f64, f64),
}

impl Belief {
    fn new(batch: &[&[f64]]) -> Self {
        let (prior_weight, evidence_weight) = (across(batch, |vector| vector[0]), across(batch, |vector| vector[1]));
        Self { prior_weight, evidence_weight, logit: Line::default(), jar: (0.0, 0.0) }
    }
}

impl Lanewise for Belief {
    fn reset(&mut self) {
        self.logit = Line::default();
    }

    #[inline(always)]
    fn predict<S: Simd>(&mut self, simd: S, step: &Step, values: &mut [Line]) {
        if step.ratio != self.jar.0 {
            self.jar = (step.ratio, log_odds(&Step { draw: Some(0), ..*step }));
        }
        let logit = match step.draw {
            Some(colour) => {
                let evidence = self.evidence_weight.load(simd) * if colour == 0 { self.jar.1 } else { -self.jar.1 };
                self.logit.load(simd).mul_add(self.prior_weight.load(simd), evidence)
            }
            None => splat(simd, log_odds(step)),
        };
        let logit = logit.max(-LARGEST_LOGIT).min(LARGEST_LOGIT);
        self.logit.store(logit);
        let shortfall = ln(exp(-logit.abs()) + 1.0);
        values[0].store(logit.min(0.0) - shortfall);
        values[1].store((-logit).min(0.0) - shortfall);
    }
}
