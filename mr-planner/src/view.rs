//! What a view keeps: its text, and all that the text's meaning depended on at CREATE.

use std::collections::BTreeMap;
use std::ops::Range;

use mr_core::Field;

#[derive(Clone, Debug, Default)]
pub struct View {
    pub text: String,
    /// The database that unqualified names in `text` belong to.
    pub database: String,
    /// The columns that each table or view in `text` had, by full name. One that is not listed is read as it is now.
    pub sources: BTreeMap<String, Vec<Field>>,
    /// A view from warehouse format 1 has none, and takes its reader's.
    pub dialect: Option<Dialect>,
    /// The macros that `text` calls and those that they call, each after its own.
    pub macros: Vec<MacroText>,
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
    pub table: String,
    pub has_database: bool,
    pub has_alias: bool,
    /// The columns that the view sees, if the table now has others and a subquery could stand in its place.
    pub columns: Option<Vec<String>>,
}
