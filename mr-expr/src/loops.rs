//! The loops of the hot kernels: arithmetic, comparisons and casts.
//!
//! They compute every slot, NULL or not, so they have no branches for the compiler to keep. A closure must therefore
//! accept any value. Each use is compiled for each mix of constants and columns; [`crate::rows!`] is for the rest.

use arrow_array::Array;
use mr_core::column::{BooleanBuffer, Buffer, BytesBuilder, NullBuffer};
pub use mr_core::column::{Native, Unscaled};
use mr_core::vector::{gather_bits, widest};
use mr_core::{Column, ColumnExt};

use crate::declare::Operand;
use crate::declare::rows::LostRows;

pub fn map<A: Native, R: Native>(column: &Column, change: impl Fn(A) -> R) -> Column {
    R::column(A::values(column).iter().map(|&value| change(value)).collect(), column.nulls().cloned())
}

pub fn map_or_null<A: Native, R: Native>(column: &Column, mut change: impl FnMut(A) -> Option<R>) -> Column {
    let values = A::values(column);
    generate_or_null(values.len(), column.nulls(), |row| change(values[row]))
}

pub fn parse_or_null<R: Native>(column: &Column, mut parse: impl FnMut(&[u8]) -> Option<R>) -> Column {
    let strings = column.bytes();
    generate_or_null(strings.len(), column.nulls(), |row| parse(strings.value(row)))
}

fn generate_or_null<R: Native>(
    rows: usize,
    nulls: Option<&NullBuffer>,
    mut value: impl FnMut(usize) -> Option<R>,
) -> Column {
    let mut lost = LostRows::new(rows);
    let values = (0..rows).map(|row| value(row).unwrap_or_else(|| lost.add(row))).collect();
    R::column(values, lost.and(nulls))
}

/// The text that `write` appends for each value. Unlike the other loops, this one skips NULLs.
pub fn print<A: Native>(column: &Column, write: impl Fn(A, &mut Vec<u8>)) -> Column {
    let (mut strings, nulls) = (BytesBuilder::with_capacity(column.len()), column.nulls());
    for (row, &value) in A::values(column).iter().enumerate() {
        strings.push_with(|out| nulls.is_none_or(|nulls| nulls.is_valid(row)).then(|| write(value, out)).is_some());
    }
    strings.finish()
}

pub fn zip<A: Native, B: Native, R: Native>(
    (left, right): (&Operand, &Operand),
    rows: usize,
    combine: impl Fn(A, B) -> R,
) -> Vec<R> {
    match (A::values(&left.column), B::values(&right.column)) {
        (&[a], &[b]) => vec![combine(a, b); rows],
        (&[a], right) => right.iter().map(|&b| combine(a, b)).collect(),
        (left, &[b]) => left.iter().map(|&a| combine(a, b)).collect(),
        (left, right) => left.iter().zip(right).map(|(&a, &b)| combine(a, b)).collect(),
    }
}

pub fn test<T: Copy>(values: &[T], holds: impl Fn(T) -> bool) -> BooleanBuffer {
    test_pairs(values, values, |value, _| holds(value))
}

/// Like [`zip`], into bits. A slice of one value is a constant.
pub fn test_zip<T: Copy>(left: &[T], right: &[T], rows: usize, holds: impl Fn(T, T) -> bool) -> BooleanBuffer {
    match (left, right) {
        (&[a], &[b]) => filled(rows, holds(a, b)),
        (&[a], right) => test(right, |b| holds(a, b)),
        (left, &[b]) => test(left, |a| holds(a, b)),
        (left, right) => test_pairs(left, right, holds),
    }
}

/// Answers go to bytes first, which vector instructions can do, and are then packed by multiplication.
fn test_pairs<T: Copy>(left: &[T], right: &[T], holds: impl Fn(T, T) -> bool) -> BooleanBuffer {
    let mut words = vec![0; left.len().min(right.len()).div_ceil(64)];
    widest(
        #[inline(always)]
        || {
            for (word, (left, right)) in words.iter_mut().zip(left.chunks(64).zip(right.chunks(64))) {
                let mut answers = [0; 64];
                for ((answer, &a), &b) in answers.iter_mut().zip(left).zip(right) {
                    *answer = holds(a, b).into();
                }
                *word = gather_bits(&answers);
            }
        },
    );
    BooleanBuffer::new(Buffer::from_vec(words), 0, left.len())
}

pub fn filled(rows: usize, value: bool) -> BooleanBuffer {
    if value { BooleanBuffer::new_set(rows) } else { BooleanBuffer::new_unset(rows) }
}
