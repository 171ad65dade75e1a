//! `skep.join.filter.by.keys`: a side of a join that turns out small lends its keys to the other side's scan.
//!
//! A map join does that by itself. This is for two cases that it does not cover:
//!
//! - The small side is one that an outer, semi or anti join preserves, so it cannot be the hash table. After the filter,
//!   the reduce-side join has little to shuffle.
//! - The other side is a GROUP BY on the join's keys, as a correlated subquery is. Only the wanted groups are computed.

use itertools::Itertools;
use mr_core::Result;
use mr_core::settings::{FILTER_BY_KEYS, NO_CONDITIONAL_TASK_SIZE};
use mr_relational::SmallTable;

use super::condition::Condition;
use super::{LEFT, Pending, RIGHT};
use crate::compile::Compiler;
use crate::compile::fragment::Fragment;
use crate::explain::bytes;

/// The lending side's rows in memory must be this many times smaller than the other side's files, or tiny.
const MIN_RATIO: u64 = 8;
const TINY_BYTES: u64 = 1_000_000;

/// A filter that is worth trying.
struct KeyFilter {
    lender: usize,
    /// The keys that reach the other side's scans.
    condition: Condition,
    /// For each of those keys, its position in each scan.
    scanned: Vec<Vec<usize>>,
    /// The size up to which the lender counts as small.
    most_bytes: u64,
}

impl Compiler<'_> {
    /// Says whether that leaves a reduce-side join as the best.
    pub(super) fn filter_by_keys(&mut self, pending: &mut Pending) -> Result<bool> {
        let Some(filter) = [LEFT, RIGHT].into_iter().find_map(|lender| self.key_filter(pending, lender)) else {
            return Ok(false);
        };
        let KeyFilter { lender, condition, scanned, most_bytes } = filter;
        let (other, alias) = (1 - lender, &pending.aliases[lender]);

        let mut own = std::mem::replace(&mut pending.sides[lender], Fragment::empty(vec![]));
        own.forget_join_keys(&self.columns);
        let keys = self.compute(&mut own, &condition.key_exprs(lender));
        let columns = own.columns.clone();
        let dataset = self.load_small_table(own, alias)?;
        pending.sides[lender] = Fragment::reading_dataset(dataset, alias.clone(), columns);
        self.measure(&mut pending.sides[lender])?;
        let Some(size) = pending.sides[lender].bytes() else {
            pending
                .reasons
                .push(format!("if {alias} is at most {}, its keys filter the other side", bytes(most_bytes)));
            return Ok(false);
        };
        if size > most_bytes {
            return Ok(false);
        }

        let other_keys = condition.key_exprs(other).iter().filter_map(|key| key.as_column()).collect_vec();
        let mut sides_keys = [&keys[..], &other_keys];
        sides_keys.rotate_left(lender);
        let columns = pending.sides.each_ref().map(|side| &side.columns[..]);
        let (mut spec, _) = self.join_spec(pending.join.kind, &condition, columns, sides_keys, lender);
        spec.output.clear();
        let mut filtered = std::mem::replace(&mut pending.sides[other], Fragment::empty(vec![]));
        for (at, map) in filtered.maps.iter_mut().enumerate() {
            map.scan_keys.push((dataset, scanned.iter().map(|positions| positions[at]).collect()));
            map.scan_lines.push(format!("filter by the keys of {alias}"));
        }
        filtered.small_tables.push((SmallTable { name: alias.clone(), dataset, spec, before_group_by: false }, None));
        let is_grouped = filtered.reduce.is_some();
        self.lasting.extend(is_grouped.then_some(dataset));
        pending.sides[other] = self.before_shuffle(filtered)?;
        Ok(!is_grouped)
    }

    fn key_filter(&self, pending: &Pending, lender: usize) -> Option<KeyFilter> {
        let (own, other) = (&pending.sides[lender], &pending.sides[1 - lender]);
        let is_allowed = self.settings.get(&FILTER_BY_KEYS) && pending.can_be_small(1 - lender);
        let is_needed = !pending.can_be_small(lender) || other.reduce.is_some();
        // Below this, the other side is quick anyway.
        let least = self.settings.get(&NO_CONDITIONAL_TASK_SIZE).0;
        let other_bytes = other.input_bytes().filter(|&bytes| is_allowed && is_needed && bytes >= least)?;
        let is_filtered =
            own.maps.iter().any(|map| !map.scan_terms.is_empty() || !map.scan_keys.is_empty() || map.bytes.is_none());
        let may_be_small = own.reduce.is_some() || (is_filtered && own.bytes().is_none_or(|own| own <= other_bytes));

        let scanned = |(at, key): (usize, &super::condition::Key)| {
            let column = key.sides[1 - lender].as_column().filter(|_| key.sides[lender].is_deterministic())?;
            Some((at, other.scanned(other.positions(&[column])[0])?))
        };
        let (keys, scanned): (Vec<_>, _) = pending.condition.keys.iter().enumerate().filter_map(scanned).unzip();
        let condition = Condition { rest: vec![], ..pending.condition.permuted(&keys) };
        let most_bytes = TINY_BYTES.max(other_bytes / MIN_RATIO);
        (may_be_small && !keys.is_empty()).then_some(KeyFilter { lender, condition, scanned, most_bytes })
    }
}
