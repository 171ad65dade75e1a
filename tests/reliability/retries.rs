//! A task that is run again must send each row where its first attempt would have, or rows are lost and doubled.

use std::sync::Arc;

use mr_storage::{Fault, FaultyStorage, LocalDisk};

use crate::{Site, repeated, session_in};

/// Several mappers and reducers, and a shuffle through files.
const SETTINGS: &str = "
    set skep.threads=1; set skep.memory=1; set mapreduce.job.reduces=3;
    set mapreduce.input.fileinputformat.split.maxsize=300;";

/// Fails each file operation of `query` in turn. One that no task makes fails the statement, which is no wrong result.
fn assert_retries_keep_the_rows(query: &str) {
    let numbers = repeated("(#)", ", ", 200);
    let mut site = Site::new(&format!("create table t (n int); insert into t values {numbers}"));
    let sorted = |printed: String| itertools::sorted(printed.lines().map(String::from)).collect::<Vec<_>>();
    let expected = sorted(site.run("select n from t"));
    let attempt = |fault| {
        let storage = Arc::new(FaultyStorage::new(Arc::new(LocalDisk), fault));
        let outcome = session_in(&site.top, storage.clone()).print(&format!("{SETTINGS} {query}"));
        (outcome, storage.operations())
    };
    let (operations, mut survived) = (attempt(Fault::Never).1, 0);
    for operation in 0..operations {
        match attempt(Fault::Once(operation)).0 {
            Ok(printed) => {
                assert_eq!(sorted(printed), expected, "operation {operation}");
                survived += 1;
            }
            Err(failure) => assert!(failure.error.message().contains("injected fault"), "{failure}"),
        }
    }
    assert!(survived > operations / 2, "{survived} of {operations}");
}

#[test]
fn under_distribute_by_rand() {
    assert_retries_keep_the_rows("select n from t distribute by rand()");
}

#[test]
fn when_reducers_draw_the_next_shuffles_keys() {
    assert_retries_keep_the_rows("select n from (select n from t distribute by rand()) s distribute by rand()");
}

#[test]
fn when_skew_in_data_scatters_the_rows() {
    assert_retries_keep_the_rows("set hive.groupby.skewindata=true; select sum(n) from t group by n");
}
