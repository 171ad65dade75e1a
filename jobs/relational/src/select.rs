//! The operators that look at one row at a time: filter, project and their relatives.

use mr_core::task::Flow;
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

pub struct Project(pub Evaluator);

impl Operator for Project {
    fn push(&mut self, batch: Batch, next: Next) -> Result<Flow> {
        next(self.0.evaluate(&batch)?)
    }
}

pub struct Values(Batch);

impl Values {
    pub fn new(rows: &[Vec<Expr>], environment: &Environment) -> Result<Self> {
        let column = |position: usize| {
            let exprs: Vec<_> = rows.iter().map(|row| row[position].clone()).collect();
            let values = match exprs.iter().map(|expr| expr.as_literal().cloned()).collect::<Option<Vec<_>>>() {
                Some(literals) => literals,
                None => {
                    let row = Evaluator::new(&exprs, environment)?.evaluate(&Batch::new(vec![], 1))?;
                    row.columns().iter().map(|column| column.value_at(0)).collect()
                }
            };
            Ok(column::from_values(&values, &exprs[0].data_type))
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
