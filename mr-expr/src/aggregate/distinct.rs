//! Telling the first sight of a value in a group from its repeats.

use foldhash::HashSet;
use mr_core::Column;
use mr_core::key::encode_value;

/// A group's number and a number or short string fit in this many bytes, and need no allocation.
const SHORT_BYTES: usize = 24;

#[derive(Default)]
pub struct SeenValues {
    /// Padded with zeros, which is safe because no encoded value is the start of another.
    short: HashSet<[u8; SHORT_BYTES]>,
    long: HashSet<Box<[u8]>>,
    long_bytes: usize,
    encoded: Vec<u8>,
}

impl SeenValues {
    /// Notes a row of `columns`, and says whether it is new to `group`.
    pub fn insert(&mut self, group: u32, columns: &[Column], row: usize) -> bool {
        self.encoded.clear();
        self.encoded.extend(group.to_le_bytes());
        columns.iter().for_each(|column| encode_value(column, row, &mut self.encoded));
        if self.encoded.len() <= SHORT_BYTES {
            self.encoded.extend([0; SHORT_BYTES]);
            return self.short.insert(*self.encoded.first_chunk().expect("it was just padded"));
        }
        let is_new = !self.long.contains(self.encoded.as_slice());
        if is_new {
            self.long_bytes += self.encoded.len();
            self.long.insert(self.encoded.as_slice().into());
        }
        is_new
    }

    pub fn memory(&self) -> usize {
        self.short.capacity() * SHORT_BYTES + self.long.capacity() * size_of::<Box<[u8]>>() + self.long_bytes
    }
}
