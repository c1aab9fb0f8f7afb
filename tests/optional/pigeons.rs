//! Fits of real animals, against the best that another fitter found.

use std::path::Path;

use libtest_mimic::Trial;

use crate::common::{number, read_records, succeed};

static BIRDS: [&str; 3] = ["p004", "p054", "p138"];
static MODELS: [&str; 3] = ["mbe", "mbe-diffusion", "mbe-changepoint"];

pub fn trials() -> Vec<Trial> {
    let on = |device: &'static str, birds: &'static [&str], models: &'static [&str]| {
        let name = format!("pigeons::fit_on_{device}");
        crate::with_real_data(&name, move |real| reach_the_best_known(&real, device, birds, models))
    };
    // A software adapter takes about a minute for each fit.
    let gpu = if crate::gpu::is_hardware() { on("gpu", &BIRDS, &MODELS) } else { on("gpu", &BIRDS[2..], &MODELS[..1]) };
    let ignored = gpu.has_ignored_flag() || !crate::gpu::available();
    vec![on("cpu", &BIRDS, &MODELS), gpu.with_ignored_flag(ignored)]
}

fn reach_the_best_known(real: &Path, device: &str, birds: &[&str], models: &[&str]) {
    let out = tempfile::tempdir().unwrap();
    let which = format!("--subject {} --model {}", birds.join(","), models.join(","));
    let command = format!("fit {{}} {which} --device {device} --intervals none --out {{}}");
    succeed(&command, &[&real.join("pigeons/reversal.csv"), out.path()]);
    let fits = read_records(out.path().join("fits.csv"));
    let mut best_known = read_records(real.join("pigeons/best-known.csv"));
    best_known.retain(|best| birds.contains(&best["subject"].as_str()) && models.contains(&best["model"].as_str()));
    assert_eq!(best_known.len(), models.len() * birds.len());
    for best in best_known {
        let fit = fits.iter().find(|fit| fit["subject"] == best["subject"] && fit["model"] == best["model"]).unwrap();
        assert!(number(fit, "loglik") >= number(&best, "loglik") - 0.05, "{fit:?} for {best:?}");
    }
}
