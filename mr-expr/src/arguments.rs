//! The arguments of aggregate, table and window functions, some of which are constant parameters.

use std::fmt::Display;
use std::ops::{Deref, DerefMut};

use mr_core::{DataType, Error, Result, Value};

use crate::declare::Call;
use crate::{Environment, Expr, FunctionDoc, cast, fold};

/// A [`Call`] from which parameters can be taken out. Positions stay as they were written.
pub struct Arguments {
    call: Call,
    parameters: Vec<(usize, Value)>,
}

impl Deref for Arguments {
    type Target = Call;

    fn deref(&self) -> &Call {
        &self.call
    }
}

impl DerefMut for Arguments {
    fn deref_mut(&mut self) -> &mut Call {
        &mut self.call
    }
}

impl Arguments {
    pub fn new(doc: &FunctionDoc, args: Vec<Expr>) -> Self {
        Self { call: Call { name: doc.names[0], args }, parameters: vec![] }
    }

    pub fn count(&self) -> usize {
        self.args.len()
    }

    pub fn error(&self, problem: impl Display) -> Error {
        Error::invalid(format!("`{}` {problem}", self.name))
    }

    pub fn convert(&mut self, position: usize, data_type: &DataType) -> Result<()> {
        self.change(position, |arg| cast(arg, data_type))
    }

    /// Takes a constant out as the next parameter, of type `data_type`.
    pub fn parameter(&mut self, position: usize, data_type: &DataType) -> Result<Value> {
        self.convert(position, data_type)?;
        fold(&mut self.args[position], &Environment::default());
        let value = self.constant(position)?.clone();
        if value.is_null() {
            return Err(self.error(format!("cannot take NULL as argument {}", position + 1)));
        }
        self.parameters.push((position, value.clone()));
        Ok(value)
    }

    /// Like [`Self::parameter`], for an INT of at least `least`.
    pub fn integer(&mut self, position: usize, least: i64) -> Result<i64> {
        self.expect_integer(position)?;
        let allowed = least..=i32::MAX.into();
        let value = self.parameter(position, &DataType::BigInt)?.as_int().filter(|value| allowed.contains(value));
        value.ok_or_else(|| self.error(format!("needs an INT of at least {least} as argument {}", position + 1)))
    }

    pub fn expect_integer(&self, position: usize) -> Result<()> {
        if self.data_type(position).is_integer() { Ok(()) } else { Err(self.wrong_type(position, "an integer")) }
    }

    /// The arguments that are evaluated for each row, and the parameters.
    pub fn finish(self) -> (Vec<Expr>, Vec<Value>) {
        let (taken, parameters): (Vec<_>, _) = self.parameters.into_iter().unzip();
        let args = self.call.args.into_iter().enumerate().filter(|(position, _)| !taken.contains(position));
        (args.map(|(_, arg)| arg).collect(), parameters)
    }
}
