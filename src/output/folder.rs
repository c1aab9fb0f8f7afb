//! Writes a set of files into `--out`, so that no old file is lost before all the new ones are complete.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Component, Path, PathBuf};

use anyhow::{Context, Result, ensure};
use tempfile::TempDir;

use super::Files;
use crate::jobs::study::{RECORD, Run};
use crate::{bad_input, refuse};

const STAGING: &str = ".mbefit-unfinished-";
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
}

impl Folder {
    /// Starts a result of one `kind`, such as "fit". It will replace the folder's earlier result of that kind, and
    /// leave every other file alone.
    pub fn stage(path: &Path, kind: &str) -> Result<Self> {
        check_writable(path)?;
        let lock = fs::create_dir_all(path).and_then(|()| lock_and_tidy(path)).ok();
        let staging = TempDir::with_prefix_in(STAGING, path);
        let staging = staging.with_context(|| format!("cannot write in {}", path.display()))?;
        Ok(Self { path: path.into(), staging, _lock: lock, list: format!(".mbefit-{kind}-files"), names: Vec::new() })
    }

    /// Stages, adds and commits.
    pub fn fill(path: &Path, kind: &str, add: impl FnOnce(&mut Self) -> Result<()>) -> Result<()> {
        let mut folder = Self::stage(path, kind)?;
        add(&mut folder)?;
        folder.commit()
    }

    /// Moves the files into place in the order written, and removes those of the earlier result that are left over.
    pub fn commit(mut self) -> Result<()> {
        let list = self.list.clone();
        let earlier = fs::read_to_string(self.path.join(&list)).unwrap_or_default();
        self.text(&list, &format!("{LIST_HEADER}\n{}\n", self.names.join("\n")))?;
        for target in self.names.iter().map(|name| self.path.join(name)) {
            ensure!(!target.is_dir(), "{} is a folder; move it away. Earlier results are unchanged.", target.display());
            let parent = target.parent().unwrap_or(&self.path);
            fs::create_dir_all(parent).with_context(|| format!("cannot make {}", parent.display()))?;
        }
        for name in &self.names {
            let target = self.path.join(name);
            fs::rename(self.staging.path().join(name), &target)
                .with_context(|| format!("cannot replace {}; is it open in another program?", target.display()))?;
        }
        let earlier = earlier.strip_prefix(LIST_HEADER).unwrap_or_default().lines().filter(|&name| name != RECORD);
        let stale = earlier.filter(|name| stays_inside(name) && !self.names.iter().any(|kept| kept == name));
        for path in stale.map(|name| self.path.join(name)).filter(|path| path.is_file()) {
            fs::remove_file(&path).with_context(|| format!("cannot remove {}, from an earlier run", path.display()))?;
        }
        Ok(())
    }
}

impl Files for Folder {
    fn write(&mut self, name: &str, contents: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
        ensure!(stays_inside(name), "{name:?} is not a plain file name");
        let write = |path: PathBuf| {
            fs::create_dir_all(path.parent().unwrap_or(&path))?;
            let mut file = BufWriter::new(File::create_new(path)?);
            contents(&mut file)?;
            file.into_inner()?.sync_all()
        };
        write(self.staging.path().join(name)).with_context(|| {
            format!("cannot write {}; earlier results are unchanged", self.path.join(name).display())
        })?;
        self.names.push(name.into());
        Ok(())
    }

    /// Adds `run.json`. Where that is another command's record, as beside a fit, the name gets this one's before it.
    fn record(&mut self, run: &Run) -> Result<()> {
        self.json(&name_beside(&self.path, run), run)
    }
}

/// The name under which [`Folder::record`] puts `run` in `folder`.
pub(super) fn name_beside(folder: &Path, run: &Run) -> String {
    let earlier = fs::read(folder.join(RECORD)).unwrap_or_default();
    let is_taken = serde_json::from_slice::<Run>(&earlier).is_ok_and(|earlier| earlier.command != run.command);
    if is_taken { format!("{}-{RECORD}", run.command) } else { RECORD.into() }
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
    fn the_check_refuses_a_file_and_makes_no_folder() {
        let out = TempDir::new().unwrap();
        fs::write(out.path().join("file"), "").unwrap();
        assert!(crate::error::is_bad_input(&check_writable(&out.path().join("file/results")).unwrap_err()));
        check_writable(&out.path().join("new/results")).unwrap();
        assert!(!out.path().join("new").exists());
    }
}
