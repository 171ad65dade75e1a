//! The columns of a FROM clause, and the names that they go by.

use std::collections::{HashMap, HashSet};
use std::rc::Rc;

use itertools::Itertools;
use mr_core::Result;
use mr_expr::Expr;
use mr_syntax::ast::Ident;

use super::invalid;

#[derive(Clone, Default)]
pub(super) struct Scope {
    /// In the order of `*`.
    columns: Vec<ScopeColumn>,
    by_name: HashMap<String, Vec<usize>>,
    tables: HashSet<Rc<str>>,
}

#[derive(Clone)]
pub(super) struct ScopeColumn {
    /// Set if the table goes by its own name.
    pub database: Option<Rc<str>>,
    pub table: Option<Rc<str>>,
    pub name: String,
    pub value: Expr,
    pub visibility: Visibility,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Visibility {
    Plain,
    /// A virtual column, which `*` leaves out.
    ByName,
    /// One side's column in USING, which only `table.column` and `table.*` reach.
    Qualified,
    /// The column that USING makes of the two, which only `column` and `*` reach.
    Unqualified,
}

impl ScopeColumn {
    pub fn new(table: Option<Rc<str>>, name: &str, value: Expr) -> Self {
        Self { database: None, table, name: name.into(), value, visibility: Visibility::Plain }
    }

    /// Whether the column is among those of `[[database.]table.]name`.
    fn answers_to(&self, database: Option<&str>, table: Option<&str>) -> bool {
        match table {
            None => self.visibility != Visibility::Qualified,
            Some(_) => {
                self.visibility != Visibility::Unqualified
                    && self.table.as_deref() == table
                    && (database.is_none() || self.database.as_deref() == database)
            }
        }
    }

    pub fn qualified_name(&self) -> String {
        self.table.as_ref().map_or(self.name.clone(), |table| format!("{table}.{}", self.name))
    }
}

impl Scope {
    pub fn push(&mut self, column: ScopeColumn) {
        self.by_name.entry(column.name.clone()).or_default().push(self.columns.len());
        self.tables.extend(column.table.clone());
        self.columns.push(column);
    }

    pub fn len(&self) -> usize {
        self.columns.len()
    }

    pub fn columns(&self) -> &[ScopeColumn] {
        &self.columns
    }

    pub fn into_columns(self) -> Vec<ScopeColumn> {
        self.columns
    }

    /// Forgets all but the first columns.
    pub fn truncate(&mut self, len: usize) {
        *self = self.columns.drain(..).take(len).collect();
    }

    pub fn tables(&self) -> impl Iterator<Item = &str> {
        self.tables.iter().map(|table| &**table).sorted()
    }

    pub fn has_table(&self, table: &str) -> bool {
        self.tables.contains(table)
    }

    pub fn has_name(&self, name: &str) -> bool {
        self.by_name.contains_key(name)
    }

    /// The positions of all that answer to `[[database.]table.]name`.
    pub fn named(&self, database: Option<&str>, table: Option<&str>, name: &str) -> impl Iterator<Item = usize> {
        let named = self.by_name.get(name).into_iter().flatten().copied();
        named.filter(move |&position| self.columns[position].answers_to(database, table))
    }

    /// The position of `[[database.]table.]name`. It is an error if there are several that differ.
    pub fn find(&self, database: Option<&str>, table: Option<&str>, name: &Ident) -> Result<Option<usize>> {
        let mut found = self.named(database, table, &name.name);
        let first = found.next();
        let other = found
            .find(|&position| first.is_some_and(|first| self.columns[first].value != self.columns[position].value));
        match (first, other) {
            (Some(first), Some(second)) => {
                let [first, second] = [first, second].map(|position| self.columns[position].qualified_name());
                let help = if first == second {
                    format!("two columns are called `{first}`; give one of them, or its table, another alias")
                } else {
                    format!("write `{first}` or `{second}`")
                };
                Err(invalid(format!("the column `{name}` is ambiguous"), name.span).with_help(help))
            }
            (only, _) => Ok(only),
        }
    }

    /// The columns of `*` or `table.*`.
    pub fn star<'a>(&'a self, table: Option<&'a str>) -> impl Iterator<Item = &'a ScopeColumn> {
        self.columns
            .iter()
            .filter(move |column| column.visibility != Visibility::ByName && column.answers_to(None, table))
    }
}

impl Extend<ScopeColumn> for Scope {
    fn extend<I: IntoIterator<Item = ScopeColumn>>(&mut self, columns: I) {
        columns.into_iter().for_each(|column| self.push(column));
    }
}

impl FromIterator<ScopeColumn> for Scope {
    fn from_iter<I: IntoIterator<Item = ScopeColumn>>(columns: I) -> Self {
        let mut scope = Self::default();
        scope.extend(columns);
        scope
    }
}
