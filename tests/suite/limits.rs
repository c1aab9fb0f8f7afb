//! Settings have their limits in the jobs, so a shell and a Rust caller get the same refusal.

use std::any::TypeId;
use std::sync::Arc;

use clap::CommandFactory;
use mbefit::cli::Arguments;
use mbefit::engine::Silent;
use mbefit::error::is_bad_input;
use mbefit::jobs::likelihood::Likelihood;
use mbefit::jobs::{bench, compare, fit, recover, sample, score, simulate, surface, sweep, trace, verify};

use crate::common::long::{notes, options};

/// Each command, with flags that it would run with.
const COMMANDS: [(&str, &str); 10] = [
    ("fit", "tests/golden/short.csv"),
    ("sample", "tests/golden/short.csv"),
    ("sweep", "tests/golden/short.csv"),
    ("score", "tests/golden/short.csv --vectors tests/golden/vectors.csv"),
    ("trace", "tests/golden/short.csv --params tests/golden/vectors.csv"),
    ("surface", "tests/golden/short.csv --x sigma"),
    ("simulate", "--draw"),
    ("recover", "--draw"),
    ("verify", ""),
    ("bench", ""),
];

/// Each flag that takes a whole number, the values that it refuses, and the task that it needs.
const REFUSED: [(&str, &[u64], &str); 17] = [
    ("threads", &[0, 1025], "vi"),
    ("replicates", &[0, 65_537, 4_294_967_295], "vi"),
    ("effort", &[0, 65], "vi"),
    ("ess", &[0, 99, 20_001], "vi"),
    ("max-iterations", &[0, 479], "vi"),
    ("points", &[0, 1], "vi"),
    ("count", &[0, 1_000_001], "vi"),
    ("group-size", &[0], "vi"),
    ("longest", &[10_001], "vi"),
    ("presses", &[0, 1_000_001], "vi"),
    ("sessions", &[0, u64::MAX], "vi"),
    ("blocks", &[0, u64::MAX], "beads"),
    ("draws", &[0, u64::MAX], "beads"),
    ("reversals", &[u64::MAX], "beads"),
    ("ponds", &[0, 1, 255], "ponds"),
    ("reverse-every", &[], "bandit"),
    ("seed", &[], "vi"),
];

fn call(command: &str, flags: &str) -> anyhow::Result<()> {
    let (line, monitor) = (&format!("{command} {flags}"), Arc::new(Silent));
    match command {
        "fit" => fit::fit(&options(line), monitor).map(drop),
        "sample" => sample::sample(&options(line), monitor).map(drop),
        "sweep" => sweep::sweep(&options(line), monitor).map(drop),
        "score" => score::score(&options(line), monitor).map(drop),
        "trace" => trace::trace(&options(line), monitor).map(drop),
        "surface" => surface::surface(&options(line), monitor).map(drop),
        "simulate" => simulate::simulate(&options(line), monitor).map(drop),
        "recover" => recover::recover(&options(line), monitor).map(drop),
        "verify" => verify::verify(&options(line), monitor).map(drop),
        "bench" => bench::bench(&options(line), monitor).map(drop),
        _ => unreachable!("{command}"),
    }
}

fn assert_refused_alike(command: &str, flags: &str, flag: &str) {
    let error = call(command, flags).expect_err(flags);
    assert!(is_bad_input(&error) && error.to_string().contains(flag), "{command} {flags}: {error}");
    assert!(notes(&format!("{command} {flags}"), &[], 2).ends_with(&format!("error: {error}\n")), "{command} {flags}");
}

#[test]
fn every_whole_number_is_refused_alike_in_a_shell_and_in_rust() {
    let whole =
        [TypeId::of::<u8>(), TypeId::of::<u16>(), TypeId::of::<u32>(), TypeId::of::<u64>(), TypeId::of::<usize>()];
    let program = Arguments::command();
    for (command, usual) in COMMANDS {
        let flags = program.find_subcommand(command).unwrap().get_arguments();
        for flag in flags.filter(|flag| whole.iter().any(|kind| flag.get_value_parser().type_id() == *kind)) {
            let flag = flag.get_long().unwrap();
            let (_, values, task) = REFUSED.iter().find(|known| known.0 == flag).expect(flag);
            let task = if usual == "--draw" { format!("--task {task}") } else { String::new() };
            for value in *values {
                assert_refused_alike(command, &format!("{usual} {task} --{flag} {value}"), &format!("--{flag}"));
            }
        }
    }
}

#[test]
fn rust_callers_meet_the_other_refusals_too() {
    assert_refused_alike("simulate", "--task vi --draw --params tests/golden/vectors.csv", "--draw and --params");
    assert!(compare::compare(&Default::default(), Arc::new(Silent)).is_err_and(|error| is_bad_input(&error)));
    for flag in ["--threads", "--replicates"] {
        let setup = options(&format!("likelihood tests/golden/short.csv {flag} 0"));
        assert!(Likelihood::new(&setup, Arc::new(Silent)).is_err_and(|error| error.to_string().contains(flag)));
    }
}
