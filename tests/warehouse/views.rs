//! Views in later sessions, and those that format 1 stored.

use crate::Site;

const VIEWS: &str = "
    create table orders (id int, shop int) stored as orc;
    create table shops (shop int, city string) stored as orc;
    insert into orders values (1, 10), (1, 10);
    insert into shops values (10, 'Oslo');
    create view cities as select o.*, s.city from orders o join shops s on o.shop = s.shop;
    create view labelled (a, b, origin) as select *, 'web' from orders;
    create view once as select distinct * from orders;";
const ADD_COLUMN: &str = "alter table orders add columns (city string); insert into orders values (1, 10, 'Rome')";
const READ: &str = "select distinct * from cities; select distinct * from labelled; select * from once";
const ROWS: &str = "1\t10\tOslo\n1\t10\tweb\n1\t10\n";

/// Leaves each view only its text and its database.
fn as_format_1(site: &Site) -> rusqlite::Connection {
    let catalog = rusqlite::Connection::open(site.path("warehouse/.skep/catalog.sqlite")).unwrap();
    let strip = "UPDATE tables SET record = json_remove(record, '$.view.sources', '$.view.dialect', '$.view.macros')";
    catalog.execute(strip, []).unwrap();
    catalog
}

#[test]
fn a_later_session_needs_neither_the_macros_nor_the_settings() {
    let site = Site::new(
        "set hive.compat=latest;
         create temporary macro part(x int, whole struct<n:int>) x / whole.n;
         reset hive.compat;
         create temporary macro quarter_of(x int) part(x, named_struct('n', 4));
         create view v as select quarter_of(1) exact, 1 / 4 plain",
    );
    assert_eq!(site.run("set hive.compat=latest; select * from v"), "0.25000000000\t0.25\n");
    site.assert_refused("select quarter_of(1) from v", "no function `quarter_of`");
}

#[test]
fn show_create_table_makes_the_same_view_after_its_table_has_changed() {
    let site = Site::new(VIEWS);
    site.run("drop table orders; create table orders as select 'Rome' city, 10 shop, 1 id; create database other");
    for view in ["cities", "labelled", "once"] {
        let statement = site.run(&format!("use other; show create table default.{view}"));
        site.run(&format!("drop view {view}; use other; {statement}"));
    }
    assert_eq!(site.run(READ), ROWS);
}

#[test]
fn a_view_of_format_1_finds_its_columns_among_added_ones() {
    let site = Site::new(VIEWS);
    site.run(ADD_COLUMN);
    as_format_1(&site);
    assert_eq!(site.run(READ), ROWS);
}

#[test]
fn a_view_of_format_1_takes_its_readers_macros_through_a_newer_view() {
    let with_macro = |sql: &str| format!("create temporary macro two() 2; {sql}");
    let site = Site::new(&with_macro("create view old as select two() n"));
    as_format_1(&site);
    assert_eq!(site.run(&with_macro("create view new as select n + 1 m from old; select * from new")), "3\n");
}

#[test]
fn a_view_of_format_1_is_fixed_by_the_first_change_to_the_catalog() {
    let site = Site::new(VIEWS);
    as_format_1(&site).pragma_update(None, "user_version", 1).unwrap();
    site.run(ADD_COLUMN);
    site.run("alter table orders change city city string first; alter table orders change id number int after shop");
    assert_eq!(site.run(READ), ROWS);
}

#[test]
fn a_view_of_format_1_goes_by_name_in_a_table_that_is_renamed_into_place() {
    let site = Site::new(
        "create table t (a int, b int); create view v as select a from t;
         create table next (b int, a int); insert into next values (2, 1)",
    );
    let catalog = as_format_1(&site);
    catalog
        .execute_batch("UPDATE tables SET record = json_remove(record, '$.identity'); PRAGMA user_version = 1")
        .unwrap();
    assert_eq!(site.run("drop table t; alter table next rename to t; select * from v"), "1\n");
    assert_eq!(
        site.run("create view w as select a from t; alter table t change a c int first; select * from w"),
        "1\n"
    );
}
