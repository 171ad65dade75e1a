//! The conversion of a value to the column that it is inserted into.
//!
//! It gives what CAST gives, but nobody asked for it, so nothing is lost in silence: a number that does not fit is an
//! error, and any other loss is reported with a count. A partition's value names a folder, and may lose nothing.

use arrow_array::Array;
use mr_core::column::{self, BooleanBuffer, lists};
use mr_core::report::Warning;
use mr_core::text::{quote_for_message, value_to_string};
use mr_core::{Column, ColumnExt, DataType, Error, Layout, Result, Value};

use super::loss::{Loss, checks};
use super::{find, refusal};
use crate::declare::{Args, Registry};
use crate::{Expr, Op, cast};

pub(crate) const ASSIGN: &str = "cast_for_column";

/// Where a value goes.
pub struct Target {
    /// As in "the column `a` of `t`".
    pub name: String,
    pub is_partition: bool,
}

/// `value` as a `to`, for storing in `target`.
pub fn assign(value: Expr, to: &DataType, target: &Target) -> Result<Expr> {
    let from = &value.data_type;
    if !can_lose(from, to) {
        return cast(value, to).map_err(|error| error.context(&target.name));
    }
    let assignment = assignment(from, to).ok_or_else(|| refusal(from, to).context(&target.name))?;
    if let Some(literal) = value.as_literal() {
        let (converted, warnings) = target.fill(&assignment, &column::repeat(literal, from, 1))?;
        // Otherwise the job counts the rows that get it.
        if warnings.is_empty() {
            return Ok(Expr::literal(converted.value_at(0), to.clone()));
        }
    }
    let name = Expr::literal(target.name.as_str().into(), DataType::String);
    let args = vec![value, name, Expr::boolean(target.is_partition)];
    Ok(Expr { op: Op::Call(ASSIGN.into()), args, data_type: to.clone() })
}

pub(crate) fn declare(registry: &mut Registry) {
    super::nested_text::declare(registry);
    let text = |expr: &Expr| expr.as_literal().map(|text| value_to_string(text, &DataType::String)).unwrap_or_default();
    registry
        .add(&[ASSIGN], "cast_for_column(a, name, is_partition)", "What an INSERT converts a value with.")
        .hidden()
        .can_fail()
        .absorbs_literals()
        .resolve(|call| Err(Error::invalid(format!("`{}` is for skep's own use", call.name))))
        .prepare(move |call| {
            let (from, to) = (&call.args[0].data_type, &call.data_type);
            let assignment = assignment(from, to).ok_or_else(|| refusal(from, to))?;
            let target = Target { name: text(&call.args[1]), is_partition: call.args[2] == Expr::boolean(true) };
            Ok(Box::new(move |args: &Args| {
                let (converted, warnings) = target.fill(&assignment, &args.column(0))?;
                warnings.into_iter().for_each(|warning| args.warn(warning));
                Ok(converted)
            }))
        });
    registry
        .add(
            &["warn_where"],
            "warn_where(a, condition, message, fix)",
            "`a`, with a warning where the condition holds.",
        )
        .hidden()
        .sees_nulls()
        .resolve(|mut call| {
            call.arity(4..=4)?;
            call.coerce_each(&[call.data_type(0).clone(), DataType::Boolean, DataType::String, DataType::String])?;
            let data_type = call.data_type(0).clone();
            call.returns(data_type)
        })
        .prepare(move |call| {
            let (message, fix) = (text(&call.args[2]), text(&call.args[3]));
            Ok(Box::new(move |args: &Args| {
                let condition = args.column(1);
                let rows = among_valid(condition.bools().values().clone(), &condition);
                if let count @ 1.. = rows.count_set_bits() as u64 {
                    args.warn(Warning { cause: message.clone(), message: message.clone(), fix: fix.clone(), count });
                }
                Ok(args.column(0))
            }))
        });
}

pub(super) fn among_valid(rows: BooleanBuffer, column: &Column) -> BooleanBuffer {
    column.nulls().map(|nulls| &rows & nulls.inner()).unwrap_or(rows)
}

/// One kind of loss in one batch.
struct Finding {
    loss: Loss,
    first: String,
    to: DataType,
    count: usize,
}

impl Finding {
    fn of(loss: Loss, rows: &BooleanBuffer, values: &Column, [from, to]: [&DataType; 2]) -> Option<Self> {
        let first = match values.value_at(rows.set_indices().next()?) {
            Value::Bytes(text) => quote_for_message(&text),
            value if from.is_nested() => quote_for_message(value_to_string(&value, from).as_bytes()),
            value => value_to_string(&value, from),
        };
        Some(Self { loss, first, to: to.clone(), count: rows.count_set_bits() })
    }
}

impl Target {
    fn fill(&self, assignment: &Assignment, values: &Column) -> Result<(Column, Vec<Warning>)> {
        let mut findings = vec![];
        let converted = assignment(values, &mut findings);
        Ok((converted, findings.into_iter().map(|finding| self.judge(finding)).collect::<Result<_>>()?))
    }

    fn judge(&self, Finding { loss, first, to, count }: Finding) -> Result<Warning> {
        let name = &self.name;
        let what = match loss {
            Loss::Overflow => {
                return Err(Error::data(format!("{name}: {first} does not fit {to}"))
                    .with_help("give the column a wider type, or CAST the value to accept what becomes of it"));
            }
            _ if self.is_partition => {
                return Err(Error::data(format!("{name}: {first} does not convert exactly to {to}")).with_help(
                    "filter out such rows, or CAST the value to accept the partition that it then goes to",
                ));
            }
            Loss::BecameNull => format!("values that are not of type {to} become NULL"),
            Loss::Fraction => format!("values have a fraction, which {to} drops"),
            Loss::Rounded => format!("values are rounded to fit {to}"),
            Loss::Cut => format!("values are cut to fit {to}"),
            Loss::PartOfTime => format!("values have more than {to} keeps, such as a time or a zone, which is dropped"),
            Loss::Truth => "values that are neither true nor false become true".into(),
            Loss::Entries => format!("maps lose entries whose keys become equal in {to}"),
        };
        let (cause, fix) = (format!("{name}: {what}"), "if that is meant, say so with CAST".into());
        Ok(Warning { message: format!("{cause}: {first}"), cause, fix, count: count as u64 })
    }
}

/// Casts a column, and notes what that lost.
type Assignment = Box<dyn Fn(&Column, &mut Vec<Finding>) -> Column + Send>;

fn can_lose(from: &DataType, to: &DataType) -> bool {
    from != to && *from != DataType::Void && (from.is_nested() || !checks(from, to).is_empty())
}

fn assignment(from: &DataType, to: &DataType) -> Option<Assignment> {
    let convert = find(from, to)?;
    let types = [from.clone(), to.clone()];
    Some(match (from, to) {
        _ if !can_lose(from, to) => Box::new(move |values, _| convert(values)),
        (DataType::Struct(from), DataType::Struct(to)) => {
            let fields = from.iter().zip(to.iter()).map(|(from, to)| assignment(&from.data_type, &to.data_type));
            let fields: Vec<_> = fields.collect::<Option<_>>()?;
            Box::new(move |structs, findings| {
                // What lies under a NULL is no value.
                let values = structs.structs().columns().iter().map(|field| column::with_nulls(field, structs.nulls()));
                let converted = fields.iter().zip(values).map(|(assign, field)| assign(&field, findings));
                column::structure(converted.collect(), structs.nulls().cloned())
            })
        }
        _ if from.is_nested() => {
            let assign = assignment(&from.item()?, &to.item()?)?;
            let has_new_keys = matches!((from, to), (DataType::Map(from, _), DataType::Map(to, _)) if from != to);
            Box::new(move |values, findings| {
                let mut converted = lists::map_items(&lists::null_as_empty(values), |items| assign(items, findings));
                if has_new_keys {
                    let distinct = lists::with_distinct_keys(&converted);
                    let lengths = lists::ranges(&converted).zip(lists::ranges(&distinct));
                    let rows = lengths.map(|(all, kept)| kept.len() < all.len()).collect();
                    findings.extend(Finding::of(Loss::Entries, &rows, values, types.each_ref()));
                    converted = distinct;
                }
                column::with_nulls(&converted, values.nulls())
            })
        }
        _ => {
            let is_printed = from.layout() != Layout::Bytes && to.layout() == Layout::Bytes;
            let middle = if is_printed { &DataType::String } else { from };
            let (print, convert, checks) = (find(from, middle)?, find(middle, to)?, checks(from, to));
            Box::new(move |values, findings| {
                let before = print(values);
                let after = convert(&before);
                let mut open = among_valid(BooleanBuffer::new_set(values.len()), values);
                for (loss, search) in &checks {
                    let rows = &search(&before, &after) & &open;
                    open = &open ^ &rows;
                    findings.extend(Finding::of(*loss, &rows, values, types.each_ref()));
                }
                after
            })
        }
    })
}
