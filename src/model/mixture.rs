//! Two experts, weighted by how well each has predicted (equations 19, 20). Twin: `shaders/common/mixture.wgsl`.

use super::series::Flags;
use super::{Evidence, Parameter, Purpose, Series, Spacing, Trace, Valid};
use crate::math::lanes::*;
use crate::math::sigmoid;
use crate::vectorised;

pub static GAMMA: Parameter = Parameter::new("gamma", "memory of the mixture weights, per press", [0.0, 0.9999])
    .purpose(Purpose::MixtureMemory)
    .valid(Valid::Between(0.0, 1.0))
    .spacing(Spacing::LogComplement)
    .search_values(3);

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Mixture {
    pub gamma: f64,
    /// The weight of a new press's evidence.
    pub gain: f64,
    /// The first expert's weight in phase 2, if it is fixed.
    pub lesion: Option<f64>,
}

impl Mixture {
    pub fn new(gamma: f64, evidence: Evidence, lesion: Option<f64>) -> Self {
        Self { gamma, gain: if evidence == Evidence::Sum { 1.0 } else { 1.0 - gamma }, lesion }
    }

    /// The first expert's weight, given its lead in evidence.
    pub fn weight(&self, lead: f64, phase: u8) -> f64 {
        self.lesion.filter(|_| phase == 1).unwrap_or_else(|| sigmoid(lead))
    }

    /// The lead after an outcome to which the experts gave these log-probabilities.
    pub fn lead_after(&self, lead: f64, first: f64, second: f64) -> f64 {
        self.gamma * lead + self.gain * (first - second)
    }

    /// About how many presses' evidence the lead holds.
    pub fn memory(&self, series: &Series) -> f64 {
        (1.0 / (1.0 - self.gamma)).min(series.steps.len() as f64)
    }

    /// What f32 adds to the error of the values. A lead stops moving once its steps are under its own last digit.
    pub fn rounding_error(&self, series: &Series) -> f64 {
        1e-10 * self.memory(series)
    }

    /// Fills `mixed` with the mixed values and the first expert's weight, for a whole series at once.
    pub fn mix(&self, series: &Series, [first, second]: [&Trace; 2], mixed: &mut Trace) {
        vectorised!(simd => self.mix_lanes(simd, series, first.pairs(), second.pairs(), mixed.pairs_mut()));
    }

    #[inline(always)]
    fn mix_lanes<S: Simd>(
        &self,
        simd: S,
        series: &Series,
        first: &[[Line; 3]],
        second: &[[Line; 3]],
        mixed: &mut [[Line; 3]],
    ) {
        let (zero, one) = (splat(simd, 0.0), splat(simd, 1.0));
        // The leads come first, in a loop of their own: its chain from block to block would stall the exponentials.
        let (mut carried, usual) = (zero, doublings(simd, splat(simd, self.gamma)));
        let is_mixed = |flags: &Flags| self.lesion.is_none() || flags.second_phase != u8::MAX;
        let mixing = &series.flags[..series.flags.iter().rposition(is_mixed).map_or(0, |last| last + 1)];
        for (((flags, first), second), mixed) in mixing.iter().zip(first).zip(second).zip(mixed.iter_mut()) {
            let reset = mask(simd, flags.reset);
            // Each step maps lead to keep * lead + add. Three doublings compose the maps of eight steps.
            let keeps = match (flags.learned, flags.reset) {
                (u8::MAX, 0) => usual,
                _ => doublings(simd, reset.select(zero, mask(simd, flags.learned).select(usual[0], one))),
            };
            let mut add = (first[2].load(simd) - second[2].load(simd)) * self.gain;
            add = zero.slide::<7>(add).mul_add(keeps[0], add);
            add = zero.slide::<6>(add).mul_add(keeps[1], add);
            add = zero.slide::<4>(add).mul_add(keeps[2], add);
            let after = keeps[3].mul_add(carried, add);
            mixed[2].store(reset.select(zero, carried.slide::<7>(after)));
            // From the last lanes, so that the chain from block to block is one multiply-add.
            carried = splat(simd, keeps[3][LANES - 1]).mul_add(carried, splat(simd, add[LANES - 1]));
        }
        let lesion = splat(simd, self.lesion.unwrap_or(0.0));
        for (((flags, first), second), mixed) in series.flags.iter().zip(first).zip(second).zip(mixed) {
            let lesioned = if self.lesion.is_some() { flags.second_phase } else { 0 };
            let weight = match lesioned {
                u8::MAX => lesion,
                _ => mask(simd, lesioned).select(lesion, logistic(mixed[2].load(simd))),
            };
            for option in 0..2 {
                let other = second[option].load(simd);
                mixed[option].store((first[option].load(simd) - other).mul_add(weight, other));
            }
            mixed[2].store(weight);
        }
    }
}

/// The products of each lane's last one, two, four and eight factors.
#[inline(always)]
fn doublings<S: Simd>(simd: S, factors: Lanes<S>) -> [Lanes<S>; 4] {
    let one = splat(simd, 1.0);
    let pairs = one.slide::<7>(factors) * factors;
    let fours = one.slide::<6>(pairs) * pairs;
    [factors, pairs, fours, one.slide::<4>(fours) * fours]
}
