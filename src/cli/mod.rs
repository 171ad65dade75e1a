//! The `skep` command: flags in, a [`Session`] run, an exit status out.
//!
//! Every [`Failure`] that passes through here has already been told to the user.

mod args;
mod console;
mod demo;
mod format;
mod hadoop;
mod hiverc;
mod interrupt;
mod job;
mod log;
mod program;
mod progress;
mod shell;
mod site;
mod startup;
mod status;
mod usage;

use std::ffi::OsString;
use std::io::{self, BufRead, IsTerminal};
use std::path::Path;

use mr_classic::Program;
use mr_core::{Error, Result};

use self::args::{Cli, Command};
use self::console::Console;
use self::format::Format;
pub use self::program::run_program;
use self::startup::Startup;
use crate::session::{During, Failure, Output, Script, Session};

/// Runs the command line, whose first word is the program's name, and returns the exit status.
///
/// `programs` are the binary's own, for `job` to run.
pub fn main_with(programs: &[Program], arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let mut arguments = Vec::from_iter(arguments);
    match hadoop::parse(&arguments) {
        None => {}
        Some(hadoop::Request::Skep(translated)) => arguments = translated,
        Some(hadoop::Request::FileShell { flags, words }) => return hadoop::run_file_shell(flags, words),
        Some(hadoop::Request::Unknown(error)) => return hadoop::refuse(&error),
    }
    let cli = match args::parse(arguments.clone()) {
        Ok(cli) => cli,
        Err(usage) => return usage::explain(&usage, &arguments),
    };
    log::install();

    if let Some(Command::Task { attempt, folder }) = &cli.command {
        return job::serve_task(programs, *attempt, folder);
    }

    let is_demo = matches!(cli.command, Some(Command::Demo { .. }));
    let mut console = Console::new(cli.outputformat.or(is_demo.then_some(Format::Table)), cli.format_listings);
    let outcome = run(&cli, &args::line(&arguments), programs, &mut console);
    console.end(outcome)
}

fn run(cli: &Cli, line: &str, programs: &[Program], console: &mut Console) -> Result<(), Failure> {
    let (startup, mut session) = open(cli, console).map_err(|error| console.fail(error, During::Command))?;
    session.progress().on_waiting(|what| console::tell(&format!("Waiting for another process to finish with {what}")));
    interrupt::install(session.cancel_flag());
    if matches!(cli.command, Some(Command::Tune)) {
        session.tune_instead_of_running();
    }
    initialize(cli, &startup, &mut session, console)?;
    if !console.is_silent {
        console.meter.watch(session.progress());
    }

    match (&cli.command, &cli.execute, &cli.file) {
        (Some(Command::Demo { clicks }), ..) => demo::run(*clicks, &mut session, console),
        (Some(Command::Completions { shell }), ..) => {
            console.text(&args::completions(*shell)).map_err(|error| console.fail(error, During::Command))
        }
        (Some(Command::Job { name, arguments }), ..) => match name {
            Some(name) => job::run(programs, name, arguments, line, &session, console),
            None => job::list(programs, console),
        }
        .map_err(|error| console.fail(error, During::Job)),
        (_, Some(text), _) => session.run(&Script::decode("-e", text.as_encoded_bytes(), console), console),
        (_, None, Some(file)) => run_file(file, &mut session, console),
        (_, None, None) if io::stdin().is_terminal() => shell::run(&mut session, console),
        (_, None, None) => run_stdin(&mut session, console),
    }
}

fn open(cli: &Cli, console: &mut Console) -> Result<(Startup, Session)> {
    let flags = &cli.common;
    flags.report.iter().try_for_each(|path| console.report_to(path))?;
    let startup = Startup::new(cli, console)?;
    let mut session = Session::new(startup.settings(cli, console)?);
    flags.hivevar.iter().try_for_each(|(name, value)| session.set(&format!("hivevar:{name}"), value))?;
    Ok((startup, session))
}

/// Runs `--database` and then `-i` or `.hiverc`, silently as Hive does.
fn initialize(cli: &Cli, startup: &Startup, session: &mut Session, console: &mut Console) -> Result<(), Failure> {
    let flags = &cli.common;
    console.is_silent = true;
    if let Some(database) = &flags.database {
        session.run(&Script::new("--database", format!("use `{}`", database.replace('`', "``"))), console)?;
    }
    hiverc::run_all(cli, startup, session, console)?;
    (console.is_silent, console.is_verbose) = (flags.silent, flags.verbose);
    Ok(())
}

fn run_file(file: &Path, session: &mut Session, console: &mut Console) -> Result<(), Failure> {
    session.run(&read_script(file, session, console)?, console)
}

fn read_script(file: &Path, session: &Session, console: &mut Console) -> Result<Script, Failure> {
    let script = interrupt::while_reading(&session.cancel_flag(), || session.read_script(file, console));
    script.map_err(|error| console.fail(error, During::ReadingScript))
}

/// Runs each statement as soon as it has arrived, so that another program can hold a conversation.
fn run_stdin(session: &mut Session, console: &mut Console) -> Result<(), Failure> {
    let (mut outcome, mut first_line) = (Ok(()), 1);
    loop {
        let statements = interrupt::while_reading(&session.cancel_flag(), || read_statements(&mut io::stdin().lock()));
        let statements =
            statements.map_err(|cause| console.fail(Error::io("cannot read stdin", cause), During::Command))?;
        if statements.is_empty() {
            return outcome;
        }
        let script = Script { first_line, ..Script::decode("stdin", &statements, console) };
        first_line += script.text.matches('\n').count();
        if !mr_syntax::split_script(&script.text).is_empty() {
            outcome = session.run(&script, console);
        }
        if session.stops_after(&outcome) {
            return outcome;
        }
    }
}

/// Lines up to one that ends a statement, or to the end of the input.
fn read_statements(input: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut text = vec![];
    loop {
        let start = text.len();
        if input.read_until(b'\n', &mut text)? == 0
            || (text[start..].contains(&b';') && mr_syntax::is_complete(&String::from_utf8_lossy(&text)))
        {
            return Ok(text);
        }
    }
}
