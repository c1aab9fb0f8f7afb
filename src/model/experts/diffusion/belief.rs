//! One lever's distribution over log-odds, with tails that keep their relative accuracy however deep they are.
//!
//! A bin's probability is a mantissa times 2 to the bin's own exponent. Exponents change only now and then, so that
//! ordinary steps are plain multiply-adds on the mantissas. While the whole range fits a float they are all 0.

use std::f64::consts::{LN_2, LOG2_E};

use super::bins::{Bins, TILE};
use super::inflow::{plain_inflow, scaled_inflow};
use super::taps::Taps;
use crate::math::lanes::*;
use crate::math::log_sum_exp::LogSumExp;

/// Lines of mirror image on each side, enough for a kernel as wide as the grid.
const MARGIN: usize = 52;
const FIRST: usize = MARGIN * LANES;

/// Nats that mantissas may drift before the exponents are chosen again.
const MOST_DRIFT: f64 = 280.0;
/// Tails no deeper than this power of two need no exponents.
const SHALLOW: f64 = -560.0;
/// No outcome moves a bin by more nats than this.
const OUTCOME_DRIFT: f64 = 10.1;

pub struct Belief {
    bins: &'static Bins,
    mantissas: Vec<Line>,
    spare: Vec<Line>,
    exponents: Vec<Line>,
    has_exponents: bool,
    /// For each bin, 2 to the exponent of the next bin up (then down), less its own.
    ratios: [Vec<Line>; 2],
    /// [`Bins::chances`] times 2 to each bin's exponent.
    scaled_chances: [Vec<Line>; 2],
    /// The present probability of no reward and of a reward, times the total mass.
    outcomes: [f64; 2],
    /// A bound on the log-ratio of neighbouring bins, and how much of it is mere caution.
    steepness: f64,
    slack: f64,
    drift: f64,
}

impl Belief {
    pub fn new(bins: &'static Bins) -> Self {
        let padded = || vec![Line([1.0; LANES]); bins.lines() + 2 * MARGIN];
        Self {
            bins,
            mantissas: padded(),
            spare: padded(),
            exponents: padded(),
            has_exponents: true,
            ratios: [padded(), padded()],
            scaled_chances: bins.chances.clone(),
            outcomes: [0.5; 2],
            steepness: 0.0,
            slack: 0.0,
            drift: 0.0,
        }
        .restarted()
    }

    fn restarted(mut self) -> Self {
        self.reset();
        self
    }

    /// A uniform reward probability.
    pub fn reset(&mut self) {
        let [lose, win] = &self.bins.chances;
        let mantissas = &mut numbers_mut(&mut self.mantissas)[FIRST..];
        for (mantissa, (lose, win)) in mantissas.iter_mut().zip(numbers(lose).iter().zip(numbers(win))) {
            *mantissa = lose * win * self.bins.width;
        }
        self.drop_exponents();
        (self.steepness, self.slack, self.drift) = (self.bins.width, 0.0, OUTCOME_DRIFT);
    }

    fn drop_exponents(&mut self) {
        if std::mem::take(&mut self.has_exponents) {
            self.exponents.fill(Line::default());
            self.scaled_chances.clone_from(&self.bins.chances);
        }
    }

    /// Takes one step (equation 5) and returns the reward probability (equation 6).
    #[inline(always)]
    pub fn diffuse<S: Simd>(&mut self, simd: S, taps: &mut Taps) -> f64 {
        // Measuring the steepness again is worth it once the slack costs a few taps.
        if self.drift > MOST_DRIFT || self.slack * taps.variance > 4.0 {
            self.choose_exponents(simd);
        }
        if taps.variance > 0.0 {
            self.convolve(simd, taps);
        }
        let mut sums = [[Part::<S>::splat(simd, 0.0); 2]; TILE];
        let [lose, win] = [self.scaled_chances[0].as_chunks::<TILE>().0, self.scaled_chances[1].as_chunks().0];
        for ((tile, lose), win) in self.mantissas[MARGIN..].as_chunks::<TILE>().0.iter().zip(lose).zip(win) {
            let (lose, win): (&[Line; TILE], &[Line; TILE]) = (lose, win);
            for part in parts(simd) {
                for (line, [of_lose, of_win]) in sums.iter_mut().enumerate() {
                    let mantissa = tile[line].part(simd, part);
                    *of_lose = mantissa.mul_add(lose[line].part(simd, part), *of_lose);
                    *of_win = mantissa.mul_add(win[line].part(simd, part), *of_win);
                }
            }
        }
        for (side, outcome) in self.outcomes.iter_mut().enumerate() {
            *outcome = ((sums[0][side] + sums[1][side]) + (sums[2][side] + sums[3][side])).reduce_sum();
        }
        self.outcomes[1] / (self.outcomes[0] + self.outcomes[1])
    }

    /// The means of the reward probability and of its square.
    pub fn moments(&self) -> [f64; 2] {
        let masses =
            numbers(&self.mantissas)[FIRST..].iter().zip(numbers(&self.scaled_chances[1])).take(self.bins.count);
        let square =
            masses.zip(numbers(&self.bins.chances[1])).map(|((mantissa, win), chance)| mantissa * win * chance);
        [self.outcomes[1], square.sum()].map(|sum| sum / (self.outcomes[0] + self.outcomes[1]))
    }

    /// Bayes' rule (equation 7). Returns the log-probability of the outcome.
    #[inline(always)]
    pub fn learn<S: Simd>(&mut self, simd: S, reward: bool) -> f64 {
        let evidence = self.outcomes[usize::from(reward)];
        let normaliser = splat(simd, 1.0 / evidence);
        for (line, chance) in self.mantissas[MARGIN..].iter_mut().zip(&self.bins.chances[usize::from(reward)]) {
            line.store(line.load(simd) * chance.load(simd) * normaliser);
        }
        self.steepness += self.bins.width;
        self.slack += self.bins.width;
        self.drift += OUTCOME_DRIFT;
        (evidence / (self.outcomes[0] + self.outcomes[1])).ln()
    }

    #[inline(always)]
    fn convolve<S: Simd>(&mut self, simd: S, taps: &mut Taps) {
        let reach = taps.reach(self.steepness);
        // The most that a tail can rise by what flows in from the bins above it.
        let rise = self.steepness * self.steepness / (4.0 * taps.sharpness);
        if !self.has_exponents {
            self.convolve_within::<S, false>(simd, taps.weights(simd, reach));
        } else if rise < MOST_DRIFT && taps.sharpness * ((reach * reach) as f64) < 700.0 && reach < RATIO_REACH {
            self.convolve_within::<S, true>(simd, taps.weights(simd, reach));
            self.drift += rise;
        } else {
            self.convolve_logarithms(taps, reach);
            self.choose_exponents(simd);
        }
        self.steepness = self.steepness.min(taps.sharpness * (2 * self.bins.count + 1) as f64);
    }

    #[inline(always)]
    fn convolve_within<S: Simd, const EXPONENTS: bool>(&mut self, simd: S, weights: &[f64]) {
        mirror(&mut self.mantissas, self.bins, weights.len() - 1);
        let (mantissas, ratios) = (numbers(&self.mantissas), self.ratios.each_ref().map(|lines| numbers(lines)));
        let (all, stride) = (numbers_mut(&mut self.spare[MARGIN..MARGIN + self.bins.lines()]), Part::<S>::LEN);
        for (tile, start) in all.chunks_exact_mut(TILE * stride).zip((FIRST..).step_by(TILE * stride)) {
            let inflow = match EXPONENTS {
                true => scaled_inflow(simd, mantissas, ratios, start, weights),
                false => plain_inflow(simd, mantissas, start, weights),
            };
            let own = mantissas[start..][..TILE * stride].chunks_exact(stride);
            for ((part, own), inflow) in tile.chunks_exact_mut(stride).zip(own).zip(inflow) {
                Part::<S>::from_slice(simd, own).mul_add(weights[0], inflow).store_slice(part);
            }
        }
        std::mem::swap(&mut self.mantissas, &mut self.spare);
    }

    /// The step after a long pause, when tails rise by more than a float's range. It is slow, and rare.
    #[cold]
    fn convolve_logarithms(&mut self, taps: &Taps, reach: usize) {
        let (mantissas, exponents) = (numbers_mut(&mut self.mantissas), numbers_mut(&mut self.exponents));
        let log = |bin: usize| mantissas[FIRST + bin].ln() + exponents[FIRST + bin] * LN_2;
        let images = -(reach as isize)..(self.bins.count + reach) as isize;
        let logs: Vec<f64> = images.map(|index| log(self.bins.reflect(index))).collect();
        let weights: Vec<f64> = (0..=2 * reach).map(|index| taps.log_weight(index.abs_diff(reach))).collect();
        for (bin, window) in logs.windows(weights.len()).enumerate() {
            let terms = || window.iter().zip(&weights).map(|(log, weight)| log + weight);
            // Starting from the peak spares the exponentials of all that is negligible.
            let mut mass = LogSumExp { peak: terms().fold(f64::MIN, f64::max), share: 0.0 };
            terms().for_each(|term| mass.merge(LogSumExp::of(term)));
            let power = mass.log_sum() * LOG2_E;
            (mantissas[FIRST + bin], exponents[FIRST + bin]) = ((power - power.floor()).exp2(), power.floor());
        }
    }

    /// Moves the mantissas' drift into the exponents, and measures the steepness.
    #[inline(always)]
    fn choose_exponents<S: Simd>(&mut self, simd: S) {
        let (bins, lines) = (self.bins, MARGIN..MARGIN + self.bins.lines());
        mirror(&mut self.mantissas, bins, TILE * LANES);
        mirror(&mut self.exponents, bins, TILE * LANES);
        let mut deepest = splat(simd, 0.0);
        for line in lines.clone() {
            let (mantissa, exponent) = split(self.mantissas[line].load(simd));
            let exponent = exponent + self.exponents[line].load(simd);
            deepest = deepest.min(exponent);
            self.mantissas[line].store(mantissa);
            self.exponents[line].store(exponent);
        }
        mirror(&mut self.mantissas, bins, TILE * LANES + 1);
        mirror(&mut self.exponents, bins, TILE * LANES + RATIO_REACH + 2 * LANES);
        let (mantissas, exponents) = (numbers(&self.mantissas), numbers(&self.exponents));
        let (mut steepest, mut largest_gap) = (splat(simd, 1.0), splat(simd, 0.0));
        for start in lines.clone().map(|line| line * LANES) {
            let gap = load_at(simd, exponents, start + 1) - load_at(simd, exponents, start);
            let ratio = load_at(simd, mantissas, start + 1) / load_at(simd, mantissas, start);
            let ratio = ratio * power_of_two(gap.max(-500.0).min(500.0));
            (steepest, largest_gap) = (steepest.max(ratio).max(splat(simd, 1.0) / ratio), largest_gap.max(gap.abs()));
        }
        self.steepness = steepest.reduce_max().ln() + (largest_gap.reduce_max() - 500.0).max(0.0) * LN_2;
        (self.slack, self.drift, self.has_exponents) = (0.0, 0.0, true);
        if deepest.reduce_min() > SHALLOW {
            for line in lines {
                let scale = power_of_two(self.exponents[line].load(simd));
                let probability = self.mantissas[line].load(simd) * scale;
                self.mantissas[line].store(probability);
            }
            return self.drop_exponents();
        }
        for line in lines.start - RATIO_REACH / LANES..lines.end + RATIO_REACH / LANES {
            let own = self.exponents[line].load(simd);
            self.ratios[0][line].store(power_of_two(load_at(simd, exponents, line * LANES + 1) - own));
            self.ratios[1][line].store(power_of_two(load_at(simd, exponents, line * LANES - 1) - own));
        }
        for (scaled, chances) in self.scaled_chances.iter_mut().zip(&bins.chances) {
            for ((scaled, chance), exponent) in scaled.iter_mut().zip(chances).zip(&self.exponents[MARGIN..]) {
                scaled.store(chance.load(simd) * power_of_two(exponent.load(simd)));
            }
        }
    }
}

/// How far the ratios of exponents are mirrored, and so the widest kernel that can use them.
const RATIO_REACH: usize = 64;

/// Writes `reach` reflected bins beyond each edge.
#[inline(always)]
fn mirror(lines: &mut [Line], bins: &Bins, reach: usize) {
    let numbers = numbers_mut(lines);
    let (before, rest) = numbers.split_at_mut(FIRST);
    let (own, after) = rest.split_at_mut(bins.count);
    before.iter_mut().rev().zip(own.iter().take(reach)).for_each(|(image, &bin)| *image = bin);
    after.iter_mut().zip(own.iter().rev().take(reach)).for_each(|(image, &bin)| *image = bin);
    // Past the far edge, each image copies one that is nearer.
    for offset in bins.count..reach {
        numbers[FIRST - 1 - offset] = numbers[FIRST + offset];
        numbers[FIRST + bins.count + offset] = numbers[FIRST + bins.count - 1 - offset];
    }
}
