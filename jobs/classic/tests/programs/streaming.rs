//! Hadoop Streaming's flags and protocol.

use mr_core::Result;
use mr_core::report::JobReport;

use crate::{CRAMPED, Folder};

const WORDS: &str = r#"#!/bin/sh
echo "reporter:counter:Mappers,$GREETING,1" >&2
awk '{ for (i = 1; i <= NF; i++) print $i "\t1" }'
"#;

/// Writes its keys in no order.
const ADD: &str = r#"awk -F '\t' '{ sum[$1] += $2 } END { for (key in sum) print key "\t" sum[key] }'"#;

fn stream(folder: &Folder, flags: &[&str], set: &[(&str, &str)]) -> Result<Vec<JobReport>> {
    folder.run(&[&["streaming", "-input", "@in", "-output", "@out"], flags].concat(), set)
}

#[test]
fn scripts_count_words_with_a_combiner_and_counters() {
    let text = String::from_iter((0..30_000).map(|line| format!("w{} all\n", line % 500)));
    let folder = Folder::with(&[("in", &text), ("words.sh", WORDS), ("tools/add.sh", ADD)]);
    let flags = [
        ["-file", "@words.sh"],
        ["-files", "@tools#bin"],
        ["-mapper", "words.sh"],
        ["-combiner", "sh bin/add.sh"],
        ["-reducer", "bin/add.sh"],
        ["-cmdenv", "GREETING=hello"],
    ];
    let report = stream(&folder, flags.as_flattened(), CRAMPED).unwrap().swap_remove(0);
    assert_eq!(report.counters["Mappers.hello"], report.map_tasks.len() as u64);
    assert!(report.counters["COMBINE_OUTPUT_RECORDS"] < report.counters["COMBINE_INPUT_RECORDS"]);
    let counts = folder.texts("out").concat();
    assert_eq!(counts.lines().filter(|line| line.starts_with('w') && line.ends_with("\t60")).count(), 500);
    assert!(counts.lines().count() == 501 && counts.contains("all\t30000\n"));
}

#[test]
fn key_fields_choose_the_reducer_and_the_order() {
    let folder = Folder::with(&[("in", "a.9.x\nb.2.y.z\na.10.w\nb.-1\nc.5.v\n")]);
    let set = [
        ("stream.map.output.field.separator", "."),
        ("stream.num.map.output.key.fields", "2"),
        ("map.output.key.field.separator", "."),
        ("mapreduce.partition.keypartitioner.options", "-k1,1"),
        (
            "mapreduce.job.output.key.comparator.class",
            "org.apache.hadoop.mapreduce.lib.partition.KeyFieldBasedComparator",
        ),
        ("mapreduce.partition.keycomparator.options", "-k1,1 -k2,2nr"),
    ];
    let class = "org.apache.hadoop.mapred.lib.KeyFieldBasedPartitioner";
    stream(&folder, &["-mapper", "cat", "-reducer", "cat", "-partitioner", class, "-numReduceTasks", "2"], &set)
        .unwrap();
    // The hash of one letter is its code, and that of `b` is even.
    assert_eq!(folder.texts("out"), ["b.2\ty.z\nb.-1\t\n", "a.10\tw\na.9\tx\nc.5\tv\n"]);
}

#[test]
fn a_map_only_script_knows_its_file_and_may_stop_reading() {
    let folder = Folder::with(&[("in/one", &"1\n".repeat(200_000)), ("in/two", "2\n")]);
    let mapper = r#"sh -c 'read line; echo "$line ${mapreduce_map_input_file##*/}"'"#;
    stream(&folder, &["-mapper", mapper, "-reducer", "NONE"], &[]).unwrap();
    assert_eq!(folder.names("out"), ["_SUCCESS", "part-m-00000"]);
    assert_eq!(folder.texts("out"), ["1 one\t\n2 two\t\n"]);
}

#[test]
fn failures_name_their_cause_and_leave_nothing() {
    let folder = Folder::with(&[("in", "a\n")]);
    let failing = "sh -c 'echo reporter:status:busy >&2; echo bad line >&2; exit 3'";
    for (flags, ending) in [
        (&["-reducer", failing][..], "exit status: 3, after saying:\nbad line"),
        (&["-maper", "cat"], "did you mean `-mapper`?"),
        (&["-mapper", "no-such-program"], "one that -file has added"),
        (&["-partitioner", "com.example.Mine"], "the class com.example.Mine for -partitioner"),
        (&["-files", "@in#../out"], "as in `-files PATH#NAME`"),
    ] {
        let failure = stream(&folder, flags, &[]).unwrap_err().to_string();
        assert!(failure.ends_with(ending), "{failure}");
        assert_eq!(folder.names(""), ["in"]);
    }
    stream(&folder, &["-reducer", failing], &[("stream.non.zero.exit.is.failure", "false")]).unwrap();
}
