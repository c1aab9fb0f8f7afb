//! Surfaces and intervals on a GPU, and the checks on real animals.

use std::path::PathBuf;

use libtest_mimic::Trial;
use mbefit::jobs::study::{Status, Study};

use crate::common::{landscapes, succeed};

pub fn trials() -> Vec<Trial> {
    let on_gpu = |name: &str, test: fn(&str)| {
        crate::trial(&format!("likelihood::{name}_on_gpu"), crate::gpu::available(), move || test("gpu"))
    };
    vec![
        on_gpu("sweep_tables_equal_scores", landscapes::sweep_tables_equal_scores),
        on_gpu("slices_equal_scores", landscapes::slices_equal_scores),
        on_gpu("intervals_match_dense_profiles", landscapes::intervals_match_dense_profiles),
        crate::with_real_data("likelihood::the_checks_catch_the_pigeons", the_checks_catch_the_pigeons),
    ]
}

fn the_checks_catch_the_pigeons(real: PathBuf) {
    let out = tempfile::tempdir().unwrap();
    succeed("fit {} --subject p004,p054 --device cpu --out {}", &[&real.join("pigeons/reversal.csv"), out.path()]);
    let study = Study::read(out.path()).unwrap();
    let [p004, p054] = &study.subjects[..] else { panic!("two birds were asked for") };
    assert!(p004.fits[..3].iter().all(|fit| fit.statuses.contains(&Status::BelowBaseline)));
    assert!(p004.fit("mbe").unwrap().statuses.contains(&Status::Flat("gamma".into())));

    let [mbe, rival] = ["mbe", "mbe-diffusion"].map(|model| p054.fit(model).unwrap());
    let sticky_lead = mbe.checks.sticky.unwrap().loglik - rival.checks.sticky.unwrap().loglik;
    assert!(mbe.loglik - rival.loglik > 75.0 && sticky_lead.abs() < 3.0, "{sticky_lead}");
    assert!(mbe.interval("phi").unwrap().drop > 4.0 * 1.92, "at least twice as wide");

    let page = std::fs::read_to_string(out.path().join("report.html")).unwrap();
    assert!(page.contains("p004 loses to bias-by-phase") && !page.contains("p054 loses"));
    assert!(page.contains("p054 has a win for mbe that nearly vanishes with stickiness"));
}
