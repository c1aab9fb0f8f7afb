//! The choice rule of equation 2: a logistic regression. Twin: `shaders/rules/logistic.wgsl`.

use super::resting::{self, Resting};
use super::{Logs, Rule, Situation};
use crate::math::lanes::*;
use crate::math::log_sigmoid;
use crate::math::newton::{Coefficients, Limits, Quadratic, Solution, maximise};
use crate::model::{Parameter, Purpose, RuleShaders, Series, Trace};
use crate::{rule_shaders, vectorised};

pub const LARGEST_PHI: f64 = 200.0;
pub const PHI: Parameter = Parameter::new("phi", "inverse temperature: the weight of the values", [0.0, LARGEST_PHI])
    .purpose(Purpose::InverseTemperature);
pub const SIDE_BIAS: Parameter = bias("bias", "preference for the left option").purpose(Purpose::SideBias);
pub const STICKINESS: Parameter = Parameter::new("stickiness", "pull of the previous choice", [-10.0, 10.0])
    .purpose(Purpose::Stickiness)
    .fixed_at(0.0);

pub const FIRST_BIAS: Parameter = bias("bias_phase1", "preference for the left option in phase 1");
pub const SECOND_BIAS: Parameter = bias("bias_phase2", "preference for the left option in phase 2");

const fn bias(name: &'static str, meaning: &'static str) -> Parameter {
    Parameter::new(name, meaning, [-5.0, 5.0])
}

/// What a coefficient multiplies.
#[derive(Clone, Copy, PartialEq)]
enum Feature {
    /// Q(left) - Q(right).
    Gap,
    /// 2, since the bias is added to one option and taken from the other.
    Bias,
    BiasInPhase(u8),
    Previous,
    Unused,
}

pub struct Logistic {
    parameters: &'static [Parameter],
    features: [Feature; 3],
    timed: &'static Resting,
}

static SHADERS: RuleShaders = rule_shaders!("logistic", "rules/logistic.wgsl");

pub static VALUES: Logistic = Logistic {
    parameters: &[PHI, SIDE_BIAS, STICKINESS],
    features: [Feature::Gap, Feature::Bias, Feature::Previous],
    timed: &resting::VALUES,
};
pub static BIAS: Logistic = Logistic {
    parameters: &[SIDE_BIAS, STICKINESS],
    features: [Feature::Bias, Feature::Previous, Feature::Unused],
    timed: &resting::BIAS,
};
pub static BIAS_BY_PHASE: Logistic = Logistic {
    parameters: &[FIRST_BIAS, SECOND_BIAS, STICKINESS],
    features: [Feature::BiasInPhase(0), Feature::BiasInPhase(1), Feature::Previous],
    timed: &resting::BIAS_BY_PHASE,
};

impl Rule for Logistic {
    fn parameters(&self) -> &'static [Parameter] {
        self.parameters
    }

    fn score(&self, series: &Series, values: &Trace, limits: &Limits) -> Solution {
        // Nearly all work is φ and b alone. With those features constant, the compiler drops the rest.
        const PLAIN: [Feature; 2] = [Feature::Gap, Feature::Bias];
        let plain = self.has_plane() && limits.low[2] == 0.0 && limits.high[2] == 0.0;
        maximise(limits, |at| match (plain, limits.is_fixed()) {
            (true, true) => vectorised!(simd => expand::<_, 2, false>(simd, PLAIN, series, values, at)),
            (true, false) => vectorised!(simd => expand::<_, 2, true>(simd, PLAIN, series, values, at)),
            (false, _) => vectorised!(simd => expand::<_, 3, true>(simd, self.features, series, values, at)),
        })
    }

    fn shaders(&self) -> Option<&'static RuleShaders> {
        self.has_plane().then_some(&SHADERS)
    }

    fn log_chances(&self, at: Coefficients, situation: &Situation) -> Logs {
        let value = |feature| match feature {
            Feature::Gap => situation.values[0] - situation.values[1],
            Feature::Bias => 2.0,
            Feature::BiasInPhase(phase) => 2.0 * f64::from(situation.phase == phase),
            Feature::Previous => situation.previous,
            Feature::Unused => 0.0,
        };
        let logit: f64 = self.features.into_iter().zip(at).map(|(feature, weight)| weight * value(feature)).sum();
        [log_sigmoid(logit), log_sigmoid(-logit), f64::NEG_INFINITY]
    }

    fn has_plane(&self) -> bool {
        self.features[0] == Feature::Gap
    }

    fn timed(&self) -> Option<&'static dyn Rule> {
        Some(self.timed)
    }

    fn is_unused(&self, slot: usize, series: &Series) -> bool {
        let lacks = |phase| !series.steps.iter().any(|step| step.is_scored() && step.phase == phase);
        matches!(self.features.get(slot), Some(&Feature::BiasInPhase(phase)) if lacks(phase))
    }

    fn ignores_values(&self, at: Coefficients) -> bool {
        self.has_plane() && at[0] == 0.0
    }
}

/// The log-likelihood at `at`, with its derivatives if `SLOPES`.
#[inline(always)]
fn expand<S: Simd, const N: usize, const SLOPES: bool>(
    simd: S,
    features: [Feature; N],
    series: &Series,
    values: &Trace,
    at: Coefficients,
) -> Quadratic {
    // Each factor is at most 2, so this many cannot overflow.
    const BLOCKS_PER_RESCALE: usize = 512;
    let (zero, one, two) = (splat(simd, 0.0), splat(simd, 1.0), splat(simd, 2.0));
    let (mut linear, mut product) = (zero, Product::new(simd));
    // Every point of a grid starts here.
    let is_origin = at == Coefficients::default();
    let (mut slope, mut curvature) = ([zero; N], [[zero; N]; N]);
    for (flags, values) in series.flags.chunks(BLOCKS_PER_RESCALE).zip(values.pairs().chunks(BLOCKS_PER_RESCALE)) {
        for (flags, values) in flags.iter().zip(values) {
            let (scored, left) = (mask(simd, flags.scored), mask(simd, flags.left));
            let (mut x, mut logit) = ([zero; N], zero);
            for i in 0..N {
                x[i] = match features[i] {
                    Feature::Gap => values[0].load(simd) - values[1].load(simd),
                    Feature::Bias => two,
                    Feature::BiasInPhase(0) => mask(simd, flags.second_phase).select(zero, two),
                    Feature::BiasInPhase(_) => mask(simd, flags.second_phase).select(two, zero),
                    Feature::Previous => {
                        mask(simd, flags.after_left).select(one, mask(simd, flags.after_right).select(-one, zero))
                    }
                    Feature::Unused => zero,
                };
                logit = x[i].mul_add(at[i], logit);
            }
            // The log-probability is -softplus(against), and a step that is not scored is made certain.
            let against = scored.select(left.select(-logit, logit), splat(simd, -1e3));
            let odds = if is_origin { scored.select(one, zero) } else { exp(-against.abs()) };
            linear += against.max(0.0);
            product.mantissa = product.mantissa.mul_add(odds, product.mantissa);
            if SLOPES {
                let likelier = if is_origin { odds.mul_add(-0.5, 1.0) } else { one / (odds + 1.0) };
                let rarer = odds * likelier;
                let missed = against.simd_gt(0.0).select(likelier, rarer);
                let (error, variance) = (left.select(missed, -missed), rarer * likelier);
                for i in 0..N {
                    slope[i] = x[i].mul_add(error, slope[i]);
                    for j in 0..=i {
                        curvature[i][j] = (x[j] * variance).mul_add(x[i], curvature[i][j]);
                    }
                }
            }
        }
        product.rescale();
    }
    super::summed(-linear.reduce_sum() - product.ln(), slope, curvature)
}
