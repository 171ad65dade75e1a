//! Running many pieces of work on the engine's threads, and stopping them.

use std::cmp::Reverse;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use mr_core::{Error, ErrorKind, Result, panics};

/// Nothing behind these locks is ever half changed, so a panic elsewhere does not spoil it.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// A request to stop, which also reaches the signals made from this one.
#[derive(Clone)]
pub struct Stop {
    own: Arc<AtomicBool>,
    parent: Option<Arc<Stop>>,
}

impl Stop {
    pub fn on(flag: Arc<AtomicBool>) -> Self {
        Self { own: flag, parent: None }
    }

    pub fn child(&self) -> Self {
        Self { own: Arc::default(), parent: Some(Arc::new(self.clone())) }
    }

    pub fn raise(&self) {
        self.own.store(true, Relaxed);
    }

    pub fn check(&self) -> Result<()> {
        if self.own.load(Relaxed) {
            return Err(Self::error());
        }
        self.parent.as_ref().map_or(Ok(()), |parent| parent.check())
    }

    pub fn error() -> Error {
        Error::new(ErrorKind::Cancelled, "cancelled")
    }
}

pub fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    panics::catch(work)?
}

/// Does `work` until it succeeds, fails for another reason than I/O, or has had its `attempts`, which count from 1.
pub fn retry<T>(attempts: u64, mut work: impl FnMut(u32) -> Result<T>) -> Result<T> {
    let mut attempt = 1;
    loop {
        match work(attempt) {
            Err(error) if error.kind() == ErrorKind::Io && u64::from(attempt) < attempts => {
                tracing::info!("attempt {attempt} failed and is tried again: {error}");
                attempt += 1;
            }
            result => return result,
        }
    }
}

/// Does `work` on each item, starting them in order, on at most `threads` threads of which the caller's is one.
///
/// The first failure raises `stop`. An item is dropped as soon as its work is done.
pub fn run_all<T: Send, R: Send>(
    items: Vec<T>,
    threads: usize,
    stop: &Stop,
    work: impl Fn(usize, T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let has_failed = AtomicBool::new(false);
    let results = mr_threads::map(items.into_iter().enumerate(), threads, |(at, item)| {
        if has_failed.load(Relaxed) {
            return Err(Stop::error());
        }
        catch_panic(|| work(at, item)).inspect_err(|_| {
            has_failed.store(true, Relaxed);
            stop.raise();
        })
    });
    // Work that was merely stopped must not hide the failure that stopped it.
    let mut errors = results.iter().filter_map(|result| result.as_ref().err());
    match errors.find(|error| error.kind() != ErrorKind::Cancelled) {
        Some(cause) => Err(cause.clone()),
        None => results.into_iter().collect(),
    }
}

/// The same, but items that are far larger than the mean start first, so that no thread is left alone with one at the
/// end.
pub fn run_large_first<T: Send, R: Send>(
    items: Vec<T>,
    size: impl Fn(&T) -> u64,
    threads: usize,
    stop: &Stop,
    work: impl Fn(usize, T) -> Result<R> + Sync,
) -> Result<Vec<R>> {
    let mean = items.iter().map(&size).sum::<u64>() / items.len().max(1) as u64;
    let mut items = Vec::from_iter(items.into_iter().enumerate());
    items.sort_by_cached_key(|(_, item)| Reverse(size(item).max(mean + mean / 4)));
    let mut results = run_all(items, threads, stop, |_, (at, item)| Ok((at, work(at, item)?)))?;
    results.sort_by_key(|&(at, _)| at);
    Ok(results.into_iter().map(|(_, result)| result).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_far_larger_items_jump_the_queue() {
        let (sizes, started) = (vec![9, 11, 30, 10, 40, 2], Mutex::new(vec![]));
        let work = |at, size| {
            lock(&started).push(at);
            Ok(size)
        };
        assert_eq!(run_large_first(sizes.clone(), |&size| size, 1, &Stop::on(Arc::default()), work).unwrap(), sizes);
        assert_eq!(*lock(&started), [4, 2, 0, 1, 3, 5]);
    }
}
