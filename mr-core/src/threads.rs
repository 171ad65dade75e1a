//! Sharing out the work that no task does: building a map join's table before them, and printing a result after them.

use std::panic::resume_unwind;
use std::sync::mpsc;

use crate::Result;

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

/// `length` values, of which each thread fills a share. `fill` is told where that starts.
pub fn filled<T: Copy + Default + Send>(
    length: usize,
    threads: usize,
    fill: impl Fn(usize, &mut [T]) + Sync,
) -> Vec<T> {
    let (mut values, share) = (vec![T::default(); length], share(length, threads));
    each(values.chunks_mut(share).enumerate(), |(part, values)| fill(part * share, values));
    values
}

/// The pieces end to end, with `change` applied to each value and its piece's position.
#[inline(always)]
pub fn joined<T: Copy + Default + Send + Sync>(
    pieces: &[&[T]],
    threads: usize,
    change: impl Fn(usize, T) -> T + Sync,
) -> Vec<T> {
    let length = pieces.iter().map(|piece| piece.len()).sum();
    if threads == 1 {
        let mut values = Vec::with_capacity(length);
        pieces.iter().enumerate().for_each(|(at, piece)| values.extend(piece.iter().map(|&value| change(at, value))));
        return values;
    }
    filled(length, threads, |mut to_skip, mut share| {
        for (at, piece) in pieces.iter().enumerate() {
            let rest = piece.get(to_skip..).unwrap_or_default();
            to_skip -= piece.len() - rest.len();
            let targets = share.split_off_mut(..rest.len().min(share.len())).unwrap_or_default();
            targets.iter_mut().zip(rest).for_each(|(target, &value)| *target = change(at, value));
        }
    })
}

/// Renders the items on all threads, which take turns to `write` them in order. The first failure ends it.
pub fn write_in_order<T: Sync>(
    items: &[T],
    threads: usize,
    render: impl Fn(&T, &mut Vec<u8>) + Sync,
    mut write: impl FnMut(&[u8]) -> Result<()> + Send,
) -> Result<()> {
    // The turn is `write` itself, passed around a ring. A thread that fails breaks the ring, which stops the others.
    let (mut senders, receivers): (Vec<_>, Vec<_>) = (0..threads).map(|_| mpsc::channel()).unzip();
    senders[0].send(&mut write).ok();
    senders.rotate_left(1);
    let outcomes = each(receivers.into_iter().zip(senders).enumerate(), |(first, (turns, next))| {
        let mut rendered = vec![];
        for item in items.iter().skip(first).step_by(threads) {
            rendered.clear();
            render(item, &mut rendered);
            let Ok(write) = turns.recv() else { break };
            write(&rendered)?;
            next.send(write).ok();
        }
        Ok(())
    });
    outcomes.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Error;

    #[test]
    fn pieces_are_joined_alike_on_any_number_of_threads() {
        let pieces: [&[usize]; 5] = [&[], &[1, 2, 3, 4, 5], &[], &[6], &[7, 8]];
        for threads in 1..10 {
            assert_eq!(joined(&pieces, threads, |at, value| at * 10 + value), [11, 12, 13, 14, 15, 36, 47, 48]);
        }
    }

    #[test]
    fn items_are_written_in_order_up_to_a_failure() {
        let items = Vec::from_iter(0..50);
        for (threads, failing) in [(1, 99), (3, 99), (60, 99), (4, 0), (4, 17)] {
            let mut written = vec![];
            let write = |bytes: &[u8]| {
                written.extend_from_slice(bytes);
                if bytes == [failing] { Err(Error::invalid("full")) } else { Ok(()) }
            };
            let outcome = write_in_order(&items, threads, |&item, out| out.push(item), write);
            assert_eq!((outcome.is_ok(), written), (failing == 99, Vec::from_iter(0..=failing.min(49))));
        }
    }
}
