//! Parquet's INT96: the nanoseconds of the day and the Julian day number, in UTC.
//!
//! Hive and Spark convert a clock time to UTC to store it. A time that the clock skips, such as 02:30 when summer time
//! begins, gets the instant of 03:30. To tell the two apart, skep counts a skipped time from the day before, with more
//! than a day's nanoseconds. Other readers add the two parts up, and show what they would for a file of their own.

use mr_core::text::{NANOS_PER_DAY, NANOS_PER_SECOND};
use mr_java::Zone;
use mr_java::calendar::SECONDS_PER_DAY;

use super::time::{Timekeeping, second_of, shifted};

const JULIAN_DAY_OF_1970: i64 = 2_440_588;

/// The nanoseconds and the day for a time on the clocks of `zone`.
pub fn encode(time: i128, zone: &Zone) -> (u64, u32) {
    let second = second_of(time);
    let utc = zone.to_utc(second);
    let day = utc.div_euclid(SECONDS_PER_DAY) - i64::from(zone.to_local(utc) != second);
    let nanos = time + i128::from(utc - second - day * SECONDS_PER_DAY) * NANOS_PER_SECOND;
    (nanos as u64, (day + JULIAN_DAY_OF_1970) as u32)
}

pub fn decode(values: &[[u8; 12]], timekeeping: &Timekeeping) -> Vec<i128> {
    let nanos = |&[nanos @ .., _, _, _, _]: &[u8; 12]| i128::from(i64::from_le_bytes(nanos));
    let day = |&[.., a, b, c, d]: &[u8; 12]| i64::from(i32::from_le_bytes([a, b, c, d])) - JULIAN_DAY_OF_1970;
    let instant = |value| i128::from(day(value)) * NANOS_PER_DAY + nanos(value);
    let clock = &timekeeping.timestamps;
    let mut times = clock.show_all(values.iter().map(instant).collect());
    if timekeeping.marks_skipped_times && clock.zone.fixed_offset().is_none() {
        for (time, value) in times.iter_mut().zip(values).filter(|(_, value)| nanos(value) >= NANOS_PER_DAY) {
            // No clock has skipped more than a day, so this is the offset from before it did.
            *time = shifted(instant(value), clock.zone.offset_at(second_of(instant(value)) - SECONDS_PER_DAY));
        }
    }
    times
}

#[cfg(test)]
mod tests {
    use mr_java::calendar::days_from_civil;

    use super::*;

    #[test]
    fn every_clock_time_reads_back_and_has_javas_instant() {
        for (id, year) in [("America/New_York", 2021), ("Pacific/Apia", 2011), ("Europe/Berlin", 1893)] {
            let zone = Zone::new(id).unwrap();
            let timekeeping = Timekeeping { marks_skipped_times: true, ..Timekeeping::modern(&zone) };
            let start = days_from_civil(year, 1, 1) * SECONDS_PER_DAY;
            for second in (start..start + 366 * SECONDS_PER_DAY).step_by(1800) {
                let (nanos, day) = encode(shifted(7, second), &zone);
                let stored = [[&nanos.to_le_bytes()[..], &day.to_le_bytes()].concat().try_into().unwrap()];
                assert_eq!(decode(&stored, &timekeeping), [shifted(7, second)], "{id}");
                assert_eq!(decode(&stored, &Timekeeping::modern(&Zone::utc())), [shifted(7, zone.to_utc(second))]);
            }
        }
    }
}
