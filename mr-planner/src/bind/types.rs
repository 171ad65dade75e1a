//! The types that type names stand for.

use itertools::Itertools;
use mr_core::scan::FileFormat;
use mr_core::{DataType, Field, Result};
use mr_syntax::ast::{TypeKind, TypeName};

use super::invalid;

pub fn data_type(name: &TypeName) -> Result<DataType> {
    Ok(match &name.kind {
        TypeKind::Boolean => DataType::Boolean,
        TypeKind::TinyInt => DataType::TinyInt,
        TypeKind::SmallInt => DataType::SmallInt,
        TypeKind::Int => DataType::Int,
        TypeKind::BigInt => DataType::BigInt,
        TypeKind::Float => DataType::Float,
        TypeKind::Double => DataType::Double,
        &TypeKind::Decimal { precision, scale } => DataType::Decimal { precision, scale },
        TypeKind::String => DataType::String,
        &TypeKind::Char(length) => DataType::Char(length.into()),
        &TypeKind::Varchar(length) => DataType::Varchar(length.into()),
        TypeKind::Binary => DataType::Binary,
        TypeKind::Date => DataType::Date,
        TypeKind::Timestamp => DataType::Timestamp,
        TypeKind::Array(item) => DataType::array(data_type(item)?),
        TypeKind::Map(key, value) => match data_type(key)? {
            nested if nested.is_nested() => return Err(invalid(format!("a map's key cannot be {nested}"), key.span)),
            key => DataType::map(key, data_type(value)?),
        },
        TypeKind::Struct(fields) => {
            if let Some(repeated) = fields.iter().map(|field| field.name.to_lowercase()).duplicates().next() {
                return Err(invalid(format!("the struct has two fields named `{repeated}`"), name.span));
            }
            let fields = fields.iter().map(|field| Ok(Field::new(&field.name, data_type(&field.data_type)?)));
            DataType::Struct(fields.collect::<Result<_>>()?)
        }
        TypeKind::TimestampLocalTz => return Err(no_local_time_zone_type(name.span)),
        TypeKind::Union(_) => {
            return Err(
                invalid("skep has no UNIONTYPE", name.span).with_help("use a STRUCT with a field for each type")
            );
        }
    })
}

/// The type that a query sees in a table's column. Hive's readers of text put a struct's field names in lower case.
pub(super) fn as_read(declared: &DataType, format: &FileFormat) -> DataType {
    match declared {
        _ if matches!(format.name.as_str(), "orc" | "parquet") => declared.clone(),
        DataType::Array(item) => DataType::array(as_read(item, format)),
        DataType::Map(key, value) => DataType::Map(key.clone(), as_read(value, format).into()),
        DataType::Struct(fields) => {
            let field = |field: &Field| Field::new(field.name.to_lowercase(), as_read(&field.data_type, format));
            DataType::Struct(fields.iter().map(field).collect())
        }
        _ => declared.clone(),
    }
}

pub(super) fn no_local_time_zone_type(span: mr_syntax::Span) -> mr_core::Error {
    invalid("skep has no TIMESTAMP WITH LOCAL TIME ZONE", span)
        .with_help("use TIMESTAMP, with from_utc_timestamp and to_utc_timestamp")
}
