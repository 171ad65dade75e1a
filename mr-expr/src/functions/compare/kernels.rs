//! Equality and order of two operands of one layout. The answer under a NULL is arbitrary.

use std::cmp::Ordering;

use mr_core::column::{BooleanBuffer, INLINE_BYTES};
use mr_core::key::compare_values;
use mr_core::{ColumnExt, Layout};

use crate::declare::Operand;
use crate::loops::{Native, test_zip};

pub fn equal(a: &Operand, b: &Operand, rows: usize) -> BooleanBuffer {
    match a.column.layout() {
        Layout::Int => numbers(a, b, rows, |a: i64, b| a == b),
        Layout::Wide => numbers(a, b, rows, |a: i128, b| a == b),
        Layout::Float => numbers(a, b, rows, |a: f64, b| (a == b) | (a.is_nan() & b.is_nan())),
        Layout::Bool => !&(a.expand(rows).bools().values() ^ b.expand(rows).bools().values()),
        Layout::Bytes => equal_strings(a, b, rows),
        Layout::List | Layout::Struct => nested(a, b, rows, Ordering::Equal),
    }
}

pub fn less(a: &Operand, b: &Operand, rows: usize) -> BooleanBuffer {
    match a.column.layout() {
        Layout::Int => numbers(a, b, rows, |a: i64, b| a < b),
        Layout::Wide => numbers(a, b, rows, |a: i128, b| a < b),
        Layout::Float => numbers(a, b, rows, |a: f64, b| (a < b) | (!a.is_nan() & b.is_nan())),
        Layout::Bool => &!a.expand(rows).bools().values() & b.expand(rows).bools().values(),
        Layout::Bytes => less_strings(a, b, rows),
        Layout::List | Layout::Struct => nested(a, b, rows, Ordering::Less),
    }
}

fn numbers<T: Native>(a: &Operand, b: &Operand, rows: usize, holds: impl Fn(T, T) -> bool) -> BooleanBuffer {
    test_zip(T::values(&a.column), T::values(&b.column), rows, holds)
}

fn nested(a: &Operand, b: &Operand, rows: usize, wanted: Ordering) -> BooleanBuffer {
    let order = |row| compare_values(&a.column, row & a.row_mask(), &b.column, row & b.row_mask());
    BooleanBuffer::collect_bool(rows, |row| order(row) == wanted)
}

/// A short string is all in its view. For a long one, the view's length and first four bytes rule most rows out.
fn equal_strings(a: &Operand, b: &Operand, rows: usize) -> BooleanBuffer {
    let (left, right) = (a.column.bytes(), b.column.bytes());
    let is_short = |operand: &Operand| match &operand.column.bytes().views()[..] {
        &[view] => view as u32 as usize <= INLINE_BYTES,
        _ => operand.column.bytes().data_buffers().is_empty(),
    };
    if is_short(a) || is_short(b) {
        return test_zip(left.views(), right.views(), rows, |a, b| a == b);
    }
    let (left_views, right_views, left_mask, right_mask) = (left.views(), right.views(), a.row_mask(), b.row_mask());
    BooleanBuffer::collect_bool(rows, |row| {
        let (i, j) = (row & left_mask, row & right_mask);
        let (a, b) = (left_views[i], right_views[j]);
        if a as u32 as usize <= INLINE_BYTES { a == b } else { a as u64 == b as u64 && left.value(i) == right.value(j) }
    })
}

fn less_strings(a: &Operand, b: &Operand, rows: usize) -> BooleanBuffer {
    let (left, right) = (a.column.bytes(), b.column.bytes());
    let (left_views, right_views, left_mask, right_mask) = (left.views(), right.views(), a.row_mask(), b.row_mask());
    let prefix = |view: u128| ((view >> 32) as u32).swap_bytes();
    // The zero-padded bytes from the most significant down, and then the length.
    let short_order = |view: u128| (view >> 32).swap_bytes() | u128::from(view as u32);
    BooleanBuffer::collect_bool(rows, |row| {
        let (i, j) = (row & left_mask, row & right_mask);
        let (a, b) = (left_views[i], right_views[j]);
        if (a as u32).max(b as u32) as usize <= INLINE_BYTES {
            short_order(a) < short_order(b)
        } else if prefix(a) != prefix(b) {
            prefix(a) < prefix(b)
        } else {
            left.value(i) < right.value(j)
        }
    })
}
