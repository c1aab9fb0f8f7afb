//! Scores parameter vectors on the CPU or a GPU, filtering each expert once for all the vectors that share it.

mod accuracy;
mod case;
mod cpu;
mod cross;
mod device;
mod explain;
mod files;
mod fold;
#[cfg(feature = "internals")]
pub mod gpu;
#[cfg(not(feature = "internals"))]
pub(crate) mod gpu;
mod lattice;
mod monitor;
mod plan;
mod precision;
mod scorer;
mod self_test;
mod tile;
mod tuned;

use std::sync::{Arc, Once};

pub use accuracy::tolerance;
use anyhow::Result;
pub use case::Case;
pub use cross::Cross;
pub use device::{Device, Hardware, Load};
pub use explain::{Detail, Explanation, TunedSteps};
pub use files::FileRows;
pub use fold::{Folded, first_largest};
pub use lattice::nearest_node;
pub use monitor::{Interrupted, Monitor, Silent};
pub use plan::distinct_traces;
pub use precision::{Lattice, Precision};
pub use scorer::{Point, Score};
pub use self_test::SelfTest;

use self::tile::{Backend, Filtering};
use crate::model::{Expert, Resolution, Series, Trace};

/// A device, and someone who watches the work. Clones share both.
#[derive(Clone)]
pub struct Engine {
    gpu: Option<Arc<gpu::Gpu>>,
    pub monitor: Arc<dyn Monitor>,
    /// Whether a model file's scores in f32 are checked against f64.
    checks_f32: bool,
    /// Present if the CPU may take over from a GPU that fails, and complete once it has.
    fallback: Option<Arc<Once>>,
}

impl Engine {
    pub fn cpu(monitor: Arc<dyn Monitor>) -> Self {
        Self { gpu: None, monitor, checks_f32: true, fallback: None }
    }

    pub fn gpu(gpu: Arc<gpu::Gpu>, monitor: Arc<dyn Monitor>) -> Self {
        Self { gpu: Some(gpu), monitor, checks_f32: true, fallback: None }
    }

    /// The f64 reference, with the same monitor.
    pub fn reference(&self) -> Self {
        Self::cpu(self.monitor.clone())
    }

    /// An engine on the same device, for work that runs beside this one's.
    pub fn fork(&self) -> Self {
        Self { gpu: self.gpu.as_ref().map(|gpu| Arc::new(gpu.fork())), ..self.clone() }
    }

    /// An engine that leaves a model file's scores as f32 gives them, so that they can be judged.
    pub fn unchecked(&self) -> Self {
        Self { checks_f32: false, ..self.clone() }
    }

    /// An engine that finishes on the CPU if its GPU fails.
    pub fn falling_back(self) -> Self {
        Self { fallback: self.gpu.as_ref().map(|_| Arc::new(Once::new())), ..self }
    }

    fn has_fallen_back(&self) -> bool {
        self.fallback.as_ref().is_some_and(|fallback| fallback.is_completed())
    }

    /// Does `work` on the device, or on the CPU once that has taken over.
    fn or_on_cpu<T>(&self, work: impl Fn(&Self) -> Result<T>) -> Result<T> {
        let Some(fallback) = &self.fallback else { return work(self) };
        if !self.has_fallen_back() {
            match work(&Self { fallback: None, ..self.clone() }) {
                Err(error) if !(error.is::<Interrupted>() || crate::error::is_bad_input(&error)) => {
                    let why = format!("{error:#}");
                    let why = why.lines().next().unwrap_or_default();
                    fallback.call_once(|| self.monitor.note(&format!("Device: the CPU does the rest, since {why}")));
                }
                outcome => return outcome,
            }
        }
        work(&self.reference())
    }

    pub fn is_gpu(&self) -> bool {
        self.gpu.is_some()
    }

    /// The device, as results record it.
    pub fn name(&self) -> String {
        self.gpu.as_ref().map_or_else(
            || "cpu".into(),
            |gpu| format!("{}{}", gpu.adapter(), if self.has_fallen_back() { " and cpu" } else { "" }),
        )
    }

    fn backend(&self) -> &dyn Backend {
        self.gpu.as_deref().map_or(&cpu::Cpu, |gpu| gpu)
    }

    /// One expert's trace for each vector of its own parameters.
    pub fn traces(
        &self,
        series: &Series,
        expert: &'static dyn Expert,
        vectors: &[&[f64]],
        resolution: Resolution,
    ) -> Result<Vec<Trace>> {
        let requests: Vec<_> = vectors.iter().map(|parameters| (series, Filtering::new(expert, parameters))).collect();
        self.or_on_cpu(|engine| engine.backend().traces(&requests, resolution, &*self.monitor))
    }
}
