//! `get_json_object`, which walks a path through JSON text without building a tree.

pub mod document;
pub mod outline;
mod path;
mod plain;
mod skeleton;

use mr_core::DataType::String;
use mr_core::column::PartBuilder;
use mr_core::{ColumnExt, Result};

use crate::declare::{Compiled, Kernel, Registry};
use crate::{Expr, kernel};
use path::{Path, Selection};

pub fn declare(registry: &mut Registry) {
    registry
        .add(
            &["get_json_object"],
            "get_json_object(json, path)",
            "The value at a path of `$`, `.key`, `[index]` and `[*]`, as text. NULL if it is missing, or if the JSON or the \
             path is not valid.",
        )
        .examples(&[
            (r#"get_json_object('{"bee": {"legs": 6}}', '$.bee.legs')"#, "6"),
            (r#"get_json_object('{"a": [{"b": "x"}, {"b": 1.50}]}', '$.a[*].b')"#, r#"["x",1.5]"#),
            (r#"get_json_object('{"a": 1', '$.a')"#, "NULL"),
        ])
        .takes(&[String, String])
        .returns(String)
        .shares(|| {
 let mut outliner = outline::Outliner::default();
 kernel!(|out, json: &[u8]| { outliner.write(json, out) }) })
        .prepare(prepare);
}

fn prepare(call: &Expr) -> Result<Kernel> {
    let mut path = Compiled::new(&call.args[1], |source| Ok(Path::new(source)))?;
    let (mut selection, mut repaired, mut written) = (Selection::default(), vec![], vec![]);
    Ok(Box::new(move |args| {
        let (documents, sources, outlines, nulls) = (args.column(0), args.strings(1), args.strings(2), args.nulls());
        let (documents, mut results) = (documents.bytes(), PartBuilder::new(documents.bytes(), args.rows));
        for row in 0..args.rows {
            let is_null = nulls.as_ref().is_some_and(|nulls| nulls.is_null(row));
            let Some(path) = (if is_null { &None } else { path.get(sources(row))? }) else {
                results.push_null();
                continue;
            };
            let (json, mut outline) = (documents.value(row), outlines(row));
            let member =
                path.keys.as_ref().and_then(|keys| outline::find(outline, json, keys.iter().map(Vec::as_slice)));
            if let Some(result) = member.and_then(|place| document::as_result(&json[place], false)) {
                results.push(row, result);
                continue;
            }
            written.clear();
            // A repaired text has other offsets, so only the first try has the outline.
            let write = |json: &[u8]| selection.write(json, std::mem::take(&mut outline), path, &mut written);
            match document::read_leniently(json, &mut repaired, write).flatten() {
                Some(()) => results.push(row, &written),
                None => results.push_null(),
            }
        }
        Ok(results.finish())
    }))
}
