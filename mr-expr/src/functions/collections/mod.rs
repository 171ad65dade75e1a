//! Arrays, maps and structs.

mod construct;
mod search;
mod sort;

use arrow_array::Array;
use mr_core::column::lists;
use mr_core::{Column, ColumnExt, DataType, Error, Field, Layout, Result, Value, column};

use crate::Expr;
use crate::declare::{Call, Function, Registry};

pub fn declare(registry: &mut Registry) {
    construct::declare(registry);
    search::declare(registry);
    sort::declare(registry);
    registry
        .add(&["size"], "size(a)", "The number of items in an array or a map, or -1 for NULL.")
        .examples(&[("size(array(7, 8))", "2"), ("size(NULL)", "-1")])
        .cheap()
        .sees_nulls()
        .resolve(|call| {
            call.arity(1..=1)?;
            match call.data_type(0) {
                DataType::Void => Ok(Expr::literal(Value::Int(-1), DataType::Int)),
                DataType::Array(_) | DataType::Map(..) => call.returns(DataType::Int),
                _ => Err(call.wrong_type(0, "an array or a map")),
            }
        })
        .columns(|args| {
            let lists = args.column(0);
            let mut sizes: Vec<_> = lists::ranges(&lists).map(|items| items.len() as i64).collect();
            args.nulls().inspect(|nulls| (!nulls.inner()).set_indices().for_each(|row| sizes[row] = -1));
            Ok(column::ints(sizes, None))
        });
    registry
        .add(&["map_keys"], "map_keys(map)", "The keys, as an array. It is empty for a NULL map.")
        .examples(&[("map_keys(map('a', 1, 'b', 2))", r#"["a","b"]"#)])
        .of_entries(0);
    registry
        .add(&["map_values"], "map_values(map)", "The values, as an array in the order of `map_keys`.")
        .examples(&[("map_values(map('a', 1, 'b', 2))", "[1,2]")])
        .of_entries(1);
    registry
        .add(&["."], "a.name", "A struct's field, or that field of each struct in an array.")
        .hidden()
        .cheap()
        .absorbs_literals()
        .resolve(|call| {
            call.arity(2..=2)?;
            let (_, data_type) = find_field(call.data_type(0), call.constant(1)?)?;
            let is_array = matches!(call.data_type(0), DataType::Array(_));
            call.returns(if is_array { DataType::array(data_type) } else { data_type })
        })
        .prepare(|call| {
            let (position, _) = find_field(&call.args[0].data_type, call.args[1].as_literal().unwrap_or(&Value::Null))?;
            Ok(Box::new(move |args| Ok(field_of(&args.column(0), position))))
        });
}

impl Function {
    /// Takes one field of each of a map's entries.
    fn of_entries(&mut self, position: usize) {
        let resolve = move |call: Call| {
            call.arity(1..=1)?;
            let DataType::Map(key, value) = call.data_type(0) else { return Err(call.wrong_type(0, "a map")) };
            let data_type = DataType::Array([key, value][position].clone());
            call.returns(data_type)
        };
        self.sees_nulls()
            .resolve(resolve)
            .prepare(move |_| Ok(Box::new(move |args| Ok(lists::null_as_empty(&field_of(&args.column(0), position))))));
    }
}

/// The position and type of a field of a struct, or of the structs in an array.
fn find_field(base: &DataType, name: &Value) -> Result<(usize, DataType)> {
    let name = String::from_utf8_lossy(name.as_bytes().unwrap_or_default());
    let fields: &[Field] = match base {
        DataType::Struct(fields) => fields,
        DataType::Array(item) if let DataType::Struct(fields) = &**item => fields,
        _ => &[],
    };
    match fields.iter().position(|field| field.name.eq_ignore_ascii_case(&name)) {
        Some(position) => Ok((position, fields[position].data_type.clone())),
        None => {
            let error = Error::invalid(format!("{base} has no field `{name}`"));
            Err(error.suggest(&name, fields.iter().map(|field| &field.name)))
        }
    }
}

/// One field of structs, or of lists of them.
fn field_of(base: &Column, position: usize) -> Column {
    match base.layout() {
        Layout::List => lists::map_items(base, |items| field_of(items, position)),
        _ => column::with_nulls(base.structs().column(position), base.nulls()),
    }
}
