//! Models against the fits that other labs published with their data.

use std::path::Path;

use libtest_mimic::Trial;
use mbefit::data::read::ReadOptions;
use mbefit::engine::Explanation;
use mbefit::model::{Series, Spec, Variant, catalogue};

use crate::common::{number, read_records, records, succeed, vector};

const BEADS: &str = "--name beads_task_* --column block=Trial --column position=BeadPosition --column sequence=Sequence \
    --column majority=HiddenColor --column estimate=ProbEstimate --options blue,green --start reported --by Trial";

pub fn trials() -> Vec<Trial> {
    let mut trials =
        vec![crate::with_real_data("models::beads_gives_the_published_errors", |real| published_errors(&real))];
    for (name, test) in
        [("delta_on_fed3", delta_on_fed3 as fn(&Path, &str)), ("beads_fits_no_worse", beads_fits_no_worse)]
    {
        for device in ["cpu", "gpu"] {
            let trial = crate::with_real_data(&format!("models::{name}_on_{device}"), move |real| test(&real, device));
            let ignored = trial.has_ignored_flag() || (device == "gpu" && !crate::gpu::available());
            trials.push(trial.with_ignored_flag(ignored));
        }
    }
    trials
}

fn delta_on_fed3(real: &Path, device: &str) {
    let (data, out) = (real.join("fed3/last-day.csv"), tempfile::tempdir().unwrap());
    let (vectors, flags) =
        (out.path().join("published.csv"), format!("--model delta --fix initial=0 --device {device}"));
    std::fs::write(&vectors, "rate,phi,bias,stickiness\n0.78445870,1.11357498,0.17424581,0.51547411\n").unwrap();
    let published =
        number(&records(succeed(&format!("score {{}} --vectors {{}} {flags}"), &[&data, &vectors]))[0], "loglik");
    assert!((published + 131.3637).abs() < 1e-4, "{published}");
    succeed(&format!("fit {{}} --free stickiness {flags} --out {{}}"), &[&data, &out.path().join("fit")]);
    assert!(number(&read_records(out.path().join("fit/fits.csv"))[0], "loglik") >= -131.36375);
}

fn published_errors(real: &Path) {
    #[derive(clap::Parser)]
    struct Flags {
        #[command(flatten)]
        read: ReadOptions,
    }
    let flags = <Flags as clap::Parser>::parse_from(["mbefit"].into_iter().chain(BEADS.split_whitespace()));
    let parts =
        mbefit::data::read::read(&ReadOptions { data: vec![real.join("beads")], ..flags.read }).unwrap().subjects;
    let (spec, rows) = (
        Spec::new(catalogue::find("beads", parts[0].task).unwrap()),
        read_records(real.join("beads/published-fits.csv")),
    );
    assert_eq!(rows.len(), 192);
    for row in rows {
        let part = parts.iter().find(|part| part.name == row["Subject"] && part.by[0].1 == row["Trial"]).unwrap();
        let weights =
            vector(&spec, [("prior_weight", number(&row, "omega1")), ("evidence_weight", number(&row, "omega2"))]);
        let error = Explanation::new(&Series::new(part, &Variant::default()), &spec, &weights, true).solution.at[0];
        assert!((error - number(&row, "RMSE")).abs() < 1e-10, "{error} for {row:?}");
    }
}

fn beads_fits_no_worse(real: &Path, device: &str) {
    let out = tempfile::tempdir().unwrap();
    succeed(
        &format!("fit {{}} {BEADS} --intervals none --device {device} --out {{}}"),
        &[&real.join("beads"), out.path()],
    );
    let fits = read_records(out.path().join("fits.csv"));
    for row in read_records(real.join("beads/published-fits.csv")) {
        let fit = fits
            .iter()
            .find(|fit| fit["model"] == "beads" && fit["subject"] == row["Subject"] && fit["Trial"] == row["Trial"]);
        assert!(number(fit.unwrap(), "noise") <= number(&row, "RMSE") * (1.0 + 1e-6), "{fit:?} for {row:?}");
    }
}
