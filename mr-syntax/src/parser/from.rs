//! The FROM clause: tables, subqueries, joins, samples and lateral views.

use super::expr::{call, implied_call};
use super::{Parser, refusal};
use crate::ast::{
    Expr, FromClause, Ident, Join, JoinCondition, JoinKind, LateralView, Query, Sample, SampleKind, Source, SourceKind,
    TableSource, UniqueJoinInput,
};
use crate::lexer::Kind;
use crate::{Result, SyntaxError};

impl Parser<'_> {
    /// What follows FROM.
    pub(super) fn joined_sources(&mut self) -> Result<Box<FromClause>> {
        let mut from = self.source_with_views().map(|first| Box::new(FromClause { first, joins: Vec::new() }))?;
        loop {
            let start = self.span();
            let Some(kind) = self.join_kind()? else { return Ok(from) };
            let source = self.source_with_views()?;
            let condition = self.join_condition()?;
            from.joins.push(Join { kind, source, condition, span: self.since(start) });
        }
    }

    fn join_kind(&mut self) -> Result<Option<JoinKind>> {
        if self.eat_any(&[",", "join"]) {
            return Ok(Some(JoinKind::Inner));
        }
        if self.is_phrase(0, "left anti") {
            return Err(SyntaxError::new("Hive 3.1 has no ANTI JOIN", self.token(1).span).with_help("use NOT EXISTS"));
        }
        let kinds = [
            ("inner", JoinKind::Inner),
            ("cross", JoinKind::Inner),
            ("left semi", JoinKind::LeftSemi),
            ("left", JoinKind::Left),
            ("right", JoinKind::Right),
            ("full", JoinKind::Full),
        ];
        let Some(kind) = self.eat_choice(&kinds) else { return Ok(None) };
        if matches!(kind, JoinKind::Left | JoinKind::Right | JoinKind::Full) {
            self.eat("outer");
        }
        self.expect("join")?;
        Ok(Some(kind))
    }

    fn join_condition(&mut self) -> Result<JoinCondition> {
        if self.eat("on") {
            self.expr().map(JoinCondition::On)
        } else if self.eat("using") {
            self.names_in_parens().map(JoinCondition::Using)
        } else {
            Ok(JoinCondition::None)
        }
    }

    fn source_with_views(&mut self) -> Result<Source> {
        let start = self.span();
        let kind = self.source_kind()?;
        Ok(Source { kind, lateral_views: self.lateral_views()?, span: self.since(start) })
    }

    fn source_kind(&mut self) -> Result<SourceKind> {
        if self.eat("uniquejoin") {
            self.unique_join()
        } else if self.eat("table") || self.is_subquery() || self.is(0, "(") && self.is_any(1, &["map", "reduce"]) {
            let query = self.subquery()?;
            self.aliased_subquery(query)
        } else if self.eat("(") {
            self.enter()?;
            let from = self.joined_sources()?;
            self.leave();
            self.expect(")")?;
            Ok(SourceKind::Joined(from))
        } else {
            self.table_source().map(SourceKind::Table)
        }
    }

    fn aliased_subquery(&mut self, query: Box<Query>) -> Result<SourceKind> {
        let alias = self.source_alias()?;
        let columns = if alias.is_some() { self.optional_names_in_parens()? } else { Vec::new() };
        Ok(SourceKind::Subquery { query, alias, columns })
    }

    fn source_alias(&mut self) -> Result<Option<Ident>> {
        // Taking these for aliases would silently turn the join into a plain inner join.
        if self.is_any(0, &["natural", "anti", "semi"]) && self.is_any(1, &["join", "left", "right", "full", "inner"]) {
            let message = format!("HiveQL has no {} JOIN", self.source(0).to_uppercase());
            return Err(SyntaxError::new(message, self.span())
                .with_help("use JOIN … USING, LEFT SEMI JOIN or NOT EXISTS; for an alias, put AS before the word"));
        }
        self.tried.extend(["join", "left", "right", "inner", "lateral", "select", "insert"]);
        self.alias()
    }

    fn table_source(&mut self) -> Result<Box<TableSource>> {
        if self.is_phrase(1, "( on") {
            let name = format!("the partitioned table function `{}`", self.source(0));
            return Err(refusal::TABLE_FUNCTIONS.error(&name, self.span()));
        }
        let name = self.table_name()?;
        let properties = if self.is(0, "(") && self.kind(1) == Kind::String { self.properties()? } else { Vec::new() };
        let mut sample = self.sample()?;
        let alias = self.source_alias()?;
        if sample.is_none() {
            sample = self.sample()?;
        }
        Ok(Box::new(TableSource { name, properties, sample, alias }))
    }

    fn unique_join(&mut self) -> Result<SourceKind> {
        let start = self.span();
        let inputs = self.list(|parser| {
            let preserve = parser.eat("preserve");
            Ok(UniqueJoinInput { preserve, table: *parser.table_source()?, keys: parser.list_in_parens(Self::expr)? })
        })?;
        if inputs.len() < 2 || inputs.iter().any(|input| input.keys.len() != inputs[0].keys.len()) {
            let message = "UNIQUEJOIN needs two or more tables with equally many keys";
            return Err(SyntaxError::new(message, self.since(start)));
        }
        Ok(SourceKind::UniqueJoin(inputs))
    }

    fn sample(&mut self) -> Result<Option<Sample>> {
        let start = self.span();
        if !self.eat_clause("tablesample (")? {
            return Ok(None);
        }
        let kind = if self.eat("bucket") {
            self.bucket_sample()?
        } else if let Some(bytes) = byte_length(self.source(0)) {
            self.advance();
            SampleKind::Bytes(bytes)
        } else if self.is(1, "percent") {
            let percent = self.number_in(0.0..=100.0, "a percentage")?;
            self.advance();
            SampleKind::Percent(percent)
        } else {
            let rows = self.row_count()?;
            self.tried.push("percent");
            self.expect("rows")?;
            SampleKind::Rows(rows)
        };
        self.expect(")")?;
        Ok(Some(Sample { kind, span: self.since(start) }))
    }

    fn bucket_sample(&mut self) -> Result<SampleKind> {
        let start = self.span();
        let bucket = self.bucket_count()?;
        self.expect("out of")?;
        let out_of = self.bucket_count()?;
        if bucket > out_of {
            return Err(SyntaxError::new(format!("there is no bucket {bucket} among {out_of}"), self.since(start)));
        }
        let on = if self.eat("on") { self.list(Self::expr)? } else { Vec::new() };
        Ok(SampleKind::Bucket { bucket, out_of, on })
    }

    pub(super) fn lateral_views(&mut self) -> Result<Vec<LateralView>> {
        let mut views = Vec::new();
        loop {
            let start = self.span();
            if !self.eat("lateral") && !self.eat_phrase(", lateral") {
                return Ok(views);
            }
            let mut view = if self.eat("table") { self.lateral_values()? } else { self.lateral_view()? };
            view.span = self.since(start);
            views.push(view);
        }
    }

    fn lateral_view(&mut self) -> Result<LateralView> {
        self.expect("view")?;
        let outer = self.eat("outer");
        let function = *self.call()?;
        if self.is(0, "as") {
            return Err(SyntaxError::new("a lateral view needs an alias before AS", self.span())
                .with_help("write LATERAL VIEW explode(…) alias AS column"));
        }
        let alias = self.name()?;
        let mut columns = Vec::new();
        if self.eat("as") {
            columns = self.optional_names_in_parens()?;
            while columns.is_empty() || self.is_name(1) && self.eat(",") {
                columns.push(self.name()?);
            }
        }
        Ok(LateralView { outer, function, span: alias.span, alias, columns })
    }

    /// `(VALUES …) [AS] alias [(columns)]`
    fn lateral_values(&mut self) -> Result<LateralView> {
        let start = self.span();
        self.expect("(")?;
        let rows = self.values()?;
        self.expect(")")?;
        let span = self.since(start);
        let structs = rows.into_iter().map(|row| Expr { kind: call("struct", span, row), span }).collect();
        let function = implied_call("inline", span, vec![Expr { kind: call("array", span, structs), span }]);
        self.eat("as");
        Ok(LateralView { outer: false, function, alias: self.name()?, columns: self.optional_names_in_parens()?, span })
    }
}

/// The bytes in `100M`.
fn byte_length(word: &str) -> Option<u64> {
    let (digits, unit) = word.split_at_checked(word.len().checked_sub(1)?)?;
    let power = ["b", "k", "m", "g"].iter().position(|name| unit.eq_ignore_ascii_case(name))?;
    digits.parse::<u64>().ok()?.checked_mul(1 << (10 * power))
}
