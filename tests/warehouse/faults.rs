//! Whole or nothing: each statement is run with its first file operation failing, then its second, and so on.

use std::fs;
use std::sync::Arc;

use mr_storage::{Fault, FaultyStorage, LocalDisk};

use crate::Site;

const TABLES: &str = "
    create table plain (n int);
    insert into plain values (1), (2);
    insert into plain values (3);
    create table days (n int) partitioned by (day int);
    insert into days partition (day) values (10, 1), (20, 2);
    create table buckets (n int) clustered by (n) into 3 buckets;
    insert overwrite directory '${top}/out' select 7;
    create database other;
    create table other.t as select 5 n;";

/// All that a later session, or another tool after it, can see.
fn state(site: &Site) -> String {
    let mut session = site.session();
    let mut state = String::new();
    for database in session.print("show databases").unwrap().lines() {
        for table in session.print(&format!("show tables in {database}")).unwrap().lines() {
            let partitions = session.print(&format!("show partitions {database}.{table}")).unwrap_or_default();
            let rows = session.print(&format!("select * from {database}.{table}")).unwrap();
            state += &format!("{database}.{table}\n{partitions}{rows}");
        }
    }
    for file in site.files("") {
        let name = file.split('/').filter(|name| !name.starts_with(".skep-loaded")).collect::<Vec<_>>().join("/");
        state += &format!("{name}: {:?}\n", fs::read_to_string(site.path(&file)).unwrap());
    }
    // The sites are copies, so their files' times are not those that skep noted.
    state + &format!("{:?}", site.trash())
}

fn assert_whole_or_nothing(statement: &str) {
    let before = Site::new(TABLES);
    before.write("in/a.txt", "40\n");
    before.write("in/b.txt", "41\n");
    let attempt = |fault| {
        let (site, storage) = (before.copy(), Arc::new(FaultyStorage::new(Arc::new(LocalDisk), fault)));
        let outcome = site.session_on(storage.clone()).print(statement);
        let state = state(&site);
        assert!(site.litter().is_empty(), "{fault:?} left {:?}", site.litter());
        (outcome, state, storage.operations())
    };
    let (old, (outcome, new, operations)) = (state(&before), attempt(Fault::Never));
    outcome.unwrap();
    assert_ne!(old, new);
    for fault in (0..operations).flat_map(|number| [Fault::From(number), Fault::Once(number)]) {
        let (outcome, state, _) = attempt(fault);
        let is_committed =
            outcome.as_ref().err().is_none_or(|failure| failure.error.message().contains("is committed"));
        assert_eq!(state, *if is_committed { &new } else { &old }, "{fault:?} gave {outcome:?}");
    }
}

macro_rules! statements {
    ($($name:ident: $statement:literal,)+) => {
        $(#[test] fn $name() { assert_whole_or_nothing($statement) })+
    };
}

statements! {
    overwrite_what_is_read: "insert overwrite table plain select sum(n) from plain",
    multi_insert: "from (select 9 n) s
        insert overwrite table days partition (day) select n, 3
        insert into buckets select n
        insert overwrite directory '${top}/out' select n",
    dynamic_overwrite: "insert overwrite table days partition (day) values (21, 2), (30, 3)",
    directory: "insert overwrite directory '${top}/out' select 8",
    create_table_as: "create table made as select 1 n",
    load_by_moving: "load data inpath '${top}/in' overwrite into table plain",
    load_by_copying: "load data local inpath '${top}/in/a.txt' into table days partition (day=4)",
    load_by_rewriting: "load data inpath '${top}/in' overwrite into table buckets",
    rename_table: "alter table days rename to other.days",
    rename_partition: "alter table days partition (day=1) rename to partition (day=5)",
    drop_partitions: "alter table days drop partition (day > 0)",
    truncate: "truncate table days",
    drop_table: "drop table days",
    drop_database: "drop database other cascade",
}

#[test]
fn temporary_tables_go_with_their_session_even_if_it_cannot_tidy_up() {
    let site = Site::new("");
    let script = "create temporary table t as select 1 n; select * from t";
    let counter = Arc::new(FaultyStorage::new(Arc::new(LocalDisk), Fault::Never));
    assert_eq!(site.session_on(counter.clone()).print(script).unwrap(), "1\n");
    assert!(site.litter().is_empty());

    let dying = FaultyStorage::new(Arc::new(LocalDisk), Fault::From(counter.operations() - 1));
    site.session_on(Arc::new(dying)).print(script).unwrap();
    assert!(!site.litter().is_empty());
    assert_eq!(site.run("show tables"), "");
    assert!(site.litter().is_empty());
}
