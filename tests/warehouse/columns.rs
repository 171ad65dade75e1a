//! After ALTER TABLE changes columns, old values stay in their own column and new ones read back.

use crate::Site;

/// Each format, as a plain table and as a partition with and without CASCADE: the site, the PARTITION clause for an
/// insert, and the end of an ALTER.
fn tables(columns: &str, row: &str) -> impl Iterator<Item = (Site, &'static str, &'static str)> {
    let csv = "row format serde 'org.apache.hadoop.hive.serde2.OpenCSVSerde'";
    let formats = ["stored as textfile", "stored as jsonfile", "stored as orc", "stored as parquet", csv];
    let formats = formats.into_iter().filter(move |format| *format != csv || !columns.contains("struct"));
    let shapes = [
        ("", "", ""),
        ("partitioned by (p int)", "partition (p=1)", ""),
        ("partitioned by (p int)", "partition (p=1)", "cascade"),
    ];
    formats.flat_map(move |format| {
        shapes.map(|(partitioned, partition, cascade)| {
            let script =
                format!("create table t ({columns}) {partitioned} {format}; insert into t {partition} select {row}");
            (Site::new(&script), partition, cascade)
        })
    })
}

#[test]
fn values_stay_in_their_columns() {
    // The change, a row for after it, and then the table's columns and rows.
    let cases = [
        ("add columns (c string)", "'2', 'a2', 'b2', 'c2'", "id, a, b, c", "1 a1 b1 NULL\n2 a2 b2 c2\n"),
        ("change a x string", "'2', 'x2', 'b2'", "id, x, b", "1 a1 b1\n2 x2 b2\n"),
        ("change b x string first", "'x2', '2', 'a2'", "id, a, x", "1 a1 b1\n2 a2 x2\n"),
        ("replace columns (id string, b string)", "'2', 'b2'", "id, b", "1 b1\n2 b2\n"),
        ("replace columns (b string, x string, id string)", "'b2', 'x2', '2'", "id, x, b", "1 a1 b1\n2 x2 b2\n"),
        ("replace columns (id string, x string, a string)", "'2', 'x2', 'a2'", "id, x, a", "1 NULL a1\n2 x2 a2\n"),
    ];
    for (before, partition, cascade) in tables("id string, a string, b string", "'1', 'a1', 'b1'") {
        for (change, row, columns, rows) in cases {
            // A copy has other times on its files.
            let site = before.copy();
            let read = || site.run(&format!("select {columns} from t order by id")).replace('\t', " ");
            site.run(&format!("alter table t {change} {cascade}"));
            assert_eq!(Some(read().trim_end()), rows.lines().next(), "{change}");
            site.run(&format!("insert into t {partition} select {row}"));
            assert_eq!(read(), rows, "{change}");
            assert_eq!(site.warnings("select * from t"), "");
        }
    }
}

#[test]
fn a_name_that_is_used_again_does_not_take_the_old_values() {
    for (site, _, cascade) in tables("a string, b string", "'a1', 'b1'") {
        let changes = ["change a x string", "change b a string", "add columns (b string)"];
        site.run(&changes.map(|change| format!("alter table t {change} {cascade};")).concat());
        assert_eq!(site.run("select x, a, b from t"), "a1\tb1\tNULL\n");
    }
}

#[test]
fn a_structs_fields_keep_their_values_or_the_change_is_refused() {
    for (site, _, cascade) in tables("s struct<a:int, b:int>", "named_struct('a', 1, 'b', 2)") {
        site.run(&format!("alter table t change s s struct<x:int, b:bigint, c:int> {cascade}"));
        assert_eq!(site.run("select s.x, s.b, s.c from t"), "1\t2\tNULL\n");
        let reorder = format!("alter table t change s s struct<b:int, a:int> {cascade}; select s.a, s.b from t");
        match site.run("show create table t").contains("LazySimpleSerDe") {
            true => site.assert_refused(&reorder, "cannot be read as"),
            false => assert_eq!(site.run(&reorder), "1\t2\n"),
        }
    }
}

#[test]
fn a_narrower_type_reports_what_does_not_fit_instead_of_wrapping_it() {
    let site = Site::new(
        "create table t (n bigint) partitioned by (p int); insert into t partition (p=1) values (5000000000);
         alter table t change n n int",
    );
    assert_eq!(site.run("select n from t"), "NULL\n");
    assert!(site.warnings("select n from t").contains("5000000000"));

    site.run("create table s (n string) partitioned by (p int); insert into s partition (p=1) values ('x'), ('1')");
    assert_eq!(site.run("alter table s change n n int; select n from s"), "NULL\n1\n");
    assert!(site.warnings("select n from s").contains("'x'"));
}

#[test]
fn empty_strings_stay_rows_when_their_table_gains_a_column() {
    let site =
        Site::new("create table t (s string); insert into t values (''), ('x'); alter table t add columns (n int)");
    assert_eq!(site.run("select length(s), n from t"), "0\tNULL\n1\tNULL\n");
}

#[test]
fn anothers_delimited_file_stays_positional_so_that_its_declaration_can_be_repaired() {
    let site = Site::new(
        "create table t (a string, b string) row format delimited fields terminated by ','; insert into t values ('a1', 'b1')",
    );
    site.write("f", "b2,a2\n");
    site.run("load data local inpath '${top}/f' into table t; alter table t change b b string first");
    assert_eq!(site.run("select a, b from t"), "a1\tb1\na2\tb2\n");
}

#[test]
fn anothers_file_with_names_follows_a_rename_and_a_repair() {
    for format in ["jsonfile", "orc", "parquet"] {
        let site = Site::new(&format!(
            "create table source stored as {format} as select 1 old, 2 total, 3 extra;
             create external table t (old int, ttoal int) stored as {format} location '${{top}}/warehouse/source';
             alter table t change old new int; alter table t change ttoal total int; alter table t add columns (extra int);
             insert into source values (4, 5, 6)"
        ));
        assert_eq!(site.run("select * from t"), "1\t2\t3\n4\t5\t6\n", "{format}");
    }
}

#[test]
fn an_exchanged_partition_keeps_its_values() {
    let site = Site::new(
        "create table a (x int, y int) partitioned by (p int); insert into a partition (p=1) values (1, 2);
         alter table a change y y int first;
         create table b like a; create table c (y int, x int) partitioned by (p int);
         alter table b exchange partition (p=1) with table a; alter table c exchange partition (p=1) with table b",
    );
    assert_eq!(site.run("select x, y from c"), "1\t2\n");

    site.run(
        "alter table b set tblproperties ('skip.header.line.count'='1'); insert into b partition (p=2) values (4, 3)",
    );
    site.assert_refused("alter table b exchange partition (p=1) with table c", "would read differently");
    assert_eq!(site.run("alter table c exchange partition (p=2) with table b; select x, y from c"), "1\t2\n3\t4\n");
}

#[test]
fn tblproperties_repair_anothers_partitions_but_not_skeps_or_those_with_their_own() {
    let site = Site::new(
        "create table t (a int, b int) partitioned by (p int) row format delimited fields terminated by ',';
         insert into t partition (p=1) values (1, 1); alter table t add partition (p=2) partition (p=3);
         alter table t partition (p=3) set serdeproperties ('field.delim'=':');
         alter table t set tblproperties ('field.delim'='|'); insert into t partition (p=4) values (4, 4)",
    );
    site.write("warehouse/t/p=2/f", "2|2\n");
    site.write("warehouse/t/p=3/f", "3:3\n");
    assert_eq!(site.run("select a + b from t"), "2\n4\n6\n8\n");
}

#[test]
fn sorted_buckets_of_several_ages_join_right() {
    let site = Site::new(
        "create table t (k int, a int) clustered by (k) sorted by (k) into 2 buckets; create table u like t;
         insert into t values (1, 1), (2, 2); insert into u values (1, 0), (2, 0);
         alter table t add columns (b int); insert into t values (1, 3, 3), (2, 4, 4)",
    );
    let join = "set hive.optimize.bucketmapjoin.sortedmerge=true; select sum(t.a), sum(b) from t join u on t.k = u.k";
    assert_eq!(site.run(join), "10\t7\n");
}

#[test]
fn a_structs_fields_are_not_mixed_up_by_a_second_change() {
    for (site, _, cascade) in tables("s struct<a:int, b:int>", "named_struct('a', 1, 'b', 2)") {
        let change = |fields: &str| format!("alter table t change s s struct<{fields}> {cascade}");
        site.run(&change("x:int, b:int"));
        site.assert_refused(&change("b:int, x:int"), "cannot be read as");
        site.run(&change("x:int"));
        site.assert_refused(&change("x:int, c:int"), "cannot be read as");
        assert_eq!(site.run(&format!("{}; select s.x, s.b from t", change("x:int, b:int"))), "1\t2\n");
    }
}

#[test]
fn a_type_under_which_the_table_could_not_be_read_is_refused() {
    for (site, _, cascade) in tables("c int", "20200102") {
        let change = format!("alter table t change c c date {cascade}; select count(c) >= 0 from t");
        match ["OrcSerde", "ParquetHiveSerDe"].iter().any(|serde| site.run("show create table t").contains(serde)) {
            true => site.assert_refused(&change, "cannot be read as date"),
            false => assert_eq!(site.run(&change), "true\n"),
        }
    }
}

#[test]
fn a_wider_type_repairs_anothers_partitions_without_cascade() {
    let site = Site::new(
        "create table t (a int, b int) partitioned by (p int) row format delimited fields terminated by ',';
         alter table t add partition (p=1); alter table t replace columns (a string, b double)",
    );
    site.write("warehouse/t/p=1/f", "A1,2.5\n");
    assert_eq!(site.run("select a, b from t"), "A1\t2.5\n");
}

#[test]
fn anothers_file_gives_its_own_column_of_the_new_name() {
    for format in ["jsonfile", "orc", "parquet"] {
        let site = Site::new(&format!(
            "create table source stored as {format} as select 1 id, 'Kim' name, 'k@x' email;
             create external table t (id int, name string) stored as {format} location '${{top}}/warehouse/source';
             alter table t replace columns (id int, email string)"
        ));
        assert_eq!(site.run("select email from t"), "k@x\n", "{format}");
    }
}

#[test]
fn a_file_of_the_same_name_and_size_does_not_inherit_the_columns_of_the_one_it_replaces() {
    for target in ["directory '${top}/d'", "table same"] {
        let site = Site::new(
            "create external table t (a int, b int) location '${top}/d'; insert into t values (1, 2);
             alter table t change b b int first; create external table same like t location '${top}/d'",
        );
        assert_eq!(site.run(&format!("insert overwrite {target} select 4, 3; select a, b from t")), "3\t4\n");
    }
}

#[test]
fn cascade_shows_a_column_that_format_1_wrote_to_an_older_partition() {
    for statement in [
        "alter table t change b b int cascade",
        "alter table t add columns (c int); alter table t change b b int first cascade",
        "insert into t partition (p=1) select 1, 2 where false",
    ] {
        let site = Site::new(
            "create table t (a int) partitioned by (p int); alter table t add partition (p=1);
             alter table t add columns (b int)",
        );
        site.write("warehouse/t/p=1/000000_0", "1\u{1}2\n");
        let as_format_1 = "
            UPDATE tables SET record = json_remove(record, '$.column_names', '$.store.column_ids');
            UPDATE partitions SET record = json_remove(record, '$.column_ids', '$.generations')";
        rusqlite::Connection::open(site.path("warehouse/.skep/catalog.sqlite"))
            .unwrap()
            .execute_batch(as_format_1)
            .unwrap();
        assert_eq!(site.run(&format!("{statement}; select a, b from t")), "1\t2\n", "{statement}");
    }
}

#[test]
fn a_change_while_the_folder_is_away_forgets_no_file() {
    for (site, _, cascade) in tables("a string, b string", "'a1', 'b1'") {
        std::fs::rename(site.path("warehouse/t"), site.path("away")).unwrap();
        site.run(&format!("alter table t change b x string first {cascade}"));
        std::fs::rename(site.path("away"), site.path("warehouse/t")).unwrap();
        assert_eq!(site.run("select a, x from t"), "a1\tb1\n");
    }
}
