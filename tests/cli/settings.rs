//! Settings and commands whose effect shows in files.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use crate::Home;

#[test]
fn output_files_get_the_extension_and_stay_readable() {
    let home = Home::new();
    let script = "set hive.output.file.extension=.csv; insert overwrite directory 'out' select 1;
        create external table t (x int) location 't'; insert into t values (1); insert into t values (2);
        set hive.exec.compress.output=true; set mapred.output.compression.codec=GzipCodec; insert into t values (3);
        set hive.output.file.extension=.txt.gz; insert into t values (4); select sum(x) from t";
    assert_eq!(home.print(&["-e", script]), "10\n");
    for file in
        ["out/000000_0.csv", "t/000000_0.csv", "t/000000_0_copy_1.csv", "t/000000_0.csv.gz", "t/000000_0.txt.gz"]
    {
        assert!(home.path(file).exists(), "{file}");
    }
    let ran = home.run(&["-Dhive.output.file.extension=.gz", "-e", "insert into t values (5)"]);
    assert!(ran.stderr.contains("text that is not compressed"), "{ran:?}");
}

#[test]
fn external_tables_go_to_their_own_warehouse() {
    let home = Home::new();
    let script = "create database d; create external table a (x int); create external table d.b (x int);
        create table m (x int); insert into a values (1); insert into d.b values (2)";
    home.print(&["-Dhive.metastore.warehouse.external.dir=outside", "-e", script]);
    assert!(home.path("outside/a/000000_0").exists() && home.path("outside/d.db/b/000000_0").exists());
    assert!(!home.path("outside/m").exists());
}

#[test]
fn subfolders_are_read_unless_that_is_turned_off() {
    let home = Home::new();
    home.write("t/top", "1\n");
    home.write("t/below/more", "2\n");
    let script = "create external table t (x int) location 't'; select sum(x) from t;
        set mapred.input.dir.recursive=false; select sum(x) from t";
    assert_eq!(home.print(&["-e", script]), "3\n1\n");
}

#[test]
fn new_files_obey_the_umask_setting() {
    let home = Home::new();
    let script = "set fs.permissions.umask-mode=077; insert overwrite directory 'out' select 1;
        create external table t (x int) location 't'; insert into t values (1)";
    home.print(&["-e", script]);
    let mode = |path| fs::metadata(home.path(path)).unwrap().permissions().mode() & 0o777;
    assert_eq!(["out", "out/000000_0", "t", "t/000000_0"].map(mode), [0o700, 0o600, 0o700, 0o600]);
}

#[test]
fn a_jar_is_known_by_its_name_or_by_a_serde_in_it() {
    let home = Home::new();
    let directory_of = |entry: &str| {
        [&b"PK\x01\x02"[..], &[0; 24], &(entry.len() as u16).to_le_bytes(), &[0; 16], entry.as_bytes()].concat()
    };
    fs::write(home.path("json.jar"), directory_of("org/apache/hive/hcatalog/data/JsonSerDe.class")).unwrap();
    fs::write(home.path("udfs.jar"), directory_of("com/example/JsonSerDe.class")).unwrap();
    let script = "add jars json.jar hdfs://cluster.invalid/hive-contrib-3.1.3.jar; add jar json.jar; list jars;
        delete jar json.jar; list jars; delete jars; list jars";
    let contrib = "hdfs://cluster.invalid/hive-contrib-3.1.3.jar\n";
    assert_eq!(home.print(&["-e", script]), format!("{contrib}json.jar\n{contrib}"));
    for jar in ["udfs.jar", "hive-serdes-1.0.jar"] {
        assert!(home.run(&["-e", &format!("add jar {jar}")]).stderr.contains(&format!("cannot add {jar}")));
    }
}

#[test]
fn a_missing_semicolon_is_told_without_the_statement_and_removes_nothing() {
    let home = Home::new();
    let ran = home.run(&["-e", "set a=1\nset db.password=hunter2; select 1"]);
    assert!(ran.status == 0 && ran.stderr.contains("takes in the SET statement"), "{ran:?}");
    assert!(!ran.stderr.contains("hunter2"));

    home.write("old/file", "");
    home.write("kept", "");
    assert_ne!(home.run(&["-e", "dfs -rm -r -f old\nselect * from t;"]).status, 0);
    assert!(home.path("kept").exists());
}

#[test]
fn columns_that_should_be_encrypted_are_not_written_in_the_clear() {
    for script in [
        "create table t stored as orc tblproperties ('orc.encrypt'='pii:ssn') as select '1' ssn",
        "set parquet.encryption.column.keys=pii:ssn; create table t stored as parquet as select '1' ssn",
    ] {
        let ran = Home::new().run(&["-e", script]);
        assert!(ran.status != 0 && ran.stderr.contains("encrypt"), "{ran:?}");
    }
}
