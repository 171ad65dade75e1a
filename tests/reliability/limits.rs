//! Statements as large as programs write them run, and past each limit comes an error that names it.
//!
//! Nothing is timed. The sizes are such that work which grew much faster than the statement would not finish.

use std::fs::{self, File};
use std::process::Command;

use crate::{Site, repeated};

const WIDE: usize = 5000;

fn with_three_rows() -> Site {
    Site::new("create table t (a int, s string); insert into t values (1, 'x'), (2, 'y'), (3, 'z')")
}

#[test]
fn long_conditions_run() {
    let mut site = with_three_rows();
    let mut count =
        |condition: String| site.run(&format!("select count(*) from t join t u using (s) where {condition}"));
    assert_eq!(count(format!("t.a + 9997 in ({})", repeated("#", ", ", 10_000))), "2");
    assert_eq!(count(format!("(t.a, s) in ({})", repeated("(#, 'y')", ", ", 1000))), "1");
    assert_eq!(count(repeated("t.a + 998 = #", " or ", 1000)), "1");
    assert_eq!(count(repeated("t.a = # and u.a < 2 * #", " or ", 1000)), "3");
    assert_eq!(count(repeated("t.a + 997 <> #", " and ", 1000)), "1");
    assert_eq!(count(format!("case t.a {} end = 4", repeated("when # then 2 * #", " ", 1000))), "1");
}

#[test]
fn a_thousand_branches_run() {
    let mut site = with_three_rows();
    let mut count = |operator| {
        let branches = repeated("select a + # as n from t", operator, 1000);
        site.run(&format!("select count(*), max(n) from ({branches}) u"))
    };
    assert_eq!(count(" union all "), "3000\t1002");
    assert_eq!(count(" union "), "1002\t1002");
}

#[test]
fn five_thousand_columns_are_stored_grouped_joined_and_sorted() {
    let mut site = with_three_rows();
    let (columns, zeros) = (repeated("c#", ", ", WIDE), repeated("0", "\t", WIDE));
    site.run(&format!("create table wide as select {} from t", repeated("a div 3 * # as c#", ", ", WIDE)));
    assert_eq!(site.run(&format!("select {} from wide", repeated("sum(c#)", ", ", WIDE))), repeated("#", "\t", WIDE));
    let grouped = format!("select count(*), {columns} from wide group by {columns} order by {columns} limit 1");
    assert_eq!(site.run(&grouped), format!("2\t{zeros}"));
    let filter = repeated("x.c# < 1", " and ", WIDE);
    assert_eq!(site.run(&format!("select distinct y.* from wide x join wide y on x.c1 = y.c1 where {filter}")), zeros);
}

#[test]
fn fifty_joins_run_under_each_strategy() {
    let mut site = with_three_rows();
    for settings in ["set hive.auto.convert.join=false", "set hive.auto.convert.join=true"] {
        for join in ["join t u# on u#.a = t.a", "left join t u# on u#.a + # = t.a + #", "full join t u# on u#.s = t.s"]
        {
            let query = format!("select count(*), sum(u49.a) from t {}", repeated(join, " ", 50));
            assert_eq!(site.run(&format!("{settings}; {query}")), "3\t6", "{join}");
        }
    }
}

#[test]
fn nesting_runs_up_to_its_limit_and_never_doubles_the_work() {
    let mut site = with_three_rows();
    for (open, core, close, expected) in [
        ("select a + a - a as a from (", "select a from t where a > 2", ") x where a > 1", "3"),
        ("select a from t where a in (", "select 3", ")", "3"),
        ("select max(a) as a from (", "select a from t", ") x", "3"),
    ] {
        let nested = |depth| format!("{}{core}{}", open.repeat(depth), close.repeat(depth));
        assert_eq!(site.run(&nested(90)), expected, "{open}");
        site.assert_refused(&nested(10_000), "nests more than 200");
    }
    for (open, close, expected) in [("nullif(", ", 5)", "3"), ("if(a > 0, ", ", 0)", "3"), ("coalesce(", ", 0)", "3")] {
        let nested = |depth| format!("select max({}a{}) from t", open.repeat(depth), close.repeat(depth));
        assert_eq!(site.run(&nested(90)), expected, "{open}");
        site.assert_refused(&nested(10_000), "nests more than 200");
    }
    assert_eq!(site.run(&format!("select max({}) from t", repeated("a", " + ", 1000))), "3000");
    site.assert_refused(&format!("select {} from t", repeated("a", " + ", 2000)), "levels deep");
}

#[test]
fn an_operand_that_is_copied_at_each_level_is_refused_before_memory_runs_out() {
    let mut site = with_three_rows();
    for (open, core, close) in [("(", "a > 1", " between false and true)"), ("nullif(", "s", ", 1)")] {
        let query = format!("select {}{core}{} from t", open.repeat(90), close.repeat(90));
        site.assert_refused(&query, "more than 4000000 columns and expressions");
    }
}

#[test]
fn the_highest_plan_runs_and_a_higher_one_is_refused() {
    let mut site = with_three_rows();
    let chain = |length: usize| {
        let ctes = (0..length).map(|n| format!(", c{} as (select a + 1 as a from c{n})", n + 1)).collect::<String>();
        format!("with c0 as (select a from t){ctes} select max(a) from c{length}")
    };
    assert_eq!(site.run(&chain(900)), "903");
    site.assert_refused(&chain(1500), "more than 1000 steps in a row");
}

#[test]
fn a_long_chain_of_filters_runs() {
    let link = |n| format!(", c{} as (select a + 1 as a from c{n} where a > {n} + 1)", n + 1);
    let query =
        format!("with c0 as (select a from t){} select sum(a) from c480", String::from_iter((0..480).map(link)));
    assert_eq!(with_three_rows().run(&query), "965");
}

#[test]
fn a_function_cannot_make_a_huge_value() {
    let mut site = with_three_rows();
    assert_eq!(site.run("select length(repeat('ab', a * 8 * 1024 * 1024)) from t where a = 1"), "16777216");
    for call in ["repeat(s, #)", "space(#)", "lpad(s, #, '.')", "rpad(s, #, '.')"] {
        for count in ["2000000000", "a * 700000000"] {
            site.assert_refused(&format!("select {} from t", call.replace('#', count)), "more than 16 MiB");
        }
    }
    let many_copies =
        format!("select concat({}) from (select space(a * 16777216) s from t where a = 1) x", repeated("s", ", ", 17));
    site.assert_refused(&many_copies, "longer than 256 MiB");
    site.assert_refused("select replace(space(100000), ' ', repeat(s, 100000)) from t", "more than 16 MiB");
    site.assert_refused("select regexp_replace(space(100000), ' ', repeat(s, 100000)) from t", "more than 16 MiB");
}

#[test]
fn grouping_sets_and_buckets_are_bounded() {
    let mut site = with_three_rows();
    let cube = |keys| format!("select 1 from t group by {} with cube", repeated("a + #", ", ", keys));
    assert_eq!(site.run(&cube(8)).lines().count(), 3 * 255 + 1);
    site.assert_refused(&cube(13), "12");
    site.assert_refused(&format!("select 1 from t group by {} with rollup", repeated("a + #", ", ", 65)), "64");
    site.assert_refused("create table b (a int) clustered by (a) into 65537 buckets", "65536");
}

#[test]
fn a_long_line_is_read_and_an_endless_one_refused() {
    let mut site = Site::new("create external table lines (text string) location '${top}/lines'");
    fs::create_dir_all(site.top.path().join("lines")).unwrap();
    let file = File::create(site.top.path().join("lines/zeros")).unwrap();
    file.set_len(5 << 20).unwrap();
    assert_eq!(site.run("select octet_length(text) from lines"), (5 << 20).to_string());
    file.set_len(300 << 20).unwrap();
    site.assert_refused("set skep.threads=1; select count(text) from lines", "longer than 256 M");
}

#[test]
fn two_thousand_partitions_need_few_open_files() {
    let mut site = Site::new("create table days (n int) partitioned by (day int)");
    let insert = "insert into days partition (day)
        select n, n % 2000 from (select posexplode(split(space(5999), ' ')) as (n, blank)) numbers";
    site.assert_refused(insert, "1000");

    let script = format!(
        "set hive.exec.dynamic.partition.mode=nonstrict; set hive.exec.max.dynamic.partitions=2000; {insert};
        select count(*), count(distinct day) from days"
    );
    let mut command = Command::new("sh");
    command.env_remove("HADOOP_CONF_DIR").env_remove("HIVE_CONF_DIR").env_remove("HIVE_OPTS");
    command.args(["-c", r#"ulimit -n 256 && exec "$@""#, "sh", env!("CARGO_BIN_EXE_skep"), "-S", "-i", "/dev/null"]);
    command.args(["-D", "hive.metastore.warehouse.dir=warehouse", "-e", &script]).current_dir(&site.top);
    let output = command.output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "6000\t2000\n", "{}", String::from_utf8_lossy(&output.stderr));
}
