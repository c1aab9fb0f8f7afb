//! The choice between the CPU and a GPU.

use std::str::FromStr;
use std::sync::Arc;

use anyhow::Result;

use super::gpu::{self, Gpu};
use super::{Engine, Monitor};
use crate::refuse;

/// Opening a device and compiling its shaders takes about this long, so a shorter job stays on the CPU.
const GPU_START_SECONDS: f64 = 1.5;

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
    /// auto, cpu, gpu or gpu:N; auto takes a hardware GPU when the job is long enough to repay opening it
    #[arg(long, default_value = "auto")]
    pub device: Device,
    /// CPU threads [default: one a core]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u16).range(1..=1024))]
    pub threads: Option<u16>,
    /// A GPU that is open already, which `gpu` then means.
    #[arg(skip)]
    pub opened: Option<Arc<Gpu>>,
}

impl Hardware {
    /// Runs `work` on as many threads as were asked for.
    pub fn run<T: Send>(&self, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
        match self.threads {
            Some(threads) => rayon::ThreadPoolBuilder::new().num_threads(threads.into()).build()?.install(work),
            None => work(),
        }
    }

    /// The engine for a job that would take one core about `core_seconds`. Says which device it is.
    pub fn engine(&self, core_seconds: f64, monitor: Arc<dyn Monitor>) -> Result<Engine> {
        self.engine_in_turn(core_seconds, 0, monitor)
    }

    /// The same for shard number `turn`, which `auto` gives a card of its own where there are several.
    pub fn engine_in_turn(&self, core_seconds: f64, turn: usize, monitor: Arc<dyn Monitor>) -> Result<Engine> {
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
            Device::Auto if core_seconds / (threads as f64) < GPU_START_SECONDS => {
                return cpu(" (the job is too short to repay opening a GPU)");
            }
            Device::Auto => match card(gpu::adapters()).map(Gpu::open) {
                None => return cpu(" (no hardware GPU was found)"),
                Some(Err(error)) => return cpu(&format!(" (the GPU did not open: {error:#})")),
                Some(Ok(gpu)) => gpu,
            },
            Device::Gpu(index) => match gpu::adapters().into_iter().nth(index) {
                Some(adapter) => Gpu::open(adapter)?,
                None if index == 0 => refuse!("no GPU was found: install its Vulkan driver, or use --device cpu"),
                None => refuse!("there is no gpu:{index}: `mbefit devices` lists those that there are"),
            },
        };
        monitor.note(&format!("Device: {}", gpu.adapter()));
        Ok(Engine::gpu(Arc::new(gpu), monitor))
    }
}
