//! LATERAL VIEW: joins each row with the rows that a table function makes from it.
//!
//! However many rows one row makes, they leave in batches of at most [`BATCH_ROWS`].

use mr_core::column::NO_ROW;
use mr_core::task::Flow;
use mr_core::{BATCH_ROWS, Batch, Result};
use mr_expr::generator::{Generated, Generator, Shape, generator};
use mr_expr::{Environment, Evaluator, GeneratorCall};

use crate::operator::{Next, Operator};

/// Puts out the input's columns `keep`, and then the call's. With `outer`, a row that makes none gets one of NULLs.
pub fn operator(
    call: &GeneratorCall,
    outer: bool,
    keep: &[usize],
    environment: &Environment,
) -> Result<Box<dyn Operator>> {
    let args = Evaluator::new(&call.args, environment)?;
    Ok(Box::new(Generate { args, generator: generator(call)?, outer, keep: keep.to_vec() }))
}

struct Generate {
    args: Evaluator,
    generator: Generator,
    outer: bool,
    keep: Vec<usize>,
}

impl Generate {
    /// `runs` gives each input row's first generated row and their number. `step` leads from one to the next.
    fn join(
        &self,
        input: &Batch,
        generated: &Batch,
        runs: impl Iterator<Item = (u32, u64)>,
        step: u32,
        next: Next,
    ) -> Result<Flow> {
        let mut emit = |input_rows: &[u32], made_rows: &[u32]| {
            let made = if self.outer { generated.take_or_null(made_rows) } else { generated.take(made_rows) };
            next(input.take(input_rows).extended(made.into_columns()))
        };
        let (mut input_rows, mut made_rows) = (Vec::with_capacity(BATCH_ROWS), Vec::with_capacity(BATCH_ROWS));
        for (row, run) in (0..).zip(runs) {
            let (mut made, count) = if self.outer && run.1 == 0 { (NO_ROW, 1) } else { run };
            for _ in 0..count {
                input_rows.push(row);
                made_rows.push(made);
                made = made.wrapping_add(step);
                if input_rows.len() == BATCH_ROWS {
                    if emit(&input_rows, &made_rows)? == Flow::Enough {
                        return Ok(Flow::Enough);
                    }
                    input_rows.clear();
                    made_rows.clear();
                }
            }
        }
        if input_rows.is_empty() { Ok(Flow::More) } else { emit(&input_rows, &made_rows) }
    }
}

impl Operator for Generate {
    fn push(&mut self, batch: Batch, next: Next) -> Result<Flow> {
        let Generated { rows, shape } = (self.generator)(&self.args.evaluate(&batch)?)?;
        let input = batch.project(&self.keep);
        match shape {
            Shape::OneEach => next(input.extended(rows.into_columns())),
            Shape::Runs(runs) => {
                self.join(&input, &rows, runs.into_iter().map(|(first, length)| (first, length.into())), 1, next)
            }
            Shape::Copies(counts) => self.join(&input, &rows, (0..).zip(counts), 0, next),
        }
    }
}
