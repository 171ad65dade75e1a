//! What a run has done so far, built from the events that an [`crate::Output`] hears. Its JSON is the report's.

use std::time::Instant;

use itertools::Itertools;
use mr_core::job::Input;
use mr_core::report::{FailedAttempt, JobReport};
use mr_planner::explain;
use serde::Serialize;

use crate::advice::{self, Advice};
use crate::execute::Executed;
use crate::session::{Failure, Finished, Written, job_warnings};
use crate::tune::Candidate;

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    /// Also what a killed process leaves.
    #[default]
    Running,
    Succeeded,
    Failed,
    Cancelled,
}

#[derive(Default, Serialize)]
pub struct Run {
    /// Its warnings and error are those that belong to no statement.
    #[serde(flatten)]
    pub(super) outcome: Outcome,
    pub(super) exit_status: Option<u8>,
    pub(super) statements: Vec<Statement>,
    /// Those after the one that ended their script.
    pub(super) not_run: Vec<StatementText>,
}

#[derive(Default, Serialize)]
pub(super) struct Outcome {
    pub status: Status,
    pub error: Option<String>,
    /// As the terminal shows it, with its caret.
    #[serde(skip)]
    pub rendered_error: String,
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub(super) struct StatementText {
    pub file: String,
    pub line: usize,
    /// As written, so that no variable's value is in it.
    pub text: String,
}

#[derive(Serialize)]
pub(super) struct Statement {
    #[serde(flatten)]
    pub source: StatementText,
    #[serde(flatten)]
    pub outcome: Outcome,
    pub seconds: f64,
    pub retries: usize,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub failed_attempts: Vec<FailedAttempt>,
    pub jobs: Vec<Job>,
    /// What loaded the small tables of map joins, or merged small files.
    pub local_tasks: Vec<Job>,
    pub advice: Vec<Advice>,
    /// Under `skep tune`, where the fields above are about the current settings.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub candidates: Vec<Candidate>,
    #[serde(skip)]
    started: Instant,
    #[serde(skip)]
    earlier: EarlierPlans,
}

/// ANALYZE runs many plans. Each numbers and times its jobs from its own start, and the report from the statement's.
#[derive(Clone, Copy, Default)]
struct EarlierPlans {
    jobs: usize,
    last_id: usize,
    seconds: f64,
}

#[derive(Default, Serialize)]
pub(super) struct Job {
    #[serde(flatten)]
    pub report: JobReport,
    /// The jobs and local tasks whose output it reads.
    pub reads_jobs: Vec<usize>,
    pub reads_tables: Vec<String>,
    #[serde(skip)]
    pub is_local_task: bool,
    #[serde(skip)]
    pub plan: Vec<String>,
}

impl Run {
    pub fn reached(&mut self, written: &Written) {
        self.statements.push(Statement {
            source: written.into(),
            outcome: Outcome::default(),
            seconds: 0.0,
            retries: 0,
            failed_attempts: vec![],
            jobs: vec![],
            local_tasks: vec![],
            advice: vec![],
            candidates: vec![],
            started: Instant::now(),
            earlier: EarlierPlans::default(),
        });
    }

    pub fn not_reached(&mut self, written: &Written) {
        self.not_run.push(written.into());
    }

    pub fn warning(&mut self, message: &str) {
        match self.current() {
            Some(statement) => statement.outcome.warnings.push(message.into()),
            None => self.outcome.warnings.push(message.into()),
        }
    }

    pub fn retried(&mut self, attempt: &FailedAttempt) {
        self.current().into_iter().for_each(|statement| statement.failed_attempts.push(attempt.clone()));
    }

    /// All that is known of the job if its statement fails before the plan has finished.
    pub fn job_finished(&mut self, report: &JobReport) {
        self.current()
            .into_iter()
            .for_each(|statement| statement.add(Job { report: report.clone(), ..Job::default() }));
    }

    pub fn plan_finished(&mut self, plan: &Executed) {
        let Some(statement) = self.current() else { return };
        statement.jobs.truncate(statement.earlier.jobs);
        let jobs = jobs_of(plan);
        let last_id = statement.earlier.last_id + jobs.iter().map(|job| job.report.id).max().unwrap_or(0);
        jobs.into_iter().for_each(|job| statement.add(job));
        statement.earlier =
            EarlierPlans { jobs: statement.jobs.len(), last_id, seconds: statement.started.elapsed().as_secs_f64() };
    }

    pub fn finished(&mut self, finished: Finished) {
        let Some(statement) = self.current() else { return };
        statement.advice = finished.executed.iter().flat_map(advice::on).collect();
        statement.candidates = finished.candidates;
    }

    pub fn succeeded(&mut self) {
        self.current().into_iter().for_each(|statement| statement.end(Status::Succeeded));
    }

    pub fn failed(&mut self, failure: &Failure) {
        let outcome = match self.current() {
            Some(statement) => {
                statement.end(if failure.is_cancelled() { Status::Cancelled } else { Status::Failed });
                &mut statement.outcome
            }
            None => &mut self.outcome,
        };
        (outcome.error, outcome.rendered_error) = (Some(failure.error.to_string()), failure.to_string());
    }

    /// A run succeeded only if every statement did, whatever `hive.cli.errors.ignore` makes of its exit status.
    pub(super) fn end(&mut self, exit_status: u8, is_cancelled: bool) {
        if let Some(statement) = self.current() {
            statement.end(Status::Cancelled);
            statement.outcome.error = Some("cancelled".into());
        }
        self.exit_status = Some(exit_status);
        self.outcome.status = match exit_status {
            _ if is_cancelled => Status::Cancelled,
            0 if self.count(Status::Succeeded) == self.statements.len() => Status::Succeeded,
            _ => Status::Failed,
        };
    }

    pub(super) fn count(&self, status: Status) -> usize {
        self.statements.iter().filter(|statement| statement.outcome.status == status).count()
    }

    fn current(&mut self) -> Option<&mut Statement> {
        self.statements.last_mut().filter(|last| last.outcome.status == Status::Running)
    }
}

impl From<&Written<'_>> for StatementText {
    fn from(written: &Written) -> Self {
        Self { file: written.script.into(), line: written.line, text: written.text.into() }
    }
}

impl Statement {
    /// Local tasks too, each after those that it reads.
    pub fn in_order(&self) -> Vec<&Job> {
        let mut jobs = Vec::from_iter(self.jobs.iter().chain(&self.local_tasks));
        jobs.sort_by(|a, b| a.report.started.total_cmp(&b.report.started));
        jobs
    }

    fn add(&mut self, mut job: Job) {
        let JobReport { id, started, map_tasks, reduce_tasks, .. } = &mut job.report;
        job.reads_jobs.iter_mut().chain([id]).for_each(|id| *id += self.earlier.last_id);
        let starts = map_tasks.iter_mut().chain(reduce_tasks).map(|task| &mut task.started).chain([started]);
        starts.for_each(|started| *started += self.earlier.seconds);
        if job.is_local_task { self.local_tasks.push(job) } else { self.jobs.push(job) }
    }

    fn end(&mut self, status: Status) {
        (self.outcome.status, self.seconds) = (status, self.started.elapsed().as_secs_f64());
        // A cluster retries tasks itself, and tells only how often.
        let tasks = self.in_order().into_iter().flat_map(|job| [&job.report.map_tasks, &job.report.reduce_tasks]);
        let counted: usize = tasks.flatten().map(|task| task.attempts.saturating_sub(1) as usize).sum();
        self.retries = counted.max(self.failed_attempts.len());
        // Nobody has told the warnings of a plan that did not finish.
        let unfinished = self.jobs[self.earlier.jobs..].iter().map(|job| job.report.clone()).collect_vec();
        let warnings = self.outcome.warnings.drain(..).chain(job_warnings(&unfinished)).unique().collect();
        self.outcome.warnings = warnings;
    }
}

fn jobs_of(executed: &Executed) -> Vec<Job> {
    let table = |input: &Input| if let Input::Files(scan) = input { Some(scan.name.clone()) } else { None };
    let planned = executed.jobs().map(|(planned, report)| Job {
        report: report.clone(),
        reads_jobs: executed.chain.writers_for(&planned.job).map(|writer| writer.id).collect(),
        reads_tables: planned.job.inputs.iter().filter_map(table).unique().collect(),
        is_local_task: planned.job.is_local_task,
        plan: explain::job_text(&executed.chain, planned),
    });
    let unused_ids = executed.reports.iter().map(|report| report.id).max().unwrap_or(0) + 1..;
    let merges = executed.merges.iter().zip(unused_ids).map(|(report, id)| Job {
        report: JobReport { id, ..report.clone() },
        reads_jobs: vec![report.id],
        is_local_task: true,
        ..Job::default()
    });
    planned.chain(merges).collect()
}

impl Job {
    pub fn title(&self) -> String {
        match self.is_local_task {
            true => format!("Local task: {}", self.report.name),
            false => format!("Job {}: {}", self.report.id, self.report.name),
        }
    }
}
