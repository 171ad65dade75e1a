//! Moving rows between columns, mostly through Arrow's kernels.

use arrow_array::cast::AsArray;
use arrow_array::{Array, UInt32Array};
use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::{Bools, Column, ColumnExt, list, structure, views};
use crate::{Layout, Result};

/// The row number that [`take_or_null`] turns into NULL.
pub const NO_ROW: u32 = u32::MAX;

pub(crate) fn take_indices(column: &Column, rows: &UInt32Array) -> Column {
    arrow_select::take::take(column, rows, None).expect("every layout supports take")
}

pub fn take(column: &Column, rows: &[u32]) -> Column {
    take_indices(column, &rows.to_vec().into())
}

pub fn take_or_null(column: &Column, rows: &[u32]) -> Column {
    if column.is_empty() {
        return arrow_array::new_null_array(column.data_type(), rows.len());
    }
    let present = NullBuffer::new(BooleanBuffer::collect_bool(rows.len(), |at| rows[at] != NO_ROW));
    let rows = rows.iter().map(|&row| if row == NO_ROW { 0 } else { row });
    take_indices(column, &UInt32Array::new(rows.collect(), (present.null_count() > 0).then_some(present)))
}

pub fn filter(column: &Column, keep: &BooleanBuffer) -> Column {
    arrow_select::filter::filter(column, &Bools::new(keep.clone(), None)).expect("every layout supports filter")
}

/// Joins at least one column end to end.
pub fn concat<'a>(columns: impl IntoIterator<Item = &'a Column>) -> Result<Column> {
    let arrays: Vec<&dyn Array> = columns.into_iter().map(AsRef::as_ref).collect();
    match arrays.iter().map(|array| array.as_binary_view_opt()).collect::<Option<Vec<_>>>() {
        Some(strings) if strings.len() > 1 => Ok(views::concat(&strings)),
        _ => Ok(arrow_select::concat::concat(&arrays)?),
    }
}

/// Picks `(column, row)` pairs.
pub fn interleave<'a>(columns: impl IntoIterator<Item = &'a Column>, picks: &[(usize, usize)]) -> Result<Column> {
    let arrays: Vec<&dyn Array> = columns.into_iter().map(AsRef::as_ref).collect();
    Ok(arrow_select::interleave::interleave(&arrays, picks)?)
}

/// The same values, with strings that hold no memory but their own.
pub fn compact(column: &Column) -> Column {
    match column.layout() {
        Layout::Bytes => views::compact(column.bytes()),
        Layout::List => {
            let lists = column.lists();
            let offsets = lists.offsets();
            let items = lists.values().slice(offsets[0] as usize, (offsets[lists.len()] - offsets[0]) as usize);
            list(arrow_buffer::OffsetBuffer::from_lengths(offsets.lengths()), compact(&items), lists.nulls().cloned())
        }
        Layout::Struct => structure(column.structs().columns().iter().map(compact).collect(), column.nulls().cloned()),
        _ => column.clone(),
    }
}

/// The bytes that the column's own rows take, which is what it holds once compact.
pub fn memory_size(column: &Column) -> usize {
    let rows = column.len();
    match column.layout() {
        Layout::Bool => rows / 4,
        Layout::Int | Layout::Float => rows * 8,
        Layout::Wide => rows * 16,
        Layout::Bytes => rows * 16 + column.bytes().total_buffer_bytes_used(),
        Layout::List => {
            let offsets = column.lists().offsets();
            let items = column.lists().values().slice(offsets[0] as usize, (offsets[rows] - offsets[0]) as usize);
            rows * 4 + memory_size(&items)
        }
        Layout::Struct => column.structs().columns().iter().map(memory_size).sum(),
    }
}
