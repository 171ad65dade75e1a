//! GROUPING SETS, ROLLUP and CUBE.
//!
//! Each row is repeated once for each set, with NULL for the keys that the set leaves out and with the set's id as one
//! more key. A single aggregate then computes all the sets.

use std::collections::HashMap;

use itertools::Itertools;
use mr_core::{DataType, Error, Result};
use mr_expr::{AggregateCall, Expr};
use mr_syntax::ast;

use super::Binder;
use super::literal::bigint;
use crate::logical::{ColumnId, Node, Plan};

/// Hive 3's GROUPING__ID: a bit for each key that the set leaves out, with the last key's lowest.
pub(super) type SetId = u64;

/// As many as a [`SetId`] has bits.
const MAX_KEYS: usize = SetId::BITS as usize;

/// Each key of a CUBE doubles the rows to aggregate. These make 4,096 of each.
const MAX_CUBE_KEYS: usize = 12;

fn bit(position: usize, keys: usize) -> SetId {
    1 << (keys - 1 - position)
}

/// The id of the set that leaves out all of so many keys.
fn empty_set(keys: usize) -> SetId {
    (0..keys).map(|position| bit(position, keys)).sum()
}

/// The distinct sets of a GROUP BY with so many `keys`, among which `position` finds an expression.
pub(super) fn set_ids(
    grouping: &ast::Grouping,
    keys: usize,
    mut position: impl FnMut(&ast::Expr) -> Result<usize>,
) -> Result<Vec<SetId>> {
    match grouping {
        ast::Grouping::Plain => Ok(vec![]),
        _ if keys > MAX_KEYS => Err(Error::invalid(format!("grouping sets can have at most {MAX_KEYS} keys"))),
        ast::Grouping::Cube if keys > MAX_CUBE_KEYS => {
            Err(Error::invalid(format!("a CUBE can have at most {MAX_CUBE_KEYS} keys"))
                .with_help("list the combinations that you need in GROUPING SETS"))
        }
        ast::Grouping::Cube => Ok((0..=empty_set(keys)).collect()),
        ast::Grouping::Rollup => Ok((0..=keys).map(empty_set).collect()),
        ast::Grouping::Sets(sets) => {
            let id = |set: &Vec<ast::Expr>| {
                set.iter().try_fold(empty_set(keys), |id, key| Ok(id & !bit(position(key)?, keys)))
            };
            sets.iter().map(id).process_results(|ids| ids.unique().collect())
        }
    }
}

/// `grouping(args…)`: the arguments' bits of `set_id`, side by side.
pub(super) fn grouping(args: &[Expr], keys: &[Expr], set_id: &Expr) -> Result<Expr> {
    if args.is_empty() || args.len() > MAX_KEYS {
        return Err(Error::invalid(format!("`grouping` takes from 1 to {MAX_KEYS} keys of the GROUP BY")));
    }
    let bit_number = |arg| match keys.iter().rev().position(|key| key == arg) {
        Some(number) => Ok(bigint(number as i64)),
        None => Err(Error::invalid("`grouping` takes only keys of the GROUP BY")),
    };
    mr_expr::call("grouping", [Ok(set_id.clone())].into_iter().chain(args.iter().map(bit_number)).try_collect()?)
}

impl Binder<'_> {
    /// The aggregate of `plan` by each of `sets`, and the column that holds the set's id.
    pub(super) fn aggregate_sets(
        &mut self,
        plan: Plan,
        mut keys: Vec<(ColumnId, Expr)>,
        mut calls: Vec<(ColumnId, AggregateCall)>,
        sets: &[SetId],
    ) -> Result<(Plan, Expr)> {
        let count = keys.len();
        self.spend(sets.len() * count)?;
        let has_total = sets.contains(&empty_set(count));
        let args = self.arguments_as_columns(&mut calls, has_total);
        let arg_ids: Vec<_> = args.iter().map(|(id, _)| *id).collect();
        let values: Vec<_> = keys.iter().map(|(_, key)| (self.column_for(key, "key"), key.clone())).collect();

        let variant = |set: SetId| -> Vec<Expr> {
            let key = |(position, (id, key)): (usize, &(ColumnId, Expr))| match set & bit(position, count) {
                0 => Expr::column(*id, key.data_type.clone()),
                _ => Expr::null(key.data_type.clone()),
            };
            values.iter().enumerate().map(key).chain([bigint(set.cast_signed())]).collect()
        };
        let (variants, total) = (sets.iter().copied().map(variant).collect(), variant(empty_set(count)));
        let set_id = self.columns.add("grouping__id", DataType::BigInt);
        keys.push((set_id, bigint(0)));
        let mut masked: Vec<_> = keys.iter().map(|(id, _)| self.columns.add_like(*id)).collect();
        let mut plan =
            plan.then(Node::Project([values, args].concat())).then(Node::Expand { columns: masked.clone(), variants });

        // The empty set has a row even if there is no input. One row of NULLs, which aggregates skip, sees to that.
        if has_total {
            let expanded = [masked, arg_ids.clone()].concat();
            let [blank, united] =
                [(); 2].map(|()| expanded.iter().map(|&id| self.columns.add_like(id)).collect::<Vec<_>>());
            let nulls = arg_ids.iter().map(|&id| Expr::null(self.columns[id].data_type.clone()));
            let row = Plan::leaf(Node::Values {
                columns: blank.clone(),
                rows: vec![total.into_iter().chain(nulls).collect()],
            });
            let united_id: HashMap<_, _> = expanded.iter().copied().zip(united.iter().copied()).collect();
            for arg in calls.iter_mut().flat_map(|(_, call)| &mut call.args) {
                arg.renumber(&mut |id| united_id[&id]);
            }
            masked = united[..keys.len()].to_vec();
            plan =
                Plan { node: Node::Union { columns: united, sources: vec![expanded, blank] }, inputs: vec![plan, row] };
        }
        let keys = keys.into_iter().zip(masked).map(|((id, _), masked)| (id, self.columns.expr(masked))).collect();
        Ok((plan.then(Node::Aggregate { keys, calls }), self.columns.expr(set_id)))
    }

    /// Makes `calls` read columns, which are to be computed as returned. To `skip_blanks`, even `count(*)` reads one.
    fn arguments_as_columns(
        &mut self,
        calls: &mut [(ColumnId, AggregateCall)],
        skip_blanks: bool,
    ) -> Vec<(ColumnId, Expr)> {
        let (mut columns, mut ids) = (vec![], HashMap::new());
        for (_, call) in calls {
            if skip_blanks && call.args.is_empty() {
                call.args.push(Expr::boolean(true));
            }
            for arg in &mut call.args {
                let id = *ids.entry(arg.clone()).or_insert_with(|| {
                    let id = self.column_for(arg, "argument");
                    columns.push((id, arg.clone()));
                    id
                });
                *arg = self.columns.expr(id);
            }
        }
        columns
    }
}
