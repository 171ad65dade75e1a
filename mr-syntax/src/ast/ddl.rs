//! Statements that change or show the catalog.

use super::{Expr, Ident, PartitionSpec, PartitionValue, Properties, Query, Span, TableName, Text, TypeName};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ObjectKind {
    Table,
    View,
}

#[derive(Debug, Clone, PartialEq)]
pub struct CreateDatabase {
    pub name: Ident,
    pub if_not_exists: bool,
    pub comment: Option<String>,
    pub location: Option<Text>,
    pub properties: Properties,
}

#[derive(Debug, Clone, PartialEq)]
pub enum DatabaseChange {
    SetProperties(Properties),
    SetOwner(Owner),
    SetLocation(Text),
}

/// `USER name`, `GROUP name` or `ROLE name`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Owner {
    /// `USER`, `GROUP` or `ROLE`.
    pub kind: &'static str,
    pub name: String,
}

/// CREATE TABLE in all three forms: with columns, LIKE another table, and AS a query.
#[derive(Debug, Clone, PartialEq)]
pub struct CreateTable {
    pub name: TableName,
    pub temporary: bool,
    pub external: bool,
    pub if_not_exists: bool,
    /// Excludes `columns`, `partitioned_by`, `buckets`, `skew` and `query`.
    pub like: Option<TableName>,
    pub columns: Vec<ColumnDef>,
    /// Those written on a column as well as those written on their own.
    pub constraints: Vec<Constraint>,
    pub comment: Option<String>,
    pub partitioned_by: Vec<ColumnDef>,
    pub buckets: Option<Buckets>,
    pub skew: Option<Skew>,
    pub row_format: Option<RowFormat>,
    pub file_format: Option<FileFormat>,
    pub location: Option<Text>,
    pub properties: Properties,
    pub query: Option<Query>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ColumnDef {
    pub name: Ident,
    pub data_type: TypeName,
    pub comment: Option<String>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Constraint {
    pub name: Option<Ident>,
    pub kind: ConstraintKind,
    /// Empty only for a CHECK written on its own.
    pub columns: Vec<Ident>,
    /// False after DISABLE or NOT ENFORCED.
    pub enabled: bool,
    pub validate: bool,
    pub rely: bool,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub enum ConstraintKind {
    PrimaryKey,
    Unique,
    ForeignKey { table: TableName, columns: Vec<Ident> },
    NotNull,
    Default(Stored<Expr>),
    Check(Stored<Expr>),
}

/// A piece of syntax that the catalog keeps as text, to be read again by [`crate::parse_query`] or
/// [`crate::parse_expr`]. The spans in `tree` belong to the whole statement, not to `text`.
#[derive(Debug, Clone, PartialEq)]
pub struct Stored<T> {
    pub tree: T,
    pub text: String,
}

/// `CLUSTERED BY (columns) [SORTED BY (…)] INTO count BUCKETS`
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Buckets {
    pub columns: Vec<Ident>,
    pub sorted_by: Vec<SortColumn>,
    /// At least 1.
    pub count: u32,
    pub span: Span,
}

/// As in Hive, stored NULLs come first ascending and last descending; any other order is refused.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SortColumn {
    pub column: Ident,
    pub descending: bool,
}

/// `SKEWED BY (columns) ON (values) [STORED AS DIRECTORIES]`
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Skew {
    pub columns: Vec<Ident>,
    /// Each hot key, as one text per column.
    pub values: Vec<Vec<String>>,
    pub as_directories: bool,
    pub span: Span,
}

/// ROW FORMAT. As in Hive, DELIMITED is a way to set the default SerDe's properties.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct RowFormat {
    /// The class after SERDE; `None` for DELIMITED.
    pub serde: Option<Text>,
    /// WITH SERDEPROPERTIES, or DELIMITED's clauses as `field.delim` (copied to `serialization.format`),
    /// `escape.delim`, `collection.delim`, `mapkey.delim`, `line.delim` and `serialization.null.format`.
    pub properties: Properties,
    pub span: Span,
}

/// What follows STORED AS or SET FILEFORMAT.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum FileFormat {
    /// `textfile`, `orc`, …; unchecked.
    Named(Ident),
    /// `INPUTFORMAT 'class' OUTPUTFORMAT 'class' [SERDE 'class']`
    Classes { input: Text, output: Text, serde: Option<Text> },
}

#[derive(Debug, Clone, PartialEq)]
pub struct CreateView {
    pub name: TableName,
    pub or_replace: bool,
    pub if_not_exists: bool,
    /// Names and comments; empty when the query names the columns.
    pub columns: Vec<(Ident, Option<String>)>,
    pub comment: Option<String>,
    pub partitioned_on: Vec<Ident>,
    pub properties: Properties,
    pub query: Stored<Query>,
}

/// `CREATE TEMPORARY MACRO name (parameters) body`
#[derive(Debug, Clone, PartialEq)]
pub struct CreateMacro {
    pub name: Ident,
    pub parameters: Vec<ColumnDef>,
    pub body: Stored<Expr>,
}

/// `ALTER {TABLE | VIEW} name [PARTITION (…)] change`
#[derive(Debug, Clone, PartialEq)]
pub struct Alter {
    pub kind: ObjectKind,
    pub name: TableName,
    /// The partitions to change; empty for the table itself.
    pub partition: PartitionSpec,
    pub change: Change,
    /// The span of `change`.
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Change {
    Rename(TableName),
    SetProperties(Properties),
    UnsetProperties {
        keys: Vec<String>,
        if_exists: bool,
    },
    SetOwner(Owner),
    /// `ALTER VIEW v AS query`
    SetQuery(Box<Stored<Query>>),

    /// Each partition with its LOCATION.
    AddPartitions {
        partitions: Vec<(PartitionSpec, Option<Text>)>,
        if_not_exists: bool,
    },
    /// A partition is dropped if it meets all the conditions of any one list.
    DropPartitions {
        partitions: Vec<Vec<PartitionCondition>>,
        if_exists: bool,
        purge: bool,
    },
    /// `PARTITION (…) RENAME TO PARTITION (…)`
    RenamePartition(PartitionSpec),
    /// Moves partitions from the table `from` to this one.
    ExchangePartition {
        partition: PartitionSpec,
        from: TableName,
    },
    /// `PARTITION COLUMN (name type)`
    PartitionColumnType(ColumnDef),
    /// `TOUCH [PARTITION (…)]…`
    Touch(Vec<PartitionSpec>),

    AddColumns {
        columns: Vec<ColumnDef>,
        cascade: bool,
    },
    ReplaceColumns {
        columns: Vec<ColumnDef>,
        cascade: bool,
    },
    ChangeColumn(Box<ChangeColumn>),
    /// `UPDATE COLUMNS`: take the columns from the SerDe again.
    UpdateColumns {
        cascade: bool,
    },
    AddConstraint(Box<Constraint>),
    DropConstraint(Ident),

    SetLocation(Text),
    SetFileFormat(FileFormat),
    /// `SET SERDE 'class' [WITH SERDEPROPERTIES (…)]`, or SET SERDEPROPERTIES with no class.
    SetSerde {
        class: Option<Text>,
        properties: Properties,
    },
    SetBuckets(Buckets),
    /// `INTO n BUCKETS`
    SetBucketCount(u32),
    NotClustered,
    NotSorted,
    SetSkew(Skew),
    NotSkewed,
    NotStoredAsDirectories,
    /// Hot keys and their directories.
    SetSkewedLocations(Vec<(Vec<String>, Text)>),
    /// Merge small files.
    Concatenate,
    /// `UPDATE STATISTICS [FOR COLUMN column] SET (…)`
    UpdateStatistics {
        column: Option<Ident>,
        properties: Properties,
    },
}

/// `CHANGE [COLUMN] old new type [COMMENT …] [FIRST | AFTER other] [CASCADE]`
#[derive(Debug, Clone, PartialEq)]
pub struct ChangeColumn {
    pub old: Ident,
    pub new: ColumnDef,
    pub constraints: Vec<Constraint>,
    pub position: Option<ColumnPosition>,
    pub cascade: bool,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ColumnPosition {
    First,
    After(Ident),
}

/// `ds < '2013-10-11'` in DROP PARTITION.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct PartitionCondition {
    pub column: Ident,
    pub comparison: Comparison,
    /// Never [`PartitionValue::Dynamic`].
    pub value: PartitionValue,
    pub span: Span,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
}

/// `MSCK [REPAIR] TABLE t [PARTITION (…)] [{ADD | DROP | SYNC} PARTITIONS]`
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Msck {
    pub table: TableName,
    pub partition: PartitionSpec,
    /// Without REPAIR, differences are only reported.
    pub repair: bool,
    /// Add the folders that the catalog lacks: the default, ADD and SYNC.
    pub add: bool,
    /// Drop the partitions whose folders are gone: DROP and SYNC.
    pub drop: bool,
}

/// `ANALYZE TABLE t [PARTITION (…)] COMPUTE STATISTICS [NOSCAN | FOR COLUMNS [a, b]]`
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Analyze {
    pub table: TableName,
    pub partition: PartitionSpec,
    pub no_scan: bool,
    /// FOR COLUMNS; an empty list means all of them.
    pub columns: Option<Vec<Ident>>,
}

/// A `pattern` is Hive's: `*` for any text, and a bar between alternatives.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Show {
    Databases {
        pattern: Option<String>,
    },
    Tables {
        database: Option<Ident>,
        pattern: Option<String>,
    },
    Views {
        database: Option<Ident>,
        pattern: Option<String>,
    },
    Columns {
        table: TableName,
        pattern: Option<String>,
    },
    /// Without LIKE, the pattern is a regular expression.
    Functions {
        pattern: Option<String>,
        like: bool,
    },
    Partitions {
        table: TableName,
        partition: PartitionSpec,
    },
    CreateDatabase(Ident),
    CreateTable(TableName),
    /// `SHOW TABLE EXTENDED [IN database] LIKE pattern [PARTITION (…)]`
    TableExtended {
        database: Option<Ident>,
        pattern: String,
        partition: PartitionSpec,
    },
    TableProperties {
        table: TableName,
        key: Option<String>,
    },
    /// `SHOW CONF 'name'`
    Conf(Text),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Describe {
    Database {
        name: Ident,
        extended: bool,
    },
    /// `name` may be an operator, such as `+`.
    Function {
        name: Ident,
        extended: bool,
    },
    Table {
        table: TableName,
        partition: PartitionSpec,
        /// A column and the path into it, with `$elem$`, `$key$` and `$value$`; empty for the whole table.
        column: Vec<Ident>,
        detail: Detail,
    },
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Detail {
    Plain,
    Extended,
    Formatted,
}
