//! Joins: which strategy, in this order of preference.
//!
//! 1. A bucket join, if the settings ask for one and the tables qualify.
//! 2. A map join, by hint or because a side is small.
//! 3. A reduce-side join, in the job of the join below if that shuffles by the same key.

mod bucket_join;
mod condition;
mod key_filter;
mod keys;
mod map_join;
mod merge;
mod reduce_join;

use condition::Condition;
pub(super) use condition::without_widening;
pub(super) use keys::JoinKeys;
use mr_core::Result;
use mr_core::settings::STRICT_CROSS_JOIN;
use mr_expr::Expr;
use mr_relational::join::{JoinSpec, Side};

use super::Compiler;
use super::fragment::Fragment;
use crate::plan::{ColumnId, Join, JoinKind, Node, Plan};

const LEFT: usize = 0;
const RIGHT: usize = 1;

/// A join whose two sides are compiled and whose strategy is still open.
struct Pending<'p> {
    join: &'p Join,
    condition: Condition,
    sides: [Fragment; 2],
    aliases: [String; 2],
    /// Why faster strategies were passed over, for EXPLAIN.
    reasons: Vec<String>,
}

impl Compiler<'_> {
    pub(super) fn join(&mut self, join: &Join, inputs: &[Plan]) -> Result<Fragment> {
        let sides = [self.fragment_with_join_keys(&inputs[LEFT])?, self.fragment(&inputs[RIGHT])?];
        let condition = Condition::new(&join.on, &sides[LEFT].columns, &sides[RIGHT].columns);
        let aliases = [LEFT, RIGHT].map(|side| alias(&join.sides[side].alias, &inputs[side]));
        let single_row = [RIGHT, LEFT].into_iter().find(|&side| has_at_most_one_row(&inputs[side]));
        if condition.keys.is_empty() && single_row.is_none() {
            let refused = format!("to join {} and {} without a key", aliases[LEFT], aliases[RIGHT]);
            self.settings.check_strict(&STRICT_CROSS_JOIN, &refused, "add an equality to ON")?;
        }

        let mut pending = Pending { join, condition, sides, aliases, reasons: vec![] };
        if let Some(strategy) = self.choose_bucket_join(&mut pending) {
            return self.bucket_join(pending, strategy);
        }
        let (pending, small) = self.choose_small_side(pending, single_row)?;
        match small {
            Some(small) => self.map_join(pending, small),
            None => self.reduce_join(pending),
        }
    }

    /// Describes a join in which side `buffered` is held, and lists the columns that come out: left, then right.
    fn join_spec(
        &self,
        kind: JoinKind,
        condition: &Condition,
        columns: [&[ColumnId]; 2],
        keys: [&[ColumnId]; 2],
        buffered: usize,
    ) -> (JoinSpec, Vec<ColumnId>) {
        let side = |side: usize| {
            let fragment = Fragment::empty(columns[side].to_vec());
            Side {
                types: fragment.types(&self.columns),
                keys: fragment.positions(keys[side]),
                alone: kind.alone()[side],
            }
        };
        let both = Fragment::empty([columns[buffered], columns[1 - buffered]].concat());
        let output = if kind.shows_right() { columns.concat() } else { columns[LEFT].to_vec() };
        let rest = (!condition.rest.is_empty()).then(|| both.place_all(&[Expr::and(condition.rest.clone())]).remove(0));
        let spec = JoinSpec {
            buffered: side(buffered),
            streamed: side(1 - buffered),
            null_safe: condition.null_safe(),
            condition: rest,
            emits_pairs: kind.shows_right(),
            output: both.positions(&output),
        };
        (spec, output)
    }

    fn show_join(&self, join: &Join) -> String {
        let kind = match join.kind {
            JoinKind::Inner if join.on.is_empty() => return "cross join".into(),
            JoinKind::Inner => "inner",
            JoinKind::Left => "left outer",
            JoinKind::Right => "right outer",
            JoinKind::Full => "full outer",
            JoinKind::Semi => "left semi",
            JoinKind::Anti => "anti",
        };
        format!("{kind} join on {}", self.show(&Expr::and(join.on.clone())))
    }
}

/// What to call a side: its alias, or else those of the tables in it.
fn alias(given: &str, plan: &Plan) -> String {
    match (&plan.node, plan.inputs.first()) {
        _ if !given.is_empty() => given.into(),
        (Node::Scan(scan), _) => scan.alias.clone(),
        (Node::Join(join), _) => [LEFT, RIGHT].map(|side| alias(&join.sides[side].alias, &plan.inputs[side])).join("+"),
        (_, Some(input)) => alias("", input),
        (_, None) => "values".into(),
    }
}

fn has_at_most_one_row(plan: &Plan) -> bool {
    match &plan.node {
        Node::Aggregate { keys, .. } => keys.is_empty(),
        Node::Limit { rows, .. } => *rows <= 1,
        Node::Filter(_) | Node::Project(_) => has_at_most_one_row(&plan.inputs[0]),
        _ => false,
    }
}
