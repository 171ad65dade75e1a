//! Generating, sorting and validating records.

use mr_core::report::counter::SPILLED_RECORDS;

use crate::{CRAMPED, Folder};

#[test]
fn generated_records_keep_their_checksum_through_a_sort() {
    let folder = Folder::with(&[]);
    let generated = folder.run(&["teragen", "5000", "@in"], &[("mapreduce.job.maps", "2")]).unwrap();
    assert_eq!(folder.names("in"), ["_SUCCESS", "part-m-00000", "part-m-00001"]);
    folder.run(&["teragen", "5000", "@again"], &[("mapreduce.job.maps", "7")]).unwrap();
    assert!(folder.parts("in").concat() == folder.parts("again").concat());

    folder.run(&["terasort", "@in", "@out"], &[]).unwrap();
    folder.run(&["teravalidate", "@out", "@report"], CRAMPED).unwrap();
    assert_eq!(folder.texts("report"), [format!("checksum\t{:x}\n", generated[0].counters["CHECKSUM"])]);
}

#[test]
fn any_bytes_sort_stably_into_files_that_are_in_order() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut byte = |at| if at < 10 { [0, 0xFF][random.usize(..2)] } else { random.u8(..) };
    let mut records = Vec::from_iter((0..70_001).map(|_| std::array::from_fn::<u8, 100, _>(&mut byte)));
    let folder = Folder::with(&[]);
    folder.write("in", records.as_flattened());
    // With this much memory, a spilled run is long enough to lie in several files.
    let set = [("skep.memory", "12m"), ("skep.threads", "1"), ("mapreduce.job.reduces", "3")];
    assert!(folder.run(&["terasort", "@in", "@out"], &set).unwrap()[0].counters[SPILLED_RECORDS] > 0);
    records.sort_by(|a, b| a[..10].cmp(&b[..10]));
    let parts = folder.parts("out");
    assert!(parts.len() == 3 && parts.iter().all(|part| !part.is_empty()) && parts.concat() == records.as_flattened());
}

#[test]
fn disorder_is_found_within_and_between_tasks() {
    let records = |keys: &str| String::from_iter(keys.chars().map(|key| key.to_string().repeat(100)));
    let folder = Folder::with(&[("in/1", &records("acb")), ("in/2", &records("ad")), ("torn", "abc")]);
    let failure = folder.run(&["teravalidate", "@in", "@report"], &[("mapred.max.split.size", "300")]).unwrap_err();
    assert!(failure.message().ends_with("2 of its records are out of order"), "{failure}");
    let report = folder.texts("report").concat();
    assert!(report.contains("/in/1 at byte 200\n") && report.contains("/in/2 at byte 0\n"), "{report}");

    let failure = folder.run(&["terasort", "@torn", "@out"], &[]).unwrap_err();
    assert!(failure.message().ends_with("/torn: 3 bytes are not whole records of 100"), "{failure}");
}
