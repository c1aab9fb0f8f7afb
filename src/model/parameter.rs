//! What a parameter means, which values it may take, and the scale on which it is searched.

use std::borrow::Cow;

use serde::{Deserialize, Serialize};

use crate::math::prior::Prior;
use crate::refuse;

/// The scale on which a parameter is searched and plotted.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Spacing {
    #[default]
    Linear,
    Log,
    /// The logarithm of 1 minus the value.
    LogComplement,
}

/// The finite values that a parameter may take.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Valid {
    Any,
    NotNegative,
    Positive,
    Between(f64, f64),
    /// Whole numbers in a range. Such a parameter may be set or swept, and never fitted.
    Whole(f64, f64),
}

/// What a parameter does in a model, where a check or the search treats it apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Purpose {
    InverseTemperature,
    SideBias,
    Stickiness,
    Lapse,
    Sharpness,
    EvidenceWeight,
    MixtureMemory,
}

impl Purpose {
    /// Of a parameter in a model file, by the names that the language and the library use. `phi` and `gamma` are not
    /// among them, since papers call all kinds of things so.
    pub fn of_name(name: &str) -> Option<Self> {
        match name {
            "bias" => Some(Self::SideBias),
            "stickiness" => Some(Self::Stickiness),
            "lapse" => Some(Self::Lapse),
            "sharpness" => Some(Self::Sharpness),
            "evidence_weight" => Some(Self::EvidenceWeight),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct Parameter {
    pub name: Cow<'static, str>,
    pub meaning: Cow<'static, str>,
    /// Empty for a pure number.
    pub unit: &'static str,
    pub purpose: Option<Purpose>,
    pub valid: Valid,
    /// The default search bounds.
    pub bounds: [f64; 2],
    pub spacing: Spacing,
    /// Bends a linear scale, so that it is logarithmic well beyond this distance from 0.
    pub knee: Option<f64>,
    /// Without one, the prior is even on the scale of the search.
    pub prior: Option<Prior>,
    /// The value that it keeps unless it is freed.
    pub fixed_at: Option<f64>,
    /// Whether no score depends on it in these data, as with a side bias among four options.
    pub is_unused: bool,
    /// How many values the first grid of a search tries across the default bounds.
    pub search_values: usize,
    /// Whether basins narrow towards the high bound, so that a search's grids should crowd there.
    pub rugged_when_high: bool,
}

/// The header of a parameter in a table of results, which has columns of its own with some likely names.
pub fn parameter_column(name: &str) -> Cow<'_, str> {
    const TAKEN: [&str; 11] =
        ["subject", "group", "model", "n", "k", "loglik", "aic", "bic", "status", "settings", "impossible"];
    if TAKEN.contains(&&*crate::data::read::header_key(name)) {
        format!("parameter_{name}").into()
    } else {
        name.into()
    }
}

/// Past this size, squares and sums of a parameter leave the range of floating point.
const LARGEST: f64 = 1e100;

impl Parameter {
    /// A free parameter on a linear scale that may take any value, to be refined with the methods below.
    pub const fn new(name: &'static str, meaning: &'static str, bounds: [f64; 2]) -> Self {
        let (valid, spacing) = (Valid::Any, Spacing::Linear);
        Self {
            name: Cow::Borrowed(name),
            meaning: Cow::Borrowed(meaning),
            prior: None,
            unit: "",
            purpose: None,
            valid,
            bounds,
            spacing,
            knee: None,
            fixed_at: None,
            is_unused: false,
            search_values: 5,
            rugged_when_high: false,
        }
    }

    pub fn owned(name: String, meaning: &str, bounds: [f64; 2]) -> Self {
        Self {
            purpose: Purpose::of_name(&name),
            name: name.into(),
            meaning: meaning.to_owned().into(),
            ..Self::new("", "", bounds)
        }
    }

    /// Whether a flag that gives this name means it: `rate` stands for `rate[drug]` too.
    pub fn answers_to(&self, name: &str) -> bool {
        self.name == name || super::split_condition(&self.name).0 == name
    }

    pub const fn unit(mut self, unit: &'static str) -> Self {
        self.unit = unit;
        self
    }

    pub const fn purpose(mut self, purpose: Purpose) -> Self {
        self.purpose = Some(purpose);
        self
    }

    pub const fn within(mut self, bounds: [f64; 2]) -> Self {
        self.bounds = bounds;
        self
    }

    pub const fn valid(mut self, valid: Valid) -> Self {
        self.valid = valid;
        self
    }

    pub const fn spacing(mut self, spacing: Spacing) -> Self {
        (self.spacing, self.knee) = (spacing, None);
        self
    }

    pub const fn knee(mut self, knee: f64) -> Self {
        (self.spacing, self.knee) = (Spacing::Linear, Some(knee));
        self
    }

    pub const fn fixed_at(mut self, value: f64) -> Self {
        self.fixed_at = Some(value);
        self
    }

    pub const fn rugged_when_high(mut self) -> Self {
        self.rugged_when_high = true;
        self
    }

    pub const fn search_values(mut self, search_values: usize) -> Self {
        self.search_values = search_values;
        self
    }

    pub fn is_whole(&self) -> bool {
        matches!(self.valid, Valid::Whole(..))
    }

    pub fn valid_values(&self) -> String {
        match self.valid {
            Valid::Any => "a finite number".into(),
            Valid::NotNegative => "0 or more".into(),
            Valid::Positive => "above 0".into(),
            Valid::Between(low, high) => format!("from {low} to {high}"),
            Valid::Whole(low, high) => format!("a whole number from {low} to {high}"),
        }
    }

    pub fn check(&self, value: f64) -> anyhow::Result<f64> {
        let inside = match self.valid {
            Valid::Any => true,
            Valid::NotNegative => value >= 0.0,
            Valid::Positive => value > 0.0,
            Valid::Between(low, high) => (low..=high).contains(&value),
            Valid::Whole(low, high) => (low..=high).contains(&value) && value.fract() == 0.0,
        };
        if !(inside && value.is_finite()) {
            refuse!("{} cannot be {value}: give a value that is {}", self.name, self.valid_values());
        }
        if value.abs() > LARGEST || (value != 0.0 && value.abs() < 1.0 / LARGEST) {
            refuse!("{} cannot be {value:e}: unless it is 0, keep its size between 1e-100 and 1e100", self.name);
        }
        Ok(value)
    }
}

/// A parameter's range on the scale where it is searched. One unit is a factor of e, or a tenth of a linear range.
///
/// A grid's values are part of its job's identity, so they come from the `libm` crate, which rounds alike everywhere.
#[derive(Clone, Copy, Debug)]
pub struct Scale {
    spacing: Spacing,
    bounds: [f64; 2],
    /// Added under the logarithm, so that a range may reach 0.
    offset: f64,
    knee: Option<f64>,
    /// The range whose tenth is the unit of a linear scale, and beyond which it turns logarithmic; else the bounds.
    reference: Option<[f64; 2]>,
    whole: bool,
    length: f64,
}

/// Units for each factor of e beyond a knee. Such parameters have narrower optima than rates and variances do.
const KNEE_UNITS: f64 = 2.5;

impl Scale {
    pub fn new(parameter: &Parameter, bounds: [f64; 2]) -> Self {
        Self::with_reference(parameter, bounds, None)
    }

    fn with_reference(parameter: &Parameter, bounds: [f64; 2], reference: Option<[f64; 2]>) -> Self {
        let offset = match parameter.spacing {
            Spacing::Log if bounds[0] == 0.0 => parameter.bounds[0].min(bounds[1] / 100.0),
            Spacing::LogComplement if bounds[1] == 1.0 => (1.0 - parameter.bounds[1]).min((1.0 - bounds[0]) / 100.0),
            _ => 0.0,
        };
        let Parameter { spacing, knee, .. } = *parameter;
        let scale = Self { spacing, bounds, offset, knee, reference, whole: parameter.is_whole(), length: 0.0 };
        Self { length: scale.position(bounds[1]), ..scale }
    }

    /// As [`Scale::new`], with a unit that does not depend on `bounds`, so that no step or tolerance does.
    pub fn for_search(parameter: &Parameter, bounds: [f64; 2]) -> Self {
        let is_linear = parameter.spacing == Spacing::Linear && parameter.knee.is_none();
        Self::with_reference(parameter, bounds, is_linear.then_some(parameter.bounds))
    }

    /// The position of `value`, which is 0 at the low bound.
    pub fn position(&self, value: f64) -> f64 {
        let [low, high] = self.bounds;
        if let Some(knee) = self.knee {
            return KNEE_UNITS * (libm::asinh(value / knee) - libm::asinh(low / knee));
        }
        if let Some(reference) = self.reference {
            return compress(value, reference) - compress(low, reference);
        }
        match self.spacing {
            Spacing::Linear => 10.0 * (value - low) / (high - low),
            Spacing::Log => libm::log((value + self.offset) / (low + self.offset)),
            Spacing::LogComplement => libm::log((1.0 - low + self.offset) / (1.0 - value + self.offset)),
        }
    }

    /// The position of the high bound.
    pub fn length(&self) -> f64 {
        self.length
    }

    /// The value at `position`. The ends give the bounds exactly.
    pub fn value(&self, position: f64) -> f64 {
        let [low, high] = self.bounds;
        let value = match self.spacing {
            _ if position <= 0.0 => low,
            _ if position >= self.length() => high,
            Spacing::Linear => match (self.knee, self.reference) {
                (Some(knee), _) => knee * libm::sinh(position / KNEE_UNITS + libm::asinh(low / knee)),
                (_, Some(reference)) => expand(position + compress(low, reference), reference),
                _ => low + (high - low) * position / 10.0,
            },
            Spacing::Log => (low + self.offset) * libm::exp(position) - self.offset,
            Spacing::LogComplement => 1.0 + self.offset - (1.0 - low + self.offset) * libm::exp(-position),
        };
        if self.whole { value.round() } else { value }.clamp(low, high)
    }

    /// `count` evenly spaced values from bound to bound, or the middle alone.
    pub fn values(&self, count: usize) -> Vec<f64> {
        let share = |index: usize| if count > 1 { index as f64 / (count - 1) as f64 } else { 0.5 };
        let mut values: Vec<f64> = (0..count).map(|index| self.value(self.length() * share(index))).collect();
        values.dedup_by(|one, other| self.whole && one == other);
        values
    }
}

/// Runs evenly from 0 to 10 between `low` and `high`, and goes on logarithmically with the same slope.
fn compress(value: f64, [low, high]: [f64; 2]) -> f64 {
    let even = 10.0 * (value - low) / (high - low);
    let excess = even - even.clamp(0.0, 10.0);
    even.clamp(0.0, 10.0) + (KNEE_UNITS * (excess.abs() / KNEE_UNITS).ln_1p()).copysign(excess)
}

/// The inverse of [`compress`].
fn expand(position: f64, [low, high]: [f64; 2]) -> f64 {
    let excess = position - position.clamp(0.0, 10.0);
    let even = position.clamp(0.0, 10.0) + (KNEE_UNITS * (excess.abs() / KNEE_UNITS).exp_m1()).copysign(excess);
    low + (high - low) * even / 10.0
}
