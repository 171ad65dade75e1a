//! The arithmetic operators. Integers wrap at their own width, and a FLOAT result is rounded to 32 bits.

mod decimal;
mod time;

use mr_core::DataType::{self, *};
use mr_core::column::NullBuffer;
use mr_core::{Column, Error, Layout, Result};

use crate::cast::wrapper;
use crate::coerce::{as_number, is_interval, is_time};
use crate::declare::{Args, Call, Function, Kernel, Registry};
use crate::loops::{self, Native};
use crate::{Expr, common_type, rows};

#[derive(Clone, Copy, PartialEq, Eq)]
enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    PositiveRemainder,
}

pub fn declare(registry: &mut Registry) {
    registry
        .add(&["+"], "a + b", "The sum of two numbers or intervals, or a date or timestamp moved on by an interval.")
        .examples(&[
            ("1 + 2", "3"),
            ("2147483647 + 1", "-2147483648"),
            ("'1' + 2", "3.0"),
            ("0.1 + 0.25", "0.35"),
            ("date '2024-01-31' + interval '1' month", "2024-02-29"),
        ])
        .operator(Operator::Add);
    registry
        .add(&["-"], "a - b", "The difference. That of two dates or timestamps is an interval.")
        .examples(&[("5 - 7", "-2"), ("date '2024-03-01' - date '2024-02-01'", "29 00:00:00.000000000")])
        .operator(Operator::Subtract);
    registry
        .add(&["*"], "a * b", "The product.")
        .examples(&[("6 * 7", "42"), ("100Y * 2Y", "-56"), ("1.5 * 0.5", "0.75")])
        .operator(Operator::Multiply);
    registry
        .add(&["/"], "a / b", "The quotient, a double unless it is of decimals. NULL when `b` is zero.")
        .examples(&[("7 / 2", "3.5"), ("2.5 / 3", "0.833333"), ("1 / 0", "NULL")])
        .operator(Operator::Divide);
    registry
        .add(&["%", "mod"], "a % b", "The remainder, with the sign of `a`. NULL when `b` is zero.")
        .examples(&[("-7 % 2", "-1"), ("5.5 % 2", "1.5"), ("1 % 0", "NULL")])
        .operator(Operator::Remainder);
    registry
        .add(&["pmod"], "pmod(a, b)", "The remainder, with the sign of `b`. NULL when `b` is zero.")
        .examples(&[("pmod(-7, 3)", "2"), ("pmod(-0.5, 2)", "1.5")])
        .operator(Operator::PositiveRemainder);
    registry
        .add(&["div"], "a DIV b", "The quotient of two integers, rounded towards zero. Dividing by zero is an error.")
        .examples(&[("-7 div 2", "-3")])
        .rows(rows!(|a: i64, b: i64| -> Result<i64> {
            if b == 0 { Err(Error::data("division by zero")) } else { Ok(a.wrapping_div(b)) }
        }));
    registry
        .add(&["negative"], "negative(a)", "The same as `-a`, for a number or an interval.")
        .examples(&[("negative(3)", "-3"), ("negative('2')", "-2.0")])
        .cheap()
        .resolve(|mut call| {
            let data_type = signed_argument(&mut call)?;
            call.returns(data_type)
        })
        .prepare(|call| {
            let wrap = wrapper(&call.data_type);
            Ok(match call.data_type.layout() {
                Layout::Int => unary(move |value: i64| wrap(value.wrapping_neg())),
                Layout::Float => unary(|value: f64| -value),
                _ => unary(i128::wrapping_neg),
            })
        });
    registry
        .add(&["positive"], "positive(a)", "The same as `+a`, for a number or an interval.")
        .examples(&[("positive(-3)", "-3")])
        .resolve(|mut call| signed_argument(&mut call).map(|_| call.args.remove(0)));
    time::declare(registry);
}

impl Function {
    fn operator(&mut self, operator: Operator) {
        self.cheap().resolve(move |call| resolve(operator, call)).prepare(move |call| {
            Ok(match call.data_type {
                TinyInt | SmallInt | Int | BigInt => integer_kernel(operator, &call.data_type),
                Float => float_kernel(operator, |value| (value as f32).into()),
                Double => float_kernel(operator, |value| value),
                Decimal { .. } => decimal::kernel(operator, call),
                _ => time::kernel(operator, call),
            })
        });
    }
}

fn signed_argument(call: &mut Call) -> Result<DataType> {
    call.arity(1..=1)?;
    if is_interval(call.data_type(0)) { Ok(call.data_type(0).clone()) } else { coerce_to_number(call, 0) }
}

/// Casts text to DOUBLE and leaves a number as it is. Returns the argument's type.
pub fn coerce_to_number(call: &mut Call, position: usize) -> Result<DataType> {
    let data_type = as_number(call.data_type(position)).ok_or_else(|| call.wrong_type(position, "a number"))?;
    call.coerce(position, &data_type)?;
    Ok(data_type)
}

fn resolve(operator: Operator, mut call: Call) -> Result<Expr> {
    call.arity(2..=2)?;
    if call.args.iter().any(|arg| is_time(&arg.data_type) || is_interval(&arg.data_type)) {
        return time::resolve(operator, call);
    }
    // A bare NULL takes the other operand's type. Beside a decimal, Hive makes both doubles.
    for (position, other) in [(0, 1), (1, 0)] {
        if *call.data_type(position) == Void && (call.data_type(other).is_integer() || *call.data_type(other) == Float)
        {
            call.coerce(position, &call.data_type(other).clone())?;
        }
    }
    let (a, b) = (coerce_to_number(&mut call, 0)?, coerce_to_number(&mut call, 1)?);
    let data_type = match common_type(&a, &b) {
        Some(Decimal { .. }) => return decimal::resolve(operator, call),
        Some(common) if operator != Operator::Divide => common,
        _ => Double,
    };
    call.coerce_all(&data_type)?;
    call.returns(data_type)
}

fn integer_kernel(operator: Operator, data_type: &DataType) -> Kernel {
    let wrap = wrapper(data_type);
    let remainder = |a: i64, b: i64| a.checked_rem(b).unwrap_or(0);
    match operator {
        Operator::Add => binary(move |a: i64, b| wrap(a.wrapping_add(b))),
        Operator::Subtract => binary(move |a: i64, b| wrap(a.wrapping_sub(b))),
        Operator::Multiply => binary(move |a: i64, b| wrap(a.wrapping_mul(b))),
        Operator::Remainder => dividing(remainder),
        Operator::PositiveRemainder => dividing(move |a, b| with_sign_of(b, remainder(a, b))),
        Operator::Divide => unreachable!("integers are divided as doubles"),
    }
}

/// Moves a remainder by one `divisor`, if that gives it the divisor's sign.
fn with_sign_of<T: Native + PartialOrd + std::ops::Add<Output = T>>(divisor: T, remainder: T) -> T {
    let zero = T::default();
    let is_opposite = remainder != zero && (remainder < zero) != (divisor < zero);
    remainder + if is_opposite { divisor } else { zero }
}

/// Rounding an exact double result to FLOAT gives what FLOAT arithmetic would, as a double has over twice the digits.
fn float_kernel(operator: Operator, round: impl Fn(f64) -> f64 + Send + 'static) -> Kernel {
    match operator {
        Operator::Add => binary(move |a: f64, b: f64| round(a + b)),
        Operator::Subtract => binary(move |a: f64, b: f64| round(a - b)),
        Operator::Multiply => binary(move |a: f64, b: f64| round(a * b)),
        Operator::Divide => dividing(move |a: f64, b| round(a / b)),
        Operator::Remainder => dividing(|a: f64, b| a % b),
        Operator::PositiveRemainder => dividing(move |a: f64, b| round(a % b + b) % b),
    }
}

pub fn unary<A: Native, R: Native>(change: impl Fn(A) -> R + Send + 'static) -> Kernel {
    Box::new(move |args| Ok(loops::map(&args.column(0), &change)))
}

pub fn binary<A: Native, B: Native, R: Native>(combine: impl Fn(A, B) -> R + Send + 'static) -> Kernel {
    Box::new(move |args| Ok(R::column(loops::zip((&args[0], &args[1]), args.rows, &combine), args.nulls())))
}

/// Like [`binary`], with NULL where the second operand is zero.
fn dividing<T: Native + PartialEq>(divide: impl Fn(T, T) -> T + Send + 'static) -> Kernel {
    Box::new(move |args| -> Result<Column> {
        Ok(T::column(loops::zip((&args[0], &args[1]), args.rows, &divide), nulls_and_zero_divisors::<T>(args)))
    })
}

fn nulls_and_zero_divisors<T: Native + PartialEq>(args: &Args) -> Option<NullBuffer> {
    let usable = match T::values(&args[1].column) {
        &[divisor] => loops::filled(args.rows, divisor != T::default()),
        divisors => loops::test(divisors, |divisor| divisor != T::default()),
    };
    NullBuffer::union(args.nulls().as_ref(), Some(&NullBuffer::new(usable))).filter(|nulls| nulls.null_count() > 0)
}
