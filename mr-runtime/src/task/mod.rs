//! What one task does.
//!
//! A task's description and its result are plain values, and [`run_task`] needs nothing else but the job. So it does
//! not matter which thread or process calls it, or how often.

mod attempt;
mod buckets;
mod collector;
mod map;

use mr_core::job::{Channel, Exchange, Job};
use mr_core::report::TaskReport;
use mr_core::report::counter::{
    MAP_INPUT_RECORDS, MAP_OUTPUT_RECORDS, REDUCE_INPUT_RECORDS, REDUCE_OUTPUT_RECORDS, REDUCE_SHUFFLE_BYTES,
    SPILLED_BYTES,
};
use mr_core::task::{Batches, JobCode, LoadCode, TaskContext};
use mr_core::{Error, Reservation, Result};
use rustix::time::{ClockId, clock_gettime};
use serde::{Deserialize, Serialize};

pub use self::attempt::{Attempt, AttemptId, Phase, Tally};
use self::collector::TaskCollector;
use crate::output::{Outputs, Written};
use crate::run::Run;
use crate::shuffle::{ChannelOutput, MergeInput, ShuffleWriter, memory_for_one_pass, merge_sources, slots};
use crate::split::Split;

#[derive(Serialize, Deserialize)]
pub enum Work {
    Map {
        input: usize,
        split: Split,
        /// The shuffle's partitions.
        partitions: usize,
        /// The job's map tasks, this one included.
        tasks: usize,
    },
    /// One task of [`Exchange::Buckets`]. Its number says which buckets it reads.
    Buckets,
    /// Sorted runs, by channel.
    Reduce(Vec<Vec<Run>>),
}

impl Work {
    pub fn reads_spills(&self) -> bool {
        matches!(self, Self::Reduce(runs) if runs.iter().flatten().any(Run::is_spilled))
    }

    pub fn shuffled_rows(&self) -> u64 {
        match self {
            Self::Reduce(runs) => runs.iter().flatten().map(|run| run.rows() as u64).sum(),
            _ => 0,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub struct TaskResult {
    pub report: TaskReport,
    pub tally: Tally,
    pub channels: Vec<ChannelOutput>,
    pub outputs: Vec<Written>,
}

/// Builds the code that a job names. `side_inputs` are the rows of the job's.
pub fn load_code(
    registry: &[(&'static str, LoadCode)],
    job: &Job,
    side_inputs: Vec<Run>,
    setup: &Attempt,
) -> Result<Box<dyn JobCode>> {
    let code = &job.code;
    let registered = registry.iter().find(|(name, _)| *name == code.name);
    let (_, load) = registered.ok_or_else(|| Error::invalid(format!("no job is registered as `{}`", code.name)))?;
    load(&code.parameters, side_inputs.into_iter().map(|rows| rows.read(setup.storage())).collect(), &setup.task())
}

pub fn run_task(job: &Job, code: &dyn JobCode, work: &Work, attempt: &Attempt) -> Result<TaskResult> {
    let seconds = || attempt.resources.started.elapsed().as_secs_f64();
    let (started, earlier_cpu_seconds) = (seconds(), thread_cpu_seconds());
    let channels = match &job.exchange {
        Exchange::Shuffle(shuffle) => shuffle.channels.as_slice(),
        _ => &[],
    };
    let mut out = TaskCollector { attempt, shuffle: None, outputs: Outputs::new(job, attempt), rows: 0 };
    match work {
        Work::Map { input, split, partitions, tasks } => {
            out.shuffle = Some(ShuffleWriter::new(channels, code, attempt, *partitions, *tasks));
            map::map_split(job, code, *input, split, attempt, &mut out)?;
        }
        Work::Buckets => buckets::merge_buckets(job, code, attempt, &mut out)?,
        Work::Reduce(runs) => {
            attempt.count(REDUCE_INPUT_RECORDS, work.shuffled_rows());
            reduce(channels, code, runs, attempt, &mut out)?;
        }
    }
    let is_reducer = matches!(work, Work::Reduce(_));
    let channels = out.shuffle.map_or(Ok(vec![]), ShuffleWriter::finish)?;
    let outputs = out.outputs.finish(is_reducer || job.is_map_only())?;

    let mut tally = attempt.take_tally();
    tally.count(if is_reducer { REDUCE_OUTPUT_RECORDS } else { MAP_OUTPUT_RECORDS }, out.rows);
    let report = TaskReport {
        started,
        seconds: seconds() - started,
        cpu_seconds: thread_cpu_seconds() - earlier_cpu_seconds,
        attempts: attempt.id.attempt,
        input_rows: tally.get(if is_reducer { REDUCE_INPUT_RECORDS } else { MAP_INPUT_RECORDS }),
        output_rows: out.rows,
        spilled_bytes: tally.get(SPILLED_BYTES),
    };
    Ok(TaskResult { report, tally, channels, outputs })
}

fn thread_cpu_seconds() -> f64 {
    let time = clock_gettime(ClockId::ThreadCPUTime);
    time.tv_sec as f64 + time.tv_nsec as f64 / 1e9
}

/// The runs outlive the attempt, as a failed one must leave them for the next.
fn reduce(
    channels: &[Channel],
    code: &dyn JobCode,
    runs: &[Vec<Run>],
    attempt: &Attempt,
    out: &mut TaskCollector,
) -> Result<()> {
    attempt.count(REDUCE_SHUFFLE_BYTES, runs.iter().flatten().map(|run| run.bytes() as u64).sum());
    let is_merged = channels.iter().any(|channel| !channel.order.is_empty());
    let extra = if is_merged { reserve_for_one_pass(runs, attempt)? } else { None };
    let memory = attempt.budget.shuffle + extra.as_ref().map_or(0, Reservation::bytes);
    // The channels share the memory by their runs, each of which holds about as much as any other.
    let shares = runs.iter().map(|runs| runs.len() + 1).sum::<usize>();
    let streams = channels.iter().zip(runs).map(|(channel, runs)| {
        let merged = if slots::has_slots(channel) {
            Box::new(slots::read(runs, attempt.storage()).map(|batch| attempt.check_cancelled().and(batch)))
        } else {
            let sources = runs.iter().map(|run| MergeInput::of_run(run.clone(), attempt)).collect();
            merge_sources(sources, &channel.order, memory / shares * (runs.len() + 1), attempt)
        };
        Box::new(merged.inspect(|batch| {
            let rows = batch.as_ref().map_or(0, |batch| batch.rows() as u64);
            attempt.advance(rows, rows);
        })) as Batches
    });
    code.reducer(&attempt.task())?.reduce(streams.collect(), out)
}

/// Memory from the pool, if the reducer's own does not let it merge all its runs at once. That saves a pass over them.
fn reserve_for_one_pass(runs: &[Vec<Run>], attempt: &Attempt) -> Result<Option<Reservation>> {
    let pool = attempt.pool();
    let lacking = || memory_for_one_pass(runs.iter().flatten()).saturating_sub(attempt.budget.shuffle);
    let wanted = || lacking().min(pool.limit() / attempt.tasks_at_once());
    if wanted() > pool.room() {
        attempt.resources.waiting.evict(attempt)?;
    }
    Ok(pool.try_reserve(wanted().min(pool.room())))
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use mr_core::{Batch, Settings, column, wire};
    use mr_storage::LocalDisk;

    use super::*;
    use crate::Runtime;
    use crate::spill::SpillWriter;

    #[test]
    fn a_tasks_rows_survive_being_sent_as_bytes() {
        let settings = Settings::default();
        let runtime = Runtime::new(Arc::new(LocalDisk), &settings, &[], Arc::default()).unwrap();
        let id = AttemptId { job: 1, phase: Phase::Map, task: 0, attempt: 1 };
        let attempt = Attempt::new(id, &runtime.resources, &settings, &runtime.cancel);
        let numbers =
            |range: std::ops::Range<i64>| Batch::new(vec![column::ints(range.clone().collect(), None)], range.count());

        let mut file = SpillWriter::create(&attempt, &[]).unwrap();
        let run = Run::from_iter([Run::held(numbers(0..10), 80, None), file.write_run([Ok(numbers(10..20))]).unwrap()]);
        file.finish().unwrap();
        let sent = wire::encode(&Work::Reduce(vec![vec![run.slice(5..15)]])).unwrap();

        // Twice, as dropping a copy must leave the file alone.
        for _ in 0..2 {
            let Work::Reduce(mut runs) = wire::decode(&sent).unwrap() else { unreachable!() };
            let batches: Result<Vec<_>> = runs.remove(0).remove(0).read(&LocalDisk).collect();
            assert_eq!(batches.unwrap(), [numbers(5..10), numbers(10..15)]);
        }
    }
}
