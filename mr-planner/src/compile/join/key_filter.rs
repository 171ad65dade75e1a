//! `skep.join.filter.by.keys`: for an outer, semi or anti join whose preserved side is the small one.
//!
//! That side cannot be a map join's table. Its keys can still filter the other side's scan, after which the reduce-side
//! join has little to shuffle.

use mr_core::Result;
use mr_core::settings::FILTER_BY_KEYS;
use mr_relational::SmallTable;

use super::{LEFT, Pending, RIGHT};
use crate::compile::Compiler;
use crate::compile::fragment::Fragment;
use crate::explain::bytes;

/// Below this, the other side makes a quick hash table anyway.
const MIN_FILTERED_BYTES: u64 = 32_000_000;

/// The preserved side's rows in memory must be this many times smaller than the other side's files.
const MIN_RATIO: u64 = 8;

impl Compiler<'_> {
    /// Says whether it added the filter.
    pub(super) fn filter_by_keys(&mut self, pending: &mut Pending) -> Result<bool> {
        let Some(kept) =
            [LEFT, RIGHT].into_iter().find(|&side| !pending.can_be_small(side) && pending.can_be_small(1 - side))
        else {
            return Ok(false);
        };
        let (other, condition) = (1 - kept, &pending.condition);
        let other_keys: Option<Vec<_>> = condition.key_exprs(other).iter().map(|key| key.as_column()).collect();
        let (Some(other_keys), Some(other_bytes)) = (other_keys, pending.sides[other].bytes()) else {
            return Ok(false);
        };
        let positions = pending.sides[other].positions(&other_keys);
        let own = &pending.sides[kept];
        let may_be_small = own.reduce.is_some()
            || (own.bytes().is_none_or(|bytes| bytes <= other_bytes)
                && own
                    .maps
                    .iter()
                    .any(|map| !map.scan_terms.is_empty() || !map.scan_keys.is_empty() || map.bytes.is_none()));
        let is_worth_trying = self.settings.get(&FILTER_BY_KEYS)
            && self.options.allows_map_joins
            && other_bytes >= MIN_FILTERED_BYTES
            && may_be_small
            && pending.sides[other].maps.iter().all(|map| map.scanned(&positions).is_some());
        if !is_worth_trying {
            return Ok(false);
        }

        let mut own = std::mem::replace(&mut pending.sides[kept], Fragment::empty(vec![]));
        own.forget_join_keys(&self.columns);
        let keys = self.compute(&mut own, &condition.key_exprs(kept));
        let (columns, alias) = (own.columns.clone(), &pending.aliases[kept]);
        let dataset = self.load_small_table(own, alias)?;
        pending.sides[kept] = Fragment::reading_dataset(dataset, alias.clone(), columns);
        self.measure(&mut pending.sides[kept])?;
        let most = other_bytes / MIN_RATIO;
        match pending.sides[kept].bytes() {
            Some(size) if size <= most => {}
            Some(_) => return Ok(false),
            None => {
                pending
                    .reasons
                    .push(format!("if {alias} is at most {}, its keys filter the other side instead", bytes(most)));
                return Ok(false);
            }
        }

        let mut sides_keys = [&keys[..], &other_keys];
        sides_keys.rotate_left(kept);
        let columns = pending.sides.each_ref().map(|side| &side.columns[..]);
        let (spec, _) = self.join_spec(pending.join.kind, condition, columns, sides_keys, kept);
        let filtered = &mut pending.sides[other];
        for map in &mut filtered.maps {
            map.scan_keys.extend(map.scanned(&positions).map(|keys| (dataset, keys)));
            map.scan_lines.push(format!("filter by the keys of {alias}"));
        }
        filtered.small_tables.push((SmallTable { name: alias.clone(), dataset, spec, before_group_by: false }, None));
        Ok(true)
    }
}
