//! Several parts of one JSON object or URL, from a single parse. Text that does not parse gives a row of NULLs.

use std::ops::Range;

use arrow_array::Array;
use mr_core::column::BytesBuilder;
use mr_core::{Batch, ColumnExt, DataType, Field, Result};
use mr_java::url::Url;

use super::{Generated, Generator, Shape, TableFunction};
use crate::functions::json::document::{members, read_leniently, write_result};
use crate::functions::json::outline::{self, Outliner};
use crate::functions::url::{part_named, query_value};
use crate::{Arguments, FunctionDoc, GeneratorCall};

pub(super) const FUNCTIONS: &[TableFunction] = &[
    TableFunction {
        doc: FunctionDoc {
            names: &["json_tuple"],
            signature: "json_tuple(json, key, ...)",
            description: "One row, with the value of each key of a JSON object as text.",
            examples: &[(r#"select json_tuple('{"a": "x", "b": [1, 2]}', 'b', 'a', 'c')"#, "[1,2]\tx\tNULL")],
        },
        resolve,
        generator: json_tuple,
    },
    TableFunction {
        doc: FunctionDoc {
            names: &["parse_url_tuple"],
            signature: "parse_url_tuple(url, part, ...)",
            description: "One row, with the parts of a URL that `parse_url` knows. `QUERY:key` is the value of a key.",
            examples: &[("select parse_url_tuple('http://example.com/a?k=1', 'HOST', 'QUERY:k')", "example.com\t1")],
        },
        resolve,
        generator: parse_url_tuple,
    },
];

fn resolve(args: &mut Arguments) -> Result<Vec<Field>> {
    args.arity(2..)?;
    args.coerce_all(&DataType::String)?;
    Ok((0..args.count() - 1).map(|position| Field::new(format!("c{position}"), DataType::String)).collect())
}

/// The other arguments in one row.
type Names<'a> = [Option<&'a [u8]>];

/// `fill` adds a value to each column for one text and returns `Some`, or adds to none.
fn tuples(
    call: &GeneratorCall,
    mut fill: impl FnMut(&[u8], &Names, &mut [BytesBuilder]) -> Option<()> + 'static,
) -> Generator {
    let names_vary = call.args[1..].iter().any(|name| name.as_literal().is_none());
    Box::new(move |args| {
        let mut columns: Vec<_> = (1..args.width()).map(|_| BytesBuilder::with_capacity(args.rows())).collect();
        let mut names = vec![];
        for (row, text) in args.column(0).bytes().iter().enumerate() {
            if row == 0 || names_vary {
                names.clear();
                names
                    .extend(args.columns()[1..].iter().map(|name| name.is_valid(row).then(|| name.bytes().value(row))));
            }
            if text.and_then(|text| fill(text, &names, &mut columns)).is_none() {
                columns.iter_mut().for_each(BytesBuilder::push_null);
            }
        }
        let rows = Batch::new(columns.into_iter().map(BytesBuilder::finish).collect(), args.rows());
        Ok(Generated { rows, shape: Shape::OneEach })
    })
}

fn json_tuple(call: &GeneratorCall) -> Generator {
    let (mut outliner, mut outline, mut repaired) = (Outliner::default(), vec![], vec![]);
    let mut places: Vec<Option<Range<usize>>> = vec![None; call.columns.len()];
    // The values wait here, since a later one may yet turn out to need the text repaired.
    let mut values = vec![];
    tuples(call, move |json, keys, columns| {
        read_leniently(json, &mut repaired, |json| {
            outline.clear();
            outliner.write(json, &mut outline);
            let member = |key: &Option<&[u8]>| outline::find(&outline, json, [(*key)?]);
            places.iter_mut().zip(keys).for_each(|(place, key)| *place = member(key));
            if outline.is_empty() {
                let wanted = |found: &[u8]| keys.iter().position(|key| *key == Some(found));
                members(json, 0..json.len(), wanted, |first, place| {
                    let asking = (first..keys.len()).filter(|&at| at == first || keys[at] == keys[first]);
                    asking.for_each(|at| places[at] = Some(place.clone()));
                })?;
            }
            values.clear();
            for place in &mut places {
                let Some(in_json) = place.take() else { continue };
                let start = values.len();
                *place = write_result(&json[in_json], outline.is_empty(), &mut values)?.map(|()| start..values.len());
            }
            Ok(())
        })?;
        columns.iter_mut().zip(&places).for_each(|(column, place)| push(column, place.clone().map(|at| &values[at])));
        Some(())
    })
}

fn parse_url_tuple(call: &GeneratorCall) -> Generator {
    tuples(call, |url, names, columns| {
        let url = Url::parse(url)?;
        let part = |name: &[u8]| match name.strip_prefix(b"QUERY:") {
            Some(key) => query_value(url.query?, key),
            None => part_named(name)?(&url),
        };
        columns.iter_mut().zip(names).for_each(|(column, name)| push(column, name.and_then(part)));
        Some(())
    })
}

#[inline(always)]
fn push(column: &mut BytesBuilder, value: Option<&[u8]>) {
    match value {
        Some(value) => column.push(value),
        None => column.push_null(),
    }
}
