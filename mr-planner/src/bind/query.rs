//! Queries and CTEs, which are bound anew wherever they are used.

use std::cell::Cell;
use std::collections::HashMap;
use std::mem;
use std::rc::Rc;

use itertools::Itertools;
use mr_core::Result;
use mr_syntax::ast::{self, Ident, QueryBody};

use super::limits::{QUERY_SIZE, check_height};
use super::{At, Binder, Relation, invalid};

/// A WITH clause. As in Hive, its CTEs see one another in any order.
pub(super) struct With {
    ctes: HashMap<String, Cte>,
    outer: Option<Rc<With>>,
}

struct Cte {
    definition: ast::Cte,
    /// While it is being bound it is out of sight, so `WITH t AS (SELECT … FROM t)` reads the table `t`.
    is_open: Cell<bool>,
}

impl Binder<'_> {
    pub(super) fn query(&mut self, query: &ast::Query) -> Result<Relation> {
        let bind_body = |binder: &mut Self| {
            let relation = match &query.body {
                QueryBody::Select(select) => return binder.select(select, query),
                QueryBody::Values(rows) => binder.values(rows)?,
                QueryBody::SetOperation { operator, all, operands } => {
                    binder.set_operation(*operator, *all, operands)?
                }
                QueryBody::Nested(inner) => binder.query(inner)?,
            };
            binder.arrange_outputs(relation, query)
        };
        let relation = self.nested(|binder| binder.with_ctes(&query.with, bind_body)).at(query.span)?;
        self.spend(QUERY_SIZE + relation.outputs.len()).and_then(|()| check_height(&relation.plan)).at(query.span)?;
        Ok(relation)
    }

    /// Runs `bind` with `ctes` in sight.
    pub(super) fn with_ctes<T>(&mut self, ctes: &[ast::Cte], bind: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if ctes.is_empty() {
            return bind(self);
        }
        if let Some(repeated) = ctes.iter().map(|cte| &cte.name).duplicates_by(|name| &name.name).next() {
            return Err(invalid(format!("WITH defines `{repeated}` twice"), repeated.span));
        }
        let entry =
            |cte: &ast::Cte| (cte.name.name.clone(), Cte { definition: cte.clone(), is_open: Cell::new(false) });
        let outer = self.ctes.clone();
        self.ctes = Some(Rc::new(With { ctes: ctes.iter().map(entry).collect(), outer: outer.clone() }));
        let bound = bind(self);
        self.ctes = outer;
        bound
    }

    fn with_clauses(&self) -> impl Iterator<Item = &Rc<With>> {
        std::iter::successors(self.ctes.as_ref(), |with| with.outer.as_ref())
    }

    pub(super) fn cte_names(&self) -> impl Iterator<Item = String> {
        self.with_clauses().flat_map(|with| with.ctes.keys().cloned())
    }

    pub(super) fn cte(&mut self, name: &str) -> Result<Option<Relation>> {
        let defines = |with: &&Rc<With>| with.ctes.get(name).is_some_and(|cte| !cte.is_open.get());
        let Some(with) = self.with_clauses().find(defines).cloned() else { return Ok(None) };
        let Cte { definition, is_open } = &with.ctes[name];
        is_open.set(true);
        // It sees the CTEs of the place where it was written, and none of the present columns.
        let here = (self.ctes.replace(with.clone()), mem::take(&mut self.blocks));
        let relation = self.query(&definition.query);
        (self.ctes, self.blocks) = here;
        is_open.set(false);
        renamed(relation?, &definition.columns).map(Some)
    }
}

/// Gives the first columns the names in `alias (a, b)`.
pub(super) fn renamed(mut relation: Relation, names: &[Ident]) -> Result<Relation> {
    if let Some(surplus) = names.get(relation.outputs.len()) {
        let message = format!("{} names are given to {} columns", names.len(), relation.outputs.len());
        return Err(invalid(message, surplus.span));
    }
    for (output, name) in relation.outputs.iter_mut().zip(names) {
        output.name.clone_from(&name.name);
    }
    Ok(relation)
}
