//! What is known about rows that have been merged on a key, so that the next join or a GROUP BY can stay in the job.

use itertools::Itertools;
use mr_core::key::Order;
use mr_expr::Expr;

use crate::logical::join_keys::{Condition, without_widening};
use crate::logical::{ColumnId, JoinKind, LEFT, RIGHT};

pub struct MergeOrder {
    /// The columns that hold the key of each row, whichever tables the row came from. Projections pass them on.
    pub keys: Vec<ColumnId>,
    pub orders: Vec<Order>,
    pub null_safe: Vec<bool>,
    /// For each key, expressions that equal it in every row.
    pub equal: Vec<Vec<Expr>>,
    /// For each key, expressions that equal it, except that they are NULL where an outer join padded their table.
    pub equal_or_null: Vec<Vec<Expr>>,
    pub kinds: Vec<JoinKind>,
    /// Set once a STREAMTABLE hint has named a table that is already merged: later tables are buffered.
    pub has_streamed_table: bool,
    /// For a bucket join: how its first table was bucketed, in terms of the keys.
    pub bucketing: Option<super::buckets::Layout>,
}

impl MergeOrder {
    /// The next join's condition with its keys in this order, if they are the same keys.
    pub fn shared_with(&self, condition: &Condition) -> Option<Condition> {
        let mut order = vec![];
        let mut padded = vec![];
        for at in 0..self.keys.len() {
            let among = |known: &[Vec<Expr>]| {
                let unused = (0..condition.keys.len()).filter(|key| !order.contains(key));
                unused.into_iter().find(|&key| known[at].contains(&condition.keys[key].sides[LEFT]))
            };
            let key = among(&self.equal).or_else(|| among(&self.equal_or_null).inspect(|&key| padded.push(key)))?;
            order.push(key);
        }
        let mut shared = condition.permuted(&order);
        if order.is_empty() || order.len() != condition.keys.len() || shared.null_safe() != self.null_safe {
            return None;
        }
        // A padded row has the key of the merge, but its own is NULL and matches nothing.
        for key in padded {
            shared.rest.push(mr_expr::call("isnotnull", vec![condition.keys[key].sides[LEFT].clone()]).ok()?);
        }
        Some(shared)
    }

    /// Takes in one more join.
    pub fn learn(&mut self, kind: JoinKind, condition: &Condition) {
        self.kinds.push(kind);
        for (at, key) in condition.keys.iter().enumerate() {
            let (equal, right) = (&mut self.equal[at], key.sides[RIGHT].clone());
            let mut padded =
                if matches!(kind, JoinKind::Right | JoinKind::Full) { std::mem::take(equal) } else { vec![] };
            match kind {
                JoinKind::Inner | JoinKind::Right => equal.push(right),
                JoinKind::Left | JoinKind::Full => padded.push(right),
                JoinKind::Semi | JoinKind::Anti => {}
            }
            equal.retain(Expr::is_deterministic);
            padded.retain(|expr| !key.null_safe && expr.is_deterministic() && expr.is_null_when(&|_| true));
            self.equal_or_null[at].extend(padded);
        }
    }

    /// Whether the rows of each group of `keys` are already together.
    pub fn are_grouped_by(&self, keys: &[Expr]) -> bool {
        let keys = keys.iter().map(without_widening).collect_vec();
        !keys.is_empty()
            && self.equal.iter().all(|equal| keys.iter().any(|key| equal.contains(key)))
            && keys.iter().all(|key| self.equal.iter().any(|equal| equal.contains(key)))
    }

    /// Whether a channel's rows of one key may be divided among reducers that each get all the others' rows. They may
    /// not if a reducer has to know that some other channel's row has no match at all.
    pub fn can_share(&self, channel: usize) -> bool {
        match self.kinds.as_slice() {
            kinds if kinds.iter().all(|&kind| kind == JoinKind::Inner) => true,
            [JoinKind::Right] => channel == RIGHT,
            kinds => channel == LEFT && !kinds.iter().any(|kind| matches!(kind, JoinKind::Right | JoinKind::Full)),
        }
    }
}
