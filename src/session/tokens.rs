//! A statement's words and literals with their places, for checks that must work on text that does not parse.

use std::ops::Range;

use mr_syntax::highlight::{Class, classify};

pub(super) struct Token<'a> {
    pub class: Class,
    pub text: &'a str,
    pub span: Range<usize>,
    /// The two tokens before it that are not comments, the nearer one last.
    pub after: [&'a str; 2],
}

/// Without blanks.
pub(super) fn tokens(statement: &str) -> impl Iterator<Item = Token<'_>> {
    let (mut start, mut after) = (0, [""; 2]);
    let placed = classify(statement).map(move |(class, text)| {
        let token = Token { class, text, span: start..start + text.len(), after };
        start = token.span.end;
        if class != Class::Comment && !text.trim().is_empty() {
            after = [after[1], text];
        }
        token
    });
    placed.filter(|token| !token.text.trim().is_empty())
}

impl Token<'_> {
    /// Whether it is the command of a TRANSFORM.
    pub fn is_script(&self) -> bool {
        self.class == Class::Literal && self.after[1].eq_ignore_ascii_case("using")
    }
}
