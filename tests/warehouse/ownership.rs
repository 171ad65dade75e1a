//! A table owns its folder, unless another table reads there too or the way there leads through a link.

use std::fs;
use std::os::unix::fs::symlink;

use crate::Site;

#[test]
fn a_folder_that_holds_another_table_is_never_emptied() {
    let site = Site::new(
        "create table days (n int) partitioned by (day int);
         alter table days add partition (day=1) location '${top}/data/1';
         insert into days partition (day=1) values (1);
         create table outside (n int) location '${top}/data'",
    );
    site.assert_refused("insert overwrite table outside select 2", "it holds partition day=1 of default.days");
    assert_eq!(site.run("drop table outside; select * from days"), "1\t1\n");
    site.run("drop table days");
    assert!(site.files("").is_empty());
}

#[test]
fn a_table_that_reads_from_above_neither_gains_nor_loses_rows() {
    let site = Site::new(
        "create table inside location '${top}/data/a/b' as select 1 n;
         create table hidden location '${top}/data/_work' as select 5 n;
         create external table above (n int) location '${top}/data'",
    );
    site.write("more", "2\n");
    for statement in [
        "insert into inside values (2)",
        "insert overwrite table inside select 2",
        "truncate table inside",
        "load data local inpath '${top}/more' into table inside",
        "create table beside location '${top}/data/c' as select 2 n",
        "insert overwrite directory '${top}/data/export' select 2",
    ] {
        site.assert_refused(statement, "it lies in the folder of the table default.above");
    }
    assert_eq!(site.run("drop table inside; insert overwrite table hidden select 6; select * from above"), "1\n");
}

#[test]
fn an_external_table_at_the_same_location_is_a_way_to_read() {
    let site = Site::new(
        "create table days (n int) partitioned by (day int);
         create external table all_days (n int) location '${top}/warehouse/days';
         insert into days partition (day) values (1, 1), (2, 2);
         alter table days drop partition (day=1)",
    );
    assert_eq!(site.run("select * from all_days"), "2\n");

    site.run("create table t as select 1 n; create external table same (n int) location '${top}/warehouse/t'");
    assert_eq!(site.run("insert overwrite table t select 2; select * from same"), "2\n");
    site.assert_refused("insert overwrite table same select 3", "it holds the table default.t");
    site.assert_refused("insert into same select 3", "it holds the table default.t");
    assert_eq!(site.run("drop table t; create table t as select 4 n; select * from same; select * from t"), "2\n4\n");
}

#[test]
fn an_export_may_replace_an_external_tables_own_folder() {
    let site = Site::new("create external table t (n int) location '${top}/out'; insert into t values (1)");
    assert_eq!(site.run("insert overwrite directory '${top}/out' select 2; select * from t"), "2\n");
}

#[test]
fn load_takes_files_only_from_a_table_that_it_names() {
    let site = Site::new("create table a location '${top}/data/a' as select 1 n; create table b (n int)");
    for path in ["data", "data/*", "data/*/*"] {
        site.assert_refused(&format!("load data inpath '${{top}}/{path}' into table b"), "the table default.a");
    }
    site.assert_refused("load data inpath '${top}/warehouse/*' into table b", "it holds the warehouse");
    assert_eq!(site.run("load data inpath '${top}/data/a/*' into table b; select * from a; select -n from b"), "-1\n");
}

#[test]
fn nothing_is_deleted_through_a_link() {
    let site = Site::new("create table t (n int); create table days (n int) partitioned by (day int)");
    site.write("precious/day=1/data", "1\n");
    symlink(site.path("precious"), site.path("warehouse/t/link")).unwrap();
    site.assert_refused("load data inpath '${top}/warehouse/t' into table days partition (day=2)", "is a link to");
    assert_eq!(site.run("select * from t; insert overwrite table t select 2; select * from t"), "1\n2\n");

    fs::remove_dir(site.path("warehouse/days")).unwrap();
    symlink(site.path("precious"), site.path("warehouse/days")).unwrap();
    site.run("msck repair table days");
    site.assert_refused("insert overwrite table days partition (day=1) select 2", "is a link to");
    site.assert_refused("truncate table days", "is a link to");
    site.run("alter table days drop partition (day=1); msck repair table days; drop table days");
    assert_eq!(site.files("precious"), ["day=1/data"]);
}

#[test]
fn a_copy_of_a_warehouse_leaves_its_original_alone() {
    let original = Site::new("create database shop; create table shop.t as select 1 n");
    symlink(original.path("warehouse"), original.path("way-in")).unwrap();
    original.run("create table far location '${top}/way-in/far' as select 1 n");
    fs::remove_file(original.path("way-in")).unwrap();
    let copy = original.copy();
    symlink(original.path("warehouse"), original.path("way-in")).unwrap();
    fs::remove_dir_all(copy.path("warehouse/shop.db")).unwrap();
    symlink(original.path("warehouse/shop.db"), copy.path("warehouse/shop.db")).unwrap();

    for statement in [
        "insert into shop.t values (2)",
        "insert overwrite table shop.t select 2",
        "create table shop.u as select 2 n",
        "insert overwrite directory '${top}/warehouse/shop.db/out' select 2",
    ] {
        copy.assert_refused(statement, "is a link to");
    }
    copy.run("alter table shop.t rename to shop.u; drop database shop cascade; drop table far");
    assert_eq!(original.run("select * from shop.t; select * from far"), "1\n1\n");

    let catalog = "warehouse/.skep/catalog.sqlite";
    fs::remove_file(copy.path(catalog)).unwrap();
    symlink(original.path(catalog), copy.path(catalog)).unwrap();
    copy.assert_refused("drop table far", "linked with another warehouse's catalog");
}

#[test]
fn the_switches_count_in_any_letter_case() {
    let site = Site::new(
        "create table kept location '${top}/kept' as select 1 n;
         alter table kept set tblproperties ('External'='True');
         create external table purged (n int) location '${top}/purged' tblproperties ('EXTERNAL.TABLE.PURGE'='TRUE');
         insert into purged values (1);
         drop table kept; drop table purged;
         create table once (n int) partitioned by (p int) tblproperties ('Immutable'='true');
         insert into once partition (p=1) values (1); insert into once partition (p) values (2, 2)",
    );
    assert_eq!((site.files("kept").len(), site.path("purged").exists()), (1, false));
    site.assert_refused("insert into once partition (p) values (3, 3), (3, 1)", "p=1 of default.once is immutable");
    site.assert_refused("alter table once set tblproperties ('external'='ture')", "takes true or false");
    site.run("alter table once set tblproperties ('immutable'='false'); insert into once partition (p=1) values (3)");
    assert_eq!(site.run("select sum(n) from once"), "6\n");
}

#[test]
fn a_location_does_not_lead_into_another_warehouse_through_a_link() {
    let (original, copy) = (Site::new("create table t as select 1 n"), Site::new(""));
    symlink(original.path("warehouse"), copy.path("way")).unwrap();
    copy.run("create table t (n int) location '${top}/way/t'");
    for statement in ["insert into t values (2)", "truncate table t"] {
        copy.assert_refused(statement, "is a link to");
    }
    copy.run("drop table t");
    assert_eq!(original.run("select * from t"), "1\n");
}

#[test]
fn a_table_is_found_where_its_link_leads_now() {
    let site = Site::new(
        "create external table e (n int) partitioned by (p int) location '${top}/data/e'; insert into e values (1, 1)",
    );
    fs::rename(site.path("data"), site.path("disk")).unwrap();
    symlink(site.path("disk"), site.path("data")).unwrap();
    site.run("alter table e set tblproperties ('k'='v'); create table inside (n int) location '${top}/disk/e/p=1/x'");
    site.assert_refused("insert into inside values (2)", "partition p=1 of default.e");
    for above in ["disk", "data"] {
        site.run(&format!("create table m (n int) location '${{top}}/{above}'; drop table m"));
        assert_eq!(site.run("select n from e"), "1\n", "{above}");
    }
}

#[test]
fn a_dropped_partitions_rows_do_not_come_back_with_an_insert() {
    let site = Site::new(
        "create table t (n int) partitioned by (p int); create external table e (n int) location '${top}/warehouse/t/p=1';
         insert into t values (1, 1); alter table t drop partition (p=1)",
    );
    site.assert_refused("insert into t values (2, 1)", "it holds the table default.e");
    assert_eq!(site.run("insert overwrite table t values (2, 1); select n from t"), "2\n");
}

#[test]
fn an_export_does_not_replace_what_the_same_statement_inserts() {
    let site = Site::new("create table s as select 1 n; create table t (n int) partitioned by (p int)");
    site.assert_refused(
        "from s insert into t partition (p=1) select n insert overwrite directory '${top}/warehouse/t/p=1' select 2",
        "overlap",
    );
}

#[test]
fn a_database_leaves_its_folder_to_a_table_that_is_there() {
    let site = Site::new("create database d location '${top}/d'; create external table e (n int) location '${top}/d'");
    assert_eq!(site.run("drop database d; select count(*) from e"), "0\n");
}

#[test]
fn empty_buckets_are_no_rows_of_an_immutable_table() {
    let site = Site::new(
        "create table t (n int) clustered by (n) into 2 buckets stored as orc tblproperties ('immutable'='true');
         insert overwrite table t select 1 where false; insert into t values (1)",
    );
    site.assert_refused("insert into t values (2)", "is immutable");
}
