//! Takes a bound query or insert the rest of its way: rules, jobs, and then rows for the caller or files to commit.

mod alternative;
mod runner;
mod settings;

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

pub use alternative::JoinShuffles;
use mr_core::progress::Progress;
use mr_core::report::JobReport;
use mr_core::{Batch, Result, Settings};
use mr_expr::Environment;
use mr_planner::chain::{Chain, Delivery, PlannedJob};
use mr_planner::logical::{Destination, Sink, Statement};
use mr_planner::rounds::{self, Mode, Options};
use mr_runtime::{Rows, Runtime};
use mr_storage::Storage;
use runner::Runner;

use mr_warehouse::{Transaction, Warehouse};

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
    /// Under `hive.cbo.enable`, if that was off and the joins shuffled many rows.
    pub(crate) cost_based_shuffles: Option<JoinShuffles>,
}

impl Executed {
    pub fn jobs(&self) -> impl Iterator<Item = (&PlannedJob, &JobReport)> {
        self.chain.jobs.iter().zip(&self.reports)
    }

    /// The jobs that join in their reducers, each with the rows that it shuffled.
    pub(crate) fn join_jobs(&self) -> impl Iterator<Item = (usize, u64)> {
        let joins = self.jobs().filter(|(planned, _)| !planned.shuffled_tables().is_empty());
        joins.map(|(planned, report)| (planned.job.id, report.channels.iter().map(|channel| channel.rows).sum()))
    }

    pub(crate) fn rows_shuffled_by_joins(&self) -> u64 {
        self.join_jobs().map(|(_, rows)| rows).sum()
    }
}

/// The jobs that the statement would run, as far as that is known without running any.
pub fn plan(context: &Context, statement: Statement) -> Result<Chain> {
    rounds::plan_all(statement, context.options(Mode::Explain))
}

/// Runs the statement. Its files are added to `transaction`, which the caller commits, and its rows go to `rows`.
pub fn run(
    context: &Context,
    statement: Statement,
    transaction: &mut Transaction,
    rows: &mut dyn FnMut(Rows),
) -> Result<Executed> {
    let mut runner = Runner::run(context, &statement, Mode::Run, &mut || transaction.stage(&statement))?;
    for (sink, delivery) in runner.executed.chain.deliveries.clone().into_iter().enumerate() {
        match delivery {
            Delivery::Rows { dataset, offset, limit } => rows(runner.rows(dataset, offset, limit)?),
            Delivery::Files { job, output } => {
                let destination = &statement.sinks[sink].destination;
                let mut files = runner.merged_files(job, output, destination)?;
                settings::finish_files(context.settings, destination, &mut files)?;
                transaction.add(sink, files);
            }
        }
    }
    Ok(runner.executed)
}

/// Runs the statement for its measurements: its files go to a scratch folder and are discarded. The rows of each sink
/// that returns any go to `rows`, with the sink's number.
pub fn rehearse(
    context: &Context,
    statement: Statement,
    mode: Mode,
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
    let runner = Runner::run(context, &statement, mode, &mut || statement.sinks.iter().map(&mut stage).collect())?;
    for (sink, delivery) in runner.executed.chain.deliveries.iter().enumerate() {
        if let Delivery::Rows { dataset, offset, limit } = *delivery {
            runner
                .rows(dataset, offset, limit)?
                .for_each(|batches| batches.iter().try_for_each(|batch| rows(sink, batch)))?;
        }
    }
    Ok(runner.executed)
}

impl Context<'_> {
    fn options(&self, mode: Mode) -> Options<'_> {
        Options { catalog: self.warehouse, settings: self.settings, environment: self.environment, mode }
    }
}
