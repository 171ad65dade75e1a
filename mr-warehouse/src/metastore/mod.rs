//! Where the records of databases, tables and partitions are kept: in skep's own SQLite file, or in Hive's metastore.
//!
//! A metastore also says when a statement has happened, and sees to it that the statement's files then follow.

mod hive;
mod sqlite;

use mr_core::{Result, Settings};
use mr_planner::catalog::AllowedValues;
use mr_storage::Storage;
use serde::Serialize;

pub(crate) use self::hive::HiveMetastore;
pub(crate) use self::sqlite::SqliteMetastore;
use crate::Mode;
use crate::ledger::Ledger;
use crate::records::{Database, Store, TableKey, TableRecord};
use crate::steps::FileAction;

/// The methods that have a body are for one that other engines and machines share.
pub(crate) trait Metastore: Send + Sync {
    // Reading

    fn database(&self, name: &str) -> Result<Option<Database>>;

    /// In order.
    fn database_names(&self) -> Result<Vec<String>>;

    /// A table or view. One that skep cannot handle is an error that says why.
    fn table(&self, database: &str, name: &str) -> Result<Option<TableRecord>>;

    /// The same, but it may leave out the constraints, which no query needs.
    fn table_to_read(&self, database: &str, name: &str) -> Result<Option<TableRecord>> {
        self.table(database, name)
    }

    /// Of tables and views, whether or not skep can handle them.
    fn table_keys(&self, database: &str) -> Result<Vec<TableKey>>;

    fn view_names(&self, database: &str) -> Result<Vec<String>>;

    /// In order.
    fn partition_names(&self, table: &TableKey) -> Result<Vec<String>>;

    /// At least those that have allowed values, in order. `None` if it is as quick to list all.
    fn partition_names_among(&self, _table: &TableRecord, _allowed: &AllowedValues) -> Result<Option<Vec<String>>> {
        Ok(None)
    }

    /// Asking for many at once costs less.
    fn partitions(&self, table: &TableKey, names: &[&str]) -> Result<Vec<Option<Store>>>;

    /// The tables and partitions at a real path, and if asked for those further down.
    fn residents(&self, real_folder: &str, with_below: bool) -> Result<Vec<Resident>>;

    /// A database whose folder must outlast whatever happens at this real path.
    fn database_within(&self, _real_path: &str) -> Result<Option<String>> {
        Ok(None)
    }

    // What it is

    /// Whether other engines go by its records. It then picks the folders of new databases and moves those of renamed
    /// tables and partitions itself, and keeps nothing that Hive does not.
    fn is_shared(&self) -> bool {
        false
    }

    fn is_writable(&self) -> bool;

    // A statement's life

    /// Takes the locks that other engines respect, until the statement ends. A name is `database` or `database.table`.
    fn lock(&self, _wanted: &[(String, Mode)], _settings: &Settings) -> Result<()> {
        Ok(())
    }

    /// Comes before any change. It fails if this warehouse must not be changed.
    fn prepare_for_changes(&self) -> Result<()>;

    /// Keeps other machines from committing in the tables at these folders, until [`Self::finish`].
    fn begin_commit(&self, _folders: &[String], _ledger: &mut Ledger) -> Result<()> {
        Ok(())
    }

    /// The moment at which a statement happens, if it does.
    fn commit(&self, changes: &[Change], pending: Option<Pending>) -> Result<()>;

    /// Applies the steps of the commit that a ledger stands for, if it got that far and has any left.
    fn finish(&self, ledger: &Ledger, storage: &dyn Storage) -> Result<()>;

    /// The ledger's id and the names of each [`Pending`] that it knows of without looking in the tables' folders.
    fn pending_names(&self) -> Result<Vec<(String, Vec<String>)>>;

    /// Waits for other machines' commits to a table, and finishes those that were cut short. Returns whether there were any.
    fn settle(&self, _name: &str) -> Result<bool> {
        Ok(false)
    }

    fn end_statement(&self) {}
}

/// One change to the catalog.
pub(crate) enum Change {
    PutDatabase(Database),
    DropDatabase(String),
    PutTable(Box<TableRecord>),
    /// With its partitions.
    RenameTable(TableKey, TableKey),
    /// With its partitions.
    DropTable(TableKey),
    PutPartition(TableKey, String, Box<Store>),
    /// To another name in its table, or to the same in another table.
    MovePartition((TableKey, String), (TableKey, String)),
    DropPartition(TableKey, String),
}

/// The file operations of a statement that commits.
pub(crate) struct Pending<'a> {
    pub ledger: &'a mut Ledger,
    /// The tables and databases that must not be used until they are done.
    pub names: Vec<String>,
    /// The folders of the tables and partitions whose files are replaced or removed.
    pub emptied: Vec<String>,
    pub steps: Vec<FileAction>,
}

/// A table or partition that keeps its data in some folder.
#[derive(Clone)]
pub(crate) struct Resident {
    pub table: TableKey,
    /// Empty for the table's own folder.
    pub partition: String,
    pub real_location: String,
}

impl Change {
    /// The table that it is about, under the name that the table had.
    pub fn table(&self) -> Option<&TableKey> {
        match self {
            Self::PutDatabase(_) | Self::DropDatabase(_) => None,
            Self::PutTable(table) => Some(&table.key),
            Self::RenameTable(key, _)
            | Self::DropTable(key)
            | Self::PutPartition(key, ..)
            | Self::MovePartition((key, _), _)
            | Self::DropPartition(key, _) => Some(key),
        }
    }

    pub fn is_temporary(&self) -> bool {
        self.table().is_some_and(|key| key.temporary)
    }
}

pub(crate) fn json(record: &impl Serialize) -> String {
    serde_json::to_string(record).expect("records have only text keys")
}
