//! Joins, and the hints about them.

use std::cell::Cell;
use std::mem;

use itertools::Itertools;
use mr_core::{DataType, Error, Result};
use mr_expr::Expr;
use mr_syntax::ast::{self, Ident, JoinCondition};

use super::expression::{binary, is_null, not};
use super::from::Rows;
use super::limits::check_height;
use super::names::Clause;
use super::scope::{Scope, ScopeColumn, Visibility};
use super::{At, Binder, invalid};
use crate::logical::{Join, JoinKind, JoinSide, Node, Plan};

const MAP_JOIN: &str = "mapjoin";
const STREAM_TABLE: &str = "streamtable";

/// The aliases that hints name, for one FROM clause.
pub(super) struct Hints<'a>(Vec<Hinted<'a>>);

struct Hinted<'a> {
    hint: &'a str,
    alias: &'a str,
    is_found: Cell<bool>,
}

impl Hints<'_> {
    pub fn side(&self, alias: &str) -> JoinSide {
        let mut side = JoinSide { alias: alias.into(), ..JoinSide::default() };
        for hinted in self.0.iter().filter(|hinted| hinted.alias == alias) {
            hinted.is_found.set(true);
            side.map_join_hint |= hinted.hint == MAP_JOIN;
            side.stream_hint |= hinted.hint == STREAM_TABLE;
        }
        side
    }
}

impl Binder<'_> {
    pub(super) fn bind_from<'h>(
        &mut self,
        from: &ast::FromClause,
        hints: impl IntoIterator<Item = &'h ast::Hint>,
    ) -> Result<Rows> {
        let mut hinted = vec![];
        for ast::Hint { name, args, .. } in hints {
            let hint = name.name.as_str();
            if hint == MAP_JOIN || hint == STREAM_TABLE {
                hinted.extend(args.iter().map(|alias| Hinted { hint, alias: &alias.name, is_found: Cell::new(false) }));
            } else {
                self.warn(format!(
                    "the hint {} has no effect; skep knows MAPJOIN and STREAMTABLE",
                    hint.to_uppercase()
                ));
            }
        }
        let hints = Hints(hinted);
        let rows = self.joins(from, &hints)?;
        // A branch of a multi-insert has given its hints to the shared FROM already.
        let is_shared = matches!(from.first.kind, ast::SourceKind::Shared);
        for Hinted { hint, alias, .. } in hints.0.iter().filter(|hinted| !hinted.is_found.get() && !is_shared) {
            self.warn(format!("the hint {}({alias}) has no effect: FROM has no alias `{alias}`", hint.to_uppercase()));
        }
        Ok(rows)
    }

    pub(super) fn joins(&mut self, from: &ast::FromClause, hints: &Hints) -> Result<Rows> {
        let mut rows = self.source(&from.first, hints)?;
        for join in &from.joins {
            let right = self.source(&join.source, hints)?;
            rows = self.join(rows, right, join).at(join.span)?;
        }
        Ok(rows)
    }

    fn join(&mut self, mut left: Rows, mut right: Rows, join: &ast::Join) -> Result<Rows> {
        let kind = match join.kind {
            ast::JoinKind::Inner => JoinKind::Inner,
            ast::JoinKind::Left => JoinKind::Left,
            ast::JoinKind::Right => JoinKind::Right,
            ast::JoinKind::Full => JoinKind::Full,
            ast::JoinKind::LeftSemi => JoinKind::Semi,
        };
        if let JoinCondition::Using(names) = &join.condition {
            let (on, scope) = using(mem::take(&mut left.scope), mem::take(&mut right.scope), kind, names)?;
            on.iter().try_for_each(|term| self.sources.check_readable(term))?;
            return joined(Rows { scope, ..left }, right, kind, on);
        }
        let left_columns = left.scope.len();
        left.scope.extend(mem::take(&mut right.scope).into_columns());
        let terms = match &join.condition {
            JoinCondition::On(on) => {
                self.in_scope(&mut left.scope, Clause::On, |binder| binder.condition(on))?.into_conjuncts()
            }
            _ => vec![],
        };
        if !kind.shows_right() {
            left.scope.truncate(left_columns);
        }
        let (mut with_subquery, mut on): (Vec<_>, Vec<_>) = terms.into_iter().partition(|term| self.has_subquery(term));
        if kind != JoinKind::Inner && !with_subquery.is_empty() {
            self.attach_to_sides(&mut left.plan, &mut right.plan, &mut with_subquery)?;
            on.append(&mut with_subquery);
        }
        let rows = joined(left, right, kind, on)?;
        Ok(Rows { plan: self.filter(rows.plan, with_subquery)?, ..rows })
    }

    /// UNIQUEJOIN keeps a key if a PRESERVE input has it, or if all inputs do: a full join, filtered.
    pub(super) fn unique_join(&mut self, inputs: &[ast::UniqueJoinInput], hints: &Hints) -> Result<Rows> {
        let mut so_far: Option<Rows> = None;
        let mut earlier_keys: Vec<Vec<Expr>> = vec![vec![]; inputs[0].keys.len()];
        let (mut all_present, mut kept) = (vec![], vec![]);
        for input in inputs {
            let mut rows = self.table_source(&input.table, hints)?;
            let keys = self.in_scope(&mut rows.scope, Clause::Standalone, |binder| binder.exprs(&input.keys))?;
            // As columns, so that they are NULL where this input has no row.
            let keys: Vec<_> = keys.into_iter().map(|key| (self.column_for(&key, "key"), key)).collect();
            let key_columns: Vec<_> = keys.iter().map(|(id, _)| self.columns.expr(*id)).collect();
            let marker = self.columns.add("present", DataType::Boolean);
            rows.plan = self.extended(rows.plan, [keys, vec![(marker, Expr::boolean(true))]].concat());
            let is_present = not(is_null(self.columns.expr(marker))?)?;
            kept.extend(input.preserve.then(|| is_present.clone()));
            all_present.push(is_present);
            so_far = Some(match so_far {
                None => rows,
                Some(mut left) => {
                    let equal = |(earlier, key): (&Vec<Expr>, &Expr)| {
                        binary("=", mr_expr::call("coalesce", earlier.clone())?, key.clone())
                    };
                    let on =
                        earlier_keys.iter().zip(&key_columns).map(equal).try_collect().at(input.table.name.span)?;
                    left.scope.extend(mem::take(&mut rows.scope).into_columns());
                    joined(left, rows, JoinKind::Full, on)?
                }
            });
            earlier_keys.iter_mut().zip(key_columns).for_each(|(earlier, key)| earlier.push(key));
        }
        let rows = so_far.ok_or_else(|| Error::internal("UNIQUEJOIN has no inputs"))?;
        kept.push(Expr::and(all_present));
        Ok(Rows { plan: rows.plan.filtered(vec![Expr::or(kept)]), ..rows })
    }
}

/// The join of two plans, under the scope that `left` holds.
fn joined(left: Rows, right: Rows, kind: JoinKind, on: Vec<Expr>) -> Result<Rows> {
    let side = JoinSide {
        avoided_rows: None,
        alias: String::new(),
        map_join_hint: left.side.map_join_hint && right.side.map_join_hint,
        stream_hint: left.side.stream_hint || right.side.stream_hint,
    };
    let on = on.into_iter().filter(|term| *term != Expr::boolean(true)).collect();
    let plan = Plan {
        node: Node::Join(Join { kind, on, sides: [left.side, right.side] }),
        inputs: vec![left.plan, right.plan],
    };
    check_height(&plan)?;
    Ok(Rows { plan, scope: left.scope, side })
}

/// The terms and the scope of a join with USING, in which each pair of columns becomes one and comes first.
fn using(left: Scope, right: Scope, kind: JoinKind, names: &[Ident]) -> Result<(Vec<Expr>, Scope)> {
    let positions = |scope: &Scope, side: &str| -> Result<Vec<usize>> {
        let position = |name: &Ident| {
            scope.find(None, None, name)?.ok_or_else(|| {
                invalid(format!("the {side} side of the join has no column `{name}`"), name.span)
                    .suggest(&name.name, scope.star(None).map(|column| &column.name))
            })
        };
        names.iter().unique_by(|name| &name.name).map(position).collect()
    };
    let pairs = positions(&left, "left")?.into_iter().zip(positions(&right, "right")?);
    let (mut left, mut right) = (left.into_columns(), right.into_columns());
    let (mut on, mut scope) = (vec![], Scope::default());
    for (in_left, in_right) in pairs {
        let (a, b) = (&mut left[in_left], &mut right[in_right]);
        on.push(binary("=", a.value.clone(), b.value.clone())?);
        let merged = match kind {
            JoinKind::Right => b.clone(),
            JoinKind::Full => ScopeColumn { value: binary("coalesce", a.value.clone(), b.value.clone())?, ..a.clone() },
            _ => a.clone(),
        };
        scope.push(ScopeColumn { visibility: Visibility::Unqualified, ..merged });
        for column in [a, b] {
            // The merged column of an earlier USING belongs to no table, so now nothing reaches it.
            column.table.take_if(|_| column.visibility == Visibility::Unqualified);
            column.visibility = Visibility::Qualified;
        }
    }
    scope.extend(left);
    if kind.shows_right() {
        scope.extend(right);
    }
    Ok((on, scope))
}
