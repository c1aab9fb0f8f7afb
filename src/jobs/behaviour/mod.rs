//! Takes the same measures of behaviour from a subject and from its fitted model.
//!
//! Outcomes that are guessed from the subject's own blur each reversal, and move a true model's win-stay by as much as
//! 0.15. So a model runs free only where its outcomes are known. Elsewhere it responds to the subject's real history.

mod free_running;

use std::collections::BTreeMap;

use anyhow::Result;
pub use free_running::FreeRunning;
use serde::{Deserialize, Serialize};

use crate::data::{Role, Subject, Task};
use crate::jobs::study::Behaviour;
use crate::language::Law;
use crate::math::random::stream;
use crate::model::file::columns;
use crate::model::{Model, Variant, Vector};
use crate::simulate::Simulated;
use crate::stats::behaviour::{Measure, Trial, measures};

/// Responses that are drawn for each trial of the real history.
const DRAWS: usize = 12;

type Measures = BTreeMap<Measure, f64>;

/// A model with its best vector, or with some draws of its posterior, which take turns.
#[derive(Clone, Copy)]
pub struct Fitted<'a> {
    pub model: &'a Model,
    pub vectors: &'a [Vector],
    pub variant: &'a Variant,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Measured {
    /// Each measure by its name.
    pub measures: BTreeMap<String, Behaviour>,
    pub runs_free: bool,
}

/// A sentence for the record of a run, unless the model has no such measures.
pub fn method(model: &Model) -> Option<String> {
    let has_draws = model.file().is_some_and(|compiled| compiled.source.file.column("draw").is_some());
    let text = "Measures of behaviour were compared with those of each fitted model. It did the task by itself where its \
        outcomes were known from the task, logged chances or the model's text, and otherwise responded to the subject's \
        own history.";
    (!has_draws).then(|| text.into())
}

/// The measures, and for each step the free runs' probability of option 0 if the task has curves. `expected` has each
/// vector's [`crate::engine::Explanation::expected_by_step`].
pub fn measure(
    subject: &Subject,
    fitted: Fitted,
    expected: &[&[f64]],
    task: &FreeRunning,
) -> Result<(Measured, Vec<f64>)> {
    let model = fitted.model;
    let has_measures = !matches!(subject.task, Task::Draws { .. }) && expected[0].len() > subject.steps.len();
    let is_free = has_measures && task.may_know_outcomes(model, subject);
    let own = |subject: &Subject, rates: &[[f64; 2]]| {
        let (_, trials, options) = trials(model, subject, if task.follows_schedule() { rates } else { &[] });
        measures(&trials, options, &[trials.iter().map(|trial| trial.choice).collect()]).remove(0)
    };
    let keep =
        |run: Simulated| ((is_free && !run.is_guessed).then(|| own(&run.subject, &run.rates)), run.chances, run.rates);
    let mut runs = if is_free || task.has_curves { task.runs(subject, fitted, keep)? } else { Vec::new() };
    let runs_free = !runs.is_empty() && runs.iter().all(|run| run.0.is_some());
    let all: Vec<Measures> = match runs.first() {
        Some((_, _, rates)) if runs_free => {
            [own(subject, rates)].into_iter().chain(runs.iter_mut().filter_map(|run| run.0.take())).collect()
        }
        _ if has_measures => on_history(model, subject, expected, fitted.variant.seed),
        _ => Vec::new(),
    };
    let check = |(measure, &observed): (&Measure, &f64)| {
        let simulated: Vec<f64> = all[1..].iter().filter_map(|run| run.get(measure).copied()).collect();
        Some((measure.name(), Behaviour::new(observed, &simulated)?))
    };
    let measured = Measured { measures: all.iter().take(1).flatten().filter_map(check).collect(), runs_free };
    let mean = |step: usize| runs.iter().map(|run| run.1[step]).sum::<f64>() / runs.len() as f64;
    Ok((measured, (0..subject.steps.len()).filter(|_| task.has_curves).map(mean).collect()))
}

/// The measures of the subject's responses, and then of those that are drawn from what the model expected of it.
fn on_history(model: &Model, subject: &Subject, expected: &[&[f64]], seed: u64) -> Vec<Measures> {
    let (steps, mut trials, options) = trials(model, subject, &[]);
    let (mut random, width) =
        (stream(seed, &format!("behaviour of {}", subject.title()), 0), expected[0].len() / subject.steps.len());
    let mut responses = vec![Vec::from_iter(trials.iter().map(|trial| trial.choice)); 1 + DRAWS];
    for (index, step) in steps.into_iter().enumerate() {
        for (expected, own) in expected.iter().zip(responses[1..].chunks_mut(DRAWS.div_ceil(expected.len()))) {
            // Among the options alone, which under --timing is given that there was a press.
            let chances = &expected[step * width..][..options];
            let total: f64 = chances.iter().sum();
            let chances = smallvec::SmallVec::<f64, 8>::from_iter(chances.iter().map(|chance| chance / total));
            trials[index].is_scored &= total > 0.0;
            for drawn in own.iter_mut().filter(|_| total > 0.0) {
                drawn[index] = Law::Discrete { first: 0, chances: &chances }.sample(&mut random) as u8;
            }
        }
    }
    measures(&trials, options, &responses)
}

/// The steps on which the model's main response was made, those responses, and the number of options. `rates` are
/// each lever's chances of paying, if a task gives them.
fn trials(model: &Model, subject: &Subject, rates: &[[f64; 2]]) -> (Vec<usize>, Vec<Trial>, usize) {
    let shown = model.file().and_then(|compiled| compiled.with_response_as_choice(subject));
    let shown = shown.as_ref().unwrap_or(subject);
    let (rewards, stimuli) = (columns::cells(subject, "reward"), subject.variable("stimulus"));
    // Among rewards of many sizes, a win is one above the subject's mean.
    let known = || rewards.iter().filter(|reward| !reward.is_nan());
    let middle = subject.variable("reward").map_or(0.5, |_| known().sum::<f64>() / known().count() as f64);
    let logged: Option<Vec<_>> =
        (1..=shown.options()).map(|option| subject.variable(&format!("chance_{option}"))).collect();
    let (mut places, mut trials, mut stretch, mut steps) = (Vec::new(), Vec::new(), 0, shown.steps.iter().enumerate());
    for (row, given) in subject.rows().iter().enumerate() {
        stretch += usize::from(given.reset);
        let is_step = subject.all_rows.is_empty() || given.choice.is_some();
        let Some((index, step)) = is_step.then(|| steps.next()).flatten() else { continue };
        let Some(choice) = step.choice.filter(|&choice| usize::from(choice) < shown.options()) else { continue };
        let best = match (rates.get(index), &logged) {
            (Some(rates), _) => sole_highest(rates.iter().copied()),
            (_, Some(chances)) => sole_highest(chances.iter().map(|chances| chances.values[row])),
            _ => None,
        };
        places.push(index);
        trials.push(Trial {
            sequence: (stretch, stimuli.map_or(0, |stimuli| stimuli.values[row].to_bits())),
            choice,
            is_win: (!rewards[row].is_nan()).then(|| rewards[row] > middle),
            is_scored: step.role == Role::Scored,
            best,
        });
    }
    (places, trials, shown.options())
}

fn sole_highest(chances: impl Iterator<Item = f64> + Clone) -> Option<u8> {
    let highest = chances.clone().fold(f64::NEG_INFINITY, f64::max);
    let mut places = (0..).zip(chances).filter(|(_, chance)| *chance == highest);
    places.next().filter(|_| places.next().is_none()).map(|(place, _)| place)
}
