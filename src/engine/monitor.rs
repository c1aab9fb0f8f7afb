//! How long work reports to whoever waits for it, and how they stop it.

use std::fmt;

pub trait Monitor: Send + Sync {
    /// Something that the user should read, such as what was read or which device was picked.
    fn note(&self, _text: &str) {}

    /// The share of the whole job that is done, from 0 to 1.
    fn progress(&self, _done: f64) {}

    /// Asked often, from any thread.
    fn wants_to_stop(&self) -> bool {
        false
    }

    /// Fails with [`Interrupted`] once a stop is wanted.
    fn check(&self) -> anyhow::Result<()> {
        if self.wants_to_stop() { Err(Interrupted.into()) } else { Ok(()) }
    }
}

pub struct Silent;

impl Monitor for Silent {}

#[derive(Debug)]
pub struct Interrupted;

impl fmt::Display for Interrupted {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("interrupted")
    }
}

impl std::error::Error for Interrupted {}
