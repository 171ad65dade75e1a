//! Buffers that come back when nothing points into them any more. A new one would have to be zeroed first, which is a
//! twentieth of the time of a scan.

use std::sync::{Arc, Mutex};

use bytes::Bytes;

/// Enough for the pages that a scan drops between two reads.
const KEPT_BUFFERS: usize = 16;
const MAX_KEPT_BYTES: usize = 2 << 20;

/// Shorter buffers are zeroed as quickly as they are found.
const MIN_KEPT_BYTES: usize = 16 << 10;

#[derive(Clone, Default)]
pub struct Spare(Arc<Mutex<Vec<Vec<u8>>>>);

struct Lent {
    bytes: Vec<u8>,
    owner: Spare,
}

impl Spare {
    /// So many bytes of any content.
    pub fn take(&self, length: usize) -> Vec<u8> {
        // Not much longer, as only the length counts towards the memory budget.
        let fits = |bytes: &Vec<u8>| (length..=length + length / 4).contains(&bytes.capacity());
        let kept = self.0.lock().ok().and_then(|mut kept| kept.iter().rposition(fits).map(|at| kept.remove(at)));
        let mut bytes = kept.unwrap_or_else(|| Vec::with_capacity(length + length / 8));
        bytes.resize(length, 0);
        bytes
    }

    pub fn lend(&self, bytes: Vec<u8>) -> Bytes {
        match bytes.len() {
            MIN_KEPT_BYTES..=MAX_KEPT_BYTES => Bytes::from_owner(Lent { bytes, owner: self.clone() }),
            _ => bytes.into(),
        }
    }
}

impl AsRef<[u8]> for Lent {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

impl Drop for Lent {
    fn drop(&mut self) {
        if let Ok(mut kept) = self.owner.0.lock() {
            if kept.len() == KEPT_BUFFERS {
                kept.remove(0);
            }
            kept.push(std::mem::take(&mut self.bytes));
        }
    }
}
