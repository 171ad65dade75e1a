//! Limits on what a statement may expand to.
//!
//! A view, a CTE or a macro is copied to each place that uses it, so a few lines can ask for a plan of any size. These
//! limits turn that into an error, before memory or the stack runs out.

use mr_core::{Error, Result};
use mr_expr::Expr;

use super::Binder;
use crate::logical::Plan;

/// A stack on which the deepest statement within the limits can be bound and planned, even in a debug build.
pub const STACK_BYTES: usize = 256 << 20;

/// Columns and expression nodes in one statement: some hundreds of megabytes.
const MAX_SIZE: usize = 4_000_000;

/// What a query costs of [`MAX_SIZE`] besides its columns and expressions.
pub(super) const QUERY_SIZE: usize = 100;

/// Expressions and queries inside one another: room for the parser's highest tree and as much again.
const MAX_DEPTH: usize = 2 * mr_syntax::MAX_TREE_HEIGHT;

/// Nodes between the top of a plan and its farthest leaf. Everything that walks a plan recurses this deep.
const MAX_PLAN_HEIGHT: usize = 1000;

#[derive(Default)]
pub(super) struct Budget {
    size: usize,
    depth: usize,
}

impl Binder<'_> {
    pub(super) fn spend(&mut self, size: usize) -> Result<()> {
        self.budget.size += size;
        if self.budget.size <= MAX_SIZE {
            return Ok(());
        }
        Err(too_much(format!("has more than {MAX_SIZE} columns and expressions")))
    }

    /// Runs `bind` one level deeper.
    pub(super) fn nested<T>(&mut self, bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        check_depth(self.budget.depth + 1)?;
        self.budget.depth += 1;
        let bound = bind(self);
        self.budget.depth -= 1;
        bound
    }

    /// Pays for an expression that was copied into place instead of bound there.
    pub(super) fn spend_on(&mut self, expr: &Expr) -> Result<()> {
        let mut pending = vec![(expr, self.budget.depth)];
        while let Some((expr, depth)) = pending.pop() {
            check_depth(depth)?;
            self.spend(1)?;
            pending.extend(expr.args.iter().map(|arg| (arg, depth + 1)));
        }
        Ok(())
    }

    /// Pays for the functions that resolve to an expression with their first argument in it twice.
    pub(super) fn spend_on_copies(&mut self, function: &str, args: &[Expr]) -> Result<()> {
        match (function, args) {
            ("between" | "nullif", [copied, ..]) => self.spend_on(copied),
            _ => Ok(()),
        }
    }
}

fn check_depth(depth: usize) -> Result<()> {
    if depth <= MAX_DEPTH { Ok(()) } else { Err(too_much(format!("nests more than {MAX_DEPTH} levels deep"))) }
}

pub(super) fn check_height(plan: &Plan) -> Result<()> {
    let mut pending = vec![(plan, 1)];
    while let Some((plan, height)) = pending.pop() {
        if height > MAX_PLAN_HEIGHT {
            return Err(too_much(format!("takes more than {MAX_PLAN_HEIGHT} steps in a row")));
        }
        pending.extend(plan.inputs.iter().map(|input| (input, height + 1)));
    }
    Ok(())
}

fn too_much(what: String) -> Error {
    Error::invalid(format!("with its views, CTEs and macros written out, the statement {what}"))
        .with_help("store a part of it in a temporary table")
}
