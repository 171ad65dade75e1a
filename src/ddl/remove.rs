//! DROP TABLE, DROP VIEW and TRUNCATE.

use std::collections::BTreeSet;

use mr_core::Result;
use mr_core::settings::DROP_IGNORES_MISSING;
use mr_syntax::ast::{Ident, ObjectKind, PartitionSpec, TableName};

use super::{At, Ddl, invalid};
use crate::warehouse::records::TableRecord;
use crate::warehouse::{Mode, paths};

impl Ddl<'_> {
    pub(super) fn drop_table(&mut self, kind: ObjectKind, name: &TableName, if_exists: bool) -> Result<()> {
        let key = self.key(name)?;
        self.transaction.claim(&[(key.clone(), Mode::Exclusive)])?;
        if self.warehouse.record_of(&key)?.is_none() && self.may_be_missing(if_exists) {
            return Ok(());
        }
        let table = self.table(name)?;
        match check_kind(&table, kind, name, "DROP") {
            Ok(()) => self.remove_tables(&[table]),
            Err(_) if if_exists => Ok(()),
            mismatch => mismatch,
        }
    }

    pub(super) fn may_be_missing(&self, if_exists: bool) -> bool {
        if_exists || self.settings.get(&DROP_IGNORES_MISSING)
    }

    /// Drops claimed tables, with the files of the managed ones.
    pub(super) fn remove_tables(&mut self, tables: &[TableRecord]) -> Result<()> {
        // An external table's files outlast it, also inside the folder of a table that is dropped with it.
        let managed = || tables.iter().filter(|table| !table.external && table.view.is_none());
        let leaving: BTreeSet<_> = managed().map(|table| &table.key).collect();
        for table in managed() {
            let mut folders = BTreeSet::from([table.store.location.clone()]);
            for name in self.warehouse.partition_names(&table.key)? {
                let location = self.warehouse.store(table, &name)?.map(|store| store.location);
                folders.extend(location.filter(|location| !paths::holds(&table.store.location, location)));
            }
            for folder in folders {
                self.transaction.remove_data(table, &folder, &|key, _| leaving.contains(key))?;
            }
        }
        tables.iter().for_each(|table| self.transaction.drop_table(&table.key));
        Ok(())
    }

    pub(super) fn truncate(&mut self, name: &TableName, spec: &PartitionSpec, columns: &[Ident]) -> Result<()> {
        if let Some(column) = columns.first() {
            return Err(invalid("skep cannot truncate single columns", column.span)
                .with_help("use INSERT OVERWRITE, selecting NULL for them"));
        }
        let table = self.claim_data(name, Mode::Exclusive)?;
        if table.external {
            return Err(invalid(
                format!("`{name}` is an external table, whose files are not skep's to delete"),
                name.span,
            )
            .with_help("make it managed with ALTER TABLE … SET TBLPROPERTIES ('EXTERNAL'='FALSE')"));
        }
        for (partition, store) in self.stores(&table, spec)? {
            self.transaction.truncate(&table, &partition, store).at(name.span)?;
        }
        Ok(())
    }
}

/// Refuses `verb TABLE` on a view, and `verb VIEW` on a table.
pub(super) fn check_kind(table: &TableRecord, kind: ObjectKind, name: &TableName, verb: &str) -> Result<()> {
    let actual = match (kind, &table.view) {
        (ObjectKind::Table, Some(_)) => "view",
        (ObjectKind::View, None) => "table",
        _ => return Ok(()),
    };
    Err(invalid(format!("`{name}` is a {actual}"), name.span)
        .with_help(format!("use {verb} {}", actual.to_uppercase())))
}
