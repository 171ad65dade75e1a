//! The map join: a small side is loaded into a hash table, and the other side's tasks look their rows up in it.

use mr_core::settings::NO_CONDITIONAL_TASK;

use super::Pending;
use crate::logical::{LEFT, RIGHT};
use crate::physical::Physical;
use crate::physical::classic::unconditional_size;
use crate::physical::lower::Lowering;
use crate::physical::operator::{JoinMethod, Operator};

impl Lowering<'_> {
    pub(super) fn map_join(&mut self, mut pending: Pending, small: usize, why: String, bytes: Option<u64>) -> Physical {
        let big = &mut pending.sides[1 - small];
        if bytes.is_some_and(|size| !self.may_share_job(big, size)) {
            big.end_job();
        }
        let keys = [LEFT, RIGHT].map(|side| self.compute_keys(&mut pending, side));
        if !matches!(pending.sides[small].operator, Operator::Read(_)) {
            pending.sides[small].pass_through(Operator::Keep { table: Some(pending.names[small].clone()) });
        }
        // The streamed rows stay in their order.
        let merge_order = pending.sides[1 - small].merge_order.take();
        let why = pending.reasons.drain(..).chain([why]).collect::<Vec<_>>().join("; ");
        Physical { merge_order, ..pending.into_join(JoinMethod::Map { why, bytes }, small, keys) }
    }

    /// Whether an automatic map join of this size may be in one job with those that `plan` has.
    fn may_share_job(&self, plan: &Physical, size: u64) -> bool {
        let sized = |node: &Physical| match &node.operator {
            Operator::Join(join) if let JoinMethod::Map { bytes, .. } = join.method => bytes,
            _ => None,
        };
        let (settings, earlier) =
            (self.context.settings, plan.stage().into_iter().filter_map(sized).collect::<Vec<_>>());
        let fits = unconditional_size(settings).is_none_or(|limit| earlier.iter().sum::<u64>() + size <= limit);
        earlier.is_empty() || (settings.get(&NO_CONDITIONAL_TASK) && fits)
    }
}
