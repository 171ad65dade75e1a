//! Casts among numbers and truth values.

use arrow_array::Array;
use mr_core::DataType::{self, *};
use mr_core::{Column, ColumnExt, Layout, by_width, column, text};

use super::{Conversion, by, through, unchanged};
use crate::decimal;
use crate::loops::{Native, Unscaled, map, map_or_null, test};

/// Keeps the low bits that an integer type has, as Java does on overflow.
pub(crate) fn wrapper(integer: &DataType) -> impl Fn(i64) -> i64 + Copy + Send + use<> {
    let (least, most) = text::integer_range(integer).into_inner();
    let mask = most.wrapping_sub(least);
    move |value| (value.wrapping_sub(least) & mask).wrapping_add(least)
}

pub fn convert(from: &DataType, to: &DataType) -> Option<Conversion> {
    match (from, to) {
        (Boolean, _) if to.is_integer() => {
            by(|bools| column::ints(bools.bools().values().iter().map(i64::from).collect(), bools.nulls().cloned()))
        }
        (Boolean, _) if to.is_numeric() => through(from, &TinyInt, to),
        (_, Boolean) if from.is_numeric() => is_not_zero(from),
        (Float | Double, _) => from_float(from, to),
        (&Decimal { precision, scale }, _) => by_width!(from.layout(), T => from_decimal::<T>(precision, scale, to)),
        _ if from.is_integer() => from_integer(from, to),
        _ => None,
    }
}

pub(super) fn is_not_zero(from: &DataType) -> Option<Conversion> {
    fn not_zero<T: Native + PartialEq>(numbers: &Column) -> Column {
        column::bools(test(T::values(numbers), |value| value != T::default()), numbers.nulls().cloned())
    }
    by(match from.layout() {
        Layout::Int => not_zero::<i64>,
        Layout::Float => not_zero::<f64>,
        _ => not_zero::<i128>,
    })
}

fn from_integer(from: &DataType, to: &DataType) -> Option<Conversion> {
    let (digits, _) = decimal::shape(from)?;
    match *to {
        Float => by(|column| map(column, |value: i64| f64::from(value as f32))),
        Double => by(|column| map(column, |value: i64| value as f64)),
        Decimal { precision, scale } => by_width!(to.layout(), R => rescale::<i64, R>((digits, 0), (precision, scale))),
        _ if decimal::shape(to)?.0 >= digits => unchanged(),
        _ => {
            let wrap = wrapper(to);
            by(move |column| map(column, wrap))
        }
    }
}

fn from_float(from: &DataType, to: &DataType) -> Option<Conversion> {
    match *to {
        Float => by(|column| map(column, |value: f64| f64::from(value as f32))),
        Double => unchanged(),
        BigInt => by(|column| map(column, |value: f64| value as i64)),
        TinyInt | SmallInt | Int => {
            // Java saturates at INT, and only then narrows.
            let wrap = wrapper(to);
            by(move |column| map(column, |value: f64| wrap((value as i32).into())))
        }
        Decimal { precision, scale } => {
            let is_single = *from == Float;
            by_width!(to.layout(), R => by(move |column| floats_to_decimals::<R>(column, is_single, precision, scale)))
        }
        _ => None,
    }
}

/// Rounds the digits that each number prints as.
fn floats_to_decimals<R: Unscaled>(column: &Column, is_single: bool, precision: u8, scale: u8) -> Column {
    let mut digits = vec![];
    map_or_null(column, |value: f64| {
        if let Some((whole, rest)) = decimal::cut_printed(value, scale, is_single) {
            let rounded = whole + i64::from(rest.is_ge());
            return decimal::within(if value < 0.0 { -rounded } else { rounded }.into(), precision).map(R::wrap);
        }
        digits.clear();
        if is_single {
            text::write_float(value as f32, &mut digits);
        } else {
            text::write_double(value, &mut digits);
        }
        text::parse_decimal(&digits, precision, scale).map(R::wrap)
    })
}

fn from_decimal<T: Unscaled>(from_precision: u8, from_scale: u8, to: &DataType) -> Option<Conversion> {
    let double = move |value: T| decimal::to_double(value.wide(), from_scale);
    match *to {
        Float => by(move |column| map(column, |value| f64::from(double(value) as f32))),
        Double => by(move |column| map(column, double)),
        Decimal { precision, scale } => {
            by_width!(to.layout(), R => rescale::<T, R>((from_precision, from_scale), (precision, scale)))
        }
        _ if to.is_integer() => {
            let (range, unit) = (text::integer_range(to), decimal::power(from_scale));
            let whole = move |value: T| i64::try_from(decimal::divide(value.wide(), unit).0).ok();
            by(move |column| map_or_null(column, |value| whole(value).filter(|whole| range.contains(whole))))
        }
        _ => None,
    }
}

/// From integers or decimals of one precision and scale to decimals of another.
fn rescale<T: Unscaled, R: Unscaled>(from: (u8, u8), to: (u8, u8)) -> Option<Conversion> {
    let ((from_precision, from_scale), (precision, scale)) = (from, to);
    if scale < from_scale || precision - scale < from_precision - from_scale {
        let fit = move |value: T| decimal::within(decimal::rescale(value.wide(), from_scale, scale)?, precision);
        return by(move |column| map_or_null(column, |value| fit(value).map(R::wrap)));
    }
    match decimal::power(scale - from_scale) {
        1 if size_of::<T>() == size_of::<R>() => unchanged(),
        1 => by(|column| map(column, |value: T| R::wrap(value.wide()))),
        factor => by(move |column| map(column, |value: T| R::wrap(value.wide().wrapping_mul(factor)))),
    }
}
