//! The words of each warning, and its fix.

use mr_core::report::Warning;
use mr_core::text::delimited::Flaw;
use mr_core::text::delimited::property::{NULL, SHORT_BOOLEANS};
use mr_core::text::{parse_value, quote_for_message};
use mr_core::{DataType, Field};

use super::{Cause, Finding, Notes};
use crate::text::{FOOTER_LINES, HEADER_LINES, encoding, timestamps};

pub fn is_word_for_null(text: &[u8]) -> bool {
    ["\\N", "null", "na", "n/a", "#n/a", "none", "nil", "nan", "-"]
        .iter()
        .any(|word| text.eq_ignore_ascii_case(word.as_bytes()))
}

impl Notes<'_> {
    pub(super) fn warning(&self, finding: &Finding, place: String) -> Warning {
        let table = if self.scan.name.is_empty() { "…" } else { &self.scan.name };
        let set = |name: &str, value: &str| format!("ALTER TABLE {table} SET SERDEPROPERTIES ('{name}'={value})");
        let width = self.width();
        let (cause, fix) = match finding.cause {
            Cause::Header(rows) => (
                "header or title lines are read as rows".into(),
                format!(
                    "ALTER TABLE {table} SET TBLPROPERTIES ('{HEADER_LINES}'='{}')",
                    self.options.header_lines + rows
                ),
            ),
            Cause::OtherOrder => (
                "the header has the columns in another order, but they are read by position".into(),
                "declare the columns in the order of the file".into(),
            ),
            Cause::Total(lines) => (
                "a line of totals is read as a row".into(),
                format!(
                    "ALTER TABLE {table} SET TBLPROPERTIES ('{FOOTER_LINES}'='{}')",
                    self.options.footer_lines + lines
                ),
            ),
            Cause::Padding => (
                "a space follows each separator, and is read as part of the value".into(),
                "use trim(), or MultiDelimitSerDe with the space in its field.delim".into(),
            ),
            Cause::BlankLine => {
                ("lines without values are read as rows".into(), "remove them, or filter them out".into())
            }
            Cause::OtherSeparator(other) => {
                let other = quote_for_message(&[other]);
                let cause = format!("fields are separated by {other}, which is not the table's separator");
                (cause, set(self.separator_property.unwrap_or_default(), &other))
            }
            Cause::TooFewFields => (
                format!("lines have fewer fields than the table's {width}, so the last columns are NULL"),
                format!("check the separator and for line breaks inside values; '{FOOTER_LINES}' skips a footer"),
            ),
            Cause::TooManyFields => (
                format!("lines have more fields than the table's {width}, so the last fields are dropped"),
                "check for separators inside values, and that the table declares every column".into(),
            ),
            Cause::Quotes => (
                "fields are in quotes, which delimited text takes for part of the value".into(),
                "declare the table with ROW FORMAT SERDE 'org.apache.hadoop.hive.serde2.OpenCSVSerde'".into(),
            ),
            Cause::StrayQuote => (
                "a quote opens a field and is not closed, so it is read as part of the value".into(),
                format!(
                    "double each quote inside a value; if the file has no quoting, {}",
                    set("quoteChar", "'\\000'")
                ),
            ),
            Cause::QuotedRows => (
                "lines that look like whole rows lie between two quotes, so they are read as one value".into(),
                format!("if the quotes are stray, remove them, or {}", set("quoteChar", "'\\000'")),
            ),
            Cause::NoMatch => (
                "lines do not match input.regex, so they are read as rows of NULLs".into(),
                "the pattern must match the whole line, and its backslashes must be doubled".into(),
            ),
            Cause::NotUtf8 => (
                format!("lines are not valid {}", self.scan.format.property(encoding::PROPERTY).unwrap_or("UTF-8")),
                format!("name the file's encoding, such as GBK or windows-1252: {}", set(encoding::PROPERTY, "'…'")),
            ),
            Cause::AlreadyUtf8 => {
                ("the file is in UTF-8, but is read in another encoding".into(), set(encoding::PROPERTY, "'UTF-8'"))
            }
            Cause::Utf16 => {
                let name = if matches!(finding.value[..], [..0xfe, 0, ..]) { "'UTF-16LE'" } else { "'UTF-16'" };
                ("the file is in UTF-16, but is read as UTF-8".into(), set(encoding::PROPERTY, name))
            }
            Cause::Value(at, flaw) => {
                let (Field { name, data_type }, value) = (&self.scan.stored_columns[at], &finding.value[..]);
                let (what, fix) = match flaw {
                    Flaw::Unread => (
                        format!("are not of type {data_type}, so they are read as NULL"),
                        match is_word_for_null(value) && !self.knows_quotes {
                            true => format!("if it means NULL, {}", set(NULL, &quote_for_message(value))),
                            false => fix_for_value(name, data_type, value),
                        },
                    ),
                    Flaw::Fraction => (
                        format!("have a fraction, which {data_type} drops"),
                        "declare the column DECIMAL or DOUBLE; if the points group thousands, remove them".into(),
                    ),
                    Flaw::Rounded(_) => (format!("are rounded to fit {data_type}"), "declare a larger scale".into()),
                    Flaw::Cut => (format!("are cut to fit {data_type}"), "declare a larger length, or STRING".into()),
                    Flaw::ShortYear => (
                        "do not start with a year of four digits, but are read so".into(),
                        fix_for_value(name, data_type, b""),
                    ),
                };
                (format!("values of column {name} {what}"), fix)
            }
        };
        Warning {
            message: format!("{place}: {cause}: {}", quote_for_message(&finding.value)),
            cause: format!("{}: {cause}", self.scan.name),
            fix,
            count: finding.count,
        }
    }
}

fn fix_for_value(column: &str, data_type: &DataType, value: &[u8]) -> String {
    let convert = |expression: String| format!("declare the column STRING and use {expression}");
    let through_pattern = format!("from_unixtime(unix_timestamp({column}, 'PATTERN'))");
    let is_number = !parse_value(value, &DataType::Double).is_null();
    match data_type {
        _ if !parse_value(value.trim_ascii(), data_type).is_null() => {
            convert(format!("cast(trim({column}) AS {data_type})"))
        }
        DataType::Date => format!("write dates as yyyy-MM-dd, or {}", convert(through_pattern)),
        DataType::Timestamp => {
            format!("write them as yyyy-MM-dd HH:mm:ss, or give their pattern in '{}'", timestamps::PROPERTY)
        }
        DataType::Boolean if matches!(value, b"0" | b"1" | b"t" | b"f" | b"T" | b"F") => {
            format!("set {SHORT_BOOLEANS}=true")
        }
        DataType::Boolean => format!("write true or false, or {}", convert("a comparison".into())),
        _ if data_type.is_numeric() && is_number => {
            "declare a type that holds it: BIGINT, a wider DECIMAL or DOUBLE".into()
        }
        _ if data_type.is_numeric() => {
            format!("write plain digits with a decimal point, or {}", convert("regexp_replace and cast".into()))
        }
        _ => "check the column's type and the separators of its items".into(),
    }
}
