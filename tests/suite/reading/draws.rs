//! Beads and ponds.

use mbefit::data::{Response, Role, Task};

use super::{assert_refused, attempt, each, sample, subjects, tidy};

const SEQUENCES: &str = "block,majority,ratio,position,sequence,estimate\n\
    1,green,60,0,\"1,0,1\",0.4\n1,green,60,1,\"1,0,1\",0.3\n1,green,60,3,\"1,0,1\",25%\n2,blue,0.9,1,011,NA\n";

#[test]
fn draws_come_from_the_sequence_even_where_a_position_has_no_row() {
    let found =
        each(SEQUENCES, "--options blue,green", |step| (step.draw.unwrap(), step.estimate, step.ratio, step.reset));
    assert_eq!(
        found,
        [(1, Some(0.3), 0.6, true), (0, None, 0.6, false), (1, Some(0.25), 0.6, false), (1, None, 0.9, true)]
    );
    let summary = attempt(SEQUENCES, "--options blue,green").unwrap().summary;
    assert_eq!(summary.dropped, [("before a block's first draw", 1)]);
}

#[test]
fn a_reported_start_is_a_hidden_step_that_survives_the_tidy_table() {
    let found = subjects(SEQUENCES, "--options green,blue --start reported");
    let [start, first, ..] = found[0].steps[..] else { panic!() };
    assert_eq!((start.draw, start.estimate, start.role, start.reset), (None, Some(0.4), Role::Hidden, true));
    assert_eq!((first.draw, first.reset), (Some(0), false));
    assert_eq!(subjects(tidy(&found), ""), found);
}

#[test]
fn options_name_the_sources_and_other_colours_follow() {
    let text = "block,draw,choice\n1,blue,blue\n1,green,\n1,red,red\n";
    let found = subjects(text, "--options red,blue");
    assert_eq!(found[0].task, Task::Draws { sources: 2, colours: 3, response: Response::Choice });
    assert_eq!(found[0].labels, ["red", "blue", "green"]);
    assert_eq!(subjects(tidy(&found), ""), found);
    let ponds = subjects(sample("ponds.csv"), "");
    assert_eq!(ponds[0].task, Task::Draws { sources: 3, colours: 3, response: Response::Choice });
    assert_eq!(subjects(tidy(&ponds), ""), ponds);
}

#[test]
fn doubtful_draws_are_refused() {
    let ponds = String::from_utf8(sample("ponds.csv")).unwrap();
    let cases: [(String, &[&str]); 8] = [
        (ponds.clone() + "p2,3,red,timeout\n", &["line 50", "--missing 'timeout'"]),
        (ponds + "p2,3,rde,red\n", &["line 50", "'rde'"]),
        ("draw,choice\nred,A\nblue,B\n".into(), &["line 2", "its own colour"]),
        ("draw,estimate,ratio\nred,0.5,40\n".into(), &["line 2", "majority's share"]),
        ("draw,estimate\nred,70\n".into(), &["line 2", "not a probability"]),
        ("draw,choice,ratio\nred,red,60\nblue,blue,60\ngreen,red,60\n".into(), &["line 4", "'green'"]),
        (format!("draw,estimate\n{}", "1,0.8\n0,0.2\n".repeat(10)), &["--options 1,0"]),
        (SEQUENCES.replace("majority", "jar"), &["--column majority=jar"]),
    ];
    for (text, parts) in cases {
        assert_refused(attempt(text, ""), parts);
    }
}
