//! Turns a subquery that reads the outer row into a plan that does not, and the terms on which to join the two.
//!
//! The terms start in the subquery's filters and are lifted towards its top. Any term passes a projection or an inner
//! join. An equality between the inside and the outside also passes an aggregate, a window or a limit, which then work
//! for each value of its inner side:
//!
//! ```text
//! SELECT max(b.y) FROM b WHERE b.k = a.k    →    SELECT b.k, max(b.y) FROM b GROUP BY b.k    ON b.k = a.k
//! ```
//!
//! Where that does not do, the subquery is joined with the *domain*: the distinct values of the outer columns that it
//! reads. It reads those instead, and what remains to be lifted are equalities between the domain and the outer row.

use std::collections::HashSet;
use std::mem;

use itertools::Itertools;
use mr_core::{Error, Result, Value};
use mr_expr::Expr;
use mr_relational::window::{self, WindowSpec};

use super::Binder;
use super::copy::{Renaming, rename, try_for_each_expr};
use super::expression::binary;
use super::group::value_over_no_rows;
use super::literal::bigint;
use crate::logical::{ColumnId, Join, JoinKind, Node, Plan};

/// For each outer row, the subquery's rows are those of `plan` for which all of `terms` hold.
pub(super) struct Lifted {
    pub plan: Plan,
    pub terms: Vec<Expr>,
}

pub(super) struct Decorrelator<'d, 'a> {
    binder: &'d mut Binder<'a>,
    outer: &'d Plan,
    /// The outer columns that the subquery reads. Those of queries farther out count as constants for now.
    read: Vec<ColumnId>,
}

impl<'d, 'a> Decorrelator<'d, 'a> {
    pub fn new(binder: &'d mut Binder<'a>, outer: &'d Plan, subquery: &mut Plan) -> Result<Self> {
        let mut read = HashSet::new();
        try_for_each_expr(subquery, &mut |expr| {
            read.extend(expr.columns());
            Ok(())
        })?;
        Ok(Self { binder, outer, read: outer.output().into_iter().filter(|id| read.contains(id)).collect() })
    }

    fn is_correlated(&self, expr: &Expr) -> bool {
        expr.any(&mut |part| part.as_column().is_some_and(|id| self.read.contains(&id)))
    }

    fn is_node_correlated(&self, node: &mut Node) -> bool {
        node.exprs_mut().into_iter().any(|expr| self.is_correlated(expr))
    }

    pub fn lift(&mut self, mut plan: Plan) -> Result<Lifted> {
        if self.read.is_empty() {
            return Ok(Lifted { plan, terms: vec![] });
        }
        match plan.node {
            Node::Filter(predicate) => {
                let Lifted { plan, mut terms } = self.lift(plan.inputs.remove(0))?;
                let (correlated, own): (Vec<_>, _) =
                    predicate.into_conjuncts().into_iter().partition(|term| self.is_correlated(term));
                terms.extend(correlated);
                Ok(Lifted { plan: plan.filtered(own), terms })
            }
            Node::Join(join) => {
                let [left, right] = plan.inputs.try_into().expect("a join has two inputs");
                self.lift_join(join, left, right)
            }
            Node::Union { columns, sources } => self.lift_union(columns, sources, plan.inputs),
            Node::Limit { offset, rows } => self.lift_limit(plan.inputs.remove(0), offset, rows),
            Node::Aggregate { ref keys, .. } if keys.is_empty() => self.lift_inner_total(plan),
            Node::Aggregate { .. } => self.lift_groups(plan),
            Node::Values { ref rows, .. } if rows.iter().flatten().any(|value| self.is_correlated(value)) => {
                Err(unsupported("VALUES"))
            }
            Node::Scan(_) | Node::Source { .. } | Node::Values { .. } => Ok(Lifted { plan, terms: vec![] }),
            _ => self.lift_step(plan),
        }
    }

    /// A subquery that has rows for the same outer rows as `plan`. If that takes the domain, it has one for each.
    pub fn thin_out(&mut self, plan: Plan) -> Result<Plan> {
        let Lifted { plan, terms: mut on } = self.lift(plan)?;
        if self.keys(&plan, &mut on).is_some() {
            return Ok(plan.filtered(on));
        }
        let (Lifted { plan: values, terms }, domain) = self.domain()?;
        on.iter_mut().for_each(|term| rename(term, &domain));
        Ok(values.join(plan, JoinKind::Semi, on).filtered(terms))
    }

    /// Lifts past a node with one input that keeps its rows apart.
    fn lift_step(&mut self, Plan { mut node, mut inputs }: Plan) -> Result<Lifted> {
        let needs_keys = matches!(node, Node::Window { .. });
        let Lifted { plan, mut terms } = self.lift_input(inputs.remove(0), &mut node, needs_keys)?;
        match &mut node {
            _ if terms.is_empty() => {}
            Node::Project(items) => {
                let mut dropped: HashSet<_> = plan.output().into_iter().collect();
                items.iter().for_each(|(id, _)| _ = dropped.remove(id));
                items.extend(self.binder.passing(terms.iter().flat_map(Expr::columns).filter(|id| dropped.remove(id))));
            }
            Node::Window { spec, .. } => {
                spec.partition_by.extend(self.keys(&plan, &mut terms).into_iter().flatten().map(|key| key.clone()));
            }
            Node::Script { .. } => return Err(unsupported("TRANSFORM")),
            _ => {}
        }
        Ok(Lifted { plan: plan.then(node), terms })
    }

    /// Lifts the input of `node`. Afterwards `node` reads no outer column, and with `needs_keys` the terms have keys.
    fn lift_input(&mut self, input: Plan, node: &mut Node, needs_keys: bool) -> Result<Lifted> {
        let mut lifted = self.lift(input)?;
        if !self.is_node_correlated(node) && (!needs_keys || self.keys(&lifted.plan, &mut lifted.terms).is_some()) {
            return Ok(lifted);
        }
        let (lifted, domain) = self.join_domain(lifted)?;
        node.exprs_mut().into_iter().for_each(|expr| rename(expr, &domain));
        Ok(lifted)
    }

    /// The inner sides of `terms`, if each is an equality between `plan` and the outside or does not read `plan`.
    fn keys<'t>(&self, plan: &Plan, terms: &'t mut [Expr]) -> Option<Vec<&'t mut Expr>> {
        let inner: HashSet<_> = plan.output().into_iter().collect();
        let reads_inner = |expr: &Expr| expr.columns().iter().any(|id| inner.contains(id));
        let key = |term: &'t mut Expr| {
            let is_equality = term.is_call("=") || term.is_call("<=>");
            let side = term.args.iter_mut().filter(|side| reads_inner(side)).exactly_one().ok()?;
            (is_equality && !self.is_correlated(side)).then_some(side)
        };
        terms.iter_mut().filter(|term| reads_inner(term)).map(key).collect()
    }

    /// Lifts past an aggregate by adding the terms' keys to its own.
    fn lift_groups(&mut self, Plan { mut node, mut inputs }: Plan) -> Result<Lifted> {
        let Lifted { plan, mut terms } = self.lift_input(inputs.remove(0), &mut node, true)?;
        if let Node::Aggregate { keys, .. } = &mut node {
            for key in self.keys(&plan, &mut terms).into_iter().flatten() {
                let id = self.binder.column_for(key, "key");
                keys.push((id, mem::replace(key, self.binder.columns.expr(id))));
            }
        }
        Ok(Lifted { plan: plan.then(node), terms })
    }

    /// Lifts an aggregate without keys, which must have a row even for an outer row that nothing matches. So the caller
    /// makes a left join, and then reads each call through the expression given here: `coalesce(count, 0)`.
    pub fn lift_total(&mut self, aggregate: Plan) -> Result<(Lifted, Vec<(ColumnId, Expr)>)> {
        let mut lifted = self.lift_groups(aggregate)?;
        let Node::Aggregate { calls, .. } = &mut lifted.plan.node else {
            return Err(Error::internal("a total is no aggregate"));
        };
        let mut row = vec![];
        for (id, call) in calls {
            let mut value = self.binder.columns.expr(*id);
            let original = *id;
            if !lifted.terms.is_empty() {
                *id = self.binder.columns.add_like(original);
                value = self.binder.columns.expr(*id);
                let otherwise = value_over_no_rows(call)?;
                if otherwise.as_literal() != Some(&Value::Null) {
                    value = binary("coalesce", value, otherwise)?;
                }
            }
            row.push((original, value));
        }
        Ok((lifted, row))
    }

    /// The same below the subquery's top, where the domain takes the place of the outer rows.
    fn lift_inner_total(&mut self, aggregate: Plan) -> Result<Lifted> {
        let (Lifted { plan, terms: mut on }, mut row) = self.lift_total(aggregate)?;
        if on.is_empty() {
            return Ok(Lifted { plan, terms: on });
        }
        let (Lifted { plan: values, terms }, domain) = self.domain()?;
        on.iter_mut().for_each(|term| rename(term, &domain));
        row.extend(self.binder.passing(values.output()));
        Ok(Lifted { plan: values.join(plan, JoinKind::Left, on).then(Node::Project(row)), terms })
    }

    /// A limit for each outer row is a filter on `row_number()`.
    fn lift_limit(&mut self, mut input: Plan, offset: u64, rows: u64) -> Result<Lifted> {
        let mut sort = Node::Sort(vec![]);
        if let Node::Sort(_) = input.node {
            (sort, input) = (input.node, input.inputs.remove(0));
        }
        let Lifted { plan, mut terms } = self.lift_input(input, &mut sort, true)?;
        let order_by = if let Node::Sort(order) = sort { order } else { vec![] };
        let partition_by: Vec<_> = self.keys(&plan, &mut terms).into_iter().flatten().map(|key| key.clone()).collect();
        if partition_by.is_empty() {
            let sorted = if order_by.is_empty() { plan } else { plan.then(Node::Sort(order_by)) };
            return Ok(Lifted { plan: sorted.then(Node::Limit { offset, rows }), terms });
        }
        let call = window::call("row_number", vec![], false, false, None, &order_by)?;
        let id = self.binder.columns.add("row_number", call.data_type.clone());
        let compare = |operator, bound: u64| {
            binary(operator, self.binder.columns.expr(id), bigint(bound.try_into().unwrap_or(i64::MAX)))
        };
        let within = vec![compare(">", offset)?, compare("<=", offset.saturating_add(rows))?];
        let spec = WindowSpec { partition_by, order_by, calls: vec![call] };
        Ok(Lifted { plan: plan.then(Node::Window { spec, columns: vec![id] }).filtered(within), terms })
    }

    fn lift_join(&mut self, mut join: Join, left: Plan, right: Plan) -> Result<Lifted> {
        let mut sides = [self.lift(left)?, self.lift(right)?];
        let (correlated, own): (Vec<_>, Vec<_>) = join.on.into_iter().partition(|term| self.is_correlated(term));
        join.on = own;
        // Terms may rise from a side whose rows the join never makes up or uses only for matching.
        let free = usize::from(join.kind == JoinKind::Right);
        let mut stuck = [correlated, mem::take(&mut sides[1 - free].terms)].concat();
        match join.kind {
            JoinKind::Inner => sides[free].terms.append(&mut stuck),
            JoinKind::Full if !(stuck.is_empty() && sides[free].terms.is_empty()) => {
                return Err(unsupported("a FULL JOIN"));
            }
            _ if stuck.is_empty() => {}
            _ => {
                sides.swap(0, free);
                let [kept, other] = sides;
                let (kept, domain) = self.join_domain(kept)?;
                stuck.iter_mut().for_each(|term| rename(term, &domain));
                join.on.append(&mut stuck);
                sides = [kept, other];
                sides.swap(0, free);
            }
        }
        let terms = mem::take(&mut sides[free].terms);
        Ok(Lifted { plan: Plan { node: Node::Join(join), inputs: sides.map(|side| side.plan).into() }, terms })
    }

    fn lift_union(
        &mut self,
        mut columns: Vec<ColumnId>,
        mut sources: Vec<Vec<ColumnId>>,
        inputs: Vec<Plan>,
    ) -> Result<Lifted> {
        let lifted: Vec<_> = inputs.into_iter().map(|input| self.lift(input)).try_collect()?;
        let (mut inputs, mut terms) = (vec![], vec![]);
        if lifted.iter().all(|input| input.terms.is_empty()) {
            inputs.extend(lifted.into_iter().map(|input| input.plan));
        } else {
            for (input, source) in lifted.into_iter().zip(&mut sources) {
                let (input, domain) = self.join_domain(input)?;
                source.extend(self.read.iter().map(|id| domain[id]));
                inputs.push(input.plan);
            }
            let united: Vec<_> = self.read.iter().map(|&id| self.binder.columns.add_like(id)).collect();
            terms = self.same_as_outer(&united)?;
            columns.extend(united);
        }
        Ok(Lifted { plan: Plan { node: Node::Union { columns, sources }, inputs }, terms })
    }

    /// Applies the terms in a join with the domain. Also gives the domain's column for each outer one.
    fn join_domain(&mut self, Lifted { plan, terms: mut on }: Lifted) -> Result<(Lifted, Renaming)> {
        let (Lifted { plan: values, terms }, domain) = self.domain()?;
        on.iter_mut().for_each(|term| rename(term, &domain));
        Ok((Lifted { plan: plan.join(values, JoinKind::Inner, on), terms }, domain))
    }

    fn domain(&mut self) -> Result<(Lifted, Renaming)> {
        let mut rows = source_of(self.outer, &self.read);
        let copied = self.binder.renew(&mut rows)?;
        try_for_each_expr(&mut rows, &mut |expr| {
            if expr.is_deterministic() { Ok(()) } else { Err(unsupported("a query on random values")) }
        })?;
        let ids: Vec<_> = self.read.iter().map(|&id| self.binder.columns.add_like(id)).collect();
        let keys =
            ids.iter().zip(&self.read).map(|(id, outer)| (*id, self.binder.columns.expr(copied[outer]))).collect();
        let lifted =
            Lifted { plan: rows.then(Node::Aggregate { keys, calls: vec![] }), terms: self.same_as_outer(&ids)? };
        Ok((lifted, self.read.iter().copied().zip(ids).collect()))
    }

    fn same_as_outer(&self, ids: &[ColumnId]) -> Result<Vec<Expr>> {
        let columns = &self.binder.columns;
        ids.iter().zip(&self.read).map(|(&id, &outer)| binary("<=>", columns.expr(id), columns.expr(outer))).collect()
    }
}

/// A part of `plan` that has at least all its values of `columns`. Surplus values in a domain match no outer row.
fn source_of(plan: &Plan, columns: &[ColumnId]) -> Plan {
    let has = |input: &Plan, columns: &[ColumnId]| {
        let output: HashSet<_> = input.output().into_iter().collect();
        columns.iter().all(|id| output.contains(id))
    };
    let whole_inputs = match &plan.node {
        Node::Filter(predicate) => {
            let source = source_of(&plan.inputs[0], columns);
            let mut terms = predicate.clone().into_conjuncts();
            terms.retain(|term| term.is_deterministic() && has(&source, &term.columns()));
            return source.filtered(terms);
        }
        // An outer join adds NULLs to its other side.
        Node::Join(join) => match join.kind {
            JoinKind::Inner => &plan.inputs[..],
            JoinKind::Left | JoinKind::Semi | JoinKind::Anti => &plan.inputs[..1],
            JoinKind::Right => &plan.inputs[1..],
            JoinKind::Full => &[],
        },
        _ => &plan.inputs[..],
    };
    whole_inputs
        .iter()
        .find(|input| has(input, columns))
        .map_or_else(|| plan.clone(), |input| source_of(input, columns))
}

fn unsupported(what: &str) -> Error {
    Error::invalid(format!("skep cannot carry this subquery's use of outer columns through {what}"))
        .with_help("write it as a join")
}
