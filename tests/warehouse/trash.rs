//! Files that skep did not write are kept for a while, and no rewrite drops the only copy of a value.

use std::fs;

use crate::{Site, entries_below};

impl Site {
    /// What the files in the trash hold.
    pub fn trash(&self) -> Vec<String> {
        let files = entries_below(&self.path("warehouse/.skep/trash"));
        let mut texts: Vec<_> = files.iter().filter_map(|path| fs::read_to_string(path).ok()).collect();
        texts.sort();
        texts
    }
}

/// A partition with one file of skep's and two others, one of them under a name that the next insert takes.
fn mixed(properties: &str) -> Site {
    let site = Site::new(&format!(
        "create table t (n int) partitioned by (p int) {properties};
         insert into t partition (p=1) values (1); insert into t partition (p=1) values (2)"
    ));
    site.write("warehouse/t/p=1/000000_0", "edited\n");
    site.write("warehouse/t/p=1/deep/notes", "mine\n");
    site
}

#[test]
fn only_what_skep_did_not_write_goes_to_the_trash() {
    for statement in [
        "insert overwrite table t partition (p=1) select 3",
        "insert overwrite table t partition (p) select 3, 1",
        "truncate table t",
        "alter table t drop partition (p=1)",
        "drop table t",
    ] {
        let site = mixed("");
        let warnings = site.warnings(statement);
        assert_eq!(site.trash(), ["edited\n", "mine\n"], "{statement}");
        assert!(warnings.contains("in the trash until 2") && warnings.contains("/.skep/trash/until-"), "{warnings}");
        assert!(site.files("").len() <= 1, "{statement}");
    }
}

#[test]
fn hadoops_trash_takes_skeps_files_too() {
    let site = mixed("");
    site.run("set fs.trash.interval=1440; drop table t");
    assert_eq!(site.trash(), ["2\n", "edited\n", "mine\n"]);
}

#[test]
fn purge_skips_the_trash() {
    for (properties, statement) in [
        ("", "drop table t purge"),
        ("", "alter table t drop partition (p=1) purge"),
        ("", "set skep.trash.days=0; drop table t"),
        ("tblproperties ('auto.purge'='true')", "truncate table t"),
    ] {
        let site = mixed(properties);
        site.run(statement);
        assert!(site.trash().is_empty() && site.files("").is_empty(), "{statement}");
    }
}

#[test]
fn an_export_trashes_another_programs_output_but_not_its_own() {
    let export = "insert overwrite directory '${top}/out' select 1";
    let site = Site::new(export);
    assert_eq!(site.warnings(export), "");
    site.write("out/part-r-00000", "Hadoop's\n");
    site.run(export);
    assert!(site.trash().contains(&"Hadoop's\n".into()));
    assert_eq!(site.files("out"), ["000000_0"]);
}

#[test]
fn a_batch_goes_when_its_time_is_up() {
    let site = Site::new("create table t (n int)");
    site.write("warehouse/.skep/trash/until-2020-01-01-a/old", "old");
    site.write("warehouse/.skep/trash/until-9999-01-01-b/new", "new");
    site.write("disk/.skep-trash/until-2020-01-01-c/old", "old");
    let elsewhere = site.path("disk/.skep-trash/until-2020-01-01-c");
    site.write("warehouse/.skep/trash/until-2020-01-01-c", elsewhere.to_str().unwrap());
    site.run("insert into t values (1)");
    assert_eq!(site.trash(), ["new"]);
    assert!(entries_below(&site.path("disk")).is_empty());
}

#[test]
fn a_load_that_rewrites_its_files_keeps_them_as_long_as_their_rows() {
    let site = Site::new("create table t (n int) clustered by (n) into 1 buckets");
    site.write("in/f", "7\u{1}undeclared\n");
    assert_eq!(site.run("load data inpath '${top}/in' into table t; select * from t"), "7\n");
    let [original, _bucket] = &site.files("")[..] else { panic!("{:?}", site.files("")) };
    assert_eq!(fs::read_to_string(site.path(original)).unwrap(), "7\u{1}undeclared\n");
    site.run("truncate table t");
    assert_eq!(site.trash(), ["7\u{1}undeclared\n"]);
}

#[test]
fn a_file_that_is_moved_into_a_temporary_table_outlasts_the_session() {
    let site = Site::new("");
    site.write("f", "7\n");
    assert_eq!(
        site.run("create temporary table t (n int); load data inpath '${top}/f' into table t; select * from t"),
        "7\n"
    );
    assert_eq!(site.trash(), ["7\n"]);
}

#[test]
fn concatenate_refuses_to_drop_what_the_table_does_not_show() {
    for format in ["orc", "parquet"] {
        let site = Site::new(&format!(
            "create external table wide (id int, amount bigint, note string) stored as {format} location '${{top}}/d';
             insert into wide values (1, 5000000000, 'x'); insert into wide values (2, 7, 'y')"
        ));
        for columns in ["id int, amount bigint", "id int, amount int, note string", "id int, amount bigint, note int"] {
            site.run(&format!(
                "drop table part; create external table part ({columns}) stored as {format} location '${{top}}/d'"
            ));
            site.assert_refused("alter table part concatenate", "would lose values");
        }
        site.assert_refused(
            "alter table wide replace columns (id int, note string); alter table wide concatenate",
            "dropped column `amount`",
        );
        site.run("alter table wide add columns (amount bigint); alter table wide concatenate");
        assert_eq!(site.run("select * from wide order by id"), "1\tx\t5000000000\n2\ty\t7\n");
        assert_eq!(site.files("d").len(), 1);
    }
}

#[test]
fn folders_that_lie_in_each_other_go_to_the_trash_together() {
    for (first, second) in [("d", "d/a/b"), ("d/a/b", "d")] {
        for statement in ["drop table z.t", "alter table z.t drop partition (p>0)", "drop database z cascade"] {
            let site = Site::new(&format!(
                "create database z; create table z.t (n int) partitioned by (p int);
                 alter table z.t add partition (p=1) location '${{top}}/{first}' partition (p=2) location '${{top}}/{second}'"
            ));
            site.write("d/f", "outer");
            site.write("d/a/b/g", "inner");
            site.run(statement);
            assert_eq!(site.trash(), ["inner", "outer"], "{statement}");
            assert!(!site.path("d").exists());
        }
    }
}

#[test]
fn a_load_that_runs_again_does_not_empty_its_table() {
    let site = Site::new("create table t (n int); create table none as select 1 n where false");
    let load = |from: &str| format!("load data inpath '${{top}}/{from}' overwrite into table t; select * from t");
    site.write("in/f", "7\n");
    assert_eq!(site.run(&load("in")), "7\n");
    site.assert_refused(&load("in"), "there is no file in");

    site.run("insert overwrite directory '${top}/out' select * from none");
    assert_eq!(site.run(&load("out")) + &site.run(&load("warehouse/none")), "");
}
