//! Reading values of one primitive type as another, after `ALTER TABLE ... CHANGE COLUMN`.
//!
//! What does not fit becomes NULL, where a cast would wrap around. The common changes have loops of their own; the rest
//! go through the value's text.

use std::fmt::Write;
use std::ops::{BitOr, BitXor, Shl};

use arrow_array::Array;
use arrow_buffer::{BooleanBuffer, NullBuffer};
use mr_core::column::{self, BytesBuilder, Unscaled};
use mr_core::text::{self, NANOS_PER_DAY, NANOS_PER_SECOND, POWERS_OF_TEN};
use mr_core::vector::widest;
use mr_core::{Column, ColumnExt, DataType, Layout, Value, by_width};

/// ORC's reader also takes numbers for times and back. In Parquet the unit would be a guess.
pub fn can_evolve(from: &DataType, to: &DataType, is_orc: bool) -> bool {
    use DataType::*;
    let is_number = |data_type: &DataType| data_type.is_numeric() || *data_type == Boolean;
    match (from, to) {
        // A column that never had a value has no type either.
        (Void, _) => true,
        _ if to.is_nested() => false,
        _ if from == to || from.is_text() || to.is_text() => true,
        (Date, Timestamp) | (Timestamp, Date) => true,
        (Timestamp, other) | (other, Timestamp) => is_orc && is_number(other),
        _ => is_number(from) && is_number(to),
    }
}

/// Decimals may come in either width, as a file's values need not keep to its precision.
pub fn evolve(values: &Column, from: &DataType, to: &DataType, is_orc: bool) -> Column {
    use DataType::*;
    let nulls = || values.nulls().cloned();
    match (from, to) {
        (Void, _) => column::nulls(to, values.len()),
        // These also hold a file to its own type, as the rest of skep relies on values being in range.
        (Decimal { scale: old, .. }, Decimal { precision, scale }) if old == scale => {
            column::with_width(&by_width!(values.layout(), T => within::<T>(values, *precision)), to.layout())
        }
        (Decimal { .. }, _) => by_value(&column::with_width(values, Layout::Wide), from, to),
        (TinyInt | SmallInt | Int | BigInt, BigInt) | (TinyInt | SmallInt | Int, Int) => values.clone(),
        (TinyInt | SmallInt | Int | BigInt, TinyInt | SmallInt | Int) => {
            let (numbers, range) = (values.ints().values(), text::integer_range(to));
            null_unless(values, |row| range.contains(&numbers[row]))
        }
        (Binary, String | Char(_) | Varchar(_)) if is_orc => by_value(values, from, to),
        (Char(_), String) | (_, Char(_) | Varchar(_)) if from.layout() == Layout::Bytes => fit_text(values, from, to),
        (String | Varchar(_) | Char(_) | Binary, String | Binary) => values.clone(),
        _ if from == to => values.clone(),
        // ORC's reader widens a FLOAT by its digits, so that 0.1 stays 0.1.
        (Float, Double) if !is_orc => values.clone(),
        (Double, Float) => {
            column::floats(values.floats().values().iter().map(|&x| f64::from(x as f32)).collect(), nulls())
        }
        (TinyInt | SmallInt | Int | BigInt, Double) => {
            column::floats(values.ints().values().iter().map(|&number| number as f64).collect(), nulls())
        }
        _ => by_value(values, from, to),
    }
}

/// NULL for the decimals that have more digits.
fn within<T: Unscaled + Shl<u8, Output = T> + BitXor<Output = T> + BitOr<Output = T>>(
    values: &Column,
    precision: u8,
) -> Column {
    let (unscaled, limit) = (T::values(values), POWERS_OF_TEN[usize::from(precision)].cast_unsigned());
    // A value differs from its double in the bit above its magnitude, so the union of those bounds them all.
    let all_bits = widest(
        #[inline(always)]
        || unscaled.iter().fold(T::default(), |bits, &value| bits | (value ^ value << 1)),
    );
    if all_bits.wide().cast_unsigned() < limit {
        return values.clone();
    }
    null_unless(values, |row| unscaled[row].wide().unsigned_abs() < limit)
}

fn null_unless(values: &Column, fits: impl Fn(usize) -> bool) -> Column {
    if (0..values.len()).fold(true, |all, row| all & fits(row)) {
        return values.clone();
    }
    column::with_nulls(values, Some(&NullBuffer::new(BooleanBuffer::collect_bool(values.len(), fits))))
}

fn fit_text(values: &Column, from: &DataType, to: &DataType) -> Column {
    let fit = |value| {
        let value = if matches!(from, DataType::Char(_)) { text::fit_char(value, u32::MAX) } else { value };
        match to {
            DataType::Char(length) => text::fit_char(value, *length),
            DataType::Varchar(length) => text::fit_varchar(value, *length),
            _ => value,
        }
    };
    if values.bytes().iter().flatten().all(|value| fit(value).len() == value.len()) {
        return values.clone();
    }
    let mut builder = BytesBuilder::with_capacity(values.len());
    for value in values.bytes() {
        match value {
            Some(value) => builder.push(fit(value)),
            None => builder.push_null(),
        }
    }
    builder.finish()
}

fn by_value(values: &Column, from: &DataType, to: &DataType) -> Column {
    let mut digits = vec![];
    let change = |row| {
        if values.is_null(row) {
            return Value::Null;
        }
        let value = values.value_at(row);
        if let Some(changed) = without_text(&value, from, to) {
            return changed;
        }
        digits.clear();
        match (from, &value) {
            (DataType::Boolean, Value::Bool(is_true)) => {
                digits.extend(if to.is_text() { ["FALSE", "TRUE"] } else { ["0", "1"] }[usize::from(*is_true)].bytes());
            }
            (DataType::Decimal { scale, .. }, Value::Wide(unscaled)) => {
                text::write_decimal_trimmed(*unscaled, *scale, &mut digits);
            }
            (DataType::Timestamp, Value::Wide(nanos)) if !to.is_text() => text::write_decimal(*nanos, 9, &mut digits),
            (DataType::Binary, Value::Bytes(bytes)) => digits.extend(spaced_hex(bytes).bytes()),
            (DataType::Char(_), Value::Bytes(padded)) => digits.extend(text::fit_char(padded, u32::MAX)),
            _ => text::write_scalar(values, row, from, &mut digits),
        }
        match to {
            DataType::Timestamp if !from.is_text() => {
                text::parse_decimal(&digits, 21, 9).map_or(Value::Null, Value::Wide)
            }
            DataType::Boolean if !from.is_text() => {
                text::parse_double(&digits).map_or(Value::Null, |x| Value::Bool(x != 0.0))
            }
            _ => text::parse_value(&digits, to),
        }
    };
    column::from_values(&(0..values.len()).map(change).collect::<Vec<_>>(), to)
}

/// The changes that the value's text would get wrong.
fn without_text(value: &Value, from: &DataType, to: &DataType) -> Option<Value> {
    let integer = |number: i128| i64::try_from(number).ok().filter(|number| text::integer_range(to).contains(number));
    Some(match (value, from, to) {
        (Value::Float(x), ..) if to.is_integer() => {
            integer(*x as i128).filter(|_| !x.is_nan()).map_or(Value::Null, Value::Int)
        }
        (Value::Bytes(digits), ..) if to.is_integer() && digits.contains(&b'.') => Value::Null,
        (Value::Int(days), DataType::Date, DataType::Timestamp) => Value::Wide(i128::from(*days) * NANOS_PER_DAY),
        (Value::Int(millis), _, DataType::Timestamp) => Value::Wide(i128::from(*millis) * 1_000_000),
        (Value::Wide(nanos), DataType::Timestamp, DataType::Date) => Value::Int(nanos.div_euclid(NANOS_PER_DAY) as i64),
        (Value::Wide(nanos), DataType::Timestamp, _) if to.is_integer() => {
            integer(nanos.div_euclid(NANOS_PER_SECOND)).map_or(Value::Null, Value::Int)
        }
        _ => return None,
    })
}

/// How ORC's reader shows a BINARY as text: `68 69`.
fn spaced_hex(bytes: &[u8]) -> String {
    bytes.iter().fold(String::new(), |mut hex, byte| {
        let gap = if hex.is_empty() { "" } else { " " };
        write!(hex, "{gap}{byte:02x}").expect("a string takes any text");
        hex
    })
}
