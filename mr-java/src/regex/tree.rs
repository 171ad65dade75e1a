//! A parsed pattern. Flags are already applied: `(?i)a` is the class `[Aa]`.

use regex_syntax::hir::ClassUnicode;

#[derive(Debug)]
pub enum Node {
    Literal(String),
    Class(ClassUnicode),
    Anchor(Anchor),
    Sequence(Vec<Node>),
    Alternatives(Vec<Node>),
    Group {
        index: usize,
        body: Box<Node>,
    },
    Repeat {
        body: Box<Node>,
        min: usize,
        max: Option<usize>,
        lazy: bool,
    },
    /// `(?>…)` and possessive repetition: the first way that `body` matches is final.
    Atomic(Box<Node>),
    Look {
        body: Box<Node>,
        behind: bool,
        negated: bool,
    },
    BackReference {
        index: usize,
        case: Case,
    },
}

/// A condition on a position. With `unix`, only `\n` ends a line.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Anchor {
    Start,
    End,
    /// The usual `$`: at the end, or before a line terminator that ends the text.
    LastLineEnd {
        unix: bool,
    },
    LineStart {
        unix: bool,
    },
    LineEnd {
        unix: bool,
    },
    WordBoundary {
        negated: bool,
    },
    PreviousMatchEnd,
}

/// Which letters match their other case.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Case {
    Exact,
    FoldAscii,
    FoldUnicode,
}

impl Node {
    pub fn empty() -> Self {
        Self::Sequence(Vec::new())
    }

    pub fn as_literal(&self) -> Option<&str> {
        if let Self::Literal(text) = self { Some(text) } else { None }
    }

    /// The fewest and the most characters that a match can take, saturating at `usize::MAX`.
    pub fn length_bounds(&self) -> (usize, usize) {
        match self {
            Self::Literal(text) => (text.chars().count(), text.chars().count()),
            Self::Class(_) => (1, 1),
            Self::Anchor(_) | Self::Look { .. } => (0, 0),
            Self::Sequence(nodes) => nodes
                .iter()
                .map(Self::length_bounds)
                .fold((0, 0), |sum, next| (sum.0.saturating_add(next.0), sum.1.saturating_add(next.1))),
            Self::Alternatives(nodes) => nodes
                .iter()
                .map(Self::length_bounds)
                .fold((usize::MAX, 0), |all, next| (all.0.min(next.0), all.1.max(next.1))),
            Self::Group { body, .. } | Self::Atomic(body) => body.length_bounds(),
            Self::Repeat { body, min, max, .. } => {
                let (shortest, longest) = body.length_bounds();
                (shortest.saturating_mul(*min), longest.saturating_mul(max.unwrap_or(usize::MAX)))
            }
            Self::BackReference { .. } => (0, usize::MAX),
        }
    }
}
