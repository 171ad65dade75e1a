//! What the planner may assume about an expression.

use crate::declare::{Function, Traits};
use crate::functions::registry;
use crate::{Expr, Op};

impl Expr {
    /// Whether equal inputs give equal results within a statement.
    pub fn is_deterministic(&self) -> bool {
        !self.any(&mut |expr| expr.traits().varies)
    }

    /// Whether some value could stop the query. Such an expression must not move to where it sees more rows.
    pub fn can_fail(&self) -> bool {
        self.any(&mut |expr| expr.traits().can_fail)
    }

    /// Whether the result is sure to be NULL when the columns that `is_null` picks are.
    pub fn is_null_when(&self, is_null: &impl Fn(usize) -> bool) -> bool {
        let surely_null = |arg: &Expr| arg.is_null_when(is_null);
        match &self.op {
            Op::Column(column) => is_null(*column),
            Op::Literal(value) => value.is_null(),
            Op::Cast | Op::And | Op::Or => self.args.iter().all(surely_null),
            Op::Case => self.args.chunks(2).filter_map(<[Expr]>::last).all(surely_null),
            Op::Call(name) if name == "coalesce" => self.args.iter().all(surely_null),
            Op::Call(name) if name == "in" => surely_null(&self.args[0]),
            Op::Call(_) => !self.traits().sees_nulls && self.args.iter().any(surely_null),
        }
    }

    pub(crate) fn function(&self) -> Option<&'static Function> {
        match &self.op {
            Op::Call(name) => registry().get(name),
            _ => None,
        }
    }

    /// Of the outermost operation alone.
    pub(crate) fn traits(&self) -> Traits {
        match self.function() {
            Some(function) if function.traits.can_fail_unless_literal => {
                Traits { can_fail: self.args.iter().skip(1).any(|arg| arg.as_literal().is_none()), ..function.traits }
            }
            Some(function) => function.traits,
            None if self.op == Op::Cast => {
                Traits { cheap: crate::cast::is_cheap(&self.args[0].data_type, &self.data_type), ..Traits::default() }
            }
            None => Traits { cheap: true, sees_nulls: true, ..Traits::default() },
        }
    }
}
