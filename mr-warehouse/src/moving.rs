//! Renaming tables and partitions, which may take their folders along.

use mr_core::{Error, Result};
use mr_storage::join;

use crate::files::vanished;
use crate::metastore::Change;
use crate::ownership::{Access, Subject};
use crate::paths::{self, parent};
use crate::records::{Store, TableKey, TableRecord};
use crate::steps::FileAction;
use crate::transaction::Transaction;

impl Transaction {
    /// Gives a claimed table another name, and if possible the free `folder`.
    pub fn rename_table(&mut self, table: &TableRecord, key: TableKey, folder: Option<&str>) -> Result<()> {
        let (from, is_moving) = (&table.store.location, |other: &TableKey, _: &str| *other == table.key);
        let mut renamed = TableRecord { key, identity: Some(table.identity()), ..table.clone() };
        self.touch(&table.key);
        self.changes.push(Change::RenameTable(table.key.clone(), renamed.key.clone()));
        if let Some(to) = folder
            && self.move_data((table, from), (table, to), &is_moving)?
        {
            renamed.store.location = to.into();
            let names = self.warehouse.partition_names(&table.key)?;
            let stores = self.warehouse.stores(table, &Vec::from_iter(names.iter().map(String::as_str)))?;
            for (name, store) in names.iter().zip(stores) {
                let Some(store) = store else { continue };
                let location = match paths::relative(from, &store.location) {
                    Some("") => to.into(),
                    Some(below) => join(to, below),
                    None => continue,
                };
                self.put_store(&renamed, name, Store { location, ..store })?;
            }
        }
        self.put_table(renamed)
    }

    /// Gives a partition another name or table. If it `takes_files`, they go to its usual folder there if they can.
    pub fn move_partition(
        &mut self,
        (source, old_name): (&TableRecord, &str),
        (target, new_name): (&TableRecord, &str),
        mut store: Store,
        takes_files: bool,
    ) -> Result<()> {
        if source.key.temporary == target.key.temporary {
            self.touch(&source.key);
            let (from, to) = ((source.key.clone(), old_name.into()), (target.key.clone(), new_name.into()));
            self.changes.push(Change::MovePartition(from, to));
        } else if source.is_shared || target.is_shared {
            return Err(Error::invalid("a partition cannot move between a temporary table and the metastore"));
        } else {
            self.drop_partition(&source.key, old_name);
        }
        let folder = join(&target.store.location, new_name);
        let is_moving = |key: &_, partition: &str| source.key == *key && partition == old_name;
        if takes_files && self.move_data((source, &store.location), (target, &folder), &is_moving)? {
            store.location = folder;
        }
        self.put_store(target, new_name, store)
    }

    /// Moves a folder of `table` with the commit, to a free place for `target`, and returns whether it does. It does not
    /// if the folder is not the own of those who are `moving`, nor where the metastore moves it and notes the new place.
    fn move_data(
        &mut self,
        (table, from): (&TableRecord, &str),
        (target, to): (&TableRecord, &str),
        moving: Subject,
    ) -> Result<bool> {
        if from == to {
            return Ok(false);
        }
        let objection = self.objection(table, from, Access::Remove, moving)?.or(self.warehouse.protection(from)?);
        match objection.or(paths::holds(from, to).then(|| "it holds the new folder".into())) {
            Some(reason) if table.is_shared => {
                return Err(Error::invalid(format!("the metastore would move {from}, but {reason}")));
            }
            Some(_) => return Ok(false),
            None => {}
        }
        let is_taken = match self.storage().stat(to)? {
            Some(entry) => !entry.is_folder || paths::is_link(to) || !self.storage().list(to)?.is_empty(),
            None => paths::is_link(to),
        };
        let objection = self.objection(target, to, Access::Remove, &|_, _| false)?.or(self.warehouse.protection(to)?);
        if let Some(reason) = objection.or(is_taken.then(|| "it is not empty".into())) {
            return Err(Error::invalid(format!("cannot move {from} to {to}: {reason}")));
        }
        if !paths::is_object_store(from) && !paths::is_link(from) && self.storage().stat(from)?.is_none() {
            return Err(vanished(table, from));
        }
        if table.is_shared {
            return Ok(false);
        }
        self.make_folder(parent(to))?;
        self.steps.push(FileAction::RemoveIfEmpty { path: to.into() });
        self.steps.push(FileAction::Move { from: from.into(), to: to.into() });
        self.steps.push(FileAction::MakeFolder { path: to.into() });
        self.remove_empty_levels(table, from);
        Ok(true)
    }
}
