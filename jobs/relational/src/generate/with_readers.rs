//! A LATERAL VIEW together with the filters and projections after it, when those read an array or string of its input.
//!
//! Repeating a long value for each of many items takes the square of its length. So a row that has both goes through
//! steps of its own, in which the value is a constant. All other rows take the usual steps, and the order is kept.

use mr_core::task::{Flow, Task};
use mr_core::{Batch, Column, ColumnExt, DataType, Result, column};
use mr_expr::generator::{Generated, Shape};
use mr_expr::{Environment, Expr};

use super::Generate;
use super::long_values::{candidates, restartable, with_constants};
use crate::operator::{Chain, Next, Operator, more};
use crate::pace::{Pace, lookups_at_once};
use crate::pipeline::standalone_chain;
use crate::step::Step;

/// Making a value a constant takes about as long as this many copies of it.
const MANY_ROWS: u32 = if cfg!(test) { 2 } else { 128 };

/// Copying this much takes longer than making steps for one row. An array of 181 numbers reaches it.
const COPIED_BYTES: usize = if cfg!(test) { 64 } else { 256 << 10 };

/// A string is shared, and costs only if it is read to its end, so it counts for this many times less.
const STRING_DISCOUNT: usize = 16;

pub struct WithReaders<'a> {
    generate: Generate,
    pace: Pace,
    steps: Vec<Step>,
    usual: Chain<'a>,
    /// The kept columns that may be made constants.
    candidates: Vec<(usize, DataType)>,
    environment: Environment,
    task: Task,
}

impl WithReaders<'_> {
    /// An operator for the first of `steps` and how many it stands for, if they begin with such a lateral view.
    pub fn start(steps: &[Step], environment: &Environment, task: &Task) -> Result<Option<(Self, usize)>> {
        let [Step::Generate { call, outer, keep }, later @ ..] = steps else { return Ok(None) };
        let steps = restartable(later);
        let candidates = candidates(steps, keep.len());
        if candidates.is_empty() {
            return Ok(None);
        }
        let operator = Self {
            generate: Generate::new(call, *outer, keep, environment)?,
            pace: Pace::new(),
            steps: steps.to_vec(),
            usual: standalone_chain(steps, environment, task)?,
            candidates,
            environment: environment.clone(),
            task: task.clone(),
        };
        Ok(Some((operator, 1 + steps.len())))
    }

    /// Adds the bytes that it generates to `bytes`.
    fn push_slice(&mut self, batch: &Batch, bytes: &mut usize, next: Next) -> Result<Flow> {
        let (input, generated) = self.generate.generate(batch)?;
        let mut send = |chain: &mut Chain, made: Batch| {
            *bytes += made.memory_size();
            chain.push(made, next)
        };
        let Generated { rows, shape: Shape::Runs(runs) } = &generated else {
            return self.generate.emit(input, generated, &mut |made| send(&mut self.usual, made));
        };
        let mut start = 0;
        for (row, run) in runs.iter().enumerate().filter(|(_, run)| run.1 >= MANY_ROWS) {
            let Some((kept, mut own)) = self.steps_for(&input, row, run.1) else { continue };
            let (before, runs) = (input.slice(start..row), &runs[start..row]);
            more!(self.generate.join_runs(&before, rows, runs, &mut |made| send(&mut self.usual, made)));
            more!(self.generate.join_runs(&kept, rows, &[*run], &mut |made| send(&mut own, made)));
            start = row + 1;
        }
        let rest = input.slice(start..input.rows());
        self.generate.join_runs(&rest, rows, &runs[start..], &mut |made| send(&mut self.usual, made))
    }

    /// A row without its long arrays, and steps that have them built in, if that pays for so many `copies`.
    fn steps_for(&self, input: &Batch, row: usize, copies: u32) -> Option<(Batch, Chain<'static>)> {
        let value = |at: usize| input.column(at).slice(row, 1);
        let is_long = |(at, data_type): &&(usize, DataType)| {
            let discount = if data_type.is_nested() { 1 } else { STRING_DISCOUNT };
            column::memory_size(&value(*at)).saturating_mul(copies as usize) >= COPIED_BYTES * discount
        };
        let mut long = self.candidates.iter().filter(is_long).peekable();
        long.peek()?;
        let mut kept: Vec<Column> = (0..input.width()).map(value).collect();
        let (mut constants, mut batch_rows) = (vec![None; kept.len()], usize::MAX);
        for (at, data_type) in long {
            constants[*at] = Some(Expr::literal(kept[*at].value_at(0), data_type.clone()));
            if data_type.is_nested() {
                batch_rows = batch_rows.min(lookups_at_once(&kept[*at]));
                kept[*at] = column::nulls(data_type, 1);
            }
        }
        let mut chain = Chain(vec![]);
        for step in with_constants(&self.steps, &constants, &self.environment)? {
            chain.0.push(Box::new(Chunks(batch_rows)));
            // A constant may be refused at once, as a bad pattern is, although no row would have reached it.
            chain.0.extend(standalone_chain(&[step], &self.environment, &self.task).ok()?.0);
        }
        Some((Batch::new(kept, 1), chain))
    }
}

impl Operator for WithReaders<'_> {
    fn push(&mut self, batch: Batch, next: Next) -> Result<Flow> {
        let mut pace = Pace(self.pace.0);
        let flow = pace.feed(&batch, |slice, bytes| self.push_slice(&slice, bytes, next));
        self.pace = pace;
        flow
    }
}

/// Passes on at most so many rows at a time.
struct Chunks(usize);

impl Operator for Chunks {
    fn push(&mut self, batch: Batch, next: Next) -> Result<Flow> {
        for chunk in batch.chunks(self.0) {
            more!(next(chunk));
        }
        Ok(Flow::More)
    }
}

#[cfg(test)]
mod tests {
    use mr_core::{Settings, Value};

    use super::*;
    use crate::test_task;

    #[test]
    fn long_values_as_constants_give_the_rows_of_the_usual_steps() {
        let mut random = fastrand::Rng::with_seed(1);
        let (int, environment, task) = (DataType::Int, Environment::default(), test_task::task(Settings::default()));
        let map = DataType::Map(int.clone().into(), DataType::array(int.clone()).into());
        let types = [DataType::array(int.clone()), map, DataType::String, int.clone(), int.clone()];
        let [array, map, text, position, item] = std::array::from_fn(|at| Expr::column(at, types[at].clone()));
        let call = |name: &str, args: &[&Expr]| mr_expr::call(name, args.iter().copied().cloned().collect()).unwrap();
        let (size, inner) = (call("size", &[&array]), call("index", &[&map, &item]));
        let contains = call("array_contains", &[&array, &position]);
        let readers = [
            call("index", &[&array, &item]),
            call("index", &[&call("sort_array", &[&array]), &position]),
            call("index", &[&call("if", &[&contains, &array, &inner]), &position]),
            call("index", &[&inner, &position]),
            call("substr", &[&text, &position, &item]),
            call("length", &[&text]),
            call("-", &[&size, &position]),
            contains.clone(),
            inner,
            array.clone(),
            text,
        ];
        let generate = |name, arg: &Expr, outer, width| {
            let call = mr_expr::generator::call(name, vec![arg.clone()]).unwrap();
            Step::Generate { call, outer, keep: (0..width).collect() }
        };

        let mut rewritten = 0;
        for _ in 0..200 {
            let mut steps = vec![generate("posexplode", &array, random.bool(), 3)];
            let filter = Step::Filter { predicate: contains.clone(), names: vec![], output: (0..5).collect() };
            steps.extend(random.bool().then_some(filter));
            let again = generate("explode", &call("array", &[&item, &size]), false, 5);
            steps.extend(random.bool().then_some(again));
            steps.push(Step::Project(random.choose_multiple(readers.clone(), 2), vec![]));

            let mut columns = [vec![], vec![], vec![]];
            for _ in 0..20 {
                let length = random.i64(0..12);
                let number = |_| if random.u8(..9) == 0 { Value::Null } else { Value::Int(random.i64(0..12)) };
                let items = Value::List((0..length).map(number).collect());
                let entries = (0..length).map(|key| Value::Struct(vec![Value::Int(key), items.clone()])).collect();
                let text = ["ab", "aé"][random.usize(..2)].repeat(random.usize(..200));
                for (column, value) in columns.iter_mut().zip([items, Value::List(entries), text.as_str().into()]) {
                    column.push(if random.u8(..9) == 0 { Value::Null } else { value });
                }
            }
            let columns = columns.iter().zip(&types).map(|(values, data_type)| column::from_values(values, data_type));
            let input = Batch::new(columns.collect(), 20);

            let alone = |step| standalone_chain(std::slice::from_ref(step), &environment, &task).unwrap().0;
            let usual = Box::new(Chain(steps.iter().flat_map(alone).collect()));
            let Some((together, _)) = WithReaders::start(&steps, &environment, &task).unwrap() else { continue };
            rewritten += (0..20).filter(|&row| together.steps_for(&input, row, 5).is_some()).count();
            let expected = test_task::run(usual, input.chunks(7)).unwrap();
            assert_eq!(test_task::run(Box::new(together), input.chunks(7)).unwrap(), expected, "{steps:?}");
        }
        assert!(rewritten > 1000, "{rewritten}");
    }
}
