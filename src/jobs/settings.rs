//! The settings in a run's record, flag by flag, in a form that holds across versions of mbefit.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::Serialize;
use serde_json::{Value, json, to_value};

use super::setup::Setup;
use super::study::is_given;
use super::{compare, fit, recover, sample, score, simulate, surface, sweep, trace};
use crate::data::read::ReadOptions;

/// Settings that name files. What is read from them counts, and where it lay does not.
const PATHS: [&str; 6] = ["data", "in_memory", "recipe", "subject_table", "params", "vectors"];
/// Lists whose order means nothing.
const SETS: [&str; 5] = ["grid", "fix", "free", "bounds", "prior_of"];

pub type Flags = BTreeMap<String, Value>;

/// The options of a command that keeps a record.
pub trait Recorded: Serialize {
    const COMMAND: &str;

    fn sources(&self) -> Sources<'_>;
}

/// What a job's options name as its inputs.
#[derive(Clone, Copy, Default)]
pub struct Sources<'a> {
    pub read: Option<&'a ReadOptions>,
    /// A table of parameters.
    pub table: Option<&'a Path>,
    /// The folders of earlier fits.
    pub fits: &'a [PathBuf],
}

impl<'a> Sources<'a> {
    fn new(setup: &'a Setup, table: Option<&'a PathBuf>) -> Self {
        Self { read: Some(&setup.read), table: table.map(PathBuf::as_path), fits: &[] }
    }
}

macro_rules! commands {
    ($($command:literal: $options:ty, |$own:ident| $sources:expr;)*) => {
        $(impl Recorded for $options {
            const COMMAND: &str = $command;

            fn sources(&self) -> Sources<'_> {
                let $own = self;
                $sources
            }
        })*

        /// The settings of a command that is given no flags.
        fn defaults(command: &str) -> Value {
            let defaults = match command {
                $($command => to_value(<$options>::default()),)*
                _ => Ok(Value::Null),
            };
            defaults.expect("options are plain data")
        }
    };
}

commands! {
    "compare": compare::CompareOptions, |own| Sources { fits: &own.folders, ..Sources::default() };
    "fit": fit::FitOptions, |own| Sources::new(&own.setup, None);
    "recover": recover::RecoverOptions, |own| Sources::new(&own.fit.setup, own.cohort.params.as_ref());
    "sample": sample::SampleOptions, |own| Sources::new(&own.setup, None);
    "score": score::ScoreOptions, |own| Sources::new(&own.setup, Some(&own.vectors));
    "simulate": simulate::SimulateOptions, |own| Sources::new(&own.setup, own.cohort.params.as_ref());
    "surface": surface::SurfaceOptions, |own| Sources::new(&own.setup, own.params.as_ref());
    "sweep": sweep::SweepOptions, |own| Sources::new(&own.setup, None);
    "trace": trace::TraceOptions, |own| Sources::new(&own.setup, Some(&own.params));
}

/// The flags that are not at their defaults, so that a record from before a flag existed agrees with one that leaves it out.
pub fn given(command: &str, settings: &Value, with_reading: bool) -> Flags {
    // Records of the first release spell these out, whatever form their absence takes today.
    let first = flags(&json!({"evidence": "average", "seed": 0, "effort": 1, "intervals": "profile"}), true);
    let (defaults, mut found) = (flags(&defaults(command), true), flags(settings, with_reading));
    found.retain(|flag, value| defaults.get(flag).or(first.get(flag)) != Some(value));
    found
}

/// Each setting that is neither off nor empty, by the name of its flag.
pub fn flags(settings: &Value, with_reading: bool) -> Flags {
    let mut found = Flags::new();
    for (name, value) in settings.as_object().into_iter().flatten() {
        if !is_given(value) || PATHS.contains(&name.as_str()) || (name == "read" && !with_reading) {
            continue;
        }
        let mut value = value.clone();
        match &mut value {
            Value::Object(_) => {
                found.extend(flags(&value, with_reading));
                continue;
            }
            Value::Array(items) if SETS.contains(&name.as_str()) => items.sort_by_key(Value::to_string),
            _ => {}
        }
        found.insert(flag(name), value);
    }
    found
}

/// `now`, with the `earlier` value of each setting that a table of parameters may bring with it and `now` leaves out.
pub fn inheriting(command: &str, now: &Value, earlier: &Value) -> Value {
    let (given, mut settings) = (given(command, now, true), now.clone());
    for group in ["variant", "read"] {
        for (name, value) in earlier[group].as_object().into_iter().flatten() {
            if !given.contains_key(&flag(name)) {
                settings[group][name] = value.clone();
            }
        }
    }
    settings
}

fn flag(name: &str) -> String {
    format!("--{}", name.replace('_', "-"))
}
