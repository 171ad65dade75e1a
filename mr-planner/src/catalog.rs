//! What the planner may know about tables.

use std::collections::BTreeMap;
use std::sync::Arc;

use mr_core::key::SortKey;
use mr_core::scan::{DataFile, FileFormat, FileScan};
use mr_core::settings::BucketingVersion;
use mr_core::statistics::TableStatistics;
use mr_core::{Field, Result, Value};

use crate::view::View;

/// For each partition column, the only values that a query can use, if it lists them.
pub type AllowedValues = [Option<Vec<Value>>];

/// Names are in lower case.
pub trait Catalog {
    /// A table or view. A temporary table hides a lasting one of the same name.
    fn table(&self, database: &str, name: &str) -> Result<Option<Arc<Table>>>;

    /// The same, but blind to temporary tables, as a view is.
    fn permanent_table(&self, database: &str, name: &str) -> Result<Option<Arc<Table>>>;

    /// Like [`Self::table`], with the defaults and constraints that only a write needs.
    fn target_table(&self, database: &str, name: &str) -> Result<Option<Arc<Table>>> {
        self.table(database, name)
    }

    /// For suggestions after a slip.
    fn table_names(&self, database: &str) -> Result<Vec<String>>;

    /// The values of each of a partitioned table's partitions, in the order of their names.
    fn partition_values(&self, table: &Table) -> Result<Vec<Arc<[Value]>>>;

    /// The same, but it may leave out those that have other values. `None` if that saves nothing.
    fn partition_values_among(&self, _table: &Table, _allowed: &AllowedValues) -> Result<Option<Vec<Arc<[Value]>>>> {
        Ok(None)
    }

    /// The partitions with these values. An unpartitioned table has one, with no values. Asking again gives the same files.
    fn partitions(&self, table: &Table, wanted: &[Arc<[Value]>]) -> Result<Vec<Partition>>;

    /// The rows that were counted when a partition was last written or analysed, and its bytes at that time.
    fn recorded_size(&self, _table: &Table, _values: &Arc<[Value]>) -> Result<Option<(u64, u64)>> {
        Ok(None)
    }

    /// A quick look at the files in `scan`, which are some of a table of `total_bytes`. `None` if that tells nothing.
    fn survey(&self, _scan: &FileScan, _total_bytes: u64) -> Option<TableStatistics> {
        None
    }
}

#[derive(Clone, Debug)]
pub struct Table {
    pub database: String,
    pub name: String,
    pub columns: Vec<Field>,
    pub partition_columns: Vec<Field>,
    /// With the table's own properties merged in.
    pub format: FileFormat,
    pub bucketing: Option<Bucketing>,
    /// A temporary table may have the name of a permanent one.
    pub temporary: bool,
    /// Tells it from an earlier table of its name.
    pub identity: String,
    /// For each of `columns`, a number that outlasts a new name or position. A view has none.
    pub column_ids: Vec<usize>,
    pub view: Option<View>,
    /// The text of DEFAULT values, by position in `columns`.
    pub defaults: BTreeMap<usize, String>,
    /// The positions of the columns that are declared NOT NULL and enforced.
    pub not_null: Vec<usize>,
}

/// CLUSTERED BY … SORTED BY …, with positions in [`Table::columns`].
#[derive(Clone, Debug, PartialEq)]
pub struct Bucketing {
    pub columns: Vec<usize>,
    pub count: u32,
    pub sorted_by: Vec<SortKey>,
    pub version: BucketingVersion,
}

/// A partition's files, in the order of their names.
#[derive(Clone, Debug, Default)]
pub struct Partition {
    pub groups: Vec<FileGroup>,
}

/// Files that are read alike. They keep the columns and format that they were written with, which ALTER TABLE may since
/// have changed.
#[derive(Clone, Debug)]
pub struct FileGroup {
    pub layout: Arc<FileLayout>,
    /// Files have a bucket only if skep wrote them under the table's present [`Bucketing`].
    pub files: Vec<DataFile>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct FileLayout {
    pub columns: Vec<Field>,
    /// See [`mr_core::scan::FileScan::aliases`].
    pub aliases: BTreeMap<usize, Vec<String>>,
    /// For each of [`Table::columns`], its place in `columns`, if the files have it.
    pub positions: Vec<Option<usize>>,
    pub format: FileFormat,
}

impl Partition {
    pub fn files(&self) -> impl Iterator<Item = &DataFile> {
        self.groups.iter().flat_map(|group| &group.files)
    }
}

impl FileLayout {
    /// That of files which have just these columns, as the table does.
    pub fn plain(columns: Vec<Field>, format: FileFormat) -> Self {
        Self { positions: (0..columns.len()).map(Some).collect(), columns, aliases: BTreeMap::new(), format }
    }
}

impl Table {
    pub fn full_name(&self) -> String {
        format!("{}.{}", self.database, self.name)
    }
}
