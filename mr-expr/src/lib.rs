//! Expressions, casts and functions, evaluated on batches. Nothing here knows syntax or jobs.

mod doc;
mod expr;

pub use doc::FunctionDoc;
pub use expr::{AggregateCall, Environment, Expr, GeneratorCall, Op};
