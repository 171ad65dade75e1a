//! Bookkeeping for memory that outlives a task: shuffled rows, a job's output, map join tables.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, PoisonError};

/// The bytes that one statement's threads share. Whoever cannot reserve from it spills.
#[derive(Clone, Debug)]
pub struct MemoryPool(Arc<Account>);

/// What the pools of several statements draw on. Together they hold no more than the largest of them may.
#[derive(Debug, Default)]
pub struct SharedMemory {
    gauge: Gauge,
    /// Of the pools that exist.
    limits: Mutex<Vec<usize>>,
}

/// Bytes held from a pool until this is dropped.
#[derive(Debug)]
pub struct Reservation {
    account: Arc<Account>,
    bytes: usize,
}

#[derive(Debug)]
struct Account {
    gauge: Gauge,
    shared: Arc<SharedMemory>,
}

#[derive(Debug, Default)]
struct Gauge {
    limit: AtomicUsize,
    used: AtomicUsize,
    peak: AtomicUsize,
}

impl MemoryPool {
    /// A pool that shares with no other.
    pub fn new(limit: usize) -> Self {
        Self::within(Arc::default(), limit)
    }

    pub fn within(shared: Arc<SharedMemory>, limit: usize) -> Self {
        shared.change_limits(|limits| limits.push(limit));
        Self(Arc::new(Account { gauge: Gauge { limit: limit.into(), ..Gauge::default() }, shared }))
    }

    pub fn limit(&self) -> usize {
        self.0.gauge.limit.load(Relaxed)
    }

    pub fn used(&self) -> usize {
        self.0.gauge.used.load(Relaxed)
    }

    /// The most that could be reserved now.
    pub fn room(&self) -> usize {
        self.0.gauge.room().min(self.0.shared.gauge.room())
    }

    /// The most that was held since the last call.
    pub fn take_peak(&self) -> usize {
        self.0.gauge.peak.swap(self.used(), Relaxed)
    }

    pub fn try_reserve(&self, bytes: usize) -> Option<Reservation> {
        let Account { gauge, shared } = &*self.0;
        if !shared.gauge.try_add(bytes) {
            return None;
        }
        if !gauge.try_add(bytes) {
            shared.gauge.subtract(bytes);
            return None;
        }
        Some(Reservation { account: self.0.clone(), bytes })
    }

    /// Reserves even past the limit, for memory that cannot spill, so that everything else does.
    pub fn reserve(&self, bytes: usize) -> Reservation {
        self.0.gauge.add(bytes);
        self.0.shared.gauge.add(bytes);
        Reservation { account: self.0.clone(), bytes }
    }
}

impl SharedMemory {
    /// The most that the pools have ever held between them.
    pub fn peak(&self) -> usize {
        self.gauge.peak.load(Relaxed)
    }

    fn change_limits(&self, change: impl FnOnce(&mut Vec<usize>)) {
        let mut limits = self.limits.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut limits);
        self.gauge.limit.store(limits.iter().copied().max().unwrap_or(0), Relaxed);
    }
}

impl Gauge {
    fn room(&self) -> usize {
        self.limit.load(Relaxed).saturating_sub(self.used.load(Relaxed))
    }

    fn try_add(&self, bytes: usize) -> bool {
        let grown = |used: usize| used.checked_add(bytes).filter(|&total| total <= self.limit.load(Relaxed));
        let Ok(before) = self.used.fetch_update(Relaxed, Relaxed, grown) else { return false };
        self.peak.fetch_max(before + bytes, Relaxed);
        true
    }

    fn add(&self, bytes: usize) {
        self.peak.fetch_max(self.used.fetch_add(bytes, Relaxed) + bytes, Relaxed);
    }

    fn subtract(&self, bytes: usize) {
        self.used.fetch_sub(bytes, Relaxed);
    }
}

impl Reservation {
    pub fn bytes(&self) -> usize {
        self.bytes
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.account.gauge.subtract(self.bytes);
        self.account.shared.gauge.subtract(self.bytes);
    }
}

impl Drop for Account {
    fn drop(&mut self) {
        let own = *self.gauge.limit.get_mut();
        self.shared.change_limits(|limits| {
            if let Some(at) = limits.iter().position(|&limit| limit == own) {
                limits.swap_remove(at);
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pools_keep_to_their_own_limits_and_together_to_the_largest() {
        let shared = Arc::<SharedMemory>::default();
        let [small, other, large] = [40, 40, 100].map(|limit| MemoryPool::within(shared.clone(), limit));
        assert!(small.try_reserve(41).is_none());
        let held = large.try_reserve(70).unwrap();
        assert!(small.try_reserve(31).is_none());
        let _kept = small.try_reserve(30).unwrap();
        assert_eq!((other.room(), shared.peak()), (0, 100));
        drop((held, large));
        assert_eq!(other.room(), 10);
    }
}
