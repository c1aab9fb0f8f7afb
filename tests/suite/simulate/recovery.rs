//! Refits find the truth as often as theory says, and the tables count it rightly.

use std::fs;
use std::sync::Arc;

use mbefit::engine::Silent;
use mbefit::jobs::fit::{FitOptions, fit};
use mbefit::jobs::recover::{RecoverOptions, Recovery, SHORTFALL, Units, Verdict, recover};

use super::{assert_calibrated, options};
use crate::common::{cpu, number, read_records, succeed};

fn recovered(flags: &str) -> Recovery {
    recover(&options(&format!("{flags} --device cpu")), Arc::new(Silent)).unwrap()
}

#[test]
fn no_refit_scores_below_the_truth_across_the_bounds() {
    for task in [
        "vi --presses 400 --count 6",
        "beads --count 20",
        "beads --estimates --count 20",
        "beads --estimates --truth noise=1e-6:1e-4 --count 40",
        "ponds --count 20",
    ] {
        for replicate in recovered(&format!("--task {task} --draw --intervals none")).replicates {
            assert!(replicate.shortfall().unwrap() <= SHORTFALL, "{task}: {replicate:?}");
        }
    }
}

#[test]
fn intervals_of_identified_parameters_hold_the_truth_19_times_in_20() {
    let recovery = recovered(
        "--task bandit --model bias-by-phase --sessions 1,1 --presses 600 --truth bias_phase1=-0.5:0.5,bias_phase2=0.3 --count 300",
    );
    for one in recovery.parameters() {
        assert_calibrated(one.estimates.iter().map(|estimate| (estimate.is_covered().unwrap(), 0.95)));
        assert_eq!(one.verdict(), Some(Verdict::Recovered));
    }
    let correlations: Vec<_> = recovery.parameters().iter().map(|one| one.rank_correlation()).collect();
    std::assert_matches!(correlations[..], [Some(0.95..1.0), None]);
}

#[test]
fn closed_intervals_that_miss_the_truth_are_no_recovery() {
    let mut recovery = recovered("--task bandit --model bias --presses 100 --truth bias=0 --count 20");
    assert_eq!(recovery.parameters()[0].verdict(), Some(Verdict::Recovered));
    for replicate in &mut recovery.replicates[..8] {
        replicate.truth.insert("bias".into(), 2.0);
    }
    assert_eq!(recovery.parameters()[0].verdict(), Some(Verdict::Weak));
}

#[test]
fn what_no_choice_depends_on_is_not_recovered() {
    let recovery = recovered("--task bandit --model diffusion --presses 100 --truth phi=0,bias=0,sigma=0.1 --count 12");
    let sigma = recovery.parameters().into_iter().find(|one| one.parameter.name == "sigma").unwrap();
    assert_eq!(sigma.verdict(), Some(Verdict::NotRecovered));
}

#[test]
fn a_unit_depends_on_its_number_alone() {
    let options: RecoverOptions = options("--task vi --presses 100 --model diffusion,changepoint --draw --count 2");
    let units = Units::new(&options, None, &Silent).unwrap();
    let compute = |numbers: &[usize]| units.compute(&cpu(), numbers, &|_| {}).unwrap();
    let all = compute(&[0, 1, 2, 3]);
    assert_eq!(compute(&[3, 1]), [all[3].clone(), all[1].clone()]);
}

#[test]
fn fitted_subjects_are_recovered_and_the_confusion_matrix_counts_the_lowest_aics() {
    let folder = tempfile::tempdir().unwrap();
    let [data, fits, out] = ["data.csv", "fits", "out"].map(|name| folder.path().join(name));
    let made =
        succeed("simulate --task bandit --presses 150 --model diffusion --fix phi=5,bias=0,sigma=0.3 --count 2", &[]);
    fs::write(&data, made.replace("s1,", "<b>1,")).unwrap();
    succeed("fit {} --model diffusion,changepoint --intervals none --out {}", &[&data, &fits]);
    succeed(
        "recover {} --params {} --model diffusion,changepoint --count 3 --out {}",
        &[&data, &fits.join("fits.csv"), &out],
    );

    let text = fs::read_to_string(out.join("recovery.csv")).unwrap();
    assert!(text.starts_with("subject,replicate,true_model,model,aic,true_phi,phi,true_bias,bias,"), "{text}");
    let (rows, fitted) = (read_records(out.join("recovery.csv")), read_records(fits.join("fits.csv")));
    assert_eq!(rows.len(), 2 * 2 * 3 * 2);
    for row in &rows {
        let source = fitted.iter().find(|fit| fit["subject"] == row["subject"] && fit["model"] == row["true_model"]);
        assert_eq!(row["true_phi"], source.unwrap()["phi"]);
    }
    let confusion = read_records(out.join("confusion.csv"));
    assert_eq!(confusion.len(), 4);
    for row in confusion {
        let mut leads = std::collections::BTreeMap::new();
        for refit in rows.iter().filter(|refit| refit["true_model"] == row["true_model"]) {
            let key = (&refit["replicate"], (row["group_size"] == "1").then_some(&refit["subject"]));
            *leads.entry(key).or_insert(0.0) +=
                number(refit, "aic") * if refit["model"] == "diffusion" { -1.0 } else { 1.0 };
        }
        let wins = leads.values().filter(|&&lead| lead > 0.0).count();
        assert_eq!([number(&row, "groups"), number(&row, "diffusion")], [leads.len() as f64, wins as f64], "{row:?}");
    }
    let page = fs::read_to_string(out.join("report.html")).unwrap();
    assert!(page.contains("figures/confusion.svg") && page.contains("figures/coverage.svg") && !page.contains("<b>1"));
}

#[test]
fn free_running_curves_come_with_the_task_and_follow_the_subjects_own_levers() {
    let folder = tempfile::tempdir().unwrap();
    let data = folder.path().join("data.csv");
    let agent = "--model diffusion --fix phi=8,bias=0,sigma=0.05";
    fs::write(&data, succeed(&format!("simulate --task vi --waits 80,20 --presses 1200 --sessions 1,1 {agent}"), &[]))
        .unwrap();
    let curve = |flags: &str| {
        let options: FitOptions = options(&format!("{} {agent} --intervals none --device cpu {flags}", data.display()));
        let subject = fit(&options, Arc::new(Silent)).unwrap().subjects.remove(0);
        (subject.bins.smooth(&subject.fits[0].free_running, subject.bins.width), subject)
    };
    assert!(curve("").0.is_empty());
    let (free, subject) = curve("--task vi");
    assert_ne!(subject.fits[0].free_running, subject.fits[0].predicted);
    let settled = |side: f64| free.iter().filter(move |point| (1000.0..2000.0).contains(&(point.0 * side)));
    assert!(settled(-1.0).count() > 5 && settled(-1.0).all(|point| point.1 < 0.4), "{free:?}");
    assert!(settled(1.0).count() > 5 && settled(1.0).all(|point| point.1 > 0.6), "{free:?}");
}
