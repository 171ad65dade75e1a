//! The syntax tree: what a statement says, before any name is looked up.
//!
//! Forms that are only another spelling share one node, so later stages handle each idea once. Each
//! type's documentation lists the spellings folded into it.
//!
//! Every [`Span`] counts bytes from the start of the text given to the parser. `==` on nodes compares
//! spans too, so it cannot tell whether two expressions mean the same.

mod ddl;
mod expr;
mod query;

use std::fmt;

pub use ddl::*;
pub use expr::*;
pub use query::*;

pub use crate::error::Span;

/// One SQL statement. Commands such as SET never reach the SQL parser: see [`crate::Command`].
#[derive(Debug, Clone, PartialEq)]
pub enum Statement {
    Query(Box<Query>),
    Insert(Box<Insert>),
    Load(Box<Load>),
    Explain(Box<Explain>),
    Use(Ident),
    CreateDatabase(Box<CreateDatabase>),
    AlterDatabase {
        name: Ident,
        change: DatabaseChange,
    },
    DropDatabase {
        name: Ident,
        if_exists: bool,
        cascade: bool,
    },
    CreateTable(Box<CreateTable>),
    /// ALTER TABLE and ALTER VIEW.
    Alter(Box<Alter>),
    /// DROP TABLE and DROP VIEW.
    Drop {
        kind: ObjectKind,
        name: TableName,
        if_exists: bool,
        purge: bool,
    },
    /// `columns` is empty unless `COLUMNS (…)` limits the statement to some.
    Truncate {
        table: TableName,
        partition: PartitionSpec,
        columns: Vec<Ident>,
    },
    CreateView(Box<CreateView>),
    CreateMacro(Box<CreateMacro>),
    DropMacro {
        name: Ident,
        if_exists: bool,
    },
    Msck(Box<Msck>),
    Analyze(Box<Analyze>),
    Show(Box<Show>),
    Describe(Box<Describe>),
}

/// `EXPLAIN [FORMATTED] [EXTENDED] [ANALYZE] statement`.
#[derive(Debug, Clone, PartialEq)]
pub struct Explain {
    pub formatted: bool,
    pub extended: bool,
    pub analyze: bool,
    pub subject: ExplainSubject,
    /// Never another EXPLAIN.
    pub statement: Statement,
}

/// What EXPLAIN is asked to show.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ExplainSubject {
    /// The job chain. Also VECTORIZATION and REOPTIMIZATION, which annotate the same plan in Hive.
    Jobs,
    /// The plan before it is cut into jobs: LOGICAL and REWRITE.
    Logical,
    /// The tables and partitions read: DEPENDENCY.
    Dependency,
}

/// A name, without its backticks.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Ident {
    /// In lower case, since Hive ignores the case of names even in backticks.
    pub name: String,
    /// Whether it stood in backticks, where `hive.support.quoted.identifiers=none` makes it a pattern.
    pub quoted: bool,
    pub span: Span,
}

/// `[database.]table`. As in Hive, `` `db.table` `` is split at the dot too.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TableName {
    pub database: Option<Ident>,
    pub table: Ident,
    pub span: Span,
}

/// A string literal with its escapes decoded, where the grammar wants a path, a class or a pattern.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Text {
    pub value: String,
    pub span: Span,
}

/// `('key'='value', …)`, in the order written; a key may repeat.
pub type Properties = Vec<(String, String)>;

/// `PARTITION (ds='2013-10-11', hr)`. Empty when the clause is absent.
pub type PartitionSpec = Vec<PartitionColumn>;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PartitionColumn {
    pub column: Ident,
    pub value: PartitionValue,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PartitionValue {
    /// No `= value`: a dynamic partition in INSERT, any value elsewhere.
    Dynamic,
    Null,
    /// The constant as text, to be read as the column's type: `'a'` is `a`, `011` is `011`, `5L` is `5`,
    /// `DATE '2013-10-11'` is `2013-10-11` and `TRUE` is `true`.
    Text(String),
}

impl fmt::Display for Ident {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)
    }
}

impl fmt::Display for TableName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.database {
            Some(database) => write!(f, "{database}.{}", self.table),
            None => self.table.fmt(f),
        }
    }
}
