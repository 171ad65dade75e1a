//! Comparing keys.

use std::cmp::Ordering;

use arrow_array::Array;
use arrow_buffer::{BooleanBuffer, NullBuffer};

use super::{Order, SortKey};
use crate::column::{Bytes, BytesBuilder, Column, ColumnExt, INLINE_BYTES};
use crate::vector::{gather_bits, widest};
use crate::{Batch, Layout};

/// A number that orders as Hive orders doubles: NaN above infinity, and the two zeros together.
#[inline(always)]
pub fn ordered_bits(value: f64) -> u64 {
    let bits = if value.is_nan() { f64::NAN.abs() } else { value + 0.0 }.to_bits();
    bits ^ (((bits as i64) >> 63) as u64 | 1 << 63)
}

/// Compares rows of one batch with rows of another. It looks at the columns' layouts once, so use it in loops.
pub struct Comparator<'a>(Vec<ColumnPair<'a>>);

struct ColumnPair<'a> {
    values: Values<'a>,
    nulls: [Option<&'a NullBuffer>; 2],
    order: Order,
}

enum Values<'a> {
    Int(&'a [i64], &'a [i64]),
    Float(&'a [f64], &'a [f64]),
    Wide(&'a [i128], &'a [i128]),
    Bytes(&'a Bytes, &'a Bytes),
    Other(&'a Column, &'a Column),
}

impl<'a> Comparator<'a> {
    /// The directions are those of `a_keys`.
    pub fn new(a: &'a Batch, a_keys: &[SortKey], b: &'a Batch, b_keys: &[SortKey]) -> Self {
        let pair = |(x, y): (&SortKey, &SortKey)| ColumnPair::new(a.column(x.column), b.column(y.column), x.order);
        Self(a_keys.iter().zip(b_keys).map(pair).collect())
    }

    #[inline]
    pub fn compare(&self, a_row: usize, b_row: usize) -> Ordering {
        self.compare_from(0, a_row, b_row)
    }

    #[inline]
    pub(super) fn compare_from(&self, first_key: usize, a_row: usize, b_row: usize) -> Ordering {
        for pair in &self.0[first_key..] {
            match pair.compare(a_row, b_row) {
                Ordering::Equal => {}
                decided => return decided,
            }
        }
        Ordering::Equal
    }
}

impl<'a> ColumnPair<'a> {
    fn new(a: &'a Column, b: &'a Column, order: Order) -> Self {
        let values = match a.layout() {
            Layout::Int => Values::Int(a.ints().values(), b.ints().values()),
            Layout::Float => Values::Float(a.floats().values(), b.floats().values()),
            Layout::Wide => Values::Wide(a.wides().values(), b.wides().values()),
            Layout::Bytes => Values::Bytes(a.bytes(), b.bytes()),
            Layout::Bool | Layout::List | Layout::Struct => Values::Other(a, b),
        };
        Self { values, nulls: [a.nulls(), b.nulls()], order }
    }

    #[inline(always)]
    fn compare(&self, i: usize, j: usize) -> Ordering {
        let a_null = self.nulls[0].is_some_and(|nulls| nulls.is_null(i));
        let b_null = self.nulls[1].is_some_and(|nulls| nulls.is_null(j));
        if a_null || b_null {
            return if self.order.nulls_first { b_null.cmp(&a_null) } else { a_null.cmp(&b_null) };
        }
        let ordering = match self.values {
            Values::Int(a, b) => a[i].cmp(&b[j]),
            Values::Float(a, b) => ordered_bits(a[i]).cmp(&ordered_bits(b[j])),
            Values::Wide(a, b) => a[i].cmp(&b[j]),
            Values::Bytes(a, b) => a.value(i).cmp(b.value(j)),
            Values::Other(a, b) => compare_other(a, i, b, j),
        };
        if self.order.descending { ordering.reverse() } else { ordering }
    }
}

fn compare_other(a: &Column, i: usize, b: &Column, j: usize) -> Ordering {
    let first_difference = |orderings: &mut dyn Iterator<Item = Ordering>| {
        std::iter::from_fn(|| orderings.next()).find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
    };
    match a.layout() {
        Layout::List => {
            let (a, b) = (a.lists().value(i), b.lists().value(j));
            first_difference(&mut (0..a.len().min(b.len())).map(|item| compare_values(&a, item, &b, item)))
                .then(a.len().cmp(&b.len()))
        }
        Layout::Struct => {
            let fields = a.structs().columns().iter().zip(b.structs().columns());
            first_difference(&mut fields.map(|(a, b)| compare_values(a, i, b, j)))
        }
        _ => a.bools().value(i).cmp(&b.bools().value(j)),
    }
}

/// Compares two values of one layout, with NULL first.
pub fn compare_values(a: &Column, i: usize, b: &Column, j: usize) -> Ordering {
    ColumnPair::new(a, b, Order::ASCENDING).compare(i, j)
}

/// Compares one pair of rows. For many, make a [`Comparator`].
pub fn compare_rows(a: &Batch, i: usize, a_keys: &[SortKey], b: &Batch, j: usize, b_keys: &[SortKey]) -> Ordering {
    let compare =
        |(x, y): (&SortKey, &SortKey)| ColumnPair::new(a.column(x.column), b.column(y.column), x.order).compare(i, j);
    a_keys.iter().zip(b_keys).map(compare).find(|ordering| ordering.is_ne()).unwrap_or(Ordering::Equal)
}

/// Binary search: how many of `0..rows` are `before`, given that those come first.
pub fn count_while(rows: usize, before: impl Fn(usize) -> bool) -> usize {
    let (mut low, mut high) = (0, rows);
    while low < high {
        let middle = low.midpoint(high);
        if before(middle) { low = middle + 1 } else { high = middle }
    }
    low
}

/// A string for each value, by [`encode_value`]. None of them is NULL.
pub fn encode_column(column: &Column) -> Column {
    let mut encoded = BytesBuilder::with_capacity(column.len());
    for row in 0..column.len() {
        encoded.push_with(|out| {
            encode_value(column, row, out);
            true
        });
    }
    encoded.finish()
}

/// Appends bytes that compare as [`compare_values`] does, and of which none is a prefix of another.
pub fn encode_value(column: &Column, row: usize, out: &mut Vec<u8>) {
    out.push(column.is_valid(row).into());
    if column.is_null(row) {
        return;
    }
    match column.layout() {
        Layout::Bool => out.push(column.bools().value(row).into()),
        Layout::Int => out.extend((column.ints().value(row) ^ i64::MIN).to_be_bytes()),
        Layout::Float => out.extend(ordered_bits(column.floats().value(row)).to_be_bytes()),
        Layout::Wide => out.extend((column.wides().value(row) ^ i128::MIN).to_be_bytes()),
        Layout::Bytes => {
            for &byte in column.bytes().value(row) {
                out.push(byte);
                if byte == 0 {
                    out.push(1);
                }
            }
            out.extend([0, 0]);
        }
        Layout::List => {
            let lists = column.lists();
            for item in lists.offsets()[row]..lists.offsets()[row + 1] {
                out.push(1);
                encode_value(lists.values(), item as usize, out);
            }
            out.push(0);
        }
        Layout::Struct => column.structs().columns().iter().for_each(|field| encode_value(field, row, out)),
    }
}

/// The first row, and each row whose key differs from that of the row before it.
pub fn group_starts(keys: &[Column], rows: usize) -> BooleanBuffer {
    let mut starts = BooleanBuffer::new((0..rows.div_ceil(64)).map(|word| u64::from(word == 0)).collect(), 0, rows);
    for key in keys {
        let differs = match key.layout() {
            Layout::Int => slice_changes(key.ints().values(), |a, b| a != b),
            Layout::Float => slice_changes(key.floats().values(), |a, b| ordered_bits(a) != ordered_bits(b)),
            Layout::Wide => slice_changes(key.wides().values(), |a, b| a != b),
            Layout::Bytes => {
                let (strings, views) = (key.bytes(), key.bytes().views());
                changes(rows, |a, b| {
                    let is_decided = views[a] as u64 != views[b] as u64 || views[a] as u32 as usize <= INLINE_BYTES;
                    if is_decided { views[a] != views[b] } else { strings.value(a) != strings.value(b) }
                })
            }
            _ => changes(rows, |a, b| compare_values(key, a, key, b).is_ne()),
        };
        let differs = match key.nulls().filter(|nulls| nulls.null_count() > 0) {
            Some(nulls) => &(&differs & nulls.inner()) | &changes(rows, |a, b| nulls.is_valid(a) != nulls.is_valid(b)),
            None => differs,
        };
        starts = &starts | &differs;
    }
    starts
}

#[inline(always)]
fn changes(rows: usize, differ: impl Fn(usize, usize) -> bool) -> BooleanBuffer {
    BooleanBuffer::collect_bool(rows, |row| row == 0 || differ(row - 1, row))
}

fn slice_changes<T: Copy>(values: &[T], differ: impl Fn(T, T) -> bool) -> BooleanBuffer {
    let mut flags = vec![1; values.len().next_multiple_of(64)];
    widest(|| {
        for ((flag, &before), &value) in flags.iter_mut().skip(1).zip(values).zip(values.get(1..).unwrap_or_default()) {
            *flag = u8::from(differ(before, value));
        }
    });
    BooleanBuffer::new(flags.as_chunks().0.iter().map(gather_bits).collect(), 0, values.len())
}
