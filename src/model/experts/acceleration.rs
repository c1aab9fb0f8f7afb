//! Faster ways to an expert's traces than its filter. An expert needs none of them.

use crate::model::{Series, Shader, ShaderJob, Trace};

/// How closely an expert must follow its definition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Resolution {
    Exact,
    /// Values within about 1e-8: good for any reported score.
    Fine,
    /// Values within about 1e-4: good for finding optima, which are then scored again.
    Coarse,
    /// As that, but a belief that rests on very many presses may be out by its own width: good for finding basins.
    Draft,
}

impl Resolution {
    /// Whether its scores are never reported.
    pub fn is_for_search(self) -> bool {
        self >= Self::Coarse
    }
}

/// The mean error in f32 of a Bayesian filter that remembers this many presses. Each press rounds the weights in the
/// same way, while the belief narrows only as the square root. The constants are measured, with a margin.
pub(super) fn rounding_error_over(presses: f64) -> f64 {
    8e-8 + 4e-9 * presses.sqrt()
}

pub trait Acceleration {
    /// A trace for each of up to eight parameter vectors. None may depend on the others in the batch.
    fn batch(&self, _series: &Series, _batch: &[&[f64]], _resolution: Resolution) -> Option<Vec<Trace>> {
        None
    }

    /// What that approximates at a resolution, for the record of a run.
    fn approximation(&self, _resolution: Resolution) -> Option<&'static str> {
        None
    }

    /// Rough nanoseconds of one core for a step, to choose between devices and methods.
    fn cost(&self, _series: &Series, _resolution: Resolution) -> f64 {
        10.0
    }

    /// Whether traces are costly, and smooth in the logarithm of the only parameter, so that a lattice can serve.
    fn is_interpolated(&self) -> bool {
        false
    }

    /// The shaders that [`Acceleration::shader_jobs`] names.
    fn shaders(&self) -> Vec<&'static Shader> {
        Vec::new()
    }

    /// The jobs that fill a trace on the GPU. Where there are none, the CPU's trace is uploaded.
    fn shader_jobs(&self, _series: &Series, _parameters: &[f64], _resolution: Resolution) -> Vec<ShaderJob> {
        Vec::new()
    }

    /// The mean error of the values that its shaders give; infinite where f32 cannot hold the parameters.
    fn rounding_error(&self, _series: &Series, _parameters: &[f64]) -> f64 {
        rounding_error_over(0.0)
    }
}
