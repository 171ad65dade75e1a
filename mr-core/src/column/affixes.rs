//! Strings apart from the prefix that they share, as URLs, paths and times mostly do. A sort passes over that prefix,
//! and a spill file holds it once.

use super::{Buffer, Bytes, Column, INLINE_BYTES, ViewBuilder, concat, prefetch_ahead};
use crate::Result;

/// The longest prefix that [`with_prefix`] takes.
pub const MAX_PREFIX_BYTES: usize = 64;

#[inline(always)]
pub fn shared_prefix<'a>(mut strings: impl Iterator<Item = &'a [u8]>) -> &'a [u8] {
    let mut shared = strings.next().unwrap_or_default();
    while !shared.is_empty()
        && let Some(text) = strings.next()
    {
        if !starts_with(text, shared) {
            shared = &shared[..shared.iter().zip(text).take_while(|(a, b)| a == b).count()];
        }
    }
    shared
}

/// Eight bytes at a time, without the call that `memcmp` costs.
#[inline(always)]
fn starts_with(text: &[u8], prefix: &[u8]) -> bool {
    let Some(text) = text.get(..prefix.len()) else { return false };
    let Some(last) = prefix.last_chunk::<8>() else { return text.iter().eq(prefix) };
    let words = text.as_chunks::<8>().0.iter().zip(prefix.as_chunks().0);
    words.fold(text.last_chunk() == Some(last), |same, (a, b): (_, &[u8; 8])| same & (a == b))
}

/// Appends the strings end to end, each without its first `skipped` bytes, and with whatever lies under a NULL.
pub fn append_suffixes(strings: &Bytes, skipped: usize, out: &mut Vec<u8>) {
    let (views, buffers) = (strings.views(), strings.data_buffers());
    for (row, &view) in views.iter().enumerate() {
        prefetch_ahead(views, row, buffers);
        let whole = view as u32 as usize;
        let (start, length) = (skipped.min(whole), whole.saturating_sub(skipped));
        match whole {
            ..=INLINE_BYTES => append::<16>(out, &(view >> 32 >> (8 * start)).to_le_bytes(), length),
            _ => append::<64>(out, &buffers[(view >> 64) as u32 as usize][(view >> 96) as usize + start..], length),
        }
    }
}

/// Appends the strings end to end, each after its length in four bytes, the lowest first.
pub fn append_with_lengths(strings: &Bytes, out: &mut Vec<u8>) {
    let (views, buffers) = (strings.views(), strings.data_buffers());
    for (row, &view) in views.iter().enumerate() {
        prefetch_ahead(views, row, buffers);
        match view as u32 as usize {
            length @ ..=INLINE_BYTES => append::<16>(out, &view.to_le_bytes(), 4 + length),
            length => {
                out.extend_from_slice(&(length as u32).to_le_bytes());
                append::<64>(out, &buffers[(view >> 64) as u32 as usize][(view >> 96) as usize..], length);
            }
        }
    }
}

/// The strings that lie end to end in `suffixes`, each with `prefix` before it. Without one, nothing is copied.
pub fn with_prefix(prefix: &[u8], lengths: &[u32], suffixes: &Buffer) -> Result<Column> {
    let bytes = suffixes.len() + lengths.len() * prefix.len();
    // The strings of one huge list may be more than views can reach in one buffer.
    if bytes > i32::MAX as usize && lengths.len() > 1 {
        let (front, back) = lengths.split_at(lengths.len() / 2);
        let middle = front.iter().map(|&length| length as usize).sum();
        let front = with_prefix(prefix, front, &suffixes.slice_with_length(0, middle))?;
        return concat([&front, &with_prefix(prefix, back, &suffixes.slice(middle))?]);
    }
    let data = match prefix.len() {
        0 => suffixes.clone(),
        1..=32 => prefixed::<32>(prefix, lengths, suffixes),
        _ => prefixed::<MAX_PREFIX_BYTES>(prefix, lengths, suffixes),
    };
    let (mut strings, mut end) = (ViewBuilder::new(&data, lengths.len()), 0);
    strings.extend(lengths.iter().map(|&length| {
        let start = end;
        end += prefix.len() + length as usize;
        start..end
    }));
    Ok(strings.finish(None))
}

fn prefixed<const WIDTH: usize>(prefix: &[u8], lengths: &[u32], mut suffixes: &[u8]) -> Buffer {
    let mut padded = [0; WIDTH];
    padded[..prefix.len()].copy_from_slice(prefix);
    let mut data = Vec::with_capacity(suffixes.len() + lengths.len() * prefix.len() + WIDTH);
    for length in lengths.iter().map(|&length| length as usize) {
        append::<WIDTH>(&mut data, &padded, prefix.len());
        append::<32>(&mut data, suffixes, length);
        suffixes = &suffixes[length..];
    }
    Buffer::from_vec(data)
}

/// Appends the first `length` bytes of `source`. It moves `WIDTH` bytes if it can, as a copy of variable length costs a
/// mispredicted branch and so keeps the processor from fetching the next strings meanwhile.
#[inline(always)]
pub(super) fn append<const WIDTH: usize>(data: &mut Vec<u8>, source: &[u8], length: usize) {
    match source.first_chunk::<WIDTH>() {
        Some(wide) if length <= WIDTH => {
            let end = data.len() + length;
            data.extend_from_slice(wide);
            data.truncate(end);
        }
        _ => data.extend_from_slice(&source[..length]),
    }
}
