//! Saying what went wrong at a token, and guessing what was meant.

use super::Parser;
use crate::SyntaxError;
use crate::lexer::Kind;

/// How much of a long token a message quotes.
const MAX_QUOTED_CHARS: usize = 40;

/// Words that, at the start of a line, more likely open a new statement than continue this one.
const STATEMENT_OPENERS: &[&str] =
    &["select", "insert", "create", "drop", "alter", "load", "set", "use", "show", "describe", "explain", "with"];

/// A keyword or symbol as messages write it.
pub fn show_word(word: &str) -> String {
    if word.starts_with(char::is_alphabetic) { word.to_ascii_uppercase() } else { format!("`{word}`") }
}

impl Parser<'_> {
    /// The error for a current token that no rule accepts.
    pub(super) fn unexpected(&self, expected: &str) -> SyntaxError {
        let error = self.mismatch(expected);
        self.misspelling().unwrap_or_else(|| SyntaxError { help: self.punctuation_help(), ..error })
    }

    /// The same, where a name would have been accepted.
    pub(super) fn not_a_name(&self, expected: &str) -> SyntaxError {
        // In `a, FROM t` the comma is at fault; in `a, order FROM t` and `a, order int` the name is.
        let opens_clause = self.is_any(0, &["from", "where", "having", "select", "union", "join", "on", "and", "or"])
            || self.is(1, "by");
        let used_as_name = !opens_clause || self.is_any(1, &[",", ")", "=", "from", "string", "int", "bigint"]);
        if self.is_reserved(0) && used_as_name {
            let word = self.source(0);
            let help = format!("{} is a reserved word; as a name, write it in backticks: `{word}`", show_word(word));
            return self.mismatch(expected).with_help(help);
        }
        self.unexpected(expected)
    }

    fn mismatch(&self, expected: &str) -> SyntaxError {
        let found = match (self.kind(0), self.source(0)) {
            (Kind::End, _) => "the end of the statement".to_owned(),
            (_, text) if let Some((cut, _)) = text.char_indices().nth(MAX_QUOTED_CHARS) => format!("{}…", &text[..cut]),
            (Kind::String | Kind::Quoted, text) => text.to_owned(),
            (_, text) => format!("`{text}`"),
        };
        SyntaxError::new(format!("expected {expected}, found {found}"), self.span())
    }

    /// A misspelt keyword is often taken for an alias, as in `SELECT a FORM t`, so the word before the current
    /// one is a suspect too.
    fn misspelling(&self) -> Option<SyntaxError> {
        let suspects = [(Some(self.position), &self.tried), (self.position.checked_sub(1), &self.tried_before)];
        suspects.into_iter().find_map(|(position, tried)| {
            let position = position?;
            let token = self.tokens[position];
            let word = &self.text[token.span.range()];
            if token.kind != Kind::Word || super::names::is_reserved(word) {
                return None;
            }
            let keyword = nearest(word, tried, position == self.position)?;
            let error = SyntaxError::new(format!("unexpected word `{word}`"), token.span);
            Some(error.with_help(format!("did you mean {}?", show_word(keyword))))
        })
    }

    fn punctuation_help(&self) -> Option<String> {
        let before = &self.tokens[..self.position];
        let previous = before.last()?.span;
        let follows = |word: &str| self.text[previous.range()].eq_ignore_ascii_case(word);
        let starts_line = self.text[previous.end..self.span().start].contains('\n');
        let count = |symbol| self.tokens.iter().filter(|token| &self.text[token.span.range()] == symbol).count();
        let begun = |phrase: &&&str| phrase.split_once(' ').is_some_and(|(first, _)| self.is(0, first));
        let tried = |word| self.tried.contains(&word);

        let help = if follows(",") && self.kind(0) != Kind::Number {
            "remove the comma before it"
        } else if self.is_phrase(0, "not null") && tried("is not null") {
            "write IS NOT NULL"
        } else if let Some(phrase) = self.tried.iter().find(begun) {
            return Some(format!("did you mean {}?", show_word(phrase)));
        } else if self.is(0, ")") && count("(") < count(")") {
            "no `(` matches this `)`"
        } else if tried(")") && count("(") > count(")") {
            "a `(` before it is never closed"
        } else if starts_line && self.is_any(0, STATEMENT_OPENERS) && tried(";") {
            "end the statement before it with `;`"
        } else if self.is(0, "&") && follows("&") {
            "write AND instead of `&&`"
        } else if self.is_phrase(0, ": :") {
            "write CAST(value AS type)"
        } else if self.kind(0) == Kind::String && (tried("as") || follows("as")) {
            "a name goes in backticks, not in quotes"
        } else if tried(",") && (self.is_name(0) || self.is_any(0, &["(", "."])) {
            "a comma may be missing before it"
        } else {
            return None;
        };
        Some(help.to_owned())
    }
}

/// The tried keyword that `word` is a slip for. A word that the grammar accepted as a name, unlike a `rejected`
/// one, must be long enough for the likeness to mean something.
fn nearest(word: &str, tried: &[&'static str], rejected: bool) -> Option<&'static str> {
    let allowed = match word.len() {
        0..=1 => return None,
        2 if !rejected => return None,
        2..=5 => 1,
        6..=MAX_QUOTED_CHARS => 2,
        _ => return None,
    };
    let word = word.to_ascii_lowercase();
    let keywords = tried.iter().filter_map(|phrase| phrase.split(' ').next());
    let (distance, keyword) = keywords
        .filter(|keyword| keyword.starts_with(char::is_alphabetic))
        .map(|keyword| (strsim::osa_distance(&word, keyword), keyword))
        .min_by_key(|(distance, _)| *distance)?;
    (1..=allowed).contains(&distance).then_some(keyword)
}
