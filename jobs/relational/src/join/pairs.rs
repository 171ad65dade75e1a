//! Rows that share a key, and lists of their pairs.

use std::hint::select_unpredictable;
use std::ops::Range;

use arrow_array::Array;
use itertools::Itertools;
use mr_core::column::{self, NO_ROW};
use mr_core::task::Flow;
use mr_core::{Batch, Column, ColumnExt, Layout, Result};

use crate::operator::more;

/// Up to this many pairs are written as a block of fixed size, since a loop would mispredict its end for each key.
const FEW_PAIRS: usize = 8;

/// One side's rows. A map join's come in two parts, on the heap and off it, numbered end to end.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a>(pub &'a Batch, pub Option<&'a Batch>);

/// The rows of each side that have one key. Either range may be empty.
pub(super) struct Group {
    pub buffered: Range<u32>,
    pub streamed: Range<u32>,
}

/// Rows of the output, as a row of each side or [`NO_ROW`].
#[derive(Default)]
pub(super) struct Pairs {
    pub buffered: Vec<u32>,
    pub streamed: Vec<u32>,
}

impl Rows<'_> {
    pub fn len(self) -> usize {
        self.0.rows() + self.1.map_or(0, Batch::rows)
    }

    pub fn take(self, position: usize, rows: &[u32], may_be_absent: bool) -> Result<Column> {
        let first = self.0.column(position);
        let Some(second) = self.1 else {
            return Ok(if may_be_absent { column::take_or_null(first, rows) } else { column::take(first, rows) });
        };
        let second = second.column(position);
        if !may_be_absent && first.null_count() + second.null_count() == 0 {
            match first.layout() {
                Layout::Int => {
                    return Ok(column::ints(gather([first, second].map(|it| &it.ints().values()[..]), rows), None));
                }
                Layout::Float => {
                    return Ok(column::floats(gather([first, second].map(|it| &it.floats().values()[..]), rows), None));
                }
                Layout::Wide => {
                    return Ok(column::wides(gather([first, second].map(|it| &it.wides().values()[..]), rows), None));
                }
                _ => {}
            }
        }
        let null = column::take_or_null(first, &[NO_ROW]);
        let place = |&row: &u32| match row as usize {
            _ if row == NO_ROW => (2, 0),
            row if row < self.0.rows() => (0, row),
            row => (1, row - self.0.rows()),
        };
        let sources = [first, second].into_iter().chain(may_be_absent.then_some(&null));
        column::interleave(sources, &rows.iter().map(place).collect_vec())
    }
}

/// From two parts that are numbered end to end. Unlike Arrow's kernel, it lets the cache misses overlap.
fn gather<T: Copy>([first, second]: [&[T]; 2], rows: &[u32]) -> Vec<T> {
    let value = |&row: &u32| {
        let row = row as usize;
        let (part, at) = select_unpredictable(row < first.len(), (first, row), (second, row.wrapping_sub(first.len())));
        part[at]
    };
    rows.iter().map(value).collect()
}

impl Pairs {
    #[inline]
    pub fn add(&mut self, buffered: u32, streamed: u32) {
        self.buffered.push(buffered);
        self.streamed.push(streamed);
    }

    pub fn len(&self) -> usize {
        self.buffered.len()
    }

    pub fn clear(&mut self) {
        self.buffered.clear();
        self.streamed.clear();
    }

    /// Adds every pair of `group`, and calls `drain` whenever there are `most`.
    #[inline(always)]
    pub fn add_product(
        &mut self,
        group: &Group,
        most: usize,
        drain: &mut impl FnMut(&mut Self) -> Result<Flow>,
    ) -> Result<Flow> {
        let mut drain_if_full =
            |pairs: &mut Self| if pairs.buffered.len() >= most { drain(pairs) } else { Ok(Flow::More) };
        let (buffered, streamed) = (group.buffered.len(), group.streamed.len());
        if (buffered <= 1) | (streamed <= 1) && buffered * streamed <= FEW_PAIRS {
            let write = |rows: &mut Vec<u32>, first: u32, count: usize| {
                let end = rows.len() + buffered * streamed;
                rows.extend(std::array::from_fn::<_, FEW_PAIRS, _>(|at| {
                    first.wrapping_add(at as u32 * u32::from(count > 1))
                }));
                rows.truncate(end);
            };
            write(&mut self.buffered, group.buffered.start, buffered);
            write(&mut self.streamed, group.streamed.start, streamed);
            return drain_if_full(self);
        }
        if buffered == 1 && streamed <= most {
            self.streamed.extend(group.streamed.clone());
            self.buffered.resize(self.streamed.len(), group.buffered.start);
            return drain_if_full(self);
        }
        for streamed in group.streamed.clone() {
            let mut rest = group.buffered.clone();
            while !rest.is_empty() {
                let end = rest.end.min(rest.start + most as u32);
                self.buffered.extend(rest.start..end);
                self.streamed.resize(self.buffered.len(), streamed);
                rest.start = end;
                more!(drain_if_full(self));
            }
        }
        drain_if_full(self)
    }
}
