//! `java.util.regex.Pattern` on byte strings.
//!
//! A pattern is parsed once (`parse`) and has up to three ways to run:
//!
//! - Plain text, such as `,` or `\|`, is searched for directly, and so is one set of characters, such as `\s+`.
//! - `backtrack` works as Java does and handles everything. On the short values of a table it is also the quickest
//!   way to find groups, but some patterns make it try the same text over and over.
//! - `automaton` takes linear time, but cannot express look-around or back-references. It answers
//!   [`Regex::is_match`], and takes over when backtracking stops making progress.
//!
//! Where no automaton can take over, backtracking is bounded: a runaway pattern is an error, never a hang.
//!
//! Positions are byte offsets. An invalid byte matches as U+FFFD does, and is copied unchanged.

mod automaton;
mod backtrack;
mod class;
mod parse;
mod program;
mod replacement;
mod search;
mod tree;

use std::ops::Range;

use memchr::memmem;

use crate::{Error, Result};
use automaton::Automaton;
use backtrack::Frame;
use program::Program;
pub use replacement::Replacement;
use search::{Search, find_byte, find_literal};

/// What replacing may add to one value, so that it ends in an error before memory runs out.
const MAX_GROWTH: usize = 16 << 20;

/// Marks a group that took no part in the match.
const UNSET: usize = usize::MAX;

/// Adds to a pattern what matches just `character`.
pub fn push_literal(regex: &mut String, character: char) {
    if character.is_ascii_punctuation() {
        regex.push('\\');
    }
    regex.push(character);
}

/// A compiled pattern. Threads can share one, but a clone for each spares them a shared cache.
#[derive(Clone, Debug)]
pub struct Regex {
    source: String,
    /// The name of each capturing group, from group 1 on.
    group_names: Vec<Option<String>>,
    literal: Option<memmem::Finder<'static>>,
    program: Program,
    automaton: Option<Automaton>,
}

/// The groups of the latest match, and the working memory of a search. Reuse one for many values and patterns.
#[derive(Clone, Debug, Default)]
pub struct Groups {
    /// Start and end of each group, then the backtracker's own registers.
    registers: Vec<usize>,
    /// Group 0 included.
    count: usize,
    stack: Vec<Frame>,
}

impl Groups {
    /// Where group `index` matched; 0 is the whole match. `None` if it took no part or does not exist.
    #[inline]
    pub fn range(&self, index: usize) -> Option<Range<usize>> {
        (index < self.count && self.registers[2 * index] != UNSET).then(|| self.span(index))
    }

    /// What group `index` matched in `text`, which must be the text that was searched.
    #[inline]
    pub fn get<'t>(&self, index: usize, text: &'t [u8]) -> Option<&'t [u8]> {
        text.get(self.range(index)?)
    }

    #[inline]
    fn span(&self, index: usize) -> Range<usize> {
        self.registers[2 * index]..self.registers[2 * index + 1]
    }
}

/// How much of the text a match must cover.
#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Anywhere,
    Whole,
}

impl Regex {
    pub fn new(pattern: &str) -> Result<Self> {
        Self::with_flags(pattern, "")
    }

    /// With inline flags switched on from the start: `"s"` is `Pattern.DOTALL`, `"i"` is `CASE_INSENSITIVE`.
    pub fn with_flags(pattern: &str, flags: &str) -> Result<Self> {
        let (tree, group_names) = parse::parse(pattern, flags)?;
        Ok(Self {
            source: pattern.to_owned(),
            literal: tree.as_literal().map(|literal| memmem::Finder::new(literal.as_bytes()).into_owned()),
            program: Program::compile(&tree, group_names.len() + 1),
            automaton: Automaton::translate(&tree),
            group_names,
        })
    }

    pub fn as_str(&self) -> &str {
        &self.source
    }

    /// The number of capturing groups, not counting the whole match.
    #[inline]
    pub fn group_count(&self) -> usize {
        self.group_names.len()
    }

    /// Whether the pattern occurs in `text`. Quicker than [`Self::find`], but leaves no result in `groups`.
    pub fn is_match(&self, text: &[u8], groups: &mut Groups) -> Result<bool> {
        if let Some(literal) = &self.literal {
            return Ok(find_literal(literal, text).is_some());
        }
        match self.automaton_for(text, Extent::Anywhere) {
            Some(automaton) => Ok(automaton.is_match(text)),
            None => self.find(text, groups),
        }
    }

    /// `Matcher.find`: looks for the first match.
    #[inline]
    pub fn find(&self, text: &[u8], groups: &mut Groups) -> Result<bool> {
        Search::new(self, text, Extent::Anywhere).advance(groups)
    }

    /// `Matcher.matches`: the pattern must cover all of `text`.
    pub fn matches(&self, text: &[u8], groups: &mut Groups) -> Result<bool> {
        Search::new(self, text, Extent::Whole).advance(groups)
    }

    /// `Pattern.split`: replaces the content of `pieces` by the stretches between matches.
    ///
    /// A positive `limit` caps their number, zero drops empty ones at the end, and a negative one keeps all.
    #[inline]
    pub fn split(&self, text: &[u8], limit: i32, groups: &mut Groups, pieces: &mut Vec<Range<usize>>) -> Result<()> {
        pieces.clear();
        let mut search = Search::new(self, text, Extent::Anywhere);
        let mut start = 0;
        let single_byte = self.literal.as_ref().and_then(|literal| <[u8; 1]>::try_from(literal.needle()).ok());
        while limit <= 0 || pieces.len() + 1 < limit as usize {
            let found = match single_byte {
                Some([byte]) => find_byte(byte, &text[start..]).map(|at| start + at..start + at + 1),
                None => search.advance(groups)?.then(|| groups.span(0)),
            };
            let Some(separator) = found else { break };
            // An empty match at the very start separates nothing.
            if separator.end > 0 {
                pieces.push(start..separator.start);
                start = separator.end;
            }
        }
        pieces.push(start..text.len());
        if limit == 0 && start > 0 {
            while pieces.pop_if(|piece| piece.start == piece.end).is_some() {}
        }
        Ok(())
    }

    /// Calls `found` with the place of each match in turn.
    pub fn find_each(&self, text: &[u8], groups: &mut Groups, mut found: impl FnMut(Range<usize>)) -> Result<()> {
        let mut search = Search::new(self, text, Extent::Anywhere);
        while search.advance(groups)? {
            found(groups.span(0));
        }
        Ok(())
    }

    /// `Matcher.replaceAll`, appended to `out`.
    pub fn replace_all(&self, text: &[u8], with: &Replacement, groups: &mut Groups, out: &mut Vec<u8>) -> Result<()> {
        let mut search = Search::new(self, text, Extent::Anywhere);
        let (mut copied, limit) = (0, out.len() + text.len() + MAX_GROWTH);
        while search.advance(groups)? {
            if out.len() > limit {
                return Err(Error(format!("the result would grow by more than {} MiB", MAX_GROWTH >> 20)));
            }
            let found = groups.span(0);
            out.extend_from_slice(&text[copied..found.start]);
            with.expand(text, groups, out)?;
            copied = found.end;
        }
        out.extend_from_slice(&text[copied..]);
        Ok(())
    }

    fn automaton_for(&self, text: &[u8], extent: Extent) -> Option<&regex::bytes::Regex> {
        self.automaton.as_ref()?.for_text(text, extent)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn first_group(pattern: &str, text: &[u8]) -> Result<Option<Range<usize>>> {
        let mut groups = Groups::default();
        Regex::new(pattern)?.find(text, &mut groups)?;
        Ok(groups.range(1))
    }

    #[test]
    fn the_automaton_rescues_exponential_backtracking() {
        let text = "a".repeat(200) + "!aab";
        assert_eq!(first_group("(a+)+b", text.as_bytes()), Ok(Some(201..203)));
    }

    #[test]
    fn long_texts_and_deep_patterns_leave_the_call_stack_alone() {
        let text = "ab".repeat(10_000) + "c";
        assert_eq!(first_group("(a|b)*(?=c)", text.as_bytes()), Ok(Some(19_999..20_000)));
        for opener in ["(", "[", "[a&&"] {
            assert!(Regex::new(&opener.repeat(10_000)).unwrap_err().to_string().contains("nesting"));
        }
    }

    #[test]
    fn an_invalid_byte_is_one_character() {
        assert_eq!(first_group("a(..)[^z]$", b"a\xFF\xC3\xA9\xC3"), Ok(Some(1..4)));
        assert_eq!(Regex::new("^a.b$").unwrap().is_match(b"a\x80b", &mut Groups::default()), Ok(true));
    }

    #[test]
    fn a_bad_pattern_names_the_place() {
        let message = Regex::new("ab[z-a]").unwrap_err().to_string();
        assert_eq!(message, "bad regular expression 'ab[z-a]' at character 6: illegal character range");
    }
}
