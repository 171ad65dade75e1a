//! A call whose types are being worked out.

use std::ops::{Bound, RangeBounds};

use mr_core::{DataType, Error, Result, Value};

use crate::{Expr, Op, cast, common_type};

pub struct Call {
    /// The function's first name.
    pub name: &'static str,
    pub args: Vec<Expr>,
}

impl Call {
    /// Checks the number of arguments.
    pub fn arity(&self, allowed: impl RangeBounds<usize>) -> Result<()> {
        if allowed.contains(&self.args.len()) {
            return Ok(());
        }
        let expected = match (allowed.start_bound(), allowed.end_bound()) {
            (Bound::Included(1), Bound::Included(1)) => "1 argument".into(),
            (Bound::Included(least), Bound::Included(most)) if least == most => format!("{least} arguments"),
            (Bound::Included(least), Bound::Included(most)) => format!("{least} to {most} arguments"),
            (Bound::Included(least), Bound::Unbounded) => format!("{least} or more arguments"),
            _ => "another number of arguments".into(),
        };
        Err(Error::invalid(format!("`{}` takes {expected}, not {}", self.name, self.args.len())))
    }

    pub fn data_type(&self, position: usize) -> &DataType {
        &self.args[position].data_type
    }

    /// Casts an argument to the type that the function works on.
    pub fn coerce(&mut self, position: usize, to: &DataType) -> Result<()> {
        if !crate::coerce::is_implicit(self.data_type(position), to) {
            return Err(self.wrong_type(position, to));
        }
        self.change(position, |arg| cast(arg, to))
    }

    /// Casts each argument to its type, as far as there are both.
    pub fn coerce_each(&mut self, types: &[DataType]) -> Result<()> {
        types.iter().take(self.args.len()).enumerate().try_for_each(|(position, to)| self.coerce(position, to))
    }

    pub fn coerce_all(&mut self, to: &DataType) -> Result<()> {
        (0..self.args.len()).try_for_each(|position| self.coerce(position, to))
    }

    /// Supplies the last argument of `count`, if it was left out.
    pub fn default(&mut self, count: usize, value: Value, data_type: DataType) {
        if self.args.len() < count {
            self.args.push(Expr::literal(value, data_type));
        }
    }

    /// Casts the arguments at `positions` to the type that holds them all, and returns it.
    pub fn unify(&mut self, positions: impl Iterator<Item = usize> + Clone) -> Result<DataType> {
        let common = positions.clone().try_fold(DataType::Void, |common, position| {
            let next = self.data_type(position);
            common_type(&common, next).ok_or_else(|| {
                Error::invalid(format!("`{}` cannot mix {common} with {next}", self.name))
                    .with_help("cast them to one type")
            })
        })?;
        for position in positions {
            self.change(position, |arg| cast(arg, &common))?;
        }
        Ok(common)
    }

    /// Replaces an argument with an expression made from it.
    pub fn change(&mut self, position: usize, change: impl FnOnce(Expr) -> Result<Expr>) -> Result<()> {
        self.args[position] = change(std::mem::replace(&mut self.args[position], Expr::null(DataType::Void)))?;
        Ok(())
    }

    /// The value of an argument that must be a constant.
    pub fn constant(&self, position: usize) -> Result<&Value> {
        let refusal = || Error::invalid(format!("argument {} of `{}` must be a constant", position + 1, self.name));
        self.args[position].as_literal().ok_or_else(refusal)
    }

    pub fn wrong_type(&self, position: usize, expected: impl std::fmt::Display) -> Error {
        let found = self.data_type(position);
        Error::invalid(format!("argument {} of `{}` must be {expected}, not {found}", position + 1, self.name))
    }

    /// The arguments, for a function that takes exactly `N` and is rewritten into something else.
    pub fn into_args<const N: usize>(self) -> Result<[Expr; N]> {
        self.arity(N..=N)?;
        Ok(self.args.try_into().expect("the count was checked"))
    }

    /// The finished call.
    pub fn returns(self, data_type: DataType) -> Result<Expr> {
        Ok(Expr { op: Op::Call(self.name.into()), args: self.args, data_type })
    }
}
