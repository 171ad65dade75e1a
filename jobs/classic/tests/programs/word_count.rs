//! Word count and grep, and the output that all programs share.

use std::collections::BTreeMap;

use mr_core::report::counter;
use mr_storage::Fault;

use crate::{CRAMPED, Folder, classic};

const COUNT: &[&str] = &["wordcount", "@in", "@out"];

#[test]
fn words_come_out_sorted_beside_a_success_marker() {
    let folder = Folder::with(&[("in", "to be\tor  not\r\n\\N\n\nto be a\x01b incomprehensibilities\\ é")]);
    folder.run(COUNT, &[]).unwrap();
    assert_eq!(folder.names(""), ["in", "out"]);
    assert_eq!(folder.names("out"), ["_SUCCESS", "part-r-00000"]);
    let counts = "\\N\t1\na\x01b\t1\nbe\t2\nincomprehensibilities\\\t1\nnot\t1\nor\t1\nto\t2\né\t1\n";
    assert_eq!(folder.texts("out"), [counts]);

    let refusal = folder.run(COUNT, &[]).unwrap_err();
    assert!(refusal.message().ends_with("/out/ already exists"), "{refusal}");
}

#[test]
fn counts_hold_with_many_tasks_and_little_memory() {
    let mut random = fastrand::Rng::with_seed(1);
    let word =
        |_| format!("{}{}{}", "x".repeat(random.usize(11..16)), random.u16(..3000), [" ", "\n"][random.usize(..2)]);
    let text: String = (0..40_000).map(word).collect();
    let mut expected = BTreeMap::<_, u32>::new();
    text.split_whitespace().for_each(|word| *expected.entry(word).or_default() += 1);

    let folder = Folder::with(&[("in", &text)]);
    let counters = folder.run(COUNT, CRAMPED).unwrap().swap_remove(0).counters;
    assert!(counters[counter::SPILLED_RECORDS] > 0 && counters[counter::COMBINE_INPUT_RECORDS] > 0);

    let parts = folder.texts("out");
    let mut lines = Vec::from_iter(parts.iter().flat_map(|part| part.lines()));
    lines.sort_unstable();
    assert!(
        parts.len() == 3 && lines == Vec::from_iter(expected.iter().map(|(word, count)| format!("{word}\t{count}")))
    );

    folder.run(&["grep", "@in", "@matches", r"\S+"], CRAMPED).unwrap();
    let mut by_count = Vec::from_iter(expected);
    by_count.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    assert!(
        folder.texts("matches")
            == [String::from_iter(by_count.iter().map(|(word, count)| format!("{count}\t{word}\n")))]
    );
}

#[test]
fn the_output_appears_whole_or_not_at_all() {
    let first_success = (0..100).find(|&operation| {
        let folder = Folder::with(&[("in", "a b a")]);
        let result = folder.run_program(classic("wordcount"), &COUNT[1..], &[], Fault::From(operation));
        match &result {
            Ok(_) => assert!(folder.texts("out") == ["a\t2\nb\t1\n"] && folder.path("out/_SUCCESS").exists()),
            Err(_) => assert!(!folder.path("out").exists()),
        }
        result.is_ok()
    });
    assert!(first_success > Some(0));
}

#[test]
fn grep_takes_javas_patterns_and_may_find_nothing() {
    let folder = Folder::with(&[("in/a", "id=7\tx id=12\n"), ("in/b", "id=7\ty no=3"), ("in/_logs", "id=1")]);
    assert_eq!(folder.run(&["grep", "@in", "@out", r"(?<=id=)\d++\t?"], &[]).unwrap().len(), 2);
    assert_eq!(folder.texts("out"), ["2\t7\t\n1\t12\n"]);
    folder.run(&["grep", "@in", "@none", "z"], &[]).unwrap();
    assert_eq!(folder.texts("none"), [""]);
    assert!(folder.run(&["grep", "@in", "@bad", "("], &[]).is_err() && !folder.path("bad").exists());
}

#[test]
fn inputs_may_be_globs_lists_and_urls() {
    let folder = Folder::with(&[("day=1/x", "a"), ("day=2/x", "b"), ("day=3/x", "c"), ("odd,[name]", "d")]);
    let count = |paths: &str| -> mr_core::Result<String> {
        let top = folder.path("").display().to_string();
        folder.run(&["wordcount", &paths.replace('@', &top), &format!("file:{top}out")], &[])?;
        let counts = folder.texts("out").concat().replace("\t1\n", "");
        std::fs::remove_dir_all(folder.path("out")).unwrap();
        Ok(counts)
    };
    for (paths, words) in [("@day=*", "abc"), ("@day={1,3}/x,file://@day=2", "abc"), ("@odd,[name]", "d")] {
        assert_eq!(count(paths).unwrap(), words, "{paths}");
    }
    assert!(count("@day=1,@night=*").unwrap_err().message().ends_with("night=* does not exist"));
}
