//! A file counts as a bucket only if skep wrote it, and nothing has changed since.

use std::sync::Arc;

use mr_planner::catalog::Catalog;
use mr_storage::LocalDisk;
use skep::warehouse::Warehouse;

use crate::Site;

const TABLE: &str =
    "create table t (n int, m int) clustered by (n) sorted by (n) into 3 buckets; insert into t values (0, 1), (2, 1)";

fn buckets(site: &Site, table: &str) -> Vec<Option<u32>> {
    let warehouse = Warehouse::open(Arc::new(LocalDisk), &site.settings(), Arc::default());
    let table = warehouse.table("default", table).unwrap().unwrap();
    warehouse.partition(&table, &[].into()).unwrap().files().map(|file| file.bucket).collect()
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
    ] {
        let site = Site::new(&format!("{TABLE}; alter table t {change}"));
        assert_eq!(buckets(&site, "t"), [None; 3], "{change}");
    }
}
