//! Hadoop's grep: each text that a regular expression matches, after its count, the most frequent first.
//!
//! It is a chain of two jobs. The first counts, and the second sorts by the count.

use std::cmp::Reverse;

use mr_core::record::{Context, Map, Reduce, Step, TaskInfo, Values, map_reduce};
use mr_core::{Error, Result};
use mr_java::regex::{Groups, Regex};
use serde::{Deserialize, Serialize};

use crate::{Client, Program};

pub const PROGRAM: Program = Program {
    name: "grep",
    arguments: "IN OUT REGEX",
    description: "Counts the matches of a Java regular expression, the most frequent first",
    jobs: &[map_reduce::<CountMatches>, map_reduce::<SortByCount>],
    run,
};

fn run(client: &mut Client) -> Result<()> {
    let [input, output, pattern] = client.arguments()?;
    compile(pattern)?;
    client.require_new(output)?;
    let count = CountMatches { pattern: pattern.clone(), regex: None, groups: Groups::default() };
    let counts = client.keep(Step::map_reduce(&count, [client.lines(input)?])?)?;
    client.write(Step::map_reduce(&SortByCount, [counts])?.reducers(1), output)?;
    Ok(())
}

fn compile(pattern: &str) -> Result<Regex> {
    Regex::new(pattern).map_err(|error| Error::invalid(error.to_string()))
}

#[derive(Serialize, Deserialize)]
struct CountMatches {
    pattern: String,
    #[serde(skip)]
    regex: Option<Regex>,
    #[serde(skip)]
    groups: Groups,
}

impl Map for CountMatches {
    type Input = Vec<u8>;
    type Key = Vec<u8>;
    type Value = i64;

    fn setup(&mut self, _task: &TaskInfo) -> Result<()> {
        self.regex = Some(compile(&self.pattern)?);
        Ok(())
    }

    fn map(&mut self, line: &[u8], out: &mut Context<(Vec<u8>, i64)>) -> Result<()> {
        let (regex, mut matches) = (self.regex.as_ref().expect("setup has run"), vec![]);
        let found = regex.find_each(line, &mut self.groups, |found| matches.push(found));
        found.map_err(|error| Error::data(error.to_string()))?;
        matches.into_iter().try_for_each(|found| out.emit((&line[found], 1)))
    }
}

impl Reduce for CountMatches {
    type Output = (Vec<u8>, i64);
    const COMBINE: Option<fn(i64, i64) -> i64> = Some(|a, b| a + b);

    fn reduce(&mut self, text: &[u8], counts: Values<i64>, out: &mut Context<Self::Output>) -> Result<()> {
        out.emit((text, counts.sum()))
    }
}

#[derive(Serialize, Deserialize)]
struct SortByCount;

impl Map for SortByCount {
    type Input = (Vec<u8>, i64);
    type Key = Reverse<i64>;
    type Value = Vec<u8>;

    fn map(&mut self, (text, count): (&[u8], i64), out: &mut Context<(Self::Key, Self::Value)>) -> Result<()> {
        out.emit((Reverse(count), text))
    }
}

impl Reduce for SortByCount {
    type Output = (i64, Vec<u8>);
    const SORT_VALUES: bool = true;

    fn reduce(
        &mut self,
        count: Reverse<i64>,
        mut texts: Values<Vec<u8>>,
        out: &mut Context<Self::Output>,
    ) -> Result<()> {
        texts.try_for_each(|text| out.emit((count.0, &text)))
    }
}
