//! Compares a parameter between groups, with no assumption about its distribution.

use rand::RngExt;
use rand::seq::SliceRandom;

use crate::math::random::Stream;

pub const RESAMPLES: usize = 1999;
pub const PERMUTATIONS: usize = 4999;
/// Resampling fewer values than this says nothing.
const FEWEST_TO_RESAMPLE: usize = 3;

/// Reorders `values`, which must not be empty.
pub fn median(values: &mut [f64]) -> f64 {
    let odd = values.len() % 2 == 1;
    let (below, &mut middle, _) = values.select_nth_unstable_by(values.len() / 2, f64::total_cmp);
    if odd { middle } else { middle.midpoint(below.iter().copied().fold(f64::NEG_INFINITY, f64::max)) }
}

/// The 95% percentile bootstrap interval of the median.
pub fn median_interval(values: &[f64], random: &mut Stream) -> Option<[f64; 2]> {
    if values.len() < FEWEST_TO_RESAMPLE {
        return None;
    }
    let mut sample = values.to_vec();
    let resampled = |_| {
        sample.fill_with(|| values[random.random_range(0..values.len())]);
        median(&mut sample)
    };
    let mut medians: Vec<f64> = (0..RESAMPLES).map(resampled).collect();
    medians.sort_by(f64::total_cmp);
    let tail = (RESAMPLES + 1) / 40;
    Some([medians[tail - 1], medians[RESAMPLES - tail]])
}

/// The chance that shuffled group labels spread the medians at least as widely as the real ones do. For two groups
/// this is the two-sided test of the difference of medians. No group may be empty.
pub fn permutation_test(groups: &[Vec<f64>], random: &mut Stream) -> Option<f64> {
    if groups.len() < 2 {
        return None;
    }
    let spread = |mut pooled: &mut [f64]| {
        let total = pooled.len() as f64;
        let share_and_median = |group: &Vec<f64>| {
            (group.len() as f64 / total, median(pooled.split_off_mut(..group.len()).expect("sizes add up")))
        };
        let medians: Vec<_> = groups.iter().map(share_and_median).collect();
        // Differences, unlike a variance about the mean, are exactly 0 when all fits sit on one bound.
        let pairs = medians.iter().flat_map(|a| medians.iter().map(move |b| a.0 * b.0 * (a.1 - b.1).powi(2)));
        pairs.sum::<f64>()
    };
    let mut pooled = groups.concat();
    let observed = spread(&mut pooled) * (1.0 - 1e-12);
    let as_wide = (0..PERMUTATIONS).filter(|_| {
        pooled.shuffle(random);
        spread(&mut pooled) >= observed
    });
    Some((as_wide.count() + 1) as f64 / (PERMUTATIONS + 1) as f64)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::math::random::stream;

    #[test]
    fn the_test_agrees_with_every_relabelling() {
        let values = [0.3, 1.9, 0.8, 1.1, 2.4, 1.7, 3.9, 2.2, 1.0];
        let split = |mask: u32| -> [Vec<f64>; 2] {
            [1, 0].map(|side| (0..9).filter(|index| mask >> index & 1 == side).map(|index| values[index]).collect())
        };
        let difference = |mask| {
            let [mut first, mut second] = split(mask);
            first.sort_by(f64::total_cmp);
            second.sort_by(f64::total_cmp);
            ((first[1] + first[2]) / 2.0 - second[2]).abs()
        };
        let masks = (0..512u32).filter(|mask| mask.count_ones() == 4);
        let exact = masks.filter(|&mask| difference(mask) >= difference(0b1111) - 1e-12).count() as f64 / 126.0;
        let found = permutation_test(&split(0b1111), &mut stream(1, "test", 0)).unwrap();
        assert!((found - exact).abs() < 4.0 * (exact * (1.0 - exact) / PERMUTATIONS as f64).sqrt(), "{found} {exact}");
    }

    #[test]
    fn groups_on_one_bound_do_not_differ() {
        assert_eq!(permutation_test(&[vec![0.9999; 3], vec![0.9999; 7]], &mut stream(1, "test", 0)), Some(1.0));
    }

    #[test]
    fn intervals_cover_the_true_median() {
        let mut random = stream(2, "test", 0);
        let covered = (0..300).filter(|_| {
            let sample: Vec<f64> = (0..21).map(|_| random.random::<f64>().powi(3)).collect();
            let [low, high] = median_interval(&sample, &mut random).unwrap();
            (low..=high).contains(&0.125)
        });
        assert!((270..=296).contains(&covered.count()));
    }
}
