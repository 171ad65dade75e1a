//! What a job reads: files, their format, the columns wanted, and filters that a reader may apply early.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::column::BooleanBuffer;
use crate::{Batch, Column, Field, Result, Value};

/// How rows are laid out in files. `mr-formats` gives it meaning.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileFormat {
    /// The name a format is registered under, such as `text` or `orc`.
    pub name: String,
    /// Table and SerDe properties under Hive's names, such as `field.delim` or `orc.compress`.
    pub properties: BTreeMap<String, String>,
}

impl FileFormat {
    pub fn new(name: &str) -> Self {
        Self { name: name.into(), properties: BTreeMap::new() }
    }

    pub fn with(mut self, property: &str, value: &str) -> Self {
        self.properties.insert(property.into(), value.into());
        self
    }

    pub fn property(&self, name: &str) -> Option<&str> {
        self.properties.get(name).map(String::as_str)
    }
}

/// Files that share one format and one list of columns.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct FileScan {
    /// What messages call these files: usually the table's name.
    pub name: String,
    pub format: FileFormat,
    /// The columns in the files.
    pub stored_columns: Vec<Field>,
    /// Other names of some of them, by position. A format that has names tries these in order where it finds no column
    /// of the proper one.
    pub aliases: BTreeMap<usize, Vec<String>>,
    pub partition_columns: Vec<Field>,
    /// The columns of the batches to produce.
    pub projection: Vec<ScanColumn>,
    pub files: Vec<DataFile>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum ScanColumn {
    Stored(usize),
    /// A BOOLEAN that is NULL exactly where this stored column is: all that `count` needs.
    Presence(usize),
    /// Any values whose least and greatest, over all the rows, are this stored column's: all that `min` and `max` need.
    Extremes(usize),
    Partition(usize),
    /// `INPUT__FILE__NAME`, a STRING.
    FileName,
    /// `BLOCK__OFFSET__INSIDE__FILE`, a BIGINT.
    Offset,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct DataFile {
    /// An absolute path or a URL.
    pub path: String,
    pub bytes: u64,
    /// The storage's stamp on the file when it was listed, or 0 if that is not known.
    pub version: u64,
    pub partition_values: Arc<[Value]>,
    /// The bucket that the file is known to hold, in its table's sort order. A mere claim leaves this empty.
    pub bucket: Option<u32>,
}

impl DataFile {
    pub fn url(&self) -> String {
        if self.path.starts_with('/') { format!("file://{}", self.path) } else { self.path.clone() }
    }
}

impl FileScan {
    pub fn bytes(&self) -> u64 {
        self.files.iter().map(|file| file.bytes).sum()
    }
}

/// What a file's statistics say about one column of a stripe or row group. Unknown bounds are NULL.
#[derive(Clone, Debug)]
pub struct ColumnBounds {
    pub min: Value,
    pub max: Value,
    pub may_hold_nulls: bool,
    pub may_hold_values: bool,
}

/// A condition that a scan applies as it reads, so that it need not parse the other columns of rejected rows.
/// A scan yields exactly the rows that pass all its filters. It may apply them in any order, and to a file's
/// dictionary of values instead of its rows.
pub trait ScanFilter: Send {
    /// The positions in [`FileScan::projection`] that the condition reads.
    fn columns(&self) -> &[usize];

    /// Which rows pass. `batch` holds just [`Self::columns`], in that order.
    fn select(&mut self, batch: &Batch) -> Result<BooleanBuffer>;

    /// For a filter of one column: which values of a dictionary pass. Each stands for many rows.
    fn select_values(&mut self, values: &Column) -> Result<BooleanBuffer> {
        self.select(&Batch::new(vec![values.clone()], values.len()))
    }

    /// About what it takes to test a row, counting 1 for reading and comparing a number.
    fn cost(&self) -> f64 {
        self.columns().len() as f64
    }

    /// Whether [`Self::may_match`] is ever false, and so worth reading an index for.
    fn uses_bounds(&self) -> bool {
        false
    }

    /// For a filter of one column: the few values that alone can pass, if there are such.
    fn passing_values(&self) -> Option<&[Value]> {
        None
    }

    /// False only if no row within `bounds`, one for each of [`Self::columns`], can pass.
    fn may_match(&self, _bounds: &[ColumnBounds]) -> bool {
        true
    }
}
