//! Queries, and the statements that write rows: INSERT and LOAD DATA.

use super::{
    Call, Expr, FileFormat, Ident, PartitionSpec, Properties, RowFormat, Span, TableName, Text, TypeName, Window,
};

/// A body with the clauses that arrange its rows. `FROM t SELECT a` is stored as `SELECT a FROM t`, and
/// `CLUSTER BY k` as `DISTRIBUTE BY k SORT BY k`.
#[derive(Debug, Clone, PartialEq)]
pub struct Query {
    pub with: Vec<Cte>,
    pub body: QueryBody,
    /// If there is one, `distribute_by` and `sort_by` are empty.
    pub order_by: Vec<SortKey>,
    pub distribute_by: Vec<Expr>,
    pub sort_by: Vec<SortKey>,
    pub limit: Option<Limit>,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub enum QueryBody {
    Select(Box<Select>),
    /// `VALUES (…), (…)`. There is at least one row, and all are equally long.
    Values(Vec<Vec<Expr>>),
    /// Two or more operands, combined from the left. A run of one operator is one node. As in Hive,
    /// INTERSECT binds no tighter than the others.
    SetOperation {
        operator: SetOperator,
        all: bool,
        operands: Vec<Query>,
    },
    /// `(SELECT … LIMIT 5) ORDER BY x`: only when both levels have clauses of their own.
    Nested(Box<Query>),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum SetOperator {
    Union,
    Intersect,
    /// EXCEPT and MINUS.
    Except,
}

/// `name [(columns)] AS (query)` in a WITH clause.
#[derive(Debug, Clone, PartialEq)]
pub struct Cte {
    pub name: Ident,
    pub columns: Vec<Ident>,
    pub query: Query,
}

#[derive(Debug, Clone, PartialEq)]
pub struct SortKey {
    pub expr: Expr,
    pub descending: bool,
    /// Unless written, NULLs come first ascending and last descending.
    pub nulls_first: bool,
}

/// `LIMIT count`, `LIMIT offset, count` or `LIMIT count OFFSET offset`.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Limit {
    pub offset: u64,
    pub count: u64,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Select {
    pub hints: Vec<Hint>,
    pub distinct: bool,
    /// The select list; with `transform`, the script's input, which has no aliases.
    pub items: Vec<SelectItem>,
    pub transform: Option<Box<Transform>>,
    pub from: Option<FromClause>,
    /// WHERE
    pub filter: Option<Expr>,
    pub group_by: Option<GroupBy>,
    pub having: Option<Expr>,
    /// `WINDOW name AS (…), …`
    pub windows: Vec<(Ident, Window)>,
    pub span: Span,
}

/// `/*+ MAPJOIN(a, b) */` has the name `mapjoin`. Names are unchecked.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Hint {
    pub name: Ident,
    pub args: Vec<Ident>,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub struct SelectItem {
    pub expr: Expr,
    /// None or one, or several for a table function: `explode(m) AS (k, v)`.
    pub aliases: Vec<Ident>,
}

/// `TRANSFORM (…) USING 'command'`, also spelled MAP and REDUCE.
#[derive(Debug, Clone, PartialEq)]
pub struct Transform {
    pub input_format: Option<RowFormat>,
    pub record_writer: Option<Text>,
    pub command: Text,
    /// Empty without AS, when the output is `key` and `value`. A column without a type is a STRING.
    pub columns: Vec<(Ident, Option<TypeName>)>,
    pub output_format: Option<RowFormat>,
    pub record_reader: Option<Text>,
    pub span: Span,
}

/// `GROUP BY ()` has no keys.
#[derive(Debug, Clone, PartialEq)]
pub struct GroupBy {
    /// For `GROUP BY GROUPING SETS (…)` with no list of its own, the sets' expressions in order.
    pub keys: Vec<Expr>,
    pub grouping: Grouping,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Grouping {
    Plain,
    /// `ROLLUP (a, b)` or `a, b WITH ROLLUP`.
    Rollup,
    /// `CUBE (a, b)` or `a, b WITH CUBE`.
    Cube,
    Sets(Vec<Vec<Expr>>),
}

/// Sources joined from left to right. As in Hive, a comma binds as tightly as JOIN.
#[derive(Debug, Clone, PartialEq)]
pub struct FromClause {
    pub first: Source,
    pub joins: Vec<Join>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Join {
    pub kind: JoinKind,
    pub source: Source,
    pub condition: JoinCondition,
    pub span: Span,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum JoinKind {
    /// Also CROSS JOIN and the comma.
    Inner,
    Left,
    Right,
    Full,
    LeftSemi,
}

#[derive(Debug, Clone, PartialEq)]
pub enum JoinCondition {
    None,
    On(Expr),
    Using(Vec<Ident>),
}

/// One input of a FROM clause, with the lateral views applied to it.
#[derive(Debug, Clone, PartialEq)]
pub struct Source {
    pub kind: SourceKind,
    pub lateral_views: Vec<LateralView>,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub enum SourceKind {
    /// A table, a view or a CTE.
    Table(Box<TableSource>),
    /// `(query) [alias [(columns)]]`, and `TABLE(VALUES …) alias (columns)`.
    Subquery { query: Box<Query>, alias: Option<Ident>, columns: Vec<Ident> },
    /// `(a JOIN b ON …)`. The aliases inside stay visible.
    Joined(Box<FromClause>),
    /// `UNIQUEJOIN [PRESERVE] a (keys), …`: two or more inputs with equally many keys.
    UniqueJoin(Vec<UniqueJoinInput>),
    /// In a branch of a multi-insert, the rows of [`Insert::shared_from`]. Nothing is joined to it.
    Shared,
}

#[derive(Debug, Clone, PartialEq)]
pub struct TableSource {
    pub name: TableName,
    /// `t('key'='value')` overrides table properties for this scan.
    pub properties: Properties,
    pub sample: Option<Sample>,
    pub alias: Option<Ident>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct UniqueJoinInput {
    /// Whether this input's keys appear even when other inputs lack them.
    pub preserve: bool,
    pub table: TableSource,
    pub keys: Vec<Expr>,
}

/// `TABLESAMPLE (…)`
#[derive(Debug, Clone, PartialEq)]
pub struct Sample {
    pub kind: SampleKind,
    pub span: Span,
}

#[derive(Debug, Clone, PartialEq)]
pub enum SampleKind {
    /// `BUCKET bucket OUT OF out_of [ON …]`, with `1 <= bucket <= out_of`.
    Bucket {
        bucket: u32,
        out_of: u32,
        on: Vec<Expr>,
    },
    /// From 0 to 100.
    Percent(f64),
    Rows(u64),
    /// `100M`, in bytes.
    Bytes(u64),
}

/// `LATERAL VIEW [OUTER] function(…) alias [AS columns]`. `LATERAL TABLE(VALUES …)` is a call of `inline` on
/// an `array` of `struct`s.
#[derive(Debug, Clone, PartialEq)]
pub struct LateralView {
    pub outer: bool,
    pub function: Call,
    pub alias: Ident,
    pub columns: Vec<Ident>,
    pub span: Span,
}

/// One INSERT, or several that share a FROM.
#[derive(Debug, Clone, PartialEq)]
pub struct Insert {
    /// Visible to `shared_from` and to every branch.
    pub with: Vec<Cte>,
    /// Present exactly when there are several branches. Each then reads [`SourceKind::Shared`].
    pub shared_from: Option<FromClause>,
    pub branches: Vec<InsertBranch>,
}

#[derive(Debug, Clone, PartialEq)]
pub struct InsertBranch {
    pub target: InsertTarget,
    /// From INSERT to the end of the target.
    pub target_span: Span,
    pub query: Query,
}

#[derive(Debug, Clone, PartialEq)]
pub enum InsertTarget {
    Table {
        name: TableName,
        partition: PartitionSpec,
        /// The column list, empty when absent.
        columns: Vec<Ident>,
        overwrite: bool,
        /// Leave the partition alone if it exists.
        if_not_exists: bool,
    },
    /// `INSERT OVERWRITE [LOCAL] DIRECTORY`
    Directory { path: Text, local: bool, row_format: Option<RowFormat>, file_format: Option<FileFormat> },
}

/// `LOAD DATA [LOCAL] INPATH 'path' [OVERWRITE] INTO TABLE t [PARTITION (…)]`
#[derive(Debug, Clone, PartialEq)]
pub struct Load {
    pub local: bool,
    pub path: Text,
    pub overwrite: bool,
    pub table: TableName,
    pub partition: PartitionSpec,
    /// `INPUTFORMAT 'class' SERDE 'class'`: how to read the files, when not in the table's format.
    pub input_format: Option<(Text, Text)>,
}
