//! Rows in some order, and above them levels that hold the greatest code of each bound for ever longer stretches.
//!
//! A stretch whose greatest codes fail the test holds no row that passes it. So any order gives the right rows, and
//! one that keeps similar rows together gives them soon.

use std::ops::Range;

use super::bounds::Test;
use super::shape::Branch;

/// The entries of a node, which are tested at once: one cache line for each bound.
pub(super) const FANOUT: usize = 1 << FANOUT_BITS;
const FANOUT_BITS: usize = 4;

type Codes = [u32; FANOUT];

pub(super) struct Tree {
    /// The row at each place.
    rows: Vec<u32>,
    /// From the rows' own codes up to a single node. A node is one [`Codes`] for each bound.
    levels: Vec<Vec<Codes>>,
}

/// One probing row's search.
pub(super) struct Query<'a> {
    pub branch: &'a Branch,
    pub thresholds: &'a [u32],
    /// What is left to look through.
    pub places: &'a mut Range<u32>,
    pub found: &'a mut Vec<u32>,
    /// The search pauses when `found` is this long.
    pub enough: usize,
}

impl Tree {
    /// `code` takes a bound and a row.
    pub fn new(rows: Vec<u32>, bounds: usize, code: impl Fn(usize, u32) -> u32) -> Self {
        let mut levels = vec![level(rows.len(), bounds, |bound, place| code(bound, rows[place]))];
        while let Some(below) = levels.last().filter(|below| below.len() > bounds) {
            let greatest = |bound: usize, node: usize| below[node * bounds + bound].into_iter().fold(0, u32::max);
            levels.push(level(below.len() / bounds, bounds, greatest));
        }
        Self { rows, levels }
    }

    pub fn memory(&self) -> usize {
        size_of_val(&self.rows[..]) + self.levels.iter().map(|level| size_of_val(&level[..])).sum::<usize>()
    }

    /// The query must have places left.
    pub fn search(&self, query: &mut Query) {
        let (first, last) = (query.places.start as usize, query.places.end as usize - 1);
        let level = ((first ^ last) | 1).ilog2() as usize / FANOUT_BITS;
        if self.search_node(level, first >> (FANOUT_BITS * (level + 1)), query) {
            query.places.start = query.places.end;
        }
    }

    /// Returns false if the search pauses.
    fn search_node(&self, level: usize, node: usize, query: &mut Query) -> bool {
        #[cfg(test)]
        crate::join::tests::count_work(1);
        let (bounds, first) = (query.thresholds.len(), node * FANOUT);
        let entry_of = |place: u32| (place as usize >> (FANOUT_BITS * level)).clamp(first, first + FANOUT - 1) - first;
        let within = (2 << entry_of(query.places.end - 1)) - (1 << entry_of(query.places.start));
        let codes = &self.levels[level][node * bounds..];
        let mut entries = within & passing(&query.branch.test, codes, query.thresholds);
        if level == 0 {
            entries &= !passing(&query.branch.earlier, codes, query.thresholds);
        }
        while entries != 0 {
            let entry = first + entries.trailing_zeros() as usize;
            entries &= entries - 1;
            let goes_on = match level {
                0 => {
                    query.found.push(self.rows[entry]);
                    query.places.start = entry as u32 + 1;
                    query.found.len() < query.enough
                }
                _ => self.search_node(level - 1, entry, query),
            };
            if !goes_on {
                return false;
            }
        }
        true
    }
}

fn level(entries: usize, bounds: usize, code: impl Fn(usize, usize) -> u32) -> Vec<Codes> {
    let codes = |at: usize| {
        let (first, bound) = (at / bounds * FANOUT, at % bounds);
        std::array::from_fn(|entry| if first + entry < entries { code(bound, first + entry) } else { 0 })
    };
    (0..entries.div_ceil(FANOUT) * bounds).map(codes).collect()
}

/// A bit for each entry of a node.
fn passing(test: &Test, node: &[Codes], thresholds: &[u32]) -> u32 {
    match test {
        &Test::Bound(at) => node[at].iter().rev().fold(0, |bits, &code| bits << 1 | u32::from(code >= thresholds[at])),
        Test::All(tests) => tests.iter().fold(u32::MAX, |bits, test| bits & passing(test, node, thresholds)),
        Test::Any(tests) => tests.iter().fold(0, |bits, test| bits | passing(test, node, thresholds)),
    }
}
