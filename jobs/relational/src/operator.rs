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

/// `expr` over just the columns that it reads, and those columns.
pub(crate) fn narrowed(expr: &Expr) -> (Expr, Vec<usize>) {
    let mut columns = expr.columns();
    columns.sort_unstable();
    columns.dedup();
    let mut expr = expr.clone();
    expr.renumber(&mut |column| columns.partition_point(|&read| read < column));
    (expr, columns)
}
