//! The report in a real browser.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use libtest_mimic::Trial;

use crate::common::{hostile_table, succeed};

pub fn trials() -> Vec<Trial> {
    let browser = chromium();
    vec![crate::trial("report::opens_offline_in_chromium", browser.is_some(), || opens_offline(&browser.unwrap()))]
}

fn chromium() -> Option<PathBuf> {
    let folders: Vec<_> = std::env::split_paths(&std::env::var_os("PATH")?).collect();
    let names = ["chromium", "chromium-browser", "google-chrome"];
    names.iter().flat_map(|name| folders.iter().map(move |folder| folder.join(name))).find(|path| path.is_file())
}

/// The document as the browser understood it, and its console's messages.
fn open(browser: &Path, file: &Path) -> (String, Vec<String>) {
    let profile = tempfile::tempdir().unwrap();
    let mut command = Command::new(browser);
    command.args(["--headless", "--disable-gpu", "--no-first-run", "--enable-logging=stderr", "--dump-dom"]);
    command.args(["--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync"]);
    command.arg(format!("--user-data-dir={}", profile.path().display()));
    // Chromium will not start as root with its sandbox.
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::uid(&profile.path().metadata().unwrap()) == 0 {
        command.arg("--no-sandbox");
    }
    let output = command.arg(file).output().unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{log}");
    let console = log.lines().filter(|line| line.contains(":CONSOLE")).map(String::from).collect();
    (String::from_utf8(output.stdout).unwrap(), console)
}

fn opens_offline(browser: &Path) {
    let root = tempfile::tempdir().unwrap();
    let (data, out) = (root.path().join("data.csv"), root.path().join("out"));
    fs::write(&data, hostile_table()).unwrap();
    succeed("fit {} --out {}", &[&data, &out]);

    let (document, console) = open(browser, &out.join("report.html"));
    assert_eq!(console, Vec::<String>::new());
    assert!(document.contains("&lt;b&gt;=1+1&lt;/b&gt;/..") && !document.contains("<b>") && !document.contains("<img"));
    let headings = document.split("<h2>").skip(1).map(|rest| rest.split([' ', '<']).next().unwrap());
    let order = ["Findings", "What", "Table", "Behaviour", "Figure", "Parameters", "Profiles", "Mixture", "Methods"];
    assert_eq!(headings.collect::<Vec<_>>(), order);

    let (figure, _) = open(browser, &out.join("figures/figure2-subjects.svg"));
    assert!(figure.contains("P(choose") && !figure.contains("parsererror"));

    // The page's policy turns every request into a console error, so a quiet console means that there was none.
    let page = fs::read_to_string(out.join("report.html")).unwrap();
    fs::write(out.join("asks.html"), page.replace("<main>", "<main><img src=\"figures/delta-aic.svg\">")).unwrap();
    assert!(open(browser, &out.join("asks.html")).1.iter().any(|line| line.contains("Content Security Policy")));
}
