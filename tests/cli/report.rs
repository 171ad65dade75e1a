use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use nix::sys::signal::{Signal, kill};
use nix::unistd::Pid;
use serde_json::Value;

use crate::{ENDLESS, Home};

/// As in `daily.hql:3 failed`.
fn outline(statements: &Value) -> Vec<String> {
    let line = |one: &Value| format!("{}:{} {}", one["file"], one["line"], one["status"]).replace('"', "");
    statements.as_array().unwrap().iter().map(line).collect()
}

#[test]
fn every_statement_is_listed_with_its_place_and_its_end() {
    let home = Home::with_numbers();
    home.write("first.hql", "set a=1;");
    home.write("part.hql", "-- a comment\n!true; select '${day}';");
    home.write("daily.hql", "dfs -ls n.txt;\nsource part.hql;\n\nselect\n  `<y>` from n;\ndrop table n;");
    assert_eq!(home.run(&["-i", "first.hql", "-f", "daily.hql", "--report", "run.json"]).status, 64);

    let report = home.report("run.json");
    let succeeded = ["first.hql:1", "daily.hql:1", "daily.hql:2", "part.hql:2", "part.hql:2"];
    assert_eq!(outline(&report["statements"])[..5], succeeded.map(|place| format!("{place} succeeded")));
    assert_eq!(outline(&report["statements"])[5..], ["daily.hql:4 failed"]);
    assert_eq!((&report["status"], &report["exit_status"]), (&"failed".into(), &64.into()));
    assert!(report["statements"][4]["warnings"][0].as_str().unwrap().contains("`${day}` is not defined"));
    assert!(report["statements"][5]["error"].as_str().unwrap().starts_with("unknown column `<y>`"));
    assert_eq!((&report["not_run"][0]["line"], &report["not_run"][0]["text"]), (&6.into(), &"drop table n".into()));

    home.run(&["-f", "daily.hql", "--report", "run.html"]);
    let page = fs::read_to_string(home.path("run.html")).unwrap();
    for part in ["The run failed", "daily.hql:4", "unknown column `&#60;y&#62;`", "is not defined", "drop table n"] {
        assert!(page.contains(part), "{part}");
    }
}

#[test]
fn an_ignored_error_fails_the_report_and_keeps_earlier_jobs_and_retries() {
    let home = Home::with_numbers();
    let script = "set hive.cli.errors.ignore=true; set mapreduce.reduce.maxattempts=3; set mapreduce.job.reduces=1;
        select transform(c) using 'false' from (select count(*) c from (select x from n group by x) a) b; select 1";
    assert_eq!(home.run(&["-e", script, "--report", "run.json"]).status, 0);
    let report = home.report("run.json");
    let failed = &report["statements"][3];
    assert_eq!(
        [&report["status"], &failed["status"], &report["statements"][4]["status"]],
        ["failed", "failed", "succeeded"]
    );
    assert_eq!(failed["jobs"][0]["counters"]["MAP_INPUT_RECORDS"], 2000);
    assert_eq!((&failed["retries"], &failed["failed_attempts"][1]["attempt"]), (&2.into(), &2.into()));
}

#[test]
fn the_jobs_that_skep_runs_of_its_own_accord_are_included() {
    let home = Home::with_numbers();
    let script = "analyze table n compute statistics for columns;
        create table b (x int) clustered by (x) into 2 buckets; load data local inpath 'n.txt' into table b;
        set hive.merge.mapredfiles=true; set mapreduce.job.reduces=3; create table m as select x from n group by x";
    home.print(&["-e", script, "--report", "run.json"]);
    let report = home.report("run.json");
    let statements = &report["statements"];
    let [count, figures, ..] = &statements[0]["jobs"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!([&count["id"], &figures["id"]], [1, 2]);
    assert!(figures["started"].as_f64() > count["seconds"].as_f64());
    assert_eq!(statements[2]["jobs"][0]["counters"]["MAP_INPUT_RECORDS"], 2000);
    assert_eq!(statements[5]["local_tasks"][0]["name"], "merge small files");
    assert_eq!(report["status"], "succeeded");
}

#[test]
fn a_run_that_never_starts_replaces_the_last_report() {
    let home = Home::new();
    for (flags, cause) in [
        (&["-f", "missing.hql"][..], "cannot read the script"),
        (&["-D", "hive.map.aggr=maybe"], "maybe"),
        (&["--no-such-flag"], "--no-such-flag"),
        (&["job", "wordcount", "missing", "out"], "missing"),
    ] {
        home.print(&["-e", "select 1", "--report", "run.json"]);
        let status = home.run(&[flags, &["--report", "run.json"]].concat()).status;
        let report = home.report("run.json");
        assert_eq!((&report["status"], &report["exit_status"]), (&"failed".into(), &status.into()));
        assert!(report["error"].as_str().or(report["statements"][0]["error"].as_str()).unwrap().contains(cause));
    }
    home.print(&["-e", "", "--report", "run.html"]);
    assert!(fs::read_to_string(home.path("run.html")).unwrap().contains("0 statements in 0.0 ms"));
}

#[test]
fn a_signal_leaves_a_report_that_says_so() {
    let home = Home::with_numbers();
    for (signal, more, status) in [
        (Signal::SIGINT, ENDLESS, "cancelled"),
        (Signal::SIGTERM, "", "cancelled"),
        (Signal::SIGKILL, ENDLESS, "running"),
    ] {
        let mut child = home.command(&["--report", "run.json"]).stdin(Stdio::piped()).spawn().unwrap();
        let mut input = child.stdin.take().unwrap();
        writeln!(input, "select 1;\n{more};").unwrap();
        let mut messages = BufReader::new(child.stderr.take().unwrap()).lines().map(Result::unwrap);
        assert!(messages.any(|line| line.contains(if more.is_empty() { "Time taken" } else { "rows/s" })));
        kill(Pid::from_raw(child.id() as i32), signal).unwrap();
        child.wait().unwrap();

        let report = home.report("run.json");
        assert_eq!(report["status"], status);
        if signal == Signal::SIGINT {
            assert_eq!(outline(&report["statements"]), ["stdin:1 succeeded", "stdin:2 cancelled"]);
        }
    }
}
