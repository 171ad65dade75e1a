//! `RegexSerDe`: one column for each group of a pattern that must match the whole line. It cannot write.

use mr_core::scan::FileFormat;
use mr_core::text::delimited::{FieldsBuilder, Flaw, Syntax};
use mr_core::{Error, Field, Result};
use mr_java::regex::{Groups, Regex};

use super::{Cause, Dialect, TextCode, text_format};
use crate::Format;

const PATTERN: &str = "input.regex";

pub const REGEX: Format = Format {
    other_serde_classes: &["org.apache.hadoop.hive.contrib.serde2.RegexSerDe"],
    ..text_format(
        "regex",
        "org.apache.hadoop.hive.serde2.RegexSerDe",
        &TextCode {
            dialect: |format, columns| Ok(Box::new(Pattern::new(format, columns)?)),
            encoder: |_, _| Err(Error::invalid("RegexSerDe cannot write rows").with_help("fill the table by LOAD DATA")),
        },
    )
};

struct Pattern {
    syntax: Syntax,
    regex: Regex,
    groups: Groups,
    /// For each column. Unlike in delimited text, an integer with a fraction is NULL.
    is_integer: Vec<bool>,
}

impl Pattern {
    fn new(format: &FileFormat, columns: &[Field]) -> Result<Self> {
        let pattern = format.property(PATTERN).ok_or_else(|| {
            Error::invalid("RegexSerDe needs a pattern")
                .with_help(format!("add WITH SERDEPROPERTIES ('{PATTERN}'='…')"))
        })?;
        let ignores_case =
            format.property("input.regex.case.insensitive").is_some_and(|v| v.eq_ignore_ascii_case("true"));
        let regex = Regex::with_flags(pattern, if ignores_case { "si" } else { "s" })
            .map_err(|error| Error::invalid(format!("{PATTERN}: {error}")))?;
        if regex.group_count() != columns.len() {
            let (groups, columns) = (regex.group_count(), columns.len());
            return Err(Error::invalid(format!("{PATTERN} has {groups} groups, but the table has {columns} columns"))
                .with_help("write a group that is no column as (?:…)"));
        }
        if let Some(column) = columns.iter().find(|column| column.data_type.is_nested()) {
            return Err(Error::invalid(format!(
                "RegexSerDe cannot read column {}, a {}",
                column.name, column.data_type
            )));
        }
        Ok(Self {
            syntax: Syntax { has_raw_binary: true, ..Syntax::plain(b'\n') },
            regex,
            groups: Groups::default(),
            is_integer: columns.iter().map(|column| column.data_type.is_integer()).collect(),
        })
    }
}

impl Dialect for Pattern {
    fn syntax(&self) -> &Syntax {
        &self.syntax
    }

    fn split(&mut self, line: &[u8], fields: &mut FieldsBuilder) -> Result<Option<Cause>> {
        if !self.regex.matches(line, &mut self.groups).map_err(|error| Error::data(error.to_string()))? {
            return Ok((!line.is_empty()).then_some(Cause::NoMatch));
        }
        let mut cause = None;
        for (column, &is_integer) in self.is_integer.iter().enumerate() {
            let group = self.groups.get(column + 1, line);
            let has_fraction = is_integer && group.is_some_and(|text| text.contains(&b'.'));
            cause = cause.or(has_fraction.then_some(Cause::Value(column, Flaw::Unread)));
            fields.push(group.filter(|_| !has_fraction));
        }
        Ok(cause)
    }
}
