//! The map join: a small side is loaded into a hash table, and the other side's tasks look their rows up in it.

use mr_core::Result;
use mr_core::settings::{
    AUTO_CONVERT_JOIN, IGNORE_MAP_JOIN_HINT, NO_CONDITIONAL_TASK, NO_CONDITIONAL_TASK_SIZE, SMALL_TABLE_SIZE,
};
use mr_relational::join::Alone;
use mr_relational::{SmallTable, Step};

use super::{LEFT, Pending, RIGHT};
use crate::compile::Compiler;
use crate::compile::fragment::Fragment;
use crate::explain::bytes;

pub(super) struct SmallSide {
    side: usize,
    why: String,
    /// Its size, if it was chosen for that.
    bytes: Option<u64>,
}

impl Pending<'_> {
    /// A task cannot tell that a row of the small side has no match in any other task.
    pub(super) fn can_be_small(&self, side: usize) -> bool {
        self.join.kind.alone()[side] == Alone::Never
    }

    /// The smaller of the sides that can be small and whose size is known.
    pub(super) fn smallest_side(&self) -> Option<(u64, usize)> {
        let sized = |side: usize| Some((self.sides[side].bytes().filter(|_| self.can_be_small(side))?, side));
        [RIGHT, LEFT].into_iter().filter_map(sized).min_by_key(|(bytes, _)| *bytes)
    }
}

impl Compiler<'_> {
    /// The side that a MAPJOIN hint names, if the hint can be obeyed.
    pub(super) fn hinted_side(&self, pending: &Pending) -> Option<usize> {
        let is_hinted = |&side: &usize| pending.join.sides[side].map_join_hint && pending.can_be_small(side);
        [RIGHT, LEFT].into_iter().find(is_hinted).filter(|_| !self.settings.get(&IGNORE_MAP_JOIN_HINT))
    }

    pub(super) fn choose_small_side<'p>(
        &mut self,
        mut pending: Pending<'p>,
        single_row: Option<usize>,
    ) -> Result<(Pending<'p>, Option<SmallSide>)> {
        let chosen = |side, why: &str| Some(SmallSide { side, why: why.into(), bytes: None });
        if !self.options.allows_map_joins {
            pending.reasons.push("no map join: its table did not fit in memory".into());
            return Ok((pending, None));
        }
        if let Some(side) = self.hinted_side(&pending) {
            return Ok((pending, chosen(side, "MAPJOIN hint")));
        }
        if let Some(side) = [LEFT, RIGHT].into_iter().find(|&side| pending.join.sides[side].map_join_hint)
            && !self.settings.get(&IGNORE_MAP_JOIN_HINT)
        {
            let why =
                format!("the MAPJOIN hint is not obeyed: the join preserves the rows of {}", pending.aliases[side]);
            self.warnings.push(why.clone());
            pending.reasons.push(why);
        }
        if let Some(side) = single_row.filter(|&side| pending.can_be_small(side)) {
            return Ok((pending, chosen(side, "it has one row")));
        }
        if !self.settings.get(&AUTO_CONVERT_JOIN) {
            pending.reasons.push("no map join: hive.auto.convert.join is false".into());
            return Ok((pending, None));
        }
        if self.filter_by_keys(&mut pending)? {
            return Ok((pending, None));
        }
        self.choose_by_size(pending)
    }

    fn choose_by_size<'p>(&mut self, mut pending: Pending<'p>) -> Result<(Pending<'p>, Option<SmallSide>)> {
        let limit = self.settings.get(&SMALL_TABLE_SIZE).0.max(self.unconditional_size().unwrap_or(0));
        // A very small side settles it. Otherwise an earlier job's output may be the smaller one, and is measured.
        let very_small = limit.min(self.settings.get(&NO_CONDITIONAL_TASK_SIZE).0);
        let is_settled = pending.smallest_side().is_some_and(|(bytes, _)| bytes <= very_small);
        if !is_settled && pending.in_shared_shuffle().is_none() {
            for side in [LEFT, RIGHT].into_iter().filter(|&side| pending.join.kind.alone()[side] == Alone::Never) {
                let fragment = std::mem::replace(&mut pending.sides[side], Fragment::empty(vec![]));
                pending.sides[side] = self.before_shuffle(fragment)?;
                self.measure(&mut pending.sides[side])?;
            }
        }

        let is_unknown = |&side: &usize| pending.can_be_small(side) && pending.sides[side].bytes().is_none();
        let reason = match (pending.smallest_side(), [RIGHT, LEFT].into_iter().find(is_unknown)) {
            (Some((size, side)), _) if size <= limit => {
                let why = format!("{} is at most {}", bytes(size), bytes(limit));
                return Ok((pending, Some(SmallSide { side, why, bytes: Some(size) })));
            }
            (_, Some(side)) if pending.in_shared_shuffle().is_none() && self.shared.is_none() => {
                format!("becomes a map join at run time if {} is at most {}", pending.aliases[side], bytes(limit))
            }
            (Some((size, side)), _) => format!(
                "no map join: {} has {}, and hive.mapjoin.smalltable.filesize is {}",
                pending.aliases[side],
                bytes(size),
                bytes(limit)
            ),
            (None, Some(side)) => format!("no map join: the size of {} is not known", pending.aliases[side]),
            (None, None) => "no map join: a full outer join preserves both sides".into(),
        };
        pending.reasons.push(reason);
        Ok((pending, None))
    }

    /// `hive.auto.convert.join.noconditionaltask.size`, if the user has set it.
    fn unconditional_size(&self) -> Option<u64> {
        let is_set = self.settings.changed().any(|(name, _)| name == NO_CONDITIONAL_TASK_SIZE.declaration.name);
        (is_set && self.settings.get(&NO_CONDITIONAL_TASK)).then(|| self.settings.get(&NO_CONDITIONAL_TASK_SIZE).0)
    }

    /// Whether an automatic map join of this size may be in one job with those that `fragment` has.
    fn may_share_job(&self, fragment: &Fragment, size: u64) -> bool {
        let earlier: Vec<_> = fragment.small_tables.iter().filter_map(|(_, bytes)| *bytes).collect();
        let fits = self.unconditional_size().is_none_or(|limit| earlier.iter().sum::<u64>() + size <= limit);
        earlier.is_empty() || (self.settings.get(&NO_CONDITIONAL_TASK) && fits)
    }

    pub(super) fn map_join(&mut self, pending: Pending, chosen: SmallSide) -> Result<Fragment> {
        let Pending { join, condition, sides: [left, right], aliases, reasons } = pending;
        let (side, alias) = (chosen.side, &aliases[chosen.side]);
        let (mut small, mut big) = if side == LEFT { (left, right) } else { (right, left) };
        if chosen.bytes.is_some_and(|size| !self.may_share_job(&big, size)) {
            big = self.continue_in_new_job(big)?;
        }
        small.forget_join_keys(&self.columns);
        let small_keys = self.compute(&mut small, &condition.key_exprs(side));
        let big_keys = self.compute(&mut big, &condition.key_exprs(1 - side));

        let (mut columns, mut keys) = ([&small.columns[..], &big.columns], [&small_keys[..], &big_keys]);
        if side == RIGHT {
            columns.reverse();
            keys.reverse();
        }
        let (spec, output) = self.join_spec(join.kind, &condition, columns, keys, side);
        let dataset = self.load_small_table(small, alias)?;
        if spec.streamed.alone != Alone::Unmatched && big.reduce.is_none() {
            for map in &mut big.maps {
                map.scan_keys.extend(map.scanned(&spec.streamed.keys).map(|keys| (dataset, keys)));
            }
        }

        let table = SmallTable { name: alias.clone(), dataset, spec: spec.clone(), before_group_by: false };
        let why = reasons.into_iter().chain([chosen.why]).collect::<Vec<_>>().join("; ");
        let line = format!("map join, {}: {alias} in a hash table ({why})", self.show_join(join));
        big.push(Step::MapJoin { spec, table: dataset }, line);
        big.small_tables.push((table, chosen.bytes));
        big.columns = output;
        big.purposes.push("map join");
        Ok(big)
    }
}
