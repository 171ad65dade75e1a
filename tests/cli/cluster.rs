//! `skep.engine=spark` without a working Spark. `scripts/test_cluster.py` tests it with one.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::{Home, Ran};

fn count_on_spark(home: &Home, settings: &str) -> Ran {
    let script = format!("set skep.engine=spark; {settings}; select count(*) from n where x > 5");
    home.command(&["-e", &script]).env("SPARK_HOME", home.path("spark")).output().unwrap().into()
}

#[test]
fn a_missing_spark_is_explained() {
    let ran = count_on_spark(&Home::with_numbers(), "set hive.exec.scratchdir=scratch");
    assert!(ran.status != 0 && ran.stderr.contains("pip install"), "{ran:?}");
}

#[test]
fn the_scratch_folder_must_be_one_that_workers_can_see() {
    let home = Home::with_numbers();
    for folder in ["", "hdfs:///tmp/hive"] {
        let ran = count_on_spark(&home, &format!("set hive.exec.scratchdir={folder}"));
        assert!(ran.status != 0 && ran.stderr.contains("that every worker sees"), "{ran:?}");
    }
}

#[test]
fn spark_gets_its_settings_and_its_failure_is_quoted_without_secrets() {
    let home = Home::with_numbers();
    home.write("spark/bin/spark-submit", "#!/bin/sh\necho \"$@\" >arguments\necho hunter2 is refused >&2\nexit 1\n");
    fs::set_permissions(home.path("spark/bin/spark-submit"), PermissionsExt::from_mode(0o700)).unwrap();
    let settings = "set hive.exec.scratchdir=scratch; set spark.master=local; set spark.authenticate.secret=hunter2";
    let ran = count_on_spark(&home, settings);
    assert!(ran.status != 0 && ran.stderr.contains("*** is refused"), "{ran:?}");
    let arguments = fs::read_to_string(home.path("arguments")).unwrap();
    assert!(arguments.contains("--conf spark.master=local") && !arguments.contains("hunter2"), "{arguments}");
    assert_eq!(fs::read_dir(home.path("tmp")).unwrap().count(), 0);
}
