//! One step of a mapper or reducer: batches in, batches out.

use mr_core::task::Flow;
use mr_core::{Batch, Result};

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
