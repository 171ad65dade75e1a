//! Arithmetic on decimals, each held as its value times 10 to the scale. Rounding is half up, away from zero.
//!
//! Dividing 128 bits is several times slower than dividing 64, so values that fit take the narrow path.

use std::cmp::Ordering;

use arrow_buffer::i256;
use mr_core::text::POWERS_OF_TEN;
use mr_core::{DataType, Value};

use crate::Expr;

const MAX: u8 = DataType::MAX_PRECISION;

/// When a result needs more than 38 digits, its scale gives way, but not below this.
const LEAST_ADJUSTED_SCALE: u8 = 6;

/// The highest power of ten that a double holds exactly.
const EXACT_DOUBLE_POWER: u8 = 22;

/// 10 to an `exponent` of at most 38.
#[inline]
pub fn power(exponent: u8) -> i128 {
    POWERS_OF_TEN[exponent as usize]
}

/// The value, if it has no more than `precision` digits.
#[inline]
pub fn within(value: i128, precision: u8) -> Option<i128> {
    (value.unsigned_abs() < power(precision).cast_unsigned()).then_some(value)
}

/// How many digits a value has. Zero has one.
pub fn digits(value: i128) -> u8 {
    value.unsigned_abs().checked_ilog10().map_or(1, |log| log as u8 + 1)
}

/// The quotient towards zero and the remainder, by a `divisor` that is not zero.
#[inline]
pub fn divide(value: i128, divisor: i128) -> (i128, i128) {
    match (i64::try_from(value), i64::try_from(divisor)) {
        (Ok(value), Ok(divisor)) if value != i64::MIN => ((value / divisor).into(), (value % divisor).into()),
        _ => (value.wrapping_div(divisor), value.wrapping_rem(divisor)),
    }
}

/// The rounded quotient by a `divisor` that is not zero.
#[inline]
pub fn divide_rounding(value: i128, divisor: i128) -> i128 {
    let (quotient, remainder) = divide(value, divisor);
    let away = remainder.unsigned_abs() >= divisor.unsigned_abs() - remainder.unsigned_abs();
    quotient + i128::from(away) * ((value ^ divisor) >> 127 | 1)
}

/// Like [`divide_rounding`], for what has outgrown 128 bits. None if the quotient still has.
pub fn divide_rounding_wide(value: i256, divisor: i256) -> Option<i128> {
    let quotient = value.checked_div(divisor)?;
    let remainder = value.wrapping_sub(quotient.wrapping_mul(divisor)).wrapping_abs();
    let away = remainder >= divisor.wrapping_abs().wrapping_sub(remainder);
    let step = if value.is_negative() == divisor.is_negative() { 1 } else { -1 };
    quotient.to_i128()?.checked_add(i128::from(away) * step)
}

#[inline]
pub fn checked_multiply(a: i128, b: i128) -> Option<i128> {
    match (i64::try_from(a), i64::try_from(b)) {
        (Ok(a), Ok(b)) => Some(i128::from(a) * i128::from(b)),
        _ => a.checked_mul(b),
    }
}

/// The same number at another scale, or None if it overflows 128 bits.
#[inline]
pub fn rescale(value: i128, from: u8, to: u8) -> Option<i128> {
    if to >= from { checked_multiply(value, power(to - from)) } else { Some(divide_rounding(value, power(from - to))) }
}

/// The same number at the least scale that holds it.
pub fn trim_zeros(mut value: i128, mut scale: u8) -> (i128, u8) {
    while scale > 0
        && let (tenth, 0) = divide(value, 10)
    {
        (value, scale) = (tenth, scale - 1);
    }
    (value, scale)
}

/// The nearest double.
#[inline]
pub fn to_double(value: i128, scale: u8) -> f64 {
    if value.unsigned_abs() < 1 << f64::MANTISSA_DIGITS && scale <= EXACT_DOUBLE_POWER {
        // Both are exact, so the division rounds only once.
        value as i64 as f64 / double_power(scale)
    } else {
        long_to_double(value, scale)
    }
}

#[inline(never)]
fn long_to_double(value: i128, scale: u8) -> f64 {
    use std::io::Write;
    let mut text = std::io::Cursor::new([0; 48]);
    write!(text, "{value}e-{scale}").expect("40 characters and an exponent fit");
    mr_java::number::parse_double(&text.get_ref()[..text.position() as usize]).expect("it was written as a number")
}

#[inline]
fn double_power(exponent: u8) -> f64 {
    const DOUBLES: [f64; POWERS_OF_TEN.len()] = {
        let mut doubles = [0.0; POWERS_OF_TEN.len()];
        let mut exponent = 0;
        while exponent < doubles.len() {
            doubles[exponent] = POWERS_OF_TEN[exponent] as f64;
            exponent += 1;
        }
        doubles
    };
    DOUBLES[exponent as usize]
}

/// The digits that a FLOAT or a DOUBLE prints as, cut towards zero at `scale` places, and how what was cut off compares
/// with a half. Hive rounds those digits, so 0.285 is a tie though its double is a little less.
///
/// Nothing is printed: a tie that is short enough prints as itself, so comparing with it tells the same. The answer is
/// None for a value with too many digits for that.
#[inline]
pub(crate) fn cut_printed(value: f64, scale: u8, is_single: bool) -> Option<(i64, Ordering)> {
    let limit = double_power(if is_single { f32::DIGITS } else { f64::DIGITS } as u8 - 1);
    let scaled = value.abs() * double_power(scale);
    (scaled < limit && scale < EXACT_DOUBLE_POWER).then(|| {
        let whole = scaled as i64;
        let tie = (whole * 10 + 5) as f64 / double_power(scale + 1);
        let tie = if is_single { (tie as f32).into() } else { tie };
        (whole, value.abs().to_bits().cmp(&tie.to_bits()))
    })
}

/// The precision and scale that hold any value of an exact type.
pub fn shape(data_type: &DataType) -> Option<(u8, u8)> {
    match *data_type {
        DataType::TinyInt => Some((3, 0)),
        DataType::SmallInt => Some((5, 0)),
        DataType::Int => Some((10, 0)),
        DataType::BigInt => Some((19, 0)),
        DataType::Decimal { precision, scale } => Some((precision, scale)),
        _ => None,
    }
}

/// Like [`shape`], but a literal counts as its own digits, as it does in Hive's arithmetic.
pub(crate) fn shape_of(expr: &Expr) -> Option<(u8, u8)> {
    let (precision, scale) = shape(&expr.data_type)?;
    let Some(value) = expr.as_literal().and_then(Value::as_unscaled) else { return Some((precision, scale)) };
    let (value, scale) = trim_zeros(value, scale);
    Some((digits(value).max(scale), scale))
}

/// The type of a result that would have `whole` digits before the point and `scale` after it.
pub(crate) fn adjusted(whole: u8, scale: u8) -> DataType {
    let scale = scale.min(MAX.saturating_sub(whole).max(LEAST_ADJUSTED_SCALE));
    DataType::Decimal { precision: (whole + scale).clamp(1, MAX), scale }
}
