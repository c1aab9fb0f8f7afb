//! Learning curves, aligned on the reversal.
//!
//! A fit keeps only means in a hundred or so bins. Their width is a power of two and one edge lies on the reversal,
//! so subjects that were binned apart can later be put on one grid exactly.

use serde::{Deserialize, Serialize};

use crate::data::{Step, Subject, Task};

const MOST_BINS: f64 = 160.0;
/// The deviation of the Gaussian filter, in bins.
pub const SMOOTHING: f64 = 2.0;

/// A mean for each of a subject's [`Bins`], or nothing at all where a model has no such quantity.
pub type Series = Vec<Option<f32>>;

/// What positions along a history count.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Clock {
    /// Time in the task: the pauses between sessions are left out.
    Seconds,
    Trials,
}

/// How one subject's responses fall into bins. Bin `i` starts at `(first + i) * width`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Bins {
    pub clock: Clock,
    /// Whether position 0 is the start of phase 2, and not the start of the history.
    pub aligned: bool,
    pub width: f64,
    pub first: i64,
    pub responses: Vec<u32>,
}

/// Points in order of position.
pub type Curve = Vec<(f64, f64)>;

impl Bins {
    pub fn new(subject: &Subject) -> Self {
        let (clock, positions) = positions(subject);
        let span = positions[positions.len() - 1] - positions[0];
        let width = (span / MOST_BINS).max(1.0).log2().ceil().exp2();
        let bin = |position: f64| (position / width).floor() as i64;
        let first = bin(positions[0]);
        let mut responses = vec![0; (bin(positions[positions.len() - 1]) - first + 1) as usize];
        for (step, &position) in subject.steps.iter().zip(&positions) {
            responses[(bin(position) - first) as usize] += u32::from(step.has_response());
        }
        Self { clock, aligned: subject.has_two_phases(), width, first, responses }
    }

    /// Averages one value a step over the responses of each bin. Values that are not finite are left out.
    pub fn means(&self, subject: &Subject, per_step: &[f64]) -> Series {
        assert_eq!(per_step.len(), subject.steps.len(), "a curve needs one value a step");
        let mut values = subject.steps.iter().zip(per_step).filter(|(step, _)| step.has_response()).map(|pair| pair.1);
        let mean_of_next = |&count: &u32| {
            let known = values.by_ref().take(count as usize).filter(|value| value.is_finite());
            let (sum, count) = known.fold((0.0, 0.0), |(sum, count), value| (sum + value, count + 1.0));
            (count > 0.0).then(|| rounded(sum / count) as f32)
        };
        self.responses.iter().map(mean_of_next).collect()
    }

    /// The share of responses that were option 0, or the mean reported probability of it.
    pub fn observed(&self, subject: &Subject) -> Series {
        let response = |step: &Step| step.estimate.unwrap_or(f64::from(step.choice == Some(0)));
        self.means(subject, &subject.steps.iter().map(response).collect::<Vec<_>>())
    }

    /// Filters `series` on bins of `width`, which is this subject's own times a power of two. Each response counts
    /// once, and the filter stops at the reversal, lest subjects seem to foresee it.
    pub fn smooth(&self, series: &Series, width: f64) -> Curve {
        let merged = ((width / self.width) as i64).max(1);
        let mut cells: Vec<(i64, f64, f64)> = Vec::new();
        for ((bin, mean), &count) in (self.first..).zip(series).zip(&self.responses) {
            let Some(mean) = *mean else { continue };
            let (bin, count) = (bin.div_euclid(merged), f64::from(count));
            match cells.last_mut() {
                Some(cell) if cell.0 == bin => *cell = (bin, cell.1 + count * f64::from(mean), cell.2 + count),
                _ => cells.push((bin, count * f64::from(mean), count)),
            }
        }
        let reach = (4.0 * SMOOTHING) as usize;
        let taps: Vec<f64> = (0..=reach).map(|lag| (-0.5 * (lag as f64 / SMOOTHING).powi(2)).exp()).collect();
        let filtered = |bin: i64| {
            let index = cells.partition_point(|cell| cell.0 < bin);
            let near = &cells[index.saturating_sub(reach)..cells.len().min(index + reach + 1)];
            let (sum, count) = near.iter().filter(|cell| (cell.0 < 0) == (bin < 0)).fold((0.0, 0.0), |total, cell| {
                let tap = taps.get(cell.0.abs_diff(bin) as usize).unwrap_or(&0.0);
                (total.0 + tap * cell.1, total.1 + tap * cell.2)
            });
            ((bin as f64 + 0.5) * width, rounded(sum / count))
        };
        // Short pauses are bridged, or sparse subjects would drop in and out of a group's mean.
        let up_to_next = |index: usize| match (cells[index].0, cells.get(index + 1).map(|next| next.0)) {
            (bin, Some(next)) if next - bin <= reach as i64 => bin..next,
            (bin, _) => bin..bin + 1,
        };
        (0..cells.len()).flat_map(up_to_next).map(filtered).collect()
    }
}

/// Four decimals are finer than any plot, and keep the files of large studies small.
pub fn rounded(share: f64) -> f64 {
    (share * 1e4).round() / 1e4
}

/// Each step's position, which never falls, and is negative exactly before the reversal.
fn positions(subject: &Subject) -> (Clock, Vec<f64>) {
    let steps = &subject.steps;
    let gaps = || steps.array_windows().map(|[one, next]| (one.session == next.session).then_some(next.dt));
    // Without a time column Δt is 1, or a larger whole number after missed trials.
    let untimed = gaps().flatten().all(|dt| dt >= 1.0 && dt.fract() == 0.0)
        && 2 * gaps().flatten().filter(|&dt| dt == 1.0).count() >= gaps().flatten().count();
    let (clock, mut positions) = (if untimed { Clock::Trials } else { Clock::Seconds }, vec![0.0]);
    for gap in gaps() {
        let gap = if subject.task == Task::Presses { gap.unwrap_or(f64::from(untimed)) } else { 1.0 };
        positions.push(positions[positions.len() - 1] + gap);
    }
    let reversal = steps.iter().position(|step| step.phase != steps[0].phase).unwrap_or(0);
    let origin = positions[reversal];
    for (index, position) in positions.iter_mut().enumerate() {
        *position = if index < reversal { (*position - origin).min(-1e-9) } else { *position - origin };
    }
    (if subject.task == Task::Presses { clock } else { Clock::Trials }, positions)
}

/// The mean of several subjects' curves at one position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Average {
    pub position: f64,
    pub mean: f64,
    /// The standard error over subjects; 0 for one subject.
    pub error: f64,
}

/// Averages curves that share a grid, wherever most of them reach: beyond that the mean would
/// follow who is left.
pub fn average(curves: &[Curve]) -> Vec<Average> {
    let mut points: Curve = curves.concat();
    points.sort_by(|a, b| a.0.total_cmp(&b.0));
    let at_position = |points: &[(f64, f64)]| {
        let count = points.len() as f64;
        let mean = points.iter().map(|point| point.1).sum::<f64>() / count;
        let variance = points.iter().map(|point| (point.1 - mean).powi(2)).sum::<f64>() / (count - 1.0).max(1.0);
        Average { position: points[0].0, mean: rounded(mean), error: (variance / count).sqrt() }
    };
    points.chunk_by(|a, b| a.0 == b.0).filter(|points| 2 * points.len() > curves.len()).map(at_position).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Always right before the reversal and always left after it, in sessions of 100 rewarded presses.
    fn switcher(before: usize, after: usize, dt: f64) -> Subject {
        let step = |index: usize| Step {
            dt: if index.is_multiple_of(100) { 86_400.0 } else { dt },
            session: (index / 100) as u32,
            phase: u8::from(index >= before),
            choice: Some(u8::from(index < before)),
            reward: Some(true),
            ..Step::default()
        };
        Subject::from_presses("s", (0..before + after).map(step).collect())
    }

    #[test]
    fn nothing_leaks_across_the_reversal_on_any_grid() {
        let subject = switcher(700, 300, 2.5);
        let bins = Bins::new(&subject);
        assert_eq!((bins.clock, bins.width, bins.responses.iter().sum::<u32>()), (Clock::Seconds, 16.0, 1000));
        for width in [16.0, 128.0] {
            let curve = bins.smooth(&bins.observed(&subject), width);
            assert!(curve.iter().all(|&(position, share)| share == f64::from(position > 0.0)), "{curve:?}");
            assert!((curve[0].0 + 693.0 * 2.5).abs() <= width, "pauses between sessions are left out");
        }
    }

    #[test]
    fn one_phase_without_times_counts_trials_from_the_start() {
        let subject = switcher(150, 0, 1.0);
        let bins = Bins::new(&subject);
        assert_eq!((bins.clock, bins.aligned, bins.first, bins.responses.len()), (Clock::Trials, false, 0, 150));
    }

    #[test]
    fn smoothing_is_a_gaussian_filter() {
        let subject = switcher(101, 0, 1.0);
        let bins = Bins::new(&subject);
        let impulse: Vec<f64> = (0..101).map(|index| f64::from(index == 50)).collect();
        for (position, found) in bins.smooth(&bins.means(&subject, &impulse), 1.0) {
            let z = (position - 50.5) / SMOOTHING;
            assert!((found - (-0.5 * z * z).exp() / (SMOOTHING * std::f64::consts::TAU.sqrt())).abs() < 1e-4);
        }
    }

    #[test]
    fn short_pauses_are_bridged_and_long_ones_are_not() {
        let mut subject = switcher(40, 0, 1.5);
        (subject.steps[10].dt, subject.steps[30].dt) = (5.5, 50.5);
        let bins = Bins::new(&subject);
        let curve = bins.smooth(&bins.observed(&subject), 1.0);
        let gaps = curve.array_windows().map(|[one, next]| next.0 - one.0).filter(|&gap| gap > 1.0);
        assert_eq!(gaps.collect::<Vec<_>>(), [51.0]);
    }

    #[test]
    fn an_average_stops_where_most_subjects_have() {
        let mean = average(&[vec![(0.5, 0.2), (1.5, 1.0)], vec![(0.5, 0.4)], vec![(0.5, 0.6)]]);
        assert_eq!((mean.len(), mean[0].mean), (1, 0.4));
        assert!((mean[0].error - 0.2 / 3f64.sqrt()).abs() < 1e-12);
    }
}
