//! Sorting arrays. All of a batch's items are sorted at once, by their row first.

use mr_core::column::lists;
use mr_core::key::{Order, SortKey, sort_rows};
use mr_core::{Batch, Column, ColumnExt, DataType, Result, column};

use super::{field_of, find_field};
use crate::Expr;
use crate::declare::{Call, Registry};

pub fn declare(registry: &mut Registry) {
    registry
        .add(&["sort_array"], "sort_array(array)", "The items in ascending order, with NULL first.")
        .examples(&[
            ("sort_array(array(3, NULL, 1))", "[null,1,3]"),
            ("sort_array(array(map(1, 5, 2, 0), map(2, 9, 1, 4), map(7, 7)))", "[{7:7},{2:9,1:4},{1:5,2:0}]"),
        ])
        .resolve(|call| call.arity(1..=1).and_then(|()| same_array(call)))
        .prepare(|call| {
            let holds_maps = matches!(call.data_type.item(), Some(DataType::Map(..)));
            let keys = if holds_maps { keys_of_maps } else { as_key };
            Ok(Box::new(move |args| Ok(sorted(&args.column(0), Order::ASCENDING, keys))))
        });
    registry
        .add(
            &["sort_array_by"],
            "sort_array_by(array, field, …[, 'ASC' or 'DESC'])",
            "An array of structs in the order of the named fields. Ties keep their order.",
        )
        .examples(&[(
            "sort_array_by(array(struct(1, 'b'), struct(2, 'c')), 'col2', 'DESC')",
            r#"[{"col1":2,"col2":"c"},{"col1":1,"col2":"b"}]"#,
        )])
        .absorbs_literals()
        .resolve(|call| {
            call.arity(2..)?;
            (1..call.args.len()).try_for_each(|position| call.constant(position).map(drop))?;
            same_array(call)
        })
        .prepare(|call| {
            let mut names: Vec<_> = call.args[1..].iter().filter_map(Expr::as_literal).collect();
            let last = names.last().and_then(|name| name.as_bytes()).unwrap_or_default().trim_ascii();
            let [is_ascending, is_descending] = ["asc", "desc"].map(|word| last.eq_ignore_ascii_case(word.as_bytes()));
            let mut order = Order::ASCENDING;
            if names.len() > 1 && (is_ascending || is_descending) {
                names.pop();
                order = if is_descending { Order::DESCENDING } else { order };
            }
            let fields = names.iter().map(|name| Ok(find_field(&call.args[0].data_type, name)?.0));
            let fields: Vec<_> = fields.collect::<Result<_>>()?;
            let keys = move |items: &Column| fields.iter().map(|&field| field_of(items, field)).collect();
            Ok(Box::new(move |args| Ok(sorted(&args.column(0), order, &keys))))
        });
}

fn same_array(call: Call) -> Result<Expr> {
    match call.data_type(0).clone() {
        array @ DataType::Array(_) => call.returns(array),
        _ => Err(call.wrong_type(0, "an array")),
    }
}

fn as_key(items: &Column) -> Vec<Column> {
    vec![items.clone()]
}

/// Maps compare by size, and then by their entries in the order of their keys.
fn keys_of_maps(maps: &Column) -> Vec<Column> {
    let sizes = lists::ranges(maps).map(|range| range.len() as i64).collect();
    vec![column::ints(sizes, maps.nulls().cloned()), sorted(maps, Order::ASCENDING, as_key)]
}

fn sorted(arrays: &Column, order: Order, keys: impl Fn(&Column) -> Vec<Column>) -> Column {
    let arrays = lists::trimmed(arrays);
    let owners = lists::owners(&arrays);
    let by_row = Batch::new(vec![column::ints(owners.iter().map(|&row| row.into()).collect(), None)], owners.len());
    let batch = by_row.extended(keys(arrays.lists().values()));
    let key = |column| if column == 0 { SortKey::ascending(0) } else { SortKey { column, order } };
    let rows = sort_rows(&batch, &(0..batch.width()).map(key).collect::<Vec<_>>());
    lists::map_items(&arrays, |items| column::take(items, &rows))
}
