//! Hive's metastore, versions 2.3 to 4. `docs/metastore.md` says what users and other engines see.
//!
//! - `connection`: reaching a server and logging in;
//! - `schema`, `decode`, `encode`, `type_name` and `constraints`: its records and skep's;
//! - `records`, `partitions` and `neighbours`: reading;
//! - `changes`, `operations` and `events`: writing;
//! - `commit`, `journal` and `turn`: writing files and records together;
//! - `locks`: those that Hive takes too.

mod changes;
mod commit;
mod connection;
mod constraints;
mod decode;
mod encode;
mod events;
mod journal;
mod locks;
mod neighbours;
mod operations;
mod partitions;
mod records;
mod schema;
mod ticker;
mod turn;
mod type_name;

use std::sync::{Arc, Mutex, OnceLock};

use mr_core::settings::METASTORE_DML_EVENTS;
use mr_core::{Result, Settings};
use mr_planner::catalog::AllowedValues;
use mr_storage::Storage;

use self::commit::Commit;
use self::connection::{Connection, Refusal};
use self::locks::Locks;
use self::neighbours::Places;
use self::records::{Fetched, key};
use super::{Change, Metastore, Pending, Resident};
use crate::ledger::Ledger;
use crate::paths::Root;
use crate::records::{Database, Store, TableKey, TableRecord};
use crate::{Mode, Waiter, lock};

pub(crate) struct HiveMetastore {
    server: Connection,
    storage: Arc<dyn Storage>,
    /// This machine's folder for ledgers.
    root: Root,
    waiter: Waiter,
    announces_inserts: bool,
    lacks_catalogs: OnceLock<bool>,
    fetched: Mutex<Fetched>,
    places: Mutex<Places>,
    locks: Mutex<Locks>,
    commit: Mutex<Option<Commit>>,
}

impl HiveMetastore {
    /// Connects on first use.
    pub fn new(settings: &Settings, storage: Arc<dyn Storage>, root: &Root, waiter: Waiter) -> Self {
        Self {
            server: Connection::new(settings),
            storage,
            root: root.clone(),
            waiter,
            announces_inserts: settings.get(&METASTORE_DML_EVENTS),
            lacks_catalogs: OnceLock::new(),
            fetched: Mutex::default(),
            places: Mutex::default(),
            locks: Mutex::default(),
            commit: Mutex::default(),
        }
    }

    /// Catalogs came with Hive 3. The version that a server reports is no guide: that of 2.3 says 3.0.
    fn lacks_catalogs(&self) -> Result<bool> {
        if let Some(known) = self.lacks_catalogs.get() {
            return Ok(*known);
        }
        let lacks = matches!(self.server.attempt("get_catalogs", [])?, Err(Refusal::UnknownMethod));
        Ok(*self.lacks_catalogs.get_or_init(|| lacks))
    }
}

impl Metastore for HiveMetastore {
    fn database(&self, name: &str) -> Result<Option<Database>> {
        self.known_database(name)
    }

    fn database_names(&self) -> Result<Vec<String>> {
        self.names("get_all_databases", [])
    }

    fn table(&self, database: &str, name: &str) -> Result<Option<TableRecord>> {
        self.whole_table(&key(database, name))
    }

    fn table_to_read(&self, database: &str, name: &str) -> Result<Option<TableRecord>> {
        self.table_without_constraints(&key(database, name))
    }

    fn table_keys(&self, database: &str) -> Result<Vec<TableKey>> {
        Ok(self.names("get_all_tables", [database.into()])?.iter().map(|name| key(database, name)).collect())
    }

    fn view_names(&self, database: &str) -> Result<Vec<String>> {
        self.names("get_tables_by_type", [database.into(), "*".into(), schema::table::VIEW.into()])
    }

    fn partition_names(&self, table: &TableKey) -> Result<Vec<String>> {
        self.some_partition_names(table, -1)
    }

    fn partition_names_among(&self, table: &TableRecord, allowed: &AllowedValues) -> Result<Option<Vec<String>>> {
        self.names_among(table, allowed)
    }

    fn partitions(&self, table: &TableKey, names: &[&str]) -> Result<Vec<Option<Store>>> {
        self.known_partitions(table, names)
    }

    fn residents(&self, real_folder: &str, with_below: bool) -> Result<Vec<Resident>> {
        self.neighbours(real_folder, with_below)
    }

    fn database_within(&self, real_path: &str) -> Result<Option<String>> {
        self.database_below(real_path)
    }

    fn is_shared(&self) -> bool {
        true
    }

    /// The server and the storage decide, change by change.
    fn is_writable(&self) -> bool {
        true
    }

    fn lock(&self, wanted: &[(String, Mode)], settings: &Settings) -> Result<()> {
        if locks::are_in_use(settings) && lock(&self.locks).take(&self.server, &self.waiter, wanted)? {
            self.forget_fetched();
        }
        Ok(())
    }

    /// A change starts from the records as they are now that it is this statement's turn.
    fn prepare_for_changes(&self) -> Result<()> {
        self.forget_fetched();
        Ok(())
    }

    fn begin_commit(&self, folders: &[String], ledger: &mut Ledger) -> Result<()> {
        self.take_turn(folders, ledger)
    }

    fn commit(&self, changes: &[Change], pending: Option<Pending>) -> Result<()> {
        let outcome = self.record(changes, pending);
        let places = &mut lock(&self.places);
        for change in changes {
            match change {
                Change::PutDatabase(Database { name, .. }) | Change::DropDatabase(name) => places.forget_database(name),
                _ => change.table().into_iter().for_each(|table| places.forget_table(table)),
            }
        }
        outcome
    }

    fn finish(&self, ledger: &Ledger, _: &dyn Storage) -> Result<()> {
        self.finish_commit(ledger)
    }

    fn pending_names(&self) -> Result<Vec<(String, Vec<String>)>> {
        Ok(vec![])
    }

    fn settle(&self, name: &str) -> Result<bool> {
        self.settle_folder_of(name)
    }

    fn end_statement(&self) {
        *lock(&self.commit) = None;
        lock(&self.locks).release(&self.server);
        lock(&self.places).end_statement();
        self.forget_fetched();
    }
}
