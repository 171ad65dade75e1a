//! A view as it is stored.

use std::collections::BTreeMap;

use mr_core::Field;
use mr_planner::catalog::Table;
use mr_planner::view as planned;
use serde::{Deserialize, Serialize};

use super::{Column, ColumnId, Properties, TableRecord, fields};

/// Format 1 has only `text` and `database`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct View {
    pub text: String,
    /// The database that unqualified names in `text` belong to.
    pub database: String,
    /// For Hive's metastore, a text that means the same to Hive, in any database and after its tables gain columns.
    #[serde(skip)]
    pub text_for_hive: Option<String>,
    /// The tables and views in `text`, by full name.
    #[serde(default)]
    sources: BTreeMap<String, Dependency>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    dialect: Option<Dialect>,
    /// The macros that `text` calls and those that they call, each after its own.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    macros: Vec<Macro>,
}

/// A table or view as it was at CREATE.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Dependency {
    identity: String,
    columns: Vec<Column>,
    column_ids: Vec<ColumnId>,
}

/// The settings and macros under which some text was written.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Dialect {
    settings: Properties,
    /// Positions in the view's `macros`.
    macros: Vec<usize>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Macro {
    name: String,
    parameters: Vec<Column>,
    body: String,
    dialect: Dialect,
}

impl View {
    /// One that is nothing but its text, as Hive's are.
    pub(crate) fn of_text(text: String, database: String) -> Self {
        planned::View { text, database, ..Default::default() }.into()
    }

    /// Tells the planner what `table` stands for.
    pub(super) fn describe(&self, table: &mut Table) {
        let dialect =
            |kept: &Dialect| planned::Dialect { settings: kept.settings.clone(), macros: kept.macros.clone() };
        let macro_text = |kept: &Macro| planned::MacroText {
            name: kept.name.clone(),
            parameters: fields(&kept.parameters),
            body: kept.body.clone(),
            dialect: dialect(&kept.dialect),
        };
        let source = |kept: &Dependency| planned::Source {
            identity: kept.identity.clone(),
            columns: fields(&kept.columns),
            column_ids: kept.column_ids.clone(),
        };
        table.column_ids.clear();
        table.view = Some(planned::View {
            text: self.text.clone(),
            database: self.database.clone(),
            sources: self.sources.iter().map(|(name, kept)| (name.clone(), source(kept))).collect(),
            dialect: self.dialect.as_ref().map(dialect),
            macros: self.macros.iter().map(macro_text).collect(),
        });
    }
}

impl From<planned::View> for View {
    fn from(view: planned::View) -> Self {
        let dialect = |planned::Dialect { settings, macros }| Dialect { settings, macros };
        let stored = |text: planned::MacroText| Macro {
            name: text.name,
            parameters: text.parameters.into_iter().map(Column::from).collect(),
            body: text.body,
            dialect: dialect(text.dialect),
        };
        Self {
            text: view.text,
            database: view.database,
            text_for_hive: None,
            sources: view.sources.into_iter().map(|(name, source)| (name, source.into())).collect(),
            dialect: view.dialect.map(dialect),
            macros: view.macros.into_iter().map(stored).collect(),
        }
    }
}

impl From<planned::Source> for Dependency {
    fn from(planned::Source { identity, columns, column_ids }: planned::Source) -> Self {
        Self { identity, columns: columns.into_iter().map(Column::from).collect(), column_ids }
    }
}

impl From<Field> for Column {
    fn from(Field { name, data_type }: Field) -> Self {
        Self { name, data_type, comment: None }
    }
}

/// The views among the `tables` of a format 1 catalog, each with the present columns of what its text may name.
pub fn fix_sources(tables: &[TableRecord]) -> Vec<TableRecord> {
    let with_sources = |record: &TableRecord| {
        let mut view = record.view.clone().filter(|view| view.dialect.is_none())?;
        let text = view.text.to_lowercase().replace("``", "`");
        let is_named = |table: &&TableRecord| {
            let key = &table.key;
            has_word(&text, &key.name) && (key.database == view.database || has_word(&text, &key.database))
        };
        for table in tables.iter().filter(is_named) {
            let Table { identity, columns, partition_columns, column_ids, .. } = table.to_table();
            let source = planned::Source { identity, columns: [columns, partition_columns].concat(), column_ids };
            view.sources.insert(table.key.to_string(), source.into());
        }
        Some(TableRecord { view: Some(view), ..record.clone() })
    };
    tables.iter().filter_map(with_sources).collect()
}

fn has_word(text: &str, word: &str) -> bool {
    let is_letter = |character: char| character.is_alphanumeric() || character == '_';
    let stands_alone = |at: usize| !text[..at].ends_with(is_letter) && !text[at + word.len()..].starts_with(is_letter);
    text.match_indices(word).any(|(at, _)| stands_alone(at))
}
