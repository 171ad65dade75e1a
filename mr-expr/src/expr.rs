//! Bound expressions: every name resolved, every type known, every conversion spelt out.

use mr_core::{DataType, Field, Value};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Expr {
    pub op: Op,
    pub args: Vec<Expr>,
    pub data_type: DataType,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum Op {
    /// In a plan, a column's id. In a job, its position in the batch.
    Column(usize),
    Literal(Value),
    /// Converts the one argument to the expression's type.
    Cast,
    /// Of any number of arguments, so that long chains stay flat.
    And,
    Or,
    /// `condition, result, condition, result, …, otherwise`.
    Case,
    /// A function or operator by its first name in the registry, such as `concat`, `+`, `=` or `isnull`.
    Call(String),
}

/// A call such as `sum(x)`. `count(*)` has no arguments.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct AggregateCall {
    pub name: String,
    pub args: Vec<Expr>,
    /// The constant arguments, such as the fraction of a `percentile`. They are not among `args`.
    pub parameters: Vec<Value>,
    pub distinct: bool,
    pub data_type: DataType,
}

/// A call such as `explode(x)`, which makes any number of rows from each row.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct GeneratorCall {
    pub name: String,
    pub args: Vec<Expr>,
    /// The constant arguments, such as the number of rows of a `stack`. They are not among `args`.
    pub parameters: Vec<Value>,
    /// The columns that it makes, under Hive's default names.
    pub columns: Vec<Field>,
}

/// What functions may know besides their arguments.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Environment {
    /// The value of `hive.local.time.zone`.
    pub time_zone: String,
    /// When the statement started, in nanoseconds since 1970 UTC.
    pub now: i128,
    pub database: String,
    pub user: String,
    /// Where `rand()` and `uuid()` start. Each task sets its own.
    pub seed: u64,
}

impl Expr {
    pub fn column(column: usize, data_type: DataType) -> Self {
        Self { op: Op::Column(column), args: vec![], data_type }
    }

    pub fn literal(value: Value, data_type: DataType) -> Self {
        Self { op: Op::Literal(value), args: vec![], data_type }
    }

    pub fn null(data_type: DataType) -> Self {
        Self::literal(Value::Null, data_type)
    }

    pub fn boolean(value: bool) -> Self {
        Self::literal(Value::Bool(value), DataType::Boolean)
    }

    /// True when all of the boolean `terms` are.
    pub fn and(terms: impl IntoIterator<Item = Expr>) -> Self {
        Self::connect(Op::And, terms, true)
    }

    /// True when any of the boolean `terms` is.
    pub fn or(terms: impl IntoIterator<Item = Expr>) -> Self {
        Self::connect(Op::Or, terms, false)
    }

    fn connect(op: Op, terms: impl IntoIterator<Item = Expr>, neutral: bool) -> Self {
        let mut args: Vec<_> = terms.into_iter().flat_map(|term| term.into_terms(&op)).collect();
        args.retain(|term| term.as_literal() != Some(&Value::Bool(neutral)));
        match args.len() {
            0 => Self::boolean(neutral),
            1 => args.remove(0),
            _ => Self { op, args, data_type: DataType::Boolean },
        }
    }

    /// The terms of an AND, or else the expression alone.
    pub fn into_conjuncts(self) -> Vec<Expr> {
        self.into_terms(&Op::And)
    }

    fn into_terms(self, op: &Op) -> Vec<Expr> {
        if self.op == *op { self.args } else { vec![self] }
    }

    pub fn as_column(&self) -> Option<usize> {
        match self.op {
            Op::Column(column) => Some(column),
            _ => None,
        }
    }

    pub fn as_literal(&self) -> Option<&Value> {
        match &self.op {
            Op::Literal(value) => Some(value),
            _ => None,
        }
    }

    pub fn is_call(&self, name: &str) -> bool {
        matches!(&self.op, Op::Call(called) if called == name)
    }

    /// Whether `test` holds for this expression or any inside it.
    pub fn any(&self, test: &mut impl FnMut(&Expr) -> bool) -> bool {
        test(self) || self.args.iter().any(|arg| arg.any(test))
    }

    /// The columns that it reads, with repeats.
    pub fn columns(&self) -> Vec<usize> {
        let mut columns = vec![];
        self.any(&mut |expr| {
            columns.extend(expr.as_column());
            false
        });
        columns
    }

    /// Replaces each outermost part for which `replacement` has an answer.
    pub fn replace(&mut self, replacement: &mut impl FnMut(&Expr) -> Option<Expr>) {
        match replacement(self) {
            Some(replaced) => *self = replaced,
            None => self.args.iter_mut().for_each(|arg| arg.replace(replacement)),
        }
    }

    pub fn renumber(&mut self, number: &mut impl FnMut(usize) -> usize) {
        self.replace(&mut |expr| Some(Self::column(number(expr.as_column()?), expr.data_type.clone())));
    }
}
