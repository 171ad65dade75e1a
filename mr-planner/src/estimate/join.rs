//! The rows of a join.

use std::rc::Rc;

use itertools::Itertools;
use mr_core::statistics::ValueRange;
use mr_expr::Expr;
use mr_relational::join::Alone;

use super::column::{ColumnEstimate, Estimate, combinations};
use super::selectivity;
use crate::logical::join_keys::key_sides;
use crate::logical::{JoinKind, LEFT, RIGHT};

/// An anti join is taken to keep at least this share of its rows, however surely they seem to match.
const LEAST_UNMATCHED: f64 = 0.1;

/// The share of an outer join's rows that is taken to be padded with NULLs.
const PADDED: f64 = 0.5;

/// Products of estimates stay finite under this.
const MOST_ROWS: f64 = 1e30;

type KeyPair = [Rc<ColumnEstimate>; 2];

pub fn joined(kind: JoinKind, on: &[Expr], sides: [&Estimate; 2]) -> Estimate {
    let mut estimate = Estimate { rows: join_rows(kind, on, sides), ..sides[LEFT].clone() };
    if kind.shows_right() {
        estimate.columns.extend(sides[RIGHT].columns.iter().map(|(&id, column)| (id, column.clone())));
    }
    for side in
        [LEFT, RIGHT].into_iter().filter(|side| kind.shows_right() && kind.alone()[1 - side] == Alone::Unmatched)
    {
        for &id in sides[side].columns.keys() {
            let column = estimate.column_mut(id);
            column.null_fraction = column.null_fraction.max(PADDED);
        }
    }
    // Only the values that both sides have are left.
    let keys = on.iter().filter(|_| matches!(kind, JoinKind::Inner | JoinKind::Semi));
    for key in keys.filter_map(|term| key_sides(term, &|side, id| sides[side].columns.contains_key(&id))) {
        for side in [LEFT, RIGHT] {
            let other = sides[1 - side].of_expr(key[1 - side]);
            if let Some(id) = key[side].as_column().filter(|id| estimate.columns.contains_key(id)) {
                let own = estimate.column_mut(id);
                if let Some(both) = overlap(own, &other) {
                    own.narrow_to(both);
                }
                (own.domain, own.distinct) = (own.domain.min(other.domain), own.distinct.min(other.distinct));
                let news = other.subsets.iter().filter(|(source, _)| own.subset_size(*source).is_none()).collect_vec();
                own.subsets.extend(news);
            }
        }
    }
    estimate
}

pub fn join_rows(kind: JoinKind, on: &[Expr], sides: [&Estimate; 2]) -> f64 {
    let (mut keys, mut rest): (Vec<KeyPair>, f64) = (vec![], 1.0);
    for term in on {
        match key_sides(term, &|side, id| sides[side].columns.contains_key(&id)) {
            Some(key) => keys.push([LEFT, RIGHT].map(|side| sides[side].of_expr(key[side]))),
            None => rest *= selectivity::of_term(term, sides[LEFT]),
        }
    }
    let [left, right] = sides.map(|side| side.rows);
    let chance = chance_of_match(&keys);
    let pairs = left * right * chance * rest;
    let right_keys = combinations(keys.iter().map(|key| &*key[RIGHT]), |key| (key.distinct, key.origin.rows_left));
    let matched = left * (right_keys.min(right) * chance).min(right * chance * rest).min(1.0);
    let rows = match kind {
        JoinKind::Inner => pairs,
        JoinKind::Left => pairs.max(left),
        JoinKind::Right => pairs.max(right),
        JoinKind::Full => pairs.max(left + right - pairs),
        JoinKind::Semi => matched,
        JoinKind::Anti => (left - matched).max(left * LEAST_UNMATCHED),
    };
    rows.min(MOST_ROWS)
}

/// That a row of each side have equal keys.
fn chance_of_match(keys: &[KeyPair]) -> f64 {
    if let [[left, right]] = keys {
        return 1.0 / common_domain(left, right);
    }
    // The keys of one table hang together, as a ticket and an item do, so they count as one.
    let of_side = |side: usize| combinations(keys.iter().map(|key| &*key[side]), |key| (key.domain, key.origin.rows));
    let apart: f64 = keys.iter().map(|[left, right]| whole_domain(left, right)).product();
    let narrowed: f64 =
        keys.iter().map(|[left, right]| whole_domain(left, right) / common_domain(left, right)).product();
    (narrowed / of_side(LEFT).max(of_side(RIGHT)).min(apart)).min(1.0)
}

/// How many values two columns draw on, given the sets of keys that both have been filtered by.
pub fn common_domain(a: &ColumnEstimate, b: &ColumnEstimate) -> f64 {
    let shared = a.subsets.iter().filter_map(|(source, _)| b.subset_size(*source));
    shared.fold(whole_domain(a, b), f64::min).max(1.0)
}

fn whole_domain(a: &ColumnEstimate, b: &ColumnEstimate) -> f64 {
    match (a.is_known, b.is_known) {
        // Only the rows in the range that both columns cover can match, and there the denser column has the values.
        (true, true) => match (a.range, b.range, overlap(a, b)) {
            (Some(of_a), Some(of_b), Some(both)) => {
                f64::max(a.domain * width(of_b), b.domain * width(of_a)) / width(both)
            }
            _ => a.domain.max(b.domain),
        },
        (true, false) => a.domain,
        (false, true) => b.domain,
        // Most joins are on the key of the smaller table.
        (false, false) => a.domain.min(b.domain),
    }
}

/// Nothing if they seem to have none, which is more often a sample's fault than true.
fn overlap(a: &ColumnEstimate, b: &ColumnEstimate) -> Option<ValueRange> {
    let (a, b) = a.range.zip(b.range)?;
    Some((a.0.max(b.0), a.1.min(b.1))).filter(|(least, most)| least <= most)
}

fn width((least, most): ValueRange) -> f64 {
    most - least + 1.0
}
