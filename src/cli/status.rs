//! Exit statuses. Hive's for a statement that does not compile is its error code modulo 256.

use mr_core::ErrorKind;

use crate::session::{During, Failure};

/// A command such as SET, or a change to the catalog.
pub const FAILED: u8 = 1;
const JOB_FAILED: u8 = 2;
const MISSING_SCRIPT: u8 = 3;
/// Error 10001.
const MISSING_TABLE: u8 = 17;
/// Error 40000.
const NOT_COMPILED: u8 = 64;
/// As if killed by SIGINT.
pub const CANCELLED: u8 = 130;
/// As if killed by SIGPIPE.
pub const CLOSED_PIPE: u8 = 141;
/// As if killed by SIGTERM.
pub const TERMINATED: u8 = 143;
/// The -1 of `hadoop fs`, for a command or a flag that it does not have.
pub const MISUSED_FILE_SHELL: u8 = 255;

pub fn of(failure: &Failure) -> u8 {
    match (failure.during, failure.error.kind()) {
        (_, ErrorKind::Cancelled) => CANCELLED,
        (During::Command, _) => FAILED,
        (During::ReadingScript, _) => MISSING_SCRIPT,
        (During::Query, ErrorKind::MissingTable) => MISSING_TABLE,
        (During::Query, ErrorKind::Syntax | ErrorKind::Invalid) => NOT_COMPILED,
        (During::Query | During::Job, _) => JOB_FAILED,
        (During::Program { exit_code }, _) => exit_code.map_or(FAILED, |code| code as u8),
    }
}
