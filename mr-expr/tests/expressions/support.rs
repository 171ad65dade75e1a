//! Just enough of a binder to write tests as HiveQL.
//!
//! `col(1, 2, NULL)` is a column with those rows. A result is its rows as the CLI prints them, between bars.

use mr_core::text::{parse_decimal, value_to_string};
use mr_core::{Batch, Column, ColumnExt, DataType, Result, Value, column};
use mr_expr::{Environment, Evaluator, Expr, call, case, cast, condition, field};
use mr_syntax::ast::{self, ExprKind, IntervalUnit, Literal, TypeKind};

pub fn check(cases: &[(&str, &str)]) {
    let outcomes =
        cases.iter().map(|&(sql, expected)| (sql, expected, run(sql).unwrap_or_else(|error| error.to_string())));
    let wrong: Vec<_> = outcomes.filter(|(_, expected, got)| got != expected).collect();
    assert!(wrong.is_empty(), "(expression, expected, got): {wrong:#?}");
}

pub fn check_types(cases: &[(&str, &str)]) {
    for (sql, expected) in cases {
        assert_eq!(bind(sql).unwrap().0.data_type.to_string(), *expected, "{sql}");
    }
}

pub fn run(sql: &str) -> Result<String> {
    let (expr, batch) = bind(sql)?;
    let values = evaluate(&expr, &batch)?;
    Ok(values.iter().map(|value| value_to_string(value, &expr.data_type)).collect::<Vec<_>>().join("|"))
}

pub fn evaluate(expr: &Expr, batch: &Batch) -> Result<Vec<Value>> {
    let environment = Environment { database: "default".into(), time_zone: "UTC".into(), ..Environment::default() };
    let result = Evaluator::new(std::slice::from_ref(expr), &environment)?.evaluate(batch)?;
    assert_eq!(result.column(0).data_type(), column::nulls(&expr.data_type, 0).data_type());
    Ok((0..batch.rows()).map(|row| result.column(0).value_at(row)).collect())
}

pub fn bind(sql: &str) -> Result<(Expr, Batch)> {
    let mut binder = Binder::default();
    let expr = binder.bind(&mr_syntax::parse_expr(sql).unwrap_or_else(|error| panic!("{sql}: {error}")))?;
    let columns: Vec<_> = binder.inputs.into_iter().map(|(_, column)| column).collect();
    let rows = columns.first().map_or(1, |column| column.len());
    Ok((expr, Batch::new(columns, rows)))
}

#[derive(Default)]
struct Binder {
    inputs: Vec<(Expr, Column)>,
}

impl Binder {
    fn bind(&mut self, expr: &ast::Expr) -> Result<Expr> {
        match &expr.kind {
            ExprKind::Literal(value) => literal(value),
            ExprKind::Call(called) if called.name.name == "col" => self.input(&called.args),
            ExprKind::Call(called) => self.call(&called.name.name, &called.args),
            ExprKind::Field { base, name } => field(self.bind(base)?, &name.name),
            ExprKind::Index { base, index } => self.call("index", [&**base, index]),
            ExprKind::And(terms) => self.call("and", terms),
            ExprKind::Or(terms) => self.call("or", terms),
            ExprKind::Not(term) => call("not", vec![condition(self.bind(term)?)?]),
            ExprKind::Between { value, low, high } => self.call("between", [&**value, low, high]),
            ExprKind::InList { value, list } => self.call("in", [&**value].into_iter().chain(list)),
            ExprKind::Cast { value, to } => cast(self.bind(value)?, &data_type(&to.kind)),
            ExprKind::Case { operand: None, branches, otherwise } => {
                let branches = branches.iter().map(|(when, then)| Ok((self.bind(when)?, self.bind(then)?)));
                case(branches.collect::<Result<_>>()?, otherwise.as_ref().map(|last| self.bind(last)).transpose()?)
            }
            ExprKind::Interval { value, unit: IntervalUnit::YearToMonth } => {
                self.call("interval_year_month", [&**value])
            }
            ExprKind::Interval { value, unit: IntervalUnit::DayToSecond } => self.call("interval_day_time", [&**value]),
            ExprKind::Interval { value, unit } => {
                call("internal_interval", vec![text(&format!("{unit:?}").to_lowercase()), self.bind(value)?])
            }
            other => panic!("tests cannot use {other:?}"),
        }
    }

    fn call<'a>(&mut self, name: &str, args: impl IntoIterator<Item = &'a ast::Expr>) -> Result<Expr> {
        call(name, args.into_iter().map(|arg| self.bind(arg)).collect::<Result<_>>()?)
    }

    /// Equal lists are one column. It is a slice of a longer one, as real columns often are.
    fn input(&mut self, rows: &[ast::Expr]) -> Result<Expr> {
        let array = self.call("array", rows.iter().chain(rows))?;
        let item = array.data_type.item().unwrap();
        let position = self.inputs.iter().position(|(known, _)| *known == array).unwrap_or_else(|| {
            let doubled = column::from_values(array.as_literal().unwrap().as_list().unwrap(), &item);
            self.inputs.push((array, doubled.slice(rows.len(), rows.len())));
            self.inputs.len() - 1
        });
        Ok(Expr::column(position, item))
    }
}

pub fn text(text: &str) -> Expr {
    Expr::literal(text.into(), DataType::String)
}

fn literal(literal: &Literal) -> Result<Expr> {
    let integer = |value: i64, data_type| Ok(Expr::literal(Value::Int(value), data_type));
    match literal {
        Literal::Null => Ok(Expr::null(DataType::Void)),
        &Literal::Boolean(value) => Ok(Expr::boolean(value)),
        &Literal::TinyInt(value) => integer(value.into(), DataType::TinyInt),
        &Literal::SmallInt(value) => integer(value.into(), DataType::SmallInt),
        &Literal::Int(value) => integer(value.into(), DataType::Int),
        &Literal::BigInt(value) => integer(value, DataType::BigInt),
        &Literal::Double(value) => Ok(Expr::literal(Value::Float(value), DataType::Double)),
        Literal::Decimal(digits) => {
            let scale = digits.split_once('.').map_or(0, |(_, fraction)| fraction.len() as u8);
            let value = parse_decimal(digits.as_bytes(), 38, scale).unwrap();
            let precision = mr_expr::decimal::digits(value).max(scale);
            let data_type = DataType::Decimal { precision, scale };
            Ok(Expr::literal(Value::decimal(value, &data_type), data_type))
        }
        Literal::String(bytes) => Ok(Expr::literal(Value::Bytes(bytes.clone()), DataType::String)),
        Literal::Date(date) => cast(text(date), &DataType::Date),
        Literal::Timestamp(time) | Literal::TimestampLocalTz(time) => cast(text(time), &DataType::Timestamp),
    }
}

fn data_type(kind: &TypeKind) -> DataType {
    match kind {
        &TypeKind::Decimal { precision, scale } => DataType::Decimal { precision, scale },
        &TypeKind::Char(length) => DataType::Char(length.into()),
        &TypeKind::Varchar(length) => DataType::Varchar(length.into()),
        // The other primitive types have a function of their name.
        named => call(&format!("{named:?}"), vec![Expr::null(DataType::Void)]).unwrap().data_type,
    }
}
