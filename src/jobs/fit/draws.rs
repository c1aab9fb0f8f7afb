//! What is added to a fit of a draw task: its beliefs, and whether lapses or another sharpness would fit better.

use anyhow::Result;

use super::describe::values;
use crate::data::Task;
use crate::engine::{Engine, Explanation, Precision, Score};
use crate::jobs::study::{Beliefs, Loosened};
use crate::model::Spec;
use crate::search::{Climber, Climbing, climb};
use crate::stats::profile::Survey;

/// Without lapses, one stray choice can make the slope at 0 too steep to start from.
const FIRST_LAPSE: f64 = 0.05;
/// In nats. The verdict rests on whole units of AIC.
const TOLERANCE: f64 = 0.02;

pub fn beliefs(explanation: &Explanation) -> Option<Beliefs> {
    let series = explanation.series;
    let (beliefs, chances) = (|step| explanation.values.values(step), |step| explanation.log_chances(step));
    (series.task != Task::Presses && !explanation.experts.is_empty())
        .then(|| Beliefs::new(&series.steps, series.options, beliefs, chances))
}

/// The spec with lapses and sharpness free, and their slots, unless it has neither to free.
fn loosen(spec: &Spec) -> Option<(Spec, Vec<usize>)> {
    // An evidence weight already does all that sharpness could.
    let names: &[&str] =
        if spec.model.slot("evidence_weight").is_some() { &["lapse"] } else { &["lapse", "sharpness"] };
    let slots = names.iter().filter_map(|name| spec.model.slot(name)).filter(|&slot| !spec.is_free(slot));
    let (slots, mut loose): (Vec<usize>, _) = (slots.collect(), spec.clone());
    slots.iter().for_each(|&slot| loose.bounds[slot] = spec.parameter(slot).bounds);
    (!slots.is_empty()).then_some((loose, slots))
}

/// For each survey, where a climb from its optimum leads once the choice rule is loosened.
pub fn loosened(engine: &Engine, surveys: &[Survey], precision: Precision) -> Result<Vec<Option<Loosened>>> {
    let loose: Vec<_> = surveys.iter().map(|survey| loosen(survey.spec)).collect();
    let climbers = surveys.iter().zip(&loose).map(|(survey, loose)| {
        let ((spec, slots), mut vector) = (loose.as_ref()?, survey.optima[0].vector);
        slots.iter().for_each(|&slot| {
            vector[slot] = vector[slot].max(FIRST_LAPSE).clamp(spec.bounds[slot][0], spec.bounds[slot][1])
        });
        Some(Climber::new(survey.case, spec, Score { vector, ..survey.optima[0] }))
    });
    let (mut climbers, reference): (Vec<_>, _) = (climbers.collect(), engine.reference());
    let climbing = Climbing::new(&reference, precision, TOLERANCE);
    climb(&reference, &mut climbers.iter_mut().flatten().collect::<Vec<_>>(), climbing)?;
    let results = surveys.iter().zip(&loose).zip(climbers).map(|((survey, loose), climber)| {
        let ((spec, slots), before) = (loose.as_ref()?, survey.optima[0]);
        let best = Some(climber?.best).filter(|after| after.loglik > before.loglik).unwrap_or(before);
        Some(Loosened {
            aic_gain: 2.0 * (best.loglik - before.loglik - slots.len() as f64),
            freed: slots.iter().map(|&slot| spec.parameter(slot).name.into()).collect(),
            parameters: values(spec, &best.vector),
        })
    });
    Ok(results.collect())
}
