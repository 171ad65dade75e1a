//! Filling and copying large slices on several threads, as building a map join's table does.

use crate::each;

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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn pieces_are_joined_alike_on_any_number_of_threads() {
        let pieces: [&[usize]; 5] = [&[], &[1, 2, 3, 4, 5], &[], &[6], &[7, 8]];
        for threads in 1..10 {
            assert_eq!(joined(&pieces, threads, |at, value| at * 10 + value), [11, 12, 13, 14, 15, 36, 47, 48]);
        }
    }
}
