//! MapReduce jobs that are written by hand, on the traits that SQL's operators implement. `skep job` runs them.

mod submit;
mod word_count;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use mr_core::progress::Progress;
use mr_core::report::JobReport;
use mr_core::task::LoadCode;
use mr_core::{Error, Result, Settings};
use mr_runtime::Runtime;
use mr_storage::Storage;

use crate::submit::Client;

pub struct ClassicJob {
    pub name: &'static str,
    /// What follows the name on the command line.
    pub arguments: &'static [&'static str],
    pub description: &'static str,
    load: LoadCode,
    /// Gets one value for each of `arguments`.
    submit: fn(&Client, &[String]) -> Result<Vec<JobReport>>,
}

pub const JOBS: &[ClassicJob] = &[word_count::JOB];

impl ClassicJob {
    /// As in `wordcount IN OUT`.
    pub fn usage(&self) -> String {
        format!("{} {}", self.name, self.arguments.join(" "))
    }
}

/// Runs one of [`JOBS`] and commits its output. Setting `cancel` stops it.
pub fn run(
    name: &str,
    arguments: &[String],
    storage: Arc<dyn Storage>,
    settings: &Settings,
    cancel: Arc<AtomicBool>,
    progress: Progress,
) -> Result<Vec<JobReport>> {
    let Some(job) = JOBS.iter().find(|job| job.name == name) else {
        let unknown = Error::invalid(format!("there is no job called `{name}`")).with_help("`skep job` lists the jobs");
        return Err(unknown.suggest(name, JOBS.iter().map(|job| job.name)));
    };
    if arguments.len() != job.arguments.len() {
        let message = format!("`{name}` takes {} arguments, not {}", job.arguments.len(), arguments.len());
        return Err(Error::invalid(message).with_help(format!("run it as `skep job {}`", job.usage())));
    }
    let runtime = Runtime::new(storage.clone(), settings, &[(job.name, job.load)], cancel)?.with_progress(progress);
    (job.submit)(&Client { runtime, storage: &*storage, settings }, arguments)
}
