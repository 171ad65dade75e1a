//! Where a database, table or partition keeps its files: at its LOCATION, or in its default folder.

use mr_core::Result;
use mr_storage::join;
use mr_syntax::ast::Text;

use super::{At, Ddl};
use mr_warehouse::records::{Database, TableRecord};
use mr_warehouse::{partition_name, paths};

impl Ddl<'_> {
    pub(super) fn location(&mut self, text: &Text) -> Result<String> {
        let location = paths::resolve(&text.value, &self.settings).at(text.span)?;
        self.warehouse.check_outside_catalog(&location).at(text.span)?;
        Ok(location)
    }

    /// As in Hive, a relative path starts at the table's folder.
    pub(super) fn partition_location(&mut self, table: &TableRecord, text: &Text) -> Result<String> {
        let is_relative = !text.value.is_empty() && !text.value.starts_with('/') && !text.value.contains(":/");
        let value =
            if is_relative { join(&paths::to_url(&table.store.location), &text.value) } else { text.value.clone() };
        self.location(&Text { value, span: text.span })
    }

    /// The table's default folder, unless another table's files are there. Files that belong to no table are adopted,
    /// so that a copy of a warehouse's folder needs only its CREATE statements.
    pub(super) fn free_location(&mut self, database: &Database, name: &str) -> Result<String> {
        let usual = default_location(database, name);
        let Some(occupant) = self.transaction.occupant(&usual)? else { return Ok(usual) };
        let mut number = 2;
        while self.warehouse.storage().stat(&format!("{usual}-{number}"))?.is_some() {
            number += 1;
        }
        self.context.warn(format!("{usual} holds the files of {occupant}, so `{name}` is stored in {usual}-{number}"));
        Ok(format!("{usual}-{number}"))
    }
}

pub(super) fn default_location(database: &Database, table: &str) -> String {
    join(&database.location, &partition_name::folder_of(table))
}
