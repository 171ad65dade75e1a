//! One job from start to end: load its code, run the map tasks, deal out the shuffle, run the reduce tasks.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use mr_core::job::{Exchange, Input, Job, Output};
use mr_core::report::{FailedAttempt, JobReport, TaskReport, counter};
use mr_core::task::{JobCode, UNKNOWN_COST};
use mr_core::{Error, Result};

use crate::cluster::Cluster;
use crate::output::{Written, check_partition_count};
use crate::prune::prune;
use crate::scheduler::{Stop, catch_panic, lock, retry, run_large_first};
use crate::shuffle::{ChannelOutput, Dealer};
use crate::split::{InputFile, Load, Unsplit};
use crate::task::{Attempt, AttemptId, Phase, Tally, TaskResult, Work, load_code, run_task};
use crate::{JobOutcome, Runtime};

/// Every report has these counters, even at 0.
const STANDARD_COUNTERS: [&str; 4] =
    [counter::MAP_INPUT_RECORDS, counter::MAP_OUTPUT_RECORDS, counter::SPILLED_RECORDS, counter::SPILLED_BYTES];

pub fn run_job(runtime: &Runtime, job: &Job, stop: &Stop) -> Result<JobOutcome> {
    let _span = tracing::debug_span!("job", id = job.id, name = job.name).entered();
    let seconds = || runtime.resources.started.elapsed().as_secs_f64();
    let mut report = JobReport { id: job.id, name: job.name.clone(), started: seconds(), ..JobReport::default() };
    let threads =
        runtime.cluster.as_ref().map_or(Ok(runtime.resources.budget.threads), |cluster| cluster.slots(stop))?;
    let mut driver = Driver { runtime, job, stop, threads, input_bytes: 0 };
    let (executor, mut tally) = driver.executor()?;
    let inputs = driver.inputs(&executor)?;
    let load = inputs.iter().map(Unsplit::load).fold(Load::default(), Load::plus);
    driver.input_bytes = load.bytes;
    STANDARD_COUNTERS.iter().for_each(|name| tally.count(name, 0));
    let mut accepted = Accepted { tally, outputs: job.outputs.iter().map(|_| Written::default()).collect() };

    match &job.exchange {
        Exchange::None => {
            let tasks = driver.map_tasks(&executor, inputs, 1);
            (report.map_tasks, _) = accepted.add(driver.run_phase(&executor, Phase::Map, tasks)?);
        }
        Exchange::Buckets { tasks, .. } => {
            let tasks = (0..*tasks).map(|_| Work::Buckets).collect();
            (report.map_tasks, _) = accepted.add(driver.run_phase(&executor, Phase::Map, tasks)?);
        }
        Exchange::Shuffle(shuffle) => {
            let storage = &*runtime.resources.storage;
            let cost = executor.cost(|code| code.reduce_cost());
            let dealer = Dealer { shuffle, cost, settings: &job.settings, storage, threads, stop };
            let partitions = dealer.partition_count(load)?;
            let tasks = driver.map_tasks(&executor, inputs, partitions);
            let shuffled;
            (report.map_tasks, shuffled) = accepted.add(driver.run_phase(&executor, Phase::Map, tasks)?);

            let dealt = dealer.deal(shuffled, partitions)?;
            report.channels = dealt.channels;
            if dealt.shared_keys > 0 {
                accepted.tally.count(counter::SHARED_HOT_KEYS, dealt.shared_keys as u64);
            }
            let tasks = dealt.partitions.into_iter().map(Work::Reduce).collect();
            (report.reduce_tasks, _) = accepted.add(driver.run_phase(&executor, Phase::Reduce, tasks)?);
            runtime.cluster.iter().for_each(|cluster| cluster.remove_shuffle(job));
        }
    }

    let mut files = vec![];
    for (output, written) in job.outputs.iter().zip(accepted.outputs) {
        match output {
            Output::Dataset(id) => drop(lock(&runtime.datasets).insert(*id, written.rows)),
            Output::Files(output) if output.partition_columns.is_empty() => {}
            Output::Files(_) => {
                let partitions: HashSet<_> = written.files.iter().map(|file| &file.partition_values).collect();
                check_partition_count(partitions.len(), &job.settings)?;
            }
        }
        files.push(written.files);
    }
    report.seconds = seconds() - report.started;
    let slowest = |tasks: &[TaskReport]| tasks.iter().map(|task| task.cpu_seconds).fold(0.0, f64::max);
    report.critical_path_seconds = slowest(&report.map_tasks) + slowest(&report.reduce_tasks);
    let pool = &runtime.resources.pool;
    (report.peak_pool_bytes, report.pool_bytes) = (pool.take_peak() as u64, pool.limit() as u64);
    Tally { counters: report.counters, warnings: report.warnings } = accepted.tally;
    Ok(JobOutcome { report, files })
}

/// What the job's accepted attempts have left so far.
struct Accepted {
    tally: Tally,
    outputs: Vec<Written>,
}

impl Accepted {
    /// Gives back the tasks' reports, and what they shuffled.
    fn add(&mut self, results: Vec<TaskResult>) -> (Vec<TaskReport>, Vec<Vec<ChannelOutput>>) {
        let add = |result: TaskResult| {
            self.tally.add(result.tally);
            for (output, written) in self.outputs.iter_mut().zip(result.outputs) {
                output.rows.append(written.rows);
                output.files.extend(written.files);
            }
            (result.report, result.channels)
        };
        results.into_iter().map(add).unzip()
    }
}

/// Takes a phase's tasks, and gives back the result of one attempt of each.
enum Executor<'a> {
    /// This process's threads, which share the job's code.
    Threads(Box<dyn JobCode>),
    Cluster(&'a Cluster),
}

impl Executor<'_> {
    /// Only a cluster's workers have its code.
    fn cost(&self, ask: impl FnOnce(&dyn JobCode) -> u64) -> u64 {
        match self {
            Self::Threads(code) => ask(&**code),
            Self::Cluster(_) => UNKNOWN_COST,
        }
    }
}

struct Driver<'a> {
    runtime: &'a Runtime,
    job: &'a Job,
    stop: &'a Stop,
    /// How many tasks run at once.
    threads: usize,
    /// After pruning.
    input_bytes: u64,
}

impl<'a> Driver<'a> {
    /// What runs the job's tasks, and what building the job's code had to tell.
    fn executor(&self) -> Result<(Executor<'a>, Tally)> {
        if let Some(cluster) = &self.runtime.cluster {
            return Ok((Executor::Cluster(cluster), Tally::default()));
        }
        self.attempt(Phase::Setup, 0, 1, self.stop, |attempt| {
            let side_inputs = self.job.side_inputs.iter().map(|&id| self.runtime.dataset(id)).collect::<Result<_>>()?;
            let code = load_code(&self.runtime.registry, self.job, side_inputs, attempt)?;
            Ok((Executor::Threads(code), attempt.take_tally()))
        })
    }

    fn inputs(&self, executor: &Executor) -> Result<Vec<Unsplit>> {
        let describe = |(position, input): (usize, &Input)| match input {
            Input::Files(scan) => {
                let mut files = InputFile::all(scan);
                if let Executor::Threads(code) = executor {
                    let id = AttemptId { job: self.job.id, phase: Phase::Setup, task: 0, attempt: 1 };
                    let setup = Attempt::new(id, &self.runtime.resources, &self.job.settings, self.stop);
                    prune(&mut files, scan, &**code, position, &setup);
                }
                Ok(Unsplit::Files(files))
            }
            Input::Dataset(id) => self.runtime.dataset(*id).map(Unsplit::Rows),
            Input::Generated { tasks } => Ok(Unsplit::Generated { tasks: *tasks }),
        };
        self.job.inputs.iter().enumerate().map(describe).collect()
    }

    fn map_tasks(&self, executor: &Executor, inputs: Vec<Unsplit>, partitions: usize) -> Vec<Work> {
        let mut splits = vec![];
        for (position, input) in inputs.iter().enumerate() {
            let of_input = input.split(executor.cost(|code| code.map_cost(position)), &self.job.settings, self.threads);
            splits.extend(of_input.into_iter().map(|split| (position, split)));
        }
        let tasks = splits.len();
        splits.into_iter().map(|(input, split)| Work::Map { input, split, partitions, tasks }).collect()
    }

    /// The accepted result of each task that is needed, in order.
    fn run_phase(&self, executor: &Executor, phase: Phase, tasks: Vec<Work>) -> Result<Vec<TaskResult>> {
        let wanted_rows = self.job.enough_map_rows.filter(|_| phase == Phase::Map);
        let bypasses_cache = self.input_bytes > self.job.settings.max_cached_input();
        let work = match phase {
            Phase::Reduce => tasks.iter().map(Work::shuffled_rows).sum(),
            _ => self.input_bytes,
        };
        let task_count = tasks.len();
        let progress = self.runtime.progress.start(self.job, phase == Phase::Reduce, tasks.len(), work);
        let front = Mutex::new(Front { wanted_rows, task_rows: vec![None; tasks.len()], finished: 0, rows: 0 });
        let (stop, spills) = (self.stop.child(), Arc::<AtomicUsize>::default());
        let accept = |number, result: Result<TaskResult>| {
            progress.finished_tasks.fetch_add(1, Relaxed);
            let mut front = lock(&front);
            // Once there is enough, a task that failed or was stopped is one that is not needed.
            if !front.is_enough() {
                front.finish(number, result.as_ref().map_err(Error::clone)?.report.output_rows);
            }
            if front.is_enough() {
                stop.raise();
            }
            Ok(result.ok())
        };
        // Removing a finished task's spill files may wait for the disk. A spare thread takes its place meanwhile.
        let threads = if tasks.iter().any(Work::reads_spills) { 2 * self.threads } else { self.threads };
        let results = match executor {
            Executor::Threads(code) => run_large_first(tasks, Work::shuffled_rows, threads, &stop, |number, work| {
                let result = self.attempt(phase, number, task_count, &stop, |attempt| {
                    (attempt.progress, attempt.phase_spills) = (Some(progress.clone()), spills.clone());
                    attempt.bypasses_cache = bypasses_cache;
                    run_task(self.job, &**code, &work, attempt)
                });
                accept(number, result)
            })?,
            Executor::Cluster(cluster) => {
                let mut results = Vec::from_iter(tasks.iter().map(|_| None));
                let outcome =
                    cluster.run_tasks(self.runtime, (self.job, phase), tasks, &stop, &mut |number, result| {
                        progress.rows.fetch_add(result.as_ref().map_or(0, |result| result.report.input_rows), Relaxed);
                        results[number] = accept(number, result)?;
                        Ok(())
                    });
                // Having enough stops the phase.
                if !lock(&front).is_enough() {
                    outcome?;
                }
                results
            }
        };

        let mut results = results.into_iter();
        let mut needed = Vec::from_iter(results.by_ref().take(lock(&front).finished).flatten());
        for file in results.flatten().flat_map(|surplus| surplus.outputs).flat_map(|written| written.files) {
            let _ = self.runtime.resources.storage.remove(&file.path);
        }
        let failures = if phase == Phase::Map { counter::NUM_FAILED_MAPS } else { counter::NUM_FAILED_REDUCES };
        for result in needed.iter_mut().filter(|result| result.report.attempts > 1) {
            result.tally.count(failures, u64::from(result.report.attempts - 1));
        }
        Ok(needed)
    }

    /// Does `work` once the engine admits it, with a fresh attempt after each I/O error.
    fn attempt<T>(
        &self,
        phase: Phase,
        task: usize,
        task_count: usize,
        stop: &Stop,
        work: impl Fn(&mut Attempt) -> Result<T>,
    ) -> Result<T> {
        let mut last_error = None;
        retry(phase.max_attempts(&self.job.settings), |attempt| {
            if let Some(error) = last_error.take() {
                let phase = if phase == Phase::Reduce { "reduce" } else { "map" };
                let failed = FailedAttempt { job: self.job.id, phase, task, attempt: attempt - 1, error };
                self.runtime.progress.note_failed_attempt(failed);
            }
            let id = AttemptId { job: self.job.id, phase, task, attempt };
            let mut attempt = Attempt::new(id, &self.runtime.resources, &self.job.settings, stop);
            let permit = self.runtime.ticket.admit(self.runtime.resources.budget.for_one_of(task_count));
            attempt.budget = phase.budget(permit.bytes, &self.job.settings);
            catch_panic(|| stop.check().and_then(|()| work(&mut attempt))).inspect_err(|error| {
                attempt.discard();
                last_error = Some(error.to_string());
            })
        })
    }
}

/// Follows the tasks at the front of a phase. Only they count towards [`Job::enough_map_rows`], so that a LIMIT gives
/// the same rows whichever task happens to be quicker.
struct Front {
    wanted_rows: Option<u64>,
    task_rows: Vec<Option<u64>>,
    /// How many tasks have finished with no gap before them, and their rows.
    finished: usize,
    rows: u64,
}

impl Front {
    fn finish(&mut self, task: usize, rows: u64) {
        self.task_rows[task] = Some(rows);
        while !self.is_enough()
            && let Some(Some(rows)) = self.task_rows.get(self.finished)
        {
            self.rows += rows;
            self.finished += 1;
        }
    }

    fn is_enough(&self) -> bool {
        self.wanted_rows.is_some_and(|wanted| self.rows >= wanted)
    }
}
