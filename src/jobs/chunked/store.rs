//! A job's checkpoints, in the subfolder `checkpoints` of `--out`.

use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result};

use super::device::Choice;
use super::identity::{check_replaceable, check_same, result_in};
use super::lock::Gate;
use super::manifest::{FORMAT, MANIFEST, Manifest};
use super::sealed::{self, Label};
use super::{Finishing, Outcome, Plan, Resumable, Saving, Shard};
use crate::engine::{Engine, Monitor};
use crate::jobs::study::{RECORD, Run, distinct};
use crate::{bad_input, refuse};

const FOLDER: &str = "checkpoints";
const PLAN: &str = "plan.bin";
const CHUNK: &str = "chunk-";
const ATTACHMENT: &str = "piece-";

/// A folder's job, and this run's claim on it.
pub struct Store {
    out: PathBuf,
    pub(super) folder: PathBuf,
    manifest: Manifest,
    /// Whether the result in the folder holds the attachments, which then need not be kept.
    is_delivered: bool,
    _claim: File,
}

/// The bulk data that pieces have put beside their chunks.
#[derive(Clone)]
pub struct Attachments {
    folder: PathBuf,
}

impl Store {
    /// Joins the job in `out`, or begins it there. Beginning settles the device, so it gives the engine too.
    pub(super) fn begin(
        out: &Path,
        saving: &Saving,
        mut manifest: Manifest,
        plan: &impl Plan,
        choice: &Choice,
    ) -> Result<(Self, Option<Engine>)> {
        let (folder, overwrite) = (out.join(FOLDER), saving.overwrite);
        if !overwrite && !folder.exists() {
            check_replaceable(out, RECORD, &manifest.run)?;
        }
        let gate = enter(out)?;
        let earlier = Manifest::read(&folder).or_else(|error| if overwrite { Ok(None) } else { Err(error) })?;
        if let Some(earlier) = earlier.as_ref().filter(|_| !overwrite) {
            check_same(&earlier.run, &manifest.run, "the checkpoints", out)?;
        }
        let joined = earlier.filter(|earlier| {
            earlier.run.job == manifest.run.job && !(overwrite && choice.contradicts(&earlier.run.device))
        });
        let claim = gate.claim(saving.shard.unwrap_or(Shard::WHOLE), joined.is_none(), out)?;
        manifest.replaces = joined.as_ref().and_then(|joined| joined.replaces.clone());
        manifest.check_result(out, overwrite)?;
        let mut store = Self::new(out, manifest, claim)?;
        if store.needs_attachments() {
            store.manifest.check_room(out, &files(&folder, &[ATTACHMENT])?)?;
        }

        let engine = joined.is_none().then(|| choice.first()).transpose()?;
        if let Some(engine) = &engine {
            store.manifest.run.device = engine.name();
            if overwrite {
                remove(&folder, &[CHUNK, ATTACHMENT])?;
            }
        }
        if sealed::check(&folder, PLAN, store.job())?.is_err() {
            sealed::write_value(&folder, &store.label(PLAN.into(), String::new()), plan)?;
        }
        if let Some(joined) = &joined {
            store.manifest.run.device.clone_from(&joined.run.device);
        }
        if joined.is_none_or(|joined| joined.replaces != store.manifest.replaces) {
            store.manifest.write(&folder)?;
        }
        Ok((store, engine))
    }

    /// Takes up the job in `out`, to merge it.
    pub fn open(out: &Path, overwrite: bool) -> Result<Self> {
        let folder = out.join(FOLDER);
        if !folder.join(MANIFEST).exists() {
            refuse!("{} holds no checkpoints. Name the --out folder of a job that ran with --shard.", out.display());
        }
        let gate = enter(out)?;
        let claim = gate.claim(Shard::WHOLE, true, out)?;
        let mut manifest = Manifest::read(&folder)?.ok_or_else(|| damaged(&folder.join(MANIFEST)))?;
        manifest.check_result(out, overwrite)?;
        Self::new(out, manifest, claim)
    }

    fn new(out: &Path, manifest: Manifest, claim: File) -> Result<Self> {
        let result = result_in(out, RECORD)?.filter(|bytes| Some(blake3::hash(bytes).to_string()) != manifest.replaces);
        let result = result.and_then(|bytes| serde_json::from_slice::<Run>(&bytes).ok());
        let is_finished = result.is_some_and(|result| result.job == manifest.run.job);
        let is_delivered = manifest.attached_bytes > 0 && is_finished;
        Ok(Self { out: out.into(), folder: out.join(FOLDER), manifest, is_delivered, _claim: claim })
    }

    /// The command that the job belongs to, which says what its [`Plan`] is.
    pub fn command(&self) -> &str {
        &self.manifest.run.command
    }

    /// Makes the result, if every chunk is there.
    pub fn merge<P: Plan>(self, monitor: Arc<dyn Monitor>) -> Result<Outcome<P::Output>> {
        let devices = self.survey(Shard::WHOLE, &*monitor)?.to_merge(&self)?;
        sealed::check(&self.folder, PLAN, self.job())?.map_err(|_| damaged(&self.folder.join(PLAN)))?;
        let (plan, run): (P, _) = (sealed::read_value(&self.folder.join(PLAN))?, self.manifest.run.clone());
        self.finish(&plan, run, devices, monitor)
    }

    pub(super) fn finish<P: Plan>(
        self,
        plan: &P,
        run: Run,
        mut devices: Vec<String>,
        monitor: Arc<dyn Monitor>,
    ) -> Result<Outcome<P::Output>> {
        devices.sort();
        let devices = distinct(devices);
        let run = Run { device: devices.join(" and "), ..run };
        if devices.len() > 1 {
            monitor.note(&format!("Chunks come from {}, so last digits may differ from one device's", run.device));
        }
        let chunks = (0..self.chunks()).map(|chunk| {
            monitor.check()?;
            sealed::read_value(&self.folder.join(chunk_name(chunk)))
        });
        let attachments = self.needs_attachments().then(|| Attachments { folder: self.folder.clone() });
        let result = plan.finish(Finishing { run, attachments, monitor: monitor.clone() }, pieces(chunks));
        Ok(Outcome { result: Some(result.with_context(|| self.all_saved())?), store: Some(self) })
    }

    pub(super) fn publish(mut self, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        if !self.is_delivered {
            write(&self.out).with_context(|| self.all_saved())?;
        }
        if self.manifest.replaces.take().is_some() {
            self.manifest.write(&self.folder)?;
        }
        remove(&self.folder, &[ATTACHMENT])
    }

    pub(super) fn job(&self) -> &str {
        &self.manifest.run.job
    }

    pub(super) fn first_device(&self) -> &str {
        &self.manifest.run.device
    }

    pub(super) fn chunks(&self) -> usize {
        self.manifest.chunks.len()
    }

    pub(super) fn pieces(&self, chunk: usize) -> Range<usize> {
        self.manifest.chunks[chunk].clone()
    }

    pub(super) fn needs_attachments(&self) -> bool {
        self.manifest.attached_bytes > 0 && !self.is_delivered
    }

    pub(super) fn label(&self, name: String, device: String) -> Label {
        Label { format: FORMAT, job: self.job().into(), name, device, failed: false }
    }

    pub(super) fn resumable(&self, saved: usize, chunks: usize) -> Resumable {
        Resumable { saved, chunks, folder: self.out.clone() }
    }

    fn all_saved(&self) -> Resumable {
        self.resumable(self.chunks(), self.chunks())
    }
}

impl Attachments {
    /// A reader at the start of what a piece attached.
    pub fn open(&self, piece: usize) -> io::Result<BufReader<File>> {
        Ok(sealed::open(&self.folder.join(attachment_name(piece)))?.1)
    }
}

pub(super) fn chunk_name(chunk: usize) -> String {
    format!("{CHUNK}{chunk:04}.bin")
}

pub(super) fn attachment_name(piece: usize) -> String {
    format!("{ATTACHMENT}{piece:04}.bin")
}

/// The pieces of these chunks, one by one.
pub(super) fn pieces<T>(chunks: impl Iterator<Item = Result<Vec<T>>>) -> impl Iterator<Item = Result<T>> {
    chunks.flat_map(|chunk| chunk.map_or_else(|error| vec![Err(error)], |chunk| chunk.into_iter().map(Ok).collect()))
}

fn enter(out: &Path) -> Result<Gate> {
    Gate::enter(&out.join(FOLDER)).map_err(|error| match error.kind() {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
            anyhow::anyhow!("cannot write in {}: {error}. Make room, or use another folder.", out.display())
        }
        _ => bad_input!("cannot write in {}: {error}. Make it a writable folder, or use another.", out.display()),
    })
}

fn damaged(path: &Path) -> anyhow::Error {
    bad_input!("{} is damaged. Run any shard of the job again, which mends it and keeps the chunks.", path.display())
}

/// The files of these kinds. The folder may hold the user's own as well.
fn files(folder: &Path, kinds: &[&str]) -> io::Result<Vec<PathBuf>> {
    let is_ours = |path: &PathBuf| {
        let stem = path.file_stem().unwrap_or_default().to_string_lossy();
        path.extension().is_some_and(|extension| extension == "bin" || extension == "unfinished")
            && kinds.iter().any(|kind| stem.strip_prefix(kind).is_some_and(|number| number.parse::<usize>().is_ok()))
    };
    Ok(fs::read_dir(folder)?.filter_map(|entry| Some(entry.ok()?.path())).filter(is_ours).collect())
}

fn remove(folder: &Path, kinds: &[&str]) -> Result<()> {
    let remove = |path: &PathBuf| fs::remove_file(path).with_context(|| format!("cannot remove {}", path.display()));
    files(folder, kinds)?.iter().try_for_each(remove)
}
