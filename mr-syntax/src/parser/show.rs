//! SHOW and DESCRIBE.

use super::Parser;
use super::names::implied;
use crate::ast::{Describe, Detail, Ident, Show, Statement};
use crate::lexer::Kind;
use crate::{Result, SyntaxError};

impl Parser<'_> {
    pub(super) fn show(&mut self) -> Result<Statement> {
        let show = if self.eat_any(&["databases", "schemas"]) {
            Show::Databases { pattern: self.optional_pattern()? }
        } else if self.eat("tables") {
            Show::Tables { database: self.in_database()?, pattern: self.optional_pattern()? }
        } else if self.eat("views") {
            Show::Views { database: self.in_database()?, pattern: self.optional_pattern()? }
        } else if self.eat("columns") {
            self.show_columns()?
        } else if self.eat("functions") {
            Show::Functions { like: self.at("like"), pattern: self.optional_pattern()? }
        } else if self.eat("partitions") {
            Show::Partitions { table: self.table_name()?, partition: self.optional_partition()? }
        } else if self.eat("create") {
            if self.eat_database() {
                Show::CreateDatabase(self.name()?)
            } else {
                self.object_kind()?;
                Show::CreateTable(self.table_name()?)
            }
        } else if self.is(1, "extended") && self.eat_clause("table extended")? {
            let database = self.in_database()?;
            self.expect("like")?;
            Show::TableExtended { database, pattern: self.pattern()?, partition: self.optional_partition()? }
        } else if self.eat("tblproperties") {
            let table = self.table_name()?;
            let key = self.clause("(", Self::string)?;
            if key.is_some() {
                self.expect(")")?;
            }
            Show::TableProperties { table, key }
        } else if self.eat("conf") {
            Show::Conf(self.string_with_span()?)
        } else {
            return Err(self.unexpected("what to show, such as TABLES, PARTITIONS or CREATE TABLE"));
        };
        Ok(Statement::Show(Box::new(show)))
    }

    fn show_columns(&mut self) -> Result<Show> {
        if !self.eat("in") {
            self.expect("from")?;
        }
        let mut table = self.table_name()?;
        if let Some(database) = self.in_database()? {
            if table.database.is_some() {
                return Err(SyntaxError::new("the table's name already gives a database", database.span));
            }
            table.database = Some(database);
        }
        Ok(Show::Columns { table, pattern: self.optional_pattern()? })
    }

    fn in_database(&mut self) -> Result<Option<Ident>> {
        if self.eat_any(&["from", "in"]) { self.name().map(Some) } else { Ok(None) }
    }

    fn optional_pattern(&mut self) -> Result<Option<String>> {
        if self.eat("like") || self.kind(0) == Kind::String || self.is_name(0) {
            self.pattern().map(Some)
        } else {
            Ok(None)
        }
    }

    fn pattern(&mut self) -> Result<String> {
        if self.kind(0) == Kind::String {
            return self.string();
        }
        let name = self.name_as_written()?;
        Ok(if self.eat(".") { format!("{name}.{}", self.name_as_written()?) } else { name })
    }

    pub(super) fn describe(&mut self) -> Result<Statement> {
        // With nothing after it, a word such as `schema` or `formatted` is the table's name.
        let has_keyword = self.kind(1) != Kind::End && !self.is_any(1, &[";", "."]);
        let describe = if has_keyword && self.eat_database() {
            Describe::Database { extended: self.eat("extended"), name: self.name()? }
        } else if has_keyword && self.eat("function") {
            Describe::Function { extended: self.eat("extended"), name: self.function_name()? }
        } else {
            let details = [("formatted", Detail::Formatted), ("extended", Detail::Extended)];
            let detail = if has_keyword { self.eat_choice(&details) } else { None }.unwrap_or(Detail::Plain);
            self.eat("table");
            let table = self.table_name()?;
            let mut partition = self.optional_partition()?;
            let mut column = Vec::new();
            while column.is_empty() && self.is_name(0) || self.eat(".") {
                column.push(self.any_name()?);
            }
            if partition.is_empty() {
                partition = self.optional_partition()?;
            }
            Describe::Table { table, partition, column, detail }
        };
        Ok(Statement::Describe(Box::new(describe)))
    }

    fn function_name(&mut self) -> Result<Ident> {
        let start = self.span();
        if self.kind(0) == Kind::Symbol && !self.is(0, ";") {
            return Ok(implied(self.source(0), self.advance()));
        }
        let name = self.pattern()?.to_lowercase();
        Ok(implied(&name, self.since(start)))
    }
}
