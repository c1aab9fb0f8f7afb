//! Helpers of both test binaries.
#![allow(dead_code, reason = "each binary uses its own part")]

pub mod checks;
pub mod files;
pub mod lab;
pub mod landscapes;
pub mod library;
pub mod long;
pub mod programs;
pub mod shaders;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};
use std::sync::Arc;

use mbefit::data::read::{ReadOptions, read};
use mbefit::data::{Role, Step, Subject, Task};
use mbefit::engine::{Engine, Silent};
use mbefit::model::{Spec, Vector, catalogue};
use rand::RngExt;

pub type Record = std::collections::HashMap<String, String>;

pub fn golden(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/golden").join(name)
}

pub fn subjects(path: &Path) -> Vec<Subject> {
    read(&ReadOptions { data: vec![path.into()], ..Default::default() }).unwrap().subjects
}

pub fn records(csv: impl AsRef<[u8]>) -> Vec<Record> {
    csv::Reader::from_reader(csv.as_ref()).deserialize().map(Result::unwrap).collect()
}

pub fn read_records(path: impl AsRef<Path>) -> Vec<Record> {
    records(std::fs::read(path).unwrap())
}

pub fn number(record: &Record, column: &str) -> f64 {
    record[column].parse().unwrap_or_else(|_| panic!("{column} of {record:?}"))
}

pub fn cpu() -> Engine {
    Engine::cpu(Arc::new(Silent))
}

pub fn spec(model: &str) -> Spec {
    Spec::new(catalogue::find(model, Task::Presses).unwrap())
}

/// A vector from named values; names that the model lacks are passed over.
pub fn vector<'a>(spec: &Spec, values: impl IntoIterator<Item = (&'a str, f64)>) -> Vector {
    let mut vector = spec.origin();
    for (name, value) in values {
        if let Some(slot) = spec.model.slot(name) {
            vector[slot] = value;
        }
    }
    vector
}

/// Random presses with ties, long pauses, unknown rewards, hidden choices and resets.
pub fn untidy_subject(seed: u64, presses: usize) -> Subject {
    let mut random = mbefit::math::random::stream(seed, "test subject", 0);
    let (left, rich) = (random.random_range(0.0..1.0), random.random_range(0.0..1.0f64));
    let step = |index: usize| Step {
        dt: match random.random_range(0..100) {
            0..10 => 0.0,
            10 => 5000.0,
            _ => random.random_range(-3.0..3.0f64).exp(),
        },
        phase: u8::from(2 * index >= presses),
        reset: random.random_bool(0.003),
        choice: Some(u8::from(!random.random_bool(left))),
        reward: random
            .random_bool(0.9)
            .then(|| random.random_bool(if 2 * index < presses { rich } else { 1.0 - rich })),
        role: if index > 0 && random.random_bool(0.1) { Role::Hidden } else { Role::Scored },
        ..Step::default()
    };
    Subject::from_presses("untidy", (0..presses).map(step).collect())
}

/// Runs the program from the repository's root. Arguments are split at spaces, and each `{}` takes the next path.
pub fn mbefit(arguments: &str, paths: &[&Path]) -> Output {
    let mut paths = paths.iter();
    let arguments = arguments
        .split_whitespace()
        .map(|word| if word == "{}" { paths.next().unwrap().as_os_str() } else { word.as_ref() });
    Command::new(env!("CARGO_BIN_EXE_mbefit")).current_dir(env!("CARGO_MANIFEST_DIR")).args(arguments).output().unwrap()
}

/// The standard output of a run that must succeed.
pub fn succeed(arguments: &str, paths: &[&Path]) -> String {
    let output = mbefit(arguments, paths);
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap()
}

pub const HOSTILE_NAME: &str = "<b>=1+1</b>/..";

/// Two subjects who tend to stay after a reward, with names and groups that look like markup, formulas and paths.
pub fn hostile_table() -> String {
    let mut random = mbefit::math::random::stream(1, "hostile table", 0);
    let mut table = String::from("subject,group,phase,time,choice,reward\n");
    for (name, group) in [(HOSTILE_NAME, "=1+1"), ("</svg><img src=x>", "<b>&")] {
        let mut left = true;
        for press in 0..120 {
            let reward = random.random_bool(if left == (press < 60) { 0.8 } else { 0.2 });
            let choice = if left { "L" } else { "R" };
            table += &format!("{name},{group},{},{},{choice},{}\n", 1 + press / 60, 2 * press, u8::from(reward));
            left ^= random.random_bool(if reward { 0.1 } else { 0.6 });
        }
    }
    table
}
