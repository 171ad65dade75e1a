//! From rows that share a key to a join's output: the ON condition, and the rows that come out alone.

use std::ops::Range;

use itertools::Itertools;
use mr_core::column::{self, NO_ROW};
use mr_core::task::{Flow, Task};
use mr_core::{BATCH_ROWS, Batch, Column, Result};
use mr_expr::{Environment, Predicate};

use super::{Alone, JoinSpec};
use crate::operator::{Next, more, narrowed};
use crate::pace::copies_at_once;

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
struct Pairs {
    buffered: Vec<u32>,
    streamed: Vec<u32>,
}

pub(super) struct Pairer {
    pub spec: JoinSpec,
    /// The condition, and the columns that it reads.
    condition: Option<(Predicate, Vec<usize>)>,
    pairs: Pairs,
    task: Task,
}

impl Rows<'_> {
    fn len(self) -> usize {
        self.0.rows() + self.1.map_or(0, Batch::rows)
    }

    fn take(self, position: usize, rows: &[u32], may_be_absent: bool) -> Result<Column> {
        let first = self.0.column(position);
        let Some(second) = self.1 else {
            return Ok(if may_be_absent { column::take_or_null(first, rows) } else { column::take(first, rows) });
        };
        let null = column::take_or_null(first, &[NO_ROW]);
        let place = |&row: &u32| match row as usize {
            _ if row == NO_ROW => (2, 0),
            row if row < self.0.rows() => (0, row),
            row => (1, row - self.0.rows()),
        };
        let sources = [first, second.column(position)].into_iter().chain(may_be_absent.then_some(&null));
        column::interleave(sources, &rows.iter().map(place).collect_vec())
    }
}

/// A map join's whole table is too large to look through for each batch. Its rows repeat only as the streamed rows
/// come, which [`crate::pace::Paced`] sees to.
fn pairs_at_once(sides: [Rows; 2]) -> usize {
    let small = sides.into_iter().filter(|side| side.len() <= 4 * BATCH_ROWS);
    small.map(|side| copies_at_once(side.0)).min().unwrap_or(BATCH_ROWS)
}

impl Alone {
    fn takes(self, matched: bool) -> bool {
        self == if matched { Self::Matched } else { Self::Unmatched }
    }
}

impl Pairs {
    #[inline]
    fn add(&mut self, buffered: u32, streamed: u32) {
        self.buffered.push(buffered);
        self.streamed.push(streamed);
    }

    fn clear(&mut self) {
        self.buffered.clear();
        self.streamed.clear();
    }

    /// Adds every pair of `group`, and calls `drain` whenever there are `most`.
    #[inline(always)]
    fn add_product(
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

impl Pairer {
    pub fn new(spec: &JoinSpec, environment: &Environment, task: &Task) -> Result<Self> {
        let mut condition = None;
        if let Some((expr, columns)) = spec.condition.as_ref().map(narrowed) {
            condition = Some((Predicate::new(&expr, environment)?, columns));
        }
        Ok(Self { spec: spec.clone(), condition, pairs: Pairs::default(), task: task.clone() })
    }

    /// Joins whole groups, and keeps their order in the output.
    pub fn join(&mut self, sides: [Rows; 2], groups: &[Group], next: Next) -> Result<Flow> {
        let alone = [self.spec.buffered.alone, self.spec.streamed.alone];
        // With a condition, only trying the pairs tells which rows have a match.
        let mut matched = None;
        if self.condition.is_some() && alone != [Alone::Never; 2] {
            let flags = |side: usize| vec![false; if alone[side] == Alone::Never { 0 } else { sides[side].len() }];
            let [buffered, streamed] = matched.insert([flags(0), flags(1)]);
            self.mark(sides, groups, [buffered, streamed])?;
        }
        let comes_alone = |side: usize, row: u32, others: &Range<u32>| {
            alone[side].takes(matched.as_ref().map_or(!others.is_empty(), |flags| flags[side][row as usize]))
        };
        self.enumerate(sides, groups, next, |group, pairs| {
            if alone[0] != Alone::Never {
                let rows = group.buffered.clone().filter(|&row| comes_alone(0, row, &group.streamed));
                rows.for_each(|row| pairs.add(row, NO_ROW));
            }
            if alone[1] != Alone::Never {
                let rows = group.streamed.clone().filter(|&row| comes_alone(1, row, &group.buffered));
                rows.for_each(|row| pairs.add(NO_ROW, row));
            }
        })
    }

    /// Emits the matching pairs, but no row alone.
    pub fn pairs(&mut self, sides: [Rows; 2], groups: &[Group], next: Next) -> Result<Flow> {
        self.enumerate(sides, groups, next, |_, _| {})
    }

    /// Sets the flag of each row that has a match. A side whose matches do not matter passes no flags.
    pub fn mark(&mut self, sides: [Rows; 2], groups: &[Group], mut flags: [&mut [bool]; 2]) -> Result<()> {
        let mut set = |side: usize, row: u32| flags[side].get_mut(row as usize).map_or((), |flag| *flag = true);
        if self.condition.is_none() {
            for group in groups.iter().filter(|group| !group.buffered.is_empty() && !group.streamed.is_empty()) {
                group.buffered.clone().for_each(|row| set(0, row));
                group.streamed.clone().for_each(|row| set(1, row));
            }
            return Ok(());
        }
        let (mut pairs, most) = (std::mem::take(&mut self.pairs), pairs_at_once(sides));
        let mut drain = |pairs: &mut Pairs| {
            self.apply_condition(sides, pairs)?;
            pairs.buffered.iter().for_each(|&row| set(0, row));
            pairs.streamed.iter().for_each(|&row| set(1, row));
            pairs.clear();
            Ok(Flow::More)
        };
        groups.iter().try_for_each(|group| pairs.add_product(group, most, &mut drain).map(drop))?;
        drain(&mut pairs)?;
        self.pairs = pairs;
        Ok(())
    }

    /// Emits the rows of side 0 or 1 that come out alone, given which of them matched.
    pub fn alone(&self, side: usize, batch: &Batch, matched: &[bool], next: Next) -> Result<Flow> {
        let [own, other] = [side, 1 - side].map(|side| [&self.spec.buffered, &self.spec.streamed][side]);
        if own.alone == Alone::Never {
            return Ok(Flow::More);
        }
        let rows = batch.filter(&matched.iter().map(|&matched| own.alone.takes(matched)).collect());
        let nulls = Batch::nulls(&other.types, rows.rows());
        let (first, second) = if side == 0 { (rows, nulls) } else { (nulls, rows) };
        next(first.extended(second.into_columns()).project(&self.spec.output))
    }

    /// The output when each streamed row comes out once, beside the given buffered row.
    pub fn beside(&self, buffered: Rows, rows: &[u32], streamed: &Batch) -> Result<Batch> {
        let width = self.spec.buffered.types.len();
        let column = |&at: &usize| match at.checked_sub(width) {
            Some(at) => Ok(streamed.column(at).clone()),
            None => buffered.take(at, rows, self.spec.streamed.alone != Alone::Never),
        };
        Ok(Batch::new(self.spec.output.iter().map(column).try_collect()?, streamed.rows()))
    }

    fn enumerate(
        &mut self,
        sides: [Rows; 2],
        groups: &[Group],
        next: Next,
        add_alone: impl Fn(&Group, &mut Pairs),
    ) -> Result<Flow> {
        let emits_pairs = self.spec.emits_pairs;
        let (mut pairs, most) = (std::mem::take(&mut self.pairs), pairs_at_once(sides));
        let mut drain = |pairs: &mut Pairs| {
            if emits_pairs {
                self.apply_condition(sides, pairs)?;
            }
            let batch = self.gather(sides, pairs, &self.spec.output)?;
            pairs.clear();
            next(batch)
        };
        for group in groups {
            add_alone(group, &mut pairs);
            if emits_pairs {
                more!(pairs.add_product(group, most, &mut drain));
            }
        }
        let flow = drain(&mut pairs);
        self.pairs = pairs;
        flow
    }

    /// Drops the pairs that fail the condition. Rows that stand alone stay.
    fn apply_condition(&mut self, sides: [Rows; 2], pairs: &mut Pairs) -> Result<()> {
        // Two batches make millions of pairs, and one key far more, with no row read or emitted meanwhile.
        self.task.check_cancelled()?;
        let Some((_, columns)) = &self.condition else { return Ok(()) };
        let is_pair = |buffered: u32, streamed: u32| buffered != NO_ROW && streamed != NO_ROW;
        let both = pairs.buffered.iter().copied().zip(pairs.streamed.iter().copied());
        let (buffered, streamed) = both.filter(|&(buffered, streamed)| is_pair(buffered, streamed)).unzip();
        let tried = self.gather(sides, &Pairs { buffered, streamed }, columns)?;
        let Some((predicate, _)) = self.condition.as_mut().filter(|_| !tried.is_empty()) else { return Ok(()) };
        let passed = predicate.select(&tried)?;
        let (mut passed, mut kept) = (passed.iter(), 0);
        for at in 0..pairs.buffered.len() {
            (pairs.buffered[kept], pairs.streamed[kept]) = (pairs.buffered[at], pairs.streamed[at]);
            kept += usize::from(!is_pair(pairs.buffered[at], pairs.streamed[at]) || passed.next() == Some(true));
        }
        pairs.buffered.truncate(kept);
        pairs.streamed.truncate(kept);
        Ok(())
    }

    fn gather(&self, sides: [Rows; 2], pairs: &Pairs, columns: &[usize]) -> Result<Batch> {
        let JoinSpec { buffered, streamed, .. } = &self.spec;
        let column = |&at: &usize| match at.checked_sub(buffered.types.len()) {
            None => sides[0].take(at, &pairs.buffered, streamed.alone != Alone::Never),
            Some(at) => sides[1].take(at, &pairs.streamed, buffered.alone != Alone::Never),
        };
        Ok(Batch::new(columns.iter().map(column).try_collect()?, pairs.buffered.len()))
    }
}
