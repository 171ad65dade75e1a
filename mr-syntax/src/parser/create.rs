//! CREATE for databases, tables, views and macros.

use super::Parser;
use crate::ast::{CreateDatabase, CreateMacro, CreateTable, CreateView, Query, Statement, Stored};
use crate::{Result, SyntaxError};

/// The first words of the clauses that follow a table's columns, in Hive's order.
const TABLE_CLAUSES: &[&str] =
    &["comment", "partitioned", "clustered", "skewed", "row", "stored", "location", "tblproperties"];

impl Parser<'_> {
    pub(super) fn create(&mut self) -> Result<Statement> {
        if self.eat_database() {
            return self.create_database();
        }
        let or_replace = self.eat_clause("or replace")?;
        if or_replace || self.at("view") {
            return self.create_view(or_replace);
        }
        let temporary = self.eat("temporary");
        if temporary && self.eat("macro") { self.create_macro() } else { self.create_table(temporary) }
    }

    fn create_database(&mut self) -> Result<Statement> {
        Ok(Statement::CreateDatabase(Box::new(CreateDatabase {
            if_not_exists: self.if_not_exists()?,
            name: self.name()?,
            comment: self.comment()?,
            location: self.location()?,
            properties: self.properties_after("with dbproperties")?,
        })))
    }

    fn create_table(&mut self, temporary: bool) -> Result<Statement> {
        let external = self.eat("external");
        self.expect("table")?;
        let mut table = Box::new(CreateTable {
            temporary,
            external,
            if_not_exists: self.if_not_exists()?,
            name: self.table_name()?,
            like: self.clause("like", Self::table_name)?,
            columns: Vec::new(),
            constraints: Vec::new(),
            comment: None,
            partitioned_by: Vec::new(),
            buckets: None,
            skew: None,
            row_format: None,
            file_format: None,
            location: None,
            properties: Vec::new(),
            query: None,
        });
        if table.like.is_none() && self.at("(") {
            table.columns = self.table_elements(&mut table.constraints)?;
        }
        self.table_clauses(&mut table)?;
        if table.like.is_none() && self.eat("as") {
            table.query = Some(*self.query()?);
        }
        Ok(Statement::CreateTable(table))
    }

    /// Unlike Hive, this takes the clauses in any order.
    fn table_clauses(&mut self, table: &mut CreateTable) -> Result<()> {
        let mut seen = Vec::new();
        while let Some(&clause) = TABLE_CLAUSES.iter().find(|word| self.at(word)) {
            let name = clause.to_ascii_uppercase();
            if seen.contains(&clause) {
                return Err(SyntaxError::new(format!("the table already has a {name} clause"), self.span()));
            }
            if table.like.is_some() && matches!(clause, "partitioned" | "clustered" | "skewed") {
                return Err(SyntaxError::new(format!("{name} BY cannot follow LIKE, which copies it"), self.span()));
            }
            seen.push(clause);
            match clause {
                "comment" => table.comment = self.comment()?,
                "partitioned" => {
                    self.expect("partitioned by")?;
                    table.partitioned_by = self.table_elements(&mut table.constraints)?;
                }
                "clustered" => table.buckets = Some(self.buckets()?),
                "skewed" => table.skew = Some(self.skew()?),
                "row" => table.row_format = self.row_format()?,
                "stored" => table.file_format = self.stored_as()?,
                "location" => table.location = self.location()?,
                _ => table.properties = self.properties_after("tblproperties")?,
            }
        }
        Ok(())
    }

    fn create_view(&mut self, or_replace: bool) -> Result<Statement> {
        self.expect("view")?;
        Ok(Statement::CreateView(Box::new(CreateView {
            or_replace,
            if_not_exists: self.if_not_exists()?,
            name: self.table_name()?,
            columns: if self.at("(") {
                self.list_in_parens(|parser| Ok((parser.name()?, parser.comment()?)))?
            } else {
                Vec::new()
            },
            comment: self.comment()?,
            partitioned_on: self.clause("partitioned on", Self::names_in_parens)?.unwrap_or_default(),
            properties: self.properties_after("tblproperties")?,
            query: {
                self.expect("as")?;
                self.view_query()?
            },
        })))
    }

    pub(super) fn view_query(&mut self) -> Result<Stored<Query>> {
        self.stored(|parser| parser.query().map(|query| *query))
    }

    fn create_macro(&mut self) -> Result<Statement> {
        let name = self.name()?;
        let parameters = if self.eat_phrase("( )") { Vec::new() } else { self.list_in_parens(Self::column)? };
        Ok(Statement::CreateMacro(Box::new(CreateMacro { name, parameters, body: self.stored(Self::expr)? })))
    }
}
