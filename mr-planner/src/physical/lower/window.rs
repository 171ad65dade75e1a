//! Windows: a shuffle by the partition, sorted by the partition and then the order. Windows in a row share one if they can.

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
        if !share_shuffle(plan, &partition, &order, true) {
            let sorted = [ascending(&partition), order.clone()].concat();
            plan.exchange(Exchange::new(Distribution::by(&partition), sorted, Purpose::Window));
        }
        let columns = [&plan.columns[..], results].concat();
        plan.push(Operator::Window(Window { partition, order, calls: spec.calls.clone() }), columns);
    }
}

/// Makes the shuffle of the windows at the top of `plan` serve one more, if it can. If their results do not depend on
/// the order of ties, it `may_refine` that order.
fn share_shuffle(plan: &mut Physical, partition: &[ColumnId], order: &Ordering, may_refine: bool) -> bool {
    match &mut plan.operator {
        Operator::Project(_) => share_shuffle(&mut plan.inputs[0], partition, order, may_refine),
        Operator::Window(window) => {
            let may_refine = may_refine && window.calls.iter().all(ignores_order_of_ties);
            share_shuffle(&mut plan.inputs[0], partition, order, may_refine)
        }
        Operator::Exchange(exchange) if matches!(exchange.purpose, Purpose::Window) => {
            let Distribution::Hash { keys, .. } = &mut exchange.distribution else { return false };
            let common: Vec<_> = keys.iter().copied().filter(|key| partition.contains(key)).collect();
            let refined = refined(&exchange.order, partition, order)
                .filter(|refined| may_refine || refined.len() == exchange.order.len())
                .filter(|refined| refined.iter().all(|(id, _)| plan.columns.contains(id)));
            // With no key in common, all rows would go to one reducer.
            let Some(refined) = refined.filter(|_| keys.is_empty() || !common.is_empty()) else { return false };
            (*keys, exchange.order) = (common, refined);
            true
        }
        _ => false,
    }
}

/// An order that starts with `present`, and has each partition's rows together and in `order`.
fn refined(present: &Ordering, partition: &[ColumnId], order: &Ordering) -> Option<Ordering> {
    let grouped = present.iter().take_while(|(id, _)| partition.contains(id)).count();
    let (mut wanted, rest) = (present[..grouped].to_vec(), [ascending(partition), order.clone()].concat());
    for (id, order) in rest {
        if wanted.iter().all(|(known, _)| *known != id) {
            wanted.push((id, order));
        }
    }
    let (shorter, longer) = if wanted.len() < present.len() { (&wanted, present) } else { (present, &wanted) };
    longer.starts_with(shorter).then(|| longer.clone())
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
