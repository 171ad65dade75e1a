//! One field of a date, a timestamp or an interval.

use mr_core::DataType::{self, Int, IntervalDayTime, IntervalYearMonth};
use mr_core::text::{NANOS_PER_DAY, NANOS_PER_SECOND, split_timestamp};
use mr_java::calendar::{civil_from_days, day_of_week, iso_week};

use crate::declare::{Date, Function, Registry};
use crate::functions::arithmetic::unary;
use crate::rows;

pub fn declare(registry: &mut Registry) {
    registry
        .add(&["year"], "year(date)", "The year of a date, or the years of an interval.")
        .examples(&[("year('2024-02-29 10:00:00')", "2024"), ("year(interval '3-11' year to month)", "3")])
        .of_months(|days| civil_from_days(days).0, |months| months / 12);
    registry
        .add(
            &["month"],
            "month(date)",
            "The month of a date, from 1, or the months that an interval has beyond its years.",
        )
        .examples(&[("month('2024-02-29')", "2"), ("month(interval '3-11' year to month)", "11")])
        .of_months(|days| civil_from_days(days).1.into(), |months| months % 12);
    registry
        .add(&["day", "dayofmonth"], "day(date)", "The day of the month, or the days of an interval.")
        .examples(&[("day('2024-02-29')", "29"), ("day(interval '40 1:2:3' day to second)", "40")])
        .takes_either(DataType::Date, IntervalDayTime)
        .prepare(|call| {
            Ok(match call.args[0].data_type {
                IntervalDayTime => unary(|nanos: i128| (nanos / NANOS_PER_DAY) as i64),
                _ => unary(|days: i64| i64::from(civil_from_days(days).2)),
            })
        });
    registry
        .add(&["hour"], "hour(timestamp)", "The hour of a timestamp or an interval.")
        .examples(&[("hour('2024-02-29 13:45:59')", "13"), ("hour(interval '-1 2:3:4' day to second)", "-2")])
        .of_seconds(|seconds| seconds / 3600);
    registry
        .add(&["minute"], "minute(timestamp)", "The minute of a timestamp or an interval.")
        .examples(&[("minute('2024-02-29 13:45:59')", "45")])
        .of_seconds(|seconds| seconds / 60 % 60);
    registry
        .add(&["second"], "second(timestamp)", "The whole second of a timestamp or an interval.")
        .examples(&[("second('2024-02-29 13:45:59.9')", "59")])
        .of_seconds(|seconds| seconds % 60);
    registry
        .add(&["quarter"], "quarter(date)", "The quarter of the year, from 1 to 4.")
        .examples(&[("quarter('2024-04-01')", "2")])
        .rows(rows!(|date: Date| -> i32 { civil_from_days(date.0).1.div_ceil(3) as i32 }));
    registry
        .add(
            &["weekofyear"],
            "weekofyear(date)",
            "The ISO week, which starts on Monday and is in the year of its Thursday.",
        )
        .examples(&[("weekofyear('2024-12-30')", "1")])
        .rows(rows!(|date: Date| -> i32 { iso_week(date.0) as i32 }));
    registry
        .add(&["dayofweek"], "dayofweek(date)", "The day of the week, from 1 for Sunday to 7 for Saturday.")
        .examples(&[("dayofweek('2024-02-29')", "5")])
        .rows(rows!(|date: Date| -> i32 { day_of_week(date.0) as i32 }));
}

/// What a field is computed by.
trait Field: Fn(i64) -> i64 + Copy + Send + Sync + 'static {}

impl<F: Fn(i64) -> i64 + Copy + Send + Sync + 'static> Field for F {}

impl Function {
    fn takes_either(&mut self, moment: DataType, interval: DataType) -> &mut Self {
        self.resolve(move |mut call| {
            call.arity(1..=1)?;
            if *call.data_type(0) != interval {
                call.coerce(0, &moment)?;
            }
            call.returns(Int)
        })
    }

    fn of_months(&mut self, of_date: impl Field, of_interval: impl Field) {
        self.takes_either(DataType::Date, IntervalYearMonth).prepare(move |call| {
            Ok(if call.args[0].data_type == IntervalYearMonth { unary(of_interval) } else { unary(of_date) })
        });
    }

    /// `field` is given the seconds beyond whole days, which have the sign of an interval.
    fn of_seconds(&mut self, field: impl Field) {
        self.takes_either(DataType::Timestamp, IntervalDayTime).prepare(move |call| {
            Ok(match call.args[0].data_type {
                IntervalDayTime => unary(move |nanos: i128| field((nanos % NANOS_PER_DAY / NANOS_PER_SECOND) as i64)),
                _ => unary(move |nanos: i128| field(split_timestamp(nanos).1.into())),
            })
        });
    }
}
