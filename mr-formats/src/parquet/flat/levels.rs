//! The definition levels of a column that is not nested, which are runs of one bit.

use mr_core::Result;

use super::runs::{bits_at, broken, varint};
use crate::columnar::{Presence, corrupt};

/// Nothing if no row is NULL.
pub fn presence(levels: &[u8], rows: usize) -> Result<Option<Presence>> {
    let (mut words, mut at, mut row) = (vec![], 0, 0);
    while row < rows {
        let header = varint(levels, &mut at).ok_or_else(broken)?;
        let (is_packed, count) = (header & 1 == 1, header >> 1);
        let length = (rows - row).min(if is_packed { 8 * count } else { count });
        let first = *levels.get(at + if is_packed { length.saturating_sub(1) / 8 } else { 0 }).ok_or_else(broken)?;
        if !is_packed && first > 1 {
            return Err(corrupt("a page has a level that its column cannot have"));
        }
        // Most rows have a value, so it is the NULLs that are marked.
        if is_packed || first == 0 {
            if words.is_empty() {
                words = vec![u64::MAX; rows / 64 + 2];
            }
            for done in (0..length).step_by(32) {
                let present = if is_packed { bits_at(levels, 8 * at + done, 32) } else { 0 };
                let absent = u64::from(!present) & ((1 << (length - done).min(32)) - 1);
                let (word, shifted) = ((row + done) / 64, u128::from(absent) << ((row + done) % 64));
                words[word] &= !(shifted as u64);
                words[word + 1] &= !((shifted >> 64) as u64);
            }
        }
        (at, row) = (at + if is_packed { count } else { 1 }, row + length);
    }
    Ok(if words.is_empty() { None } else { Presence::of_words(words, rows) })
}
