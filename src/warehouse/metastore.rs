//! The catalog's SQLite file. All the SQL is here.
//!
//! It uses a rollback journal rather than a write-ahead log, so that reading creates no file and syncs nothing.

use std::sync::Mutex;
use std::time::Duration;

use mr_core::{Error, Result};
use rusqlite::{Connection, Params, Row, TransactionBehavior, params};
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::paths::{self, Root};
use super::records::{Database, Store, TableKey, TableRecord};
use super::steps::Step;
use super::{DEFAULT_DATABASE, lock};

/// Raise it whenever an older skep would misread what this one stores.
const FORMAT_VERSION: i64 = 1;

/// SQLite's own lock is held only while one statement's rows are written, so this is never reached in health.
const BUSY_TIMEOUT: Duration = Duration::from_secs(300);

const SCHEMA: &str = "
    CREATE TABLE databases (name TEXT PRIMARY KEY, location TEXT NOT NULL, record TEXT NOT NULL);
    CREATE TABLE tables (
        db TEXT NOT NULL, name TEXT NOT NULL, location TEXT, real_location TEXT, record TEXT NOT NULL,
        PRIMARY KEY (db, name));
    CREATE TABLE partitions (
        db TEXT NOT NULL, tbl TEXT NOT NULL, name TEXT NOT NULL, location TEXT, real_location TEXT, record TEXT NOT NULL,
        PRIMARY KEY (db, tbl, name));
    CREATE INDEX tables_by_location ON tables (real_location);
    CREATE INDEX partitions_by_location ON partitions (real_location);
    CREATE TABLE pending (id TEXT PRIMARY KEY, names TEXT NOT NULL, steps TEXT NOT NULL);";

pub(super) struct Metastore {
    connection: Mutex<Connection>,
    root: Root,
    temporary: bool,
}

/// One change to the catalog.
pub(super) enum Change {
    PutDatabase(Database),
    DropDatabase(String),
    PutTable(Box<TableRecord>),
    /// With its partitions.
    DropTable(TableKey),
    PutPartition(TableKey, String, Box<Store>),
    DropPartition(TableKey, String),
}

/// A committed statement whose files may not all be in place.
pub(super) struct Pending {
    pub id: String,
    /// The tables and databases that must not be used until they are.
    pub names: Vec<String>,
    pub steps: Vec<Step>,
}

/// A table or partition that keeps its data in some folder.
pub(super) struct Tenant {
    pub table: TableKey,
    /// Empty for the table's own folder.
    pub partition: String,
    pub real_location: String,
}

impl Change {
    pub fn is_temporary(&self) -> bool {
        match self {
            Self::PutDatabase(_) | Self::DropDatabase(_) => false,
            Self::PutTable(table) => table.key.temporary,
            Self::DropTable(key) | Self::PutPartition(key, ..) | Self::DropPartition(key, _) => key.temporary,
        }
    }
}

impl Metastore {
    pub fn open(root: &Root) -> Result<Self> {
        let folder = root.own_folder();
        std::fs::create_dir_all(&folder).map_err(|cause| {
            Error::io(format_args!("cannot create {folder}"), cause).with_help("check hive.metastore.warehouse.dir")
        })?;
        Self::new(Connection::open(root.own_path("catalog.sqlite")), root, false)
    }

    pub fn in_memory(root: &Root) -> Result<Self> {
        Self::new(Connection::open_in_memory(), root, true)
    }

    fn new(connection: rusqlite::Result<Connection>, root: &Root, temporary: bool) -> Result<Self> {
        let mut connection = connection.map_err(|cause| failed(root, cause))?;
        let version = Self::prepare(&mut connection).map_err(|cause| failed(root, cause))?;
        if version != FORMAT_VERSION {
            let path = root.path();
            let message =
                format!("the warehouse at {path} has format {version}, and this skep knows only {FORMAT_VERSION}");
            return Err(Error::invalid(message).with_help("use a newer skep, or another hive.metastore.warehouse.dir"));
        }
        Ok(Self { connection: Mutex::new(connection), root: root.clone(), temporary })
    }

    /// Fills in a new file, and returns the format's version.
    fn prepare(connection: &mut Connection) -> rusqlite::Result<i64> {
        let version = |connection: &Connection| connection.pragma_query_value(None, "user_version", |row| row.get(0));
        connection.busy_timeout(BUSY_TIMEOUT)?;
        let found = version(connection)?;
        if found != 0 {
            return Ok(found);
        }
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        if version(&transaction)? == 0 {
            transaction.execute_batch(SCHEMA)?;
            let record = r#"{"comment":"Default Hive database","owner":"public","owner_kind":"ROLE"}"#;
            transaction.execute("INSERT INTO databases VALUES (?, '', ?)", [DEFAULT_DATABASE, record])?;
            transaction.pragma_update(None, "user_version", FORMAT_VERSION)?;
        }
        transaction.commit()?;
        version(connection)
    }

    fn rows<T>(&self, sql: &str, values: impl Params, read: impl FnMut(&Row) -> rusqlite::Result<T>) -> Result<Vec<T>> {
        let rows = lock(&self.connection).prepare(sql).and_then(|mut query| query.query_map(values, read)?.collect());
        rows.map_err(|cause| failed(&self.root, cause))
    }

    /// The one row of `location, record` that `sql` finds.
    fn record<T: DeserializeOwned>(&self, sql: &str, values: impl Params) -> Result<Option<(String, T)>> {
        let mut rows =
            self.rows(sql, values, |row| Ok((row.get::<_, Option<String>>(0)?, row.get::<_, String>(1)?)))?;
        let Some((location, json)) = rows.pop() else { return Ok(None) };
        Ok(Some((location.map_or_else(String::new, |stored| self.root.expand(&stored)), self.parse(&json)?)))
    }

    fn parse<T: DeserializeOwned>(&self, json: &str) -> Result<T> {
        serde_json::from_str(json).map_err(|cause| failed(&self.root, cause))
    }

    fn key(&self, database: &str, name: &str) -> TableKey {
        TableKey { database: database.into(), name: name.into(), temporary: self.temporary }
    }

    pub fn database(&self, name: &str) -> Result<Option<Database>> {
        let found = self.record("SELECT location, record FROM databases WHERE name = ?", [name])?;
        Ok(found.map(|(location, database)| Database { name: name.into(), location, ..database }))
    }

    pub fn database_names(&self) -> Result<Vec<String>> {
        self.rows("SELECT name FROM databases ORDER BY name", [], |row| row.get(0))
    }

    pub fn table(&self, database: &str, name: &str) -> Result<Option<TableRecord>> {
        let found = self.record("SELECT location, record FROM tables WHERE db = ? AND name = ?", [database, name])?;
        Ok(found.map(|(location, mut table): (_, TableRecord)| {
            (table.key, table.store.location) = (self.key(database, name), location);
            table
        }))
    }

    pub fn table_keys(&self, database: &str) -> Result<Vec<TableKey>> {
        let key = |row: &Row| Ok(self.key(database, &row.get::<_, String>(0)?));
        self.rows("SELECT name FROM tables WHERE db = ?", [database], key)
    }

    pub fn partition_names(&self, table: &TableKey) -> Result<Vec<String>> {
        let sql = "SELECT name FROM partitions WHERE db = ? AND tbl = ? ORDER BY name";
        self.rows(sql, [&table.database, &table.name], |row| row.get(0))
    }

    pub fn partition(&self, table: &TableKey, name: &str) -> Result<Option<Store>> {
        let sql = "SELECT location, record FROM partitions WHERE db = ? AND tbl = ? AND name = ?";
        let found = self.record(sql, [&table.database, &table.name, name])?;
        Ok(found.map(|(location, store)| Store { location, ..store }))
    }

    /// The tables and partitions at a real path below the warehouse's root or outside it, and those further down.
    pub fn tenants(&self, real_folder: &str) -> Result<Vec<Tenant>> {
        // `0` follows `/`, so the range holds the folder, all below it, and a few neighbours such as `folder-2`.
        let sql = "SELECT db, name, '', real_location FROM tables WHERE real_location >= ?1 AND real_location < ?1 || '0'
            UNION ALL
            SELECT db, tbl, name, real_location FROM partitions WHERE real_location >= ?1 AND real_location < ?1 || '0'";
        let mut tenants = self.rows(sql, [self.root.shorten(real_folder)], |row| {
            let text = |at| row.get::<_, String>(at);
            let real_location = self.root.expand(&text(3)?);
            Ok(Tenant { table: self.key(&text(0)?, &text(1)?), partition: text(2)?, real_location })
        })?;
        tenants.retain(|tenant| paths::holds(real_folder, &tenant.real_location));
        Ok(tenants)
    }

    /// The id and names of each [`Pending`].
    pub fn pending_names(&self) -> Result<Vec<(String, Vec<String>)>> {
        let rows = self.rows("SELECT id, names FROM pending", [], |row| Ok((row.get(0)?, row.get::<_, String>(1)?)))?;
        rows.into_iter().map(|(id, names)| Ok((id, self.parse(&names)?))).collect()
    }

    pub fn pending_steps(&self, id: &str) -> Result<Option<Vec<Step>>> {
        let found = self.record::<Vec<Step>>("SELECT NULL, steps FROM pending WHERE id = ?", [id])?;
        Ok(found.map(|(_, steps)| steps.iter().map(|step| step.map_paths(|path| self.root.expand(path))).collect()))
    }

    pub fn forget_pending(&self, id: &str) -> Result<()> {
        self.write(|connection| connection.execute("DELETE FROM pending WHERE id = ?", [id]).map(drop))
    }

    /// Makes all the changes or none. On disk, this is the moment at which a statement commits.
    pub fn commit(&self, changes: &[Change], pending: Option<&Pending>) -> Result<()> {
        self.write(|connection| {
            changes.iter().try_for_each(|change| self.apply(connection, change))?;
            if let Some(Pending { id, names, steps }) = pending {
                let steps: Vec<_> = steps.iter().map(|step| step.map_paths(|path| self.root.shorten(path))).collect();
                connection.execute("INSERT INTO pending VALUES (?, ?, ?)", [id, &json(names), &json(&steps)])?;
            }
            Ok(())
        })
    }

    fn write(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<()>) -> Result<()> {
        let write = |connection: &mut Connection| {
            // Truncating the journal commits durably without also syncing its folder.
            connection.execute_batch("PRAGMA journal_mode = TRUNCATE; PRAGMA synchronous = FULL")?;
            let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
            work(&transaction)?;
            transaction.commit()
        };
        write(&mut lock(&self.connection)).map_err(|cause| failed(&self.root, cause))
    }

    fn apply(&self, connection: &Connection, change: &Change) -> rusqlite::Result<()> {
        let located = |store: &Store| {
            let location = Some(&store.location).filter(|location| !location.is_empty());
            (location.map(|path| self.root.shorten(path)), location.map(|path| self.root.shorten(&paths::real(path))))
        };
        match change {
            Change::PutDatabase(database) => connection.execute(
                "INSERT OR REPLACE INTO databases VALUES (?, ?, ?)",
                [&database.name, &self.root.shorten(&database.location), &json(database)],
            ),
            Change::DropDatabase(name) => connection.execute("DELETE FROM databases WHERE name = ?", [name]),
            Change::PutTable(table) => {
                let (location, real) = located(&table.store);
                let values = params![table.key.database, table.key.name, location, real, json(table)];
                connection.execute("INSERT OR REPLACE INTO tables VALUES (?, ?, ?, ?, ?)", values)
            }
            Change::DropTable(key) => {
                connection.execute("DELETE FROM partitions WHERE db = ? AND tbl = ?", [&key.database, &key.name])?;
                connection.execute("DELETE FROM tables WHERE db = ? AND name = ?", [&key.database, &key.name])
            }
            Change::PutPartition(key, name, store) => {
                let (location, real) = located(store);
                let values = params![key.database, key.name, name, location, real, json(store)];
                connection.execute("INSERT OR REPLACE INTO partitions VALUES (?, ?, ?, ?, ?, ?)", values)
            }
            Change::DropPartition(key, name) => connection.execute(
                "DELETE FROM partitions WHERE db = ? AND tbl = ? AND name = ?",
                [&key.database, &key.name, name],
            ),
        }
        .map(drop)
    }
}

pub(super) fn json(record: &impl Serialize) -> String {
    serde_json::to_string(record).expect("records have only text keys")
}

fn failed(root: &Root, cause: impl std::fmt::Display) -> Error {
    Error::io(format_args!("cannot use the catalog in {}", root.own_folder()), cause)
}
