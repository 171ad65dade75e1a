//! The definition levels of a column that is not nested, which are runs of one bit.

use std::hint::select_unpredictable;

use mr_core::Result;

use super::runs::{bits_at, broken, varint};
use crate::columnar::{Presence, corrupt};

/// What [`bits_at`] takes at once.
const STEP: usize = 32;

/// Nothing if no row is NULL.
pub fn presence(levels: &[u8], rows: usize) -> Result<Option<Presence>> {
    let mut at = 0;
    if varint(levels, &mut at) == Some(2 * rows) && levels.get(at) == Some(&1) {
        return Ok(None);
    }
    // Most rows have a value, so it is the NULLs that are marked.
    let (mut words, mut at, mut row) = (vec![u64::MAX; rows / 64 + 2], 0, 0);
    let mut mark = |row: usize, present: u32, length: usize| {
        let absent = u128::from(u64::from(!present) & ((1 << length.min(STEP)) - 1)) << (row % 64);
        words[row / 64] &= !(absent as u64);
        words[row / 64 + 1] &= !((absent >> 64) as u64);
    };
    // Which kind of run comes next cannot be foreseen, so only the rare long ones with NULLs take a branch.
    while row < rows {
        let header = varint(levels, &mut at).ok_or_else(broken)?;
        let (is_packed, count) = (header & 1 == 1, header >> 1);
        let length = (rows - row).min(count << (3 * (header & 1)));
        let first = bits_at(levels, 8 * at, STEP);
        let level = select_unpredictable(is_packed, 0, first & 0xFF);
        if (level > 1) | (at + select_unpredictable(is_packed, length.div_ceil(8), 1) > levels.len()) {
            return Err(if level > 1 { corrupt("a page has a level that its column cannot have") } else { broken() });
        }
        mark(row, select_unpredictable(is_packed, first, level.wrapping_neg()), length);
        if select_unpredictable(level == 0, length, 0) > STEP {
            for done in (STEP..length).step_by(STEP) {
                mark(row + done, if is_packed { bits_at(levels, 8 * at + done, STEP) } else { 0 }, length - done);
            }
        }
        (at, row) = (at + select_unpredictable(is_packed, count, 1), row + length);
    }
    Ok(Presence::of_words(words, rows))
}
