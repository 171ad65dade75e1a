//! Parquet's schemas, read and written.
//!
//! A file's schema is restated before the library sees it. Every old layout of a list, and every map, becomes the
//! standard list with the same levels. Primitives lose the annotations that would make the library reject or narrow a
//! value: a string becomes plain bytes, and an INT96, which overflows Arrow's timestamps, twelve of them.

use std::sync::Arc;

use arrow_schema::{DataType as ArrowType, Field as ArrowField};
use mr_core::{DataType, Error, Result};
use parquet::basic::{ConvertedType, LogicalType, Repetition, TimeUnit, Type as Physical};
use parquet::errors::Result as ParquetResult;
use parquet::schema::types::{Type, TypePtr};

use crate::columnar::{Encoding, MAX_NESTING, Stored, corrupt};

/// One field, as it is given to the library, as the library is to decode it, and as skep then takes it.
pub struct Shape {
    pub parquet: TypePtr,
    pub arrow: ArrowField,
    pub stored: Stored,
    pub leaves: usize,
}

pub fn shape_of(field: &Type, depth: usize) -> Result<Shape> {
    let info = field.get_basic_info();
    match if info.has_repetition() { info.repetition() } else { Repetition::OPTIONAL } {
        Repetition::REPEATED => list(field.name(), Repetition::REQUIRED, value(field, Repetition::REQUIRED, depth)?),
        repetition => value(field, repetition, depth),
    }
}

fn value(field: &Type, repetition: Repetition, depth: usize) -> Result<Shape> {
    if depth > MAX_NESTING {
        return Err(Error::data(format!("its types are nested more than {MAX_NESTING} deep")));
    } else if field.is_primitive() {
        return primitive(field, repetition);
    }
    let is_repeated = |child: &Type| {
        child.get_basic_info().has_repetition() && child.get_basic_info().repetition() == Repetition::REPEATED
    };
    let item = match (field.get_basic_info().converted_type(), field.get_fields()) {
        (ConvertedType::LIST, [repeated]) if is_repeated(repeated) && is_item_itself(repeated, field.name()) => {
            value(repeated, Repetition::REQUIRED, depth + 1)?
        }
        (ConvertedType::LIST, [repeated]) if is_repeated(repeated) => shape_of(&repeated.get_fields()[0], depth + 1)?,
        (ConvertedType::MAP | ConvertedType::MAP_KEY_VALUE, [pairs]) if is_repeated(pairs) && pairs.is_group() => {
            structure(pairs, Repetition::REQUIRED, depth + 1)?
        }
        _ => return structure(field, repetition, depth),
    };
    list(field.name(), repetition, item)
}

/// Whether a list's repeated field is its item, as Avro and Thrift wrote lists, or only wraps it.
fn is_item_itself(repeated: &Type, list_name: &str) -> bool {
    repeated.is_primitive()
        || repeated.get_fields().len() != 1
        || repeated.name() == "array"
        || repeated.name().strip_suffix("_tuple") == Some(list_name)
}

fn list(name: &str, repetition: Repetition, item: Shape) -> Result<Shape> {
    let repeated = group("list", Repetition::REPEATED, None, vec![item.parquet]).map_err(corrupt)?;
    Ok(Shape {
        parquet: group(name, repetition, Some(LogicalType::List), vec![repeated]).map_err(corrupt)?,
        arrow: ArrowField::new_list(name, item.arrow, true),
        stored: Stored::List(item.stored.into()),
        leaves: item.leaves,
    })
}

fn structure(field: &Type, repetition: Repetition, depth: usize) -> Result<Shape> {
    let shapes = field.get_fields().iter().map(|child| shape_of(child, depth + 1)).collect::<Result<Vec<_>>>()?;
    let children = shapes.iter().map(|shape| shape.parquet.clone()).collect();
    let arrow: Vec<_> = shapes.iter().map(|shape| shape.arrow.clone()).collect();
    Ok(Shape {
        parquet: group(field.name(), repetition, None, children).map_err(corrupt)?,
        arrow: ArrowField::new_struct(field.name(), arrow, true),
        leaves: shapes.iter().map(|shape| shape.leaves).sum(),
        stored: match shapes.iter().any(|shape| shape.leaves == 0) || shapes.is_empty() {
            true => Stored::Unsupported("struct<>".into()),
            false => {
                Stored::Struct(shapes.into_iter().map(|shape| (shape.arrow.name().clone(), shape.stored)).collect())
            }
        },
    })
}

fn primitive(field: &Type, repetition: Repetition) -> Result<Shape> {
    let stored = meaning(field);
    let (physical, length) = match field {
        Type::PrimitiveType { physical_type: Physical::INT96, .. } => (Physical::FIXED_LEN_BYTE_ARRAY, 12),
        Type::PrimitiveType { physical_type, type_length, .. } => (*physical_type, *type_length),
        Type::GroupType { .. } => return Err(Error::internal("a group was taken for a primitive")),
    };
    let mut parquet =
        Type::primitive_type_builder(field.name(), physical).with_repetition(repetition).with_length(length);
    match &stored {
        Stored::Primitive(Encoding::Plain, DataType::Decimal { precision, scale }) => {
            parquet = parquet.with_converted_type(ConvertedType::DECIMAL);
            parquet = parquet.with_precision((*precision).into()).with_scale((*scale).into());
        }
        Stored::Primitive(_, DataType::Float) if physical != Physical::FLOAT => {
            parquet = parquet.with_logical_type(Some(LogicalType::Float16));
        }
        _ => {}
    }
    // A hint that does not suit the type is ignored, so this one only affects strings.
    let arrow = ArrowField::new(field.name(), ArrowType::BinaryView, true);
    Ok(Shape { parquet: parquet.build().map_err(corrupt)?.into(), arrow, stored, leaves: 1 })
}

fn meaning(field: &Type) -> Stored {
    use ConvertedType as C;
    let plain = |data_type| Stored::Primitive(Encoding::Plain, data_type);
    let ticks = |nanos, is_instant| Stored::Primitive(Encoding::Ticks { nanos, is_instant }, DataType::Timestamp);
    let info = field.get_basic_info();
    match (field.get_physical_type(), info.logical_type_ref(), info.converted_type()) {
        (_, Some(LogicalType::Unknown), _) => plain(DataType::Void),
        (_, Some(LogicalType::Float16), _) => plain(DataType::Float),
        (Physical::INT64, Some(LogicalType::Timestamp(time)), _) => match time.unit {
            TimeUnit::MILLIS => ticks(1_000_000, time.is_adjusted_to_u_t_c),
            TimeUnit::MICROS => ticks(1_000, time.is_adjusted_to_u_t_c),
            TimeUnit::NANOS => ticks(1, time.is_adjusted_to_u_t_c),
        },
        (Physical::INT64, _, C::TIMESTAMP_MILLIS) => ticks(1_000_000, true),
        (Physical::INT64, _, C::TIMESTAMP_MICROS) => ticks(1_000, true),
        (_, _, C::DECIMAL) => match (field.get_precision(), field.get_scale()) {
            _ if matches!(field, Type::PrimitiveType { type_length: 17.., .. }) => {
                Stored::Unsupported("decimal of more than 16 bytes".into())
            }
            (precision @ 1..=38, scale @ 0..=38) => {
                plain(DataType::Decimal { precision: precision as u8, scale: scale as u8 })
            }
            (precision, scale) => Stored::Unsupported(format!("decimal({precision},{scale})")),
        },
        (Physical::INT32, _, C::DATE) => Stored::Primitive(Encoding::Days, DataType::Date),
        (Physical::INT32, _, C::UINT_32) => Stored::Primitive(Encoding::Unsigned, DataType::BigInt),
        (Physical::INT64, _, C::UINT_64) => {
            Stored::Primitive(Encoding::Unsigned, DataType::Decimal { precision: 20, scale: 0 })
        }
        (Physical::INT96, ..) => Stored::Primitive(Encoding::Int96, DataType::Timestamp),
        (Physical::BOOLEAN, ..) => plain(DataType::Boolean),
        (Physical::INT32, ..) => plain(DataType::Int),
        (Physical::INT64, ..) => plain(DataType::BigInt),
        (Physical::FLOAT, ..) => plain(DataType::Float),
        (Physical::DOUBLE, ..) => plain(DataType::Double),
        (Physical::BYTE_ARRAY | Physical::FIXED_LEN_BYTE_ARRAY, ..) => plain(DataType::String),
    }
}

fn group(
    name: &str,
    repetition: Repetition,
    kind: Option<LogicalType>,
    fields: Vec<TypePtr>,
) -> ParquetResult<TypePtr> {
    let builder = Type::group_type_builder(name).with_repetition(repetition);
    builder.with_logical_type(kind).with_fields(fields).build().map(Arc::new)
}

/// The bytes that hold any decimal of so many digits, with its sign.
pub fn decimal_bytes(precision: u8) -> usize {
    let bits = mr_core::text::POWERS_OF_TEN[usize::from(precision)].ilog2() + 2;
    bits.div_ceil(8) as usize
}

/// The type that Hive writes, and the only one it reads: INT96 for timestamps and fixed bytes for decimals.
pub fn written_type(name: &str, data_type: &DataType, repetition: Repetition) -> ParquetResult<TypePtr> {
    let optional = |name, data_type| written_type(name, data_type, Repetition::OPTIONAL);
    let primitive = |physical, kind| Type::primitive_type_builder(name, physical).with_logical_type(kind);
    let builder = match data_type {
        DataType::Array(item) => {
            let repeated = group("list", Repetition::REPEATED, None, vec![optional("element", item)?])?;
            return group(name, repetition, Some(LogicalType::List), vec![repeated]);
        }
        DataType::Map(key, value) => {
            let pair = vec![written_type("key", key, Repetition::REQUIRED)?, optional("value", value)?];
            let repeated = group("key_value", Repetition::REPEATED, None, pair)?;
            return group(name, repetition, Some(LogicalType::Map), vec![repeated]);
        }
        DataType::Struct(fields) => {
            let fields = fields.iter().map(|field| optional(&field.name, &field.data_type));
            return group(name, repetition, None, fields.collect::<ParquetResult<_>>()?);
        }
        DataType::Decimal { precision, scale } => {
            let (bytes, precision, scale) =
                (decimal_bytes(*precision) as i32, i32::from(*precision), i32::from(*scale));
            let builder = primitive(Physical::FIXED_LEN_BYTE_ARRAY, Some(LogicalType::decimal(scale, precision)));
            builder.with_length(bytes).with_precision(precision).with_scale(scale)
        }
        DataType::Boolean => primitive(Physical::BOOLEAN, None),
        DataType::TinyInt => primitive(Physical::INT32, Some(LogicalType::integer(8, true))),
        DataType::SmallInt => primitive(Physical::INT32, Some(LogicalType::integer(16, true))),
        DataType::Int => primitive(Physical::INT32, None),
        DataType::BigInt => primitive(Physical::INT64, None),
        DataType::Float => primitive(Physical::FLOAT, None),
        DataType::Double => primitive(Physical::DOUBLE, None),
        DataType::Date => primitive(Physical::INT32, Some(LogicalType::Date)),
        DataType::Timestamp => primitive(Physical::INT96, None),
        _ => primitive(Physical::BYTE_ARRAY, data_type.is_text().then_some(LogicalType::String)),
    };
    builder.with_repetition(repetition).build().map(Arc::new)
}
