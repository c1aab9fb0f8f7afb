//! The flags that say how to read data.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use clap::{Args, ValueEnum};
use serde::{Deserialize, Serialize};

use super::text::keys::header_key;
use super::text::number::Decimal;
use super::text::time::DateOrder;

const HEADING: &str = "Reading data";

#[derive(Args, Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ReadOptions {
    /// Files or folders, read as one data set
    #[arg(value_name = "DATA")]
    pub data: Vec<PathBuf>,
    /// Sources that are not on disk, read after `data`.
    #[arg(skip)]
    pub in_memory: Vec<InMemory>,
    /// Take reading flags from a TOML file; those on the command line win
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    pub recipe: Option<PathBuf>,
    /// Keep only these subjects
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = HEADING)]
    pub subject: Vec<String>,
    /// Say which column plays a role, such as choice=response; ROLE=none ignores one
    #[arg(long, value_name = "ROLE=NAME", help_heading = HEADING)]
    pub column: Vec<String>,
    /// Work out a column from others, such as 'reward = choice == winner' or 'estimate = rating / 100'
    #[arg(long, value_name = "NAME = FORMULA", help_heading = HEADING)]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub derive: Vec<String>,
    /// The labels of phases 1 and 2 in the phase column
    #[arg(long, value_name = "FIRST,SECOND", value_delimiter = ',', allow_hyphen_values = true, help_heading = HEADING)]
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub phases: Vec<String>,
    /// The first row is data, and the columns are named 1, 2, ...
    #[arg(long, help_heading = HEADING)]
    pub no_header: bool,
    /// Read only this sheet of a workbook
    #[arg(long, value_name = "NAME", help_heading = HEADING)]
    pub sheet: Option<String>,
    /// Take columns from file names, such as '{subject}_s{session}_*'; other files are skipped
    #[arg(long, value_name = "PATTERN", help_heading = HEADING)]
    pub name: Option<String>,
    /// The choice labels, whose order fixes the sign of the bias; in a draw task, the sources
    #[arg(long, value_name = "LEFT,RIGHT", value_delimiter = ',', allow_hyphen_values = true, help_heading = HEADING)]
    pub options: Vec<String>,
    /// Values that mean a missing response or reward, beside empty cells, NA and NaN
    #[arg(long, value_name = "A,B", value_delimiter = ',', allow_hyphen_values = true, help_heading = HEADING)]
    pub missing: Vec<String>,
    /// The table is an event log, and these events are rewards: one for both options, or one each
    #[arg(long, value_name = "E[,E]", value_delimiter = ',', help_heading = HEADING)]
    pub rewards: Vec<String>,
    /// Which choice a reward event, or a reward on a row of its own, belongs to
    #[arg(long, value_name = "RULE", help_heading = HEADING)]
    pub reward_at: Option<RewardAt>,
    /// The files are raw Med-PC, and this array holds TIME.CODE; or L,R,P for an array of times for each event
    #[arg(long, value_name = "ARRAY", help_heading = HEADING)]
    pub medpc: Option<String>,
    /// This array holds the events' codes, and that of --medpc only their times
    #[arg(long, value_name = "ARRAY", help_heading = HEADING)]
    #[serde(skip_serializing_if = "Option::is_none")]
    pub medpc_codes: Option<String>,
    /// Each time in a Med-PC array is the interval since the one before
    #[arg(long, help_heading = HEADING)]
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub medpc_intervals: bool,
    /// Seconds per tick of the time column [default: 1]
    #[arg(long, value_name = "S", allow_negative_numbers = true, help_heading = HEADING)]
    pub time_unit: Option<f64>,
    /// How to read 01/02/2025, where a file's dates allow both orders
    #[arg(long, value_name = "ORDER", help_heading = HEADING)]
    pub date_order: Option<DateOrder>,
    /// The decimal mark, where a file's numbers allow both (1,234)
    #[arg(long, value_name = "MARK", help_heading = HEADING)]
    pub decimal: Option<Decimal>,
    /// Join group, phase2_session, phase2_time and target from a table with one row a subject
    #[arg(long, value_name = "FILE", help_heading = HEADING)]
    pub subject_table: Option<PathBuf>,
    /// Stands for the file that `subject_table` names.
    #[arg(skip)]
    #[serde(skip)]
    pub subject_table_in_memory: Option<InMemory>,
    /// Keep only these rows, such as 'session>=3'; repeat it to require several conditions
    #[arg(long = "where", value_name = "COL>=V", help_heading = HEADING)]
    #[serde(rename = "where")]
    pub keep_where: Vec<String>,
    /// Learn from all rows, and score only these
    #[arg(long, value_name = "COL>=V", help_heading = HEADING)]
    pub score_where: Vec<String>,
    /// Fit without scoring these rows, then report their log-likelihood
    #[arg(long, value_name = "COL>=V", help_heading = HEADING)]
    pub holdout: Vec<String>,
    /// Fit each value of these columns separately
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = HEADING)]
    pub by: Vec<String>,
    /// Restart beliefs whenever this column changes
    #[arg(long, value_name = "COLUMN", help_heading = HEADING)]
    pub reset_on: Option<String>,
    /// Seconds that pass before each session's first press [default: 0]
    #[arg(long, value_name = "S", allow_negative_numbers = true, help_heading = HEADING)]
    pub session_gap: Option<f64>,
    /// The belief that each block of draws starts from [default: prior]
    #[arg(long, value_name = "BELIEF", help_heading = HEADING)]
    pub start: Option<Start>,
    /// The columns that the run's models name, where one of them is a model file.
    #[arg(skip)]
    #[serde(skip)]
    pub needs: Option<Needs>,
}

/// What models ask of the data.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// Whether any model names the choice. If none does, it is not read.
    pub choice: bool,
    /// Whether any model names the reward. If none does, it is not read.
    pub reward: bool,
    pub columns: Vec<Need>,
}

/// A column that a model names, which is then a role for `--column`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Need {
    pub name: String,
    pub is_label: bool,
    /// Whether the data may lack it. One named `chance` asks for each option's logged reward probability.
    pub is_optional: bool,
}

impl ReadOptions {
    /// Whether any data is named, directly or perhaps by a recipe.
    pub fn names_data(&self) -> bool {
        !self.data.is_empty() || !self.in_memory.is_empty() || self.recipe.is_some()
    }

    /// Those that say how data are read, without those that say which files and subjects are meant.
    pub fn without_sources(&self) -> Self {
        let (data, in_memory, recipe, subject, subject_table_in_memory, needs) = Default::default();
        Self { data, in_memory, recipe, subject, subject_table_in_memory, needs, ..self.clone() }
    }

    /// These flags, with what they leave unsaid taken from `other`.
    pub fn or(&self, other: Self) -> Self {
        self.filled(self, other)
    }

    /// These flags, with each that `said` leaves out taken from `other`.
    pub fn filled(&self, said: &Self, other: Self) -> Self {
        let mut merged = self.clone();
        macro_rules! fill {
            ($($field:ident),*) => {$(
                if said.$field.iter().next().is_none() {
                    merged.$field = other.$field;
                }
            )*};
        }
        if said.in_memory.is_empty() {
            fill!(data, in_memory);
        }
        fill!(subject, sheet, name, options, missing, rewards, reward_at, medpc, time_unit, date_order, decimal);
        fill!(subject_table, keep_where, score_where, holdout, by, reset_on, session_gap, start);
        fill!(phases, medpc_codes, recipe, subject_table_in_memory, needs);
        merged.no_header |= other.no_header;
        merged.medpc_intervals |= other.medpc_intervals;
        let name = |formula: &String| formula.split_once('=').map(|(name, _)| header_key(name));
        let is_unsaid = |formula: &String| said.derive.iter().all(|own| name(own) != name(formula));
        merged.derive.splice(..0, other.derive.into_iter().filter(is_unsaid));
        // The last mapping of a role wins.
        merged.column.splice(..0, other.column);
        merged
    }
}

/// A file's bytes, and the name that stands for its path.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub struct InMemory {
    pub name: String,
    #[serde(skip)]
    pub bytes: Arc<[u8]>,
}

impl InMemory {
    pub fn new(name: &str, bytes: impl AsRef<[u8]>) -> Self {
        Self { name: name.into(), bytes: bytes.as_ref().into() }
    }
}

impl fmt::Debug for InMemory {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{} ({} bytes)", self.name, self.bytes.len())
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum RewardAt {
    /// The choice with the same time stamp
    SameTime,
    /// The last choice before the reward
    After,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, ValueEnum)]
#[serde(rename_all = "kebab-case")]
pub enum Start {
    /// The model's prior
    Prior,
    /// The subject's estimate before any draw
    Reported,
}
