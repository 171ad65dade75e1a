use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::{Home, Ran};

const SECRET: &str = "Zq7xWv93kPl2Ym5B";

/// With a table `t` of one string `s`.
fn home() -> Home {
    let home = Home::new();
    home.print(&["-e", "create table t as select 'a' s"]);
    home
}

/// All that a run prints, logs and reports, in lower case.
fn told(home: &Home, flags: &[&str], script: &str) -> String {
    let with_report = |report: &str| {
        let mut command = home.command(&["-v", "--report", report, "-D", "hive.cli.errors.ignore=true", "-e", script]);
        let ran = Ran::from(command.args(flags).env("SKEP_LOG", "debug").env("API_KEY", SECRET).output().unwrap());
        [ran.stdout, ran.stderr, fs::read_to_string(home.path(report)).unwrap()].concat().to_lowercase()
    };
    with_report("run.json") + &with_report("run.html")
}

#[track_caller]
fn assert_hides(told: &str, parts: &[&str]) {
    let leak = told.lines().find(|line| parts.iter().any(|part| line.contains(&part.to_lowercase())));
    assert!(leak.is_none() && told.contains("********"), "{leak:?}");
}

#[test]
fn no_kind_of_variable_shows_its_secret() {
    let (home, flag) = (home(), format!("db.pwd={SECRET}"));
    let script = "explain select aes_encrypt(s, '@') from t where s = 'visible';
        explain formatted select concat(s, '@') from t; explain analyze select concat(s, '@') from t;
        select transform(s) using 'ls --login @' from t; !false @; select @ from t; select 1 1 '@'; set; set -v;
        dfs -ls @; source @; set hive.map.aggr=@; select assert_true(s = '@') from t; show tblproperties t('@')";
    for (flags, first, name) in [
        (&["-d", &flag][..], "", "${db.pwd}"),
        (&["-D", &flag], "", "${hiveconf:db.pwd}"),
        (&[], "", "${env:API_KEY}"),
        (&[], "set system:credential=${env:API_KEY};", "${system:credential}"),
        (&[], "set hivevar:a=${env:API_KEY}; set b=x${a};", "${hiveconf:b}"),
    ] {
        let told = told(&home, flags, &format!("{first} {}", script.replace('@', name)));
        assert_hides(&told, &[SECRET]);
        assert!(told.contains("s = 'visible'") && told.contains("after saying"));
    }
}

#[test]
fn a_secret_stays_hidden_when_it_is_folded_escaped_or_cut_short() {
    let home = home();
    let script = "explain select concat(s, reverse('${pass}'), hex('${pass}'), substr('${pass}', 2, 4)) from t;
        explain select concat(s, k) from (select s, base64(binary('${pass}')) k from t) u";
    assert_hides(&told(&home, &["-d", "pass=opensesame"], script), &["emasesnepo", "6F70656E", "pens'", "b3Blbn"]);

    let long = format!("pass={}", SECRET.repeat(20));
    assert_hides(&told(&home, &["-d", &long], "select 1 a '${pass}'; select 1 a ${pass}"), &[&SECRET[..8]]);
    let script = "explain select concat(s, \"${pass}\") from t; select '${pass}';
        explain select transform(s) using \"cat ${pass}\" from t";
    assert_hides(&told(&home, &["-d", r"pass=Éclair'qwxz\tzyx"], script), &["clair", "qwxz", "zyx"]);

    let script = "set hivevar:a=${pass}; create temporary macro m(x string) concat(x, '${a}');
        explain select m(s) from t; set a";
    assert_hides(&told(&home, &["-d", "pass=walrus"], script), &["walrus"]);
}

#[test]
fn a_secret_that_is_spelt_out_is_masked() {
    let script = "set fs.s3a.secret.key walrus1; set hivevar:pwd = walrus2; set a=1\nset b.pass = walrus3; set a;
        !false --password walrus4; dfs -Dfs.s3a.secret.key=walrus5 -nothing; sett token=walrus6;
        set url=jdbc:mysql://ann:walrus7@db/x; set url; select nothing from t where s = 'https://h/?api_key=walrus8';
        set hive.conf.hidden.list=my.; set my.pin=walrus9; reset hive.conf.hidden.list; set my.pin";
    let told = told(&home(), &[], script);
    assert_hides(&told, &["walrus"]);
    assert!(told.contains("url=jdbc:mysql://ann:********@db/x"));
}

#[test]
fn the_history_can_tell_input_that_spells_out_a_secret() {
    let session = skep::Session::new(skep::Settings::default());
    for input in [
        "select 1; set pwd abc;",
        "-- set api_key=abc\nselect 1;",
        "create table t (a int) tblproperties ('pass'='abc');",
    ] {
        assert!(session.spells_out_secret(input), "{input}");
    }
    for input in ["set pwd=${env:P};", "set pwd;", "set sort_key=a;", "select '${pwd}' from t where token = 'the';"] {
        assert!(!session.spells_out_secret(input), "{input}");
    }
}

#[test]
fn innocent_names_and_rows_are_left_alone() {
    let flags =
        ["-d", "sort_key=abc123", "-d", "passenger=ann456", "-d", "pwd=hunter2", "-D", "db.password=hive", "-e"];
    let script = "set sort_key; set passenger; select '${pwd}'; show create table t; set env:PWD";
    let printed = home().print(&[&flags[..], &[script]].concat());
    assert!(printed.starts_with("sort_key=abc123\npassenger=ann456\nhunter2\n"), "{printed}");
    assert!(printed.contains("org.apache.hadoop.hive.serde2") && !printed.contains('*'), "{printed}");
}

#[test]
fn the_catalog_stores_no_secret_that_show_would_print() {
    let home = home();
    home.print(&["-e", "create view old as select s from t"]);
    for statement in [
        "create view v as select aes_encrypt(s, '${pass}') e from t",
        "alter view old as select '${pass}' s",
        "set hivevar:copy=${pass}; create view v as select '${copy}' s",
        "create temporary macro m() '${pass}'; create temporary macro n() m(); create view v as select n() s",
        "create view v as select 'ftp://ann:walrus@host' s",
        "create table v (s string default '${pass}')",
        "create temporary macro m() '${pass}'; create table v (s string default m())",
        "alter table t set tblproperties ('note'='${pass}')",
        "create database v comment '${pass}'",
    ] {
        let ran = home.run(&["-d", "pass=walrus", "-e", statement]);
        assert!(ran.status != 0 && ran.stderr.contains("would store a secret"), "{statement}: {ran:?}");
    }
    assert_eq!(
        home.print(&["-d", "pass=walrus", "-e", "create table c as select '${pass}' s; select * from c"]),
        "walrus\n"
    );

    let properties = "('jdbc.password'='${pass}', 'url'='mysql://ann:${pass}@db', 'sort_key'='id')";
    let script = format!(
        "create table p (s string) partitioned by (d int); alter table p set tblproperties {properties};
         alter table p set serdeproperties {properties}; alter table p add partition (d=1);
         create database d with dbproperties {properties}"
    );
    home.print(&["-d", "pass=walrus", "-e", &script]);
    for show in [
        "show create table p",
        "show tblproperties p",
        "describe formatted p",
        "describe extended p partition (d=1)",
        "describe database extended d",
        "show create database d",
    ] {
        let printed = home.print(&["-e", show]);
        assert_hides(&printed, &["walrus"]);
        assert!(printed.contains("ann:********@db") && printed.contains("sort_key"), "{printed}");
    }
    assert_eq!(home.print(&["-e", "show tblproperties p('jdbc.password')"]), "********\n");
}

#[test]
fn a_script_gets_only_the_secrets_that_it_is_given() {
    let home = home();
    let seen = |first: &str, command: &str| {
        let script = format!("{first}; select transform(s) using '{command}' as line from t");
        let flags = ["-S", "-d", "pass=walrus1", "-D", "hive.conf.hidden.list=my.pin", "-D", "my.pin=walrus2"];
        let mut command = home.command(&flags);
        command.env_clear().env("HOME", home.path("")).env("PATH", std::env::var_os("PATH").unwrap());
        command.envs([("AWS_SECRET_ACCESS_KEY", "walrus3"), ("DB", "pg://a:walrus4@h"), ("PLAIN", "seen")]);
        Ran::from(command.args(["-e", &script]).output().unwrap()).stdout
    };
    let unasked = seen("set copy=${pass}; set day=monday", "env");
    assert!(
        !unasked.contains("walrus") && unasked.contains("PLAIN=seen") && unasked.contains("day=monday"),
        "{unasked}"
    );
    assert_eq!(seen("", "echo ${pass} ${env:AWS_SECRET_ACCESS_KEY}"), "walrus1 walrus3\n");
    assert_eq!(seen("set skep.script.env.allowed=my.pin,DB", "printenv my_pin DB"), "walrus2\npg://a:walrus4@h\n");
}

#[test]
fn jobs_tuning_and_bad_flags_show_no_secret() {
    let home = home();
    let script = "set skep.script.env.allowed=pass; select transform(s) using 'sh -c \"ls $pass\"' from t";
    assert_hides(&told(&home, &["-D", "pass=walrus"], script), &["walrus"]);

    home.write("in.txt", "a\n");
    home.write("fail.sh", "echo \"bad $TOKEN\" >&2; exit 1");
    let job =
        "job streaming -input in.txt -output out -cmdenv TOKEN=walrus -file fail.sh -mapper fail.sh --report r.json";
    let ran = home.run(&Vec::from_iter(job.split(' ')));
    assert!(ran.stderr.contains("bad ********"), "{ran:?}");
    assert_hides(&home.report("r.json").to_string(), &["walrus"]);
    assert_eq!(fs::metadata(home.path("r.json")).unwrap().permissions().mode() & 0o077, 0);

    assert_hides(
        &told(&home, &["tune"], "select concat(s, '${env:API_KEY}', 'ftp://a:walrus@h') from t"),
        &[SECRET, "walrus"],
    );
    assert_hides(&home.run(&["db_password=walrus"]).stderr, &["walrus"]);
}

#[test]
fn a_slip_beside_a_secret_does_not_show_it() {
    let home = home();
    assert_hides(&told(&home, &[], "select 1\nset pwd=opensesame"), &["opensesame"]);
    assert_hides(&told(&home, &[], "add jar ftp://a:opensesame@h/hive-contrib.jar; list jars"), &["opensesame"]);
    for words in [
        &["--hivevar", "pwd", "opensesame", "-e", "select 1"][..],
        &["--hiveconf", "fs.s3a.secret.key=", "opensesame"],
        &["job", "streaming", "-D", "db.password", "opensesame"],
    ] {
        assert_hides(&home.run(words).stderr, &["opensesame"]);
    }
}

#[test]
fn a_count_of_passes_or_a_comparison_is_no_secret() {
    let script = "create view v${pass} as select s from t where 'token' = '${kind}'; show views; select * from v2";
    assert_eq!(home().print(&["-d", "pass=2", "-d", "kind=token", "-e", script]), "v2\na\n");
}
