//! The parts of a pattern that match one character: escapes and bracketed classes.

use regex_syntax::hir::ClassUnicode;

use super::Parser;
use crate::Result;
use crate::regex::class;
use crate::regex::tree::Node;

pub enum Item {
    CodePoint(u32),
    Class(ClassUnicode),
}

impl Item {
    pub(super) fn into_class(self, parser: &Parser<'_>) -> ClassUnicode {
        match self {
            Self::CodePoint(code) => parser.folded_range(code, code),
            Self::Class(class) => class,
        }
    }
}

/// A class of one character becomes a literal, except U+FFFD, which also stands for invalid bytes.
pub fn class_node(class: ClassUnicode) -> Node {
    match class.ranges() {
        [only] if only.start() == only.end() && only.start() != char::REPLACEMENT_CHARACTER => {
            Node::Literal(only.start().into())
        }
        _ => Node::Class(class),
    }
}

impl Parser<'_> {
    pub(super) fn folded_range(&self, first: u32, last: u32) -> ClassUnicode {
        class::fold(class::range(first, last), self.flags.case())
    }

    /// What follows `[`.
    pub(super) fn bracketed_class(&mut self) -> Result<ClassUnicode> {
        let negated = self.eat('^');
        let class = self.nested(|parser| parser.class_members(negated))?;
        self.next += 1;
        Ok(class)
    }

    /// Reads up to the closing bracket. In Java 8, `^` negates the listed characters but not nested classes.
    fn class_members(&mut self, negated: bool) -> Result<ClassUnicode> {
        let mut members: Option<ClassUnicode> = None;
        loop {
            if self.peek() == Some(']')
                && let Some(members) = members
            {
                return Ok(members);
            }
            if self.eat('[') {
                members.get_or_insert_with(ClassUnicode::empty).union(&self.bracketed_class()?);
            } else if self.raw(0) == Some('&') && self.raw(1) == Some('&') {
                self.next += 2;
                if self.peek() != Some(']') {
                    let right = self.nested(|parser| parser.class_members(false))?;
                    members.get_or_insert_with(|| right.clone()).intersect(&right);
                }
            } else if negated {
                members.get_or_insert_with(|| class::range(0, char::MAX.into())).difference(&self.class_range()?);
            } else {
                members.get_or_insert_with(ClassUnicode::empty).union(&self.class_range()?);
            }
        }
    }

    fn class_range(&mut self) -> Result<ClassUnicode> {
        let item = self.class_item()?;
        let Item::CodePoint(first) = item else { return Ok(item.into_class(self)) };
        if self.peek() != Some('-') || matches!(self.raw(1), Some('[' | ']')) {
            return Ok(item.into_class(self));
        }
        self.next += 1;
        match self.class_item()? {
            Item::CodePoint(last) if first <= last => Ok(self.folded_range(first, last)),
            _ => Err(self.error("illegal character range")),
        }
    }

    fn class_item(&mut self) -> Result<Item> {
        match self.expect("unclosed character class")? {
            '\\' => self.escaped_letter().and_then(|letter| self.character_escape(letter)),
            literal => Ok(Item::CodePoint(literal.into())),
        }
    }

    /// The escapes that mean the same inside and outside brackets. `letter` followed the backslash.
    pub(super) fn character_escape(&mut self, letter: char) -> Result<Item> {
        if let Some(class) = class::shorthand(letter, self.flags.unicode_classes) {
            return Ok(Item::Class(class));
        }
        let code = match letter {
            'p' | 'P' => return Ok(Item::Class(class::negated_if(letter == 'P', self.property()?))),
            'a' => Some(0x07),
            'e' => Some(0x1B),
            'f' => Some(0x0C),
            'n' => Some(0x0A),
            'r' => Some(0x0D),
            't' => Some(0x09),
            'c' => self.take().map(|control| u32::from(control) ^ 0x40),
            '0' => self.digits(8, if matches!(self.raw(0), Some('0'..='3')) { 3 } else { 2 }),
            'x' if self.eat('{') => self.digits(16, usize::MAX).filter(|_| self.eat('}')),
            'x' => self.hex_digits(2),
            'u' => self.hex_digits(4).map(|unit| self.join_surrogates(unit)),
            _ => (!letter.is_ascii_alphanumeric()).then_some(letter.into()),
        };
        let code = code.filter(|&code| code <= char::MAX.into());
        code.map(Item::CodePoint).ok_or_else(|| self.error(&format!(r"illegal escape '\{letter}'")))
    }

    fn hex_digits(&mut self, count: usize) -> Option<u32> {
        (0..count).try_fold(0, |value, _| Some(value * 16 + self.digits(16, 1)?))
    }

    /// Two `\u` escapes that form a surrogate pair are one character.
    fn join_surrogates(&mut self, high: u32) -> u32 {
        let start = self.next;
        if (0xD800..0xDC00).contains(&high)
            && self.eat('\\')
            && self.eat('u')
            && let Some(low @ 0xDC00..0xE000) = self.hex_digits(4)
        {
            return 0x10000 + ((high - 0xD800) << 10) + (low - 0xDC00);
        }
        self.next = start;
        high
    }

    /// What follows `\p`.
    fn property(&mut self) -> Result<ClassUnicode> {
        let mut name = String::new();
        if self.eat('{') {
            while !self.eat('}') {
                name.push(self.expect("unclosed character property")?);
            }
        } else {
            name.extend(self.take());
        }
        class::property(&name, self.flags.unicode_classes)
            .ok_or_else(|| self.error(&format!("unknown character property '{name}'")))
    }
}
