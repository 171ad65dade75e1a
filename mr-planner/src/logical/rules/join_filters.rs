//! Filters at a join: which side each term of WHERE and ON may move to.
//!
//! |Term|May move to a side that is…|Because|
//! |---|---|---|
//! |WHERE|never padded with NULLs|it would miss the NULLs that padding adds|
//! |ON|not preserved|a preserved row that fails ON must still come out|

use itertools::Itertools;
use mr_expr::Expr;
use mr_relational::join::Alone;

use super::outer_joins::without_useless_padding;
use super::push_filters;
use crate::logical::terms::{implied_over, is_movable, reads_only, split};
use crate::logical::{ColumnSet, JoinKind, Node, Plan};

pub fn push(mut plan: Plan, mut terms: Vec<Expr>) -> Plan {
    let Node::Join(join) = &mut plan.node else { unreachable!("called for joins") };
    let columns: [ColumnSet; 2] = [0, 1].map(|side| plan.inputs[side].output().into_iter().collect());
    join.kind = without_useless_padding(join.kind, &terms, &columns);
    let mut on = split(Expr::and(join.on.drain(..)));
    if join.kind == JoinKind::Inner {
        on.append(&mut terms);
    }

    let preserved = join.kind.alone().map(|alone| alone == Alone::Unmatched);
    let mut below = [vec![], vec![]];
    for side in [0, 1] {
        if !preserved[1 - side] {
            move_terms(&mut terms, &columns[side], &mut below[side]);
        }
        if !preserved[side] {
            move_terms(&mut on, &columns[side], &mut below[side]);
        }
    }
    let mirrored =
        [0, 1].map(|side| if preserved[side] { vec![] } else { mirror(&below[1 - side], &on, &columns[side]) });

    join.on = on.into_iter().filter(|term| *term != Expr::boolean(true)).unique().collect();
    let mut sides = below.into_iter().zip(mirrored).map(|(own, mirrored)| own.into_iter().chain(mirrored).unique());
    plan.map_inputs(|input| push_filters::push(input, sides.next().into_iter().flatten().collect())).filtered(terms)
}

/// Moves the terms that read only `columns`, and copies what the others imply about those.
fn move_terms(terms: &mut Vec<Expr>, columns: &ColumnSet, below: &mut Vec<Expr>) {
    below.extend(terms.extract_if(.., |term| reads_only(term, columns) && is_movable(term)));
    below.extend(terms.iter().filter_map(|term| implied_over(term, columns)));
}

/// With `a = b`, a row can match only if `b` passes the filters on `a`. Doubles are left alone, as `0.0 = -0.0`.
fn mirror(terms: &[Expr], on: &[Expr], target: &ColumnSet) -> Vec<Expr> {
    let mut mirrored = vec![];
    for equality in on.iter().filter(|term| term.is_call("=")) {
        let [a, b] = equality.args.as_slice() else { continue };
        let (Some(x), Some(y)) = (a.as_column(), b.as_column()) else { continue };
        let is_exact = a.data_type.layout() != mr_core::Layout::Float && !a.data_type.is_nested();
        if a.data_type != b.data_type || !is_exact || target.contains(&x) == target.contains(&y) {
            continue;
        }
        let (from, to) = if target.contains(&y) { (x, y) } else { (y, x) };
        for term in terms.iter().filter(|term| term.columns().into_iter().all_equal_value() == Ok(from)) {
            let mut term = term.clone();
            term.renumber(&mut |_| to);
            mirrored.push(term);
        }
    }
    mirrored
}
