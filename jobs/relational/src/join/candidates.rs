//! Which pairs of a key's rows are tried against the ON condition: all, or those that a range index leaves.

use std::ops::Range;
use std::sync::Arc;

use itertools::Itertools;
use mr_core::Result;
use mr_core::task::Flow;

use super::pairs::{Group, Pairs, Rows};
use super::range::{Cursor, Indexer, RangeIndex, Search};
use crate::operator::more;

/// Trying fewer rows than this costs less than a search among them.
pub(super) const MANY_ROWS: usize = 64;

/// Indexing a row costs about as much as trying this many pairs.
const PAIRS_PER_INDEXED_ROW: usize = 16;

/// How many times more candidates a row without a match gets in each round.
const ROUND_GROWTH: usize = 4;

pub(super) struct Candidates {
    /// The side whose rows look for their partners.
    probing: usize,
    search: Option<Search>,
    /// The pairs that are tried at once.
    pub most: usize,
}

impl Candidates {
    pub fn all(probing: usize, most: usize) -> Self {
        Self { probing, search: None, most }
    }

    /// Searches the large groups, in `index` or else in one that is made here if it pays.
    pub fn narrow(
        &mut self,
        indexer: &mut Indexer,
        index: Option<Arc<RangeIndex>>,
        sides: [Rows; 2],
        groups: &[Group],
    ) -> Result<()> {
        let large = groups.iter().filter_map(|group| self.large(group)).collect_vec();
        let (own, other) = (sides[self.probing], sides[1 - self.probing]);
        let pairs: usize = large.iter().map(|(rows, others)| rows.len() * others.len()).sum();
        let index = match index {
            Some(index) if pairs > 0 => index,
            None if pairs > PAIRS_PER_INDEXED_ROW * other.len() => {
                Arc::new(indexer.index(other.0, &large.iter().map(|(_, others)| others.clone()).collect_vec())?)
            }
            _ => return Ok(()),
        };
        let probing = large.into_iter().flat_map(|(rows, _)| rows).collect_vec();
        self.search = Some(indexer.search(index, own.0, &probing)?);
        Ok(())
    }

    /// Adds the pairs of `group` that may match, and calls `drain` whenever there are enough.
    #[inline(always)]
    pub fn add(
        &self,
        group: &Group,
        pairs: &mut Pairs,
        drain: &mut impl FnMut(&mut Pairs) -> Result<Flow>,
    ) -> Result<Flow> {
        let Some((rows, others)) = self.search.as_ref().and_then(|_| self.large(group)) else {
            return pairs.add_product(group, self.most, drain);
        };
        for row in rows {
            let mut cursor = Cursor::new(others.clone());
            while !cursor.places.is_empty() {
                self.add_some(row, &mut cursor, self.most, pairs);
                if pairs.len() >= self.most {
                    more!(drain(pairs));
                }
            }
        }
        Ok(Flow::More)
    }

    /// Tries pairs until each probing row has a match or no candidate left, which is all that a semi join asks.
    /// `try_pairs` empties the pairs, and sets the flags of the probing rows that match.
    pub fn find_any(
        &self,
        groups: &[Group],
        pairs: &mut Pairs,
        matched: &mut [bool],
        mut try_pairs: impl FnMut(&mut Pairs, &mut [bool]) -> Result<()>,
    ) -> Result<()> {
        let mut open = vec![];
        for group in groups {
            match self.large(group) {
                Some((rows, others)) => open.extend(rows.map(|row| (row, Cursor::new(others.clone())))),
                None => {
                    pairs.add_product(group, self.most, &mut |pairs| try_pairs(pairs, matched).map(|()| Flow::More))?;
                }
            }
        }
        let mut quota = 1;
        loop {
            try_pairs(pairs, matched)?;
            open.retain(|(row, cursor)| !matched[*row as usize] && !cursor.places.is_empty());
            if open.is_empty() {
                return Ok(());
            }
            for (row, cursor) in &mut open {
                self.add_some(*row, cursor, quota, pairs);
                if pairs.len() >= self.most {
                    try_pairs(pairs, matched)?;
                }
            }
            quota = (quota * ROUND_GROWTH).min(self.most);
        }
    }

    /// The probing rows of a group and the others, if those are many.
    fn large(&self, group: &Group) -> Option<(Range<u32>, Range<u32>)> {
        let sides = [&group.buffered, &group.streamed];
        let (rows, others) = (sides[self.probing], sides[1 - self.probing]);
        (others.len() >= MANY_ROWS).then(|| (rows.clone(), others.clone()))
    }

    /// Pairs `row` with its next candidates in a large group, and moves the cursor past them.
    fn add_some(&self, row: u32, cursor: &mut Cursor, most: usize, pairs: &mut Pairs) {
        let Pairs { buffered, streamed } = pairs;
        let (own, others) = if self.probing == 0 { (buffered, streamed) } else { (streamed, buffered) };
        match &self.search {
            Some(search) => search.find(row, cursor, most, others),
            None => others.extend(cursor.places.by_ref().take(most)),
        }
        own.resize(others.len(), row);
    }
}
