//! Users who may not do everything, and places that nobody may empty.

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::{Home, Ran};

impl Home {
    /// Runs a script as a user whom permissions bind, which they do not for root.
    fn run_unprivileged(&self, script: &str) -> Ran {
        const NOBODY: u32 = 65_534;
        let program = self.path("skep");
        if !program.exists() {
            // Another process makes the copy, so that no child of this one inherits it open for writing.
            assert!(Command::new("cp").arg(env!("CARGO_BIN_EXE_skep")).arg(&program).status().unwrap().success());
        }
        let mut command = self.command_for(&program);
        if fs::metadata(&program).unwrap().uid() == 0 {
            ["", "tmp"].into_iter().for_each(|folder| self.set_mode(folder, 0o777));
            command.uid(NOBODY).gid(NOBODY);
        }
        command.args(["-S", "--hiveconf", "hive.metastore.warehouse.dir=wh", "-e", script]).output().unwrap().into()
    }

    fn set_mode(&self, name: &str, mode: u32) {
        fs::set_permissions(self.path(name), PermissionsExt::from_mode(mode)).unwrap();
    }
}

#[test]
fn a_folder_that_may_not_change_fails_the_statement_before_its_commit() {
    let home = Home::new();
    let made = home.run_unprivileged(
        "create table t (n int) partitioned by (p int); insert into t values (1, 1), (2, 2);
         insert overwrite directory 'out' select 1",
    );
    assert_eq!(made.status, 0, "{}", made.stderr);
    ["wh/t/p=2", "out"].into_iter().for_each(|folder| home.set_mode(folder, 0o555));
    for statement in
        ["insert overwrite table t values (3, 1), (4, 2)", "drop table t", "insert overwrite directory 'out' select 2"]
    {
        let ran = home.run_unprivileged(statement);
        assert!(ran.stderr.contains("Permission denied") && !ran.stderr.contains("committed"), "{}", ran.stderr);
    }
    assert_eq!(home.run_unprivileged("select n from t; dfs -cat out/*").stdout, "1\n2\n1\n");
    ["wh/t/p=2", "out"].into_iter().for_each(|folder| home.set_mode(folder, 0o755));
}

#[test]
fn one_who_can_only_read_the_warehouse_can_export_from_it() {
    let home = Home::new();
    home.run_unprivileged("create table t as select 1 n");
    let chmod =
        |mode| assert!(Command::new("chmod").args(["-R", mode]).arg(home.path("wh")).status().unwrap().success());
    chmod("a-w");
    let export = "from t insert overwrite directory 'a' select n insert overwrite directory 'b' select n + 1";
    assert_eq!(home.run_unprivileged(&format!("{export}; {export}; dfs -cat a/* b/*")).stdout, "1\n2\n");
    let staged = "create temporary table s as select n + 2 n from t; insert into s values (4); select sum(n) from s";
    assert_eq!(home.run_unprivileged(staged).stdout, "7\n");
    assert_eq!(fs::read_dir(home.path("tmp")).unwrap().count(), 0);
    assert!(home.run_unprivileged("insert into t values (2)").stderr.contains("it is read-only"));
    chmod("u+w");
}

#[test]
fn in_home_and_the_working_folder_a_table_owns_only_what_skep_wrote() {
    let home = Home::new();
    home.write("work/thesis", "mine\n");
    let run =
        |script: String| Ran::from(home.command(&["-e", &script]).current_dir(home.path("work")).output().unwrap());
    for location in [".", "~"] {
        assert_eq!(
            run(format!("create table t (s string) location '{location}'; insert into t values ('row')")).status,
            0
        );
        for statement in [
            "truncate table t",
            "insert overwrite table t select 'x'",
            "load data inpath '*' into table t",
            "load data inpath '?*' into table t",
        ] {
            assert!(run(statement.into()).stderr.contains("it holds "), "{statement} at {location}");
        }
        assert_eq!(run("drop table t purge".into()).status, 0);
    }
    assert!(
        home.path("work/thesis").exists() && !home.path("work/000000_0").exists() && !home.path("000000_0").exists()
    );
}
