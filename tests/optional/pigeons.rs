//! Fits of real animals, against the best that another fitter found.

use std::path::Path;

use libtest_mimic::Trial;

use crate::common::{number, read_records, succeed};

static BIRDS: [&str; 3] = ["p004", "p054", "p138"];

pub fn trials() -> Vec<Trial> {
    let on = |device: &'static str, birds: &'static [&str]| {
        let name = format!("pigeons::fit_on_{device}");
        crate::with_real_data(&name, move |real| reach_the_best_known(&real, device, birds))
    };
    // A software adapter takes over a minute for each bird.
    let gpu = on("gpu", if crate::gpu::is_hardware() { &BIRDS } else { &BIRDS[2..] });
    let ignored = gpu.has_ignored_flag() || !crate::gpu::available();
    vec![on("cpu", &BIRDS), gpu.with_ignored_flag(ignored)]
}

fn reach_the_best_known(real: &Path, device: &str, birds: &[&str]) {
    let out = tempfile::tempdir().unwrap();
    let command = format!("fit {{}} --subject {} --device {device} --intervals none --out {{}}", birds.join(","));
    succeed(&command, &[&real.join("pigeons/reversal.csv"), out.path()]);
    let fits = read_records(out.path().join("fits.csv"));
    let mut best_known = read_records(real.join("pigeons/best-known.csv"));
    best_known.retain(|best| birds.contains(&best["subject"].as_str()));
    assert_eq!(best_known.len(), 3 * birds.len());
    for best in best_known {
        let fit = fits.iter().find(|fit| fit["subject"] == best["subject"] && fit["model"] == best["model"]).unwrap();
        assert!(number(fit, "loglik") >= number(&best, "loglik") - 0.05, "{fit:?} for {best:?}");
    }
}
