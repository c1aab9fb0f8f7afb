//! Runs work on another thread, while Python's own shows its progress and listens for Ctrl-C.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::thread;
use std::time::Duration;

use anyhow::Result;
use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;

use crate::cli::explain;
use crate::engine::Monitor;
use crate::error::is_bad_input;

const LOOK_EVERY: Duration = Duration::from_millis(50);

#[derive(Default)]
struct Relay {
    news: Mutex<News>,
    ended: Condvar,
    is_stop_wanted: AtomicBool,
}

#[derive(Default)]
struct News {
    notes: Vec<String>,
    progress: Option<f64>,
    has_ended: bool,
}

impl Relay {
    fn news(&self) -> MutexGuard<'_, News> {
        self.news.lock().expect("nothing panics while news is passed")
    }

    /// What has happened by the time that the work ends or the next look is due. The GIL is released meanwhile.
    fn next_news(&self, py: Python) -> News {
        py.detach(|| {
            let waited = self.ended.wait_timeout_while(self.news(), LOOK_EVERY, |news| !news.has_ended);
            std::mem::take(&mut *waited.expect("nothing panics while news is passed").0)
        })
    }
}

impl Monitor for Relay {
    fn note(&self, text: &str) {
        self.news().notes.push(text.into());
    }

    fn progress(&self, done: f64) {
        self.news().progress = Some(done);
    }

    fn wants_to_stop(&self) -> bool {
        self.is_stop_wanted.load(Ordering::Relaxed)
    }
}

/// Announces the end when it is dropped, and so after a panic too.
struct Running(Arc<Relay>);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.news().has_ended = true;
        self.0.ended.notify_one();
    }
}

/// Calls `watcher(notes, progress)` as `work` goes on. An exception there, or from a signal handler, stops the work
/// and is raised once it has stopped; a second one is raised at once.
pub fn watched<T: Send + 'static>(
    watcher: &Bound<PyAny>,
    can_resume: Option<bool>,
    work: impl FnOnce(Arc<dyn Monitor>) -> Result<T> + Send + 'static,
) -> PyResult<T> {
    let (py, relay) = (watcher.py(), Arc::new(Relay::default()));
    let running = Running(relay.clone());
    let worker = thread::Builder::new().spawn(move || {
        let running = running;
        work(running.0.clone())
    })?;
    let mut raised = None;
    loop {
        let News { notes, progress, has_ended } = relay.next_news(py);
        if let Err(exception) = py.check_signals().and_then(|()| watcher.call1((notes, progress))) {
            relay.is_stop_wanted.store(true, Ordering::Relaxed);
            if let Some(first) = raised.replace(exception) {
                return Err(first);
            }
        }
        if has_ended {
            break;
        }
    }
    let outcome = worker.join().map_err(|_| PyRuntimeError::new_err("mbefit has a bug: see standard error"))?;
    match (raised, outcome) {
        (None, Ok(result)) => Ok(result),
        (None, Err(error)) if is_bad_input(&error) => Err(PyValueError::new_err(explain(&error, can_resume))),
        (None, Err(error)) => Err(PyRuntimeError::new_err(explain(&error, can_resume))),
        (Some(exception), Ok(_)) => Err(exception),
        (Some(exception), Err(error)) => {
            exception.add_note(py, explain(&error, can_resume))?;
            Err(exception)
        }
    }
}
