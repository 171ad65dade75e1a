//! Sorting text into what an editor colours. Unlike the lexer, it takes text that is half written.

use crate::lexer::{comment_len, quoted_len, word_len};
use crate::parser::RESERVED;

/// Common words of the grammar that may also be names.
const UNRESERVED: &str = "add alter analyze asc buckets change cluster clustered columns comment cube data database \
    databases delimited desc describe directory distribute drop exit explain extended external fields following format \
    formatted functions if inpath limit load local location macro msck overwrite partitioned partitions preceding quit \
    rename repair replace reset rollup row rows semi set sets show sort sorted source stored tables tblproperties \
    temporary terminated transform truncate unbounded use using values view views";

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Class {
    Keyword,
    Name,
    /// A string or a number.
    Literal,
    Comment,
    Other,
}

/// In lower case.
pub fn keywords() -> impl Iterator<Item = &'static str> {
    RESERVED.iter().copied().chain(UNRESERVED.split(' '))
}

/// Cuts `text` into parts, leaving nothing out. An open quote or comment runs to the end.
pub fn classify(mut text: &str) -> impl Iterator<Item = (Class, &str)> {
    std::iter::from_fn(move || {
        let first = text.chars().next()?;
        let (word, comment) = (&text[..word_len(text)], comment_len(text.as_bytes()));
        let (class, len) = match first {
            _ if comment != Some(0) => (Class::Comment, comment),
            '`' => (Class::Name, quoted_len(text.as_bytes())),
            '\'' | '"' => (Class::Literal, quoted_len(text.as_bytes())),
            '0'..='9' => (Class::Literal, Some(word.len())),
            _ if word.is_empty() => (Class::Other, Some(first.len_utf8())),
            _ if keywords().any(|keyword| keyword.eq_ignore_ascii_case(word)) => (Class::Keyword, Some(word.len())),
            _ => (Class::Name, Some(word.len())),
        };
        let part;
        (part, text) = text.split_at(len.unwrap_or(text.len()));
        Some((class, part))
    })
}

#[cfg(test)]
mod tests {
    use super::Class::*;
    use super::*;

    #[test]
    fn unfinished_text_is_classified() {
        let parts: Vec<_> = classify("Select 页,1L /* from */ 'a\\'页").filter(|(class, _)| *class != Other).collect();
        let expected =
            [(Keyword, "Select"), (Name, "页"), (Literal, "1L"), (Comment, "/* from */"), (Literal, "'a\\'页")];
        assert_eq!(parts, expected);
    }
}
