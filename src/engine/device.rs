//! The choice between the CPU and a GPU.

use std::str::FromStr;
use std::sync::Arc;

use anyhow::Result;

use super::gpu::{self, Gpu};
use super::{Engine, Monitor, SelfTest};
use crate::error::within;
use crate::model::Spec;
use crate::refuse;

/// Opening a device and the waits of a job's first batches take about this long, so a shorter job stays on the CPU.
const GPU_START_SECONDS: f64 = 0.3;
/// What a box of a grid costs on a GPU, however small it is.
const GPU_BOX_SECONDS: f64 = 1e-3;
const MOST_THREADS: usize = 1024;

/// What `auto` needs to know of a job.
#[derive(Clone, Copy, Debug)]
pub struct Load {
    /// Rough seconds of one core.
    core_seconds: f64,
    /// Seconds that no GPU could beat.
    gpu_seconds: f64,
}

impl Load {
    /// For callers that want a GPU if there is one.
    pub const ENDLESS: Self = Self { core_seconds: f64::INFINITY, gpu_seconds: 0.0 };

    pub fn new(core_seconds: f64, specs: &[Spec]) -> Self {
        // The CPU would make such an expert's traces anyway, and then have to send them over.
        let mut experts = specs.iter().flat_map(|spec| spec.model.experts());
        let needs_cpu = experts.any(|expert| expert.shaders().is_empty() && !expert.parameters().is_empty());
        Self { core_seconds, gpu_seconds: if needs_cpu { f64::INFINITY } else { GPU_START_SECONDS } }
    }

    pub fn in_boxes(self, boxes: usize) -> Self {
        Self { gpu_seconds: self.gpu_seconds + GPU_BOX_SECONDS * boxes as f64, ..self }
    }

    fn suits_a_gpu(&self, threads: usize) -> bool {
        self.gpu_seconds < self.core_seconds / threads as f64
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Device {
    #[default]
    Auto,
    Cpu,
    /// An index into [`gpu::adapters`], whose first is the best.
    Gpu(usize),
}

impl FromStr for Device {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text {
            "auto" => Ok(Self::Auto),
            "cpu" => Ok(Self::Cpu),
            "gpu" => Ok(Self::Gpu(0)),
            _ => (text.strip_prefix("gpu:").and_then(|index| index.parse().ok()).map(Self::Gpu))
                .ok_or_else(|| "use auto, cpu, gpu, or gpu:N with a number from `mbefit devices`".into()),
        }
    }
}

#[derive(clap::Args, Clone, Debug, Default)]
#[command(next_help_heading = "Hardware")]
pub struct Hardware {
    /// auto, cpu, gpu or gpu:N; auto takes a hardware GPU when that should finish sooner
    #[arg(long, default_value = "auto")]
    pub device: Device,
    /// CPU threads [default: one a core]
    #[arg(long, value_name = "N")]
    pub threads: Option<u16>,
    /// A GPU that is open already, which `gpu` then means.
    #[arg(skip)]
    pub opened: Option<Arc<Gpu>>,
}

impl Hardware {
    /// The number of threads that were asked for, if any.
    pub fn threads(&self) -> Result<Option<usize>> {
        self.threads.map(|threads| within("--threads", threads.into(), &(1..=MOST_THREADS))).transpose()
    }

    /// Runs `work` on as many threads as were asked for.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        match self.threads()? {
            Some(threads) => rayon::ThreadPoolBuilder::new().num_threads(threads).build()?.install(work),
            None => work(),
        }
    }

    /// The engine for a job. Says which device it is.
    pub fn engine(&self, load: Load, monitor: Arc<dyn Monitor>) -> Result<Engine> {
        self.engine_in_turn(load, 0, monitor)
    }

    /// The same for shard number `turn`, which `auto` gives a card of its own where there are several.
    pub fn engine_in_turn(&self, load: Load, turn: usize, monitor: Arc<dyn Monitor>) -> Result<Engine> {
        let threads = rayon::current_num_threads();
        let card = |adapters: Vec<gpu::Adapter>| Some(adapters[gpu::in_turn(&adapters, None, turn)?].clone());
        let cpu = |reason: &str| {
            monitor.note(&format!("Device: cpu, {threads} thread{}{reason}", if threads == 1 { "" } else { "s" }));
            Ok(Engine::cpu(monitor.clone()))
        };
        if let (Device::Gpu(_), Some(gpu)) = (self.device, &self.opened) {
            return Ok(Engine::gpu(gpu.clone(), monitor));
        }
        let gpu = match self.device {
            Device::Cpu => return cpu(""),
            Device::Auto if !load.suits_a_gpu(threads) => {
                return cpu(" (a GPU would not finish this job sooner)");
            }
            Device::Auto => match card(gpu::adapters()).map(tested) {
                None => return cpu(" (no hardware GPU was found)"),
                Some(Err(error)) => return cpu(&format!(" (the GPU does not work: {error:#})")),
                Some(Ok((_, test))) if !test.passed => {
                    return cpu(" (the GPU failed its self-test; `mbefit verify` has the details)");
                }
                Some(Ok((_, test))) if test.threads < threads as f64 && load.core_seconds.is_finite() => {
                    return cpu(&format!(" (the GPU was timed, and is as fast as only {:.1})", test.threads));
                }
                Some(Ok((gpu, _))) => gpu,
            },
            Device::Gpu(index) => match gpu::adapters().into_iter().nth(index) {
                Some(adapter) => Arc::new(Gpu::open(adapter)?),
                None if index == 0 => refuse!("no GPU was found: install its Vulkan driver, or use --device cpu"),
                None => refuse!("there is no gpu:{index}: `mbefit devices` lists those that there are"),
            },
        };
        monitor.note(&format!("Device: {}", gpu.adapter()));
        let engine = Engine::gpu(gpu, monitor);
        Ok(if self.device == Device::Auto { engine.falling_back() } else { engine })
    }
}

fn tested(adapter: gpu::Adapter) -> Result<(Arc<Gpu>, SelfTest)> {
    let gpu = Arc::new(Gpu::open(adapter)?);
    SelfTest::of(&gpu, SelfTest::folder().as_deref()).map(|test| (gpu, test))
}

#[test]
fn auto_keeps_short_jobs_small_boxes_and_particles_on_the_cpu() {
    let spec = |name| [Spec::new(crate::model::catalogue::find(name, crate::data::Task::Presses).unwrap())];
    let load = |seconds, name| Load::new(seconds, &spec(name));
    let loads =
        [load(60.0, "mbe"), load(1.0, "mbe"), load(60.0, "mbe").in_boxes(10_000), load(60.0, "mbe-algorithmic")];
    assert_eq!(loads.map(|load| load.suits_a_gpu(8)), [true, false, false, false]);
}
