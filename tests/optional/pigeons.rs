//! Fits of real animals, against the best that another fitter found.

use std::path::Path;

use libtest_mimic::Trial;

use crate::common::{number, read_records, succeed};

static BIRDS: [&str; 3] = ["p004", "p054", "p138"];
static MODELS: [&str; 3] = ["mbe", "mbe-diffusion", "mbe-changepoint"];

pub fn trials() -> Vec<Trial> {
    let on_cpu = crate::with_real_data("pigeons::fit_on_cpu", |real| {
        reach_the_best_known(&real, "--device cpu", &BIRDS, &MODELS)
    });
    let on_gpu = crate::with_real_data("pigeons::fit_on_gpu", |real| {
        if crate::gpu::is_hardware() {
            return reach_the_best_known(&real, "--device gpu", &BIRDS, &MODELS);
        }
        // A software adapter takes a minute over a whole fit, so it is given the best changepoint expert.
        let known = read_records(real.join("pigeons/best-known.csv"));
        let best = known.iter().find(|best| best["subject"] == BIRDS[2] && best["model"] == MODELS[0]).unwrap();
        let fixed = ["lambda", "alpha", "beta"].map(|name| format!("{name}={}", best[name])).join(",");
        reach_the_best_known(&real, &format!("--device gpu --fix {fixed}"), &BIRDS[2..], &MODELS[..1]);
    });
    let ignored = on_gpu.has_ignored_flag() || !crate::gpu::available();
    vec![on_cpu, on_gpu.with_ignored_flag(ignored)]
}

fn reach_the_best_known(real: &Path, flags: &str, birds: &[&str], models: &[&str]) {
    let out = tempfile::tempdir().unwrap();
    let which = format!("--subject {} --model {}", birds.join(","), models.join(","));
    let command = format!("fit {{}} {which} {flags} --intervals none --out {{}}");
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
