//! Bookkeeping for memory that outlives a task: shuffled rows, a job's output, map join tables.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// A number of bytes that threads share. Whoever cannot reserve from it spills.
#[derive(Clone, Debug)]
pub struct MemoryPool {
    limit: usize,
    used: Arc<AtomicUsize>,
    peak: Arc<AtomicUsize>,
}

/// Bytes held from a pool until this is dropped.
#[derive(Debug)]
pub struct Reservation {
    used: Arc<AtomicUsize>,
    bytes: usize,
}

impl MemoryPool {
    pub fn new(limit: usize) -> Self {
        Self { limit, used: Arc::default(), peak: Arc::default() }
    }

    pub fn limit(&self) -> usize {
        self.limit
    }

    pub fn used(&self) -> usize {
        self.used.load(Relaxed)
    }

    /// The most that was held since the last call.
    pub fn take_peak(&self) -> usize {
        self.peak.swap(self.used(), Relaxed)
    }

    pub fn try_reserve(&self, bytes: usize) -> Option<Reservation> {
        let grown = |used: usize| used.checked_add(bytes).filter(|&total| total <= self.limit);
        Some(self.reservation(self.used.fetch_update(Relaxed, Relaxed, grown).ok()?, bytes))
    }

    /// Reserves even past the limit, for memory that cannot spill, so that everything else does.
    pub fn reserve(&self, bytes: usize) -> Reservation {
        self.reservation(self.used.fetch_add(bytes, Relaxed), bytes)
    }

    fn reservation(&self, used_before: usize, bytes: usize) -> Reservation {
        self.peak.fetch_max(used_before + bytes, Relaxed);
        Reservation { used: self.used.clone(), bytes }
    }
}

impl Reservation {
    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.used.fetch_sub(self.bytes, Relaxed);
    }
}
