//! Dates, timestamps and intervals.
//!
//! A day or a time that does not exist, such as `2020-02-30` or hour 25, is not read. Hive 3.1 rolls it over.

use std::ops::RangeInclusive;

use mr_java::calendar::{SECONDS_PER_DAY, civil_from_days, days_from_civil, days_in_month};
use mr_java::number::trim;
use mr_java::split_digits;

use super::delimited::quick::usual_time;
use super::number::{
    ASCII_ZEROS, digits_value, split_sign, spread_digits, trim_fraction, write_padded, write_unsigned,
};

pub const NANOS_PER_SECOND: i128 = 1_000_000_000;
pub const NANOS_PER_DAY: i128 = SECONDS_PER_DAY as i128 * NANOS_PER_SECOND;

const FRACTION_DIGITS: usize = 9;
const ANY_DIGITS: RangeInclusive<usize> = 1..=18;

/// The text that is still to be read.
struct Cursor<'a>(&'a [u8]);

impl Cursor<'_> {
    fn skip(&mut self, byte: u8) -> bool {
        self.0.strip_prefix(&[byte]).map(|rest| self.0 = rest).is_some()
    }

    fn number(&mut self, lengths: RangeInclusive<usize>) -> Option<i64> {
        let (digits, rest) = split_digits(self.0);
        self.0 = rest;
        lengths.contains(&digits.len()).then(|| digits_value(digits))?.map(|value| value as i64)
    }

    fn number_after(&mut self, separator: u8, lengths: RangeInclusive<usize>) -> Option<i64> {
        self.skip(separator).then(|| self.number(lengths))?
    }

    fn date(&mut self) -> Option<i64> {
        let is_negative;
        (is_negative, self.0) = split_sign(self.0);
        let year = self.number(1..=10).map(|year| if is_negative { -year } else { year })?;
        let month = self.number_after(b'-', 1..=2).filter(|month| (1..=12).contains(month))? as u32;
        let day = self.number_after(b'-', 1..=2).filter(|day| (1..=days_in_month(year, month).into()).contains(day))?;
        i32::try_from(days_from_civil(year, month, day as u32)).ok().map(i64::from)
    }

    /// The nanoseconds of a fraction, if there is one, with which the text must end.
    fn final_fraction(mut self, lengths: RangeInclusive<usize>) -> Option<i64> {
        if !self.skip(b'.') {
            return self.0.is_empty().then_some(0);
        }
        let (digits, rest) = split_digits(self.0);
        let kept = &digits[..digits.len().min(FRACTION_DIGITS)];
        let nanos = digits_value(kept)? as i64 * 10i64.pow((FRACTION_DIGITS - kept.len()) as u32);
        (rest.is_empty() && lengths.contains(&digits.len())).then_some(nanos)
    }
}

#[inline]
pub(super) fn to_nanos(days: i64, [hours, minutes, seconds]: [i64; 3], nanos: i64) -> i128 {
    i128::from(days * SECONDS_PER_DAY + hours * 3600 + minutes * 60 + seconds) * NANOS_PER_SECOND + i128::from(nanos)
}

#[inline(always)]
pub(super) fn is_time_of_day([hours, minutes, seconds]: [i64; 3]) -> bool {
    (hours < 24) & (minutes < 60) & (seconds < 60)
}

/// Days since 1970, from `y-M-d`. Spaces around it are allowed, and whatever follows a space is ignored.
#[inline]
pub fn parse_date(text: &[u8]) -> Option<i64> {
    usual_time(text).map(|(days, _)| days).or_else(|| parse_any_date(text))
}

fn parse_any_date(text: &[u8]) -> Option<i64> {
    let mut cursor = Cursor(trim(text));
    cursor.date().filter(|_| matches!(cursor.0, [] | [b' ', ..]))
}

/// Nanoseconds since 1970, from `y-M-d[ H:m[:s[.f]]]`, with any spaces around it. ISO's `T` may part the two.
#[inline]
pub fn parse_timestamp(text: &[u8]) -> Option<i128> {
    usual_time(text).map(|(days, time)| to_nanos(days, time, 0)).or_else(|| parse_any_timestamp(text))
}

fn parse_any_timestamp(text: &[u8]) -> Option<i128> {
    let mut cursor = Cursor(trim(text));
    let days = cursor.date()?;
    match cursor.0 {
        [] => return Some(to_nanos(days, [0; 3], 0)),
        [b' ' | b'T' | b't', time @ ..] => cursor.0 = time,
        _ => return None,
    }
    let (hours, minutes) = (cursor.number(1..=2)?, cursor.number_after(b':', 1..=2)?);
    let seconds = if cursor.0.is_empty() { 0 } else { cursor.number_after(b':', 1..=2)? };
    let (time, nanos) = ([hours, minutes, seconds], cursor.final_fraction(0..=FRACTION_DIGITS)?);
    is_time_of_day(time).then(|| to_nanos(days, time, nanos))
}

/// Months, from `[-]y-m`.
pub fn parse_interval_year_month(text: &[u8]) -> Option<i64> {
    let (is_negative, unsigned) = split_sign(text);
    let mut cursor = Cursor(unsigned);
    let years = cursor.number(1..=10)?;
    let months = cursor.number_after(b'-', ANY_DIGITS).filter(|months| *months < 12 && cursor.0.is_empty())?;
    let total = i64::from(i32::try_from(years * 12 + months).ok()?);
    Some(if is_negative { -total } else { total })
}

/// Nanoseconds, from `[-]d H:m:s[.f]`.
pub fn parse_interval_day_time(text: &[u8]) -> Option<i128> {
    let (is_negative, unsigned) = split_sign(text);
    let mut cursor = Cursor(unsigned);
    let days = cursor.number(ANY_DIGITS).filter(|days| *days <= i32::MAX.into())?;
    let mut part = |separator, limit| cursor.number_after(separator, ANY_DIGITS).filter(|part| *part < limit);
    let time = [part(b' ', 24)?, part(b':', 60)?, part(b':', 60)?];
    let total = to_nanos(days, time, cursor.final_fraction(1..=usize::MAX)?);
    Some(if is_negative { -total } else { total })
}

/// The day since 1970, the second of that day and the nanosecond of that second.
#[inline]
pub fn split_timestamp(nanos: i128) -> (i64, u32, u32) {
    // Dividing 128 bits is slow, and the years 1678 to 2261 do without.
    let (seconds, nanos) = match i64::try_from(nanos) {
        Ok(nanos) => (nanos.div_euclid(NANOS_PER_SECOND as i64), nanos.rem_euclid(NANOS_PER_SECOND as i64) as u32),
        Err(_) => (nanos.div_euclid(NANOS_PER_SECOND) as i64, nanos.rem_euclid(NANOS_PER_SECOND) as u32),
    };
    (seconds.div_euclid(SECONDS_PER_DAY), seconds.rem_euclid(SECONDS_PER_DAY) as u32, nanos)
}

#[inline]
fn eight_digits(value: u32) -> [u8; 8] {
    (spread_digits(value.into()) | ASCII_ZEROS).to_le_bytes()
}

/// `yyyy-MM-dd`. As in ISO 8601, the year before 1 is 0, and one below that or above 9999 has a sign.
#[inline]
pub fn write_date(days: i64, out: &mut Vec<u8>) {
    let (year, month, day) = civil_from_days(days);
    let (sign, year) = (if year < 0 { b'-' } else { b'+' }, year.unsigned_abs());
    if sign == b'-' || year >= 10_000 {
        out.push(sign);
        if year >= 10_000 {
            write_unsigned(year / 10_000, out);
        }
    }
    let d = eight_digits((year % 10_000) as u32 * 10_000 + month * 100 + day);
    out.extend_from_slice(&[d[0], d[1], d[2], d[3], b'-', d[4], d[5], b'-', d[6], d[7]]);
}

/// A space and `HH:mm:ss`.
#[inline]
fn write_time(second_of_day: u32, out: &mut Vec<u8>) {
    let d = eight_digits(second_of_day / 3600 * 10_000 + second_of_day / 60 % 60 * 100 + second_of_day % 60);
    out.extend_from_slice(&[b' ', d[2], d[3], b':', d[4], d[5], b':', d[6], d[7]]);
}

fn write_fraction(nanos: u32, out: &mut Vec<u8>) {
    out.push(b'.');
    write_padded(nanos.into(), FRACTION_DIGITS, out);
}

/// `yyyy-MM-dd HH:mm:ss`, with as long a fraction as it takes.
#[inline]
pub fn write_timestamp(nanos: i128, out: &mut Vec<u8>) {
    let (days, second_of_day, nanos) = split_timestamp(nanos);
    write_date(days, out);
    write_time(second_of_day, out);
    if nanos != 0 {
        write_fraction(nanos, out);
        trim_fraction(out);
    }
}

pub fn write_interval_year_month(months: i64, out: &mut Vec<u8>) {
    out.extend((months < 0).then_some(b'-'));
    write_unsigned(months.unsigned_abs() / 12, out);
    out.push(b'-');
    write_unsigned(months.unsigned_abs() % 12, out);
}

pub fn write_interval_day_time(nanos: i128, out: &mut Vec<u8>) {
    out.extend((nanos < 0).then_some(b'-'));
    let (days, second_of_day, nanos) = split_timestamp(nanos.saturating_abs());
    write_unsigned(days as u64, out);
    write_time(second_of_day, out);
    write_fraction(nanos, out);
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::written;

    #[test]
    fn only_days_that_exist_are_read() {
        let read = |text: &str| parse_date(text.as_bytes()).map(|days| written(|out| write_date(days, out)));
        assert_eq!(read(" 2020-2-29 noon").unwrap(), "2020-02-29");
        for text in ["2000-02-29", "+10000-01-01", "0000-12-31", "-0044-03-15", "-12345-01-01"] {
            assert_eq!(read(text).unwrap(), text);
        }
        let impossible = ["2020-02-30", "1900-02-29", "2021-04-31", "2020-13-1", "2020-01-00", "0000-00-00"];
        let malformed = ["", "2020", "2020/01/02", "2020-001-02", "2020-01-02T00:00", "9999999999-1-1"];
        for text in impossible.into_iter().chain(malformed) {
            assert_eq!(read(text), None, "{text}");
        }
    }

    #[test]
    fn timestamps_have_three_forms() {
        let read = |text: &str| parse_timestamp(text.as_bytes()).map(|at| written(|out| write_timestamp(at, out)));
        assert_eq!(read("0001-1-2 3:4:5.120").unwrap(), "0001-01-02 03:04:05.12");
        assert_eq!(read("1969-12-31 23:59:59.999999999").unwrap(), "1969-12-31 23:59:59.999999999");
        assert_eq!(read("2020-01-02 3:04").unwrap(), "2020-01-02 03:04:00");
        assert_eq!(read("2020-01-02").unwrap(), "2020-01-02 00:00:00");
        assert_eq!(read("2020-01-02T03:04").unwrap(), "2020-01-02 03:04:00");
        for text in ["2020-01-02 03", "2020-02-30T00:00", "2020-01-02T03:04:05Z", "2020-01-02 3:4:5.0123456789"] {
            assert_eq!(read(text), None, "{text}");
        }
        for time in ["24:00:00", "00:60:00", "23:59:60", "25:00:00.5", "3:4.5"] {
            assert_eq!(read(&format!("2020-01-02 {time}")), None, "{time}");
        }
    }

    #[test]
    fn intervals_carry_one_sign() {
        assert_eq!(parse_interval_year_month(b"-1-2"), Some(-14));
        assert_eq!(parse_interval_year_month(b"1-12"), None);
        assert_eq!(written(|out| write_interval_year_month(-2, out)), "-0-2");
        let nanos = parse_interval_day_time(b"-1 2:3:4.5").unwrap();
        assert_eq!(written(|out| write_interval_day_time(nanos, out)), "-1 02:03:04.500000000");
    }
}
