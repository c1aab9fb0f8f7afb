//! Folds a box of scores into a table for each pair of its axes. Twin: `shaders/common/fold.wgsl`.

use rayon::prelude::*;

use crate::math::lanes::*;
use crate::math::log_sum_exp::LogSumExp;
use crate::vectorised;

/// A box's axes: its streamed traces, its held traces, its settings, and its plane's phis and biases.
pub const AXES: usize = 5;
pub type Shape = [usize; AXES];

/// The order in which axes are folded away. With it, only three folds read every score.
const ORDER: [usize; AXES] = [2, 1, 0, 3, 4];
/// A longer axis is folded in stages, so that no thread's loop is long.
const LONGEST_RUN: usize = 256;

/// What is kept of a box of scores.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Folded {
    /// For each of [`Folded::pairs`], with the second axis running fastest.
    pub tables: Vec<Vec<LogSumExp>>,
    /// The highest score, and the first place on the first three axes that has it.
    pub best: (f64, [usize; 3]),
    /// Every score, if they were asked for, with the last axis running fastest.
    pub all: Vec<f64>,
    /// The largest steepness of the rule at any point that was solved; 0 where none was.
    pub steepest: f64,
}

/// Folds runs along the middle axis of a tensor.
#[derive(Clone, Copy)]
pub struct Fold {
    /// The fold that made the tensor, unless it is the scores.
    pub source: Option<usize>,
    pub shape: [usize; 3],
    pub run: usize,
}

/// The folds that a box needs, each after its source.
pub struct Folding {
    pub folds: Vec<Fold>,
    /// The folds that give the tables, and the one that keeps the first three axes.
    pub tables: Vec<usize>,
    pub outer: usize,
    shape: Shape,
    /// The fold that keeps each set of axes, a bit for each.
    known: Vec<(u8, usize)>,
}

impl Fold {
    pub fn cells(&self) -> usize {
        self.shape[0] * self.shape[1].div_ceil(self.run) * self.shape[2]
    }
}

impl Folding {
    pub fn new(shape: Shape) -> Self {
        let mut folding = Self { folds: Vec::new(), tables: Vec::new(), outer: 0, shape, known: Vec::new() };
        folding.outer = folding.keeping(0b111);
        folding.tables = Folded::pairs().map(|(first, second)| folding.keeping(1 << first | 1 << second)).collect();
        folding
    }

    /// The cells of those axes of a set that lie in a range.
    fn cells(&self, set: u8, axes: std::ops::Range<usize>) -> usize {
        axes.filter(|axis| set >> axis & 1 == 1).map(|axis| self.shape[axis]).product()
    }

    /// The fold that keeps these axes, made from the smallest tensor that has them.
    fn keeping(&mut self, wanted: u8) -> usize {
        let long = (0..AXES).filter(|&axis| self.shape[axis] > 1).fold(0, |set, axis| set | 1 << axis);
        let wanted = wanted & long;
        let supersets = self.known.iter().filter(|(set, _)| set & wanted == wanted);
        let smallest = supersets.min_by_key(|(set, _)| self.cells(*set, 0..AXES));
        let (mut set, mut source) = smallest.map_or((long, None), |&(set, fold)| (set, Some(fold)));
        for axis in ORDER {
            if (set & !wanted) >> axis & 1 == 1 {
                let shape = [self.cells(set, 0..axis), self.shape[axis], self.cells(set, axis + 1..AXES)];
                set &= !(1 << axis);
                source = Some(self.add(source, shape, set));
            }
        }
        source.unwrap_or_else(|| self.add(None, [1, 1, self.cells(set, 0..AXES)], set))
    }

    fn add(&mut self, source: Option<usize>, shape @ [before, along, after]: [usize; 3], keeps: u8) -> usize {
        self.folds.push(Fold { source, shape, run: along.min(LONGEST_RUN) });
        let fold = self.folds.len() - 1;
        if along > LONGEST_RUN {
            return self.add(Some(fold), [before, along.div_ceil(LONGEST_RUN), after], keeps);
        }
        self.known.push((keeps, fold));
        fold
    }
}

impl Folded {
    pub fn pairs() -> impl Iterator<Item = (usize, usize)> {
        (0..AXES).flat_map(|first| (first + 1..AXES).map(move |second| (first, second)))
    }

    /// The table of two axes in order.
    pub fn table(&self, first: usize, second: usize) -> &[LogSumExp] {
        &self.tables[Self::pairs().position(|pair| pair == (first, second)).expect("two axes, in order")]
    }

    /// Finds the best point, given the masses of the settings at one cell of the first two axes.
    pub(super) fn new<E>(
        shape: Shape,
        tables: Vec<Vec<LogSumExp>>,
        all: Vec<f64>,
        settings_at: impl FnOnce(usize) -> Result<Vec<LogSumExp>, E>,
    ) -> Result<Self, E> {
        let highest = |masses: &[LogSumExp]| first_largest(masses.iter().map(|mass| mass.peak));
        let cell = highest(&tables[0]);
        let best = (tables[0][cell].peak, [cell / shape[1], cell % shape[1], highest(&settings_at(cell)?)]);
        Ok(Self { tables, best, all, steepest: 0.0 })
    }

    pub(super) fn of(shape: Shape, scores: Vec<f64>, keep_all: bool) -> Self {
        let folding = Folding::new(shape);
        let mut tensors: Vec<Tensor> = Vec::new();
        for fold in &folding.folds {
            let source = fold.source.map(|source| &tensors[source]);
            let folded = apply(fold, source.map_or(&scores, |one| &one.peaks), source.map(|one| &one.shares[..]));
            tensors.push(folded);
        }
        let tables = folding.tables.iter().map(|&fold| tensors[fold].masses().collect()).collect();
        let settings_at = |cell| Ok(tensors[folding.outer].masses().skip(cell * shape[2]).take(shape[2]).collect());
        let all = if keep_all { scores } else { Vec::new() };
        let Ok(folded) = Self::new::<std::convert::Infallible>(shape, tables, all, settings_at);
        folded
    }

    /// Takes in the box that follows along the first axis, and begins at `start`.
    pub(super) fn append(&mut self, start: usize, mut next: Self) {
        next.best.1[0] += start;
        if start == 0 {
            *self = next;
            return;
        }
        if next.best.0 > self.best.0 {
            self.best = next.best;
        }
        self.steepest = self.steepest.max(next.steepest);
        self.all.extend(next.all);
        for (((first, _), own), next) in Self::pairs().zip(&mut self.tables).zip(next.tables) {
            if first == 0 {
                own.extend(next);
            } else {
                own.iter_mut().zip(next).for_each(|(own, next)| own.merge(next));
            }
        }
    }
}

pub fn first_largest(values: impl Iterator<Item = f64>) -> usize {
    values.enumerate().fold((0, f64::NEG_INFINITY), |best, next| if next.1 > best.1 { next } else { best }).0
}

struct Tensor {
    peaks: Vec<f64>,
    shares: Vec<f64>,
}

impl Tensor {
    fn masses(&self) -> impl Iterator<Item = LogSumExp> {
        self.peaks.iter().zip(&self.shares).map(|(&peak, &share)| LogSumExp { peak, share })
    }
}

/// Without `shares`, each is 1.
fn apply(fold: &Fold, peaks: &[f64], shares: Option<&[f64]>) -> Tensor {
    /// Terms that are worth a thread.
    const LEAST_TERMS: usize = 1 << 14;
    let ([_, along, after], runs) = (fold.shape, fold.shape[1].div_ceil(fold.run));
    let mut tensor = Tensor { peaks: vec![0.0; fold.cells()], shares: vec![0.0; fold.cells()] };
    let rows = tensor.peaks.par_chunks_mut(after).zip(tensor.shares.par_chunks_mut(after)).enumerate();
    rows.with_min_len(LEAST_TERMS.div_ceil(fold.run * after)).for_each(|(row, (tops, sums))| {
        let (start, count) = (row % runs * fold.run, fold.run.min(along - row % runs * fold.run));
        let terms = (row / runs * along + start) * after..(row / runs * along + start + count) * after;
        let (peaks, shares) = (&peaks[terms.clone()], shares.map(|shares| &shares[terms]));
        vectorised!(simd => fold_rows(simd, peaks, shares, tops, sums));
    });
    tensor
}

/// Folds rows as long as `tops` into it and `sums`.
#[inline(always)]
fn fold_rows<S: Simd>(simd: S, peaks: &[f64], shares: Option<&[f64]>, tops: &mut [f64], sums: &mut [f64]) {
    /// Further under the peak a term changes no sum, and its exponential could be slow.
    const DEEPEST: f64 = -200.0;
    let (width, whole) = (tops.len(), tops.len() / LANES * LANES);
    tops.copy_from_slice(&peaks[..width]);
    for row in peaks.chunks_exact(width) {
        // In lanes, since the compiler would use masked stores, which are slow with AVX2.
        for column in (0..whole).step_by(LANES) {
            load_at(simd, row, column).max(load_at(simd, tops, column)).store_slice(&mut tops[column..column + LANES]);
        }
        (whole..width).for_each(|column| tops[column] = tops[column].max(row[column]));
    }
    for start in (0..peaks.len()).step_by(width) {
        for column in (0..whole).step_by(LANES) {
            let ratio = exp((load_at(simd, peaks, start + column) - load_at(simd, tops, column)).max_precise(DEEPEST));
            let term = match shares {
                Some(shares) => ratio * load_at(simd, shares, start + column),
                None => ratio,
            };
            (load_at(simd, sums, column) + term).store_slice(&mut sums[column..column + LANES]);
        }
        for column in whole..width {
            let lead = peaks[start + column] - tops[column];
            if lead > DEEPEST {
                sums[column] += lead.exp() * shares.map_or(1.0, |shares| shares[start + column]);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use rand::RngExt;

    use super::*;

    #[test]
    fn every_table_is_that_of_its_own_scores() {
        let mut random = crate::math::random::stream(1, "fold", 0);
        for shape in [[3, 2, 4, 5, 9], [1; AXES], [700, 1, 1, 1, 1], [2, 1, 300, 1, 3], [1, 4, 1, 11, 1]] {
            let scores: Vec<f64> = (0..shape.iter().product()).map(|_| random.random_range(-30.0..0.0)).collect();
            let index = |point: usize, axis: usize| point / shape[axis + 1..].iter().product::<usize>() % shape[axis];
            let folded = Folded::of(shape, scores.clone(), false);
            for (first, second) in Folded::pairs() {
                let mut table = vec![LogSumExp::EMPTY; shape[first] * shape[second]];
                for (point, &score) in scores.iter().enumerate() {
                    table[index(point, first) * shape[second] + index(point, second)].merge(LogSumExp::of(score));
                }
                assert_eq!(folded.table(first, second).len(), table.len());
                for (got, exact) in folded.table(first, second).iter().zip(table) {
                    assert!(got.peak == exact.peak && (got.share / exact.share - 1.0).abs() < 1e-11, "{shape:?}");
                }
            }
            let best = first_largest(scores.iter().copied());
            assert_eq!(folded.best, (scores[best], [0, 1, 2].map(|axis| index(best, axis))));
        }
    }

    #[test]
    fn only_three_folds_read_every_score() {
        assert_eq!(Folding::new([32; AXES]).folds.iter().filter(|fold| fold.source.is_none()).count(), 3);
    }
}
