//! Tables on disk: the catalog, the locks that let processes share it, and the commit of a statement's output.
//!
//! `docs/warehouse.md` specifies what is stored. Read the code in this order:
//!
//! - `records` and `metastore`: what the catalog holds, and where: in an SQLite file, or in Hive's metastore;
//! - `reading`, `files`, `layout` and `retyping`: tables, their files and those files' columns, as the planner sees them;
//! - `transaction`, `steps`, `preflight` and `ledger`: how a statement takes effect whole or not at all;
//! - `insert`, `load`, `delivery`, `directory` and `permissions`: which files a write adds;
//! - `ownership`, `protected`, `removal`, `moving` and `trash`: which it may take away, and where they go;
//! - `locks`: who waits for whom, and why never in a circle.
//!
//! Data goes through [`Storage`]. The SQLite file and the locks are plain local files.

mod catalog_file;
mod delivery;
mod directory;
mod files;
mod insert;
mod layout;
mod ledger;
mod load;
mod locks;
mod metastore;
mod moving;
mod ownership;
pub mod partition_name;
pub mod paths;
mod permissions;
mod preflight;
mod protected;
mod reading;
pub mod records;
mod removal;
mod retyping;
mod steps;
mod transaction;
mod trash;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use itertools::Itertools;
use mr_core::settings::{FILE_SYSTEM_ROOT, METASTORE_URIS, Scope, WAREHOUSE_FOLDER, items};
use mr_core::{Error, Result, Settings};
use mr_storage::{Storage, join};

pub use files::{check_not_transactional, data_file, vanished, without_links_to_others};
use ledger::Ledger;
use locks::Locks;
pub use locks::{Mode, Waiter};
use metastore::{HiveMetastore, Metastore, Resident, SqliteMetastore};
use paths::Root;
use reading::Reading;
use records::{Database, Store, TableKey, TableRecord};
pub use retyping::keeps_values;
pub use transaction::Transaction;

pub const DEFAULT_DATABASE: &str = "default";

/// One session's view of a warehouse. Clones share its temporary tables and its locks.
#[derive(Clone)]
pub struct Warehouse(Arc<Shared>);

struct Shared {
    storage: Arc<dyn Storage>,
    address: Address,
    /// Those of the running statement.
    settings: Mutex<Settings>,
    waiter: Waiter,
    opened: OnceLock<Opened>,
    reading: Mutex<Reading>,
    /// Stands for the folder of temporary tables, so that it goes even if the process is killed.
    session: Mutex<Option<Ledger>>,
}

/// Which catalog the settings name.
#[derive(PartialEq)]
enum Address {
    /// The value of `hive.metastore.warehouse.dir`.
    Folder(String),
    /// The value of `hive.metastore.uris`.
    Server(String),
}

struct Opened {
    root: Root,
    permanent: Box<dyn Metastore>,
    /// The temporary tables, in memory.
    temporary: OnceLock<SqliteMetastore>,
    locks: Mutex<Locks>,
    /// The trash folders that this session has cleared, each with the day on which it last did.
    cleared: Mutex<HashMap<String, String>>,
}

impl Address {
    fn of(settings: &Settings) -> Self {
        match settings.get(&METASTORE_URIS) {
            uris if items(&uris).next().is_some() => Self::Server(uris),
            _ => Self::Folder(settings.get(&WAREHOUSE_FOLDER)),
        }
    }
}

impl Warehouse {
    /// Touches nothing until a statement needs the catalog.
    pub fn open(storage: Arc<dyn Storage>, settings: &Settings, waiter: Waiter) -> Self {
        Self(Arc::new(Shared {
            storage,
            address: Address::of(settings),
            settings: Mutex::new(settings.clone()),
            waiter,
            opened: OnceLock::new(),
            reading: Mutex::default(),
            session: Mutex::default(),
        }))
    }

    /// False once SET has named another warehouse.
    pub fn is_named_by(&self, settings: &Settings) -> bool {
        self.0.address == Address::of(settings)
    }

    /// Takes up settings that have changed.
    pub fn configure(&self, settings: &Settings) {
        *lock(&self.0.settings) = settings.clone();
    }

    fn settings(&self) -> Settings {
        lock(&self.0.settings).clone()
    }

    /// Starts a statement's changes. It costs nothing if there turn out to be none.
    pub fn begin(&self, settings: &Settings) -> Transaction {
        Transaction::new(self.clone(), settings.clone())
    }

    /// Releases the statement's locks. Call it after every statement, whatever the outcome.
    pub fn end_statement(&self) {
        *lock(&self.0.reading) = Reading::default();
        if let Some(opened) = self.0.opened.get() {
            opened.permanent.end_statement();
            lock(&opened.locks).release_all();
        }
    }

    pub fn storage(&self) -> &dyn Storage {
        &*self.0.storage
    }

    pub fn root(&self) -> Result<&str> {
        Ok(self.opened()?.root.path())
    }

    /// Whether its records are in Hive's metastore, where other engines go by them too.
    pub fn is_shared(&self) -> Result<bool> {
        Ok(self.opened()?.permanent.is_shared())
    }

    pub fn database(&self, name: &str) -> Result<Option<Database>> {
        self.opened()?.permanent.database(name)
    }

    pub fn database_names(&self) -> Result<Vec<String>> {
        self.opened()?.permanent.database_names()
    }

    /// A table or view. A temporary table hides a permanent one of the same name.
    pub fn record(&self, database: &str, name: &str) -> Result<Option<TableRecord>> {
        for metastore in self.metastores()? {
            if let Some(table) = metastore.table(database, name)? {
                return Ok(Some(table));
            }
        }
        Ok(None)
    }

    /// Exactly this table, hidden or not.
    pub fn record_of(&self, key: &TableKey) -> Result<Option<TableRecord>> {
        self.metastore(key.temporary)?.table(&key.database, &key.name)
    }

    /// A database's tables and views, by name.
    pub fn table_keys(&self, database: &str) -> Result<Vec<TableKey>> {
        let mut keys = vec![];
        for metastore in self.metastores()? {
            keys.extend(metastore.table_keys(database)?);
        }
        keys.sort();
        Ok(keys)
    }

    pub fn view_names(&self, database: &str) -> Result<Vec<String>> {
        self.opened()?.permanent.view_names(database)
    }

    /// In order, as in `ds=2013-10-11/hr=09`.
    pub fn partition_names(&self, table: &TableKey) -> Result<Vec<String>> {
        self.metastore(table.temporary)?.partition_names(table)
    }

    /// The partitions that are stored under another name than INSERT gives to their values, by that name. `m=01` and
    /// `m=1` of an INT column are one partition in two folders.
    pub fn other_spellings(&self, table: &TableRecord) -> Result<HashMap<String, Vec<String>>> {
        let (mut spellings, settings) = (HashMap::<_, Vec<_>>::new(), self.settings());
        let names = if table.has_plain_partition_names { vec![] } else { self.partition_names(&table.key)? };
        for name in names {
            let plain = partition_name::plain(&table.partition_columns, &name, &settings);
            if plain != name {
                spellings.entry(plain).or_default().push(name);
            }
        }
        Ok(spellings)
    }

    /// The partition of this name. An unpartitioned table has one, whose name is empty.
    pub fn store(&self, table: &TableRecord, partition: &str) -> Result<Option<Store>> {
        if partition.is_empty() {
            return Ok(Some(table.store.clone()));
        }
        Ok(self.metastore(table.key.temporary)?.partitions(&table.key, &[partition])?.pop().flatten())
    }

    /// A new folder's path for a temporary table, inside one that only this user can read.
    pub fn temporary_location(&self) -> Result<String> {
        let root = &self.opened()?.root;
        let (is_writable, mut session) = (self.is_writable()?, lock(&self.0.session));
        let ledger = match &mut *session {
            Some(ledger) => ledger,
            None => session.insert(self.start_ledger()?),
        };
        let folder = match is_writable {
            true => root.own_path(&format!("temporary/{}", ledger.id())),
            false => paths::resolve_local(
                &join(&std::env::temp_dir().to_string_lossy(), &format!(".skep-{}", ledger.id())),
                &self.settings(),
            )?,
        };
        if ledger.is_blank() {
            ledger.make_folder(self.storage(), &folder)?;
            permissions::make_private(self.storage(), &folder)?;
        }
        Ok(join(&folder, &paths::unique_name()))
    }

    fn start_ledger(&self) -> Result<Ledger> {
        let root = &self.opened()?.root;
        if self.is_writable()? { Ledger::start(root) } else { Ok(Ledger::in_memory(root)) }
    }

    fn opened(&self) -> Result<&Opened> {
        let scope = if matches!(self.0.address, Address::Server(_)) { Scope::Metastore } else { Scope::OwnCatalog };
        [Scope::Catalog, scope].into_iter().try_for_each(|scope| lock(&self.0.settings).check_supported(scope))?;
        if scope == Scope::Metastore && !lock(&self.0.settings).get(&FILE_SYSTEM_ROOT).is_empty() {
            return Err(Error::invalid("skep.fs.root would put local folders in a metastore that others use")
                .with_help("name a local warehouse too, with `--hiveconf hive.metastore.warehouse.dir=FOLDER`"));
        }
        if let Some(opened) = self.0.opened.get() {
            return Ok(opened);
        }
        let (root, permanent) = self.open_metastore()?;
        let locks = Mutex::new(Locks::new(root.own_path("locks"), self.0.waiter.clone()));
        let opened = self.0.opened.get_or_init(|| Opened {
            root,
            permanent,
            temporary: OnceLock::new(),
            locks,
            cleared: Mutex::default(),
        });
        self.recover(&[])?;
        Ok(opened)
    }

    fn open_metastore(&self) -> Result<(Root, Box<dyn Metastore>)> {
        let Shared { address, storage, waiter, .. } = &*self.0;
        Ok(match address {
            Address::Folder(folder) => {
                let root = Root::new(folder, &self.settings())?;
                (root.clone(), Box::new(SqliteMetastore::open(&root)?))
            }
            Address::Server(uris) => {
                let root = Root::for_metastore(uris)?;
                (root.clone(), Box::new(HiveMetastore::new(&self.settings(), storage.clone(), &root, waiter.clone())))
            }
        })
    }

    fn metastore(&self, temporary: bool) -> Result<&dyn Metastore> {
        let opened = self.opened()?;
        match opened.temporary.get() {
            _ if !temporary => Ok(&*opened.permanent),
            Some(metastore) => Ok(metastore),
            None => {
                let metastore = SqliteMetastore::in_memory(&opened.root)?;
                Ok(opened.temporary.get_or_init(|| metastore))
            }
        }
    }

    /// Those in use, the temporary one first.
    fn metastores(&self) -> Result<impl Iterator<Item = &dyn Metastore>> {
        let opened = self.opened()?;
        Ok(opened.temporary.get().map(|metastore| metastore as &dyn Metastore).into_iter().chain([&*opened.permanent]))
    }

    fn residents(&self, real_folder: &str, with_below: bool) -> Result<Vec<Resident>> {
        self.metastores()?.map(|metastore| metastore.residents(real_folder, with_below)).flatten_ok().collect()
    }

    /// One who may only read the warehouse can still export from it.
    fn is_writable(&self) -> Result<bool> {
        Ok(self.opened()?.permanent.is_writable())
    }

    fn locks(&self) -> Result<MutexGuard<'_, Locks>> {
        Ok(lock(&self.opened()?.locks))
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        if let Some(ledger) = lock(&self.session).take() {
            // What is left is cleared by the next process.
            ledger.close(&*self.storage).ok();
        }
    }
}

/// Nothing behind these mutexes is left half changed by a panic.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn changed_meanwhile(table: &str) -> Error {
    Error::invalid(format!("another process dropped or changed {table} while this statement was being planned"))
        .with_help("run the statement again")
}
