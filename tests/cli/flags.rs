use std::fs;

use crate::{Home, Ran};

#[test]
fn results_go_to_stdout_and_messages_to_stderr() {
    let ran = Home::with_numbers().run(&["-e", "select x % 2, count(*) from n group by x % 2"]);
    assert_eq!(ran.stdout, "0\t1000\n1\t1000\n");
    let messages: Vec<_> = ran.stderr.lines().filter(|line| !line.contains("rows/s")).collect();
    let [job, "OK", time] = messages[..] else { panic!("{ran:?}") };
    assert!(job.starts_with("Job 1 (group by): 1 map, 1 reducer, 2000 rows in, 2 out"), "{job}");
    assert!(time.starts_with("Time taken: ") && time.ends_with(" seconds, Fetched: 2 row(s)"), "{time}");
}

#[test]
fn silence_keeps_only_warnings() {
    let home = Home::new();
    assert_eq!(home.run(&["-S", "-e", "select 1"]).stderr, "");
    let ran = home.run(&["-S", "--hiveconf", "hive.map.agr=true", "-e", "select 1"]);
    assert_eq!(ran.stderr, "WARNING: unknown setting `hive.map.agr` has no effect; did you mean `hive.map.aggr`?\n");
}

#[test]
fn variables_come_from_flags_with_one_dash_or_two() {
    let flags = "-hiveconf a=1 --hiveconf b=x=y -hivevar c=3 -d d=4 --define e=5 -define f= -S -e".split(' ');
    let query = "-- a comment\nselect '${hiveconf:a} ${hiveconf:b} ${c} ${hivevar:d} ${e} [${f}] ${env:G} ${a}'";
    let ran = Ran::from(Home::new().command(&Vec::from_iter(flags)).arg(query).env("G", "7").output().unwrap());
    assert_eq!(ran.stdout, "1 x=y 3 4 5 [] 7 ${a}\n");
}

#[test]
fn an_undefined_variable_gets_a_warning() {
    let warnings = |query| Home::new().run(&["-S", "-d", "a=1", "-e", query]).stderr;
    let expected =
        "WARNING: `${hiveconf:day}` is not defined, so it stays as it is; define it with `--hiveconf day=…`\n";
    assert_eq!(warnings("select '${a} ${hiveconf:day}', '${hiveconf:day}'"), expected);
    assert_eq!(warnings("select regexp_replace('x', '(?<b>x)', '${b}') -- ${c}\n, '${1,2}'"), "");
    assert_eq!(warnings("set hive.variable.substitute=false; select '${b}'"), "");
}

#[test]
fn common_slips_get_a_hint() {
    let home = Home::new();
    assert!(home.run(&["daily.hql"]).stderr.contains("put -f before it"));
    home.print(&["-e", "create database ods; create table ods.orders (id int)"]);
    for statement in ["select * from Orders", "describe `orders`"] {
        assert!(home.run(&["-e", statement]).stderr.contains("did you mean `ods.orders`?"), "{statement}");
    }
}

#[test]
fn the_files_of_jobs_conf_are_built_in_and_give_way_to_real_ones() {
    let home = Home::new();
    let script = "source jobs/conf/skew_in_data.hql; set hive.groupby.skewindata; set hive.auto.convert.join";
    let print = || home.print(&["-i", "jobs/conf/tuned.hql", "-e", script]);
    assert_eq!(print(), "hive.groupby.skewindata=true\nhive.auto.convert.join=true\n");
    home.write("jobs/conf/tuned.hql", "");
    assert_eq!(print(), "hive.groupby.skewindata=true\nhive.auto.convert.join=false\n");

    let ran = home.run(&["-i", "jobs/conf/fast.hql", "-e", script]);
    assert!(ran.status == 3 && ran.stderr.contains("map_join.hql, "), "{ran:?}");
}

#[test]
fn logs_come_only_when_asked_for() {
    let home = Home::with_numbers();
    let logs =
        |level| Ran::from(home.command(&["-S", "-e", "from n select max(x)"]).env("SKEP_LOG", level).output().unwrap());
    assert!(logs("debug").stderr.contains("\"MAP_INPUT_RECORDS\": 2000"));
    assert_eq!(logs("warn").stderr, "");
}

#[test]
fn tables_last_but_temporary_ones_do_not() {
    let home = Home::new();
    home.print(&["-e", "create database ods; use ods; create table t as select 7 x; create temporary table u (y int)"]);
    let elsewhere =
        home.command(&["--database", "ods", "-e", "show tables; select * from t"]).current_dir("/").output();
    assert_eq!(Ran::from(elsewhere.unwrap()).stdout, "t\n7\n");
    assert_eq!(home.print(&["--hiveconf", "hive.metastore.warehouse.dir=other", "-e", "show databases"]), "default\n");
}

#[test]
fn hiverc_runs_unless_there_are_init_files() {
    let home = Home::new();
    home.write(".hiverc", "set hivevar:who=rc;");
    home.write("one.hql", "set hivevar:one=1;");
    home.write("two.hql", "\u{feff}set hivevar:two=${one}2\r\n");
    let query = "select '${who} ${two}'";
    assert_eq!(home.print(&["-e", query]), "rc ${two}\n");
    assert_eq!(home.print(&["-i", "one.hql", "-i", "two.hql", "-e", query]), "${who} 12\n");
}

#[test]
fn flags_override_hive_site_and_reset_goes_back_to_both() {
    let home = Home::new();
    let property = |name, value| format!("<property><name>{name}</name><value>{value}</value></property>");
    let properties = [property("a", "x &amp; y"), property("b", "${a}!"), property("c", "site")].concat();
    home.write("conf/hive-site.xml", &format!("<?xml version=\"1.0\"?><configuration>{properties}</configuration>"));
    let script = "set b=0; set c=0; reset; set b; set c";
    assert_eq!(home.print(&["--config", "conf", "--hiveconf", "c=flag", "-e", script]), "b=x & y!\nc=flag\n");

    home.write("conf/hive-site.xml", "<configuration>");
    let ran = home.run(&["--config", "conf", "-e", script]);
    assert!(ran.status == 1 && ran.stderr.starts_with("FAILED: conf/hive-site.xml: "), "{ran:?}");
}

#[test]
fn no_secret_is_echoed_listed_quoted_or_reported() {
    let home = Home::new();
    let script = "set fs.s3a.secret.key=hunter2; set; set -v; select length('${password}'); select nothing";
    let ran = home.run(&["-v", "-d", "password=hunter2", "--report", "run.json", "-e", script]);
    assert!(ran.stdout.starts_with("set fs.s3a.secret.key=********\nset\nfs.s3a.secret.key=********\n"), "{ran:?}");
    assert!(ran.stderr.contains("select nothing"));
    assert!(![ran.stdout, ran.stderr, home.report("run.json").to_string()].concat().contains("hunter2"));
}

#[test]
fn the_report_keeps_the_jobs_of_each_statement_even_if_a_later_one_fails() {
    let home = Home::with_numbers();
    let script = "set mapreduce.job.reduces=3; create table t as select x % 10 k from n group by x % 10; show tables;
        select /*+ MAPJOIN(t) */ x from n join t on x = k; select nothing";
    assert_eq!(home.run(&["--report", "run.json", "-e", script]).status, 64);

    let report = home.report("run.json");
    let [_, grouping, _, map_join, _] = &report["statements"].as_array().unwrap()[..] else { panic!("{report}") };
    let job = &grouping["jobs"][0];
    assert_eq!((&job["id"], &job["map_tasks"][0]["input_rows"]), (&1.into(), &2000.into()));
    assert_eq!(job["counters"]["SPILLED_RECORDS"], 0);
    assert_eq!(job["reduce_tasks"].as_array().unwrap().len(), 3);
    assert_eq!(map_join["jobs"].as_array().unwrap().len(), 1);
}

#[test]
fn a_classic_job_takes_settings_and_writes_a_report() {
    let home = Home::new();
    home.write("books/one.txt", "to be or\nnot to be\n");
    home.print(&["job", "wordcount", "-D", "mapreduce.job.reduces=1", "books", "counts", "--report", "job.json"]);
    assert_eq!(fs::read_to_string(home.path("counts/part-r-00000")).unwrap(), "be\t2\nnot\t1\nor\t1\nto\t2\n");
    assert_eq!(home.report("job.json")["statements"][0]["jobs"][0]["counters"]["MAP_INPUT_RECORDS"], 2);
    assert!(home.print(&["job"]).contains("skep job wordcount IN OUT"));
}

#[test]
fn the_demo_gets_the_same_rows_from_both_plans_and_leaves_nothing() {
    let home = Home::new();
    let printed = home.print(&["demo", "--clicks", "5000"]);
    let rows: Vec<_> = printed.lines().filter(|line| line.starts_with("| page-")).collect();
    assert_eq!((rows.len(), &rows[..5]), (10, &rows[5..]));
    assert_eq!(printed.matches("\nJob ").count(), 3 + 2);
    assert_eq!(fs::read_dir(home.path("tmp")).unwrap().count(), 0);
    assert_eq!(fs::read_dir(home.path("")).unwrap().count(), 1);
}

#[test]
fn help_has_examples_and_completions_have_flags() {
    let home = Home::new();
    assert!(home.print(&["-H"]).contains("Examples:"));
    assert!(home.print(&["completions", "bash"]).contains("--hiveconf"));
}

#[test]
fn it_answers_to_the_name_hive() {
    let home = Home::new();
    std::os::unix::fs::symlink(env!("CARGO_BIN_EXE_skep"), home.path("hive")).unwrap();
    let ran = Ran::from(home.command_for(&home.path("hive")).args(["-S", "-e", "select 1 + 1"]).output().unwrap());
    assert_eq!(ran.stdout, "2\n");
}
