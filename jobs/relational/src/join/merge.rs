//! The merge join: two streams in key order, walked side by side.
//!
//! One side is *pushed* through the pipeline, and the other is *pulled* from a channel to keep up with it. The output
//! is in key order too, so several joins on one key are just several of these in a row.
//!
//! Keys that lie wholly inside the two current batches are joined all at once. The key at the end of a batch may go on
//! in the next one, and takes the slower way through a [`KeyGroup`].

use std::cmp::Ordering;

use arrow_array::Array;
use itertools::Itertools;
use mr_core::key::{Comparator, Order, SortKey, compare_rows, count_while, group_starts};
use mr_core::task::{Batches, Flow, Task};
use mr_core::{Batch, ColumnExt, Layout, Result};
use mr_expr::Environment;

use super::key_group::KeyGroup;
use super::pairer::Pairer;
use super::pairs::{Group, Rows};
use super::{Alone, JoinSpec, Side, matchable};
use crate::operator::{Next, Operator, more};

pub struct MergeJoin<'a> {
    pairer: Pairer,
    pushed_is_buffered: bool,
    pushed_keys: Vec<SortKey>,
    pulled_keys: Vec<SortKey>,
    channel: Batches<'a>,
    /// What is left of the batch last pulled.
    pulled: Batch,
    /// The key whose pushed rows are going into `group`.
    open: Option<Key>,
    group: KeyGroup,
    groups: Vec<Group>,
    has_enough: bool,
}

/// One row's key.
struct Key(Batch, Vec<SortKey>);

impl Key {
    fn of_last_row(batch: &Batch, keys: &[SortKey]) -> Self {
        let columns = keys.iter().map(|key| key.column).collect_vec();
        let own = keys.iter().enumerate().map(|(column, key)| SortKey { column, order: key.order });
        Self(batch.project(&columns).slice(batch.rows() - 1..batch.rows()), own.collect())
    }

    /// Cuts off and returns the leading rows of `batch` that compare with this key as `wanted` says.
    fn split_off(&self, batch: &mut Batch, keys: &[SortKey], wanted: fn(Ordering) -> bool) -> Batch {
        let count = count_while(batch.rows(), |row| wanted(compare_rows(batch, row, keys, &self.0, 0, &self.1)));
        let leading = batch.slice(0..count);
        *batch = batch.slice(count..batch.rows());
        leading
    }
}

impl<'a> MergeJoin<'a> {
    pub fn new(
        spec: &JoinSpec,
        orders: &[Order],
        pushed_is_buffered: bool,
        channel: Batches<'a>,
        environment: &Environment,
        task: &Task,
    ) -> Result<Self> {
        let keys =
            |side: &Side| side.keys.iter().zip(orders).map(|(&column, &order)| SortKey { column, order }).collect();
        let (pushed, pulled) =
            if pushed_is_buffered { (&spec.buffered, &spec.streamed) } else { (&spec.streamed, &spec.buffered) };
        Ok(Self {
            pairer: Pairer::new(spec, environment, task)?,
            pushed_is_buffered,
            pushed_keys: keys(pushed),
            pulled_keys: keys(pulled),
            channel,
            pulled: Batch::nulls(&pulled.types, 0),
            open: None,
            group: KeyGroup::new(task),
            groups: vec![],
            has_enough: false,
        })
    }

    /// Makes sure that `pulled` has rows, unless the channel has ended.
    fn pull(&mut self) -> Result<bool> {
        while self.pulled.is_empty() {
            let Some(batch) = self.channel.next() else { return Ok(false) };
            self.pulled = batch?;
        }
        Ok(true)
    }

    fn join(&mut self, mut pushed: Batch, next: Next) -> Result<Flow> {
        loop {
            if let Some(key) = self.open.take() {
                let rows = key.split_off(&mut pushed, &self.pushed_keys, Ordering::is_eq);
                more!(self.add_to_group(rows, self.pushed_is_buffered, next));
                if pushed.is_empty() {
                    self.open = Some(key);
                    return Ok(Flow::More);
                }
                more!(self.close_group(&key, next));
            }
            let mut key = Key::of_last_row(&pushed, &self.pushed_keys);
            if self.pull()? {
                let pulled = Key::of_last_row(&self.pulled, &self.pulled_keys);
                if compare_rows(&pulled.0, 0, &pulled.1, &key.0, 0, &key.1).is_lt() {
                    key = pulled;
                }
            }
            let whole_pushed = key.split_off(&mut pushed, &self.pushed_keys, Ordering::is_lt);
            let whole_pulled = key.split_off(&mut self.pulled, &self.pulled_keys, Ordering::is_lt);
            more!(self.join_whole_keys(&whole_pushed, &whole_pulled, next));

            self.group.can_match = matchable(&key.0, &self.pairer.spec.null_safe).is_none();
            if !self.pushed_is_buffered {
                more!(self.pull_into_group(&key, next));
            }
            self.open = Some(key);
        }
    }

    fn add_to_group(&mut self, rows: Batch, is_buffered: bool, next: Next) -> Result<Flow> {
        match is_buffered {
            _ if rows.is_empty() => Ok(Flow::More),
            true => self.group.buffer(rows, &self.pairer, next),
            false => self.group.stream(rows, &mut self.pairer, next),
        }
    }

    fn pull_into_group(&mut self, key: &Key, next: Next) -> Result<Flow> {
        while self.pull()? {
            let rows = key.split_off(&mut self.pulled, &self.pulled_keys, Ordering::is_eq);
            more!(self.add_to_group(rows, !self.pushed_is_buffered, next));
            if !self.pulled.is_empty() {
                break;
            }
        }
        Ok(Flow::More)
    }

    fn close_group(&mut self, key: &Key, next: Next) -> Result<Flow> {
        if self.pushed_is_buffered {
            more!(self.pull_into_group(key, next));
        }
        self.group.close(&mut self.pairer, next)
    }

    fn join_whole_keys(&mut self, pushed: &Batch, pulled: &Batch, next: Next) -> Result<Flow> {
        let mut sides = [(pushed, &self.pushed_keys[..]), (pulled, &self.pulled_keys[..])];
        if !self.pushed_is_buffered {
            sides.reverse();
        }
        align(sides, &self.pairer.spec, &mut self.groups);
        self.pairer.join(sides.map(|(batch, _)| Rows(batch, None)), &self.groups, next)
    }

    fn finish_pulled(&mut self, next: Next) -> Result<Flow> {
        if let Some(key) = self.open.take() {
            more!(self.close_group(&key, next));
        }
        let side = usize::from(self.pushed_is_buffered);
        let is_kept = self.pairer.spec.alone()[side] == Alone::Unmatched;
        while is_kept && self.pull()? {
            let rest = std::mem::take(&mut self.pulled);
            more!(self.pairer.unmatched(side, &rest, next));
        }
        Ok(Flow::More)
    }
}

impl Operator for MergeJoin<'_> {
    fn push(&mut self, batch: Batch, next: Next) -> Result<Flow> {
        let flow = self.join(batch, next)?;
        self.has_enough = flow == Flow::Enough;
        Ok(flow)
    }

    fn finish(&mut self, next: Next) -> Result<()> {
        if self.has_enough { Ok(()) } else { self.finish_pulled(next).map(drop) }
    }
}

/// Lines up the keys of a buffered and a streamed batch.
fn align(sides: [(&Batch, &[SortKey]); 2], spec: &JoinSpec, groups: &mut Vec<Group>) {
    let keys = sides.map(|(batch, keys)| batch.project(&keys.iter().map(|key| key.column).collect_vec()));
    let starts = keys.each_ref().map(|keys| {
        let mut starts = Vec::with_capacity(keys.rows() + 1);
        starts.extend(group_starts(keys.columns(), keys.rows()).set_indices_u32().chain([keys.rows() as u32]));
        starts
    });
    let is_plain_integer =
        |keys: &Batch| matches!(keys.columns(), [key] if key.layout() == Layout::Int && key.null_count() == 0);
    let keeps_unmatched = spec.alone().map(|alone| alone == Alone::Unmatched);
    if keys.iter().all(is_plain_integer) && !sides[0].1[0].order.descending {
        let [buffered, streamed] = keys.each_ref().map(|keys| keys.column(0).ints().values());
        return walk(&starts, keeps_unmatched, groups, |i, j| buffered[i].cmp(&streamed[j]));
    }
    let comparator = Comparator::new(sides[0].0, sides[0].1, sides[1].0, sides[1].1);
    let matchable = matchable(&keys[0], &spec.null_safe);
    walk(&starts, keeps_unmatched, groups, |i, j| match comparator.compare(i, j) {
        Ordering::Equal if matchable.as_ref().is_some_and(|matchable| matchable.is_null(i)) => Ordering::Less,
        ordering => ordering,
    });
}

/// Merges two lists of groups. Which side is ahead is a coin toss for the processor, so the loop does not branch on it.
#[inline(always)]
fn walk(
    [buffered, streamed]: &[Vec<u32>; 2],
    keeps_unmatched: [bool; 2],
    groups: &mut Vec<Group>,
    compare: impl Fn(usize, usize) -> Ordering,
) {
    let (ends, mut count) = ([buffered.len() - 1, streamed.len() - 1], 0);
    groups.clear();
    groups.resize_with(ends[0] + ends[1] + 2, || Group { buffered: 0..0, streamed: 0..0 });
    let (mut i, mut j) = (0, 0);
    while i < ends[0] || j < ends[1] {
        let ordering = match (i < ends[0], j < ends[1]) {
            (true, true) => compare(buffered[i] as usize, streamed[j] as usize),
            (true, false) => Ordering::Less,
            (false, _) => Ordering::Greater,
        };
        let (next_i, next_j) = (i + usize::from(ordering.is_le()), j + usize::from(ordering.is_ge()));
        groups[count] = Group { buffered: buffered[i]..buffered[next_i], streamed: streamed[j]..streamed[next_j] };
        count += usize::from(ordering.is_eq() | keeps_unmatched[usize::from(ordering.is_gt())]);
        (i, j) = (next_i, next_j);
    }
    groups.truncate(count);
}
