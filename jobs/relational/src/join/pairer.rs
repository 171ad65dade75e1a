//! From rows that share a key to a join's output: the ON condition, and the rows that come out alone.
//!
//! The condition is evaluated at most once for a pair, so one that draws random numbers neither loses a row nor
//! lets it out both paired and alone.

use std::sync::Arc;

use itertools::Itertools;
use mr_core::column::{BooleanBuffer, NO_ROW};
use mr_core::task::{Flow, Task};
use mr_core::{BATCH_ROWS, Batch, Result};
use mr_expr::{Environment, Expr, Predicate};

use super::candidates::Candidates;
use super::pairs::{Group, Pairs, Rows};
use super::range::{Indexer, RangeIndex};
use super::{Alone, JoinSpec};
use crate::operator::{Next, more, narrowed};
use crate::pace::copies_at_once;

/// For each side, which rows have matched. Empty for a side whose matches do not matter.
pub(super) type Flags<'a> = [&'a mut [bool]; 2];

pub(super) struct Pairer {
    pub spec: JoinSpec,
    /// The condition, and the columns that it reads.
    condition: Option<(Predicate, Vec<usize>)>,
    pub indexer: Option<Indexer>,
    /// Of the buffered rows, if they are the same in every call.
    pub index: Option<Arc<RangeIndex>>,
    pairs: Pairs,
    task: Task,
}

/// A whole table is too large to look through for each batch. Its rows repeat only as the streamed rows come, which
/// [`crate::pace::Paced`] sees to.
fn pairs_at_once(sides: [Rows; 2], groups: &[Group]) -> usize {
    let is_one_key = matches!(groups, [only] if only.buffered.len() == sides[0].len() && only.streamed.len() > 1);
    let repeated = sides.into_iter().filter(|side| is_one_key || side.len() <= 4 * BATCH_ROWS);
    repeated.map(|side| copies_at_once(side.0)).min().unwrap_or(BATCH_ROWS)
}

impl Alone {
    /// For rows that have not matched yet. Empty if their matches do not matter.
    pub(super) fn flags(self, rows: usize) -> Vec<bool> {
        vec![false; if self == Self::Never { 0 } else { rows }]
    }

    fn takes(self, matched: bool) -> bool {
        self == if matched { Self::Matched } else { Self::Unmatched }
    }
}

impl Pairer {
    pub fn new(spec: &JoinSpec, environment: &Environment, task: &Task) -> Result<Self> {
        let mut condition = None;
        if let Some((expr, columns)) = spec.condition.as_ref().map(narrowed) {
            condition = Some((Predicate::new(&expr, environment)?, columns));
        }
        let indexer = Indexer::new(spec, environment)?;
        Ok(Self { spec: spec.clone(), condition, indexer, index: None, pairs: Pairs::default(), task: task.clone() })
    }

    /// What a range index takes for each row, if the condition can use one.
    pub fn index_bytes_per_row(&self) -> usize {
        self.indexer.as_ref().map_or(0, Indexer::bytes_per_row)
    }

    /// Joins whole groups, and keeps their order in the output.
    pub fn join(&mut self, sides: [Rows; 2], groups: &[Group], next: Next) -> Result<Flow> {
        let (alone, has_condition) = (self.spec.alone(), self.condition.is_some());
        let is_flagged = |side: usize| has_condition && alone[side] != Alone::Never;
        let [mut buffered, mut streamed] =
            [0, 1].map(|side| vec![false; if is_flagged(side) { sides[side].len() } else { 0 }]);
        // With a condition, only trying the pairs tells which rows have a match, so all are proposed.
        let may_come_alone = |side: usize, has_others: bool| is_flagged(side) || alone[side].takes(has_others);
        let candidates = self.candidates(sides, groups)?;
        self.enumerate(sides, groups, &candidates, [&mut buffered, &mut streamed], next, |group, pairs| {
            if alone[0] != Alone::Never && may_come_alone(0, !group.streamed.is_empty()) {
                group.buffered.clone().for_each(|row| pairs.add(row, NO_ROW));
            }
            if alone[1] != Alone::Never && may_come_alone(1, !group.buffered.is_empty()) {
                group.streamed.clone().for_each(|row| pairs.add(NO_ROW, row));
            }
        })
    }

    /// Joins some of each key's rows. Emits no row alone, but flags those that match.
    pub fn join_parts(&mut self, sides: [Rows; 2], groups: &[Group], mut flags: Flags, next: Next) -> Result<Flow> {
        if self.condition.is_none() {
            for group in groups.iter().filter(|group| !group.buffered.is_empty() && !group.streamed.is_empty()) {
                for (flags, rows) in flags.iter_mut().zip([&group.buffered, &group.streamed]) {
                    // A group's rows match all at once, so a hot key's are flagged only the first time.
                    if flags.get(rows.start as usize) == Some(&false) {
                        flags[rows.start as usize..rows.end as usize].fill(true);
                    }
                }
            }
            if !self.spec.emits_pairs {
                return Ok(Flow::More);
            }
        }
        let candidates = self.candidates(sides, groups)?;
        self.enumerate(sides, groups, &candidates, flags, next, |_, _| {})
    }

    /// [`Self::alone`] for rows of which none has a match.
    pub fn unmatched(&self, side: usize, batch: &Batch, next: Next) -> Result<Flow> {
        self.alone(side, batch, &vec![false; batch.rows()], next)
    }

    /// Emits the rows of side 0 or 1 that come out alone, given flags that start with theirs.
    pub fn alone(&self, side: usize, batch: &Batch, matched: &[bool], next: Next) -> Result<Flow> {
        let [own, other] = [side, 1 - side].map(|side| [&self.spec.buffered, &self.spec.streamed][side]);
        if own.alone == Alone::Never {
            return Ok(Flow::More);
        }
        for (batch, matched) in batch.chunks(BATCH_ROWS).zip(matched.chunks(BATCH_ROWS)) {
            let rows = batch.filter(&matched[..batch.rows()].iter().map(|&matched| own.alone.takes(matched)).collect());
            let nulls = Batch::nulls(&other.types, rows.rows());
            let (first, second) = if side == 0 { (rows, nulls) } else { (nulls, rows) };
            more!(next(first.extended(second.into_columns()).project(&self.spec.output)));
        }
        Ok(Flow::More)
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

    fn candidates(&mut self, sides: [Rows; 2], groups: &[Group]) -> Result<Candidates> {
        let mut candidates = Candidates::all(self.spec.probing_side(), pairs_at_once(sides, groups));
        if let Some(indexer) = &mut self.indexer {
            candidates.narrow(indexer, self.index.clone(), sides, groups)?;
        }
        Ok(candidates)
    }

    /// Emits each group's matching pairs, and after them what `add_alone` proposes.
    fn enumerate(
        &mut self,
        sides: [Rows; 2],
        groups: &[Group],
        candidates: &Candidates,
        mut flags: Flags,
        next: Next,
        add_alone: impl Fn(&Group, &mut Pairs),
    ) -> Result<Flow> {
        let (emits_pairs, mut pairs) = (self.spec.emits_pairs, std::mem::take(&mut self.pairs));
        if !emits_pairs && self.condition.is_some() {
            self.mark(sides, groups, candidates, &mut pairs, flags[self.spec.probing_side()])?;
        }
        let mut drain = |pairs: &mut Pairs| {
            self.apply_condition(sides, pairs, &mut flags)?;
            let batch = self.gather(sides, pairs, &self.spec.output)?;
            pairs.clear();
            next(batch)
        };
        for group in groups {
            if emits_pairs {
                more!(candidates.add(group, &mut pairs, &mut drain));
            }
            add_alone(group, &mut pairs);
        }
        let flow = drain(&mut pairs);
        self.pairs = pairs;
        flow
    }

    /// Flags the rows of a semi or anti join that have a match.
    fn mark(
        &mut self,
        sides: [Rows; 2],
        groups: &[Group],
        candidates: &Candidates,
        pairs: &mut Pairs,
        matched: &mut [bool],
    ) -> Result<()> {
        let (side, can_fail) = (self.spec.probing_side(), self.spec.condition.as_ref().is_some_and(Expr::can_fail));
        let mut try_pairs = |pairs: &mut Pairs, matched: &mut [bool]| {
            let mut flags: Flags = [&mut [], &mut []];
            flags[side] = matched;
            self.apply_condition(sides, pairs, &mut flags).map(|()| pairs.clear())
        };
        if !can_fail {
            return candidates.find_any(groups, pairs, matched, try_pairs);
        }
        // If this stopped at the first match, the order of the rows would decide whether the query fails.
        for group in groups {
            candidates.add(group, pairs, &mut |pairs| try_pairs(pairs, matched).map(|()| Flow::More))?;
        }
        try_pairs(pairs, matched)
    }

    /// Keeps the pairs that meet the condition, and flags their rows. A row that is proposed alone comes after all its
    /// pairs, so its flag tells whether it stays.
    fn apply_condition(&mut self, sides: [Rows; 2], pairs: &mut Pairs, flags: &mut Flags) -> Result<()> {
        // Two batches make millions of pairs, and one key far more, with no row read or emitted meanwhile.
        self.task.check_cancelled()?;
        let Some((_, columns)) = &self.condition else { return Ok(()) };
        let both = pairs.buffered.iter().copied().zip(pairs.streamed.iter().copied());
        let (buffered, streamed) = both.filter(|&(first, second)| first != NO_ROW && second != NO_ROW).unzip();
        let tried = self.gather(sides, &Pairs { buffered, streamed }, columns)?;
        #[cfg(test)]
        super::tests::count_work(tried.rows());
        let passed = match &mut self.condition {
            Some((predicate, _)) if !tried.is_empty() => predicate.select(&tried)?,
            _ => BooleanBuffer::new_unset(0),
        };
        let (alone, mut passed, mut kept) = (self.spec.alone(), passed.iter(), 0);
        for at in 0..pairs.len() {
            let rows = [pairs.buffered[at], pairs.streamed[at]];
            [pairs.buffered[kept], pairs.streamed[kept]] = rows;
            kept += usize::from(match rows {
                [row, NO_ROW] => alone[0].takes(flags[0][row as usize]),
                [NO_ROW, row] => alone[1].takes(flags[1][row as usize]),
                _ => {
                    let is_match = passed.next() == Some(true);
                    let own = flags.iter_mut().zip(rows).filter_map(|(flags, row)| flags.get_mut(row as usize));
                    own.for_each(|flag| *flag |= is_match);
                    is_match
                }
            });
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
