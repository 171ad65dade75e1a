//! `job`, in skep and in a binary of the user's own.

#[path = "../../examples/word_count.rs"]
#[expect(dead_code, reason = "the test stands in for its `main`")]
mod word_count;

use std::fs;

use skep::job::{Client, Context, Map, Program, Result, Source, Step, map_only};

use crate::{Home, Ran};

#[test]
fn the_guides_example_runs() {
    assert!(include_str!("../../docs/jobs.md").contains(include_str!("../../examples/word_count.rs")));
    let home = Home::new();
    home.write("books/one.txt", "to be or\nnot to be\n");
    home.write("two.hql", "set mapreduce.job.reduces=2;");
    let [books, counts, settings] = ["books", "counts", "two.hql"].map(|name| home.path(name).into_os_string());
    let arguments = ["words".into(), "job".into(), "count".into(), "-S".into(), "-i".into(), settings, books, counts];
    assert_eq!(skep::internal::main_with(&[word_count::COUNT], arguments), 0);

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

#[derive(serde::Serialize, serde::Deserialize)]
struct Careless;

impl Map for Careless {
    type Input = ();
    type Key = ();
    type Value = i64;

    fn map(&mut self, (): (), _: &mut Context<((), i64)>) -> Result<()> {
        panic!("no price in line {}", line!())
    }
}

/// The test runs itself again, to stand in for the user's binary.
#[test]
fn a_panic_in_a_users_job_is_told_with_its_place() {
    const IS_THE_BINARY: &str = "SKEP_TEST_IS_THE_BINARY";
    if std::env::var_os(IS_THE_BINARY).is_some() {
        let run = |client: &mut Client| client.write(Step::map_only(&Careless, [Source::tasks(2)])?, "out").map(drop);
        let program = Program { name: "careless", arguments: "", description: "", jobs: &[map_only::<Careless>], run };
        std::process::exit(skep::internal::main_with(&[program], ["own", "job", "careless"].map(Into::into)).into());
    }
    let home = Home::new();
    let mut command = home.command_for(&std::env::current_exe().unwrap());
    command.args(["a_panic_in_a_users_job", "--nocapture"]).env(IS_THE_BINARY, "").env_remove("RUST_BACKTRACE");
    let ran = Ran::from(command.output().unwrap());
    let said = ran.stderr.lines().next().unwrap();
    let (place, line) = said.split_once(": no price in line ").unwrap();
    assert!(place.starts_with(&format!("FAILED: a task panicked at {}:{line}:", file!())), "{ran:?}");
    assert!(ran.status == 2 && !ran.stderr.contains("bug in skep") && !home.path("out").exists(), "{ran:?}");
}

#[test]
fn the_next_job_clears_what_a_killed_one_left() {
    let home = Home::new();
    home.write("jobs/in", "a\n");
    let names = |folder| fs::read_dir(home.path(folder)).unwrap().count();
    let job = ["job", "streaming", "-input", "jobs/in", "-output", "jobs/out", "-reducer"];
    assert_eq!(home.command(&job).arg("sh -c 'kill -9 $PPID'").output().unwrap().status.code(), None);
    assert_eq!((names("jobs"), names("tmp")), (2, 1));
    assert!(home.command(&job).arg("cat").output().unwrap().status.success());
    assert!(home.path("jobs/out/_SUCCESS").exists() && (names("jobs"), names("tmp")) == (2, 0));
}
