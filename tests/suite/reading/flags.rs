//! Clocks, labels, sessions and the flags that act on rows.

use mbefit::data::Role::{HeldOut, Hidden, Scored};

use super::{assert_says, attempt, each, subjects, tidy};

const SESSIONS: &str = "session,block,time,choice,reward\n1,a,5,L,1\n1,a,6,,\n1,b,9,R,NA\n2,b,2,L,0\n2,c,2,L,1\n";

#[test]
fn the_clock_pauses_between_sessions_and_takes_in_missed_rows() {
    assert_eq!(each(SESSIONS, "", |step| step.dt), [0.0, 4.0, 0.0, 0.0]);
    assert_eq!(each(SESSIONS, "--session-gap 60", |step| step.dt), [60.0, 4.0, 60.0, 0.0]);
    assert_eq!(each(SESSIONS, "--column time=none", |step| step.dt), [0.0, 2.0, 0.0, 1.0]);
    assert_eq!(each(SESSIONS, "", |step| step.reward), [Some(true), None, Some(false), Some(true)]);
    assert_says(attempt(SESSIONS, "").unwrap().summary, &["1 without a choice", "--reset-on block"]);
}

#[test]
fn dates_and_epoch_times_count_from_the_sessions_start() {
    for text in [
        "time,choice,reward\n12/1/25 23:59:58.5,L,1\n13/1/25 0:00:01,R,0\n",
        "date,time,choice,reward\n2025-01-12,23:59:58.5,L,1\n2025-01-13,00:00:01,R,0\n",
        "time,choice,reward\n1736726398.6,L,1\n1736726401.1,R,0\n",
    ] {
        assert_eq!(each(text, "", |step| step.time), [0.0, 2.5], "{text}");
    }
}

#[test]
fn filters_masks_and_resets() {
    assert_eq!(each(SESSIONS, "--where block!=b", |step| step.time), [5.0, 2.0]);
    assert_eq!(each(SESSIONS, "--where time>2 --where session<=1", |step| step.time), [5.0, 9.0]);
    assert_eq!(each(SESSIONS, "--reset-on block", |step| step.reset), [true, true, false, true]);
    let flags = "--score-where block!=a --holdout session>=2 --reset-on block";
    assert_eq!(each(SESSIONS, flags, |step| step.role), [Hidden, Scored, HeldOut, HeldOut]);
    let masked = subjects(SESSIONS, flags);
    assert_eq!(subjects(tidy(&masked), ""), masked);
}

#[test]
fn by_makes_a_subject_of_each_value() {
    let parts = subjects(SESSIONS, "--by block");
    let found: Vec<_> = parts.iter().map(|part| (part.title(), part.sessions.join("+"), part.steps[0].reset)).collect();
    let expected = [("lab block=a", "1"), ("lab block=b", "1+2"), ("lab block=c", "2")];
    assert_eq!(found, expected.map(|(title, sessions)| (title.into(), sessions.into(), true)));
    assert_eq!(subjects(tidy(&parts), "--by block"), parts);
}

#[test]
fn left_is_decided_over_all_the_data() {
    for (left, right) in [("0", "1"), ("1", "2"), ("-1", "1"), ("Left", "right"), ("A", "B"), ("9", "10")] {
        let text = format!("subject,choice,reward\na,{right},1\nb,{left},0\n");
        assert_eq!(each(&text, "--subject a", |step| step.choice), [Some(1)], "{left}/{right}");
        assert_eq!(each(&text, &format!("--options {right},{left}"), |step| step.choice), [Some(0)]);
    }
    for (only, side) in [("L", 0), ("right", 1), ("0", 0), ("2", 1)] {
        assert_eq!(each(&format!("choice,reward\n{only},1\n"), "", |step| step.choice), [Some(side)]);
    }
}

#[test]
fn a_missing_code_for_choices_leaves_unrewarded_presses_known() {
    let text = "choice,reward\n1,0\n0,0\n2,1\n2,9\n";
    assert_eq!(each(text, "--missing 0,9", |step| step.reward), [Some(false), Some(true), None]);
    let text = "choice,reward\n0,-1\n1,0\n1,1\n";
    assert_eq!(each(text, "--missing 0 --options 0,1", |step| step.reward), [Some(false), None, Some(true)]);
}

#[test]
fn sessions_are_sorted_only_where_their_labels_imply_an_order() {
    let order = |rows: &str| subjects(format!("phase,session,choice,reward\n{rows}"), "")[0].sessions.clone();
    assert_eq!(order("1,s10,L,1\n1,s9,R,0\n"), ["s9", "s10"]);
    assert_eq!(order("1,pre,L,1\n1,post,R,0\n"), ["pre", "post"]);
    assert_eq!(order("1,1/20/25,L,1\n1,12/30/24,R,0\n"), ["12/30/24", "1/20/25"]);
    assert_eq!(order("1,1,L,1\n1,2,L,1\n2,1,R,0\n2,2,R,0\n"), ["1", "2", "1 (2)", "2 (2)"]);
}

#[test]
fn a_subject_with_nothing_to_score_does_not_stop_the_others() {
    let text = "subject,trial,choice,reward\nabsent,1,,\nearly,1,L,1\n006,2,R,0\nRat,2,L,0\nrat,2,L,0\n";
    let dataset = attempt(text, "--score-where trial>1").unwrap();
    assert_eq!(dataset.subjects.iter().map(|subject| &subject.name).collect::<Vec<_>>(), ["006", "Rat", "rat"]);
    assert_says(dataset.summary, &["no row kept: absent", "no response to score: early", "Rat and rat"]);
}

#[test]
fn milliseconds_are_warned_of_and_one_long_pause_is_not() {
    let warnings = |time: fn(u32) -> u32| {
        let rows: String = (0..30).map(|press| format!("{},L,{}\n", time(press), press % 2)).collect();
        attempt(format!("time,choice,reward\n{rows}"), "").unwrap().summary.warnings().collect::<String>()
    };
    assert_says(warnings(|press| press * 1500), &["--time-unit 0.001"]);
    assert_eq!(warnings(|press| press + press / 15 * 86_400), "");
}

#[test]
fn the_summary_stays_short() {
    let rows: String = (0..3000).map(|number| format!("s{number},2,L,1\nS{number},1,,\n")).collect();
    let summary = attempt(format!("subject,phase,choice,reward\n{rows}"), "").unwrap().summary.to_string();
    assert!(summary.len() < 1200, "{summary}");
}
