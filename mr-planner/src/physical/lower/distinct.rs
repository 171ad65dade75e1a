//! Several DISTINCTs in one GROUP BY, which still takes one shuffle.
//!
//! Calls that take one value under different conditions, as in a funnel, share it. Each gets a *mark*, which says
//! whether any row with that value met its condition.
//!
//! For values that do differ, the mapper aggregates once for each *set* of arguments. Its rows have the other sets'
//! columns NULL, which aggregates ignore:
//!
//! ```text
//! key   a      b      count(*)
//! 7     'x'    NULL   3           by key and a, with the plain aggregates
//! 7     NULL   12     0           by key and b
//! ```

use itertools::Itertools;
use mr_core::{DataType, Result, Value};
use mr_expr::aggregate::blank_states;
use mr_expr::{Expr, Op};
use mr_relational::aggregate::Emit;

use super::Lowering;
use super::aggregate::Pending;
use crate::logical::ColumnId;
use crate::physical::Physical;
use crate::physical::operator::{AggregateBranch, AggregateMethod, Operator};

pub(super) struct Mark {
    /// The position of the DISTINCT call that it is for.
    call: usize,
    is_met: Pending,
}

/// The aggregates that are worked out for each distinct value, as well as for each group.
pub(super) fn not_distinct<'p>(pending: &'p mut [Pending], marks: &'p mut [Mark]) -> Vec<&'p mut Pending> {
    let plain = pending.iter_mut().filter(|call| !call.function.distinct);
    plain.chain(marks.iter_mut().map(|mark| &mut mark.is_met)).collect()
}

impl Lowering<'_> {
    /// Has the calls that can share a value read one column, until [`Self::apply_marks`].
    pub(super) fn share_values(&mut self, plan: &mut Physical, pending: &mut [Pending]) -> Result<Vec<Mark>> {
        let value_of = |call: &Pending| match call.function.args.as_slice() {
            [arg] if call.function.distinct && arg.is_deterministic() => Some(unconditional(arg).clone()),
            _ => None,
        };
        let values = pending.iter().map(value_of).collect_vec();
        let mut tests = vec![];
        for value in values.iter().flatten().unique() {
            let calls = values.iter().positions(|other| other.as_ref() == Some(value)).collect_vec();
            let inputs = calls.iter().map(|&call| pending[call].inputs[0]).unique().collect_vec();
            if inputs.len() == 1 {
                continue;
            }
            let shared = match calls.iter().find(|&&call| pending[call].function.args[0] == *value) {
                Some(&bare) => self.columns.expr(pending[bare].inputs[0]),
                None => mr_expr::call("coalesce", inputs.iter().map(|&id| self.columns.expr(id)).collect())?,
            };
            let shared = self.compute(plan, &[shared])[0];
            for call in calls {
                let own = std::mem::replace(&mut pending[call].inputs[0], shared);
                if own != shared {
                    tests.push((call, mr_expr::call("isnotnull", vec![self.columns.expr(own)])?));
                }
            }
        }
        let inputs = self.compute(plan, &tests.iter().map(|(_, test)| test.clone()).collect_vec());
        let mark = |((call, test), input)| {
            let function = mr_expr::aggregate::call("max", vec![test], false)?;
            let result = self.columns.add(self.columns.show_call(&function), DataType::Boolean);
            Ok(Mark { call, is_met: Pending { result, function, inputs: vec![input], has_states: false } })
        };
        tests.into_iter().zip(inputs).map(mark).collect()
    }

    /// Once each value has one row, takes it away again from the calls whose condition it never met.
    pub(super) fn apply_marks(&mut self, plan: &mut Physical, pending: &mut [Pending], marks: &[Mark]) -> Result<()> {
        let masked = |mark: &Mark| {
            let (is_met, value) = (mark.is_met.inputs[0], self.columns.expr(pending[mark.call].inputs[0]));
            let null = Expr::null(value.data_type.clone());
            mr_expr::call("if", vec![self.columns.expr(is_met), value, null])
        };
        let masked: Vec<_> = marks.iter().map(masked).try_collect()?;
        marks.iter().zip(self.compute(plan, &masked)).for_each(|(mark, id)| pending[mark.call].inputs = vec![id]);
        Ok(())
    }

    /// Adds an operator with a branch for each of `sets`, and returns the new columns of the sets' values.
    pub(super) fn aggregate_each_set(
        &mut self,
        plan: &mut Physical,
        keys: &[ColumnId],
        sets: &[Vec<ColumnId>],
        (pending, marks): (&mut [Pending], &mut [Mark]),
        method: AggregateMethod,
    ) -> Result<Vec<ColumnId>> {
        let set_of = |call: &Pending| sets.iter().position(|set| *set == call.inputs).expect("each call has a set");
        let plain_count = pending.iter().filter(|call| !call.function.distinct).count();
        let marks_sets = marks.iter().map(|mark| set_of(&pending[mark.call]));
        let homes = std::iter::repeat_n(0, plain_count).chain(marks_sets).collect_vec();

        let (mut calls, mut aggregates) = (not_distinct(pending, marks), vec![]);
        for (at, set) in sets.iter().enumerate() {
            let fine_keys = keys.iter().chain(set).copied().unique().collect_vec();
            let own = calls.iter_mut().zip(&homes).filter(|(_, home)| **home == at);
            let mut own = own.map(|(call, _)| &mut **call).collect_vec();
            aggregates.push(self.aggregation(method, &fine_keys, &mut own, Emit::States));
        }

        let (keys, mut branches) = (keys.iter().copied().unique().collect_vec(), vec![]);
        for (at, (aggregate, columns)) in aggregates.into_iter().enumerate() {
            let mut row = self.columns.exprs(&keys);
            for (other, set) in sets.iter().enumerate() {
                let values = self.columns.exprs(set).into_iter();
                row.extend(values.map(|value| if other == at { value } else { Expr::null(value.data_type) }));
            }
            for (call, &home) in calls.iter().zip(&homes) {
                row.extend(if home == at { self.columns.exprs(&call.inputs) } else { blank_states(&call.function)? });
            }
            branches.push(AggregateBranch { aggregate, columns, rows: vec![row], coarser: vec![] });
        }

        let values = sets.iter().map(|set| set.iter().map(|&id| self.columns.add_like(id)).collect_vec()).collect_vec();
        let states = calls.iter().flat_map(|call| call.inputs.clone());
        plan.push(Operator::AggregateEach(branches), keys.into_iter().chain(values.concat()).chain(states).collect());
        for call in pending.iter_mut().filter(|call| call.function.distinct) {
            call.inputs = values[set_of(call)].clone();
        }
        Ok(values.concat())
    }
}

/// The value of a CASE that gives nothing else but NULL, or else `expr` itself.
fn unconditional(expr: &Expr) -> &Expr {
    if expr.op != Op::Case {
        return expr;
    }
    let results = expr.args.chunks(2).filter_map(<[Expr]>::last);
    results.filter(|result| result.as_literal() != Some(&Value::Null)).all_equal_value().map_or(expr, unconditional)
}
