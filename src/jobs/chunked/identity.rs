//! What makes two runs the same job, and how to tell a user that they are not.
//!
//! A job is named by a hash when it begins, which marks its chunks. That hash covers types which a later version may
//! store in another way. So two runs are also the same job if their records agree: the same flags, on the same files.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::fs;
use std::io::ErrorKind;
use std::path::Path;

use anyhow::Result;
use serde::Serialize;
use serde_json::Value;

use crate::data::read::Input;
use crate::jobs::settings::{flags, given};
use crate::jobs::study::{Run, Scoring};
use crate::refuse;

const MOST_DIFFERENCES: usize = 5;

/// The part of a record that goes into its job's hash. Reading flags count only through the subjects that they give.
pub(super) fn essentials(run: &Run) -> impl Serialize {
    (&run.command, given(&run.command, &run.settings, false))
}

pub(super) fn is_same(earlier: &Run, now: &Run) -> bool {
    // A command that saves no chunks is computed again whole, so how its files were once read does not matter.
    if now.job.is_empty() {
        return differences(earlier, now).is_empty();
    }
    let agree =
        || differences(earlier, now).is_empty() && earlier.responses == now.responses && named(earlier) == named(now);
    earlier.job == now.job || agree()
}

/// Each input's hash, with as much of its path as may have given names to subjects.
fn named(run: &Run) -> Vec<(&str, Option<&OsStr>)> {
    let has_pattern = run.scoring().is_some_and(|Scoring { read, .. }| read.name.is_some() || read.recipe.is_some());
    let name = |path| if has_pattern { Some(Path::as_os_str(path)) } else { Path::file_name(path) };
    run.inputs.iter().map(|input| (&*input.blake3, name(Path::new(&input.path)))).collect()
}

/// How a run differs from an `earlier` one, as far as their records show.
fn differences(earlier: &Run, now: &Run) -> Vec<String> {
    if earlier.command != now.command {
        return vec![format!("it was made by `mbefit {}`", earlier.command)];
    }
    let [before, after] = [earlier, now].map(|run| given(&run.command, &run.settings, true));
    let [was, is] = [earlier, now].map(|run| flags(&run.settings, true));
    let has_changed = |flag: &&String| before.get(*flag) != after.get(*flag) && was.get(*flag) != is.get(*flag);
    let changed: BTreeSet<_> = before.keys().chain(after.keys()).filter(has_changed).collect();
    let change = |flag| format!("{flag} was {} and is now {}", shown(was.get(flag)), shown(is.get(flag)));
    let mut found: Vec<String> = changed.into_iter().map(change).collect();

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
        None => "not given".into(),
        Some(Value::Bool(true)) => "given".into(),
        Some(Value::Array(items)) => items.iter().map(|item| shown(Some(item))).collect::<Vec<_>>().join(" "),
        Some(Value::String(text)) => text.clone(),
        Some(other) => other.to_string(),
    }
}

/// Refuses to put the job of `now` where `earlier` left `what`, unless they are the same job.
pub fn check_same(earlier: &Run, now: &Run, what: &str, folder: &Path) -> Result<()> {
    if is_same(earlier, now) {
        return Ok(());
    }
    let mut found = differences(earlier, now);
    if found.is_empty() {
        found.push(format!("the files had other names, or mbefit {} read them in another way", earlier.version));
    } else if found.len() > MOST_DIFFERENCES {
        let more = found.split_off(MOST_DIFFERENCES).len();
        found.push(format!("and {more} more"));
    }
    Err(another_job(what, folder, &found.join("\n  ")))
}

pub(super) fn another_job(what: &str, folder: &Path, differences: &str) -> anyhow::Error {
    crate::bad_input!(
        "{} holds {what} of another job:\n  {differences}\nName another --out, or add --overwrite to replace that job.",
        folder.display()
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

/// The run whose result has this `record` in `folder`.
pub fn record_in(folder: &Path, record: &str) -> Result<Option<Run>> {
    match result_in(folder, record)?.map(|bytes| serde_json::from_slice(&bytes)).transpose() {
        Ok(run) => Ok(run),
        Err(_) => refuse!(
            "{} holds a {record} that this mbefit cannot read. Name another --out, or move that file away.",
            folder.display()
        ),
    }
}

/// Refuses to replace the result that has this `record` in `folder` by that of another job.
pub fn check_replaceable(folder: &Path, record: &str, now: &Run) -> Result<()> {
    record_in(folder, record)?.map_or(Ok(()), |earlier| check_same(&earlier, now, "the result", folder))
}
