//! The f32 backend, and the only user of wgpu.

mod adapter;
mod arena;
mod layout;
mod runner;
mod scoring;

use std::ops::Range;
use std::sync::Mutex;
use std::sync::atomic::{AtomicUsize, Ordering};

pub use adapter::{Adapter, adapters, in_turn};
use anyhow::Result;

use self::arena::{Arena, trace_words};
use self::runner::{Runner, Slot, TooLarge};
use super::cpu::Cpu;
use super::tile::{Backend, CrossTile, Filtering, Setting, Source, Tile};
use super::{Folded, Monitor};
use crate::math::newton::Solution;
use crate::model::{Resolution, Series, Shader, Trace, catalogue, rules};

/// Faults to inject, to show that none of them gives a wrong number.
#[derive(Clone, Copy, Default)]
pub struct Faults {
    /// Text to replace in every shader.
    pub edit: Option<(&'static str, &'static str)>,
    /// Bytes beyond which a buffer cannot be had.
    pub memory: Option<usize>,
    /// The loop iterations that every dispatch allows.
    pub budget: Option<u32>,
}

pub struct Gpu {
    adapter: Adapter,
    runner: Mutex<Runner>,
    /// Words of traces or scores in one batch. It shrinks when memory runs out.
    batch_words: AtomicUsize,
}

impl std::fmt::Debug for Gpu {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}", self.adapter)
    }
}

/// The whole text of a shader.
pub fn source(shader: &Shader) -> String {
    [&[include_str!("../../../shaders/common/kernel.wgsl")], shader.sources].concat().join("\n")
}

/// Every shader that the engine can run.
pub fn shaders() -> Vec<&'static Shader> {
    let mut shaders = vec![&arena::BLEND, &scoring::FOLD, &rules::plane::SHADER];
    for model in catalogue::forms() {
        shaders.push(model.rule.shader());
        shaders.extend(model.experts.iter().flat_map(|expert| expert.shaders()));
    }
    shaders.sort_by_key(|shader| shader.name);
    shaders.dedup_by_key(|shader| shader.name);
    shaders
}

impl Gpu {
    pub fn open(adapter: Adapter) -> Result<Self> {
        Self::with_faults(adapter, Faults::default())
    }

    pub fn with_faults(adapter: Adapter, faults: Faults) -> Result<Self> {
        let runner = Runner::open(&adapter, faults)?;
        Ok(Self { adapter, batch_words: AtomicUsize::new(runner.buffer_bytes / 4), runner: Mutex::new(runner) })
    }

    pub fn adapter(&self) -> &Adapter {
        &self.adapter
    }

    /// Does what a driver's reset does.
    pub fn lose_device(&self) {
        self.runner.lock().expect("the runner catches panics").lose_device();
    }

    /// Runs `work` on consecutive ranges of units, each as long as memory allows.
    fn in_batches(&self, words: &[usize], mut work: impl FnMut(&mut Runner, Range<usize>) -> Result<()>) -> Result<()> {
        let mut runner = self.runner.lock().expect("the runner catches panics");
        let mut first = 0;
        while first < words.len() {
            let (most, mut total) = (self.batch_words.load(Ordering::Relaxed), 0);
            let fitting = words[first..].iter().take_while(|&&words| {
                total += words;
                total <= most
            });
            let end = first + fitting.count().max(1);
            match runner.guarded(|runner| work(runner, first..end)) {
                Err(error) if error.is::<TooLarge>() && end > first + 1 => {
                    self.batch_words.store(words[first..end].iter().sum::<usize>() / 2, Ordering::Relaxed);
                }
                outcome => first = outcome.map(|()| end)?,
            }
        }
        Ok(())
    }
}

/// Whether f32 can hold the rule's parameters, their squares and their sums over a subject.
fn fits_f32(setting: &Setting) -> bool {
    setting
        .limits
        .low
        .iter()
        .chain(&setting.limits.high)
        .all(|&value| value == 0.0 || (1e-12..1e12).contains(&value.abs()))
}

impl Backend for Gpu {
    fn traces(
        &self,
        requests: &[(&Series, Filtering)],
        resolution: Resolution,
        monitor: &dyn Monitor,
    ) -> Result<Vec<Trace>> {
        let filters: Vec<_> = requests.iter().map(|&(_, filtering)| Source::Filter(filtering)).collect();
        let sources: Vec<_> = requests.iter().map(|&(series, _)| series).zip(&filters).collect();
        // A quarter of a batch, since the host holds each word three times over.
        let words: Vec<_> = requests.iter().map(|(series, _)| 4 * trace_words(series)).collect();
        let mut traces = Vec::with_capacity(requests.len());
        self.in_batches(&words, |runner, batch| {
            let arena = Arena::fill(runner, &sources[batch.clone()], &[], resolution, monitor)?;
            let words: Vec<f32> = runner.read(Slot::Traces, arena.trace_words)?;
            for (&(series, _), &(_, place)) in sources[batch].iter().zip(&arena.places) {
                let mut trace = Trace::zeros(series);
                for (step, row) in words[place as usize..][..trace_words(series)].chunks(series.options + 1).enumerate()
                {
                    row.iter().enumerate().for_each(|(channel, &value)| trace.set(step, channel, value.into()));
                }
                traces.push(trace);
            }
            Ok(())
        })?;
        Ok(traces)
    }

    fn score(&self, tiles: &[Tile], resolution: Resolution, monitor: &dyn Monitor) -> Result<Vec<Solution>> {
        let words = |tile: &Tile| tile.sources.len() * trace_words(tile.series) + tile.items.len() * layout::RULE_STATE;
        let fits = |tile: &Tile| tile.items.iter().all(|item| fits_f32(&item.setting));
        let mut solutions = Vec::new();
        for tiles in tiles.chunk_by(|one, next| fits(one) == fits(next)) {
            if !fits(&tiles[0]) {
                solutions.extend(Cpu.score(tiles, resolution, monitor)?);
                continue;
            }
            self.in_batches(&tiles.iter().map(words).collect::<Vec<_>>(), |runner, batch| {
                solutions.extend(scoring::score(runner, &tiles[batch], resolution, monitor)?);
                Ok(())
            })?;
        }
        Ok(solutions)
    }

    fn cross(&self, tile: CrossTile, resolution: Resolution, monitor: &dyn Monitor) -> Result<Folded> {
        if !(tile.settings.iter().all(fits_f32)
            && tile.plane.is_none_or(|plane| plane.phis.iter().all(|phi| phi.abs() < 1e12)))
        {
            return Cpu.cross(tile, resolution, monitor);
        }
        let words = trace_words(tile.series).max(scoring::state_per_streamed(&tile));
        let mut folded = Folded::default();
        self.in_batches(&vec![words; tile.streamed.len()], |runner, batch| {
            folded.append(scoring::cross(
                runner,
                CrossTile { streamed: &tile.streamed[batch], ..tile },
                resolution,
                monitor,
            )?);
            Ok(())
        })?;
        Ok(folded)
    }
}
