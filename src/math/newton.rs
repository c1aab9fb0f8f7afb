//! Newton's method for a concave function of three coefficients within a box. Twin: `shaders/common/newton.wgsl`.

pub const COEFFICIENTS: usize = 3;
pub type Coefficients = [f64; COEFFICIENTS];

const MOST_PASSES: usize = 60;

/// Where to start, where to stay and when to stop. A coefficient is fixed where `low == high`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    pub start: Coefficients,
    pub low: Coefficients,
    pub high: Coefficients,
    /// The predicted gain under which the last step is taken on trust.
    pub tolerance: f64,
}

impl Limits {
    pub fn fixed(at: Coefficients) -> Self {
        Self { start: at, low: at, high: at, tolerance: 0.0 }
    }

    pub fn is_fixed(&self) -> bool {
        self.low == self.high
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Solution {
    pub value: f64,
    pub at: Coefficients,
    pub converged: bool,
}

/// A function's value, gradient and negated Hessian at one point.
#[derive(Clone, Copy, Debug, Default)]
pub struct Quadratic {
    pub value: f64,
    pub slope: Coefficients,
    pub curvature: [Coefficients; COEFFICIENTS],
}

impl Quadratic {
    fn gain(&self, step: Coefficients) -> f64 {
        let dot = |row: &Coefficients| (0..COEFFICIENTS).map(|i| row[i] * step[i]).sum::<f64>();
        (0..COEFFICIENTS).map(|i| step[i] * (self.slope[i] - dot(&self.curvature[i]) / 2.0)).sum()
    }

    /// The best step that keeps the coefficients which are not `free` at `step`.
    fn best_on_face(&self, free: [bool; COEFFICIENTS], mut step: Coefficients) -> Coefficients {
        let (mut matrix, mut slope) = (self.curvature, self.slope);
        for pivot in (0..COEFFICIENTS).filter(|&i| free[i]) {
            // The ridge keeps a coefficient that the data say nothing about from dividing by zero.
            matrix[pivot][pivot] = matrix[pivot][pivot].max(1e-13 * self.curvature[pivot][pivot] + 1e-100);
            for row in pivot + 1..COEFFICIENTS {
                let factor = matrix[row][pivot] / matrix[pivot][pivot];
                matrix[row] = std::array::from_fn(|i| matrix[row][i] - factor * matrix[pivot][i]);
                slope[row] -= factor * slope[pivot];
            }
        }
        for pivot in (0..COEFFICIENTS).rev().filter(|&i| free[i]) {
            let others = (0..COEFFICIENTS).filter(|&i| i > pivot || !free[i]).map(|i| matrix[pivot][i] * step[i]);
            step[pivot] = (slope[pivot] - others.sum::<f64>()) / matrix[pivot][pivot];
        }
        step
    }

    /// The model's maximum over the box, and its gain. Clamping the plain Newton step can miss it by far.
    fn best_in_box(&self, from: Coefficients, limits: &Limits) -> (Coefficients, f64) {
        let Limits { low, high, .. } = limits;
        let mut best = (from, 0.0);
        for face in 0..27 {
            // Each coefficient is free (0), at its low bound (1) or at its high bound (2).
            let sides = [face % 3, face / 3 % 3, face / 9];
            if (0..COEFFICIENTS).any(|i| low[i] == high[i] && sides[i] != 0) {
                continue;
            }
            let free = std::array::from_fn(|i| sides[i] == 0 && low[i] < high[i]);
            let bound: Coefficients = std::array::from_fn(|i| if sides[i] == 2 { high[i] } else { low[i] });
            let step = self.best_on_face(free, std::array::from_fn(|i| bound[i] - from[i]));
            let wanted: Coefficients = std::array::from_fn(|i| if free[i] { from[i] + step[i] } else { bound[i] });
            let target: Coefficients = std::array::from_fn(|i| wanted[i].clamp(low[i], high[i]));
            let gain = self.gain(std::array::from_fn(|i| target[i] - from[i]));
            if gain > best.1 {
                best = (target, gain);
            }
            // The model is concave, so this is its maximum if it pushes against each bound that is held.
            let slope = |i: usize| {
                self.slope[i] - (0..COEFFICIENTS).map(|j| self.curvature[i][j] * (target[j] - from[j])).sum::<f64>()
            };
            if target == wanted && (0..COEFFICIENTS).all(|i| sides[i] == 0 || (slope(i) > 0.0) == (sides[i] == 2)) {
                break;
            }
        }
        best
    }
}

/// Maximises the function whose expansion `pass` gives.
pub fn maximise(limits: &Limits, mut pass: impl FnMut(Coefficients) -> Quadratic) -> Solution {
    let mut at = std::array::from_fn(|i| limits.start[i].clamp(limits.low[i], limits.high[i]));
    let mut best = Solution { value: f64::NEG_INFINITY, at, converged: false };
    for _ in 0..MOST_PASSES {
        let here = pass(at);
        if here.value < best.value - 1e-13 * best.value.abs() {
            at = std::array::from_fn(|i| (at[i] + best.at[i]) / 2.0);
            continue;
        }
        let (target, gain) = here.best_in_box(at, limits);
        if gain <= limits.tolerance {
            return Solution { value: here.value + gain, at: target, converged: true };
        }
        best = Solution { value: here.value, at, converged: false };
        at = target;
    }
    best
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn no_point_of_the_box_beats_the_step(
            rows in prop::array::uniform3(prop::array::uniform3(-2.0..2.0f64)),
            slope in prop::array::uniform3(-5.0..5.0f64),
            fixed in 0..4usize,
        ) {
            let entry = |i: usize, j: usize| rows.iter().map(|row| row[i] * row[j]).sum();
            let curvature = std::array::from_fn(|i| std::array::from_fn(|j| entry(i, j)));
            let model = Quadratic { value: 0.0, slope, curvature };
            let high: Coefficients = std::array::from_fn(|i| if i == fixed { 0.0 } else { 1.0 });
            let limits = Limits { start: [0.0; 3], low: high.map(|end| -end), high, tolerance: 0.0 };
            let (_, gain) = model.best_in_box([0.0; 3], &limits);
            for cell in 0..11 * 11 * 11 {
                let digits = [cell % 11, cell / 11 % 11, cell / 121];
                let step = std::array::from_fn(|i| high[i] * (f64::from(digits[i]) / 5.0 - 1.0));
                prop_assert!(model.gain(step) <= gain + 1e-9);
            }
        }
    }
}
