//! Starts for the changepoint filter under strong priors, where optima are too narrow for a grid.
//!
//! Under a strong prior that a lever's rewards contradict, the filter believes either in short runs, which stay near
//! the prior, or in one long run that has overcome it. The long run wins once its gain in evidence exceeds λ times its
//! seconds. Near that critical λ the moment of the switch sweeps through the data, and the likelihood has many narrow
//! ridges, which curve as the critical λ does.

use statrs::function::beta::ln_beta;

use crate::model::Series;

/// The shares of the critical λ between which peaks lay in simulated rats, and within which a point may be on a ridge.
const NEAR: [f64; 2] = [0.8, 1.1];
const ON_A_RIDGE: [f64; 2] = [0.6, 1.4];
/// How far points along a ridge may move, in the logarithms of the odds, of the strength and of that share.
const ALONG: [f64; 3] = [1.5, 0.7, 0.03];

/// λ, α and β.
pub type Prior = [f64; 3];
/// Numbers from 0 to 1, which pick a point.
pub type Shares = [f64; 4];

/// The longest stretch of one lever that a run could span.
struct Stretch {
    /// Its failures and rewards.
    counts: [f64; 2],
    seconds: f64,
}

impl Stretch {
    fn critical(&self, alpha: f64, beta: f64) -> f64 {
        let [failures, rewards] = self.counts;
        let of_prior = rewards * (alpha / (alpha + beta)).ln() + failures * (beta / (alpha + beta)).ln();
        (ln_beta(alpha + rewards, beta + failures) - ln_beta(alpha, beta) - of_prior) / self.seconds
    }
}

pub struct StrongPriors {
    /// For each lever, between resets and within a phase.
    stretches: [Stretch; 4],
    bounds: [[f64; 2]; 3],
}

impl StrongPriors {
    pub fn new(series: &Series, bounds: [[f64; 2]; 3]) -> Self {
        let stretches = [(1, true), (1, false), (0, true), (0, false)].map(|(lever, is_whole)| {
            let stretches = series.steps.chunk_by(|one, next| !next.reset && (is_whole || one.phase == next.phase));
            let (steps, mut counts) = (stretches.max_by_key(|steps| steps.len()).unwrap_or_default(), [0.0; 2]);
            for (_, reward) in steps.iter().filter_map(|step| step.outcome()).filter(|&(own, _)| own == lever) {
                counts[usize::from(reward)] += 1.0;
            }
            Stretch { counts, seconds: steps.iter().map(|step| step.dt).sum() }
        });
        Self { stretches, bounds }
    }

    /// α and β with these odds, at a share of the most strength that the bounds allow.
    fn counts(&self, odds: f64, strength: f64) -> [f64; 2] {
        let [_, [least_alpha, most_alpha], [least_beta, most_beta]] = self.bounds;
        let beta = most_beta.min(most_alpha / odds) * strength.min(1.0);
        [(odds * beta).clamp(least_alpha, most_alpha), beta.clamp(least_beta, most_beta)]
    }

    fn at(&self, lambda: f64, [alpha, beta]: [f64; 2]) -> Option<Prior> {
        (self.bounds[0][0]..=self.bounds[0][1]).contains(&lambda).then_some([lambda, alpha, beta])
    }

    /// Near a critical λ.
    pub fn critical(&self, [mean, strength, near, stretch]: Shares) -> Option<Prior> {
        // Means are even in arcsin √, as the evidence against them is; and most priors are as strong as they may be.
        let angle = (1.04 * mean - 0.02).clamp(0.001, 0.999) * std::f64::consts::FRAC_PI_2;
        let [alpha, beta] = self.counts(libm::tan(angle).powi(2), 2.0 - 1.75 * strength);
        let critical = self.stretches[(4.0 * stretch) as usize].critical(alpha, beta);
        self.at(critical * (NEAR[0] + near * (NEAR[1] - NEAR[0])), [alpha, beta])
    }

    /// Along the ridges that a point may be on: at other priors, with the same share of the critical λ.
    pub fn along(&self, [lambda, alpha, beta]: Prior) -> impl Fn(Shares) -> Option<Prior> {
        let shares = self.stretches.iter().map(|stretch| (stretch, lambda / stretch.critical(alpha, beta)));
        let ridges = Vec::from_iter(shares.filter(|(_, share)| (ON_A_RIDGE[0]..ON_A_RIDGE[1]).contains(share)));
        let own = beta / self.counts(alpha / beta, 1.0)[1];
        move |[mean, strength, near, reach]| {
            // The shares have none to spare, so later digits of one pick the stretch.
            let (stretch, share) = ridges.get((reach * 7.0 * ridges.len() as f64) as usize % ridges.len().max(1))?;
            let moved = |share: f64, most: f64| libm::exp((2.0 * share - 1.0) * most * reach);
            let [alpha, beta] = self.counts(alpha / beta * moved(mean, ALONG[0]), own * moved(strength, ALONG[1]));
            self.at(stretch.critical(alpha, beta) * share * moved(near, ALONG[2]), [alpha, beta])
        }
    }
}
