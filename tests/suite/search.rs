//! The search, on simulated rats whose best optimum is too narrow for a grid.

use crate::common::{Record, number, records, succeed};

fn simulated(flags: &str) -> tempfile::TempDir {
    let out = tempfile::tempdir().unwrap();
    succeed(
        &format!("simulate data/rats.csv --params data/rats-truth.csv --task vi {flags} --out {{}}"),
        &[out.path()],
    );
    out
}

fn rat(name: &str) -> tempfile::TempDir {
    simulated(&format!("--count 3 --seed 77 --subject {name}"))
}

fn assert_reaches(folder: &tempfile::TempDir, flags: &str, known: &str) {
    let (found, known) = (best(folder, flags), best(folder, &format!("{flags} --fix {known}")));
    assert!(number(&found, "loglik") > number(&known, "loglik") - 0.05, "{found:?} is under {known:?}");
}

fn best(folder: &tempfile::TempDir, flags: &str) -> Record {
    let (data, out) = (folder.path().join("data.csv"), tempfile::tempdir().unwrap());
    succeed(&format!("fit {{}} {flags} --intervals none --device cpu --out {{}}"), &[&data, out.path()]);
    records(std::fs::read_to_string(out.path().join("fits.csv")).unwrap()).remove(0)
}

#[test]
fn optima_where_a_long_run_just_survives_are_found() {
    for (name, flags, known) in [
        ("r11", "--subject r11-3 --model mbe", "sigma=0.02955,lambda=0.02462,alpha=85.09,beta=28.52,gamma=0.9999"),
        (
            "r17",
            "--subject r17-1 --model mbe-diffusion",
            "sigma=0.01425,lambda=0.0189,alpha=94.66,beta=36.61,gamma=0.9412",
        ),
    ] {
        assert_reaches(&rat(name), flags, known);
    }
}

#[test]
fn optima_that_need_another_weighing_of_the_experts_are_found() {
    let folder = simulated("--count 5 --seed 9001");
    for (flags, known) in [
        ("--subject r12-5 --model mbe-changepoint", "sigma=0.004949,lambda=0.03966,alpha=100,beta=31.02,gamma=0.99836"),
        ("--subject r18-2 --model mbe-diffusion", "sigma=0.00972,lambda=0.18098,alpha=100,beta=0.01,gamma=0.9893"),
        ("--subject r02-5 --model mbe", "sigma=0.005803,lambda=0.06466,alpha=100,beta=12.43,gamma=0.907"),
    ] {
        assert_reaches(&folder, flags, known);
    }
}

#[test]
fn more_effort_is_never_worse() {
    let folder = rat("r06");
    let logliks = [1, 2, 3]
        .map(|effort| number(&best(&folder, &format!("--subject r06-2 --model mbe --effort {effort}")), "loglik"));
    // Optima are ranked before their exact scores are known.
    assert!(logliks.is_sorted_by(|less, more| *more > less - 1e-3), "{logliks:?}");
}
