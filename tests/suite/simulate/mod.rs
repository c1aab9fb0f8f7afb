//! `simulate`, `recover`, and free-running predictions.

mod agents;
mod recovery;
mod tasks;

use std::sync::Arc;

use clap::Parser;
use mbefit::engine::Silent;
use mbefit::jobs::simulate::{SimulateOptions, Simulation, simulate};

#[derive(Parser)]
struct Line<Options: clap::Args> {
    #[command(flatten)]
    options: Options,
}

/// A job's options, from flags as users type them.
fn options<Options: clap::Args>(flags: &str) -> Options {
    Line::try_parse_from(["mbefit"].into_iter().chain(flags.split_whitespace())).unwrap().options
}

fn simulated(flags: &str) -> Simulation {
    simulate(&options::<SimulateOptions>(flags), Arc::new(Silent)).unwrap()
}

/// Asserts that events happened about as often as their probabilities say: within four standard deviations.
#[track_caller]
fn assert_calibrated(events: impl IntoIterator<Item = (bool, f64)>) {
    let (mut excess, mut variance) = (0.0, 0.0);
    for (happened, chance) in events {
        (excess, variance) = (excess + f64::from(happened) - chance, variance + chance * (1.0 - chance));
    }
    assert!(variance > 10.0 && excess.abs() < 4.0 * variance.sqrt(), "{excess} too many, with variance {variance}");
}
