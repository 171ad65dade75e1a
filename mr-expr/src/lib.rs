//! Expressions, casts and functions, evaluated on batches. Nothing here knows syntax or jobs.

mod expr;

pub use expr::{AggregateCall, Environment, Expr, GeneratorCall, Op};
