//! Several sessions on one warehouse. Locks belong to open files, so threads contend just as processes do.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::thread;

use mr_planner::catalog::Catalog;
use mr_storage::LocalDisk;
use skep::internal::{Waiter, Warehouse};

use crate::Site;

/// Runs each script `times` times in a session of its own, all at once, while `watch` is called again and again.
fn race(site: &Site, scripts: &[&str], times: usize, watch: impl Fn()) {
    thread::scope(|scope| {
        let run = |script| (0..times).for_each(|_| drop(site.run(script)));
        let runners: Vec<_> = scripts.iter().map(|script| scope.spawn(move || run(script))).collect();
        while !runners.iter().all(|runner| runner.is_finished()) {
            watch();
        }
    });
    assert!(site.litter().is_empty());
}

#[test]
fn concurrent_inserts_all_land_whole() {
    let site = Site::new("");
    let script = "create table if not exists t (n int) partitioned by (p int); insert into t partition (p) values (1, 1), (-1, 2)";
    race(&site, &[script; 8], 5, || {
        if let Ok(sum) = site.session().print("select nvl(sum(n), 0) from t") {
            assert_eq!(sum, "0\n");
        }
    });
    assert_eq!(site.run("select p, count(*) from t group by p order by p"), "1\t40\n2\t40\n");
}

#[test]
fn a_reader_never_sees_half_an_overwrite() {
    let site = Site::new(
        "create table t (n int) partitioned by (p int); insert into t partition (p) values (0, 1), (0, 2), (0, 3)",
    );
    let overwrite = |n| format!("insert overwrite table t partition (p) values ({n}, 1), ({n}, 2), ({n}, 3)");
    race(&site, &[&overwrite(1), &overwrite(2)], 10, || {
        assert_eq!(site.run("select count(*), max(n) - min(n) from t"), "3\t0\n");
    });
}

#[test]
fn overwriting_what_is_read_loses_no_concurrent_insert() {
    let site = Site::new("create table t (n bigint); insert into t values (0)");
    let (add, fold) = ("insert into t values (1)", "insert overwrite table t select sum(n) + 100 from t");
    race(&site, &[add, add, fold, fold], 8, thread::yield_now);
    assert_eq!(site.run("select sum(n) from t"), "1616\n");
}

#[test]
fn statements_that_read_each_others_targets_do_not_deadlock() {
    let site = Site::new("create table a as select 1 n; create table b as select 1 n");
    let scripts = [
        "insert overwrite table a select n from b",
        "insert overwrite table b select n from a",
        "from (select a.n from a join b on a.n = b.n) j insert overwrite table b select n insert overwrite table a select n",
        "alter table a set tblproperties ('note'='x'); analyze table b compute statistics",
    ];
    race(&site, &scripts, 8, || assert_eq!(site.run("select * from b join a"), "1\t1\n"));
}

#[test]
fn a_commit_waits_for_a_reader_and_can_be_cancelled() {
    let site = Site::new("create table t as select 1 n");
    let reader = Warehouse::open(Arc::new(LocalDisk), &site.settings(), Waiter::default());
    let table = reader.table("default", "t").unwrap().unwrap();
    assert_eq!(reader.partitions(&table, &[[].into()]).unwrap()[0].files().count(), 1);

    let cancel = Arc::new(AtomicBool::new(false));
    let writer =
        Warehouse::open(Arc::new(LocalDisk), &site.settings(), Waiter { cancel: cancel.clone(), ..Waiter::default() });
    let mut transaction = writer.begin(&site.settings());
    transaction.drop_table(&writer.key_of("default", "t").unwrap());
    cancel.store(true, Ordering::Relaxed);
    assert_eq!(transaction.commit().unwrap_err().message(), "stopped while waiting for default.t");

    reader.end_statement();
    assert_eq!(site.run("insert into t values (2); select sum(n) from t"), "3\n");
}

#[test]
fn temporary_tables_of_one_name_do_not_meet() {
    let site = Site::new("create table t as select 0 n");
    let (mut first, mut second) = (site.session(), site.session());
    first.print("create temporary table t as select n + 1 n from t").unwrap();
    second.print("create temporary table t as select n + 2 n from t").unwrap();
    let select = "select * from t";
    assert_eq!([first.print(select).unwrap(), second.print(select).unwrap(), site.run(select)], ["1\n", "2\n", "0\n"]);
}
