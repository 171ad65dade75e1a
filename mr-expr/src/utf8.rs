//! Characters in strings that should be UTF-8.
//!
//! A character is a byte and the continuation bytes after it. That needs no validation, and invalid text passes through
//! unchanged.

/// Whether a byte is other than the first of its character.
#[inline]
pub fn is_continuation(byte: u8) -> bool {
    byte & 0xC0 == 0x80
}

/// The standard one takes short strings a byte at a time.
#[inline]
fn is_ascii(text: &[u8]) -> bool {
    let Some(last) = text.last_chunk() else { return text.is_ascii() };
    let words = text.as_chunks().0.iter().chain([last]);
    words.fold(0, |all, word| all | u64::from_ne_bytes(*word)) & u64::from_ne_bytes([0x80; 8]) == 0
}

#[inline]
pub fn count(text: &[u8]) -> usize {
    if is_ascii(text) { text.len() } else { 1 + text[1..].iter().filter(|&&byte| !is_continuation(byte)).count() }
}

pub fn characters(text: &[u8]) -> impl DoubleEndedIterator<Item = &[u8]> {
    text.chunk_by(|_, &next| is_continuation(next))
}

/// Splits after `count` characters, or at the end if there are fewer.
#[inline]
pub fn split_at(text: &[u8], count: usize) -> (&[u8], &[u8]) {
    let bytes = count.min(text.len());
    if bytes == text.len() || is_ascii(&text[..=bytes]) {
        return text.split_at(bytes);
    }
    text.split_at(characters(text).take(count).map(<[u8]>::len).sum())
}

/// Each character decoded, beside its bytes. An invalid byte reads as U+FFFD.
pub fn decoded(mut text: &[u8]) -> impl Iterator<Item = (char, &[u8])> {
    std::iter::from_fn(move || {
        let (character, length) = mr_java::char_at(text, 0)?;
        Some((character, text.split_off(..length)?))
    })
}

#[inline]
pub fn push(character: char, out: &mut Vec<u8>) {
    match character {
        '\0'..='\x7f' => out.push(character as u8),
        _ => out.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
    }
}
