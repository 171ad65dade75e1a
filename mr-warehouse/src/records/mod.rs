//! What the catalog says of databases, tables and partitions.
//!
//! These shapes are stored as JSON and are part of the warehouse's format. They use no other module's serialised
//! form, so the engine's types can change freely. Names and locations have SQL columns of their own and are skipped.

use std::collections::BTreeMap;
use std::fmt::{self, Display};
use std::time::{SystemTime, UNIX_EPOCH};

use mr_core::scan::FileFormat;
use mr_core::{DataType, Field};
use mr_planner::catalog::Table;
use serde::{Deserialize, Serialize};

pub use buckets::{BUCKETING_VERSION_PROPERTY, BucketFile, Buckets, SortColumn};
pub use generations::{ColumnId, Generation, Origin, Stamp, is_named_by_insert, pair_by_name, predecessors};
pub use properties::check_property;
pub use store_parser::StoreParser;
pub(crate) use stored_type::primitive_type;
pub use view::{View, fix_sources};

mod buckets;
mod generations;
mod properties;
mod store_parser;
mod stored_type;
mod view;

pub type Properties = BTreeMap<String, String>;

/// It is kept as [`TableRecord::external`].
pub const EXTERNAL: &str = "external";
const EXTERNAL_PURGE: &str = "external.table.purge";
const IMMUTABLE: &str = "immutable";
const AUTO_PURGE: &str = "auto.purge";
const SKIP_TRASH: &str = "skip.trash";

/// The table properties that decide whether files are kept. They count in any letter case.
pub const SWITCHES: [&str; 5] = [EXTERNAL, EXTERNAL_PURGE, IMMUTABLE, AUTO_PURGE, SKIP_TRASH];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Database {
    #[serde(skip)]
    pub name: String,
    #[serde(skip)]
    pub location: String,
    pub comment: Option<String>,
    pub owner: String,
    /// `USER`, `GROUP` or `ROLE`.
    pub owner_kind: String,
    pub properties: Properties,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct TableKey {
    pub database: String,
    pub name: String,
    pub temporary: bool,
}

/// A table or a view.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct TableRecord {
    #[serde(skip)]
    pub key: TableKey,
    /// Whether it is in Hive's metastore. Other engines then read its files too, by Hive's rules.
    #[serde(skip)]
    pub is_shared: bool,
    /// See [`TableRecord::identity`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity: Option<String>,
    /// Dropping an external table leaves its files.
    pub external: bool,
    pub owner: String,
    /// TBLPROPERTIES, with the table's comment under `comment`.
    pub properties: Properties,
    pub partition_columns: Vec<Column>,
    /// An unpartitioned table's data; otherwise the pattern for new partitions.
    pub store: Store,
    pub constraints: Vec<Constraint>,
    pub skew: Option<Skew>,
    pub view: Option<View>,
    /// By [`ColumnId`], the names that a column has had, the latest last. Empty until the columns first change.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub column_names: Vec<Vec<String>>,
    /// Whether each partition is known to be stored under the name that INSERT gives to its values.
    pub has_plain_partition_names: bool,
}

/// A folder of data files, and how to read them: a partition, or an unpartitioned table.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Store {
    /// Empty for a view.
    #[serde(skip)]
    pub location: String,
    /// Seconds since 1970.
    pub created: u64,
    pub columns: Vec<Column>,
    /// See [`TableRecord::columns_of`].
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub column_ids: Vec<ColumnId>,
    pub format: Format,
    /// The SerDe properties that are this partition's own, and so win over the table's TBLPROPERTIES.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub own_properties: Properties,
    /// `None` in a record of format 1.
    pub generations: Option<Vec<Generation>>,
    /// What Hive's metastore keeps in their place: the [`Store::digest_of_written`] after skep's last write.
    #[serde(skip)]
    pub written_digest: Option<String>,
    pub buckets: Option<Buckets>,
    /// The files that skep itself bucketed, by name.
    pub bucket_files: BTreeMap<String, BucketFile>,
    /// The [`TableRecord::bucket_terms`] under which it did.
    pub bucket_terms: String,
    pub statistics: Option<Statistics>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    #[serde(rename = "type", with = "stored_type")]
    pub data_type: DataType,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comment: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Format {
    /// skep's name for it, such as `text`.
    pub name: String,
    /// Hive's classes, for DESCRIBE and SHOW CREATE TABLE.
    pub serde: String,
    pub input: String,
    pub output: String,
    /// SERDEPROPERTIES.
    pub properties: Properties,
}

/// Counts, which hold while the files still add up to `bytes`.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Statistics {
    pub rows: Option<u64>,
    pub bytes: u64,
    /// By column, then by the name that DESCRIBE FORMATTED gives the figure.
    pub columns: BTreeMap<String, Properties>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Constraint {
    pub name: String,
    pub kind: ConstraintKind,
    pub columns: Vec<String>,
    /// The expression of DEFAULT or CHECK, or what follows REFERENCES.
    pub text: String,
    pub enabled: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum ConstraintKind {
    PrimaryKey,
    Unique,
    ForeignKey,
    NotNull,
    Default,
    Check,
}

/// SKEWED BY. It changes no result, and skep only repeats it.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Skew {
    pub columns: Vec<String>,
    pub values: Vec<Vec<String>>,
    pub as_directories: bool,
}

/// Seconds since 1970.
pub fn now() -> u64 {
    SystemTime::now().duration_since(UNIX_EPOCH).map_or(0, |time| time.as_secs())
}

/// Whether a table property is one of the SerDe's, and so changes what a file's bytes mean.
pub fn shapes_rows(property: &str) -> bool {
    const OTHERS: [&str; 4] = ["separatorChar", "quoteChar", "escapeChar", "textinputformat.record.delimiter"];
    property.starts_with("serialization.") || property.ends_with(".delim") || OTHERS.contains(&property)
}

pub fn fields(columns: &[Column]) -> Vec<Field> {
    columns.iter().map(|column| Field::new(&column.name, column.data_type.clone())).collect()
}

impl Display for TableKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.database, self.name)
    }
}

impl Format {
    /// Whether its files describe their own columns, and hold nothing else.
    pub fn is_columnar(&self) -> bool {
        ["orc", "parquet"].contains(&self.name.as_str())
    }

    /// Whether a file's values are found by their column's name, not by its position.
    pub fn has_column_names(&self) -> bool {
        self.is_columnar() || self.name == "json"
    }
}

impl Constraint {
    /// For one that the user has not named.
    pub fn made_up_name(number: usize) -> String {
        format!("constraint_{number}")
    }

    pub fn has_made_up_name(&self) -> bool {
        self.name.strip_prefix("constraint_").is_some_and(|number| number.parse::<usize>().is_ok())
    }
}

impl ConstraintKind {
    pub fn keyword(self) -> &'static str {
        match self {
            Self::PrimaryKey => "PRIMARY KEY",
            Self::Unique => "UNIQUE",
            Self::ForeignKey => "FOREIGN KEY",
            Self::NotNull => "NOT NULL",
            Self::Default => "DEFAULT",
            Self::Check => "CHECK",
        }
    }
}

impl Store {
    pub fn position(&self, column: &str) -> Option<usize> {
        self.columns.iter().position(|known| known.name == column)
    }

    /// `format` without the table properties that are only notes.
    pub fn essentials(&self, mut format: FileFormat) -> FileFormat {
        format.properties.retain(|name, _| self.format.properties.contains_key(name) || shapes_rows(name));
        format
    }

    /// A new, empty folder laid out like this one.
    pub fn empty_copy(&self, location: String) -> Self {
        let Self { columns, format, buckets, .. } = self;
        let (columns, format, buckets) = (columns.clone(), format.clone(), buckets.clone());
        let (column_ids, generations) = (self.column_ids.clone(), Some(vec![]));
        Self { location, created: now(), columns, column_ids, format, generations, buckets, ..Self::default() }
    }
}

impl TableRecord {
    /// Tells it from any other table that has had its name. Format 1 stored none, so there the first name serves.
    pub fn identity(&self) -> String {
        self.identity.clone().unwrap_or_else(|| self.key.to_string())
    }

    pub fn is_partitioned(&self) -> bool {
        !self.partition_columns.is_empty()
    }

    /// Whether DROP and TRUNCATE take its files away.
    pub fn drops_files(&self) -> bool {
        self.view.is_none() && (!self.external || self.is_on(EXTERNAL_PURGE))
    }

    /// Whether it was created without EXTERNAL. Hive 4's metastore makes such a table external, and notes that it has.
    pub fn is_managed(&self) -> bool {
        !self.external || (self.is_shared && self.is_on("translated_to_external") && self.is_on(EXTERNAL_PURGE))
    }

    pub fn skips_trash(&self) -> bool {
        self.is_on(AUTO_PURGE) || self.is_on(SKIP_TRASH)
    }

    /// Whether rows may be added only where there are none.
    pub fn is_immutable(&self) -> bool {
        self.is_on(IMMUTABLE)
    }

    fn is_on(&self, switch: &str) -> bool {
        self.properties
            .iter()
            .any(|(name, value)| name.eq_ignore_ascii_case(switch) && value.eq_ignore_ascii_case("true"))
    }

    /// Removes a property under all its spellings, and returns its value.
    pub fn take_property(&mut self, name: &str) -> Option<String> {
        self.properties.extract_if(.., |known, _| known.eq_ignore_ascii_case(name)).last().map(|(_, value)| value)
    }

    /// How to read the files of one of its stores. As in Hive, the table's properties win over the SerDe's.
    pub fn file_format(&self, store: &Store) -> FileFormat {
        let mut properties = store.format.properties.clone();
        properties.extend(self.properties.clone());
        properties.extend(store.own_properties.clone());
        FileFormat { name: store.format.name.clone(), properties }
    }

    /// The table as the planner sees it.
    pub fn to_table(&self) -> Table {
        let enabled = |kind| {
            let constraints = self.constraints.iter().filter(move |known| known.kind == kind && known.enabled);
            constraints.filter_map(|known| Some((self.store.position(known.columns.first()?)?, known.text.clone())))
        };
        let (mut columns, mut partition_columns) = (fields(&self.store.columns), fields(&self.partition_columns));
        if self.view.is_some() {
            // A view's partitions are only labels.
            columns.append(&mut partition_columns);
        }
        let mut table = Table {
            database: self.key.database.clone(),
            name: self.key.name.clone(),
            columns,
            partition_columns,
            format: self.file_format(&self.store),
            bucketing: self.bucketing(),
            temporary: self.key.temporary,
            identity: self.identity(),
            column_ids: self.columns_of(&self.store).into_iter().map(|(id, _)| id).collect(),
            view: None,
            defaults: enabled(ConstraintKind::Default).collect(),
            not_null: enabled(ConstraintKind::NotNull).map(|(position, _)| position).collect(),
        };
        if let Some(view) = &self.view {
            view.describe(&mut table);
        }
        table
    }

    /// Whether a plan that was bound to `table` still fits.
    pub(crate) fn has_shape_of(&self, table: &Table) -> bool {
        self.view.is_none()
            && fields(&self.store.columns) == table.columns
            && fields(&self.partition_columns) == table.partition_columns
            && self.bucketing() == table.bucketing
            && self.store.format.name == table.format.name
    }
}
