//! A job's checkpoints, in the subfolder `checkpoints` of `--out`.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, BufReader, ErrorKind};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};

use super::device::Choice;
use super::identity::{another_job, check_replaceable, check_same, is_same, result_in};
use super::lock::Gate;
use super::manifest::{FORMAT, Manifest};
use super::sealed::{self, Label, UNFINISHED};
use super::{Finishing, Outcome, Plan, Resumable, Saving, Shard};
use crate::engine::{Engine, Monitor};
use crate::jobs::study::{RECORD, Run, distinct};
use crate::written::{CHECKPOINTS as FOLDER, MANIFEST, Written};
use crate::{bad_input, refuse};

const PLAN: &str = "plan.bin";
const CHUNK: &str = "chunk-";
const ATTACHMENT: &str = "piece-";
const STATE: &str = "state-";
const ALL: [&str; 5] = ["job", "plan", CHUNK, ATTACHMENT, STATE];
const MIXED_NUMERICS: &str =
    "Parts of this job were computed by versions of mbefit whose numerical methods differ, and were then combined.";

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
    /// Joins the job in `out`, or begins it there. Beginning settles the device, so it gives the engine too. A job
    /// that began under another hash, as in another version, keeps that hash, its chunks and its plan, which is given.
    pub(super) fn begin<P: Plan>(
        out: &Path,
        saving: &Saving,
        manifest: Manifest,
        plan: &P,
        choice: &Choice,
    ) -> Result<(Self, Option<P>, Option<Engine>)> {
        let (folder, overwrite) = (out.join(FOLDER), saving.overwrite);
        if !overwrite && !folder.exists() {
            check_replaceable(out, RECORD, &manifest.run)?;
        }
        check_own(&folder)?;
        let gate = enter(out)?;
        let earlier = Manifest::read(&folder).or_else(|error| if overwrite { Ok(None) } else { Err(error) })?;
        if let Some(earlier) = earlier.as_ref().filter(|_| !overwrite) {
            check_same(&earlier.run, &manifest.run, "the checkpoints", out)?;
        }
        let mut joined = earlier.filter(|earlier| {
            is_same(&earlier.run, &manifest.run) && !(overwrite && choice.contradicts(&earlier.run.device))
        });
        let mut saved_plan = None;
        if let Some(earlier) = joined.as_ref().filter(|earlier| earlier.run.job != manifest.run.job) {
            match plan_to_follow(&folder, earlier, &manifest, plan) {
                Ok(plan) => saved_plan = Some(plan),
                Err(_) if overwrite => joined = None,
                Err(why) => return Err(another_job("the checkpoints", out, &format!("{why:#}"))),
            }
        }
        let is_new = joined.is_none();
        let claim = gate.claim(saving.shard.unwrap_or(Shard::WHOLE), is_new, out)?;
        let mut manifest = joined.unwrap_or(manifest);
        let replaced = manifest.replaces.clone();
        manifest.check_result(out, overwrite)?;
        let mut store = Self::new(out, manifest, claim)?;
        if store.needs_attachments() {
            store.manifest.check_room(out, &files(&folder, &[ATTACHMENT])?)?;
        }

        let engine = is_new.then(|| choice.first()).transpose()?;
        if let Some(engine) = &engine {
            store.manifest.run.device = engine.name();
            if overwrite {
                remove(files(&folder, &[CHUNK, ATTACHMENT, STATE])?)?;
            }
        }
        if sealed::check(&folder, PLAN, store.job())?.is_err() {
            sealed::write_value(&folder, &store.label(PLAN.into(), String::new()), plan)?;
        }
        if is_new || replaced != store.manifest.replaces {
            store.manifest.write(&folder)?;
        }
        Ok((store, saved_plan, engine))
    }

    /// Takes up the job in `out`, to merge it.
    pub fn open(out: &Path, overwrite: bool) -> Result<Self> {
        Self::check_present(out)?;
        let (folder, gate) = (out.join(FOLDER), enter(out)?);
        let claim = gate.claim(Shard::WHOLE, true, out)?;
        let mut manifest = Manifest::read(&folder)?.ok_or_else(|| damaged(&folder.join(MANIFEST)))?;
        manifest.check_result(out, overwrite)?;
        Self::new(out, manifest, claim)
    }

    pub fn check_present(out: &Path) -> Result<()> {
        if !out.join(FOLDER).join(MANIFEST).exists() {
            refuse!("{} holds no checkpoints. Name the --out folder of a job that ran with --shard.", out.display());
        }
        Ok(())
    }

    /// The command of the job in `out`, if this version can merge it.
    pub fn command_in(out: &Path) -> Option<String> {
        let command = Manifest::read(&out.join(FOLDER)).ok()??.run.command;
        crate::jobs::merge::COMMANDS.contains(&&*command).then_some(command)
    }

    /// Refuses a folder whose job has yet to write its result.
    pub fn check_merged(out: &Path) -> Result<()> {
        match Manifest::read(&out.join(FOLDER)) {
            Ok(Some(manifest)) if manifest.is_unmerged(out)? => refuse!(
                "{0} holds the checkpoints of a `mbefit {1}` that is unfinished or unmerged. Name another --out, or \
                 first finish that job, with its own command or `mbefit merge {0}`.",
                out.display(),
                manifest.run.command
            ),
            _ => Ok(()),
        }
    }

    fn new(out: &Path, manifest: Manifest, claim: File) -> Result<Self> {
        let result = result_in(out, RECORD)?.filter(|bytes| Some(blake3::hash(bytes).to_string()) != manifest.replaces);
        let result = result.and_then(|bytes| serde_json::from_slice::<Run>(&bytes).ok());
        let is_finished = result.is_some_and(|result| result.job == manifest.run.job);
        let is_delivered =
            manifest.attached_bytes > 0 && is_finished && Written::in_folder(out).is_whole(&manifest.run.command);
        Ok(Self { out: out.into(), folder: out.join(FOLDER), manifest, is_delivered, _claim: claim })
    }

    /// The command that the job belongs to, which says what its [`Plan`] is.
    pub fn command(&self) -> &str {
        &self.manifest.run.command
    }

    pub fn plan<P: Plan>(&self) -> Result<P> {
        sealed::check(&self.folder, PLAN, self.job())?.map_err(|_| damaged(&self.folder.join(PLAN)))?;
        sealed::read_value(&self.folder.join(PLAN))
    }

    /// Makes the result, if every chunk is there.
    pub fn merge<P: Plan>(self, monitor: Arc<dyn Monitor>) -> Result<Outcome<P::Output>> {
        let labels = self.survey(Shard::WHOLE, &*monitor)?.to_merge(&self)?;
        let (plan, run) = (self.plan::<P>()?, self.manifest.run.clone());
        self.finish(&plan, run, &labels, monitor)
    }

    pub(super) fn finish<P: Plan>(
        self,
        plan: &P,
        run: Run,
        labels: &[Label],
        monitor: Arc<dyn Monitor>,
    ) -> Result<Outcome<P::Output>> {
        let run = self.record(run, labels, &*monitor);
        let chunks = (0..self.chunks()).map(|chunk| {
            monitor.check()?;
            sealed::read_value(&self.folder.join(chunk_name(chunk)))
        });
        let attachments = self.needs_attachments().then(|| Attachments { folder: self.folder.clone() });
        let result = plan.finish(Finishing { run, attachments, monitor: monitor.clone() }, pieces(chunks));
        Ok(Outcome { result: Some(result.with_context(|| self.all_saved())?), store: Some(self) })
    }

    /// The record of a result that is made from chunks with these labels.
    fn record(&self, run: Run, labels: &[Label], monitor: &dyn Monitor) -> Run {
        let devices = Vec::from_iter(BTreeSet::from_iter(labels.iter().map(|label| &*label.device)));
        let numerics = Vec::from_iter(BTreeSet::from_iter(labels.iter().map(|label| label.numerics)));
        // A job that began under another hash keeps its record with its plan, as it would in a merge.
        let run = if run.job == self.job() { run } else { self.manifest.run.clone() };
        let (began, mut run) =
            (&self.manifest.run, Run { device: devices.join(" and "), job: self.job().into(), ..run });
        if devices.len() > 1 {
            monitor.note(&format!("Chunks come from {}, so last digits may differ from one device's", run.device));
        }
        if numerics == began.numerics {
            (run.methods, run.approximations) = (began.methods.clone(), began.approximations.clone());
        } else {
            run.approximations = distinct(began.approximations.iter().chain(&run.approximations).cloned());
        }
        if numerics.len() > 1 {
            run.methods.push(MIXED_NUMERICS.into());
        }
        if numerics != [Run::NUMERICS] {
            monitor.note(&format!(
                "Some chunks were computed by another version of mbefit, whose numbers may differ; run.json lists the \
                 numerics. To compute all with this version, delete {} and run the job again",
                self.folder.display()
            ));
        }
        Run { numerics, ..run }
    }

    pub(super) fn publish(mut self, write: impl FnOnce(&Path) -> Result<()>) -> Result<()> {
        if !self.is_delivered {
            // Where there are no locks, another result may have come meanwhile.
            self.manifest.check_result(&self.out, false)?;
            write(&self.out).with_context(|| self.all_saved())?;
        }
        if self.manifest.replaces.take().is_some() {
            self.manifest.write(&self.folder)?;
        }
        remove(files(&self.folder, &[ATTACHMENT, STATE])?)?;
        remove(
            files(&self.folder, &ALL)?.into_iter().filter(|path| path.extension().is_some_and(|end| end == UNFINISHED)),
        )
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
        Label { format: FORMAT, job: self.job().into(), name, device, failed: false, numerics: Run::NUMERICS }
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

pub(super) fn state_name(piece: usize) -> String {
    format!("{STATE}{piece:04}.bin")
}

/// The pieces of these chunks, one by one.
pub(super) fn pieces<T>(chunks: impl Iterator<Item = Result<Vec<T>>>) -> impl Iterator<Item = Result<T>> {
    chunks.flat_map(|chunk| chunk.map_or_else(|error| vec![Err(error)], |chunk| chunk.into_iter().map(Ok).collect()))
}

/// The saved plan of an `earlier` run of the same job, if this version can go on with it.
fn plan_to_follow<P: Plan>(folder: &Path, earlier: &Manifest, now: &Manifest, plan: &P) -> Result<P> {
    ensure!(
        sealed::check(folder, PLAN, &earlier.run.job)?.is_ok(),
        "another version began it, and its {PLAN} is damaged"
    );
    let saved: P = sealed::read_value(&folder.join(PLAN))?;
    let [was, is] = [&saved, plan].map(|plan| plan.models().join(", "));
    ensure!(P::IS_SELF_CONTAINED || was == is, "its models were {was} and are now {is}");
    let [was, is] = [earlier, now].map(Manifest::pieces);
    ensure!(P::IS_SELF_CONTAINED || was == is, "it had {was} subjects and now has {is}");
    Ok(saved)
}

/// Refuses a `checkpoints` in which the user, or another program, has files of the names that a job needs.
fn check_own(folder: &Path) -> Result<()> {
    let mut found = files(folder, &ALL).unwrap_or_default();
    found.retain(|path| path.extension().is_some_and(|end| end != UNFINISHED));
    match found.first() {
        Some(path) if !found.iter().any(|path| sealed::looks_own(path)) => refuse!(
            "{} was not written by mbefit, and the job's checkpoints would replace it. Name another --out, or move it away.",
            path.display()
        ),
        _ => Ok(()),
    }
}

fn enter(out: &Path) -> Result<Gate> {
    Gate::enter(&out.join(FOLDER)).map_err(|error| cannot_write_in(&out.join(FOLDER), &error))
}

pub fn cannot_write_in(folder: &Path, error: &io::Error) -> anyhow::Error {
    // The kind, because the error's own text may name a temporary file.
    let (folder, kind) = (folder.display(), error.kind());
    match kind {
        ErrorKind::StorageFull | ErrorKind::QuotaExceeded => {
            anyhow::anyhow!("cannot write in {folder}: {kind}. Make room, or name another --out.")
        }
        _ => bad_input!("cannot write in {folder}: {kind}. Make it a writable folder, or name another --out."),
    }
}

fn damaged(path: &Path) -> anyhow::Error {
    bad_input!("{} is damaged. Run any shard of the job again, which mends it and keeps the chunks.", path.display())
}

/// The files of these kinds. The folder may hold the user's own as well.
fn files(folder: &Path, kinds: &[&str]) -> io::Result<Vec<PathBuf>> {
    let is_ours = |path: &PathBuf| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let (stem, rest) = name.split_once('.').unwrap_or_default();
        let is_numbered = |kind: &str| stem.strip_prefix(kind).is_some_and(|number| number.parse::<usize>().is_ok());
        (rest == if stem == "job" { "json" } else { "bin" } || rest.ends_with(UNFINISHED))
            && kinds.iter().any(|kind| if kind.ends_with('-') { is_numbered(kind) } else { stem == *kind })
    };
    Ok(fs::read_dir(folder)?.filter_map(|entry| Some(entry.ok()?.path())).filter(is_ours).collect())
}

fn remove(files: impl IntoIterator<Item = PathBuf>) -> Result<()> {
    files
        .into_iter()
        .try_for_each(|path| fs::remove_file(&path).with_context(|| format!("cannot remove {}", path.display())))
}
