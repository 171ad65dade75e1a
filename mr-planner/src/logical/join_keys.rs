//! ON, taken apart into the keys that rows are matched by and the rest.

use mr_core::DataType;
use mr_expr::{Expr, Op};
use mr_relational::join::compared_values;

use super::{ColumnId, ColumnSet};

#[derive(Clone)]
pub struct Condition {
    pub keys: Vec<Key>,
    pub rest: Vec<Expr>,
    /// Where there is no key, a value of each side that the rest compares.
    pub compared: Option<[Expr; 2]>,
}

#[derive(Clone)]
pub struct Key {
    /// Over the left side and over the right.
    pub sides: [Expr; 2],
    pub null_safe: bool,
}

impl Condition {
    pub fn new(on: &[Expr], left: &[ColumnId], right: &[ColumnId]) -> Self {
        let columns: [ColumnSet; 2] = [left, right].map(|ids| ids.iter().copied().collect());
        let mut condition = Self { keys: vec![], rest: vec![], compared: None };
        for term in on.iter().cloned().flat_map(Expr::into_conjuncts) {
            match key_sides(&term, &|side, id| columns[side].contains(&id)) {
                Some(sides) => {
                    condition.keys.push(Key { sides: sides.map(Expr::clone), null_safe: term.is_call("<=>") })
                }
                None => condition.rest.push(term),
            }
        }
        if condition.keys.is_empty() {
            condition.compared = compared_values(&Expr::and(condition.rest.clone()), &|id| columns[0].contains(&id));
        }
        condition
    }

    pub fn key_exprs(&self, side: usize) -> Vec<Expr> {
        self.keys.iter().map(|key| key.sides[side].clone()).collect()
    }

    pub fn null_safe(&self) -> Vec<bool> {
        self.keys.iter().map(|key| key.null_safe).collect()
    }

    /// The same condition with its keys in another order.
    pub fn permuted(&self, order: &[usize]) -> Self {
        Self { keys: order.iter().map(|&at| self.keys[at].clone()).collect(), ..self.clone() }
    }
}

/// If rows can be matched by `term`, its operands over the left side and the right. `has` tells each side's columns.
pub fn key_sides<'e>(term: &'e Expr, has: &dyn Fn(usize, ColumnId) -> bool) -> Option<[&'e Expr; 2]> {
    let [a, b] = term.args.as_slice() else { return None };
    if !(term.is_call("=") || term.is_call("<=>")) || a.data_type.layout() != b.data_type.layout() {
        return None;
    }
    let is_over = |expr: &Expr, side: usize| {
        let columns = expr.columns();
        !columns.is_empty() && columns.into_iter().all(|id| has(side, id))
    };
    let sides = [[a, b], [b, a]].into_iter().find(|[left, right]| is_over(left, 0) && is_over(right, 1))?;
    Some(sides.map(without_widening))
}

/// The columns of `a = b`, if equal values are held alike in both, so that either can stand for the other.
pub fn equal_columns(term: &Expr) -> Option<[ColumnId; 2]> {
    let [a, b] = term.args.as_slice() else { return None };
    let is_exact = term.is_call("=") && a.data_type.layout() == b.data_type.layout() && is_held_one_way(&a.data_type);
    Some([without_widening(a).as_column()?, without_widening(b).as_column()?]).filter(|_| is_exact)
}

/// Doubles are not: `0.0` equals `-0.0`.
pub fn is_held_one_way(data_type: &DataType) -> bool {
    !matches!(data_type, DataType::Float | DataType::Double) && !data_type.is_nested()
}

/// `expr` without a cast that changes no value as it is held, so that a key needs no column of its own.
pub fn without_widening(expr: &Expr) -> &Expr {
    let width = |data_type: &DataType| {
        [DataType::TinyInt, DataType::SmallInt, DataType::Int, DataType::BigInt].iter().position(|is| is == data_type)
    };
    match (&expr.op, expr.args.as_slice()) {
        (Op::Cast, [inner]) if width(&inner.data_type).is_some_and(|from| Some(from) <= width(&expr.data_type)) => {
            without_widening(inner)
        }
        _ => expr,
    }
}
