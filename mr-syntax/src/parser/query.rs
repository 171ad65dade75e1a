//! Whole queries: WITH, set operations, and the clauses that arrange rows.

use super::Parser;
use crate::ast::{Cte, Expr, Limit, Query, QueryBody, SetOperator, SortKey};
use crate::lexer::Kind;
use crate::{MAX_NESTING, MAX_TREE_HEIGHT, Result, Span, SyntaxError};

const SET_OPERATORS: &[(&str, SetOperator)] = &[
    ("union", SetOperator::Union),
    ("intersect", SetOperator::Intersect),
    ("except", SetOperator::Except),
    ("minus", SetOperator::Except),
];

/// The first words of the clauses that [`Parser::arrangement`] reads.
const ARRANGING: &[&str] = &["order", "cluster", "distribute", "sort", "limit"];

/// Changing the set operator wraps the query so far in another. Passes over queries need much more stack
/// than passes over expressions, so this costs as much of the tree's height as a subquery may.
const SET_OPERATION_HEIGHT: usize = MAX_TREE_HEIGHT / MAX_NESTING;

pub fn bare_query(body: QueryBody, span: Span) -> Box<Query> {
    let (with, order_by, distribute_by, sort_by) = Default::default();
    Box::new(Query { with, body, order_by, distribute_by, sort_by, limit: None, span })
}

fn is_arranged(query: &Query) -> bool {
    !(query.order_by.is_empty() && query.distribute_by.is_empty() && query.sort_by.is_empty() && query.limit.is_none())
}

fn wrap(query: Box<Query>) -> Box<Query> {
    let span = query.span;
    bare_query(QueryBody::Nested(query), span)
}

/// Puts a WITH clause that began at `start` in front of a query.
pub fn prepend_with(with: Vec<Cte>, start: Span, query: Box<Query>) -> Box<Query> {
    if with.is_empty() {
        return query;
    }
    let mut query = if query.with.is_empty() { query } else { wrap(query) };
    query.with = with;
    query.span = start.to(query.span);
    query
}

impl Parser<'_> {
    pub fn query(&mut self) -> Result<Box<Query>> {
        let start = self.span();
        self.enter()?;
        let with = self.with_clause()?;
        let outer_height = self.start_chain();
        let first = self.query_operand()?;
        let query = self.rest_of_query(first)?;
        self.end_chain(outer_height);
        self.leave();
        Ok(prepend_with(with, start, query))
    }

    /// `(query)`
    pub(super) fn subquery(&mut self) -> Result<Box<Query>> {
        self.expect("(")?;
        let query = self.query()?;
        self.expect(")")?;
        Ok(query)
    }

    /// Whether the `(` that comes next opens a query. In `((SELECT …) UNION …)` it does; in `((SELECT …) + 1)`
    /// and `((SELECT …) a JOIN b)` only the inner one does.
    pub(super) fn is_subquery(&self) -> bool {
        for ahead in (0..=MAX_NESTING).take_while(|&ahead| self.is(ahead, "(")) {
            let inner = ahead + 1;
            if !self.is(inner, "(") {
                return self.is_any(inner, &["select", "with", "from", "values"]);
            }
            let after = self.after_group(inner);
            let continues_query =
                SET_OPERATORS.iter().any(|(word, _)| self.is(after, word)) || self.is_any(after, ARRANGING);
            if !continues_query && !self.is(after, ")") {
                break;
            }
        }
        false
    }

    pub(super) fn with_clause(&mut self) -> Result<Vec<Cte>> {
        if self.eat("with") { self.list(Self::cte) } else { Ok(Vec::new()) }
    }

    fn cte(&mut self) -> Result<Cte> {
        if self.is(0, "recursive") && self.is_name(1) {
            return Err(SyntaxError::new("HiveQL has no recursive WITH", self.span()));
        }
        let name = self.name()?;
        let columns = self.optional_names_in_parens()?;
        self.expect("as")?;
        self.subquery().map(|query| Cte { name, columns, query: *query })
    }

    fn query_operand(&mut self) -> Result<Box<Query>> {
        let start = self.span();
        if self.at("(") {
            self.subquery()
        } else if self.eat("from") {
            let from = self.joined_sources()?;
            self.select_after_from(from, start)
        } else if self.at("values") {
            self.values().map(|rows| bare_query(QueryBody::Values(rows), self.since(start)))
        } else {
            self.select().map(|select| bare_query(QueryBody::Select(select), self.since(start)))
        }
    }

    /// The set operations and arranging clauses that follow a query's first operand.
    pub(super) fn rest_of_query(&mut self, mut query: Box<Query>) -> Result<Box<Query>> {
        let mut previous = None;
        while let Some(operator) = self.eat_choice(SET_OPERATORS) {
            let all = !self.eat("distinct") && self.eat("all");
            if previous.replace((operator, all)) != Some((operator, all)) {
                self.reach(self.height + SET_OPERATION_HEIGHT)?;
                let span = query.span;
                query = bare_query(QueryBody::SetOperation { operator, all, operands: vec![*query] }, span);
            }
            let operand = self.query_operand()?;
            if let QueryBody::SetOperation { operands, .. } = &mut query.body {
                operands.push(*operand);
            }
            query.span = self.since(query.span);
        }
        let query = self.arrangement(query)?;
        if SET_OPERATORS.iter().any(|(word, _)| self.is(0, word)) {
            return Err(SyntaxError::new("ORDER BY, SORT BY and LIMIT must come after the last operand", self.span())
                .with_help("to apply them to one operand, put it in parentheses"));
        }
        Ok(query)
    }

    /// ORDER BY, CLUSTER BY, DISTRIBUTE BY, SORT BY and LIMIT.
    pub(super) fn arrangement(&mut self, query: Box<Query>) -> Result<Box<Query>> {
        if !ARRANGING.iter().any(|word| self.at(word)) {
            return Ok(query);
        }
        let mut query = if is_arranged(&query) { wrap(query) } else { query };
        if self.eat_clause("order by")? {
            query.order_by = self.keys(Self::sort_key)?;
        } else if self.eat_clause("cluster by")? {
            (query.distribute_by, query.sort_by) = self.cluster_keys()?;
        } else {
            if self.eat_clause("distribute by")? {
                query.distribute_by = self.keys(Self::expr)?;
            }
            if self.eat_clause("sort by")? {
                query.sort_by = self.keys(Self::sort_key)?;
            }
        }
        if self.is_any(0, ARRANGING) && self.is(1, "by") {
            return Err(SyntaxError::new(
                format!("{} BY cannot come here", self.source(0).to_uppercase()),
                self.span(),
            )
            .with_help("use one of ORDER BY, CLUSTER BY, or DISTRIBUTE BY followed by SORT BY"));
        }
        query.limit = self.limit()?;
        query.span = self.since(query.span);
        Ok(query)
    }

    fn limit(&mut self) -> Result<Option<Limit>> {
        let start = self.span();
        let Some(first) = self.clause("limit", Self::row_count)? else { return Ok(None) };
        let (offset, count) = match self.clause(",", Self::row_count)? {
            Some(count) => (first, count),
            None => (self.clause("offset", Self::row_count)?.unwrap_or(0), first),
        };
        Ok(Some(Limit { offset, count, span: self.since(start) }))
    }

    /// The list after a BY, which may stand in parentheses as a whole.
    pub(super) fn keys<T>(&mut self, key: fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.is(0, "(") && !self.is_subquery() && self.ends_keys(self.after_group(0)) {
            self.list_in_parens(key)
        } else {
            self.list(key)
        }
    }

    fn ends_keys(&self, ahead: usize) -> bool {
        let continuing =
            ["asc", "desc", "nulls", "in", "is", "not", "and", "or", "div", "like", "rlike", "regexp", "between"];
        self.is_any(ahead, &[")", ";"]) || self.kind(ahead) != Kind::Symbol && !self.is_any(ahead, &continuing)
    }

    /// CLUSTER BY's keys, once to distribute by and once to sort by.
    pub(super) fn cluster_keys(&mut self) -> Result<(Vec<Expr>, Vec<SortKey>)> {
        let keys = self.copied(|parser| parser.keys(Self::expr))?;
        let ascending =
            keys.iter().map(|key| SortKey { expr: key.clone(), descending: false, nulls_first: true }).collect();
        Ok((keys, ascending))
    }

    pub(super) fn sort_key(&mut self) -> Result<SortKey> {
        let expr = self.expr()?;
        let (descending, nulls_first) = self.direction();
        Ok(SortKey { expr, descending, nulls_first })
    }

    /// `[ASC | DESC] [NULLS FIRST | NULLS LAST]`, as whether it descends and whether NULLs come first.
    pub(super) fn direction(&mut self) -> (bool, bool) {
        let descending = !self.eat("asc") && self.eat("desc");
        (descending, self.eat_choice(&[("nulls first", true), ("nulls last", false)]).unwrap_or(!descending))
    }

    pub(super) fn values(&mut self) -> Result<Vec<Vec<Expr>>> {
        self.expect("values")?;
        let mut rows: Vec<Vec<Expr>> = Vec::new();
        while rows.is_empty() || self.eat(",") {
            let start = self.span();
            let row = self.list_in_parens(Self::expr)?;
            if let Some(first) = rows.first().filter(|first| first.len() != row.len()) {
                let message = format!("the first row has {} values, but this one has {}", first.len(), row.len());
                return Err(SyntaxError::new(message, self.since(start)));
            }
            rows.push(row);
        }
        Ok(rows)
    }
}
