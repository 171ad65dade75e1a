//! Fetching the parts of a file that a reader has announced, many at a time.

use std::ops::Range;

use bytes::Bytes;
use itertools::Itertools;
use mr_core::Result;

use super::fill;

/// A shorter gap between two ranges is fetched too, which takes less time than another request.
const LONGEST_GAP: u64 = 256 << 10;

/// A longer range is cut up, so that its pieces come side by side and the first can be used early.
const PIECE_BYTES: u64 = 4 << 20;

/// A reader of pages looks a little past the last one.
const OVERRUN_BYTES: u64 = 1 << 10;

/// For one open file. What does not fit is fetched when it is read.
const MOST_BYTES: u64 = 48 << 20;
const MOST_REQUESTS: usize = 64;

/// Waits for a request that is under way. Dropping it cancels the request.
pub type Pending = Box<dyn FnOnce() -> Result<Bytes> + Send>;

struct Piece {
    range: Range<u64>,
    pending: Option<Pending>,
    bytes: Bytes,
}

#[derive(Default)]
pub struct Prefetched(Vec<Piece>);

impl Prefetched {
    /// Keeps the pieces that are still wanted, and starts requests for the rest of `ranges`, the first ones first.
    /// The file has so many `bytes`.
    pub fn announce(&mut self, ranges: &[Range<u64>], bytes: u64, start: impl Fn(Range<u64>) -> Pending) {
        let with_overrun = |range: &Range<u64>| range.start..range.end.saturating_add(OVERRUN_BYTES).min(bytes);
        let ranges = Vec::from_iter(ranges.iter().filter(|range| !range.is_empty()).map(with_overrun));
        let overlap = |a: &Range<u64>, b: &Range<u64>| a.start < b.end && b.start < a.end;
        self.0.retain(|piece| ranges.iter().any(|range| overlap(range, &piece.range)));
        let length = |range: &Range<u64>| range.end - range.start;
        let mut room = MOST_BYTES.saturating_sub(self.0.iter().map(|piece| length(&piece.range)).sum());
        let mut missing = vec![];
        for range in ranges {
            let start = self.end_of_held(range.start);
            let end = range.end.min(start.saturating_add(room));
            if start < end {
                missing.push(start..end);
                room -= end - start;
            }
        }
        let is_near = |a: &Range<u64>, b: &Range<u64>| b.start <= a.end + LONGEST_GAP;
        let joined = missing.into_iter().sorted_by_key(|range| range.start);
        let joined = joined.coalesce(|a, b| if is_near(&a, &b) { Ok(a.start..a.end.max(b.end)) } else { Err((a, b)) });
        let pieces = joined.flat_map(|range| {
            range.clone().step_by(PIECE_BYTES as usize).map(move |start| start..range.end.min(start + PIECE_BYTES))
        });
        let pieces = pieces.take(MOST_REQUESTS.saturating_sub(self.0.len()));
        self.0.extend(pieces.map(|range| Piece { pending: Some(start(range.clone())), range, bytes: Bytes::new() }));
    }

    /// The first byte from `offset` on that no piece has.
    fn end_of_held(&self, mut offset: u64) -> u64 {
        while let Some(piece) = self.0.iter().find(|piece| piece.range.contains(&offset)) {
            offset = piece.range.end;
        }
        offset
    }

    /// Fills as much of `buffer` as the pieces have, and leaves it as the rest, whose offset it gives.
    pub fn read(&mut self, mut offset: u64, buffer: &mut &mut [u8]) -> Result<u64> {
        while !buffer.is_empty()
            && let Some(held) = self.from(offset)?
        {
            offset += fill(buffer, held);
        }
        Ok(offset)
    }

    /// What a piece has from `offset` on, once it has come.
    fn from(&mut self, offset: u64) -> Result<Option<&[u8]>> {
        let Some(at) = self.0.iter().position(|piece| piece.range.contains(&offset)) else { return Ok(None) };
        if let Some(wait) = self.0[at].pending.take() {
            self.0[at].bytes = wait().inspect_err(|_| drop(self.0.remove(at)))?;
        }
        let Piece { range, bytes, .. } = &self.0[at];
        Ok(Some(&bytes[(offset - range.start) as usize..]))
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;

    use super::*;

    #[test]
    fn near_ranges_share_a_request_and_none_is_made_twice() {
        const MB: u64 = 1 << 20;
        let (mut prefetched, started) = (Prefetched::default(), RefCell::new(vec![]));
        let start = |range: Range<u64>| -> Pending {
            started.borrow_mut().push(range.clone());
            Box::new(move || Ok(range.map(|offset| offset as u8).collect()))
        };
        prefetched.announce(&[500..600, 10..20, 2 * MB..8 * MB], 7 * MB, start);
        assert_eq!(started.take(), [10..600 + OVERRUN_BYTES, 2 * MB..6 * MB, 6 * MB..7 * MB]);
        assert_eq!(prefetched.from(598 + OVERRUN_BYTES).unwrap(), Some(&[86, 87][..]));

        prefetched.announce(&[5 * MB..8 * MB, 100 * MB..900 * MB], 900 * MB, start);
        assert_eq!(prefetched.from(598).unwrap(), None);
        let started = started.take();
        assert_eq!(started[0], 7 * MB..8 * MB + OVERRUN_BYTES);
        assert_eq!(started.iter().map(|range| range.end - range.start).sum::<u64>(), MOST_BYTES - 5 * MB);
    }
}
