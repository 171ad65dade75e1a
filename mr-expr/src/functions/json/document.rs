//! Reading JSON as Hive's parser does, and writing values as it prints them.
//!
//! A value is passed around as its place in the text. Listing the members or items of a value checks all of it, so a
//! document that is cut short gives no answers. What follows the outermost value is ignored.

use std::ops::Range;

use jiter::{Jiter, JiterResult, Peek};
use mr_core::text::{parse_double, without_lone_surrogates, write_double, write_json_string};

/// Calls `read` on `json`. If that is not strict JSON, tries again with what Hive tolerates put right.
#[inline]
pub fn read_leniently<T>(
    json: &[u8],
    repaired: &mut Vec<u8>,
    mut read: impl FnMut(&[u8]) -> JiterResult<T>,
) -> Option<T> {
    read(json).ok().or_else(|| {
        repair(json, repaired);
        read(repaired).ok()
    })
}

/// In strings, Hive takes control characters, a backslash before any character, half a surrogate pair and invalid UTF-8.
#[cold]
fn repair(json: &[u8], out: &mut Vec<u8>) {
    out.clear();
    let json = without_lone_surrogates(json);
    let json = String::from_utf8_lossy(&json);
    let (mut rest, mut in_string) = (json.as_bytes(), false);
    while let Some(&byte) = rest.split_off_first() {
        match (byte, rest) {
            (b'\\', [escaped, after @ ..]) if br#""\/bfnrtu"#.contains(escaped) => {
                out.extend([byte, *escaped]);
                rest = after;
            }
            (b'\\', _) if in_string => {}
            (..b' ', _) if in_string => out.extend_from_slice(format!("\\u{byte:04x}").as_bytes()),
            _ => {
                in_string ^= byte == b'"';
                out.push(byte);
            }
        }
    }
}

/// Gives `found` the place of each member of the object at `object` whose key `wanted` has an answer for.
/// It may start over from the first member once.
#[inline]
pub fn members<K>(
    json: &[u8],
    object: Range<usize>,
    mut wanted: impl FnMut(&[u8]) -> Option<K>,
    mut found: impl FnMut(K, Range<usize>),
) -> JiterResult<()> {
    let mut visit = |depth: u8, key: Range<usize>, value: Range<usize>| {
        if depth == 0 {
            wanted(&json[key]).into_iter().for_each(|key| found(key, value.clone()));
        }
    };
    if super::plain::object(&json[..object.end], object.start, 0, &mut visit).is_some() {
        return Ok(());
    }
    let mut reader = Jiter::new(&json[object.clone()]);
    let mut next = reader.next_object()?.map(str::as_bytes).map(&mut wanted);
    while let Some(key) = next {
        let first = reader.peek()?;
        let value = skip(&mut reader, first, object.start)?;
        key.into_iter().for_each(|key| found(key, value.clone()));
        next = reader.next_key()?.map(str::as_bytes).map(&mut wanted);
    }
    Ok(())
}

/// Gives `found` the place of each item of the array at `array`.
#[inline]
pub fn items(json: &[u8], array: Range<usize>, mut found: impl FnMut(Range<usize>)) -> JiterResult<()> {
    let mut reader = Jiter::new(&json[array.clone()]);
    let mut next = reader.next_array()?;
    while let Some(first) = next {
        found(skip(&mut reader, first, array.start)?);
        next = reader.array_step()?;
    }
    Ok(())
}

#[inline]
fn skip(reader: &mut Jiter, first: Peek, origin: usize) -> JiterResult<Range<usize>> {
    let start = reader.current_index();
    reader.known_skip(first)?;
    Ok(origin + start..origin + reader.current_index())
}

/// Appends a value as a result: a string without its quotes, and anything else as JSON. None for `null`.
#[inline]
pub fn write_result(value: &[u8], may_have_escapes: bool, out: &mut Vec<u8>) -> JiterResult<Option<()>> {
    match value {
        b"null" => return Ok(None),
        _ if let Some(result) = as_result(value, may_have_escapes) => out.extend_from_slice(result),
        [b'"', ..] => out.extend_from_slice(Jiter::new(value).next_str()?.as_bytes()),
        _ => write_compact(value, out)?,
    }
    Ok(Some(()))
}

/// The result for a value that needs no rewriting, as most do not.
#[inline]
pub fn as_result(value: &[u8], may_have_escapes: bool) -> Option<&[u8]> {
    match value {
        [b'"', text @ .., b'"'] => (!may_have_escapes || memchr::memchr(b'\\', text).is_none()).then_some(text),
        [b'n', ..] => None,
        _ => is_compact(value).then_some(value),
    }
}

/// False if in doubt: for escapes, fractions, exponents, signs and what is not ASCII.
fn is_compact(value: &[u8]) -> bool {
    /// For each byte, bit 0 says that it may stand outside a string, and bit 1 inside.
    const ALLOWED: [u8; 256] = {
        let (mut allowed, mut byte) = ([0; 256], b' ');
        while byte < 0x7F {
            let is_syntax = matches!(byte, b'0'..=b':' | b'"' | b',' | b'[' | b']' | b'{' | b'}');
            allowed[byte as usize] = is_syntax as u8 | ((byte != b'\\') as u8) << 1;
            byte += 1;
        }
        allowed
    };
    let (mut in_string, mut all) = (0, 1);
    for &byte in value {
        in_string ^= u8::from(byte == b'"');
        all &= ALLOWED[usize::from(byte)] >> in_string;
    }
    all == 1
}

/// Appends a value without white space, and with its numbers and strings in their usual forms.
pub fn write_compact(value: &[u8], out: &mut Vec<u8>) -> JiterResult<()> {
    let (mut reader, start) = (Jiter::new(value), out.len());
    let written = reader.peek().and_then(|first| copy(&mut reader, first, out));
    written.inspect_err(|_| out.truncate(start))
}

/// The recursion is bounded, because the value has been skipped once, and that has a limit on depth.
fn copy(reader: &mut Jiter, first: Peek, out: &mut Vec<u8>) -> JiterResult<()> {
    match first {
        Peek::Object => {
            out.push(b'{');
            let mut next = reader.next_object()?.map(str::as_bytes);
            while let Some(key) = next {
                write_json_string(key, out);
                out.push(b':');
                let first = reader.peek()?;
                copy(reader, first, out)?;
                next = reader.next_key()?.map(str::as_bytes);
                out.extend(next.map(|_| b','));
            }
            out.push(b'}');
        }
        Peek::Array => {
            out.push(b'[');
            let mut next = reader.known_array()?;
            while let Some(first) = next {
                copy(reader, first, out)?;
                next = reader.array_step()?;
                out.extend(next.map(|_| b','));
            }
            out.push(b']');
        }
        Peek::String => write_json_string(reader.known_str()?.as_bytes(), out),
        _ => {
            let start = reader.current_index();
            reader.known_skip(first)?;
            let text = reader.slice_to_current(start);
            let is_whole = text.iter().all(|byte| matches!(byte, b'0'..=b'9' | b'-'));
            match if is_whole { None } else { parse_double(text) } {
                Some(number) => write_double(number, out),
                None => out.extend_from_slice(if text == b"-0" { b"0" } else { text }),
            }
        }
    }
    Ok(())
}
