use std::fs;

use crate::common::{read_records, succeed};

/// The report on simulated subjects, and each subject's line of `checks.csv`.
fn report(simulate: &str, fit: &str) -> (String, Vec<String>) {
    let folder = tempfile::tempdir().unwrap();
    let (data, out) = (folder.path().join("draws.csv"), folder.path().join("out"));
    fs::write(&data, succeed(&format!("simulate {simulate}"), &[])).unwrap();
    succeed(&format!("fit {{}} {fit} --intervals none --out {{}}"), &[&data, &out]);
    let checks = read_records(out.join("checks.csv")).into_iter().map(|row| format!("{row:?}")).collect();
    (fs::read_to_string(out.join("report.html")).unwrap(), checks)
}

#[test]
fn pooled_ratios_are_warned_of_until_each_is_fitted_apart() {
    let simulate = "--task beads --estimates --ratio 0.6,0.9 --truth prior_weight=1,evidence_weight=0.4,noise=0.03";
    let (pooled, checks) = report(simulate, "");
    assert!(pooled.contains("has ratios of 60% and 90%") && checks[0].contains("pooled-ratios"));
    assert!(!report(simulate, "--by ratio").0.contains("pools several"));
}

#[test]
fn the_report_says_whether_lapses_fit_better_and_shows_the_bands() {
    let simulate = "--task ponds --blocks 40 --count 4 --truth reliability=0.85,floor=0";
    let (careful, checks) = report(simulate, "");
    assert!(careful.contains("does not fit ponds better") && checks.iter().all(|line| !line.contains("lapses")));
    assert!(careful.contains("draw by draw") && careful.contains("0.8 to 0.9 (n = 4)"));
    let (careless, checks) = report(&format!("{simulate},lapse=0.2"), "");
    assert!(careless.contains("fits ponds better") && checks.iter().all(|line| line.contains("lapses")));
}
