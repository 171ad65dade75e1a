//! The merge that reduce-side joins and sort-merge bucket joins have in common.

use itertools::Itertools;
use mr_core::Result;
use mr_core::key::Order;
use mr_expr::Expr;

use super::Pending;
use crate::logical::{ColumnId, JoinKind, LEFT, RIGHT};
use crate::physical::Physical;
use crate::physical::lower::Lowering;
use crate::physical::merge_order::MergeOrder;
use crate::physical::operator::JoinMethod;

impl Lowering<'_> {
    /// Notes that the left side's rows come in the order of `keys`.
    pub(super) fn start_merging(&mut self, pending: &mut Pending, keys: &[ColumnId], orders: Vec<Order>) {
        pending.sides[LEFT].merge_order = Some(MergeOrder {
            keys: keys.to_vec(),
            orders,
            null_safe: pending.condition.null_safe(),
            equal: pending.condition.key_exprs(LEFT).into_iter().map(|key| vec![key]).collect(),
            equal_or_null: vec![vec![]; keys.len()],
            kinds: vec![],
            has_streamed_table: false,
            bucketing: None,
        });
    }

    /// Merges the right side into the left. Also says whether the right one is streamed.
    pub(super) fn merge(&mut self, mut pending: Pending, right_keys: Vec<ColumnId>) -> Result<(Physical, bool)> {
        let mut order = pending.sides[LEFT].merge_order.take().expect("merging has started");
        let (kind, [left, right]) = (pending.open.join.kind, &pending.open.join.sides);
        order.has_streamed_table |= left.stream_hint;
        // A semi join needs only to know whether the right side has the key, so that is the side to hold.
        let streams_right = right.stream_hint || (kind.shows_right() && !order.has_streamed_table);
        order.has_streamed_table |= right.stream_hint;
        order.learn(kind, &pending.condition);

        let (method, keys) = (JoinMethod::Merge(order.orders.clone()), [order.keys.clone(), right_keys.clone()]);
        let mut plan = pending.into_join(method, if streams_right { LEFT } else { RIGHT }, keys);
        if kind == JoinKind::Right {
            order.keys = right_keys;
        } else if kind == JoinKind::Full {
            let pairs = self.columns.exprs(&order.keys).into_iter().zip(self.columns.exprs(&right_keys));
            let either: Vec<_> = pairs.map(|(left, right)| either(left, right)).try_collect()?;
            order.keys = self.compute(&mut plan, &either);
            plan.is_plumbing = !either.is_empty();
        }
        Ok((Physical { merge_order: Some(order), ..plan }, streams_right))
    }
}

/// Whichever key is not NULL. The two are held alike even where their types differ, so neither is converted.
fn either(left: Expr, right: Expr) -> Result<Expr> {
    let right = Expr { data_type: left.data_type.clone(), ..right };
    mr_expr::call("coalesce", vec![left, right])
}
