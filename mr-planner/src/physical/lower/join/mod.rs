//! Joins, by the first of these that applies:
//!
//! 1. A bucket join, if the settings ask for one and the tables qualify.
//! 2. A map join, by hint or because a side has one row.
//! 3. What the chooser says: a map join, or one in the reducers. A merge join there stays in the job of the join below
//!    if that shuffles by the same key.

mod bucket_join;
mod map_join;
mod merge;
mod reduce_join;

use mr_core::Result;

use super::Lowering;
use crate::chain::JoinNumber;
use crate::estimate::Estimated;
use crate::explain::rows;
use crate::logical::join_keys::Condition;
use crate::logical::{ColumnId, LEFT, RIGHT};
use crate::physical::chooser::Choice;
use crate::physical::operator::{Join, JoinMethod, Operator};
use crate::physical::{OpenJoin, Physical};

/// A join whose two sides are lowered.
struct Pending<'a> {
    open: OpenJoin<'a>,
    number: JoinNumber,
    condition: Condition,
    sides: [Physical; 2],
    names: [String; 2],
    /// Why faster methods were passed over, for EXPLAIN.
    reasons: Vec<String>,
}

impl Lowering<'_> {
    pub(super) fn join(&mut self, plan: &Estimated) -> Result<Physical> {
        let (open, number) = (OpenJoin::new(plan, self.context), JoinNumber(self.joins));
        self.joins += 1;
        let sides = [self.plan(&plan.inputs[LEFT])?, self.plan(&plan.inputs[RIGHT])?];
        let condition = Condition::new(&open.join.on, &sides[LEFT].columns, &sides[RIGHT].columns);
        let mut pending = Pending { names: open.names(), open, number, condition, sides, reasons: vec![] };
        if let Some(avoided) = pending.open.join.sides[RIGHT].avoided_rows {
            let name = &pending.names[RIGHT];
            pending
                .reasons
                .push(format!("{name} is joined later than written, where it would make about {}", rows(avoided)));
        }

        let choice = if self.refused.contains(&number) {
            self.context.chooser.fall_back(&pending.open)
        } else if let Some(strategy) = self.choose_bucket_join(&mut pending) {
            return self.bucket_join(pending, strategy);
        } else {
            self.warn_of_unmet_hint(&mut pending);
            pending.open.forced_choice().map_or_else(|| self.context.chooser.choose(&pending.open), Ok)?
        };
        match choice {
            Choice::Map { small, why, bytes } => Ok(self.map_join(pending, small, why, bytes)),
            Choice::Partitioned { build, why } => self.partitioned_join(pending.because(why), build),
            Choice::Merge { why } => self.merge_join(pending.because(why)),
        }
    }

    fn warn_of_unmet_hint(&mut self, pending: &mut Pending) {
        if let Some(side) = pending.open.hinted_sides().last()
            && !pending.open.hinted_sides().any(|side| pending.open.can_be_small(side))
        {
            let why = format!("the MAPJOIN hint is not obeyed: the join preserves the rows of {}", pending.names[side]);
            self.warnings.push(why.clone());
            pending.reasons.push(why);
        }
    }

    fn compute_keys(&mut self, pending: &mut Pending, side: usize) -> Vec<ColumnId> {
        self.compute(&mut pending.sides[side], &pending.condition.key_exprs(side))
    }
}

impl Pending<'_> {
    fn because(mut self, why: String) -> Self {
        self.reasons.push(why);
        self
    }

    fn into_join(self, method: JoinMethod, held: usize, keys: [Vec<ColumnId>; 2]) -> Physical {
        let Self { open: OpenJoin { join, .. }, number, condition, sides, names, .. } = self;
        let shown = &sides[..if join.kind.shows_right() { 2 } else { 1 }];
        let columns = shown.iter().flat_map(|side| side.columns.iter().copied()).collect();
        let (kind, null_safe, on) = (join.kind, condition.null_safe(), join.on.clone());
        let join = Join { number, kind, method, held, keys, null_safe, rest: condition.rest, on, names };
        Physical::new(Operator::Join(join.into()), sides.into(), columns)
    }
}
