//! Function calls, the forms that look like them (CAST, EXTRACT, FLOOR … TO), and windows.

use super::Parser;
use super::expr::call;
use super::types::PLAIN_TYPES;
use crate::Result;
use crate::ast::{Call, Expr, ExprKind, Frame, FrameBound, FrameUnits, TypeName, Window};

/// The units of EXTRACT and FLOOR.
const TIME_UNITS: &[&str] = &["year", "quarter", "month", "week", "day", "dayofweek", "hour", "minute", "second"];

impl Parser<'_> {
    pub(super) fn is_call(&self) -> bool {
        if self.is(1, "(") {
            self.is_name(0) || self.is_any(0, &["cast", "grouping", "left", "right"])
        } else {
            self.is(1, ".") && self.is(3, "(") && self.is_name(0) && self.is_name(2)
        }
    }

    pub(super) fn call_or_special_form(&mut self) -> Result<ExprKind> {
        if self.eat_phrase("cast (") {
            self.cast()
        } else if self.is_phrase(0, "extract (") {
            self.extract()
        } else if self.is_phrase(0, "floor (") && self.is(self.after_group(1) - 3, "to") {
            self.floor_to()
        } else {
            self.call().map(cast_if_type_name)
        }
    }

    fn cast(&mut self) -> Result<ExprKind> {
        let value = self.expr_before("as")?;
        let to = Box::new(self.type_name()?);
        self.expect(")")?;
        Ok(ExprKind::Cast { value, to })
    }

    fn extract(&mut self) -> Result<ExprKind> {
        let at = self.advance();
        self.expect("(")?;
        let unit = self.time_unit()?;
        self.expect("from")?;
        let value = self.expr_before(")")?;
        Ok(call(if unit == "week" { "weekofyear" } else { unit }, at, vec![*value]))
    }

    fn floor_to(&mut self) -> Result<ExprKind> {
        let at = self.advance();
        self.expect("(")?;
        let value = self.expr_before("to")?;
        let unit = self.time_unit()?;
        self.expect(")")?;
        Ok(call(&format!("floor_{unit}"), at, vec![*value]))
    }

    fn time_unit(&mut self) -> Result<&'static str> {
        self.tried.extend(TIME_UNITS);
        let unit = TIME_UNITS.iter().find(|unit| self.is_time_unit(0, unit));
        let unit = unit.ok_or_else(|| self.unexpected("a unit of time, such as YEAR or HOUR"))?;
        self.advance();
        Ok(unit)
    }

    pub(super) fn call(&mut self) -> Result<Box<Call>> {
        let mut call = self.call_opening()?;
        if !self.at(")") {
            call.args = self.list(Self::expr_or_star)?;
        }
        self.call_closing(&mut call)?;
        Ok(call)
    }

    fn call_opening(&mut self) -> Result<Box<Call>> {
        let mut name = self.any_name()?;
        if self.eat(".") {
            name.name = format!("{name}.{}", self.any_name()?);
            name.span = self.since(name.span);
        }
        self.expect("(")?;
        let distinct = !self.eat("all") && self.eat("distinct");
        Ok(Box::new(Call { name, args: Vec::new(), distinct, ignore_nulls: false, over: None }))
    }

    fn call_closing(&mut self, call: &mut Call) -> Result<()> {
        let null_treatments = [("ignore nulls", true), ("respect nulls", false)];
        let inside = self.eat_choice(&null_treatments);
        self.expect(")")?;
        call.ignore_nulls = inside.or_else(|| self.eat_choice(&null_treatments)) == Some(true);
        if self.eat("over") {
            call.over = Some(self.window()?);
        }
        Ok(())
    }

    /// An expression, `*`, `table.*` or `database.table.*`.
    pub(super) fn expr_or_star(&mut self) -> Result<Expr> {
        let qualifiers = (0..2).take_while(|index| self.is(2 * index + 1, ".") && self.is_name(2 * index)).count();
        if self.is(2 * qualifiers, "*") { self.star(qualifiers) } else { self.expr() }
    }

    fn star(&mut self, qualifiers: usize) -> Result<Expr> {
        let start = self.span();
        let mut table = None;
        for _ in 0..qualifiers {
            table = Some(self.name()?);
            self.expect(".")?;
        }
        self.expect("*")?;
        Ok(self.node(start, ExprKind::Star { table }))
    }

    pub(super) fn window(&mut self) -> Result<Box<Window>> {
        let span = self.span();
        let mut window =
            Box::new(Window { base: None, partition_by: Vec::new(), order_by: Vec::new(), frame: None, span });
        if !self.eat("(") {
            window.base = Some(self.name()?);
            return Ok(window);
        }
        self.enter()?;
        self.tried.extend(["partition", "order", "rows", "range"]);
        if self.is_name(0) && !self.is(1, "by") && !self.is_any(0, &["rows", "range"]) {
            window.base = Some(self.name()?);
        }
        if self.eat_clause("cluster by")? {
            (window.partition_by, window.order_by) = self.cluster_keys()?;
        } else {
            if self.eat_clause("partition by")? || self.eat_clause("distribute by")? {
                window.partition_by = self.keys(Self::expr)?;
            }
            if self.eat_clause("order by")? || self.eat_clause("sort by")? {
                window.order_by = self.keys(Self::sort_key)?;
            }
        }
        window.frame = self.frame()?;
        self.expect(")")?;
        self.leave();
        window.span = self.since(span);
        Ok(window)
    }

    fn frame(&mut self) -> Result<Option<Frame>> {
        let span = self.span();
        let Some(units) = self.eat_choice(&[("rows", FrameUnits::Rows), ("range", FrameUnits::Range)]) else {
            return Ok(None);
        };
        let between = self.eat("between");
        let start = self.frame_bound()?;
        let mut end = FrameBound::CurrentRow;
        if between {
            self.expect("and")?;
            end = self.frame_bound()?;
        }
        Ok(Some(Frame { units, start, end, span: self.since(span) }))
    }

    fn frame_bound(&mut self) -> Result<FrameBound> {
        if self.eat_clause("current row")? {
            return Ok(FrameBound::CurrentRow);
        }
        let distance = if self.eat("unbounded") { None } else { Some(self.row_count()?) };
        if self.eat("preceding") {
            Ok(distance.map_or(FrameBound::UnboundedPreceding, FrameBound::Preceding))
        } else if self.eat("following") {
            Ok(distance.map_or(FrameBound::UnboundedFollowing, FrameBound::Following))
        } else {
            Err(self.unexpected("PRECEDING or FOLLOWING"))
        }
    }
}

/// `int(x)` is `CAST(x AS int)`.
fn cast_if_type_name(mut call: Box<Call>) -> ExprKind {
    let is_plain = call.args.len() == 1 && !call.distinct && !call.ignore_nulls && call.over.is_none();
    match PLAIN_TYPES.iter().find(|(name, _)| *name == call.name.name) {
        Some((_, kind)) if is_plain && !matches!(call.args[0].kind, ExprKind::Star { .. }) => {
            let to = Box::new(TypeName { kind: kind.clone(), span: call.name.span });
            ExprKind::Cast { value: Box::new(call.args.remove(0)), to }
        }
        _ => ExprKind::Call(call),
    }
}
