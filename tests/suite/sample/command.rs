//! `mbefit sample`, as a user runs it.

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use mbefit::engine::{Interrupted, Monitor};
use mbefit::jobs::chunked::Saving;
use mbefit::jobs::sample::{SampleOptions, sample, sample_saving};
use mbefit::math::log_sigmoid;
use mbefit::output::sample::{Findings, summary};
use rand::RngExt;
use statrs::distribution::{Beta, ContinuousCDF, Gamma, LogNormal, Normal};
use tempfile::TempDir;

use crate::common::long::{assert_same_results, in_shards, notes, options};
use crate::common::{HOSTILE_NAME, Record, hostile_table, number, read_records, succeed};

/// Only the bias is free, and the choices are coin tosses with the logit `bias`.
const COIN: &str = "--model diffusion --fix phi=0,sigma=0.1 --device cpu";

/// A table of subjects in the groups a and b, each with so many of 60 presses on the left, in runs of `run`.
fn coins(folder: &Path, lefts: &[usize], run: usize) -> PathBuf {
    let mut table = String::from("subject,group,choice,reward\n");
    for (subject, &left) in lefts.iter().enumerate() {
        let mut presses: Vec<bool> = (0..60).map(|press| press < left).collect();
        let mut random = mbefit::math::random::stream(3, "coins", subject as u64);
        (1..60).for_each(|press| presses.swap(press, random.random_range(0..=press)));
        for (press, is_left) in presses.into_iter().flat_map(|press| vec![press; run]).enumerate() {
            table +=
                &format!("s{subject},{},{},{}\n", ["a", "b"][subject % 2], ["R", "L"][usize::from(is_left)], press % 2);
        }
    }
    fs::write(folder.join("coins.csv"), table).unwrap();
    folder.join("coins.csv")
}

fn sampled(data: &Path, flags: &str) -> TempDir {
    let out = TempDir::new().unwrap();
    succeed(&format!("sample {{}} {flags} --out {{}}"), &[data, out.path()]);
    out
}

fn table(out: &TempDir, name: &str) -> Vec<Record> {
    read_records(out.path().join(name))
}

#[test]
fn a_subject_alone_has_the_posterior_and_evidence_of_a_sum_over_its_scores() {
    let folder = TempDir::new().unwrap();
    let out = sampled(&coins(folder.path(), &[45], 1), &format!("{COIN} --dependence ignore"));
    let biases: Vec<f64> = (0..2000).map(|cell| -5.0 + (f64::from(cell) + 0.5) / 200.0).collect();
    let likelihood = |bias: &f64| (45.0 * log_sigmoid(2.0 * bias) + 15.0 * log_sigmoid(-2.0 * bias)).exp();
    let total: f64 = biases.iter().map(likelihood).sum();
    let mean = biases.iter().map(|bias| bias * likelihood(bias)).sum::<f64>() / total;
    let (posterior, evidence) = (&table(&out, "posterior.csv")[0], &table(&out, "evidence.csv")[0]);
    let error = number(posterior, "sd") / number(posterior, "ess").sqrt();
    assert!((number(posterior, "mean") - mean).abs() < 4.0 * error, "{posterior:?} for {mean}");
    let off = number(evidence, "log_evidence") - (total / 2000.0).ln();
    assert!(
        off.abs() < 4.0 * number(evidence, "error") && number(evidence, "error") < 0.05,
        "{evidence:?} is {off} off"
    );
    assert!(table(&out, "population.csv").is_empty());
}

#[test]
fn the_folder_has_its_tables_and_the_draws_behind_them() {
    let folder = TempDir::new().unwrap();
    let out = sampled(&coins(folder.path(), &[20, 41, 24, 44, 18, 39], 1), COIN);
    let summary = "mean,sd,low,median,high,ess,rhat";
    for (name, header) in [
        ("posterior.csv", &*format!("subject,group,model,parameter,{summary}")),
        ("population.csv", &format!("group,model,parameter,statistic,{summary}")),
        ("evidence.csv", "subject,group,model,log_evidence,error"),
        ("effects.csv", "model,parameter,effect,estimate,low,high,probability_positive,scale"),
    ] {
        assert_eq!(fs::read_to_string(out.path().join(name)).unwrap().lines().next(), Some(header));
    }
    let (population, effect) = (table(&out, "population.csv"), &table(&out, "effects.csv")[0]);
    assert!(population.iter().map(|row| [&row["group"], &row["statistic"]]).eq([
        ["a", "centre"],
        ["b", "centre"],
        ["", "spread"]
    ]));
    assert!(population.iter().all(|row| number(row, "rhat") <= 1.01 && number(row, "ess") >= 400.0));
    assert!(effect["effect"] == "group: b - a" && number(effect, "probability_positive") > 0.99, "{effect:?}");
    assert!(table(&out, "checks.csv").iter().all(|row| row["status"] == "ok"));

    let mut archive = zip::ZipArchive::new(fs::File::open(out.path().join("draws.npz")).unwrap()).unwrap();
    let mut bytes = Vec::new();
    archive.by_name("diffusion/subjects/bias.npy").unwrap().read_to_end(&mut bytes).unwrap();
    let start = 1 + bytes.iter().skip(10).position(|&byte| byte == b'\n').unwrap() + 10;
    assert!(String::from_utf8_lossy(&bytes[..start]).contains("'shape': (6,8,"));
    let draws: Vec<f64> =
        bytes[start..].chunks(4).map(|one| f32::from_ne_bytes(one.try_into().unwrap()).into()).collect();
    for (row, own) in table(&out, "posterior.csv").iter().zip(draws.chunks(draws.len() / 6)) {
        assert!((own.iter().sum::<f64>() / own.len() as f64 - number(row, "mean")).abs() < 1e-6);
    }
}

#[test]
fn a_parameter_that_does_nothing_keeps_its_prior() {
    let folder = TempDir::new().unwrap();
    let data = coins(folder.path(), &[30], 1);
    let (normal, lognormal) = (Normal::new(0.3, 0.2).unwrap(), LogNormal::new(-3.0, 0.5).unwrap());
    let cases: [(&str, &dyn Fn(f64) -> f64); 5] = [
        ("--bounds sigma=0.01:1", &|value| (value / 0.01).ln() / 100f64.ln()),
        ("--prior-of sigma=beta(2,9)", &|value| Beta::new(2.0, 9.0).unwrap().cdf(value)),
        ("--prior-of sigma=gamma(3,40)", &|value| Gamma::new(3.0, 40.0).unwrap().cdf(value)),
        ("--prior-of sigma=lognormal(-3,0.5)", &|value| lognormal.cdf(value)),
        ("--prior-of sigma=normal(0.3,0.2) --bounds sigma=0.2:0.6", &|value| {
            (normal.cdf(value) - normal.cdf(0.2)) / (normal.cdf(0.6) - normal.cdf(0.2))
        }),
    ];
    for (flags, below) in cases {
        let line =
            format!("sample {} --model diffusion --fix phi=0,bias=0 --dependence ignore {flags}", data.display());
        let posteriors = sample(&options::<SampleOptions>(&line), Arc::new(mbefit::engine::Silent)).unwrap();
        let (prior, own) =
            (&posteriors.plan.models[0].priors[0], posteriors.models[0].sampled.summaries.subjects[0][0]);
        for z in [-3.3, -1.01, 0.0, 0.4, 2.7] {
            assert!((Normal::standard().inverse_cdf(below(prior.value(z))) - z).abs() < 1e-3, "{flags} at {z}");
        }
        assert!((below(own.median) - 0.5).abs() < 2.0 / own.ess().sqrt(), "{flags}: {own:?}");
        assert!(summary(&Findings::new(&posteriors), true).contains("The data say little"));
    }
}

#[test]
fn choices_that_come_in_runs_are_widened_unless_that_is_turned_off() {
    let folder = TempDir::new().unwrap();
    let data = coins(folder.path(), &[36], 9);
    let [corrected, plain] = ["correct", "ignore"].map(|how| sampled(&data, &format!("{COIN} --dependence {how}")));
    let ratio = number(&table(&corrected, "checks.csv")[0], "variance_ratio");
    let [wide, narrow] = [&corrected, &plain].map(|out| number(&table(out, "posterior.csv")[0], "sd"));
    assert!(ratio > 4.0 && (wide / narrow / ratio.sqrt() - 1.0).abs() < 0.1, "{wide} and {narrow} at {ratio}");
    assert!(fs::read_to_string(corrected.path().join("report.html")).unwrap().contains("serially dependent</"));
    assert_eq!(number(&table(&plain, "checks.csv")[0], "variance_ratio"), 1.0);
}

#[test]
fn a_model_that_f32_rounds_away_is_sampled_in_f64() {
    let folder = TempDir::new().unwrap();
    let (data, model) = (coins(folder.path(), &[45], 1), folder.path().join("offset.model"));
    let text = "parameter x ~ normal(0, 1)\nstate far = 1e8\nchoice ~ softmax([far + x, far])\nfar += x\n";
    fs::write(&model, text).unwrap();
    let out = TempDir::new().unwrap();
    let said = notes("sample {} --model {} --dependence ignore --device cpu --out {}", &[&data, &model, out.path()], 0);
    let posterior = &table(&out, "posterior.csv")[0];
    assert!(said.contains("in f64 for 1 of the subjects"), "{said}");
    // A sum over a grid gives the mean 1.028 and the deviation 0.283, where f32 would leave the prior.
    assert!((number(posterior, "mean") - 1.028).abs() < 0.03 && number(posterior, "sd") < 0.31, "{posterior:?}");
}

#[test]
fn shards_give_the_files_of_one_run() {
    let folder = TempDir::new().unwrap();
    let data = coins(folder.path(), &[20, 41, 24], 1);
    for flags in ["--pool none", "--model changepoint --fix lambda=0.1,alpha=1,beta=1"] {
        let flags = format!("{COIN} {flags}");
        let merged = in_shards(&format!("sample {} {flags}", data.display()), 2);
        assert_same_results(merged.path(), sampled(&data, &flags).path());
    }
}

#[test]
fn a_subject_counts_the_responses_that_its_model_scores() {
    let folder = TempDir::new().unwrap();
    let [data, model] = ["data.csv", "cued.model"].map(|name| folder.path().join(name));
    fs::write(&data, "choice,cue\nL,1\nR,0\nL,\nR,1\nL,0\n").unwrap();
    fs::write(&model, "parameter weight in -3 to 3\ninput cue\nchoice ~ softmax([weight * cue, 0])\n").unwrap();
    let line = format!("sample {} --model {} --device cpu", data.display(), model.display());
    assert_eq!(sample(&options(&line), Arc::new(mbefit::engine::Silent)).unwrap().plan.subjects[0].n, 4);
}

#[test]
fn only_fit_warns_that_free_runs_cannot_follow_a_curve() {
    for (command, warns) in [("fit", true), ("sample", false)] {
        let said = notes(&format!("{command} tests/golden/short.csv {COIN} --task diffusion"), &[], 0);
        assert_eq!(said.contains("cannot follow a subject's curve"), warns, "{said}");
    }
}

/// Stops the work when it is asked for the third time after so many reports of progress, which is within a step.
#[derive(Default)]
struct Impatient {
    patience: usize,
    reports: AtomicUsize,
    asked: AtomicUsize,
}

impl Monitor for Impatient {
    fn progress(&self, _: f64) {
        self.reports.fetch_add(1, Ordering::Relaxed);
    }

    fn wants_to_stop(&self) -> bool {
        self.reports.load(Ordering::Relaxed) >= self.patience && self.asked.fetch_add(1, Ordering::Relaxed) >= 2
    }
}

#[test]
fn an_interrupted_run_resumes_to_the_same_files() {
    let folder = TempDir::new().unwrap();
    let data = coins(folder.path(), &[20, 41, 24, 44], 1);
    let (line, whole) = (format!("sample {} {COIN}", data.display()), sampled(&data, COIN));
    let counting = Arc::new(Impatient { patience: usize::MAX, ..Default::default() });
    let posteriors = sample(&options(&line), counting.clone()).unwrap();
    // After annealing, among the draws, and after the last of them: the report that follows it is of the whole job.
    let last = (counting.reports.load(Ordering::Relaxed) - 1, posteriors.models[0].sampled.iterations);
    for (patience, iterations) in [(1, 0), (20, 50), last] {
        let out = TempDir::new().unwrap();
        let saving = Saving { out: Some(out.path().into()), ..Default::default() };
        let stopped = sample_saving(&options(&line), &saving, Arc::new(Impatient { patience, ..Default::default() }));
        assert!(stopped.is_err_and(|error| error.is::<Interrupted>()));
        let said = notes(&format!("{line} --out {{}}"), &[out.path()], 0);
        assert!(said.contains(&format!("diffusion resumes after {iterations} iterations")), "{said}");
        assert_same_results(out.path(), whole.path());
        assert!(!out.path().join("checkpoints/state-0000.bin").exists());
    }
    assert!(notes(&format!("{line} --spread 2 --out {{}}"), &[whole.path()], 2).contains("--spread"));
}

#[test]
fn a_run_that_stops_at_the_cap_says_so_and_names_stay_text() {
    let folder = TempDir::new().unwrap();
    let (data, out) = (folder.path().join("data.csv"), folder.path().join("out"));
    fs::write(&data, hostile_table().replace("<b>&", "=1+1")).unwrap();
    // One draw in four would have to be independent, and the spreads of two subjects mix more slowly.
    let flags = "--model diffusion --bounds sigma=0.1:0.3 --by phase --ess 960 --max-iterations 480";
    let said = succeed(&format!("sample {{}} {flags} --device cpu --out {{}}"), &[&data, &out]);
    let (report, checks) = (fs::read_to_string(out.join("report.html")).unwrap(), read_records(out.join("checks.csv")));
    assert!(said.contains("NOT CONVERGED") && report.contains("NOT CONVERGED"), "{said}");
    assert!(checks.iter().any(|row| row["status"] == "not-converged"));
    assert!(checks.iter().any(|row| row["subject"] == HOSTILE_NAME && row["group"] == "'=1+1" && row["phase"] == "2"));
    assert!(!report.contains("<b>") && !report.contains("<img"));
}

#[test]
fn mistaken_flags_are_refused_with_a_remedy() {
    for (flags, words) in [
        ("--spread 0", "from 0.001"),
        ("--spread nan", "from 0.001"),
        ("--spread 2 --pool none", "leave one of them out"),
        ("--prior-of phy=normal(0,1)", "no model of this run has a parameter 'phy'"),
        ("--prior-of phi=cauchy(0,1)", "--prior-of phi=cauchy"),
        ("--prior-of phi=normal(0,-1)", "--prior-of phi=normal"),
        ("--prior-of phi=normal(-50,1)", "outside its range"),
        ("--prior-of stickiness=normal(0,1)", "--free stickiness"),
        ("--prior-of phi=normal(1,1) --prior-of phi=normal(2,1)", "keep one"),
        ("--fix phi=1,bias=0,sigma=0.1", "no free parameter"),
        ("--ess 2000 --max-iterations 500", "--max-iterations 1000"),
    ] {
        let said = notes(&format!("sample tests/golden/short.csv --model diffusion {flags}"), &[], 2);
        assert!(said.contains(words), "{flags}: {said}");
    }
    assert!(notes("recover --task vi --draw --pool none", &[], 2).contains("--refit sample"));
}

#[test]
fn recover_refits_by_sampling_in_shards() {
    let line = "recover --task vi --model diffusion --fix sigma=0.1 --truth phi=3:6,bias=-0.5:0.5 --count 12 --presses 150 \
                --refit sample --dependence ignore --device cpu";
    let out = in_shards(line, 2);
    let (coverage, recovery) = (table(&out, "coverage.csv"), table(&out, "recovery.csv"));
    assert!(coverage.len() == 24 && coverage.iter().filter(|row| row["covered"] == "1").count() >= 20, "{coverage:?}");
    assert!(recovery.iter().map(|row| number(row, "replicate")).eq((1..=12).map(f64::from)));
    // The evidence averages over parameters, which can beat the truth only by a little.
    assert!(recovery.iter().all(|row| (number(row, "log_evidence") - number(row, "true_loglik")).abs() < 6.0));
}

/// The folder was written once, and is never made again.
#[test]
fn stored_checkpoints_merge_to_their_stored_result() {
    let (stored, out) = (Path::new("tests/formats/2/sample"), TempDir::new().unwrap());
    fs::create_dir(out.path().join("checkpoints")).unwrap();
    for entry in fs::read_dir(stored.join("checkpoints")).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), out.path().join("checkpoints").join(entry.file_name())).unwrap();
    }
    succeed("merge {}", &[out.path()]);
    for name in ["posterior.csv", "population.csv", "evidence.csv"] {
        assert_eq!(table(&out, name), read_records(stored.join(name)));
    }
}
