//! Tells the user's mistakes (exit code 2) from everything else (exit code 1).

use std::fmt;
use std::ops::RangeInclusive;

/// Input or usage that the user can mend. The message names the cause and the remedy.
#[derive(Debug)]
pub struct BadInput(pub String);

impl fmt::Display for BadInput {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0)
    }
}

impl std::error::Error for BadInput {}

/// Whether [`BadInput`] lies anywhere under the context added to `error`.
pub fn is_bad_input(error: &anyhow::Error) -> bool {
    error.chain().any(|cause| cause.is::<BadInput>())
}

/// Makes an [`anyhow::Error`] holding a [`BadInput`], from `format!` arguments.
#[macro_export]
macro_rules! bad_input {
    ($($argument:tt)*) => { anyhow::Error::new($crate::error::BadInput(format!($($argument)*))) };
}

/// Returns early with a [`BadInput`].
#[macro_export]
macro_rules! refuse {
    ($($argument:tt)*) => { return Err($crate::bad_input!($($argument)*)) };
}

/// The value of a setting, if it lies within its limits.
pub(crate) fn within<T: PartialOrd + fmt::Display>(
    flag: &str,
    value: T,
    range: &RangeInclusive<T>,
) -> anyhow::Result<T> {
    if !range.contains(&value) {
        refuse!("{flag} cannot be {value}: give a value from {} to {}", range.start(), range.end());
    }
    Ok(value)
}
