//! Expressions, by precedence climbing.

use super::Parser;
use super::names::implied;
use crate::ast::{Call, Expr, ExprKind, IntervalUnit};
use crate::lexer::Kind;
use crate::{Result, Span};

/// How tightly an operator binds, loosest first. Hive's order is unusual: `<` binds tighter than `=`, and `^`
/// tighter than `*`.
#[derive(Debug, Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    Loosest,
    Or,
    And,
    Not,
    Equality,
    Comparison,
    BitOr,
    BitAnd,
    Concat,
    /// Hive binds IS NULL tighter than arithmetic, which makes `a + b IS NULL` a type error. Here it has its
    /// usual meaning, and every expression that Hive can run keeps Hive's.
    Is,
    Sum,
    Product,
    Xor,
    Sign,
    Access,
}

/// What an operator does with the expression on its left.
#[derive(Clone, Copy)]
enum Operator {
    /// Calls this function on both sides.
    Binary(&'static str),
    /// Calls this function on the left side alone.
    Postfix(&'static str),
    /// Calls this function on the left side and a list.
    Quantified(&'static str),
    Or,
    And,
    Concat,
    DistinctFrom,
    Between,
    In,
    Field,
    Index,
}

/// Longer spellings come before their prefixes.
const OPERATORS: &[(&str, Binding, Operator)] = &[
    (".", Binding::Access, Operator::Field),
    ("[", Binding::Access, Operator::Index),
    ("or", Binding::Or, Operator::Or),
    ("and", Binding::And, Operator::And),
    ("=", Binding::Equality, Operator::Binary("=")),
    ("==", Binding::Equality, Operator::Binary("=")),
    ("<>", Binding::Equality, Operator::Binary("<>")),
    ("!=", Binding::Equality, Operator::Binary("<>")),
    ("<=>", Binding::Equality, Operator::Binary("<=>")),
    ("is not distinct from", Binding::Equality, Operator::Binary("<=>")),
    ("is distinct from", Binding::Equality, Operator::DistinctFrom),
    ("<", Binding::Comparison, Operator::Binary("<")),
    ("<=", Binding::Comparison, Operator::Binary("<=")),
    (">", Binding::Comparison, Operator::Binary(">")),
    (">=", Binding::Comparison, Operator::Binary(">=")),
    ("like any", Binding::Comparison, Operator::Quantified("likeany")),
    ("like all", Binding::Comparison, Operator::Quantified("likeall")),
    ("like", Binding::Comparison, Operator::Binary("like")),
    ("rlike", Binding::Comparison, Operator::Binary("rlike")),
    ("regexp", Binding::Comparison, Operator::Binary("rlike")),
    ("between", Binding::Comparison, Operator::Between),
    ("in", Binding::Comparison, Operator::In),
    ("|", Binding::BitOr, Operator::Binary("|")),
    ("&", Binding::BitAnd, Operator::Binary("&")),
    ("||", Binding::Concat, Operator::Concat),
    ("is null", Binding::Is, Operator::Postfix("isnull")),
    ("is not null", Binding::Is, Operator::Postfix("isnotnull")),
    ("is true", Binding::Is, Operator::Postfix("istrue")),
    ("is not true", Binding::Is, Operator::Postfix("isnottrue")),
    ("is false", Binding::Is, Operator::Postfix("isfalse")),
    ("is not false", Binding::Is, Operator::Postfix("isnotfalse")),
    ("+", Binding::Sum, Operator::Binary("+")),
    ("-", Binding::Sum, Operator::Binary("-")),
    ("*", Binding::Product, Operator::Binary("*")),
    ("/", Binding::Product, Operator::Binary("/")),
    ("%", Binding::Product, Operator::Binary("%")),
    ("div", Binding::Product, Operator::Binary("div")),
    ("^", Binding::Xor, Operator::Binary("^")),
];

/// A call that the parser supplies. `at` is the place of the operator or keyword that stands for it.
pub fn implied_call(name: &str, at: Span, args: Vec<Expr>) -> Call {
    Call { name: implied(name, at), args, distinct: false, ignore_nulls: false, over: None }
}

pub fn call(name: &str, at: Span, args: Vec<Expr>) -> ExprKind {
    ExprKind::Call(Box::new(implied_call(name, at, args)))
}

impl Parser<'_> {
    pub fn expr(&mut self) -> Result<Expr> {
        self.nested_operand(Binding::Loosest)
    }

    /// An expression that stops before NOT, so that `DEFAULT 1 NOT NULL` reads as two constraints.
    pub(super) fn value_expr(&mut self) -> Result<Expr> {
        self.nested_operand(Binding::Comparison)
    }

    pub(super) fn node(&self, start: Span, kind: ExprKind) -> Expr {
        Expr { kind, span: self.since(start) }
    }

    fn nested_operand(&mut self, outer: Binding) -> Result<Expr> {
        self.enter()?;
        let expr = self.chain(outer);
        self.leave();
        expr
    }

    /// The right side of an operator. Bindings only tighten along such calls, so they need not count as nesting.
    fn operand(&mut self, outer: Binding) -> Result<Expr> {
        self.descend()?;
        let expr = self.chain(outer);
        self.level -= 1;
        expr
    }

    /// An operand, with every following operator that binds tighter than `outer`.
    fn chain(&mut self, outer: Binding) -> Result<Expr> {
        let start = self.span();
        let outer_height = self.start_chain();
        let first = self.prefixed()?;
        let mut left = self.node(start, first);
        while let Some((negated, binding, operator, at)) = self.operator(outer) {
            self.reach(self.height + 1 + usize::from(negated))?;
            let kind = self.apply(operator, binding, at, left)?;
            left = self.node(start, kind);
            if negated {
                left = self.node(start, ExprKind::Not(Box::new(left)));
            }
        }
        self.end_chain(outer_height);
        Ok(left)
    }

    /// Takes the next operator if it binds tighter than `outer`. The flag tells whether NOT came before it.
    fn operator(&mut self, outer: Binding) -> Option<(bool, Binding, Operator, Span)> {
        if self.is_any(0, &[",", ")"]) {
            return None;
        }
        self.tried.extend(["and", "like", "between", "is null", "is not null"]);
        let start = self.span();
        let negated = self.is_any(0, &["not", "!"]) && self.kind(1) == Kind::Word;
        let &(phrase, binding, operator) =
            OPERATORS.iter().find(|(phrase, ..)| self.is_phrase(negated.into(), phrase))?;
        if binding <= outer || negated && binding != Binding::Comparison {
            return None;
        }
        if negated {
            self.advance();
        }
        self.eat_phrase(phrase);
        Some((negated, binding, operator, self.since(start)))
    }

    fn apply(&mut self, operator: Operator, binding: Binding, at: Span, left: Expr) -> Result<ExprKind> {
        match operator {
            Operator::Binary(name) => self.operand(binding).map(|right| call(name, at, vec![left, right])),
            Operator::Postfix(name) => Ok(call(name, at, vec![left])),
            Operator::Quantified(name) => {
                self.list_in_parens(Self::expr).map(|list| call(name, at, [left].into_iter().chain(list).collect()))
            }
            Operator::Or => self.flat_chain(left, "or", binding).map(ExprKind::Or),
            Operator::And => self.flat_chain(left, "and", binding).map(ExprKind::And),
            Operator::Concat => self.flat_chain(left, "||", binding).map(|operands| call("concat", at, operands)),
            Operator::DistinctFrom => self.distinct_from(left, at),
            Operator::Between => self.between(Box::new(left)),
            Operator::In => self.membership(Box::new(left)),
            Operator::Field => self.any_name().map(|name| ExprKind::Field { base: Box::new(left), name }),
            Operator::Index => self.expr_before("]").map(|index| ExprKind::Index { base: Box::new(left), index }),
        }
    }

    fn flat_chain(&mut self, first: Expr, operator: &'static str, binding: Binding) -> Result<Vec<Expr>> {
        let mut operands = vec![first, self.operand(binding)?];
        while self.eat(operator) {
            operands.push(self.operand(binding)?);
        }
        Ok(operands)
    }

    fn distinct_from(&mut self, left: Expr, at: Span) -> Result<ExprKind> {
        let start = left.span;
        let operands = vec![left, self.operand(Binding::Equality)?];
        self.reach(self.height + 1)?;
        Ok(ExprKind::Not(Box::new(self.node(start, call("<=>", at, operands)))))
    }

    fn between(&mut self, value: Box<Expr>) -> Result<ExprKind> {
        let low = Box::new(self.nested_operand(Binding::Comparison)?);
        self.expect("and")?;
        Ok(ExprKind::Between { value, low, high: Box::new(self.operand(Binding::Comparison)?) })
    }

    fn membership(&mut self, value: Box<Expr>) -> Result<ExprKind> {
        if self.is_subquery() {
            self.subquery().map(|query| ExprKind::InSubquery { value, query })
        } else {
            self.list_in_parens(Self::expr).map(|list| ExprKind::InList { value, list })
        }
    }

    pub(super) fn expr_before(&mut self, closer: &'static str) -> Result<Box<Expr>> {
        let expr = Box::new(self.expr()?);
        self.expect(closer)?;
        Ok(expr)
    }

    fn prefixed(&mut self) -> Result<ExprKind> {
        let at = self.span();
        if let Some(literal) = self.least_integer() {
            Ok(ExprKind::Literal(literal))
        } else if self.eat_any(&["not", "!"]) {
            self.nested_operand(Binding::Not).map(|operand| ExprKind::Not(Box::new(operand)))
        } else if let Some(name) = self.eat_choice(&[("-", "negative"), ("+", "positive"), ("~", "~")]) {
            self.nested_operand(Binding::Sign).map(|operand| call(name, at, vec![operand]))
        } else {
            self.atom()
        }
    }

    fn atom(&mut self) -> Result<ExprKind> {
        if self.is_interval() {
            self.interval()
        } else if self.is_subquery() {
            self.subquery().map(ExprKind::Subquery)
        } else if self.is(0, "(") {
            self.parenthesised()
        } else if self.eat("case") {
            self.case()
        } else if self.eat("exists") {
            self.subquery().map(ExprKind::Exists)
        } else if self.is_call() {
            self.call_or_special_form()
        } else {
            self.leaf()
        }
    }

    fn leaf(&mut self) -> Result<ExprKind> {
        let at = self.span();
        if let Some(literal) = self.literal()? {
            Ok(ExprKind::Literal(literal))
        } else if let Some(name) = ["current_date", "current_timestamp"].into_iter().find(|name| self.eat(name)) {
            Ok(call(name, at, Vec::new()))
        } else if self.is_name(0) {
            self.name().map(ExprKind::Name)
        } else {
            Err(self.not_a_name("an expression"))
        }
    }

    /// `(a)`, or the row constructor `(a, b)`.
    fn parenthesised(&mut self) -> Result<ExprKind> {
        let at = self.span();
        let mut items = self.list_in_parens(Self::expr)?;
        Ok(if items.len() == 1 { items.remove(0).kind } else { call("struct", at, items) })
    }

    fn case(&mut self) -> Result<ExprKind> {
        let operand = if self.at("when") { None } else { Some(Box::new(self.expr()?)) };
        self.expect("when")?;
        let mut branches = Vec::new();
        while branches.is_empty() || self.eat("when") {
            branches.push((*self.expr_before("then")?, self.expr()?));
        }
        let otherwise = self.clause("else", Self::expr)?.map(Box::new);
        self.expect("end")?;
        Ok(ExprKind::Case { operand, branches, otherwise })
    }

    /// Without INTERVAL, only a constant may precede the unit: in `SELECT (a) day`, `day` is an alias.
    fn is_interval(&self) -> bool {
        let is_constant = |ahead| matches!(self.kind(ahead), Kind::Number | Kind::String);
        self.is(0, "interval") && (is_constant(1) || self.is_any(1, &["(", "-", "+"]))
            || is_constant(0) && self.interval_unit_at(1).is_some()
            || self.is(0, "(") && is_constant(1) && self.is(2, ")") && self.interval_unit_at(3).is_some()
    }

    fn interval(&mut self) -> Result<ExprKind> {
        self.eat("interval");
        let start = self.span();
        let negative = self.eat_choice(&[("-", true), ("+", false)]) == Some(true);
        let unsigned = self.span();
        let kind = if self.is(0, "(") { self.parenthesised()? } else { self.leaf()? };
        let mut value = self.node(unsigned, kind);
        if negative {
            value = self.node(start, call("negative", start, vec![value]));
        }
        let Some(mut unit) = self.interval_unit_at(0) else {
            return Err(self.unexpected("YEAR, MONTH, DAY, HOUR, MINUTE or SECOND"));
        };
        self.advance();
        let range = match (unit, self.interval_unit_at(1)) {
            (IntervalUnit::Year, Some(IntervalUnit::Month)) => Some(IntervalUnit::YearToMonth),
            (IntervalUnit::Day, Some(IntervalUnit::Second)) => Some(IntervalUnit::DayToSecond),
            _ => None,
        };
        if let Some(range) = range
            && self.eat("to")
        {
            self.advance();
            unit = range;
        }
        Ok(ExprKind::Interval { value: Box::new(value), unit })
    }

    fn interval_unit_at(&self, ahead: usize) -> Option<IntervalUnit> {
        use IntervalUnit::*;
        let units =
            [("year", Year), ("month", Month), ("day", Day), ("hour", Hour), ("minute", Minute), ("second", Second)];
        units.into_iter().find(|(name, _)| self.is_time_unit(ahead, name)).map(|(_, unit)| unit)
    }

    /// Whether a token is `unit` or its plural.
    pub(super) fn is_time_unit(&self, ahead: usize, unit: &str) -> bool {
        let word = self.source(ahead);
        word.strip_suffix(['s', 'S']).unwrap_or(word).eq_ignore_ascii_case(unit)
    }
}
