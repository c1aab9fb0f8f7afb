//! A learner that infers how fast reward probabilities change (Behrens et al. 2007), on a grid, one filter a lever.
//!
//! p is the reward probability, I the log-precision of its steps, and k the log-deviation of the steps of I.

use std::ops::Range;
use std::sync::{Arc, LazyLock};

use super::{Acceleration, Expert, Filter, Resolution};
use crate::data::Step;
use crate::math::lanes::*;
use crate::math::normalise_logs;
use crate::model::{Parameter, Series, Trace};
use crate::vectorised;

/// A number for each p, and zeros after them.
type Row = [Line; 7];

/// Transitions less likely than this are left out, and beliefs far under it are dropped, since subnormal products are slow.
const NEGLIGIBLE: f64 = 1e-100;

static GRID: LazyLock<Arc<Grid>> = LazyLock::new(|| {
    let axis = |low: f64, high: f64, by: f64| {
        (0..).map(|index| low + by * f64::from(index)).take_while(|&value| value <= high + 1e-9).collect::<Vec<_>>()
    };
    let (precisions, deviations) = (axis(2f64.ln(), 1e4f64.ln(), 0.2), axis(5e-4f64.ln(), 20f64.ln(), 0.2));
    Arc::new(Grid::new(&axis(0.01, 0.99, 0.02), &precisions, &deviations))
});

pub struct Volatility;

impl Expert for Volatility {
    fn name(&self) -> &'static str {
        "volatility"
    }

    fn parameters(&self) -> &'static [Parameter] {
        &[]
    }

    fn details(&self) -> &'static [&'static str] {
        &["sd", "level"]
    }

    fn filter(&self, _: &[f64], _: &Series) -> Box<dyn Filter> {
        Box::new(Levers::new(GRID.clone()))
    }
}

impl Acceleration for Volatility {
    fn batch(&self, series: &Series, batch: &[&[f64]], _: Resolution) -> Option<Vec<Trace>> {
        Some(vec![
            series.constant_trace(self.name(), || Trace::of(series, &mut Levers::new(GRID.clone())));
            batch.len()
        ])
    }
}

struct Grid {
    /// 1 - p, and p.
    chances: [Row; 2],
    /// The values of I.
    precisions: Vec<f64>,
    /// For each I′ and p, the distribution of p′.
    drifts: Vec<Vec<Row>>,
    /// For each k and I′, the values of I that can lead there, and the chance that each does.
    arrivals: Vec<Vec<(Range<usize>, Vec<f64>)>>,
    /// The belief before a first press.
    start: Belief,
}

fn row(numbers: impl IntoIterator<Item = f64>) -> Row {
    let mut row = Row::default();
    numbers_mut(&mut row).iter_mut().zip(numbers).for_each(|(place, number)| *place = number);
    row
}

/// The distribution over `destinations` with this log-density.
fn distribution(destinations: &[f64], log_density: impl Fn(f64) -> f64) -> Vec<f64> {
    let mut logs: Vec<f64> = destinations.iter().copied().map(log_density).collect();
    normalise_logs(&mut logs);
    logs.into_iter().map(f64::exp).map(|chance| if chance < NEGLIGIBLE { 0.0 } else { chance }).collect()
}

impl Grid {
    fn new(ps: &[f64], precisions: &[f64], deviations: &[f64]) -> Self {
        let drift = |precision: f64, p: f64| {
            row(distribution(ps, |to| precision.exp() * (p * to.ln() + (1.0 - p) * (1.0 - to).ln())))
        };
        let arrivals = |deviation: &f64| {
            let leaving = |&from: &f64| distribution(precisions, |to| -0.5 * ((to - from) / deviation.exp()).powi(2));
            let leaving: Vec<_> = precisions.iter().map(leaving).collect();
            let arriving = |to: usize| {
                let leads = |from: &Vec<f64>| from[to] > 0.0;
                let band =
                    leaving.iter().position(leads).unwrap_or(to)..leaving.iter().rposition(leads).unwrap_or(to) + 1;
                (band.clone(), leaving[band].iter().map(|from| from[to]).collect())
            };
            (0..precisions.len()).map(arriving).collect()
        };
        let mut grid = Self {
            chances: [row(ps.iter().map(|p| 1.0 - p)), row(ps.iter().copied())],
            precisions: precisions.into(),
            drifts: precisions.iter().map(|&precision| ps.iter().map(|&p| drift(precision, p)).collect()).collect(),
            arrivals: deviations.iter().map(arrivals).collect(),
            start: Belief::default(),
        };
        let cells = vec![row(ps.iter().map(|_| 1.0)); deviations.len() * precisions.len()];
        let mut start = Belief { cells, log_weights: vec![0.0; deviations.len()], value: 0.0 };
        start.advance(&grid, &row(ps.iter().map(|_| 1.0)));
        grid.start = start;
        grid
    }
}

/// A lever's belief about its next press.
#[derive(Clone, Default)]
struct Belief {
    /// By k, then I. Each k's cells sum to 1, and its weight is kept apart: k never moves, so its weights have no limit.
    cells: Vec<Row>,
    log_weights: Vec<f64>,
    /// The mean of p.
    value: f64,
}

impl Belief {
    /// Bayes' rule with this likelihood of each p, then the steps of I and of p.
    fn advance(&mut self, grid: &Grid, likelihood: &Row) {
        vectorised!(simd => self.advance_lanes(simd, grid, likelihood));
    }

    #[inline(always)]
    fn advance_lanes<S: Simd>(&mut self, simd: S, grid: &Grid, likelihood: &Row) {
        let (precisions, zero) = (grid.drifts.len(), splat(simd, 0.0));
        let mut posterior = vec![Row::default(); precisions];
        for ((cells, arrivals), log_weight) in
            self.cells.chunks_mut(precisions).zip(&grid.arrivals).zip(&mut self.log_weights)
        {
            let evidence = expectation(simd, cells, likelihood);
            *log_weight += evidence.ln();
            for (after, before) in posterior.iter_mut().zip(cells.iter()) {
                for ((after, before), likelihood) in after.iter_mut().zip(before).zip(likelihood) {
                    let belief = before.load(simd) * likelihood.load(simd) * evidence.recip();
                    after.store(belief.simd_gt(NEGLIGIBLE).select(belief, zero));
                }
            }
            for (cell, (band, chances)) in cells.iter_mut().zip(arrivals) {
                *cell = weighted_sum(simd, chances, &posterior[band.clone()]);
            }
        }
        // One matrix at a time, so that it stays in the nearest cache.
        for (precision, drift) in grid.drifts.iter().enumerate() {
            for cell in self.cells[precision..].iter_mut().step_by(precisions) {
                *cell = weighted_sum(simd, numbers(cell), drift);
            }
        }
        normalise_logs(&mut self.log_weights);
        self.value = 0.0;
        for (cells, log_weight) in self.cells.chunks(precisions).zip(&self.log_weights) {
            self.value += log_weight.exp() * expectation(simd, cells, &grid.chances[1]);
        }
    }
}

#[inline(always)]
fn weighted_sum<S: Simd>(simd: S, weights: &[f64], rows: &[Row]) -> Row {
    let (mut sums, mut result) = ([splat(simd, 0.0); size_of::<Row>() / size_of::<Line>()], Row::default());
    for (&weight, row) in weights.iter().zip(rows) {
        for (sum, line) in sums.iter_mut().zip(row) {
            *sum = line.load(simd).mul_add(weight, *sum);
        }
    }
    for (line, sum) in result.iter_mut().zip(sums) {
        line.store(sum);
    }
    result
}

/// The sum of `cells`, each weighted by its p's entry of `by`.
#[inline(always)]
fn expectation<S: Simd>(simd: S, cells: &[Row], by: &Row) -> f64 {
    let mut sum = splat(simd, 0.0);
    for row in cells {
        let mut own = splat(simd, 0.0);
        for (line, by) in row.iter().zip(by) {
            own = line.load(simd).mul_add(by.load(simd), own);
        }
        sum += own;
    }
    sum.reduce_sum()
}

struct Levers {
    grid: Arc<Grid>,
    /// None until a lever has learned.
    beliefs: [Option<Belief>; 2],
}

impl Levers {
    fn new(grid: Arc<Grid>) -> Self {
        Self { grid, beliefs: [None, None] }
    }
}

impl Filter for Levers {
    fn reset(&mut self) {
        self.beliefs = [None, None];
    }

    fn predict(&mut self, _: &Step, values: &mut [f64]) {
        values
            .copy_from_slice(&self.beliefs.each_ref().map(|belief| belief.as_ref().unwrap_or(&self.grid.start).value));
    }

    fn learn(&mut self, step: &Step) -> f64 {
        let Some((lever, reward)) = step.outcome() else { return 0.0 };
        let belief = self.beliefs[lever].get_or_insert_with(|| self.grid.start.clone());
        let chance = if reward { belief.value } else { 1.0 - belief.value };
        belief.advance(&self.grid, &self.grid.chances[usize::from(reward)]);
        chance.ln()
    }

    fn details(&self, _: &Step, lever: usize) -> [f64; 2] {
        let (grid, belief) = (&self.grid, self.beliefs[lever].as_ref().unwrap_or(&self.grid.start));
        let (mut square, mut level) = (0.0, 0.0);
        for (cells, log_weight) in belief.cells.chunks(grid.precisions.len()).zip(&belief.log_weights) {
            let weight = log_weight.exp();
            for (row, precision) in cells.iter().zip(&grid.precisions) {
                square += weight
                    * numbers(row).iter().zip(numbers(&grid.chances[1])).map(|(mass, p)| mass * p * p).sum::<f64>();
                level -= weight * numbers(row).iter().sum::<f64>() * precision;
            }
        }
        [super::deviation(belief.value, square), level]
    }
}

#[cfg(test)]
mod tests {
    use statrs::distribution::{Beta, Continuous, Normal};

    use super::*;

    #[test]
    fn a_small_grid_equals_one_dense_transition_matrix() {
        let (ps, precisions, deviations) =
            ([0.05, 0.2, 0.35, 0.5, 0.6, 0.7, 0.8, 0.9, 0.97], [0.7, 1.9, 3.1, 5.5], [-7.0, -1.0, 2.0]);
        let states: Vec<[f64; 3]> =
            deviations.iter().flat_map(|&k| precisions.iter().flat_map(move |&i| ps.map(|p| [p, i, k]))).collect();
        let share =
            |density: &dyn Fn(f64) -> f64, to, all: &[f64]| density(to) / all.iter().map(|&x| density(x)).sum::<f64>();
        let transition = |[p, i, k]: [f64; 3], [next_p, next_i, next_k]: [f64; 3]| {
            let normal = Normal::new(i, k.exp()).unwrap();
            let beta = Beta::new(1.0 + next_i.exp() * p, 1.0 + next_i.exp() * (1.0 - p)).unwrap();
            f64::from(k == next_k)
                * share(&|x| normal.pdf(x), next_i, &precisions)
                * share(&|x| beta.ln_pdf(x).exp(), next_p, &ps)
        };
        let matrix: Vec<Vec<f64>> =
            states.iter().map(|&to| states.iter().map(|&from| transition(from, to)).collect()).collect();
        let dot = |one: &[f64], other: &[f64]| one.iter().zip(other).map(|(one, other)| one * other).sum::<f64>();
        let chances: Vec<f64> = states.iter().map(|state| state[0]).collect();

        let mut filter = Levers::new(Arc::new(Grid::new(&ps, &precisions, &deviations)));
        let mut beliefs = [(); 2].map(|()| vec![1.0 / states.len() as f64; states.len()]);
        for index in 0..300 {
            let (lever, reward) = (usize::from(index % 5 == 3), (index % 7 > 0) == (index % 100 < 60));
            let step = Step { choice: Some(lever as u8), reward: Some(reward), ..Step::default() };
            let moved = beliefs.each_ref().map(|belief| matrix.iter().map(|row| dot(row, belief)).collect::<Vec<_>>());
            let mut values = [0.0; 2];
            filter.predict(&step, &mut values);
            assert!((0..2).all(|lever| (values[lever] - dot(&moved[lever], &chances)).abs() < 1e-11), "press {index}");
            let mean = |of: fn(&[f64; 3]) -> f64| dot(&moved[lever], &Vec::from_iter(states.iter().map(of)));
            let (variance, [sd, level]) =
                (mean(|state| state[0].powi(2)) - values[lever].powi(2), filter.details(&step, lever));
            assert!((sd * sd - variance).abs() < 1e-11 && (level + mean(|state| state[1])).abs() < 1e-10);
            let likelihood: Vec<f64> = chances.iter().map(|&p| if reward { p } else { 1.0 - p }).collect();
            let evidence = dot(&moved[lever], &likelihood);
            assert!((filter.learn(&step) - evidence.ln()).abs() < 1e-10);
            beliefs[lever] =
                moved[lever].iter().zip(likelihood).map(|(prior, chance)| prior * chance / evidence).collect();
        }
    }

    #[test]
    fn the_full_grid_has_the_published_axes() {
        assert_eq!((GRID.drifts[0].len(), GRID.drifts.len(), GRID.arrivals.len()), (50, 43, 53));
    }
}
