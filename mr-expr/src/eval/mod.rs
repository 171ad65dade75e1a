//! Evaluating expressions over batches.
//!
//! Expressions are compiled once per task into a [`Program`], a graph in which equal parts are one node. Each batch
//! then gets a [`Run`], which computes a node at most once, a column at a time.
//!
//! # Promises
//!
//! - What can fail, or draws random numbers, runs only on the rows that reach it through CASE, COALESCE, AND and OR.
//! - The work per batch is linear in the size of the expressions.

mod branch;
mod merge;
mod program;
mod repeats;
mod run;

use mr_core::column::BooleanBuffer;
use mr_core::report::Warning;
use mr_core::{Batch, Result};

pub(crate) use merge::{Piece, merge};
use program::Program;
use run::Run;

use crate::{Environment, Expr, fold};

/// Computes a list of expressions, whose columns are positions in the batch.
pub struct Evaluator {
    program: Program,
}

impl Evaluator {
    pub fn new(exprs: &[Expr], environment: &Environment) -> Result<Self> {
        let mut exprs = exprs.to_vec();
        exprs.iter_mut().for_each(|expr| fold(expr, environment));
        Self::of_folded(exprs, environment)
    }

    pub(crate) fn of_folded(exprs: Vec<Expr>, environment: &Environment) -> Result<Self> {
        Ok(Self { program: Program::compile(&exprs, environment)? })
    }

    /// Names the batch's columns in errors, in place of `_col0` and so on.
    pub fn with_column_names(mut self, names: Vec<String>) -> Self {
        self.program.graph.column_names = names;
        self
    }

    /// What the functions have had to say about their values since the last call.
    pub fn take_warnings(&mut self) -> Vec<Warning> {
        self.program.graph.warnings.take()
    }

    /// A column for each expression.
    pub fn evaluate(&mut self, batch: &Batch) -> Result<Batch> {
        let Program { graph, kernels } = &mut self.program;
        if batch.is_empty() {
            let types: Vec<_> = graph.roots.iter().map(|&root| graph.nodes[root].data_type.clone()).collect();
            return Ok(Batch::nulls(&types, 0));
        }
        let mut run = Run::new(graph, kernels, batch);
        let columns = graph.roots.iter().map(|&root| Ok(run.value(root)?.expand(batch.rows())));
        Ok(Batch::new(columns.collect::<Result<_>>()?, batch.rows()))
    }
}

/// Finds the rows for which a boolean expression is TRUE.
pub struct Predicate(Evaluator);

impl Predicate {
    pub fn new(condition: &Expr, environment: &Environment) -> Result<Self> {
        Evaluator::new(std::slice::from_ref(condition), environment).map(Self)
    }

    /// See [`Evaluator::with_column_names`].
    pub fn with_column_names(self, names: Vec<String>) -> Self {
        Self(self.0.with_column_names(names))
    }

    pub fn select(&mut self, batch: &Batch) -> Result<BooleanBuffer> {
        let Program { graph, kernels } = &mut self.0.program;
        Run::new(graph, kernels, batch).true_among(graph.roots[0], BooleanBuffer::new_set(batch.rows()))
    }
}
