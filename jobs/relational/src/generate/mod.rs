//! LATERAL VIEW: joins each row with the rows that a table function makes from it.
//!
//! However many rows one row makes, they leave in batches of at most [`mr_core::BATCH_ROWS`].

mod long_values;
mod with_readers;

use mr_core::column::NO_ROW;
use mr_core::task::Flow;
use mr_core::{Batch, Result};
use mr_expr::generator::{Generated, Generator, Shape, generator};
use mr_expr::{Environment, Evaluator, GeneratorCall};

use crate::operator::{Next, Operator};
use crate::pace::copies_at_once;
pub use with_readers::WithReaders;

/// Up to this many rows are written as a block of fixed size, since a loop would mispredict its end for each input row.
const FEW_ROWS: usize = 8;

/// Puts out the input's columns `keep`, and then the call's. With `outer`, a row that makes none gets one of NULLs.
pub fn operator(
    call: &GeneratorCall,
    outer: bool,
    keep: &[usize],
    environment: &Environment,
) -> Result<Box<dyn Operator>> {
    Ok(Box::new(Generate::new(call, outer, keep, environment)?))
}

struct Generate {
    args: Evaluator,
    generator: Generator,
    outer: bool,
    keep: Vec<usize>,
}

impl Generate {
    fn new(call: &GeneratorCall, outer: bool, keep: &[usize], environment: &Environment) -> Result<Self> {
        let args = Evaluator::new(&call.args, environment)?;
        Ok(Self { args, generator: generator(call)?, outer, keep: keep.to_vec() })
    }

    /// The columns that are kept, and what the call makes.
    fn generate(&mut self, batch: &Batch) -> Result<(Batch, Generated)> {
        Ok((batch.project(&self.keep), (self.generator)(&self.args.evaluate(batch)?)?))
    }

    fn emit(&self, input: Batch, Generated { rows, shape }: Generated, next: Next) -> Result<Flow> {
        match shape {
            Shape::OneEach => next(input.extended(rows.into_columns())),
            Shape::Runs(runs) => self.join_runs(&input, &rows, &runs, next),
            Shape::Copies(counts) => self.join(&input, &rows, (0..).zip(counts), 0, next),
        }
    }

    fn join_runs(&self, input: &Batch, generated: &Batch, runs: &[(u32, u32)], next: Next) -> Result<Flow> {
        self.join(input, generated, runs.iter().map(|&(first, length)| (first, length.into())), 1, next)
    }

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
        let batch_rows = copies_at_once(input);
        let (mut input_rows, mut made_rows) = (Vec::with_capacity(batch_rows), Vec::with_capacity(batch_rows));
        for (row, run) in (0..).zip(runs) {
            let (mut made, count) = if self.outer && run.1 == 0 { (NO_ROW, 1) } else { run };
            if count <= FEW_ROWS as u64 && input_rows.len() + FEW_ROWS < batch_rows {
                let end = input_rows.len() + count as usize;
                input_rows.extend([row; FEW_ROWS]);
                made_rows.extend(std::array::from_fn::<_, FEW_ROWS, _>(|at| made.wrapping_add(at as u32 * step)));
                input_rows.truncate(end);
                made_rows.truncate(end);
                continue;
            }
            for _ in 0..count {
                input_rows.push(row);
                made_rows.push(made);
                made = made.wrapping_add(step);
                if input_rows.len() == batch_rows {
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
        let (input, generated) = self.generate(&batch)?;
        self.emit(input, generated, next)
    }
}

#[cfg(test)]
mod tests {
    use mr_core::{BATCH_ROWS, DataType, Value, column};
    use mr_expr::Expr;

    use super::*;
    use crate::test_task;

    #[test]
    fn posexplode_matches_a_plain_loop() {
        let mut random = fastrand::Rng::with_seed(1);
        let list = |length: i64| Value::List((0..length).map(|item| Value::Int(item * 3)).collect());
        let mut lists: Vec<_> =
            (0..50).map(|_| if random.bool() { list(random.i64(0..4)) } else { Value::Null }).collect();
        lists[20] = list(BATCH_ROWS as i64 + 9);
        let data_type = DataType::array(DataType::Int);
        let input =
            Batch::new(vec![column::from_values(&lists, &data_type), column::ints((0..50).collect(), None)], 50);
        let call = mr_expr::generator::call("posexplode", vec![Expr::column(0, data_type)]).unwrap();

        for outer in [false, true] {
            let mut expected = vec![];
            for (row, list) in (0..).map(Value::Int).zip(&lists) {
                let items = list.as_list().unwrap_or_default();
                expected.extend((0..).zip(items).map(|(at, item)| vec![row.clone(), Value::Int(at), item.clone()]));
                expected.extend((outer && items.is_empty()).then(|| vec![row, Value::Null, Value::Null]));
            }
            let generate = operator(&call, outer, &[1], &Environment::default()).unwrap();
            assert_eq!(test_task::run(generate, input.chunks(7)).unwrap(), expected);
        }
    }

    #[test]
    fn endless_rows_come_in_batches_until_there_are_enough() {
        let call = mr_expr::generator::call("replicate_rows", vec![Expr::column(0, DataType::BigInt); 2]).unwrap();
        let mut generate = operator(&call, false, &[], &Environment::default()).unwrap();
        let mut sizes = vec![];
        let flow = generate.push(Batch::new(vec![column::ints(vec![i64::MAX], None)], 1), &mut |batch| {
            sizes.push(batch.rows());
            Ok(if sizes.len() < 2 { Flow::More } else { Flow::Enough })
        });
        assert_eq!((flow.unwrap(), sizes), (Flow::Enough, vec![BATCH_ROWS; 2]));
    }
}
