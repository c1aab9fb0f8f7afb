//! Eight f64 lanes, with the instruction set picked at run time.
//!
//! Every function that takes a `Simd` token is `#[inline(always)]`: only then is it compiled for the instruction
//! set that [`vectorised!`](crate::vectorised) picks. For the same reason kernels use loops and not closures.

use std::f64::consts::{LN_2, LOG2_E};

use bytemuck::{Pod, Zeroable};
pub use fearless_simd::prelude::*;
use fearless_simd::u64x8;
pub use fearless_simd::{f64x8 as Lanes, mask64x8 as Mask};

pub const LANES: usize = 8;

/// The lanes of one register: eight with AVX-512, and four with AVX2. A loop that keeps many sums takes a line in
/// such parts, since whole lines would not fit in the registers.
pub type Part<S> = <S as Simd>::f64s;

#[inline(always)]
pub fn parts<S: Simd>(_: S) -> std::ops::Range<usize> {
    0..LANES / Part::<S>::LEN
}

/// Evaluates an expression with `simd` bound to the best instruction set of this processor.
#[macro_export]
macro_rules! vectorised {
    ($simd:ident => $body:expr) => {
        fearless_simd::dispatch!(fearless_simd::Level::new(), $simd => $body)
    };
}

/// Eight numbers in one cache line.
#[repr(C, align(64))]
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
pub struct Line(pub [f64; LANES]);

impl Line {
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S) -> Lanes<S> {
        Lanes::load_array_ref(simd, &self.0)
    }

    #[inline(always)]
    pub fn store<S: Simd>(&mut self, value: Lanes<S>) {
        value.store_array(&mut self.0);
    }

    #[inline(always)]
    pub fn part<S: Simd>(&self, simd: S, part: usize) -> Part<S> {
        Part::<S>::from_slice(simd, &self.0[part * Part::<S>::LEN..][..Part::<S>::LEN])
    }

    #[inline(always)]
    pub fn store_part<S: Simd>(&mut self, _: S, part: usize, value: Part<S>) {
        value.store_slice(&mut self.0[part * Part::<S>::LEN..][..Part::<S>::LEN]);
    }
}

/// Lines within a plain allocation. glibc cannot reuse a freed block for an aligned request of the same size, so
/// making and dropping many `Vec<Line>` more than doubles a job's memory.
#[derive(Debug)]
pub struct Lines {
    numbers: Box<[f64]>,
    /// The numbers before the first aligned one.
    skipped: usize,
}

impl Lines {
    pub fn zeros(count: usize) -> Self {
        let numbers = vec![0.0; (count + 1) * LANES].into_boxed_slice();
        Self { skipped: numbers.as_ptr().addr().wrapping_neg() % align_of::<Line>() / size_of::<f64>(), numbers }
    }

    /// The first line, without the checks of making a slice.
    #[inline(always)]
    pub fn start(&mut self) -> *mut Line {
        self.numbers.as_mut_ptr().wrapping_add(self.skipped).cast()
    }
}

impl std::ops::Deref for Lines {
    type Target = [Line];

    #[inline(always)]
    fn deref(&self) -> &[Line] {
        bytemuck::cast_slice(&self.numbers[self.skipped..][..self.numbers.len() - LANES])
    }
}

impl std::ops::DerefMut for Lines {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut [Line] {
        let length = self.numbers.len() - LANES;
        bytemuck::cast_slice_mut(&mut self.numbers[self.skipped..][..length])
    }
}

impl Clone for Lines {
    fn clone(&self) -> Self {
        let mut copy = Self::zeros(self.len());
        copy.copy_from_slice(self);
        copy
    }
}

impl PartialEq for Lines {
    fn eq(&self, other: &Self) -> bool {
        **self == **other
    }
}

#[inline(always)]
pub fn numbers(lines: &[Line]) -> &[f64] {
    bytemuck::cast_slice(lines)
}

#[inline(always)]
pub fn numbers_mut(lines: &mut [Line]) -> &mut [f64] {
    bytemuck::cast_slice_mut(lines)
}

#[inline(always)]
pub fn splat<S: Simd>(simd: S, value: f64) -> Lanes<S> {
    Lanes::splat(simd, value)
}

/// The lanes whose bit is set.
#[inline(always)]
pub fn mask<S: Simd>(simd: S, bits: u8) -> Mask<S> {
    Mask::from_bitmask(simd, bits.into())
}

/// Eight numbers from `start`, aligned or not.
#[inline(always)]
pub fn load_at<S: Simd>(simd: S, numbers: &[f64], start: usize) -> Lanes<S> {
    Lanes::from_slice(simd, &numbers[start..start + LANES])
}

/// Swaps the roles of the array's index and the lane.
#[inline(always)]
pub fn transpose<S: Simd>(mut rows: [Lanes<S>; LANES]) -> [Lanes<S>; LANES] {
    for _ in 0..LANES.ilog2() {
        let before = rows;
        for row in 0..LANES / 2 {
            (rows[2 * row], rows[2 * row + 1]) = before[row].interleave(before[row + LANES / 2]);
        }
    }
    rows
}

/// Adding this leaves a biased exponent in the low bits, rounded to a whole number.
const EXPONENT_IN_LOW_BITS: f64 = (1u64 << 52) as f64 + 1023.0;

/// 2 to a whole power: 0 below the normal range, and 2¹⁰²³ above it.
#[inline(always)]
pub fn power_of_two<S: Simd>(exponent: Lanes<S>) -> Lanes<S> {
    ((exponent.max(-1023.0).min(1023.0) + EXPONENT_IN_LOW_BITS).bitcast::<u64x8<S>>() << 52).bitcast()
}

/// A mantissa from 1 up to 2 and a whole exponent, of a positive normal number.
#[inline(always)]
pub fn split<S: Simd>(x: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
    let bits = x.bitcast::<u64x8<S>>();
    let mantissa = (bits & ((1 << 52) - 1)) | 1f64.to_bits();
    let exponent = (bits >> 52) | ((1u64 << 52) as f64).to_bits();
    (mantissa.bitcast(), exponent.bitcast::<Lanes<S>>() - EXPONENT_IN_LOW_BITS)
}

/// `(exp(r) - 1) / r` for `|r| <= ln 2 / 2`.
#[inline(always)]
fn exp_series<S: Simd>(r: Lanes<S>) -> Lanes<S> {
    // Even and odd powers apart, to halve the chain of dependent operations.
    let square = r * r;
    let mut even = square.mul_add(1.0 / 362_880.0, 1.0 / 5040.0);
    let mut odd = square.mul_add(1.0 / 3_628_800.0, 1.0 / 40_320.0);
    for (for_even, for_odd) in [(1.0 / 120.0, 1.0 / 720.0), (1.0 / 6.0, 1.0 / 24.0), (1.0, 0.5)] {
        even = even.mul_add(square, for_even);
        odd = odd.mul_add(square, for_odd);
    }
    odd.mul_add(r, even)
}

/// A power of two, and the share by which `exp(x)` exceeds it.
#[inline(always)]
fn exp_parts<S: Simd>(x: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
    let x = x.max(-709.0);
    let shifted = x.mul_add(LOG2_E, EXPONENT_IN_LOW_BITS);
    let rest = (shifted - EXPONENT_IN_LOW_BITS).mul_add(-LN_2, x);
    ((shifted.bitcast::<u64x8<S>>() << 52).bitcast(), exp_series(rest) * rest)
}

/// `exp(x)` for `x <= 709`, to 4e-13 of its value; 0 below the normal range.
#[inline(always)]
pub fn exp<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let (scale, excess) = exp_parts(x);
    excess.mul_add(scale, scale)
}

/// `exp(-x)` and `1 - exp(-x)` for `x >= 0`, each to its own relative accuracy.
#[inline(always)]
pub fn decay<S: Simd>(x: Lanes<S>) -> (Lanes<S>, Lanes<S>) {
    let (scale, excess) = exp_parts(-x);
    (excess.mul_add(scale, scale), excess.mul_add(-scale, -scale + 1.0))
}

/// `1 / (1 + exp(-x))`, to 4e-13 of its value.
#[inline(always)]
pub fn logistic<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    if x.abs().simd_gt(2.0).any_true() {
        return splat(x.simd, 1.0) / (exp((-x).min(700.0)) + 1.0);
    }
    // The Padé approximant of the exponential, whose two polynomials differ only in the signs of their odd terms.
    let square = x * x;
    let (mut even, mut odd) = (square + 2520.0, square.mul_add(72.0, 55_440.0));
    for (for_even, for_odd) in [(831_600.0, 8_648_640.0), (60_540_480.0, 259_459_200.0)] {
        (even, odd) = (even.mul_add(square, for_even), odd.mul_add(square, for_odd));
    }
    (odd * x / even.mul_add(square, 518_918_400.0)).mul_add(0.5, 0.5)
}

/// The logarithm of a positive normal number, to 1e-13.
#[inline(always)]
pub fn ln<S: Simd>(x: Lanes<S>) -> Lanes<S> {
    let (_, exponent) = split(x * std::f64::consts::SQRT_2);
    let near_one = x * power_of_two(-exponent);
    let t = (near_one - 1.0) / (near_one + 1.0);
    let square = t * t;
    let mut series = square.mul_add(2.0 / 15.0, 2.0 / 13.0);
    for power in [11.0, 9.0, 7.0, 5.0, 3.0, 1.0] {
        series = series.mul_add(square, 2.0 / power);
    }
    exponent.mul_add(LN_2, series * t)
}

/// A product of many factors per lane, kept in range by moving its exponent aside: one logarithm serves a whole sum.
#[derive(Clone, Copy)]
pub struct Product<S: Simd> {
    pub mantissa: Lanes<S>,
    exponent: Lanes<S>,
}

impl<S: Simd> Product<S> {
    #[inline(always)]
    pub fn new(simd: S) -> Self {
        Self { mantissa: splat(simd, 1.0), exponent: splat(simd, 0.0) }
    }

    #[inline(always)]
    pub fn rescale(&mut self) {
        let (mantissa, exponent) = split(self.mantissa);
        *self = Self { mantissa, exponent: self.exponent + exponent };
    }

    /// The logarithm of the product of all lanes.
    #[inline(always)]
    pub fn ln(mut self) -> f64 {
        self.rescale();
        self.mantissa.reduce_product().ln() + self.exponent.reduce_sum() * LN_2
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #[test]
        fn exp_equals_the_scalar_function(x in -700.0..700.0f64) {
            let lane = vectorised!(simd => exp(splat(simd, x))[3]);
            prop_assert!((lane / x.exp() - 1.0).abs() < 4e-13);
        }

        #[test]
        fn logistic_equals_the_scalar_function(x in -6.0..6.0f64, scale in prop::sample::select(&[1.0, 100.0])) {
            let lane = vectorised!(simd => logistic(splat(simd, x * scale))[3]);
            prop_assert!((lane / crate::math::sigmoid(x * scale) - 1.0).abs() < 4e-13);
        }

        #[test]
        fn ln_and_decay_equal_the_scalar_functions(power in -40.0..7.0f64) {
            let x = power.exp();
            let (log, lost) = vectorised!(simd => (ln(splat(simd, x))[0], decay(splat(simd, x)).1[0]));
            prop_assert!((log - x.ln()).abs() < 1e-13);
            prop_assert!((lost / -(-x).exp_m1() - 1.0).abs() < 2e-12);
        }
    }

    #[test]
    fn exp_underflows_to_zero() {
        for x in [-709.5, -1e9, f64::NEG_INFINITY] {
            assert_eq!(vectorised!(simd => exp(splat(simd, x))[0]), 0.0);
        }
    }
}
