//! One job from start to end: load its code, run the map tasks, deal out the shuffle, run the reduce tasks.

use std::collections::HashSet;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use mr_core::job::{Exchange, Input, Job, Output};
use mr_core::report::{FailedAttempt, JobReport, TaskReport, counter};
use mr_core::task::JobCode;
use mr_core::{Error, Result};

use crate::cluster::Cluster;
use crate::output::{Written, check_partition_count};
use crate::scheduler::{Stop, catch_panic, lock, retry, run_large_first};
use crate::shuffle::{ChannelOutput, Dealer};
use crate::split::{Split, split_dataset, split_files};
use crate::task::{Attempt, AttemptId, Phase, Tally, TaskResult, Work, load_code, run_task};
use crate::{JobOutcome, Runtime};

/// Every report has these counters, even at 0.
const STANDARD_COUNTERS: [&str; 4] =
    [counter::MAP_INPUT_RECORDS, counter::MAP_OUTPUT_RECORDS, counter::SPILLED_RECORDS, counter::SPILLED_BYTES];

/// What a task that makes up its own rows is taken to read, for choosing the number of reducers.
const GENERATED_BYTES: u64 = 1 << 20;

pub fn run_job(runtime: &Runtime, job: &Job, stop: &Stop) -> Result<JobOutcome> {
    let _span = tracing::debug_span!("job", id = job.id, name = job.name).entered();
    let seconds = || runtime.resources.started.elapsed().as_secs_f64();
    let mut report = JobReport { id: job.id, name: job.name.clone(), started: seconds(), ..JobReport::default() };
    let threads =
        runtime.cluster.as_ref().map_or(Ok(runtime.resources.budget.threads), |cluster| cluster.slots(stop))?;
    let driver = Driver { runtime, job, stop, threads };
    let (executor, mut tally) = driver.executor()?;
    STANDARD_COUNTERS.iter().for_each(|name| tally.count(name, 0));
    let mut accepted = Accepted { tally, outputs: job.outputs.iter().map(|_| Written::default()).collect() };

    match &job.exchange {
        Exchange::None => {
            (report.map_tasks, _) = accepted.add(driver.run_phase(&executor, Phase::Map, driver.map_tasks(1)?)?);
        }
        Exchange::Buckets { tasks, .. } => {
            let tasks = (0..*tasks).map(|_| Work::Buckets).collect();
            (report.map_tasks, _) = accepted.add(driver.run_phase(&executor, Phase::Map, tasks)?);
        }
        Exchange::Shuffle(shuffle) => {
            let storage = &*runtime.resources.storage;
            let dealer = Dealer { shuffle, settings: &job.settings, storage, threads: driver.threads, stop };
            let partitions = dealer.partition_count(driver.input_bytes()?)?;
            let shuffled;
            (report.map_tasks, shuffled) =
                accepted.add(driver.run_phase(&executor, Phase::Map, driver.map_tasks(partitions)?)?);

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

struct Driver<'a> {
    runtime: &'a Runtime,
    job: &'a Job,
    stop: &'a Stop,
    /// How many tasks run at once.
    threads: usize,
}

impl Driver<'_> {
    /// What runs the job's tasks, and what building the job's code had to tell.
    fn executor(&self) -> Result<(Executor<'_>, Tally)> {
        if let Some(cluster) = &self.runtime.cluster {
            return Ok((Executor::Cluster(cluster), Tally::default()));
        }
        self.attempt(Phase::Setup, 0, self.stop, |attempt| {
            let side_inputs = self.job.side_inputs.iter().map(|&id| self.runtime.dataset(id)).collect::<Result<_>>()?;
            let code = load_code(&self.runtime.registry, self.job, side_inputs, attempt)?;
            Ok((Executor::Threads(code), attempt.take_tally()))
        })
    }

    fn input_bytes(&self) -> Result<u64> {
        let bytes = |input: &Input| match input {
            Input::Files(scan) => Ok(scan.bytes()),
            Input::Dataset(id) => Ok(self.runtime.dataset(*id)?.bytes() as u64),
            Input::Generated { tasks } => Ok(*tasks as u64 * GENERATED_BYTES),
        };
        self.job.inputs.iter().map(bytes).sum()
    }

    fn map_tasks(&self, partitions: usize) -> Result<Vec<Work>> {
        let settings = &self.job.settings;
        let mut splits = vec![];
        for (position, input) in self.job.inputs.iter().enumerate() {
            let of_input = match input {
                Input::Files(scan) => split_files(scan, settings, self.threads),
                Input::Dataset(id) => split_dataset(&self.runtime.dataset(*id)?, settings, self.threads),
                Input::Generated { tasks } => vec![Split::Generated; *tasks],
            };
            splits.extend(of_input.into_iter().map(|split| (position, split)));
        }
        let tasks = splits.len();
        Ok(splits.into_iter().map(|(input, split)| Work::Map { input, split, partitions, tasks }).collect())
    }

    /// The accepted result of each task that is needed, in order.
    fn run_phase(&self, executor: &Executor, phase: Phase, tasks: Vec<Work>) -> Result<Vec<TaskResult>> {
        let wanted_rows = self.job.enough_map_rows.filter(|_| phase == Phase::Map);
        let input_bytes = self.input_bytes()?;
        let bypasses_cache = input_bytes > self.job.settings.max_cached_input();
        let work = match phase {
            Phase::Reduce => tasks.iter().map(Work::shuffled_rows).sum(),
            _ => input_bytes,
        };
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
                let result = self.attempt(phase, number, &stop, |attempt| {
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
            let permit = self.runtime.ticket.admit();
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
