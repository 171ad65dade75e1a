//! Text to tokens.
//!
//! A token is only a kind and a span. Keywords are plain words, since most of Hive's are also valid names,
//! and literals are decoded later, in [`crate::literal`].

use crate::{Result, Span, SyntaxError};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A keyword or a name. It may start with digits, as `2013_logs` and `100M` do.
    Word,
    /// A name in backticks.
    Quoted,
    String,
    /// With any type suffix.
    Number,
    /// `_UTF-8`, before a string or hexadecimal digits.
    Charset,
    /// An operator or punctuation, including the `/*+` and `*/` around hints.
    Symbol,
    End,
}

#[derive(Debug, Clone, Copy)]
pub struct Token {
    pub kind: Kind,
    pub span: Span,
    /// For `(`, the index of the token that closes it, or else of the end. The parser looks there to tell
    /// a subquery from an expression or a join, and so never backtracks.
    pub closer: usize,
}

/// Longer symbols come before their prefixes.
const SYMBOLS: &[&str] = &[
    ",", "(", ")", ".", "<=>", "<=", ">=", "<>", "!=", "==", "||", "=", "<", ">", "+", "-", "*", "/", "%", "&", "|",
    "^", "~", "!", "[", "]", ":", ";",
];

/// The tokens of `text`, the last of which is [`Kind::End`].
pub fn tokenize(text: &str) -> Result<Vec<Token>> {
    let mut tokens: Vec<Token> = Vec::new();
    let mut open = Vec::new();
    let mut in_hint = false;
    let mut at = 0;
    loop {
        let rest = text[at..].trim_start_matches(is_space);
        at = text.len() - rest.len();
        if rest.is_empty() {
            break;
        }
        // Anywhere but after SELECT, a hint is a comment.
        let after_select = || tokens.last().is_some_and(|last| text[last.span.range()].eq_ignore_ascii_case("select"));
        let (kind, len) = if rest.starts_with("/*+") && after_select() {
            in_hint = true;
            (Kind::Symbol, 3)
        } else if in_hint && rest.starts_with("*/") {
            in_hint = false;
            (Kind::Symbol, 2)
        } else {
            match comment_len(rest.as_bytes()) {
                Some(0) => token_at(text, at)?,
                Some(len) => {
                    at += len;
                    continue;
                }
                None => return Err(unclosed("comment", "*/", Span::new(at, at + 2))),
            }
        };
        let index = tokens.len();
        match &rest[..len] {
            "(" => open.push(index),
            ")" => open.pop().into_iter().for_each(|opener| tokens[opener].closer = index),
            _ => {}
        }
        tokens.push(Token { kind, span: Span::new(at, at + len), closer: index });
        at += len;
    }
    let index = tokens.len();
    open.into_iter().for_each(|opener| tokens[opener].closer = index);
    let end = tokens.last().map_or(0, |last| last.span.end);
    tokens.push(Token { kind: Kind::End, span: Span::new(end, end), closer: index });
    Ok(tokens)
}

fn token_at(text: &str, at: usize) -> Result<(Kind, usize)> {
    let rest = &text[at..];
    let bytes = rest.as_bytes();
    let word = word_len(rest);
    let continues_name = || text[..at].ends_with(|c| is_word_char(c) || matches!(c, '`' | ')' | ']'));
    Ok(match bytes {
        [b'`', ..] => (Kind::Quoted, quoted_len(bytes).ok_or_else(|| unclosed("name", "`", Span::new(at, at + 1)))?),
        [b'\'' | b'"', ..] => {
            (Kind::String, quoted_len(bytes).ok_or_else(|| unclosed("string", &rest[..1], Span::new(at, at + 1)))?)
        }
        [b'0'..=b'9', ..] if number_len(bytes) >= word => (Kind::Number, number_len(bytes)),
        [b'.', b'0'..=b'9', ..] if !continues_name() => (Kind::Number, number_len(bytes)),
        [b'_', ..] if let Some(len) = charset_len(rest) => (Kind::Charset, len),
        _ if word > 0 => (Kind::Word, word),
        // DESCRIBE's `$elem$`, `$key$` and `$value$`.
        [b'$', b'a'..=b'z' | b'A'..=b'Z', ..] if rest[1 + word_len(&rest[1..])..].starts_with('$') => {
            (Kind::Word, word_len(&rest[1..]) + 2)
        }
        _ => match SYMBOLS.iter().find(|symbol| rest.starts_with(**symbol)) {
            Some(symbol) => (Kind::Symbol, symbol.len()),
            None => return Err(stray_character(rest, at)),
        },
    })
}

/// Any Unicode blank, and the byte order mark that editors put first.
pub fn is_space(c: char) -> bool {
    c.is_whitespace() || c == '\u{feff}'
}

fn is_word_char(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

pub fn word_len(text: &str) -> usize {
    text.find(|c| !is_word_char(c)).unwrap_or(text.len())
}

/// The length of the comment that starts `bytes`: 0 if none does, `None` if it is never closed.
pub fn comment_len(bytes: &[u8]) -> Option<usize> {
    match bytes {
        [b'-', b'-', ..] => Some(bytes.iter().position(|byte| matches!(byte, b'\n' | b'\r')).unwrap_or(bytes.len())),
        [b'/', b'*', ..] => {
            let (mut at, mut depth) = (2, 1);
            while depth > 0 {
                (at, depth) = match bytes.get(at..at + 2)? {
                    b"/*" => (at + 2, depth + 1),
                    b"*/" => (at + 2, depth - 1),
                    _ => (at + 1, depth),
                };
            }
            Some(at)
        }
        _ => Some(0),
    }
}

/// The length of the string or quoted name that starts `bytes`, if it is ever closed.
pub fn quoted_len(bytes: &[u8]) -> Option<usize> {
    let quote = bytes[0];
    let mut at = 1;
    loop {
        at += match (quote, bytes.get(at..)?) {
            (b'`', [b'`', b'`', ..]) | (b'\'' | b'"', [b'\\', ..]) => 2,
            (_, [byte, ..]) if *byte == quote => return Some(at + 1),
            _ => 1,
        };
    }
}

fn number_len(bytes: &[u8]) -> usize {
    let skip_digits = |from: usize| from + bytes[from..].iter().take_while(|byte| byte.is_ascii_digit()).count();
    let integer = skip_digits(0);
    let mut at = integer;
    if bytes.get(at) == Some(&b'.') {
        at = skip_digits(at + 1);
    }
    at = match bytes[at..] {
        [b'e' | b'E', b'0'..=b'9', ..] => skip_digits(at + 1),
        [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => skip_digits(at + 2),
        _ => at,
    };
    at + match bytes[at..] {
        [b'b' | b'B', b'd' | b'D', ..] => 2,
        [b'd' | b'D', ..] => 1,
        [b'l' | b'L' | b's' | b'S' | b'y' | b'Y', ..] if at == integer => 1,
        _ => 0,
    }
}

/// A character set's name is told from a column such as `_c0` by the literal after it.
fn charset_len(text: &str) -> Option<usize> {
    /// The registry of character sets allows no longer name.
    const MAX_NAME: usize = 40;
    let len =
        text.bytes().take(MAX_NAME + 2).position(|byte| !byte.is_ascii_alphanumeric() && !b"_-".contains(&byte))?;
    let before_literal = matches!(text[len..].trim_start().as_bytes(), [b'\'' | b'"', ..] | [b'0', b'x' | b'X', ..]);
    (before_literal && !text[..len].ends_with('-')).then_some(len)
}

fn unclosed(what: &str, closer: &str, span: Span) -> SyntaxError {
    SyntaxError::new(format!("this {what} is never closed"), span)
        .with_help(format!("add the closing {closer} here or to an earlier {what}"))
}

fn stray_character(rest: &str, at: usize) -> SyntaxError {
    if let Some((name, _)) = rest.strip_prefix("${").and_then(|rest| rest.split_once('}')) {
        let help = match name.split_once(':') {
            None => format!("define it with --hivevar {name}=…; after `SET {name}=…`, write ${{hiveconf:{name}}}"),
            Some(("env", variable)) => format!("export {variable} before starting skep"),
            Some(_) => format!("define it with `SET {name}=…`"),
        };
        return SyntaxError::new(format!("the variable `{name}` is not defined"), Span::new(at, at + name.len() + 3))
            .with_help(help);
    }
    let stray = rest.chars().next().unwrap_or_default();
    let help = match stray {
        '{' | '}' => Some("HiveQL groups with `(` and `)`, not braces".to_owned()),
        '#' => Some("a comment starts with `--`".to_owned()),
        _ => ascii_twin(stray).map(|twin| format!("this is not the ASCII character; write `{twin}`")),
    };
    let message = format!("unexpected character `{}`", stray.escape_debug());
    SyntaxError { message, span: Span::new(at, at + stray.len_utf8()), help }
}

/// The character meant by one that a Chinese keyboard or a word processor gives.
fn ascii_twin(c: char) -> Option<char> {
    match c {
        '！'..='～' => char::from_u32(c as u32 - '！' as u32 + '!' as u32),
        '‘' | '’' => Some('\''),
        '“' | '”' => Some('"'),
        '。' => Some('.'),
        '、' => Some(','),
        '【' => Some('['),
        '】' => Some(']'),
        '《' => Some('<'),
        '》' => Some('>'),
        '–' | '—' | '−' => Some('-'),
        _ => None,
    }
}
