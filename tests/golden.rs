//! Runs each script under `testdata/golden/` and compares what it prints with the `.out` file beside it.
//!
//! ```text
//! cargo test --test golden                                         # all scripts, and the replays
//! SKEP_GOLDEN=joins cargo test --test golden scripts               # those with `joins` in their path
//! SKEP_GOLDEN=joins SKEP_UPDATE=1 cargo test --test golden scripts # rewrite their .out files; then read the diff
//! ```
//!
//! To add a test, write a `.hql` file and make its `.out` with `SKEP_UPDATE=1`. The `.out` repeats the script, each
//! statement followed by its rows, plan, warnings or error. A failed statement does not end the script.
//!
//! A script starts on an empty warehouse, in UTC, with two threads. Paths start at the repository's root, as in
//! `source testdata/site.hql`, and `${scratch}` is an empty folder. Both lie in `SKEP_GOLDEN_FOLDER`, if that is set.
//!
//! The replays run every script again under other plans, and expect the same rows from each query, in any order. If a
//! statement's result rightly depends on the plan, as with a LIMIT without ORDER BY, write `-- varies` above it.

mod support;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;
use std::{env, fs};

use mr_core::{Batch, Result, Settings};
use regex::Regex;
use skep::session::{Failure, Heading, Output, Script, Session, Transcript};

/// What would otherwise depend on the machine.
const FIXED_SETTINGS: &str = "skep.threads=2 skep.memory=1g hive.local.time.zone=UTC";

#[test]
fn scripts_print_what_is_recorded() {
    let compare = |(script, steps): &(PathBuf, Vec<Step>)| {
        let printed: String = steps.iter().map(Step::record).collect();
        support::compare_with_file(&script.with_extension("out"), &format!("{}\n", printed.trim_matches('\n'))).err()
    };
    let differences: Vec<_> = BY_DEFAULT.iter().filter_map(compare).collect();
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

macro_rules! replays {
    ($($name:ident: $settings:literal,)+) => {
        mod replay {
            $(#[test] fn $name() { super::replay($settings) })+
        }
    };
}

replays! {
    map_joins: "hive.auto.convert.join=true",
    bucket_joins: "hive.optimize.bucketmapjoin=true hive.optimize.bucketmapjoin.sortedmerge=true",
    no_map_aggregation_one_reducer: "hive.map.aggr=false mapreduce.job.reduces=1",
    skew_in_data: "hive.groupby.skewindata=true mapreduce.job.reduces=3",
    five_reducers_tiny_splits: "mapreduce.job.reduces=5 mapreduce.input.fileinputformat.split.maxsize=64",
    many_threads: "skep.threads=64 skep.memory=4g mapreduce.job.reduces=16 mapred.max.split.size=32",
    spilling: "skep.memory=16k",
    no_filter_pushdown: "hive.optimize.ppd=false skep.join.skip.null.keys=false",
    skew_join: "hive.optimize.skewjoin=true hive.skewjoin.key=2 mapreduce.job.reduces=3",
    hashed_groups_unshared: "skep.groupby.hash.min.input=1 hive.optimize.shared.work=false mapreduce.job.reduces=2",
    reordered_and_filtered_by_keys: "hive.auto.convert.join=true skep.join.reorder=true skep.join.filter.by.keys=true \
                                     hive.auto.convert.join.noconditionaltask.size=0",
    correlation_in_parallel: "hive.optimize.correlation=true hive.exec.parallel=true",
    cost_based: "hive.cbo.enable=true",
    cost_based_spilling: "hive.cbo.enable=true skep.memory=16k mapreduce.job.reduces=3",
    cost_based_misled: "hive.cbo.enable=true skep.stats.distort=1",
    classic_misled: "skep.stats.distort=2",
}

/// They move columns of text, name a database in Chinese, count on views' settings, and spell out a file's name.
const NOT_FOR_A_METASTORE: &[&str] =
    &["ddl/alter_table", "ddl/databases", "ddl/views_stay_fixed", "session/dfs_commands"];

#[test]
#[ignore = "needs a metastore that it may empty: scripts/test_metastore.py"]
fn replay_on_a_metastore() {
    let uris = env::var("SKEP_TEST_METASTORE").unwrap();
    // In a metastore's table, INSERT INTO gives its files other names.
    let is_compared = |step: &Step| !step.statement.contains("input__file__name");
    replay_with(is_compared, |script| {
        if NOT_FOR_A_METASTORE.iter().any(|name| script.with_extension("").ends_with(name)) {
            return None;
        }
        let mut session = Session::new(Settings::default());
        session.set("hive.metastore.uris", &uris).unwrap();
        let mut drops = String::from("set skep.trash.days=0;");
        for name in session.print("show databases").unwrap().lines().filter(|name| *name != "default") {
            drops += &format!("drop database `{name}` cascade;");
        }
        for name in session.print("show tables").unwrap().lines() {
            drops += &format!("drop view if exists `{name}`; drop table if exists `{name}`;");
        }
        session.print(&drops).unwrap();
        // External tables have left their files.
        let default = session.print("describe database default").unwrap();
        let folder = default.split('\t').find_map(|cell| cell.strip_prefix("file:")).unwrap();
        fs::create_dir_all(folder).and_then(|()| fs::remove_dir_all(folder)).unwrap();
        Some(format!("hive.metastore.uris={uris} hive.metastore.warehouse.dir={folder}"))
    });
}

fn replay(settings: &str) {
    replay_with(|_| true, |_| Some(settings.into()));
}

/// `prepare` gives a script's settings, or `None` to leave it out.
fn replay_with(is_compared: fn(&Step) -> bool, prepare: impl Fn(&Path) -> Option<String>) {
    let mut differences = vec![];
    for (script, expected) in BY_DEFAULT.iter() {
        let Some(settings) = prepare(script) else { continue };
        let replayed = run(script, &settings);
        let differs = |(expected, actual): &(&Step, &Step)| {
            is_compared(expected) && !expected.varies() && expected.result() != actual.result()
        };
        if let Some((expected, actual)) = expected.iter().zip(&replayed).find(differs) {
            differences.push(format!(
                "{}:\n{}under {settings}:\n{}",
                script.display(),
                expected.record(),
                actual.printed
            ));
        }
    }
    assert!(differences.is_empty(), "{}", differences.join("\n"));
}

static BY_DEFAULT: LazyLock<Vec<(PathBuf, Vec<Step>)>> = LazyLock::new(|| {
    let filter = env::var("SKEP_GOLDEN").unwrap_or_default();
    let mut scripts = scripts_below(Path::new("testdata/golden"));
    scripts.retain(|script| script.to_string_lossy().contains(&filter));
    assert!(!scripts.is_empty(), "no script has `{filter}` in its path");
    scripts.sort();
    scripts.into_iter().map(|script| (script.clone(), run(&script, ""))).collect()
});

fn scripts_below(path: &Path) -> Vec<PathBuf> {
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| scripts_below(&entry.unwrap().path())).collect(),
        Err(_) => Vec::from_iter(path.extension().is_some_and(|extension| extension == "hql").then(|| path.into())),
    }
}

/// One statement of a script, and what came of it.
struct Step {
    comments: String,
    statement: String,
    printed: String,
    has_failed: bool,
    /// Sorted, and without what EXPLAIN and other statements print.
    rows: Vec<String>,
}

impl Step {
    fn record(&self) -> String {
        let gap = if self.printed.is_empty() { "" } else { "\n" };
        format!("{}> {};\n{}{gap}", self.comments, self.statement.replace('\n', "\n> "), self.printed)
    }

    fn varies(&self) -> bool {
        self.comments.contains("-- varies")
    }

    fn result(&self) -> Option<&[String]> {
        (!self.has_failed).then_some(&self.rows)
    }
}

fn run(path: &Path, more_settings: &str) -> Vec<Step> {
    let folder =
        tempfile::tempdir_in(env::var_os("SKEP_GOLDEN_FOLDER").map_or_else(env::temp_dir, PathBuf::from)).unwrap();
    let top = folder.path().canonicalize().unwrap().display().to_string();
    let (warehouse, scratch) = (format!("{top}/warehouse"), format!("{top}/scratch"));
    let root = env::current_dir().unwrap().display().to_string();
    let (batch, unique) =
        (Regex::new(r"until([ -])\d{4}-\d\d-\d\d").unwrap(), Regex::new("[0-9a-f]+-[0-9a-f]{16}").unwrap());
    let mask = |text: &str| {
        let text = text.replace(&warehouse, "$WAREHOUSE").replace(&scratch, "$SCRATCH").replace(&root, "$ROOT");
        unique.replace_all(&batch.replace_all(&text, "until$1$$DATE"), "$$ID").into_owned()
    };
    fs::create_dir(&scratch).unwrap();

    let mut settings = Settings::default();
    settings.set("hive.metastore.warehouse.dir", &warehouse).unwrap();
    for assignment in FIXED_SETTINGS.split(' ').chain(more_settings.split_whitespace()) {
        let (name, value) = assignment.split_once('=').unwrap();
        settings.set(name, value).unwrap();
    }
    let mut session = Session::new(settings);
    session.set("hivevar:scratch", &scratch).unwrap();

    let text = fs::read_to_string(path).unwrap();
    let (mut steps, mut end) = (Vec::<Step>::new(), 0);
    for piece in mr_syntax::split_script(&text) {
        let first_line = 1 + text[..piece.offset].matches('\n').count();
        let script = Script { first_line, ..Script::new(path.file_name().unwrap().to_string_lossy(), piece.text) };
        let mut recorder = Recorder::default();
        let has_failed = session.run(&script, &mut recorder).is_err();
        let mut rows: Vec<_> = mask(&recorder.rows.take()).lines().map(String::from).collect();
        rows.sort();

        let between = text[end..piece.offset].trim_start_matches([';', ' ']);
        let mut comments = between.strip_prefix('\n').unwrap_or(between).trim_end_matches(' ');
        if steps.last().is_some_and(|last| !last.printed.is_empty()) {
            comments = comments.trim_start_matches('\n');
        }
        let printed = mask(&recorder.all.take());
        steps.push(Step { comments: comments.into(), statement: piece.text.into(), printed, has_failed, rows });
        end = piece.offset + piece.text.len();
    }
    steps
}

#[derive(Default)]
struct Recorder {
    all: Transcript,
    rows: Transcript,
}

impl Output for Recorder {
    fn heading(&mut self, heading: Heading) -> Result<()> {
        self.rows.heading(heading.clone()).and(self.all.heading(heading))
    }

    fn rows(&mut self, rows: &Batch) -> Result<()> {
        self.rows.rows(rows).and(self.all.rows(rows))
    }

    fn text(&mut self, text: &[u8]) -> Result<()> {
        self.all.text(text)
    }

    fn run_program(&mut self, command: &str) -> Result<(), Failure> {
        skep::internal::run_program(command, self)
    }

    fn warning(&mut self, message: &str) {
        self.text(format!("WARNING: {message}\n").as_bytes()).unwrap();
    }

    fn failed(&mut self, failure: &Failure) {
        self.text(format!("{failure}\n").as_bytes()).unwrap();
    }
}
