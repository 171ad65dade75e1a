//! What SHOW and DESCRIBE return: rows of strings, which can also be printed as Hive's lines.

use mr_core::{Batch, DataType, Value, column};
use mr_syntax::ast::{Describe, Show, Statement};

use super::Heading;
use crate::ddl::Line;

pub struct Listing {
    /// As Hive names the columns.
    names: &'static [&'static str],
    lines: Vec<Line>,
    is_header_printed: bool,
    /// Whether the lines are one text, such as a CREATE TABLE statement, which a person would copy as it stands.
    pub is_prose: bool,
}

impl Listing {
    /// It has no lines yet. `None` for any other statement.
    pub(super) fn of(statement: &Statement, is_header_printed: bool) -> Option<Self> {
        let (names, is_prose): (&[&str], _) = match statement {
            Statement::Show(show) => match **show {
                Show::Databases { .. } => (&["database_name"], false),
                Show::Tables { .. } | Show::Views { .. } | Show::Functions { .. } => (&["tab_name"], false),
                Show::TableExtended { .. } => (&["tab_name"], true),
                Show::Columns { .. } => (&["field"], false),
                Show::Partitions { .. } => (&["partition"], false),
                Show::CreateDatabase(_) => (&["createdb_stmt"], true),
                Show::CreateTable(_) => (&["createtab_stmt"], true),
                Show::TableProperties { .. } => (&["prpt_name", "prpt_value"], false),
                Show::Conf(_) => (&["default", "type", "desc"], false),
            },
            Statement::Describe(describe) => match **describe {
                Describe::Database { .. } => {
                    (&["db_name", "comment", "location", "owner_name", "owner_type", "parameters"], false)
                }
                Describe::Function { .. } => (&["tab_name"], true),
                Describe::Table { .. } => (&["col_name", "data_type", "comment"], false),
            },
            _ => return None,
        };
        Some(Self { names, lines: vec![], is_header_printed, is_prose })
    }

    pub(super) fn with_lines(self, lines: Vec<Line>) -> Self {
        Self { lines, ..self }
    }

    /// As Hive prints it.
    pub fn text(&self) -> String {
        let header = self.is_header_printed.then(|| self.names.join("\t"));
        header.into_iter().chain(self.lines.iter().map(Line::to_string)).map(|line| line + "\n").collect()
    }

    pub fn rows(&self) -> (Heading, Batch) {
        let (heading, rows) = string_table(self.names, &self.lines, Line::cell);
        (Heading { is_printed: self.is_header_printed, ..heading }, rows)
    }
}

/// `cell` gives a row's value in the column at some position.
pub(super) fn string_table<R>(names: &[&str], rows: &[R], cell: impl Fn(&R, usize) -> &str) -> (Heading, Batch) {
    let column = |at| {
        let values = Vec::from_iter(rows.iter().map(|row| Value::Bytes(cell(row, at).into())));
        column::from_values(&values, &DataType::String)
    };
    let batch = Batch::new((0..names.len()).map(column).collect(), rows.len());
    let (types, names) = (vec![DataType::String; names.len()], Vec::from_iter(names.iter().map(|&name| name.into())));
    (Heading { headers: names.clone(), names, types, is_printed: false }, batch)
}
