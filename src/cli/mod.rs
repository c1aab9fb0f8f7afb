//! The command line: arguments in, text and an exit code out.

mod commands;
mod inspect;
mod likelihood;
mod simulate;
mod terminal;

use std::ffi::OsString;
use std::io::{self, BufWriter, Write};
use std::sync::Arc;

use clap::Parser;
pub use commands::Command;

use self::terminal::Terminal;
use crate::error::is_bad_input;

/// Fits Bayesian learning models to choices, on the GPU or the CPU.
#[derive(Parser)]
#[command(name = "mbefit", version, max_term_width = 110)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
}

/// Runs a command line. Returns 0 on success, 2 for bad input or usage, and 1 for anything else.
pub fn main(arguments: impl IntoIterator<Item = impl Into<OsString> + Clone>) -> u8 {
    let command = match Arguments::try_parse_from(arguments) {
        Ok(arguments) => arguments.command,
        Err(error) => {
            _ = error.print();
            return error.exit_code() as u8;
        }
    };
    let (terminal, mut stdout) = (Arc::new(Terminal::new()), BufWriter::new(io::stdout()));
    let outcome = command.run(terminal.clone(), &mut stdout);
    terminal.finish();
    let flushed = stdout.flush();
    match outcome.and_then(|()| Ok(flushed?)) {
        Ok(()) => 0,
        Err(error) if is_closed_pipe(&error) => 0,
        Err(error) => {
            _ = writeln!(io::stderr(), "error: {error:#}");
            if is_bad_input(&error) { 2 } else { 1 }
        }
    }
}

/// Whoever reads the output has had enough, as `head` soon has.
fn is_closed_pipe(error: &anyhow::Error) -> bool {
    error
        .chain()
        .any(|cause| cause.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe))
}
