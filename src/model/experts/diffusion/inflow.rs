//! What a tile of bins gets from all the others in one step (equation 5). Twin: `shaders/experts/diffusion_convolve.wgsl`.

use super::bins::TILE;
use crate::math::lanes::*;

type Tile<S> = [Part<S>; TILE];

/// A tile's numbers, with `reach` more on each side. One check serves all loads, since a check for each would cost as
/// much as the arithmetic.
#[derive(Clone, Copy)]
struct Around<'a, S> {
    simd: S,
    numbers: &'a [f64],
    reach: usize,
}

impl<'a, S: Simd> Around<'a, S> {
    #[inline(always)]
    fn new(simd: S, numbers: &'a [f64], start: usize, reach: usize) -> Self {
        Self { simd, numbers: &numbers[start - reach..start + TILE * Part::<S>::LEN + reach], reach }
    }

    /// One part of the tile that begins `offset` numbers later.
    ///
    /// # Safety
    /// The offset must be within the reach, and `part` under [`TILE`].
    #[inline(always)]
    unsafe fn part(self, offset: isize, part: usize) -> Part<S> {
        let first = self.reach.wrapping_add_signed(offset) + part * Part::<S>::LEN;
        // SAFETY: the caller's.
        Part::<S>::from_slice(self.simd, unsafe { self.numbers.get_unchecked(first..first + Part::<S>::LEN) })
    }

    /// # Safety
    /// The offset must be within the reach.
    #[inline(always)]
    unsafe fn tile(self, offset: isize) -> Tile<S> {
        let mut tile = [Part::<S>::splat(self.simd, 0.0); TILE];
        for (part, lanes) in tile.iter_mut().enumerate() {
            // SAFETY: the caller's.
            *lanes = unsafe { self.part(offset, part) };
        }
        tile
    }
}

/// Unaligned loads are what this costs. Offsets a part apart read nearly the same parts, so they are taken together.
#[inline(always)]
pub fn plain_inflow<S: Simd>(simd: S, bins: &[f64], start: usize, weights: &[f64]) -> Tile<S> {
    let (mut sums, reach, stride) = ([[Part::<S>::splat(simd, 0.0); TILE]; 2], weights.len() - 1, Part::<S>::LEN);
    // Two sets of sums halve the chains of additions, but AVX2 has registers for only one.
    let (bins, sets) = (Around::new(simd, bins, start, reach), if stride == 4 { 1 } else { 2 });
    for farthest in (reach.saturating_sub(stride) + 1..reach + 1).rev() {
        let mut offset = farthest as isize;
        // SAFETY, here and below: offsets run from the reach down to 1.
        let (mut above, mut below) = unsafe { (bins.tile(offset), bins.tile(-offset)) };
        'offsets: loop {
            // After a tile's worth of turns every part is new, so that none has to change its register.
            for turn in 0..TILE {
                let weight = Part::<S>::splat(simd, unsafe { *weights.get_unchecked(offset as usize) });
                for (part, sum) in sums[turn % sets].iter_mut().enumerate() {
                    *sum = (above[part] + below[part]).mul_add(weight, *sum);
                }
                offset -= stride as isize;
                if offset <= 0 {
                    break 'offsets;
                }
                above = [unsafe { bins.part(offset, 0) }, above[0], above[1], above[2]];
                below = [below[1], below[2], below[3], unsafe { bins.part(-offset, TILE - 1) }];
            }
        }
    }
    if sets == 1 { sums[0] } else { sum_of::<S>(sums) }
}

/// For bins with exponents: Horner's rule carries each sum from one bin's scale to the next, by these `ratios`.
#[inline(always)]
pub fn scaled_inflow<S: Simd>(simd: S, bins: &[f64], ratios: [&[f64]; 2], start: usize, weights: &[f64]) -> Tile<S> {
    let (mut sums, reach) = ([[Part::<S>::splat(simd, 0.0); TILE]; 2], weights.len() - 1);
    let bins = Around::new(simd, bins, start, reach);
    let (ups, downs) = (Around::new(simd, ratios[0], start, reach), Around::new(simd, ratios[1], start, reach));
    for (index, &weight) in weights[1..].iter().enumerate().rev() {
        let offset = index as isize + 1;
        // SAFETY: offsets run from the reach down to 1.
        let (above, up) = unsafe { (bins.tile(offset), ups.tile(offset - 1)) };
        let (below, down) = unsafe { (bins.tile(-offset), downs.tile(1 - offset)) };
        for part in 0..TILE {
            sums[0][part] = above[part].mul_add(weight, sums[0][part]) * up[part];
            sums[1][part] = below[part].mul_add(weight, sums[1][part]) * down[part];
        }
    }
    sum_of::<S>(sums)
}

#[inline(always)]
fn sum_of<S: Simd>([mut sum, other]: [Tile<S>; 2]) -> Tile<S> {
    for (sum, other) in sum.iter_mut().zip(other) {
        *sum += other;
    }
    sum
}

#[test]
fn inflows_equal_their_sums_at_every_reach_and_width_of_register() {
    use fearless_simd::{Level, dispatch};
    fn check<S: Simd>(simd: S, reach: usize) {
        let count = TILE * Part::<S>::LEN;
        let bins = Vec::from_iter((0..count + 2 * reach).map(|bin| 2.0 + (bin as f64).sin()));
        let weights = Vec::from_iter((0..=reach).map(|offset| 1.0 / (1 + offset) as f64));
        let scale = |bin: f64| (bin * 0.7).cos().exp();
        let ratios = [1.0, -1.0]
            .map(|step| Vec::from_iter((0..bins.len()).map(|bin| scale(bin as f64 + step) / scale(bin as f64))));
        let plain = plain_inflow(simd, &bins, reach, &weights);
        let scaled = scaled_inflow(simd, &bins, [&ratios[0], &ratios[1]], reach, &weights);
        for (place, bin) in (reach..reach + count).enumerate() {
            let others = (bin - reach..=bin + reach).filter(|&other| other != bin);
            let terms = others
                .map(|other| (bins[other] * weights[other.abs_diff(bin)], scale(other as f64) / scale(bin as f64)));
            let exact = terms.fold([0.0; 2], |[plain, scaled], (term, ratio)| [plain + term, scaled + term * ratio]);
            for (tile, exact) in [plain, scaled].into_iter().zip(exact) {
                let found = tile[place / Part::<S>::LEN][place % Part::<S>::LEN];
                assert!((found - exact).abs() < 1e-12, "{found} for {exact} at a reach of {reach}");
            }
        }
    }
    for level in [Level::baseline(), Level::new()] {
        (0..75).for_each(|reach| dispatch!(level, simd => check(simd, reach)));
    }
}
