//! Settings that scripts bring from a cluster take effect.

use serde_json::Value;

use super::{CLICKS, PAGE_JOIN, PAGE_VIEWS, counter, items};
use crate::Home;

fn tasks(job: &Value, phase: &str) -> usize {
    items(&job[phase]).len()
}

#[test]
fn the_number_of_reducers_is_set_or_worked_out() {
    let home = Home::with_clicks();
    let reducers = |settings: &str| tasks(&home.first_job(&format!("{settings} {PAGE_JOIN}")), "reduce_tasks");
    assert_eq!(reducers(""), 1);
    assert_eq!(reducers("set mapreduce.job.reduces=5;"), 5);
    assert_eq!(reducers("set mapred.reduce.tasks=3;"), 3);
    assert!(reducers("set hive.exec.reducers.bytes.per.reducer=50000;") >= 10);
    assert_eq!(reducers("set hive.exec.reducers.bytes.per.reducer=50000; set hive.exec.reducers.max=4;"), 4);
}

#[test]
fn split_sizes_decide_the_number_of_maps() {
    let home = Home::with_clicks();
    let bytes = std::fs::metadata(home.path("clicks/part")).unwrap().len() as usize;
    let maps = |settings: &str| tasks(&home.first_job(&format!("{settings} {PAGE_VIEWS}")), "map_tasks");
    assert_eq!(maps(""), 1);
    for (most, least) in [
        ("mapreduce.input.fileinputformat.split.maxsize", "mapreduce.input.fileinputformat.split.minsize"),
        ("mapred.max.split.size", "mapred.min.split.size"),
    ] {
        assert_eq!(maps(&format!("set {most}=50000;")), bytes.div_ceil(50_000));
        assert_eq!(maps(&format!("set {most}=50000; set {least}=200000;")), bytes / 200_000);
    }
}

#[test]
fn a_smaller_budget_spills() {
    let home = Home::with_clicks();
    let spilled = |settings: &str| counter(&home.first_job(&format!("{settings} {PAGE_JOIN}")), "SPILLED_RECORDS");
    assert_eq!(spilled(""), 0);
    assert!(spilled("set skep.memory=2m;") >= CLICKS);
}

#[test]
fn a_reducers_memory_limits_the_rows_that_it_buffers() {
    let home = Home::with_clicks();
    let query = "select max(length(c.wide)) from (select page, repeat(cast(id as string), 20) wide from clicks) c \
                 join pages p on c.page = p.id";
    let spilled = |settings: &str| counter(&home.first_job(&format!("{settings} {query}")), "SPILLED_RECORDS");
    assert_eq!(spilled(""), 0);
    assert!(spilled("set mapreduce.reduce.memory.mb=1;") > 0);
    assert!(spilled("set mapred.job.reduce.memory.mb=1;") > 0);
}

/// Each of 8000 keys comes five times, far apart.
const REPEATING_KEYS: &str =
    "select concat('key ', id % 8000), count(*) from clicks group by concat('key ', id % 8000)";

#[test]
fn a_mappers_memory_limits_its_hash_table() {
    let home = Home::with_clicks();
    let shuffled = |settings: &str| {
        let script = format!("set hive.map.aggr.hash.percentmemory=0.1; {settings} {REPEATING_KEYS}");
        counter(&home.first_job(&script), "MAP_OUTPUT_RECORDS")
    };
    assert_eq!(shuffled(""), 8000);
    assert!(shuffled("set mapreduce.map.memory.mb=1;") > 8000);
    assert!(shuffled("set mapred.job.map.memory.mb=1;") > 8000);
    assert!(shuffled("set hive.map.aggr.hash.percentmemory=0.000001;") > 8000);
}

#[test]
fn map_aggregation_gives_up_at_a_check_that_finds_too_little_reduction() {
    let home = Home::with_clicks();
    let outcome = |interval: u64, reduction: f64| {
        let job = home.first_job(&format!(
            "set hive.groupby.mapaggr.checkinterval={interval}; set hive.map.aggr.hash.min.reduction={reduction}; \
             {REPEATING_KEYS}"
        ));
        (counter(&job, "MAP_AGGREGATION_GAVE_UP"), counter(&job, "MAP_OUTPUT_RECORDS"))
    };
    assert_eq!(outcome(1000, 0.5), (1, CLICKS));
    assert_eq!(outcome(20_000, 0.5), (0, 8000));
    assert_eq!(outcome(1000, 1.0), (0, 8000));
}

#[test]
fn a_map_join_keeps_cache_numrows_on_the_heap() {
    let home = Home::with_clicks();
    let places = |rows: u64| {
        let settings = format!("set hive.auto.convert.join=true; set hive.mapjoin.cache.numrows={rows};");
        let job = home.first_job(&format!("{settings} {PAGE_JOIN}"));
        (counter(&job, "MAP_JOIN_HEAP_RECORDS"), counter(&job, "MAP_JOIN_MAPPED_RECORDS"))
    };
    assert_eq!(places(25_000), (1000, 0));
    assert_eq!(places(300), (300, 700));
}

#[test]
fn independent_jobs_overlap_only_in_parallel() {
    let home = Home::with_clicks();
    // The branches wait for each other, up to `tries` times, so the outcome does not depend on the machine's speed.
    home.write(
        "meet.sh",
        "cd $(dirname $0); touch $1; for try in $(seq $3); do [ -e $2 ] && break; sleep 0.1; done; cat",
    );
    let meet = home.path("meet.sh").display().to_string();
    let overlap = |parallel: bool, tries: u32| {
        let branch = |own: &str, other: &str| {
            format!(
                "select id from (select transform(id) using 'sh {meet} {own}{tries} {other}{tries} {tries}' as id \
                 from pages) t group by id"
            )
        };
        let query = format!("select count(*) from ({} union all {}) both_", branch("a", "b"), branch("b", "a"));
        let statement = home.measure(&format!("set hive.exec.parallel={parallel}; {query}"));
        let span = |job: &Value| ["started", "seconds"].map(|field| job[field].as_f64().unwrap());
        let [first, second] = [0, 1].map(|at| span(&statement["jobs"][at]));
        second[0] < first[0] + first[1] && first[0] < second[0] + second[1]
    };
    assert!(!overlap(false, 1));
    assert!(overlap(true, 600));
}
