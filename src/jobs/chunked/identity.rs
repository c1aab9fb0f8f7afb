//! What makes two runs the same job, and how to tell a user that they are not.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use crate::data::read::Input;
use crate::jobs::study::Run;
use crate::refuse;

/// Raise it with any change to the numbers that a job gives, so that old and new chunks are never put together.
const NUMERICS: u32 = 2;
/// Settings that name files. What is read from them counts, and where it lay does not.
const PATHS: [&str; 6] = ["data", "in_memory", "recipe", "subject_table", "params", "vectors"];
/// Lists whose order means nothing.
const SETS: [&str; 4] = ["grid", "fix", "free", "bounds"];
const MOST_DIFFERENCES: usize = 5;

/// The part of a record that identifies its job. Reading flags count only through the subjects that they give.
pub(super) fn essentials(run: &Run) -> impl Serialize {
    (NUMERICS, &run.command, flags(&run.settings, false))
}

/// Each setting, by the name of its flag.
fn flags(settings: &Value, with_reading: bool) -> BTreeMap<String, Value> {
    let mut found = BTreeMap::new();
    for (name, value) in settings.as_object().into_iter().flatten() {
        let mut value = value.clone();
        match &mut value {
            _ if PATHS.contains(&name.as_str()) || (name == "read" && !with_reading) => continue,
            Value::Object(_) => {
                found.extend(flags(&value, with_reading));
                continue;
            }
            Value::Array(items) if SETS.contains(&name.as_str()) => items.sort_by_key(Value::to_string),
            _ => {}
        }
        found.insert(format!("--{}", name.replace('_', "-")), value);
    }
    found
}

/// How a run differs from an `earlier` one, as far as their records show.
fn differences(earlier: &Run, now: &Run) -> Vec<String> {
    if earlier.command != now.command {
        return vec![format!("it was made by `mbefit {}`", earlier.command)];
    }
    let (before, after) = (flags(&earlier.settings, true), flags(&now.settings, true));
    let changed = before.keys().chain(after.keys()).filter(|&flag| before.get(flag) != after.get(flag));
    let change = |flag| format!("{flag} was {} and is now {}", shown(before.get(flag)), shown(after.get(flag)));
    let mut found: Vec<String> = changed.collect::<BTreeSet<_>>().into_iter().map(change).collect();

    let only_in = |run: &Run, other: &Run| -> BTreeSet<String> {
        let hashes: BTreeSet<_> = other.inputs.iter().map(|input| &input.blake3).collect();
        let is_own = |input: &&Input| !hashes.contains(&input.blake3);
        run.inputs.iter().filter(is_own).map(|input| input.path.clone()).collect()
    };
    let (old, new) = (only_in(earlier, now), only_in(now, earlier));
    found.extend(new.intersection(&old).map(|path| format!("the contents of {path} have changed")));
    found.extend(new.difference(&old).map(|path| format!("{path} is new data")));
    found.extend(old.difference(&new).map(|path| format!("{path} is no longer read")));
    found
}

fn shown(value: Option<&Value>) -> String {
    match value {
        None | Some(Value::Null | Value::Bool(false)) => "not given".into(),
        Some(Value::Bool(true)) => "given".into(),
        Some(Value::Array(items)) if items.is_empty() => "not given".into(),
        Some(Value::Array(items)) => items.iter().map(|item| shown(Some(item))).collect::<Vec<_>>().join(" "),
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
    }
}

/// Refuses to put the job of `now` where `earlier` left `what`, unless they are the same job.
pub(super) fn check_same(earlier: &Run, now: &Run, what: &str, folder: &Path) -> Result<()> {
    let mut found = differences(earlier, now);
    // A command that saves no chunks has no identity but its record.
    let is_same = if now.job.is_empty() { found.is_empty() } else { earlier.job == now.job };
    if is_same && earlier.command == now.command {
        return Ok(());
    }
    if found.is_empty() {
        found.push(format!("the files were read or computed in another way, by mbefit {}", earlier.version));
    } else if found.len() > MOST_DIFFERENCES {
        let more = found.split_off(MOST_DIFFERENCES).len();
        found.push(format!("and {more} more"));
    }
    refuse!(
        "{} holds {what} of another job:\n  {}\nName another --out, or add --overwrite to replace that job.",
        folder.display(),
        found.join("\n  ")
    )
}

/// The bytes of a result's record, if there is one.
pub(super) fn result_in(folder: &Path, record: &str) -> Result<Option<Vec<u8>>> {
    let path = folder.join(record);
    match fs::read(&path) {
        Ok(bytes) => Ok(Some(bytes)),
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => Ok(None),
        Err(error) => refuse!("cannot read {}: {error}. Name another --out.", path.display()),
    }
}

/// Refuses to replace the result that has this `record` in `folder` by that of another job.
pub fn check_replaceable(folder: &Path, record: &str, now: &Run) -> Result<()> {
    match result_in(folder, record)?.map(|bytes| serde_json::from_slice(&bytes)) {
        None => Ok(()),
        Some(Ok(earlier)) => check_same(&earlier, now, "the result", folder),
        Some(Err(_)) => refuse!(
            "{} holds a {record} that this mbefit cannot read. Name another --out, or move that file away.",
            folder.display()
        ),
    }
}
