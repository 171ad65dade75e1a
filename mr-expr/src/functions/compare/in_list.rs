//! `value IN (items)`. A few items are compared one by one, and more go into a hash set.

use std::hash::Hash;

use arrow_array::Array;
use foldhash::HashSet;
use mr_core::column::{self, BooleanBuffer, INLINE_BYTES, NullBuffer};
use mr_core::key::{encode_value, ordered_bits};
use mr_core::{Column, ColumnExt, DataType, Layout, Result, Value};

use super::equal;
use super::operands::narrow_exactly;
use crate::declare::{Args, Call, Kernel, Operand, Registry};
use crate::loops::{Native, filled, test};
use crate::{Expr, Op};

/// Up to this many comparisons of a column cost less than hashing it.
const FEW_ITEMS: usize = 4;

pub fn declare(registry: &mut Registry) {
    registry
        .add(&["in"], "a IN (b, …)", "Whether `a` equals an item. If none does and one is NULL, the answer is NULL.")
        .examples(&[("2 in (1, 2)", "true"), ("3 in (1, NULL)", "NULL"), ("(1, 'a') in ((1, 'b'), (1, 'a'))", "true")])
        .sees_nulls()
        .absorbs_literals()
        .resolve(resolve)
        .prepare(prepare);
}

fn resolve(mut call: Call) -> Result<Expr> {
    call.arity(2..)?;
    let own_type = call.data_type(0).clone();
    if matches!(own_type, DataType::Char(_)) {
        for item in &mut call.args[1..] {
            if let Op::Literal(Value::Bytes(text)) = &mut item.op {
                text.truncate(mr_core::text::fit_char(text, u32::MAX).len());
            }
        }
    }
    let common = call.unify(0..call.args.len())?;
    // When the cast of the value loses nothing, the items can take the value's type instead.
    let is_lossless = !matches!(common, DataType::Float | DataType::Double) && !common.is_nested();
    let is_exact = own_type.is_integer() || own_type.is_text() || own_type == DataType::Date;
    if common != own_type && call.args[0].op == Op::Cast && is_lossless && is_exact {
        let narrowed = |item: &Expr| item.as_literal().and_then(|_| narrow_exactly(item, &own_type));
        if let Some(items) = call.args[1..].iter().map(narrowed).collect::<Option<Vec<_>>>() {
            call.args = call.args.swap_remove(0).args;
            call.args.extend(items);
        }
    }
    call.returns(DataType::Boolean)
}

type Search = Box<dyn FnMut(&Column) -> BooleanBuffer + Send>;

fn prepare(call: &Expr) -> Result<Kernel> {
    let literals = || call.args[1..].iter().filter_map(Expr::as_literal);
    let has_null = literals().any(Value::is_null);
    let items: Vec<_> = literals().filter(|item| !item.is_null()).cloned().collect();
    let mut search = search(column::from_values(&items, &call.args[0].data_type));
    Ok(Box::new(move |args: &Args| {
        let mut found = search(&args.column(0));
        let mut all_known = filled(args.rows, !has_null);
        for item in &args.operands[1..] {
            let mut same = equal(&args[0], item, args.rows);
            if let Some(nulls) = item.nulls(args.rows) {
                same = &same & nulls.inner();
                all_known = &all_known & nulls.inner();
            }
            found = &found | &same;
        }
        let decided = Some(NullBuffer::new(&found | &all_known)).filter(|decided| decided.null_count() > 0);
        Ok(column::bools(found, NullBuffer::union(args[0].nulls(args.rows).as_ref(), decided.as_ref())))
    }))
}

fn search(items: Column) -> Search {
    match items.layout() {
        _ if items.len() <= FEW_ITEMS => Box::new(move |values| {
            let (rows, values) = (values.len(), Operand::varying(values.clone()));
            let item = |at| Operand { column: items.slice(at, 1), is_constant: true };
            (0..items.len()).fold(filled(rows, false), |found, at| &found | &equal(&values, &item(at), rows))
        }),
        Layout::Int => search_numbers(&items, |value: i64| value),
        Layout::Wide => search_numbers(&items, |value: i128| value),
        Layout::Float => search_numbers(&items, ordered_bits),
        Layout::Bytes => search_strings(&items),
        Layout::Bool | Layout::List | Layout::Struct => {
            let mut key = vec![];
            let keys: HashSet<_> = (0..items.len()).map(|row| encoded(&items, row, &mut key).to_vec()).collect();
            Box::new(move |values| {
                BooleanBuffer::collect_bool(values.len(), |row| keys.contains(encoded(values, row, &mut key)))
            })
        }
    }
}

fn search_numbers<T: Native + 'static, K: Eq + Hash + Send + 'static>(
    items: &Column,
    key: impl Fn(T) -> K + Send + 'static,
) -> Search {
    let keys: HashSet<K> = T::values(items).iter().map(|&item| key(item)).collect();
    Box::new(move |values| test(T::values(values), |value| keys.contains(&key(value))))
}

/// A short string is looked up by its view, which holds all of it.
fn search_strings(items: &Column) -> Search {
    let is_short = |view: u128| view as u32 as usize <= INLINE_BYTES;
    let short: HashSet<u128> = items.bytes().views().iter().copied().filter(|&view| is_short(view)).collect();
    let long = items.bytes().bytes_iter().filter(|item| item.len() > INLINE_BYTES);
    let long: HashSet<Vec<u8>> = long.map(<[u8]>::to_vec).collect();
    Box::new(move |values| {
        let (strings, views) = (values.bytes(), values.bytes().views());
        BooleanBuffer::collect_bool(views.len(), |row| {
            if is_short(views[row]) { short.contains(&views[row]) } else { long.contains(strings.value(row)) }
        })
    })
}

fn encoded<'a>(column: &Column, row: usize, key: &'a mut Vec<u8>) -> &'a [u8] {
    key.clear();
    encode_value(column, row, key);
    key
}
