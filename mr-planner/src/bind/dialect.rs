//! Where an expression's meaning depends on more than its arguments: on a setting, or on the shape of the query.

use mr_core::settings::{COMPATIBILITY, Compatibility, FIXED_TIME, TIMESTAMPS_IN_SECONDS};
use mr_core::{DataType, Error, Result, Value};
use mr_expr::{Expr, call, cast, decimal};

use super::Binder;
use super::literal::string;
use crate::logical::{Node, Plan, Statement};

impl Binder<'_> {
    /// A CAST that the user wrote.
    pub(super) fn written_cast(&self, mut value: Expr, to: &DataType) -> Result<Expr> {
        let is_whole = value.data_type.is_integer() || value.data_type == DataType::Boolean;
        if is_whole && *to == DataType::Timestamp && self.context.settings.get(&TIMESTAMPS_IN_SECONDS) {
            // A decimal always counts seconds.
            value = as_decimal(cast(value, &DataType::BigInt)?)?;
        }
        cast(value, to)
    }

    /// A call of a function or an operator that the user wrote.
    pub(super) fn written_call(&self, name: &str, args: Vec<Expr>) -> Result<Expr> {
        let settings = self.context.settings;
        match (name, &args[..]) {
            ("timestamp", [value]) => self.written_cast(value.clone(), &DataType::Timestamp),
            ("/", [a, b]) if a.data_type.is_integer() && b.data_type.is_integer() => {
                let is_ansi = settings.get(&COMPATIBILITY) == Compatibility::Ansi;
                call(name, if is_ansi { args.into_iter().map(as_decimal).collect::<Result<_>>()? } else { args })
            }
            ("current_timestamp", []) if let Some(now) = self.fixed_time()? => Ok(now),
            ("current_date", []) if let Some(now) = self.fixed_time()? => cast(now, &DataType::Date),
            ("unix_timestamp", []) if let Some(now) = self.fixed_time()? => {
                call(name, vec![call("local_to_utc", vec![now])?])
            }
            _ => call(name, args),
        }
    }

    fn fixed_time(&self) -> Result<Option<Expr>> {
        let text = self.context.settings.get(&FIXED_TIME);
        let time = cast(Expr::literal(text.as_str().into(), DataType::String), &DataType::Timestamp)?;
        match time.as_literal() {
            _ if text.is_empty() => Ok(None),
            Some(Value::Null) => {
                Err(Error::invalid(format!("{} is not a timestamp: '{text}'", FIXED_TIME.declaration.name)))
            }
            _ => Ok(Some(time)),
        }
    }
}

/// An integer as a DECIMAL. A literal has just its own digits.
fn as_decimal(integer: Expr) -> Result<Expr> {
    let own_digits = integer.as_literal().and_then(Value::as_int).map(|value| decimal::digits(value.into()));
    let precision = own_digits.or(decimal::shape(&integer.data_type).map(|shape| shape.0)).unwrap_or(1);
    cast(integer, &DataType::Decimal { precision, scale: 0 })
}

/// Writes the line ends in a query's strings as `\r` and `\n`. Those inside arrays, maps and structs always are.
pub(super) fn escape_line_ends(statement: &mut Statement) -> Result<()> {
    for sink in &mut statement.sinks {
        let mut items = vec![];
        for id in &mut sink.columns {
            let mut value = statement.columns.expr(*id);
            if let DataType::Char(length) = value.data_type {
                value =
                    call("rpad", vec![value, Expr::literal(Value::Int(length.into()), DataType::Int), string(" ")])?;
            }
            if matches!(value.data_type, DataType::String | DataType::Varchar(_)) {
                for (line_end, escape) in [("\r", "\\r"), ("\n", "\\n")] {
                    value = call("replace", vec![value, string(line_end), string(escape)])?;
                }
            }
            *id = statement.columns.add(statement.columns[*id].name.clone(), value.data_type.clone());
            items.push((*id, value));
        }
        sink.plan = std::mem::take(&mut sink.plan).then(Node::Project(items));
    }
    Ok(())
}

/// In a query that only selects and filters, Hive prints a constant DECIMAL without the zeros at its end.
pub(super) fn trim_constant_decimals(statement: &mut Statement) {
    for sink in &mut statement.sinks {
        let mut plan = &mut sink.plan;
        while matches!(plan.node, Node::Limit { .. }) {
            plan = &mut plan.inputs[0];
        }
        let (true, Node::Project(columns)) = (only_selects(plan), &mut plan.node) else { continue };
        for (id, expr) in columns {
            let (Some(value), DataType::Decimal { precision, scale }) =
                (expr.as_literal().and_then(Value::as_unscaled), &expr.data_type)
            else {
                continue;
            };
            let (value, scale) = decimal::trim_zeros(value, *scale);
            let data_type = DataType::Decimal { precision: *precision, scale };
            *expr = Expr::literal(Value::decimal(value, &data_type), data_type);
            let trimmed = statement.columns.add(statement.columns[*id].name.clone(), expr.data_type.clone());
            sink.columns.iter_mut().filter(|column| *column == id).for_each(|column| *column = trimmed);
            *id = trimmed;
        }
    }
}

fn only_selects(plan: &Plan) -> bool {
    matches!(plan.node, Node::Scan(_) | Node::Values { .. } | Node::Filter(_) | Node::Project(_))
        && plan.inputs.iter().all(only_selects)
}
