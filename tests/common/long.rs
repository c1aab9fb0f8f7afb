//! Helpers for jobs that save chunks.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use tempfile::TempDir;

use super::{mbefit, succeed};

/// A job's options, from its command line.
pub fn options<Options: clap::Args>(command: &str) -> Options {
    let matches = Options::augment_args(clap::Command::new("job")).try_get_matches_from(command.split_whitespace());
    Options::from_arg_matches(&matches.unwrap()).unwrap()
}

/// The standard error of a run that must end with this code.
pub fn notes(arguments: &str, paths: &[&Path], code: i32) -> String {
    let output = mbefit(arguments, paths);
    let notes = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(code), "{arguments}: {notes}");
    notes
}

/// Every file under a folder, but for the checkpoints.
pub fn results(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap).filter(|entry| entry.file_name() != "checkpoints") {
        let (path, name) = (entry.path(), PathBuf::from(entry.file_name()));
        if path.is_dir() {
            files.extend(results(&path).into_iter().map(|(inner, bytes)| (name.join(inner), bytes)));
        } else {
            files.insert(name, fs::read(path).unwrap());
        }
    }
    files
}

pub fn assert_same_results(folder: &Path, expected: &Path) {
    let (found, expected) = (results(folder), results(expected));
    assert!(expected.contains_key(Path::new("run.json")));
    assert_eq!(found.keys().collect::<Vec<_>>(), expected.keys().collect::<Vec<_>>());
    found.iter().for_each(|(name, bytes)| assert!(*bytes == expected[name], "{} differs", name.display()));
}

/// The finished chunks of a job, in order.
pub fn chunks(out: &Path) -> Vec<PathBuf> {
    let is_chunk = |path: &PathBuf| {
        let name = path.file_name().unwrap().to_string_lossy();
        name.starts_with("chunk-") && name.ends_with(".bin")
    };
    let files = fs::read_dir(out.join("checkpoints")).into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut chunks: Vec<_> = files.filter(is_chunk).collect();
    chunks.sort();
    chunks
}

/// Runs all shards of a command at once, on different numbers of threads, and merges them.
pub fn in_shards(command: &str, count: usize) -> TempDir {
    let out = TempDir::new().unwrap();
    std::thread::scope(|scope| {
        for index in (0..count).rev() {
            let (flags, out) = (format!("--shard {index}/{count} --threads {}", index % 3 + 1), out.path());
            scope.spawn(move || assert_eq!(succeed(&format!("{command} {flags} --out {{}}"), &[out]), ""));
        }
    });
    assert!(results(out.path()).is_empty(), "a shard wrote results");
    succeed("merge {}", &[out.path()]);
    out
}
