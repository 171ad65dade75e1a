//! Jobs that take one record at a time.

use std::cmp::Reverse;

use mr_classic::{Client, Program};
use mr_core::Result;
use mr_core::record::{Context, Map, Partition, Reduce, Ref, Step, TaskInfo, Values, map_only, map_reduce};
use mr_storage::Fault;
use serde::{Deserialize, Serialize};

use crate::{CRAMPED, Folder};

/// Each user's `keep` highest scores. A score from the second input counts double, and a side file bans users.
#[derive(Serialize, Deserialize)]
struct TopScores {
    keep: usize,
    #[serde(skip)]
    banned: Vec<u8>,
}

impl Map for TopScores {
    type Input = (String, Option<i64>);
    type Key = String;
    type Value = Reverse<i64>;

    fn setup(&mut self, task: &TaskInfo) -> Result<()> {
        self.banned = task.side_file("banned")?.into();
        Ok(())
    }

    fn map(&mut self, (user, score): Ref<Self::Input>, out: &mut Context<(String, Reverse<i64>)>) -> Result<()> {
        match score.filter(|_| user.as_bytes() != self.banned) {
            Some(score) => out.emit((user, Reverse(if out.task.input() == Some(1) { 2 * score } else { score })))?,
            None => out.task.count("SKIPPED", 1),
        }
        Ok(())
    }
}

impl Reduce for TopScores {
    type Output = (String, i64);
    const SORT_VALUES: bool = true;
    const PARTITION: Partition<String> = Partition::With(|user, reducers| user.len() % reducers);

    fn reduce(&mut self, user: &str, scores: Values<Reverse<i64>>, out: &mut Context<Self::Output>) -> Result<()> {
        scores.take(self.keep).try_for_each(|score| out.emit((user, score.0)))
    }
}

#[derive(Serialize, Deserialize)]
struct Halve;

impl Map for Halve {
    type Input = (String, i64);
    type Key = String;
    type Value = (f64, bool);

    fn map(&mut self, (user, score): (&str, i64), out: &mut Context<(String, (f64, bool))>) -> Result<()> {
        out.emit((user, (score as f64 / 2.0, score % 2 == 0)))
    }
}

fn run(client: &mut Client) -> Result<()> {
    let [single, double, banned, output] = client.arguments()?;
    let step =
        Step::map_reduce(&TopScores { keep: 2, banned: vec![] }, [client.fields(single)?, client.fields(double)?])?;
    let top = client.keep(step.side_files(client.side_files("banned", banned)?))?;
    client.write(Step::map_only(&Halve, [top.clone()])?, output)?;
    assert_eq!(client.collect(Step::map_only(&Halve, [top])?)?[0], ("ann".into(), (15_000.0, true)));
    Ok(())
}

const SCORES: Program = Program {
    name: "scores",
    arguments: "",
    description: "",
    jobs: &[map_reduce::<TopScores>, map_only::<Halve>],
    run,
};

const PATHS: &[&str] = &["@single", "@double", "@banned", "@out"];

#[test]
fn a_chain_sorts_values_in_groups_that_span_batches() {
    let single = String::from_iter((0..20_000).map(|score| format!("ann\t{score}\nbo\t-{score}\n")));
    let double = "ann\t15000\nmallory\t9\nc\tmany\nc\t1\n";
    let folder = Folder::with(&[("single", &single), ("double", double), ("banned", "mallory")]);
    let reports = folder.run_program(&SCORES, PATHS, CRAMPED, Fault::Never).unwrap();
    assert_eq!((reports[0].name.as_str(), reports[0].counters["SKIPPED"]), ("TopScores", 2));
    // The users' names are 0, 1 and 2 long, modulo the three reducers.
    let expected = "ann\t15000.0\ttrue\nann\t9999.5\tfalse\nc\t1.0\ttrue\nbo\t0.0\ttrue\nbo\t-0.5\tfalse\n";
    assert_eq!(folder.texts("out").concat(), expected);
}

#[test]
fn mistakes_are_named() {
    let folder = Folder::with(&[("double", ""), ("banned", "")]);
    let failure =
        |program, arguments| folder.run_program(program, arguments, &[], Fault::Never).unwrap_err().to_string();
    folder.write("single", b"caf\xE9\t1\n");
    assert!(failure(&SCORES, PATHS).ends_with("is not UTF-8; take it as a Vec<u8> instead of a String"));
    folder.write("single", "\\N\t1\n");
    assert!(failure(&SCORES, PATHS).ends_with("take it as an Option<String>"));
    assert!(failure(&SCORES, &[]).starts_with("`scores` takes 4 arguments, not 0"));
    assert!(failure(&Program { jobs: &[], ..SCORES }, PATHS).contains("has not registered the job TopScores"));
}
