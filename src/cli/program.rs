//! `!`, which runs another program.

use std::io::Read;
use std::process::{Command, Stdio};

use mr_core::Error;

use crate::session::{During, Failure, Output};

/// As in Hive there is no shell: the words are the program and its arguments, and its status is the statement's.
pub fn run_program(command: &str, output: &mut dyn Output) -> Result<(), Failure> {
    let broken = |cause| Failure::of_command(Error::io(format_args!("cannot run `{command}`"), cause));
    let mut words = command.split_whitespace();
    let mut program = Command::new(words.next().unwrap_or_default());
    let mut child = program.args(words).stdin(Stdio::null()).stdout(Stdio::piped()).spawn().map_err(broken)?;

    let mut printed = child.stdout.take().expect("stdout is piped");
    let mut block = vec![0; 64 << 10];
    let mut relayed = Ok(());
    while let (Ok(()), Ok(length @ 1..)) = (&relayed, printed.read(&mut block)) {
        relayed = output.text(&block[..length]);
    }
    drop(printed);
    let exit = child.wait().map_err(broken)?;
    relayed.map_err(Failure::of_command)?;
    if exit.success() {
        return Ok(());
    }
    Err(Failure::new(Error::data(format!("`{command}` ended with {exit}")), During::Program { exit_code: exit.code() }))
}
