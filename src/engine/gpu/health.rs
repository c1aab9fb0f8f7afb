//! Turns every failure of a device into an error.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow, bail};

/// The first thing that went wrong with a device. Nothing is trusted after it.
#[derive(Clone)]
pub struct Health(Arc<OnceLock<String>>);

impl Health {
    pub fn watching(device: &wgpu::Device) -> Self {
        let failure = Arc::new(OnceLock::new());
        let (on_error, on_loss) = (failure.clone(), failure.clone());
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| _ = on_error.set(error.to_string())));
        device.set_device_lost_callback(move |_, message| _ = on_loss.set(format!("the device was lost. {message}")));
        Self(failure)
    }

    /// Runs `work`, and fails if the device did meanwhile. wgpu panics on some calls to a lost device.
    pub fn guard<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let outcome = match self.0.get() {
            None => catch_unwind(AssertUnwindSafe(work)),
            Some(_) => Ok(Err(anyhow!("the GPU failed earlier"))),
        };
        if outcome.is_err() {
            _ = self.0.set("the driver stopped answering".into());
        }
        match (self.0.get(), outcome) {
            (None, Ok(result)) => result,
            (failure, _) => {
                let failure = failure.map_or("", |text| text.trim());
                bail!("the GPU failed: {failure}\nRun the command again, or use --device cpu")
            }
        }
    }
}
