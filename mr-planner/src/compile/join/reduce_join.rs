//! The reduce-side join: each table is a channel of one shuffle by the key.

use itertools::Itertools;
use mr_core::Result;
use mr_core::job::{Channel, Exchange, Partitioning, Shuffle};
use mr_core::key::Order;
use mr_core::settings::{SKEW_JOIN, SKEW_JOIN_KEY_ROWS, SKIP_NULL_KEYS};
use mr_expr::Expr;
use mr_relational::join::Alone;

use super::bucket_join::Layout;
use super::condition::{Condition, without_widening};
use super::merge::Merged;
use super::{LEFT, Pending, RIGHT};
use crate::chain::{Finding, JoinedTable};
use crate::compile::Compiler;
use crate::compile::fragment::Fragment;
use crate::compile::order::ascending;
use crate::plan::{ColumnId, Join};

const SKEW_NOTE: &str = "skew join: ";

impl Pending<'_> {
    /// The condition with its keys in the order of the left side's shuffle, if this join can share that shuffle.
    pub(super) fn in_shared_shuffle(&self) -> Option<Condition> {
        let keys = self.sides[LEFT].join_keys.as_ref().filter(|keys| keys.bucketing.is_none())?;
        keys.shared_with(&self.condition)
    }
}

impl Compiler<'_> {
    pub(super) fn reduce_join(&mut self, pending: Pending) -> Result<Fragment> {
        let (shared, layout) = (pending.in_shared_shuffle(), Layout::of(&pending).ok());
        let Pending { join, condition, sides: [mut fragment, right], aliases, reasons } = pending;
        let condition = match shared {
            Some(shared) => shared,
            None => {
                let (left, keys, channel, table) = self.join_channel(fragment, join, &condition, LEFT, &aliases)?;
                let reducers = keys.is_empty().then_some(1);
                let how = if keys.is_empty() { "to one reducer".into() } else { format!("by {}", self.names(&keys)) };
                fragment = left;
                fragment.start_reduce_side(
                    Exchange::Shuffle(Shuffle { channels: vec![channel], reducers }),
                    format!("Shuffle {how}"),
                );
                self.start_merging(&mut fragment, &keys, &condition, vec![Order::ASCENDING; keys.len()]);
                let has_sorted_buckets = layout.as_ref().is_some_and(|layout| layout.sorted.is_ok());
                fragment.findings.push(Finding::ReduceJoin {
                    tables: vec![table],
                    has_buckets: layout.is_some(),
                    has_sorted_buckets,
                });
                condition
            }
        };

        let (right, keys, channel, table) = self.join_channel(right, join, &condition, RIGHT, &aliases)?;
        let channels = &mut fragment.shuffle_mut().expect("the join has a shuffle").channels;
        channels.push(channel);
        let merged = Merged { channel: channels.len() - 1, columns: &right.columns, keys: &keys, aliases: &aliases };
        let channel = merged.channel;
        let is_streamed = self.merge(&mut fragment, join, &condition, merged)?;
        fragment.absorb(right, channel);
        fragment.purposes.push("join");
        reasons.into_iter().for_each(|reason| fragment.note(reason));
        self.record_table(&mut fragment, JoinedTable { is_streamed, ..table });
        Ok(fragment)
    }

    /// Gets one side ready for the shuffle. Returns it with its keys, its channel, and what advice should know.
    fn join_channel(
        &mut self,
        fragment: Fragment,
        join: &Join,
        condition: &Condition,
        side: usize,
        aliases: &[String; 2],
    ) -> Result<(Fragment, Vec<ColumnId>, Channel, JoinedTable)> {
        let mut fragment = self.before_shuffle(fragment)?;
        let keys = self.compute(&mut fragment, &condition.key_exprs(side));
        let strict =
            keys.iter().zip(&condition.keys).filter(|(_, key)| !key.null_safe).map(|(&id, _)| id).collect_vec();
        let mut partitioning = Partitioning::Hash(fragment.positions(&keys));
        if self.settings.get(&SKIP_NULL_KEYS) && !strict.is_empty() {
            if join.kind.alone()[side] == Alone::Unmatched {
                let (keys, spread) = (fragment.positions(&keys), fragment.positions(&strict));
                partitioning = Partitioning::HashSpreadingNulls { keys, spread };
            } else {
                let terms: Vec<_> =
                    strict.iter().map(|&id| mr_expr::call("isnotnull", vec![self.columns.expr(id)])).try_collect()?;
                let present = Expr::and(terms);
                fragment.filter(
                    &present,
                    format!("{} (a NULL key matches nothing)", self.show(&present)),
                    &self.columns,
                );
            }
        }
        let order = match &condition.compared {
            Some(values) => ascending(&self.compute(&mut fragment, &[without_widening(&values[side]).clone()])),
            None => ascending(&keys),
        };
        let alias = aliases[side].clone();
        let channel = Channel { name: alias.clone(), ..fragment.channel(partitioning, &order, &self.columns) };
        let table = JoinedTable {
            alias,
            bytes: fragment.bytes(),
            is_streamed: true,
            can_be_streamed: side == LEFT || join.kind.shows_right(),
            can_be_small_table: join.kind.alone()[side] == Alone::Never && self.options.allows_map_joins,
            can_be_shared: false,
            can_skip_null_keys: !strict.is_empty(),
        };
        Ok((fragment, keys, channel, table))
    }

    /// Adds a table to the job's finding, and decides anew whose hot keys may be shared out.
    fn record_table(&self, fragment: &mut Fragment, table: JoinedTable) {
        let Some(Finding::ReduceJoin { tables, .. }) =
            fragment.findings.iter_mut().rfind(|found| matches!(found, Finding::ReduceJoin { .. }))
        else {
            return;
        };
        let (Some(keys), Some(reduce)) = (&fragment.join_keys, &mut fragment.reduce) else { return };
        let Exchange::Shuffle(shuffle) = &mut reduce.exchange else { return };
        tables.iter_mut().for_each(|earlier| earlier.is_streamed &= !table.is_streamed);
        tables.push(table);

        let hot_rows = self.settings.get(&SKEW_JOIN).then(|| self.settings.get(&SKEW_JOIN_KEY_ROWS));
        for (at, (table, channel)) in tables.iter_mut().zip(&mut shuffle.channels).enumerate() {
            table.can_be_shared = keys.can_share(at) && !keys.carried.is_empty();
            channel.share_keys_from = hot_rows.filter(|_| table.can_be_shared);
        }
        if let Some(rows) = hot_rows {
            let shared = tables.iter().filter(|table| table.can_be_shared).map(|table| &table.alias).join(" or ");
            reduce.explanation.lines.retain(|line| !line.starts_with(SKEW_NOTE));
            reduce.explanation.lines.push(match shared.as_str() {
                "" => format!("{SKEW_NOTE}not possible, as one reducer must see all rows of a key"),
                _ => format!("{SKEW_NOTE}a key with {rows} rows in {shared} is shared among the reducers"),
            });
        }
    }
}

impl Fragment {
    /// Undoes the spreading of NULL and hot keys, for a GROUP BY that needs each key whole.
    pub fn keep_keys_together(&mut self) {
        self.reduce.iter_mut().for_each(|reduce| reduce.explanation.lines.retain(|line| !line.starts_with(SKEW_NOTE)));
        for channel in self.shuffle_mut().into_iter().flat_map(|shuffle| &mut shuffle.channels) {
            channel.share_keys_from = None;
            if let Partitioning::HashSpreadingNulls { keys, .. } = &channel.partitioning {
                channel.partitioning = Partitioning::Hash(keys.clone());
            }
        }
    }
}
