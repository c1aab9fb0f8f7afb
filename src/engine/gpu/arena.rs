//! Lays subjects and traces out in the device's buffers, and has the traces made.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::layout::{self, Job, Launch, Step};
use super::runner::{Runner, Slot};
use crate::engine::Monitor;
use crate::engine::cpu::Cpu;
use crate::engine::lattice::{STENCIL, Stencil};
use crate::engine::tile::{Backend, Source};
use crate::model::{Resolution, Series, Shader, ShaderJob, Trace, WORKGROUP};
use crate::shader;

pub static BLEND: Shader =
    shader!("blend", WORKGROUP, "common/expert.wgsl", "common/workgroup.wgsl", "common/blend.wgsl");

/// Where each source and its subject lie on the device.
pub struct Arena {
    /// For each source, the place of its subject's first step and of its trace.
    pub places: Vec<(u32, u32)>,
    pub trace_words: usize,
}

/// The words of a trace on the device, where steps are not padded.
pub fn trace_words(series: &Series) -> usize {
    series.steps.len() * (series.options + 1)
}

#[derive(Default)]
struct Builder<'a> {
    subjects: Vec<&'a Series>,
    step_count: usize,
    trace_words: usize,
    state_words: usize,
    constants: Vec<u32>,
    /// The place of each subject, uploaded trace and shared table, by its address.
    known: HashMap<*const (), u32>,
    uploads: Vec<(u32, &'a Series, Arc<Trace>)>,
    /// Tables are kept alive so that no address is used twice.
    tables: Vec<Arc<[f32]>>,
    jobs: Vec<(&'static Shader, Vec<Job>)>,
}

impl Arena {
    /// Leaves every source's trace in the device's memory. `constants` are put at the start of that buffer.
    pub fn fill(
        runner: &mut Runner,
        sources: &[(&Series, &Source)],
        constants: &[f32],
        resolution: Resolution,
        monitor: &dyn Monitor,
    ) -> Result<Self> {
        let shader_jobs = sources.par_iter().map(|(series, source)| match source {
            Source::Filter(one) => one.expert.shader_jobs(series, one.parameters(), resolution),
            _ => Vec::new(),
        });
        let shader_jobs: Vec<Vec<ShaderJob>> = shader_jobs.collect();
        let without_shader = sources.iter().zip(&shader_jobs).filter_map(|(&(series, source), jobs)| match source {
            Source::Filter(one) if jobs.is_empty() => Some((series, *one)),
            _ => None,
        });
        let mut from_cpu = Cpu.traces(&without_shader.collect::<Vec<_>>(), resolution, monitor)?.into_iter();

        let mut builder = Builder { constants: bytemuck::cast_slice(constants).to_vec(), ..Builder::default() };
        let mut places = Vec::with_capacity(sources.len());
        for (&(series, source), jobs) in sources.iter().zip(shader_jobs) {
            let first_step = builder.subject(series);
            let trace = match source {
                Source::Held(trace) => builder.upload(series, trace),
                Source::Filter(_) if jobs.is_empty() => {
                    builder.upload(series, &Arc::new(from_cpu.next().expect("it was asked for")))
                }
                Source::Filter(_) => builder.filter(series, first_step, jobs),
                Source::Blend(parts, weights) => builder.blend(series, first_step, parts, weights),
            };
            places.push((first_step, trace));
        }
        builder.run(runner, monitor)?;
        Ok(Self { places, trace_words: builder.trace_words })
    }
}

impl<'a> Builder<'a> {
    fn subject(&mut self, series: &'a Series) -> u32 {
        *self.known.entry(std::ptr::from_ref(series).cast()).or_insert_with(|| {
            self.subjects.push(series);
            take(&mut self.step_count, series.steps.len())
        })
    }

    fn upload(&mut self, series: &'a Series, trace: &Arc<Trace>) -> u32 {
        *self.known.entry(Arc::as_ptr(trace).cast()).or_insert_with(|| {
            let place = take(&mut self.trace_words, trace_words(series));
            self.uploads.push((place, series, trace.clone()));
            place
        })
    }

    fn filter(&mut self, series: &Series, first_step: u32, jobs: Vec<ShaderJob>) -> u32 {
        let trace = take(&mut self.trace_words, trace_words(series));
        for job in jobs {
            let table = job.table.map_or(0, |table| {
                *self.known.entry(Arc::as_ptr(&table).cast()).or_insert_with(|| {
                    self.constants.extend(table.iter().map(|value| value.to_bits()));
                    self.tables.push(table.clone());
                    (self.constants.len() - table.len()) as u32
                })
            });
            let constants = self.constants(job.constants.iter().map(|value| value.to_bits()));
            let whole =
                Job { parameters: job.parameters, table, constants, ..Job::new(series, first_step, trace, job.lever) };
            self.queue(job.shader, job.state, whole);
        }
        trace
    }

    /// A blend's table is the places of its parts, and its constants are their weights.
    fn blend(&mut self, series: &'a Series, first_step: u32, parts: &Arc<Stencil>, weights: &[f64; STENCIL]) -> u32 {
        let address = Arc::as_ptr(parts).cast();
        let table = self.known.get(&address).copied().unwrap_or_else(|| {
            let places = parts.each_ref().map(|part| self.upload(series, part));
            let table = self.constants(places);
            *self.known.entry(address).or_insert(table)
        });
        let trace = take(&mut self.trace_words, trace_words(series));
        let constants = self.constants(weights.map(|weight| (weight as f32).to_bits()));
        self.queue(&BLEND, 0, Job { table, constants, ..Job::new(series, first_step, trace, 0) });
        trace
    }

    fn constants(&mut self, words: impl IntoIterator<Item = u32>) -> u32 {
        let place = self.constants.len() as u32;
        self.constants.extend(words);
        place
    }

    /// Adds a job, with room for its cursor and this many words of state.
    fn queue(&mut self, shader: &'static Shader, state: usize, job: Job) {
        let cursor = take(&mut self.state_words, 1 + state);
        let job = Job { cursor, state: cursor.wrapping_add(1), ..job };
        match self.jobs.iter_mut().find(|(known, _)| known.name == shader.name) {
            Some((_, jobs)) => jobs.push(job),
            None => self.jobs.push((shader, vec![job])),
        }
    }

    fn run(&self, runner: &mut Runner, monitor: &dyn Monitor) -> Result<()> {
        runner.clear(Slot::Traces, self.trace_words)?;
        runner.clear(Slot::State, self.state_words)?;
        runner.write(Slot::Constants, &self.constants)?;
        let steps: Vec<Vec<Step>> = self.subjects.par_iter().map(|series| layout::steps_of(series)).collect();
        runner.write(Slot::Steps, &steps.concat())?;
        let narrowed = self.uploads.par_iter().map(|(_, series, trace)| {
            let row = |step| (0..=series.options).map(move |channel| trace.get(step, channel) as f32);
            (0..series.steps.len()).flat_map(row).collect::<Vec<f32>>()
        });
        for ((place, ..), words) in self.uploads.iter().zip(narrowed.collect::<Vec<_>>()) {
            runner.write_at(Slot::Traces, *place as usize, &words);
        }
        for (shader, jobs) in &self.jobs {
            runner.write(Slot::Jobs, jobs)?;
            runner.run(shader, jobs.len(), Launch::default(), monitor)?;
        }
        Ok(())
    }
}

/// Takes `count` more of something, and returns where they start. A place that overflows is in a buffer that is refused.
fn take(used: &mut usize, count: usize) -> u32 {
    *used += count;
    (*used - count) as u32
}
