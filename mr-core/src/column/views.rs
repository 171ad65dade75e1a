//! String columns, built without Arrow's checks.
//!
//! A view is 16 bytes: a length, and then either the string itself, zero-padded, or its first four bytes, a buffer's
//! number and an offset.
//!
//! # Safety
//!
//! Arrow trusts that each view lies inside the buffer it names. Every view here is made by [`view`] from a
//! bounds-checked slice of that buffer, or copied from a valid array. A copy is given the place to which its string was
//! just appended, or else the array's buffers are passed on in the same order, and the view's buffer number is raised by
//! the number of buffers put before them.
#![allow(unsafe_code)]

use std::ops::{Deref, Range};
use std::sync::Arc;

use arrow_array::Array;
use arrow_array::cast::AsArray;
use arrow_buffer::{Buffer, NullBuffer, NullBufferBuilder};

use super::affixes::append;
use super::{Bytes, Column};
use crate::vector::{PREFETCH_ROWS, prefetch};

/// Strings up to this long live inside their view.
pub const INLINE_BYTES: usize = 12;

/// A buffer is closed at this size, so that offsets stay far below 32 bits.
const BUFFER_BYTES: usize = 1 << 30;

/// Keeps the first `n` bytes of a word.
const PREFIX_MASKS: [u128; INLINE_BYTES + 1] = {
    let mut masks = [0; INLINE_BYTES + 1];
    let mut length = 0;
    while length <= INLINE_BYTES {
        masks[length] = (1 << (8 * length)) - 1;
        length += 1;
    }
    masks
};

#[inline(always)]
fn view(data: &[u8], range: Range<usize>, buffer: usize) -> u128 {
    let value = &data[range.clone()];
    // One wide load and a mask beat a copy of variable length.
    let front = match data[range.start..].first_chunk::<16>() {
        Some(word) => u128::from_le_bytes(*word) & PREFIX_MASKS[value.len().min(INLINE_BYTES)],
        None => short_word(&value[..value.len().min(INLINE_BYTES)]),
    };
    // Long and short strings often alternate at random.
    let place = buffer as u64 | (range.start as u64) << 32;
    let rest = std::hint::select_unpredictable(value.len() > INLINE_BYTES, place, (front >> 32) as u64);
    u128::from(value.len() as u64 | (front as u64) << 32) | u128::from(rest) << 64
}

/// Up to twelve bytes as a little-endian number, from overlapping loads.
#[inline(always)]
fn short_word(value: &[u8]) -> u128 {
    let length = value.len();
    if let (Some(head), Some(tail)) = (value.first_chunk::<8>(), value.last_chunk::<4>()) {
        u128::from(u64::from_le_bytes(*head)) | u128::from(u32::from_le_bytes(*tail)) << (8 * (length - 4))
    } else if let (Some(head), Some(tail)) = (value.first_chunk::<4>(), value.last_chunk::<4>()) {
        u128::from(u64::from(u32::from_le_bytes(*head)) | u64::from(u32::from_le_bytes(*tail)) << (8 * (length - 4)))
    } else {
        value.iter().rev().fold(0, |word, byte| word << 8 | u32::from(*byte)).into()
    }
}

fn assemble(views: Vec<u128>, buffers: impl Into<Arc<[Buffer]>>, nulls: Option<NullBuffer>) -> Column {
    assert!(nulls.as_ref().is_none_or(|nulls| nulls.len() == views.len()));
    // SAFETY: see the module's header.
    Arc::new(unsafe { Bytes::new_unchecked(views.into(), buffers.into(), nulls) })
}

/// Builds a string column from new bytes.
pub struct BytesBuilder {
    views: Vec<u128>,
    full: Vec<Buffer>,
    data: Vec<u8>,
    nulls: NullBufferBuilder,
}

impl Default for BytesBuilder {
    fn default() -> Self {
        Self::with_capacity(0)
    }
}

impl BytesBuilder {
    pub fn with_capacity(rows: usize) -> Self {
        Self { views: Vec::with_capacity(rows), full: vec![], data: vec![], nulls: NullBufferBuilder::new(rows) }
    }

    /// Starts with all of `strings`, as [`Self::extend`] would, but shares their buffers.
    pub fn sharing(strings: &Bytes, threads: usize) -> Self {
        let mut nulls = NullBufferBuilder::new(0);
        nulls.append_n_non_nulls(strings.len());
        let views = mr_threads::joined(&[strings.views()], threads, |_, view| view);
        Self { views, full: strings.data_buffers().to_vec(), data: vec![], nulls }
    }

    #[inline]
    pub fn push(&mut self, value: &[u8]) {
        if value.len() <= INLINE_BYTES {
            self.views.push(value.len() as u128 | short_word(value) << 32);
            self.nulls.append_non_null();
        } else {
            self.push_with(|data| {
                data.extend_from_slice(value);
                true
            });
        }
    }

    /// Adds the bytes that `write` appends, or NULL if it returns false. What is already there is not its to change.
    #[inline]
    pub fn push_with(&mut self, write: impl FnOnce(&mut Vec<u8>) -> bool) {
        let start = self.data.len();
        let valid = write(&mut self.data);
        let end = self.data.len();
        assert!(start <= end && end <= i32::MAX as usize);
        self.views.push(if valid { view(&self.data, start..end, self.full.len()) } else { 0 });
        self.nulls.append(valid);
        if !valid || end - start <= INLINE_BYTES {
            self.data.truncate(start);
        } else if end >= BUFFER_BYTES {
            self.full.push(Buffer::from_vec(std::mem::take(&mut self.data)));
        }
    }

    #[inline]
    pub fn push_null(&mut self) {
        self.views.push(0);
        self.nulls.append_null();
    }

    /// Adds these rows of `strings`, with whatever lies under a NULL.
    pub fn extend(&mut self, strings: &Bytes, rows: &[u32]) {
        let (views, before) = (&strings.views()[..], self.views.len());
        self.views.extend(rows.iter().map(|&row| views[row as usize]));
        self.nulls.append_n_non_nulls(rows.len());
        for (moved, &row) in self.views[before..].iter_mut().zip(rows) {
            if *moved as u32 as usize > INLINE_BYTES {
                *moved = u128::from(*moved as u64) | (self.full.len() as u128) << 64 | (self.data.len() as u128) << 96;
                self.data.extend_from_slice(strings.value(row as usize));
                if self.data.len() >= BUFFER_BYTES {
                    self.full.push(Buffer::from_vec(std::mem::take(&mut self.data)));
                }
            }
        }
    }

    /// Adds the rows of `strings` from `first` on, each to the builder that `chosen` names, with whatever lies under a NULL.
    pub fn scatter(builders: &mut [Self], strings: &Bytes, first: usize, chosen: &[u32]) {
        let (views, buffers) = (&strings.views()[first..], strings.data_buffers());
        for (row, (&view, &builder)) in views.iter().zip(chosen).enumerate() {
            let builder = &mut builders[builder as usize];
            builder.nulls.append_non_null();
            if view as u32 as usize <= INLINE_BYTES {
                builder.views.push(view);
                continue;
            }
            prefetch_ahead(views, row, buffers);
            let place = (builder.full.len() as u128) << 64 | (builder.data.len() as u128) << 96;
            builder.views.push(u128::from(view as u64) | place);
            let source = &buffers[(view >> 64) as u32 as usize][(view >> 96) as usize..];
            append::<64>(&mut builder.data, source, view as u32 as usize);
            if builder.data.len() >= BUFFER_BYTES {
                builder.full.push(Buffer::from_vec(std::mem::take(&mut builder.data)));
            }
        }
    }

    /// Like [`Self::finish`], but the column takes no more memory than it needs, and the builder's is used again.
    pub fn take_copy(&mut self) -> Column {
        let mut buffers = std::mem::take(&mut self.full);
        if !self.data.is_empty() {
            buffers.push(Buffer::from_vec(self.data.clone()));
        }
        let column = assemble(self.views.clone(), buffers, self.nulls.finish());
        self.views.clear();
        self.data.clear();
        column
    }

    #[inline]
    pub fn views(&self) -> &[u128] {
        &self.views
    }

    /// If not, each view holds its whole string.
    pub fn has_long_values(&self) -> bool {
        !self.data.is_empty() || !self.full.is_empty()
    }

    /// The string behind one of [`Self::views`] that does not hold it.
    #[inline]
    pub fn long_value(&self, view: u128) -> &[u8] {
        &self.buffer_of(view)[(view >> 96) as usize..][..view as u32 as usize]
    }

    #[inline]
    fn buffer_of(&self, view: u128) -> &[u8] {
        self.full.get((view >> 64) as u32 as usize).map_or(&self.data[..], Buffer::as_slice)
    }

    /// Starts the string behind one of [`Self::views`] on its way to the cache.
    #[inline]
    pub fn prefetch(&self, view: u128) {
        prefetch_string(view, &[self.buffer_of(view)]);
    }

    pub fn memory(&self) -> usize {
        self.views.len() * size_of::<u128>() + self.full.iter().map(Buffer::len).sum::<usize>() + self.data.len()
    }

    pub fn finish(mut self) -> Column {
        if !self.data.is_empty() {
            self.full.push(Buffer::from_vec(self.data));
        }
        assemble(self.views, self.full, self.nulls.finish())
    }
}

/// Builds a string column whose values are pieces of one block, without copying them.
pub struct ViewBuilder<'a> {
    block: &'a Buffer,
    data: &'a [u8],
    views: Vec<u128>,
}

impl<'a> ViewBuilder<'a> {
    pub fn new(block: &'a Buffer, rows: usize) -> Self {
        assert!(block.len() <= i32::MAX as usize);
        Self { block, data: block.as_slice(), views: Vec::with_capacity(rows) }
    }

    #[inline(always)]
    pub fn extend(&mut self, ranges: impl Iterator<Item = Range<usize>>) {
        let data = self.data;
        self.views.extend(ranges.map(|range| view(data, range, 0)));
    }

    pub fn finish(self, nulls: Option<NullBuffer>) -> Column {
        let needs_block = self.views.iter().any(|&view| view as u32 as usize > INLINE_BYTES);
        assemble(self.views, Vec::from_iter(needs_block.then(|| self.block.clone())), nulls)
    }
}

/// Builds a string column from parts of another's strings, sharing its buffers.
pub struct PartBuilder<'a> {
    source: &'a Bytes,
    parts: BytesBuilder,
}

impl<'a> PartBuilder<'a> {
    pub fn new(source: &'a Bytes, rows: usize) -> Self {
        Self {
            source,
            parts: BytesBuilder { full: source.data_buffers().to_vec(), ..BytesBuilder::with_capacity(rows) },
        }
    }

    /// Adds `part`, which is copied only if it does not lie inside the source's `row`.
    #[inline(always)]
    pub fn push(&mut self, row: usize, part: &[u8]) {
        let whole = self.source.value(row);
        let start = part.as_ptr().addr().wrapping_sub(whole.as_ptr().addr());
        if whole.len() <= INLINE_BYTES || start > whole.len() || part.len() > whole.len() - start {
            return self.parts.push(part);
        }
        let place = self.source.views()[row];
        let (buffer, start) = ((place >> 64) as u32 as usize, (place >> 96) as usize + start);
        self.parts.views.push(view(&self.parts.full[buffer], start..start + part.len(), buffer));
        self.parts.nulls.append_non_null();
    }

    #[inline]
    pub fn push_null(&mut self) {
        self.parts.push_null();
    }

    pub fn finish(self) -> Column {
        self.parts.finish()
    }
}

pub(super) fn take(strings: &Bytes, rows: &[u32], nulls: Option<NullBuffer>, threads: usize) -> Column {
    let (views, buffers, _) = strings.clone().into_parts();
    assemble(super::select::gather(&views, rows, threads), buffers, nulls)
}

pub(super) fn replace_nulls(strings: &Bytes, nulls: Option<NullBuffer>) -> Column {
    assemble(strings.views().to_vec(), strings.data_buffers().to_vec(), nulls)
}

/// Joins columns end to end. Only the views are copied.
pub(super) fn concat(columns: &[&Bytes], nulls: Option<NullBuffer>, threads: usize) -> Column {
    let (mut buffers, mut buffers_before) = (Vec::<Buffer>::new(), Vec::with_capacity(columns.len()));
    for strings in columns {
        // Neighbours are often cut from one column, and then share its buffers.
        let own = strings.data_buffers();
        let is_shared =
            own.len() <= buffers.len() && own.iter().rev().zip(buffers.iter().rev()).all(|(a, b)| a.ptr_eq(b));
        if !is_shared {
            buffers.extend_from_slice(own);
        }
        assert!(buffers.len() <= i32::MAX as usize);
        buffers_before.push((buffers.len() - own.len()) as u64);
    }
    let pieces = Vec::from_iter(columns.iter().map(|strings| &strings.views()[..]));
    let views = mr_threads::joined(&pieces, threads, |piece, view| {
        let raise = std::hint::select_unpredictable(view as u32 as usize > INLINE_BYTES, buffers_before[piece], 0);
        view + (u128::from(raise) << 64)
    });
    assemble(views, buffers, nulls)
}

/// Brings the strings of a compact column, or of a slice of one, into the cache. Reading them front to back is several
/// times quicker than meeting them one by one, in the order of a sort.
pub fn prefetch_strings(column: &Column) {
    const CACHE_LINE: usize = 64;
    let Some(strings) = column.as_binary_view_opt() else { return };
    let mut long = strings.views().iter().filter(|&&view| view as u32 as usize > INLINE_BYTES);
    if let ([buffer], Some(first), Some(last)) = (strings.data_buffers(), long.next(), long.next_back()) {
        let bytes = buffer.get((first >> 96) as usize..(last >> 96) as usize).unwrap_or_default();
        std::hint::black_box(bytes.iter().step_by(CACHE_LINE).fold(0, |sum, byte| sum ^ byte));
    }
}

/// Copies the long strings into one buffer of their own, in row order.
pub(super) fn compact(strings: &Bytes) -> Column {
    let bytes = strings.total_buffer_bytes_used();
    if bytes >= BUFFER_BYTES {
        return Arc::new(strings.gc());
    }
    if bytes == 0 {
        return assemble(strings.views().to_vec(), [], strings.nulls().cloned());
    }
    let sources: Vec<&[u8]> = strings.data_buffers().iter().map(Buffer::as_slice).collect();
    let copy = match bytes / strings.len() {
        ..=20 => copy_strings::<32>,
        21..=52 => copy_strings::<64>,
        _ => copy_strings::<128>,
    };
    let (views, data) = copy(strings.views(), &sources, bytes);
    assemble(views, [Buffer::from_vec(data)], strings.nulls().cloned())
}

fn copy_strings<const WIDTH: usize>(views: &[u128], sources: &[&[u8]], bytes: usize) -> (Vec<u128>, Vec<u8>) {
    let mut data = Vec::with_capacity(bytes + WIDTH);
    let moved = views.iter().enumerate().map(|(row, &view)| {
        prefetch_ahead(views, row, sources);
        let (length, start) = (view as u32 as usize, data.len());
        if length <= INLINE_BYTES {
            return view;
        }
        append::<WIDTH>(&mut data, &sources[(view >> 64) as u32 as usize][(view >> 96) as usize..], length);
        u128::from(view as u64) | (start as u128) << 96
    });
    (moved.collect(), data)
}

/// For a loop over strings that lie all over their buffers: prefetches one that comes after `row`.
#[inline(always)]
pub fn prefetch_ahead(views: &[u128], row: usize, buffers: &[impl Deref<Target = [u8]>]) {
    if let Some(&later) = views.get(row + PREFETCH_ROWS) {
        prefetch_string(later, buffers);
    }
}

/// Starts both ends of a string on their way to the cache. For a short one that is in vain, but cheaper than a branch.
#[inline(always)]
fn prefetch_string(view: u128, buffers: &[impl Deref<Target = [u8]>]) {
    if let Some(last) = buffers.len().checked_sub(1) {
        let (buffer, start) = (&buffers[last.min((view >> 64) as u32 as usize)], (view >> 96) as usize);
        prefetch(buffer, start);
        prefetch(buffer, start + view as u32 as usize);
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ColumnExt;

    #[test]
    fn unchecked_columns_equal_arrows_own() {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..200 {
            let block = Buffer::from_vec((0..random.usize(..80)).map(|_| random.u8(..)).collect());
            let mut range = || {
                let start = random.usize(..=block.len());
                start..random.usize(start..=block.len().min(start + 20))
            };
            let ranges: Vec<_> = (0..30).map(|_| range()).collect();
            let plain = Bytes::from_iter_values(ranges.iter().map(|range| &block[range.clone()]));

            let mut copied = BytesBuilder::with_capacity(0);
            ranges.iter().for_each(|range| copied.push(&block[range.clone()]));
            let mut borrowed = ViewBuilder::new(&block, 0);
            borrowed.extend(ranges.into_iter());
            let borrowed = borrowed.finish(None);

            let mut halves = PartBuilder::new(borrowed.bytes(), 0);
            let half = |string: &'_ [u8]| string.len() / 4..string.len();
            for (row, string) in borrowed.bytes().iter().flatten().enumerate() {
                // Every other part comes from elsewhere.
                halves.push(row, &(if row % 2 == 0 { string } else { plain.value(row) })[half(string)]);
            }
            let halves = halves.finish();
            halves.to_data().validate_full().unwrap();
            assert!(halves.bytes().bytes_iter().eq(plain.bytes_iter().map(|string| &string[half(string)])));

            let all: Vec<u32> = (0..30).collect();
            let mut extended = BytesBuilder::default();
            all.chunks(7).for_each(|rows| extended.extend(borrowed.bytes(), rows));
            for column in [
                copied.finish(),
                extended.finish(),
                BytesBuilder::sharing(borrowed.bytes(), 2).finish(),
                take(borrowed.bytes(), &all, None, 3),
                compact(borrowed.bytes()),
                borrowed,
            ] {
                column.to_data().validate_full().unwrap();
                assert_eq!(column.bytes(), &plain);
            }
        }
    }

    #[test]
    fn joined_and_compacted_columns_hold_the_same_strings() {
        let mut random = fastrand::Rng::with_seed(2);
        for longest in (5..200).step_by(3) {
            let mut value = || (random.u8(..5) > 0).then(|| vec![random.u8(..); random.usize(..longest)]);
            let columns = [(); 3].map(|()| Bytes::from_iter((0..20).map(|_| value())));
            let pieces = [(); 6].map(|()| columns[random.usize(..3)].slice(random.usize(..10), random.usize(..10)));
            let plain = Bytes::from_iter(pieces.iter().flatten());

            let joined = concat(&pieces.each_ref(), plain.nulls().cloned(), 1);
            let twice = crate::column::concat_on(3, &[&joined, &joined]).unwrap();
            for column in [compact(joined.bytes()), twice.slice(plain.len(), plain.len())] {
                column.to_data().validate_full().unwrap();
                assert_eq!(column.bytes(), &plain);
            }
        }
    }
}
