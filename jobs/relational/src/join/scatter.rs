//! How threads write to scattered places of one array: each owns a part, and visits the rows that belong there.

/// Up to this many threads each read all rows, which costs less than sending the rows to their owners.
const READING_THREADS: usize = 2;

pub(super) struct Scatter<'a, T, P> {
    values: &'a [T],
    place: P,
    /// The places in each part.
    share: usize,
    /// From each thread to each part, rows and their places within that part. Empty if each owner reads all rows.
    sent: Vec<Vec<Vec<(u32, u32)>>>,
}

impl<'a, T: Copy + Sync, P: Fn(T) -> u32 + Sync> Scatter<'a, T, P> {
    /// Each value's `place` must lie in one of `threads` parts of `share` places.
    pub fn new(values: &'a [T], place: P, share: usize, threads: usize) -> Self {
        let mut sent = vec![];
        if threads > READING_THREADS {
            let rows = mr_threads::share(values.len(), threads);
            sent = mr_threads::each(values.chunks(rows).zip((0..).step_by(rows)), |(values, first)| {
                let (mut counts, share) = (vec![0; threads], share as u32);
                values.iter().for_each(|&value| counts[(place(value) / share) as usize] += 1);
                let mut parts = Vec::from_iter(counts.into_iter().map(Vec::with_capacity));
                for (place, row) in values.iter().map(|&value| place(value)).zip(first..) {
                    parts[(place / share) as usize].push((row, place % share));
                }
                parts
            });
        }
        Self { values, place, share, sent }
    }

    /// Calls `visit` with each row of a part, in order, and its place within the part.
    #[inline(always)]
    pub fn visit(&self, part: usize, mut visit: impl FnMut(u32, usize)) {
        if !self.sent.is_empty() {
            return self.sent.iter().flat_map(|parts| &parts[part]).for_each(|&(row, at)| visit(row, at as usize));
        }
        const BLOCK: usize = 256;
        let (mut own, first, share) = ([(0, 0); BLOCK], part * self.share, self.share);
        for (block, values) in self.values.chunks(BLOCK).enumerate() {
            // Gathered without a branch, which would be wrong for every other row.
            let mut found = 0;
            for (&value, row) in values.iter().zip((block * BLOCK) as u32..) {
                let distance = ((self.place)(value) as usize).wrapping_sub(first);
                own[found % BLOCK] = (row, distance);
                found += usize::from(distance < share);
            }
            own[..found].iter().for_each(|&(row, distance)| visit(row, distance));
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

    use super::*;

    #[test]
    fn each_row_is_read_at_most_twice_on_any_number_of_threads() {
        let values = Vec::from_iter((0..1000).map(|row| row * 7 % 1000));
        for threads in [1, 2, 3, 64] {
            let (reads, share) = (AtomicUsize::new(0), mr_threads::share(values.len(), threads));
            let place = |value| {
                reads.fetch_add(1, Relaxed);
                value
            };
            let (scatter, mut places) = (Scatter::new(&values, place, share, threads), vec![0; values.len()]);
            for part in 0..threads {
                scatter.visit(part, |row, at| places[row as usize] += (part * share + at) as u32);
            }
            assert_eq!(places, values);
            assert!(reads.load(Relaxed) <= 2 * values.len());
        }
    }
}
