//! `JsonSerDe`: one object in each line, whose members fill the columns of the same name, in any case.
//!
//! Cutting a line only checks it and finds the JSON text of each column. That text is parsed, level by level, for the
//! columns and rows that a query uses.

use std::borrow::Cow;
use std::ops::Range;

use arrow_array::Array;
use arrow_buffer::OffsetBuffer;
use jiter::{Jiter, JiterError, Peek};
use mr_core::column::{self, Buffer, NullBuffer};
use mr_core::text::delimited::{ColumnParser, Duplicates, FieldsBuilder, Span, Syntax, map_column};
use mr_core::text::{item_range, write_bracketed, write_cli, write_json_string, write_nested};
use mr_core::{Column, ColumnExt, DataType, Error, Field, Result};

use super::timestamps::with_timestamp_formats;
use super::{Cause, Dialect, TextCode, text_format};
use crate::Format;

pub const JSON: Format = Format {
    stored_as: Some("JSONFILE"),
    other_serde_classes: &["org.apache.hive.hcatalog.data.JsonSerDe"],
    ..text_format(
        "json",
        "org.apache.hadoop.hive.serde2.JsonSerDe",
        &TextCode {
            dialect: |format, columns| {
                let syntax = with_timestamp_formats(Syntax { has_java_values: true, ..Syntax::plain(b'\n') }, format)?;
                Ok(Box::new(Json { syntax, columns: columns.to_vec(), found: vec![] }))
            },
            encoder: |_, columns| {
                let columns = columns.to_vec();
                Ok(Box::new(move |batch, out| {
                    for row in 0..batch.rows() {
                        write_object(batch.columns(), row, &columns, out);
                        out.push(b'\n');
                    }
                    Ok(())
                }))
            },
        },
    )
};

struct Json {
    syntax: Syntax,
    columns: Vec<Field>,
    found: Vec<Span>,
}

impl Dialect for Json {
    fn syntax(&self) -> &Syntax {
        &self.syntax
    }

    fn split(&mut self, line: &[u8], fields: &mut FieldsBuilder) -> Result<Option<Cause>> {
        if line.trim_ascii().is_empty() {
            return Ok(None);
        }
        find_members(line, 0..line.len(), &self.columns, &mut self.found).map_err(|error| {
            Error::data(format!("not a JSON object: {} at byte {}", error.error_type, error.index + 1))
                .with_help("JsonSerDe takes one whole object in each line, which `jq -c` writes")
        })?;
        self.found.iter().for_each(|span| fields.push((!span.is_missing()).then(|| &line[span.range()])));
        Ok(None)
    }

    fn parse(&self, parser: &mut ColumnParser, spans: &[Span], data_type: &DataType) -> Column {
        parse(parser, spans, data_type)
    }
}

/// Calls `visit` with the key, in its quotes, and the value of each member of an object, or with each item of an array.
fn for_each_part(
    data: &[u8],
    range: Range<usize>,
    is_object: bool,
    mut visit: impl FnMut(Span, Span),
) -> Result<(), JiterError> {
    let text = &data[range.clone()];
    let place = |part: Range<usize>| Span::new(range.start + part.start..range.start + part.end);
    let mut json = Jiter::new(text).with_allow_inf_nan();
    let mut before = 0;
    let mut has_more = if is_object { json.next_object_bytes()?.is_some() } else { json.next_array()?.is_some() };
    while has_more {
        let lead = &text[before..json.current_index()];
        let quotes = Option::zip(lead.iter().position(|&b| b == b'"'), lead.iter().rposition(|&b| b == b'"'));
        let key = quotes.map_or(Span::MISSING, |(first, last)| place(before + first..before + last + 1));
        let (kind, start) = (json.peek()?, json.current_index());
        json.known_skip(kind)?;
        before = json.current_index();
        visit(key, if kind == Peek::Null { Span::MISSING } else { place(start..before) });
        has_more = if is_object { json.next_key_bytes()?.is_some() } else { json.array_step()?.is_some() };
    }
    json.finish()
}

/// Replaces `found` by the value of each of `fields` in an object. `_col0` names the first, as in Hive.
fn find_members(data: &[u8], range: Range<usize>, fields: &[Field], found: &mut Vec<Span>) -> Result<(), JiterError> {
    found.clear();
    found.resize(fields.len(), Span::MISSING);
    // Members usually come in the order of the columns.
    let mut expected = 0;
    for_each_part(data, range, true, |key, value| {
        let key = unquote(&data[key.range()]);
        let named = (expected..fields.len())
            .chain(0..expected)
            .find(|&at| key.eq_ignore_ascii_case(fields[at].name.as_bytes()));
        let numbered = || str::from_utf8(key.strip_prefix(b"_col")?).ok()?.parse().ok().filter(|&at| at < fields.len());
        if let Some(at) = named.or_else(numbered) {
            (found[at], expected) = (value, at + 1);
        }
    })
}

/// The text of a string, which is never longer than its JSON. Any other value stays as it is, and so do escapes next
/// to bytes that are not UTF-8.
fn unquote(json: &[u8]) -> Cow<'_, [u8]> {
    match json {
        [b'"', inner @ .., b'"'] if inner.contains(&b'\\') => {
            Jiter::new(json).next_str().map_or(inner.into(), |text| text.as_bytes().to_vec().into())
        }
        [b'"', inner @ .., b'"'] => inner.into(),
        _ => json.into(),
    }
}

/// A column from the JSON text of its values, which has been checked.
fn parse(parser: &mut ColumnParser, spans: &[Span], data_type: &DataType) -> Column {
    let data = parser.block;
    let mut is_valid = |span: Span, outcome: Option<Result<(), JiterError>>| {
        parser.rejects.extend(matches!(outcome, Some(Err(_))).then_some(span));
        matches!(outcome, Some(Ok(())))
    };
    match data_type {
        DataType::Struct(fields) => {
            let (mut members, mut found) = (vec![vec![]; fields.len()], vec![]);
            let nulls = NullBuffer::from_iter(spans.iter().map(|&span| {
                found.fill(Span::MISSING);
                let outcome = (!span.is_missing()).then(|| find_members(data, span.range(), fields, &mut found));
                found.resize(fields.len(), Span::MISSING);
                members.iter_mut().zip(&found).for_each(|(member, &value)| member.push(value));
                is_valid(span, outcome)
            }));
            let columns = members.iter().zip(&fields[..]).map(|(spans, field)| parse(parser, spans, &field.data_type));
            column::structure(columns.collect(), Some(nulls))
        }
        DataType::Array(item_type) | DataType::Map(_, item_type) => {
            let (mut keys, mut items, mut offsets) = (vec![], vec![], vec![0]);
            let nulls = Some(NullBuffer::from_iter(spans.iter().map(|&span| {
                let collect = |key, item| {
                    keys.push(key);
                    items.push(item);
                };
                let is_map = matches!(data_type, DataType::Map(..));
                let outcome = (!span.is_missing()).then(|| for_each_part(data, span.range(), is_map, collect));
                offsets.push(items.len() as i32);
                is_valid(span, outcome)
            })));
            let (offsets, items) = (OffsetBuffer::new(offsets.into()), parse(parser, &items, item_type));
            match data_type {
                DataType::Map(key_type, _) => {
                    map_column(&offsets, &parse(parser, &keys, key_type), &items, nulls, Duplicates::KeepLast)
                }
                _ => column::list(offsets, items, nulls),
            }
        }
        _ => parse_primitive(parser, spans, data_type),
    }
}

fn parse_primitive(parser: &mut ColumnParser, spans: &[Span], data_type: &DataType) -> Column {
    // Strings with escapes are rewritten in a copy of the block, in their own place.
    let mut copy = None;
    let texts = spans.iter().map(|&span| {
        let json = &parser.block[span.range()];
        if !json.starts_with(b"\"") {
            return span;
        }
        let (text, start) = (unquote(json), span.range().start + 1);
        if let Cow::Owned(text) = &text {
            copy.get_or_insert_with(|| parser.block.to_vec())[start..][..text.len()].copy_from_slice(text);
        }
        Span::new(start..start + text.len())
    });
    let texts: Vec<Span> = texts.collect();
    let block = &copy.map_or_else(|| parser.block.clone(), Buffer::from_vec);
    ColumnParser::new(block, parser.syntax, parser.rejects).parse(&texts, data_type)
}

fn write_object(columns: &[Column], row: usize, fields: &[Field], out: &mut Vec<u8>) {
    write_bracketed(b"{}", 0..fields.len(), out, |at, out| {
        write_json_string(fields[at].name.as_bytes(), out);
        out.push(b':');
        write_value(&columns[at], row, &fields[at].data_type, out);
    });
}

/// Differs from the CLI's form only where that is not JSON.
fn write_value(column: &Column, row: usize, data_type: &DataType, out: &mut Vec<u8>) {
    let write_as_string = |column: &Column, row, data_type: &DataType, out: &mut Vec<u8>| {
        let start = out.len();
        write_cli(column, row, data_type, out);
        write_json_string(&out.split_off(start), out);
    };
    match data_type {
        _ if column.is_null(row) => out.extend_from_slice(b"null"),
        DataType::Struct(fields) => write_object(column.structs().columns(), row, fields, out),
        DataType::Array(item_type) => write_bracketed(b"[]", item_range(column, row), out, |item, out| {
            write_value(column.lists().values(), item, item_type, out);
        }),
        DataType::Map(key_type, value_type) => write_bracketed(b"{}", item_range(column, row), out, |item, out| {
            let entries = column.lists().values().structs();
            write_as_string(entries.column(0), item, key_type, out);
            out.push(b':');
            write_value(entries.column(1), item, value_type, out);
        }),
        DataType::Binary | DataType::IntervalYearMonth | DataType::IntervalDayTime => {
            write_as_string(column, row, data_type, out);
        }
        _ => write_nested(column, row, data_type, out),
    }
}
