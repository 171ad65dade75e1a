//! Java 8's pattern syntax, by recursive descent: groups and repetition here, single characters in `characters`.

mod characters;

use super::class::{self, LINE_TERMINATORS};
use super::tree::{Anchor, Case, Node};
use crate::{Error, Result};

/// Every pass over the tree recurses, so its depth is bounded here.
const MAX_NESTING: usize = 100;

/// Returns the tree and the name of each capturing group.
pub fn parse(source: &str, flags: &str) -> Result<(Node, Vec<Option<String>>)> {
    let mut parser =
        Parser { source, input: unquote(source), next: 0, flags: Flags::default(), depth: 0, group_names: Vec::new() };
    if !flags.chars().all(|letter| parser.flags.set(letter, true)) {
        return Err(parser.error(&format!("unknown flag in '{flags}'")));
    }
    let tree = parser.alternatives()?;
    match parser.take() {
        Some(_) => Err(parser.error("unmatched ')'")),
        None => Ok((tree, parser.group_names)),
    }
}

/// Rewrites `\Q…\E` as escaped characters. Each character comes with its place in `source`, counted from 1.
fn unquote(source: &str) -> Vec<(char, usize)> {
    let mut input = Vec::new();
    let mut quoting = false;
    let mut characters = source.chars().zip(1..).peekable();
    while let Some((character, place)) = characters.next() {
        let toggle = if quoting { 'E' } else { 'Q' };
        if character == '\\' && characters.next_if(|next| next.0 == toggle).is_some() {
            quoting = !quoting;
        } else if quoting {
            input.extend(format!(r"\x{{{:x}}}", u32::from(character)).chars().map(|escaped| (escaped, place)));
        } else {
            input.push((character, place));
            input.extend(characters.next_if(|_| character == '\\'));
        }
    }
    input
}

#[derive(Clone, Copy, Default)]
struct Flags {
    ignore_case: bool,
    unicode_case: bool,
    unicode_classes: bool,
    multiline: bool,
    dot_all: bool,
    unix_lines: bool,
    comments: bool,
}

impl Flags {
    /// False if `letter` is not a flag.
    fn set(&mut self, letter: char, on: bool) -> bool {
        match letter {
            'i' => self.ignore_case = on,
            'u' => self.unicode_case = on,
            'U' => (self.unicode_classes, self.unicode_case) = (on, on),
            'm' => self.multiline = on,
            's' => self.dot_all = on,
            'd' => self.unix_lines = on,
            'x' => self.comments = on,
            _ => return false,
        }
        true
    }

    fn case(self) -> Case {
        match (self.ignore_case, self.unicode_case) {
            (false, _) => Case::Exact,
            (true, false) => Case::FoldAscii,
            (true, true) => Case::FoldUnicode,
        }
    }
}

struct Parser<'a> {
    source: &'a str,
    input: Vec<(char, usize)>,
    next: usize,
    flags: Flags,
    depth: usize,
    group_names: Vec<Option<String>>,
}

impl Parser<'_> {
    fn alternatives(&mut self) -> Result<Node> {
        let mut branches = vec![self.sequence()?];
        while self.eat('|') {
            branches.push(self.sequence()?);
        }
        Ok(if branches.len() == 1 { branches.remove(0) } else { Node::Alternatives(branches) })
    }

    fn sequence(&mut self) -> Result<Node> {
        let mut nodes = Vec::new();
        while !matches!(self.peek(), None | Some('|' | ')')) {
            let Some(atom) = self.atom()? else { continue };
            match (self.repetition(atom)?, nodes.last_mut()) {
                (Node::Literal(more), Some(Node::Literal(text))) => text.push_str(&more),
                (node, _) => nodes.push(node),
            }
        }
        Ok(if nodes.len() == 1 { nodes.remove(0) } else { Node::Sequence(nodes) })
    }

    /// `None` for a group that only sets flags.
    fn atom(&mut self) -> Result<Option<Node>> {
        if self.peek() == Some('{') {
            // Java reads this as a repetition of nothing, so a literal brace needs its backslash.
            return Ok(Some(Node::empty()));
        }
        let Flags { multiline, dot_all, unix_lines: unix, .. } = self.flags;
        Ok(Some(match self.expect("unexpected end")? {
            '(' => return self.nested(Self::group),
            '[' => self.bracketed_class().map(characters::class_node)?,
            '\\' => self.escape()?,
            '^' if multiline => Node::Anchor(Anchor::LineStart { unix }),
            '^' => Node::Anchor(Anchor::Start),
            '$' if multiline => Node::Anchor(Anchor::LineEnd { unix }),
            '$' => Node::Anchor(Anchor::LastLineEnd { unix }),
            '.' => {
                let excluded = match (dot_all, unix) {
                    (true, _) => &[][..],
                    (false, true) => &['\n'],
                    (false, false) => &LINE_TERMINATORS,
                };
                Node::Class(class::negated_if(true, class::of(excluded)))
            }
            dangling @ ('*' | '+' | '?') => {
                return Err(self.error(&format!("'{dangling}' has nothing to repeat; escape it to match it as text")));
            }
            literal => characters::class_node(self.folded_range(literal.into(), literal.into())),
        }))
    }

    fn repetition(&mut self, atom: Node) -> Result<Node> {
        let (min, max) = match self.take_if(|next| "?*+{".contains(next)) {
            None => return Ok(atom),
            Some('?') => (0, Some(1)),
            Some('*') => (0, None),
            Some('+') => (1, None),
            Some(_) => self.counts()?,
        };
        let mode = self.take_if(|next| "?+".contains(next));
        let repeat = Node::Repeat { body: Box::new(atom), min, max, lazy: mode == Some('?') };
        Ok(if mode == Some('+') { Node::Atomic(Box::new(repeat)) } else { repeat })
    }

    /// The rest of `{n}`, `{n,}` or `{n,m}`.
    fn counts(&mut self) -> Result<(usize, Option<usize>)> {
        let min = self.digits(10, usize::MAX);
        let min = min.ok_or_else(|| self.error("'{' must start a count; escape it to match it as text"))?;
        let max = if self.eat(',') { self.digits(10, usize::MAX) } else { Some(min) };
        if !self.eat('}') {
            return Err(self.error("unclosed count"));
        }
        if !(min..=i32::MAX as u32).contains(&max.unwrap_or(min)) {
            return Err(self.error("illegal range of counts"));
        }
        Ok((min as usize, max.map(|max| max as usize)))
    }

    /// What follows `(`.
    fn group(&mut self) -> Result<Option<Node>> {
        let outer_flags = self.flags;
        let node = if !self.eat('?') {
            self.capture(None)?
        } else if self.eat('>') {
            Node::Atomic(Box::new(self.alternatives()?))
        } else {
            let angled = self.eat('<');
            if let Some(sign) = self.take_if(|next| "=!".contains(next)) {
                Node::Look { body: Box::new(self.alternatives()?), behind: angled, negated: sign == '!' }
            } else if angled {
                let name = self.group_name()?;
                self.capture(Some(name))?
            } else if self.inline_flags()? == ':' {
                self.alternatives()?
            } else {
                return Ok(None);
            }
        };
        self.expect("unclosed group")?;
        self.flags = outer_flags;
        Ok(Some(node))
    }

    fn capture(&mut self, name: Option<String>) -> Result<Node> {
        if name.is_some() && self.group_names.contains(&name) {
            return Err(self.error("two groups have this name"));
        }
        self.group_names.push(name);
        Ok(Node::Group { index: self.group_names.len(), body: Box::new(self.alternatives()?) })
    }

    /// The rest of `<name>`.
    fn group_name(&mut self) -> Result<String> {
        let name: String = std::iter::from_fn(|| self.take_if(|next| next.is_ascii_alphanumeric())).collect();
        if name.starts_with(|first: char| first.is_ascii_alphabetic()) && self.eat('>') {
            return Ok(name);
        }
        Err(self.error("a group's name is a letter, then letters and digits, between '<' and '>'"))
    }

    /// Applies the flags of `(?i-s)` or `(?i-s:`, and returns the character that ends them.
    fn inline_flags(&mut self) -> Result<char> {
        let mut on = true;
        loop {
            match self.expect("unclosed group")? {
                end @ (':' | ')') => return Ok(end),
                '-' if on => on = false,
                letter if self.flags.set(letter, on) => {}
                _ => return Err(self.error("unknown inline flag")),
            }
        }
    }

    /// What follows a backslash outside brackets.
    fn escape(&mut self) -> Result<Node> {
        let letter = self.escaped_letter()?;
        let case = self.flags.case();
        Ok(match letter {
            'A' => Node::Anchor(Anchor::Start),
            'z' => Node::Anchor(Anchor::End),
            'Z' => Node::Anchor(Anchor::LastLineEnd { unix: self.flags.unix_lines }),
            'G' => Node::Anchor(Anchor::PreviousMatchEnd),
            'b' | 'B' => Node::Anchor(Anchor::WordBoundary { negated: letter == 'B' }),
            'R' => {
                let single = characters::class_node(self.character_escape('v')?.into_class(self));
                Node::Atomic(Box::new(Node::Alternatives(vec![Node::Literal("\r\n".into()), single])))
            }
            'k' if self.eat('<') => {
                let name = Some(self.group_name()?);
                let found = self.group_names.iter().position(|known| *known == name);
                Node::BackReference { index: found.ok_or_else(|| self.error("no group has this name"))? + 1, case }
            }
            '1'..='9' => Node::BackReference { index: self.group_number(letter), case },
            _ => characters::class_node(self.character_escape(letter)?.into_class(self)),
        })
    }

    /// Further digits belong to a back-reference for as long as such a group has been opened.
    fn group_number(&mut self, first_digit: char) -> usize {
        let mut number = first_digit as usize - '0' as usize;
        while let Some(digit) = self.peek().and_then(|next| next.to_digit(10))
            && number * 10 + digit as usize <= self.group_names.len()
        {
            number = number * 10 + digit as usize;
            self.next += 1;
        }
        number
    }

    fn nested<T>(&mut self, parse: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_NESTING {
            return Err(self.error(&format!("more than {MAX_NESTING} levels of nesting")));
        }
        self.depth += 1;
        let parsed = parse(self);
        self.depth -= 1;
        parsed
    }

    /// Reads one to `at_most` digits, saturating.
    fn digits(&mut self, radix: u32, at_most: usize) -> Option<u32> {
        let digits = std::iter::from_fn(|| self.take_if(|next| next.is_digit(radix))?.to_digit(radix));
        digits.take(at_most).reduce(|value, digit| value.saturating_mul(radix).saturating_add(digit))
    }

    /// The character `ahead` places on, be it white space or not.
    fn raw(&self, ahead: usize) -> Option<char> {
        self.input.get(self.next + ahead).map(|entry| entry.0)
    }

    /// The next character, past any white space and comments that `(?x)` allows.
    fn peek(&mut self) -> Option<char> {
        let mut in_comment = false;
        while let Some(next) = self.raw(0).filter(|_| self.flags.comments) {
            in_comment = next == '#' || (in_comment && !LINE_TERMINATORS.contains(&next));
            if !in_comment && !matches!(next, ' ' | '\t'..='\r') {
                break;
            }
            self.next += 1;
        }
        self.raw(0)
    }

    fn take_if(&mut self, wanted: impl FnOnce(char) -> bool) -> Option<char> {
        self.peek().filter(|&next| wanted(next)).inspect(|_| self.next += 1)
    }

    fn take(&mut self) -> Option<char> {
        self.take_if(|_| true)
    }

    fn eat(&mut self, wanted: char) -> bool {
        self.take_if(|next| next == wanted).is_some()
    }

    fn expect(&mut self, otherwise: &str) -> Result<char> {
        self.take().ok_or_else(|| self.error(otherwise))
    }

    fn escaped_letter(&mut self) -> Result<char> {
        self.raw(0).inspect(|_| self.next += 1).ok_or_else(|| self.error("nothing follows the backslash"))
    }

    fn error(&self, cause: &str) -> Error {
        let place = self.input[..self.next].last().map_or(1, |entry| entry.1);
        Error(format!("bad regular expression '{}' at character {place}: {cause}", self.source))
    }
}
