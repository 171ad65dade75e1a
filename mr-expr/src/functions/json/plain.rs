//! A quick walk over the JSON that logs are made of: no escapes, no exponents, little nesting.
//!
//! It gives up on anything else, valid or not, and leaves that to the full parser. So all it promises is to agree with
//! that parser when it does get to the end.

use std::ops::Range;

const MAX_DEPTH: u8 = 16;

const ONES: u64 = 0x0101_0101_0101_0101;

/// Hears of a member's depth and the places of its key and value, after it has heard of the members inside that value.
pub trait Visit: FnMut(u8, Range<usize>, Range<usize>) {}

impl<F: FnMut(u8, Range<usize>, Range<usize>)> Visit for F {}

/// Visits the members in the object at `at`, and returns the object's end.
#[inline(always)]
pub fn object(json: &[u8], at: usize, depth: u8, visit: &mut impl Visit) -> Option<usize> {
    sequence(json, at, *b"{}", |key| {
        let key_end = string(json, key)?;
        let colon = after_blanks(json, key_end);
        let start = after_blanks(json, colon + 1);
        let end = value(json, start, depth, visit).filter(|_| json[colon] == b':')?;
        visit(depth, key + 1..key_end - 1, start..end);
        Some(end)
    })
}

#[inline(always)]
fn sequence(
    json: &[u8],
    at: usize,
    [open, close]: [u8; 2],
    mut item: impl FnMut(usize) -> Option<usize>,
) -> Option<usize> {
    let mut at = (*json.get(at)? == open).then(|| after_blanks(json, at + 1))?;
    if *json.get(at)? == close {
        return Some(at + 1);
    }
    loop {
        at = after_blanks(json, item(at)?);
        match *json.get(at)? {
            b',' => at = after_blanks(json, at + 1),
            other => return (other == close).then_some(at + 1),
        }
    }
}

/// The end of the value at `at`.
#[inline(always)]
pub fn value(json: &[u8], at: usize, depth: u8, visit: &mut impl Visit) -> Option<usize> {
    match json.get(at)? {
        b'"' => string(json, at),
        b'-' | b'0'..=b'9' => number(json, at),
        _ => other_value(json, at, depth, visit),
    }
}

fn other_value(json: &[u8], at: usize, depth: u8, visit: &mut impl Visit) -> Option<usize> {
    match json[at] {
        b'{' if depth < MAX_DEPTH => object(json, at, depth + 1, visit),
        b'[' if depth < MAX_DEPTH => sequence(json, at, *b"[]", |item| value(json, item, depth + 1, visit)),
        _ => ["true", "false", "null"]
            .iter()
            .find(|word| json[at..].starts_with(word.as_bytes()))
            .map(|word| at + word.len()),
    }
}

/// Looks at eight bytes at a time for a quote, a backslash or a control character.
#[inline(always)]
fn string(json: &[u8], at: usize) -> Option<usize> {
    let below = |word: u64, limit: u64| word.wrapping_sub(ONES * limit) & !word & (ONES * 0x80);
    let mut at = (*json.get(at)? == b'"').then_some(at + 1)?;
    while let Some(eight) = json[at..].first_chunk() {
        let word = u64::from_le_bytes(*eight);
        // Flipping this bit moves the quote next to the control characters, and no other byte among them.
        let stops = below(word ^ (ONES * 2), 0x21) | below(word ^ (ONES * u64::from(b'\\')), 1);
        if stops != 0 {
            at += stops.trailing_zeros() as usize / 8;
            return (json[at] == b'"').then_some(at + 1);
        }
        at += 8;
    }
    at += json[at..].iter().position(|byte| matches!(byte, b'"' | b'\\' | ..b' '))?;
    (json[at] == b'"').then_some(at + 1)
}

#[inline(always)]
fn number(json: &[u8], at: usize) -> Option<usize> {
    let digits = |from: usize| Some(from + count_digits(json, from)?).filter(|&end| end > from);
    let start = at + usize::from(json[at] == b'-');
    let end = digits(start).filter(|&end| json[start] != b'0' || end == start + 1)?;
    if json[end] == b'.' { digits(end + 1) } else { Some(end) }
}

/// The digits from `at` on, if something follows them. Numbers vary in length, so a loop over bytes would mispredict.
#[inline(always)]
fn count_digits(json: &[u8], at: usize) -> Option<usize> {
    let word = match json[at..].first_chunk() {
        Some(eight) => u64::from_le_bytes(*eight),
        None => json
            .last_chunk()
            .map_or(ONES * 0x30, |last| u64::from_le_bytes(*last).unbounded_shr(8 * (8 + at - json.len()) as u32)),
    };
    let values = word ^ (ONES * 0x30);
    match ((values.wrapping_add(ONES * 0x76) | values) & (ONES * 0x80)).trailing_zeros() as usize / 8 {
        8 => json[at..].iter().position(|byte| !byte.is_ascii_digit()),
        count => (at + count < json.len()).then_some(count),
    }
}

#[inline(always)]
fn after_blanks(json: &[u8], mut at: usize) -> usize {
    while json.get(at) == Some(&b' ') {
        at += 1;
    }
    at
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn digits_are_counted_wherever_they_stand() {
        let mut random = fastrand::Rng::with_seed(2);
        for _ in 0..20_000 {
            let byte = |_| if random.u8(..6) == 0 { random.u8(..) } else { random.u8(b'0'..=b'9') };
            let json = Vec::from_iter((0..20).map(byte));
            let json = &json[..random.usize(..20)];
            let at = random.usize(..=json.len());
            assert_eq!(count_digits(json, at), json[at..].iter().position(|byte| !byte.is_ascii_digit()));
        }
    }

    #[test]
    fn what_it_accepts_the_full_parser_ends_at_the_same_place() {
        let sample = br#"{"id": -10.5,"tags":["a long! tag #1", 0,true, {}],"page" :{"name":"home page","to":null}} x"#;
        assert_eq!(object(sample, 0, 0, &mut |_, _, _| {}), Some(sample.len() - 2));
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..20_000 {
            let mut json = sample.to_vec();
            for _ in 0..random.usize(1..3) {
                let at = random.usize(..json.len());
                json.splice(at..at + random.usize(..2), random.choice(*b"{}[]\":,\\\t 0e.-").filter(|_| random.bool()));
            }
            if let Some(end) = object(&json, 0, 0, &mut |_, _, _| {}) {
                let mut full = jiter::Jiter::new(&json);
                assert!(full.next_skip().is_ok() && full.current_index() == end, "{}", json.escape_ascii());
            }
        }
    }
}
