//! Equation 2 on a whole grid of φ and b, without an exponential at each point. Twin: `shaders/rules/plane.wgsl`.
//!
//! With u = ∓φ·gap and B = exp(∓2b), a press costs ln(1 + eᵘB) = max(u, 0) + ln(low + high·B), where (low, high) is
//! (1, eᵘ) or (e⁻ᵘ, 1). Those factors are moderate for any φ, so many are multiplied before one logarithm is taken.

use std::sync::OnceLock;

use super::tabulated::Tabulated;
use crate::math::lanes::*;
use crate::model::{Series, Shader, Trace};
use crate::{shader, vectorised};

pub static SHADER: Shader = shader!("plane", 1, "common/alone.wgsl", "common/mixture.wgsl", "rules/plane.wgsl");

/// The largest |b| for which the shader's products stay within the range of f32.
pub const LARGEST_BIAS: f64 = 5.0;

/// Factors lie within e^±10, so a lane can take this many between rescalings.
const RUN: usize = 64;
const BIASES_AT_ONCE: usize = 8;

/// Every φ with every b; b runs fastest.
#[derive(Debug)]
pub struct Plane {
    pub phis: Vec<f64>,
    pub biases: Vec<f64>,
    table: OnceLock<Tabulated>,
}

impl Plane {
    pub fn new(phis: Vec<f64>, biases: Vec<f64>) -> Self {
        Self { phis, biases, table: OnceLock::new() }
    }

    /// Made when it is first asked for.
    pub fn table(&self) -> &Tabulated {
        self.table.get_or_init(|| Tabulated::new(self))
    }

    pub fn points(&self) -> usize {
        self.phis.len() * self.biases.len()
    }

    /// The shader's threads for one plane: each takes 4 φ by 8 b.
    pub fn patches(&self) -> usize {
        self.phis.len().div_ceil(4) * self.biases.len().div_ceil(8)
    }

    /// Writes the log-likelihood of each point.
    pub fn score(&self, series: &Series, values: &Trace, stickiness: f64, scores: &mut [f64]) {
        // Sorting presses by side gives each side one B. Padding is made certain.
        let mut sides: [Side; 2] = Default::default();
        for (index, step) in series.steps.iter().enumerate().filter(|(_, step)| step.is_scored()) {
            let lever = usize::from(step.choice != Some(0));
            let sign = [-1.0, 1.0][lever];
            sides[lever].gaps.push(sign * (values.get(index, 0) - values.get(index, 1)));
            sides[lever].offsets.push(sign * stickiness * series.previous(index));
        }
        scores.fill(0.0);
        for (side, sign) in sides.iter_mut().zip([-2.0, 2.0]) {
            let padded = side.gaps.len().next_multiple_of(LANES);
            side.gaps.resize(padded, 0.0);
            side.offsets.resize(padded, -1e3);
            let odds: Vec<f64> = self.biases.iter().map(|bias| (sign * bias).exp()).collect();
            vectorised!(simd => side.subtract_costs(simd, &self.phis, &odds, scores));
        }
    }
}

#[derive(Default)]
struct Side {
    gaps: Vec<f64>,
    offsets: Vec<f64>,
}

impl Side {
    #[inline(always)]
    fn subtract_costs<S: Simd>(&self, simd: S, phis: &[f64], odds: &[f64], scores: &mut [f64]) {
        let one = splat(simd, 1.0);
        let mut factors = vec![[Line::default(); 2]; self.gaps.len() / LANES];
        for (&phi, scores) in phis.iter().zip(scores.chunks_mut(odds.len())) {
            let mut linear = splat(simd, 0.0);
            for (line, [low, high]) in factors.iter_mut().enumerate() {
                let u =
                    load_at(simd, &self.gaps, line * LANES).mul_add(phi, load_at(simd, &self.offsets, line * LANES));
                let (small, positive) = (exp(-u.abs()), u.simd_gt(0.0));
                linear += u.max(0.0);
                low.store(positive.select(small, one));
                high.store(positive.select(one, small));
            }
            for (odds, scores) in odds.chunks(BIASES_AT_ONCE).zip(scores.chunks_mut(BIASES_AT_ONCE)) {
                let mut padded = [one; BIASES_AT_ONCE];
                for (padded, &odds) in padded.iter_mut().zip(odds) {
                    *padded = splat(simd, odds);
                }
                let mut products = [Product::new(simd); BIASES_AT_ONCE];
                for run in factors.chunks(RUN) {
                    for [low, high] in run {
                        let (low, high) = (low.load(simd), high.load(simd));
                        for (product, odds) in products.iter_mut().zip(padded) {
                            product.mantissa *= high.mul_add(odds, low);
                        }
                    }
                    for product in &mut products {
                        product.rescale();
                    }
                }
                for (score, product) in scores.iter_mut().zip(products) {
                    *score -= linear.reduce_sum() + product.ln();
                }
            }
        }
    }
}
