//! Statements that read or write rows: queries, INSERT in both orders, and LOAD DATA.

use super::Parser;
use super::query::prepend_with;
use crate::ast::{Cte, FromClause, Insert, InsertBranch, InsertTarget, Load, Source, SourceKind, Statement};
use crate::{Result, Span, SyntaxError};

impl Parser<'_> {
    /// A query and an INSERT may both begin with WITH and FROM, so they are told apart only after those.
    pub(super) fn query_or_insert(&mut self) -> Result<Statement> {
        let start = self.span();
        let with = self.with_clause()?;
        let from_start = self.span();
        let query = if self.at("insert") {
            let (target, target_span) = self.insert_target()?;
            let branches = vec![InsertBranch { target, target_span, query: *self.query()? }];
            return Ok(Statement::Insert(Box::new(Insert { with, shared_from: None, branches })));
        } else if self.eat("from") {
            let from = self.joined_sources()?;
            if self.at("insert") {
                return self.inserts_after_from(with, from, from_start);
            }
            let first = self.select_after_from(from, from_start)?;
            self.rest_of_query(first)?
        } else {
            self.query()?
        };
        Ok(Statement::Query(prepend_with(with, start, query)))
    }

    fn inserts_after_from(&mut self, with: Vec<Cte>, from: Box<FromClause>, start: Span) -> Result<Statement> {
        let span = self.since(start);
        let mut shared_from = Some(from);
        // INSERT is reserved, so another one can only open a second branch.
        let is_multiple = (1..self.tokens.len() - self.position)
            .any(|ahead| self.is(ahead, "insert") && self.is_any(ahead + 1, &["into", "overwrite"]));
        let mut branches = Vec::new();
        while self.at("insert") {
            let (target, target_span) = self.insert_target()?;
            let from = shared_from.take_if(|_| !is_multiple).unwrap_or_else(|| {
                let first = Source { kind: SourceKind::Shared, lateral_views: Vec::new(), span };
                Box::new(FromClause { first, joins: Vec::new() })
            });
            branches.push(InsertBranch { target, target_span, query: *self.select_after_from(from, self.span())? });
        }
        if self.is(0, "select") {
            return Err(SyntaxError::new("this SELECT follows an INSERT but has none of its own", self.span())
                .with_help("put an INSERT before it, or end the statement before it with `;`"));
        }
        Ok(Statement::Insert(Box::new(Insert { with, shared_from: shared_from.map(|from| *from), branches })))
    }

    fn insert_target(&mut self) -> Result<(InsertTarget, Span)> {
        let start = self.advance();
        let Some(overwrite) = self.eat_choice(&[("overwrite", true), ("into", false)]) else {
            return Err(self.unexpected("INTO or OVERWRITE"));
        };
        let local = overwrite && self.eat("local");
        let target = if local || overwrite && self.at("directory") {
            self.expect("directory")?;
            let path = self.string_with_span()?;
            InsertTarget::Directory { path, local, row_format: self.row_format()?, file_format: self.stored_as()? }
        } else {
            self.eat("table");
            let name = self.table_name()?;
            let partition = self.optional_partition()?;
            let if_not_exists = overwrite && self.if_not_exists()?;
            let columns = if self.is_subquery() { Vec::new() } else { self.optional_names_in_parens()? };
            InsertTarget::Table { name, partition, columns, overwrite, if_not_exists }
        };
        Ok((target, self.since(start)))
    }

    pub(super) fn load(&mut self) -> Result<Statement> {
        self.expect("data")?;
        let local = self.eat("local");
        self.expect("inpath")?;
        let path = self.string_with_span()?;
        let overwrite = self.eat("overwrite");
        self.expect("into table")?;
        let table = self.table_name()?;
        let partition = self.optional_partition()?;
        let input_format = self.clause("inputformat", |parser| {
            let class = parser.string_with_span()?;
            parser.expect("serde")?;
            Ok((class, parser.string_with_span()?))
        })?;
        Ok(Statement::Load(Box::new(Load { local, path, overwrite, table, partition, input_format })))
    }
}
