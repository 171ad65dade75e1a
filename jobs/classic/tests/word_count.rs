//! Word count, from files to files.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;
use std::sync::Arc;

use mr_core::progress::Progress;
use mr_core::report::{JobReport, counter};
use mr_core::{Result, Settings};
use mr_storage::{Fault, FaultyStorage, LocalDisk};

/// Counts the words of `in` into `out`, both in `folder`.
fn count_words(folder: &Path, set: &[(&str, &str)], fault: Fault) -> Result<Vec<JobReport>> {
    let mut settings = Settings::default();
    set.iter().try_for_each(|(name, value)| settings.set(name, value))?;
    let arguments = ["in", "out"].map(|name| folder.join(name).display().to_string());
    let storage = Arc::new(FaultyStorage::new(Arc::new(LocalDisk), fault));
    mr_classic::run("wordcount", &arguments, storage, &settings, Arc::default(), Progress::default())
}

fn folder_with_input(text: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("in"), text).unwrap();
    folder
}

fn names(folder: &Path) -> Vec<String> {
    let mut names =
        Vec::from_iter(folder.read_dir().unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()));
    names.sort();
    names
}

#[test]
fn words_come_out_sorted_beside_a_success_marker() {
    let folder = folder_with_input("to be\tor  not\r\n\\N\n\nto be a\x01b incomprehensibilities\\ é");
    count_words(folder.path(), &[], Fault::Never).unwrap();
    assert_eq!(names(folder.path()), ["in", "out"]);
    assert_eq!(names(&folder.path().join("out")), ["_SUCCESS", "part-r-00000"]);
    let counts = fs::read_to_string(folder.path().join("out/part-r-00000")).unwrap();
    assert_eq!(counts, "\\N\t1\na\x01b\t1\nbe\t2\nincomprehensibilities\\\t1\nnot\t1\nor\t1\nto\t2\né\t1\n");

    let refusal = count_words(folder.path(), &[], Fault::Never).unwrap_err();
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

    let folder = folder_with_input(&text);
    let set = [("skep.memory", "16k"), ("mapreduce.job.reduces", "3"), ("mapred.max.split.size", "200k")];
    let counters = count_words(folder.path(), &set, Fault::Never).unwrap().swap_remove(0).counters;
    assert!(counters[counter::SPILLED_RECORDS] > 0 && counters[counter::COMBINE_INPUT_RECORDS] > 0);

    let parts = [0, 1, 2].map(|part| fs::read_to_string(folder.path().join(format!("out/part-r-0000{part}"))).unwrap());
    let mut lines = Vec::from_iter(parts.iter().flat_map(|part| part.lines()));
    lines.sort_unstable();
    assert!(lines == Vec::from_iter(expected.iter().map(|(word, count)| format!("{word}\t{count}"))));
}

#[test]
fn the_output_appears_whole_or_not_at_all() {
    let first_success = (0..100).find(|&operation| {
        let folder = folder_with_input("a b a");
        let result = count_words(folder.path(), &[], Fault::From(operation));
        let file = |name| fs::read_to_string(folder.path().join("out").join(name)).ok();
        match &result {
            Ok(_) => {
                assert_eq!([file("part-r-00000"), file("_SUCCESS")], [Some("a\t2\nb\t1\n".into()), Some("".into())])
            }
            Err(_) => assert!(!folder.path().join("out").exists()),
        }
        result.is_ok()
    });
    assert!(first_success > Some(0));
}
