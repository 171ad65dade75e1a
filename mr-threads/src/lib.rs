//! The process's pool of threads, which all sessions share.
//!
//! Work is a list of numbered units in a queue. The calling thread and idle threads of the pool steal them from its
//! front, and the results come back in the order of the list, whichever thread was quicker.

mod pool;
mod slices;

use std::sync::{LazyLock, Mutex, PoisonError, mpsc};

use crossbeam_deque::{Injector, Steal};

use crate::pool::Pool;
pub use crate::pool::STACK_BYTES;
pub use crate::slices::*;

static POOL: Pool = Pool::new();

/// The cores that this process may use.
pub fn cores() -> usize {
    // Asking reads several of the kernel's files.
    static CORES: LazyLock<usize> = LazyLock::new(|| std::thread::available_parallelism().map_or(1, usize::from));
    *CORES
}

/// The threads that the pool has now.
pub fn pool_size() -> usize {
    POOL.threads()
}

/// Does `work` on each item, starting them in order, on at most `threads` threads of which the caller's is one.
pub fn map<T: Send, R: Send>(
    items: impl IntoIterator<Item = T>,
    threads: usize,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    let items = Vec::from_iter(items);
    let threads = threads.min(items.len());
    if threads <= 1 {
        return items.into_iter().map(work).collect();
    }
    let mut results = Vec::from_iter(items.iter().map(|_| None));
    let queue = Injector::new();
    items.into_iter().zip(&mut results).for_each(|unit| queue.push(unit));
    POOL.run(threads - 1, &|| {
        if let Steal::Success((item, result)) = queue.steal() {
            *result = Some(work(item));
        }
        !queue.is_empty()
    });
    drop(queue);
    results.into_iter().flatten().collect()
}

/// [`map`] with a thread for each item, as far as any are idle.
pub fn each<T: Send, R: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    map(items, usize::MAX, work)
}

/// Wraps a long wait for other work, so that the pool is not short of a thread meanwhile.
pub fn blocking<T>(wait: impl FnOnce() -> T) -> T {
    POOL.blocking(wait)
}

/// Renders the items on several threads, which take turns to `write` them in order. The first failure ends it.
pub fn write_in_order<T: Sync, E: Send>(
    items: &[T],
    threads: usize,
    render: impl Fn(&T, &mut Vec<u8>) + Sync,
    mut write: impl FnMut(&[u8]) -> Result<(), E> + Send,
) -> Result<(), E> {
    // The turn is `write` itself, passed from each item to the next. A failure drops it, and so do all later items.
    let (mut senders, receivers): (Vec<_>, Vec<_>) = (0..=items.len()).map(|_| mpsc::sync_channel(1)).unzip();
    senders.remove(0).send(&mut write).ok();
    let spare_buffers = Mutex::new(vec![]);
    let spare_buffers = || spare_buffers.lock().unwrap_or_else(PoisonError::into_inner);
    let outcomes = map(items.iter().zip(receivers).zip(senders), threads, |((item, turn), next)| {
        let mut rendered: Vec<u8> = spare_buffers().pop().unwrap_or_default();
        rendered.clear();
        render(item, &mut rendered);
        if let Ok(write) = turn.recv() {
            write(&rendered)?;
            next.send(write).ok();
        }
        spare_buffers().push(rendered);
        Ok(())
    });
    outcomes.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn results_keep_the_order_of_the_items() {
        for threads in [1, 2, 64] {
            assert_eq!(map(0..500, threads, |item| item * 2), Vec::from_iter((0..1000).step_by(2)));
        }
    }

    #[test]
    fn items_are_written_in_order_up_to_a_failure() {
        let items = Vec::from_iter(0..50);
        for (threads, failing) in [(1, 99), (3, 99), (60, 99), (4, 0), (4, 17)] {
            let mut written = vec![];
            let write = |bytes: &[u8]| {
                written.extend_from_slice(bytes);
                if bytes == [failing] { Err("full") } else { Ok(()) }
            };
            let outcome = write_in_order(&items, threads, |&item, out| out.push(item), write);
            assert_eq!((outcome.is_ok(), written), (failing == 99, Vec::from_iter(0..=failing.min(49))));
        }
    }
}
