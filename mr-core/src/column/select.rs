//! Moving rows between columns.

use arrow_array::cast::AsArray;
use arrow_array::types::Decimal128Type;
use arrow_array::{Array, ArrowPrimitiveType, UInt32Array};
use arrow_buffer::{BooleanBuffer, NullBuffer};
use arrow_schema::DataType as ArrowType;

use super::{Bools, Column, ColumnExt, bools, floats, ints, list, structure, views, wides};
use crate::vector::bits;
use crate::{Layout, Result};

/// The row number that [`take_or_null`] turns into NULL.
pub const NO_ROW: u32 = u32::MAX;

/// Arrow's kernel does the same, but is slower on bits, and copies a string column's whole list of buffers.
pub fn take(column: &Column, rows: &[u32]) -> Column {
    take_with_nulls(column, rows, taken_nulls(column, rows))
}

pub fn take_or_null(column: &Column, rows: &[u32]) -> Column {
    if column.is_empty() {
        return arrow_array::new_null_array(column.data_type(), rows.len());
    }
    let present = NullBuffer::new(bits(rows, |row| row != NO_ROW));
    let rows: Vec<u32> = rows.iter().map(|&row| if row == NO_ROW { 0 } else { row }).collect();
    let nulls = NullBuffer::union(Some(&present), taken_nulls(column, &rows).as_ref());
    take_with_nulls(column, &rows, nulls.filter(|nulls| nulls.null_count() > 0))
}

fn taken_nulls(column: &Column, rows: &[u32]) -> Option<NullBuffer> {
    let nulls = column.nulls().filter(|nulls| nulls.null_count() > 0)?;
    Some(NullBuffer::new(take_bits(nulls.inner(), rows))).filter(|nulls| nulls.null_count() > 0)
}

fn take_with_nulls(column: &Column, rows: &[u32], nulls: Option<NullBuffer>) -> Column {
    match column.data_type() {
        ArrowType::Boolean => bools(take_bits(column.bools().values(), rows), nulls),
        ArrowType::Int64 => ints(gather(column.ints().values(), rows), nulls),
        ArrowType::Float64 => floats(gather(column.floats().values(), rows), nulls),
        ArrowType::BinaryView => views::take(column.bytes(), rows, nulls),
        wide if *wide == Decimal128Type::DATA_TYPE => wides(gather(column.wides().values(), rows), nulls),
        _ => {
            let rows = UInt32Array::new(rows.to_vec().into(), nulls);
            arrow_select::take::take(column, &rows, None).expect("every layout supports take")
        }
    }
}

pub(super) fn gather<T: Copy>(values: &[T], rows: &[u32]) -> Vec<T> {
    rows.iter().map(|&row| values[row as usize]).collect()
}

fn take_bits(source: &BooleanBuffer, rows: &[u32]) -> BooleanBuffer {
    if source.len() <= 4 * rows.len() && source.count_set_bits() == source.len() {
        return BooleanBuffer::new_set(rows.len());
    }
    let (bytes, offset) = (source.values(), source.offset());
    bits(rows, |row| bytes[(offset + row as usize) / 8] >> ((offset + row as usize) % 8) & 1 == 1)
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
