//! From a statement's changes to [`Operation`]s. What the metastore cannot keep is refused here, before any call.

use std::collections::BTreeMap;

use mr_core::{Error, Result};
use mr_thrift::{Patch, Struct};

use super::operations::{Name, Operation, Update, values};
use super::{HiveMetastore, constraints, encode};
use crate::changed_meanwhile;
use crate::metastore::Change;
use crate::records::{ConstraintKind, Store, TableKey, TableRecord};

/// The operations so far, and the records as those would leave them.
struct Translation<'a> {
    metastore: &'a HiveMetastore,
    changes_files: bool,
    tables: BTreeMap<TableKey, Option<TableRecord>>,
    moved_partitions: BTreeMap<(TableKey, String), Store>,
    operations: Vec<Operation>,
}

impl HiveMetastore {
    pub(super) fn translate(&self, changes: &[Change], changes_files: bool) -> Result<Vec<Operation>> {
        let (tables, moved_partitions) = Default::default();
        let mut translation =
            Translation { metastore: self, changes_files, tables, moved_partitions, operations: vec![] };
        // A run of partitions is fetched in batches.
        for run in changes
            .chunk_by(|a, b| matches!((a, b), (Change::PutPartition(a, ..), Change::PutPartition(b, ..)) if a == b))
        {
            translation.add(run)?;
        }
        Ok(translation.operations)
    }
}

impl Translation<'_> {
    fn add(&mut self, run: &[Change]) -> Result<()> {
        let operation = match &run[0] {
            Change::PutDatabase(database) => match self.metastore.known_database(&database.name)? {
                Some(old) => {
                    let patch = Patch::between(&encode::database(&old), &encode::database(database));
                    Operation::AlterDatabase(database.name.clone(), patch)
                }
                None => Operation::CreateDatabase(encode::database(database)),
            },
            Change::DropDatabase(name) => Operation::DropDatabase(name.clone()),
            Change::PutTable(table) => return self.put_table(table),
            Change::RenameTable(from, to) => {
                let renamed = TableRecord { key: to.clone(), ..self.existing(from)? };
                self.tables.extend([(from.clone(), None), (to.clone(), Some(renamed))]);
                Operation::RenameTable(name(from), name(to))
            }
            Change::DropTable(key) => {
                self.tables.insert(key.clone(), None);
                Operation::DropTable(name(key))
            }
            Change::PutPartition(key, ..) => return self.put_partitions(key, run),
            Change::MovePartition((source, old), (target, new)) => {
                let store = self.metastore.known_partitions(source, &[old])?.pop().flatten();
                self.moved_partitions.extend(store.map(|store| ((target.clone(), new.clone()), store)));
                match source == target {
                    true => Operation::RenamePartition(name(source), old.clone(), new.clone()),
                    false => Operation::ExchangePartition(name(source), name(target), old.clone()),
                }
            }
            Change::DropPartition(key, partition) => match self.operations.last_mut() {
                Some(Operation::DropPartitions(table, names)) if *table == name(key) => {
                    names.push(partition.clone());
                    return Ok(());
                }
                _ => Operation::DropPartitions(name(key), vec![partition.clone()]),
            },
        };
        self.operations.push(operation);
        Ok(())
    }

    fn table(&mut self, key: &TableKey) -> Result<Option<TableRecord>> {
        if !self.tables.contains_key(key) {
            self.tables.insert(key.clone(), self.metastore.whole_table(key)?);
        }
        Ok(self.tables[key].clone())
    }

    fn existing(&mut self, key: &TableKey) -> Result<TableRecord> {
        self.table(key)?.ok_or_else(|| changed_meanwhile(&key.to_string()))
    }

    fn put_table(&mut self, table: &TableRecord) -> Result<()> {
        let (key, old) = (&table.key, self.table(&table.key)?);
        if self.changes_files || old.is_none() {
            check_writable(table)?;
        }
        let old_constraints = old.as_ref().map_or(&[][..], |old| &old.constraints);
        for gone in old_constraints.iter().filter(|old| !table.constraints.contains(old)) {
            let request = Struct::new().with(1, &key.database).with(2, &key.name).with(3, &gone.name);
            self.operations.push(Operation::ChangeConstraints("drop_constraint".into(), request));
        }
        match &old {
            None => self.operations.push(Operation::CreateTable(encode::table(table))),
            Some(old) => {
                let update =
                    self.update(Patch::between(&encode::table(old), &encode::table(table)), &old.store, &table.store);
                self.operations.extend(update.map(|update| Operation::AlterTable(name(key), update)));
            }
        }
        for new in table.constraints.iter().filter(|new| !old_constraints.contains(new)) {
            if new.kind != ConstraintKind::PrimaryKey && self.metastore.lacks_catalogs()? {
                return Err(Error::invalid(format!(
                    "a metastore before Hive 3 has no {} constraints",
                    new.kind.keyword()
                )));
            }
            let (method, argument) = constraints::addition(key, new)?;
            self.operations.push(Operation::ChangeConstraints(method.into(), argument));
        }
        self.tables.insert(key.clone(), Some(table.clone()));
        Ok(())
    }

    fn put_partitions(&mut self, key: &TableKey, run: &[Change]) -> Result<()> {
        let table = self.existing(key)?;
        if self.changes_files {
            check_writable(&table)?;
        }
        // The last change to each holds all before it.
        let mut stores = BTreeMap::new();
        for change in run {
            if let Change::PutPartition(_, partition, store) = change {
                stores.insert(partition.as_str(), &**store);
            }
        }
        let olds = self.metastore.known_partitions(key, &Vec::from_iter(stores.keys().copied()))?;
        let mut updates = vec![];
        for ((partition, store), old) in stores.into_iter().zip(olds) {
            values(partition)?;
            check_own_properties(&table, store)?;
            let old = self.moved_partitions.remove(&(key.clone(), partition.into())).or(old);
            // A new one starts as a copy of its table.
            let start = old.as_ref().unwrap_or(&table.store);
            let patch = Patch::between(&encode::partition(start), &encode::partition(store));
            let update = match old {
                Some(old) => self.update(patch, &old, store),
                None => Some(Update { patch, statistics: Some(encode::statistics(store)) }),
            };
            updates.extend(update.map(|update| (partition.to_owned(), update)));
        }
        self.operations.extend((!updates.is_empty()).then(|| Operation::PutPartitions(name(key), updates)));
        Ok(())
    }

    /// `None` if nothing changes that the metastore keeps.
    fn update(&self, patch: Patch, old: &Store, new: &Store) -> Option<Update> {
        let statistics = encode::statistics(new);
        let are_outdated = self.changes_files || old.location != new.location || encode::statistics(old) != statistics;
        (are_outdated || !patch.is_empty()).then(|| Update { patch, statistics: are_outdated.then_some(statistics) })
    }
}

fn name(key: &TableKey) -> Name {
    (key.database.clone(), key.name.clone())
}

/// Refuses a table whose files Hive expects more of than skep would see to.
fn check_writable(table: &TableRecord) -> Result<()> {
    let mut checks = table.constraints.iter().filter(|known| known.kind == ConstraintKind::Check && known.enabled);
    let reason = match checks.next() {
        Some(check) => format!("skep does not enforce its constraint CHECK ({})", check.text),
        None if table.skew.as_ref().is_some_and(|skew| skew.as_directories) => {
            "Hive expects a folder for each of its skewed keys".into()
        }
        None => return Ok(()),
    };
    Err(Error::invalid(format!("cannot write {}: {reason}", table.key)))
}

/// To Hive, TBLPROPERTIES always win over a partition's SERDEPROPERTIES.
fn check_own_properties(table: &TableRecord, store: &Store) -> Result<()> {
    let is_overruled =
        |(name, own): &(&String, &String)| table.properties.get(*name).is_some_and(|value| value != *own);
    match store.own_properties.iter().find(is_overruled) {
        Some((name, _)) => {
            Err(Error::invalid(format!("Hive would read the partition with the `{name}` of {}", table.key))
                .with_help("unset it among the TBLPROPERTIES first"))
        }
        None => Ok(()),
    }
}
