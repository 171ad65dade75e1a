//! MSCK: comparing a table's partitions with the folders that are there.

use std::collections::HashSet;

use itertools::Itertools;
use mr_core::settings::{BAD_PARTITION_FOLDERS, PathValidation};
use mr_core::{Field, Result};
use mr_planner::bind;
use mr_syntax::ast::Msck;

use super::Ddl;
use mr_warehouse::records::{Column, TableRecord};
use mr_warehouse::{Mode, check_not_transactional, partition_name, paths, vanished};

/// The partitions that a table's folder holds.
#[derive(Default)]
struct Found {
    /// Names and locations. Folders such as `m=01` and `m=1` may have one name.
    partitions: Vec<(String, String)>,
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
        let top = &table.store.location;
        // Otherwise a disk that is not mounted would cost the table all its partitions.
        if !paths::is_object_store(top) && self.warehouse.storage().stat(top)?.is_none() {
            return Err(vanished(&table, top));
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
        let (mut gone, mut taken, mut folders) = (vec![], HashSet::new(), HashSet::new());
        let mut moved = HashSet::new();
        for (name, store) in self.stores(&table, &[])? {
            if is_wanted(&name) && self.warehouse.storage().stat(&store.location)?.is_none() {
                gone.push(name.clone());
            }
            // A partition that was given a LOCATION of its own has left its usual folder behind.
            if !self.is_usual_folder(&table, &name, &store.location) {
                moved.insert(name.clone());
            }
            folders.insert(paths::real(&store.location));
            taken.insert(name);
        }
        // A folder that another partition already reads, maybe through a link, would have its rows counted twice.
        found.partitions.sort_by_cached_key(|(name, folder)| (paths::is_link(folder), !folder.ends_with(name)));
        found
            .partitions
            .retain(|(name, folder)| is_wanted(name) && !moved.contains(name) && folders.insert(paths::real(folder)));
        found.partitions.sort_by(|a, b| a.0.cmp(&b.0));

        self.report(&table, "Partitions not in metastore:", found.partitions.iter().map(|(name, _)| name).dedup());
        self.report(&table, "Partitions missing from filesystem:", gone.iter());
        for (name, location) in found.partitions.into_iter().filter(|_| msck.repair && msck.add) {
            let mut key = name.clone();
            for number in 2.. {
                if taken.insert(key.clone()) {
                    break;
                }
                key = partition_name::with_folder_number(&name, number);
                self.transaction.put_table(TableRecord { has_plain_partition_names: false, ..table.clone() })?;
            }
            self.transaction.put_store(&table, &key, table.store.empty_copy(location))?;
            self.lines.push(format!("Repair: Added partition to metastore {}:{name}", table.key.name).into());
        }
        for name in gone.iter().filter(|_| msck.repair && msck.drop) {
            self.transaction.drop_partition(&table.key, name);
            self.lines.push(format!("Repair: Dropped partition from metastore {}:{name}", table.key).into());
        }
        Ok(())
    }

    fn is_usual_folder(&self, table: &TableRecord, name: &str, folder: &str) -> bool {
        let plain = |name| partition_name::plain(&table.partition_columns, name, &self.settings);
        paths::relative(&table.store.location, folder).is_some_and(|way| way == name || plain(way) == plain(name))
    }

    fn report<'a>(&mut self, table: &TableRecord, heading: &str, names: impl Iterator<Item = &'a String>) {
        let list = names.map(|name| format!("{}:{name}", table.key.name)).join("\t");
        if !list.is_empty() {
            self.lines.push(format!("{heading}\t{list}").into());
        }
    }

    /// `above` is the name so far, and `columns` are those of the levels still to come.
    fn find_partitions(&self, folder: &str, columns: &[Column], above: &str, found: &mut Found) -> Result<()> {
        let Some((column, deeper)) = columns.split_first() else {
            found.partitions.push((above.into(), folder.into()));
            return Ok(());
        };
        for entry in self.warehouse.storage().list(folder)? {
            check_not_transactional(&entry)?;
            let is_named =
                |name: &str| String::from_utf8_lossy(&partition_name::unescape(name)).to_lowercase() == column.name;
            let text = entry.name().split_once('=').filter(|(name, _)| entry.is_folder && is_named(name));
            match text.map(|(_, text)| self.level_of(text, column)) {
                Some(Ok(level)) if above.is_empty() => self.find_partitions(&entry.path, deeper, &level, found)?,
                Some(Ok(level)) => self.find_partitions(&entry.path, deeper, &format!("{above}/{level}"), found)?,
                Some(Err(error)) if self.settings.get(&BAD_PARTITION_FOLDERS) == PathValidation::Throw => {
                    return Err(error
                        .context(&entry.path)
                        .with_help("rename it, or set hive.msck.path.validation=skip to leave its rows out"));
                }
                Some(Err(reason)) => found.strays.push(format!("{} is no partition: {reason}", entry.path)),
                None if entry.is_hidden() => {}
                None => found
                    .strays
                    .push(format!("{} is no partition: it is not a folder named `{}=value`", entry.path, column.name)),
            }
        }
        Ok(())
    }

    /// The level that a folder's value stands for, spelled as INSERT would: `month=01` is `month=1` in an INT column.
    fn level_of(&self, text: &str, column: &Column) -> Result<String> {
        let value = match String::from_utf8(partition_name::unescape(text)) {
            Ok(text) => {
                bind::partition_value(&text, &Field::new(&column.name, column.data_type.clone()), &self.settings)?
            }
            Err(not_text) => partition_name::value(not_text.into_bytes(), &column.data_type),
        };
        partition_name::level(column, &value, &self.settings)
    }
}
