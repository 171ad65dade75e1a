//! One SELECT block, with its FROM before or after the select list.

use std::collections::HashSet;

use super::Parser;
use super::names::implied;
use super::query::bare_query;
use crate::ast::{
    Expr, FromClause, GroupBy, Grouping, Hint, Ident, Query, QueryBody, Select, SelectItem, Source, SourceKind,
    Transform, TypeName, Window,
};
use crate::lexer::Kind;
use crate::{Result, Span, SyntaxError};

impl Parser<'_> {
    /// `SELECT … [FROM …] …`
    pub(super) fn select(&mut self) -> Result<Box<Select>> {
        let mut select = self.select_list()?;
        if self.eat("from") {
            select.from = Some(*self.joined_sources()?);
        }
        self.select_clauses(&mut select)?;
        Ok(select)
    }

    /// What follows a leading FROM clause, which began at `start`. Here even a set operation's operand may
    /// have its own ORDER BY and LIMIT.
    pub(super) fn select_after_from(&mut self, mut from: Box<FromClause>, start: Span) -> Result<Box<Query>> {
        let mut select = self.select_list()?;
        let lateral_views = self.lateral_views()?;
        if !lateral_views.is_empty() && !from.joins.is_empty() {
            let first = Source { kind: SourceKind::Joined(from), lateral_views, span: self.since(start) };
            select.from = Some(FromClause { first, joins: Vec::new() });
        } else {
            from.first.lateral_views.extend(lateral_views);
            select.from = Some(*from);
        }
        self.select_clauses(&mut select)?;
        self.arrangement(bare_query(QueryBody::Select(select), self.since(start)))
    }

    fn select_list(&mut self) -> Result<Box<Select>> {
        let mut select = empty_select(self.span());
        if self.eat_any(&["map", "reduce"]) {
            let inputs = self.list(Self::expr_or_star)?;
            return self.transform(select, inputs);
        }
        self.expect("select")?;
        select.hints = self.hints()?;
        if self.eat_phrase("transform (") {
            let inputs = self.list(Self::expr_or_star)?;
            self.expect(")")?;
            return self.transform(select, inputs);
        }
        select.distinct = !self.eat("all") && self.eat("distinct");
        if self.is(0, "top") && self.kind(1) == Kind::Number {
            return Err(SyntaxError::new("HiveQL has no TOP", self.span()).with_help("end the query with LIMIT"));
        }
        select.items = self.list(Self::select_item)?;
        Ok(select)
    }

    fn hints(&mut self) -> Result<Vec<Hint>> {
        let mut hints = Vec::new();
        if self.eat("/*+") {
            while !self.eat("*/") {
                let name = self.any_name()?;
                let args = if self.at("(") { self.list_in_parens(Self::hint_argument)? } else { Vec::new() };
                hints.push(Hint { span: self.since(name.span), name, args });
                self.eat(",");
            }
        }
        Ok(hints)
    }

    fn hint_argument(&mut self) -> Result<Ident> {
        if self.kind(0) == Kind::Number { Ok(implied(self.source(0), self.advance())) } else { self.any_name() }
    }

    fn select_item(&mut self) -> Result<SelectItem> {
        let expr = self.expr_or_star()?;
        let aliases = if self.is_phrase(0, "as (") {
            self.advance();
            self.names_in_parens()?
        } else {
            self.alias()?.into_iter().collect()
        };
        Ok(SelectItem { expr, aliases })
    }

    fn transform(&mut self, mut select: Box<Select>, inputs: Vec<Expr>) -> Result<Box<Select>> {
        select.items = inputs.into_iter().map(|expr| SelectItem { expr, aliases: Vec::new() }).collect();
        select.transform = Some(Box::new(Transform {
            input_format: self.row_format()?,
            record_writer: self.clause("recordwriter", Self::string_with_span)?,
            command: {
                self.expect("using")?;
                self.string_with_span()?
            },
            columns: if self.eat("as") { self.keys(Self::transform_column)? } else { Vec::new() },
            output_format: self.row_format()?,
            record_reader: self.clause("recordreader", Self::string_with_span)?,
            span: self.since(select.span),
        }));
        Ok(select)
    }

    fn transform_column(&mut self) -> Result<(Ident, Option<TypeName>)> {
        let name = self.name()?;
        let ends = ["row", "recordreader", "cluster", "distribute", "sort", "limit"];
        if !self.is_name(0) || self.is_any(0, &ends) {
            return Ok((name, None));
        }
        let data_type = self.type_name()?;
        self.comment()?;
        Ok((name, Some(data_type)))
    }

    /// WHERE, GROUP BY, HAVING and WINDOW.
    fn select_clauses(&mut self, select: &mut Select) -> Result<()> {
        select.filter = self.clause("where", Self::expr)?;
        select.group_by = self.group_by()?;
        select.having = self.clause("having", Self::expr)?;
        if self.eat("window") {
            select.windows = self.list(Self::named_window)?;
        }
        select.span = self.since(select.span);
        Ok(())
    }

    fn named_window(&mut self) -> Result<(Ident, Window)> {
        let name = self.name()?;
        self.expect("as")?;
        Ok((name, *self.window()?))
    }

    fn group_by(&mut self) -> Result<Option<GroupBy>> {
        let start = self.span();
        if !self.eat_clause("group by")? {
            return Ok(None);
        }
        let (keys, grouping) = if self.eat_phrase("( )") {
            (Vec::new(), Grouping::Plain)
        } else if self.is(1, "(")
            && let Some(grouping) = self.eat_choice(&[("rollup", Grouping::Rollup), ("cube", Grouping::Cube)])
        {
            (self.list_in_parens(Self::expr)?, grouping)
        } else if self.eat_phrase("grouping sets") {
            let sets = self.copied(|parser| parser.list_in_parens(Self::grouping_set))?;
            let mut seen = HashSet::new();
            let keys = sets.iter().flatten().filter(|key| seen.insert(&self.text[key.span.range()]));
            (keys.cloned().collect(), Grouping::Sets(sets))
        } else {
            (self.keys(Self::expr)?, self.grouping_after_keys()?)
        };
        Ok(Some(GroupBy { keys, grouping, span: self.since(start) }))
    }

    fn grouping_after_keys(&mut self) -> Result<Grouping> {
        if self.eat("with") {
            let grouping = self.eat_choice(&[("rollup", Grouping::Rollup), ("cube", Grouping::Cube)]);
            grouping.ok_or_else(|| self.unexpected("ROLLUP or CUBE"))
        } else if self.eat_clause("grouping sets")? {
            self.list_in_parens(Self::grouping_set).map(Grouping::Sets)
        } else {
            Ok(Grouping::Plain)
        }
    }

    fn grouping_set(&mut self) -> Result<Vec<Expr>> {
        if self.eat_phrase("( )") {
            Ok(Vec::new())
        } else if self.is(0, "(") && self.is_any(self.after_group(0), &[",", ")"]) {
            self.list_in_parens(Self::expr)
        } else {
            Ok(vec![self.expr()?])
        }
    }
}

fn empty_select(span: Span) -> Box<Select> {
    let (hints, items, transform, from, filter, group_by, having, windows) = Default::default();
    Box::new(Select { hints, distinct: false, items, transform, from, filter, group_by, having, windows, span })
}
