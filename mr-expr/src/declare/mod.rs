//! How a scalar function is declared: its names, manual entry, types and code, in one place.
//!
//! Most functions are a closure on plain values. [`rows!`] derives the rest from the closure's types: the casts of the
//! arguments, NULL in giving NULL out, the loop over a batch, and errors that show the values at fault.
//!
//! ```
//! # use mr_expr::{declare::Registry, rows};
//! # let mut registry = Registry::default();
//! registry
//!     .add(&["ascii"], "ascii(text)", "The first byte of `text`, or 0 when it is empty.")
//!     .examples(&[("ascii('hive')", "104")])
//!     .rows(rows!(|text: &[u8]| -> i32 { text.first().map_or(0, |byte| byte.cast_signed().into()) }));
//! ```
//!
//! A function that needs more replaces either of two steps:
//!
//! - [`Function::resolve`] runs once per query. It checks and casts the arguments and decides the result's type, or
//!   rewrites the call into another expression. See `functions/concat.rs`.
//! - [`Function::prepare`] runs once per task. It sees which arguments are literals, and returns the [`Kernel`], which
//!   may keep state and may be a [`kernel!`] closure on plain values. See `functions/like.rs`.

mod args;
mod call;
mod compiled;
pub mod rows;

use foldhash::HashMap;
use mr_core::{Column, DataType, Error, Result, Value};

pub use args::{Args, Operand};
pub use call::Call;
pub use compiled::Compiled;
pub use rows::{Binary, Date, RowFunction, Timestamp};

use crate::{Environment, Expr, FunctionDoc};

/// Computes a function over one batch, which is never empty.
pub type Kernel = Box<dyn FnMut(&Args) -> Result<Column> + Send>;

type Resolve = Box<dyn Fn(Call) -> Result<Expr> + Send + Sync>;
type Prepare = Box<dyn Fn(&Expr, &Environment) -> Result<Kernel> + Send + Sync>;

#[derive(Default)]
pub struct Registry {
    functions: Vec<Function>,
    positions: HashMap<&'static str, usize>,
}

impl Registry {
    pub fn add(
        &mut self,
        names: &'static [&'static str],
        signature: &'static str,
        description: &'static str,
    ) -> &mut Function {
        let position = self.functions.len();
        for name in names {
            assert!(self.positions.insert(name, position).is_none(), "`{name}` is declared twice");
        }
        self.functions.push(Function {
            doc: FunctionDoc { names, signature, description, examples: &[] },
            traits: Traits::default(),
            parameters: vec![],
            defaults: vec![],
            result: DataType::Void,
            resolve: None,
            prepare: None,
        });
        &mut self.functions[position]
    }

    /// Declares a function of Hive's that skep does not have, so that calling it says why and what to use.
    pub fn refuse(&mut self, names: &'static [&'static str], reason: &'static str, alternative: &'static str) {
        self.add(names, "", reason).hidden().resolve(move |call| {
            Err(Error::invalid(format!("skep does not have `{}`: {reason}", call.name)).with_help(alternative))
        });
    }

    pub(crate) fn get(&self, name: &str) -> Option<&Function> {
        self.positions.get(name).map(|&position| &self.functions[position])
    }

    /// The manual entries of the functions that users may call.
    pub(crate) fn docs(&self) -> impl Iterator<Item = FunctionDoc> {
        self.functions.iter().filter(|function| !function.traits.hidden).map(|function| function.doc)
    }
}

/// What the planner and the evaluator must know about a function. Each is explained where [`Function`] sets it.
#[derive(Clone, Copy, Default)]
pub(crate) struct Traits {
    pub sees_nulls: bool,
    pub can_fail: bool,
    pub can_fail_unless_literal: bool,
    pub varies: bool,
    pub cheap: bool,
    pub hidden: bool,
    pub reads_environment: bool,
    pub absorbs_literals: bool,
    pub shares: Option<fn() -> Kernel>,
}

pub struct Function {
    pub(crate) doc: FunctionDoc,
    pub(crate) traits: Traits,
    parameters: Vec<DataType>,
    defaults: Vec<Value>,
    result: DataType,
    resolve: Option<Resolve>,
    prepare: Option<Prepare>,
}

impl Function {
    /// Pairs of HiveQL and what the CLI prints for it.
    pub fn examples(&mut self, examples: &'static [(&'static str, &'static str)]) -> &mut Self {
        self.doc.examples = examples;
        self
    }

    /// Takes the types, the code and the handling of NULL and errors from a [`rows!`] closure.
    pub fn rows(&mut self, function: RowFunction) -> &mut Self {
        self.traits.sees_nulls |= function.sees_nulls;
        self.traits.can_fail |= function.can_fail;
        self.takes(&function.parameters).returns(function.result).prepare(move |_| Ok((function.kernel)()))
    }

    /// The types that the arguments are cast to.
    pub fn takes(&mut self, parameters: &[DataType]) -> &mut Self {
        self.parameters = parameters.to_vec();
        self
    }

    /// Makes the last parameters optional, with these values.
    pub fn defaults(&mut self, defaults: &[Value]) -> &mut Self {
        self.defaults = defaults.to_vec();
        self
    }

    pub fn returns(&mut self, result: DataType) -> &mut Self {
        self.result = result;
        self
    }

    /// Replaces [`Self::takes`], [`Self::defaults`] and [`Self::returns`], where types depend on the arguments.
    pub fn resolve(&mut self, resolve: impl Fn(Call) -> Result<Expr> + Send + Sync + 'static) -> &mut Self {
        self.resolve = Some(Box::new(resolve));
        self
    }

    /// Makes the kernel for a resolved call, whose constant arguments are literals by then. Unless the function
    /// [sees NULLs](Self::sees_nulls), none of them is NULL.
    pub fn prepare(&mut self, prepare: impl Fn(&Expr) -> Result<Kernel> + Send + Sync + 'static) -> &mut Self {
        self.prepare = Some(Box::new(move |call, _| prepare(call)));
        self
    }

    /// Like [`Self::prepare`], for a function that depends on the clock, the time zone, the session or the task.
    pub fn prepare_with_environment(
        &mut self,
        prepare: impl Fn(&Expr, &Environment) -> Result<Kernel> + Send + Sync + 'static,
    ) -> &mut Self {
        self.traits.reads_environment = true;
        self.prepare = Some(Box::new(prepare));
        self
    }

    /// A kernel on whole columns that needs no preparing.
    pub fn columns(&mut self, kernel: fn(&Args) -> Result<Column>) -> &mut Self {
        self.prepare(move |_| Ok(Box::new(kernel)))
    }

    /// The result may be other than NULL when an argument is NULL. Without this, the kernel must see that it is not.
    pub fn sees_nulls(&mut self) -> &mut Self {
        self.traits.sees_nulls = true;
        self
    }

    /// The kernel may return an error, so it runs only on the rows that reach it.
    pub fn can_fail(&mut self) -> &mut Self {
        self.traits.can_fail = true;
        self
    }

    /// Only the arguments after the first, such as a pattern, can be at fault. Where those are literals, it does not
    /// matter which rows the kernel runs on, so a filter that calls it may still be pushed down.
    pub fn can_fail_unless_literal(&mut self) -> &mut Self {
        (self.traits.can_fail, self.traits.can_fail_unless_literal) = (false, true);
        self
    }

    /// Equal arguments may give different results, so calls are never folded or shared.
    pub fn varies(&mut self) -> &mut Self {
        self.traits.varies = true;
        self
    }

    /// Computing every row costs less than picking out the rows that a branch needs.
    pub fn cheap(&mut self) -> &mut Self {
        self.traits.cheap = true;
        self
    }

    /// Leaves the function out of the manual.
    pub fn hidden(&mut self) -> &mut Self {
        self.traits.hidden = true;
        self
    }

    /// Preparing takes in the literals after the first argument, so batches do not carry them to the kernel.
    pub fn absorbs_literals(&mut self) -> &mut Self {
        self.traits.absorbs_literals = true;
        self
    }

    /// Gives the kernel one more argument: the bytes that `groundwork` makes of the first. Calls with the same first
    /// argument share them.
    pub fn shares(&mut self, groundwork: fn() -> Kernel) -> &mut Self {
        self.traits.shares = Some(groundwork);
        self
    }

    pub(crate) fn resolve_call(&self, args: Vec<Expr>) -> Result<Expr> {
        let mut call = Call { name: self.doc.names[0], args };
        if let Some(resolve) = &self.resolve {
            return resolve(call);
        }
        let required = self.parameters.len() - self.defaults.len();
        call.arity(required..=self.parameters.len())?;
        call.coerce_each(&self.parameters)?;
        let omitted = self.defaults.iter().zip(&self.parameters[required..]).skip(call.args.len() - required);
        call.args.extend(omitted.map(|(value, data_type)| Expr::literal(value.clone(), data_type.clone())));
        call.returns(self.result.clone())
    }

    /// None for a function that is always rewritten, or that the evaluator computes itself.
    pub(crate) fn kernel(&self, call: &Expr, environment: &Environment) -> Option<Result<Kernel>> {
        self.prepare.as_ref().map(|prepare| prepare(call, environment))
    }
}
