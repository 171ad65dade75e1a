//! Jobs that feed each other, and jobs that stop early.

use std::sync::atomic::AtomicBool;
use std::sync::{Arc, LazyLock};

use mr_core::job::{DatasetId, Exchange, Input, Job, Output};
use mr_core::progress::Progress;
use mr_core::task::{Batches, Collector, Flow, JobCode, LoadCode, Mapper, Reducer, Target, Task};
use mr_core::{Batch, Error, ErrorKind, Result};
use mr_runtime::Runtime;
use mr_storage::LocalDisk;

use crate::harness::*;

fn numbered(id: usize, job: Job) -> Job {
    Job { id, outputs: vec![Output::Dataset(DatasetId(id))], ..job }
}

/// Runs a job that consists of `load`.
fn run_loading(load: LoadCode, memory: &str, is_cancelled: bool) -> Error {
    let bench = Bench::new(&[("skep.memory", memory)]);
    let cancel = Arc::new(AtomicBool::new(is_cancelled));
    let runtime = Runtime::new(Arc::new(LocalDisk), &bench.settings, &[("relay", load)], cancel).unwrap();
    runtime.run(&[bench.job(&[], Exchange::None)]).unwrap_err()
}

#[test]
fn datasets_keep_their_order_through_splits_spills_and_parallel_jobs() {
    let tables = [Table::new(3, 5000, 100), Table::new(2, 10, 100)];
    for (memory, parallel) in [("1", "false"), ("2500k", "true"), ("1g", "true")] {
        let set = [("skep.memory", memory), ("hive.exec.parallel", parallel), ("mapred.max.split.size", "100k")];
        let bench = Bench::new(&set);
        let both = vec![Input::Dataset(DatasetId(1)), Input::Dataset(DatasetId(2))];
        let jobs = [
            numbered(1, bench.job(&tables[..1], Exchange::None)),
            numbered(2, bench.job(&tables[1..], Exchange::None)),
            numbered(3, bench.job_reading(both, Exchange::None)),
        ];
        let outcomes = bench.runtime.run(&jobs).unwrap();
        assert!(outcomes[2].report.map_tasks.len() > 5);
        assert!(bench.rows(DatasetId(3)) == [tables[0].rows(), tables[1].rows()].concat());
        assert_eq!(bench.runtime.dataset_size(DatasetId(3)).unwrap().0, 15_020);
    }
}

#[test]
fn a_failed_job_stops_those_that_wait_for_it() {
    let bench = Bench::new(&[("hive.exec.parallel", "true")]);
    let mut unknown = numbered(1, bench.job(&[], Exchange::None));
    unknown.code.name = "missing".into();
    let waiting = numbered(2, bench.job_reading(vec![Input::Dataset(DatasetId(1))], Exchange::None));
    let error = bench.runtime.run(&[unknown, waiting]).unwrap_err();
    assert_eq!(error.message(), "no job is registered as `missing`");

    bench.run(bench.job(&[Table::new(1, 5, 5)], Exchange::None));
    assert_eq!(bench.rows(RESULT).len(), 5, "the runtime is still usable");
}

#[test]
fn enough_rows_come_from_the_first_tasks() {
    let bench = Bench::new(&[]);
    let table = Table::new(200, 10, 100);
    let report = bench.run(Job { enough_map_rows: Some(25), ..bench.job(&[table], Exchange::None) }).report;
    assert_eq!(bench.rows(RESULT), table.rows()[..30]);
    assert_eq!(report.map_tasks.len(), 3);
}

#[test]
fn a_panic_is_an_error_with_its_place_and_a_cancelled_job_does_not_start() {
    let load: LoadCode = |_, _, _| panic!("out of luck");
    let error = run_loading(load, "1g", false);
    assert!(error.kind() == ErrorKind::Panic && error.message().contains(file!()), "{error}");
    assert!(error.to_string().ends_with(": out of luck; this is a bug in skep"), "{error}");
    assert_eq!(run_loading(load, "1g", true).kind(), ErrorKind::Cancelled);
}

#[test]
fn stored_and_mapped_batches_come_back_unchanged() {
    fn check(_: &[u8], _: Vec<Batches<'_>>, task: &Task) -> Result<Box<dyn JobCode>> {
        let rows = to_batch(&Table { null_percent: 20, ..Table::new(1, 9000, 100) }.rows());
        let batches =
            Vec::from_iter([0..0, 0..1, 1..5000, 5000..5000, 5000..8999, 8999..9000].map(|at| rows.slice(at)));
        for limit in [0, 100_000, usize::MAX] {
            let mut store = task.store(limit);
            for _ in 0..2 {
                for (position, batch) in batches.iter().enumerate() {
                    store.push(batch.clone())?;
                    assert_eq!(store.get(position / 2)?, batches[position / 2]);
                }
                assert!((0..store.batch_count()).map(|at| store.get(at).unwrap()).eq(batches.clone()));
                store.clear();
            }
        }
        assert!(batches.iter().all(|batch| task.move_off_heap(batch).unwrap() == *batch));
        Err(Error::invalid("all is well"))
    }
    assert_eq!(run_loading(check, "1", false).message(), "all is well");
}

#[test]
fn progress_follows_the_rows_that_a_reducer_has_read() {
    static PROGRESS: LazyLock<Progress> = LazyLock::new(Progress::default);
    struct Watching;
    impl JobCode for Watching {
        fn mapper(&self, _: usize, _: &Task) -> Result<Box<dyn Mapper>> {
            Ok(Box::new(Watching))
        }
        fn reducer(&self, _: &Task) -> Result<Box<dyn Reducer>> {
            Ok(Box::new(Watching))
        }
    }
    impl Mapper for Watching {
        fn map(&mut self, _: Batch, out: &mut dyn Collector) -> Result<Flow> {
            out.emit(Target::Channel(0), to_batch(&Table::new(1, 10, 5).rows())).map(|()| Flow::More)
        }
    }
    impl Reducer for Watching {
        fn reduce(&mut self, channels: Vec<Batches<'_>>, _: &mut dyn Collector) -> Result<()> {
            let done = || Vec::from_iter(PROGRESS.running().iter().map(|phase| (phase.is_reduce, phase.share_done())));
            assert_eq!(done(), [(true, 0.0)]);
            channels.into_iter().flatten().for_each(drop);
            assert_eq!(done(), [(true, 1.0)]);
            Ok(())
        }
    }
    let bench = Bench::new(&[]);
    let load: LoadCode = |_, _, _| Ok(Box::new(Watching));
    let runtime = Runtime::new(Arc::new(LocalDisk), &bench.settings, &[("relay", load)], Arc::default()).unwrap();
    let job = bench.job(&[Table::new(3, 0, 0)], shuffle(vec![by_key()]));
    runtime.with_progress(PROGRESS.clone()).run(&[job]).unwrap();
    assert!(PROGRESS.running().is_empty());
}
