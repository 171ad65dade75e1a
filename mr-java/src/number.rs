//! The text forms of `double` and `float`: `Double.toString` and `Double.parseDouble`.

use std::ops::Range;

use crate::digits::Digits;

/// Java writes these magnitudes without an exponent.
const PLAIN: Range<f64> = 1e-3..1e7;

/// Appends `Double.toString(value)`.
#[inline]
pub fn write_double(value: f64, out: &mut Vec<u8>) {
    if PLAIN.contains(&value.abs()) {
        out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
    } else {
        write_outside_plain_range(value, || Digits::of_double(value), out);
    }
}

/// Appends `Float.toString(value)`.
#[inline]
pub fn write_float(value: f32, out: &mut Vec<u8>) {
    if PLAIN.contains(&f64::from(value.abs())) {
        out.extend_from_slice(zmij::Buffer::new().format_finite(value).as_bytes());
    } else {
        write_outside_plain_range(value.into(), || Digits::of_float(value), out);
    }
}

fn write_outside_plain_range(value: f64, digits: impl FnOnce() -> Digits, out: &mut Vec<u8>) {
    if value.is_nan() {
        return out.extend_from_slice(b"NaN");
    }
    if value.is_sign_negative() {
        out.push(b'-');
    }
    if value.is_infinite() {
        return out.extend_from_slice(b"Infinity");
    }
    if value == 0.0 {
        return out.extend_from_slice(b"0.0");
    }
    let digits = digits();
    out.extend_from_slice(&[digits.at(0), b'.', digits.at(1)]);
    out.extend_from_slice(digits.significant().get(2..).unwrap_or_default());
    out.push(b'E');
    out.extend_from_slice(itoa::Buffer::new().format(digits.point() - 1).as_bytes());
}

/// `Double.parseDouble`: allows surrounding spaces, `NaN`, `Infinity`, a `d` or `f` suffix and hexadecimal.
#[inline]
pub fn parse_double(text: &[u8]) -> Option<f64> {
    parse(text, |hex| hex.round(f64::MANTISSA_DIGITS, f64::MIN_EXP), |wide| wide)
}

/// `Float.parseFloat`, which rounds once, straight to `f32`.
#[inline]
pub fn parse_float(text: &[u8]) -> Option<f32> {
    parse(text, |hex| hex.round(f32::MANTISSA_DIGITS, f32::MIN_EXP), |wide| wide as f32)
}

#[inline]
fn parse<F: fast_float2::FastFloat>(text: &[u8], round: fn(Hex) -> f64, narrow: fn(f64) -> F) -> Option<F> {
    if let Some(value) = parse_decimal(text) {
        return Some(value);
    }
    let text = trim(text);
    let (sign, unsigned) = match text {
        [b'-', rest @ ..] => (-1.0, rest),
        [b'+', rest @ ..] => (1.0, rest),
        _ => (1.0, text),
    };
    match unsigned {
        b"NaN" => Some(narrow(f64::NAN)),
        b"Infinity" => Some(narrow(sign * f64::INFINITY)),
        [b'0', b'x' | b'X', hex @ ..] => Some(narrow(sign * round(Hex::parse(without_suffix(hex))?))),
        _ => parse_decimal(without_suffix(text)),
    }
}

#[inline]
fn parse_decimal<F: fast_float2::FastFloat>(text: &[u8]) -> Option<F> {
    // The library also takes `nan` and `inf`, which end in a letter.
    matches!(text.last()?, b'0'..=b'9' | b'.').then(|| fast_float2::parse(text).ok())?
}

fn without_suffix(text: &[u8]) -> &[u8] {
    match text {
        [rest @ .., b'd' | b'D' | b'f' | b'F'] => rest,
        _ => text,
    }
}

/// `String.trim`: drops spaces and control characters from both ends.
pub fn trim(text: &[u8]) -> &[u8] {
    let start = text.iter().position(|&byte| byte > b' ').unwrap_or(text.len());
    let end = text.iter().rposition(|&byte| byte > b' ').map_or(start, |last| last + 1);
    &text[start..end]
}

/// The value `mantissa * 2^exponent`. Digits that do not fit leave their trace in the lowest bit.
struct Hex {
    mantissa: u64,
    exponent: i64,
}

impl Hex {
    /// Reads what follows `0x`, such as `1.8p3`.
    fn parse(text: &[u8]) -> Option<Self> {
        let (digits, power) = text.split_at(memchr::memchr2(b'p', b'P', text)?);
        let mut hex = Self { mantissa: 0, exponent: Self::parse_power(&power[1..])? };
        let mut in_fraction = false;
        for &byte in digits {
            if byte == b'.' && !in_fraction {
                in_fraction = true;
                continue;
            }
            let digit = u64::from(char::from(byte).to_digit(16)?);
            if hex.mantissa >> 60 == 0 {
                hex.mantissa = hex.mantissa << 4 | digit;
            } else {
                hex.mantissa |= u64::from(digit != 0);
                hex.exponent += 4;
            }
            hex.exponent -= 4 * i64::from(in_fraction);
        }
        (digits.len() > usize::from(in_fraction)).then_some(hex)
    }

    fn parse_power(text: &[u8]) -> Option<i64> {
        use std::num::IntErrorKind::{NegOverflow, PosOverflow};
        match str::from_utf8(text).ok()?.parse::<i32>() {
            Ok(power) => Some(power.into()),
            Err(_) if !text.iter().skip(1).all(u8::is_ascii_digit) => None,
            Err(error) if *error.kind() == PosOverflow => Some(i32::MAX.into()),
            Err(error) if *error.kind() == NegOverflow => Some(i32::MIN.into()),
            Err(_) => None,
        }
    }

    /// Rounds half to even, to a format with `precision` bits whose normal numbers start at `2^(min_exponent - 1)`.
    fn round(self, precision: u32, min_exponent: i32) -> f64 {
        let bits = i64::from(u64::BITS - self.mantissa.leading_zeros());
        let lowest_kept = (self.exponent + bits).max(min_exponent.into()) - i64::from(precision);
        let dropped = (lowest_kept - self.exponent).clamp(0, 65);
        let mut mantissa = u128::from(self.mantissa);
        if dropped > 0 {
            mantissa = (mantissa + (1 << (dropped - 1)) - 1 + (mantissa >> dropped & 1)) >> dropped;
        }
        // Two factors, because the scale of a subnormal number is not itself a normal one.
        let scale = (self.exponent + dropped).clamp(-2000, 2000);
        let power_of_two = |power: i64| f64::from_bits(((power + 1023) as u64) << 52);
        mantissa as f64 * power_of_two(scale / 2) * power_of_two(scale - scale / 2)
    }
}
