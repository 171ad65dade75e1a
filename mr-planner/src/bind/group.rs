//! GROUP BY and aggregate calls.
//!
//! Expressions match keys after they are bound, so `t.A + 1` matches the key `a+1`.

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use itertools::Itertools;
use mr_core::settings::GROUP_BY_POSITION;
use mr_core::{ColumnExt, DataType, Error, Result};
use mr_expr::{AggregateCall, Expr, Op};
use mr_syntax::Span;
use mr_syntax::ast;

use super::calls::misplaced_aggregate;
use super::grouping_sets::{self, SetId};
use super::names::{Block, Clause};
use super::select::Item;
use super::{At, Binder, invalid};
use crate::logical::{ColumnId, Columns, Node, Plan};

/// A GROUP BY clause.
#[derive(Default)]
pub(super) struct Grouping {
    /// Without repeats.
    pub keys: Vec<Expr>,
    /// Empty for a plain GROUP BY.
    pub sets: Vec<SetId>,
}

/// The calls in one SELECT that need its groups, and the columns that stand in for them.
#[derive(Default)]
pub(super) struct Aggregates {
    calls: HashMap<AggregateCall, ColumnId>,
    /// `grouping(keys…)`, or with `None` GROUPING__ID.
    groupings: Vec<(ColumnId, Option<Vec<Expr>>, Span)>,
    stand_ins: HashSet<ColumnId>,
}

impl Aggregates {
    pub fn is_empty(&self) -> bool {
        self.stand_ins.is_empty()
    }

    pub fn add(&mut self, call: AggregateCall, columns: &mut Columns) -> Expr {
        let id = *self.calls.entry(call).or_insert_with_key(|call| columns.add(&call.name, call.data_type.clone()));
        self.stand_ins.insert(id);
        columns.expr(id)
    }
}

impl Block {
    /// Refuses the aggregate and window calls that an alias or a position has brought into `clause`.
    pub fn refuse_stand_ins(&self, expr: &Expr, clause: Clause) -> Result<()> {
        let columns = expr.columns();
        if !clause.allows_aggregates() && columns.iter().any(|id| self.aggregates.stand_ins.contains(id)) {
            return Err(misplaced_aggregate("this", clause));
        }
        if columns.iter().any(|&id| self.windows.computes(id)) {
            return Err(super::window::misplaced("this", clause));
        }
        Ok(())
    }
}

impl Binder<'_> {
    /// The keys that need no alias, for the select list to know.
    pub(super) fn foreseen_keys(&mut self, group_by: &ast::GroupBy, items: &[ast::SelectItem]) -> Vec<Expr> {
        let key = |expr: &ast::Expr| {
            let expr = match expr.kind {
                ast::ExprKind::Literal(ast::Literal::Int(position @ 1..)) => &items.get(position as usize - 1)?.expr,
                _ => expr,
            };
            self.in_clause(Clause::Standalone, |binder| binder.expr(expr)).ok()
        };
        group_by.keys.iter().filter_map(key).collect()
    }

    pub(super) fn grouping(&mut self, group_by: &ast::GroupBy, items: &[Item]) -> Result<Grouping> {
        let key = |binder: &mut Self, expr: &ast::Expr| {
            let key = match binder.position(expr, items, "GROUP BY", &GROUP_BY_POSITION)? {
                Some(position) => items[position].value.clone(),
                None => binder.expr(expr)?,
            };
            binder.block().refuse_stand_ins(&key, Clause::GroupBy).at(expr.span).map(|()| key)
        };
        let (mut keys, mut positions) = (vec![], HashMap::new());
        for expr in &group_by.keys {
            positions.entry(key(self, expr)?).or_insert_with_key(|key| {
                keys.push(key.clone());
                keys.len() - 1
            });
        }
        let position = |expr: &ast::Expr| {
            let position = positions.get(&key(self, expr)?).copied();
            position.ok_or_else(|| invalid("a grouping set can hold only keys of the GROUP BY", expr.span))
        };
        let sets = grouping_sets::set_ids(&group_by.grouping, keys.len(), position).at(group_by.span)?;
        Ok(Grouping { keys, sets })
    }

    /// The stand-in for `grouping(keys…)`, or with `None` for GROUPING__ID.
    pub(super) fn grouping_call(&mut self, keys: Option<Vec<Expr>>, span: Span) -> Result<Expr> {
        let clause = self.block().clause;
        if !clause.allows_aggregates() {
            return Err(invalid(format!("a row has no grouping set yet {}", clause.place()), span));
        }
        let id = self.columns.add("grouping", DataType::BigInt);
        let aggregates = &mut self.block().aggregates;
        aggregates.groupings.push((id, keys, span));
        aggregates.stand_ins.insert(id);
        Ok(self.columns.expr(id))
    }

    /// Aggregates `plan`, and makes `readers` and the block's windows read the result.
    pub(super) fn group(
        &mut self,
        plan: Plan,
        grouping: Grouping,
        block: &mut Block,
        readers: Vec<&mut Expr>,
    ) -> Result<Plan> {
        let Aggregates { calls, groupings, .. } = std::mem::take(&mut block.aggregates);
        let mut calls: Vec<_> = calls.into_iter().map(|(call, id)| (id, call)).collect();
        calls.sort_by_key(|(id, _)| *id);
        let mut keys: Vec<_> = grouping.keys.iter().map(|key| (self.column_for(key, "key"), key.clone())).collect();
        let key_ids: HashMap<_, _> = grouping.keys.iter().zip(&keys).map(|(key, (id, _))| (key, *id)).collect();

        let args = calls.iter_mut().flat_map(|(_, call)| &mut call.args);
        let plan = self.attach_subqueries(plan, keys.iter_mut().map(|(_, key)| key).chain(args))?;
        let ungrouped = plan.output().into_iter().collect();
        let (plan, set_id) = if grouping.sets.is_empty() {
            (plan.then(Node::Aggregate { keys, calls }), super::literal::bigint(0))
        } else {
            self.aggregate_sets(plan, keys, calls, &grouping.sets)?
        };

        let mut values = HashMap::new();
        for (id, args, span) in groupings {
            let value = args.map_or(Ok(set_id.clone()), |args| grouping_sets::grouping(&args, &grouping.keys, &set_id));
            values.insert(id, value.at(span)?);
        }
        let groups = Groups { key_ids, values, ungrouped, uses: &block.uses };
        for reader in readers.into_iter().chain(block.windows.exprs_mut()) {
            // A constant key is NULL in the sets that leave it out.
            if let Some(&id) = groups.key_ids.get(&*reader).filter(|_| !grouping.sets.is_empty()) {
                *reader = self.columns.expr(id);
            }
            self.read_groups(reader, &groups)?;
        }
        Ok(plan)
    }

    fn read_groups(&mut self, expr: &mut Expr, groups: &Groups) -> Result<()> {
        replace_computed(expr, &groups.key_ids);
        expr.replace(&mut |part| groups.values.get(&part.as_column()?).cloned());
        for id in expr.columns() {
            if groups.ungrouped.contains(&id) {
                let name = &self.columns[id].name;
                let error = Error::invalid(format!("`{name}` is neither a GROUP BY key nor inside an aggregate"))
                    .with_help(format!("add it to GROUP BY, or write an aggregate such as max({name})"));
                return Err(groups.uses.get(&id).into_iter().fold(error, |error, span| error.at(span.range())));
            }
            if let Some(mut subquery) = self.subqueries.remove(&id) {
                subquery.try_for_each_expr(&mut |expr| self.read_groups(expr, groups))?;
                self.subqueries.insert(id, subquery);
            }
        }
        Ok(())
    }
}

/// What the expressions above an aggregate may read.
struct Groups<'a> {
    key_ids: HashMap<&'a Expr, ColumnId>,
    /// What the stand-ins for `grouping` calls come to.
    values: HashMap<ColumnId, Expr>,
    /// The columns that the aggregate does not pass on.
    ungrouped: HashSet<ColumnId>,
    uses: &'a HashMap<ColumnId, Span>,
}

/// Makes `expr` read the columns that hold parts of it. Constants stay, since some functions insist on them.
pub(super) fn replace_computed(expr: &mut Expr, computed: &HashMap<&Expr, ColumnId>) {
    if let Some(&id) = computed.get(&*expr).filter(|_| !is_constant(expr)) {
        *expr = Expr::column(id, expr.data_type.clone());
        return;
    }
    // Chains are flat, so the key `a || b` is only a run of the arguments of `a || b || c`.
    if expr.args.len() > 2 && (matches!(expr.op, Op::And | Op::Or) || expr.is_call("concat")) {
        let chains = computed.iter().filter(|(chain, _)| chain.op == expr.op && chain.data_type == expr.data_type);
        for (chain, &id) in chains.sorted_by_key(|(chain, id)| (Reverse(chain.args.len()), **id)) {
            if let Some(start) = expr.args.windows(chain.args.len().max(1)).position(|run| run == chain.args) {
                expr.args.splice(start..start + chain.args.len(), [Expr::column(id, chain.data_type.clone())]);
            }
        }
    }
    expr.args.iter_mut().for_each(|arg| replace_computed(arg, computed));
}

fn is_constant(expr: &Expr) -> bool {
    !expr.any(&mut |part| part.as_column().is_some()) && expr.is_deterministic()
}

/// The value of `call` over no rows, such as 0 for `count`.
pub(super) fn value_over_no_rows(call: &AggregateCall) -> Result<Expr> {
    let mut accumulator = mr_expr::aggregate::accumulator(call)?;
    accumulator.resize(1);
    Ok(Expr::literal(accumulator.results(&[0])?.value_at(0), call.data_type.clone()))
}
