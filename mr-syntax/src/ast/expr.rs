//! Expressions, windows and type names.

use super::{Ident, Query, SortKey, Span};

#[derive(Debug, Clone, PartialEq)]
pub struct Expr {
    pub kind: ExprKind,
    pub span: Span,
}

/// Parentheses leave no node. Negated forms (`NOT IN`, `NOT BETWEEN`, `NOT LIKE`, `IS DISTINCT FROM`) are
/// [`ExprKind::Not`] around the plain form.
#[derive(Debug, Clone, PartialEq)]
pub enum ExprKind {
    Literal(Literal),
    /// A bare name: a column, or the table alias at the start of a [`ExprKind::Field`].
    Name(Ident),
    /// `base.name`: a table's column or a struct's field. Only the binder can tell which.
    Field {
        base: Box<Expr>,
        name: Ident,
    },
    /// `base[index]`, on an array or a map.
    Index {
        base: Box<Expr>,
        index: Box<Expr>,
    },
    /// `*` or `table.*`. Occurs only as a select item or an argument, so `count(*)` has one argument.
    Star {
        table: Option<Ident>,
    },
    /// A function or an operator.
    Call(Box<Call>),
    /// Two or more operands: a chain is one node, however long.
    And(Vec<Expr>),
    /// Two or more operands: a chain is one node, however long.
    Or(Vec<Expr>),
    /// `NOT x` and `!x`.
    Not(Box<Expr>),
    Between {
        value: Box<Expr>,
        low: Box<Expr>,
        high: Box<Expr>,
    },
    /// `value IN (a, b, …)`. With row constructors, the value and the items are calls of `struct`.
    InList {
        value: Box<Expr>,
        list: Vec<Expr>,
    },
    InSubquery {
        value: Box<Expr>,
        query: Box<Query>,
    },
    Exists(Box<Query>),
    /// A scalar subquery.
    Subquery(Box<Query>),
    /// `CASE [operand] WHEN … THEN … [ELSE …] END`; `branches` holds the (WHEN, THEN) pairs.
    Case {
        operand: Option<Box<Expr>>,
        branches: Vec<(Expr, Expr)>,
        otherwise: Option<Box<Expr>>,
    },
    /// `CAST(value AS type)`, and `int(value)` with the other type names that Hive lets one call.
    Cast {
        value: Box<Expr>,
        to: Box<TypeName>,
    },
    /// `INTERVAL '1-2' YEAR TO MONTH`, `INTERVAL (n) DAY`, `3 DAYS`, `('3') DAYS`.
    Interval {
        value: Box<Expr>,
        unit: IntervalUnit,
    },
}

/// A number has no sign: `-1` is `negative(1)`, as in Hive. Only `-128Y`, `-32768S` and the least `L`,
/// whose digits alone would not fit, are negative literals.
#[derive(Debug, Clone, PartialEq)]
pub enum Literal {
    Null,
    Boolean(bool),
    /// `1Y`
    TinyInt(i8),
    /// `1S`
    SmallInt(i16),
    Int(i32),
    /// `1L`, or digits too many for an INT.
    BigInt(i64),
    /// `1e0`, `1D`, or more than 38 digits before the point.
    Double(f64),
    /// `1.5`, `1BD`, or digits too many for a BIGINT. As written, less the suffix: `1.`, `01.50`, `1e3`.
    Decimal(String),
    /// Escapes decoded and adjacent strings joined.
    String(Vec<u8>),
    /// `DATE '…'`. The text is unchecked, as in the next two.
    Date(String),
    Timestamp(String),
    TimestampLocalTz(String),
}

/// A function call. Operators are calls too, under the names of Hive's function registry:
///
/// |Written|Name|
/// |---|---|
/// |`+ - * / % div & ^ ~ < <= > >=`, bitwise or|the same|
/// |unary `-`, `+`|`negative`, `positive`|
/// |`=`, `==`|`=`|
/// |`<>`, `!=`|`<>`|
/// |`<=>`, `IS NOT DISTINCT FROM`|`<=>`|
/// |`LIKE`; `RLIKE`, `REGEXP`|`like`; `rlike`|
/// |`x LIKE ANY (a, b)`, `x LIKE ALL (a, b)`|`likeany(x, a, b)`, `likeall(x, a, b)`|
/// |`IS [NOT] NULL`, `TRUE`, `FALSE`|`isnull`, `isnotnull`, `istrue`, `isnottrue`, `isfalse`, `isnotfalse`|
/// |a chain of double bars|one `concat`|
/// |`(a, b)`|`struct`|
/// |`EXTRACT(unit FROM x)`|`year`, `quarter`, `month`, `weekofyear`, `day`, `dayofweek`, `hour`, `minute`, `second`|
/// |`FLOOR(x TO unit)`|`floor_year` … `floor_second`|
/// |`CURRENT_DATE`, `CURRENT_TIMESTAMP`|the same, with no arguments|
#[derive(Debug, Clone, PartialEq)]
pub struct Call {
    /// For an operator, the span is the operator's own.
    pub name: Ident,
    pub args: Vec<Expr>,
    pub distinct: bool,
    /// IGNORE NULLS, inside the parentheses or after them.
    pub ignore_nulls: bool,
    pub over: Option<Box<Window>>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum IntervalUnit {
    Year,
    Month,
    Day,
    Hour,
    Minute,
    Second,
    YearToMonth,
    DayToSecond,
}

/// What follows OVER, or AS in a WINDOW clause.
#[derive(Debug, Clone, PartialEq)]
pub struct Window {
    /// A named window that supplies the parts missing here: `OVER w`, `OVER (w ROWS 2 PRECEDING)`.
    pub base: Option<Ident>,
    /// PARTITION BY, DISTRIBUTE BY or CLUSTER BY.
    pub partition_by: Vec<Expr>,
    /// ORDER BY, SORT BY or CLUSTER BY.
    pub order_by: Vec<SortKey>,
    pub frame: Option<Frame>,
    pub span: Span,
}

/// `ROWS 2 PRECEDING` has the `end` CURRENT ROW.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Frame {
    pub units: FrameUnits,
    pub start: FrameBound,
    pub end: FrameBound,
    pub span: Span,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FrameUnits {
    Rows,
    Range,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum FrameBound {
    UnboundedPreceding,
    Preceding(u64),
    CurrentRow,
    Following(u64),
    UnboundedFollowing,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct TypeName {
    pub kind: TypeKind,
    pub span: Span,
}

/// Lengths, precisions and scales are within Hive's limits.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum TypeKind {
    Boolean,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    Float,
    Double,
    /// A bare DECIMAL is (10, 0).
    Decimal {
        precision: u8,
        scale: u8,
    },
    String,
    Char(u8),
    Varchar(u16),
    Binary,
    Date,
    Timestamp,
    /// TIMESTAMP WITH LOCAL TIME ZONE
    TimestampLocalTz,
    Array(Box<TypeName>),
    Map(Box<TypeName>, Box<TypeName>),
    Struct(Vec<StructField>),
    Union(Vec<TypeName>),
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct StructField {
    /// In the case written, which Hive keeps in a type's name.
    pub name: String,
    pub data_type: TypeName,
}
