//! `job`, in skep and in a binary of the user's own.

#[path = "../../examples/word_count.rs"]
#[expect(dead_code, reason = "the test stands in for its `main`")]
mod word_count;

use std::fs;

use crate::Home;

#[test]
fn the_guides_example_runs() {
    assert!(include_str!("../../docs/jobs.md").contains(include_str!("../../examples/word_count.rs")));
    let home = Home::new();
    home.write("books/one.txt", "to be or\nnot to be\n");
    home.write("two.hql", "set mapreduce.job.reduces=2;");
    let [books, counts, settings] = ["books", "counts", "two.hql"].map(|name| home.path(name).into_os_string());
    let arguments = ["words".into(), "job".into(), "count".into(), "-S".into(), "-i".into(), settings, books, counts];
    assert_eq!(skep::cli::main_with(&[word_count::COUNT], arguments), 0);

    let parts = [0, 1].map(|part| fs::read_to_string(home.path(&format!("counts/part-r-0000{part}"))).unwrap());
    let mut lines = Vec::from_iter(parts.iter().flat_map(|part| part.lines()));
    lines.sort_unstable();
    assert_eq!(lines, ["be\t2", "not\t1", "or\t1", "to\t2"]);
}

#[test]
fn streamings_flags_mix_with_skeps() {
    let home = Home::new();
    home.write("in", "b,1\na,2\n");
    let line = "-D stream.map.output.field.separator=, job streaming -input in -Dmapreduce.job.reduces=1 -output out";
    let ran = home.run(&Vec::from_iter(line.split(' ').chain(["-mapper", "cat -", "--report", "job.json"])));
    assert!(ran.status == 0 && ran.stderr.contains("\n    MAP_INPUT_RECORDS=2\n"), "{ran:?}");
    assert_eq!(fs::read_to_string(home.path("out/part-r-00000")).unwrap(), "a\t2\nb\t1\n");
}
