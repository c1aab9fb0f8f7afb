//! Long jobs that save their work as they go, resume, and spread over machines.
//!
//! A [`Job`] is a numbered list of pieces. Runs of pieces form chunks, which depend on the job alone; a chunk is what
//! is saved and what a shard takes. The job's [`Plan`] makes its result from the pieces in order, so the result is the
//! same however they came to be computed.

mod device;
mod identity;
mod layout;
mod lock;
mod manifest;
mod sealed;
mod shard;
mod state;
mod store;
mod survey;
mod work;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
pub use identity::{check_replaceable, check_same, record_in};
pub use layout::{Size, chunk_seconds, seconds};
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use shard::Shard;
pub use state::State;
pub use store::{Attachments, Store, cannot_write_in};
pub use work::Work;

use self::manifest::Manifest;
use super::study::Run;
use crate::engine::{Engine, Hardware, Load, Monitor};
use crate::refuse;

/// Where a long job saves its work, and which part of it this run does.
#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Saving and resuming")]
pub struct Saving {
    /// The folder for the results, and for the checkpoints from which the same command resumes; without it the
    /// results are only printed
    #[arg(long, value_name = "DIR")]
    pub out: Option<PathBuf>,
    /// Do only part I of N, counting from 0, for `mbefit merge` to put together; `slurm` takes both from a job array
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,
    /// Replace another job's result in the folder, once this one's is complete
    #[arg(long)]
    pub overwrite: bool,
}

/// All that it takes to make a job's result from its pieces. It is saved beside them, so `merge` needs no data.
pub trait Plan: Serialize + DeserializeOwned {
    type Piece: Serialize + DeserializeOwned + Send;
    type Output;

    /// Whether pieces are computed from [`Work::plan`] alone. A saved plan can then be followed, however this version
    /// would have cut the job.
    const IS_SELF_CONTAINED: bool = false;

    /// The models that each piece holds, which must be the same in saved pieces and new ones.
    fn models(&self) -> Vec<&str>;

    /// Whether the piece holds a failure, which a resumed job tries again.
    fn has_failed(_piece: &Self::Piece) -> bool {
        false
    }

    fn finish(&self, finishing: Finishing, pieces: impl Iterator<Item = Result<Self::Piece>>) -> Result<Self::Output>;
}

/// What a [`Plan`] is given beside the pieces.
pub struct Finishing {
    pub run: Run,
    pub attachments: Option<Attachments>,
    pub monitor: Arc<dyn Monitor>,
}

/// Computes the pieces with these numbers. None may depend on which others are asked for with it.
pub type Compute<'a, P> = &'a dyn Fn(&Work<P>, &[usize]) -> Result<Vec<<P as Plan>::Piece>>;

pub struct Job<'a, P: Plan> {
    pub plan: &'a P,
    /// The record of the job, but for its device and identity.
    pub run: Run,
    /// A [`digest`] of whatever the pieces depend on that neither the plan nor the settings hold, such as the data.
    pub content: String,
    pub hardware: &'a Hardware,
    pub load: Load,
    pub sizes: Vec<Size>,
    /// The seconds of one core that are worth computing in one call, where that is more than a chunk.
    pub seconds_at_once: fn(&Engine) -> f64,
    pub compute: Compute<'a, P>,
}

/// How a run ended. It keeps other runs out of the folder until it is published or dropped.
pub struct Outcome<T> {
    /// A shard has none.
    result: Option<T>,
    store: Option<Store>,
}

/// The context of an error that cut a saved job short.
#[derive(Debug)]
pub struct Resumable {
    pub saved: usize,
    pub chunks: usize,
    pub folder: PathBuf,
}

impl fmt::Display for Resumable {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { saved, chunks, folder } = self;
        let folder = folder.display();
        write!(formatter, "Chunks saved in {folder}: {saved} of {chunks}. Run the same command again to resume")
    }
}

/// A BLAKE3 hash of `value`.
pub fn digest(value: &impl Serialize) -> Result<String> {
    let mut hasher = std::io::BufWriter::new(blake3::Hasher::new());
    ciborium::into_writer(value, &mut hasher)?;
    Ok(hasher.into_inner().map_err(|error| error.into_error())?.finalize().to_string())
}

impl Saving {
    /// Whether the folder holds this job, as the first release began it.
    pub fn continues_first_release(&self, run: &Run) -> bool {
        let begun = self.out.as_ref().and_then(|out| Manifest::read(&out.join(crate::written::CHECKPOINTS)).ok()?);
        begun.is_some_and(|begun| begun.run.numerics == [Run::FIRST_NUMERICS] && identity::is_same(&begun.run, run))
    }
}

impl<P: Plan> Job<'_, P> {
    pub fn run(mut self, saving: &Saving, monitor: Arc<dyn Monitor>) -> Result<Outcome<P::Output>> {
        let chunks = layout::chunks(&self.sizes);
        let identity = digest(&(identity::essentials(&self.run), &self.content, self.plan, &chunks))?;
        self.run.job = identity;
        let Some(out) = &saving.out else {
            if saving.shard.is_some() {
                refuse!("--shard needs --out: name the folder that all shards share");
            }
            return Ok(Outcome { result: Some(self.run_in_memory(&chunks, monitor)?), store: None });
        };

        let shard = saving.shard.unwrap_or(Shard::WHOLE);
        let manifest = Manifest::new(self.run.clone(), chunks, &self.sizes);
        let choice = device::Choice { hardware: self.hardware, load: self.load, turn: shard.index, monitor: &monitor };
        let (store, saved_plan, engine) = Store::begin(out, saving, manifest, self.plan, &choice)?;
        let plan = saved_plan.as_ref().unwrap_or(self.plan);
        let survey = store.survey(shard, &*monitor)?;
        let (mut labels, pending) = survey.to_resume(&store, saving.overwrite, &*monitor)?;
        if !pending.is_empty() {
            let engine = engine.map_or_else(|| choice.after(store.first_device()), Ok)?;
            self.compute_and_save(plan, &store, &engine, shard, &pending)?;
            labels.push(store.label(String::new(), engine.name()));
        } else if let Some(device) =
            labels.first().map(|label| &label.device).filter(|device| choice.contradicts(device))
        {
            monitor.note(&format!("They were computed on {device}. To compute them on this device, add --overwrite"));
        }
        if saving.shard.is_some() {
            let (out, taken) = (out.display(), shard.chunks(store.chunks()).count());
            monitor.note(&format!(
                "Shard {shard} is done, with {taken} of the job's {} chunks. Once all shards are, run: mbefit merge {out}",
                store.chunks()
            ));
            return Ok(Outcome { result: None, store: None });
        }
        store.finish(plan, self.run, &labels, monitor)
    }
}

impl<T> Outcome<T> {
    pub fn map<U>(self, convert: impl FnOnce(T) -> U) -> Outcome<U> {
        Outcome { result: self.result.map(convert), store: self.store }
    }

    /// As [`Outcome::map`], for what borrows from the result. The folder passes to the new outcome.
    pub fn lend<'a, U>(&'a mut self, convert: impl FnOnce(&'a T) -> U) -> Outcome<U> {
        Outcome { result: self.result.as_ref().map(convert), store: self.store.take() }
    }

    /// The result, which `write` first puts in the job's folder if it has one. A shard has no result.
    pub fn publish(self, write: impl FnOnce(&T, &Path) -> Result<()>) -> Result<Option<T>> {
        if let (Some(result), Some(store)) = (&self.result, self.store) {
            store.publish(|folder| write(result, folder))?;
        }
        Ok(self.result)
    }

    /// The result of a job that ran with [`Saving::default`].
    pub(super) fn unsaved(self) -> T {
        self.result.expect("only a shard has no result")
    }
}
