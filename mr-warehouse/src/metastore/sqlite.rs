//! The catalog's SQLite file. All the SQL is here.
//!
//! It uses a rollback journal rather than a write-ahead log, so that reading creates no file and syncs nothing.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::Duration;

use itertools::Itertools;
use mr_core::{Error, Result};
use mr_storage::Storage;
use rusqlite::{Connection, MAIN_DB, OptionalExtension, Params, Row, TransactionBehavior, params};
use serde::de::DeserializeOwned;

use super::{Change, Metastore, Pending, Resident, json};
use crate::ledger::Ledger;
use crate::paths::{self, Root};
use crate::records::{Database, EXTERNAL, Store, StoreParser, TableKey, TableRecord, fix_sources};
use crate::steps::{self, FileAction};
use crate::{DEFAULT_DATABASE, catalog_file, lock};

/// Raise it whenever an older skep would misread what this one stores.
const FORMAT_VERSION: i64 = 2;

/// Its records are read as they are, and the first change raises the version.
const OLDEST_FORMAT_VERSION: i64 = 1;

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

pub(crate) struct SqliteMetastore {
    connection: Mutex<Connection>,
    root: Root,
    temporary: bool,
    parser: Mutex<StoreParser>,
    has_followed_links: AtomicBool,
}

impl SqliteMetastore {
    pub fn open(root: &Root) -> Result<Self> {
        Self::new(Connection::open(catalog_file::prepare(root)?), root, false)
    }

    pub fn in_memory(root: &Root) -> Result<Self> {
        Self::new(Connection::open_in_memory(), root, true)
    }

    fn new(connection: rusqlite::Result<Connection>, root: &Root, temporary: bool) -> Result<Self> {
        let mut connection = connection.map_err(|cause| failed(root, cause))?;
        let version = Self::prepare(&mut connection).map_err(|cause| failed(root, cause))?;
        if !(OLDEST_FORMAT_VERSION..=FORMAT_VERSION).contains(&version) {
            let path = root.path();
            let message =
                format!("the warehouse at {path} has format {version}, and this skep knows none past {FORMAT_VERSION}");
            return Err(Error::invalid(message).with_help("use a newer skep, or another hive.metastore.warehouse.dir"));
        }
        Ok(Self {
            connection: Mutex::new(connection),
            root: root.clone(),
            temporary,
            parser: Mutex::default(),
            has_followed_links: temporary.into(),
        })
    }

    /// Fills in a new file, and returns the format's version.
    fn prepare(connection: &mut Connection) -> rusqlite::Result<i64> {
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

    /// The one row of `location, real_location, record` that `sql` finds.
    fn record<T: DeserializeOwned>(&self, sql: &str, values: impl Params) -> Result<Option<(String, T)>> {
        let Some((location, json)) = self.rows(sql, values, |row| self.located(row))?.pop() else { return Ok(None) };
        Ok(Some((location, self.parse(&json)?)))
    }

    /// The location and the record in a row of `location, real_location, record`.
    fn located(&self, row: &Row) -> rusqlite::Result<(String, String)> {
        let location = row.get::<_, Option<String>>(0)?.zip(row.get::<_, Option<String>>(1)?);
        Ok((location.map_or_else(String::new, |(stored, real)| self.root.locate(&stored, &real)), row.get(2)?))
    }

    fn parse<T: DeserializeOwned>(&self, json: &str) -> Result<T> {
        serde_json::from_str(json).map_err(|cause| failed(&self.root, cause))
    }

    fn key(&self, database: &str, name: &str) -> TableKey {
        TableKey { database: database.into(), name: name.into(), temporary: self.temporary }
    }

    /// Once in a session, as it looks at every table.
    fn follow_links_once(&self) -> Result<()> {
        if !self.has_followed_links.load(Relaxed) && self.is_writable() && catalog_file::claim(&self.root).is_ok() {
            self.follow_links()?;
        }
        self.has_followed_links.store(true, Relaxed);
        Ok(())
    }

    /// Looks up the real locations again, for each table outside the warehouse whose own has changed: its link leads
    /// elsewhere, or its folder has moved and left a link behind.
    fn follow_links(&self) -> Result<()> {
        let real = |location: &str| self.root.shorten(&paths::real(location));
        let sql =
            "SELECT db, name, location, real_location FROM tables WHERE real_location >= '/' AND real_location < '0'";
        let texts = |row: &Row| Ok([row.get::<_, String>(0)?, row.get(1)?, row.get(2)?, row.get(3)?]);
        for [database, table, location, known] in self.rows(sql, [], texts)? {
            if real(&self.root.expand(&location)) == known {
                continue;
            }
            let sql = "SELECT db, tbl, name, location FROM partitions WHERE db = ? AND tbl = ?";
            let partitions = self.rows(sql, [&database, &table], texts)?;
            // Another process may have given one a new location meanwhile.
            self.write(|connection| {
                for [_, _, name, location] in &partitions {
                    connection.execute(
                        "UPDATE partitions SET real_location = ? WHERE db = ? AND tbl = ? AND name = ? AND location = ?",
                        [&real(&self.root.expand(location)), &database, &table, name, location],
                    )?;
                }
                let sql = "UPDATE tables SET real_location = ? WHERE db = ? AND name = ? AND location = ?";
                connection.execute(sql, [&real(&self.root.expand(&location)), &database, &table, &location]).map(drop)
            })?;
        }
        Ok(())
    }

    fn pending_steps(&self, id: &str) -> Result<Option<Vec<FileAction>>> {
        let found = self.record::<Vec<FileAction>>("SELECT NULL, NULL, steps FROM pending WHERE id = ?", [id])?;
        Ok(found.map(|(_, steps)| steps.iter().map(|step| step.map_paths(|path| self.root.expand(path))).collect()))
    }

    /// From format 1. Its views note the columns that their tables have, before any statement changes those.
    fn upgrade(&self, connection: &Connection) -> rusqlite::Result<()> {
        let read = |row: &Row| {
            let table = serde_json::from_str::<TableRecord>(&row.get::<_, String>(2)?).ok();
            let key = self.key(&row.get::<_, String>(0)?, &row.get::<_, String>(1)?);
            Ok(table.map(|table| TableRecord { key, ..table }))
        };
        let mut query = connection.prepare("SELECT db, name, record FROM tables")?;
        let tables: Vec<_> = query.query_map([], read)?.flatten_ok().try_collect()?;
        for view in fix_sources(&tables) {
            self.apply(connection, &Change::PutTable(Box::new(view)))?;
        }
        connection.pragma_update(None, "user_version", FORMAT_VERSION)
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
            Change::PutDatabase(database) => {
                // See `Root::locate`.
                let real = paths::real(&database.location);
                let location =
                    self.root.shorten(if paths::holds(self.root.path(), &real) { &real } else { &database.location });
                connection.execute(
                    "INSERT OR REPLACE INTO databases VALUES (?, ?, ?)",
                    [&database.name, &location, &json(database)],
                )
            }
            Change::DropDatabase(name) => connection.execute("DELETE FROM databases WHERE name = ?", [name]),
            Change::PutTable(table) => {
                let (location, real) = located(&table.store);
                let values = params![table.key.database, table.key.name, location, real, json(table)];
                connection.execute("INSERT OR REPLACE INTO tables VALUES (?, ?, ?, ?, ?)", values)
            }
            Change::RenameTable(from, to) => {
                let names = [&to.database, &to.name, &from.database, &from.name];
                connection.execute("UPDATE partitions SET db = ?, tbl = ? WHERE db = ? AND tbl = ?", names)?;
                connection.execute("UPDATE tables SET db = ?, name = ? WHERE db = ? AND name = ?", names)
            }
            Change::MovePartition((source, old), (target, new)) => connection.execute(
                "UPDATE partitions SET db = ?, tbl = ?, name = ? WHERE db = ? AND tbl = ? AND name = ?",
                [&target.database, &target.name, new, &source.database, &source.name, old],
            ),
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

impl Metastore for SqliteMetastore {
    fn is_writable(&self) -> bool {
        lock(&self.connection).is_readonly(MAIN_DB).is_ok_and(|is_read_only| !is_read_only)
    }

    fn database(&self, name: &str) -> Result<Option<Database>> {
        let found = self.record("SELECT location, location, record FROM databases WHERE name = ?", [name])?;
        Ok(found.map(|(location, database)| Database { name: name.into(), location, ..database }))
    }

    fn database_names(&self) -> Result<Vec<String>> {
        self.rows("SELECT name FROM databases ORDER BY name", [], |row| row.get(0))
    }

    fn table(&self, database: &str, name: &str) -> Result<Option<TableRecord>> {
        let found = self
            .record("SELECT location, real_location, record FROM tables WHERE db = ? AND name = ?", [database, name])?;
        Ok(found.map(|(location, mut table): (_, TableRecord)| {
            (table.key, table.store.location) = (self.key(database, name), location);
            // Format 1 took it for a mere note, unless it was in capitals.
            table.external |= table.take_property(EXTERNAL).is_some_and(|value| value.eq_ignore_ascii_case("true"));
            table
        }))
    }

    fn table_keys(&self, database: &str) -> Result<Vec<TableKey>> {
        let key = |row: &Row| Ok(self.key(database, &row.get::<_, String>(0)?));
        self.rows("SELECT name FROM tables WHERE db = ?", [database], key)
    }

    fn view_names(&self, database: &str) -> Result<Vec<String>> {
        self.rows("SELECT name FROM tables WHERE db = ? AND location IS NULL", [database], |row| row.get(0))
    }

    fn partition_names(&self, table: &TableKey) -> Result<Vec<String>> {
        let sql = "SELECT name FROM partitions WHERE db = ? AND tbl = ? ORDER BY name";
        self.rows(sql, [&table.database, &table.name], |row| row.get(0))
    }

    /// Asking for many at once locks the file only once.
    fn partitions(&self, table: &TableKey, names: &[&str]) -> Result<Vec<Option<Store>>> {
        let sql = "SELECT location, real_location, record FROM partitions WHERE db = ? AND tbl = ? AND name = ?";
        let read = |connection: &mut Connection| -> rusqlite::Result<Vec<_>> {
            let _snapshot = if names.len() > 1 { Some(connection.unchecked_transaction()?) } else { None };
            let mut query = connection.prepare(sql)?;
            let find = |name: &&str| query.query_row([&table.database, &table.name, *name], |row| self.located(row));
            names.iter().map(find).map(OptionalExtension::optional).collect()
        };
        let rows = read(&mut lock(&self.connection)).map_err(|cause| failed(&self.root, cause))?;
        let mut parser = lock(&self.parser);
        let mut store = |(location, json): (String, String)| match parser.parse(&json) {
            Ok(store) => Ok(Store { location, ..store }),
            Err(cause) => Err(failed(&self.root, cause)),
        };
        rows.into_iter().map(|row| row.map(&mut store).transpose()).collect()
    }

    fn residents(&self, real_folder: &str, with_below: bool) -> Result<Vec<Resident>> {
        self.follow_links_once()?;
        // `0` follows `/`, so the range holds the folder, all below it, and a few neighbours such as `folder-2`.
        let test = if with_below { "real_location >= ?1 AND real_location < ?1 || '0'" } else { "real_location = ?1" };
        let sql = format!(
            "SELECT db, name, '', real_location FROM tables WHERE {test}
            UNION ALL SELECT db, tbl, name, real_location FROM partitions WHERE {test}"
        );
        let mut residents = self.rows(&sql, [self.root.shorten(real_folder)], |row| {
            let text = |at| row.get::<_, String>(at);
            let real_location = self.root.expand(&text(3)?);
            Ok(Resident { table: self.key(&text(0)?, &text(1)?), partition: text(2)?, real_location })
        })?;
        residents.retain(|resident| paths::holds(real_folder, &resident.real_location));
        Ok(residents)
    }

    fn pending_names(&self) -> Result<Vec<(String, Vec<String>)>> {
        let rows = self.rows("SELECT id, names FROM pending", [], |row| Ok((row.get(0)?, row.get::<_, String>(1)?)))?;
        rows.into_iter().map(|(id, names)| Ok((id, self.parse(&names)?))).collect()
    }

    /// Makes all the changes or none.
    fn commit(&self, changes: &[Change], pending: Option<Pending>) -> Result<()> {
        self.write(|connection| {
            if version(connection)? < FORMAT_VERSION {
                self.upgrade(connection)?;
            }
            changes.iter().try_for_each(|change| self.apply(connection, change))?;
            if let Some(Pending { ledger, names, steps, .. }) = &pending {
                let steps: Vec<_> = steps.iter().map(|step| step.map_paths(|path| self.root.shorten(path))).collect();
                connection
                    .execute("INSERT INTO pending VALUES (?, ?, ?)", [ledger.id(), &json(names), &json(&steps)])?;
            }
            Ok(())
        })
    }

    fn prepare_for_changes(&self) -> Result<()> {
        catalog_file::claim(&self.root)?;
        self.follow_links_once()
    }

    fn finish(&self, ledger: &Ledger, storage: &dyn Storage) -> Result<()> {
        let Some(steps) = self.pending_steps(ledger.id())? else { return Ok(()) };
        steps::apply_durably(storage, &steps, &|| Ok(()))?;
        self.write(|connection| connection.execute("DELETE FROM pending WHERE id = ?", [ledger.id()]).map(drop))
    }
}

fn version(connection: &Connection) -> rusqlite::Result<i64> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}

fn failed(root: &Root, cause: impl std::fmt::Display) -> Error {
    Error::io(format_args!("cannot use the catalog in {}", root.own_folder()), cause)
}
