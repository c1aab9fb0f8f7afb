//! Event logs and Med-PC.

use super::{assert_refused, assert_says, attempt, each, sample, subjects};

const MEDPC: &str = "--medpc A --time-unit 0.01 --options 120,130 --rewards 540,640 --reward-at same-time";
const LOG: &str = "time,event\n1,food\n2,left\n3,light\n4,food\n4,right\n5,left\n5,food\n6,food\n";

fn flags(more: &str) -> String {
    format!("--options left,right --rewards food {more}")
}

#[test]
fn each_rule_pairs_its_own_way_and_counts_what_is_left() {
    let rewards = |more| each(LOG, &flags(more), |step| step.reward.unwrap());
    assert_eq!(rewards("--reward-at after"), [true, false, true]);
    assert_eq!(rewards("--reward-at same-time"), [false, true, true]);
    let summary = attempt(LOG, &flags("--reward-at after")).unwrap().summary;
    assert_eq!(summary.dropped, [("other events", 1), ("reward events without a choice", 2)]);
    assert_says(summary, &["2 of 4 reward events", "'light' (1)"]);
}

#[test]
fn a_dropped_choice_takes_its_reward_with_it() {
    let log = "time,event\n1,left\n2,right\n3,food\n4,left\n9,food\n";
    let flags = flags("--reward-at after --where event!=right --where time<5");
    assert_eq!(each(log, &flags, |step| step.reward.unwrap()), [false, true]);
}

#[test]
fn rewards_stay_within_their_subject_and_session() {
    let log = "subject,session,event\na,1,left\nb,1,right\na,1,food\nb,2,food\n";
    let found = subjects(log, &flags("--reward-at after"));
    assert_eq!([0, 1].map(|index| found[index].steps[0].reward), [Some(true), Some(false)]);
}

#[test]
fn a_mistyped_event_is_refused() {
    assert_refused(attempt(LOG, "--options left,rigth --rewards food --reward-at after"), &["'rigth'", "'right' (1)"]);
    assert_refused(attempt(LOG, "--options left,right --rewards pellet --reward-at after"), &["'pellet'"]);
}

#[test]
fn fed3_counts_agree_with_the_devices_own() {
    let flags = "--options Left,Right --rewards Pellet --reward-at after --date-order mdy";
    let text = String::from_utf8(sample("FED007_030425_00.CSV")).unwrap();
    let counters: Vec<usize> = text.lines().last().unwrap().split(',').skip(9).take(3).flat_map(str::parse).collect();
    let outcomes = each(&text, flags, |step| step.outcome().unwrap());
    let lefts = outcomes.iter().filter(|(side, _)| *side == 0).count();
    assert_eq!(counters, [lefts, outcomes.len() - lefts, outcomes.iter().filter(|(_, paid)| *paid).count()]);
}

#[test]
fn medpc_with_several_boxes_and_days_equals_the_tidy_table() {
    let found = subjects(sample("medpc.txt"), &format!("{MEDPC} --column phase=none"));
    let expected = subjects(sample("tidy.csv"), "--column phase=none");
    assert_eq!(found.len(), 2);
    for (found, expected) in found.iter().zip(expected) {
        assert_eq!((&found.name, &found.steps), (&expected.name, &expected.steps));
        assert_eq!(found.sessions, ["2025-03-03 09:30:00", "2025-03-04 09:30:00"]);
    }
}

#[test]
fn medpc_mistakes_name_the_line_of_the_file() {
    let file = |rows: &str| format!("Start Date: 03/03/25\nSubject: a\nMSN: x\nA:\n{rows}");
    assert_refused(attempt(file("0: 9.540 9.120\n2: 5.130\n"), MEDPC), &["line 6", "backwards"]);
    assert_refused(attempt(file("0: 9.540 9.120\n5: 15.130\n"), MEDPC), &["line 6", "element 5"]);
    assert_eq!(each(&file("0: 9.540 9.12 -987.987 5.130\n"), MEDPC, |step| step.outcome()), [Some((0, true))]);
    assert_refused(attempt(sample("medpc.txt"), &MEDPC.replace("--time-unit 0.01", "")), &["--time-unit 0.01"]);
    assert_refused(attempt(sample("medpc.txt"), &MEDPC.replace("--medpc A", "--medpc Z")), &["no array Z", "A, C"]);
    assert_refused(attempt(sample("medpc.txt"), &format!("{MEDPC} --name {{subject}}")), &["second subject"]);
}
