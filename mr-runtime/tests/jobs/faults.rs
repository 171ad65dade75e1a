//! Jobs on storage that fails.

use std::sync::Arc;

use mr_core::job::{Exchange, Job, Partitioning, Shuffle};
use mr_core::report::counter::{MAP_INPUT_RECORDS, NUM_FAILED_MAPS, NUM_FAILED_REDUCES, REDUCE_OUTPUT_RECORDS};
use mr_core::{DataType, ErrorKind, Field, Result};
use mr_runtime::JobOutcome;
use mr_storage::{Fault, FaultyStorage, LocalDisk};

use crate::harness::*;

/// Sorts a file into files, spilling on the way. Also gives the operations that this took.
fn sort_under(fault: Fault) -> (Bench, Result<JobOutcome>, u64) {
    let storage = Arc::new(FaultyStorage::new(Arc::new(LocalDisk), fault));
    let bench = Bench::on(storage.clone(), &[("skep.memory", "1"), ("mapred.max.split.size", "6k")]);
    let input = bench.file_input("t", &[(None, Table::new(1, 500, 100).rows())]);
    let channels = vec![channel(Partitioning::Range, &by_key().order)];
    let job = bench.job_reading(vec![input], Exchange::Shuffle(Shuffle { channels, reducers: Some(2) }));
    let labels = ["reducer", "channel"].map(|name| Field::new(name, DataType::BigInt));
    let job = Job { outputs: bench.file_output([fields(), labels.to_vec()].concat(), 5), ..job };
    let outcome = bench.runtime.run(&[job]).map(|mut outcomes| outcomes.swap_remove(0));
    (bench, outcome, storage.operations())
}

#[test]
fn any_one_fault_is_retried_with_no_row_lost_or_doubled() {
    let texts = |outcome: &JobOutcome| Vec::from_iter(outcome.files[0].iter().map(contents));
    let (_bench, clean, operations) = sort_under(Fault::Never);
    let expected = texts(&clean.unwrap());
    let (mut failed_maps, mut failed_reduces) = (0, 0);
    for operation in 0..operations {
        let (bench, outcome, _) = sort_under(Fault::Once(operation));
        let outcome = outcome.unwrap();
        assert!(texts(&outcome) == expected, "operation {operation}");
        assert_eq!(files_under(bench.path("out")).len(), 2);
        let count = |name| outcome.report.counters.get(name).copied().unwrap_or(0);
        assert_eq!([MAP_INPUT_RECORDS, REDUCE_OUTPUT_RECORDS].map(count), [500, 500]);
        failed_maps += count(NUM_FAILED_MAPS);
        failed_reduces += count(NUM_FAILED_REDUCES);
    }
    assert!(failed_maps > 0 && failed_reduces > 0);
}

#[test]
fn a_lasting_fault_fails_the_job_and_leaves_no_scratch_files() {
    let (_, _, operations) = sort_under(Fault::Never);
    for operation in (0..operations / 2).step_by(3) {
        let (bench, outcome, _) = sort_under(Fault::From(operation));
        let error = outcome.unwrap_err();
        assert!(error.kind() == ErrorKind::Io && error.message().ends_with("injected fault"), "{error}");
        let scratch = bench.path("scratch");
        drop(bench.runtime);
        assert_eq!(files_under(scratch), [""; 0]);
    }
}

#[test]
fn a_spill_file_that_is_damaged_or_cut_at_any_offset_is_an_error() {
    let bench = Bench::new(&[("skep.memory", "1")]);
    bench.run(bench.job(&[Table { null_percent: 30, ..Table::new(1, 6, 9) }], Exchange::None));
    let spill = files_under(bench.path("scratch")).into_iter().find(|file| !file.ends_with(".lock")).unwrap();
    let intact = std::fs::read(&spill).unwrap();
    for offset in 0..intact.len() {
        let mut damaged = intact.clone();
        damaged[offset] ^= 1 << (offset % 8);
        for bytes in [&damaged[..], &intact[..offset]] {
            std::fs::write(&spill, bytes).unwrap();
            let error = bench.runtime.read(RESULT).unwrap().find_map(Result::err).unwrap();
            assert!(error.message().contains(&spill), "{error}");
        }
    }
}
