//! A model with the user's decisions about its parameters.

use anyhow::Result;
use serde::Serialize;

use super::{Model, Parameter, Scale, Tuned, Vector};
use crate::math::newton::{COEFFICIENTS, Limits};
use crate::{bad_input, refuse};

/// Which parameters are free, and within what bounds.
#[derive(clap::Args, Clone, Debug, Default, Serialize)]
#[command(next_help_heading = "Parameters")]
pub struct Constraints {
    /// Keep a parameter at one value
    #[arg(long, value_name = "NAME=V", value_delimiter = ',')]
    pub fix: Vec<String>,
    /// Fit a parameter that is fixed by default, such as stickiness
    #[arg(long, value_name = "NAME", value_delimiter = ',')]
    pub free: Vec<String>,
    /// Fit a parameter within other bounds
    #[arg(long, value_name = "NAME=LO:HI", value_delimiter = ',')]
    pub bounds: Vec<String>,
}

/// Splits the `NAME=...` that `flag` was given.
pub fn named_value<'a>(flag: &str, text: &'a str) -> Result<(&'a str, &'a str)> {
    // A condition's label may have a sign of its own, as in `rate[dose=2]=0.5`.
    let sign = text.rfind("]=").map(|bracket| bracket + 1).or(text.find('='));
    let sign = sign.ok_or_else(|| bad_input!("{flag} {text}: write it as NAME=..."))?;
    let (name, value) = (&text[..sign], &text[sign + 1..]);
    Ok((name.trim(), value.trim()))
}

impl Parameter {
    /// A valid value, from text that the user typed.
    pub fn parse(&self, text: &str) -> Result<f64> {
        let number = text.trim().parse();
        self.check(number.map_err(|_| bad_input!("'{text}' is not a number: write one such as 0.5 or 1e-3"))?)
    }
}

#[derive(Clone)]
pub struct Spec {
    pub model: Model,
    /// Low and high for each parameter. They are equal where it is fixed.
    pub bounds: Vec<[f64; 2]>,
}

impl Spec {
    /// The model with its default bounds and fixed values.
    pub fn new(model: Model) -> Self {
        let bounds = |parameter: &Parameter| parameter.fixed_at.map_or(parameter.bounds, |value| [value; 2]);
        Self { bounds: model.parameters().map(bounds).collect(), model }
    }

    /// Applies each constraint to the models that have its parameter.
    pub fn constrained(models: &[Model], constraints: &Constraints) -> Result<Vec<Self>> {
        let mut specs: Vec<Self> = models.iter().cloned().map(Self::new).collect();
        let mut set = |flag: &str, text: &str, name: &str, bounds: &dyn Fn(&Parameter) -> Result<[f64; 2]>| {
            let context = || format!("{flag} {text}");
            let mut having = Self::having(models, name).map_err(|error| error.context(context()))?;
            having.retain(|&(spec, slot)| flag == "--fix" || !models[spec].parameters[slot].is_unused);
            if having.is_empty() {
                refuse!("{flag} {text}: {name} changes nothing in these data, so it cannot be fitted: leave it out");
            }
            for (spec, slot) in having {
                let parameter = &models[spec].parameters[slot];
                if parameter.is_whole() && flag != "--fix" {
                    refuse!("{flag} {text}: {name} is a whole number, so it cannot be fitted: use --fix {name}=N");
                }
                specs[spec].bounds[slot] = bounds(parameter).map_err(|error| error.context(context()))?;
            }
            anyhow::Ok(())
        };
        let mut freed = Vec::new();
        for name in &constraints.free {
            set("--free", name, name, &|parameter| Ok(parameter.bounds))?;
        }
        for text in &constraints.bounds {
            let (name, range) = named_value("--bounds", text)?;
            set("--bounds", text, name, &|parameter| {
                let Some((low, high)) = range.split_once(':') else { refuse!("write it as {name}=LO:HI") };
                let (low, high) = (parameter.parse(low)?, parameter.parse(high)?);
                if low >= high {
                    refuse!("the low bound must be under the high one; to keep one value, use --fix");
                }
                Ok([low, high])
            })?;
            freed.push(name);
        }
        let mut fixed = Vec::new();
        for text in &constraints.fix {
            let (name, value) = named_value("--fix", text)?;
            if fixed.contains(&name) || freed.contains(&name) || constraints.free.iter().any(|free| free == name) {
                refuse!("--fix {text}: another --fix, --free or --bounds names {name} too; keep one of them");
            }
            set("--fix", text, name, &|parameter| Ok([parameter.parse(value)?; 2]))?;
            fixed.push(name);
        }
        Ok(specs)
    }

    /// The models that have a parameter, each with its slot. It is an error that none has.
    pub fn having(models: &[Model], name: &str) -> Result<Vec<(usize, usize)>> {
        let found: Vec<_> =
            (0..models.len()).flat_map(|at| models[at].slots(name).map(move |slot| (at, slot))).collect();
        if found.is_empty() {
            let mut names: Vec<_> = models.iter().flat_map(Model::parameters).map(|known| &*known.name).collect();
            names.sort_unstable();
            names.dedup();
            refuse!("no model of this run has a parameter '{name}': use one of {}", names.join(", "));
        }
        Ok(found)
    }

    pub fn parameter(&self, slot: usize) -> &Parameter {
        &self.model.parameters[slot]
    }

    /// For code that only hand-tuned models reach.
    pub fn tuned(&self) -> &Tuned {
        self.model.tuned().expect("model files are scored apart")
    }

    pub fn is_free(&self, slot: usize) -> bool {
        self.bounds[slot][0] < self.bounds[slot][1]
    }

    pub fn free_slots(&self) -> impl Iterator<Item = usize> {
        (0..self.bounds.len()).filter(|&slot| self.is_free(slot))
    }

    /// Whether scoring finds this parameter's best value itself.
    pub fn is_solved(&self, slot: usize) -> bool {
        self.is_free(slot) && self.model.solves(slot)
    }

    /// The free parameters that a search must find.
    pub fn searched_slots(&self) -> Vec<usize> {
        self.free_slots().filter(|&slot| !self.is_solved(slot)).collect()
    }

    /// Whether the rule ignores what is learned at `vector`, so that this free slot's value means nothing.
    pub fn is_idle(&self, vector: &Vector, slot: usize) -> bool {
        self.is_free(slot) && !self.model.solves(slot) && self.model.ignores_learning(vector)
    }

    pub fn scale(&self, slot: usize) -> Scale {
        Scale::new(self.parameter(slot), self.bounds[slot])
    }

    pub fn search_scale(&self, slot: usize) -> Scale {
        Scale::for_search(self.parameter(slot), self.bounds[slot])
    }

    /// This spec without `--bounds`: the same parameters are free.
    pub fn with_default_bounds(&self) -> Self {
        let mut spec = self.clone();
        self.free_slots().for_each(|slot| spec.bounds[slot] = self.parameter(slot).bounds);
        spec
    }

    /// This spec with one more parameter fixed.
    pub fn with_fixed(&self, slot: usize, value: f64) -> Self {
        let mut spec = self.clone();
        spec.bounds[slot] = [value; 2];
        spec
    }

    /// The fixed values, and for each free parameter the allowed value nearest 0.
    pub fn origin(&self) -> Vector {
        self.clamp(smallvec::from_elem(0.0, self.bounds.len()))
    }

    /// `vector` with each parameter that another model's vector has too, as near as the bounds allow.
    pub fn taking(&self, mut vector: Vector, other: &Self, values: &Vector) -> Vector {
        for slot in self.free_slots() {
            let own = other.model.parameters().position(|own| self.parameter(slot).answers_to(&own.name));
            vector[slot] = own.map_or(vector[slot], |own| values[own]);
        }
        self.clamp(vector)
    }

    /// The nearest vector within the bounds.
    pub fn clamp(&self, mut vector: Vector) -> Vector {
        vector.iter_mut().zip(&self.bounds).for_each(|(value, &[low, high])| *value = value.clamp(low, high));
        vector
    }

    /// What a tuned rule may do with its part of `vector`: with `solve`, move the free ones within their bounds.
    pub fn limits(&self, vector: &Vector, solve: bool, tolerance: f64) -> Limits {
        let mut limits = Limits { tolerance, ..Limits::fixed(self.tuned().coefficients(vector)) };
        for slot in (0..COEFFICIENTS.min(self.bounds.len())).filter(|&slot| solve && self.is_solved(slot)) {
            [limits.low[slot], limits.high[slot]] = self.bounds[slot];
        }
        limits
    }
}
