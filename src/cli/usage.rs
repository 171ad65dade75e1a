//! What skep does when the flags ask for help, or cannot be read.

use std::ffi::OsString;
use std::path::Path;

use clap::error::ErrorKind;
use mr_core::Error;
use mr_core::settings::{Secrets, mask_places, places_of};

use super::args;
use super::console::tell;
use crate::report::Report;
use crate::session::Failure;

/// Returns Hive's exit status.
pub fn explain(usage: &clap::Error, arguments: &[OsString]) -> u8 {
    let status = match usage.kind() {
        ErrorKind::DisplayHelp | ErrorKind::DisplayVersion => 0,
        ErrorKind::ArgumentConflict => 2,
        _ => 1,
    };
    let text = usage.to_string();
    let masked = masked(&text, arguments);
    if status == 0 || masked == text {
        usage.print().ok();
    } else {
        tell(masked.trim_end());
    }
    // Or else the last run's report would pass for this one's.
    if status != 0
        && let Some(Ok(report)) = report_among(arguments).map(Report::create)
    {
        let message = masked.lines().next().unwrap_or_default().trim_start_matches("error: ");
        report.record(|run| run.failed(&Failure::of_command(Error::invalid(message))));
        report.end(status, false).ok();
    }
    status
}

/// The message may quote a secret without the word before it, which tells that it is one.
fn masked(message: &str, arguments: &[OsString]) -> String {
    let (secrets, line) = (Secrets::default(), args::line(arguments));
    let quoted = secrets.in_command(&line).into_iter().map(|place| format!("'{}'", &line[place]));
    let places = quoted.flat_map(|secret| places_of(&secret, message)).map(|place| place.start + 1..place.end - 1);
    mask_places(message, places.chain(secrets.in_command(message)).collect())
}

/// The value of the last `--report`.
fn report_among(arguments: &[OsString]) -> Option<&Path> {
    arguments.iter().enumerate().rev().find_map(|(at, argument)| {
        let flag = argument.to_str()?.strip_prefix('-')?.trim_start_matches('-');
        match flag.strip_prefix("report")? {
            "" => arguments.get(at + 1).map(Path::new),
            attached => attached.strip_prefix('=').map(Path::new),
        }
    })
}
