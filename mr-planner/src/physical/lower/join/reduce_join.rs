//! Joins in the reducers: each table is a channel of one shuffle by the key.

use itertools::Itertools;
use mr_core::Result;
use mr_core::key::Order;
use mr_core::settings::SKIP_NULL_KEYS;
use mr_expr::Expr;
use mr_relational::join::Alone;

use super::Pending;
use crate::chain::JoinedTable;
use crate::logical::join_keys::without_widening;
use crate::logical::{ColumnId, LEFT, RIGHT};
use crate::physical::Physical;
use crate::physical::lower::Lowering;
use crate::physical::lower::order::ascending;
use crate::physical::operator::{Condition, Distribution, Exchange, JoinChannel, JoinMethod, Operator, Purpose};

impl Lowering<'_> {
    pub(super) fn merge_join(&mut self, mut pending: Pending) -> Result<Physical> {
        let shuffled = pending.sides[LEFT].merge_order.as_ref().filter(|order| order.bucketing.is_none());
        match shuffled.and_then(|order| order.shared_with(&pending.condition)) {
            Some(shared) => pending.condition = shared,
            None => {
                let keys = self.shuffle_side(&mut pending, LEFT, true)?;
                self.start_merging(&mut pending, &keys, vec![Order::ASCENDING; keys.len()]);
            }
        }
        let keys = self.shuffle_side(&mut pending, RIGHT, true)?;
        let (mut plan, streams_right) = self.merge(pending, keys)?;

        // Each further table decides anew which one is streamed, and whose hot keys may be shared out.
        let order = plan.merge_order.take().expect("the rows have been merged");
        let mut tables = joined_tables(&mut plan);
        let last = tables.len() - 1;
        for (channel, table) in tables.iter_mut().enumerate() {
            table.is_streamed &= (channel == last) == streams_right;
            table.can_be_shared = order.can_share(channel) && !order.keys.is_empty();
        }
        Ok(Physical { merge_order: Some(order), ..plan })
    }

    pub(super) fn partitioned_join(&mut self, mut pending: Pending, build: usize) -> Result<Physical> {
        let keys = [self.shuffle_side(&mut pending, LEFT, false)?, self.shuffle_side(&mut pending, RIGHT, false)?];
        // Every reducer would get the other side's rows of a shared key, as every task gets a small table.
        let can_be_shared = [1 - build, build].map(|side| pending.open.can_be_small(1 - side));
        let mut plan = pending.into_join(JoinMethod::Partitioned, build, keys);
        for (channel, table) in joined_tables(&mut plan).into_iter().enumerate() {
            (table.is_streamed, table.can_be_streamed) = (channel == 0, channel == 0);
            table.can_be_shared = can_be_shared[channel];
        }
        Ok(plan)
    }

    /// Puts an exchange on top of one side, and returns its keys.
    fn shuffle_side(&mut self, pending: &mut Pending, side: usize, sorts: bool) -> Result<Vec<ColumnId>> {
        let layout = pending.layout().ok();
        pending.sides[side].before_exchange();
        let keys = self.compute_keys(pending, side);
        let (kind, plan) = (pending.open.join.kind, &mut pending.sides[side]);
        let strict =
            keys.iter().zip(&pending.condition.keys).filter(|(_, key)| !key.null_safe).map(|(&id, _)| id).collect_vec();
        let table = JoinedTable {
            alias: pending.names[side].clone(),
            bytes: plan.input_bytes(),
            estimated_rows: pending.open.sides[side].rows() as u64,
            is_streamed: true,
            can_be_streamed: side == LEFT || kind.shows_right(),
            can_be_small_table: pending.open.can_be_small(side) && !self.refused.contains(&pending.number),
            can_be_shared: false,
            can_skip_null_keys: !strict.is_empty(),
        };

        let mut spread = vec![];
        if self.context.settings.get(&SKIP_NULL_KEYS) && !strict.is_empty() {
            if kind.alone()[side] == Alone::Unmatched {
                spread = strict;
            } else {
                let present = strict.iter().map(|&id| mr_expr::call("isnotnull", vec![self.columns.expr(id)]));
                let predicate = present.process_results(|terms| Expr::and(terms))?;
                plan.pass_through(Operator::Filter(Condition {
                    predicate,
                    reason: Some("a NULL key matches nothing"),
                }));
            }
        }
        let order = match &pending.condition.compared {
            _ if !sorts => vec![],
            Some(values) => ascending(&self.compute(plan, &[without_widening(&values[side]).clone()])),
            None => ascending(&keys),
        };
        let has_sorted_buckets = layout.as_ref().is_some_and(|layout| layout.sorted.is_ok());
        let channel = JoinChannel { table, has_buckets: layout.is_some(), has_sorted_buckets, is_grouped: false };
        let exchange = Exchange::new(Distribution::Hash { keys: keys.clone(), spread }, order, Purpose::Join(channel));
        plan.exchange(Exchange { notes: std::mem::take(&mut pending.reasons), ..exchange });
        Ok(keys)
    }
}

fn joined_tables(plan: &mut Physical) -> Vec<&mut JoinedTable> {
    let channels = plan.exchanges_mut().into_iter().map(|exchange| &mut exchange.purpose);
    channels
        .filter_map(|purpose| if let Purpose::Join(channel) = purpose { Some(&mut channel.table) } else { None })
        .collect()
}
