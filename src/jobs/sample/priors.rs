//! Each free parameter's prior, as the map from z to its value.

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use statrs::distribution::{ContinuousCDF, Normal};

use crate::language::parse_prior;
use crate::math::prior::{Prior, normal_cdf};
use crate::model::{Purpose, Spacing, Spec, Valid, named_value};
use crate::refuse;

/// A table holds the values at z from −`REACH` to `REACH`, at `NODES` to a unit.
const REACH: f64 = 10.0;
const NODES: f64 = 64.0;
/// The highest phi over the lowest that a hand-tuned model's prior allows. Its search solves for phi, on no scale.
const PHI_RANGE: f64 = 1000.0;
/// Bounds that leave less of a prior than this are taken for a mistake.
const LEAST_INSIDE: f64 = 1e-3;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ParameterPrior {
    pub name: String,
    /// Such as "normal(0, 10)".
    pub description: String,
    /// For plots.
    pub spacing: Spacing,
    map: Map,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Map {
    Exact(Prior),
    /// Interpolated, since a quantile may cost more than a likelihood.
    Table(Vec<f64>),
}

impl Map {
    fn of(value: impl Fn(f64) -> f64) -> Self {
        Self::Table((0..=(2.0 * REACH * NODES) as u32).map(|node| value(f64::from(node) / NODES - REACH)).collect())
    }
}

impl ParameterPrior {
    /// For each spec, those of its free parameters. Each of `given` is `NAME=DISTRIBUTION`.
    pub(super) fn of_all(specs: &[Spec], given: &[String]) -> Result<Vec<Vec<Self>>> {
        let mut named = Vec::new();
        for text in given {
            let (name, prior) = named_value("--prior-of", text)?;
            let context = || format!("--prior-of {text}");
            let models: Vec<_> = specs.iter().map(|spec| spec.model.clone()).collect();
            let having = Spec::having(&models, name).with_context(context)?;
            if !having.iter().any(|&(spec, slot)| specs[spec].is_free(slot)) {
                refuse!("--prior-of {text}: {name} is fixed. Add --free {name}, or leave its prior out");
            }
            if named.iter().any(|&(earlier, _)| earlier == name) {
                refuse!("--prior-of {text}: another --prior-of names {name} too; keep one of them");
            }
            named.push((name, parse_prior(prior).with_context(context)?));
        }
        let own = |spec: &Spec, slot: usize| {
            let parameter = spec.parameter(slot);
            let given = named.iter().rfind(|&&(name, _)| parameter.answers_to(name)).map(|&(_, prior)| prior);
            given.or(parameter.prior).map_or_else(|| Ok(Self::even(spec, slot)), |prior| Self::cut(spec, slot, prior))
        };
        specs.iter().map(|spec| spec.free_slots().map(|slot| own(spec, slot)).collect()).collect()
    }

    fn even(spec: &Spec, slot: usize) -> Self {
        let (parameter, [low, high]) = (spec.parameter(slot), spec.bounds[slot]);
        let name = parameter.name.to_string();
        if parameter.purpose == Some(Purpose::InverseTemperature) && low >= 0.0 {
            let low = if low > 0.0 { low } else { high / PHI_RANGE };
            let map = Map::of(|z| (low * libm::pow(high / low, normal_cdf(z))).min(high));
            let description = format!("even from {low} to {high} on a log scale");
            return Self { name, description, spacing: Spacing::Log, map };
        }
        let how = match (parameter.spacing, parameter.knee) {
            (_, Some(knee)) => format!(", on a log scale beyond {knee}"),
            (Spacing::Linear, _) => String::new(),
            (Spacing::Log, _) => " on a log scale".into(),
            (Spacing::LogComplement, _) => format!(" on a log scale of 1 − {name}"),
        };
        let scale = spec.scale(slot);
        let map = Map::of(|z| scale.value(scale.length() * normal_cdf(z)));
        Self { name, description: format!("even from {low} to {high}{how}"), spacing: parameter.spacing, map }
    }

    /// `prior` within the parameter's bounds, unless those only say where its own prior is searched.
    fn cut(spec: &Spec, slot: usize, prior: Prior) -> Result<Self> {
        let parameter = spec.parameter(slot);
        let is_bounded = parameter.prior.is_none() || spec.bounds[slot] != parameter.bounds;
        let [low, high] = match parameter.valid {
            _ if is_bounded => spec.bounds[slot],
            Valid::Between(low, high) => [low, high],
            Valid::Any => [f64::NEG_INFINITY, f64::INFINITY],
            _ => [0.0, f64::INFINITY],
        };
        let name = parameter.name.to_string();
        // The prior's shares below the low bound and above the high one.
        let below = normal_cdf(last_z(|z| prior.value(z) < low));
        let above = normal_cdf(last_z(|z| prior.value(-z) > high));
        let inside = 1.0 - below - above;
        if inside < LEAST_INSIDE {
            refuse!(
                "the prior {prior} of {name} lies outside its range, {low} to {high}: change it with --prior-of, or \
                 the range with --bounds"
            );
        }
        let spacing = if matches!(prior, Prior::LogNormal(..)) { Spacing::Log } else { Spacing::Linear };
        let value = |z: f64| {
            // Each tail from its own end, where its probability is not rounded towards 1.
            let tail = if z < 0.0 { below } else { above } + inside * normal_cdf(-z.abs());
            prior.value(-z.signum() * Normal::standard().inverse_cdf(tail)).clamp(low, high)
        };
        let is_exact = low == f64::NEG_INFINITY && high == f64::INFINITY && matches!(prior, Prior::Normal(..));
        let description =
            if inside < 1.0 - 1e-9 { format!("{prior}, cut to {low} to {high}") } else { prior.to_string() };
        Ok(Self { name, description, spacing, map: if is_exact { Map::Exact(prior) } else { Map::of(value) } })
    }

    pub fn share_below(&self, value: f64) -> f64 {
        normal_cdf(last_z(|z| self.value(z) < value))
    }

    /// F⁻¹(Φ(z)), where F is the prior.
    #[inline]
    pub fn value(&self, z: f64) -> f64 {
        match &self.map {
            Map::Exact(prior) => prior.value(z),
            Map::Table(values) => {
                let place = ((z + REACH) * NODES).clamp(0.0, (values.len() - 1) as f64);
                let node = (place as usize).min(values.len() - 2);
                values[node] + (place - node as f64) * (values[node + 1] - values[node])
            }
        }
    }
}

/// The highest z that `holds`, which all lower ones do too.
fn last_z(holds: impl Fn(f64) -> bool) -> f64 {
    let (mut low, mut high) = (-2.0 * REACH, 2.0 * REACH);
    for _ in 0..50 {
        let middle = (low + high) / 2.0;
        *(if holds(middle) { &mut low } else { &mut high }) = middle;
    }
    low
}
