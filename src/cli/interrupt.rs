//! Ctrl-C.

use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

/// How long the work has to notice and stop by itself.
const GRACE: Duration = Duration::from_millis(1500);

static IS_WANTED: AtomicBool = AtomicBool::new(false);

/// From now on Ctrl-C asks the work to stop, and ends the process if it does not. Files are only ever moved into
/// place whole, so that is safe at any moment.
pub fn listen(can_resume: bool) {
    // Where a handler is installed already, Ctrl-C is its business.
    _ = ctrlc::set_handler(move || {
        IS_WANTED.store(true, Ordering::Relaxed);
        std::thread::sleep(GRACE);
        let advice = if can_resume { "\nFinished chunks are saved. Run the same command again to resume" } else { "" };
        _ = writeln!(io::stderr(), "\nerror: interrupted{advice}");
        std::process::exit(1);
    });
}

pub fn is_wanted() -> bool {
    IS_WANTED.load(Ordering::Relaxed)
}
