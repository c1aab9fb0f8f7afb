//! The weights `exp(-c k²)` of one diffusion step, with `c` such that their variance is exactly the step's.

use crate::math::lanes::*;

/// At this variance, in bins, a belief is already flat.
const LARGEST_VARIANCE: f64 = 1e6;
/// From this variance up, the sampled Gaussian has the right variance.
const GAUSSIAN_FROM: f64 = 1.5;

#[derive(Default)]
pub struct Taps {
    pub variance: f64,
    /// The `c` of the weights.
    pub sharpness: f64,
    /// The sum of the weights over all offsets.
    total: f64,
    bins: usize,
    /// The normalised weights from offset 0, as far as they have been needed.
    weights: Vec<Line>,
}

impl Taps {
    pub fn set_variance(&mut self, variance: f64, bins: usize) {
        // Under 1e-290 the variance itself would underflow on the way to `c`.
        let variance = if variance < 1e-290 { 0.0 } else { variance.min(LARGEST_VARIANCE) };
        if variance == self.variance {
            return;
        }
        (self.variance, self.bins) = (variance, bins);
        self.weights.clear();
        if variance >= GAUSSIAN_FROM {
            (self.sharpness, self.total) = (0.5 / variance, (std::f64::consts::TAU * variance).sqrt());
        } else if variance > 0.0 {
            let (ratio, total) = match_variance(variance);
            (self.sharpness, self.total) = (-ratio.ln(), total);
        }
    }

    /// The farthest offset that matters, where neighbouring bins differ by a log-ratio of at most `steepness`.
    pub fn reach(&self, steepness: f64) -> usize {
        let reach = 6.0 * self.variance.sqrt() + steepness / (2.0 * self.sharpness);
        (reach.min(self.bins as f64) as usize + 2).min(self.bins)
    }

    /// The logarithm of the weight at an offset, with the images that reflection folds onto it.
    pub fn log_weight(&self, offset: usize) -> f64 {
        let (period, at) = (2.0 * self.bins as f64, offset as f64);
        let images = 1 + (7.0 * self.variance.sqrt() / period) as i32;
        let relative = |image: i32| (self.sharpness * (at * at - (at + period * f64::from(image)).powi(2))).exp();
        // The farthest offset is reached from both sides, and is one bin.
        let sides = if offset == self.bins { 2.0 } else { 1.0 };
        ((-images..=images).map(relative).sum::<f64>() / (sides * self.total)).ln() - self.sharpness * at * at
    }

    /// The weights at offsets 0 to `reach`: the exponentials of [`Self::log_weight`].
    #[inline(always)]
    pub fn weights<S: Simd>(&mut self, simd: S, reach: usize) -> &[f64] {
        let period = 2.0 * self.bins as f64;
        while self.weights.len() * LANES <= reach {
            let first = (self.weights.len() * LANES) as f64;
            let offset = Lanes::load_array(simd, [0.0, 1.0, 2.0, 3.0, 4.0, 5.0, 6.0, 7.0]) + first;
            let mut sum = exp(offset * offset * -self.sharpness);
            let mut shift = period;
            // An image counts until it is negligible beside the weight that it is added to.
            while self.sharpness * shift * (shift - 2.0 * (first + LANES as f64)) < 25.0 {
                let (below, above) = (offset - shift, offset + shift);
                sum += exp(below * below * -self.sharpness) + exp(above * above * -self.sharpness);
                shift += period;
            }
            sum = offset.simd_eq(period / 2.0).select(sum * 0.5, sum);
            self.weights.push(Line((sum * (1.0 / self.total)).to_array()));
        }
        &numbers(&self.weights)[..=reach]
    }
}

/// The `r = exp(-c)` whose weights `r^(k²)` have this variance, and their sum, by Newton's method.
fn match_variance(variance: f64) -> (f64, f64) {
    let mut ratio = if variance < 0.1 { variance / 2.0 } else { (variance / 2.0).max((-0.5 / variance).exp()) };
    loop {
        let (mut total, mut excess, mut slope) = (1.0, -variance, 0.0);
        let (mut weight, mut growth, mut offset) = (ratio, ratio, 1.0);
        while weight > 1e-18 * ratio {
            let term = 2.0 * weight * (offset * offset - variance);
            (total, excess, slope) = (total + 2.0 * weight, excess + term, slope + term * offset * offset);
            growth *= ratio * ratio;
            (weight, offset) = (weight * growth, offset + 1.0);
        }
        let correction = excess / slope;
        if correction.abs() < 1e-11 {
            return (ratio, total);
        }
        ratio -= ratio * correction;
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::vectorised;

    #[test]
    fn weights_have_the_variance_asked_for() {
        for variance in (-400..60).map(|power| (f64::from(power) / 10.0).exp()) {
            let mut taps = Taps::default();
            taps.set_variance(variance, 401);
            let weights = vectorised!(simd => taps.weights(simd, 401).to_vec());
            let moment = |power| (1..=401).map(|k| 2.0 * weights[k] * (k as f64).powi(power)).sum::<f64>();
            assert!((weights[0] + moment(0) - 1.0).abs() < 1e-10, "{variance}");
            assert!((moment(2) / variance - 1.0).abs() < 1e-9, "{variance}");
        }
    }

    #[test]
    fn folded_weights_sum_to_one_and_equal_their_logarithms() {
        for variance in [5e3, 1e5, 1e9] {
            let mut taps = Taps::default();
            taps.set_variance(variance, 401);
            let weights = vectorised!(simd => taps.weights(simd, 401).to_vec());
            assert!((2.0 * weights.iter().sum::<f64>() - weights[0] - 1.0).abs() < 1e-10);
            assert!((0..=401).all(|offset| (weights[offset].ln() - taps.log_weight(offset)).abs() < 1e-9));
        }
    }
}
