//! `--report`: what each statement's jobs measured, as a file.

use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::{Path, PathBuf};

use mr_core::report::JobReport;
use mr_core::{Error, Result};
use serde::Serialize;

use crate::session::Finished;

#[derive(Serialize)]
pub struct Report {
    #[serde(skip)]
    path: PathBuf,
    pub statements: Vec<Statement>,
}

#[derive(Serialize)]
pub struct Statement {
    /// As written, so that no variable's value is in it.
    pub text: String,
    pub seconds: f64,
    pub jobs: Vec<JobReport>,
    /// What loaded the small tables of map joins.
    pub local_tasks: Vec<JobReport>,
}

impl Statement {
    /// `None` unless it was a query, an INSERT or a CREATE TABLE AS.
    pub fn of(finished: Finished) -> Option<Self> {
        let executed = finished.executed?;
        let is_job = |report: &JobReport| executed.chain.map_reduce_jobs().any(|planned| planned.job.id == report.id);
        let (jobs, local_tasks) = executed.reports.into_iter().partition(is_job);
        let seconds = finished.elapsed.as_secs_f64();
        Some(Self { text: finished.text, seconds, jobs, local_tasks })
    }
}

impl Report {
    /// Writes an empty report, so that a bad path fails before the work and an old report cannot pass for this run's.
    pub fn create(path: &Path) -> Result<Self> {
        if path.extension().is_none_or(|extension| extension != "json") {
            return Err(Error::invalid(format!("the report's name must end with .json: {}", path.display())));
        }
        let report = Self { path: path.into(), statements: vec![] };
        report.write().map(|()| report)
    }

    pub fn write(&self) -> Result<()> {
        let write = || {
            let mut file = BufWriter::new(File::create(&self.path)?);
            serde_json::to_writer_pretty(&mut file, self)?;
            writeln!(file)?;
            file.flush()
        };
        write().map_err(|cause| Error::io(format_args!("cannot write the report {}", self.path.display()), cause))
    }
}
