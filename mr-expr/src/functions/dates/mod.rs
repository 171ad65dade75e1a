//! Dates and times. A string argument is read as CAST reads it, so one that is not a date gives NULL.
//!
//! A TIMESTAMP is a wall-clock time with no zone. As in Hive 3.1, only `current_date`, `current_timestamp` and the
//! hash of version 1 depend on `hive.local.time.zone`; the functions of Unix time work in UTC.

mod calendar;
mod clock;
mod parts;
mod truncate;

pub(super) use clock::local_zone;
use mr_core::text::NANOS_PER_SECOND;
use mr_java::date_pattern::DatePattern;

use super::bad_pattern;
use crate::declare::{Registry, Timestamp};

pub fn declare(registry: &mut Registry) {
    calendar::declare(registry);
    clock::declare(registry);
    parts::declare(registry);
    truncate::declare(registry);
}

fn compile_pattern(source: &[u8]) -> mr_core::Result<DatePattern> {
    DatePattern::new(&String::from_utf8_lossy(source)).map_err(bad_pattern)
}

#[inline]
fn timestamp(seconds: i64, nanos: u32) -> Timestamp {
    Timestamp(i128::from(seconds) * NANOS_PER_SECOND + i128::from(nanos))
}
