//! Tables and files on Azurite, which `scripts/test_azure.py` starts on loopback before it runs these.

use mr_core::Settings;
use mr_core::settings::MASK;
use skep::Session;

fn variable(name: &str) -> String {
    std::env::var(format!("SKEP_TEST_AZURE_{name}")).expect("scripts/test_azure.py sets this")
}

fn options() -> [(&'static str, String); 2] {
    [
        ("fs.azure.abfs.endpoint", variable("ENDPOINT")),
        ("fs.azure.account.key.account.dfs.core.windows.net", variable("KEY")),
    ]
}

/// A folder that no other test or run uses.
fn new_folder(scheme: &str) -> String {
    let service = if scheme.starts_with("wasb") { "blob" } else { "dfs" };
    format!("{scheme}://container@account.{service}.core.windows.net/{:x}", fastrand::u64(..))
}

/// Runs a script in which `${root}` is `root`, and gives what it prints without that.
fn run(warehouse: &tempfile::TempDir, root: &str, script: &str) -> Result<String, String> {
    let mut session = Session::in_folder(warehouse);
    options().iter().for_each(|(name, value)| session.set(name, value).unwrap());
    let printed =
        session.print(&format!("set hivevar:root={root}; set hive.exec.dynamic.partition.mode=nonstrict; {script}"));
    printed.map(|text| text.replace(root, "")).map_err(|failure| failure.error.to_string())
}

#[test]
#[ignore = "needs the server of scripts/test_azure.py"]
fn a_partitioned_table_is_written_overwritten_and_dropped() {
    for (scheme, format) in [("abfs", "textfile"), ("abfss", "orc"), ("wasb", "parquet"), ("wasbs", "textfile")] {
        let (warehouse, root) = (tempfile::tempdir().unwrap(), new_folder(scheme));
        let script = format!(
            "create table t (n int) partitioned by (day string) stored as {format} location '${{root}}/t';
            insert into t partition (day) values (1, 'mon'), (2, 'mon'), (3, 'a b:é+%');
            insert overwrite table t partition (day='mon') select sum(n) * 10 from t where day = 'mon';
            select day, sum(n) from t group by day order by day;
            alter table t drop partition (day='a b:é+%');
            dfs -find ${{root}}/t;
            drop table t"
        );
        assert_eq!(
            run(&warehouse, &root, &script).unwrap(),
            "a b:é+%\t3\nmon\t30\n/t\n/t/day=mon\n/t/day=mon/000000_0\n"
        );
        assert!(run(&warehouse, &root, "dfs -ls ${root}/t").unwrap_err().contains("no such file"));
    }
}

#[test]
#[ignore = "needs the server of scripts/test_azure.py"]
fn an_empty_folder_stays_a_folder() {
    let script = "dfs -mkdir ${root}/a/empty; dfs -touchz ${root}/a/file; dfs -mv ${root}/a ${root}/b;
        dfs -mv ${root}/b/empty ${root}/b/moved; dfs -stat %n:%F ${root}/* ${root}/b/*";
    let printed = run(&tempfile::tempdir().unwrap(), &new_folder("abfs"), script).unwrap();
    assert_eq!(printed, "b:directory\nfile:regular file\nmoved:directory\n");
}

#[test]
#[ignore = "needs the server of scripts/test_azure.py"]
fn a_large_blob_goes_in_blocks_and_a_name_is_taken_once() {
    let mut settings = Settings::default();
    options().iter().for_each(|(name, value)| settings.set(name, value).unwrap());
    let (storage, path) = (mr_storage::connect(&settings), new_folder("abfss"));
    let contents = (0..=250).collect::<Vec<u8>>().repeat(70_000);
    let mut file = storage.create(&path).unwrap();
    file.write(&contents).unwrap();
    file.finish(true).unwrap();

    let mut read = vec![0; contents.len()];
    storage.stat(&path).unwrap().unwrap().open(&*storage).unwrap().read_at(0, &mut read).unwrap();
    assert!(read == contents);
}

#[test]
#[ignore = "needs the server of scripts/test_azure.py"]
fn a_signature_serves_for_a_key_and_neither_is_shown() {
    let (warehouse, root) = (tempfile::tempdir().unwrap(), new_folder("abfs"));
    let key = options()[1].0;
    let signed = |token: &str| {
        let script =
            "dfs -touchz ${root}/a; dfs -mv ${root}/a ${root}/b; dfs -ls -C ${root}; set fs.azure.sas.fixed.token";
        run(&warehouse, &root, &format!("set {key}=; set fs.azure.sas.fixed.token={token}; {script}"))
    };
    assert_eq!(signed(&variable("SAS")).unwrap(), format!("/b\nfs.azure.sas.fixed.token={MASK}\n"));
    let refusal = signed(&variable("SAS").replace("sig=", "sig=wrong")).unwrap_err();
    assert!(refusal.contains("403") && !refusal.contains("wrong"), "{refusal}");
    let refusal = run(&warehouse, &root, &format!("set {key}=d3Jvbmc=; dfs -ls ${{root}}")).unwrap_err();
    assert!(refusal.contains("403") && !refusal.contains("d3Jvbmc"), "{refusal}");
}
