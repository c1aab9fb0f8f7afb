//! Reward log-odds that drift (equations 3 to 7). Twin: `shaders/experts/diffusion.wgsl`.

mod belief;
mod bins;
mod inflow;
mod taps;

use self::{belief::Belief, bins::Bins, taps::Taps};
use super::acceleration::rounding_error_over;
use super::{Acceleration, Expert, Filter, Resolution};
use crate::data::Step;
use crate::model::{Parameter, Series, Shader, ShaderJob, Spacing, Trace, Valid, WORKGROUP};
use crate::{shader, vectorised};

static SHADER: Shader = shader!(
    "diffusion",
    WORKGROUP,
    "common/expert.wgsl",
    "common/workgroup.wgsl",
    "common/reduce.wgsl",
    "common/wide.wgsl",
    "experts/diffusion_taps.wgsl",
    "experts/diffusion_convolve.wgsl",
    "experts/diffusion.wgsl"
);

const SIGMA: Parameter = Parameter::new("sigma", "drift of the reward log-odds", [1e-4, 3.0])
    .unit("per √s")
    .valid(Valid::NotNegative)
    .spacing(Spacing::Log)
    .search_values(9);

pub struct Diffusion;

impl Expert for Diffusion {
    fn name(&self) -> &'static str {
        "diffusion"
    }

    fn parameters(&self) -> &'static [Parameter] {
        const { &[SIGMA] }
    }

    fn details(&self) -> &'static [&'static str] {
        &["sd"]
    }

    fn filter(&self, parameters: &[f64], _: &Series) -> Box<dyn Filter> {
        Box::new(Levers::new(parameters[0], Bins::exact()))
    }

    fn is_beyond_its_grid(&self, parameters: &[f64]) -> bool {
        parameters[0] >= 1.0
    }
}

impl Acceleration for Diffusion {
    fn batch(&self, series: &Series, batch: &[&[f64]], resolution: Resolution) -> Option<Vec<Trace>> {
        let trace = |sigma| Trace::of(series, &mut Levers::new(sigma, bins_for(series, sigma, resolution)));
        Some(batch.iter().map(|parameters| trace(parameters[0])).collect())
    }

    fn shaders(&self) -> Vec<&'static Shader> {
        vec![&SHADER]
    }

    fn shader_jobs(&self, series: &Series, parameters: &[f64], resolution: Resolution) -> Vec<ShaderJob> {
        let sigma = parameters[0];
        let bins = bins_for(series, sigma, resolution);
        let parameters = [(sigma / bins.width).powi(2), bins.count as f64, bins.width];
        let job =
            ShaderJob { table: Some(bins.table.clone()), ..ShaderJob::new(&SHADER, &parameters, 16 * WORKGROUP + 2) };
        vec![job.clone(), ShaderJob { lever: 1, ..job }]
    }

    fn rounding_error(&self, series: &Series, parameters: &[f64]) -> f64 {
        let sigma = parameters[0];
        if sigma != 0.0 && !(1e-9..1e9).contains(&sigma) {
            return f64::INFINITY;
        }
        // The memory of a Kalman filter, for outcomes as uncertain as a coin's.
        rounding_error_over(series.memory(2.0 / (sigma * series.usual_gap.sqrt())))
    }

    fn is_interpolated(&self) -> bool {
        true
    }

    fn approximation(&self, resolution: Resolution) -> Option<&'static str> {
        resolution.is_for_search().then_some("diffusion on fewer bins where sigma is large")
    }

    fn cost(&self, _: &Series, resolution: Resolution) -> f64 {
        if resolution.is_for_search() { 400.0 } else { 2000.0 }
    }
}

/// A belief is no narrower than one step's spread, so wide steps need few bins.
fn bins_for(series: &Series, sigma: f64, resolution: Resolution) -> &'static Bins {
    if resolution.is_for_search() { Bins::no_wider_than(1.5 * sigma * series.usual_gap.sqrt()) } else { Bins::exact() }
}

struct Levers {
    /// Variance per second, in bins.
    rate: f64,
    bins: &'static Bins,
    taps: Taps,
    beliefs: [Belief; 2],
}

impl Levers {
    fn new(sigma: f64, bins: &'static Bins) -> Self {
        let beliefs = [Belief::new(bins), Belief::new(bins)];
        Self { rate: (sigma / bins.width).powi(2), bins, taps: Taps::default(), beliefs }
    }
}

impl Filter for Levers {
    fn reset(&mut self) {
        self.beliefs.iter_mut().for_each(Belief::reset);
    }

    fn predict(&mut self, step: &Step, values: &mut [f64]) {
        self.taps.set_variance(self.rate * step.dt, self.bins.count);
        for (belief, value) in self.beliefs.iter_mut().zip(values) {
            *value = vectorised!(simd => belief.diffuse(simd, &mut self.taps));
        }
    }

    fn learn(&mut self, step: &Step) -> f64 {
        step.outcome().map_or(0.0, |(lever, reward)| vectorised!(simd => self.beliefs[lever].learn(simd, reward)))
    }

    fn details(&self, _: &Step, lever: usize) -> [f64; 2] {
        let [mean, square] = self.beliefs[lever].moments();
        [super::deviation(mean, square), f64::NAN]
    }
}
