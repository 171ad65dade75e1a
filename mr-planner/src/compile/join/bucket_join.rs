//! Joins of tables that are bucketed on the key. Equal keys are already in matching buckets, so nothing is shuffled:
//! one map task joins each bucket, by merging if the buckets are sorted and with a hash table if not.

use itertools::Itertools;
use mr_core::job::Exchange;
use mr_core::key::Order;
use mr_core::settings::{AUTO_SORTED_MERGE, BUCKET_MAP_JOIN, BucketingVersion, IGNORE_MAP_JOIN_HINT, SORTED_MERGE};
use mr_core::{DataType, Result};
use mr_relational::Step;

use super::condition::Condition;
use super::merge::Merged;
use super::{LEFT, Pending, RIGHT};
use crate::compile::Compiler;
use crate::compile::buckets::has_exact_hash;
use crate::compile::fragment::Fragment;
use crate::explain::counted;

/// How buckets relate to a join's keys, which it names by their places in the condition.
#[derive(Clone)]
pub(super) struct Layout {
    count: u32,
    version: BucketingVersion,
    hashed: Vec<(usize, DataType)>,
    /// The keys in the order that the files are sorted by, or why they are not.
    pub sorted: Result<Vec<(usize, Order)>, String>,
}

pub(super) enum Strategy {
    /// The condition has its keys in the order of the files.
    Merge(Condition, Layout),
    Hash {
        small: usize,
        tasks: u32,
    },
}

impl Layout {
    /// What the join's two sides have in common, or why they do not qualify.
    pub fn of(pending: &Pending) -> Result<Self, String> {
        let [left, right] = [LEFT, RIGHT].map(|side| Self::of_side(pending, &pending.condition, side));
        left?.with(right?)
    }

    fn of_side(pending: &Pending, condition: &Condition, side: usize) -> Result<Self, String> {
        let fragment = &pending.sides[side];
        let is_plain =
            fragment.reduce.is_none() && matches!(fragment.maps.as_slice(), [map] if map.steps.only_select());
        let buckets = fragment.buckets.as_ref().filter(|_| is_plain);
        let buckets = buckets.ok_or_else(|| format!("{} is not a bucketed table", pending.aliases[side]))?;
        let table = &buckets.table;
        if let Some(doubt) = &buckets.doubt {
            return Err(doubt.clone());
        }
        let keys = condition.key_exprs(side);
        let key_of = |column: Option<usize>| keys.iter().position(|key| column.is_some() && key.as_column() == column);
        let hashed = buckets.columns.iter().map(|&column| key_of(column).map(|key| (key, keys[key].data_type.clone())));
        let hashed: Vec<_> =
            hashed.collect::<Option<_>>().ok_or_else(|| format!("{table} is not bucketed on the join key"))?;
        if let Some((_, data_type)) = hashed.iter().find(|(_, data_type)| !has_exact_hash(data_type)) {
            return Err(format!("equal values of type {data_type} may be in different buckets of {table}"));
        }
        let sorted =
            buckets.sorted_by.iter().map_while(|&(column, order)| Some((key_of(column)?, order))).collect_vec();
        let covers_keys = sorted.len() == keys.len() && sorted.iter().map(|(key, _)| key).all_unique();
        let sorted = covers_keys.then_some(sorted).ok_or_else(|| format!("{table} is not sorted on the join key"));
        Ok(Self { count: buckets.count, version: buckets.version, hashed, sorted })
    }

    fn with(self, other: Self) -> Result<Self, String> {
        let (fewer, more) = (self.count.min(other.count), self.count.max(other.count));
        if !more.is_multiple_of(fewer) {
            return Err(format!("{more} buckets are not a multiple of {fewer}"));
        }
        if self.version != other.version {
            return Err("the tables have different values of bucketing_version".into());
        }
        if self.hashed != other.hashed {
            return Err("the tables are bucketed on different keys, or on keys of different types".into());
        }
        let agree =
            |own: Vec<_>| (own == other.sorted?).then_some(own).ok_or("the tables are sorted differently".into());
        Ok(Self { count: fewer, sorted: self.sorted.and_then(agree), ..self })
    }

    /// The same layout, for a condition whose keys have been put in `order`.
    fn permuted(mut self, order: &[usize]) -> Self {
        let moved = |key: &mut usize| *key = order.iter().position(|old| old == key).expect("a permutation");
        self.hashed.iter_mut().for_each(|(key, _)| moved(key));
        self.sorted.iter_mut().flatten().for_each(|(key, _)| moved(key));
        self
    }
}

impl Compiler<'_> {
    pub(super) fn choose_bucket_join(&self, pending: &mut Pending) -> Option<Strategy> {
        if !self.options.allows_map_joins || !(self.settings.get(&BUCKET_MAP_JOIN) || self.settings.get(&SORTED_MERGE))
        {
            return None;
        }
        let why_not_merge = match self.choose_merge(pending) {
            Ok(strategy) => return Some(strategy),
            Err(why) => why,
        };
        let small = self.hinted_side(pending).or(pending.smallest_side().map(|(_, side)| side));
        let (reason, strategy) = match (Layout::of(pending), small) {
            (Ok(layout), Some(small)) => {
                (format!("no sort-merge join: {why_not_merge}"), Some(Strategy::Hash { small, tasks: layout.count }))
            }
            (Ok(_), None) => (format!("no bucket join: {why_not_merge}, and neither side can be a hash table"), None),
            (Err(why), _) => (format!("no bucket join: {why}"), None),
        };
        pending.reasons.push(reason);
        strategy
    }

    fn choose_merge(&self, pending: &Pending) -> Result<Strategy, String> {
        let is_hinted =
            pending.join.sides.iter().any(|side| side.map_join_hint) && !self.settings.get(&IGNORE_MAP_JOIN_HINT);
        if !self.settings.get(&SORTED_MERGE) {
            return Err("hive.optimize.bucketmapjoin.sortedmerge is false".into());
        }
        if !is_hinted && !self.settings.get(&AUTO_SORTED_MERGE) {
            return Err("there is no MAPJOIN hint, and hive.auto.convert.sortmerge.join is false".into());
        }
        if let Some(keys) = &pending.sides[LEFT].join_keys
            && let (Some(earlier), Some(condition)) = (&keys.bucketing, keys.shared_with(&pending.condition))
        {
            let layout = earlier.clone().with(Layout::of_side(pending, &condition, RIGHT)?)?;
            return layout.sorted.clone().map(|_| Strategy::Merge(condition, layout));
        }
        let layout = Layout::of(pending)?;
        let order = layout.sorted.clone()?.into_iter().map(|(key, _)| key).collect_vec();
        Ok(Strategy::Merge(pending.condition.permuted(&order), layout.permuted(&order)))
    }

    pub(super) fn bucket_join(&mut self, pending: Pending, strategy: Strategy) -> Result<Fragment> {
        match strategy {
            Strategy::Merge(condition, layout) => self.merge_buckets(pending, &condition, layout),
            Strategy::Hash { small, tasks } => Ok(self.hash_buckets(pending, small, tasks)),
        }
    }

    fn merge_buckets(&mut self, pending: Pending, condition: &Condition, layout: Layout) -> Result<Fragment> {
        let Pending { join, sides: [mut fragment, mut right], aliases, .. } = pending;
        let orders = layout.sorted.iter().flatten().map(|(_, order)| *order).collect_vec();
        let mut keys_of = |fragment: &mut Fragment, side: usize| {
            let keys = self.compute(fragment, &condition.key_exprs(side));
            let order = fragment.sort_keys(&keys.iter().copied().zip(orders.clone()).collect_vec());
            (keys, order)
        };
        let (right_keys, right_order) = keys_of(&mut right, RIGHT);
        if fragment.reduce.is_none() {
            let (keys, order) = keys_of(&mut fragment, LEFT);
            fragment.start_reduce_side(Exchange::Buckets { tasks: 0, orders: vec![order] }, String::new());
            self.start_merging(&mut fragment, &keys, condition, orders);
        }
        if let Some(reduce) = &mut fragment.reduce
            && let Exchange::Buckets { tasks, orders } = &mut reduce.exchange
        {
            *tasks = layout.count as usize;
            orders.push(right_order);
            reduce.explanation.title = format!("No shuffle: {} merge the sorted buckets", counted(*tasks, "map task"));
        }
        let channel = fragment.maps.len();
        self.merge(
            &mut fragment,
            join,
            condition,
            Merged { channel, columns: &right.columns, keys: &right_keys, aliases: &aliases },
        )?;
        fragment.join_keys.iter_mut().for_each(|keys| keys.bucketing = Some(layout.clone()));
        fragment.absorb(right, channel);
        fragment.purposes.push("sort-merge bucket join");
        Ok(fragment)
    }

    fn hash_buckets(&mut self, pending: Pending, small: usize, tasks: u32) -> Fragment {
        let Pending { join, condition, mut sides, aliases, reasons } = pending;
        let keys = [LEFT, RIGHT].map(|side| self.compute(&mut sides[side], &condition.key_exprs(side)));
        let columns = sides.each_ref().map(|side| &side.columns[..]);
        let (spec, output) = self.join_spec(join.kind, &condition, columns, [&keys[LEFT], &keys[RIGHT]], small);

        sides.swap(small, RIGHT);
        let [mut big, held] = sides;
        let title = format!("No shuffle: {} join the buckets", counted(tasks as usize, "map task"));
        big.start_reduce_side(Exchange::Buckets { tasks: tasks as usize, orders: vec![vec![]; 2] }, title);
        reasons.into_iter().for_each(|reason| big.note(reason));
        big.absorb(held, 1);
        let line = format!("{}: one bucket of {} in a hash table", self.show_join(join), aliases[small]);
        big.push(Step::BucketMapJoin { spec, channel: 1 }, line);
        big.columns = output;
        big.purposes.push("bucket map join");
        big
    }
}
