//! Fits of real animals, against the best that another fitter found.

use std::path::Path;

use libtest_mimic::Trial;

use crate::common::{number, read_records, succeed};

pub fn trials() -> Vec<Trial> {
    let on = |device: &'static str| {
        crate::with_real_data(&format!("pigeons::fit_on_{device}"), move |real| reach_the_best_known(&real, device))
    };
    let gpu = on("gpu");
    let ignored = gpu.has_ignored_flag() || !crate::gpu::available();
    vec![on("cpu"), gpu.with_ignored_flag(ignored)]
}

fn reach_the_best_known(real: &Path, device: &str) {
    let out = tempfile::tempdir().unwrap();
    succeed(&format!("fit {{}} --device {device} --intervals none --out {{}}"), &[&real.join("pigeons/reversal.csv"), out.path()]);
    let (fits, best_known) =
        (read_records(out.path().join("fits.csv")), read_records(real.join("pigeons/best-known.csv")));
    assert_eq!(best_known.len(), 9);
    for best in best_known {
        let fit = fits.iter().find(|fit| fit["subject"] == best["subject"] && fit["model"] == best["model"]).unwrap();
        assert!(number(fit, "loglik") >= number(&best, "loglik") - 0.05, "{fit:?} for {best:?}");
    }
}
