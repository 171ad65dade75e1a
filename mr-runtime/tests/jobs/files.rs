//! Jobs that read and write files.

use std::collections::BTreeMap;

use mr_core::job::{Exchange, Input, Job, Output};
use mr_core::report::counter;
use mr_core::scan::ScanColumn;
use mr_core::{DataType, Field, Value};

use crate::harness::*;

#[test]
fn splits_of_any_size_hold_each_line_once() {
    let rows = Table { null_percent: 10, ..Table::new(1, 300, 100) }.rows();
    let files = Vec::from_iter([0..100, 100..100, 100..102, 102..300].map(|part| (None, rows[part].to_vec())));
    for size in ["37", "1000", "1g"] {
        let bench = Bench::new(&[("mapred.max.split.size", size)]);
        let job = bench.job_reading(vec![bench.file_input("t", &files)], Exchange::None);
        let outcome = bench.run(Job { outputs: bench.file_output(fields(), 3), ..job });
        assert_eq!(outcome.files[0].iter().map(contents).collect::<String>(), to_text(&rows));
        assert_eq!(outcome.report.map_tasks.iter().map(|task| task.input_rows).sum::<u64>(), 300);
        assert_eq!(outcome.report.counters[counter::BYTES_WRITTEN], to_text(&rows).len() as u64);
    }
}

#[test]
fn only_reducers_keep_empty_files_and_only_on_request() {
    for (keep_empty, expected) in [(true, vec![0, 1, 2]), (false, vec![])] {
        let bench = Bench::new(&[("mapreduce.job.reduces", "3")]);
        let mut job = bench.job(&[Table::new(2, 0, 1)], shuffle(vec![by_key()]));
        job.outputs = bench.file_output(fields(), 3);
        if let Output::Files(output) = &mut job.outputs[0] {
            output.keep_empty = keep_empty;
        }
        assert_eq!(Vec::from_iter(bench.run(job).files[0].iter().map(|file| file.task)), expected);
    }
}

/// A job that writes `rows` into one partition for each key, in one task.
fn partitioned_by_key(bench: &Bench, rows: &[Row]) -> Job {
    let mut input = bench.file_input("t", &[(None, rows.to_vec())]);
    if let Input::Files(scan) = &mut input {
        scan.projection = [ID, TEXT, KEY].map(ScanColumn::Stored).to_vec();
    }
    let columns = [("id", DataType::BigInt), ("text", DataType::String), ("key", DataType::BigInt)];
    let outputs = bench.file_output(columns.map(|(name, data_type)| Field::new(name, data_type)).to_vec(), 2);
    Job { outputs, ..bench.job_reading(vec![input], Exchange::None) }
}

#[test]
fn each_dynamic_partition_gets_one_file_with_its_rows_in_order() {
    for (keys, memory) in [(1, "1g"), (3, "1"), (300, "1"), (300, "16m"), (300, "1g")] {
        let rows = Table { null_percent: 5, ..Table::new(1, 20_000, keys) }.rows();
        let mut expected = BTreeMap::<_, String>::new();
        rows.iter().for_each(|row| *expected.entry(row.key).or_default() += &format!("{}\x01{}\n", row.id, row.text));

        let bench = Bench::new(&[("skep.memory", memory)]);
        let files = bench.run(partitioned_by_key(&bench, &rows)).files.swap_remove(0);
        assert_eq!(files.len(), expected.len());
        let written = files.iter().map(|file| (file.partition_values.first().and_then(Value::as_int), contents(file)));
        assert!(BTreeMap::from_iter(written) == expected, "{keys} keys with {memory}");
    }
}

#[test]
fn too_many_dynamic_partitions_are_refused_in_one_task_or_between_several() {
    let rows = Table { is_sorted: true, ..Table::new(1, 33, 0) }.rows();
    for split_size in ["1g", "100"] {
        let bench = Bench::new(&[("hive.exec.max.dynamic.partitions", "10"), ("mapred.max.split.size", split_size)]);
        let error = bench.runtime.run(&[partitioned_by_key(&bench, &rows)]).unwrap_err();
        assert_eq!(error.message(), "the rows belong to more than 10 dynamic partitions");
        bench.run(partitioned_by_key(&bench, &rows[..30]));
    }
}
