//! A file counts as a bucket only if skep wrote it, and nothing has changed since.

use std::sync::Arc;

use mr_planner::catalog::Catalog;
use mr_storage::LocalDisk;
use skep::internal::{Waiter, Warehouse};

use crate::Site;

const TABLE: &str =
    "create table t (n int, m int) clustered by (n) sorted by (n) into 3 buckets; insert into t values (0, 1), (2, 1)";

fn buckets(site: &Site, table: &str) -> Vec<Option<u32>> {
    let warehouse = Warehouse::open(Arc::new(LocalDisk), &site.settings(), Waiter::default());
    let table = warehouse.table("default", table).unwrap().unwrap();
    warehouse.partitions(&table, &[[].into()]).unwrap()[0].files().map(|file| file.bucket).collect()
}

#[test]
fn every_insert_writes_a_file_for_each_bucket() {
    let site = Site::new(TABLE);
    site.run("insert into t values (1, 1); alter table t rename to u; alter table u add columns (more int)");
    let names = ["000000_0", "000000_0_copy_1", "000001_0", "000001_0_copy_1", "000002_0", "000002_0_copy_1"];
    assert_eq!(site.files("warehouse/u"), names);
    assert_eq!(buckets(&site, "u"), [0, 0, 1, 1, 2, 2].map(Some));
}

#[test]
fn a_file_that_someone_else_wrote_has_no_bucket() {
    let site = Site::new(TABLE);
    site.write("warehouse/t/000001_0", "5\x011\n");
    site.write("warehouse/t/000002_0_copy_1", "6\x011\n");
    assert_eq!(buckets(&site, "t"), [Some(0), None, Some(2), None]);
}

#[test]
fn a_change_to_how_rows_are_bucketed_or_read_ends_the_trust() {
    for change in [
        "into 2 buckets",
        "clustered by (m) sorted by (m) into 3 buckets",
        "clustered by (n) sorted by (n desc) into 3 buckets",
        "set tblproperties ('bucketing_version'='2')",
        "change n n string",
        "change n n int after m",
        "set serdeproperties ('field.delim'=',')",
        "set tblproperties ('skip.header.line.count'='1')",
    ] {
        let site = Site::new(&format!("{TABLE}; alter table t {change}"));
        assert_eq!(buckets(&site, "t"), [None; 3], "{change}");
    }
}

#[test]
fn buckets_of_timestamps_hold_in_the_zone_that_hashed_them() {
    let table = "create table t (at timestamp) clustered by (at) into 2 buckets";
    let insert = "insert into t values ('2024-01-01 00:00:00')";
    let elsewhere = Site::new(&format!("set hive.local.time.zone=Pacific/Chatham; {table}; {insert}"));
    assert_eq!(buckets(&elsewhere, "t"), [None; 2]);
    assert_eq!(buckets(&Site::new(&format!("{table}; {insert}")), "t"), [Some(0), Some(1)]);
}

#[test]
fn a_bucket_that_is_out_of_order_is_joined_by_a_shuffle() {
    let site = Site::new(
        "create table t (n int) clustered by (n) sorted by (n) into 1 buckets; insert into t values (1), (2), (3)",
    );
    let file = || std::fs::File::options().write(true).open(site.path("warehouse/t/000000_0")).unwrap();
    let modified = file().metadata().unwrap().modified().unwrap();
    site.write("warehouse/t/000000_0", "3\n1\n2\n");
    file().set_modified(modified).unwrap();
    assert_eq!(buckets(&site, "t"), [Some(0)]);

    let merging = "set hive.optimize.bucketmapjoin.sortedmerge=true";
    let join = "select count(*) from t a join t b on a.n = b.n";
    assert!(site.run(&format!("{merging}; explain {join}")).contains("sort-merge bucket join"));
    assert_eq!(site.run(&format!("{merging}; {join}")), "3\n");
}
