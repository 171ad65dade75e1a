//! Sharing out the work of building a map join's table, which happens once for all of a job's tasks.

use std::panic::resume_unwind;

/// Fewer rows than this are not worth a thread.
const ROWS_PER_THREAD: usize = 1 << 16;

/// How many of `threads` to use for so many rows.
pub fn worthwhile(threads: usize, rows: usize) -> usize {
    threads.min(rows / ROWS_PER_THREAD).max(1)
}

/// The size of each of `threads` shares of `items`.
pub fn share(items: usize, threads: usize) -> usize {
    items.div_ceil(threads).max(1)
}

/// Does `work` on each item at once, the first on this thread.
pub fn each<T: Send, R: Send>(items: impl IntoIterator<Item = T>, work: impl Fn(T) -> R + Sync) -> Vec<R> {
    let (mut items, work) = (items.into_iter(), &work);
    let first = items.next();
    std::thread::scope(|scope| {
        let others: Vec<_> = items.map(|item| scope.spawn(move || work(item))).collect();
        let finished = others.into_iter().map(|other| other.join().unwrap_or_else(|panic| resume_unwind(panic)));
        first.map(work).into_iter().chain(finished).collect()
    })
}

/// Calls `visit` with each row whose place is among the `count` from `first` on, and with its distance from `first`.
///
/// This is how threads scatter into one array: each reads all the places, which is quick, and writes just its own part,
/// which is where the cache misses are.
#[inline(always)]
pub fn visit_own<T: Copy>(
    values: &[T],
    place: impl Fn(T) -> usize,
    (first, count): (usize, usize),
    mut visit: impl FnMut(u32, usize),
) {
    const BLOCK: usize = 256;
    let mut own = [(0, 0); BLOCK];
    for (block, values) in values.chunks(BLOCK).enumerate() {
        // Gathered without a branch, which would be wrong for every other row.
        let mut found = 0;
        for (&value, row) in values.iter().zip((block * BLOCK) as u32..) {
            let distance = place(value).wrapping_sub(first);
            own[found % BLOCK] = (row, distance);
            found += usize::from(distance < count);
        }
        own[..found].iter().for_each(|&(row, distance)| visit(row, distance));
    }
}
