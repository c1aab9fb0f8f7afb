//! What a tile of bins gets from all the others in one step (equation 5). Twin: `shaders/experts/diffusion_convolve.wgsl`.

use super::bins::TILE;
use crate::math::lanes::*;

type Tile<S> = [Lanes<S>; TILE];

/// A tile's numbers, with `reach` more on each side. One check serves all loads, since a check for each would cost as
/// much as the arithmetic.
#[derive(Clone, Copy)]
struct Around<'a>(&'a [f64], usize);

impl<'a> Around<'a> {
    #[inline(always)]
    fn new(numbers: &'a [f64], start: usize, reach: usize) -> Self {
        Self(&numbers[start - reach..start + TILE * LANES + reach], reach)
    }

    /// One line of the tile that begins `offset` numbers later.
    ///
    /// # Safety
    /// The offset must be within the reach, and `line` under [`TILE`].
    #[inline(always)]
    unsafe fn line<S: Simd>(self, simd: S, offset: isize, line: usize) -> Lanes<S> {
        let first = self.1.wrapping_add_signed(offset) + line * LANES;
        // SAFETY: the caller's.
        Lanes::from_slice(simd, unsafe { self.0.get_unchecked(first..first + LANES) })
    }

    /// # Safety
    /// The offset must be within the reach.
    #[inline(always)]
    unsafe fn tile<S: Simd>(self, simd: S, offset: isize) -> Tile<S> {
        let mut tile = [splat(simd, 0.0); TILE];
        for (line, lanes) in tile.iter_mut().enumerate() {
            // SAFETY: the caller's.
            *lanes = unsafe { self.line(simd, offset, line) };
        }
        tile
    }
}

/// Unaligned loads are what this costs. Offsets a line apart read nearly the same lines, so they are taken together.
#[inline(always)]
pub fn plain_inflow<S: Simd>(simd: S, bins: &[f64], start: usize, weights: &[f64]) -> Tile<S> {
    let (mut sums, reach) = ([[splat(simd, 0.0); TILE]; 2], weights.len() - 1);
    let bins = Around::new(bins, start, reach);
    for farthest in (reach.saturating_sub(LANES) + 1..reach + 1).rev() {
        let mut offset = farthest as isize;
        // SAFETY, here and below: offsets run from the reach down to 1.
        let (mut above, mut below) = unsafe { (bins.tile(simd, offset), bins.tile(simd, -offset)) };
        'offsets: loop {
            // After a tile's worth of turns every line is new, so that none has to change its register.
            for turn in 0..TILE {
                let weight = splat(simd, unsafe { *weights.get_unchecked(offset as usize) });
                for (line, sum) in sums[turn % 2].iter_mut().enumerate() {
                    *sum = (above[line] + below[line]).mul_add(weight, *sum);
                }
                offset -= LANES as isize;
                if offset <= 0 {
                    break 'offsets;
                }
                above = [unsafe { bins.line(simd, offset, 0) }, above[0], above[1], above[2]];
                below = [below[1], below[2], below[3], unsafe { bins.line(simd, -offset, TILE - 1) }];
            }
        }
    }
    sum_of(sums)
}

/// For bins with exponents: Horner's rule carries each sum from one bin's scale to the next, by these `ratios`.
#[inline(always)]
pub fn scaled_inflow<S: Simd>(simd: S, bins: &[f64], ratios: [&[f64]; 2], start: usize, weights: &[f64]) -> Tile<S> {
    let (mut sums, reach) = ([[splat(simd, 0.0); TILE]; 2], weights.len() - 1);
    let (bins, ups, downs) =
        (Around::new(bins, start, reach), Around::new(ratios[0], start, reach), Around::new(ratios[1], start, reach));
    for (index, &weight) in weights[1..].iter().enumerate().rev() {
        let offset = index as isize + 1;
        // SAFETY: offsets run from the reach down to 1.
        let (above, up) = unsafe { (bins.tile(simd, offset), ups.tile(simd, offset - 1)) };
        let (below, down) = unsafe { (bins.tile(simd, -offset), downs.tile(simd, 1 - offset)) };
        for line in 0..TILE {
            sums[0][line] = above[line].mul_add(weight, sums[0][line]) * up[line];
            sums[1][line] = below[line].mul_add(weight, sums[1][line]) * down[line];
        }
    }
    sum_of(sums)
}

#[inline(always)]
fn sum_of<S: Simd>([mut sum, other]: [Tile<S>; 2]) -> Tile<S> {
    for (sum, other) in sum.iter_mut().zip(other) {
        *sum += other;
    }
    sum
}
