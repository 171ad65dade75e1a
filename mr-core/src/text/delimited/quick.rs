//! Parsers for the commonest forms of numbers and dates, eight digits at a time.
//!
//! None branches on a value's length, sign or validity, so a column of mixed values and NULLs costs no mispredictions.
//! Each returns a value and whether it holds. Where it does not, the caller asks the full parser, so all that these
//! promise is to agree with it when they say yes.

use std::hint::select_unpredictable;

use mr_java::calendar::{days_from_civil, days_in_month, is_leap_year};

use super::Span;
use crate::text::number::{ASCII_ZEROS, EIGHT_DIGITS};
use crate::text::time::{is_time_of_day, to_nanos};
use crate::vector::gather_bits;

/// The rows that one word of a mask covers.
pub(super) const GROUP: usize = 64;

const MAX_WORDS: usize = 3;

/// Read at offset `n`, this keeps the last `n` of 24 bytes.
const KEEP_LAST: [u8; 16 * MAX_WORDS + 8] = {
    let mut mask = [0; 16 * MAX_WORDS + 8];
    let mut at = 8 * MAX_WORDS;
    while at < mask.len() {
        mask[at] = 0xff;
        at += 1;
    }
    mask
};

/// The last day of each month of a common year, and 0 for any other byte.
static LAST_DAYS: [u8; 256] = {
    let (mut days, mut month) = ([0; 256], 1);
    while month <= 12 {
        days[month] = days_in_month(1970, month as u32) as u8;
        month += 1;
    }
    days
};

/// Applies a parser to a group of fields. Returns the mask of the values that hold; the others become zero.
#[inline(always)]
pub(super) fn each<T: Default>(spans: &[Span], values: &mut [T], parse: impl Fn(Span) -> Option<(T, bool)>) -> u64 {
    let mut flags = [0; GROUP];
    for ((&span, value), flag) in spans.iter().zip(values).zip(&mut flags) {
        let (parsed, holds) = parse(span).unwrap_or_default();
        (*value, *flag) = (select_unpredictable(holds, parsed, T::default()), holds.into());
    }
    gather_bits(&flags)
}

#[inline(always)]
fn word(bytes: &[u8], at: usize) -> u64 {
    u64::from_le_bytes(bytes[at..at + 8].try_into().expect("eight bytes"))
}

/// The `count` bytes before `end` as digit values, with zeros in front to fill the words.
#[inline(always)]
fn digits_before<const WORDS: usize>(data: &[u8], end: usize, count: usize) -> Option<[u64; WORDS]> {
    let window = data.get(end.checked_sub(8 * WORDS)?..end)?;
    let keep = &KEEP_LAST[count % 32 + 8 * (MAX_WORDS - WORDS)..];
    Some(std::array::from_fn(|at| (word(window, 8 * at) ^ ASCII_ZEROS) & word(keep, 8 * at)))
}

/// The top bit of each byte that is above 9. After a byte above 137, the next may be flagged too.
#[inline(always)]
fn non_digits(digits: u64) -> u64 {
    (digits.wrapping_add(0x7676_7676_7676_7676) | digits) & 0x8080_8080_8080_8080
}

/// Each byte times ten, plus the next: the values of all pairs of digits.
#[inline(always)]
fn pairs(digits: u64) -> u64 {
    digits.wrapping_mul(10 << 8 | 1) >> 8
}

#[inline(always)]
fn value_of<const WORDS: usize>(words: [u64; WORDS]) -> u64 {
    words.iter().fold(0u64, |value, &digits| {
        let fours = (pairs(digits) & 0x00ff_00ff_00ff_00ff).wrapping_mul(100 << 16 | 1) >> 16;
        let eight = (fours & 0x0000_ffff_0000_ffff).wrapping_mul(10_000 << 32 | 1) >> 32;
        value.wrapping_mul(EIGHT_DIGITS).wrapping_add(eight)
    })
}

/// Whether the field starts with a minus sign, its end, and the number of bytes after the sign.
#[inline(always)]
fn unsigned_part(data: &[u8], span: Span) -> Option<(bool, usize, usize)> {
    let is_negative = *data.get(span.start as usize)? == b'-';
    let length = span.length.cast_unsigned();
    Some((is_negative, span.start.wrapping_add(length) as usize, length.wrapping_sub(is_negative.into()) as usize))
}

#[inline(always)]
fn signed(magnitude: u64, is_negative: bool) -> i64 {
    select_unpredictable(is_negative, magnitude.wrapping_neg(), magnitude).cast_signed()
}

/// Up to `8 * WORDS` digits.
#[inline(always)]
pub(super) fn integer<const WORDS: usize>(data: &[u8], span: Span) -> Option<(i64, bool)> {
    let (is_negative, end, count) = unsigned_part(data, span)?;
    let words = digits_before::<WORDS>(data, end, count)?;
    let magnitude = value_of(words);
    let flags = words.iter().fold(0, |flags, &digits| flags | non_digits(digits));
    let holds = (flags == 0) & (count.wrapping_sub(1) < (8 * WORDS).min(19)) & (magnitude <= i64::MAX as u64);
    Some((signed(magnitude, is_negative), holds))
}

/// Up to 16 digits and points, with at most one of the latter, as an integer and the number of digits after the point.
/// Not a negative zero, which an integer cannot hold.
#[inline(always)]
pub(super) fn pointed(data: &[u8], span: Span) -> Option<((i64, u64), bool)> {
    let (is_negative, end, count) = unsigned_part(data, span)?;
    let [first, second] = digits_before(data, end, count)?;
    let join = |first: u64, second: u64| u128::from(first) | u128::from(second) << 64;
    let bytes = join(first, second);
    let flags = join(non_digits(first) >> 7, non_digits(second) >> 7);
    let has_point = flags != 0;

    // The digits before the point move up to cover it.
    let before = flags.wrapping_sub(1) & !flags;
    let point = flags & flags.wrapping_neg();
    let without_point = bytes ^ point.wrapping_mul(u128::from(b'.' ^ b'0'));
    let closed = select_unpredictable(has_point, (without_point & before) << 8 | without_point & !before, bytes);
    let is_point = (flags == point) & (without_point & point.wrapping_mul(0xff) == 0);
    let magnitude = value_of([closed as u64, (closed >> 64) as u64]);
    let scale = 15u64.saturating_sub(u64::from(flags.trailing_zeros() / 8));
    let holds = is_point & (count <= 16) & (count > usize::from(has_point)) & !(is_negative & (magnitude == 0));
    Some(((signed(magnitude, is_negative), scale), holds))
}

/// Reads eight bytes against a pattern in which `0` is any digit. Returns the pair of digits at each byte.
#[inline(always)]
fn match_pattern(text: &[u8], at: usize, pattern: &[u8; 8]) -> ([u8; 8], bool) {
    let literals = u64::from_le_bytes(pattern.map(|byte| if byte == b'0' { 0 } else { 0xff }));
    let digits = word(text, at) ^ u64::from_le_bytes(*pattern);
    (pairs(digits).to_le_bytes(), non_digits(digits) | digits & literals == 0)
}

#[inline(always)]
fn leading_date(text: &[u8]) -> (i64, bool) {
    let (front, front_holds) = match_pattern(text, 0, b"0000-00-");
    let (back, back_holds) = match_pattern(text, 2, b"00-00-00");
    let (year, month) = (i64::from(front[0]) * 100 + i64::from(front[2]), u32::from(front[5]));
    let day = back[6];
    let last_day = LAST_DAYS[month as usize] + u8::from(day == 29 && month == 2 && is_leap_year(year));
    let days = days_from_civil(year, month.clamp(1, 12), day.into());
    (days, front_holds & back_holds & (day.wrapping_sub(1) < last_day))
}

/// The day and the time of a whole string that is `yyyy-MM-dd` or `yyyy-MM-dd HH:mm:ss`.
#[inline(always)]
pub(in crate::text) fn usual_time(text: &[u8]) -> Option<(i64, [i64; 3])> {
    let (time, time_holds) = match text.len() {
        10 => ([0; 8], true),
        19 if text[10] == b' ' => match_pattern(text, 11, b"00:00:00"),
        _ => return None,
    };
    let (days, date_holds) = leading_date(text);
    let time = [time[0], time[3], time[6]].map(i64::from);
    (date_holds & time_holds & is_time_of_day(time)).then_some((days, time))
}

/// `yyyy-MM-dd`.
#[inline(always)]
pub(super) fn date(data: &[u8], span: Span) -> Option<(i64, bool)> {
    let (days, holds) = leading_date(data.get(span.start as usize..)?.get(..10)?);
    Some((days, holds & (span.length == 10)))
}

/// `yyyy-MM-dd HH:mm:ss`, with up to seven digits of a fraction.
#[inline(always)]
pub(super) fn timestamp(data: &[u8], span: Span) -> Option<(i128, bool)> {
    let text = data.get(span.start as usize..)?.get(..28)?;
    let (days, date_holds) = leading_date(text);
    let (time, time_holds) = match_pattern(text, 11, b"00:00:00");
    let fraction_digits = (span.length - 20).clamp(0, 7);
    let fraction = (word(text, 20) ^ ASCII_ZEROS) & ((1 << (8 * fraction_digits)) - 1);
    let has_fraction = (21..=27).contains(&span.length) & (text[19] == b'.') & (non_digits(fraction) == 0);
    let time = [time[0], time[3], time[6]].map(i64::from);
    let time_holds = time_holds & is_time_of_day(time);
    let nanos = to_nanos(days, time, value_of([fraction]) as i64 * 10);
    Some((nanos, date_holds & time_holds & (text[10] == b' ') & ((span.length == 19) | has_fraction)))
}
