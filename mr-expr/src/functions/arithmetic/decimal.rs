//! Arithmetic on decimals.
//!
//! A result's type has room for any result unless that would take more than 38 digits. So most sums and products need
//! no checks, and the rest try 128 bits before 256. A result that does not fit is NULL.

use arrow_buffer::i256;
use mr_core::{ColumnExt, DataType, Layout, Result};

use super::{Operator, binary, with_sign_of};
use crate::decimal::{
    adjusted, checked_multiply, divide, divide_rounding, divide_rounding_wide, power, shape, shape_of, within,
};
use crate::declare::rows::in_128_bits;
use crate::declare::{Call, Kernel, Operand};
use crate::loops::Unscaled;
use crate::{Expr, kernel};

/// A quotient has at least this many digits after the point.
const LEAST_QUOTIENT_SCALE: u8 = 6;

pub fn resolve(operator: Operator, mut call: Call) -> Result<Expr> {
    let shapes = [0, 1].map(|position| shape_of(&call.args[position]).expect("both operands are exact"));
    call.coerce_each(&shapes.map(|(precision, scale)| DataType::Decimal { precision, scale }))?;
    let (whole, scale) = exact_digits(operator, shapes);
    call.returns(match operator {
        Operator::PositiveRemainder => {
            DataType::Decimal { precision: (whole + scale).min(DataType::MAX_PRECISION), scale }
        }
        _ => adjusted(whole, scale),
    })
}

/// The digits before and after the point that a result gets when there is no limit.
fn exact_digits(operator: Operator, [(p1, s1), (p2, s2)]: [(u8, u8); 2]) -> (u8, u8) {
    let (w1, w2) = (p1 - s1, p2 - s2);
    match operator {
        Operator::Add | Operator::Subtract => (w1.max(w2) + 1, s1.max(s2)),
        Operator::Multiply => (w1 + w2 + 1, s1 + s2),
        Operator::Divide => (w1 + s2, (s1 + p2 + 1).max(LEAST_QUOTIENT_SCALE)),
        Operator::Remainder => (w1.min(w2), s1.max(s2)),
        Operator::PositiveRemainder => (w1.max(w2), s1.max(s2)),
    }
}

pub fn kernel(operator: Operator, call: &Expr) -> Kernel {
    let shape = |expr: &Expr| shape(&expr.data_type).expect("it was resolved to a decimal");
    let shapes @ [(_, s1), (_, s2)] = [shape(&call.args[0]), shape(&call.args[1])];
    let (precision, scale) = shape(call);
    let (whole, exact_scale) = exact_digits(operator, shapes);
    let always_fits = whole + exact_scale <= DataType::MAX_PRECISION;
    let result = || Fit::new(exact_scale - scale, precision);
    let checked = |kernel| in_128_bits(call, kernel);
    // What brings both operands to one scale. Subtracting is adding with a negative factor.
    let sign = if operator == Operator::Subtract { -1 } else { 1 };
    let (f1, f2) = (power(s2.saturating_sub(s1)), sign * power(s1.saturating_sub(s2)));

    match operator {
        Operator::Add if always_fits && s1 == s2 => unchecked(call, i128::wrapping_add),
        Operator::Subtract if always_fits && s1 == s2 => unchecked(call, i128::wrapping_sub),
        Operator::Add | Operator::Subtract if always_fits => {
            unchecked(call, move |a, b| a.wrapping_mul(f1).wrapping_add(b.wrapping_mul(f2)))
        }
        Operator::Add | Operator::Subtract => {
            let result = result();
            checked(kernel!(|a: i128, b: i128| -> Option<i128> {
                match checked_multiply(a, f1).zip(checked_multiply(b, f2)).and_then(|(a, b)| a.checked_add(b)) {
                    Some(sum) => result.narrow(sum),
                    None => result.wide(wide_product(a, f1).wrapping_add(wide_product(b, f2))),
                }
            }))
        }
        Operator::Multiply if always_fits => unchecked(call, i128::wrapping_mul),
        Operator::Multiply => {
            let result = result();
            let mut of_any = checked(kernel!(|a: i128, b: i128| -> Option<i128> {
                checked_multiply(a, b).map_or_else(|| result.wide(wide_product(a, b)), |product| result.narrow(product))
            }));
            // Values are seldom as long as their types allow, and a product of two `i64` has at most 38 digits.
            let mut of_narrow = unchecked(call, |a, b| i128::from(a as i64) * i128::from(b as i64));
            let is_exact = scale == exact_scale;
            Box::new(move |args| match is_exact && args.operands.iter().all(is_narrow) {
                true => of_narrow(args),
                false => of_any(args),
            })
        }
        Operator::Divide => {
            let factor = wide_power(scale + s2 - s1);
            let narrow_factor = factor.to_i128();
            checked(kernel!(|a: i128, b: i128| -> Option<i128> {
                let quotient = match narrow_factor.and_then(|factor| checked_multiply(a, factor)) {
                    _ if b == 0 => return None,
                    Some(dividend) => divide_rounding(dividend, b),
                    None => divide_rounding_wide(i256::from_i128(a).checked_mul(factor)?, i256::from_i128(b))?,
                };
                within(quotient, precision)
            }))
        }
        Operator::Remainder | Operator::PositiveRemainder => {
            let (result, is_positive) = (result(), operator == Operator::PositiveRemainder);
            checked(kernel!(|a: i128, b: i128| -> Option<i128> {
                if let (Some(a), Some(b)) = (checked_multiply(a, f1), checked_multiply(b, f2)) {
                    let remainder = (b != 0).then(|| divide(a, b).1)?;
                    return result.narrow(if is_positive { with_sign_of(b, remainder) } else { remainder });
                }
                let b = wide_product(b, f2);
                let remainder = wide_product(a, f1).checked_rem(b)?;
                result.wide(if is_positive { remainder.wrapping_add(b).wrapping_rem(b) } else { remainder })
            }))
        }
    }
}

/// For a sum or a product that fits its type, which is then at least as wide as either operand.
fn unchecked(call: &Expr, combine: impl Fn(i128, i128) -> i128 + Send + 'static) -> Kernel {
    fn of<A: Unscaled, B: Unscaled, R: Unscaled>(combine: impl Fn(i128, i128) -> i128 + Send + 'static) -> Kernel {
        binary(move |a: A, b: B| R::wrap(combine(a.wide(), b.wide())))
    }
    match [&call.args[0], &call.args[1], call].map(|expr| expr.data_type.layout()) {
        [_, _, Layout::Int] => of::<i64, i64, i64>(combine),
        [Layout::Int, Layout::Int, _] => of::<i64, i64, i128>(combine),
        [Layout::Int, _, _] => of::<i64, i128, i128>(combine),
        [_, Layout::Int, _] => of::<i128, i64, i128>(combine),
        _ => of::<i128, i128, i128>(combine),
    }
}

/// Rounds an exact result to its type.
struct Fit {
    divisor: i256,
    narrow_divisor: Option<i128>,
    precision: u8,
}

impl Fit {
    fn new(dropped_digits: u8, precision: u8) -> Self {
        let divisor = wide_power(dropped_digits);
        Self { divisor, narrow_divisor: divisor.to_i128(), precision }
    }

    #[inline]
    fn narrow(&self, exact: i128) -> Option<i128> {
        match self.narrow_divisor {
            Some(1) => within(exact, self.precision),
            Some(divisor) => within(divide_rounding(exact, divisor), self.precision),
            None => Some(0),
        }
    }

    fn wide(&self, exact: i256) -> Option<i128> {
        within(divide_rounding_wide(exact, self.divisor)?, self.precision)
    }
}

fn is_narrow(operand: &Operand) -> bool {
    let excess = |value: &i128| (value >> 64) as i64 ^ (*value as i64) >> 63;
    operand.column.layout() == Layout::Int
        || operand.column.wides().values().iter().fold(0, |all, value| all | excess(value)) == 0
}

fn wide_power(exponent: u8) -> i256 {
    i256::from_i128(10).wrapping_pow(exponent.into())
}

fn wide_product(a: i128, b: i128) -> i256 {
    i256::from_i128(a).wrapping_mul(i256::from_i128(b))
}
