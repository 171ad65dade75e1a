//! What a table's properties say about its separators, escapes and NULLs.

use std::sync::Arc;

use super::{FieldsBuilder, WideSeparator};
use crate::scan::FileFormat;
use crate::{DataType, Error, Field, Result};

/// Hive's names for the properties.
pub mod property {
    use crate::scan::FileFormat;

    pub const FIELD_SEPARATOR: &str = "field.delim";
    pub const ITEM_SEPARATOR: &str = "collection.delim";
    pub const KEY_SEPARATOR: &str = "mapkey.delim";
    pub const LINE_SEPARATOR: &str = "line.delim";
    /// Unlike [`LINE_SEPARATOR`], it may be any text.
    pub const ROW_SEPARATOR: &str = "textinputformat.record.delimiter";
    pub const ESCAPE: &str = "escape.delim";
    pub const NULL: &str = "serialization.null.format";
    pub const LAST_COLUMN_TAKES_REST: &str = "serialization.last.column.takes.rest";
    /// In Hive only a setting.
    pub const SHORT_BOOLEANS: &str = "hive.lazysimple.extended_boolean_literal";
    /// Hive 4's. `false` makes a BINARY its own bytes.
    pub const HAS_BASE64: &str = "hive.serialization.decode.binary.as.base64";
    /// skep's own: the rows go to a directory, as they are, whether or not they would read back.
    pub const IS_EXPORT: &str = "skep.export";
    pub const OLD_FIELD_SEPARATOR: &str = "serialization.format";
    /// So spelt until Hive 3.
    pub const OLD_ITEM_SEPARATOR: &str = "colelction.delim";
    pub(super) const MORE_LEVELS: &str = "hive.serialization.extend.nesting.levels";
    pub(super) const ALL_LEVELS: &str = "hive.serialization.extend.additional.nesting.levels";

    pub fn is_on(format: &FileFormat, name: &str) -> bool {
        format.property(name).is_some_and(|value| value.eq_ignore_ascii_case("true"))
    }
}

pub type TimestampParser = Arc<dyn Fn(&[u8]) -> Option<i128> + Send + Sync>;

#[derive(Clone)]
pub struct Syntax {
    /// By depth: between fields, between items, after a map's key, and so on.
    pub separators: Vec<u8>,
    /// By depth too, for those that were declared outside ASCII.
    pub wide: [Option<WideSeparator>; 3],
    pub escape: Option<u8>,
    /// The text that stands for NULL.
    pub null: Option<Vec<u8>>,
    pub last_column_takes_rest: bool,
    /// Whether `1`, `t`, `0` and `f` are BOOLEANs.
    pub has_short_booleans: bool,
    /// Whether a BINARY is its own bytes, and not Base64.
    pub has_raw_binary: bool,
    pub skips_empty_lines: bool,
    /// Tried before Hive's own forms.
    pub timestamp_parser: Option<TimestampParser>,
}

impl Syntax {
    /// Fails if `columns` nest deeper than there are separators.
    pub fn new(format: &FileFormat, columns: &[Field]) -> Result<Self> {
        use property::*;
        let is_set = |name| is_on(format, name);
        let declared =
            [&[FIELD_SEPARATOR, OLD_FIELD_SEPARATOR][..], &[ITEM_SEPARATOR, OLD_ITEM_SEPARATOR], &[KEY_SEPARATOR]]
                .map(|names| names.iter().find_map(|name| format.property(name)));
        let bytes = declared.iter().zip(1..).map(|(text, default)| text.and_then(to_byte).unwrap_or(default));
        let deeper = (4..=8).chain([11]).chain(14..=26).chain(28..=31).chain(128..=255);
        let levels = match () {
            () if is_set(ALL_LEVELS) => usize::MAX,
            () if is_set(MORE_LEVELS) => 24,
            () => 8,
        };
        let separators: Vec<u8> = bytes.chain(deeper).take(levels).collect();

        if let Some(column) = columns.iter().find(|column| depth(&column.data_type) >= separators.len()) {
            let (name, levels) = (&column.name, separators.len() - 1);
            return Err(Error::invalid(format!("column {name} nests deeper than delimited text's {levels} levels"))
                .with_help(format!("set the SerDe property '{ALL_LEVELS}'='true', or use ORC")));
        }
        Self::check_line_separator(format)?;
        Ok(Self {
            separators,
            wide: declared.map(|text| text.and_then(WideSeparator::new)),
            escape: format.property(ESCAPE).map(|value| to_byte(value).unwrap_or(b'\\')),
            null: Some(format.property(NULL).unwrap_or("\\N").into()),
            last_column_takes_rest: is_set(LAST_COLUMN_TAKES_REST),
            has_short_booleans: is_set(SHORT_BOOLEANS),
            has_raw_binary: format.property(HAS_BASE64).is_some_and(|value| value.eq_ignore_ascii_case("false")),
            ..Self::plain(1)
        })
    }

    pub fn check_line_separator(format: &FileFormat) -> Result<()> {
        if format.property(property::LINE_SEPARATOR).is_some_and(|value| to_byte(value) != Some(b'\n')) {
            return Err(Error::invalid("LINES TERMINATED BY takes only '\\n'").with_help(format!(
                "CRLF is read as well; for another end of rows, set the property '{}'",
                property::ROW_SEPARATOR
            )));
        }
        Ok(())
    }

    /// For primitive fields that are taken just as they are.
    pub fn plain(separator: u8) -> Self {
        Self {
            separators: vec![separator],
            wide: Default::default(),
            escape: None,
            null: None,
            last_column_takes_rest: false,
            has_short_booleans: false,
            has_raw_binary: false,
            skips_empty_lines: false,
            timestamp_parser: None,
        }
    }

    pub(super) fn wide_at(&self, level: usize) -> Option<&WideSeparator> {
        self.wide.get(level)?.as_ref()
    }

    /// The separator of a level, as it is written.
    pub fn separator(&self, level: usize) -> &[u8] {
        self.wide_at(level).map_or(&self.separators[level..=level], WideSeparator::character)
    }

    /// What separates the parts of this line or value.
    #[inline]
    pub(super) fn separator_in(&self, text: &[u8], level: usize) -> &[u8] {
        self.wide_at(level).map_or(&self.separators[level..=level], |wide| wide.of(text))
    }

    /// The first `separator` that is not escaped.
    #[inline]
    pub(super) fn find(&self, text: &[u8], separator: &[u8]) -> Option<usize> {
        let (first, is_whole) = (separator[0], |at: usize| separator.len() == 1 || text[at..].starts_with(separator));
        (0..text.len()).find(|&at| text[at] == first && is_whole(at) && !self.escapes_next(&text[..at]))
    }

    /// Copies the fields of a line that [`super::Fields::split`] cannot take.
    pub fn split_line(&self, line: &[u8], width: usize, fields: &mut FieldsBuilder) {
        // With one column, nothing shows whether the character is a separator or, as in Hive's files, text.
        let takes_rest = self.last_column_takes_rest || (self.wide[0].is_some() && width == 1);
        let (separator, mut start) = (self.separator_in(line, 0), 0);
        let ends = std::iter::from_fn(|| {
            let end = start + self.find(&line[start..], separator)?;
            start = end + separator.len();
            Some(end)
        });
        let most = if takes_rest { width.saturating_sub(1) } else { usize::MAX };
        fields.push_between(line, ends.take(most), separator.len());
    }

    /// Whether an odd number of escape characters ends `text`, so that the next byte is no separator.
    #[inline]
    pub fn escapes_next(&self, text: &[u8]) -> bool {
        self.escape.is_some_and(|escape| text.iter().rev().take_while(|&&byte| byte == escape).count() % 2 == 1)
    }
}

/// A number is a byte's code. Of any other text, only the first character counts.
fn to_byte(value: &str) -> Option<u8> {
    value.parse().map(i8::cast_unsigned).ok().or_else(|| value.encode_utf16().next().map(|unit| unit as u8))
}

/// The number of separators that a value needs.
fn depth(data_type: &DataType) -> usize {
    match data_type {
        DataType::Array(item) => 1 + depth(item),
        DataType::Map(key, value) => 2 + depth(key).max(depth(value)),
        DataType::Struct(fields) => 1 + fields.iter().map(|field| depth(&field.data_type)).max().unwrap_or(0),
        _ => 0,
    }
}
