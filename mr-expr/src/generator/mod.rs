//! Table functions, such as `explode`: any number of rows from each row.
//!
//! A [`Generator`] only says which rows each input row makes. Repeating the input's columns beside them, and keeping
//! batches small, is the business of the operator that calls it.

mod explode;
mod rows;
mod tuple;

use mr_core::{Batch, Error, Field, Result};

use crate::{Arguments, Expr, FunctionDoc, GeneratorCall};

/// Takes a batch of arguments.
pub type Generator = Box<dyn FnMut(&Batch) -> Result<Generated>>;

pub struct Generated {
    pub rows: Batch,
    pub shape: Shape,
}

/// Which of the generated rows belong to each row of arguments.
pub enum Shape {
    /// The one at the same position.
    OneEach,
    /// A run: its first row, and its length.
    Runs(Vec<(u32, u32)>),
    /// The one at the same position, this many times.
    Copies(Vec<u64>),
}

/// The one declaration of a table function.
struct TableFunction {
    doc: FunctionDoc,
    /// Checks and converts the arguments, and gives the columns.
    resolve: fn(&mut Arguments) -> Result<Vec<Field>>,
    generator: fn(&GeneratorCall) -> Generator,
}

fn all() -> impl Iterator<Item = &'static TableFunction> {
    [explode::FUNCTIONS, rows::FUNCTIONS, tuple::FUNCTIONS].into_iter().flatten()
}

fn find(name: &str) -> Result<&'static TableFunction> {
    all().find(|function| function.doc.names[0].eq_ignore_ascii_case(name)).ok_or_else(|| {
        Error::invalid(format!("there is no table function `{name}`")).suggest(name, docs().map(|doc| doc.names[0]))
    })
}

/// Each example is a whole query.
pub fn docs() -> impl Iterator<Item = &'static FunctionDoc> {
    all().map(|function| &function.doc)
}

pub fn is_generator(name: &str) -> bool {
    docs().any(|doc| doc.names[0].eq_ignore_ascii_case(name))
}

/// Checks a call and inserts the casts that it needs.
pub fn call(name: &str, args: Vec<Expr>) -> Result<GeneratorCall> {
    let function = find(name)?;
    let mut args = Arguments::new(&function.doc, args);
    let columns = (function.resolve)(&mut args)?;
    let (args, parameters) = args.finish();
    Ok(GeneratorCall { name: function.doc.names[0].into(), args, parameters, columns })
}

pub fn generator(call: &GeneratorCall) -> Result<Generator> {
    Ok((find(&call.name)?.generator)(call))
}
