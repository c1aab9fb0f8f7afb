//! A seeded fuzzer. A damaged file must be refused as bad input, or give sound steps.
//!
//! `MBEFIT_FUZZ_CASES` sets the number of cases of each parser, for a longer run.

use std::panic::{AssertUnwindSafe, catch_unwind};

use mbefit::data::read::{Dataset, InMemory, ReadOptions, read};
use mbefit::error::is_bad_input;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use rand_chacha::ChaCha8Rng;

use super::forms::workbook;
use super::{options, sample};

/// Separated by `~`.
const PIECES: &str = "\n~\r~,~;~\t~ ~\"~'~:~.~-~/~%~#~=~{~}~*~|~<~T~0~1~9~é~\u{a0}~\u{2212}~\u{feff}~\0~NaN~inf~1e308~1e-320~\
    99999999999999999999~1,234~12:30:00~ PM~+05:30~2025-02-30~31/12/9999 23:59:59~Aug~01022019~Start Date: ~A:~\
    -987.987~subject~time~draw~sequence~[column]~[~]~null~\\u0000~BOX: ~END:~#REF!~Poke";

fn mutate(original: &[u8], random: &mut ChaCha8Rng) -> Vec<u8> {
    let pieces: Vec<_> = PIECES.split('~').collect();
    let mut bytes = original.to_vec();
    for _ in 0..random.random_range(1..=4) {
        let mut span = |longest: usize| {
            let start = random.random_range(0..=bytes.len());
            start..bytes.len().min(start + random.random_range(0..=longest))
        };
        let (short, long) = (span(3), span(200));
        let (place, content) = match random.random_range(0..8) {
            0 => (long, Vec::new()),
            1 => (short, bytes[long].to_vec()),
            2 => (short, vec![random.random()]),
            3 => (long.start..bytes.len(), Vec::new()),
            _ => (short, pieces.choose(random).unwrap().as_bytes().to_vec()),
        };
        bytes.splice(place, content);
    }
    bytes
}

fn assert_sound(dataset: &Dataset) {
    assert!(dataset.summary.to_string().len() < 20_000);
    for subject in &dataset.subjects {
        assert!(subject.steps[0].reset && subject.scored() > 0);
        for step in &subject.steps {
            assert!(step.dt.is_finite() && step.dt >= 0.0 && step.time.is_finite() && step.phase < 2);
            assert!(step.choice.is_none_or(|choice| usize::from(choice) < subject.options()));
            assert!(step.draw.is_none_or(|draw| usize::from(draw) < subject.labels.len()));
            assert!((step.session as usize) < subject.sessions.len());
        }
    }
    let steps: usize = dataset.subjects.iter().map(|subject| subject.steps.len()).sum();
    assert!(super::tidy(&dataset.subjects).lines().count() > steps);
}

/// Runs `attempt` on mutations of `original`.
fn fuzz(original: &[u8], attempt: impl Fn(&[u8]) -> anyhow::Result<Dataset>) {
    attempt(original).expect("the original reads");
    for seed in 0..std::env::var("MBEFIT_FUZZ_CASES").map_or(1000, |cases| cases.parse().unwrap()) {
        let bytes = mutate(original, &mut ChaCha8Rng::seed_from_u64(seed));
        let outcome = catch_unwind(AssertUnwindSafe(|| match attempt(&bytes) {
            Ok(dataset) => assert_sound(&dataset),
            Err(error) => assert!(is_bad_input(&error), "{error:#}"),
        }));
        assert!(outcome.is_ok(), "seed {seed}: {:?}", String::from_utf8_lossy(&bytes));
    }
}

fn read_bytes(bytes: &[u8], options: ReadOptions) -> anyhow::Result<Dataset> {
    read(&ReadOptions { in_memory: vec![InMemory::new("r01_s1.csv", bytes)], ..options })
}

fn fuzz_file(original: &[u8], flags: &str) {
    let options = options(flags);
    fuzz(original, |bytes| read_bytes(bytes, options.clone()));
}

#[test]
fn tables() {
    fuzz_file(&sample("tidy.csv"), "--holdout time>100 --reset-on phase --by group");
    let text = "Title\nsession;time;choice;reward\n01132025;1.234,5;1;-1\n01132025;1 300;2;1\n01142025;0:01:02,5;2;1\n";
    fuzz_file(text.as_bytes(), "--where session>=1/1/2025 --date-order mdy");
}

#[test]
fn event_logs_and_dates() {
    let flags = "--options Left,Right --rewards Pellet --reward-at after --date-order mdy";
    fuzz_file(&sample("FED007_030425_00.CSV"), flags);
    let text = "time,event\n13 Aug 2025 2:08:22 PM,a\n2025-08-13T20:08:22.5+05:30,c\n13/8/25 14:38:22.5,b\n";
    fuzz_file(text.as_bytes(), "--options a,b --rewards c --reward-at same-time");
}

#[test]
fn medpc() {
    let flags = "--medpc A --time-unit 0.01 --options 120,130 --rewards 540,640 --reward-at same-time";
    let with_flags = options(flags);
    fuzz(&sample("medpc.txt"), |bytes| {
        assert!(read_bytes(bytes, ReadOptions::default()).is_err_and(|error| is_bad_input(&error)));
        read_bytes(bytes, with_flags.clone())
    });
}

#[test]
fn other_forms_of_medpc() {
    let text = "BOX: 3 SUBJECT: k4 EXPERIMENT: 7 GROUP: 1 MSN: x\nSTART: 03/14/25 10:00:00 END: 03/14/25 10:00:20\n\
        E:\n0: 1.000 5.000 2.000 1.000 0.000\nT:\n0: 2.500 0.000 4.250 3.000 0.000\n\
        L:\n0: 2.5 9.75\nR:\n0: 6.75 -987.987\nP:\n0: 2.5 0.000\n";
    fuzz_file(
        text.as_bytes(),
        "--medpc T --medpc-codes E --medpc-intervals --options 1,2 --rewards 5 --reward-at after",
    );
    fuzz_file(text.as_bytes(), "--medpc L,R,P --options L,R --rewards P --reward-at same-time");
}

#[test]
fn json() {
    let text = r#"[{"trial_index": 0, "response": "f", "view": {"a": [1, {"b": null}]}}, {"reward": true}]
{"pid": "é\t", "data": [{"trial_index": 2, "response": ["j"]}, {"reward": 0, "rt": 1.5e3}]}"#;
    fuzz_file(text.as_bytes(), "--reward-at after --column subject=none");
}

#[test]
fn trial_numbers_row_names_and_formulas() {
    let rows = ["2 f 1 a", "10 j 0 a", "1 None 0 a", "3 j 1 a", "1 f 0 b", "2 j 1 b"];
    let rows: String = (1..).zip(rows).map(|(name, row)| format!("\"{name}\" {row}\n")).collect();
    let text = format!("\"trial\" \"choice\" \"points\" \"game\"\n{rows}");
    fuzz_file(text.as_bytes(), "--derive 'reward = points > 0' --reset-on game");
    let text = "Event,Left_Poke_Count,Right_Poke_Count,Pellet_Count\nPoke,1,0,0\nPellet,1,0,1\nPoke,1,1,1\n";
    fuzz_file(text.as_bytes(), "--options Left,Right --rewards Pellet --reward-at after");
}

#[test]
fn draws() {
    fuzz_file(&sample("beads.csv"), "--column block=Trial --column majority=Jar --start reported --options blue,green");
    fuzz_file(&sample("ponds.csv"), "");
}

#[test]
fn workbooks() {
    fuzz_file(&sample("workbook.xlsx"), "--column subject=sheet");
    let rows = r#"<row r="2"><c r="B2" t="str"><v>time</v></c><c t="str"><v>choice</v></c><c t="str"><v>reward</v></c></row>
<row r="3"><c r="B3" s="1"><v>45000.5</v></c><c><v>0</v></c><c t="b"><v>1</v></c></row>"#;
    fuzz(rows.as_bytes(), |rows| read_bytes(&workbook(&String::from_utf8_lossy(rows), false), ReadOptions::default()));
}

#[test]
fn recipes_patterns_conditions_and_subject_tables() {
    let folder = tempfile::tempdir().unwrap();
    let (path, data) = (folder.path().join("settings"), sample("tidy.csv"));
    let with_file = |bytes: &[u8], options| {
        std::fs::write(&path, bytes).map_err(Into::into).and_then(|()| read_bytes(&data, options))
    };
    let recipe =
        "name = '{cohort}_s{wave}.*'\nwhere = ['time>=1', 'cohort!=x']\nby = 'wave'\n[column]\nphase = 'session'\n";
    fuzz(recipe.as_bytes(), |bytes| {
        with_file(bytes, ReadOptions { recipe: Some(path.clone()), ..ReadOptions::default() })
    });
    let table = "subject,group,phase2_session,phase2_time,target\nr01,a,2,0:01:00,L\nr02,b,1,30.5,right\n";
    fuzz(table.as_bytes(), |bytes| {
        with_file(bytes, ReadOptions { subject_table: Some(path.clone()), ..ReadOptions::default() })
    });
}
