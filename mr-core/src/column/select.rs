//! Moving rows between columns.

use arrow_array::types::Decimal128Type;
use arrow_array::{Array, ArrowPrimitiveType, UInt32Array};
use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, NullBuffer, NullBufferBuilder};
use arrow_schema::DataType as ArrowType;

use super::{Bools, Column, ColumnExt, bools, floats, ints, list, structure, views, wides};
use crate::vector::{bits, prefetch_later};
use crate::{Layout, Result};

/// The row number that [`take_or_null`] turns into NULL.
pub const NO_ROW: u32 = u32::MAX;

/// A loop as short as a gather overlaps its misses well enough while they are served by the L3 cache.
const UNPREFETCHED_BYTES: usize = 4 << 20;

/// Arrow's kernel does the same, but is slower on bits, and copies a string column's whole list of buffers.
pub fn take(column: &Column, rows: &[u32]) -> Column {
    take_on(1, column, rows)
}

/// [`take`] on several threads, but for nested values.
pub fn take_on(threads: usize, column: &Column, rows: &[u32]) -> Column {
    take_with_nulls(column, rows, taken_nulls(column, rows, threads), threads)
}

pub fn take_or_null(column: &Column, rows: &[u32]) -> Column {
    if column.is_empty() {
        return arrow_array::new_null_array(column.data_type(), rows.len());
    }
    let present = NullBuffer::new(bits(rows, |row| row != NO_ROW));
    let rows: Vec<u32> = rows.iter().map(|&row| if row == NO_ROW { 0 } else { row }).collect();
    let nulls = NullBuffer::union(Some(&present), taken_nulls(column, &rows, 1).as_ref());
    take_with_nulls(column, &rows, nulls.filter(|nulls| nulls.null_count() > 0), 1)
}

fn taken_nulls(column: &Column, rows: &[u32], threads: usize) -> Option<NullBuffer> {
    let nulls = column.nulls().filter(|nulls| nulls.null_count() > 0)?;
    Some(NullBuffer::new(take_bits_on(threads, nulls.inner(), rows))).filter(|nulls| nulls.null_count() > 0)
}

fn take_with_nulls(column: &Column, rows: &[u32], nulls: Option<NullBuffer>, threads: usize) -> Column {
    match column.data_type() {
        ArrowType::Boolean => bools(take_bits_on(threads, column.bools().values(), rows), nulls),
        ArrowType::Int64 => ints(gather(column.ints().values(), rows, threads), nulls),
        ArrowType::Float64 => floats(gather(column.floats().values(), rows, threads), nulls),
        ArrowType::BinaryView => views::take(column.bytes(), rows, nulls, threads),
        wide if *wide == Decimal128Type::DATA_TYPE => wides(gather(column.wides().values(), rows, threads), nulls),
        _ => {
            let rows = UInt32Array::new(rows.to_vec().into(), nulls);
            arrow_select::take::take(column, &rows, None).expect("every layout supports take")
        }
    }
}

pub(super) fn gather<T: Copy + Default + Send + Sync>(values: &[T], rows: &[u32], threads: usize) -> Vec<T> {
    if threads == 1 && size_of_val(values) <= UNPREFETCHED_BYTES {
        return rows.iter().map(|&row| values[row as usize]).collect();
    }
    let value = |at: usize| {
        prefetch_later(values, rows, at);
        values[rows[at] as usize]
    };
    match threads {
        1 => (0..rows.len()).map(value).collect(),
        _ => mr_threads::filled(rows.len(), threads, |first, share| {
            share.iter_mut().zip(first..).for_each(|(target, at)| *target = value(at));
        }),
    }
}

fn take_bits_on(threads: usize, source: &BooleanBuffer, rows: &[u32]) -> BooleanBuffer {
    if threads == 1 {
        return take_bits(source, rows);
    }
    let shares = mr_threads::each(rows.chunks(mr_threads::share(rows.len(), threads)), |rows| take_bits(source, rows));
    let mut taken = BooleanBufferBuilder::new(rows.len());
    shares.iter().for_each(|share| taken.append_buffer(share));
    taken.finish()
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
    concat_on(1, &Vec::from_iter(columns))
}

/// [`concat`] on several threads, but for booleans and nested values.
pub fn concat_on(threads: usize, columns: &[&Column]) -> Result<Column> {
    fn joined<T: Copy + Default + Send + Sync>(
        columns: &[&Column],
        threads: usize,
        values: fn(&Column) -> &[T],
    ) -> Vec<T> {
        mr_threads::joined(&Vec::from_iter(columns.iter().map(|column| values(column))), threads, |_, value| value)
    }
    let nulls = || {
        let mut nulls = NullBufferBuilder::new(columns.iter().map(|column| column.len()).sum());
        for column in columns {
            match column.nulls() {
                Some(own) => nulls.append_buffer(own),
                None => nulls.append_n_non_nulls(column.len()),
            }
        }
        nulls.finish()
    };
    Ok(match columns.get(1).map(|column| column.data_type()) {
        Some(ArrowType::Int64) => ints(joined(columns, threads, |column| column.ints().values()), nulls()),
        Some(ArrowType::Float64) => floats(joined(columns, threads, |column| column.floats().values()), nulls()),
        Some(wide) if *wide == Decimal128Type::DATA_TYPE => {
            wides(joined(columns, threads, |column| column.wides().values()), nulls())
        }
        Some(ArrowType::BinaryView) => {
            views::concat(&Vec::from_iter(columns.iter().map(|column| column.bytes())), nulls(), threads)
        }
        _ => arrow_select::concat::concat(&Vec::from_iter(columns.iter().map(|column| column.as_ref())))?,
    })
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

#[cfg(test)]
mod tests {
    use super::*;
    use crate::column::from_values;
    use crate::{DataType, Value};

    #[test]
    fn threads_move_the_same_rows_as_arrow() {
        let mut random = fastrand::Rng::with_seed(1);
        let values = [
            (DataType::BigInt, Value::Int as fn(i64) -> Value),
            (DataType::Boolean, |number| Value::Bool(number % 2 == 0)),
            (DataType::Double, |number| Value::Float(number as f64)),
            (DataType::Timestamp, |number| Value::Wide(number.into())),
            (DataType::String, |number| "ab".repeat(number as usize).as_str().into()),
        ];
        for (threads, (data_type, value)) in (1..5).flat_map(|threads| values.iter().map(move |it| (threads, it))) {
            let pieces = [0, 70, 1, 130].map(|rows| {
                let values =
                    (0..rows).map(|_| if random.u8(..5) == 0 { Value::Null } else { value(random.i64(0..20)) });
                from_values(&Vec::from_iter(values), data_type)
            });
            let joined = concat_on(threads, &pieces.each_ref()).unwrap();
            assert_eq!(&joined, &arrow_select::concat::concat(&pieces.each_ref().map(AsRef::as_ref)).unwrap());
            let rows = Vec::from_iter((0..300).map(|_| random.u32(..201)));
            let plain = arrow_select::take::take(&joined, &UInt32Array::from(rows.clone()), None).unwrap();
            assert_eq!(&take_on(threads, &joined, &rows), &plain);
        }
    }
}
