//! The extension module `mbefit._native`. The package in `python/mbefit` turns keywords into a command line, and
//! this runs it and hands back what its folder would hold.

mod columns;
mod commands;
mod gathered;
mod watch;

use std::collections::HashMap;
use std::ffi::OsString;
use std::sync::Arc;

use clap::{CommandFactory, Parser};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use self::columns::Column;
use self::commands::{Given, Stored};
use self::gathered::Gathered;
use self::watch::watched;
use crate::cli::{self, Arguments};
use crate::jobs::likelihood;
use crate::jobs::setup::Setup;

#[global_allocator]
static ALLOCATOR: crate::Allocator = crate::Allocator;

#[pymodule]
mod _native {
    #[pymodule_export]
    use super::{Likelihood, flags, main, run};

    #[pymodule_export]
    const VERSION: &str = env!("CARGO_PKG_VERSION");
}

/// For each keyword, its data frames and their names.
type Frames = HashMap<String, Vec<(String, Vec<Column>)>>;

/// The `mbefit` command.
#[pyfunction]
fn main(py: Python, arguments: Vec<OsString>) -> u8 {
    py.detach(|| cli::main(arguments))
}

#[pyfunction]
fn run(arguments: Vec<OsString>, frames: Frames, studies: Vec<Stored>, watcher: &Bound<PyAny>) -> PyResult<Gathered> {
    let command = cli::parse(with_program(arguments)).map_err(mistake)?;
    watched(watcher, command.can_resume(), move |monitor| {
        in_own_pool(|| commands::run(command, &Given::new(frames)?, studies, monitor))
    })
}

/// Rayon's global pool must never start, since it would have no threads in a process that is forked later.
fn in_own_pool<T: Send>(work: impl FnOnce() -> anyhow::Result<T> + Send) -> anyhow::Result<T> {
    rayon::ThreadPoolBuilder::new().build()?.install(work)
}

/// The name and help of each flag of a command, and whether it takes a value.
#[pyfunction]
fn flags(command: &str) -> Vec<(String, String, bool)> {
    let command = Arguments::command().find_subcommand(command).cloned().unwrap_or_else(LikelihoodArguments::command);
    let describe = |flag: &clap::Arg| {
        let takes_value = flag.get_action().takes_values();
        let mut help = flag.get_help().map(ToString::to_string).unwrap_or_default();
        let choices: Vec<_> = flag.get_possible_values().iter().map(|value| value.get_name().to_owned()).collect();
        if takes_value && !choices.is_empty() {
            help += &format!(" [one of: {}]", choices.join(", "));
        }
        if let Some(default) = flag.get_default_values().first().filter(|_| takes_value) {
            help += &format!(" [default: {}]", default.display());
        }
        Some((flag.get_long()?.to_owned(), help, takes_value))
    };
    command.get_arguments().filter(|flag| !flag.is_hide_set()).filter_map(describe).collect()
}

fn with_program(arguments: Vec<OsString>) -> impl Iterator<Item = OsString> {
    ["mbefit".into()].into_iter().chain(arguments)
}

fn mistake(error: clap::Error) -> PyErr {
    // The advice on usage is for a shell.
    let text = error.to_string();
    let is_wanted = |line: &&str| !line.starts_with("Usage:") && !line.starts_with("For more information");
    let lines = text.trim_start_matches("error: ").lines().take_while(is_wanted);
    let lines: Vec<_> = lines.filter(|line| !line.is_empty() && !line.contains("tip: to pass")).collect();
    PyValueError::new_err(lines.join("\n"))
}

#[derive(Parser)]
struct LikelihoodArguments {
    #[command(flatten)]
    setup: Setup,
}

#[pyclass(frozen)]
struct Likelihood(Arc<likelihood::Likelihood>);

#[pymethods]
impl Likelihood {
    #[new]
    fn new(arguments: Vec<OsString>, frames: Frames, watcher: &Bound<PyAny>) -> PyResult<Self> {
        let mut setup = LikelihoodArguments::try_parse_from(with_program(arguments)).map_err(mistake)?.setup;
        watched(watcher, None, move |monitor| {
            in_own_pool(|| {
                Given::new(frames)?.add_to(&mut setup.read);
                Ok(Self(Arc::new(likelihood::Likelihood::new(&setup, monitor)?)))
            })
        })
    }

    /// The subject, the model, and the number of scored responses.
    fn about(&self) -> (String, String, usize) {
        (self.0.subject.title(), self.0.spec.model.name.clone(), self.0.responses)
    }

    fn parameters(&self) -> Vec<(String, [f64; 2])> {
        self.0.parameters().map(|(parameter, bounds)| (parameter.name.into(), bounds)).collect()
    }

    /// Takes and gives the bytes of arrays of float64.
    fn logliks(&self, values: PyBackedBytes, watcher: &Bound<PyAny>) -> PyResult<Vec<u8>> {
        let (likelihood, values) = (self.0.clone(), columns::floats(&values));
        let logliks = watched(watcher, None, move |monitor| likelihood.logliks(&values, monitor))?;
        Ok(bytemuck::cast_slice(&logliks).to_vec())
    }
}
