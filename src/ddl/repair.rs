//! MSCK: comparing a table's partitions with the folders that are there.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;
use mr_core::{Field, Result};
use mr_planner::bind;
use mr_storage::Entry;
use mr_syntax::ast::Msck;

use super::Ddl;
use crate::warehouse::records::{Column, TableRecord};
use crate::warehouse::{Mode, partition_name};

/// The partitions that a table's folder holds.
#[derive(Default)]
struct Found {
    /// Locations by name.
    partitions: BTreeMap<String, String>,
    /// Why something else in it is no partition.
    strays: Vec<String>,
}

impl Ddl<'_> {
    pub(super) fn repair(&mut self, msck: &Msck) -> Result<()> {
        let table = self.claim_data(&msck.table, Mode::Exclusive)?;
        let is_wanted = self.spec_filter(&table, &msck.partition)?;
        if !table.is_partitioned() {
            return Ok(());
        }
        let mut found = Found::default();
        self.find_partitions(&table.store.location, &table.partition_columns, "", &mut found)?;
        if let Some(first) = found.strays.first() {
            let others = match found.strays.len() - 1 {
                0 => String::new(),
                more => format!(" (and {more} more)"),
            };
            self.context.warn(format!("{first}{others}"));
        }
        let (mut gone, mut locations) = (vec![], BTreeSet::new());
        for (name, store) in self.stores(&table, &[])? {
            found.partitions.remove(&name);
            if is_wanted(&name) && self.warehouse.storage().stat(&store.location)?.is_none() {
                gone.push(name);
            }
            locations.insert(store.location);
        }
        // A folder that a partition of another name already reads would have its rows counted twice.
        found.partitions.retain(|name, location| is_wanted(name) && !locations.contains(location));

        self.report(&table, "Partitions not in metastore:", found.partitions.keys());
        self.report(&table, "Partitions missing from filesystem:", gone.iter());
        for (name, location) in found.partitions.into_iter().filter(|_| msck.repair && msck.add) {
            self.transaction.put_store(&table, &name, table.store.empty_copy(location))?;
            self.lines.push(format!("Repair: Added partition to metastore {}:{name}", table.key.name));
        }
        for name in gone.iter().filter(|_| msck.repair && msck.drop) {
            self.transaction.drop_partition(&table.key, name);
            self.lines.push(format!("Repair: Dropped partition from metastore {}:{name}", table.key));
        }
        Ok(())
    }

    fn report<'a>(&mut self, table: &TableRecord, heading: &str, names: impl Iterator<Item = &'a String>) {
        let list = names.map(|name| format!("{}:{name}", table.key.name)).join("\t");
        if !list.is_empty() {
            self.lines.push(format!("{heading}\t{list}"));
        }
    }

    /// `above` is the name so far, and `columns` are those of the levels still to come.
    fn find_partitions(&self, folder: &str, columns: &[Column], above: &str, found: &mut Found) -> Result<()> {
        let Some((column, deeper)) = columns.split_first() else {
            match found.partitions.get(above) {
                Some(first) => found.strays.push(format!("{folder} has the same values as {first}")),
                None => drop(found.partitions.insert(above.into(), folder.into())),
            }
            return Ok(());
        };
        for entry in self.warehouse.storage().list(folder)? {
            match self.level_of(&entry, column) {
                Ok(level) if above.is_empty() => self.find_partitions(&entry.path, deeper, &level, found)?,
                Ok(level) => self.find_partitions(&entry.path, deeper, &format!("{above}/{level}"), found)?,
                Err(_) if entry.is_hidden() => {}
                Err(reason) => found.strays.push(format!("{} is no partition: {reason}", entry.path)),
            }
        }
        Ok(())
    }

    /// The level that a folder stands for, spelled as INSERT would: `month=01` is `month=1` in an INT column.
    fn level_of(&self, entry: &Entry, column: &Column) -> Result<String> {
        let is_named =
            |name: &str| String::from_utf8_lossy(&partition_name::unescape(name)).to_lowercase() == column.name;
        let Some((_, text)) = entry.name().split_once('=').filter(|(name, _)| entry.is_folder && is_named(name)) else {
            return Err(mr_core::Error::invalid(format!("it is not a folder named `{}=value`", column.name)));
        };
        let value = match String::from_utf8(partition_name::unescape(text)) {
            Ok(text) => {
                bind::partition_value(&text, &Field::new(&column.name, column.data_type.clone()), &self.settings)?
            }
            Err(not_text) => partition_name::value(not_text.into_bytes(), &column.data_type),
        };
        partition_name::level(column, &value, &self.settings)
    }
}
