//! PARTITION clauses.

use std::collections::HashMap;

use mr_core::settings::{DEFAULT_PARTITION_NAME, DYNAMIC_PARTITION, DYNAMIC_PARTITION_MODE, Mode};
use mr_core::{Error, Field, Result, Settings, Value};
use mr_expr::{Expr, Target};
use mr_syntax::ast::{self, Comparison, Ident, PartitionValue};

use super::expression::{binary, is_null, not};
use super::literal::string;
use super::{At, Context, invalid};
use crate::catalog::Table;

/// What the text in `PARTITION (column='text')` stands for, exactly. The default partition's name is NULL.
pub fn partition_value(text: &str, column: &Field, settings: &Settings) -> Result<Value> {
    if text == settings.get(&DEFAULT_PARTITION_NAME) {
        return Ok(Value::Null);
    }
    let exact = mr_expr::assign(string(text), &column.data_type, &Target { name: String::new(), is_partition: true });
    exact.ok().and_then(|exact| exact.as_literal().cloned()).filter(|_| !text.is_empty()).ok_or_else(|| {
        let Field { name, data_type } = column;
        Error::invalid(format!("'{text}' cannot be a value of the partition column `{name}`, which is {data_type}"))
    })
}

/// Whether a partition meets all the conditions of any one list. Columns are positions among the partition columns.
pub fn partition_predicate(context: &Context, table: &Table, lists: &[Vec<ast::PartitionCondition>]) -> Result<Expr> {
    let term = |condition: &ast::PartitionCondition| {
        let position = position(table, &condition.column)?;
        let field = &table.partition_columns[position];
        let column = Expr::column(position, field.data_type.clone());
        let value = written_value(&condition.value, field, context.settings).at(condition.span)?;
        let operator = match condition.comparison {
            Comparison::Equal if value.is_null() => return is_null(column),
            Comparison::NotEqual if value.is_null() => return not(is_null(column)?),
            Comparison::Equal => "=",
            Comparison::NotEqual => "!=",
            Comparison::Less => "<",
            Comparison::LessOrEqual => "<=",
            Comparison::Greater => ">",
            Comparison::GreaterOrEqual => ">=",
        };
        binary(operator, column, Expr::literal(value, field.data_type.clone()))
    };
    let list = |conditions: &Vec<_>| conditions.iter().map(term).collect::<Result<Vec<_>>>().map(Expr::and);
    lists.iter().map(list).collect::<Result<Vec<_>>>().map(Expr::or)
}

/// The values that an INSERT gives to the first partition columns. The others come from the rows.
pub(super) fn static_values(table: &Table, spec: &[ast::PartitionColumn], settings: &Settings) -> Result<Vec<Value>> {
    let mut written = HashMap::new();
    for part in spec {
        if written.insert(position(table, &part.column)?, part).is_some() {
            return Err(invalid(format!("the partition column `{}` is named twice", part.column), part.span));
        }
    }
    let mut values = vec![];
    for (position, field) in table.partition_columns.iter().enumerate() {
        let Some(part) = written.get(&position).filter(|part| part.value != PartitionValue::Dynamic) else { continue };
        if values.len() < position {
            let dynamic = &table.partition_columns[values.len()].name;
            return Err(invalid(
                format!("`{}` cannot have a value while `{dynamic}`, above it, is dynamic", field.name),
                part.span,
            ));
        }
        values.push(written_value(&part.value, field, settings).at(part.span)?);
    }
    match table.partition_columns.get(values.len()) {
        Some(dynamic) if !settings.get(&DYNAMIC_PARTITION) => {
            Err(Error::invalid(format!("the partition column `{}` has no value", dynamic.name))
                .with_help("give it one, or set hive.exec.dynamic.partition=true"))
        }
        // Hive makes this check only if there is a PARTITION clause.
        Some(_) if values.is_empty() && !spec.is_empty() && settings.get(&DYNAMIC_PARTITION_MODE) == Mode::Strict => {
            Err(Error::invalid("in strict mode, at least one partition column needs a value")
                .with_help("set hive.exec.dynamic.partition.mode=nonstrict"))
        }
        _ => Ok(values),
    }
}

fn written_value(value: &PartitionValue, column: &Field, settings: &Settings) -> Result<Value> {
    match value {
        PartitionValue::Text(text) => partition_value(text, column, settings),
        PartitionValue::Null | PartitionValue::Dynamic => Ok(Value::Null),
    }
}

fn position(table: &Table, column: &Ident) -> Result<usize> {
    let names = || table.partition_columns.iter().map(|field| &field.name);
    names().position(|name| *name == column.name).ok_or_else(|| {
        invalid(format!("the table `{}` is not partitioned by `{column}`", table.name), column.span)
            .suggest(&column.name, names())
    })
}
