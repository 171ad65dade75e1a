//! Tables and files on a real HDFS, which `scripts/test_hdfs.py` starts on loopback before it runs these, one at a time.
//!
//! Those in `plain` need a cluster without Kerberos, and those in `kerberos` one with it and with a trash.

use std::fs;
use std::net::TcpListener;
use std::os::unix::fs::symlink;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use mr_core::Settings;
use mr_storage::Storage;

/// A folder in HDFS that no other test uses, and a local one that is home and holds the catalog.
struct Site {
    home: tempfile::TempDir,
    root: String,
}

#[derive(Debug, PartialEq)]
struct Ran {
    status: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Site {
    fn new() -> Self {
        let site = Self { home: tempfile::tempdir().unwrap(), root: format!("/tests/{:x}", fastrand::u64(..)) };
        for name in ["skep", "hadoop"] {
            symlink(env!("CARGO_BIN_EXE_skep"), site.home.path().join(name)).unwrap();
        }
        site.print("hadoop fs -mkdir -p $R");
        site
    }

    /// In `line`, `$R` is the folder in HDFS and `$REAL` runs Hadoop's own programs.
    fn command(&self, line: &str) -> Command {
        let cluster = std::env::var("SKEP_TEST_HDFS").expect("scripts/test_hdfs.py sets this");
        let (home, mut command) = (self.home.path(), Command::new("bash"));
        command.args(["-ec", line]).current_dir(home).stdin(Stdio::null());
        command.env("HOME", home).env("TMPDIR", home).env_remove("XDG_DATA_HOME").env("R", &self.root);
        command.env("REAL", format!("{}/scripts/real-hdfs {cluster}", env!("CARGO_MANIFEST_DIR")));
        command.env("PATH", format!("{}:{}", home.display(), std::env::var("PATH").unwrap()));
        command
    }

    fn run(&self, line: &str) -> Ran {
        let (output, text) = (self.command(line).output().unwrap(), |bytes| String::from_utf8(bytes).unwrap());
        Ran { status: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }

    /// The stdout of a line that must succeed, without the folder's name.
    fn print(&self, line: &str) -> String {
        let ran = self.run(line);
        assert_eq!(ran.status, Some(0), "{line}: {ran:?}");
        ran.stdout.replace(&self.root, "")
    }

    /// `${R}` is the folder.
    fn sql(&self, script: &str) -> String {
        fs::write(self.home.path().join("script.hql"), script).unwrap();
        self.print("skep -S -d R=$R --hiveconf hive.exec.dynamic.partition.mode=nonstrict -f script.hql")
    }

    fn assert_fails_quickly(&self, line: &str, words: &str) {
        let (start, ran) = (Instant::now(), self.run(line));
        assert!(ran.status != Some(0) && ran.stderr.contains(words) && !ran.stderr.contains("\tat "), "{ran:?}");
        assert!(start.elapsed() < Duration::from_secs(15), "{line}");
    }
}

#[test]
#[ignore = "needs the cluster of scripts/test_hdfs.py"]
fn tables_are_written_overwritten_renamed_and_dropped() {
    let site = Site::new();
    site.print("seq 200000 >n.txt; hadoop fs -D dfs.blocksize=1m -put n.txt $R");
    site.sql(
        "create database d location '${R}/d'; create table d.n (n int); load data inpath '${R}/n.txt' into table d.n",
    );
    for format in ["textfile", "orc", "parquet"] {
        let script = format!(
            "use d; create table t (n int) partitioned by (p string) stored as {format};
            insert into t partition (p) select n, if(n % 2 = 0, 'a b:é', 'odd') from n;
            insert overwrite table t partition (p='odd') select count(*) from t;
            alter table t rename to u;
            select p, sum(n) from u group by p order by p;
            alter table u drop partition (p='a b:é');
            dfs -find ${{R}}/d/u;
            drop table u"
        );
        assert_eq!(site.sql(&script), "a b:é\t10000100000\nodd\t200000\n/d/u\n/d/u/p=odd\n/d/u/p=odd/000000_0\n");
    }
    let exports = "insert overwrite directory '${R}/out/x' select 1; insert overwrite directory '${R}/out/x' select 2;
        insert overwrite local directory 'near' select 3; dfs -cat ${R}/out/x/*; !cat near/000000_0";
    assert_eq!(site.sql(exports), "2\n3\n");
    assert_eq!(site.print("hadoop fs -ls -C $R $R/d $R/out"), "/d\n/out\n/d/n\n/out/x\n");
    site.print("hadoop fs -rm -r -skipTrash $R/d/n");
    site.assert_fails_quickly("skep -e 'select * from d.n'", "/d/n");
}

#[test]
#[ignore = "needs the cluster of scripts/test_hdfs.py"]
fn a_failover_in_the_middle_of_a_statement_costs_no_rows() {
    let site = Site::new();
    site.print("mkdir in; seq 40000 | split -l 1000 - in/; hadoop fs -put in $R");
    // Most of the files are opened after the first row has reached the script.
    let fail_over = "mkdir $HOME/once 2>/dev/null && $REAL haadmin -failover a b >$HOME/said";
    fs::write(site.home.path().join("fail_over.sh"), format!("{fail_over}\ncat")).unwrap();
    let script = "set skep.threads=1; set mapred.max.split.size=10000; add file fail_over.sh;
        create external table n (n int) location '${R}/in'; create table m (n int) location '${R}/m';
        insert into m select transform(n) using 'sh fail_over.sh' as (n int) from n;
        select count(*), sum(n) from m";
    let totals = site.sql(script);
    site.print("$REAL haadmin -failover b a");
    assert_eq!(totals, "40000\t800020000\n");
    assert!(site.print("cat said").contains("successful"));
}

#[test]
#[ignore = "needs the cluster of scripts/test_hdfs.py"]
fn scripts_and_added_files_are_fetched() {
    let site = Site::new();
    let put = |name: &str, text: &str| site.print(&format!("echo \"{text}\" | hadoop fs -put - $R/{name}"));
    put("upper.sh", "tr a-z A-Z");
    put("init.hql", "add file hdfs://$R/upper.sh;");
    put("main.hql", "select transform('a') using 'sh upper.sh' as x; delete file hdfs://test$R/upper.sh; list files");
    assert_eq!(
        site.print("skep -S -i hdfs://$R/init.hql -f hdfs://test$R/main.hql; ls | grep -c added || true"),
        "A\n0\n"
    );
    assert_eq!(site.run("skep -f hdfs://$R/missing.hql").status, Some(3));
}

#[test]
#[ignore = "needs the cluster of scripts/test_hdfs.py"]
fn the_next_job_clears_what_a_killed_one_has_left() {
    let site = Site::new();
    let job = "hadoop jar hadoop-streaming.jar -Dskep.threads=1 -numReduceTasks 2 -input $R/in -output $R/out -mapper cat -reducer";
    // The first reducer finishes its file, and the second waits to be killed.
    site.print("seq 9 | hadoop fs -put - $R/in");
    site.print("echo 'cat; mkdir $HOME/first || { touch $HOME/reached; sleep 5; }' >slow.sh");
    let mut killed = site.command(&format!("exec {job} \"sh $HOME/slow.sh\"")).stderr(Stdio::null()).spawn().unwrap();
    site.print("timeout 60 sh -c 'until [ -e reached ]; do sleep 0.1; done'");
    killed.kill().and_then(|()| killed.wait()).unwrap();
    // Unlike `-ls`, the NameNode's count takes in skep's own folders.
    let files = || site.print("hadoop fs -count $R | awk '{print $2}'");
    assert_ne!(files(), "1\n");
    site.print(&format!("{job} cat; hadoop fs -test -e $R/out/_SUCCESS; hadoop fs -rm -r -skipTrash $R/out"));
    assert_eq!(files(), "1\n");
}

#[test]
#[ignore = "needs the cluster of scripts/test_hdfs.py"]
fn viewfs_leads_to_its_mount_points() {
    let site = Site::new();
    let view = "-Dfs.defaultFS=viewfs://v -Dfs.viewfs.mounttable.v.link./data/a=hdfs://test$R";
    let script = "create table t location '/data/a/t' as select 7; select * from t; dfs -find /";
    let found = "7\n/\n/data\n/data/a\n/data/a/t\n/data/a/t/000000_0\n";
    assert_eq!(site.print(&format!("skep -S {view} -e \"{script}\"")), found);
    assert_eq!(site.print("hadoop fs -cat $R/t/*"), "7\n");
    site.assert_fails_quickly(&format!("hadoop fs {view} -rm -r /data/a"), "root of a file system");
    site.assert_fails_quickly(&format!("hadoop fs {view} -mkdir -p /other"), "below no mount point");
}

#[test]
#[ignore = "needs the cluster of scripts/test_hdfs.py"]
fn a_cluster_that_is_down_is_named() {
    let closed = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    let nodes = format!("-Ddfs.namenode.rpc-address.test.a={closed} -Ddfs.namenode.rpc-address.test.b={closed}");
    Site::new().assert_fails_quickly(&format!("hadoop fs {nodes} -ls /"), &format!("no NameNode answers ({closed}"));
}

mod plain {
    use super::*;

    fn storage() -> std::sync::Arc<dyn Storage> {
        let (site, mut settings) = (Site::new(), Settings::default());
        let names = ["dfs.ha.namenodes.test", "dfs.namenode.rpc-address.test.a", "dfs.namenode.rpc-address.test.b"];
        for line in site.sql(&names.map(|name| format!("set {name};")).concat()).lines() {
            let (name, value) = line.split_once('=').unwrap();
            settings.set(name, value).unwrap();
        }
        mr_storage::connect(&settings)
    }

    #[test]
    #[ignore = "needs the cluster of scripts/test_hdfs.py"]
    fn a_file_is_read_anywhere_and_missed_when_replaced() {
        let (site, storage) = (Site::new(), storage());
        let path = format!("hdfs://test{}/f", site.root);
        let contents = Vec::from_iter((0..3_000_000_u32).map(|at| (at % 251) as u8));
        let mut writer = storage.create(&path).unwrap();
        writer.write(&contents).and_then(|()| writer.finish(true)).unwrap();
        assert!(storage.renames_atomically(&path, "hdfs://test/x").unwrap());

        let listed = storage.stat(&path).unwrap().unwrap();
        let file = listed.open(&*storage).unwrap();
        file.prefetch(&[1_000_000..1_200_000, 2_000_000..2_000_010]);
        for (offset, length) in
            [(0, 10), (10, 900_000), (1_100_000, 500_000), (2_999_999, 1), (5, 0), (900_010, 70_000)]
        {
            let mut buffer = vec![0; length];
            file.read_at(offset as u64, &mut buffer).unwrap();
            assert!(buffer == contents[offset..][..length], "{offset}");
        }
        assert!(file.read_at(2_999_999, &mut [0; 2]).is_err());
        site.print("head -c 3000000 /dev/zero | hadoop fs -put -f - $R/f");
        assert!(listed.open(&*storage).is_err_and(|error| error.message().contains("was replaced")));
    }

    #[test]
    #[ignore = "needs the cluster of scripts/test_hdfs.py"]
    fn what_replaces_a_private_file_is_private() {
        let site = Site::new();
        site.sql("create table t location '${R}/t' as select 1");
        site.print("hadoop fs -chmod 640 $R/t/*; hadoop fs -chgrp payroll $R/t/*");
        site.sql("insert overwrite table t select 2");
        assert_eq!(site.print("hadoop fs -stat '%a %g' $R/t/0*"), "640 payroll\n");
    }

    #[test]
    #[ignore = "needs the cluster of scripts/test_hdfs.py"]
    fn permissions_follow_the_umask_and_a_refusal_changes_nothing() {
        let site = Site::new();
        site.sql("set fs.permissions.umask-mode=u=rwx,g=rx,o=; create table t location '${R}/t' as select 1");
        assert_eq!(site.print("hadoop fs -stat %a $R/t $R/t/*"), "750\n640\n");
        site.assert_fails_quickly("HADOOP_USER_NAME=guest skep -e 'select * from t'", "Permission denied: user=guest");
        site.print("hadoop fs -chmod -R o+rX $R; hadoop fs -chown :staff $R/t");
        assert_eq!(site.print("hadoop fs -stat '%a %g' $R/t"), "755 staff\n");
        site.assert_fails_quickly("HADOOP_USER_NAME=guest skep -e 'drop table t purge'", "Permission denied");
        assert_eq!(site.sql("select * from t"), "1\n");
    }

    #[test]
    #[ignore = "needs the cluster of scripts/test_hdfs.py"]
    fn the_file_shell_answers_as_hadoops_own() {
        let site = Site::new();
        site.print("echo a >f; hadoop fs -mkdir -p $R/d/e; hadoop fs -put f $R/d; hadoop fs -appendToFile f $R/d/f");
        for words in [
            "-ls $R/d $R/missing",
            "-ls -R hdfs://test$R/*",
            "-count $R/d",
            "-stat %n,%b,%u,%g,%r,%o,%y,%F $R/d/f $R/d",
            "-cat $R/d/f $R/missing",
            "-mkdir $R/d",
            "-mkdir $R/x/y",
            "-put f $R/d",
            "-rm $R/d",
            "-rmdir $R/d",
            "-test -z $R/d",
            "-test -f $R/d",
        ] {
            let [ours, theirs] = ["hadoop fs", "$REAL dfs"].map(|program| {
                let ran = site.run(&format!("set -f; {program} {words}"));
                (ran.status, ran.stdout, ran.stderr.lines().next().map(String::from))
            });
            assert_eq!(ours, theirs, "{words}");
        }
    }

    #[test]
    #[ignore = "needs the cluster of scripts/test_hdfs.py"]
    fn the_trash_is_used_if_the_client_asks_for_it() {
        let site = Site::new();
        assert_eq!(site.print("hadoop fs -touchz $R/f; hadoop fs -rm $R/f"), "Deleted /f\n");
        site.print("hadoop fs -touchz $R/f; hadoop fs -Dfs.trash.interval=5 -rm $R/f");
        assert_eq!(
            site.print("hadoop fs -ls -C .Trash/Current$R; hadoop fs -stat %a .Trash"),
            ".Trash/Current/f\n700\n"
        );
        site.assert_fails_quickly("hadoop fs -rm -r -skipTrash /user", "home folder");
    }
}

mod kerberos {
    use super::*;

    #[test]
    #[ignore = "needs the cluster of scripts/test_hdfs.py"]
    fn the_name_nodes_trash_counts_and_is_the_tickets_owners() {
        let moved = Site::new().print("hadoop fs -touchz $R/f; hadoop fs -Dfs.trash.interval=0 -rm $R/f");
        assert_eq!(moved, "Moved: 'hdfs://test/f' to trash at: hdfs://test/user/me/.Trash/Current/f\n");
    }

    #[test]
    #[ignore = "needs the cluster of scripts/test_hdfs.py"]
    fn a_process_ends_cleanly_however_its_connections_close() {
        let found = Site::new().print("for run in $(seq 30); do hadoop fs -ls -C -d $R/..; done");
        assert_eq!(found, "/tests\n".repeat(30));
    }

    #[test]
    #[ignore = "needs the cluster of scripts/test_hdfs.py"]
    fn a_missing_or_expired_ticket_is_named() {
        let site = Site::new();
        site.assert_fails_quickly("KRB5CCNAME=none hadoop fs -ls /", "kinit");
        site.print("KRB5CCNAME=brief kinit -l 1s -kt $SKEP_TEST_HDFS/keytab me; sleep 2");
        site.assert_fails_quickly("KRB5CCNAME=brief hadoop fs -ls /", "kinit");
    }
}
