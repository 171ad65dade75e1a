//! Reading one object in few requests, as each takes tens of milliseconds.

use std::ops::Range;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use mr_core::Result;
use object_store::{GetOptions, ObjectMeta};

use super::bucket::Object;
use super::version;
use crate::remote::prefetch::{Pending, Prefetched};
use crate::remote::{self, fill, too_short};
use crate::version::replaced;
use crate::{ReadFile, Version, lock};

/// Fetching less than this saves next to no time.
const FIRST_WINDOW_BYTES: u64 = 1 << 20;

/// By this size the wait for the first byte is a small part of a request.
const MAX_WINDOW_BYTES: u64 = 8 << 20;

/// Of a larger object than one window, the first request takes this much of the end. Most footers are shorter.
const END_BYTES: u64 = 128 << 10;

/// All the windows of one open file.
const HELD_BYTES: u64 = 32 << 20;

pub struct Download {
    object: Arc<Object>,
    found: ObjectMeta,
    prefetched: Mutex<Prefetched>,
    /// For the reads that were not announced.
    windows: Mutex<Windows>,
}

/// The bytes that were fetched ahead of each reader in a file: one for text, one per column for Parquet. A window
/// doubles each time that its reader runs off its end. The one used longest ago comes first.
#[derive(Default)]
struct Windows(Vec<(u64, Bytes)>);

impl Windows {
    fn hold(&self, range: &Range<u64>) -> bool {
        self.0.iter().any(|(start, bytes)| *start <= range.start && range.end <= start + bytes.len() as u64)
    }

    fn read(
        &mut self,
        mut offset: u64,
        mut buffer: &mut [u8],
        end: u64,
        fetch: impl Fn(Range<u64>) -> Result<Bytes>,
    ) -> Result<()> {
        while !buffer.is_empty() {
            let window_end = |(start, bytes): &(u64, Bytes)| start + bytes.len() as u64;
            let holder = self.0.iter().rposition(|window| (window.0..window_end(window)).contains(&offset));
            let (start, bytes) = match holder {
                Some(at) => self.0.remove(at),
                None => {
                    let before =
                        self.0.iter().position(|window| window_end(window) == offset).map(|at| self.0.remove(at));
                    let share = (HELD_BYTES / (self.0.len() as u64 + 1)).min(MAX_WINDOW_BYTES);
                    let ahead = before.map_or(FIRST_WINDOW_BYTES, |(_, bytes)| 2 * bytes.len() as u64).min(share);
                    let length = ahead.max((buffer.len() as u64).min(MAX_WINDOW_BYTES));
                    while self.0.iter().map(|(_, bytes)| bytes.len() as u64).sum::<u64>() + length > HELD_BYTES {
                        self.0.remove(0);
                    }
                    (offset, fetch(offset..end.min(offset + length))?)
                }
            };
            offset += fill(&mut buffer, &bytes[(offset - start) as usize..]);
            self.0.push((start, bytes));
        }
        Ok(())
    }
}

impl Download {
    pub fn new(object: Object, found: ObjectMeta) -> Self {
        Self { object: object.into(), found, prefetched: Mutex::default(), windows: Mutex::default() }
    }

    /// Starts one request for the tag and the end of an object of so many `bytes`, or for all of a small one. The result
    /// waits for it.
    pub fn start_with_end(object: Object, bytes: u64) -> Result<impl FnOnce() -> Result<Self>> {
        let (store, key) = (object.bucket.store.clone(), object.client_key()?);
        let start = if bytes <= FIRST_WINDOW_BYTES { 0 } else { bytes - END_BYTES };
        let request = async move {
            let answer =
                store.get_opts(&key, GetOptions { range: Some((start..bytes).into()), ..Default::default() }).await?;
            Ok((answer.meta.clone(), answer.bytes().await?))
        };
        let answer = remote::start(request)?;
        Ok(move || {
            let (found, end) = object.request("read", answer)?;
            Ok(Self { windows: Windows(vec![(start, end)]).into(), ..Self::new(object, found) })
        })
    }

    fn start(&self, range: Range<u64>) -> Pending {
        let (object, key) = (self.object.clone(), self.found.location.clone());
        // The tag keeps pieces of two versions of an object from being read as one.
        let options =
            GetOptions { range: Some(range.clone().into()), if_match: self.found.e_tag.clone(), ..Default::default() };
        let store = object.bucket.store.clone();
        let started = remote::start(async move { store.get_opts(&key, options).await?.bytes().await });
        Box::new(move || {
            let bytes = object.request("read", started?)?;
            if bytes.len() as u64 == range.end - range.start { Ok(bytes) } else { Err(too_short(&object.url)) }
        })
    }
}

impl ReadFile for Download {
    fn bytes(&self) -> u64 {
        self.found.size
    }

    fn expect(&self, bytes: u64, listed: Version) -> Result<()> {
        // A store that gives no tags leaves only the length to go by.
        let found = version(self.found.e_tag.as_deref());
        let has_other_tag = listed != found && ![listed, found].contains(&Version::default());
        if bytes != self.bytes() || has_other_tag { Err(replaced(&self.object.url)) } else { Ok(()) }
    }

    fn read_at(&self, offset: u64, mut buffer: &mut [u8]) -> Result<()> {
        if offset.saturating_add(buffer.len() as u64) > self.bytes() {
            return Err(too_short(&self.object.url));
        }
        let offset = lock(&self.prefetched).read(offset, &mut buffer)?;
        lock(&self.windows).read(offset, buffer, self.bytes(), |range| self.start(range)())
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn prefetch(&self, ranges: &[Range<u64>]) {
        let mut ranges = ranges.to_vec();
        ranges.retain(|range| !lock(&self.windows).hold(range));
        lock(&self.prefetched).announce(&ranges, self.bytes(), |range| self.start(range));
    }
}

#[cfg(test)]
mod tests {
    use std::cell::Cell;

    use super::*;

    /// How many requests it takes to read blocks of 256 KB from `readers` places of a 64 MB object in turn.
    fn requests(readers: usize) -> usize {
        let object = Bytes::from((0..=250).collect::<Vec<u8>>().repeat(1 << 19)).slice(..64 << 20);
        let (mut windows, mut block, count) = (Windows::default(), vec![0; 256 << 10], Cell::new(0));
        let fetch = |range: Range<u64>| {
            count.set(count.get() + 1);
            Ok(object.slice(range.start as usize..range.end as usize))
        };
        let share = object.len() / readers;
        for offset in (0..share).step_by(block.len()).flat_map(|at| (0..readers).map(move |reader| reader * share + at))
        {
            windows.read(offset as u64, &mut block, object.len() as u64, fetch).unwrap();
            assert!(block == object[offset..][..block.len()]);
            assert!(windows.0.iter().map(|(_, bytes)| bytes.len() as u64).sum::<u64>() <= HELD_BYTES);
        }
        count.get()
    }

    #[test]
    fn many_blocks_come_from_few_requests() {
        assert_eq!(requests(1), 11);
        assert!(requests(16) <= 48);
    }
}
