//! The shuffle, against a plain stable sort.

use std::cmp::Reverse;
use std::collections::HashMap;

use mr_core::job::{DatasetId, Exchange, Input, Job, Output, Partitioning};
use mr_core::key::{Order, SortKey};
use mr_core::report::{JobReport, counter};

use crate::harness::*;

/// From everything spilling and merging in several passes, through a pool that fills up, to nothing spilling.
const BUDGETS: [&str; 4] = ["1", "2500k", "6m", "1g"];

fn sorted_by_key(mut rows: Vec<Row>) -> Vec<Row> {
    rows.sort_by_key(|row| row.key);
    rows
}

fn busiest_over_mean(report: &JobReport) -> f64 {
    let rows = || report.reduce_tasks.iter().map(|task| task.input_rows as f64);
    rows().fold(0.0, f64::max) * rows().count() as f64 / rows().sum::<f64>()
}

#[test]
fn each_reducer_gets_whole_keys_in_stable_order_under_any_budget() {
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..20 {
        let table = Table {
            hot_percent: [0, 50][random.usize(..2)],
            null_percent: [0, 10][random.usize(..2)],
            is_sorted: round % 7 == 6,
            ..Table::new(random.usize(1..12), random.usize(..5000), [3, 500, i64::MAX][random.usize(..3)])
        };
        let (memory, reducers) = (BUDGETS[round % BUDGETS.len()], random.usize(1..5));
        let bench = Bench::new(&[("skep.memory", memory), ("mapreduce.job.reduces", &reducers.to_string())]);
        let report = bench.run(bench.job(&[table], shuffle(vec![by_key()]))).report;

        let received = bench.received(0, reducers);
        let homes: HashMap<_, _> = received
            .iter()
            .enumerate()
            .flat_map(|(reducer, rows)| rows.iter().map(move |row| (row.key, reducer)))
            .collect();
        let mut expected = vec![vec![]; reducers];
        sorted_by_key(table.rows()).into_iter().for_each(|row| expected[homes[&row.key]].push(row));
        assert!(received == expected, "{table:?} with {memory}");
        assert_eq!(report.counters[counter::REDUCE_INPUT_RECORDS], table.rows().len() as u64);
    }
}

#[test]
fn a_shuffle_of_several_times_the_memory_spills_each_row_once() {
    let table = Table::new(40, 15_000, 100_000);
    let set = [("skep.memory", "6m"), ("mapreduce.job.reduces", "2"), ("mapred.max.split.size", "700k")];
    let bench = Bench::new(&set);
    // The first job's rows fill the pool before the shuffle starts.
    let first = Job { outputs: vec![Output::Dataset(DatasetId(1))], ..bench.job(&[table], Exchange::None) };
    bench.run(first);
    let report = bench.run(bench.job_reading(vec![Input::Dataset(DatasetId(1))], shuffle(vec![by_key()]))).report;

    let received = bench.received(0, 2);
    assert!(received.iter().all(|rows| rows.is_sorted_by_key(|row| (row.key, row.id))));
    let mut rows = received.concat();
    rows.sort_unstable_by_key(|row| row.id);
    assert!(rows == table.rows() && bench.rows(DatasetId(1)) == rows);
    // Once for the shuffle and once for the result, and a little that was evicted.
    assert!(report.counters[counter::SPILLED_RECORDS] < rows.len() as u64 * 22 / 10, "{:?}", report.counters);
}

#[test]
fn ranges_end_to_end_are_sorted_and_even() {
    let order = [SortKey { column: TEXT, order: Order::DESCENDING }, SortKey::ascending(KEY)];
    let table = Table { null_percent: 5, ..Table::new(5, 6000, 40) };
    let mut expected = table.rows();
    expected.sort_by_key(|row| (Reverse(row.text.clone()), row.key));
    for memory in BUDGETS {
        let set =
            [("skep.memory", memory), ("mapreduce.job.reduces", "1"), ("hive.exec.reducers.bytes.per.reducer", "300k")];
        let bench = Bench::new(&set);
        let report = bench.run(bench.job(&[table], shuffle(vec![channel(Partitioning::Range, &order)]))).report;
        assert!(bench.rows(RESULT) == expected, "with {memory}");
        assert!(report.reduce_tasks.len() >= 4 && busiest_over_mean(&report) < 1.15, "{report:?}");
    }
}

#[test]
fn no_order_keeps_the_order_of_the_input() {
    let table = Table::new(4, 3000, 100);
    for memory in BUDGETS {
        let bench = Bench::new(&[("skep.memory", memory), ("mapreduce.job.reduces", "3")]);
        bench.run(bench.job(&[table], shuffle(vec![channel(Partitioning::Column(KEY), &[])])));
        let of_reducer =
            |reducer| Vec::from_iter(table.rows().into_iter().filter(|row| row.key.unwrap() % 3 == reducer));
        assert!(bench.received(0, 3) == [0, 1, 2].map(of_reducer));
    }
}

#[test]
fn scattered_rows_and_null_keys_are_spread_evenly() {
    let table = Table { null_percent: 40, ..Table::new(3, 4000, 100_000) };
    for partitioning in [Partitioning::Scatter, Partitioning::HashSpreadingNulls { keys: vec![KEY], spread: vec![KEY] }]
    {
        let bench = Bench::new(&[("mapreduce.job.reduces", "8")]);
        let report = bench.run(bench.job(&[table], shuffle(vec![channel(partitioning, &by_key().order)]))).report;
        assert!(busiest_over_mean(&report) < 1.1);
        assert!(report.channels[0].hot_keys.iter().all(|key| !key.is_null));
        assert_eq!(bench.rows(RESULT).len(), 12_000);
    }
}

#[test]
fn the_report_names_the_hottest_key_and_its_reducer() {
    let bench = Bench::new(&[("mapreduce.job.reduces", "8")]);
    let table = Table { hot_percent: 40, null_percent: 10, ..Table::new(2, 25_000, 1000) };
    let report = bench.run(bench.job(&[table], shuffle(vec![by_key()]))).report;
    let [hottest, second, ..] = &report.channels[0].hot_keys[..] else { panic!("{report:?}") };
    assert_eq!((&*hottest.key, &*second.key, second.is_null), ("key=7", "key=NULL", true));
    assert!(hottest.rows.abs_diff(20_000) < 1000 && report.reduce_tasks[hottest.reducer].input_rows > 20_000);
}

#[test]
fn a_shared_key_evens_the_load_and_every_pair_meets_once() {
    let small = Table { hot_percent: 1, ..Table::new(2, 300, 2000) };
    let large = Table { hot_percent: 40, ..Table::new(3, 8000, 2000) };
    let pairs = |left: &[Row], right: &[Row]| {
        let mut by_key = HashMap::<_, Vec<_>>::new();
        left.iter().for_each(|row| by_key.entry(row.key).or_default().push(row.id));
        let matches = |row: &Row| Vec::from_iter(by_key.get(&row.key).into_iter().flatten().map(|&id| (id, row.id)));
        Vec::from_iter(right.iter().flat_map(matches))
    };
    let mut expected = pairs(&small.rows(), &large.rows());
    expected.sort_unstable();

    for memory in ["1", "1g"] {
        let bench = Bench::new(&[("skep.memory", memory), ("mapreduce.job.reduces", "8")]);
        let mut channels = vec![by_key(), by_key()];
        channels.iter_mut().for_each(|channel| channel.share_keys_from = Some(1000));
        let report = bench.run(bench.job(&[small, large], shuffle(channels))).report;
        assert_eq!(report.counters[counter::SHARED_HOT_KEYS], 1);
        assert!(busiest_over_mean(&report) < 1.05, "{report:?}");

        let (left, right) = (bench.received(0, 8), bench.received(1, 8));
        assert!(left.iter().chain(&right).all(|rows| rows.is_sorted_by_key(|row| (row.key, row.id))));
        let mut met = Vec::from_iter(left.iter().zip(&right).flat_map(|(left, right)| pairs(left, right)));
        met.sort_unstable();
        assert!(met == expected, "with {memory}");
    }
}

#[test]
fn the_reducers_follow_what_is_shuffled() {
    let reducers = |table: Table| {
        let bench = Bench::new(&[]);
        let report = bench.run(bench.job(&[table], shuffle(vec![by_key()]))).report;
        assert_eq!(bench.rows(RESULT).len(), table.tasks * table.rows_per_task);
        report.reduce_tasks.len()
    };
    assert_eq!([(0, 0), (4, 100), (4, 15_000)].map(|(tasks, rows)| reducers(Table::new(tasks, rows, 999))), [1, 1, 2]);
}

#[test]
fn only_a_tiny_budget_makes_a_tiny_job_spill() {
    for (memory, spills) in [("1m", true), ("64m", false)] {
        let bench = Bench::new(&[("skep.memory", memory)]);
        let report = bench.run(bench.job(&[Table::new(1, 3, 2)], shuffle(vec![by_key()]))).report;
        assert_eq!(report.counters[counter::SPILLED_RECORDS] > 0, spills);
        assert_eq!(std::fs::exists(bench.path("scratch")).unwrap(), spills);

        bench.runtime.release(RESULT);
        assert!(files_under(bench.path("scratch")).iter().all(|file| file.ends_with(".lock")));
        drop(bench.runtime);
        assert_eq!(files_under(bench.folder.path()), [""; 0]);
    }
}

#[test]
fn a_buckets_files_are_merged_in_place_of_a_shuffle() {
    let rows = Table::new(1, 6000, 50).rows();
    let bucket_of = |row: &Row| row.key.unwrap() as u32 % 4;
    let file = |rows: &[Row], bucket| {
        (Some(bucket), sorted_by_key(rows.iter().filter(|row| bucket_of(row) == bucket).cloned().collect()))
    };
    // More files for each task than may be open at once.
    let files = Vec::from_iter(rows.chunks(100).flat_map(|rows| (0..4).map(|bucket| file(rows, bucket))));
    let bench = Bench::new(&[]);
    let inputs = vec![bench.file_input("many", &files), bench.file_input("one", &files[..1])];
    let exchange = Exchange::Buckets { tasks: 2, orders: vec![by_key().order, vec![]] };
    let report = bench.run(bench.job_reading(inputs, exchange)).report;

    let of_task = |task| sorted_by_key(rows.iter().filter(|row| bucket_of(row) % 2 == task).cloned().collect());
    assert!(bench.received(0, 2) == [0, 1].map(of_task));
    assert_eq!(bench.received(1, 2), [files[0].1.clone(), vec![]]);
    assert_eq!((report.map_tasks.len(), report.reduce_tasks.len()), (2, 0));
    assert_eq!(report.counters[counter::MAP_INPUT_RECORDS], 6000 + files[0].1.len() as u64);
}
