//! Writing one argument as its specifier asks.

use super::{Argument, Explained, Specifier};
use crate::digits::Digits;
use crate::number::{write_double, write_float};
use crate::text::{char_at, write_padded};

const DEFAULT_PRECISION: usize = 6;

impl Argument<'_> {
    /// The value and the number of bits of its type.
    fn as_integer(self) -> Option<(i64, u32)> {
        match self {
            Self::Byte(value) => Some((value.into(), i8::BITS)),
            Self::Short(value) => Some((value.into(), i16::BITS)),
            Self::Int(value) => Some((value.into(), i32::BITS)),
            Self::Long(value) => Some((value, i64::BITS)),
            _ => None,
        }
    }

    fn hash_code(self) -> u32 {
        let fold = |bits: u64| (bits ^ bits >> 32) as u32;
        match self {
            Self::Boolean(true) => 1231,
            Self::Boolean(false) => 1237,
            Self::Long(value) => fold(value.cast_unsigned()),
            Self::Float(value) => value.to_bits(),
            Self::Double(value) => fold(value.to_bits()),
            Self::Text(text) => String::from_utf8_lossy(text)
                .encode_utf16()
                .fold(0, |hash, unit| hash.wrapping_mul(31).wrapping_add(unit.into())),
            _ => self.as_integer().map_or(0, |(value, _)| value as u32),
        }
    }

    /// `String.valueOf`.
    fn write(self, out: &mut Vec<u8>) {
        match (self, self.as_integer()) {
            (_, Some((value, _))) => out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes()),
            (Self::Boolean(value), _) => out.extend_from_slice(if value { b"true" } else { b"false" }),
            (Self::Float(value), _) => write_float(value, out),
            (Self::Double(value), _) => write_double(value, out),
            (Self::Text(text), _) => out.extend_from_slice(text),
            _ => out.extend_from_slice(b"null"),
        }
    }
}

impl Specifier {
    pub(super) fn write(&self, arguments: &[Argument<'_>], out: &mut Vec<u8>) -> Explained<()> {
        let Some(index) = self.argument else {
            // Java 8 ignores the width of these two.
            out.push(if self.conversion == b'n' { b'\n' } else { b'%' });
            return Ok(());
        };
        let argument = *arguments.get(index).ok_or_else(|| format!("argument {} is missing", index + 1))?;
        let start = out.len();
        self.convert(argument, out)
            .ok_or_else(|| format!("'%{}' cannot show argument {}", char::from(self.conversion), index + 1))?;
        if self.upper_case {
            upper_case_from(start, out);
        }
        if let Some(width) = self.width {
            let missing = width.saturating_sub(measure(&out[start..], width).1);
            insert(b' ', missing, if self.has(b'-') { out.len() } else { start }, out);
        }
        Ok(())
    }

    /// `None` if the argument has the wrong type.
    fn convert(&self, argument: Argument<'_>, out: &mut Vec<u8>) -> Option<()> {
        match (self.conversion, argument) {
            (b'b', Argument::Null) => self.write_text(Argument::Boolean(false), out),
            (b'b', Argument::Boolean(_)) | (b's', _) | (_, Argument::Null) => self.write_text(argument, out),
            (b'b', _) => self.write_text(Argument::Boolean(true), out),
            (b'h', _) => self.write_text(Argument::Text(format!("{:x}", argument.hash_code()).as_bytes()), out),
            (b'c', _) => {
                let (code, _) = argument.as_integer().filter(|&(_, bits)| bits < i64::BITS)?;
                let character = char::from_u32(code.try_into().ok()?)?;
                out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
            }
            (b'd', _) => {
                let (value, _) = argument.as_integer()?;
                self.write_signed(value < 0, true, out, |out| {
                    self.write_fixed(Digits::of_decimal(value.into(), 0), 0, out)
                });
            }
            (b'o' | b'x', _) => self.write_bits(argument.as_integer()?, out),
            (_, Argument::Float(value)) => self.write_floating(value.into(), out),
            (_, Argument::Double(value)) => self.write_floating(value, out),
            _ => return None,
        }
        Some(())
    }

    fn write_text(&self, argument: Argument<'_>, out: &mut Vec<u8>) {
        let start = out.len();
        argument.write(out);
        if let Some(precision) = self.precision {
            out.truncate(start + measure(&out[start..], precision).0);
        }
    }

    fn write_bits(&self, (value, bits): (i64, u32), out: &mut Vec<u8>) {
        let value = value.cast_unsigned() & (u64::MAX >> (u64::BITS - bits));
        let (bits_per_digit, prefix): (u32, &[u8]) = if self.conversion == b'x' { (4, b"0x") } else { (3, b"0") };
        let start = out.len();
        if self.has(b'#') {
            out.extend_from_slice(prefix);
        }
        let digits_start = out.len();
        for place in (0..=value.max(1).ilog2() / bits_per_digit).rev() {
            out.push(b"0123456789abcdef"[(value >> (place * bits_per_digit)) as usize % (1 << bits_per_digit)]);
        }
        self.fill_with_zeros(start, digits_start, out);
    }

    fn write_floating(&self, value: f64, out: &mut Vec<u8>) {
        if value.is_nan() {
            return out.extend_from_slice(b"NaN");
        }
        self.write_signed(value.is_sign_negative(), value.is_finite(), out, |out| {
            if value.is_infinite() {
                return out.extend_from_slice(b"Infinity");
            }
            let mut digits = Digits::of_double(value);
            let precision = self.precision.unwrap_or(DEFAULT_PRECISION) as i32;
            match self.conversion {
                b'a' => write_hexadecimal(value.abs(), out),
                b'f' => self.write_fixed(digits, precision, out),
                b'e' => self.write_scientific(digits, precision, out),
                _ => {
                    let precision = precision.max(1);
                    digits.round(precision, |_| true);
                    match if value == 0.0 { 0 } else { digits.point() - 1 } {
                        exponent @ -4.. if exponent < precision => {
                            self.write_fixed(digits, precision - 1 - exponent, out)
                        }
                        _ => self.write_scientific(digits, precision - 1, out),
                    }
                }
            }
        });
    }

    /// Rounds the printed digits half up, so 0.15 becomes 0.2 although the double is a little less.
    fn write_fixed(&self, mut digits: Digits, places: i32, out: &mut Vec<u8>) {
        digits.round(digits.point() + places, |_| true);
        digits.write_whole(digits.point().max(1), if self.has(b',') { 3 } else { 0 }, out);
        digits.write_fraction(places, self.has(b'#'), out);
    }

    fn write_scientific(&self, mut digits: Digits, places: i32, out: &mut Vec<u8>) {
        digits.round(places + 1, |_| true);
        let exponent = if digits.significant().is_empty() { 0 } else { digits.point() - 1 };
        digits.shift(-exponent);
        self.write_fixed(digits, places, out);
        out.extend_from_slice(if exponent < 0 { b"e-" } else { b"e+" });
        write_padded(exponent.unsigned_abs().into(), 2, out);
    }

    fn write_signed(&self, is_negative: bool, may_fill: bool, out: &mut Vec<u8>, magnitude: impl FnOnce(&mut Vec<u8>)) {
        let start = out.len();
        let in_parentheses = is_negative && self.has(b'(');
        out.extend(match is_negative {
            true => Some(if in_parentheses { b'(' } else { b'-' }),
            false => [b'+', b' '].into_iter().find(|&flag| self.has(flag)),
        });
        let digits_start = out.len();
        magnitude(out);
        out.extend(in_parentheses.then_some(b')'));
        if may_fill {
            self.fill_with_zeros(start, digits_start, out);
        }
    }

    fn fill_with_zeros(&self, start: usize, digits_start: usize, out: &mut Vec<u8>) {
        if let Some(width) = self.width.filter(|_| self.has(b'0')) {
            insert(b'0', width.saturating_sub(out.len() - start), digits_start, out);
        }
    }
}

/// `Double.toHexString`.
fn write_hexadecimal(value: f64, out: &mut Vec<u8>) {
    let (biased, fraction) = ((value.to_bits() >> 52) as i32, format!("{:013x}", value.to_bits() & ((1 << 52) - 1)));
    let fraction = &fraction[..fraction.trim_end_matches('0').len().max(1)];
    let exponent = if value == 0.0 { 0 } else { biased.max(1) - 1023 };
    out.extend_from_slice(format!("0x{}.{fraction}p{exponent}", biased.min(1)).as_bytes());
}

fn insert(byte: u8, count: usize, position: usize, out: &mut Vec<u8>) {
    out.resize(out.len() + count, byte);
    out[position..].rotate_right(count);
}

/// The bytes and the UTF-16 units, which Java counts, in the shortest start of `text` that reaches `limit` units.
fn measure(text: &[u8], limit: usize) -> (usize, usize) {
    let (mut bytes, mut units) = (0, 0);
    while let Some((character, len)) = char_at(text, bytes).filter(|_| units < limit) {
        (bytes, units) = (bytes + len, units + character.len_utf16());
    }
    (bytes, units)
}

fn upper_case_from(start: usize, out: &mut Vec<u8>) {
    if out[start..].is_ascii() {
        return out[start..].make_ascii_uppercase();
    }
    let upper = String::from_utf8_lossy(&out[start..]).to_uppercase();
    out.truncate(start);
    out.extend_from_slice(upper.as_bytes());
}
