//! What jobs measured, for people and programs: `--report` as JSON or as a page, and EXPLAIN ANALYZE.

pub mod analyze;
mod charts;
mod graph;
mod markup;
mod page;

use std::path::{Path, PathBuf};

use itertools::Itertools;
use mr_core::job::Input;
use mr_core::report::{ChannelReport, HotKey, JobReport, TaskReport};
use mr_core::{Error, Result};
use mr_planner::explain;
use serde::Serialize;

use crate::advice::{self, Advice};
use crate::execute::Executed;
use crate::session::Finished;
use crate::tune::Candidate;

/// More bars than this would not fit on a screen, so only the busiest reducers get one.
const MOST_BARS: usize = 32;

/// A key with a smaller share of its table's rows, or with fewer rows, is not worth naming.
const NOTABLE_SHARE: f64 = 0.05;
const NOTABLE_ROWS: u64 = 100;

#[derive(Serialize)]
pub struct Report {
    #[serde(skip)]
    path: PathBuf,
    pub statements: Vec<Statement>,
}

#[derive(Default, Serialize)]
pub struct Statement {
    /// As written, so that no variable's value is in it.
    text: String,
    seconds: f64,
    jobs: Vec<Job>,
    /// What loaded the small tables of map joins.
    local_tasks: Vec<Job>,
    advice: Vec<Advice>,
    /// Under `skep tune`, where the fields above are about the current settings.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    candidates: Vec<Candidate>,
}

#[derive(Default, Serialize)]
struct Job {
    #[serde(flatten)]
    report: JobReport,
    /// The jobs and local tasks whose output it reads.
    reads_jobs: Vec<usize>,
    reads_tables: Vec<String>,
    #[serde(skip)]
    is_local_task: bool,
    #[serde(skip)]
    plan: Vec<String>,
}

impl Statement {
    /// `None` unless it ran a plan.
    pub fn of(finished: Finished) -> Option<Self> {
        let executed = finished.executed?;
        let (local_tasks, jobs) = jobs_of(&executed).partition(|job| job.is_local_task);
        let (text, seconds, advice) = (finished.text, finished.elapsed.as_secs_f64(), advice::on(&executed));
        Some(Self { text, seconds, jobs, local_tasks, advice, candidates: finished.candidates })
    }

    /// For jobs that did not come from SQL.
    pub fn of_jobs(text: String, seconds: f64, reports: Vec<JobReport>) -> Self {
        let jobs = reports.into_iter().map(|report| Job { report, ..Job::default() }).collect();
        Self { text, seconds, jobs, ..Self::default() }
    }

    /// Local tasks too, each after those that it reads.
    fn in_order(&self) -> Vec<&Job> {
        let mut jobs = Vec::from_iter(self.jobs.iter().chain(&self.local_tasks));
        jobs.sort_by(|a, b| a.report.started.total_cmp(&b.report.started));
        jobs
    }
}

fn jobs_of(executed: &Executed) -> impl Iterator<Item = Job> {
    executed.jobs().map(|(planned, report)| {
        let table = |input: &Input| if let Input::Files(scan) = input { Some(scan.name.clone()) } else { None };
        Job {
            report: report.clone(),
            reads_jobs: executed.chain.writers_for(&planned.job).map(|writer| writer.id).collect(),
            reads_tables: planned.job.inputs.iter().filter_map(table).unique().collect(),
            is_local_task: planned.job.is_local_task,
            plan: explain::job_text(&executed.chain, planned),
        }
    })
}

impl Job {
    fn title(&self) -> String {
        match self.is_local_task {
            true => format!("Local task: {}", self.report.name),
            false => format!("Job {}: {}", self.report.id, self.report.name),
        }
    }
}

impl Report {
    /// Writes an empty report, so that a bad path fails before the work and an old report cannot pass for this run's.
    pub fn create(path: &Path) -> Result<Self> {
        if path.extension().is_none_or(|extension| extension != "json" && extension != "html") {
            return Err(Error::invalid(format!("the report's name must end with .json or .html: {}", path.display())));
        }
        let report = Self { path: path.into(), statements: vec![] };
        report.write().map(|()| report)
    }

    pub fn write(&self) -> Result<()> {
        let text = match self.path.extension().is_some_and(|extension| extension == "html") {
            true => page::page(&self.statements).into_string(),
            false => serde_json::to_string_pretty(self).map_err(Error::internal)?,
        };
        std::fs::write(&self.path, text + "\n")
            .map_err(|cause| Error::io(format_args!("cannot write the report {}", self.path.display()), cause))
    }
}

/// The reducers that get a bar, with their numbers, in order.
fn shown_reducers(report: &JobReport) -> Vec<(usize, &TaskReport)> {
    let mut reducers = Vec::from_iter(report.reduce_tasks.iter().enumerate());
    reducers.sort_by_key(|(_, task)| std::cmp::Reverse(task.input_rows));
    reducers.truncate(MOST_BARS);
    reducers.sort_by_key(|(number, _)| *number);
    reducers
}

fn notable_keys(channel: &ChannelReport) -> impl Iterator<Item = &HotKey> {
    channel.hot_keys.iter().filter(|key| key.rows >= NOTABLE_ROWS.max((channel.rows as f64 * NOTABLE_SHARE) as u64))
}
