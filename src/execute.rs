//! Takes a bound query or insert the rest of its way: rules, jobs, and then rows for the caller or files to commit.

mod settings;

use std::collections::HashMap;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use mr_core::job::{DatasetId, Job};
use mr_core::progress::Progress;
use mr_core::report::{JobReport, WrittenFile};
use mr_core::settings::PARALLEL;
use mr_core::{Batch, ErrorKind, Result, Settings};
use mr_expr::Environment;
use mr_planner::chain::{Chain, Delivery, PlannedJob};
use mr_planner::compile::{self, Driver, Options};
use mr_planner::plan::{Destination, Sink, Statement};
use mr_planner::rules;
use mr_runtime::{Rows, Runtime};
use mr_storage::Storage;

use crate::warehouse::{Transaction, Warehouse};

#[derive(Clone)]
pub struct Context<'a> {
    pub warehouse: &'a Warehouse,
    pub storage: Arc<dyn Storage>,
    pub settings: &'a Settings,
    pub environment: &'a Environment,
    pub added_files: &'a [String],
    pub cancel: Arc<AtomicBool>,
    pub progress: Progress,
    /// Hears of each job, but not of local tasks, once it has finished.
    pub observer: &'a dyn Fn(&JobReport),
}

#[derive(Clone)]
pub struct Executed {
    pub chain: Chain,
    /// One for each job of the chain, local tasks included, in the chain's order.
    pub reports: Vec<JobReport>,
    /// Of the jobs that merged small files. Each has the id of the job that wrote them.
    pub merges: Vec<JobReport>,
    /// About the plan. Those about the data are in the reports.
    pub warnings: Vec<String>,
    /// For planning and running the jobs, but not for fetching or committing what they made.
    pub seconds: f64,
}

impl Executed {
    pub fn jobs(&self) -> impl Iterator<Item = (&PlannedJob, &JobReport)> {
        self.chain.jobs.iter().zip(&self.reports)
    }
}

/// The jobs that the statement would run, as far as that is known without running any.
pub fn plan(context: &Context, mut statement: Statement) -> Result<Chain> {
    struct Idle;
    impl Driver for Idle {
        fn measure(&mut self, _jobs: &[PlannedJob], _dataset: DatasetId) -> Result<Option<u64>> {
            Ok(None)
        }
    }
    rules::optimize(&mut statement, context.warehouse, context.settings, context.environment)?;
    compile::compile(&statement, &context.options(&[], true), &mut Idle)
}

/// Runs the statement. Its files are added to `transaction`, which the caller commits, and its rows go to `rows`.
pub fn run(
    context: &Context,
    mut statement: Statement,
    transaction: &mut Transaction,
    rows: &mut dyn FnMut(Rows),
) -> Result<Executed> {
    let (mut runner, chain) = run_jobs(context, &mut statement, &mut |statement| transaction.stage(statement))?;
    for (sink, delivery) in chain.deliveries.iter().enumerate() {
        match *delivery {
            Delivery::Rows { dataset, offset, limit } => rows(runner.rows(dataset, offset, limit)?),
            Delivery::Files { job, output } => {
                let mut files = runner.files.remove(&(job, output)).unwrap_or_default();
                let writer = chain.jobs.iter().find(|planned| planned.job.id == job).map(|planned| &planned.job);
                let destination = &statement.sinks[sink].destination;
                if let Some(merge) =
                    writer.map(|writer| compile::merge_small_files(writer, output, destination, &mut files))
                    && let Some(merge) = merge?
                {
                    let outcomes = runner.runtime.run(&[merge])?;
                    runner.merges.extend(outcomes.iter().map(|outcome| outcome.report.clone()));
                    let mut merged = Vec::from_iter(outcomes.into_iter().flat_map(|outcome| outcome.files).flatten());
                    compile::number_merged_files(&mut merged);
                    files.extend(merged);
                }
                settings::finish_files(context.settings, destination, &mut files)?;
                transaction.add(sink, files);
            }
        }
    }
    Ok(runner.into_executed(chain))
}

/// Runs the statement for its measurements: its files go to a scratch folder and are discarded. The rows of each sink
/// that returns any go to `rows`, with the sink's number.
pub fn rehearse(
    context: &Context,
    mut statement: Statement,
    rows: &mut dyn FnMut(usize, &Batch) -> Result<()>,
) -> Result<Executed> {
    let mut folders = vec![];
    let mut stage = |sink: &Sink| {
        if matches!(sink.destination, Destination::Rows { .. }) {
            return Ok(None);
        }
        let owner = Runtime::new(context.storage.clone(), context.settings, &[], context.cancel.clone())?;
        let folder = owner.scratch_folder()?;
        folders.push(owner);
        Ok(Some(folder))
    };
    let (runner, chain) =
        run_jobs(context, &mut statement, &mut |statement| statement.sinks.iter().map(&mut stage).collect())?;
    for (sink, delivery) in chain.deliveries.iter().enumerate() {
        if let Delivery::Rows { dataset, offset, limit } = *delivery {
            runner
                .rows(dataset, offset, limit)?
                .for_each(|batches| batches.iter().try_for_each(|batch| rows(sink, batch)))?;
        }
    }
    Ok(runner.into_executed(chain))
}

/// Gives each sink that writes files a new folder for them.
type Stage<'a> = &'a mut dyn FnMut(&Statement) -> Result<Vec<Option<String>>>;

fn run_jobs<'a>(context: &'a Context, statement: &mut Statement, stage: Stage) -> Result<(Runner<'a>, Chain)> {
    let started = Instant::now();
    settings::check(context, statement)?;
    let staging = stage(statement)?;
    rules::optimize(statement, context.warehouse, context.settings, context.environment)?;
    let (runner, chain) = match Runner::run_all(context, statement, &staging, true) {
        // Nothing has been delivered yet, so the statement can simply start again.
        Err(error) if error.kind() == ErrorKind::MapJoinFailed => {
            statement.warnings.push(format!("{}; falling back to the reduce-side join", error.message()));
            Runner::run_all(context, statement, &stage(statement)?, false)?
        }
        other => other?,
    };
    Ok((Runner { seconds: started.elapsed().as_secs_f64(), ..runner }, chain))
}

impl Context<'_> {
    fn options<'a>(&'a self, staging: &'a [Option<String>], allows_map_joins: bool) -> Options<'a> {
        let (settings, environment) = (self.settings, self.environment);
        Options { catalog: self.warehouse, settings, environment, staging, allows_map_joins }
    }
}

struct Runner<'a> {
    context: &'a Context<'a>,
    runtime: Runtime,
    reports: Vec<JobReport>,
    merges: Vec<JobReport>,
    /// By job and output.
    files: HashMap<(usize, usize), Vec<WrittenFile>>,
    seconds: f64,
}

impl<'a> Runner<'a> {
    fn run_all(
        context: &'a Context<'a>,
        statement: &Statement,
        staging: &[Option<String>],
        allows_map_joins: bool,
    ) -> Result<(Self, Chain)> {
        let registry = [(mr_relational::CODE_NAME, mr_relational::load as _)];
        let runtime = Runtime::new(context.storage.clone(), context.settings, &registry, context.cancel.clone())?
            .with_added_files(context.added_files)
            .with_progress(context.progress.clone());
        let mut runner =
            Self { context, runtime, reports: vec![], merges: vec![], files: HashMap::new(), seconds: 0.0 };
        let chain = compile::compile(statement, &context.options(staging, allows_map_joins), &mut runner)?;
        runner.catch_up(&chain.jobs)?;
        Ok((runner, chain))
    }

    fn into_executed(self, chain: Chain) -> Executed {
        let Self { reports, merges, seconds, .. } = self;
        Executed { reports, merges, warnings: chain.warnings.clone(), chain, seconds }
    }

    /// Runs those of `jobs` that have not run yet.
    fn catch_up(&mut self, jobs: &[PlannedJob]) -> Result<()> {
        let waiting = &jobs[self.reports.len()..];
        let at_once = if self.context.settings.get(&PARALLEL) { waiting.len().max(1) } else { 1 };
        for planned in waiting.chunks(at_once) {
            let jobs: Vec<Job> = planned.iter().map(|planned| planned.job.clone()).collect();
            jobs.iter().for_each(|job| tracing::info!(job = job.id, name = job.name, "starting"));
            for (PlannedJob { job, releases, .. }, outcome) in planned.iter().zip(self.runtime.run(&jobs)?) {
                tracing::debug!(job = job.id, counters = ?outcome.report.counters, "finished");
                releases.iter().for_each(|&dataset| self.runtime.release(dataset));
                if !job.is_local_task {
                    (self.context.observer)(&outcome.report);
                }
                self.files
                    .extend(outcome.files.into_iter().enumerate().map(|(output, files)| ((job.id, output), files)));
                self.reports.push(outcome.report);
            }
        }
        Ok(())
    }

    fn rows(&self, dataset: DatasetId, offset: u64, limit: u64) -> Result<Rows> {
        self.runtime.rows(dataset, offset as usize..offset.saturating_add(limit) as usize)
    }
}

impl Driver for Runner<'_> {
    fn measure(&mut self, jobs: &[PlannedJob], dataset: DatasetId) -> Result<Option<u64>> {
        self.catch_up(jobs)?;
        Ok(self.runtime.dataset_size(dataset).map(|(_, bytes)| bytes))
    }
}
