//! The start of a year, a month or a shorter period, and `trunc`, which also cuts numbers.

use mr_core::DataType::{self, Decimal, Double, Float, Int};
use mr_core::text::{split_timestamp, write_date};
use mr_core::{Result, Value};
use mr_java::calendar::{SECONDS_PER_DAY, civil_from_days, days_from_civil, iso_weekday};

use super::timestamp;
use crate::decimal::{self, power};
use crate::declare::rows::in_128_bits;
use crate::declare::{Call, Date, Function, Kernel, Registry, Timestamp};
use crate::{Expr, cast, kernel, rows};

/// The type that Hive gives to a DECIMAL that has been cut.
const CUT_DECIMAL: (u8, u8) = (38, 18);

pub fn declare(registry: &mut Registry) {
    registry
        .add(
            &["trunc"],
            "trunc(date, unit), trunc(n[, places])",
            "The first day of the 'YEAR' ('YYYY', 'YY'), 'QUARTER' ('Q') or 'MONTH' ('MON', 'MM'), or a number without the \
             digits after `places`.",
        )
        .examples(&[("trunc('2024-08-15', 'Q')", "2024-07-01"), ("trunc(-1.279D, 2)", "-1.27"), ("trunc(1299, -2)", "1200")])
        .resolve(resolve_trunc)
        .prepare(|call| Ok(in_128_bits(call, trunc_kernel(&call.data_type))));
    registry
        .add(&["floor_year"], "floor(timestamp TO YEAR)", "The start of the year.")
        .examples(&[("floor_year('2024-08-15 13:45:59')", "2024-01-01 00:00:00")])
        .floors(|days, _| (first_day(days, 12), 0));
    registry
        .add(&["floor_quarter"], "floor(timestamp TO QUARTER)", "The start of the quarter.")
        .examples(&[("floor_quarter('2024-08-15 13:45:59')", "2024-07-01 00:00:00")])
        .floors(|days, _| (first_day(days, 3), 0));
    registry
        .add(&["floor_month"], "floor(timestamp TO MONTH)", "The start of the month.")
        .examples(&[("floor_month('2024-08-15 13:45:59')", "2024-08-01 00:00:00")])
        .floors(|days, _| (first_day(days, 1), 0));
    registry
        .add(&["floor_week"], "floor(timestamp TO WEEK)", "The start of the week, which is on Monday.")
        .examples(&[("floor_week('2024-08-15 13:45:59')", "2024-08-12 00:00:00")])
        .floors(|days, _| (days + 1 - i64::from(iso_weekday(days)), 0));
    registry
        .add(&["floor_day"], "floor(timestamp TO DAY)", "The start of the day.")
        .examples(&[("floor_day('2024-08-15 13:45:59')", "2024-08-15 00:00:00")])
        .floors(|days, _| (days, 0));
    registry
        .add(&["floor_hour"], "floor(timestamp TO HOUR)", "The start of the hour.")
        .examples(&[("floor_hour('2024-08-15 13:45:59')", "2024-08-15 13:00:00")])
        .floors(|days, second| (days, second - second % 3600));
    registry
        .add(&["floor_minute"], "floor(timestamp TO MINUTE)", "The start of the minute.")
        .examples(&[("floor_minute('2024-08-15 13:45:59')", "2024-08-15 13:45:00")])
        .floors(|days, second| (days, second - second % 60));
    registry
        .add(&["floor_second"], "floor(timestamp TO SECOND)", "The start of the second.")
        .examples(&[("floor_second('2024-08-15 13:45:59.9')", "2024-08-15 13:45:59")])
        .floors(|days, second| (days, second));
}

impl Function {
    /// `floor` takes and gives a day and a second of it.
    fn floors(&mut self, floor: fn(i64, u32) -> (i64, u32)) {
        self.rows(rows!(|time: Timestamp| -> Timestamp {
            let (days, second, _) = split_timestamp(time.0);
            let (days, second) = floor(days, second);
            timestamp(days * SECONDS_PER_DAY + i64::from(second), 0)
        }));
    }
}

/// The start of the period of `months` that holds the day.
#[inline]
fn first_day(days: i64, months: u32) -> i64 {
    let (year, month, _) = civil_from_days(days);
    days_from_civil(year, month - (month - 1) % months, 1)
}

fn resolve_trunc(mut call: Call) -> Result<Expr> {
    call.arity(1..=2)?;
    if !call.data_type(0).is_numeric() {
        call.arity(2..=2)?;
        if call.data_type(1).is_numeric() && *call.data_type(0) != DataType::Void {
            return Err(call.wrong_type(0, "a number"));
        }
        call.coerce_each(&[DataType::Date, DataType::String])?;
        return call.returns(DataType::String);
    }
    call.default(2, Value::Int(0), Int);
    call.coerce(1, &Int)?;
    let data_type = call.data_type(0).clone();
    let cut = call.returns(data_type.clone())?;
    match (data_type, CUT_DECIMAL) {
        (Decimal { precision: own, scale: places }, (precision, scale))
            if places <= scale && own - places <= precision - scale =>
        {
            cast(cut, &Decimal { precision, scale })
        }
        _ => Ok(cut),
    }
}

fn trunc_kernel(data_type: &DataType) -> Kernel {
    match *data_type {
        DataType::String => kernel!(|out, date: Date, unit: &[u8]| -> Option<()> {
            let months = match unit {
                b"MONTH" | b"MON" | b"MM" => 1,
                b"QUARTER" | b"Q" => 3,
                b"YEAR" | b"YYYY" | b"YY" => 12,
                _ => return None,
            };
            write_date(first_day(date.0, months), out);
            Some(())
        }),
        Float => kernel!(|value: f64, places: i32| -> f64 { (cut_float(value, places, true) as f32).into() }),
        Double => kernel!(|value: f64, places: i32| -> f64 { cut_float(value, places, false) }),
        Decimal { scale, .. } => {
            kernel!(|value: i128, places: i32| -> i128 { zero_digits(value, i64::from(scale) - i64::from(places)) })
        }
        _ => kernel!(|value: i64, places: i32| -> i64 { zero_digits(value.into(), -i64::from(places)) as i64 }),
    }
}

#[inline]
fn zero_digits(value: i128, digits: i64) -> i128 {
    value - decimal::divide(value, power(digits.clamp(0, DataType::MAX_PRECISION.into()) as u8)).1
}

/// Cuts the digits that a number prints as. Hive cuts its exact binary value, which makes 0.2 of 0.3.
#[inline]
fn cut_float(value: f64, places: i32, is_single: bool) -> f64 {
    let unit = 10f64.powi(places.unsigned_abs().min(f64::MAX_10_EXP as u32) as i32);
    let scaled = if places < 0 { value / unit } else { value.abs() * unit };
    if scaled.is_nan() || scaled.abs() >= (1u64 << f64::MANTISSA_DIGITS) as f64 {
        return value;
    }
    // Adding zero turns -0.0 into 0.0.
    if places < 0 {
        return scaled.trunc() * unit + 0.0;
    }
    let nearest = scaled.round() / unit;
    let is_above = if is_single { f64::from(nearest as f32) } else { nearest } > value.abs();
    ((scaled.round() - f64::from(is_above)) / unit).copysign(value) + 0.0
}
