//! Hive's types, and the few layouts that hold them in memory.
//!
//! Many types share one [`Layout`]: every integer is an `i64`, and a FLOAT is an `f64` that an `f32` can hold. So each
//! kernel is written and compiled for six layouts instead of twenty types. Whatever makes a value keeps it inside its
//! type's range; whatever moves, hashes or sorts values needs only the layout.

use std::fmt::{self, Display};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum DataType {
    /// The type of a bare NULL.
    Void,
    Boolean,
    TinyInt,
    SmallInt,
    Int,
    BigInt,
    Float,
    Double,
    /// Held as the value times 10 to the `scale`: in 64 bits up to [`Self::NARROW_PRECISION`], and otherwise in 128.
    Decimal {
        precision: u8,
        scale: u8,
    },
    /// Any bytes, though usually UTF-8.
    String,
    /// Held without trailing spaces, and padded when printed.
    Char(u32),
    Varchar(u32),
    Binary,
    /// Days since 1970-01-01.
    Date,
    /// Nanoseconds since 1970-01-01 00:00:00, in no time zone.
    Timestamp,
    /// Months.
    IntervalYearMonth,
    /// Nanoseconds.
    IntervalDayTime,
    Array(Arc<DataType>),
    /// Held as a list of (key, value) structs with distinct keys.
    Map(Arc<DataType>, Arc<DataType>),
    Struct(Arc<[Field]>),
}

/// The Arrow array behind a type. The aliases are in [`crate::column`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Layout {
    /// BOOLEAN and VOID.
    Bool,
    /// `i64`: integers, DECIMAL of up to 18 digits, DATE and year-month intervals.
    Int,
    /// `f64`: FLOAT and DOUBLE.
    Float,
    /// `i128`: longer DECIMAL, TIMESTAMP and day-time intervals.
    Wide,
    /// Views: STRING, CHAR, VARCHAR and BINARY.
    Bytes,
    /// ARRAY and MAP.
    List,
    Struct,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Field {
    pub name: String,
    pub data_type: DataType,
}

impl Field {
    pub fn new(name: impl Into<String>, data_type: DataType) -> Self {
        Self { name: name.into(), data_type }
    }
}

impl DataType {
    pub const MAX_PRECISION: u8 = 38;

    /// The digits that an `i64` always holds.
    pub const NARROW_PRECISION: u8 = 18;

    pub fn array(item: DataType) -> Self {
        Self::Array(item.into())
    }

    pub fn map(key: DataType, value: DataType) -> Self {
        Self::Map(key.into(), value.into())
    }

    pub fn layout(&self) -> Layout {
        use DataType::*;
        match self {
            Void | Boolean => Layout::Bool,
            TinyInt | SmallInt | Int | BigInt | Date | IntervalYearMonth => Layout::Int,
            Decimal { precision: ..=Self::NARROW_PRECISION, .. } => Layout::Int,
            Float | Double => Layout::Float,
            Decimal { .. } | Timestamp | IntervalDayTime => Layout::Wide,
            String | Char(_) | Varchar(_) | Binary => Layout::Bytes,
            Array(_) | Map(..) => Layout::List,
            Struct(_) => Layout::Struct,
        }
    }

    /// What the list behind an ARRAY or a MAP holds.
    pub fn item(&self) -> Option<DataType> {
        match self {
            Self::Array(item) => Some(DataType::clone(item)),
            Self::Map(key, value) => Some(Self::Struct(
                [Field::new("key", DataType::clone(key)), Field::new("value", DataType::clone(value))].into(),
            )),
            _ => None,
        }
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Self::TinyInt | Self::SmallInt | Self::Int | Self::BigInt)
    }

    pub fn is_decimal(&self) -> bool {
        matches!(self, Self::Decimal { .. })
    }

    pub fn is_numeric(&self) -> bool {
        self.is_integer() || matches!(self, Self::Float | Self::Double | Self::Decimal { .. })
    }

    pub fn is_text(&self) -> bool {
        matches!(self, Self::String | Self::Char(_) | Self::Varchar(_))
    }

    pub fn is_nested(&self) -> bool {
        matches!(self.layout(), Layout::List | Layout::Struct)
    }
}

/// The name that DESCRIBE prints.
impl Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Void => "void",
            Self::Boolean => "boolean",
            Self::TinyInt => "tinyint",
            Self::SmallInt => "smallint",
            Self::Int => "int",
            Self::BigInt => "bigint",
            Self::Float => "float",
            Self::Double => "double",
            Self::String => "string",
            Self::Binary => "binary",
            Self::Date => "date",
            Self::Timestamp => "timestamp",
            Self::IntervalYearMonth => "interval_year_month",
            Self::IntervalDayTime => "interval_day_time",
            Self::Decimal { precision, scale } => return write!(f, "decimal({precision},{scale})"),
            Self::Char(length) => return write!(f, "char({length})"),
            Self::Varchar(length) => return write!(f, "varchar({length})"),
            Self::Array(item) => return write!(f, "array<{item}>"),
            Self::Map(key, value) => return write!(f, "map<{key},{value}>"),
            Self::Struct(fields) => {
                let fields: Vec<_> = fields.iter().map(|field| format!("{}:{}", field.name, field.data_type)).collect();
                return write!(f, "struct<{}>", fields.join(","));
            }
        })
    }
}
