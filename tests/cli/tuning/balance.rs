//! One key has 40% of the rows. Without its technique it fills one of eight reducers, and with it none stands out.

use super::{EIGHT_REDUCERS, PAGE_JOIN, PAGE_VIEWS, USER_JOIN, items};
use crate::Home;

/// The busiest reducer's rows over the mean, in the first job.
fn imbalance(home: &Home, settings: &str, query: &str) -> f64 {
    let job = home.first_job(&format!("{EIGHT_REDUCERS} {settings} {query}"));
    let rows = Vec::from_iter(items(&job["reduce_tasks"]).iter().map(|task| task["input_rows"].as_f64().unwrap()));
    assert_eq!(rows.len(), 8);
    rows.iter().copied().fold(0.0, f64::max) * 8.0 / rows.iter().sum::<f64>()
}

fn assert_evens_out(without: &str, with: &str, query: &str) {
    let home = Home::with_clicks();
    let (before, after) = (imbalance(&home, without, query), imbalance(&home, with, query));
    assert!(before > 3.0 && after <= 1.5, "{before} became {after}");
}

#[test]
fn the_critical_path_is_the_slowest_task_of_each_phase() {
    let job = Home::with_clicks().first_job(&format!("{EIGHT_REDUCERS} {PAGE_JOIN}"));
    let slowest =
        |phase: &str| items(&job[phase]).iter().map(|task| task["cpu_seconds"].as_f64().unwrap()).fold(0.0, f64::max);
    let (map, reduce) = (slowest("map_tasks"), slowest("reduce_tasks"));
    assert!(map > 0.0 && reduce > 0.0);
    assert!((job["critical_path_seconds"].as_f64().unwrap() - map - reduce).abs() < 1e-9);
}

#[test]
fn a_left_join_spreads_null_keys_by_default() {
    assert_evens_out("set skep.join.skip.null.keys=false;", "", USER_JOIN);
}

#[test]
fn a_skew_join_shares_a_key_with_enough_rows() {
    let settings = |rows| format!("set hive.optimize.skewjoin=true; set hive.skewjoin.key={rows};");
    assert_evens_out(&settings(100_000), &settings(1000), PAGE_JOIN);
}

#[test]
fn skew_in_data_spreads_a_group() {
    let without = "set hive.map.aggr=false;";
    assert_evens_out(without, &format!("{without} set hive.groupby.skewindata=true;"), PAGE_VIEWS);
}

#[test]
fn skew_in_data_spreads_distinct_values() {
    assert_evens_out(
        "",
        "set hive.groupby.skewindata=true;",
        "select page, count(distinct id) from clicks group by page",
    );
}

#[test]
fn map_tasks_share_the_row_groups_that_a_filter_leaves() {
    let home = Home::new();
    let numbers = "select posexplode(split(space(399999), ' ')) as (n, blank)";
    let create = "create table t stored as parquet tblproperties ('parquet.block.size'='262144')";
    home.print(&["-e", &format!("{create} as select n, rand() a, rand() b, rand() c from ({numbers}) x")]);
    let job = home.first_job("select n from t where n < 150000");
    let rows = |name| Vec::from_iter(items(&job["map_tasks"]).iter().map(|task| task[name].as_u64().unwrap()));
    assert!(rows("input_rows").len() == 2 && rows("input_rows").iter().all(|&rows| rows > 50_000), "{job}");
    assert_eq!(rows("output_rows").iter().sum::<u64>(), 150_000);
}

#[test]
fn costly_work_gets_more_tasks() {
    let home = Home::new();
    home.print(&["-e", "create table t as select space(999) s from (select explode(split(space(6999), ' '))) x"]);
    let tasks = |query: &str| items(&home.first_job(&format!("set skep.threads=64; {query}"))["map_tasks"]).len();
    assert_eq!(tasks("select length(s) from t"), 2);
    assert_eq!(tasks("select transform(s) using 'wc -l' as n from t"), 8);
}
