//! What a statement may delete or move: a table's own data, and nothing else.
//!
//! A folder is not only a table's own if it holds the warehouse, the user's home, or another table or partition, or if
//! the way down to it from the table's folder passes a link. DROP then keeps the files and warns. An overwrite is
//! refused, since what it left would be read as rows.

use mr_core::{Error, Result};
use mr_storage::Entry;

use super::metastore::Tenant;
use super::paths::{self, parent};
use super::records::{Store, TableKey, TableRecord};
use super::steps::Step;
use super::transaction::Transaction;

impl Transaction {
    /// Deletes a folder of `table` with the commit. `is_leaving` tells which tables and partitions are being dropped.
    pub fn remove_data(
        &mut self,
        table: &TableRecord,
        folder: &str,
        is_leaving: &dyn Fn(&TableKey, &str) -> bool,
    ) -> Result<()> {
        // Removing a link touches nothing behind it.
        let link = link_on_the_way(table, folder).filter(|link| *link != folder).map(describe_link);
        let objection = match link {
            None if !paths::is_link(folder) => {
                self.objection(folder, |tenant| Ok(!is_leaving(&tenant.table, &tenant.partition)))?
            }
            link => link,
        };
        match objection {
            Some(reason) => self.warnings.push(format!("the files in {folder} are kept, because {reason}")),
            None => {
                self.check_writable(parent(folder))?;
                self.steps.push(Step::Remove { path: folder.into() });
                self.remove_empty_levels(table, folder);
            }
        }
        Ok(())
    }

    /// Moves a folder of `table` with the commit, to a place that must be free. Returns false, and moves nothing, if
    /// the folder is shared with a table or partition for which `is_moving` does not hold.
    pub fn move_data(
        &mut self,
        table: &TableRecord,
        from: &str,
        to: &str,
        is_moving: &dyn Fn(&TableKey, &str) -> bool,
    ) -> Result<bool> {
        let is_shared = self.objection(from, |tenant| Ok(!is_moving(&tenant.table, &tenant.partition)))?.is_some();
        if from == to || is_shared || paths::holds(from, to) {
            return Ok(false);
        }
        let is_taken = match self.storage().stat(to)? {
            Some(entry) => !entry.is_folder || paths::is_link(to) || !self.storage().list(to)?.is_empty(),
            None => paths::is_link(to),
        };
        if let Some(reason) = self.objection(to, |_| Ok(true))?.or(is_taken.then(|| "it is not empty".into())) {
            return Err(Error::invalid(format!("cannot move {from} to {to}: {reason}")));
        }
        self.make_folder(parent(to))?;
        self.check_writable(parent(from))?;
        self.check_writable(parent(to))?;
        self.steps.push(Step::RemoveIfEmpty { path: to.into() });
        self.steps.push(Step::Move { from: from.into(), to: to.into() });
        self.steps.push(Step::MakeFolder { path: to.into() });
        self.remove_empty_levels(table, from);
        Ok(true)
    }

    /// A table that has files in a folder, or below it.
    pub fn occupant(&self, folder: &str) -> Result<Option<TableKey>> {
        let Some(tenant) = self.tenants(&paths::real(folder))?.into_iter().next() else { return Ok(None) };
        let has_files = self.storage().list(folder)?.iter().any(|entry| !entry.is_hidden());
        Ok((has_files || self.is_managed(&tenant.table)?).then_some(tenant.table))
    }

    /// Refuses a location that would make a table of the warehouse's own files.
    pub fn check_location(&self, location: &str) -> Result<()> {
        if paths::holds(&self.warehouse.opened()?.root.own_folder(), &paths::real(location)) {
            return Err(Error::invalid(format!("{location} belongs to the warehouse's catalog")));
        }
        Ok(())
    }

    /// What overwriting a partition removes. Hidden files are no part of a table and stay, but for stale checksums.
    pub(super) fn replaceable(&self, table: &TableRecord, partition: &str, store: &Store) -> Result<Vec<Entry>> {
        let folder = &store.location;
        let mut entries = self.storage().list(folder)?;
        entries.retain(|entry| !entry.is_hidden() || (!entry.is_folder && entry.name().ends_with(".crc")));
        if entries.is_empty() {
            return Ok(entries);
        }
        // An external table over the very same folder is only another way to read it.
        let real = paths::real(folder);
        let objects = |tenant: &Tenant| match tenant.real_location == real {
            true if tenant.table == table.key => Ok(!tenant.partition.is_empty() && tenant.partition != partition),
            true => self.is_managed(&tenant.table),
            false => Ok(tenant.table != table.key || tenant.partition != partition),
        };
        match link_on_the_way(table, folder)
            .map(describe_link)
            .map_or_else(|| self.objection(folder, objects), |link| Ok(Some(link)))?
        {
            None => Ok(entries),
            Some(reason) => Err(Error::invalid(format!("will not delete the files in {folder}: {reason}"))
                .with_help(format!("give {} a folder of its own with ALTER TABLE … SET LOCATION", table.key))),
        }
    }

    /// Why INSERT OVERWRITE DIRECTORY may not replace a folder, whatever its files are called.
    pub(super) fn objection_to_directory(&self, folder: &str) -> Result<Option<String>> {
        self.check_location(folder)?;
        self.objection(folder, |tenant| self.is_managed(&tenant.table))
    }

    /// Makes the commit wait for the readers of every table that keeps its files in this very folder.
    pub(super) fn lock_tables_at(&mut self, folder: &str) -> Result<()> {
        let real = paths::real(folder);
        for tenant in self.tenants(&real)?.iter().filter(|tenant| tenant.real_location == real) {
            self.touch(&tenant.table);
        }
        Ok(())
    }

    fn objection(&self, folder: &str, objects: impl Fn(&Tenant) -> Result<bool>) -> Result<Option<String>> {
        let real = paths::real(folder);
        if paths::holds(&real, self.warehouse.root()?) {
            return Ok(Some("it holds the warehouse".into()));
        }
        if dirs::home_dir().is_some_and(|home| paths::holds(&real, &paths::real(&home.to_string_lossy()))) {
            return Ok(Some("it holds the home folder".into()));
        }
        for tenant in self.tenants(&real)? {
            if objects(&tenant)? {
                return Ok(Some(match tenant.partition.as_str() {
                    "" => format!("it holds the table {}", tenant.table),
                    partition => format!("it holds partition {partition} of {}", tenant.table),
                }));
            }
        }
        Ok(None)
    }

    fn tenants(&self, real_folder: &str) -> Result<Vec<Tenant>> {
        let mut tenants = vec![];
        for metastore in self.warehouse.metastores()? {
            tenants.extend(metastore.tenants(real_folder)?);
        }
        Ok(tenants)
    }

    fn is_managed(&self, table: &TableKey) -> Result<bool> {
        Ok(self.warehouse.record_of(table)?.is_some_and(|table| !table.external))
    }

    /// `ds=1` goes with its last `hr=…`.
    fn remove_empty_levels(&mut self, table: &TableRecord, folder: &str) {
        let levels = levels_below(&table.store.location, parent(folder));
        self.steps.extend(levels.map(|level| Step::RemoveIfEmpty { path: level.into() }));
    }
}

/// `folder` and the folders above it, up to but without `top`. None if it is not below `top`.
fn levels_below<'a>(top: &'a str, folder: &'a str) -> impl Iterator<Item = &'a str> {
    std::iter::successors(Some(folder), |level| Some(parent(level)))
        .take_while(move |level| *level != top && paths::holds(top, level))
}

/// The outermost link among the table's folder, `folder`, and those between them.
fn link_on_the_way<'a>(table: &'a TableRecord, folder: &'a str) -> Option<&'a str> {
    let top = table.store.location.as_str();
    let start = if paths::holds(top, folder) { top } else { folder };
    levels_below(top, folder).chain([start]).filter(|level| paths::is_link(level)).last()
}

fn describe_link(link: &str) -> String {
    format!("{link} is a link to {}", paths::real(link))
}
