//! Reads lab files as they were saved.
//!
//! Each part imports only from those before it: `text`; the flags, roles and summary; `files`; `formats`, which make
//! a [`Table`] of any file; `mapping`, which says what its columns mean; `guesses`; `histories`, which make subjects
//! of its rows; `dataset`, which runs all of those; and `advice`, which runs them again to check each guess.

mod advice;
mod columns;
mod dataset;
mod files;
mod formats;
mod guesses;
mod histories;
mod limits;
mod mapping;
mod name_pattern;
mod options;
mod recipe;
mod refusal;
mod results;
mod summary;
mod text;
mod words;

use anyhow::Result;

pub(super) use columns::Column;
pub use dataset::Dataset;
pub use files::Input;
pub use formats::row::{Row, Rows};
pub use formats::table::Table;
pub use limits::{MOST_FILE_BYTES, MOST_STEPS, MOST_SUBJECT_STEPS};
pub use options::{InMemory, Need, Needs, ReadOptions, RewardAt, Start};
pub use summary::Summary;
pub use text::keys::header_key;
pub use text::number::Decimal;
pub(crate) use text::order::label_order;
pub use text::time::DateOrder;

/// Reads every source that `options` names as one data set.
pub fn read(options: &ReadOptions) -> Result<Dataset> {
    let mut dataset = dataset::read_once(options).map_err(|error| match error.downcast_ref() {
        Some(refusal) => advice::with_advice(refusal, options),
        None => error,
    })?;
    advice::warn_of_hints(&mut dataset, options);
    Ok(dataset)
}
