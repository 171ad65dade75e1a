//! Moving by days and months, and the distance between dates. Several of these return a STRING, as they do in Hive.

use mr_core::DataType::{self, Boolean, Double, Int};
use mr_core::text::{split_timestamp, write_date};
use mr_core::{Result, Value};
use mr_java::Zone;
use mr_java::calendar::{SECONDS_PER_DAY, civil_from_days, days_from_civil, days_in_month, iso_weekday};

use super::compile_pattern;
use crate::declare::{Call, Compiled, Date, Kernel, Registry, Timestamp};
use crate::{Expr, call, kernel, rows};

const WEEKDAYS: [&str; 7] = ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

pub fn declare(registry: &mut Registry) {
    registry
        .add(&["to_date"], "to_date(timestamp)", "The date of a timestamp or a string.")
        .examples(&[("to_date('2024-02-29 13:45:59')", "2024-02-29")])
        .resolve(|mut call| {
            call.coerce_all(&DataType::Date)?;
            call.into_args().map(|[date]| date)
        });
    registry
        .add(&["date_add"], "date_add(date, days)", "The date that many days later.")
        .examples(&[("date_add('2024-02-28', 2)", "2024-03-01")])
        .cheap()
        .rows(rows!(|date: Date, days: i32| -> Date { Date((date.0 as i32).wrapping_add(days).into()) }));
    registry
        .add(&["date_sub"], "date_sub(date, days)", "The date that many days earlier.")
        .examples(&[("date_sub('2024-03-01', 1)", "2024-02-29")])
        .cheap()
        .rows(rows!(|date: Date, days: i32| -> Date { Date((date.0 as i32).wrapping_sub(days).into()) }));
    registry
        .add(
            &["datediff"],
            "datediff(end, start)",
            "The number of days from `start` to `end`. Times of day do not count.",
        )
        .examples(&[("datediff('2024-03-01 00:01:00', '2024-02-28 23:59:00')", "2")])
        .cheap()
        .rows(rows!(|end: Date, start: Date| -> i32 { end.0.wrapping_sub(start.0) as i32 }));
    registry
        .add(&["last_day"], "last_day(date)", "The last day of the month.")
        .examples(&[("last_day('2024-02-10')", "2024-02-29")])
        .rows(rows!(|out, date: Date| {
            let (year, month, day) = civil_from_days(date.0);
            write_date(date.0 + i64::from(days_in_month(year, month) - day), out)
        }));
    registry
        .add(
            &["next_day"],
            "next_day(date, weekday)",
            "The first later date on a weekday such as 'MO', 'Tue' or 'Friday'.",
        )
        .examples(&[("next_day('2024-02-29', 'TH')", "2024-03-07"), ("next_day('2024-02-29', 'Thurs')", "NULL")])
        .rows(rows!(|out, date: Date, name: &[u8]| -> Option<()> {
            let names = |full: &str| {
                [&full[..2], &full[..3], full].iter().any(|form| name.eq_ignore_ascii_case(form.as_bytes()))
            };
            let days_after_monday = WEEKDAYS.into_iter().position(names)? as i64;
            write_date(date.0 + 1 + (days_after_monday - i64::from(iso_weekday(date.0))).rem_euclid(7), out);
            Some(())
        }));
    registry
        .add(
            &["add_months"],
            "add_months(date, months[, pattern])",
            "The date that many months later, written as by `date_format`. The last day of a month stays the last.",
        )
        .examples(&[
            ("add_months('2024-02-29', 1)", "2024-03-31"),
            ("add_months('2024-01-30 10:15:00', 1, 'd MMM HH:mm')", "29 Feb 10:15"),
        ])
        .takes(&[DataType::Timestamp, Int, DataType::String])
        .defaults(&["yyyy-MM-dd".into()])
        .returns(DataType::String)
        .can_fail_unless_literal()
        .prepare(prepare_add_months);
    registry
        .add(
            &["months_between"],
            "months_between(end, start[, round])",
            "The months from `start` to `end`: whole if both are on the same or the last day of a month, and otherwise with \
             a fraction of 31 days, rounded to 8 places unless `round` is FALSE.",
        )
        .examples(&[("months_between('2024-04-30', '2024-02-29')", "2.0"), ("months_between('2024-03-02', '2024-02-01')", "1.03225806")])
        .resolve(resolve_months_between)
        .prepare(|_| Ok(kernel!(|end: Timestamp, start: Timestamp| -> f64 { months_between(end, start) })));
}

fn prepare_add_months(call: &Expr) -> Result<Kernel> {
    let (mut pattern, utc) = (Compiled::new(&call.args[2], compile_pattern)?, Zone::utc());
    Ok(kernel!(|out, time: Timestamp, months: i32, source: &[u8]| -> Result<()> {
        let (days, seconds, nanos) = split_timestamp(time.0);
        let (year, month, day) = civil_from_days(days);
        let day = if day == days_in_month(year, month) { u32::MAX } else { day };
        let months = year * 12 + i64::from(month - 1) + i64::from(months);
        let (year, month) = (months.div_euclid(12), months.rem_euclid(12) as u32 + 1);
        let days = days_from_civil(year, month, day.min(days_in_month(year, month)));
        pattern.get(source)?.format(days * SECONDS_PER_DAY + i64::from(seconds), nanos, &utc, out);
        Ok(())
    }))
}

fn resolve_months_between(mut between: Call) -> Result<Expr> {
    between.arity(2..=3)?;
    between.default(3, Value::Bool(true), Boolean);
    between.coerce_each(&[DataType::Timestamp, DataType::Timestamp, Boolean])?;
    let is_rounded = *between.constant(2)? == Value::Bool(true);
    between.args.truncate(2);
    let exact = between.returns(Double)?;
    if is_rounded { call("round", vec![exact, Expr::literal(Value::Int(8), Int)]) } else { Ok(exact) }
}

#[inline]
fn months_between(end: Timestamp, start: Timestamp) -> f64 {
    let [(end_month, end_day, end_is_last, end_second), (start_month, start_day, start_is_last, start_second)] =
        [end, start].map(|time| {
            let (days, second, _) = split_timestamp(time.0);
            let (year, month, day) = civil_from_days(days);
            (year * 12 + i64::from(month), i64::from(day), day == days_in_month(year, month), i64::from(second))
        });
    let months = (end_month - start_month) as f64;
    if end_day == start_day || (end_is_last && start_is_last) {
        return months;
    }
    months
        + ((end_day - start_day) * SECONDS_PER_DAY + end_second - start_second) as f64 / (31 * SECONDS_PER_DAY) as f64
}
