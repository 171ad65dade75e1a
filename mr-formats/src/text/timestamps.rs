//! The `timestamp.formats` property: further forms in which a TIMESTAMP column may be written.

use std::sync::Arc;

use mr_core::scan::FileFormat;
use mr_core::text::delimited::Syntax;
use mr_core::text::delimited::property::{IS_EXPORT, is_on};
use mr_core::text::{item_range, parse_integer, parse_timestamp, quote_for_message, write_timestamp};
use mr_core::{Column, ColumnExt, DataType, Error, Field, Result};
use mr_java::joda::JodaPattern;

use super::EncodeRows;

pub const PROPERTY: &str = "timestamp.formats";

const NANOS_PER_MILLI: i128 = 1_000_000;

/// Where the form that INSERT writes has the space before its time.
const SPACE_AFTER_DATE: usize = "2020-01-02".len();

enum Form {
    Millis,
    Pattern(JodaPattern),
}

struct Forms(Vec<Form>);

impl Forms {
    fn of(format: &FileFormat) -> Result<Option<Self>> {
        let Some(list) = format.property(PROPERTY) else { return Ok(None) };
        let form = |form: &str| match form.replace('\0', ",") {
            form if form.eq_ignore_ascii_case("millis") => Ok(Form::Millis),
            form => JodaPattern::new(&form)
                .map(Form::Pattern)
                .map_err(|error| Error::invalid(format!("{PROPERTY}: {error}"))),
        };
        Ok(Some(Self(list.replace("\\,", "\0").split(',').map(form).collect::<Result<_>>()?)))
    }

    fn parse(&self, text: &[u8]) -> Option<i128> {
        let millis = self.0.iter().find_map(|form| match form {
            Form::Millis => parse_integer(text),
            Form::Pattern(pattern) => pattern.parse(text),
        })?;
        // Joda-Time stops at milliseconds, but what INSERT wrote must read back whole.
        let may_be_finer = text.get(SPACE_AFTER_DATE) == Some(&b' ') && text.len() > "2020-01-02 03:04:05.678".len();
        let finer = may_be_finer.then(|| parse_timestamp(text)).flatten();
        Some(
            finer
                .filter(|nanos| nanos.div_euclid(NANOS_PER_MILLI) == millis.into())
                .unwrap_or(i128::from(millis) * NANOS_PER_MILLI),
        )
    }

    /// Fails if a timestamp in one of these `rows` would be read as another.
    fn check(&self, column: &Column, rows: std::ops::Range<usize>, data_type: &DataType) -> Result<()> {
        for row in rows.filter(|&row| column.is_valid(row)) {
            match data_type {
                DataType::Timestamp => {
                    let (value, mut text) = (column.wides().value(row), vec![]);
                    write_timestamp(value, &mut text);
                    if self.parse(&text).is_some_and(|read| read != value) {
                        let text = quote_for_message(&text);
                        return Err(Error::data(format!(
                            "by the table's {PROPERTY}, {text} would read back as another time"
                        )));
                    }
                }
                DataType::Array(item) => self.check(column.lists().values(), item_range(column, row), item)?,
                DataType::Map(key, value) => {
                    for (part, data_type) in column.lists().values().structs().columns().iter().zip([key, value]) {
                        self.check(part, item_range(column, row), data_type)?;
                    }
                }
                DataType::Struct(fields) => {
                    for (part, field) in column.structs().columns().iter().zip(&fields[..]) {
                        self.check(part, row..row + 1, &field.data_type)?;
                    }
                }
                _ => break,
            }
        }
        Ok(())
    }
}

pub fn with_timestamp_formats(syntax: Syntax, format: &FileFormat) -> Result<Syntax> {
    let Some(forms) = Forms::of(format)? else { return Ok(syntax) };
    Ok(Syntax { timestamp_parser: Some(Arc::new(move |text| forms.parse(text))), ..syntax })
}

/// Timestamps are always written in the usual form, which a pattern such as `yyyy-dd-MM HH:mm:ss` would misread.
pub fn checking(encode: EncodeRows, format: &FileFormat, columns: &[Field]) -> Result<EncodeRows> {
    let Some(forms) = Forms::of(format)?.filter(|_| !is_on(format, IS_EXPORT)) else { return Ok(encode) };
    let columns = columns.to_vec();
    Ok(Box::new(move |batch, out| {
        for (column, field) in batch.columns().iter().zip(&columns) {
            let checked = forms.check(column, 0..batch.rows(), &field.data_type);
            checked.map_err(|error| error.context(format!("column {}", field.name)))?;
        }
        encode(batch, out)
    }))
}
