//! CREATE TEMPORARY MACRO: an expression with typed parameters, copied into each call.

use itertools::Itertools;
use mr_core::{DataType, Error, Result};
use mr_expr::Expr;
use mr_syntax::ast;

use super::names::Clause;
use super::scope::{Scope, ScopeColumn};
use super::{Binder, Context, data_type, invalid};

/// The body is bound when the macro is defined, so it keeps the meaning that other macros had then.
#[derive(Clone, Debug)]
pub struct Macro {
    parameters: Vec<DataType>,
    /// Its columns are positions in `parameters`.
    body: Expr,
}

impl Macro {
    pub fn define(context: &Context, definition: &ast::CreateMacro) -> Result<Self> {
        let names = definition.parameters.iter().map(|parameter| &parameter.name);
        if let Some(repeated) = names.duplicates_by(|name| &name.name).next() {
            return Err(invalid(format!("the macro has two parameters named `{repeated}`"), repeated.span));
        }
        let mut binder = Binder::new(context);
        let mut scope = Scope::default();
        let mut parameters = vec![];
        for parameter in &definition.parameters {
            let data_type = data_type(&parameter.data_type)?;
            let position = binder.columns.add(&parameter.name.name, data_type.clone());
            scope.push(ScopeColumn::new(None, &parameter.name.name, binder.columns.expr(position)));
            parameters.push(data_type);
        }
        let body = binder.in_scope(&mut scope, Clause::Standalone, |binder| binder.expr(&definition.body.tree))?;
        Ok(Self { parameters, body })
    }
}

impl Binder<'_> {
    pub(super) fn expand_macro(&mut self, name: &str, called: &Macro, args: Vec<Expr>) -> Result<Expr> {
        if args.len() != called.parameters.len() {
            let expected = called.parameters.iter().join(", ");
            return Err(Error::invalid(format!("the macro `{name}` takes ({expected}), not {} arguments", args.len())));
        }
        let args: Vec<_> =
            args.into_iter().zip(&called.parameters).map(|(arg, to)| mr_expr::cast(arg, to)).try_collect()?;
        for position in called.body.columns() {
            self.spend_on(&args[position])?;
        }
        let mut body = called.body.clone();
        body.replace(&mut |part| Some(args[part.as_column()?].clone()));
        self.spend_on(&body)?;
        Ok(body)
    }
}
