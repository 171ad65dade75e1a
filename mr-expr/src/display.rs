//! Expressions as HiveQL, for EXPLAIN and for errors.

use itertools::Itertools;
use mr_core::text::value_to_string;
use mr_core::{DataType, Value};

use crate::cast::assign::ASSIGN;
use crate::{Expr, Op};

/// The operators that are written between two operands.
const INFIX: &[&str] =
    &["+", "-", "*", "/", "%", "div", "&", "|", "^", "=", "<=>", "!=", "<", "<=", ">", ">=", "like", "rlike"];

impl Expr {
    /// `name` gives the text of a column.
    pub fn display(&self, name: &dyn Fn(usize) -> String) -> String {
        let list = |args: &[Expr]| args.iter().map(|arg| arg.display(name)).join(", ");
        let operand =
            |arg: &Expr| if arg.is_operator() { format!("({})", arg.display(name)) } else { arg.display(name) };
        let term = |arg: &Expr| if matches!(arg.op, Op::And | Op::Or) { operand(arg) } else { arg.display(name) };
        match &self.op {
            Op::Column(column) => name(*column),
            Op::Literal(value) => literal(value, &self.data_type),
            Op::Cast => format!("CAST({} AS {})", list(&self.args), self.data_type),
            Op::And => self.args.iter().map(term).join(" AND "),
            Op::Or => self.args.iter().map(term).join(" OR "),
            Op::Case => {
                let branch = |branch: &[Expr]| match branch {
                    [when, then] => format!("WHEN {} THEN {}", when.display(name), then.display(name)),
                    otherwise => format!("ELSE {}", list(otherwise)),
                };
                format!("CASE {} END", self.args.chunks(2).map(branch).join(" "))
            }
            Op::Call(function) => match (function.as_str(), &self.args[..]) {
                (symbol, [a, b]) if INFIX.contains(&symbol) => {
                    format!("{} {} {}", operand(a), symbol.to_uppercase(), operand(b))
                }
                (ASSIGN, [a, ..]) => format!("CAST({} AS {})", a.display(name), self.data_type),
                ("not", [a]) => format!("NOT {}", operand(a)),
                ("negative", [a]) => format!("-{}", operand(a)),
                ("~", [a]) => format!("~{}", operand(a)),
                ("isnull", [a]) => format!("{} IS NULL", operand(a)),
                ("isnotnull", [a]) => format!("{} IS NOT NULL", operand(a)),
                ("in", [a, items @ ..]) => format!("{} IN ({})", operand(a), list(items)),
                ("index", [a, index]) => format!("{}[{}]", operand(a), index.display(name)),
                (".", [a, Expr { op: Op::Literal(field), data_type, .. }]) => {
                    format!("{}.{}", operand(a), value_to_string(field, data_type))
                }
                (function, args) => format!("{function}({})", list(args)),
            },
        }
    }

    /// Whether it needs parentheses to be another operator's operand.
    fn is_operator(&self) -> bool {
        match &self.op {
            Op::And | Op::Or => true,
            Op::Call(name) => {
                INFIX.iter().chain(&["not", "negative", "isnull", "isnotnull", "in"]).contains(&name.as_str())
            }
            _ => false,
        }
    }
}

/// The arguments of an aggregate, window or table function, with its constant `parameters` back in their place, which
/// is after `leading` of the others.
pub fn display_arguments(mut args: Vec<String>, parameters: &[Value], leading: usize) -> String {
    let at = leading.min(args.len());
    args.splice(at..at, parameters.iter().map(parameter));
    args.join(", ")
}

fn parameter(value: &Value) -> String {
    match value {
        Value::List(items) => format!("array({})", items.iter().map(parameter).join(", ")),
        Value::Bool(_) => literal(value, &DataType::Boolean),
        Value::Int(_) => literal(value, &DataType::BigInt),
        Value::Float(_) => literal(value, &DataType::Double),
        _ => literal(value, &DataType::String),
    }
}

pub(crate) fn literal(value: &Value, data_type: &DataType) -> String {
    let text = value_to_string(value, data_type);
    match data_type {
        _ if value.is_null() => "NULL".into(),
        DataType::Date => format!("DATE '{text}'"),
        DataType::Timestamp => format!("TIMESTAMP '{text}'"),
        DataType::IntervalYearMonth => format!("INTERVAL '{text}' YEAR TO MONTH"),
        DataType::IntervalDayTime => format!("INTERVAL '{text}' DAY TO SECOND"),
        _ if value.as_bytes().is_some() => format!("'{}'", text.chars().map(escaped).join("")),
        _ => text,
    }
}

fn escaped(character: char) -> String {
    match character {
        '\'' | '\\' | '\t' | '\n' | '\r' => character.escape_default().to_string(),
        _ if character.is_ascii_control() => format!("\\{:03o}", character as u8),
        _ => character.into(),
    }
}
