//! The command line: arguments in, text and an exit code out.

mod bench;
mod commands;
mod guarded;
mod inspect;
mod interrupt;
mod likelihood;
pub(crate) mod long;
mod models;
mod simulate;
mod terminal;

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use clap::parser::ValueSource;
use clap::{CommandFactory, FromArgMatches, Parser};
pub use commands::Command;

use self::terminal::Terminal;
use crate::engine::Interrupted;
use crate::error::is_bad_input;
use crate::jobs::chunked::Resumable;
use crate::jobs::setup::Explicit;

/// Fits Bayesian learning models to choices, on the GPU or the CPU.
#[derive(Parser)]
#[command(name = "mbefit", version, max_term_width = 110)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

/// A command line as typed settings. Their limits are for the job to check.
pub fn parse(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> Result<Command, clap::Error> {
    let matches = Arguments::command().try_get_matches_from(arguments)?;
    let mut command = Arguments::from_arg_matches(&matches)?.command;
    if let (Some(setup), Some((_, flags))) = (command.setup_mut(), matches.subcommand()) {
        let is_typed = |flag| flags.value_source(flag) == Some(ValueSource::CommandLine);
        setup.explicit = Explicit { evidence: is_typed("evidence"), seed: is_typed("seed") };
    }
    Ok(command)
}

/// Runs a command line. Returns 0 on success, 2 for bad input or usage, and 1 for anything else.
pub fn main(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let command = match parse(arguments) {
        Ok(command) => command,
        Err(error) => {
            _ = error.print();
            return error.exit_code() as u8;
        }
    };
    interrupt::listen(command.can_resume() == Some(true));
    let (terminal, mut stdout) = (Arc::new(Terminal::new()), BufWriter::new(io::stdout()));
    let outcome = command.run(terminal.clone(), &mut stdout);
    terminal.finish();
    let flushed = stdout.flush();
    match outcome.and_then(|()| Ok(flushed?)) {
        Ok(()) => 0,
        Err(error) if is_closed_pipe(&error) => 0,
        Err(error) => {
            _ = writeln!(io::stderr(), "error: {}", explain(&error, command.can_resume()));
            if is_bad_input(&error) { 2 } else { 1 }
        }
    }
}

/// The causes of an error, and then how to take up the work that it cut short.
pub(crate) fn explain(error: &anyhow::Error, can_resume: Option<bool>) -> String {
    match error.downcast_ref::<Resumable>() {
        Some(resumable) => {
            let causes: Vec<_> = error.chain().skip(1).map(ToString::to_string).collect();
            format!("{}\n{resumable}", causes.join(": "))
        }
        None if error.is::<Interrupted>() && can_resume == Some(false) => {
            format!("{error:#}\nNothing was saved. With --out DIR a job saves its work as it goes, and can resume")
        }
        None => format!("{error:#}"),
    }
}

/// Whoever reads the output has had enough, as `head` soon has.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .any(|cause| cause.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe))
}
