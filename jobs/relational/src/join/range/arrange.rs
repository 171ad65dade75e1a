//! The order of one key's rows in a tree, which decides how soon a search ends.

use std::ops::Range;

use itertools::Itertools;
use mr_core::Batch;
use mr_core::key::{SortKey, sort_rows};

use super::tree::FANOUT;

/// Each order is a whole tree. Three serve every pattern of NULLs in three columns.
const MOST_ORDERS: usize = 4;

/// The numbers are those of axes.
pub(super) enum Arrangement {
    Sorted(Vec<usize>),
    /// Halved by each axis in turn, as in a k-d tree.
    Halved(Vec<usize>),
}

/// `two_sided` axes are bounded from above and from below. `wildcards` are compared as NOT IN does.
pub(super) fn choose(axes: &[usize], two_sided: &[usize], wildcards: &[usize]) -> Vec<Arrangement> {
    let sorted_by = |first: &[usize]| Arrangement::Sorted(first.iter().chain(axes).copied().unique().collect());
    if !wildcards.is_empty() {
        // An order is of no use to a probe that has NULL for its first axis, so there are several to choose from.
        let rotated = |first: usize| sorted_by(&[&wildcards[first..], &wildcards[..first]].concat());
        return (0..wildcards.len().min(MOST_ORDERS)).map(rotated).collect();
    }
    match (axes.len(), two_sided.len()) {
        // A narrow band of one axis is one stretch in its order, but would cut through many cells of a k-d tree.
        (0 | 1, _) | (2, 1) => vec![sorted_by(two_sided)],
        _ => vec![Arrangement::Halved(axes.to_vec())],
    }
}

impl Arrangement {
    /// All rows, of which those in each of `groups` are put in order. `values` and `ranks` have an entry for each axis.
    pub fn apply(&self, values: &Batch, ranks: &[Vec<u32>], groups: &[Range<u32>]) -> Vec<u32> {
        let mut rows = (0..values.rows() as u32).collect_vec();
        for group in groups {
            let places = group.start as usize..group.end as usize;
            match self {
                Self::Sorted(axes) => {
                    let keys = axes.iter().map(|&axis| SortKey::ascending(axis)).collect_vec();
                    let order = sort_rows(&values.slice(places.clone()), &keys);
                    rows[places].iter_mut().zip(order).for_each(|(row, sorted)| *row = group.start + sorted);
                }
                Self::Halved(axes) => {
                    let ranks = axes.iter().map(|&axis| &ranks[axis][..]).collect_vec();
                    halve(&mut rows[places], group.start as usize, &ranks, 0);
                }
            }
        }
        rows
    }
}

/// `rows` start at the place `first`. They are cut at the roundest place, so that the cells are the tree's nodes.
fn halve(rows: &mut [u32], first: usize, ranks: &[&[u32]], depth: usize) {
    let last = first + rows.len() - 1;
    if first / FANOUT == last / FANOUT {
        return;
    }
    let bit = (first ^ last).ilog2();
    let cut = (last >> bit << bit) - first;
    // The next axis settles ties, so that an axis with few values does not waste its turn.
    let [own, next] = [depth, depth + 1].map(|turn| ranks[turn % ranks.len()]);
    rows.select_nth_unstable_by_key(cut, |&row| u64::from(own[row as usize]) << 32 | u64::from(next[row as usize]));
    let (low, high) = rows.split_at_mut(cut);
    halve(low, first, ranks, depth + 1);
    halve(high, first + cut, ranks, depth + 1);
}
