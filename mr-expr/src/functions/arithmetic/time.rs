//! Arithmetic on dates, timestamps and intervals.

use mr_core::DataType::{self, *};
use mr_core::text::{NANOS_PER_DAY, NANOS_PER_SECOND, split_timestamp};
use mr_core::{Error, Result, Value};
use mr_java::calendar::{civil_from_days, days_from_civil, days_in_month};

use super::{Operator, binary};
use crate::cast::wrapper;
use crate::coerce::{is_interval, is_time};
use crate::declare::rows::in_128_bits;
use crate::declare::{Call, Kernel, Registry};
use crate::{Expr, cast, kernel};

pub fn declare(registry: &mut Registry) {
    registry
        .add(&["internal_interval"], "internal_interval(unit, count)", "What `INTERVAL (count) unit` stands for.")
        .hidden()
        .resolve(|mut call| {
            call.arity(2..=2)?;
            let (_, data_type) = unit(call.constant(0)?)?;
            // Only seconds have a fraction.
            let scale = if call.constant(0)? == &Value::from("second") { 9 } else { 0 };
            call.coerce(1, &Decimal { precision: 10 + scale, scale })?;
            call.returns(data_type)
        })
        .prepare(|call| {
            let (size, data_type) = unit(call.args[0].as_literal().unwrap_or(&Value::Null))?;
            let kernel = match data_type {
                IntervalYearMonth => kernel!(|_unit: &[u8], count: i128| -> i32 { (count * size) as i32 }),
                _ => kernel!(|_unit: &[u8], count: i128| -> i128 { count * size }),
            };
            Ok(in_128_bits(call, kernel))
        });
}

/// What a count of `name` is multiplied by. A count of seconds has scale 9, so it is nanoseconds already.
fn unit(name: &Value) -> Result<(i128, DataType)> {
    Ok(match name.as_bytes().unwrap_or_default() {
        b"year" => (12, IntervalYearMonth),
        b"month" => (1, IntervalYearMonth),
        b"day" => (NANOS_PER_DAY, IntervalDayTime),
        b"hour" => (3600 * NANOS_PER_SECOND, IntervalDayTime),
        b"minute" => (60 * NANOS_PER_SECOND, IntervalDayTime),
        b"second" => (1, IntervalDayTime),
        _ => return Err(Error::invalid("an interval's unit is year, month, day, hour, minute or second")),
    })
}

pub fn resolve(operator: Operator, mut call: Call) -> Result<Expr> {
    let (a, b) = (call.data_type(0).clone(), call.data_type(1).clone());
    let is_instant = |data_type: &DataType| is_time(data_type) || data_type.is_text();
    let (operands, result) = match (operator, &a, &b) {
        (Operator::Add | Operator::Subtract, Void, other) | (Operator::Add | Operator::Subtract, other, Void) => {
            return cast(Expr::null(Void), other);
        }
        (Operator::Add | Operator::Subtract, _, _) if a == b && is_interval(&a) => ([a.clone(), b], a),
        (Operator::Add | Operator::Subtract, Date, IntervalYearMonth) => ([a, b], Date),
        (Operator::Add | Operator::Subtract, _, _) if is_instant(&a) && is_interval(&b) => ([Timestamp, b], Timestamp),
        (Operator::Subtract, _, _) if is_time(&a) && is_time(&b) => ([Timestamp, Timestamp], IntervalDayTime),
        (Operator::Add, _, _) if is_interval(&a) && is_instant(&b) => {
            call.args.reverse();
            return resolve(operator, call);
        }
        _ => {
            let error = Error::invalid(format!("`{}` does not work on {a} and {b}", call.name));
            return Err(error.with_help("to move a date, add an INTERVAL or call `date_add`"));
        }
    };
    call.coerce_each(&operands)?;
    call.returns(result)
}

pub fn kernel(operator: Operator, call: &Expr) -> Kernel {
    let sign = if operator == Operator::Subtract { -1 } else { 1 };
    match (&call.args[0].data_type, &call.args[1].data_type) {
        (Date, _) => kernel!(|days: i64, months: i64| -> i64 { add_months(days, sign * months) }),
        (Timestamp, IntervalYearMonth) => kernel!(|nanos: i128, months: i64| -> i128 {
            let (days, ..) = split_timestamp(nanos);
            nanos + i128::from(add_months(days, sign * months) - days) * NANOS_PER_DAY
        }),
        (IntervalYearMonth, _) => {
            let wrap = wrapper(&Int);
            kernel!(|a: i64, b: i64| -> i64 { wrap(a + sign * b) })
        }
        _ if operator == Operator::Subtract => binary(i128::wrapping_sub),
        _ => binary(i128::wrapping_add),
    }
}

/// Stops at the end of a month that is too short.
fn add_months(days: i64, months: i64) -> i64 {
    let (year, month, day) = civil_from_days(days);
    let months = year * 12 + i64::from(month - 1) + months;
    let (year, month) = (months.div_euclid(12), months.rem_euclid(12) as u32 + 1);
    days_from_civil(year, month, day.min(days_in_month(year, month)))
}
