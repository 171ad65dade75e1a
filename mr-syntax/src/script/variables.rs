//! `${name}` substitution.
//!
//! As in Hive it is purely textual: it reaches inside quotes, leaves unknown names alone, and repeats while
//! the result holds known names, so `${a_${b}}` works.

use crate::{Result, Span, SyntaxError};

/// Hive's default for `hive.variable.substitute.depth`.
const MAX_ROUNDS: usize = 40;

/// How many bytes variables may add to one statement. Without a bound, a few variables that each mention
/// the next one twice would fill the memory.
pub const MAX_EXPANSION: usize = 16 << 20;

/// A text with its variables expanded, which remembers where they stood.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Expanded {
    pub text: String,
    /// The replacements of each round, in order of position.
    rounds: Vec<Vec<Replacement>>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
struct Replacement {
    reference: Span,
    value: Span,
}

impl Expanded {
    /// Where `span` of the expanded text came from. A part of a value maps to the whole `${name}`.
    pub fn original_span(&self, span: Span) -> Span {
        self.rounds.iter().rev().fold(span, |span, round| {
            let start = match round.iter().rfind(|r| r.value.start <= span.start) {
                Some(r) if span.start < r.value.end => r.reference.start,
                Some(r) => span.start - r.value.end + r.reference.end,
                None => span.start,
            };
            let end = match round.iter().rfind(|r| r.value.start < span.end) {
                Some(r) => span.end.saturating_sub(r.value.end) + r.reference.end,
                None => span.end,
            };
            Span::new(start, end.max(start))
        })
    }

    /// The offsets in the text, in order, at which variables expanded to nothing.
    pub(super) fn empty_values(&self) -> Vec<usize> {
        self.rounds.iter().fold(vec![], |earlier, round| {
            // One inside a later reference was part of a name.
            let moved = earlier.into_iter().filter_map(|at| match round.iter().rfind(|r| r.reference.start < at) {
                Some(r) => Some(at.checked_sub(r.reference.end)? + r.value.end),
                None => Some(at),
            });
            let new = round.iter().filter(|r| r.value.start == r.value.end).map(|r| r.value.start);
            let mut offsets: Vec<_> = moved.chain(new).collect();
            offsets.sort_unstable();
            offsets
        })
    }
}

/// Expands the variables in `text`. `lookup` gets what stands between the braces, with any prefix such as
/// `hiveconf:` or `env:`. An error's span lies in `text`.
pub fn substitute(text: &str, lookup: &dyn Fn(&str) -> Option<String>) -> Result<Expanded> {
    let mut expanded = Expanded { text: text.to_owned(), rounds: Vec::new() };
    let mut added = 0;
    loop {
        let mut next = String::new();
        let mut round = Vec::new();
        let mut copied = 0;
        for (reference, name) in references(&expanded.text) {
            let Some(value) = lookup(name) else { continue };
            added += value.len();
            if expanded.rounds.len() > MAX_ROUNDS || added > MAX_EXPANSION {
                let message = if added > MAX_EXPANSION {
                    format!("variables add more than {} MiB to the statement", MAX_EXPANSION >> 20)
                } else {
                    format!("variables nest more than {MAX_ROUNDS} deep")
                };
                return Err(SyntaxError::new(message, expanded.original_span(reference))
                    .with_help(format!("check whether `{name}` refers to itself")));
            }
            next.push_str(&expanded.text[copied..reference.start]);
            round.push(Replacement { reference, value: Span::new(next.len(), next.len() + value.len()) });
            next.push_str(&value);
            copied = reference.end;
        }
        if round.is_empty() {
            return Ok(expanded);
        }
        next.push_str(&expanded.text[copied..]);
        expanded.text = next;
        expanded.rounds.push(round);
    }
}

/// Each innermost `${name}`.
fn references(text: &str) -> impl Iterator<Item = (Span, &str)> {
    text.match_indices("${").filter_map(|(start, _)| {
        let rest = &text[start + 2..];
        let len = rest.find(['}', '$', ' '])?;
        (len > 0 && rest[len..].starts_with('}')).then(|| (Span::new(start, start + len + 3), &rest[..len]))
    })
}
