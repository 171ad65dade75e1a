//! Tables and files on a real S3 server, which `scripts/test_s3.py` starts on loopback before it runs these.

use std::process::Command;

use mr_core::{ErrorKind, Settings};
use mr_storage::{Entry, Storage};
use skep::Session;

fn variable(name: &str) -> String {
    std::env::var(format!("SKEP_TEST_S3_{name}")).expect("scripts/test_s3.py sets this")
}

fn options() -> [(&'static str, String); 3] {
    [("fs.s3a.endpoint", "ENDPOINT"), ("fs.s3a.access.key", "ACCESS_KEY"), ("fs.s3a.secret.key", "SECRET_KEY")]
        .map(|(setting, name)| (setting, variable(name)))
}

fn storage() -> std::sync::Arc<dyn Storage> {
    let mut settings = Settings::default();
    options().iter().for_each(|(name, value)| settings.set(name, value).unwrap());
    mr_storage::connect(&settings)
}

/// A folder that no other test or run uses.
fn new_folder(scheme: &str) -> String {
    format!("{scheme}://{}/{:x}", variable("BUCKET"), fastrand::u64(..))
}

/// A session that learns of the server from SET, and has `${root}` for a folder there.
fn session(warehouse: &tempfile::TempDir, root: &str) -> Session {
    let mut session = Session::in_folder(warehouse);
    let script: String = options().iter().map(|(name, value)| format!("set {name}={value};\n")).collect();
    session.print(&format!("{script}set hivevar:root={root}; set hive.exec.dynamic.partition.mode=nonstrict")).unwrap();
    session
}

/// Every object below `folder`, hidden ones too, by its path from there.
fn objects(storage: &dyn Storage, folder: &str) -> Vec<String> {
    let below = |entry: Entry| match entry.is_folder {
        true => objects(storage, &entry.path).iter().map(|path| format!("{}/{path}", entry.name())).collect(),
        false => vec![entry.name().to_owned()],
    };
    storage.list(folder).unwrap().into_iter().flat_map(below).collect()
}

fn put(storage: &dyn Storage, path: &str, content: &[u8]) {
    let mut file = storage.create(path).unwrap();
    content.chunks(3 << 20).for_each(|piece| file.write(piece).unwrap());
    file.finish(true).unwrap();
}

#[test]
#[ignore = "needs the server of scripts/test_s3.py"]
fn a_partitioned_table_is_written_overwritten_and_queried() {
    for (scheme, format) in [("s3", "TEXTFILE"), ("s3a", "ORC"), ("s3a", "PARQUET")] {
        let (warehouse, root) = (tempfile::tempdir().unwrap(), new_folder(scheme));
        let mut session = session(&warehouse, &root);
        let mut run = |script: &str| session.print(script).unwrap();
        let shape = format!("(n INT) PARTITIONED BY (day STRING) STORED AS {format} LOCATION '${{root}}/t'");
        run(&format!("CREATE TABLE t {shape}"));
        assert_eq!(run("SELECT count(*) FROM t"), "0\n");

        run("INSERT INTO t PARTITION (day) VALUES (1, 'mon'), (2, 'mon'), (3, 'a b:é+%');
             INSERT INTO t PARTITION (day='mon') VALUES (4)");
        let sums = "SELECT day, sum(n) FROM t GROUP BY day ORDER BY day";
        assert_eq!(run(sums), "a b:é+%\t3\nmon\t7\n");

        run("INSERT OVERWRITE TABLE t PARTITION (day='mon') SELECT sum(n) * 10 FROM t WHERE day = 'mon'");
        assert_eq!(run(sums), "a b:é+%\t3\nmon\t70\n");
        assert_eq!(objects(&*storage(), &root), ["t/day=a b%3Aé+%25/000000_0", "t/day=mon/000000_0"]);

        run(&format!("CREATE EXTERNAL TABLE found {shape}; MSCK REPAIR TABLE found"));
        assert_eq!(run("SELECT n FROM found ORDER BY n; DROP TABLE found"), "3\n70\n");
        run("ALTER TABLE t PARTITION (day='mon') RENAME TO PARTITION (day='tue')");
        assert_eq!(run("SELECT n FROM t WHERE day = 'tue'"), "70\n");
        run("DROP TABLE t");
        assert_eq!(objects(&*storage(), &root), [""; 0]);
    }
}

#[test]
#[ignore = "needs the server of scripts/test_s3.py"]
fn files_are_loaded_and_directories_overwritten() {
    let (warehouse, root, storage) = (tempfile::tempdir().unwrap(), new_folder("s3"), storage());
    put(&*storage, &format!("{root}/in/numbers.txt"), b"1\n2\n");
    let script = "CREATE TABLE t (n INT); LOAD DATA INPATH '${root}/in' INTO TABLE t;
                  INSERT OVERWRITE DIRECTORY '${root}/out' SELECT n FROM t;
                  INSERT OVERWRITE DIRECTORY '${root}/out' SELECT sum(n) FROM t;
                  dfs -cat ${root}/out/000000_0";
    assert_eq!(session(&warehouse, &root).print(script).unwrap(), "3\n");
    assert_eq!(objects(&*storage, &root), ["out/000000_0"]);
}

#[test]
#[ignore = "needs the server of scripts/test_s3.py"]
fn a_large_object_goes_up_in_parts_and_appears_only_when_finished() {
    let (path, storage) = (new_folder("s3") + "/large", storage());
    let content = (0..=250).collect::<Vec<u8>>().repeat(70_000);
    storage.create(&path).unwrap().write(&content).unwrap();
    assert_eq!(storage.stat(&path).unwrap(), None);

    put(&*storage, &path, &content);
    let (file, mut middle) = (storage.open(&path).unwrap(), vec![0; 10 << 20]);
    file.read_at(5_000_000, &mut middle).unwrap();
    assert!(file.bytes() == content.len() as u64 && middle == content[5_000_000..][..middle.len()]);

    put(&*storage, &path, &content[1..1000]);
    assert!(file.read_at(0, &mut [0]).unwrap_err().message().ends_with("was replaced while it was being read"));
}

#[test]
#[ignore = "needs the server of scripts/test_s3.py"]
fn a_folder_of_more_than_one_page_is_listed_and_removed() {
    let (root, storage) = (new_folder("s3"), storage());
    let names: Vec<_> = (0..1050).map(|number| format!("{number:04}")).collect();
    names.iter().for_each(|name| put(&*storage, &format!("{root}/t/{name}"), b""));
    put(&*storage, &format!("{root}/t2/kept"), b"1");
    assert_eq!(objects(&*storage, &format!("{root}/t")), names);
    storage.remove(&format!("{root}/t")).unwrap();
    assert_eq!(objects(&*storage, &root), ["t2/kept"]);
}

#[test]
#[ignore = "needs the server of scripts/test_s3.py"]
fn wrong_keys_are_an_error_that_does_not_show_them() {
    for wrong in ["fs.s3a.access.key", "fs.s3a.secret.key"] {
        let (root, mut settings) = (new_folder("s3"), Settings::default());
        options().iter().for_each(|(name, value)| settings.set(name, value).unwrap());
        settings.set(wrong, "mistyped").unwrap();
        let error = mr_storage::connect(&settings).list(&root).unwrap_err();
        assert!(error.kind() == ErrorKind::Invalid && error.message().contains(&root), "{error}");
        for secret in ["mistyped".into(), variable("ACCESS_KEY"), variable("SECRET_KEY")] {
            assert!(!error.to_string().contains(&secret));
        }
    }
}

#[test]
#[ignore = "needs the server of scripts/test_s3.py"]
fn jobs_read_and_write_a_bucket() {
    let (root, storage) = (new_folder("s3a"), storage());
    let job = |words: &str| {
        let mut command = Command::new(env!("CARGO_BIN_EXE_skep"));
        command.env_remove("HADOOP_CONF_DIR").env_remove("HIVE_CONF_DIR").env_remove("HIVE_OPTS");
        command.args(["job", "-i", "/dev/null", "-Dmapreduce.job.reduces=2"]);
        command.args(options().map(|(name, value)| format!("-D{name}={value}")));
        let output = command.args(words.replace('@', &root).split(' ')).output().unwrap();
        if output.status.success() { Ok(()) } else { Err(String::from_utf8(output.stderr).unwrap()) }
    };
    put(&*storage, &format!("{root}/in/book"), b"b a b\n");
    job("wordcount @/in @/counts").unwrap();
    assert!(job("wordcount @/in @/counts").unwrap_err().contains("already exists"));
    assert!(job("streaming -input @/counts -output @/failed -reducer false").unwrap_err().contains("`false` failed"));
    job("streaming -input @/counts -output @/merged -numReduceTasks 1").unwrap();

    let counts = ["counts/_SUCCESS", "counts/part-r-00000", "counts/part-r-00001"];
    assert_eq!(objects(&*storage, &root), [counts, ["in/book", "merged/_SUCCESS", "merged/part-r-00000"]].concat());
    let warehouse = tempfile::tempdir().unwrap();
    assert_eq!(session(&warehouse, &root).print("dfs -cat ${root}/merged/part-r-00000").unwrap(), "a\t1\nb\t2\n");
}

#[test]
#[ignore = "needs the server of scripts/test_s3.py"]
fn a_marked_folder_is_moved_and_removed_with_its_markers() {
    let (root, storage) = (new_folder("s3"), storage());
    let is_there = |path: &str| storage.stat(&format!("{root}/{path}")).unwrap().is_some();
    for folder in ["t", "t/p=1", "t/empty"] {
        storage.create_empty_folder(&format!("{root}/{folder}")).unwrap();
    }
    put(&*storage, &format!("{root}/t/p=1/a <&> b"), b"1");
    assert!(storage.stat(&format!("{root}/t/empty")).unwrap().unwrap().is_folder);

    storage.rename(&format!("{root}/t/p=1"), &format!("{root}/t/p=2")).unwrap();
    assert_eq!((is_there("t/p=1"), objects(&*storage, &root)), (false, vec!["t/p=2/a <&> b".to_owned()]));
    storage.remove(&format!("{root}/t")).unwrap();
    assert!(!is_there("t"));
}

#[test]
#[ignore = "needs the server of scripts/test_s3.py"]
fn a_folder_moves_between_a_disk_and_a_bucket() {
    let (disk, root, storage) = (tempfile::tempdir().unwrap(), new_folder("s3"), storage());
    let [start, end] = ["start", "end"].map(|name| disk.path().join(name).display().to_string());
    storage.create_folder(&format!("{start}/p=1")).unwrap();
    ["p=1/f", "_SUCCESS"].into_iter().for_each(|name| put(&*storage, &format!("{start}/{name}"), name.as_bytes()));
    storage.rename(&start, &root).unwrap();
    assert_eq!(objects(&*storage, &root), ["_SUCCESS", "p=1/f"]);
    storage.rename(&root, &end).unwrap();
    assert_eq!(objects(&*storage, &root), [""; 0]);
    assert_eq!(objects(&*storage, &disk.path().display().to_string()), ["end/_SUCCESS", "end/p=1/f"]);
    assert_eq!(std::fs::read_to_string(format!("{end}/p=1/f")).unwrap(), "p=1/f");
}

#[test]
#[ignore = "needs the server of scripts/test_s3.py"]
fn an_object_that_is_replaced_after_its_listing_is_not_read() {
    for bytes in [3, 9 << 20] {
        let (root, storage) = (new_folder("s3"), storage());
        put(&*storage, &format!("{root}/f"), &vec![1; bytes]);
        let listed = storage.list(&root).unwrap().remove(0);
        assert_eq!(listed.open(&*storage).unwrap().bytes(), bytes as u64);
        put(&*storage, &listed.path, &vec![2; bytes]);
        assert!(listed.open(&*storage).err().unwrap().message().ends_with("was replaced while it was being read"));
    }
}

#[test]
#[ignore = "needs the server of scripts/test_s3.py"]
fn files_of_others_go_to_the_trash_in_their_bucket() {
    let (warehouse, root, storage) = (tempfile::tempdir().unwrap(), new_folder("s3a"), storage());
    ["t", "t/p=1", "t/p=2"].iter().for_each(|path| storage.create_empty_folder(&format!("{root}/{path}")).unwrap());
    for path in ["t/p=1/a", "t/p=1/∅/b", "t/p=2/c", "loose/d"] {
        put(&*storage, &format!("{root}/{path}"), b"1\n");
    }
    let script = "CREATE TABLE t (n INT) PARTITIONED BY (p INT) LOCATION '${root}/t'; MSCK REPAIR TABLE t";
    let mut session = session(&warehouse, &root);
    session.print(script).unwrap();
    let script = "SELECT sum(n) FROM t; INSERT OVERWRITE TABLE t PARTITION (p=1) VALUES (10); SELECT sum(n) FROM t";
    assert!(session.print(script).unwrap().ends_with("11\n"));
    session.print("DROP TABLE t; dfs -rm -r ${root}/loose").unwrap();

    let left = objects(&*storage, &root);
    let mut names = Vec::from_iter(left.iter().map(|path| mr_storage::file_name(path)));
    names.retain(|name| name.len() == 1);
    names.sort_unstable();
    assert_eq!(names, ["a", "b", "c", "d"], "{left:?}");
    assert!(left.iter().all(|path| path.contains(".skep-trash/")), "{left:?}");
}

#[test]
#[ignore = "needs the server of scripts/test_s3.py"]
fn dfs_makes_fills_moves_and_removes_folders() {
    let (warehouse, root, storage) = (tempfile::tempdir().unwrap(), new_folder("s3a"), storage());
    let local = tempfile::tempdir().unwrap();
    std::fs::write(local.path().join("a"), "1\n").unwrap();
    let script = "dfs -mkdir ${root}/in; dfs -put @/a ${root}/in; dfs -appendToFile @/a ${root}/in/a;
                  dfs -cp ${root}/in/a ${root}/in/b; dfs -mv ${root}/in ${root}/out; dfs -get ${root}/out @/back;
                  dfs -getmerge ${root}/out @/all; dfs -cat @/all @/back/b;
                  dfs -rm -skipTrash ${root}/out/*; dfs -test -d ${root}/out; dfs -rmdir ${root}/out";
    let printed = session(&warehouse, &root).print(&script.replace('@', &local.path().display().to_string()));
    assert_eq!(printed.unwrap(), "1\n".repeat(6));
    assert_eq!(objects(&*storage, &root), [""; 0]);
}
