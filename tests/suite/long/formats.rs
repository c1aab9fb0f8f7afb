//! Folders that each format version wrote. They are never made again: a new version adds its own.

use std::fs;
use std::path::Path;

use mbefit::jobs::study::Run;
use tempfile::TempDir;

use crate::common::long::notes;
use crate::common::{number, read_records, succeed};

const STORED: &str = "tests/formats/1";

/// A folder with the checkpoints of a stored job, as its shards left them.
fn unmerged(command: &str) -> TempDir {
    let out = TempDir::new().unwrap();
    fs::create_dir(out.path().join("checkpoints")).unwrap();
    for entry in fs::read_dir(Path::new(STORED).join(command).join("checkpoints")).unwrap().map(Result::unwrap) {
        fs::copy(entry.path(), out.path().join("checkpoints").join(entry.file_name())).unwrap();
    }
    out
}

fn assert_same_column(folder: &Path, command: &str, table: &str, column: &str) {
    let [found, stored] = [folder, &Path::new(STORED).join(command)].map(|folder| read_records(folder.join(table)));
    assert!(found.len() == stored.len() && stored.len() > 1);
    for (found, stored) in found.iter().zip(&stored) {
        // A sweep's best point is scored again, by this machine's mathematical functions.
        assert!((number(found, column) - number(stored, column)).abs() < 1e-7, "{found:?} and {stored:?}");
    }
}

#[test]
fn stored_checkpoints_merge_to_their_stored_results() {
    for (command, table, column) in
        [("sweep", "best.csv", "loglik"), ("fit", "fits.csv", "loglik"), ("recover", "recovery.csv", "aic")]
    {
        let out = unmerged(command);
        succeed("merge {}", &[out.path()]);
        assert_same_column(out.path(), command, table, column);
        let read = |folder: &Path| serde_json::from_slice::<Run>(&fs::read(folder.join("run.json")).unwrap()).unwrap();
        assert_eq!(read(out.path()), read(&Path::new(STORED).join(command)));
    }
}

#[test]
fn compare_opens_a_stored_fit() {
    let out = TempDir::new().unwrap();
    succeed(&format!("compare {STORED}/fit --out {{}}"), &[out.path()]);
    assert_same_column(out.path(), "fit", "fits.csv", "loglik");
}

#[test]
fn checkpoints_of_a_later_format_are_refused() {
    let out = unmerged("fit");
    let manifest = out.path().join("checkpoints/job.json");
    fs::write(&manifest, fs::read_to_string(&manifest).unwrap().replacen("\"format\":1", "\"format\":99", 1)).unwrap();
    for command in ["merge {}", "fit data/samples/tidy.csv --out {}"] {
        assert!(notes(command, &[out.path()], 2).contains("has format 99"));
    }
}
