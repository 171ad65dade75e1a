use std::fs::{self, File};

use crate::{Home, Ran};

#[test]
fn each_kind_of_failure_has_hives_status() {
    let home = Home::with_numbers();
    let cases: &[(&[&str], i32)] = &[
        (&["-e", "selec 1"], 64),
        (&["-e", "select y from n"], 64),
        (&["-e", "select * from missing"], 17),
        (&["-e", "select assert_true(x < 5) from n"], 2),
        (&["-e", "set hive.map.aggr=maybe"], 1),
        (&["-e", "create table n (x int)"], 1),
        (&["-e", "!false"], 1),
        (&["-e", "quit; selec"], 0),
        (&["-e", ""], 0),
        (&["-f", "missing.hql"], 3),
        (&["-e", "select 1", "-f", "x.hql"], 2),
        (&["--no-such-flag"], 1),
        (&["--hiveconf", "skep.memory=lots", "-e", "select 1"], 1),
        (&["--database", "missing", "-e", "select 1"], 1),
        (&["--report", "missing/run.json", "-e", "select 1"], 1),
    ];
    for (arguments, status) in cases {
        let ran = home.run(arguments);
        assert_eq!((ran.status, ran.stdout.as_str()), (*status, ""), "{arguments:?}: {}", ran.stderr);
        assert_eq!(ran.stderr.is_empty(), *status == 0, "{arguments:?}");
    }
}

#[test]
fn an_error_shows_the_file_the_line_and_the_fix() {
    let home = Home::with_numbers();
    home.write("outer.hql", "select 1;\nsource inner.hql;\nselect 2;\n");
    home.write("inner.hql", "-- 数字\nselect '${a}',\n  cuont(*) from n;\n");
    let ran = home.run(&["-S", "-d", "a=a longer text", "-f", "outer.hql"]);
    assert_eq!(ran.stdout, "1\n");
    let expected = "\
FAILED: there is no function `cuont`
 --> inner.hql:3:3
  |
3 |   cuont(*) from n
  |   ^^^^^
  |
  = help: did you mean `count`?
";
    assert_eq!(ran.stderr, expected);
}

#[test]
fn when_errors_are_ignored_the_last_statement_decides() {
    let home = Home::new();
    let run = |script| home.run(&["--hiveconf", "hive.cli.errors.ignore=true", "-e", script]);
    assert!(matches!(run("selec 1; select 2"), Ran { status: 0, stdout, .. } if stdout == "2\n"));
    assert_eq!(run("select 1; selec 2").status, 64);
}

#[test]
fn a_script_on_stdin_stops_at_its_first_failure() {
    let home = Home::new();
    home.write("script.hql", "select ';',\n1;\n\n-- no;\nselect\n  nothing; select 2;\nselect 3");
    let ran = Ran::from(home.command(&[]).stdin(File::open(home.path("script.hql")).unwrap()).output().unwrap());
    assert_eq!((ran.status, ran.stdout.as_str()), (64, ";\t1\n"));
    assert!(ran.stderr.contains("stdin:6:3"), "{ran:?}");
}

#[test]
fn limits_give_errors_and_what_is_within_them_runs() {
    let home = Home::with_numbers();
    let run = |script: &str| {
        home.write("script.hql", script);
        home.run(&["-S", "-f", "script.hql"])
    };
    assert!(run("source script.hql").stderr.starts_with("FAILED: SOURCE nests more than 64 deep"));
    let too_long = run(&format!("select '{}'", "x".repeat(16 << 20))).stderr;
    assert!(too_long.starts_with("FAILED: the statement is longer than 16 MiB") && too_long.len() < 1000);
    assert_eq!(run(&format!("select x{} from n where x = 2", " + x".repeat(999))).stdout, "2000\n");
}

#[test]
fn a_script_that_is_not_utf8_runs_with_a_warning() {
    let home = Home::new();
    fs::write(home.path("gbk.hql"), b"-- \xd2\xb3\xc3\xe6\nselect 1").unwrap();
    let ran = home.run(&["-S", "-f", "gbk.hql"]);
    assert!(ran.stdout == "1\n" && ran.stderr.starts_with("WARNING: gbk.hql is not UTF-8"), "{ran:?}");

    // In a value, the lost characters would change the rows.
    let script = b"create table t (city string comment '\xb3\xc7'); select 1 from t where city = '\xb1\xb1'";
    std::fs::write(home.path("gbk.hql"), script).unwrap();
    let ran = home.run(&["-S", "-f", "gbk.hql"]);
    assert!(ran.status == 64 && ran.stderr.contains("FAILED: this text is not UTF-8"), "{ran:?}");
    assert_eq!(home.print(&["-e", "show tables"]), "t\n");
}

#[test]
fn dfs_keeps_the_home_folder_and_the_warehouse() {
    let home = Home::new();
    let run = |warehouse: &str, script: &str| {
        home.run(&["-D", &format!("hive.metastore.warehouse.dir={warehouse}"), "-e", script])
    };
    assert!(
        run("data/warehouse", "create table t as select 1; dfs -rm -r dat*").stderr.contains("holds the warehouse")
    );
    let elsewhere = tempfile::tempdir().unwrap();
    assert!(run(elsewhere.path().to_str().unwrap(), "dfs -rmr .").stderr.contains("holds your home folder"));
    assert_eq!(run("data/warehouse", "select * from t").stdout, "1\n");
}

#[test]
fn unread_partitions_are_mentioned_unless_they_are_added_next() {
    let warns = |next: &str| {
        let home = Home::new();
        home.write("logs/day=1/part", "7\n");
        let create = "create table other (n int) partitioned by (day int); \
                      create external table logs (n int) partitioned by (day int)";
        let ran = home.run(&["-e", &format!("{create} location '{}'; {next}", home.path("logs").display())]);
        assert_eq!(ran.status, 0, "{ran:?}");
        ran.stderr.contains("not read until MSCK REPAIR TABLE logs")
    };
    assert!(!warns("msck repair table default.LOGS"));
    for next in ["", "select * from logs", "msck table logs", "msck repair table other"] {
        assert!(warns(next), "{next}");
    }
}
