//! Booleans, integers and decimals.

use std::ops::RangeInclusive;

use mr_java::split_digits;

use crate::DataType;

/// Every power of ten that a DECIMAL needs, from 10^0 to 10^38.
pub const POWERS_OF_TEN: [i128; 39] = {
    let mut powers = [1; 39];
    let mut exponent = 1;
    while exponent < powers.len() {
        powers[exponent] = powers[exponent - 1] * 10;
        exponent += 1;
    }
    powers
};

pub(super) const ASCII_ZEROS: u64 = u64::from_le_bytes([b'0'; 8]);
pub(super) const EIGHT_DIGITS: u64 = 100_000_000;

/// `true` or `false` in any case.
#[inline]
pub fn parse_boolean(text: &[u8]) -> Option<bool> {
    let is_true = text.eq_ignore_ascii_case(b"true");
    (is_true || text.eq_ignore_ascii_case(b"false")).then_some(is_true)
}

#[inline]
pub fn write_boolean(value: bool, out: &mut Vec<u8>) {
    out.extend_from_slice(if value { b"true" } else { b"false" });
}

/// The values of an integer type. Any other type gets BIGINT's.
pub fn integer_range(data_type: &DataType) -> RangeInclusive<i64> {
    match data_type {
        DataType::TinyInt => i8::MIN.into()..=i8::MAX.into(),
        DataType::SmallInt => i16::MIN.into()..=i16::MAX.into(),
        DataType::Int => i32::MIN.into()..=i32::MAX.into(),
        _ => i64::MIN..=i64::MAX,
    }
}

/// Whether there is a minus sign, and what follows the sign.
#[inline]
pub(super) fn split_sign(text: &[u8]) -> (bool, &[u8]) {
    match text {
        [b'-', rest @ ..] => (true, rest),
        [b'+', rest @ ..] => (false, rest),
        _ => (false, text),
    }
}

#[inline]
pub(super) fn digits_value(digits: &[u8]) -> Option<u64> {
    digits.iter().try_fold(0u64, |value, digit| value.checked_mul(10)?.checked_add(u64::from(digit - b'0')))
}

/// A BIGINT. A fraction is dropped, as in `-1.9`; an exponent is refused. See [`integer_range`] for narrower types.
#[inline]
pub fn parse_integer(text: &[u8]) -> Option<i64> {
    let (is_negative, unsigned) = split_sign(text);
    let (whole, rest) = split_digits(unsigned);
    let is_number = match rest {
        [] => !whole.is_empty(),
        [b'.', fraction @ ..] => fraction.iter().all(u8::is_ascii_digit) && unsigned != b".",
        _ => false,
    };
    let magnitude = digits_value(whole).filter(|_| is_number)?;
    if is_negative { 0i64.checked_sub_unsigned(magnitude) } else { magnitude.try_into().ok() }
}

/// The value times 10 to the `scale`, rounded half up, unless that has more than `precision` digits.
pub fn parse_decimal(text: &[u8], precision: u8, scale: u8) -> Option<i128> {
    let (is_negative, unsigned) = split_sign(text);
    let (whole, rest) = split_digits(unsigned);
    let (fraction, rest) = rest.strip_prefix(b".").map_or((&[][..], rest), split_digits);
    let exponent = match rest {
        _ if whole.is_empty() && fraction.is_empty() => return None,
        [] => 0,
        [b'e' | b'E', exponent @ ..] => str::from_utf8(exponent).ok()?.parse::<i32>().ok()?,
        _ => return None,
    };

    let limit = POWERS_OF_TEN[usize::from(precision)];
    let kept = whole.len() as i64 + i64::from(exponent) + i64::from(scale);
    let mut digits = whole.iter().chain(fraction).map(|digit| i128::from(digit - b'0'));
    let mut value = 0;
    for digit in digits.by_ref().take(kept.max(0) as usize) {
        if value >= limit / 10 {
            return None;
        }
        value = value * 10 + digit;
    }
    let missing_zeros = kept - (whole.len() + fraction.len()) as i64;
    if missing_zeros > 0 && value != 0 {
        value = value.checked_mul(*POWERS_OF_TEN.get(missing_zeros as usize)?)?;
    } else if kept >= 0 {
        value += i128::from(digits.next().is_some_and(|digit| digit >= 5));
    }
    (value < limit).then_some(if is_negative { -value } else { value })
}

/// The digits of each number below 1000, one to a byte, the first in the lowest.
static THREE_DIGITS: [u32; 1024] = {
    let mut table = [0; 1024];
    let mut value = 0;
    while value < 1000 {
        table[value as usize] = (value / 100) | (value / 10 % 10) << 8 | (value % 10) << 16;
        value += 1;
    }
    table
};

/// The eight digits of a number below 10^8, one to a byte, the first in the lowest.
#[inline(always)]
pub(super) fn spread_digits(value: u64) -> u64 {
    let three = |value: u32| u64::from(THREE_DIGITS[value as usize % THREE_DIGITS.len()]);
    let (ones, thousands, millions) = (value as u32, value as u32 / 1000, value as u32 / 1_000_000);
    three(millions) >> 8 | three(thousands - millions * 1000) << 16 | three(ones - thousands * 1000) << 40
}

/// Appends the last `count` of eight spread digits. A store of fixed size and a cut beat a copy of variable length.
#[inline(always)]
fn write_last(digits: u64, count: usize, out: &mut Vec<u8>) {
    let end = out.len() + count;
    out.extend_from_slice(&((digits | ASCII_ZEROS) >> (64 - 8 * count)).to_le_bytes());
    out.truncate(end);
}

#[inline(always)]
fn write_short(value: u64, out: &mut Vec<u8>) {
    let digits = spread_digits(value);
    write_last(digits, 8 - (digits | 1 << 56).trailing_zeros() as usize / 8, out);
}

/// Appends exactly `count` digits, at least one, with zeros in front.
#[inline]
pub(super) fn write_padded(value: u64, count: usize, out: &mut Vec<u8>) {
    if count > 8 {
        write_padded(value / EIGHT_DIGITS, count - 8, out);
    }
    write_last(spread_digits(value % EIGHT_DIGITS), count.min(8), out);
}

#[inline(always)]
pub(super) fn write_unsigned(value: u64, out: &mut Vec<u8>) {
    if value < EIGHT_DIGITS {
        return write_short(value, out);
    }
    let high = value / EIGHT_DIGITS;
    if high < EIGHT_DIGITS {
        write_short(high, out);
    } else {
        write_short(high / EIGHT_DIGITS, out);
        write_last(spread_digits(high % EIGHT_DIGITS), 8, out);
    }
    write_last(spread_digits(value % EIGHT_DIGITS), 8, out);
}

#[inline(always)]
pub fn write_integer(value: i64, out: &mut Vec<u8>) {
    if value < 0 {
        out.push(b'-');
    }
    write_unsigned(value.unsigned_abs(), out);
}

/// With all `scale` digits after the point, as in files and on the terminal: `1.50`.
#[inline]
pub fn write_decimal(unscaled: i128, scale: u8, out: &mut Vec<u8>) {
    if unscaled < 0 {
        out.push(b'-');
    }
    let (magnitude, scale) = (unscaled.unsigned_abs(), usize::from(scale));
    match (u64::try_from(magnitude), u64::try_from(POWERS_OF_TEN[scale])) {
        (Ok(magnitude), Ok(one)) => {
            write_unsigned(magnitude / one, out);
            if scale > 0 {
                out.push(b'.');
                write_padded(magnitude % one, scale, out);
            }
        }
        _ => {
            let mut buffer = itoa::Buffer::new();
            let digits = buffer.format(magnitude).as_bytes();
            out.resize(out.len() + (scale + 1).saturating_sub(digits.len()), b'0');
            out.extend_from_slice(digits);
            if scale > 0 {
                out.insert(out.len() - scale, b'.');
            }
        }
    }
}

/// Without zeros at the end of the fraction, as in casts and inside nested values: `1.5`.
#[inline]
pub fn write_decimal_trimmed(unscaled: i128, scale: u8, out: &mut Vec<u8>) {
    write_decimal(unscaled, scale, out);
    if scale > 0 {
        trim_fraction(out);
    }
}

/// Drops the zeros that end a fraction, and the point if nothing else follows it.
#[inline]
pub(super) fn trim_fraction(out: &mut Vec<u8>) {
    while out.pop_if(|byte| *byte == b'0').is_some() {}
    out.pop_if(|byte| *byte == b'.');
}

/// A number's digits and point, and its exponent.
pub fn split_exponent(number: &[u8]) -> (&[u8], i64) {
    let Some(at) = number.iter().position(|byte| matches!(byte, b'e' | b'E')) else { return (number, 0) };
    (&number[..at], parse_integer(mr_java::number::trim(&number[at + 1..])).unwrap_or(0))
}

/// Whether a number has any digit but 0 more than `scale` places after the point.
#[inline]
pub fn has_digits_past(number: &[u8], scale: u8) -> bool {
    if number.iter().all(u8::is_ascii_digit) {
        return false;
    }
    let (digits, exponent) = split_exponent(mr_java::number::trim(number));
    let point = digits.iter().position(|&byte| byte == b'.').unwrap_or(digits.len());
    let Some(last) = digits.iter().rposition(|byte| matches!(byte, b'1'..=b'9')) else { return false };
    let place = last as i64 - point as i64 + i64::from(last < point);
    place.saturating_sub(exponent) > scale.into()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::written;

    #[test]
    fn integers_drop_fractions_and_refuse_the_rest() {
        for (text, value) in [("1.5", 1), ("-1.9", -1), (".5", 0), ("+4", 4), ("-9223372036854775808", i64::MIN)] {
            assert_eq!(parse_integer(text.as_bytes()), Some(value), "{text}");
        }
        for text in ["", ".", "-.", "-", " 1", "1 ", "1e3", "1.2.3", "9223372036854775808", "99999999999999999999"] {
            assert_eq!(parse_integer(text.as_bytes()), None, "{text}");
        }
    }

    #[test]
    fn decimals_round_half_up_within_their_precision() {
        let parse = |text: &str| parse_decimal(text.as_bytes(), 5, 2);
        let numbers = [("1.005", 101), ("-1.005", -101), ("1e2", 10000), ("5e-3", 1), ("5e-4", 0), ("0e99", 0)];
        for (text, value) in numbers.into_iter().chain([("000999.994", 99999), (".5", 50), ("7.", 700)]) {
            assert_eq!(parse(text), Some(value), "{text}");
        }
        for text in ["", ".", "1e", "e1", " 1", "1000", "999.995", "1e99", "1,5"] {
            assert_eq!(parse(text), None, "{text}");
        }
    }

    #[test]
    fn numbers_read_back_as_written() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let integer = random.i64(..) >> random.u32(..64);
            assert_eq!(written(|out| write_integer(integer, out)), integer.to_string());

            let (unscaled, scale) = ((random.i128(..) >> random.u32(..128)) % POWERS_OF_TEN[38], random.u8(..=38));
            for write in [write_decimal, write_decimal_trimmed] {
                let text = written(|out| write(unscaled, scale, out));
                assert_eq!(parse_decimal(text.as_bytes(), 38, scale), Some(unscaled), "{text}");
            }
        }
        assert_eq!(written(|out| write_decimal(-50, 3, out)), "-0.050");
        assert_eq!(written(|out| write_decimal_trimmed(1000, 2, out)), "10");
    }
}
