//! How far a fit can be trusted: its profiles and intervals, and what the report's checks need.

use crate::engine::{Explanation, Precision};
use crate::jobs::study::{Checks, Dependence, Fit, Interval, Profile, Status, Sticky};
use crate::model::{Purpose, Spec};
use crate::stats::influence::Influence;
use crate::stats::profile::Survey;

pub const INTERVAL_METHOD: &str = "The 95% interval of a parameter spans the values at which its profile likelihood is \
    within 1.92 of the maximum. That became 3.00, 3.91 or 4.74, from χ² with more degrees of freedom, where one, two or \
    more other parameters were undetermined. The changepoint filter's parameters had one degree more where α + β was \
    10 or more. Where residuals were serially dependent, the drop was multiplied by the ratio of \
    block-clustered to plain variance of the parameter's score.";

/// Adds the survey's profiles to a fit, with their intervals and `flat` statuses.
pub fn add_profiles(fit: &mut Fit, survey: &Survey) {
    for curve in survey.curves() {
        let parameter = survey.spec.parameter(curve.slot).name.to_string();
        // The exact optimum has its rule solved again, which can leave a parameter newly without meaning.
        let Some(&estimate) = fit.parameters.get(&parameter) else { continue };
        let freedoms = [(curve.undetermined > 0, "undetermined parameters"), (curve.is_rugged, "many narrow peaks")];
        let freedoms = Vec::from_iter(freedoms.into_iter().filter(|one| one.0).map(|one| one.1)).join(" and ");
        let reasons = [
            (!freedoms.is_empty()).then(|| format!("{freedoms} (drop {:.2})", curve.drop / curve.widening)),
            (curve.widening > 1.0).then(|| format!("serial dependence (variance ratio {:.2})", curve.widening)),
        ];
        let reasons = Vec::from_iter(reasons.into_iter().flatten()).join(" and ");
        let method = if reasons.is_empty() { "profile".into() } else { format!("profile widened for {reasons}") };
        let [low, high] = curve.ends;
        let (low, high) = (low.map(|low| low.min(estimate)), high.map(|high| high.max(estimate)));
        fit.intervals.push(Interval { parameter: parameter.clone(), low, high, drop: curve.drop, method });
        fit.statuses.extend(curve.is_flat.then(|| Status::Flat(parameter.clone())));
        let points = curve.points.iter().map(|&(value, fall)| (value, fit.loglik - fall));
        fit.profiles.push(Profile { parameter, points: points.filter(|(_, loglik)| loglik.is_finite()).collect() });
    }
}

pub fn checks(spec: &Spec, explanation: &Explanation, influence: &Influence) -> Checks {
    let dependence = influence.serial.as_ref().map(|serial| {
        let ratios: Vec<f64> = serial.ratios.iter().flatten().copied().collect();
        Dependence {
            autocorrelation: serial.autocorrelation,
            variance_ratio: if ratios.is_empty() { 1.0 } else { ratios.iter().sum::<f64>() / ratios.len() as f64 },
            dependent: serial.dependent,
        }
    });
    Checks { sticky: sticky(spec, explanation), dependence, ..Checks::default() }
}

fn sticky(spec: &Spec, explanation: &Explanation) -> Option<Sticky> {
    let (steps, vector) = (explanation.tuned()?, &explanation.score.vector);
    let slot = spec.model.slot_for(Purpose::Stickiness).filter(|&slot| !spec.is_free(slot))?;
    let (mut freed, [low, high]) = (spec.clone(), spec.parameter(slot).bounds);
    freed.bounds[slot] = [low.min(vector[slot]), high.max(vector[slot])];
    let limits = freed.limits(vector, true, Precision::EXACT.tolerance);
    let solution = spec.tuned().rule.score(&explanation.case.series, &steps.values, &limits);
    Some(Sticky { loglik: solution.value, stickiness: solution.at[slot] })
}
