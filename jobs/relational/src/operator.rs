//! One step of a mapper or reducer: batches in, batches out.

use mr_core::task::Flow;
use mr_core::{Batch, Result};
use mr_expr::Expr;

/// The rest of the pipeline.
pub type Next<'a> = &'a mut dyn FnMut(Batch) -> Result<Flow>;

pub trait Operator {
    /// Takes a batch that is not empty. May stop as soon as `next` has had enough, and then says so too.
    fn push(&mut self, batch: Batch, next: Next) -> Result<Flow>;

    /// Passes on whatever was held back. Called once, also after [`Flow::Enough`].
    fn finish(&mut self, _next: Next) -> Result<()> {
        Ok(())
    }
}

/// Like `?`, and also leaves the function once the rest of the pipeline has had enough.
macro_rules! more {
    ($flow:expr) => {
        if $flow? == mr_core::task::Flow::Enough {
            return Ok(mr_core::task::Flow::Enough);
        }
    };
}
pub(crate) use more;

/// Operators in a row, each of which feeds the next.
pub struct Chain<'a>(pub Vec<Box<dyn Operator + 'a>>);

impl Operator for Chain<'_> {
    fn push(&mut self, batch: Batch, next: Next) -> Result<Flow> {
        push_through(&mut self.0, batch, next)
    }

    fn finish(&mut self, next: Next) -> Result<()> {
        let mut unfinished = self.0.as_mut_slice();
        while let Some((first, rest)) = unfinished.split_first_mut() {
            first.finish(&mut |batch| push_through(rest, batch, next))?;
            unfinished = rest;
        }
        Ok(())
    }
}

fn push_through(operators: &mut [Box<dyn Operator + '_>], batch: Batch, next: Next) -> Result<Flow> {
    match operators.split_first_mut() {
        _ if batch.is_empty() => Ok(Flow::More),
        Some((first, rest)) => first.push(batch, &mut |batch| push_through(rest, batch, next)),
        None => next(batch),
    }
}

/// Chains side by side. Each gets every batch, and all feed the same next operator.
pub struct Branches<'a>(pub Vec<Chain<'a>>);

impl Operator for Branches<'_> {
    fn push(&mut self, batch: Batch, next: Next) -> Result<Flow> {
        for branch in &mut self.0 {
            more!(branch.push(batch.clone(), next));
        }
        Ok(Flow::More)
    }

    fn finish(&mut self, next: Next) -> Result<()> {
        self.0.iter_mut().try_for_each(|branch| branch.finish(next))
    }
}

/// `expr` over just the columns that it reads, and those columns.
pub(crate) fn narrowed(expr: &Expr) -> (Expr, Vec<usize>) {
    let mut columns = expr.columns();
    columns.sort_unstable();
    columns.dedup();
    let mut expr = expr.clone();
    expr.renumber(&mut |column| columns.partition_point(|&read| read < column));
    (expr, columns)
}
