//! The operators that look at one row at a time: filter, project and their relatives.

use mr_core::task::{Flow, Task};
use mr_core::{Batch, ColumnExt, Result, column};
use mr_expr::{Environment, Evaluator, Expr, Predicate};

use crate::operator::{Next, Operator};

pub struct Filter {
    pub predicate: Predicate,
    pub output: Vec<usize>,
}

impl Operator for Filter {
    fn push(&mut self, batch: Batch, next: Next) -> Result<Flow> {
        let keep = self.predicate.select(&batch)?;
        next(batch.project(&self.output).filter(&keep))
    }
}

pub struct Project(pub Evaluator, pub Task);

impl Project {
    fn evaluate(&mut self, batch: &Batch) -> Result<Batch> {
        let computed = self.0.evaluate(batch)?;
        self.0.take_warnings().into_iter().for_each(|warning| self.1.warn(warning));
        Ok(computed)
    }
}

impl Operator for Project {
    fn push(&mut self, batch: Batch, next: Next) -> Result<Flow> {
        next(self.evaluate(&batch)?)
    }
}

pub struct Values(Batch);

impl Values {
    pub fn new(rows: &[Vec<Expr>], environment: &Environment, task: &Task) -> Result<Self> {
        let mut environment = environment.clone();
        // Each value is computed by itself, so that it draws its own random numbers and its warning counts.
        let mut value = |expr: &Expr| match expr.as_literal() {
            Some(literal) => Ok(literal.clone()),
            None => {
                environment.seed = environment.seed.wrapping_add(1);
                let mut project = Project(Evaluator::new(std::slice::from_ref(expr), &environment)?, task.clone());
                Ok(project.evaluate(&Batch::new(vec![], 1))?.column(0).value_at(0))
            }
        };
        let column = |position: usize| {
            let values = rows.iter().map(|row| value(&row[position])).collect::<Result<Vec<_>>>()?;
            Ok(column::from_values(&values, &rows[0][position].data_type))
        };
        let columns = (0..rows.first().map_or(0, Vec::len)).map(column).collect::<Result<_>>()?;
        Ok(Self(Batch::new(columns, rows.len())))
    }
}

impl Operator for Values {
    fn push(&mut self, _start: Batch, next: Next) -> Result<Flow> {
        next(self.0.clone())
    }
}

pub struct Count {
    pub counter: String,
    pub task: Task,
}

impl Operator for Count {
    fn push(&mut self, batch: Batch, next: Next) -> Result<Flow> {
        self.task.count(&self.counter, batch.rows() as u64);
        next(batch)
    }
}
