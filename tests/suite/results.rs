//! The tables, figures and report of `fit`, and `compare`.

use std::fs;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use mbefit::data::{Step, Subject};
use mbefit::engine::Silent;
use mbefit::jobs::compare::{CompareOptions, compare};
use mbefit::jobs::study::{
    Curves, Dependence, Findings, Fit, ModelInfo, Run, Sampling, Smoother, Sticky, Study, SubjectFits,
};
use mbefit::output::fit::doubts::codes;
use mbefit::output::{fit, report};
use tempfile::tempdir;

use crate::common::{HOSTILE_NAME, hostile_table, mbefit, number, read_records, succeed};

const MODELS: [&str; 3] = ["intact", "lesion", "bias"];

/// Presses the lever `first` until the reversal and the other after it, and is always rewarded.
fn switcher(name: &str, group: &str, first: u8, presses: usize) -> Subject {
    let step = |index: usize| {
        let phase = u8::from(2 * index >= presses);
        Step { dt: 1.5, phase, choice: Some(first ^ phase), reward: Some(true), ..Step::default() }
    };
    Subject {
        group: group.into(),
        target: Some(1 - first),
        ..Subject::from_presses(name, (0..presses).map(step).collect())
    }
}

/// Made-up fits of [`MODELS`], from each one's log-likelihood in each phase. All predict 0.75 for the left lever.
fn fitted(subject: &Subject, logliks: [[f64; 2]; 3]) -> SubjectFits {
    let mut fits = SubjectFits::new(subject);
    for (model, [first, second]) in MODELS.into_iter().zip(logliks) {
        let loglik_by_phase = [Some(first), Some(second)];
        let fit = Fit { model: model.into(), k: 1, loglik: first + second, loglik_by_phase, ..Fit::default() };
        fits.push(subject, fit, &vec![0.75; subject.steps.len()], &[]);
    }
    fits
}

fn study(subjects: Vec<SubjectFits>) -> Study {
    let model = |name: &str| ModelInfo {
        name: name.into(),
        baseline: name == "bias",
        lesion_of: (name == "lesion").then(|| "intact".into()),
        ..ModelInfo::default()
    };
    Study::new(Run::new("fit", serde_json::Value::Null, &[]), MODELS.map(model).into(), subjects)
}

fn refusal(arguments: &str, paths: &[&Path]) -> String {
    let output = mbefit(arguments, paths);
    assert_eq!(output.status.code(), Some(2), "{arguments}");
    String::from_utf8(output.stderr).unwrap()
}

fn fit_short(root: &Path, name: &str, flags: &str) -> PathBuf {
    let out = root.join(name);
    succeed(&format!("fit tests/golden/short.csv --intervals none {flags} --out {{}}"), &[&out]);
    out
}

#[test]
fn each_check_fires_on_its_own_case() {
    let doubts = |logliks, sticky: [f64; 3]| {
        let mut subject = fitted(&switcher("s", "", 0, 40), logliks);
        for (fit, gain) in subject.fits.iter_mut().zip(sticky) {
            fit.checks.sticky = Some(Sticky { loglik: fit.loglik + gain, stickiness: 1.0 });
        }
        codes(&study(vec![subject]).verdicts()[0])
    };
    let (poor, none) = ([-200.0, -200.0], [0.0; 3]);
    assert_eq!(doubts([[-100.0, -150.0], [-101.0, -100.0], poor], none), "");
    assert_eq!(doubts([[-150.0, -100.0], [-100.0, -101.0], poor], none), "phase1-only");
    assert_eq!(doubts([[-100.0, -100.0], [-150.0, -100.0], poor], none), "", "the intact model has no lesion");
    assert_eq!(doubts([[-100.0, -100.0], [-100.0, -179.0], poor], [0.0, 77.6, 0.0]), "stickiness");
    assert_eq!(doubts([[-100.0, -100.0], [-100.0, -179.0], poor], [0.0, 40.0, 0.0]), "");
    assert_eq!(doubts([[-100.0, -100.0], [-100.0, -179.0], poor], [0.0, 0.0, 201.0]), "sticky-baseline");
    assert_eq!(doubts([[-100.0, -100.0], [-100.0, -101.0], poor], none), "weak-win");
    assert_eq!(doubts([[-100.0, -100.0], [-100.0, -150.0], [-90.0, -90.0]], none), "below-baseline");
}

#[test]
fn a_lead_must_exceed_sampling_error_and_serial_dependence() {
    let outcome = |error: f64, variance_ratio: f64| {
        let mut subject = fitted(&switcher("s", "", 0, 40), [[-100.0, -100.0], [-100.0, -105.0], [-200.0, -200.0]]);
        subject.fits[1].sampling = Some(Sampling { replicates: 32, error });
        subject.fits[0].checks.dependence = Some(Dependence { autocorrelation: 0.2, variance_ratio, dependent: true });
        let study = study(vec![subject]);
        (codes(&study.verdicts()[0]).contains("weak-win"), study.comparison()[0].wins)
    };
    assert_eq!([outcome(0.2, 1.0), outcome(1.5, 1.0)], [(false, Some(1)), (true, Some(1))]);
    assert_eq!([outcome(3.0, 1.0), outcome(0.0, 2.0)], [(true, Some(0)), (true, Some(1))]);
}

#[test]
fn groups_count_individuals_and_leave_out_failures() {
    let part = |name, day: &str, logliks| {
        fitted(&Subject { by: vec![("day".into(), day.into())], ..switcher(name, "g", 0, 40) }, logliks)
    };
    let failed = SubjectFits { failure: Some("a reason".into()), ..SubjectFits::new(&switcher("c", "g", 0, 40)) };
    let study = study(vec![
        part("a", "1", [[-5.0, -5.0], [-5.0, -4.0], [-1.0, -1.0]]),
        part("a", "2", [[-5.0, -5.0], [-5.0, -9.0], [-1.0, -1.0]]),
        part("b", "1", [[-7.0, -7.0], [-7.0, -7.0], [-1.0, -1.0]]),
        failed,
    ]);
    let rows: Vec<_> = study.comparison().iter().map(|row| (row.subjects, row.aic, row.delta_aic, row.wins)).collect();
    assert_eq!(rows, [(2, 74.0, 56.0, Some(0)), (2, 80.0, 62.0, Some(0)), (2, 18.0, 0.0, Some(2))]);

    let out = tempdir().unwrap();
    fit::write(&Findings::new(&study), out.path()).unwrap();
    assert_eq!(read_records(out.path().join("fits.csv")).iter().filter(|row| row["status"] == "failed").count(), 3);
    assert!(fs::read_to_string(out.path().join("report.html")).unwrap().contains("c: a reason"));
    assert_eq!(Study::read(out.path()).unwrap(), study);
}

#[test]
fn counterbalanced_subjects_of_different_lengths_align_on_the_reversal() {
    let subjects = [switcher("a", "g", 0, 100), switcher("b", "g", 1, 900)];
    let out = tempdir().unwrap();
    fit::write(&Findings::new(&study(subjects.iter().map(|each| fitted(each, [[-1.0; 2]; 3])).collect())), out.path())
        .unwrap();
    let rows = read_records(out.path().join("curves.csv"));
    for (subject, predicted) in [("", 0.5), ("a", 0.25), ("b", 0.75)] {
        let rows: Vec<_> = rows.iter().filter(|row| row["subject"] == subject && row["model"] == "intact").collect();
        assert!(number(rows[0], "time") < -60.0 && number(rows[rows.len() - 1], "time") > 60.0);
        for row in rows {
            assert_eq!(number(row, "observed"), f64::from(number(row, "time") > 0.0));
            assert_eq!(number(row, "predicted"), predicted);
        }
    }
}

#[test]
fn groups_and_conditions_have_their_own_curves_and_share_one_filter() {
    let part = |name, group, day: &str, presses| {
        fitted(&Subject { by: vec![("day".into(), day.into())], ..switcher(name, group, 0, presses) }, [[-1.0; 2]; 3])
    };
    let study = study(vec![part("a", "short", "1", 100), part("a", "short", "2", 100), part("b", "long", "1", 900)]);
    let curves = Vec::from_iter(study.strata().iter().map(|stratum| Smoother::new(&study).group(stratum)));
    let spacing = |curves: &Curves| (curves.subjects, curves.observed[1].position - curves.observed[0].position);
    assert_eq!(Vec::from_iter(curves.iter().map(spacing)), [(1, 16.0); 3]);
}

#[test]
fn comparing_separate_fits_equals_fitting_together() {
    let root = tempdir().unwrap();
    let [both, first, second] = [("both", "diffusion,changepoint"), ("first", "diffusion"), ("second", "changepoint")]
        .map(|(name, models)| fit_short(root.path(), name, &format!("--model {models}")));
    let out = root.path().join("out");
    succeed("compare {} {} --out {}", &[&first, &second, &out]);
    for table in ["fits.csv", "comparison.csv", "curves.csv", "groups.csv", "checks.csv"] {
        assert_eq!(fs::read_to_string(out.join(table)).unwrap(), fs::read_to_string(both.join(table)).unwrap());
    }
}

#[test]
fn compare_keeps_variants_of_a_model_apart() {
    let root = tempdir().unwrap();
    let folders = [("plain", ""), ("again", ""), ("gap", "--session-gap 60")]
        .map(|(name, flags)| fit_short(root.path(), name, &format!("--model changepoint {flags}")));
    let study = compare(&CompareOptions { folders: folders.to_vec(), ..Default::default() }, Arc::new(Silent)).unwrap();
    let names: Vec<_> = study.candidates().map(|model| model.name.clone()).collect();
    assert_eq!(names, [&folders[0], &folders[2]].map(|folder| format!("changepoint ({})", folder.display())));
    assert_eq!(study.subjects[0].fits.len(), study.models.len());
}

#[test]
fn compare_refuses_what_cannot_be_compared() {
    let root = tempdir().unwrap();
    let all = fit_short(root.path(), "all", "--model changepoint");
    let late = fit_short(root.path(), "late", "--model diffusion --score-where phase>=2");
    let out = root.path().join("out");
    assert!(refusal("compare {} {} --out {}", &[&all, &late, &out]).contains("scored different responses"));
    assert!(!out.exists());

    let other = root.path().join("other");
    succeed("fit tests/golden/rat.csv --model bias --out {}", &[&other]);
    assert!(refusal("compare {} {}", &[&all, &other]).contains("changepoint was not fitted to"));
    assert!(refusal("compare {} --subject nobody", &[&all]).contains("no folder holds the subject"));
    assert!(refusal("compare {}", &[root.path()]).contains("Name a folder that"));

    let (path, stored) = (all.join("study.json"), fs::read_to_string(all.join("study.json")).unwrap());
    fs::write(&path, stored.replacen("\"format\":2", "\"format\":99", 1)).unwrap();
    assert!(refusal("compare {}", &[&all]).contains("format 99"));
    fs::write(&path, &stored[..stored.len() / 2]).unwrap();
    assert!(refusal("compare {}", &[&all]).contains("damaged"));
}

#[test]
fn a_hostile_name_stays_text_and_inside_the_folder() {
    let root = tempdir().unwrap();
    let (data, out) = (root.path().join("data.csv"), root.path().join("out"));
    fs::write(&data, hostile_table()).unwrap();
    assert!(succeed("fit {} --out {}", &[&data, &out]).contains(HOSTILE_NAME));
    assert_eq!(fs::read_dir(root.path()).unwrap().count(), 2);
    let fits = read_records(out.join("fits.csv"));
    assert_eq!((&*fits[0]["subject"], &*fits[0]["group"]), (HOSTILE_NAME, "'=1+1"));

    let figures: Vec<_> = fs::read_dir(out.join("figures")).unwrap().map(|entry| entry.unwrap().path()).collect();
    assert!(figures.contains(&out.join("figures/profiles-1-b-1-1-b.svg")));
    let page = fs::read_to_string(out.join("report.html")).unwrap();
    assert!(page.contains("&#60;b&#62;=1+1") && !page.contains("<b>"));
    assert_eq!(page.matches("<figure>").count(), figures.len());
    assert!(figures.iter().all(|figure| page.contains(&fs::read_to_string(figure).unwrap())));
}

#[test]
fn the_report_stays_small_however_many_subjects_there_are() {
    let root = tempdir().unwrap();
    succeed("fit tests/golden/rat.csv --where time<=200 --out {}", &[root.path()]);
    let mut study = Study::read(root.path()).unwrap();
    let copy = |index: usize| SubjectFits {
        name: format!("rat {index}"),
        group: format!("group {}", index % 3),
        ..study.subjects[0].clone()
    };
    study.subjects = (0..400).map(copy).collect();
    let page = report::page(&Findings::new(&study));
    assert!(page.sections.iter().all(|section| !section.blocks.is_empty()));
    assert!(page.to_string().len() < 10_000_000);
}

#[test]
fn compare_refuses_subjects_that_were_cut_up_differently() {
    let root = tempfile::tempdir().unwrap();
    let [whole, phases, groups] =
        [("whole", ""), ("phases", "--by phase"), ("groups", "--by group")].map(|(name, by)| {
            let out = root.path().join(name);
            succeed(&format!("fit data/samples/tidy.csv --model bias --intervals none {by} --out {{}}"), &[&out]);
            out
        });
    for other in [whole, groups] {
        let error = crate::common::long::notes("compare {} {}", &[&other, &phases], 2);
        assert!(error.contains("with --by phase") && error.contains("the same --by"), "{error}");
    }
}
