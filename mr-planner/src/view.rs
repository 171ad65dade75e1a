//! What a view keeps: its text, and all that the text's meaning depended on at CREATE.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::ops::Range;

use mr_core::Field;

use crate::catalog::Table;

#[derive(Clone, Debug, Default)]
pub struct View {
    pub text: String,
    /// The database that unqualified names in `text` belong to.
    pub database: String,
    /// The tables and views in `text`, by full name. One that is not listed is read as it is now.
    pub sources: BTreeMap<String, Source>,
    /// A view from warehouse format 1 has none, and takes its reader's.
    pub dialect: Option<Dialect>,
    /// The macros that `text` calls and those that they call, each after its own.
    pub macros: Vec<MacroText>,
}

/// A table or view as it was at CREATE.
#[derive(Clone, Debug)]
pub struct Source {
    pub identity: String,
    pub columns: Vec<Field>,
    /// Of the first `columns`: all but the partition columns.
    pub column_ids: Vec<usize>,
}

impl Source {
    /// What each of the columns is called in `table`, unless its name has passed to another of them. In a table that
    /// was made again, only the names can tell.
    pub fn present_names<'a>(&'a self, table: &'a Table) -> Vec<Option<&'a String>> {
        let ids = if self.identity == table.identity { &self.column_ids[..] } else { &[] };
        let names: HashMap<_, _> = table.column_ids.iter().zip(table.columns.iter().map(|field| &field.name)).collect();
        let taken: HashSet<_> = ids.iter().filter_map(|id| names.get(id).copied()).collect();
        let name = |(position, Field { name, .. }): (usize, &'a Field)| {
            let by_id = ids.get(position).and_then(|id| names.get(id).copied());
            by_id.or_else(|| (!taken.contains(name)).then_some(name))
        };
        self.columns.iter().enumerate().map(name).collect()
    }
}

/// The settings and macros under which some text was written.
#[derive(Clone, Debug, Default)]
pub struct Dialect {
    pub settings: BTreeMap<String, String>,
    /// Positions in [`View::macros`].
    pub macros: Vec<usize>,
}

#[derive(Clone, Debug)]
pub struct MacroText {
    pub name: String,
    pub parameters: Vec<Field>,
    pub body: String,
    pub dialect: Dialect,
}

/// A table's name in a view's text.
#[derive(Clone, Debug)]
pub struct Mention {
    pub span: Range<usize>,
    pub database: String,
    pub table: String,
    pub has_database: bool,
    pub has_alias: bool,
    /// Without a sample or properties, so that a subquery could stand in its place.
    pub is_plain: bool,
    /// The present and the earlier name of each column that the view sees, if it is plain and has changed.
    pub columns: Option<Vec<[String; 2]>>,
}
