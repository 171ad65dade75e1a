//! Putting a map join table's rows in the order of their keys' numbers, on several threads.

use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use mr_core::vector::prefetch_later;

use super::scatter::Scatter;

/// The row of each number, where no two rows have the same.
pub fn invert(numbers: &[u32], threads: usize) -> Vec<u32> {
    // No two threads write one place, so the atomics are plain stores.
    let rows = Vec::from_iter(vec![0; numbers.len()].into_iter().map(AtomicU32::new));
    let share = mr_threads::share(numbers.len(), threads);
    mr_threads::each(numbers.chunks(share).zip((0..).step_by(share)), |(numbers, first)| {
        for (at, &number) in numbers.iter().enumerate() {
            prefetch_later(&rows, numbers, at);
            rows[number as usize].store(first + at as u32, Relaxed);
        }
    });
    rows.into_iter().map(AtomicU32::into_inner).collect()
}

/// A counting sort of numbers below `limit`: where each number's rows start, and the rows in that order.
pub fn order_by_number(numbers: &[u32], limit: usize, threads: usize) -> (Vec<u32>, Vec<u32>) {
    let (mut starts, mut order) = (vec![0; limit + 1], vec![0; numbers.len()]);
    let share = mr_threads::share(limit, threads);
    let scatter = Scatter::new(numbers, |number| number, share, threads);
    let totals = mr_threads::each(starts[1..].chunks_mut(share).enumerate(), |(part, counts)| {
        scatter.visit(part, |_, at| counts[at] += 1);
        counts.iter().sum::<u32>()
    });
    let (mut rest, mut before) = (order.as_mut_slice(), 0);
    let parts = starts[1..].chunks_mut(share).zip(totals).map(|(next, total)| {
        before += total;
        (next, rest.split_off_mut(..total as usize).expect("the totals add up"), before - total)
    });
    // Each entry moves from its number's start to its end, which is the next number's start.
    mr_threads::each(parts.enumerate(), |(part, (next, order, first))| {
        next.iter_mut().fold(first, |start, next| start + std::mem::replace(next, start));
        scatter.visit(part, |row, at| {
            order[(next[at] - first) as usize] = row;
            next[at] += 1;
        });
    });
    (starts, order)
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn rows_are_ordered_alike_on_any_number_of_threads() {
        let mut random = fastrand::Rng::with_seed(1);
        for (threads, limit) in [1, 2, 3, 4, 64].into_iter().cartesian_product([1, 3, 700]) {
            let mut numbers = (0..1000).map(|_| random.u32(..limit)).collect_vec();
            let sorted = |numbers: &[u32]| (0..1000).sorted_by_key(|&row| numbers[row as usize]).collect_vec();
            let starts = (0..=limit).map(|end| numbers.iter().filter(|&&number| number < end).count() as u32);
            assert_eq!(order_by_number(&numbers, limit as usize, threads), (starts.collect(), sorted(&numbers)));
            numbers = sorted(&numbers);
            assert_eq!(invert(&numbers, threads), sorted(&numbers));
        }
    }
}
