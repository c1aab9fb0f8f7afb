//! The paper's null-response variant: each whole second without a press is a step too, whose choice is to rest.

use std::collections::HashMap;

use anyhow::Result;

use crate::data::read::{MOST_STEPS, MOST_SUBJECT_STEPS};
use crate::data::{REST, Role, Step, Subject, Task};
use crate::refuse;

pub const NEEDS_PRESSES: &str =
    "--timing is for presses of two levers with rewards, and these data are not: leave it out";

/// The whole seconds of the session's clock that lie between two presses.
fn idle_seconds(press: &Step, next: &Step) -> f64 {
    if press.session == next.session { (next.time.floor() - press.time.floor() - 1.0).max(0.0) } else { 0.0 }
}

/// Puts a rest in the middle of each idle second from a session's first press to its last, and counts them.
pub fn add_rests(subjects: &mut [Subject]) -> Result<usize> {
    let (mut rests, mut steps) = (0.0, 0.0);
    for subject in subjects.iter() {
        if subject.task != Task::Presses {
            refuse!("{NEEDS_PRESSES}");
        }
        let own: f64 = subject.steps.array_windows().map(|[one, next]| idle_seconds(one, next)).sum();
        let length = own + subject.steps.len() as f64;
        if length > MOST_SUBJECT_STEPS as f64 {
            refuse!(
                "with --timing, subject {} has {length} steps, one a second, and the limit is {MOST_SUBJECT_STEPS}. \
                 If times are not in seconds, pass --time-unit; if the clock runs on between sessions, name them with \
                 --column session=NAME; or fit a part with --where",
                subject.title()
            );
        }
        (rests, steps) = (rests + own, steps + length);
    }
    if steps > MOST_STEPS as f64 {
        refuse!(
            "with --timing, these data have {steps} steps, and the limit is {MOST_STEPS}. Pick some with --subject"
        );
    }
    if rests == 0.0 {
        refuse!(
            "--timing needs the times of presses, and these data have no second without one. Name the column with \
             --column time=NAME, or leave out --timing"
        );
    }
    for subject in subjects {
        *subject = with_rests(subject, &subject.steps);
    }
    Ok(rests as usize)
}

/// Leaves unscored the rests of each wait in which the subject did press, as the data show without `--where` and `--by`.
pub fn hide_false_rests(subjects: &mut [Subject], whole: &[Subject]) {
    let mut times: HashMap<(&str, &str), Vec<f64>> = HashMap::new();
    for (subject, step) in whole.iter().flat_map(|subject| subject.steps.iter().map(move |step| (subject, step))) {
        times.entry((&subject.name, &subject.sessions[step.session as usize])).or_default().push(step.time);
    }
    for Subject { name, sessions, steps, .. } in subjects {
        let mut last = f64::NAN;
        for wait in steps.split_inclusive_mut(|step| step.choice != Some(REST)) {
            let (press, rests) = wait.split_last_mut().expect("a wait ends in a press");
            let all = times.get(&(name, &sessions[press.session as usize])).map_or(&[][..], Vec::as_slice);
            if all.partition_point(|&time| time <= last) < all.partition_point(|&time| time < press.time) {
                rests.iter_mut().for_each(|rest| rest.role = Role::Hidden);
            }
            last = press.time;
        }
    }
}

/// A rest has the phase of the press before it, and is scored if the press that ends the wait is.
fn with_rests(subject: &Subject, presses: &[Step]) -> Subject {
    let mut steps = vec![presses[0]];
    for pair in presses.windows(2) {
        let (press, next, mut clock) = (pair[0], pair[1], pair[0].time);
        let idle = idle_seconds(&press, &next) as u32;
        for second in 1..=idle {
            let time = press.time.floor() + f64::from(second) + 0.5;
            let (dt, choice, role) = (time - clock, Some(REST), next.role);
            steps.push(Step { dt, time, reset: false, choice, reward: None, role, ..press });
            clock = time;
        }
        steps.push(if idle == 0 { next } else { Step { dt: next.time - clock, ..next } });
    }
    let labels = subject.labels.iter().take(2).cloned().chain(["rest".into()]).collect();
    // Of the other columns, only those with one value throughout say anything of a rest.
    let mut variables = subject.variables.clone();
    variables.retain(|variable| variable.values.iter().all(|&value| value == variable.values[0]));
    variables.iter_mut().for_each(|variable| variable.values = vec![variable.values[0]; steps.len()]);
    Subject { steps, labels, variables, all_rows: Vec::new(), origins: Default::default(), ..subject.clone() }
}

/// What the presses alone record of a simulated subject: each session from its first press to its last.
pub fn as_recorded(subject: &Subject) -> Subject {
    let (mut steps, mut reset) = (Vec::new(), false);
    for session in subject.steps.chunk_by(|step, next| step.session == next.session) {
        let is_press = |step: &Step| step.lever().is_some();
        let first = session.iter().position(is_press).unwrap_or(session.len());
        reset |= session.iter().take(first + 1).any(|step| step.reset);
        if let Some(last) = session.iter().rposition(is_press) {
            steps.push(Step { dt: session[0].dt, reset, ..session[first] });
            steps.extend(&session[first + 1..=last]);
            reset = session[last + 1..].iter().any(|step| step.reset);
        }
    }
    if steps.is_empty() { subject.clone() } else { Subject { steps, ..subject.clone() } }
}

/// A frame for simulation, with one decision in the middle of each second that the subject's sessions span.
pub fn every_second(subject: &Subject) -> Subject {
    let mut presses: Vec<Step> = Vec::new();
    for step in subject.steps.iter().filter(|step| step.lever().is_some()) {
        let time = step.time.floor() + 0.5;
        match presses.last_mut().filter(|last| last.session == step.session) {
            Some(last) if last.time == time => last.reset |= step.reset,
            last => {
                let dt = last.map_or(step.dt, |last| time - last.time);
                presses.push(Step { time, dt, ..*step });
            }
        }
    }
    with_rests(subject, &presses)
}
