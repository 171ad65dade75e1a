//! Expressions, casts and functions, evaluated on batches. Nothing here knows syntax or jobs.
//!
//! - [`Expr`] is a typed tree. [`call`], [`cast`] and their kin build one by Hive's type rules.
//! - [`Evaluator`] and [`Predicate`] compute trees over batches.
//! - [`declare`] is how a function is added, and `functions/` holds the declarations, a file to a family.

pub mod aggregate;
mod arguments;
mod build;
mod cast;
mod coerce;
pub mod decimal;
pub mod declare;
mod display;
mod doc;
mod eval;
mod expr;
mod fold;
mod functions;
pub mod generator;
mod hash;
mod loops;
mod properties;
mod utf8;

pub use arguments::Arguments;
pub use build::{call, case, cast, condition, field, is_function};
pub use cast::assign::{Target, assign};
pub use cast::cast_column;
pub use coerce::common_type;
pub use display::display_arguments;
pub use doc::FunctionDoc;
pub use eval::{Evaluator, Predicate};
pub use expr::{AggregateCall, Environment, Expr, GeneratorCall, Op};
pub use fold::fold;
pub use functions::catalog;
pub use hash::{hive_hash, holds_timestamps};
