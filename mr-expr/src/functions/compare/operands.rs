//! Bringing the two sides of a comparison to one layout and scale.

use mr_core::DataType::{self, *};
use mr_core::text::{
    fit_char, has_digits_past, parse_decimal, parse_double, parse_integer, split_exponent, value_to_string,
};
use mr_core::{Error, Result, Value};

use crate::coerce::comparison_type;
use crate::decimal::{self, power};
use crate::declare::Registry;
use crate::declare::rows::in_128_bits;
use crate::fold::fold_if_constant;
use crate::{Expr, Op, cast, kernel, loops};

const MAX: u8 = DataType::MAX_PRECISION;

/// Beyond every decimal and every [`rank`], but not so near the end of an i128 that the sort would wrap it.
const BEYOND: i128 = 16 * 10i128.pow(MAX as u32 - 1);

const RANK: &str = "decimal_rank";

pub fn make_comparable(mut a: Expr, mut b: Expr) -> Result<[Expr; 2]> {
    if let Some(narrowed) = narrow(&b, &a) {
        b = narrowed;
    } else if let Some(narrowed) = narrow(&a, &b) {
        a = narrowed;
    }
    let Some(common) = comparison_type(&a.data_type, &b.data_type) else {
        let error = Error::invalid(format!("{} cannot be compared with {}", a.data_type, b.data_type));
        return Err(error.with_help("cast one to the other's type"));
    };
    if let (&Decimal { precision, scale }, text) | (text, &Decimal { precision, scale }) = (&a.data_type, &b.data_type)
        && text.is_text()
        && u32::from(precision) > f64::DIGITS
    {
        let data_type = Decimal { precision: MAX, scale };
        let rank = |expr| Expr { op: Op::Call(RANK.into()), args: vec![expr], data_type: data_type.clone() };
        return Ok([a, b].map(|expr| fold_if_constant(rank(expr))));
    }
    let exact_scale = match (&a.data_type, &b.data_type) {
        (BigInt, text) | (text, BigInt) if text.is_text() => Some(1),
        (a, b) => match [a, b, &common].map(decimal::shape) {
            [Some((_, a)), Some((_, b)), Some((_, common))] if common < a.max(b) => Some(a.max(b)),
            _ => None,
        },
    };
    match exact_scale {
        Some(scale) => Ok([exact(a, scale)?, exact(b, scale)?]),
        None => Ok([cast(a, &common)?, cast(b, &common)?]),
    }
}

/// A literal in the type of what it is compared with, which spares casting that on every row.
fn narrow(literal: &Expr, other: &Expr) -> Option<Expr> {
    let (from, to) = (&literal.data_type, &other.data_type);
    let value = literal.as_literal().filter(|value| !value.is_null() && other.as_literal().is_none())?;
    if to.is_text() && from.is_text() {
        // Spaces at the end mean nothing to a CHAR.
        let text = if matches!(to, Char(_)) { fit_char(value.as_bytes()?, u32::MAX) } else { value.as_bytes()? };
        let narrowed = cast(Expr::literal(Value::Bytes(text.to_vec()), String), to).ok()?;
        let is_whole = narrowed.as_literal()?.as_bytes()? == text;
        return Some(if is_whole { narrowed } else { Expr::literal(Value::Bytes(text.to_vec()), String) });
    }
    if !to.is_numeric() || !(from.is_numeric() || from.is_text()) {
        return None;
    }
    // Hive reads the literal's digits as the column's type, so that a FLOAT column can equal `0.1D`.
    let digits = Expr::literal(value_to_string(value, from).as_str().into(), String);
    match to {
        Float | Double => other.as_column().and_then(|_| cast(digits, to).ok()),
        _ if *from == Float => None,
        _ => {
            let exact = exact_decimal(digits.as_literal()?.as_bytes()?)?;
            narrow_exactly(&exact, to).or(Some(exact).filter(|_| matches!(to, Decimal { .. })))
        }
    }
}

/// The decimal literal of least scale that has these digits.
fn exact_decimal(digits: &[u8]) -> Option<Expr> {
    let magnitude = parse_double(digits)?.abs();
    let whole = decimal::digits(parse_decimal(digits, MAX, 0)?) - u8::from(magnitude < 1.0);
    let (value, scale) = decimal::trim_zeros(parse_decimal(digits, MAX, MAX - whole)?, MAX - whole);
    let data_type = Decimal { precision: decimal::digits(value).max(scale), scale };
    ((value == 0) == (magnitude == 0.0)).then(|| Expr::literal(Value::decimal(value, &data_type), data_type))
}

/// The literal in another type, if casting it back gives the same literal.
pub fn narrow_exactly(literal: &Expr, to: &DataType) -> Option<Expr> {
    let narrowed = cast(literal.clone(), to).ok()?;
    (cast(narrowed.clone(), &literal.data_type).ok()? == *literal).then_some(narrowed)
}

/// Hive makes `number_column = 'text'` FALSE, and not NULL, when the text is no number.
pub fn can_never_be_equal(a: &Expr, b: &Expr) -> bool {
    [(a, b), (b, a)].into_iter().any(|(column, literal)| {
        let text = literal.as_literal().and_then(Value::as_bytes).filter(|_| literal.data_type.is_text());
        column.as_column().is_some()
            && column.data_type.is_numeric()
            && text.is_some_and(|text| parse_double(text).is_none())
    })
}

/// A stand-in of the given scale that compares with any exact number as `expr` does.
fn exact(expr: Expr, scale: u8) -> Result<Expr> {
    let data_type = Decimal { precision: MAX, scale };
    let stand_in = match decimal::shape(&expr.data_type) {
        Some((precision, own_scale)) if precision - own_scale + scale <= MAX => return cast(expr, &data_type),
        Some((precision, scale)) => cast(expr, &Decimal { precision, scale })?,
        None => expr,
    };
    Ok(fold_if_constant(Expr { op: Op::Call("exact_number".into()), args: vec![stand_in], data_type }))
}

pub fn declare(registry: &mut Registry) {
    let description = "Stands in for a side of a comparison that no common type holds exactly.";
    registry
        .add(&["exact_number"], "exact_number(a)", description)
        .hidden()
        .resolve(|call| Err(Error::invalid(format!("`{}` is for skep's own use", call.name))))
        .prepare(|call| {
            Ok(match (decimal::shape(&call.args[0].data_type), decimal::shape(&call.data_type)) {
                // What overflows is beyond every decimal, and so is the saturated value.
                (Some((_, from)), Some((_, to))) => in_128_bits(
                    call,
                    kernel!(|value: i128| -> i128 { value.saturating_mul(power(to - from)).clamp(-BEYOND, BEYOND) }),
                ),
                _ => Box::new(|args| Ok(loops::parse_or_null(&args.column(0), tenths))),
            })
        });
    registry
        .add(&[RANK], "decimal_rank(a)", "Stands in for either side when a long DECIMAL is compared with text.")
        .hidden()
        .resolve(|call| Err(Error::invalid(format!("`{}` is for skep's own use", call.name))))
        .prepare(|call| {
            Ok(match decimal::shape(&call.data_type).filter(|_| call.args[0].data_type.is_text()) {
                Some((_, scale)) => {
                    Box::new(move |args| Ok(loops::parse_or_null(&args.column(0), |text| rank_of_text(text, scale))))
                }
                None => in_128_bits(call, kernel!(|unscaled: i128| -> i128 { rank(unscaled) })),
            })
        });
}

/// Spreads decimals out, to leave a place between any two for text with more digits. The very largest get no room.
#[inline]
fn rank(unscaled: i128) -> i128 {
    let most = 5 * power(MAX - 1);
    unscaled + unscaled.clamp(-most, most)
}

/// The place of a number among the [`rank`]s of decimals with this scale.
fn rank_of_text(text: &[u8], scale: u8) -> Option<i128> {
    let text = mr_java::number::trim(text);
    let Some(nearest) = parse_decimal(text, MAX, scale) else {
        // Such as `1e99`, `NaN` or `1d`, which only a DOUBLE takes.
        let number = parse_double(text)?;
        let (digits, beyond) = (number.to_string().into_bytes(), if number < 0.0 { -BEYOND } else { BEYOND });
        return parse_decimal(&digits, MAX, scale).map_or(Some(beyond), |_| rank_of_text(&digits, scale));
    };
    if !has_digits_past(text, scale) {
        return Some(rank(nearest));
    }
    // Rounding went away from zero if the first digit that it dropped is 5 or more.
    let (digits, exponent) = split_exponent(text);
    let point = digits.iter().position(|&byte| byte == b'.').unwrap_or(digits.len()) as i64;
    let place = point.saturating_add(exponent).saturating_add(scale.into());
    let dropped = usize::try_from(place).ok().and_then(|at| digits.iter().filter(|&&byte| byte != b'.').nth(at));
    let is_below = dropped.is_some_and(|&digit| digit >= b'5') != text.starts_with(b"-");
    Some(rank(nearest) + if is_below { -1 } else { 1 })
}

/// Text as a count of tenths that compares with every BIGINT as the number does: any fraction counts as a half.
///
/// Hive compares the two as doubles, and so takes long ids that differ for equal.
#[inline]
fn tenths(text: &[u8]) -> Option<i128> {
    /// Enough to hold a BIGINT, and to see a fraction of it.
    const SCALE: u8 = 18;
    const BEYOND_BIGINT: f64 = 1e19;

    if !text.contains(&b'.')
        && let Some(whole) = parse_integer(text)
    {
        return Some(i128::from(whole) * 10);
    }
    let number = parse_double(text)?;
    let number = if number.is_nan() { BEYOND_BIGINT } else { number.clamp(-BEYOND_BIGINT, BEYOND_BIGINT) };
    let (floor, has_fraction) = match parse_decimal(mr_java::number::trim(text), MAX, SCALE) {
        Some(exact) if exact != 0 => (exact.div_euclid(power(SCALE)), exact % power(SCALE) != 0),
        _ => (number.floor() as i128, number.fract() != 0.0),
    };
    Some(floor * 10 + 5 * i128::from(has_fraction))
}
