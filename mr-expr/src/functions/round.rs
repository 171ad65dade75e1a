//! Rounding. A double is rounded by the digits that it prints as, so `round(0.285D, 2)` is 0.29.

use std::cmp::Ordering;

use mr_core::DataType::{self, *};
use mr_core::{Result, Value};

use super::arithmetic::{coerce_to_number, unary};
use crate::cast::wrapper;
use crate::decimal::{self, power};
use crate::declare::rows::in_128_bits;
use crate::declare::{Call, Function, Kernel, Registry};
use crate::{Expr, cast, kernel};

const MAX: u8 = DataType::MAX_PRECISION;

pub fn declare(registry: &mut Registry) {
    registry
        .add(&["round"], "round(a[, places])", "`a` rounded to `places` after the point. A half goes away from zero.")
        .examples(&[("round(2.5)", "3"), ("round(0.285D, 2)", "0.29"), ("round(1250, -2)", "1300")])
        .rounding(Ties::AwayFromZero);
    registry
        .add(&["bround"], "bround(a[, places])", "Like `round`, but a half goes to the even neighbour.")
        .examples(&[("bround(2.5)", "2"), ("bround(0.275D, 2)", "0.28"), ("bround(1250, -2)", "1200")])
        .rounding(Ties::ToEven);
    registry
        .add(&["floor"], "floor(a)", "The greatest whole number that is not above `a`.")
        .examples(&[("floor(-1.5)", "-2"), ("floor('7.9')", "7")])
        .towards(-1);
    registry
        .add(&["ceil", "ceiling"], "ceil(a)", "The least whole number that is not below `a`.")
        .examples(&[("ceil(-1.5)", "-1"), ("ceiling(7.1D)", "8")])
        .towards(1);
}

#[derive(Clone, Copy, PartialEq)]
enum Ties {
    AwayFromZero,
    ToEven,
}

impl Ties {
    /// Whether a number goes away from zero, given how its cut-off `rest` compares with a half.
    #[inline]
    fn round_away(self, is_odd: bool, rest: Ordering) -> bool {
        rest.is_gt() | (rest.is_eq() & (is_odd | (self == Self::AwayFromZero)))
    }

    /// Drops the last `digits` digits.
    #[inline]
    fn drop_digits(self, value: i128, digits: u32) -> i128 {
        if digits > MAX.into() {
            return 0;
        }
        let unit = power(digits as u8);
        let (kept, rest) = decimal::divide(value, unit);
        let away = self.round_away(kept & 1 == 1, (2 * rest.unsigned_abs()).cmp(&unit.cast_unsigned()));
        kept + i128::from(away) * value.signum()
    }

    /// Makes the last `digits` digits zero. None if that overflows.
    fn zero_digits(self, value: i128, digits: u32) -> Option<i128> {
        decimal::checked_multiply(self.drop_digits(value, digits), power(digits.min(MAX.into()) as u8))
    }

    #[inline]
    fn round_double(self, value: f64, places: i32) -> f64 {
        let scale = u8::try_from(places).ok().filter(|&scale| scale <= MAX);
        match scale.and_then(|scale| decimal::cut_printed(value, scale, false)) {
            Some((whole, rest)) => {
                let rounded = whole + i64::from(self.round_away(whole & 1 == 1, rest));
                // Adding zero turns -0.0, which BigDecimal does not have, into 0.0.
                decimal::to_double(rounded.into(), places as u8).copysign(value) + 0.0
            }
            None => self.round_printed(value, places).unwrap_or(value),
        }
    }

    /// None when there is nothing to round.
    #[inline(never)]
    fn round_printed(self, value: f64, places: i32) -> Option<f64> {
        let printed = format!("{value:e}");
        let (mantissa, exponent) = printed.split_once('e')?;
        let fraction_digits = mantissa.split_once('.').map_or(0, |(_, fraction)| fraction.len() as i64);
        let extra = u32::try_from(fraction_digits - exponent.parse::<i64>().ok()? - i64::from(places)).ok()?;
        let kept = self.drop_digits(mantissa.replace('.', "").parse().ok()?, extra);
        format!("{kept}e{}", -i64::from(places)).parse().ok()
    }
}

impl Function {
    fn rounding(&mut self, ties: Ties) {
        self.resolve(resolve_round).prepare(move |call| Ok(in_128_bits(call, round_kernel(call, ties))));
    }

    /// `direction` is -1 for down and 1 for up.
    fn towards(&mut self, direction: i8) {
        self.cheap().resolve(resolve_whole).prepare(move |call| {
            let kernel = match call.args[0].data_type {
                Decimal { scale, .. } => unary(move |value: i128| {
                    let (whole, rest) = decimal::divide(value, power(scale));
                    whole + i128::from(direction * i8::from(rest.signum() == direction.into()))
                }),
                _ => unary(move |value: f64| {
                    let whole = value as i64;
                    let falls_short = (value - whole as f64) * f64::from(direction) > 0.0;
                    whole.saturating_add((direction * i8::from(falls_short)).into())
                }),
            };
            Ok(in_128_bits(call, kernel))
        });
    }
}

fn resolve_whole(mut call: Call) -> Result<Expr> {
    call.arity(1..=1)?;
    match coerce_to_number(&mut call, 0)? {
        Decimal { precision, scale } => call.returns(Decimal { precision: (precision - scale + 1).min(MAX), scale: 0 }),
        Float | Double => call.returns(BigInt),
        _ => cast(call.args.remove(0), &BigInt),
    }
}

fn resolve_round(mut call: Call) -> Result<Expr> {
    call.arity(1..=2)?;
    call.args.resize(2, Expr::literal(Value::Int(0), Int));
    call.coerce(1, &Int)?;
    let data_type = match coerce_to_number(&mut call, 0)? {
        Decimal { precision, scale } => {
            let places = call.constant(1)?.as_int().unwrap_or(0);
            let whole = precision - scale + u8::from(places < scale.into());
            let scale = places.clamp(0, MAX.into()) as u8;
            Decimal { precision: (whole + scale).min(MAX), scale }
        }
        same => same,
    };
    call.returns(data_type)
}

fn round_kernel(call: &Expr, ties: Ties) -> Kernel {
    match (&call.args[0].data_type, &call.data_type) {
        (&Decimal { scale: from, .. }, &Decimal { precision, scale }) => {
            kernel!(|value: i128, places: i32| -> Option<i128> {
                let rounded = match from.checked_sub(scale) {
                    _ if places < 0 => ties.zero_digits(value, places.unsigned_abs() + u32::from(from))? / power(from),
                    Some(extra) => ties.drop_digits(value, extra.into()),
                    None => decimal::rescale(value, from, scale)?,
                };
                decimal::within(rounded, precision)
            })
        }
        (Float, _) => kernel!(|value: f64, places: i32| -> f64 { (ties.round_double(value, places) as f32).into() }),
        (Double, _) => kernel!(|value: f64, places: i32| -> f64 { ties.round_double(value, places) }),
        (integer, _) => {
            let wrap = wrapper(integer);
            kernel!(|value: i64, places: i32| -> Option<i64> {
                if places >= 0 {
                    return Some(value);
                }
                Some(wrap(ties.zero_digits(value.into(), places.unsigned_abs())? as i64))
            })
        }
    }
}
