//! What SHOW and DESCRIBE return: Hive's lines, which can also be read as rows.

use mr_core::{Batch, DataType, Value, column};
use mr_syntax::ast::{Describe, Show, Statement};

use super::Heading;

pub struct Listing {
    /// The names that Hive gives the cells of a line, between tabs.
    header: &'static str,
    lines: Vec<String>,
    is_header_printed: bool,
    /// Whether the lines are one text, such as a CREATE TABLE statement, which a person would copy as it stands.
    pub is_prose: bool,
}

impl Listing {
    /// `None` for any other statement.
    pub(super) fn of(statement: &Statement, lines: &[String], is_header_printed: bool) -> Option<Self> {
        let (header, is_prose) = match statement {
            Statement::Show(show) => match **show {
                Show::Databases { .. } => ("database_name", false),
                Show::Tables { .. } | Show::Views { .. } | Show::Functions { .. } => ("tab_name", false),
                Show::TableExtended { .. } => ("tab_name", true),
                Show::Columns { .. } => ("field", false),
                Show::Partitions { .. } => ("partition", false),
                Show::CreateDatabase(_) => ("createdb_stmt", true),
                Show::CreateTable(_) => ("createtab_stmt", true),
                Show::TableProperties { .. } => ("prpt_name\tprpt_value", false),
                Show::Conf(_) => ("default\ttype\tdesc", false),
            },
            Statement::Describe(describe) => match **describe {
                Describe::Database { .. } => ("db_name\tcomment\tlocation\towner_name\towner_type\tparameters", false),
                Describe::Function { .. } => ("tab_name", true),
                Describe::Table { .. } => ("col_name\tdata_type\tcomment", false),
            },
            _ => return None,
        };
        Some(Self { header, lines: lines.into(), is_header_printed, is_prose })
    }

    /// As Hive prints it.
    pub fn text(&self) -> String {
        let header = self.is_header_printed.then_some(self.header);
        header.into_iter().chain(self.lines.iter().map(String::as_str)).flat_map(|line| [line, "\n"]).collect()
    }

    /// As columns of strings, without the spaces that pad Hive's cells.
    pub fn rows(&self) -> (Heading, Batch) {
        let names: Vec<String> = self.header.split('\t').map(String::from).collect();
        let cells = |at: usize| {
            let cell = |line: &String| {
                let text = line.splitn(names.len(), '\t').nth(at).unwrap_or_default();
                Value::Bytes(if self.is_prose { text } else { text.trim_end() }.into())
            };
            column::from_values(&Vec::from_iter(self.lines.iter().map(cell)), &DataType::String)
        };
        let rows = Batch::new((0..names.len()).map(cells).collect(), self.lines.len());
        let types = vec![DataType::String; names.len()];
        (Heading { headers: names.clone(), names, types, is_printed: self.is_header_printed }, rows)
    }
}
