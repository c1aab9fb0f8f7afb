//! What a tile of bins gets from all the others in one step (equation 5). Twin: `shaders/experts/diffusion_convolve.wgsl`.

use super::bins::TILE;
use crate::math::lanes::*;

type Tile<S> = [Lanes<S>; TILE];

#[inline(always)]
fn tile_at<S: Simd>(simd: S, numbers: &[f64], start: usize) -> Tile<S> {
    let (numbers, mut tile) = (&numbers[start..][..TILE * LANES], [splat(simd, 0.0); TILE]);
    for (line, lanes) in tile.iter_mut().enumerate() {
        *lanes = load_at(simd, numbers, line * LANES);
    }
    tile
}

/// Unaligned loads are what this costs. Offsets a line apart read nearly the same lines, so they are taken together.
#[inline(always)]
pub fn plain_inflow<S: Simd>(simd: S, bins: &[f64], start: usize, weights: &[f64]) -> Tile<S> {
    let (mut sums, reach) = ([[splat(simd, 0.0); TILE]; 2], weights.len() - 1);
    for farthest in (reach.saturating_sub(LANES) + 1..=reach).rev() {
        let (mut above, mut below) = (tile_at(simd, bins, start + farthest), tile_at(simd, bins, start - farthest));
        let mut offset = farthest;
        loop {
            let weight = splat(simd, weights[offset]);
            for line in 0..TILE {
                sums[0][line] = above[line].mul_add(weight, sums[0][line]);
                sums[1][line] = below[line].mul_add(weight, sums[1][line]);
            }
            if offset <= LANES {
                break;
            }
            offset -= LANES;
            above = [load_at(simd, bins, start + offset), above[0], above[1], above[2]];
            below = [below[1], below[2], below[3], load_at(simd, bins, start - offset + (TILE - 1) * LANES)];
        }
    }
    sum_of(sums)
}

/// For bins with exponents: Horner's rule carries each sum from one bin's scale to the next, by these `ratios`.
#[inline(always)]
pub fn scaled_inflow<S: Simd>(simd: S, bins: &[f64], ratios: [&[f64]; 2], start: usize, weights: &[f64]) -> Tile<S> {
    let mut sums = [[splat(simd, 0.0); TILE]; 2];
    for (offset, &weight) in weights.iter().enumerate().skip(1).rev() {
        let (above, up) = (tile_at(simd, bins, start + offset), tile_at(simd, ratios[0], start + offset - 1));
        let (below, down) = (tile_at(simd, bins, start - offset), tile_at(simd, ratios[1], start - offset + 1));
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
