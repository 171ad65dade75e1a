//! `JsonSerDe`: one object in each line, whose members fill the columns of the same name, in any case.
//!
//! Cutting a line only checks it and finds the JSON text of each column. That text is parsed, level by level, for the
//! columns and rows that a query uses.

mod members;
mod write;

use std::borrow::Cow;
use std::collections::BTreeMap;

use arrow_buffer::OffsetBuffer;
use jiter::{Jiter, JiterError};
use members::{Names, for_each_part, unquote};
use mr_core::column::{self, Buffer, NullBuffer};
use mr_core::text::delimited::{ColumnParser, Duplicates, FieldsBuilder, Flaw, Span, Syntax, map_column};
use mr_core::text::without_lone_surrogates;
use mr_core::{Column, DataType, Error, Result};
use write::write_object;

use super::blocks::UTF8_BOM;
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
                let syntax = with_timestamp_formats(Syntax { has_raw_binary: true, ..Syntax::plain(b'\n') }, format)?;
                Ok(Box::new(Json { syntax, names: Names::new(columns), found: vec![] }))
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
    names: Names,
    found: Vec<Span>,
}

impl Json {
    /// Text after the object is ignored, such as the comma that is left when an array is cut into lines.
    fn split_object(&mut self, line: &[u8], fields: &mut FieldsBuilder) -> Result<()> {
        let end = self.names.find(line, 0..line.len(), &mut self.found).map_err(|error| {
            Error::data(format!("not a JSON object: {} at byte {}", error.error_type, error.index + 1))
        })?;
        let rest = line[end..].trim_ascii_start();
        let rest = rest.strip_prefix(b",").unwrap_or(rest).trim_ascii_start();
        if rest.starts_with(b"{") && Jiter::new(rest).with_allow_inf_nan().next_skip().is_ok() {
            return Err(Error::data(format!("a second JSON object starts at byte {}", line.len() - rest.len() + 1)));
        }
        self.found.iter().for_each(|span| fields.push((!span.is_missing()).then(|| &line[span.range()])));
        Ok(())
    }
}

impl Dialect for Json {
    fn syntax(&self) -> &Syntax {
        &self.syntax
    }

    fn is_row(&self, line: &[u8], _width: usize) -> bool {
        !line.trim_ascii_start().is_empty()
    }

    fn set_aliases(&mut self, aliases: &BTreeMap<usize, Vec<String>>) {
        self.names.set_aliases(aliases);
    }

    fn split(&mut self, line: &[u8], fields: &mut FieldsBuilder) -> Result<Option<Cause>> {
        // Files that were joined leave their byte order marks before lines.
        let line = line.strip_prefix(UTF8_BOM).unwrap_or(line);
        if self.is_row(line, 0) && self.split_object(line, fields).is_err() {
            self.split_object(&without_lone_surrogates(line), fields).map_err(|error| {
                error.with_help("JsonSerDe takes one whole object in each line, which `jq -c` writes")
            })?;
        }
        Ok(None)
    }

    fn parse(&self, parser: &mut ColumnParser, spans: &[Span], data_type: &DataType) -> Column {
        parse(parser, spans, data_type)
    }
}

/// A column from the JSON text of its values, which has been checked.
fn parse(parser: &mut ColumnParser, spans: &[Span], data_type: &DataType) -> Column {
    let data = parser.block;
    let mut is_valid = |span: Span, outcome: Option<Result<usize, JiterError>>| {
        parser.rejects.extend(matches!(outcome, Some(Err(_))).then_some((span, Flaw::Unread)));
        matches!(outcome, Some(Ok(_)))
    };
    match data_type {
        DataType::Struct(fields) => {
            let (names, mut members, mut found) = (Names::new(fields), vec![vec![]; fields.len()], vec![]);
            let nulls = NullBuffer::from_iter(spans.iter().map(|&span| {
                found.fill(Span::MISSING);
                let outcome = (!span.is_missing()).then(|| names.find(data, span.range(), &mut found));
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
