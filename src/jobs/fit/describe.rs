//! Scores an optimum exactly, and says what is known of it.

use super::{sampling, trust};
use crate::data::{Role, Subject, Task};
use crate::engine::{Case, Explanation, Score};
use crate::jobs::study::{End, Fit, ModelInfo, Optimum, ParameterInfo, Status, Values};
use crate::model::{Purpose, Spec, Tuned, Variant, Vector};
use crate::stats::profile::Survey;

pub const SEARCH_METHOD: &str = "Parameters were fitted to each subject by maximum likelihood. A grid over the bounds \
    was scored, with the choice rule of a built-in model solved at each point, and Newton's method was run from its \
    best distinct basins. \
    Each reported optimum was scored again in double precision, without approximation.";

/// The Monte Carlo error in nats from which a fit is `noisy`.
const NOISY: f64 = 0.5;
const MOST_RUNNERS_UP: usize = 3;
/// Optima closer than this in log-likelihood are taken for one ridge.
const SAME_OPTIMUM: f64 = 0.1;

pub struct Described {
    pub fit: Fit,
    /// See [`Explanation::expected_by_step`].
    pub expected: Vec<f64>,
    /// For each step, the first expert's weight in a mixture.
    pub weights: Vec<f64>,
}

pub fn fit(subject: &Subject, survey: &Survey, variant: &Variant) -> Described {
    let (spec, optima) = (survey.spec, &survey.optima);
    let sampling =
        spec.model.is_sampled().then(|| sampling::at_optimum(subject, spec, &optima[0].vector, survey.case, variant));
    let resampled = sampling.map(|sampling| Case::new(subject, &variant.with_replicates(sampling.replicates)));
    let case = resampled.as_ref().unwrap_or(survey.case);
    let explanation = match subject.task {
        Task::Draws { .. } => Explanation::with_values(case, spec, &optima[0].vector),
        _ => Explanation::new(case, spec, &optima[0].vector, true),
    };
    let Score { loglik, ref vector, converged } = explanation.score;
    let sum = |role: Role, phase: Option<u8>| {
        let logs =
            explanation.logs(role).filter(|&(row, _)| phase.is_none_or(|phase| explanation.rows()[row].phase == phase));
        logs.map(|(_, log)| log).reduce(|sum, log| sum + log)
    };
    let is_unmet = |name: &str| {
        spec.model.file().zip(spec.model.slot(name)).is_some_and(|(file, slot)| file.is_unmet(slot, subject))
    };
    let is_unused = |slot: usize| match spec.model.tuned() {
        Some(tuned) => tuned.rule.is_unused(slot, &case.series),
        None => is_unmet(&spec.parameter(slot).name),
    };

    let mut distinct: Vec<&Score> = optima.iter().collect();
    distinct.dedup_by(|worse, better| better.loglik - worse.loglik < SAME_OPTIMUM);
    // With more replicates the optimum has another score, and the runners-up keep their distance from it.
    let shift = sampling.map_or(0.0, |_| loglik - optima[0].loglik);
    let runner_up = |score: &&Score| Optimum { loglik: score.loglik + shift, parameters: values(spec, &score.vector) };
    let mut parameters = values(spec, vector);
    parameters.retain(|name, _| !is_unmet(name));
    let mut fit = Fit {
        model: spec.model.name.clone(),
        k: spec.free_slots().filter(|&slot| !is_unused(slot)).count(),
        loglik,
        loglik_by_phase: [0, 1].map(|phase| sum(Role::Scored, Some(phase))),
        // A held-out response that the fit calls impossible has a log-likelihood that JSON cannot hold.
        holdout_loglik: sum(Role::HeldOut, None).map(|loglik| loglik.max(f64::MIN)),
        statuses: statuses(&explanation, spec, optima[0].converged && converged),
        parameters,
        runners_up: distinct[1..].iter().take(MOST_RUNNERS_UP).map(runner_up).collect(),
        checks: trust::checks(spec, &explanation, &survey.influence),
        beliefs: super::draws::beliefs(spec, &explanation),
        sampling,
        ..Fit::default()
    };
    fit.statuses.retain(|status| !matches!(status, Status::Bound(name, _) if is_unmet(name)));
    fit.statuses.extend((fit.loglik_error() >= NOISY).then_some(Status::Noisy));
    trust::add_profiles(&mut fit, survey);
    let weights = explanation.step_rows().map_while(|step| explanation.tuned()?.weight(step)).collect();
    Described { fit, expected: explanation.expected_by_step(), weights }
}

pub fn values(spec: &Spec, vector: &Vector) -> Values {
    let known = spec.model.parameters().enumerate().filter(|&(slot, _)| !spec.is_idle(vector, slot));
    known.map(|(slot, parameter)| (parameter.name.to_string(), vector[slot])).collect()
}

fn statuses(explanation: &Explanation, spec: &Spec, converged: bool) -> Vec<Status> {
    let (model, vector) = (&spec.model, &explanation.score.vector);
    let choice = |(row, _): (usize, f64)| match explanation.file() {
        Some(rows) => rows
            .main()
            .observed(row)
            .iter()
            .position(|&is_it| is_it == 1.0)
            .filter(|_| rows.main().observed(row).len() > 1),
        None => explanation.rows()[row].choice.map(usize::from),
    };
    let mut choices = explanation.logs(Role::Scored).filter_map(choice);
    let first_choice = choices.next();
    let no_learning = model.ignores_learning(vector);
    let beyond_grid = model
        .experts()
        .enumerate()
        .any(|(call, expert)| expert.is_beyond_its_grid(&model.filter_settings(call, vector)));
    let facts = [
        (!converged, Status::NotConverged),
        (first_choice.is_some_and(|first| choices.all(|choice| choice == first)), Status::OneOption),
        (no_learning, Status::NoLearning),
        (!no_learning && beyond_grid, Status::GridRange),
    ];
    let mut statuses: Vec<_> = facts.into_iter().filter_map(|(holds, status)| holds.then_some(status)).collect();
    // Without learning, the bound that φ has reached is what `no-learning` says.
    let said = model.slot_for(Purpose::InverseTemperature).filter(|_| no_learning);
    for slot in spec.free_slots().filter(|&slot| !(spec.is_idle(vector, slot) || said == Some(slot))) {
        let reached =
            spec.bounds[slot].into_iter().zip([End::Low, End::High]).find(|&(bound, _)| vector[slot] == bound);
        let restrained = model.restrains(vector, slot);
        let end = reached.map(|(_, end)| end).or(restrained.map(|high| if high { End::High } else { End::Low }));
        statuses.extend(end.map(|end| Status::Bound(spec.parameter(slot).name.to_string(), end)));
    }
    statuses
}

pub fn model(spec: &Spec) -> ModelInfo {
    let model = &spec.model;
    let parameter = |(slot, parameter): (usize, &crate::model::Parameter)| ParameterInfo {
        name: parameter.name.to_string(),
        meaning: parameter.meaning.to_string(),
        unit: parameter.unit.into(),
        bounds: spec.is_free(slot).then_some(spec.bounds[slot]),
        spacing: parameter.spacing,
        knee: parameter.knee,
        fixed: (!spec.is_free(slot)).then_some(spec.bounds[slot][0]),
    };
    let mut info = ModelInfo {
        name: model.name.clone(),
        summary: model.summary.clone(),
        baseline: model.is_baseline(),
        lesion_of: Tuned::named(&model.name)
            .filter(|_| model.own_text().is_none())
            .and_then(|tuned| tuned.intact())
            .map(|intact| intact.name.into()),
        first_expert: model
            .tuned()
            .filter(|tuned| tuned.gamma_slot().is_some())
            .map(|tuned| tuned.experts[0].name().into()),
        text: model.own_text().map(String::from),
        parameters: model.parameters().enumerate().map(parameter).collect(),
    };
    if model.tuned().is_some() {
        info.find_knees();
    }
    info
}
