//! Cutting a script into statements.
//!
//! A statement ends at a `;` outside quotes and comments, unless a backslash precedes it. Hive's CLI also
//! splits inside comments, and loses track of `'x"y'`; neither is copied.

use super::command::Language;
use crate::lexer::{comment_len, is_space, quoted_len};

/// The one flag of `dfs` that looks like a comment.
const LONG_DFS_FLAG: &str = "--ignore-fail-on-non-empty";

/// One statement of a script, without its `;` and the comments before it.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Piece<'a> {
    pub text: &'a str,
    /// Where `text` starts in the script, in bytes.
    pub offset: usize,
}

/// The statements of a script, in order. Empty ones are left out, and the last needs no `;`.
pub fn split_script(script: &str) -> Vec<Piece<'_>> {
    scan(script).0
}

/// Whether a shell can run `input` now, because no statement in it still waits for its `;`.
pub fn is_complete(input: &str) -> bool {
    scan(input).1
}

/// The pieces, and whether the last one was closed.
fn scan(script: &str) -> (Vec<Piece<'_>>, bool) {
    let mut pieces = Vec::new();
    let mut rest = script;
    loop {
        rest = skip_to_statement(rest);
        if rest.is_empty() {
            return (pieces, true);
        }
        let end = match Language::of(rest) {
            Language::Sql => end_of_sql(rest),
            language => end_of_command(rest, language),
        };
        let text = rest[..end.unwrap_or(rest.len())].trim_end_matches(is_space);
        pieces.push(Piece { text, offset: script.len() - rest.len() });
        match end {
            Some(end) => rest = &rest[end..],
            None => return (pieces, false),
        }
    }
}

/// Skips blanks, semicolons and comments. Between statements, `#` starts a comment too.
pub(super) fn skip_to_statement(mut rest: &str) -> &str {
    loop {
        rest = rest.trim_start_matches(|c| is_space(c) || c == ';');
        let comment = if rest.starts_with('#') {
            Some(rest.find('\n').unwrap_or(rest.len()))
        } else {
            comment_len(rest.as_bytes())
        };
        match comment {
            None | Some(0) => return rest,
            Some(len) => rest = &rest[len..],
        }
    }
}

fn end_of_sql(text: &str) -> Option<usize> {
    let bytes = text.as_bytes();
    let mut at = 0;
    loop {
        at += match bytes[at..] {
            [] => return None,
            [b';', ..] => return Some(at),
            [b'\\', b';', ..] => 2,
            [b'\'' | b'"' | b'`', ..] => quoted_len(&bytes[at..])?,
            _ => comment_len(&bytes[at..])?.max(1),
        };
    }
}

/// Commands hold paths such as `/logs/*` and flags such as `--all`, so no comment may hide their `;`.
fn end_of_command(text: &str, language: Language) -> Option<usize> {
    let mut end = None;
    visit_command(text, language, |at, part| {
        end = (part == ";").then_some(at);
        end.is_none()
    });
    end
}

/// A command's text without its comments, and with `\;` as `;`.
pub(super) fn clean_command(text: &str, language: Language) -> String {
    let mut clean = String::new();
    visit_command(text, language, |_, part| {
        clean.push_str(if part == "\\;" { ";" } else { part });
        true
    });
    clean
}

/// Shows `visit` each quoted string, escape and other character outside comments, with its offset, until it
/// returns false.
fn visit_command(text: &str, language: Language, mut visit: impl FnMut(usize, &str) -> bool) {
    let mut at = 0;
    while let Some(first) = text[at..].chars().next() {
        let rest = &text[at..];
        let starts_comment = rest.starts_with("--") && !rest.starts_with(LONG_DFS_FLAG);
        if language != Language::Shell && starts_comment && text[..at].ends_with(is_space) {
            at += rest.find(['\n', ';']).unwrap_or(rest.len());
            continue;
        }
        let len = match rest.as_bytes() {
            [b'\\', b';' | b'\'' | b'"', ..] => 2,
            [b'\'' | b'"', ..] => quoted_len(rest.as_bytes()).unwrap_or(rest.len()),
            _ => first.len_utf8(),
        };
        if !visit(at, &rest[..len]) {
            return;
        }
        at += len;
    }
}
