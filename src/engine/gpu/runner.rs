//! Runs kernels to completion in short dispatches, and turns every failure of the device into an error.

use std::collections::HashMap;
use std::fmt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock, mpsc};
use std::time::Instant;

use anyhow::{Context, Result, anyhow, bail, ensure};
use bytemuck::Pod;
use wgpu::BufferUsages as Usage;

use super::layout::{Account, Launch};
use super::{Adapter, Faults, source};
use crate::engine::Monitor;
use crate::model::{Shader, WORKGROUP};

/// Far under the two seconds after which Windows and amdgpu kill a dispatch.
const DISPATCH_SECONDS: f64 = 0.05;
/// Iterations times threads that a kernel is given until its pace has been measured.
const FIRST_ALLOWANCE: f64 = (1 << 24) as f64;
/// Lavapipe ends a thread's loops after 65,535 iterations in all, and a job may overshoot its budget.
const SOFTWARE_BUDGET: u32 = 16_000;
const HARDWARE_BUDGET: u32 = 100_000;
const LEAST_BUDGET: f64 = 512.0;
const MOST_WORKGROUPS: usize = 65_535;

/// The buffers, in the order of their bindings.
#[derive(Clone, Copy)]
pub enum Slot {
    Launch,
    Steps,
    Jobs,
    Constants,
    Traces,
    State,
    Results,
    Account,
    /// Not bound: results pass through it to the host.
    Staging,
}

const BINDINGS: usize = 8;

/// The work does not fit the device's memory, and may in smaller pieces.
#[derive(Debug)]
pub struct TooLarge;

impl fmt::Display for TooLarge {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("the GPU has too little free memory for this subject: free some, or use --device cpu")
    }
}

impl std::error::Error for TooLarge {}

struct Kernel {
    pipeline: wgpu::ComputePipeline,
    /// Iterations times threads that take about [`DISPATCH_SECONDS`].
    allowance: f64,
}

pub struct Runner {
    device: wgpu::Device,
    queue: wgpu::Queue,
    layout: wgpu::BindGroupLayout,
    buffers: [Option<wgpu::Buffer>; BINDINGS + 1],
    kernels: HashMap<&'static str, Kernel>,
    /// The first thing that went wrong with the device. Nothing is trusted after it.
    failure: Arc<OnceLock<String>>,
    most_budget: u32,
    faults: Faults,
    /// The size of the largest buffer.
    pub buffer_bytes: usize,
}

impl Runner {
    pub fn open(adapter: &Adapter, faults: Faults) -> Result<Self> {
        /// With this the buffers together stay under 2 GiB.
        const BUFFER_BYTES: u64 = 256 << 20;
        let available = adapter.handle.limits();
        let buffer_bytes = BUFFER_BYTES.min(available.max_storage_buffer_binding_size).min(available.max_buffer_size);
        let required_limits = wgpu::Limits {
            max_storage_buffer_binding_size: buffer_bytes,
            max_buffer_size: buffer_bytes,
            ..Default::default()
        };
        let descriptor = wgpu::DeviceDescriptor {
            required_limits: required_limits.or_worse_values_from(&available),
            memory_hints: wgpu::MemoryHints::MemoryUsage,
            ..Default::default()
        };
        let (device, queue) = pollster::block_on(adapter.handle.request_device(&descriptor))
            .with_context(|| format!("cannot open {adapter}: update its driver, or use --device cpu"))?;
        let failure = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (failure.clone(), failure.clone());
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| _ = on_error.set(error.to_string())));
        device.set_device_lost_callback(move |_, message| _ = on_loss.set(format!("the device was lost. {message}")));
        let entries: [_; BINDINGS] = std::array::from_fn(|binding| {
            let ty = match binding {
                0 => wgpu::BufferBindingType::Uniform,
                _ => wgpu::BufferBindingType::Storage { read_only: binding < Slot::Traces as usize },
            };
            let ty = wgpu::BindingType::Buffer { ty, has_dynamic_offset: false, min_binding_size: None };
            wgpu::BindGroupLayoutEntry {
                binding: binding as u32,
                visibility: wgpu::ShaderStages::COMPUTE,
                ty,
                count: None,
            }
        });
        Ok(Self {
            layout: device
                .create_bind_group_layout(&wgpu::BindGroupLayoutDescriptor { label: None, entries: &entries }),
            device,
            queue,
            buffers: Default::default(),
            kernels: HashMap::new(),
            failure,
            most_budget: if adapter.is_software() { SOFTWARE_BUDGET } else { HARDWARE_BUDGET },
            faults,
            buffer_bytes: buffer_bytes as usize,
        })
    }

    /// Runs `work`, and fails if the device did meanwhile. wgpu panics on some calls to a lost device.
    pub fn guarded<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let outcome = match self.failure.get() {
            None => catch_unwind(AssertUnwindSafe(|| work(self))),
            Some(_) => Ok(Err(anyhow!("the GPU failed earlier"))),
        };
        if outcome.is_err() {
            _ = self.failure.set("the driver stopped answering".into());
        }
        match (self.failure.get(), outcome) {
            (None, Ok(result)) => result,
            (failure, _) => {
                bail!(
                    "the GPU failed: {}\nRun the command again, or use --device cpu",
                    failure.map_or("", |text| text.trim())
                )
            }
        }
    }

    pub fn lose_device(&self) {
        self.device.destroy();
    }

    fn buffer(&self, slot: Slot) -> &wgpu::Buffer {
        self.buffers[slot as usize].as_ref().expect("buffers are reserved before they are used")
    }

    /// Makes a buffer at least this long. Growing it loses what it held.
    pub fn reserve(&mut self, slot: Slot, bytes: usize) -> Result<()> {
        if self.buffers[slot as usize].as_ref().is_some_and(|buffer| buffer.size() >= bytes as u64) {
            return Ok(());
        }
        ensure!(bytes <= self.buffer_bytes.min(self.faults.memory.unwrap_or(usize::MAX)), TooLarge);
        let usage = match slot {
            Slot::Launch => Usage::UNIFORM | Usage::COPY_DST,
            Slot::Staging => Usage::MAP_READ | Usage::COPY_DST,
            _ => Usage::STORAGE | Usage::COPY_DST | Usage::COPY_SRC,
        };
        self.buffers[slot as usize].take().inspect(wgpu::Buffer::destroy);
        let size = (bytes + bytes / 4).next_multiple_of(1024).clamp(1024, self.buffer_bytes) as u64;
        let scope = self.device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
        let buffer =
            self.device.create_buffer(&wgpu::BufferDescriptor { label: None, size, usage, mapped_at_creation: false });
        if pollster::block_on(scope.pop()).is_some() {
            self.buffers = Default::default();
            bail!(TooLarge);
        }
        self.buffers[slot as usize] = Some(buffer);
        Ok(())
    }

    /// Writes within a buffer that has been reserved.
    pub fn write_at<T: Pod>(&self, slot: Slot, index: usize, data: &[T]) {
        self.queue.write_buffer(self.buffer(slot), (index * size_of::<T>()) as u64, bytemuck::cast_slice(data));
    }

    pub fn write<T: Pod>(&mut self, slot: Slot, data: &[T]) -> Result<()> {
        self.reserve(slot, size_of_val(data))?;
        self.write_at(slot, 0, data);
        Ok(())
    }

    /// Makes a buffer begin with this many zero words.
    pub fn clear(&mut self, slot: Slot, words: usize) -> Result<()> {
        self.reserve(slot, 4 * words)?;
        let mut encoder = self.device.create_command_encoder(&Default::default());
        encoder.clear_buffer(self.buffer(slot), 0, Some(4 * words as u64));
        self.queue.submit([encoder.finish()]);
        Ok(())
    }

    pub fn read<T: Pod>(&mut self, slot: Slot, count: usize) -> Result<Vec<T>> {
        self.finish(self.device.create_command_encoder(&Default::default()), slot, count)
    }

    /// Submits the commands, and reads the start of a buffer once they are done.
    fn finish<T: Pod>(&mut self, mut encoder: wgpu::CommandEncoder, slot: Slot, count: usize) -> Result<Vec<T>> {
        let bytes = count * size_of::<T>();
        self.reserve(Slot::Staging, bytes)?;
        let staging = self.buffer(Slot::Staging);
        encoder.copy_buffer_to_buffer(self.buffer(slot), 0, staging, 0, bytes as u64);
        self.queue.submit([encoder.finish()]);
        let (sender, receiver) = mpsc::channel();
        staging.map_async(wgpu::MapMode::Read, ..bytes as u64, move |mapped| _ = sender.send(mapped));
        self.device.poll(wgpu::PollType::wait_indefinitely())?;
        receiver.try_recv().context("the GPU returned no results")??;
        let data = bytemuck::try_cast_slice(&staging.get_mapped_range(..bytes as u64)?[..]).map(<[T]>::to_vec);
        staging.unmap();
        data.map_err(|error| anyhow!("the GPU's results cannot be read: {error}"))
    }

    fn compile(&self, shader: &Shader) -> Kernel {
        let code = self.faults.edit.map_or_else(|| source(shader), |(from, to)| source(shader).replace(from, to));
        let descriptor =
            wgpu::ShaderModuleDescriptor { label: Some(shader.name), source: wgpu::ShaderSource::Wgsl(code.into()) };
        let checks = wgpu::ShaderRuntimeChecks { force_loop_bounding: false, ..wgpu::ShaderRuntimeChecks::checked() };
        // SAFETY: every loop of every shader ends. The counters that wgpu would add keep compilers from unrolling.
        let module = unsafe { self.device.create_shader_module_trusted(descriptor, checks) };
        let layout = wgpu::PipelineLayoutDescriptor {
            label: None,
            bind_group_layouts: &[Some(&self.layout)],
            immediate_size: 0,
        };
        let pipeline = self.device.create_compute_pipeline(&wgpu::ComputePipelineDescriptor {
            label: Some(shader.name),
            layout: Some(&self.device.create_pipeline_layout(&layout)),
            module: &module,
            entry_point: Some("main"),
            compilation_options: Default::default(),
            cache: None,
        });
        Kernel { pipeline, allowance: FIRST_ALLOWANCE }
    }

    /// Dispatches `jobs` jobs until every one has finished.
    pub fn run(&mut self, shader: &'static Shader, jobs: usize, launch: Launch, monitor: &dyn Monitor) -> Result<()> {
        if !self.kernels.contains_key(shader.name) {
            let kernel = self.compile(shader);
            self.kernels.insert(shader.name, kernel);
        }
        use Slot::*;
        for slot in [Launch, Steps, Jobs, Constants, Traces, State, Results, Account] {
            self.reserve(slot, 128)?;
        }
        let entries: Vec<_> = (0..).zip(self.buffers[..BINDINGS].iter().flatten()).collect();
        let entries: Vec<_> = (entries.into_iter())
            .map(|(binding, buffer)| wgpu::BindGroupEntry { binding, resource: buffer.as_entire_binding() })
            .collect();
        let bindings = self.device.create_bind_group(&wgpu::BindGroupDescriptor {
            label: None,
            layout: &self.layout,
            entries: &entries,
        });
        let mut first = 0;
        while first < jobs {
            let affordable = (self.kernels[shader.name].allowance / LEAST_BUDGET) as usize;
            let count =
                (affordable.clamp(WORKGROUP, MOST_WORKGROUPS * WORKGROUP) / shader.threads_per_job).min(jobs - first);
            let launch =
                super::layout::Launch { first_job: first as u32, end_job: (first + count) as u32, canary: 3, ..launch };
            let mut unfinished = count;
            while unfinished > 0 {
                monitor.check()?;
                unfinished = self.dispatch(shader, &bindings, launch, unfinished)?;
            }
            first += count;
        }
        Ok(())
    }

    /// Gives each job a budget that the dispatch can afford. Returns how many jobs are still unfinished.
    fn dispatch(
        &mut self,
        shader: &Shader,
        bindings: &wgpu::BindGroup,
        launch: Launch,
        unfinished: usize,
    ) -> Result<usize> {
        let (kernel, jobs) = (&self.kernels[shader.name], launch.end_job - launch.first_job);
        let budget = (kernel.allowance / (unfinished * shader.threads_per_job) as f64).max(LEAST_BUDGET) as u32;
        self.write_at(
            Slot::Launch,
            0,
            &[Launch { budget: self.faults.budget.unwrap_or(budget.min(self.most_budget)), ..launch }],
        );
        self.write_at(Slot::Account, 0, &[0u32; 3]);
        let mut encoder = self.device.create_command_encoder(&Default::default());
        let mut pass = encoder.begin_compute_pass(&Default::default());
        pass.set_pipeline(&kernel.pipeline);
        pass.set_bind_group(0, bindings, &[]);
        pass.dispatch_workgroups((jobs as usize * shader.threads_per_job).div_ceil(WORKGROUP) as u32, 1, 1);
        drop(pass);
        let started = Instant::now();
        let account: Account = self.finish(encoder, Slot::Account, 1)?[0];
        ensure!(
            account.reported == jobs && (account.spent > 0 || account.finished == jobs),
            "the GPU cut the {} kernel short, so its numbers were thrown away: update the driver, or use --device cpu",
            shader.name
        );
        // A short dispatch is mostly overhead, so it can only show that the device is faster than was thought.
        let seconds = started.elapsed().as_secs_f64();
        let measured = 16.0 * f64::from(account.spent) * shader.threads_per_job as f64 * DISPATCH_SECONDS / seconds;
        let allowance = &mut self.kernels.get_mut(shader.name).expect("it has just run").allowance;
        *allowance = if seconds > DISPATCH_SECONDS { measured.max(*allowance / 4.0) } else { measured.max(*allowance) };
        Ok((jobs - account.finished) as usize)
    }
}
