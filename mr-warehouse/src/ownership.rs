//! The one rule on what a statement may change: **a table owns its folder, unless another table reads there too, or
//! the way there leads through a link.**
//!
//! Another table reads there if its folder is the same, lies below, or lies above and is read with its subfolders. An
//! external table at the very LOCATION of the owner does not count: it is another way to read the owner's rows.
//!
//! A write to a folder that its table does not own is refused. DROP leaves the files, and says so. In the places that
//! `protected` lists, a table owns only the files that skep wrote for it.

use mr_core::{Error, Result};
use mr_storage::{Entry, file_name};

use crate::catalog_file;
use crate::metastore::Resident;
use crate::paths::{self, parent};
use crate::records::{Store, TableKey, TableRecord};
use crate::transaction::Transaction;

/// What a statement wants to do in a folder.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Access {
    /// Put files directly in it, which touches nothing below.
    Add,
    /// Take away what it holds.
    Replace,
    /// Take away the folder itself, even from under those who only read there.
    Remove,
}

/// Tells which tables and partitions a statement is about. A table's own folder has the partition name "".
pub type Subject<'a> = &'a dyn Fn(&TableKey, &str) -> bool;

impl Transaction {
    /// Why `table` may not do this in a folder of its own, if it may not.
    pub(crate) fn objection(
        &mut self,
        table: &TableRecord,
        folder: &str,
        access: Access,
        subject: Subject,
    ) -> Result<Option<String>> {
        // Removing a link touches nothing behind it.
        let is_only_link = access == Access::Remove && paths::is_link(folder);
        let named = Some(table.store.location.as_str()).filter(|top| paths::holds(top, folder)).unwrap_or(folder);
        let top = if access == Access::Add { None } else { Some(parent(named)) };
        if let Some(link) = self.link_on_the_way(top, if is_only_link { parent(folder) } else { folder })? {
            return Ok(Some(link));
        }
        if is_only_link {
            return self.way_of_another(folder, subject);
        }
        let (real, real_table) = (paths::real(folder), paths::real(&table.store.location));
        for other in self.residents_around(&real, access != Access::Add)? {
            let is_at_folder = other.real_location == real;
            let is_own_root = other.table == table.key && other.partition.is_empty();
            if subject(&other.table, &other.partition) || (is_own_root && paths::holds(&other.real_location, &real)) {
                continue;
            }
            let is_reader = other.table != table.key
                && if is_at_folder { access != Access::Remove } else { other.real_location == real_table }
                && self.is_external(&other.table)?;
            if !is_reader {
                return Ok(Some(describe(&other, &real)));
            }
        }
        Ok(None)
    }

    /// Names a table whose location leads through a link, and which would lose its rows with it.
    fn way_of_another(&self, link: &str, subject: Subject) -> Result<Option<String>> {
        let real = paths::real(link);
        for other in self.warehouse.residents(&real, true)? {
            let store = if subject(&other.table, &other.partition) { None } else { self.store_of(&other)? };
            if store.is_some_and(|(_, store)| paths::holds(link, &store.location)) {
                return Ok(Some(describe(&other, &real)));
            }
        }
        Ok(None)
    }

    pub(crate) fn store_of(&self, resident: &Resident) -> Result<Option<(TableRecord, Store)>> {
        let Some(table) = self.warehouse.record_of(&resident.table)? else { return Ok(None) };
        Ok(self.warehouse.store(&table, &resident.partition)?.map(|store| (table, store)))
    }

    /// Refuses a write to a partition that does not own its folder.
    pub(crate) fn check_owns(
        &mut self,
        table: &TableRecord,
        partition: &str,
        folder: &str,
        access: Access,
    ) -> Result<()> {
        let Some(reason) =
            self.objection(table, folder, access, &|key, name| *key == table.key && name == partition)?
        else {
            return Ok(());
        };
        let verb = if access == Access::Add { "add files to" } else { "delete the files in" };
        Err(refusal(table, verb, folder, &reason))
    }

    /// DROP PARTITION leaves the files that another table reads. They must not come back with the partition.
    pub(crate) fn check_adopts_nothing(&self, table: &TableRecord, folder: &str) -> Result<()> {
        match self.warehouse.residents(&paths::real(folder), false)?.first() {
            Some(other) if !self.warehouse.data_files(folder)?.is_empty() => {
                Err(refusal(table, "add files to", folder, &describe(other, &other.real_location))
                    .with_help("replace its files with OVERWRITE, or take them in with ALTER TABLE … ADD PARTITION"))
            }
            _ => Ok(()),
        }
    }

    /// Refuses even to stage files behind a link in the warehouse.
    pub(crate) fn check_no_link_to(&self, table: &TableRecord, folder: &str) -> Result<()> {
        self.link_on_the_way(None, folder)?
            .map_or(Ok(()), |reason| Err(refusal(table, "add files to", folder, &reason)))
    }

    /// Why an export may not replace a folder, whatever its files are called.
    pub(crate) fn objection_to_export(&mut self, folder: &str) -> Result<Option<String>> {
        self.warehouse.check_outside_catalog(folder)?;
        let real = paths::real(folder);
        // An export replaces only a job's output, and leaves the working folder itself in place.
        let protection = self.warehouse.protection(&real)?.filter(|_| !self.warehouse.is_working_folder(&real));
        if let Some(reason) = protection.or(self.link_on_the_way(None, folder)?) {
            return Ok(Some(reason));
        }
        for other in self.residents_around(&real, true)? {
            if other.real_location != real || !self.is_external(&other.table)? {
                return Ok(Some(describe(&other, &real)));
            }
        }
        Ok(None)
    }

    /// Refuses to let LOAD DATA take the `files` that a pattern in or at `named` matched, unless they lie there, and
    /// belong to no table but one in whose folder `named` is.
    pub fn check_may_take(&mut self, named: &str, files: &[Entry]) -> Result<()> {
        let real_named = paths::real(named);
        let mut folders: Vec<_> = files.iter().map(|file| parent(&file.path)).collect();
        folders.dedup();
        for folder in folders {
            let real = paths::real(folder);
            let mut reason = self.link_on_the_way(Some(named), folder)?;
            for other in self.residents_around(&real, false)? {
                let table = self.warehouse.record_of(&other.table)?;
                let roots = [Some(other.real_location.clone()), table.map(|table| paths::real(&table.store.location))];
                if !roots.iter().flatten().any(|root| paths::holds(root, &real_named)) {
                    reason = Some(describe(&other, &real));
                }
                self.touch(&other.table);
            }
            if let Some(reason) = reason {
                return Err(Error::invalid(format!("will not take the files in {folder}: {reason}"))
                    .with_help("LOAD DATA LOCAL copies them instead"));
            }
        }
        Ok(())
    }

    /// A table that has files in a folder, or below it.
    pub fn occupant(&self, folder: &str) -> Result<Option<TableKey>> {
        let Some(first) = self.warehouse.residents(&paths::real(folder), true)?.into_iter().next() else {
            return Ok(None);
        };
        let has_files = self.storage().list(folder)?.iter().any(|entry| !entry.is_hidden());
        Ok((has_files || !self.is_external(&first.table)?).then_some(first.table))
    }

    /// Makes the commit wait for the readers of every table that reads this folder.
    pub(crate) fn lock_readers_of(&mut self, folder: &str) -> Result<()> {
        self.residents_around(&paths::real(folder), false)?.iter().for_each(|reader| self.touch(&reader.table));
        Ok(())
    }

    /// Those at a folder, those that read it from above, and if asked for those below it.
    fn residents_around(&mut self, real: &str, with_below: bool) -> Result<Vec<Resident>> {
        let mut residents = self.warehouse.residents(real, with_below)?;
        if parent(real) != real && !paths::is_hidden(file_name(real)) {
            residents.extend(self.readers_of(parent(real))?);
        }
        Ok(residents)
    }

    /// The tables and partitions that read all that is visible in a folder. A partitioned table reads only its
    /// partitions' folders.
    fn readers_of(&mut self, real: &str) -> Result<Vec<Resident>> {
        if let Some(known) = self.readers.get(real) {
            return Ok(known.clone());
        }
        let mut readers = vec![];
        for resident in self.residents_around(real, false)? {
            let table = if resident.partition.is_empty() { self.warehouse.record_of(&resident.table)? } else { None };
            if table.is_none_or(|table| !table.is_partitioned()) {
                readers.push(resident);
            }
        }
        self.readers.insert(real.into(), readers.clone());
        Ok(readers)
    }

    fn is_external(&self, table: &TableKey) -> Result<bool> {
        Ok(self.warehouse.record_of(table)?.is_none_or(|table| !table.is_managed()))
    }

    /// Describes the outermost link at or above `folder` that lies below `top` or inside the warehouse. Behind one of
    /// the latter may be the original that this warehouse is a copy of. So a link into another warehouse counts anywhere.
    pub(crate) fn link_on_the_way(&self, top: Option<&str>, folder: &str) -> Result<Option<String>> {
        let root = self.warehouse.root()?;
        let is_below = |top: &str, level: &str| level != top && paths::holds(top, level);
        let counts = |link: &&str| {
            is_below(root, link) || top.is_some_and(|top| is_below(top, link)) || {
                let real = paths::real(folder);
                !paths::holds(root, &real) && paths::levels(&real).any(catalog_file::is_in)
            }
        };
        let link = paths::levels(folder).filter(|level| paths::is_link(level)).filter(counts).last();
        Ok(link.map(|link| format!("{link} is a link to {}", paths::real(link))))
    }
}

pub(crate) fn refusal(table: &TableRecord, verb: &str, folder: &str, reason: &str) -> Error {
    Error::invalid(format!("will not {verb} {folder}: {reason}"))
        .with_help(format!("give {} a folder of its own with ALTER TABLE … SET LOCATION", table.key))
}

fn describe(other: &Resident, real_folder: &str) -> String {
    let relation = if paths::holds(real_folder, &other.real_location) { "holds" } else { "lies in the folder of" };
    match other.partition.as_str() {
        "" => format!("it {relation} the table {}", other.table),
        partition => format!("it {relation} partition {partition} of {}", other.table),
    }
}
