//! The arrays, maps and structs that delimited text gives back as others.
//!
//! It has no brackets, so a lone part is written just as the whole would be, and any part may spell NULL.

use arrow_array::Array;
use mr_core::column::{self, BooleanBuffer, lists};
use mr_core::{Column, ColumnExt, DataType, Layout};

use super::assign::among_valid;
use crate::declare::{Args, Registry};

pub(super) fn declare(registry: &mut Registry) {
    let description = "Whether a nested value reads back as another from text in which this string reads as NULL.";
    registry
        .add(&["changes_in_text"], "changes_in_text(a, string)", description)
        .hidden()
        .sees_nulls()
        .resolve(|call| {
            call.arity(2..=2)?;
            call.returns(DataType::Boolean)
        })
        .prepare(|call| {
            let data_type = call.args[0].data_type.clone();
            let null = call.args[1].as_literal().and_then(|null| null.as_bytes()).map(<[u8]>::to_vec);
            Ok(Box::new(move |args: &Args| {
                Ok(column::bools(changes(&args.column(0), &data_type, null.as_deref()), None))
            }))
        });
}

fn changes(values: &Column, data_type: &DataType, null: Option<&[u8]>) -> BooleanBuffer {
    let rows = match (data_type, data_type.item()) {
        (DataType::Struct(fields), _) => {
            let parts = values.structs().columns();
            let lone_nulls = BooleanBuffer::collect_bool(values.len(), |row| parts.len() == 1 && parts[0].is_null(row));
            let each = parts.iter().zip(fields.iter()).map(|(part, field)| changes(part, &field.data_type, null));
            each.fold(lone_nulls, |all, rows| &all | &rows)
        }
        (_, Some(item_type)) => {
            let trimmed = lists::trimmed(values);
            let items = trimmed.lists().values();
            let changed = changes(items, &item_type, null);
            let rows = lists::ranges(&trimmed).map(|mut range| match range.len() {
                0 => null == Some(b""),
                1 if is_blank(items, range.start) => true,
                _ => range.any(|item| changed.value(item)),
            });
            rows.collect()
        }
        _ if data_type.is_text() && null.is_some() => {
            BooleanBuffer::collect_bool(values.len(), |row| Some(values.bytes().value(row)) == null)
        }
        _ => BooleanBuffer::new_unset(values.len()),
    };
    among_valid(rows, values)
}

/// Whether the value is written as nothing, or as NULL.
fn is_blank(values: &Column, row: usize) -> bool {
    values.is_null(row)
        || match values.layout() {
            Layout::Bytes => values.bytes().value(row).is_empty(),
            Layout::List => values.lists().value_length(row) == 0,
            Layout::Struct => matches!(values.structs().columns(), [only] if is_blank(only, row)),
            _ => false,
        }
}
