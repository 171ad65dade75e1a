//! `skep tune`.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::{CLICKS, PAGE_JOIN, PAGE_VIEWS, items};
use crate::Home;

/// The candidates for the script's first query, by name.
fn candidates(home: &Home, script: &str) -> BTreeMap<String, Value> {
    home.print(&["tune", "--report", "run.json", "-e", script]);
    let named = |candidate: &Value| (candidate["name"].as_str().unwrap().into(), candidate.clone());
    let report = home.report("run.json");
    let first = items(&report["statements"]).iter().find_map(|statement| statement.get("candidates"));
    items(first.unwrap()).iter().map(named).collect()
}

/// Those that are sure to be tried: combinations depend on the times.
fn techniques(home: &Home, script: &str) -> String {
    Vec::from_iter(candidates(home, script).into_keys().filter(|name| !name.contains('+'))).join(" ")
}

#[test]
fn it_prints_each_candidate_with_its_settings_fastest_first() {
    let home = Home::with_clicks();
    home.write("query.hql", &format!("use default; set mapred.reduce.tasks=2;\n{PAGE_JOIN} where c.id < ${{last}};"));
    let ran = home.run(&["tune", "-S", "-f", "query.hql", "-d", "last=300"]);
    assert_eq!((ran.status, ran.stderr.as_str()), (0, ""));
    let lines = Vec::from_iter(ran.stdout.lines().skip(2));
    let times =
        Vec::from_iter(lines.iter().map(|line| line.split_whitespace().next().unwrap().parse::<f64>().unwrap()));
    assert!(times.len() >= 4 && times.is_sorted(), "{}", ran.stdout);
    assert!(lines.iter().all(|line| line.contains("300 rows, the same") || line.contains("current")), "{}", ran.stdout);
    assert!(lines.iter().any(|line| line.contains("map_join") && line.ends_with(" set hive.auto.convert.join=true;")));
}

#[test]
fn it_tries_only_what_applies() {
    let home = Home::with_clicks();
    assert_eq!(techniques(&home, "select id from pages"), "current");
    assert_eq!(techniques(&home, PAGE_VIEWS), "current no_map_aggregation skew_in_data tuned");
    assert_eq!(techniques(&home, PAGE_JOIN), "current map_join skew_join tuned");
    assert_eq!(
        techniques(&home, &format!("set hive.auto.convert.join=true; {PAGE_JOIN}")),
        "current reduce_join tuned"
    );
    assert!(techniques(&home, &format!("set mapred.reduce.tasks=8; {PAGE_JOIN}")).starts_with("advice"));
    let two_groupings = "select page from clicks group by page union all select id from pages group by id";
    assert!(techniques(&home, two_groupings).contains("parallel"));
}

#[test]
fn rows_agree_as_far_as_the_query_fixes_them() {
    let home = Home::with_clicks();
    let agreement = |select: &str, rest: &str| {
        let script =
            format!("set mapred.reduce.tasks=3; select {select} from pages p join clicks c on p.id = c.page {rest}");
        candidates(&home, &script)["map_join"]["agreement"].clone()
    };
    assert_eq!(
        agreement("p.id % 3, sum(c.id / 7), collect_set(p.id), current_timestamp()", "group by p.id % 3"),
        "same"
    );
    assert_eq!(agreement("c.id", "order by c.id limit 5"), "same");
    assert_eq!(agreement("c.id", "limit 50"), "same_count");
    assert_eq!(agreement("c.id, rand()", "where c.id < 100"), "same_count");
}

fn files_under(path: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| files_under(&entry.unwrap().path())).collect(),
        Err(_) => [(path.into(), fs::read(path).unwrap())].into(),
    }
}

#[test]
fn it_changes_nothing() {
    let home = Home::with_clicks();
    home.print(&[
        "-e",
        &format!("create table t (id int) location '{}'; insert into t values (1)", home.path("t").display()),
    ]);
    let state = || (["t", "pages"].map(|table| files_under(&home.path(table))), home.print(&["-e", "show tables"]));
    let before = state();
    let script = "insert overwrite table t select id from clicks; create table copy as select * from pages;
        from pages insert overwrite directory 'out' select id insert into t select count(*);
        drop table users; truncate table t; load data inpath 'pages/part' into table t; dfs -rm -r pages; !touch out;
        create temporary table few as select id from pages where id < 3; select * from few";
    let ran = home.run(&["tune", "-S", "-e", script]);
    assert_eq!((ran.status, ran.stderr.matches("skep tune changes nothing").count()), (0, 5), "{}", ran.stderr);
    for rows in [CLICKS, 1000, 1001, 3] {
        assert!(ran.stdout.contains(&format!(" {rows} rows")), "{}", ran.stdout);
    }
    assert!(state() == before && !home.path("out").exists());
}

#[test]
fn a_bad_query_fails_as_usual() {
    let ran = Home::new().run(&["tune", "-e", "select * from nowhere"]);
    assert_eq!((ran.status, ran.stdout.as_str()), (17, ""));
}
