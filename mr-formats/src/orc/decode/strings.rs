//! Strings without a dictionary: a stream of lengths, and one of all their bytes. The bytes are not copied.

use mr_core::column::{self, ViewBuilder};
use mr_core::{Column, DataType, Result};

use super::integers::Integers;
use super::stream::Stream;
use crate::columnar::corrupt;

/// Wanted strings that lie further apart are taken in separate blocks, and what is between them may never be read.
const LONGEST_GAP: usize = 64 << 10;

/// A block ends with the string that takes it past this.
const BLOCK_BYTES: usize = 64 << 20;

/// Java's limit.
const LONGEST_STRING: i64 = i32::MAX as i64;

/// Passes `count` strings, and returns the picked ones.
pub fn read(bytes: &mut Stream, lengths: &mut Integers, count: usize, picked: Option<&[u32]>) -> Result<Column> {
    let offsets = offsets(lengths, count)?;
    let (wanted, place) = (picked.map_or(count, <[u32]>::len), |at| picked.map_or(at, |picked| picked[at] as usize));
    let (mut parts, mut first, mut passed) = (vec![], 0, 0);
    while first < wanted {
        let start = offsets[place(first)];
        let starts_block = |&at: &usize| {
            let (own, end_before) = (offsets[place(at)], offsets[place(at - 1) + 1]);
            own >= end_before && (own - end_before > LONGEST_GAP || offsets[place(at) + 1] - start > BLOCK_BYTES)
        };
        let is_one_block = offsets[count] - start <= if picked.is_some() { LONGEST_GAP } else { BLOCK_BYTES };
        let end = if is_one_block { wanted } else { (first + 1..wanted).find(starts_block).unwrap_or(wanted) };
        bytes.skip(start - passed)?;
        passed = offsets[place(end - 1) + 1];
        let block = bytes.take(passed - start)?;
        let block = block.slice_with_length(0, block.len().min(LONGEST_STRING as usize));
        let mut views = ViewBuilder::new(&block, end - first);
        views.extend((first..end).map(place).map(|row| offsets[row] - start..offsets[row + 1] - start));
        parts.push(views.finish(None));
        first = end;
    }
    bytes.skip(offsets[count] - passed)?;
    match parts.len() {
        0 => Ok(column::nulls(&DataType::String, 0)),
        1 => Ok(parts.remove(0)),
        _ => column::concat(&parts),
    }
}

/// Where each of the next `count` strings or lists starts, and where the last one ends.
pub fn offsets(lengths: &mut Integers, count: usize) -> Result<Vec<usize>> {
    let lengths = lengths.read(count, None)?;
    if lengths.iter().fold(0, |all, length| all | length) & !LONGEST_STRING != 0 {
        return Err(corrupt("a length is out of range"));
    }
    let (mut offsets, mut end) = (vec![0; count + 1], 0);
    for (offset, length) in offsets[1..].iter_mut().zip(lengths) {
        end += length as usize;
        *offset = end;
    }
    Ok(offsets)
}
