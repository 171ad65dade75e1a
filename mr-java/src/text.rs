//! Characters in bytes that should be UTF-8. Each byte of an invalid sequence counts as one U+FFFD.

/// The character that starts at `position`, and its length in bytes.
#[inline]
pub fn char_at(text: &[u8], position: usize) -> Option<(char, usize)> {
    let first = *text.get(position)?;
    Some(if first.is_ascii() { (first.into(), 1) } else { decode_multibyte(&text[position..]) })
}

fn decode_multibyte(text: &[u8]) -> (char, usize) {
    let len = text[0].leading_ones() as usize;
    let decoded = text.get(..len).and_then(|bytes| str::from_utf8(bytes).ok()?.chars().next());
    decoded.map_or((char::REPLACEMENT_CHARACTER, 1), |character| (character, len))
}

/// The character that ends at `position`, and its length in bytes.
#[inline]
pub fn char_before(text: &[u8], position: usize) -> Option<(char, usize)> {
    let last = text[position.checked_sub(1)?];
    if last.is_ascii() {
        return Some((last.into(), 1));
    }
    let ending_here = |len| char_at(text, position - len).filter(|found| found.1 == len);
    (2..=position.min(4)).find_map(ending_here).or(Some((char::REPLACEMENT_CHARACTER, 1)))
}

pub fn strip_prefix_ignoring_case<'a>(text: &'a [u8], prefix: &str) -> Option<&'a [u8]> {
    let (start, rest) = text.split_at_checked(prefix.len())?;
    start.eq_ignore_ascii_case(prefix.as_bytes()).then_some(rest)
}

/// Splits `text` after its leading ASCII digits.
#[inline]
pub fn split_digits(text: &[u8]) -> (&[u8], &[u8]) {
    text.split_at(text.iter().take_while(|byte| byte.is_ascii_digit()).count())
}

/// The value of a run of ASCII digits, or `i64::MAX` when it is larger.
#[inline]
pub fn value_of_digits(digits: &[u8]) -> i64 {
    digits.iter().fold(0, |value: i64, digit| value.saturating_mul(10).saturating_add((digit - b'0').into()))
}

/// Appends `value` with leading zeros up to `width` digits.
#[inline]
pub fn write_padded(value: u64, width: usize, out: &mut Vec<u8>) {
    if width == 2 && value < 100 {
        return out.extend_from_slice(&[b'0' + value as u8 / 10, b'0' + value as u8 % 10]);
    }
    let mut buffer = itoa::Buffer::new();
    let digits = buffer.format(value).as_bytes();
    out.resize(out.len() + width.saturating_sub(digits.len()), b'0');
    out.extend_from_slice(digits);
}
