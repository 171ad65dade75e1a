//! No accidents: statements delete a table's own data and an earlier job's output, and nothing else.

use std::os::unix::fs::symlink;

use crate::Site;

#[test]
fn a_directory_is_replaced_only_if_it_holds_job_output() {
    let site = Site::new(
        "set mapreduce.job.reduces=2; insert overwrite directory '${top}/a/out' select explode(array(1, 2, 3, 4)) n distribute by n",
    );
    site.write("a/out/_SUCCESS", "");
    site.run("insert overwrite directory '${top}/a/out' select 5");
    assert_eq!(site.files("a"), ["out/000000_0"]);

    site.write("a/out/notes.txt", "mine");
    site.assert_refused("insert overwrite directory '${top}/a/out' select 6", "it holds `notes.txt`");
    site.assert_refused("insert overwrite local directory '${top}/a' select 6", "it holds `out`");
    site.assert_refused("insert overwrite directory '${top}/a/out/notes.txt' select 6", "it is not a folder");
    symlink(site.path("a/out"), site.path("link")).unwrap();
    site.assert_refused("insert overwrite directory '${top}/link' select 6", "it holds `notes.txt`");
    assert_eq!(site.files("a"), ["out/000000_0", "out/notes.txt"]);
    assert!(site.litter().is_empty());
}

#[test]
fn a_directory_cannot_replace_a_managed_table_or_the_warehouse() {
    let site = Site::new("create table t as select 1 n");
    site.assert_refused("insert overwrite directory '${top}/warehouse/t' select 2", "it holds the table default.t");
    site.assert_refused("insert overwrite directory '${top}/warehouse' select 2", "it holds the warehouse");
    site.assert_refused(
        "insert overwrite directory '${top}/warehouse/.skep/x' select 2",
        "belongs to the warehouse's catalog",
    );
    assert_eq!(site.run("select * from t"), "1\n");
}

#[test]
fn a_folder_that_holds_the_warehouse_is_never_emptied() {
    let site = Site::new("create table t as select 1 n; create table wide (n int) location '${top}'");
    site.assert_refused("insert overwrite table wide select 2", "it holds the warehouse");
    site.assert_refused("truncate table wide", "it holds the warehouse");
    assert_eq!(site.run("drop table wide; select * from t; show tables"), "1\nt\n");
}

#[test]
fn dropping_leaves_external_files_and_a_databases_other_files() {
    let site = Site::new(
        "create database d location '${top}/d';
         create table d.managed as select 1 n;
         create external table d.outside (n int) partitioned by (p int);
         insert into d.outside partition (p) values (1, 1), (2, 2)",
    );
    site.write("d/notes.txt", "mine");
    site.run("alter table d.outside drop partition (p=1); drop database d cascade");
    assert_eq!(site.files("d"), ["notes.txt", "outside/p=1/000000_0", "outside/p=2/000000_0"]);
}

#[test]
fn names_and_values_stay_in_their_folders() {
    let site = Site::new(
        "create database `/`;
         create table `/`.`/x` (n int) partitioned by (p string);
         insert into `/`.`/x` partition (p='../../../y') values (1);
         insert into `/`.`/x` partition (p) values (2, '/z')",
    );
    let table = "warehouse/%2F.db/%2Fx";
    assert_eq!(site.files(""), [format!("{table}/p=%2Fz/000000_0"), format!("{table}/p=..%2F..%2F..%2Fy/000000_0")]);
    assert_eq!(site.run("select p from `/`.`/x` order by n"), "../../../y\n/z\n");
    assert!(site.session().print("create table `../x` (n int)").is_err());
    site.assert_refused("create database `..`", "a name cannot");
    site.assert_refused(
        "insert into `/`.`/x` partition (p) select 3, repeat('a', 300)",
        "too long for a folder's name",
    );
}

#[test]
fn create_table_as_does_not_bury_files_that_are_there() {
    let site = Site::new("");
    site.write("warehouse/t/old", "1\n");
    site.assert_refused("create table t as select 2 n", "already holds");
    assert_eq!(site.run("create table t (n int); select * from t"), "1\n");
}

#[test]
fn loading_a_tables_own_file_keeps_its_rows() {
    let site = Site::new("create table t as select 1 n; insert into t values (2)");
    let load = |mode| format!("load data inpath '${{top}}/warehouse/t/000000_0' {mode} into table t; select * from t");
    assert_eq!(site.run(&load("overwrite")), "1\n");
    assert_eq!(site.run(&load("")), "1\n");
}
