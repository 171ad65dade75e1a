//! Translation for the `regex` crate, which searches in linear time.
//!
//! Some constructs translate exactly only for some texts: Java's `$` is a plain end of text unless the text ends in a
//! line terminator. So the automaton records what it assumes, and declines the texts that break an assumption.

use std::sync::OnceLock;

use regex::bytes::Regex;
use regex_syntax::hir::{Class, Hir};

use super::Extent;
use super::class::LINE_TERMINATORS;
use super::tree::{Anchor, Node};
use crate::text::char_before;

#[derive(Clone, Debug, Default)]
pub struct Automaton {
    pattern: String,
    assumes_ascii: bool,
    assumes_valid_utf8: bool,
    assumes_no_final_terminator: bool,
    /// Built on first use, which for most patterns never comes. `None` inside if it would be too large.
    anywhere: OnceLock<Option<Regex>>,
    whole: OnceLock<Option<Regex>>,
}

impl Automaton {
    /// `None` if only backtracking can express the pattern.
    pub fn translate(tree: &Node) -> Option<Self> {
        let mut automaton = Self::default();
        automaton.pattern = automaton.render(tree)?;
        Some(automaton)
    }

    /// The compiled form, if it gives Java's answer for `text`.
    #[inline]
    pub fn for_text(&self, text: &[u8], extent: Extent) -> Option<&Regex> {
        let is_terminator = |(last, _)| LINE_TERMINATORS.contains(&last);
        if (self.assumes_no_final_terminator && char_before(text, text.len()).is_some_and(is_terminator))
            || (self.assumes_ascii && !text.is_ascii())
            || (self.assumes_valid_utf8 && !text.is_ascii() && str::from_utf8(text).is_err())
        {
            return None;
        }
        match extent {
            Extent::Anywhere => self.anywhere.get_or_init(|| Regex::new(&self.pattern).ok()),
            Extent::Whole => self.whole.get_or_init(|| Regex::new(&format!(r"\A(?:{})\z", self.pattern)).ok()),
        }
        .as_ref()
    }

    fn render(&mut self, node: &Node) -> Option<String> {
        Some(match node {
            Node::Literal(text) => regex::escape(text),
            Node::Class(class) => {
                let invalid = char::REPLACEMENT_CHARACTER;
                self.assumes_valid_utf8 |= class.iter().any(|range| (range.start()..=range.end()).contains(&invalid));
                Hir::class(Class::Unicode(class.clone())).to_string()
            }
            Node::Anchor(Anchor::Start) => r"\A".into(),
            Node::Anchor(Anchor::End) => r"\z".into(),
            Node::Anchor(Anchor::LastLineEnd { .. }) => {
                self.assumes_no_final_terminator = true;
                r"\z".into()
            }
            Node::Anchor(Anchor::WordBoundary { negated }) => {
                self.assumes_ascii = true;
                if *negated { r"(?-u:\B)" } else { r"(?-u:\b)" }.into()
            }
            Node::Sequence(nodes) => self.render_all(nodes)?.concat(),
            Node::Alternatives(nodes) => format!("(?:{})", self.render_all(nodes)?.join("|")),
            Node::Group { body, .. } => format!("({})", self.render(body)?),
            // The engines disagree on when a loop whose body matched nothing ends, and on groups that never run.
            Node::Repeat { body, max, .. } if *max == Some(0) || (*max != Some(1) && body.length_bounds().0 == 0) => {
                return None;
            }
            Node::Repeat { body, min, max, lazy } => {
                let max = max.map_or(String::new(), |max| max.to_string());
                format!("(?:{}){{{min},{max}}}{}", self.render(body)?, if *lazy { "?" } else { "" })
            }
            Node::Anchor(_) | Node::Atomic(_) | Node::Look { .. } | Node::BackReference { .. } => return None,
        })
    }

    fn render_all(&mut self, nodes: &[Node]) -> Option<Vec<String>> {
        nodes.iter().map(|node| self.render(node)).collect()
    }
}
