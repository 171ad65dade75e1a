//! DROP TABLE, DROP VIEW and TRUNCATE.

use std::collections::BTreeSet;

use mr_core::Result;
use mr_core::settings::DROP_IGNORES_MISSING;
use mr_syntax::ast::{Ident, ObjectKind, PartitionSpec, TableName};

use super::{At, Ddl, invalid};
use mr_warehouse::records::TableRecord;
use mr_warehouse::{Mode, paths};

impl Ddl<'_> {
    pub(super) fn drop_table(
        &mut self,
        kind: ObjectKind,
        name: &TableName,
        if_exists: bool,
        purge: bool,
    ) -> Result<()> {
        let key = self.key(name)?;
        self.transaction.claim(&[(key.clone(), Mode::Exclusive)])?;
        if self.warehouse.record_of(&key)?.is_none() && self.may_be_missing(if_exists) {
            return Ok(());
        }
        let table = self.table(name)?;
        match check_kind(&table, kind, name, "DROP") {
            Ok(()) => self.remove_tables(&[table], purge),
            Err(_) if if_exists => Ok(()),
            mismatch => mismatch,
        }
    }

    pub(super) fn may_be_missing(&self, if_exists: bool) -> bool {
        if_exists || self.settings.get(&DROP_IGNORES_MISSING)
    }

    /// Drops claimed tables, with the files of those that own theirs.
    pub(super) fn remove_tables(&mut self, tables: &[TableRecord], purge: bool) -> Result<()> {
        // An external table's files outlast it, also inside the folder of a table that is dropped with it.
        let owners = || tables.iter().filter(|table| table.drops_files());
        let leaving: BTreeSet<_> = owners().map(|table| &table.key).collect();
        for table in owners() {
            let stores: Vec<_> = self.stores(table, &[])?.into_iter().map(|(_, store)| store).collect();
            let (top, written) = (&table.store.location, self.warehouse.written_in(&stores)?);
            let elsewhere = stores.iter().map(|store| &store.location).filter(|folder| !paths::holds(top, folder));
            for folder in elsewhere.chain([top]).collect::<BTreeSet<_>>() {
                self.transaction.remove_data(table, folder, &written, purge, &|key, _| leaving.contains(key))?;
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
        if !table.drops_files() {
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
