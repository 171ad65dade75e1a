//! All that a program needs to run MapReduce jobs of its own. `docs/jobs.md` is the guide.
//!
//! [`Map`] and [`Reduce`] are the code, a [`Program`] submits it through a [`Client`], and [`main`] is the command line.

use std::process::ExitCode;

pub use mr_classic::{Client, Program};
pub use mr_core::record::{
    Context, Map, Partition, Record, Reduce, Ref, SideFile, Source, Step, TaskInfo, Values, map_only, map_reduce,
};
pub use mr_core::scan::FileFormat;
pub use mr_core::{Error, Result};

/// Runs this process's command line as `skep` would, with `programs` beside the classic ones under `job`.
pub fn main(programs: &[Program]) -> ExitCode {
    crate::cli::main_with(programs, std::env::args_os()).into()
}
