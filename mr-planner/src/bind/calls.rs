//! Tells the kinds of call apart: macros, and scalar, aggregate, window and table functions.

use mr_core::{Error, Result};
use mr_expr::{Expr, GeneratorCall, aggregate, generator};
use mr_relational::window::is_window_function;
use mr_syntax::ast::{self, ExprKind};

use super::names::Clause;
use super::{At, Binder, invalid};

impl Binder<'_> {
    pub(super) fn call(&mut self, call: &ast::Call) -> Result<Expr> {
        let (name, span) = (call.name.name.as_str(), call.name.span);
        let called_macro = self.context.macros.get(name);
        if let Some(window) = &call.over {
            return self.window_call(call, window);
        }
        if called_macro.is_none() && aggregate::is_aggregate(name) {
            return self.aggregate_call(call);
        }
        if called_macro.is_none() && is_window_function(name) {
            return self.window_call_without_over(call);
        }
        refuse_modifiers(call)?;
        let args = self.arguments(call)?;
        match called_macro {
            Some(called) => self.expand_macro(name, called, args).at(span),
            None if name == "grouping" => self.grouping_call(Some(args), span),
            None if generator::is_generator(name) => {
                Err(invalid(format!("`{name}` makes rows, so it must be the whole select list"), span)
                    .with_help(format!("to keep other columns, write FROM … LATERAL VIEW {name}(…) alias AS column")))
            }
            None => self.spend_on_copies(name, &args).and_then(|()| self.written_call(name, args)).at(span),
        }
    }

    /// A call's arguments, with `*` spread out; `count(*)` alone has none.
    pub(super) fn arguments(&mut self, call: &ast::Call) -> Result<Vec<Expr>> {
        let counts_rows = call.name.name == "count" && !call.distinct && call.args.len() == 1;
        let mut args = vec![];
        for arg in &call.args {
            match &arg.kind {
                ExprKind::Star { table: None } if counts_rows => {}
                ExprKind::Star { table } => {
                    args.extend(self.star(table.as_ref(), arg.span)?.into_iter().map(|column| column.value));
                }
                _ => args.push(self.expr(arg)?),
            }
        }
        Ok(args)
    }

    pub(super) fn is_generator_call(&self, call: &ast::Call) -> bool {
        generator::is_generator(&call.name.name) && !self.context.macros.contains_key(&call.name.name)
    }

    pub(super) fn generator_call(&mut self, call: &ast::Call) -> Result<GeneratorCall> {
        refuse_modifiers(call)?;
        generator::call(&call.name.name, self.arguments(call)?).at(call.name.span)
    }

    fn aggregate_call(&mut self, call: &ast::Call) -> Result<Expr> {
        let (name, span) = (&call.name.name, call.name.span);
        if call.ignore_nulls {
            return Err(invalid(format!("`{name}` does not take IGNORE NULLS"), span));
        }
        let clause = self.block().clause;
        let misplaced = || misplaced_aggregate(&format!("`{name}`"), clause).at(span.range());
        if clause == Clause::Standalone {
            return Err(misplaced());
        }
        let args = self.in_clause(Clause::AggregateCall, |binder| binder.arguments(call))?;
        let bound = aggregate::call(name, args, call.distinct).at(span)?;
        let owner = self.aggregating_block(&bound.args).ok_or_else(misplaced)?;
        bound
            .args
            .iter()
            .try_for_each(|arg| self.blocks[owner].refuse_stand_ins(arg, Clause::AggregateCall))
            .at(span)?;
        Ok(self.blocks[owner].aggregates.add(bound, &mut self.columns))
    }

    /// The SELECT that computes an aggregate of `args`. In the WHERE of a subquery in HAVING, it is the outer one.
    fn aggregating_block(&self, args: &[Expr]) -> Option<usize> {
        let innermost = self.blocks.len() - 1;
        if self.blocks[innermost].clause.allows_aggregates() {
            return Some(innermost);
        }
        let read: Vec<_> = args.iter().flat_map(Expr::columns).collect();
        let owner = self.blocks.iter().rposition(|block| {
            block.scope.columns().iter().any(|column| column.value.as_column().is_some_and(|id| read.contains(&id)))
        });
        owner.filter(|&owner| self.blocks[owner].clause.allows_aggregates())
    }
}

pub(super) fn misplaced_aggregate(what: &str, clause: Clause) -> Error {
    let error = Error::invalid(format!("{what} is an aggregate, which cannot stand {}", clause.place()));
    match clause {
        Clause::Where => error.with_help("filter groups with HAVING"),
        _ => error.with_help("compute it in a subquery"),
    }
}

fn refuse_modifiers(call: &ast::Call) -> Result<()> {
    let modifiers = [(call.distinct, "DISTINCT"), (call.ignore_nulls, "IGNORE NULLS"), (call.over.is_some(), "OVER")];
    match modifiers.into_iter().find(|(present, _)| *present) {
        Some((_, modifier)) => Err(invalid(format!("`{}` does not take {modifier}", call.name), call.name.span)),
        None => Ok(()),
    }
}
