//! Runs MapReduce jobs that are written by hand, and has the classic ones. `skep job` is its command line.
//!
//! A [`Program`] is what Hadoop calls a driver: it reads its arguments, and hands jobs to a [`Client`] one after another.
//! `grep` is the one to read first. It takes records, where word count and TeraSort take batches for speed.

mod client;
mod grep;
mod staging;
mod streaming;
mod tera;
mod word_count;

use mr_core::Result;
use mr_core::record::Registration;
use mr_core::task::LoadCode;

pub use crate::client::Client;

pub struct Program {
    pub name: &'static str,
    /// What follows the name on the command line, as in `IN OUT`.
    pub arguments: &'static str,
    pub description: &'static str,
    /// The jobs that `run` submits. With these, another process of the same binary can run their tasks.
    pub jobs: &'static [Registration],
    pub run: fn(&mut Client) -> Result<()>,
}

pub const PROGRAMS: &[Program] = &[
    word_count::PROGRAM,
    grep::PROGRAM,
    tera::generate::PROGRAM,
    tera::PROGRAM,
    tera::validate::PROGRAM,
    streaming::PROGRAM,
];

impl Program {
    /// As in `wordcount IN OUT`.
    pub fn usage(&self) -> String {
        format!("{} {}", self.name, self.arguments)
    }

    /// What a runtime needs to run the program's tasks.
    pub fn registry(&self) -> impl Iterator<Item = (&'static str, LoadCode)> {
        self.jobs.iter().map(|register| register())
    }
}
