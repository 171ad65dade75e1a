//! Windows: a shuffle by the partition, sorted by the partition and then the order.
//!
//! Windows in a row share one shuffle if their partitions have a key in common. Where one order cannot serve both, the
//! reducers sort again.

use itertools::Itertools;
use mr_core::Value;
use mr_expr::Expr;
use mr_relational::window::{Bound, FrameUnit, WindowCall, WindowSpec};

use super::Lowering;
use super::order::ascending;
use crate::logical::ColumnId;
use crate::logical::join_keys::without_widening;
use crate::physical::Physical;
use crate::physical::operator::{Distribution, Exchange, Operator, Ordering, Purpose, TopOfGroups, Window};

impl Lowering<'_> {
    pub(super) fn window(&mut self, plan: &mut Physical, spec: &WindowSpec, results: &[ColumnId]) {
        let partition = self.compute(plan, &spec.partition_by);
        let order = self.compute_order(plan, &spec.order_by);
        match present_order(plan).filter(|_| narrow_shuffle(plan, &partition)) {
            Some(present) => {
                let (wanted, sorted_keys) = wanted_order(&present, &partition, &order);
                if !present.starts_with(&wanted) && !refine_order(plan, &wanted) {
                    plan.pass_through(Operator::Sort { order: wanted, sorted_keys });
                }
            }
            None => {
                let sorted = [ascending(&partition), order.clone()].concat();
                plan.exchange(Exchange::new(Distribution::by(&partition), sorted, Purpose::Window));
            }
        }
        let columns = [&plan.columns[..], results].concat();
        plan.push(Operator::Window(Window { partition, order, calls: spec.calls.clone() }), columns);
    }
}

/// The order of the rows, if `plan` ends in windows.
fn present_order(plan: &Physical) -> Option<Ordering> {
    match &plan.operator {
        Operator::Project(_) | Operator::Window(_) => present_order(&plan.inputs[0]),
        Operator::Sort { order, .. } => Some(order.clone()),
        Operator::Exchange(exchange) if matches!(exchange.purpose, Purpose::Window) => Some(exchange.order.clone()),
        _ => None,
    }
}

/// Has the windows' shuffle go by only those keys that are in `partition` too, unless that would leave one reducer.
fn narrow_shuffle(plan: &mut Physical, partition: &[ColumnId]) -> bool {
    let Some(Exchange { distribution: Distribution::Hash { keys, .. }, .. }) = plan.exchanges_mut().pop() else {
        return false;
    };
    let is_possible = keys.is_empty() || keys.iter().any(|key| partition.contains(key));
    keys.retain(|key| !is_possible || partition.contains(key));
    is_possible
}

/// An order that has each partition's rows together and in `order`, and how many of its keys start `present`.
fn wanted_order(present: &Ordering, partition: &[ColumnId], order: &Ordering) -> (Ordering, usize) {
    let grouped = present.iter().take_while(|(id, _)| partition.contains(id)).copied();
    let wanted =
        grouped.chain(ascending(partition)).chain(order.iter().copied()).unique_by(|(id, _)| *id).collect_vec();
    let shared = wanted.iter().zip(present).take_while(|(a, b)| a == b).count();
    (wanted, shared)
}

/// Has the last sort go on to `wanted`, if that only orders ties whose order no window since then can see.
fn refine_order(plan: &mut Physical, wanted: &Ordering) -> bool {
    let order = match &mut plan.operator {
        Operator::Window(window) if !window.calls.iter().all(ignores_order_of_ties) => return false,
        Operator::Sort { order, .. } => order,
        Operator::Exchange(exchange) => &mut exchange.order,
        _ => return refine_order(&mut plan.inputs[0], wanted),
    };
    let is_possible = wanted.starts_with(order) && wanted.iter().all(|(id, _)| plan.columns.contains(id));
    if is_possible {
        order.clone_from(wanted);
    }
    is_possible
}

fn ignores_order_of_ties(call: &WindowCall) -> bool {
    let sees_all_ties =
        call.frame.unit == FrameUnit::Range || [call.frame.start, call.frame.end] == [Bound::Unbounded; 2];
    match call.name.as_str() {
        "rank" | "dense_rank" | "percent_rank" | "cume_dist" => true,
        "count" | "sum" | "avg" | "min" | "max" => sees_all_ties,
        _ => false,
    }
}

/// If `filter` keeps only the first ranks of the window at the top of `plan`, the mappers need shuffle no others.
pub(super) fn keep_top_ranks(plan: &mut Physical, filter: &Expr) {
    let window = match &plan.operator {
        Operator::Project(_) => return keep_top_ranks(&mut plan.inputs[0], filter),
        Operator::Window(window) => window,
        _ => return,
    };
    if let ([call], Some(&rank)) = (window.calls.as_slice(), plan.columns.last())
        && let Operator::Exchange(exchange) = &mut plan.inputs[0].operator
        && let Some(rows) = filter.clone().into_conjuncts().iter().filter_map(|term| upper_bound(term, rank)).min()
        && ["row_number", "rank", "dense_rank"].contains(&call.name.as_str())
    {
        let ties = (call.name != "row_number").then(|| window.order.iter().map(|(id, _)| *id).collect());
        let is_dense = call.name == "dense_rank";
        exchange.combiner = Some(TopOfGroups { group: window.partition.clone(), ties, is_dense, rows });
        exchange.notes.push(format!("a combiner keeps the top {rows} of each partition"));
    }
}

/// The greatest value that `term` allows `column`, if it is a comparison with a constant.
fn upper_bound(term: &Expr, column: ColumnId) -> Option<u64> {
    let [left, right] = term.args.as_slice() else { return None };
    let is_column = |expr: &Expr| without_widening(expr).as_column() == Some(column);
    let (bound, strict, or_equal) = if is_column(left) { (right, "<", "<=") } else { (left, ">", ">=") };
    let bound = bound.as_literal().and_then(Value::as_int).filter(|_| is_column(left) || is_column(right))?;
    let is_bound = term.is_call(strict) || term.is_call(or_equal) || term.is_call("=");
    is_bound.then(|| bound.saturating_sub(term.is_call(strict).into()).max(0) as u64)
}
