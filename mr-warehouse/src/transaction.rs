//! One statement's changes, which take effect together or not at all.
//!
//! ```text
//! claim the tables → stage files → lock out readers → record everything → apply the steps → tidy up
//! ```
//!
//! Before the record is made, nothing visible has changed, and dropping the transaction removes its files. After it,
//! the statement has happened: if the steps are cut short, whoever next locks one of its tables finishes them.

use std::collections::{BTreeSet, HashMap};

use mr_core::report::WrittenFile;
use mr_core::{Error, Result, Settings};
use mr_planner::logical::{Destination, Node, Plan, Statement};
use mr_storage::{Storage, join};

use crate::directory::DirectoryOutput;
use crate::insert::{NewFile, TableOutput};
use crate::ledger::Ledger;
use crate::metastore::{Change, Pending, Resident, json};
use crate::permissions::{self, Audience};
use crate::records::{Database, Store, TableKey, TableRecord};
use crate::steps::FileAction;
use crate::trash::Trash;
use crate::{Mode, Warehouse, changed_meanwhile, lock, paths, preflight};

pub(crate) const STAGING_PREFIX: &str = ".skep-staging-";

pub struct Transaction {
    pub(crate) warehouse: Warehouse,
    pub(crate) settings: Settings,
    ledger: Option<Ledger>,
    pub(crate) outputs: Vec<StagedOutput>,
    /// The tables among the outputs, once the commit has begun.
    pub(crate) targets: Vec<TableKey>,
    pub(crate) changes: Vec<Change>,
    pub(crate) steps: Vec<FileAction>,
    /// The folders of the tables and partitions whose files the steps take away.
    pub(crate) emptied: Vec<String>,
    /// The tables and databases to lock for the commit.
    pub(crate) locked: BTreeSet<String>,
    /// The temporary tables that change, which no other process can see.
    unlocked: BTreeSet<String>,
    /// The tables that read a folder, by its real path, as far as that has been asked.
    pub(crate) readers: HashMap<String, Vec<Resident>>,
    pub(crate) trash: Trash,
    /// Those who may read the files that the new ones are made from.
    pub(crate) audience: Audience,
    warnings: Vec<String>,
}

/// Where one sink's files go.
pub(crate) enum StagedOutput {
    None,
    Table(Box<TableOutput>),
    Directory(DirectoryOutput),
}

impl Transaction {
    pub(crate) fn new(warehouse: Warehouse, settings: Settings) -> Self {
        Self {
            warehouse,
            settings,
            ledger: None,
            outputs: vec![],
            targets: vec![],
            changes: vec![],
            steps: vec![],
            emptied: vec![],
            locked: BTreeSet::new(),
            unlocked: BTreeSet::new(),
            readers: HashMap::new(),
            trash: Trash::default(),
            audience: Audience::default(),
            warnings: vec![],
        }
    }

    /// Claims the statement's targets, and returns for each sink the folder to write its files in, unless it is
    /// [`Destination::Rows`]. Call it after binding and **before listing any partition**, as it may release read locks.
    pub fn stage(&mut self, statement: &Statement) -> Result<Vec<Option<String>>> {
        let mut claims = vec![];
        for sink in &statement.sinks {
            if let Destination::Table { table, overwrite, .. } = &sink.destination {
                // Rows that another process inserted between the read and the overwrite would be lost.
                let mut plans = statement.sinks.iter().map(|sink| &sink.plan).chain(&statement.source);
                let rewrites = *overwrite && plans.any(|plan| reads(plan, &table.database, &table.name));
                let key = self.target_key(&table.database, &table.name)?;
                claims.push((key, if rewrites { Mode::Exclusive } else { Mode::Shared }));
            }
        }
        self.claim(&claims)?;
        self.outputs.clear();
        let stage = |destination: &Destination| match destination {
            Destination::Rows { .. } => {
                self.outputs.push(StagedOutput::None);
                Ok(None)
            }
            Destination::Directory { path, .. } => self.stage_directory(path).map(Some),
            Destination::Table { table, static_values, overwrite, if_not_exists } => {
                let key = self.target_key(&table.database, &table.name)?;
                let fits = |record: &TableRecord| {
                    let essentials = |format| record.store.essentials(format);
                    record.has_shape_of(table)
                        && essentials(record.file_format(&record.store)) == essentials(table.format.clone())
                };
                let record = self.current(&key)?.filter(fits).ok_or_else(|| changed_meanwhile(&key.to_string()))?;
                self.stage_table(&record, static_values, *overwrite, *if_not_exists).map(|(staging, _)| Some(staging))
            }
        };
        statement.sinks.iter().map(|sink| &sink.destination).map(stage).collect()
    }

    /// Takes finished files from the staging folder of sink number `sink`, or from folders below it.
    pub fn add(&mut self, sink: usize, files: Vec<WrittenFile>) {
        let files = files.into_iter().map(NewFile::written);
        match &mut self.outputs[sink] {
            StagedOutput::Table(output) => output.files.extend(files),
            StagedOutput::Directory(output) => output.files.extend(files),
            StagedOutput::None => debug_assert_eq!(files.len(), 0),
        }
    }

    /// Keeps other writers from these tables until the statement ends. Claim all at once, before reading any.
    pub fn claim(&mut self, tables: &[(TableKey, Mode)]) -> Result<()> {
        let permanent = tables.iter().filter(|(key, _)| !key.temporary);
        let wanted = permanent.flat_map(|(key, mode)| [(key.database.clone(), Mode::Shared), (key.to_string(), *mode)]);
        self.claim_names(&wanted.collect::<Vec<_>>(), tables.iter().map(|(key, _)| key.to_string()).collect())
    }

    /// Keeps other writers from a database and all its tables.
    pub fn claim_database(&mut self, name: &str) -> Result<()> {
        self.claim_names(&[(name.into(), Mode::Exclusive)], vec![name.into()])
    }

    fn claim_names(&mut self, wanted: &[(String, Mode)], used: Vec<String>) -> Result<()> {
        if used.is_empty() {
            return Ok(());
        }
        if !wanted.is_empty() {
            self.check_catalog()?;
        }
        if self.warehouse.locks()?.claim(wanted)? {
            lock(&self.warehouse.0.reading).forget_listings();
        }
        // As in Hive, an insert has its table to itself. It could not safely ask for more once it has begun.
        let exclusive = wanted.iter().filter(|(name, mode)| *mode == Mode::Exclusive || name.contains('.'));
        self.warehouse.lock_in_metastore(exclusive.map(|(name, _)| (name.clone(), Mode::Exclusive)).collect())?;
        self.warehouse.recover(&used)
    }

    fn check_catalog(&self) -> Result<()> {
        let root = &self.warehouse.opened()?.root;
        if !self.warehouse.is_writable()? {
            return Err(Error::io(format_args!("cannot change the warehouse at {}", root.path()), "it is read-only"));
        }
        self.warehouse.metastore(false)?.prepare_for_changes()
    }

    pub fn put_database(&mut self, database: Database) {
        self.changes.push(Change::PutDatabase(database));
    }

    /// Its tables must be dropped too.
    pub fn drop_database(&mut self, database: &Database) -> Result<()> {
        // One lock stands for all its tables, which may be more than a process can open.
        self.locked.retain(|name| !name.starts_with(&format!("{}.", database.name)));
        self.locked.insert(database.name.clone());
        self.changes.push(Change::DropDatabase(database.name.clone()));
        let residents = self.warehouse.residents(&paths::real(&database.location), false)?;
        let is_unused = residents.iter().all(|resident| resident.table.database == database.name);
        if is_unused && self.warehouse.protection_of_places(&database.location)?.is_none() {
            self.steps.push(FileAction::RemoveIfEmpty { path: database.location.clone() });
        }
        Ok(())
    }

    /// Creates or replaces a table's record. [`Self::stage`] sees it, so that CREATE TABLE AS can write to it.
    pub fn put_table(&mut self, table: TableRecord) -> Result<()> {
        if serde_json::from_str::<TableRecord>(&json(&table)).is_err() {
            return Err(Error::invalid(format!("a column of {} is nested too deeply for the catalog", table.key)));
        }
        self.touch(&table.key);
        self.changes.push(Change::PutTable(Box::new(table)));
        Ok(())
    }

    /// Forgets a table and its partitions. Their files stay, unless [`Self::remove_data`] is called too.
    pub fn drop_table(&mut self, key: &TableKey) {
        self.touch(key);
        self.changes.push(Change::DropTable(key.clone()));
    }

    /// Creates or replaces a partition, or with an empty name an unpartitioned table's data.
    pub fn put_store(&mut self, table: &TableRecord, partition: &str, store: Store) -> Result<()> {
        if partition.is_empty() {
            return self.put_table(TableRecord { store, ..table.clone() });
        }
        self.touch(&table.key);
        self.changes.push(Change::PutPartition(table.key.clone(), partition.into(), Box::new(store)));
        Ok(())
    }

    pub fn drop_partition(&mut self, table: &TableKey, partition: &str) {
        self.touch(table);
        self.changes.push(Change::DropPartition(table.clone(), partition.into()));
    }

    /// Makes a folder now, so that a bad location fails the statement.
    pub fn make_folder(&mut self, folder: &str) -> Result<()> {
        if self.storage().stat(folder)?.is_some() {
            return Ok(());
        }
        if let Some(reason) = self.link_on_the_way(None, folder)? {
            return Err(Error::invalid(format!("will not create {folder}: {reason}")));
        }
        self.storage().create_folder(folder)
    }

    /// Returns warnings for the user.
    pub fn commit(mut self) -> Result<Vec<String>> {
        let has_output = self.outputs.iter().any(|output| !matches!(output, StagedOutput::None));
        if !has_output && self.changes.is_empty() && self.steps.is_empty() {
            return Ok(std::mem::take(&mut self.warnings));
        }
        self.sync_dynamic_partitions()?;
        let warehouse = self.warehouse.clone();
        lock(&warehouse.0.reading).forget_listings();
        let is_writable = warehouse.is_writable()?;
        let _locks = if is_writable { warehouse.locks()?.commit(&self.locked)? } else { vec![] };
        self.readers.clear();
        warehouse.recover(&self.names())?;
        if warehouse.is_shared()? && (has_output || !self.steps.is_empty()) {
            warehouse.metastore(false)?.begin_commit(&self.table_folders()?, self.ledger()?)?;
        }

        let (mut tables, mut directories) = (vec![], vec![]);
        for output in std::mem::take(&mut self.outputs) {
            match output {
                StagedOutput::Table(output) => tables.push(*output),
                StagedOutput::Directory(output) => directories.push(output),
                StagedOutput::None => {}
            }
        }
        let filled = self.plan_inserts(tables)?;
        self.plan_directories(directories, &filled)?;
        preflight::check(self.storage(), &self.steps)?;

        if let ([], [swap @ FileAction::Swap { .. }]) = (&self.changes[..], &self.steps[..]) {
            // A lone directory needs no catalog and no sync: the ledger's note is its commit.
            let swap = swap.clone();
            self.ledger()?.note(swap.clone())?;
            swap.apply(warehouse.storage()).or_else(|_| swap.apply(warehouse.storage())).map_err(unfinished)?;
        } else if !is_writable && self.changes.iter().all(Change::is_temporary) {
            self.steps.iter().try_for_each(|step| step.apply(warehouse.storage()))?;
            warehouse.metastore(true)?.commit(&self.changes, None)?;
        } else {
            self.record_and_apply()?;
        }
        warehouse.empty_trash();
        self.warnings.extend(self.trash.notice());
        Ok(std::mem::take(&mut self.warnings))
    }

    /// The folders of the tables that the commit changes, or of their database if that goes.
    fn table_folders(&self) -> Result<Vec<String>> {
        let mut folders = BTreeSet::new();
        let filled = self.outputs.iter().filter_map(|output| match output {
            StagedOutput::Table(output) => Some(&output.table),
            StagedOutput::Directory(_) | StagedOutput::None => None,
        });
        let tables: BTreeSet<_> = self.changes.iter().filter_map(Change::table).chain(filled).collect();
        if let Some(Change::DropDatabase(name)) = self.changes.last() {
            folders.extend(self.warehouse.database(name)?.map(|database| database.location));
        } else {
            for key in tables.into_iter().filter(|key| !key.temporary) {
                folders.extend(self.current(key)?.map(|table| table.store.location));
            }
        }
        let is_file = |path: &str| self.storage().stat(path).is_ok_and(|entry| entry.is_some_and(|it| !it.is_folder));
        Ok(folders.into_iter().filter(|folder| !folder.is_empty() && !is_file(folder)).collect())
    }

    fn record_and_apply(&mut self) -> Result<()> {
        let (steps, emptied, names) =
            (std::mem::take(&mut self.steps), std::mem::take(&mut self.emptied), self.names());
        let has_steps = !steps.is_empty();
        if has_steps {
            self.ledger()?;
        }
        let (temporary, permanent): (Vec<_>, Vec<_>) = self.changes.drain(..).partition(Change::is_temporary);
        // From here the staged files may be needed, even if the metastore reports an error. Only recovery can tell.
        let mut ledger = self.ledger.take();
        let pending = ledger.as_mut().filter(|_| has_steps).map(|ledger| Pending { ledger, names, emptied, steps });
        if has_steps || !permanent.is_empty() {
            self.warehouse.metastore(false)?.commit(&permanent, pending)?;
        }
        if !temporary.is_empty() {
            self.warehouse.metastore(true)?.commit(&temporary, None)?;
        }
        if let Some(ledger) = ledger.as_ref().filter(|_| has_steps) {
            let finish = || self.warehouse.finish_pending(ledger);
            finish().or_else(|_| finish()).map_err(unfinished)?;
        }
        self.ledger = ledger;
        Ok(())
    }

    pub(crate) fn warn(&mut self, message: String) {
        self.warnings.push(message);
    }

    pub(crate) fn storage(&self) -> &dyn Storage {
        self.warehouse.storage()
    }

    /// A new hidden folder in `folder`, or as near to it as folders exist.
    pub(crate) fn make_staging(&mut self, folder: &str) -> Result<String> {
        let staging = join(
            paths::nearest_existing(self.storage(), folder)?,
            &format!("{STAGING_PREFIX}{}", paths::unique_name()),
        );
        let warehouse = self.warehouse.clone();
        self.ledger()?.make_folder(warehouse.storage(), &staging)?;
        permissions::close_staging(&staging, paths::parent(&staging));
        Ok(staging)
    }

    pub(crate) fn touch(&mut self, key: &TableKey) {
        if key.temporary { &mut self.unlocked } else { &mut self.locked }.insert(key.to_string());
    }

    /// The table as this transaction would leave it.
    pub(crate) fn current(&self, key: &TableKey) -> Result<Option<TableRecord>> {
        match self.tables_put().find(|table| table.key == *key) {
            Some(table) => Ok(Some(table.clone())),
            None => self.warehouse.record_of(key),
        }
    }

    fn target_key(&self, database: &str, name: &str) -> Result<TableKey> {
        match self.tables_put().find(|table| table.key.database == database && table.key.name == name) {
            Some(table) => Ok(table.key.clone()),
            None => self.warehouse.key_of(database, name),
        }
    }

    /// The latest first.
    fn tables_put(&self) -> impl Iterator<Item = &TableRecord> {
        self.changes.iter().rev().filter_map(|change| match change {
            Change::PutTable(table) => Some(&**table),
            _ => None,
        })
    }

    fn names(&self) -> Vec<String> {
        self.locked.union(&self.unlocked).cloned().collect()
    }

    fn ledger(&mut self) -> Result<&mut Ledger> {
        let ledger = match self.ledger.take() {
            Some(ledger) => ledger,
            None => self.warehouse.start_ledger()?,
        };
        Ok(self.ledger.insert(ledger))
    }
}

impl Drop for Transaction {
    fn drop(&mut self) {
        if let Some(ledger) = self.ledger.take() {
            // What is left is cleared by the next statement.
            ledger.close(self.warehouse.storage()).ok();
        }
    }
}

fn unfinished(error: Error) -> Error {
    error
        .context("the statement is committed, but its files are not all in place")
        .with_help("do not run it again: once the cause is fixed, the next statement finishes it")
}

fn reads(plan: &Plan, database: &str, name: &str) -> bool {
    matches!(&plan.node, Node::Scan(scan) if scan.table.database == database && scan.table.name == name)
        || plan.inputs.iter().any(|input| reads(input, database, name))
}
