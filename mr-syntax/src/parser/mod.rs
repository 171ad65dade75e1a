//! A recursive-descent parser with one method per rule of Hive's grammar.
//!
//! This file is the cursor that the rules share. The parser never goes back: where two rules start alike, it
//! looks ahead, if need be past a closing parenthesis. The first error ends the parse.

mod alter;
mod call;
mod columns;
mod constant;
mod create;
mod diagnose;
mod expr;
mod from;
mod insert;
mod names;
mod query;
pub mod refusal;
mod select;
mod show;
mod statement;
mod storage;
mod types;

pub use names::RESERVED;

use std::mem;

use crate::ast::Stored;
use crate::lexer::{Kind, Token, tokenize};
use crate::{MAX_NESTING, MAX_TREE_HEIGHT, Result, Span, SyntaxError};

pub struct Parser<'a> {
    text: &'a str,
    tokens: Vec<Token>,
    position: usize,
    /// The keywords and symbols tried in vain at this token and at the one before. An error suggests the
    /// nearest of them.
    tried: Vec<&'static str>,
    tried_before: Vec<&'static str>,
    /// How many parentheses, calls, subqueries and types are open.
    nesting: usize,
    /// The level in the tree of the node being read.
    level: usize,
    /// The lowest level that the current chain of operators reaches.
    height: usize,
    /// Whether the node being read will be stored twice.
    copying: bool,
}

impl<'a> Parser<'a> {
    /// Reads the whole of `text` by one rule.
    pub fn parse_all<T>(text: &'a str, rule: fn(&mut Self) -> Result<T>) -> Result<T> {
        let tokens = tokenize(text)?;
        let (tried, tried_before) = Default::default();
        let mut parser =
            Self { text, tokens, position: 0, tried, tried_before, nesting: 0, level: 0, height: 0, copying: false };
        let tree = rule(&mut parser)?;
        parser.eat(";");
        if parser.kind(0) == Kind::End { Ok(tree) } else { Err(parser.unexpected("the end of the statement")) }
    }

    // Looking at tokens. `ahead` counts from the current one.

    fn token(&self, ahead: usize) -> Token {
        self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    fn kind(&self, ahead: usize) -> Kind {
        self.token(ahead).kind
    }

    fn source(&self, ahead: usize) -> &'a str {
        &self.text[self.token(ahead).span.range()]
    }

    /// Whether a token is this keyword or symbol. Strings and quoted names never are: their quotes differ.
    fn is(&self, ahead: usize, word: &str) -> bool {
        self.source(ahead).eq_ignore_ascii_case(word)
    }

    fn is_any(&self, ahead: usize, words: &[&str]) -> bool {
        words.iter().any(|word| self.is(ahead, word))
    }

    /// Whether these keywords, separated by spaces, come next.
    fn is_phrase(&self, ahead: usize, phrase: &str) -> bool {
        phrase.split(' ').enumerate().all(|(index, word)| self.is(ahead + index, word))
    }

    /// How far ahead the token after a parenthesised group lies.
    fn after_group(&self, ahead: usize) -> usize {
        self.token(ahead).closer + 1 - self.position
    }

    fn span(&self) -> Span {
        self.token(0).span
    }

    /// From `start` to the end of the last token taken.
    fn since(&self, start: Span) -> Span {
        let end = self.tokens[self.position.saturating_sub(1)].span.end;
        Span::new(start.start, end.max(start.start))
    }

    // Taking tokens.

    fn advance(&mut self) -> Span {
        let span = self.span();
        self.position = (self.position + 1).min(self.tokens.len() - 1);
        mem::swap(&mut self.tried, &mut self.tried_before);
        self.tried.clear();
        span
    }

    fn at(&mut self, word: &'static str) -> bool {
        self.tried.push(word);
        self.is(0, word)
    }

    fn eat(&mut self, word: &'static str) -> bool {
        let found = self.at(word);
        if found {
            self.advance();
        }
        found
    }

    fn eat_any(&mut self, words: &[&'static str]) -> bool {
        words.iter().any(|word| self.eat(word))
    }

    /// Takes all the keywords of `phrase`, or none.
    fn eat_phrase(&mut self, phrase: &'static str) -> bool {
        self.tried.push(phrase);
        let found = self.is_phrase(0, phrase);
        if found {
            for _ in phrase.split(' ') {
                self.advance();
            }
        }
        found
    }

    /// Takes the first of `choices` that comes next, and gives its meaning.
    fn eat_choice<T: Clone>(&mut self, choices: &[(&'static str, T)]) -> Option<T> {
        choices.iter().find(|(phrase, _)| self.eat_phrase(phrase)).map(|(_, meaning)| meaning.clone())
    }

    fn at_clause(&mut self, phrase: &'static str) -> bool {
        self.at(phrase.split(' ').next().unwrap_or(phrase))
    }

    /// If the first keyword of `phrase` comes next, the others must follow.
    fn eat_clause(&mut self, phrase: &'static str) -> Result<bool> {
        let found = self.at_clause(phrase);
        if found {
            self.expect(phrase)?;
        }
        Ok(found)
    }

    fn expect(&mut self, phrase: &'static str) -> Result<()> {
        for word in phrase.split(' ') {
            if !self.eat(word) {
                return Err(self.unexpected(&diagnose::show_word(word)));
            }
        }
        Ok(())
    }

    // Combining rules.

    /// One or more items with commas between them.
    fn list<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        loop {
            items.push(item(self)?);
            if !self.eat(",") {
                return Ok(items);
            }
        }
    }

    fn list_in_parens<T>(&mut self, item: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.expect("(")?;
        let items = self.list(item)?;
        self.expect(")")?;
        Ok(items)
    }

    /// Applies `rule` if the clause that `phrase` opens is present.
    fn clause<T>(&mut self, phrase: &'static str, rule: fn(&mut Self) -> Result<T>) -> Result<Option<T>> {
        if self.eat_clause(phrase)? { rule(self).map(Some) } else { Ok(None) }
    }

    /// Applies `rule` and keeps the text that it covered.
    fn stored<T>(&mut self, rule: fn(&mut Self) -> Result<T>) -> Result<Stored<T>> {
        let start = self.span();
        let tree = rule(self)?;
        Ok(Stored { tree, text: self.text[self.since(start).range()].to_owned() })
    }

    // Bounding the tree.

    /// Every cycle of rules passes through here, and calls [`Self::leave`] afterwards.
    fn enter(&mut self) -> Result<()> {
        self.nesting += 1;
        if self.nesting > MAX_NESTING {
            return Err(SyntaxError::new(format!("the statement nests more than {MAX_NESTING} deep"), self.span())
                .with_help("compute the inner part first, in a table of its own"));
        }
        self.descend()
    }

    fn leave(&mut self) {
        self.nesting -= 1;
        self.level -= 1;
    }

    /// Reads keys that the tree holds twice. Such keys inside such keys would double it at every level.
    fn copied<T>(&mut self, rule: fn(&mut Self) -> Result<T>) -> Result<T> {
        if mem::replace(&mut self.copying, true) {
            return Err(SyntaxError::new("a key of CLUSTER BY or GROUPING SETS cannot hold another", self.span()));
        }
        let keys = rule(self);
        self.copying = false;
        keys
    }

    fn descend(&mut self) -> Result<()> {
        self.level += 1;
        self.reach(self.level)
    }

    /// Starts to measure a chain of operators. Each link pushes what came before it down a level, so the tree
    /// grows while the parser's own stack does not.
    fn start_chain(&mut self) -> usize {
        mem::replace(&mut self.height, self.level)
    }

    fn end_chain(&mut self, outer_height: usize) {
        self.height = self.height.max(outer_height);
    }

    fn reach(&mut self, level: usize) -> Result<()> {
        self.height = self.height.max(level);
        if self.height > MAX_TREE_HEIGHT {
            let message =
                format!("this chain of operators makes the statement more than {MAX_TREE_HEIGHT} levels deep");
            return Err(SyntaxError::new(message, self.span()).with_help("group its parts in parentheses"));
        }
        Ok(())
    }
}
