//! The merge step that reduce-side joins and sort-merge bucket joins have in common.

use itertools::Itertools;
use mr_core::Result;
use mr_core::key::Order;
use mr_expr::Expr;
use mr_relational::Step;

use super::condition::Condition;
use super::{JoinKeys, LEFT, RIGHT};
use crate::compile::Compiler;
use crate::compile::fragment::Fragment;
use crate::plan::{ColumnId, Join, JoinKind};

/// The table that a merge step takes from a channel.
pub(super) struct Merged<'a> {
    pub channel: usize,
    pub columns: &'a [ColumnId],
    pub keys: &'a [ColumnId],
    pub aliases: &'a [String; 2],
}

impl Compiler<'_> {
    /// Starts carrying the keys of a fragment whose reduce side has just begun.
    pub(super) fn start_merging(
        &mut self,
        fragment: &mut Fragment,
        keys: &[ColumnId],
        condition: &Condition,
        orders: Vec<Order>,
    ) {
        let carried = self.carry(fragment, keys.iter().map(|&id| self.columns.expr(id)).collect());
        fragment.join_keys = Some(JoinKeys {
            carried,
            orders,
            null_safe: condition.null_safe(),
            equal: condition.key_exprs(LEFT).into_iter().map(|key| vec![key]).collect(),
            equal_or_null: vec![vec![]; keys.len()],
            kinds: vec![],
            has_streamed_table: false,
            bucketing: None,
        });
    }

    /// Merges one more table, and returns whether that table is the one streamed.
    pub(super) fn merge(
        &mut self,
        fragment: &mut Fragment,
        join: &Join,
        condition: &Condition,
        table: Merged,
    ) -> Result<bool> {
        let mut keys = fragment.join_keys.take().expect("merging has started");
        keys.has_streamed_table |= join.sides[LEFT].stream_hint;
        // A semi join needs only to know whether the right side has the key, so that is the side to hold.
        let streams_channel = join.sides[RIGHT].stream_hint || (join.kind.shows_right() && !keys.has_streamed_table);
        keys.has_streamed_table |= join.sides[RIGHT].stream_hint;

        let buffered = if streams_channel { LEFT } else { RIGHT };
        let (spec, output) = self.join_spec(
            join.kind,
            condition,
            [&fragment.columns, table.columns],
            [&keys.carried, table.keys],
            buffered,
        );
        let [held, passed] = [buffered, 1 - buffered].map(|side| &table.aliases[side]);
        let line = format!("{}: buffer {held} for each key, stream {passed}", self.show_join(join));
        fragment
            .push(Step::MergeJoin { spec, orders: keys.orders.clone(), channel: table.channel, streams_channel }, line);
        fragment.columns = output;

        let [left, right] =
            [&keys.carried[..], table.keys].map(|ids| ids.iter().map(|&id| self.columns.expr(id)).collect_vec());
        let moved = match join.kind {
            JoinKind::Right => Some(right),
            JoinKind::Full => Some(left.into_iter().zip(right).map(|(left, right)| either(left, right)).try_collect()?),
            _ => None,
        };
        if let Some(moved) = moved {
            let stale = std::mem::replace(&mut keys.carried, self.carry(fragment, moved));
            fragment.select(
                &fragment.columns.iter().copied().filter(|id| !stale.contains(id)).collect_vec(),
                &self.columns,
            );
        }
        keys.learn(join.kind, condition);
        fragment.join_keys = Some(keys);
        Ok(streams_channel)
    }

    /// Adds hidden columns for `keys`, which no pruning of the plan's own columns can take away.
    fn carry(&mut self, fragment: &mut Fragment, keys: Vec<Expr>) -> Vec<ColumnId> {
        let carried = keys.iter().map(|key| self.columns.add(self.show(key), key.data_type.clone())).collect_vec();
        let exprs = fragment.columns.iter().map(|&id| self.columns.expr(id)).chain(keys).collect_vec();
        fragment.project(fragment.place_all(&exprs), None, &self.columns);
        fragment.columns.extend(&carried);
        carried
    }
}

/// Whichever key is not NULL. The two are held alike even where their types differ, so neither is converted.
fn either(left: Expr, right: Expr) -> Result<Expr> {
    let right = Expr { data_type: left.data_type.clone(), ..right };
    mr_expr::call("coalesce", vec![left, right])
}
