//! Joins of tables that are bucketed on the key. Equal keys are already in matching buckets, so nothing is shuffled:
//! one map task joins each bucket, by merging if the buckets are sorted and with a hash table if not.

use itertools::Itertools;
use mr_core::Result;
use mr_core::settings::{AUTO_SORTED_MERGE, BUCKET_MAP_JOIN, SORTED_MERGE};

use super::Pending;
use crate::logical::join_keys::Condition;
use crate::logical::{LEFT, RIGHT};
use crate::physical::Physical;
use crate::physical::buckets::Layout;
use crate::physical::lower::Lowering;
use crate::physical::operator::{Distribution, Exchange, JoinMethod, Ordering, Purpose};

pub(super) enum Strategy {
    /// The condition has its keys in the order of the files.
    Merge(Box<Condition>, Layout),
    Hash {
        small: usize,
        tasks: u32,
    },
}

impl Pending<'_> {
    /// What the buckets of the two sides have in common, or why they do not qualify.
    pub(super) fn layout(&self) -> Result<Layout, String> {
        self.layout_of(LEFT, &self.condition)?.with(self.layout_of(RIGHT, &self.condition)?)
    }

    fn layout_of(&self, side: usize, condition: &Condition) -> Result<Layout, String> {
        Layout::of(self.sides[side].buckets.as_ref(), &condition.key_exprs(side), &self.names[side])
    }

    fn read_by_buckets(&mut self, side: usize, tasks: u32, order: Ordering) {
        let exchange = Exchange::new(Distribution::Buckets { tasks: tasks as usize }, order, Purpose::BucketJoin);
        self.sides[side].exchange(Exchange { notes: std::mem::take(&mut self.reasons), ..exchange });
    }
}

impl Lowering<'_> {
    pub(super) fn choose_bucket_join(&self, pending: &mut Pending) -> Option<Strategy> {
        let settings = self.context.settings;
        if !settings.get(&BUCKET_MAP_JOIN) && !settings.get(&SORTED_MERGE) {
            return None;
        }
        let why_not_merge = match self.choose_merge(pending) {
            Ok(strategy) => return Some(strategy),
            Err(why) => why,
        };
        let by_size = [RIGHT, LEFT].into_iter().sorted_by_key(|&side| pending.sides[side].input_bytes());
        let small = pending.open.hinted_sides().chain(by_size).find(|&side| pending.open.can_be_small(side));
        let (reason, strategy) = match (pending.layout(), small) {
            (Ok(layout), Some(small)) => {
                (format!("no sort-merge join: {why_not_merge}"), Some(Strategy::Hash { small, tasks: layout.count }))
            }
            (Ok(_), None) => (format!("no bucket join: {why_not_merge}, and neither side can be a hash table"), None),
            (Err(why), _) => (format!("no bucket join: {why}"), None),
        };
        // Whoever has not asked for a bucket join need not hear at every join that there is none.
        let has_asked = settings.is_set(&BUCKET_MAP_JOIN) || settings.is_set(&SORTED_MERGE);
        if has_asked || pending.open.joins_bucketed_tables() {
            pending.reasons.push(reason);
        }
        strategy
    }

    fn choose_merge(&self, pending: &Pending) -> Result<Strategy, String> {
        let settings = self.context.settings;
        if !settings.get(&SORTED_MERGE) {
            return Err("hive.optimize.bucketmapjoin.sortedmerge is false".into());
        }
        if pending.open.hinted_sides().next().is_none() && !settings.get(&AUTO_SORTED_MERGE) {
            return Err("there is no MAPJOIN hint, and hive.auto.convert.sortmerge.join is false".into());
        }
        if let Some(order) = &pending.sides[LEFT].merge_order
            && let (Some(earlier), Some(condition)) = (&order.bucketing, order.shared_with(&pending.condition))
        {
            let layout = earlier.clone().with(pending.layout_of(RIGHT, &condition)?)?;
            return layout.sorted.clone().map(|_| Strategy::Merge(condition.into(), layout));
        }
        let layout = pending.layout()?;
        let order = layout.sorted.clone()?.into_iter().map(|(key, _)| key).collect_vec();
        Ok(Strategy::Merge(pending.condition.permuted(&order).into(), layout.permuted(&order)))
    }

    pub(super) fn bucket_join(&mut self, mut pending: Pending, strategy: Strategy) -> Result<Physical> {
        match strategy {
            Strategy::Merge(condition, layout) => {
                self.merge_buckets(Pending { condition: *condition, ..pending }, layout)
            }
            Strategy::Hash { small, tasks } => {
                let keys = [LEFT, RIGHT].map(|side| self.compute_keys(&mut pending, side));
                [LEFT, RIGHT].into_iter().for_each(|side| pending.read_by_buckets(side, tasks, vec![]));
                Ok(pending.into_join(JoinMethod::BucketMap, small, keys))
            }
        }
    }

    fn merge_buckets(&mut self, mut pending: Pending, layout: Layout) -> Result<Physical> {
        let orders = layout.sorted.iter().flatten().map(|(_, order)| *order).collect_vec();
        let sorted = |keys: &[usize]| keys.iter().copied().zip(orders.clone()).collect();
        if !pending.sides[LEFT].has_exchange() {
            let keys = self.compute_keys(&mut pending, LEFT);
            pending.read_by_buckets(LEFT, layout.count, sorted(&keys));
            self.start_merging(&mut pending, &keys, orders.clone());
        }
        let keys = self.compute_keys(&mut pending, RIGHT);
        pending.read_by_buckets(RIGHT, layout.count, sorted(&keys));
        let (mut plan, _) = self.merge(pending, keys)?;
        plan.merge_order.iter_mut().for_each(|order| order.bucketing = Some(layout.clone()));
        Ok(plan)
    }
}
