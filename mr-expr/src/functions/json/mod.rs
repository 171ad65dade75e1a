//! `get_json_object`, which walks a path through JSON text without building a tree.

pub mod document;
mod outline;
mod path;
mod plain;

use mr_core::DataType::String;
use mr_core::Result;

use crate::declare::{Compiled, Registry};
use crate::kernel;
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
        .shares(|| kernel!(|out, json: &[u8]| { outline::write(json, out) }))
        .prepare(|call| {
            let mut path = Compiled::new(&call.args[1], |source| Ok(Path::new(source)))?;
            let (mut selection, mut repaired) = (Selection::default(), vec![]);
            Ok(kernel!(|out, json: &[u8], source: &[u8], outline: &[u8]| -> Result<Option<()>> {
                let Some(path) = path.get(source)? else { return Ok(None) };
                // A repaired text has other offsets, so only the first try has the outline.
                let mut outline = outline;
                Ok(document::read_leniently(json, &mut repaired, |json| selection.write(json, std::mem::take(&mut outline), path, out)).flatten())
            }))
        });
}
