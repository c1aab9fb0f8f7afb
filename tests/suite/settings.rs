//! Stored parameters travel with the settings that give them meaning.

use std::fs;
use std::path::{Path, PathBuf};

use crate::common::long::notes;
use crate::common::{Record, number, read_records, records, succeed};

const TIDY: &str = "data/samples/tidy.csv";
const BEADS: &str = "data/samples/beads.csv --column majority=Jar --column block=Trial";

fn fit(root: &Path, name: &str, arguments: &str) -> PathBuf {
    let out = root.join(name);
    succeed(&format!("fit {arguments} --intervals none --device cpu --out {{}}"), &[&out]);
    out
}

/// `trace` and `score` on `data` give each learner's log-likelihood in the table, without any flag.
fn assert_reproduced(data: &str, table: &Path) {
    let rows = read_records(table);
    let [traced, scored] = ["trace {data} --params {}", "score {data} --vectors {} --device cpu"]
        .map(|command| records(succeed(&command.replace("{data}", data), &[table])));
    let is_learner = |row: &&Record| !row["model"].starts_with("bias") && row["model"] != "chance";
    assert_eq!(scored.len(), rows.iter().filter(is_learner).count(), "{table:?}");
    for score in &scored {
        let row = &rows[number(score, "vector") as usize - 1];
        let is_own =
            |step: &&Record| ["subject", "model"].iter().all(|&key| step[key] == row[key]) && step["scored"] == "1";
        let sum: f64 = traced.iter().filter(is_own).map(|step| number(step, "loglik")).sum();
        assert_eq!([&score["subject"], &score["model"]], [&row["subject"], &row["model"]]);
        for found in [sum, number(score, "loglik")] {
            assert!((found - number(row, "loglik")).abs() < 1e-6, "{found} for {row:?}");
        }
    }
}

#[test]
fn a_table_of_fits_gives_its_likelihoods_without_its_flags() {
    let root = tempfile::tempdir().unwrap();
    let recipe = root.path().join("recipe.toml");
    fs::write(&recipe, "session_gap = 600\noptions = ['R', 'L']\n").unwrap();
    for (index, (data, flags)) in [
        (TIDY, "--model mbe,delta --evidence sum --fix alpha=1,beta=1"),
        (TIDY, "--model diffusion --options R,L --time-unit 0.5 --session-gap 100"),
        (TIDY, "--model diffusion --timing --reset-on session --subject r02"),
        (TIDY, "--model diffusion --column time=none --holdout session=2"),
        (TIDY, &format!("--model diffusion --recipe {}", recipe.display())),
        (TIDY, "--model particles --seed 7 --fix alpha=1,beta=1,count=2"),
        ("data/samples/ponds.csv", "--model ponds --prior 1,2,5"),
        ("data/samples/beads.csv", "--column majority=Jar --column block=Trial --options blue,green --start reported"),
    ]
    .into_iter()
    .enumerate()
    {
        assert_reproduced(data, &fit(root.path(), &index.to_string(), &format!("{data} {flags}")).join("fits.csv"));
    }
}

#[test]
fn a_job_that_takes_up_settings_can_run_again_in_its_folder() {
    let root = tempfile::tempdir().unwrap();
    let fits = fit(root.path(), "fit", &format!("{BEADS} --options blue,green --start reported")).join("fits.csv");
    for _ in 0..2 {
        succeed("trace data/samples/beads.csv --params {} --out {}", &[&fits, &root.path().join("trace")]);
    }
}

#[test]
fn flags_that_describe_a_file_are_not_applied_to_another() {
    let (root, flags) = (tempfile::tempdir().unwrap(), "--options R,L --time-unit 0.5 --reset-on session");
    let fits = fit(root.path(), "fit", &format!("{TIDY} --model diffusion {flags}")).join("fits.csv");
    let tidy = root.path().join("tidy.csv");
    fs::write(&tidy, succeed(&format!("inspect {TIDY} {flags} --tidy"), &[])).unwrap();
    assert_reproduced(tidy.to_str().unwrap(), &fits);
    let other = "trace data/rats.csv --subject r01 --params {}";
    assert!(notes(other, &[&fits], 2).contains("--time-unit 1 if they are in seconds"));
    let taken = succeed(&format!("{other} --time-unit 0.5"), &[&fits]);
    assert!(taken == succeed(&format!("{other} {flags}"), &[&fits]));
}

#[test]
fn surface_simulate_and_recover_take_up_the_settings() {
    let (root, flags) = (tempfile::tempdir().unwrap(), "--evidence sum --session-gap 500 --reset-on session");
    let fits = fit(root.path(), "fit", &format!("{TIDY} --model mbe --subject r01 --fix alpha=1,beta=1 {flags}"));
    let (fits, bare) = (fits.join("fits.csv"), root.path().join("bare.csv"));
    fs::write(&bare, fs::read_to_string(&fits).unwrap().replacen("settings", "remark", 1)).unwrap();
    for command in [
        &*format!("surface {TIDY} --subject r01 --x gamma --points 3"),
        "simulate --task vi --presses 400",
        "recover --task vi --presses 80 --model mbe --fix alpha=1,beta=1 --intervals none",
    ] {
        let run =
            |table: &Path, flags: &str| succeed(&format!("{command} --device cpu --params {{}} {flags}"), &[table]);
        assert!(run(&fits, "") == run(&bare, flags) && run(&fits, "") != run(&bare, ""), "{command}");
    }
    let out = root.path().join("simulated");
    succeed("simulate --task vi --presses 80 --params {} --out {}", &[&fits, &out]);
    assert_reproduced(out.join("data.csv").to_str().unwrap(), &out.join("truth.csv"));
    let timed = "simulate --task vi --presses 40 --model diffusion --timing --truth phi=3,bias=0,rest=1.3,sigma=0.2";
    succeed(&format!("{timed} --overwrite --out {{}}"), &[&out]);
    assert_reproduced(out.join("data.csv").to_str().unwrap(), &out.join("truth.csv"));
    for flag in ["--evidence average", "--session-gap 0", "--options R,L", "--timing"] {
        let message = notes(&format!("trace {TIDY} --params {{}} {flag}"), &[&fits], 2);
        assert!(message.contains("line 2: these parameters belong to"), "{message}");
    }
}

#[test]
fn settings_that_mbefit_cannot_have_written_are_refused() {
    let root = tempfile::tempdir().unwrap();
    let table = root.path().join("table.csv");
    for settings in [r#"""replicates"":0"#, r#"""read"":{""colour"":1}"#, r#"""read"":{""start"":3}"#] {
        fs::write(&table, format!("phi,bias,sigma,settings\n1,0,0.1,\"{{{settings}}}\"\n")).unwrap();
        let message = notes(&format!("score {TIDY} --model diffusion --vectors {{}}"), &[&table], 2);
        assert!(message.contains("line 2") && message.contains("not what mbefit wrote"), "{message}");
    }
}

#[test]
fn compare_pools_no_parameters_of_different_meanings() {
    let root = tempfile::tempdir().unwrap();
    let first = fit(root.path(), "first", &format!("{TIDY} --model diffusion --subject r01"));
    let compared = root.path().join("compared");
    succeed("compare {} --out {}", &[&first, &compared]);
    for (index, (flags, code)) in [
        ("--session-gap 0 --evidence sum", 0),
        ("--options R,L", 2),
        ("--time-unit 2", 2),
        ("--column time=none", 2),
        ("--session-gap 9", 2),
    ]
    .into_iter()
    .enumerate()
    {
        let second = fit(root.path(), &index.to_string(), &format!("{TIDY} --model diffusion --subject r02 {flags}"));
        notes("compare {} {}", &[&first, &second], code);
        notes("compare {} {}", &[&compared, &second], code);
    }
    let starts = ["prior", "reported"]
        .map(|start| fit(root.path(), start, &format!("{BEADS} --options blue,green --start {start}")));
    let out = root.path().join("both");
    succeed("compare {} {} --out {}", &[&starts[0], &starts[1], &out]);
    let message = notes("trace data/samples/beads.csv --params {}", &[&out.join("fits.csv")], 2);
    assert!(message.contains("--start 'prior' and the other to 'reported'"), "{message}");
}

#[test]
fn compare_gives_an_earlier_versions_fits_their_settings() {
    let out = tempfile::tempdir().unwrap();
    succeed("compare tests/formats/1/fit --out {}", &[out.path()]);
    assert!(read_records(out.path().join("fits.csv"))[0]["settings"].contains(r#""options":["L","R"]"#));
    assert_reproduced(TIDY, &out.path().join("fits.csv"));
}
