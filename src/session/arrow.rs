//! Results as other Arrow programs expect them: with a type of Arrow's own for each of Hive's, in place of the few
//! layouts that skep computes in.

use std::sync::Arc;

use arrow_array::types::{
    Date32Type, Float32Type, Int8Type, Int16Type, Int32Type, IntervalMonthDayNano, IntervalMonthDayNanoType,
    IntervalYearMonthType, TimestampMicrosecondType,
};
use arrow_array::{
    Array, ArrayRef, BinaryArray, ListArray, MapArray, NullArray, RecordBatch, RecordBatchOptions, StringArray,
    StructArray,
};
use arrow_schema::{Field, Fields, Schema};
use mr_core::column::with_width;
use mr_core::text::{NANOS_PER_DAY, quote_for_message};
use mr_core::{Batch, Column, ColumnExt, DataType, Error, Layout, Result};

use super::Heading;

pub(super) fn record_batch(heading: &Heading, rows: &Batch) -> Result<RecordBatch> {
    let (fields, columns) = named(heading.names.iter().zip(&heading.types), rows.columns())?;
    let options = RecordBatchOptions::new().with_row_count(Some(rows.rows()));
    Ok(RecordBatch::try_new_with_options(Arc::new(Schema::new(fields)), columns, &options)?)
}

fn named<'a>(
    fields: impl Iterator<Item = (&'a String, &'a DataType)>,
    columns: &[Column],
) -> Result<(Fields, Vec<ArrayRef>)> {
    let converted = fields.zip(columns).map(|((name, data_type), column)| {
        let array = convert(column, data_type).map_err(|error| error.context(format_args!("column {name}")))?;
        Ok((Field::new(name, array.data_type().clone(), true), array))
    });
    let (fields, arrays): (Vec<_>, _) = converted.collect::<Result<_>>()?;
    Ok((fields.into(), arrays))
}

fn convert(column: &Column, data_type: &DataType) -> Result<ArrayRef> {
    let nulls = column.nulls().cloned();
    Ok(match data_type {
        DataType::Void => Arc::new(NullArray::new(column.len())),
        DataType::Boolean | DataType::BigInt | DataType::Double => column.clone(),
        DataType::TinyInt => Arc::new(column.ints().unary::<_, Int8Type>(|value| value as i8)),
        DataType::SmallInt => Arc::new(column.ints().unary::<_, Int16Type>(|value| value as i16)),
        DataType::Int => Arc::new(column.ints().unary::<_, Int32Type>(|value| value as i32)),
        DataType::Float => Arc::new(column.floats().unary::<_, Float32Type>(|value| value as f32)),
        DataType::Decimal { precision, scale } => Arc::new(
            with_width(column, Layout::Wide).wides().clone().with_precision_and_scale(*precision, *scale as i8)?,
        ),
        DataType::String | DataType::Char(_) | DataType::Varchar(_) => {
            let values = column.bytes().iter().map(|value| value.map(utf8).transpose());
            Arc::new(values.collect::<Result<StringArray>>()?)
        }
        DataType::Binary => Arc::new(column.bytes().iter().collect::<BinaryArray>()),
        DataType::Date => Arc::new(column.ints().unary::<_, Date32Type>(|days| days as i32)),
        DataType::Timestamp => {
            Arc::new(column.wides().unary::<_, TimestampMicrosecondType>(|nanos| nanos.div_euclid(1000) as i64))
        }
        DataType::IntervalYearMonth => {
            Arc::new(column.ints().unary::<_, IntervalYearMonthType>(|months| months as i32))
        }
        DataType::IntervalDayTime => Arc::new(column.wides().unary::<_, IntervalMonthDayNanoType>(|nanos| {
            IntervalMonthDayNano::new(0, (nanos / NANOS_PER_DAY) as i32, (nanos % NANOS_PER_DAY) as i64)
        })),
        DataType::Array(item) => {
            let items = convert(column.lists().values(), item)?;
            let field = Field::new_list_field(items.data_type().clone(), true);
            Arc::new(ListArray::try_new(field.into(), column.lists().offsets().clone(), items, nulls)?)
        }
        DataType::Map(key, value) => {
            let entries = column.lists().values().structs();
            let (keys, values) = (convert(entries.column(0), key)?, convert(entries.column(1), value)?);
            if keys.logical_null_count() > 0 {
                return Err(Error::data("an Arrow map cannot hold a NULL key"));
            }
            let fields = vec![
                Field::new("key", keys.data_type().clone(), false),
                Field::new("value", values.data_type().clone(), true),
            ];
            let entries = StructArray::try_new(fields.into(), vec![keys, values], None)?;
            let field = Field::new("entries", entries.data_type().clone(), false);
            Arc::new(MapArray::try_new(field.into(), column.lists().offsets().clone(), entries, nulls, false)?)
        }
        DataType::Struct(fields) => {
            let fields = fields.iter().map(|field| (&field.name, &field.data_type));
            let (fields, arrays) = named(fields, column.structs().columns())?;
            Arc::new(StructArray::try_new(fields, arrays, nulls)?)
        }
    })
}

fn utf8(value: &[u8]) -> Result<&str> {
    str::from_utf8(value)
        .map_err(|_| Error::data(format!("{} is not UTF-8", quote_for_message(value))).with_help("cast it to BINARY"))
}
