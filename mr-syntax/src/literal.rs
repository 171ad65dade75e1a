//! The values of number and string tokens.

use crate::ast::Literal;

/// The most digits a DECIMAL holds.
pub const MAX_PRECISION: u8 = 38;

/// A number token's digits and its type suffix.
pub fn split_suffix(token: &str) -> (&str, &str) {
    token.split_at(token.trim_end_matches(|c: char| c.is_ascii_alphabetic()).len())
}

/// The narrowest type that Hive would give a number, or `None` if it overflows its suffix.
pub fn number(token: &str) -> Option<Literal> {
    let (digits, suffix) = split_suffix(token);
    match suffix.to_ascii_uppercase().as_str() {
        "Y" => digits.parse().ok().map(Literal::TinyInt),
        "S" => digits.parse().ok().map(Literal::SmallInt),
        "L" => digits.parse().ok().map(Literal::BigInt),
        "BD" => Some(Literal::Decimal(digits.to_owned())),
        "" if let Ok(value) = digits.parse() => Some(Literal::Int(value)),
        "" if let Ok(value) = digits.parse() => Some(Literal::BigInt(value)),
        "" if fits_decimal(digits) => Some(Literal::Decimal(digits.to_owned())),
        _ => digits.parse().ok().map(Literal::Double),
    }
}

fn fits_decimal(digits: &str) -> bool {
    let integer_digits = digits.trim_start_matches('0').bytes().take_while(u8::is_ascii_digit).count();
    !digits.contains(['e', 'E']) && integer_digits <= MAX_PRECISION.into()
}

/// Decodes a string token, which includes its quotes.
///
/// Hive works in UTF-16, so two `\u` escapes may form one character. Half a pair becomes `?`, as it does when
/// Java writes it.
pub fn unescape(token: &str) -> String {
    let mut rest = &token[1..token.len() - 1];
    let mut units = Vec::with_capacity(rest.len());
    while let Some((plain, escape)) = rest.split_once('\\') {
        units.extend(plain.encode_utf16());
        let (unit, len) = match escape.as_bytes() {
            [b'u', ..] if let Some(unit) = digits_value(escape.get(1..5), 16) => (unit, 5),
            [b'0' | b'1', ..] if let Some(unit) = digits_value(escape.get(..3), 8) => (unit, 3),
            [b'0', ..] => (0, 1),
            [b'b', ..] => (8, 1),
            [b't', ..] => (9, 1),
            [b'n', ..] => (10, 1),
            [b'r', ..] => (13, 1),
            [b'Z', ..] => (26, 1),
            // `\%` and `\_` keep their backslash for LIKE.
            [b'%' | b'_', ..] => (b'\\'.into(), 0),
            [b'\\', ..] => (b'\\'.into(), 1),
            _ => {
                rest = escape;
                continue;
            }
        };
        units.push(unit);
        rest = &escape[len..];
    }
    units.extend(rest.encode_utf16());
    char::decode_utf16(units).map(|decoded| decoded.unwrap_or('?')).collect()
}

fn digits_value(digits: Option<&str>, radix: u32) -> Option<u16> {
    digits?.chars().try_fold(0, |value, digit| Some(value * radix as u16 + digit.to_digit(radix)? as u16))
}

/// The bytes of `0xE982B5`.
pub fn hex_bytes(token: &str) -> Option<Vec<u8>> {
    let digits = token.strip_prefix("0x").or_else(|| token.strip_prefix("0X"))?;
    (0..digits.len()).step_by(2).map(|at| Some(digits_value(digits.get(at..at + 2), 16)? as u8)).collect()
}

/// Reads `bytes` in the named character set, if it is a known one.
pub fn decode(charset: &str, bytes: &[u8]) -> Option<String> {
    // encoding_rs follows the web, which reads the first two names differently from Java.
    Some(match charset.to_ascii_lowercase().as_str() {
        "iso-8859-1" | "latin1" => bytes.iter().map(|&byte| char::from(byte)).collect(),
        "utf-16" => encoding_rs::UTF_16BE.decode(bytes).0.into_owned(),
        label => encoding_rs::Encoding::for_label(label.as_bytes())?.decode_without_bom_handling(bytes).0.into_owned(),
    })
}
