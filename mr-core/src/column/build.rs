//! Making columns.

use std::sync::Arc;

use arrow_array::Array;
use arrow_buffer::{BooleanBuffer, NullBuffer, OffsetBuffer};
use arrow_schema::Field as ArrowField;

use super::{Bools, Bytes, Column, ColumnExt, Floats, Ints, Lists, Structs, Wides, take, views};
use crate::{DataType, Layout, Value};

pub fn bools(values: BooleanBuffer, nulls: Option<NullBuffer>) -> Column {
    Arc::new(Bools::new(values, nulls))
}

pub fn ints(values: Vec<i64>, nulls: Option<NullBuffer>) -> Column {
    Arc::new(Ints::new(values.into(), nulls))
}

pub fn floats(values: Vec<f64>, nulls: Option<NullBuffer>) -> Column {
    Arc::new(Floats::new(values.into(), nulls))
}

/// Arrow's own precision and scale stay at their defaults and mean nothing.
pub fn wides(values: Vec<i128>, nulls: Option<NullBuffer>) -> Column {
    Arc::new(Wides::new(values.into(), nulls))
}

/// An ARRAY or MAP column, whose row `n` is `items[offsets[n]..offsets[n + 1]]`.
pub fn list(offsets: OffsetBuffer<i32>, items: Column, nulls: Option<NullBuffer>) -> Column {
    let field = ArrowField::new_list_field(items.data_type().clone(), true);
    Arc::new(Lists::new(field.into(), offsets, items, nulls))
}

/// A STRUCT column of at least one field. The fields' names live in the [`DataType`] alone.
pub fn structure(fields: Vec<Column>, nulls: Option<NullBuffer>) -> Column {
    let unnamed = fields.iter().map(|field| ArrowField::new("", field.data_type().clone(), true)).collect();
    Arc::new(Structs::new(unnamed, fields, nulls))
}

pub fn nulls(data_type: &DataType, rows: usize) -> Column {
    arrow_array::new_null_array(from_values(&[], data_type).data_type(), rows)
}

/// Marks the rows in which any of the columns is NULL, if there are such rows.
pub fn any_null<'a>(columns: impl IntoIterator<Item = &'a Column>) -> Option<NullBuffer> {
    let all = columns.into_iter().fold(None, |nulls, column| NullBuffer::union(nulls.as_ref(), column.nulls()));
    all.filter(|all| all.null_count() > 0)
}

/// `column`, with the rows that `more` marks as NULL made NULL too.
pub fn with_nulls(column: &Column, more: Option<&NullBuffer>) -> Column {
    if more.is_none_or(|more| more.null_count() == 0) {
        return column.clone();
    }
    let nulls = NullBuffer::union(column.nulls(), more);
    match column.layout() {
        Layout::Bool => bools(column.bools().values().clone(), nulls),
        Layout::Int => Arc::new(Ints::new(column.ints().values().clone(), nulls)),
        Layout::Float => Arc::new(Floats::new(column.floats().values().clone(), nulls)),
        Layout::Wide => Arc::new(Wides::new(column.wides().values().clone(), nulls)),
        Layout::Bytes => views::replace_nulls(column.bytes(), nulls),
        Layout::List => list(column.lists().offsets().clone(), column.lists().values().clone(), nulls),
        Layout::Struct => structure(column.structs().columns().to_vec(), nulls),
    }
}

pub fn repeat(value: &Value, data_type: &DataType, rows: usize) -> Column {
    match value {
        Value::Null => nulls(data_type, rows),
        Value::Int(value) => ints(vec![*value; rows], None),
        Value::Float(value) => floats(vec![*value; rows], None),
        Value::Wide(value) => wides(vec![*value; rows], None),
        _ => take(&from_values(std::slice::from_ref(value), data_type), &vec![0; rows]),
    }
}

/// A column of constants, which have the layout of `data_type`.
pub fn from_values(values: &[Value], data_type: &DataType) -> Column {
    let nulls = || Some(NullBuffer::from_iter(values.iter().map(|value| !value.is_null())));
    match data_type {
        DataType::Struct(fields) => {
            let field_column = |(position, field): (usize, &crate::Field)| {
                let pick = |value: &Value| value.as_struct().map_or(Value::Null, |fields| fields[position].clone());
                from_values(&values.iter().map(pick).collect::<Vec<_>>(), &field.data_type)
            };
            structure(fields.iter().enumerate().map(field_column).collect(), nulls())
        }
        _ if let Some(item) = data_type.item() => {
            let lists = values.iter().map(|value| value.as_list().unwrap_or_default());
            let items: Vec<_> = lists.clone().flatten().cloned().collect();
            list(OffsetBuffer::from_lengths(lists.map(<[Value]>::len)), from_values(&items, &item), nulls())
        }
        _ => match data_type.layout() {
            Layout::Bool => Arc::new(values.iter().map(Value::as_bool).collect::<Bools>()),
            Layout::Int => Arc::new(values.iter().map(Value::as_int).collect::<Ints>()),
            Layout::Float => Arc::new(values.iter().map(Value::as_float).collect::<Floats>()),
            Layout::Wide => Arc::new(values.iter().map(Value::as_wide).collect::<Wides>()),
            _ => Arc::new(values.iter().map(Value::as_bytes).collect::<Bytes>()),
        },
    }
}
