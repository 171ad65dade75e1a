//! Finding items in arrays and maps.

use std::sync::Arc;

use arrow_array::Array;
use foldhash::HashMap;
use mr_core::column::{self, NO_ROW, lists};
use mr_core::key::encode_value;
use mr_core::{Column, ColumnExt, DataType, Result};

use crate::coerce::comparison_type;
use crate::declare::{Args, Call, Operand, Registry};
use crate::functions::compare::equal;
use crate::{Expr, loops};

pub fn declare(registry: &mut Registry) {
    registry
        .add(&["index"], "a[i]", "An array's item, counted from 0, or a map's value. NULL if there is none.")
        .examples(&[("array('a', 'b')[1]", "b"), ("array('a', 'b')[2]", "NULL"), ("map('k', 7)['k']", "7")])
        .resolve(resolve_index)
        .prepare(|call| {
            let mut hashed = None;
            Ok(match call.args[0].data_type {
                DataType::Map(..) => Box::new(move |args| map_value(args, &mut hashed)),
                _ => Box::new(array_item),
            })
        });
    registry
        .add(&["array_contains"], "array_contains(array, value)", "Whether an item equals `value`. It is never NULL.")
        .examples(&[("array_contains(array(1, 2), 2)", "true"), ("array_contains(array(1, NULL), NULL)", "false")])
        .sees_nulls()
        .resolve(|mut call| {
            call.arity(2..=2)?;
            let item = match call.data_type(0) {
                DataType::Array(item) => sought_type(&call, item)?,
                DataType::Void => return Ok(Expr::boolean(false)),
                _ => return Err(call.wrong_type(0, "an array")),
            };
            coerce(&mut call, DataType::array(item.clone()), item)?;
            call.returns(DataType::Boolean)
        })
        .prepare(|_| {
            let mut hashed = None;
            Ok(Box::new(move |args| {
                let arrays = lists::trimmed(&args[0].column);
                let positions = find(args, &arrays, arrays.lists().values(), &mut hashed);
                Ok(column::bools(loops::test(&positions, |position| position != NO_ROW), None))
            }))
        });
}

fn resolve_index(mut call: Call) -> Result<Expr> {
    call.arity(2..=2)?;
    match call.data_type(0).clone() {
        DataType::Array(item) => {
            call.coerce(1, &DataType::Int)?;
            call.returns(DataType::clone(&item))
        }
        DataType::Map(key, value) => {
            let key = sought_type(&call, &key)?;
            coerce(&mut call, DataType::Map(key.clone().into(), value.clone()), key)?;
            call.returns(DataType::clone(&value))
        }
        _ => Err(call.wrong_type(0, "an array or a map")),
    }
}

/// The type in which the second argument is looked for among items. Among text, a number is looked for as text.
fn sought_type(call: &Call, item: &DataType) -> Result<DataType> {
    let sought = call.data_type(1);
    let common = if item.is_text() { crate::common_type(item, sought) } else { comparison_type(item, sought) };
    common.ok_or_else(|| call.wrong_type(1, item))
}

fn coerce(call: &mut Call, collection: DataType, sought: DataType) -> Result<()> {
    call.change(0, |arg| crate::cast(arg, &collection))?;
    call.change(1, |arg| crate::cast(arg, &sought))
}

fn array_item(args: &Args) -> Result<Column> {
    let (arrays, indexes) = (args[0].column.lists(), args[1].column.ints().values());
    let (offsets, array_mask, index_mask) = (arrays.offsets(), args[0].row_mask(), args[1].row_mask());
    let position = |row: usize| {
        let (start, end, index) =
            (offsets[row & array_mask], offsets[(row & array_mask) + 1], indexes[row & index_mask]);
        if (0..i64::from(end - start)).contains(&index) { start as u32 + index as u32 } else { NO_ROW }
    };
    Ok(column::take_or_null(arrays.values(), &unless_null(args, (0..args.rows).map(position).collect())))
}

fn map_value(args: &Args, hashed: &mut Option<HashedList>) -> Result<Column> {
    let maps = lists::trimmed(&args[0].column);
    let entries = maps.lists().values().structs();
    Ok(column::take_or_null(entries.column(1), &find(args, &maps, entries.column(0), hashed)))
}

/// For each row, the position in `items` of the first in its list that equals the second argument, or [`NO_ROW`].
fn find(args: &Args, lists: &Column, items: &Column, hashed: &mut Option<HashedList>) -> Vec<u32> {
    let positions = match &args[1] {
        _ if items.is_empty() => vec![NO_ROW; args.rows],
        _ if args[0].is_constant => {
            hashed.take_if(|hashed| !Arc::ptr_eq(&hashed.list, &args[0].column));
            hashed.get_or_insert_with(|| HashedList::new(&args[0].column, items)).find(&args.column(1))
        }
        sought if sought.is_constant => find_in_each_list(sought, lists, items),
        sought => {
            let beside_items = column::take(&sought.column, &lists::owners(lists));
            find_in_each_list(&Operand::varying(beside_items), lists, items)
        }
    };
    unless_null(args, positions)
}

/// Compares all the items at once, and then looks for each list's first match.
fn find_in_each_list(sought: &Operand, lists: &Column, items: &Column) -> Vec<u32> {
    let mut matches = equal(&Operand::varying(items.clone()), sought, items.len());
    if let Some(nulls) = items.nulls() {
        matches = &matches & nulls.inner();
    }
    let mut matches = matches.set_indices().peekable();
    let first_match = |range: std::ops::Range<usize>| {
        let first = matches.next_if(|item| range.contains(item));
        while matches.next_if(|item| range.contains(item)).is_some() {}
        first.map_or(NO_ROW, |item| item as u32)
    };
    lists::ranges(lists).map(first_match).collect()
}

/// A constant map serves as a lookup table, so it is hashed, once for all batches.
struct HashedList {
    list: Column,
    positions: HashMap<Vec<u8>, u32>,
}

impl HashedList {
    fn new(list: &Column, items: &Column) -> Self {
        let mut positions = HashMap::default();
        for item in 0..items.len() {
            let mut key = vec![];
            encode_value(items, item, &mut key);
            positions.entry(key).or_insert(item as u32);
        }
        Self { list: list.clone(), positions }
    }

    fn find(&self, sought: &Column) -> Vec<u32> {
        let mut key = vec![];
        let position = |row| {
            key.clear();
            encode_value(sought, row, &mut key);
            self.positions.get(&key).copied().unwrap_or(NO_ROW)
        };
        (0..sought.len()).map(position).collect()
    }
}

fn unless_null(args: &Args, mut positions: Vec<u32>) -> Vec<u32> {
    if let Some(nulls) = args.nulls() {
        (!nulls.inner()).set_indices().for_each(|row| positions[row] = NO_ROW);
    }
    positions
}
