//! CHAR, VARCHAR and BINARY. Lengths count UTF-8 characters, and bytes that are not valid text pass unchanged.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

fn starts_character(byte: u8) -> bool {
    byte & 0xc0 != 0x80
}

#[inline]
fn trim_trailing_spaces(text: &[u8]) -> &[u8] {
    &text[..text.iter().rposition(|&byte| byte != b' ').map_or(0, |last| last + 1)]
}

/// Drops spaces, and no other characters, from both ends.
#[inline]
pub fn trim_spaces(text: &[u8]) -> &[u8] {
    trim_trailing_spaces(&text[text.iter().position(|&byte| byte != b' ').unwrap_or(text.len())..])
}

/// The first `length` characters.
#[inline]
pub fn fit_varchar(text: &[u8], length: u32) -> &[u8] {
    if text.len() <= length as usize {
        return text;
    }
    let mut starts = (0..text.len()).filter(|&at| starts_character(text[at]));
    &text[..starts.nth(length as usize).unwrap_or(text.len())]
}

/// The first `length` characters, without trailing spaces.
#[inline]
pub fn fit_char(text: &[u8], length: u32) -> &[u8] {
    trim_trailing_spaces(fit_varchar(text, length))
}

/// Pads with spaces to `length` characters.
#[inline]
pub fn write_char(text: &[u8], length: u32, out: &mut Vec<u8>) {
    out.extend_from_slice(text);
    write_padding(text, length, out);
}

/// The spaces that `text` lacks to have `length` characters.
#[inline]
pub(super) fn write_padding(text: &[u8], length: u32, out: &mut Vec<u8>) {
    let characters = text.iter().filter(|&&byte| starts_character(byte)).count();
    out.resize(out.len() + (length as usize).saturating_sub(characters), b' ');
}

pub fn write_base64(bytes: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    out.resize(start + bytes.len().div_ceil(3) * 4, 0);
    STANDARD.encode_slice(bytes, &mut out[start..]).expect("four characters were reserved for three bytes");
}

/// Like Hive, this takes both alphabets, skips other characters and stops at padding, which no strict decoder does.
pub fn read_base64(text: &[u8], out: &mut Vec<u8>) {
    let (mut bits, mut count) = (0u32, 0);
    for sextet in text.iter().take_while(|&&byte| byte != b'=').filter_map(|&byte| sextet(byte)) {
        (bits, count) = (bits << 6 | u32::from(sextet), count + 6);
        if count >= 8 {
            count -= 8;
            out.push((bits >> count) as u8);
        }
    }
}

#[inline]
fn sextet(byte: u8) -> Option<u8> {
    // Ranges would be branches, and the characters of Base64 fall into them at random.
    const SEXTETS: [u8; 256] = {
        let (mut sextets, mut value) = ([u8::MAX; 256], 0);
        while value < 64 {
            sextets[b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"[value] as usize] = value as u8;
            value += 1;
        }
        (sextets[b'-' as usize], sextets[b'_' as usize]) = (62, 63);
        sextets
    };
    Some(SEXTETS[usize::from(byte)]).filter(|&value| value < 64)
}

/// Appends the BINARY that a field stands for: its Base64 meaning if it looks like Base64, or else its own bytes.
pub fn decode_binary(field: &[u8], out: &mut Vec<u8>) {
    let start = out.len();
    if field.iter().all(|byte| sextet(*byte).is_some() || b"= \t\r\n".contains(byte)) {
        read_base64(field, out);
    }
    if out.len() == start {
        out.extend_from_slice(field);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::text::written;

    #[test]
    fn lengths_count_characters() {
        assert_eq!(fit_varchar("añejo".as_bytes(), 2), "añ".as_bytes());
        assert_eq!(fit_char(b"a  b", 3), b"a");
        assert_eq!(written(|out| write_char("ñ".as_bytes(), 3, out)), "ñ  ");
    }

    #[test]
    fn binary_is_base64_only_where_it_looks_so() {
        assert_eq!(written(|out| write_base64(b"hive", out)), "aGl2ZQ==");
        for (field, value) in [("aGl2ZQ==", "hive"), ("aGl2 ZQ", "hive"), ("hive!", "hive!"), ("h", "h")] {
            assert_eq!(written(|out| decode_binary(field.as_bytes(), out)), value);
        }
    }
}
