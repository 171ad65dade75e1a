//! Runs a statement round by round: the planner gives jobs, and hears what they made before it plans the next.

use std::collections::HashMap;
use std::time::Instant;

use itertools::Itertools;
use mr_core::job::{DatasetId, Job};
use mr_core::report::{JobReport, WrittenFile};
use mr_core::settings::PARALLEL;
use mr_core::{Error, ErrorKind, Result};
use mr_planner::chain::{Chain, JoinNumber, PlannedJob};
use mr_planner::logical::{Destination, Statement};
use mr_planner::rounds::{MAX_SHOWN_BYTES, MAX_SHOWN_ROWS, Measured, Mode, Planner, Round};
use mr_runtime::{Rows, Runtime};

use super::{Context, Executed, alternative, settings};

/// Gives each sink that writes files a new folder for them.
pub type Stage<'a> = &'a mut dyn FnMut() -> Result<Vec<Option<String>>>;

pub struct Runner<'a> {
    context: &'a Context<'a>,
    runtime: Runtime,
    pub executed: Executed,
    /// By job and output.
    files: HashMap<(usize, usize), Vec<WrittenFile>>,
}

/// Why a round has stopped.
enum Failure {
    /// The round can be run again with this join made in the reducers.
    MapJoin(JoinNumber, Error),
    Other(Error),
}

impl<'a> Runner<'a> {
    pub fn run(context: &'a Context<'a>, statement: &Statement, mode: Mode, stage: Stage) -> Result<Self> {
        let started = Instant::now();
        settings::check(context, statement)?;
        let mut staging = stage()?;
        let mut planner = Planner::new(statement.clone(), context.options(mode))?;
        let mut runner = Self::new(context, statement.warnings.clone())?;
        let mut round = planner.next_round(&staging)?;
        loop {
            match runner.run_round(&mut round) {
                Ok(reports) => runner.executed.reports.extend(reports),
                Err(Failure::Other(error)) => return Err(error),
                // Nothing of the round has been delivered, and the earlier rounds' datasets are still there.
                Err(Failure::MapJoin(join, error)) => {
                    runner
                        .executed
                        .chain
                        .warnings
                        .push(format!("{}; falling back to the reduce-side join", error.message()));
                    if round.deliveries.is_some() {
                        staging = stage()?;
                    }
                    round = planner.repeat_round(join, &staging)?;
                    continue;
                }
            }
            round
                .datasets
                .iter()
                .try_for_each(|&id| runner.measure(id).map(|measured| planner.record(id, measured)))?;
            planner.release_datasets().into_iter().for_each(|id| runner.runtime.release(id));
            if runner.executed.chain.extend(round) {
                break;
            }
            round = planner.next_round(&staging)?;
        }
        runner.executed.warnings = runner.executed.chain.warnings.iter().unique().cloned().collect();
        runner.executed.seconds = started.elapsed().as_secs_f64();
        runner.executed.cost_based_shuffles = alternative::cost_based(context, statement, &runner.executed);
        Ok(runner)
    }

    fn new(context: &'a Context<'a>, warnings: Vec<String>) -> Result<Self> {
        let registry = [(mr_relational::CODE_NAME, mr_relational::load as _)];
        let runtime = Runtime::new(context.storage.clone(), context.settings, &registry, context.cancel.clone())?
            .with_added_files(context.added_files)
            .with_progress(context.progress.clone());
        let chain = Chain { jobs: vec![], deliveries: vec![], warnings };
        let executed = Executed {
            chain,
            reports: vec![],
            merges: vec![],
            warnings: vec![],
            seconds: 0.0,
            cost_based_shuffles: None,
        };
        Ok(Self { context, runtime, executed, files: HashMap::new() })
    }

    fn run_round(&mut self, round: &mut Round) -> Result<Vec<JobReport>, Failure> {
        let mut reports = vec![];
        let at_once = if self.context.settings.get(&PARALLEL) { round.jobs.len().max(1) } else { 1 };
        for planned in round.jobs.chunks_mut(at_once) {
            let jobs: Vec<Job> = planned.iter().map(|planned| planned.job.clone()).collect();
            jobs.iter().for_each(|job| tracing::info!(job = job.id, name = job.name, "starting"));
            let outcomes = self.runtime.run(&jobs).map_err(|error| self.blame(planned, error))?;
            for (PlannedJob { job, releases, estimates, .. }, mut outcome) in planned.iter_mut().zip(outcomes) {
                tracing::debug!(job = job.id, counters = ?outcome.report.counters, "finished");
                let counters = &mut outcome.report.counters;
                for estimate in estimates.iter_mut() {
                    estimate.real_rows = estimate.counter.as_ref().map(|name| counters.get(name).copied().unwrap_or(0));
                }
                counters.retain(|name, _| !name.starts_with(mr_planner::explain::ROW_COUNTER));
                releases.iter().for_each(|&dataset| self.runtime.release(dataset));
                if !job.is_local_task {
                    (self.context.observer)(&outcome.report);
                }
                self.files
                    .extend(outcome.files.into_iter().enumerate().map(|(output, files)| ((job.id, output), files)));
                reports.push(outcome.report);
            }
        }
        Ok(reports)
    }

    /// A job's hash tables share its memory, so it is the largest that has to go. A bucket join goes before any.
    fn blame(&self, jobs: &[PlannedJob], error: Error) -> Failure {
        let bytes = |table: Option<DatasetId>| match table {
            Some(table) => self.runtime.dataset_size(table).map(|(_, bytes)| bytes),
            None => Some(u64::MAX),
        };
        let joins =
            jobs.iter().flat_map(|planned| &planned.map_joins).filter(|_| error.kind() == ErrorKind::MapJoinFailed);
        match joins.max_by_key(|(_, table)| bytes(*table)) {
            Some(&(join, _)) => Failure::MapJoin(join, error),
            None => Failure::Other(error),
        }
    }

    fn measure(&self, id: DatasetId) -> Result<Measured> {
        let (rows, bytes) =
            self.runtime.dataset_size(id).ok_or_else(|| Error::internal("a round has left no dataset"))?;
        let is_shown = rows <= MAX_SHOWN_ROWS && bytes <= MAX_SHOWN_BYTES;
        Ok(Measured { rows, bytes, shown: if is_shown { self.runtime.read(id)?.try_collect()? } else { vec![] } })
    }

    pub fn rows(&self, dataset: DatasetId, offset: u64, limit: u64) -> Result<Rows> {
        self.runtime.rows(dataset, offset as usize..offset.saturating_add(limit) as usize)
    }

    /// The files of one of a job's outputs, after `hive.merge.*` has had its way.
    pub fn merged_files(&mut self, job: usize, output: usize, destination: &Destination) -> Result<Vec<WrittenFile>> {
        let mut files = self.files.remove(&(job, output)).unwrap_or_default();
        let writer = self.executed.chain.jobs.iter().find(|planned| planned.job.id == job).expect("the job has run");
        if let Some(merge) = mr_planner::merge_small_files(&writer.job, output, destination, &mut files)? {
            let outcomes = self.runtime.run(&[merge])?;
            self.executed.merges.extend(outcomes.iter().map(|outcome| outcome.report.clone()));
            let mut merged = Vec::from_iter(outcomes.into_iter().flat_map(|outcome| outcome.files).flatten());
            mr_planner::number_merged_files(&mut merged);
            files.extend(merged);
        }
        Ok(files)
    }
}
