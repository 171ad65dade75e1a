//! EXPLAIN ANALYZE and the report's page. `scripts/check_report.py` looks at the page in a browser.

use std::fs;

use serde_json::Value;

use super::{CLICKS, EIGHT_REDUCERS, PAGE_JOIN, counter, items};
use crate::Home;

#[test]
fn explain_analyze_shows_the_plan_with_bars_and_advice() {
    let ran = Home::with_clicks().run(&["-e", &format!("{EIGHT_REDUCERS} explain analyze {PAGE_JOIN}")]);
    for part in ["Job 1: join", "shuffled from c: 40000 rows", "c.page=7 (4", "spilled: nothing", "Advice on job 1"] {
        assert!(ran.stdout.contains(part), "no `{part}` in {}", ran.stdout);
    }
    let bars = ran.stdout.lines().filter(|line| line.contains('█')).map(|line| line.matches('█').count());
    let (long, short): (Vec<_>, Vec<_>) = bars.partition(|&length| length > 10);
    assert_eq!((long, short.len()), (vec![40], 7));
    assert!(!ran.stderr.contains("Advice"));
}

#[test]
fn explain_analyze_shows_a_choice_made_at_run_time() {
    let query = "select c.id from clicks c left join (select page from clicks group by page) g on c.page = g.page";
    let home = Home::with_clicks();
    let plan = |verb: &str| home.print(&["-e", &format!("set hive.auto.convert.join=true; {verb} {query}")]);
    assert!(!plan("explain").contains("Job 2: map join"));
    assert!(plan("explain analyze").contains("Job 2: map join"));
}

#[test]
fn explain_analyze_runs_an_insert_but_leaves_nothing() {
    let home = Home::with_clicks();
    home.print(&["-e", "create table t (id int) partitioned by (ds int) clustered by (id) into 2 buckets"]);
    for statement in [
        "insert into t partition (ds=1) select id from clicks",
        "from clicks insert overwrite directory 'out' select id insert into t partition (ds=2) select id",
        "create table copy as select id from clicks",
    ] {
        let plan = home.print(&["-e", &format!("explain formatted analyze {statement}")]);
        let plan: Value = serde_json::from_str(&plan).unwrap();
        assert_eq!(counter(&items(&plan["jobs"])[0], "MAP_INPUT_RECORDS"), CLICKS);
    }
    assert_eq!(home.print(&["-e", "show partitions t; show tables"]), "clicks\npages\nt\nusers\n");
    assert!(!home.path("out").exists());
    assert_eq!(fs::read_dir(home.path("tmp")).unwrap().count(), 0);
}

#[test]
fn the_page_shows_queries_and_keys_as_text() {
    let home = Home::with_clicks();
    let query = "select if(page = 7, '<em>\"', page) `<s>`, count(distinct id) from clicks \
                 group by if(page = 7, '<em>\"', page)";
    for verb in [&["--report", "run.html"][..], &["tune", "--report", "run.html"]] {
        home.print(&[verb, &["-e", &format!("{EIGHT_REDUCERS} {query}")]].concat());
        let page = fs::read_to_string(home.path("run.html")).unwrap();
        assert!(page.contains("=&#60;em&#62;&#34;, with about"), "the hot key is in the advice");
        assert_eq!(page.contains("Candidates"), verb[0] == "tune");
        ["<em>", "<s>", "<script", "src=", "url("].iter().for_each(|part| assert!(!page.contains(part), "{part}"));
    }
}

#[test]
fn a_dimension_or_a_scalar_subquery_prunes_partitions() {
    let home = Home::with_clicks();
    let tables = "set hive.exec.dynamic.partition.mode=nonstrict;
        create table days (day date, is_holiday boolean);
        insert into days values ('2020-01-01', false), ('2020-01-02', true), ('2020-01-03', true), (null, true);
        create table sales (price int) partitioned by (day date);
        insert into sales partition (day)
        values (1, '2020-01-01'), (2, '2020-01-02'), (4, '2020-01-03'), (8, null), (16, '2020-01-04')";
    home.print(&["-e", tables]);
    for (rest, partitions, total) in [
        ("join days d on s.day = d.day where is_holiday", 2, 6),
        ("where day in (select day from days where is_holiday)", 2, 6),
        ("where day = (select max(day) from days)", 1, 4),
        ("join days d on s.day <=> d.day where is_holiday", 5, 14),
        ("left join days d on s.day = d.day and is_holiday", 5, 31),
    ] {
        for chooser in ["hive.cbo.enable=false", "hive.cbo.enable=true"] {
            let print =
                |verb| home.print(&["-D", chooser, "-e", &format!("{verb} select sum(price) from sales s {rest}")]);
            let plan = print("explain analyze");
            assert!(plan.contains(&format!("Map sales s ({partitions} of 5 partitions")), "{plan}");
            assert_eq!(print(""), format!("{total}\n"));
        }
    }
}
