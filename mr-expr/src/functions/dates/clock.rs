//! The present, time zones, Unix time and date patterns.

use mr_core::DataType::{self, BigInt};
use mr_core::text::parse_timestamp;
use mr_core::{Result, Value, column};
use mr_java::Zone;
use mr_java::calendar::SECONDS_PER_DAY;

use super::{compile_pattern, timestamp};
use crate::cast::seconds_and_nanos;
use crate::coerce::is_time;
use crate::declare::{Call, Compiled, Function, Kernel, Registry, Timestamp};
use crate::functions::bad_pattern;
use crate::hash::as_instants;
use crate::{Environment, Expr, call, cast, kernel, rows};

const STRING: DataType = DataType::String;
const DEFAULT_PATTERN: &str = "yyyy-MM-dd HH:mm:ss";
const NANOS_PER_MILLISECOND: u32 = 1_000_000;

pub fn declare(registry: &mut Registry) {
    registry
        .add(&["current_timestamp"], "current_timestamp", "When the statement started, in `hive.local.time.zone`.")
        .examples(&[("current_timestamp() = current_timestamp()", "true")])
        .tells_time(DataType::Timestamp, |environment| {
            local_time(environment).map(|(seconds, nanos)| Value::Wide(timestamp(seconds, nanos).0))
        });
    registry
        .add(&["current_date"], "current_date", "The day on which the statement started, in `hive.local.time.zone`.")
        .examples(&[("current_date() = to_date(current_timestamp())", "true")])
        .tells_time(DataType::Date, |environment| {
            Ok(Value::Int(local_time(environment)?.0.div_euclid(SECONDS_PER_DAY)))
        });
    registry
        .add(&["current_unix_time"], "", "What `unix_timestamp()` becomes.")
        .hidden()
        .tells_time(BigInt, |environment| Ok(Value::Int(seconds_and_nanos(environment.now).0)));
    registry
        .add(
            &["local_to_utc"],
            "",
            "The time in UTC when clocks in `hive.local.time.zone` show this one, for the last time.",
        )
        .hidden()
        .takes(&[DataType::Timestamp])
        .returns(DataType::Timestamp)
        .prepare_with_environment(|_, environment| {
            let zone = local_zone(environment)?;
            Ok(Box::new(move |args| Ok(as_instants(&args.column(0), &DataType::Timestamp, &zone))))
        });
    registry
        .add(
            &["unix_timestamp", "to_unix_timestamp"],
            "unix_timestamp([time[, pattern]])",
            "The seconds since 1970 of a time in UTC, or else of the statement's start. A string is read by a pattern as for \
             `date_format`, by default 'yyyy-MM-dd HH:mm:ss', and gives NULL if it does not fit.",
        )
        .examples(&[
            ("unix_timestamp('1970-01-02 00:00:01')", "86401"),
            ("unix_timestamp('01/Jan/1970 09:00 +0800', 'dd/MMM/yyyy HH:mm Z')", "3600"),
            ("unix_timestamp('1970-01-02')", "NULL"),
        ])
        .can_fail_unless_literal()
        .resolve(resolve_unix_time)
        .prepare(|call| {
            let (mut pattern, utc) = (Compiled::new(&call.args[1], compile_pattern)?, Zone::utc());
            let is_default = call.args[1].as_literal() == Some(&DEFAULT_PATTERN.into());
            Ok(kernel!(|text: &[u8], source: &[u8]| -> Result<Option<i64>> {
                // The reader of casts is quicker, and agrees on text of the pattern's own shape.
                if is_default
                    && let [b'0'..=b'9', _, _, _, b'-', _, _, b'-', _, _, b' ', _, _, b':', _, _, b':', _, _] = text
                    && let Some(time) = parse_timestamp(text)
                {
                    return Ok(Some(seconds_and_nanos(time).0));
                }
                Ok(pattern.get(source)?.parse(text, &utc).map(|millis| millis / 1000))
            }))
        });
    registry
        .add(&["to_epoch_milli"], "to_epoch_milli(timestamp)", "The milliseconds since 1970 of a time in UTC.")
        .examples(&[("to_epoch_milli('1970-01-01 00:00:01.5')", "1500")])
        .rows(rows!(|time: Timestamp| -> i64 { time.0.div_euclid(NANOS_PER_MILLISECOND.into()) as i64 }));
    registry
        .add(
            &["from_unixtime"],
            "from_unixtime(seconds[, pattern])",
            "The time in UTC that many seconds after 1970, written as by `date_format`.",
        )
        .examples(&[("from_unixtime(86401)", "1970-01-02 00:00:01"), ("from_unixtime(0, 'yyyyMMdd')", "19700101")])
        .takes(&[BigInt, STRING])
        .defaults(&[DEFAULT_PATTERN.into()])
        .returns(STRING)
        .can_fail_unless_literal()
        .prepare(|call| {
            let (mut pattern, utc) = (Compiled::new(&call.args[1], compile_pattern)?, Zone::utc());
            Ok(kernel!(|out, seconds: i64, source: &[u8]| -> Result<()> {
                // Java counts milliseconds in a long.
                pattern.get(source)?.format(seconds.wrapping_mul(1000).div_euclid(1000), 0, &utc, out);
                Ok(())
            }))
        });
    registry
        .add(
            &["date_format"],
            "date_format(time, pattern)",
            "A date or a timestamp written by a pattern for Java's `SimpleDateFormat`. NULL if the pattern is not valid.",
        )
        .examples(&[("date_format('2024-02-29 13:45:59', 'EEE d MMMM yyyy, h:mm a')", "Thu 29 February 2024, 1:45 PM")])
        .takes(&[DataType::Timestamp, STRING])
        .returns(STRING)
        .prepare(prepare_format);
    registry
        .add(
            &["from_utc_timestamp"],
            "from_utc_timestamp(time, zone)",
            "What clocks in `zone` show when it is `time` in UTC. A zone is a name such as 'Europe/Paris' or an \
             offset such as '+05:30'. An unknown one is an error.",
        )
        .examples(&[("from_utc_timestamp('2024-07-01 00:00:00', 'America/New_York')", "2024-06-30 20:00:00")])
        .shifts(Zone::to_local);
    registry
        .add(
            &["to_utc_timestamp"],
            "to_utc_timestamp(time, zone)",
            "The time in UTC when clocks in `zone` show `time`.",
        )
        .examples(&[("to_utc_timestamp('2024-07-01 08:00:00', 'GMT+8')", "2024-07-01 00:00:00")])
        .shifts(Zone::to_utc);
}

impl Function {
    fn tells_time(&mut self, data_type: DataType, time: fn(&Environment) -> Result<Value>) {
        self.returns(data_type).prepare_with_environment(move |call, environment| {
            let (time, data_type) = (time(environment)?, call.data_type.clone());
            Ok(Box::new(move |args| Ok(column::repeat(&time, &data_type, args.rows))))
        });
    }

    fn shifts(&mut self, shift: fn(&Zone, i64) -> i64) {
        self.takes(&[DataType::Timestamp, STRING]).returns(DataType::Timestamp).can_fail_unless_literal().prepare(
            move |call| {
                let mut zone = Compiled::new(&call.args[1], named_zone)?;
                Ok(kernel!(|time: Timestamp, id: &[u8]| -> Result<Timestamp> {
                    let (seconds, nanos) = seconds_and_nanos(time.0);
                    Ok(timestamp(shift(zone.get(id)?, seconds), nanos))
                }))
            },
        );
    }
}

/// Java takes any zone that it does not know for UTC, as is right only for no zone at all.
fn named_zone(id: &[u8]) -> Result<Zone> {
    match String::from_utf8_lossy(id).trim() {
        "" => Ok(Zone::utc()),
        id => Zone::new(id).map_err(bad_pattern),
    }
}

pub fn local_zone(environment: &Environment) -> Result<Zone> {
    Zone::local(&environment.time_zone).map_err(|error| bad_pattern(error).context("hive.local.time.zone"))
}

/// Seconds and nanoseconds.
fn local_time(environment: &Environment) -> Result<(i64, u32)> {
    let (seconds, nanos) = seconds_and_nanos(environment.now);
    Ok((local_zone(environment)?.to_local(seconds), nanos))
}

fn resolve_unix_time(mut unix: Call) -> Result<Expr> {
    unix.arity(0..=2)?;
    match unix.args.first().map(|time| &time.data_type) {
        None => call("current_unix_time", vec![]),
        Some(data_type) if is_time(data_type) => cast(cast(unix.args.remove(0), &DataType::Timestamp)?, &BigInt),
        Some(_) => {
            unix.default(2, DEFAULT_PATTERN.into(), STRING);
            unix.coerce_all(&STRING)?;
            unix.returns(BigInt)
        }
    }
}

fn prepare_format(call: &Expr) -> Result<Kernel> {
    let (mut pattern, utc) = (Compiled::new(&call.args[1], |source| Ok(compile_pattern(source).ok()))?, Zone::utc());
    Ok(kernel!(|out, time: Timestamp, source: &[u8]| -> Result<Option<()>> {
        let (seconds, nanos) = seconds_and_nanos(time.0);
        Ok(pattern.get(source)?.as_ref().map(|pattern| pattern.format(seconds, nanos, &utc, out)))
    }))
}
