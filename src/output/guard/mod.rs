//! What every command does before any work for `--out`: it locks the folder, and makes sure that its result will
//! replace no input, no file of the user's, and no other job's work.

mod lock;
mod targets;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;
pub(super) use targets::record_name;

use self::lock::{Lock, SHARD};
use crate::data::read::{self, Input, ReadOptions};
use crate::jobs::chunked::{self, Store};
use crate::jobs::settings::{self, Sources};
use crate::jobs::study::{RECORD, Run, STUDY_FILE};
use crate::refuse;
use crate::written::{Written, hash_of};

/// A run's hold on its folder, which lasts until it is dropped. A folder that it made and left empty then goes too.
pub struct Guard {
    folder: PathBuf,
    _lock: Lock,
}

impl Guard {
    /// For `command` with these inputs. A job that saves chunks needs no more, since its
    /// [`Store`] knows it from any other. The rest go on to [`Guard::check_no_other_job`].
    pub fn take(folder: &Path, command: &str, sources: Sources, is_shard: bool) -> Result<Self> {
        let guard = Self::lock(folder, if is_shard { SHARD } else { command })?;
        guard.check_files(command, sources)?;
        Ok(guard)
    }

    /// For `merge`, which writes the result of whichever job the folder holds.
    pub fn take_to_merge(folder: &Path) -> Result<Self> {
        Store::check_present(folder)?;
        let guard = Self::lock(folder, "merge")?;
        Store::command_in(folder).map_or(Ok(()), |command| guard.check_files(&command, Sources::default()))?;
        Ok(guard)
    }

    fn lock(folder: &Path, who: &str) -> Result<Self> {
        if let Some(file) =
            folder.ancestors().find(|path| path.symlink_metadata().is_ok()).filter(|path| !path.is_dir())
        {
            refuse!("{} is not a folder. Name another with --out.", file.display());
        }
        Ok(Self { folder: folder.into(), _lock: Lock::take(folder, who)? })
    }

    fn check_files(&self, command: &str, Sources { read, table, fits }: Sources) -> Result<()> {
        let named = read.iter().flat_map(|read| read.data.iter().chain(&read.recipe).chain(&read.subject_table));
        let mut inputs = Vec::from_iter(named.cloned().chain(table.map(PathBuf::from)));
        inputs.extend(fits.iter().map(|folder| folder.join(STUDY_FILE)));
        // A fit's parameters mean nothing without the settings in its record.
        inputs.extend(table.filter(|table| table.ends_with("fits.csv")).map(|table| table.with_file_name(RECORD)));
        self.check_against(command, real_paths(inputs))
    }

    fn check_against(&self, command: &str, inputs: BTreeSet<PathBuf>) -> Result<()> {
        let written = Written::in_folder(&self.folder);
        check_targets(&self.folder, &targets::names(command, &self.folder, &written), &written, &inputs)
    }

    /// Where the folder itself is named as data, refuses to replace the simulated data that would be read from it.
    pub fn check_data(&self, command: &str, data: &ReadOptions) -> Result<()> {
        let inputs = is_among(&self.folder, &real_paths(&data.data)).then(|| files_read(data)).flatten();
        inputs.map_or(Ok(()), |inputs| self.check_against(command, real_paths(inputs.iter().map(|input| &input.path))))
    }

    /// Refuses a folder with the unmerged chunks of a long job, or with the result of a job other than this one.
    pub fn check_no_other_job(&self, command: &str, settings: &Value, sources: Sources) -> Result<()> {
        Store::check_merged(&self.folder)?;
        let earlier = record_name(command).map(|name| chunked::record_in(&self.folder, &name)).transpose()?;
        let Some(earlier) = earlier.flatten() else { return Ok(()) };
        let settings = if sources.table.is_none() {
            settings
        } else {
            &settings::inheriting(command, settings, &earlier.settings)
        };
        let mut now = Run { inputs: earlier.inputs.clone(), ..Run::new(command, settings.clone(), &[]) };
        if let Some(mut inputs) = sources.read.filter(|_| earlier.command == command).and_then(files_read) {
            let input =
                |table: &Path| Some(Input { path: table.display().to_string(), blake3: hash_of(table)?.to_string() });
            inputs.extend(sources.table.and_then(input));
            // What a job reads besides, or is handed in memory, is known only from its record.
            let data = earlier.scoring().map(|scoring| scoring.read.data).unwrap_or_default();
            let is_data = |input: &Input| data.iter().any(|data| Path::new(&input.path).starts_with(data));
            now.inputs.retain(|input| !is_data(input) && inputs.iter().all(|known| known.path != input.path));
            now.inputs.extend(inputs);
        }
        chunked::check_same(&earlier, &now, "the result", &self.folder)
    }

    /// The same from the finished job's record, which is complete.
    pub fn check_record(&self, run: &Run) -> Result<()> {
        Store::check_merged(&self.folder)?;
        record_name(&run.command).map_or(Ok(()), |name| chunked::check_replaceable(&self.folder, &name, run))
    }
}

/// Data that cannot be read are left for the job to explain.
fn files_read(data: &ReadOptions) -> Option<Vec<Input>> {
    if data.names_data() { Some(read::read(data).ok()?.inputs) } else { Some(Vec::new()) }
}

pub(super) fn real_paths(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> BTreeSet<PathBuf> {
    paths.into_iter().filter_map(|path| path.as_ref().canonicalize().ok()).collect()
}

pub(super) fn is_among(path: &Path, real_paths: &BTreeSet<PathBuf>) -> bool {
    path.canonicalize().is_ok_and(|path| real_paths.contains(&path))
}

/// Refuses to write these `names` over one of the `inputs`, or over anything that is not as mbefit wrote it.
pub(super) fn check_targets<'a>(
    folder: &Path,
    names: impl IntoIterator<Item = &'a String>,
    written: &Written,
    inputs: &BTreeSet<PathBuf>,
) -> Result<()> {
    let exists = |path: &Path| path.symlink_metadata().is_ok();
    let mut obstacles = BTreeSet::new();
    for name in names {
        let target = folder.join(name);
        if is_among(&target, inputs) {
            refuse!(
                "{} is an input of this job, and the result would replace it. Name another --out.",
                target.display()
            );
        }
        if exists(&target) && !written.is_own(name) {
            let why = if written.lists_name(name) { ", which has changed since mbefit wrote it" } else { "" };
            obstacles.insert(format!("{}{why}", target.display()));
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
