//! SELECT TRANSFORM.

use itertools::Itertools;
use mr_core::scan::FileFormat;
use mr_core::settings::TRANSFORM_ESCAPES;
use mr_core::text::delimited::{Syntax, property};
use mr_core::{DataType, Field, Result, Value};
use mr_expr::Expr;
use mr_relational::script::ScriptSpec;
use mr_syntax::ast;

use super::select::Item;
use super::{Binder, Output, Relation, data_type, invalid};
use crate::logical::{Node, Plan};

/// The classes that may be named for what skep does anyway: one row to a line of delimited text.
const TEXT_CLASSES: [&str; 3] = [
    "org.apache.hadoop.hive.serde2.lazy.LazySimpleSerDe",
    "org.apache.hadoop.hive.ql.exec.TextRecordReader",
    "org.apache.hadoop.hive.ql.exec.TextRecordWriter",
];

impl Binder<'_> {
    pub(super) fn transform(&mut self, plan: Plan, items: Vec<Item>, transform: &ast::Transform) -> Result<Relation> {
        let formats = transform.input_format.iter().chain(&transform.output_format);
        let mut classes =
            formats.flat_map(|format| &format.serde).chain(&transform.record_reader).chain(&transform.record_writer);
        if let Some(class) = classes.find(|class| !TEXT_CLASSES.contains(&class.value.as_str())) {
            return Err(invalid(format!("TRANSFORM cannot use the Java class `{}`", class.value), class.span)
                .with_help("exchange lines of text, with ROW FORMAT DELIMITED"));
        }
        let output_columns = output_columns(transform)?;
        let mut output_format = text_format(transform.output_format.as_ref());
        if transform.columns.is_empty() && transform.output_format.is_none() {
            output_format = output_format.with(property::LAST_COLUMN_TAKES_REST, "true");
        }
        let output = |field: &Field| Output {
            name: field.name.clone(),
            table: None,
            id: self.columns.add(&field.name, field.data_type.clone()),
        };
        let outputs: Vec<_> = output_columns.iter().map(output).collect();
        let args: Vec<_> = items.into_iter().map(|item| item.value).collect();
        let mut input_format = text_format(transform.input_format.as_ref());
        if transform.input_format.is_none() && args.iter().any(|arg| arg.data_type == DataType::Binary) {
            // Hive sends the bytes themselves. What comes back is then not taken for Base64 either.
            input_format = input_format.with(property::HAS_BASE64, "false");
            if transform.output_format.is_none() {
                output_format = output_format.with(property::HAS_BASE64, "false");
            }
        }
        let spec = ScriptSpec {
            command: transform.command.value.clone(),
            files: self.context.added_files.to_vec(),
            input_types: args.iter().map(|arg| arg.data_type.clone()).collect(),
            inputs_with_fields: args_with_fields(&args, &input_format)?,
            input_format,
            nested_as_json: transform.input_format.is_none(),
            escapes: self.context.settings.get(&TRANSFORM_ESCAPES),
            output_format,
            output_columns,
        };
        let columns = outputs.iter().map(|output| output.id).collect();
        Ok(Relation { plan: plan.then(Node::Script { args, spec, columns }), outputs })
    }
}

/// The arguments in which a separator shifts nothing by accident: the last, and those that spell one out, as
/// `concat_ws('\t', a, b)` does.
fn args_with_fields(args: &[Expr], format: &FileFormat) -> Result<Vec<usize>> {
    let syntax = Syntax::new(format, &[])?;
    let has_separator = |text: &[u8]| text.windows(syntax.separator(0).len()).any(|part| part == syntax.separator(0));
    let mut spells_it = |expr: &Expr| matches!(expr.as_literal(), Some(Value::Bytes(text)) if has_separator(text));
    Ok((0..args.len()).filter(|&at| at + 1 == args.len() || args[at].any(&mut spells_it)).collect())
}

fn output_columns(transform: &ast::Transform) -> Result<Vec<Field>> {
    if transform.columns.is_empty() {
        return Ok(vec![Field::new("key", DataType::String), Field::new("value", DataType::String)]);
    }
    if let Some(repeated) = transform.columns.iter().map(|(name, _)| name).duplicates_by(|name| &name.name).next() {
        return Err(invalid(format!("TRANSFORM has two columns named `{repeated}`"), repeated.span));
    }
    let field = |(name, written): &(ast::Ident, Option<ast::TypeName>)| {
        Ok(Field::new(&name.name, written.as_ref().map_or(Ok(DataType::String), data_type)?))
    };
    transform.columns.iter().map(field).collect()
}

/// Fields are separated by tabs, but under ROW FORMAT DELIMITED by a table's usual delimiter.
fn text_format(row_format: Option<&ast::RowFormat>) -> FileFormat {
    let mut format = FileFormat::new("text");
    if row_format.is_none_or(|row_format| row_format.serde.is_some()) {
        format = format.with("field.delim", "\t");
    }
    format.properties.extend(row_format.into_iter().flat_map(|row_format| row_format.properties.iter().cloned()));
    format
}
