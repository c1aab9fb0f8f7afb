//! Writes a set of files into `--out`, so that no old file is lost before all the new ones are complete.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::Files;
use crate::jobs::study::{RECORD, Run};
use crate::{bad_input, refuse};

const STAGING: &str = ".mbefit-unfinished-";
const LIST_ENDS: [&str; 2] = [".mbefit-", "-files"];
const LIST_HEADER: &str = "mbefit files, format 1";

/// Refuses a folder that could not be made or written, and changes nothing. Call it before the work starts.
pub fn check_writable(folder: &Path) -> Result<()> {
    let existing = folder.ancestors().find(|path| path.symlink_metadata().is_ok()).unwrap_or(Path::new("."));
    if !existing.is_dir() {
        refuse!("{} is not a folder. Name another with --out.", existing.display());
    }
    // The kind, because the error's own text names the temporary file.
    tempfile::tempfile_in(existing)
        .map(drop)
        .map_err(|error| bad_input!("cannot write in {}: {}. Name another --out.", existing.display(), error.kind()))
}

/// New files on their way into a folder. Dropping it without [`Folder::commit`] leaves the old files as they were.
pub struct Folder {
    path: PathBuf,
    staging: TempDir,
    /// Keeps other runs from writing results here meanwhile, where the system can lock a folder.
    _lock: Option<File>,
    /// The hidden file that lists what this kind of result last wrote here.
    list: String,
    names: Vec<String>,
    /// The real paths of the files that the job read.
    inputs: BTreeSet<PathBuf>,
    /// Whether the new `run.json` takes the place of another command's, whose result must then go too.
    supersedes: bool,
}

impl Folder {
    /// Starts a result of one `kind`, such as "fit". It will replace the folder's earlier result of that kind, and
    /// any whose `run.json` it replaces, and leave every other file alone.
    pub fn stage(path: &Path, kind: &str) -> Result<Self> {
        check_writable(path)?;
        let lock = fs::create_dir_all(path).and_then(|()| lock_and_tidy(path)).ok();
        let staging = TempDir::with_prefix_in(STAGING, path);
        let staging = staging.with_context(|| format!("cannot write in {}", path.display()))?;
        let (list, names, inputs) = (LIST_ENDS.join(kind), Vec::new(), BTreeSet::new());
        Ok(Self { path: path.into(), staging, _lock: lock, list, names, inputs, supersedes: false })
    }

    /// Stages, adds and commits.
    pub fn fill(path: &Path, kind: &str, add: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let mut folder = Self::stage(path, kind)?;
        add(&mut folder)?;
        folder.commit()
    }

    /// Moves the files into place in the order written, and removes those of the earlier result that are left over.
    pub fn commit(self) -> Result<()> {
        let lists = lists_in(&self.path)?;
        self.check_targets(&lists.values().flatten().collect())?;
        for target in self.names.iter().map(|name| self.path.join(name)) {
            let parent = target.parent().unwrap_or(&self.path);
            fs::create_dir_all(parent).with_context(|| format!("cannot make {}", parent.display()))?;
        }
        let (replaced, beside): (BTreeMap<_, _>, BTreeMap<_, _>) = lists
            .into_iter()
            .partition(|(list, names)| *list == self.list || (self.supersedes && names.contains(RECORD)));
        let mut stale: BTreeSet<_> = replaced.values().flatten().collect();
        for kept in self.names.iter().chain(beside.values().flatten()) {
            stale.remove(kept);
        }

        // Names are listed before their files arrive, so that the run after a kill knows those for its own.
        self.write_list(self.names.iter().chain(replaced.get(&self.list).into_iter().flatten()))?;
        // The last file is the record, which marks the result as finished.
        let (rest, last) = self.names.split_at(self.names.len().saturating_sub(1));
        rest.iter().try_for_each(|name| self.move_in(name))?;
        for name in stale.into_iter().chain(replaced.keys().filter(|&list| *list != self.list)) {
            let path = self.path.join(name);
            if path.is_file() && !self.is_input(&path) {
                fs::remove_file(&path)
                    .with_context(|| format!("cannot remove {}, from an earlier run", path.display()))?;
            }
        }
        self.write_list(&self.names)?;
        last.iter().try_for_each(|name| self.move_in(name))
    }

    /// Refuses to replace what the job read, or anything that mbefit has not `listed` as its own.
    fn check_targets(&self, listed: &BTreeSet<&String>) -> Result<()> {
        let mut obstacles = BTreeSet::new();
        for name in &self.names {
            let target = self.path.join(name);
            if self.is_input(&target) {
                refuse!(
                    "{} is an input of this job, and the result would replace it. Name another --out, or move the \
                     file and give its new path.",
                    target.display()
                );
            }
            let exists = |path: &Path| path.symlink_metadata().is_ok();
            if target.is_dir() || (exists(&target) && !listed.contains(name)) {
                obstacles.insert(target.display().to_string());
            }
            let parent = target.parent().filter(|parent| exists(parent) && !parent.is_dir());
            obstacles.extend(parent.map(|parent| parent.display().to_string()));
        }
        if !obstacles.is_empty() {
            refuse!(
                "the result would replace what mbefit did not write, which not even --overwrite allows:\n  {}\n\
                 Name another --out, or move that away and run the command again.",
                Vec::from_iter(obstacles).join("\n  ")
            );
        }
        Ok(())
    }

    fn is_input(&self, path: &Path) -> bool {
        path.canonicalize().is_ok_and(|path| self.inputs.contains(&path))
    }

    fn write_list<'a>(&self, names: impl IntoIterator<Item = &'a String>) -> Result<()> {
        self.write_staged(&self.list, |file| {
            writeln!(file, "{LIST_HEADER}")?;
            names.into_iter().try_for_each(|name| writeln!(file, "{name}"))
        })
        .with_context(|| format!("cannot write {}", self.path.join(&self.list).display()))?;
        self.move_in(&self.list)
    }

    fn write_staged(&self, name: &str, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> io::Result<()> {
        let path = self.staging.path().join(name);
        fs::create_dir_all(path.parent().unwrap_or(&path))?;
        let mut file = BufWriter::new(File::create_new(path)?);
        contents(&mut file)?;
        file.into_inner()?.sync_all()
    }

    fn move_in(&self, name: &str) -> Result<()> {
        let target = self.path.join(name);
        fs::rename(self.staging.path().join(name), &target)
            .with_context(|| format!("cannot replace {}; is it open in another program?", target.display()))
    }
}

impl Files for Folder {
    fn write(&mut self, name: &str, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        ensure!(stays_inside(name), "{name:?} is not a plain file name");
        self.write_staged(name, contents).with_context(|| {
            format!("cannot write {}; earlier results are unchanged", self.path.join(name).display())
        })?;
        self.names.push(name.into());
        Ok(())
    }

    fn record(&mut self, run: &Run) -> Result<()> {
        let name = record_name(run);
        let earlier = fs::read(self.path.join(&name)).unwrap_or_default();
        self.supersedes = serde_json::from_slice::<Run>(&earlier).is_ok_and(|earlier| earlier.command != run.command);
        self.inputs = run.inputs.iter().filter_map(|input| fs::canonicalize(&input.path).ok()).collect();
        self.json(&name, run)
    }
}

/// The file that holds `run` in a folder. Results that may lie beside another leave `run.json` to that one.
pub(super) fn record_name(run: &Run) -> String {
    match run.command.as_str() {
        command @ ("trace" | "surface") => format!("{command}-{RECORD}"),
        _ => RECORD.into(),
    }
}

/// Each hidden list in `folder`, with the files that it names.
fn lists_in(folder: &Path) -> Result<BTreeMap<String, BTreeSet<String>>> {
    let mut lists = BTreeMap::new();
    for entry in fs::read_dir(folder).with_context(|| format!("cannot read {}", folder.display()))? {
        let list = entry?.file_name().to_string_lossy().into_owned();
        if list.starts_with(LIST_ENDS[0]) && list.ends_with(LIST_ENDS[1]) {
            let text = fs::read_to_string(folder.join(&list)).unwrap_or_default();
            let names = text.strip_prefix(LIST_HEADER).unwrap_or_default().lines().filter(|name| stays_inside(name));
            lists.insert(list, names.map(String::from).collect());
        }
    }
    Ok(lists)
}

/// Waits for any other writer, and then removes what those that were killed left behind.
fn lock_and_tidy(path: &Path) -> io::Result<File> {
    let lock = File::open(path)?;
    lock.lock()?;
    for entry in fs::read_dir(path)?.flatten().filter(|entry| entry.file_name().to_string_lossy().starts_with(STAGING))
    {
        _ = fs::remove_dir_all(entry.path());
    }
    Ok(lock)
}

fn stays_inside(name: &str) -> bool {
    let plain = Path::new(name).components().all(|part| matches!(part, Component::Normal(_)));
    plain && !name.is_empty() && !name.contains(char::is_control)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn write_all(path: &Path, kind: &str, names: &[&str], text: &str) {
        let mut folder = Folder::stage(path, kind).unwrap();
        names.iter().for_each(|name| folder.text(name, text).unwrap());
        folder.commit().unwrap();
    }

    #[test]
    fn a_new_result_replaces_its_own_kind_alone() {
        let out = TempDir::new().unwrap();
        write_all(out.path(), "fit", &["fits.csv", "figures/old.svg"], "old");
        write_all(out.path(), "trace", &["trace.csv"], "trace");
        fs::write(out.path().join("notes.txt"), "mine").unwrap();
        write_all(out.path(), "fit", &["fits.csv"], "new");
        let read = |name: &str| fs::read_to_string(out.path().join(name)).unwrap_or_default();
        assert_eq!(["fits.csv", "figures/old.svg", "trace.csv", "notes.txt"].map(read), ["new", "", "trace", "mine"]);
    }

    #[test]
    fn a_failed_write_changes_nothing() {
        let out = TempDir::new().unwrap();
        write_all(out.path(), "fit", &["a.csv"], "old");
        let mut folder = Folder::stage(out.path(), "fit").unwrap();
        folder.text("a.csv", "new").unwrap();
        assert!(folder.write("b.csv", |_| Err(io::ErrorKind::StorageFull.into())).is_err());
        assert!(folder.text("../c.csv", "new").is_err());
        drop(folder);
        assert_eq!(fs::read_to_string(out.path().join("a.csv")).unwrap(), "old");
        assert_eq!(fs::read_dir(out.path()).unwrap().count(), 2, "the table and the list of files");
    }

    #[test]
    fn a_commit_that_stopped_half_way_can_be_repeated() {
        let out = TempDir::new().unwrap();
        let mut folder = Folder::stage(out.path(), "fit").unwrap();
        ["a.csv", "b.csv"].iter().for_each(|name| folder.text(name, "old").unwrap());
        fs::remove_file(folder.staging.path().join("b.csv")).unwrap();
        assert!(folder.commit().is_err() && out.path().join("a.csv").exists());
        write_all(out.path(), "fit", &["a.csv", "b.csv"], "new");
        assert_eq!(fs::read_to_string(out.path().join("a.csv")).unwrap(), "new");
    }

    #[test]
    fn the_check_refuses_a_file_and_makes_no_folder() {
        let out = TempDir::new().unwrap();
        fs::write(out.path().join("file"), "").unwrap();
        assert!(crate::error::is_bad_input(&check_writable(&out.path().join("file/results")).unwrap_err()));
        check_writable(&out.path().join("new/results")).unwrap();
        assert!(!out.path().join("new").exists());
    }
}
