//! Names and aliases.

use super::Parser;
use crate::ast::{Ident, TableName};
use crate::lexer::Kind;
use crate::{Result, Span, SyntaxError};

/// The words that give a query its shape, in order. Hive reserves some ninety more, such as `date`, `user`
/// and `rows`; their position tells them from names, so scripts written before they were reserved still run.
pub const RESERVED: &[&str] = &[
    "all",
    "and",
    "as",
    "between",
    "by",
    "case",
    "cast",
    "create",
    "cross",
    "distinct",
    "div",
    "else",
    "end",
    "except",
    "exists",
    "false",
    "from",
    "full",
    "group",
    "grouping",
    "having",
    "in",
    "inner",
    "insert",
    "intersect",
    "interval",
    "into",
    "is",
    "join",
    "lateral",
    "left",
    "like",
    "minus",
    "not",
    "null",
    "on",
    "or",
    "order",
    "outer",
    "over",
    "partition",
    "regexp",
    "right",
    "rlike",
    "select",
    "table",
    "tablesample",
    "then",
    "true",
    "union",
    "uniquejoin",
    "using",
    "values",
    "when",
    "where",
    "window",
    "with",
];

pub fn is_reserved(word: &str) -> bool {
    let lower_case = || word.bytes().map(|byte| byte.to_ascii_lowercase());
    RESERVED.binary_search_by(|reserved| reserved.bytes().cmp(lower_case())).is_ok()
}

/// A name that the parser supplies, such as an operator's.
pub fn implied(name: &str, span: Span) -> Ident {
    Ident { name: name.to_owned(), quoted: false, span }
}

impl Parser<'_> {
    pub(super) fn is_reserved(&self, ahead: usize) -> bool {
        is_reserved(self.source(ahead))
    }

    pub(super) fn is_name(&self, ahead: usize) -> bool {
        matches!(self.kind(ahead), Kind::Word | Kind::Quoted) && !self.is_reserved(ahead)
    }

    pub(super) fn name(&mut self) -> Result<Ident> {
        if self.is_name(0) { self.any_name() } else { Err(self.not_a_name("a name")) }
    }

    pub(super) fn names_in_parens(&mut self) -> Result<Vec<Ident>> {
        self.list_in_parens(Self::name)
    }

    pub(super) fn optional_names_in_parens(&mut self) -> Result<Vec<Ident>> {
        if self.at("(") { self.names_in_parens() } else { Ok(Vec::new()) }
    }

    /// A name where no keyword could stand, as after a dot.
    pub(super) fn any_name(&mut self) -> Result<Ident> {
        let (quoted, span) = (self.kind(0) == Kind::Quoted, self.span());
        Ok(Ident { name: self.name_as_written()?.to_lowercase(), quoted, span })
    }

    pub(super) fn name_as_written(&mut self) -> Result<String> {
        let name = match (self.kind(0), self.source(0)) {
            (Kind::Word, word) => word.to_owned(),
            (Kind::Quoted, "``") => return Err(SyntaxError::new("a name cannot be empty", self.span())),
            (Kind::Quoted, quoted) => quoted[1..quoted.len() - 1].replace("``", "`"),
            _ => return Err(self.unexpected("a name")),
        };
        self.advance();
        Ok(name)
    }

    pub(super) fn table_name(&mut self) -> Result<TableName> {
        let first = self.name()?;
        if self.eat(".") {
            let table = self.any_name()?;
            return Ok(TableName { span: first.span.to(table.span), database: Some(first), table });
        }
        let part = |name: &str| Ident { name: name.to_owned(), ..first };
        Ok(match first.name.split_once('.') {
            Some((database, table)) if !database.is_empty() && !table.is_empty() => {
                TableName { database: Some(part(database)), table: part(table), span: first.span }
            }
            _ => TableName { database: None, span: first.span, table: first },
        })
    }

    /// `[AS] name`, if present.
    pub(super) fn alias(&mut self) -> Result<Option<Ident>> {
        if self.eat("as") {
            return self.name().map(Some);
        }
        self.tried.extend(["from", "where", "group", "having", "order", "limit", "union"]);
        let opens_clause = self.is_any(0, &["map", "reduce"]) && !self.is_any(1, &[",", ")", "from", ";", ""])
            || self.is(0, "limit") && self.kind(1) == Kind::Number
            || self.is_any(0, &["sort", "cluster", "distribute"]) && self.is(1, "by");
        if self.is_name(0) && !opens_clause { self.name().map(Some) } else { Ok(None) }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn reserved_words_are_sorted_for_binary_search() {
        assert!(super::RESERVED.is_sorted());
    }
}
