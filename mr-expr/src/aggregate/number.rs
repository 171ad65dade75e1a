//! What the numeric aggregates need of the three layouts of numbers.

use std::sync::Arc;

use arrow_array::Array;
use mr_core::column::{self, Floats, NullBuffer};
use mr_core::{Column, ColumnExt, DataType, Layout, Result};
use mr_java::number::parse_double;

use crate::Arguments;

/// A decimal sum that has overflowed. It is outside every DECIMAL's range, and stays whatever is added.
const OVERFLOWED: i128 = i128::MIN;

pub trait Number: Copy + Default + Send + 'static {
    fn values(column: &Column) -> &[Self];

    fn column(values: Vec<Self>, nulls: Option<NullBuffer>) -> Column;

    fn plus(self, other: Self) -> Self;

    fn is_less(self, other: Self) -> bool;
}

impl Number for i64 {
    fn values(column: &Column) -> &[Self] {
        column.ints().values()
    }

    fn column(values: Vec<Self>, nulls: Option<NullBuffer>) -> Column {
        column::ints(values, nulls)
    }

    fn plus(self, other: Self) -> Self {
        self.wrapping_add(other)
    }

    fn is_less(self, other: Self) -> bool {
        self < other
    }
}

impl Number for f64 {
    fn values(column: &Column) -> &[Self] {
        column.floats().values()
    }

    fn column(values: Vec<Self>, nulls: Option<NullBuffer>) -> Column {
        column::floats(values, nulls)
    }

    fn plus(self, other: Self) -> Self {
        self + other
    }

    /// NaN is the greatest.
    fn is_less(self, other: Self) -> bool {
        (self < other) | (other.is_nan() & !self.is_nan())
    }
}

impl Number for i128 {
    fn values(column: &Column) -> &[Self] {
        column.wides().values()
    }

    fn column(values: Vec<Self>, nulls: Option<NullBuffer>) -> Column {
        column::wides(values, nulls)
    }

    fn plus(self, other: Self) -> Self {
        // The high word tells. Comparing all 16 bytes would load them as a vector, which stalls after two 8-byte stores.
        let has_overflowed = |value: Self| (value >> 64) as i64 == (OVERFLOWED >> 64) as i64;
        match self.overflowing_add(other) {
            (sum, false) if !has_overflowed(self) && !has_overflowed(other) => sum,
            _ => {
                std::hint::cold_path();
                OVERFLOWED
            }
        }
    }

    fn is_less(self, other: Self) -> bool {
        self < other
    }
}

/// Readies an argument for [`doubles`]. Integers and strings are not cast, so that DISTINCT sees them as they are.
pub fn expect_doubles(args: &mut Arguments, position: usize) -> Result<()> {
    match args.data_type(position) {
        DataType::Void | DataType::Timestamp | DataType::Decimal { .. } => args.convert(position, &DataType::Double),
        other if other.is_numeric() || other.is_text() => Ok(()),
        _ => Err(args.wrong_type(position, "a number")),
    }
}

/// Integers, doubles or strings as doubles. A string that is not a number becomes `otherwise`.
pub fn doubles(column: &Column, otherwise: Option<f64>) -> Column {
    match column.layout() {
        Layout::Int => {
            column::floats(column.ints().values().iter().map(|&value| value as f64).collect(), column.nulls().cloned())
        }
        Layout::Bytes => {
            Arc::new(column.bytes().iter().map(|text| parse_double(text?).or(otherwise)).collect::<Floats>())
        }
        _ => column.clone(),
    }
}
