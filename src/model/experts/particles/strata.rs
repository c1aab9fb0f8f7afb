//! A Beta distribution as equally likely values, so that a draw is one look-up and moves smoothly with α and β.

use crate::math::lanes::*;
use crate::vectorised;

pub const STRATA: usize = 2048;
/// The mean of each stratum of equal probability, in order.
pub type Table = [f64; STRATA];

/// Points of the quadrature from which the strata are cut.
const POINTS: usize = 1024;

/// No guess may call an outcome impossible, or a replicate could be left with nothing to resample.
pub fn inside(chance: f64) -> f64 {
    chance.clamp(1e-12, 1.0 - 1e-12)
}

pub fn of_beta(alpha: f64, beta: f64) -> Box<Table> {
    let (mut chances, mut masses) = ([Line::default(); POINTS / LANES], [Line::default(); POINTS / LANES]);
    vectorised!(simd => quadrature(simd, alpha, beta, &mut chances, &mut masses));
    let (chances, masses) = (numbers(&chances), numbers(&masses));
    let scale = STRATA as f64 / masses.iter().sum::<f64>();
    let (mut table, mut reached) = (Box::new([0.0; STRATA]), 0.0);
    for (chance, mass) in chances.iter().zip(masses) {
        let (start, end) = (reached, reached + mass * scale);
        for stratum in start as usize..STRATA.min(end as usize + 1) {
            table[stratum] += chance * (end.min(stratum as f64 + 1.0) - start.max(stratum as f64));
        }
        reached = end;
    }
    table.iter_mut().for_each(|chance| *chance = inside(*chance));
    table
}

/// The trapezoid rule in t, with log-odds = mode + width·sinh t: fine at the mode, and reaching the far tails.
#[inline(always)]
fn quadrature<S: Simd>(simd: S, alpha: f64, beta: f64, chances: &mut [Line], masses: &mut [Line]) {
    let deviation = (1.0 / alpha + 1.0 / beta).sqrt();
    let (mode, width) = ((alpha / beta).ln(), deviation.min(1.0));
    let reach = ((20.0 / alpha.min(beta) + 6.0 * deviation) / width).asinh();
    let mut peak = splat(simd, f64::MIN);
    for (line, (chance, mass)) in chances.iter_mut().zip(masses.iter_mut()).enumerate() {
        let index = Line([0.5, 1.5, 2.5, 3.5, 4.5, 5.5, 6.5, 7.5]).load(simd) + (line * LANES) as f64;
        let t = index.mul_add(2.0 * reach / POINTS as f64, -reach);
        let (up, down) = (exp(t), exp(-t));
        let logit = (up - down).mul_add(width / 2.0, mode);
        let shortfall = ln(exp(-logit.abs()) + 1.0);
        let (log_chance, log_miss) = (logit.min(0.0) - shortfall, (-logit).min(0.0) - shortfall);
        let log_mass = log_chance * alpha + log_miss * beta + ln(up + down);
        chance.store(exp(log_chance.max(-40.0)));
        mass.store(log_mass);
        peak = peak.max(log_mass);
    }
    let peak = peak.reduce_max();
    for mass in masses {
        mass.store(exp((mass.load(simd) - peak).max(-100.0)));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn strata_have_the_moments_of_their_distribution() {
        let counts = [1e-9, 0.01, 0.3, 1.0, 7.0, 100.0, 1e9];
        for (alpha, beta) in counts.into_iter().flat_map(|alpha| counts.map(|beta| (alpha, beta))) {
            let (table, mut exact) = (of_beta(alpha, beta), 1.0);
            for power in 1..=4 {
                exact *= (alpha + f64::from(power - 1)) / (alpha + beta + f64::from(power - 1));
                let found = table.iter().map(|chance| chance.powi(power)).sum::<f64>() / STRATA as f64;
                assert!((found - exact).abs() < 3e-4, "moment {power} of ({alpha}, {beta}): {found} for {exact}");
            }
        }
    }
}
