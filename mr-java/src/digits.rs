//! The decimal digits of a number, from which every text form is laid out.

use std::cmp::Ordering;

use crate::long_division;
use crate::text::value_of_digits;

/// The largest power of ten that a double holds exactly.
const MAX_EXACT_POWER_OF_TEN: i32 = 22;
/// Powers of two from this one up to `2^63` are printed exactly or as large integers.
const EXACT_POWERS_FROM: i32 = -9;
/// Room for the 39 digits of an `i128`.
const CAPACITY: usize = 40;

/// The magnitude `0.DIGITS * 10^point`, with no leading or trailing zeros. Zero has no digits.
#[derive(Clone, Copy)]
pub(crate) struct Digits {
    ascii: [u8; CAPACITY],
    len: usize,
    point: i32,
}

impl Digits {
    /// `value` must be finite.
    pub fn of_double(value: f64) -> Self {
        Self::unlike_shortest(value.abs(), f64::MANTISSA_DIGITS, f64::MIN_EXP)
            .unwrap_or_else(|| Self::parse(zmij::Buffer::new().format_finite(value.abs())))
    }

    /// `value` must be finite.
    pub fn of_float(value: f32) -> Self {
        Self::unlike_shortest(value.abs().into(), f32::MANTISSA_DIGITS, f32::MIN_EXP)
            .unwrap_or_else(|| Self::parse(zmij::Buffer::new().format_finite(value.abs())))
    }

    /// Java 8's digits for the numbers where they may not be the shortest: large ones, subnormal ones and powers of two.
    fn unlike_shortest(value: f64, precision: u32, min_exponent: i32) -> Option<Self> {
        let top_bit = match value.to_bits() {
            0 => return None,
            bits if value.is_subnormal() => bits.ilog2() as i32 - 1074,
            bits => (bits >> 52) as i32 - 1023,
        };
        let lost_bits = (min_exponent - 1 - top_bit).max(0);
        let is_small_power_of_two = value.to_bits().trailing_zeros() >= 52 && top_bit < EXACT_POWERS_FROM;
        if top_bit < 63 && lost_bits == 0 && !is_small_power_of_two {
            return Self::of_large_integer(value, precision);
        }
        let (digits, power) = long_division::digits(value, precision as i32 - lost_bits);
        Some(Self::of_decimal(digits.into(), -power))
    }

    /// The magnitude of `unscaled / 10^scale`.
    pub fn of_decimal(unscaled: i128, scale: i32) -> Self {
        let mut buffer = itoa::Buffer::new();
        let text = match u64::try_from(unscaled.unsigned_abs()) {
            Ok(narrow) => buffer.format(narrow),
            Err(_) => buffer.format(unscaled.unsigned_abs()),
        };
        let mut digits = Self { ascii: [0; CAPACITY], len: 0, point: text.len() as i32 - scale };
        digits.ascii[..text.len()].copy_from_slice(text.as_bytes());
        digits.truncate(text.len());
        digits
    }

    /// Between `2^precision` and `2^63`, Java 8 prints more than the shortest digits: it takes the exact integer and
    /// rounds away only the places below a quarter of the gap to the next number.
    fn of_large_integer(value: f64, precision: u32) -> Option<Self> {
        let integer = value.abs() as u64;
        let bits = integer.checked_ilog2().filter(|bits| (precision..63).contains(bits))?;
        let unit = 10u64.pow((1u64 << (bits - precision).saturating_sub(1)).ilog10());
        Some(Self::of_decimal(((integer + unit / 2) / unit * unit).into(), 0))
    }

    fn parse(text: &str) -> Self {
        let (mantissa, exponent) = text.split_once('e').unwrap_or((text, "0"));
        let whole_len = mantissa.find('.').unwrap_or(mantissa.len());
        let mut digits = Self { ascii: [0; CAPACITY], len: 0, point: exponent.parse().unwrap_or(0) + whole_len as i32 };
        for byte in mantissa.bytes().filter(|&byte| byte != b'.') {
            if byte == b'0' && digits.len == 0 {
                digits.point -= 1;
            } else {
                digits.ascii[digits.len] = byte;
                digits.len += 1;
            }
        }
        digits.truncate(digits.len);
        digits
    }

    /// Keeps `len` digits, less any zeros at their end.
    fn truncate(&mut self, len: usize) {
        self.len = self.ascii[..len].iter().rposition(|&byte| byte != b'0').map_or(0, |last| last + 1);
        if self.len == 0 {
            self.point = 0;
        }
    }

    /// Multiplies by `10^places`.
    pub fn shift(&mut self, places: i32) {
        if self.len > 0 {
            self.point += places;
        }
    }

    /// Rounds to the first `keep` digits. `tie_goes_up` decides when exactly half is dropped.
    pub fn round(&mut self, keep: i32, tie_goes_up: impl FnOnce(&Self) -> bool) {
        let Ok(keep) = usize::try_from(keep) else { return self.truncate(0) };
        let goes_up = match self.significant().get(keep..) {
            None | Some([]) => return,
            Some([b'5']) => tie_goes_up(self),
            Some([first_dropped, ..]) => *first_dropped >= b'5',
        };
        if !goes_up {
            self.truncate(keep);
        } else if let Some(last) = self.ascii[..keep].iter().rposition(|&digit| digit != b'9') {
            self.ascii[last] += 1;
            self.len = last + 1;
        } else {
            (self.ascii[0], self.len, self.point) = (b'1', 1, self.point + 1);
        }
    }

    /// How `exact` compares with these digits, which are the ones it prints as: `0.15` is really a little less.
    pub fn compare_with(&self, exact: f64) -> Ordering {
        let places = self.len as i32 - self.point;
        if self.len <= f64::DIGITS as usize && (0..=MAX_EXACT_POWER_OF_TEN).contains(&places) {
            // All three operands are exact and the operation rounds once, so the sign is right.
            let integer = value_of_digits(self.significant()) as f64;
            return exact.abs().mul_add(10u128.pow(places as u32) as f64, -integer).total_cmp(&0.0);
        }
        let precise = Self::parse(&format!("{:.*e}", CAPACITY - 1, exact.abs()));
        (precise.point, precise.significant()).cmp(&(self.point, self.significant()))
    }

    /// Appends the last `count` digits before the point, with a comma between groups of `group_size` unless that is 0.
    pub fn write_whole(&self, count: i32, group_size: i32, out: &mut Vec<u8>) {
        for place in (0..count).rev() {
            out.push(self.at(self.point - 1 - place));
            if place > 0 && group_size > 0 && place % group_size == 0 {
                out.push(b',');
            }
        }
    }

    /// Appends the point and the first `count` digits after it.
    pub fn write_fraction(&self, count: i32, always_show_point: bool, out: &mut Vec<u8>) {
        if count > 0 || always_show_point {
            out.push(b'.');
        }
        out.extend((0..count).map(|place| self.at(self.point + place)));
    }

    pub fn significant(&self) -> &[u8] {
        &self.ascii[..self.len]
    }

    /// How many digits stand before the decimal point; negative when zeros follow it.
    pub fn point(&self) -> i32 {
        self.point
    }

    /// The ASCII digit at `index`, counted from the first significant one. Zeros lie on both sides.
    pub fn at(&self, index: i32) -> u8 {
        usize::try_from(index).ok().and_then(|index| self.significant().get(index).copied()).unwrap_or(b'0')
    }
}
