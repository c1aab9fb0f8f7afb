//! Priors, as maps from a standard normal deviate to a parameter's value.

use std::f64::consts::FRAC_1_SQRT_2;
use std::fmt;

use serde::{Deserialize, Serialize};
use statrs::function::{beta::beta_reg, gamma};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Prior {
    /// Mean and standard deviation.
    Normal(f64, f64),
    /// Those of the logarithm.
    LogNormal(f64, f64),
    Beta(f64, f64),
    /// Shape and rate.
    Gamma(f64, f64),
}

pub fn normal_cdf(z: f64) -> f64 {
    libm::erfc(-z * FRAC_1_SQRT_2) / 2.0
}

/// ln Φ(z), also where Φ(z) is below the range of floating point.
pub fn log_normal_cdf(z: f64) -> f64 {
    if z > -30.0 {
        return normal_cdf(z).ln();
    }
    let inverse = 1.0 / (z * z);
    let series = 1.0 - inverse * (1.0 - 3.0 * inverse * (1.0 - 5.0 * inverse * (1.0 - 7.0 * inverse)));
    -z * z / 2.0 + (series / (-z * std::f64::consts::TAU.sqrt())).ln()
}

impl Prior {
    /// F⁻¹(Φ(z)). Beta and gamma take some microseconds.
    pub fn value(&self, z: f64) -> f64 {
        // Each tail is inverted from its own end, where its probability is not rounded towards 1.
        let tail = || normal_cdf(-z.abs());
        match *self {
            Self::Normal(mean, sd) => mean + sd * z,
            Self::LogNormal(mean, sd) => libm::exp(mean + sd * z),
            Self::Beta(a, b) if z <= 0.0 => bisect(0.0, tail(), |x, tail| beta_reg(a, b, x) < tail),
            Self::Beta(a, b) => 1.0 - bisect(0.0, tail(), |x, tail| beta_reg(b, a, x) < tail),
            Self::Gamma(shape, rate) => {
                let is_under = |x, tail| {
                    if z <= 0.0 { gamma::gamma_lr(shape, x) < tail } else { gamma::gamma_ur(shape, x) > tail }
                };
                bisect(libm::log(2.0 * shape + 1000.0), tail(), is_under) / rate
            }
        }
    }
}

/// Where `is_under` stops holding for this `tail`, between e⁻²⁰⁰ and the number with this logarithm.
fn bisect(mut high: f64, tail: f64, is_under: impl Fn(f64, f64) -> bool) -> f64 {
    let mut low = -200.0;
    for _ in 0..56 {
        let middle = (low + high) / 2.0;
        *(if is_under(libm::exp(middle), tail) { &mut low } else { &mut high }) = middle;
    }
    libm::exp((low + high) / 2.0)
}

impl fmt::Display for Prior {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (name, first, second) = match *self {
            Self::Normal(mean, sd) => ("normal", mean, sd),
            Self::LogNormal(mean, sd) => ("lognormal", mean, sd),
            Self::Beta(a, b) => ("beta", a, b),
            Self::Gamma(shape, rate) => ("gamma", shape, rate),
        };
        write!(formatter, "{name}({first}, {second})")
    }
}
