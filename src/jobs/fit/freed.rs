//! Whether a model file would fit better with one of the parameters free that it keeps fixed.

use anyhow::Result;

use super::describe::values;
use crate::engine::{Engine, Precision, Score};
use crate::jobs::study::{Loosened, Sticky};
use crate::model::{Purpose, Spec};
use crate::search::{Optimiser, Stepping, climb};
use crate::stats::profile::Survey;

/// Without lapses, one stray choice can make the slope at 0 too steep to start from.
const FIRST_LAPSE: f64 = 0.05;
/// In nats. The verdicts rest on whole units of AIC.
const TOLERANCE: f64 = 0.02;

/// A spec with more parameters free, and their slots.
type Freed = (Spec, Vec<usize>);

/// Frees the parameters with these purposes that a model file keeps fixed, if there are any.
fn free(spec: &Spec, purposes: &[Purpose]) -> Option<Freed> {
    let slots = purposes.iter().filter_map(|&purpose| spec.model.slot_for(purpose)).filter(|&slot| !spec.is_free(slot));
    let (slots, mut freed): (Vec<usize>, _) = (slots.collect(), spec.clone());
    slots.iter().for_each(|&slot| freed.bounds[slot] = spec.parameter(slot).bounds);
    (spec.model.file().is_some() && !slots.is_empty()).then_some((freed, slots))
}

/// For each survey, where a climb from its optimum leads in the freed form of its spec. Surveys take `specs` in turn.
fn climb_on(
    engine: &Engine,
    surveys: &[Survey],
    specs: &[Option<Freed>],
    precision: Precision,
) -> Result<Vec<Option<Score>>> {
    let start = |survey: &Survey, spec: &Spec| Score {
        vector: spec.taking(spec.origin(), survey.spec, &survey.optima[0].vector),
        ..survey.optima[0]
    };
    let optimisers = surveys.iter().zip(specs.iter().cycle()).map(|(survey, freed)| {
        let (spec, slots) = freed.as_ref()?;
        let mut start = start(survey, spec);
        if let Some(slot) = spec.model.slot_for(Purpose::Lapse).filter(|slot| slots.contains(slot)) {
            start.vector[slot] = start.vector[slot].max(FIRST_LAPSE).min(spec.bounds[slot][1]);
        }
        Some(Optimiser::new(survey.case, spec, start))
    });
    let (mut optimisers, reference): (Vec<_>, _) = (optimisers.collect(), engine.reference());
    climb(
        &reference,
        &mut optimisers.iter_mut().flatten().collect::<Vec<_>>(),
        Stepping::new(&reference, precision, TOLERANCE),
    )?;
    let best = surveys.iter().zip(specs.iter().cycle()).zip(optimisers).map(|((survey, freed), optimiser)| {
        let before = start(survey, &freed.as_ref()?.0);
        Some(Some(optimiser?.best).filter(|after| after.loglik > before.loglik).unwrap_or(before))
    });
    Ok(best.collect())
}

/// With lapses and another sharpness.
pub fn loosened(
    engine: &Engine,
    surveys: &[Survey],
    specs: &[Spec],
    precision: Precision,
) -> Result<Vec<Option<Loosened>>> {
    // An evidence weight already does all that sharpness could.
    let purposes = |spec: &Spec| match spec.model.slot_for(Purpose::EvidenceWeight) {
        Some(_) => &[Purpose::Lapse][..],
        None => &[Purpose::Lapse, Purpose::Sharpness],
    };
    let specs: Vec<_> = specs.iter().map(|spec| free(spec, purposes(spec))).collect();
    let each = climb_on(engine, surveys, &specs, precision)?.into_iter().zip(surveys).zip(specs.iter().cycle());
    let loosened = each.map(|((best, survey), freed)| {
        let (best, (spec, slots)) = (best?, freed.as_ref()?);
        Some(Loosened {
            aic_gain: 2.0 * (best.loglik - survey.optima[0].loglik - slots.len() as f64),
            freed: slots.iter().map(|&slot| spec.parameter(slot).name.to_string()).collect(),
            parameters: values(spec, &best.vector),
        })
    });
    Ok(loosened.collect())
}

/// With a pull towards the last choice. After draws a subject should repeat itself, so they have no such check.
pub fn sticky(
    engine: &Engine,
    surveys: &[Survey],
    specs: &[Spec],
    precision: Precision,
) -> Result<Vec<Option<Sticky>>> {
    let with_stickiness = |spec: &Spec| {
        spec.model.file().filter(|compiled| compiled.source.file.column("draw").is_none())?;
        let extended =
            spec.model.with_stickiness().map(|model| Spec { model, bounds: [&spec.bounds[..], &[[0.0; 2]]].concat() });
        free(extended.as_ref().unwrap_or(spec), &[Purpose::Stickiness])
    };
    let specs: Vec<_> = specs.iter().map(with_stickiness).collect();
    let each = climb_on(engine, surveys, &specs, precision)?.into_iter().zip(specs.iter().cycle());
    Ok(each
        .map(|(best, freed)| {
            Some(Sticky { loglik: best.as_ref()?.loglik, stickiness: best?.vector[freed.as_ref()?.1[0]] })
        })
        .collect())
}
