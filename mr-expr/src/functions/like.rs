//! LIKE: a function that compiles a constant argument once per task.

use memchr::memmem::Finder;
use mr_core::{DataType, Result, Value};

use crate::declare::{Call, Kernel, Registry};
use crate::utf8::is_continuation;
use crate::{Expr, call, kernel};

pub fn declare(registry: &mut Registry) {
    let description = "Whether `text` matches, where `%` is any characters and `_` is one. A backslash escapes either.";
    registry
        .add(&["like"], "text LIKE pattern", description)
        .examples(&[("'beehive' like 'b_e%'", "true"), ("'Hive' like 'hive'", "false"), (r"'5%' like '_\%'", "true")])
        .takes(&[DataType::String, DataType::String])
        .returns(DataType::Boolean)
        .prepare(prepare);
    registry
        .add(&["likeany"], "text LIKE ANY (pattern, …)", "Whether `text` matches any of the patterns.")
        .examples(&[("'hive' like any ('a%', 'h%')", "true")])
        .resolve(|call| each_pattern(call).map(Expr::or));
    registry
        .add(&["likeall"], "text LIKE ALL (pattern, …)", "Whether `text` matches all of the patterns.")
        .examples(&[("'hive' like all ('h%', '%x')", "false")])
        .resolve(|call| each_pattern(call).map(Expr::and));
}

fn each_pattern(mut like: Call) -> Result<Vec<Expr>> {
    like.arity(2..)?;
    let text = like.args.remove(0);
    // In Hive, a literal NULL among the patterns outweighs the others.
    if like.args.iter().any(|pattern| pattern.as_literal().is_some_and(Value::is_null)) {
        return Ok(vec![Expr::null(DataType::Boolean)]);
    }
    like.args.into_iter().map(|pattern| call("like", vec![text.clone(), pattern])).collect()
}

fn prepare(call: &Expr) -> Result<Kernel> {
    let Some(source) = call.args[1].as_literal().and_then(Value::as_bytes) else {
        let (mut last_source, mut pattern) = (vec![], Pattern::new(b""));
        return Ok(kernel!(|text: &[u8], source: &[u8]| -> bool {
            if source != last_source {
                (last_source, pattern) = (source.to_vec(), Pattern::new(source));
            }
            pattern.matches(text)
        }));
    };
    let pattern = Pattern::new(source);
    let plain: Option<Vec<&[u8]>> = pattern.segments.iter().map(Segment::as_plain).collect();
    Ok(match plain.as_deref() {
        Some([prefix, []]) => {
            let prefix = prefix.to_vec();
            kernel!(|text: &[u8]| -> bool { starts_with(text, &prefix) })
        }
        Some([[], suffix]) => {
            let suffix = suffix.to_vec();
            kernel!(|text: &[u8]| -> bool {
                text.len().checked_sub(suffix.len()).is_some_and(|start| starts_with(&text[start..], &suffix))
            })
        }
        Some([[], parts @ .., []]) => {
            let finders: Vec<_> = parts.iter().map(|part| Finder::new(part).into_owned()).collect();
            kernel!(|text: &[u8]| -> bool {
                let skip_past = |at: usize, part: &Finder| Some(at + part.find(&text[at..])? + part.needle().len());
                finders.iter().try_fold(0, skip_past).is_some()
            })
        }
        _ => kernel!(|text: &[u8]| -> bool { pattern.matches(text) }),
    })
}

/// Most rows differ within a byte or two, sooner than a call of `memcmp` would start.
#[inline]
fn starts_with(text: &[u8], prefix: &[u8]) -> bool {
    text.len() >= prefix.len() && text.iter().zip(prefix).all(|(a, b)| a == b)
}

/// The parts of a pattern between its `%` signs.
///
/// The first must match at the start and the last at the end. Taking the earliest match of each one in between leaves
/// the most room for the rest, so there is no backtracking.
struct Pattern {
    segments: Vec<Segment>,
}

/// Runs of plain bytes, with one `_` between each and the next.
struct Segment {
    runs: Vec<Vec<u8>>,
    first_run: Finder<'static>,
}

impl Pattern {
    fn new(source: &[u8]) -> Self {
        let (mut segments, mut runs, mut run) = (vec![], vec![], vec![]);
        let mut bytes = source.iter().copied().peekable();
        loop {
            match bytes.next() {
                Some(b'\\') => run.push(bytes.next_if(|next| matches!(next, b'_' | b'%')).unwrap_or(b'\\')),
                Some(b'_') => runs.push(std::mem::take(&mut run)),
                end @ (Some(b'%') | None) => {
                    runs.push(std::mem::take(&mut run));
                    let first_run = Finder::new(&runs[0]).into_owned();
                    segments.push(Segment { runs: std::mem::take(&mut runs), first_run });
                    if end.is_none() {
                        return Self { segments };
                    }
                }
                Some(byte) => run.push(byte),
            }
        }
    }

    fn matches(&self, text: &[u8]) -> bool {
        match &self.segments[..] {
            [first, middle @ .., last] => first
                .strip_start(text)
                .and_then(|rest| last.strip_end(rest))
                .and_then(|rest| middle.iter().try_fold(rest, |rest, segment| segment.skip_past(rest)))
                .is_some(),
            only => only[0].strip_start(text).is_some_and(<[u8]>::is_empty),
        }
    }
}

impl Segment {
    fn as_plain(&self) -> Option<&[u8]> {
        (self.runs.len() == 1).then(|| &self.runs[0][..])
    }

    fn strip_start<'a>(&self, mut text: &'a [u8]) -> Option<&'a [u8]> {
        for (number, run) in self.runs.iter().enumerate() {
            if number > 0 {
                text = text.get(1..)?;
                text = &text[text.iter().take_while(|&&byte| is_continuation(byte)).count()..];
            }
            text = starts_with(text, run).then(|| &text[run.len()..])?;
        }
        Some(text)
    }

    fn strip_end<'a>(&self, mut text: &'a [u8]) -> Option<&'a [u8]> {
        for (number, run) in self.runs.iter().rev().enumerate() {
            if number > 0 {
                text = &text[..text.iter().rposition(|&byte| !is_continuation(byte))?];
            }
            let (rest, end) = text.split_at(text.len().checked_sub(run.len())?);
            text = starts_with(end, run).then_some(rest)?;
        }
        Some(text)
    }

    /// What follows the earliest match.
    fn skip_past<'a>(&self, mut text: &'a [u8]) -> Option<&'a [u8]> {
        loop {
            text = &text[self.first_run.find(text)?..];
            let splits_character = self.runs[0].is_empty() && text.first().is_some_and(|&byte| is_continuation(byte));
            match self.strip_start(text) {
                Some(rest) if !splits_character => return Some(rest),
                _ => text = text.get(1..)?,
            }
        }
    }
}
