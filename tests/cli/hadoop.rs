//! `skep.fs.root`, and the links called `hadoop` and `hdfs`. `tests/hdfs.rs` compares those with Hadoop's own client.

use std::fs;
use std::os::unix::fs::symlink;

use crate::{Home, Ran};

const ROOT: &str = "-Dskep.fs.root=cluster";

/// Runs a line of a shell script whose cluster is the folder `cluster`.
fn shell(home: &Home, line: &str) -> Ran {
    if fs::create_dir(home.path("bin")).is_ok() {
        ["bin/hadoop", "bin/hdfs"]
            .iter()
            .for_each(|link| symlink(env!("CARGO_BIN_EXE_skep"), home.path(link)).unwrap());
    }
    let path = format!("{}:{}", home.path("bin").display(), std::env::var("PATH").unwrap());
    let mut command = home.command_for("sh".as_ref());
    command.args(["-c", line]).env("PATH", path).env("HIVE_OPTS", ROOT).output().unwrap().into()
}

#[test]
fn a_clusters_paths_lie_below_the_root_and_local_ones_stay() {
    let home = Home::new();
    home.write("n.txt", "1\n");
    home.write("cluster/scripts/more.hql", "insert overwrite directory '/../out' select * from t");
    let script = "dfs -mkdir /in; dfs -put n.txt hdfs://nn/in;
        create table t (n int) partitioned by (p int) location '/t';
        alter table t add partition (p=1) location 'one';
        load data inpath 'hdfs:///in/n.txt' into table t partition (p=1);
        load data local inpath 'n.txt' into table t partition (p=2);
        insert overwrite local directory 'near' select count(*) from t;
        source hdfs://nn/scripts/more.hql;
        dfs -ls -C /t; dfs -get /out/000000_0 got";
    assert_eq!(home.print(&[ROOT, "-e", script]), "/t/one\n/t/p=2\n");
    let read = |path| fs::read_to_string(home.path(path)).unwrap();
    assert_eq!([read("near/000000_0"), read("cluster/t/one/n.txt")], ["2\n", "1\n"]);
    assert_eq!(read("got"), read("cluster/out/000000_0"));
    for removal in ["dfs -rm -r /", "dfs -rm -r /*"] {
        assert!(home.run(&[ROOT, "-e", removal]).stderr.contains("skep.fs.root"), "{removal}");
    }
}

#[test]
fn the_links_answer_as_hadoops_shell_does() {
    let home = Home::new();
    let outcome = |line| {
        let ran = shell(&home, line);
        (ran.status, ran.stdout + ran.stderr.lines().next().unwrap_or_default())
    };
    assert_eq!(outcome("hadoop fs -mkdir -p /in && echo a | hdfs dfs -put - /in/f"), (0, "".into()));
    assert_eq!(
        outcome("hadoop fs -ls /in | awk '{print $1 ~ /^-rw/ ? $5 $8 : $0}'"),
        (0, "Found 1 items\n2/in/f\n".into())
    );
    assert_eq!(outcome("hadoop fs -cat /x /in/f"), (1, "a\ncat: `/x': No such file or directory".into()));
    assert_eq!(outcome("hadoop fs -mkdir /in"), (1, "mkdir: `/in': File exists".into()));
    assert_eq!(outcome("hadoop fs -test -e /x"), (1, "".into()));
    for misuse in ["hadoop fs -nonsense", "hadoop fs -ls -z /", "hadoop fs -mv /in/f /x ''"] {
        assert_eq!(outcome(misuse).0, 255, "{misuse}");
    }
    assert_eq!(outcome("hdfs dfsadmin -report").0, 1);
    assert_eq!(outcome("hadoop fs -rm -r -skipTrash /in"), (0, "Deleted /in\n".into()));
}

#[test]
fn the_streaming_jar_runs_the_streaming_job() {
    let home = Home::new();
    home.write("cluster/in/f", "b\na\n");
    home.write("upper.sh", "tr a-z A-Z");
    let job = "hadoop jar /opt/hadoop-streaming-3.3.6.jar -D mapreduce.job.reduces=1 -files upper.sh \
        -input /in -output /out -mapper 'sh upper.sh' -reducer cat";
    let ran = shell(&home, &format!("{job} && hadoop fs -cat '/out/part-*' | cut -f1"));
    assert_eq!(ran.stdout, "A\nB\n", "{ran:?}");
    assert_ne!(shell(&home, job).status, 0);
}
