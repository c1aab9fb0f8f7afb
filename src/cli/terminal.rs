//! Notes and a progress bar on standard error.

use std::io::Write;
use std::sync::Once;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

use crate::engine::Monitor;

const TICKS: u64 = 10_000;

/// The bar is drawn only where standard error is a terminal.
pub struct Terminal {
    bar: ProgressBar,
    started: Once,
}

impl Terminal {
    pub fn new() -> Self {
        let style = ProgressStyle::with_template("{wide_bar} {percent:>3}%  {elapsed} gone, {eta} left");
        Self { bar: ProgressBar::new(TICKS).with_style(style.expect("the template is valid")), started: Once::new() }
    }

    pub fn finish(&self) {
        self.bar.finish_and_clear();
    }
}

impl Monitor for Terminal {
    fn note(&self, text: &str) {
        // A closed standard error is no reason to stop working.
        let write = || _ = writeln!(std::io::stderr(), "{text}");
        if self.started.is_completed() { self.bar.suspend(write) } else { write() }
    }

    fn wants_to_stop(&self) -> bool {
        super::interrupt::is_wanted()
    }

    fn progress(&self, done: f64) {
        self.started.call_once(|| self.bar.enable_steady_tick(Duration::from_millis(250)));
        self.bar.set_position((done * TICKS as f64) as u64);
        if done >= 1.0 {
            self.finish();
        }
    }
}
