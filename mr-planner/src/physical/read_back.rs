//! Values that a table's files do not give back as they were written.
//!
//! A row is put in its bucket, and in order there, by the key that is written, and looked for by the key that is read.
//! So buckets hold only where the two are known to be the same.

use mr_core::scan::FileFormat;
use mr_core::text::delimited::{Encoder, property};
use mr_core::text::{parse_value, quote_for_message};
use mr_core::{Batch, DataType, Field, Layout, Result, Value, column};
use mr_expr::{Expr, call};

use crate::catalog::{Bucketing, Table};

const USUAL_NULL: &str = "\\N";

/// The text that stands for NULL, in a format that has one.
fn null_text(format: &FileFormat) -> Option<&str> {
    ["text", "multidelimit"]
        .contains(&format.name.as_str())
        .then(|| format.property(property::NULL).unwrap_or(USUAL_NULL))
}

/// The value that is written just as NULL is, such as the string `NA` under `NULL DEFINED AS 'NA'`.
pub fn null_twin(format: &FileFormat, data_type: &DataType) -> Option<Value> {
    let twin = Some(parse_value(null_text(format)?.as_bytes(), data_type)).filter(|twin| !twin.is_null())?;
    let encoder = Encoder::new(format, &[Field::new("", data_type.clone())]).ok()?;
    let written = |value: &Value| {
        let mut line = vec![];
        encoder.encode(&Batch::new(vec![column::repeat(value, data_type, 1)], 1), &mut line).ok().map(|()| line)
    };
    (written(&twin)? == written(&Value::Null)?).then_some(twin)
}

/// `value`, with a warning for the rows that the column at `position` of `table` will not give back. A key of the
/// buckets that will read back as NULL becomes NULL now, which leaves its bytes the same.
pub(crate) fn as_read_back(value: Expr, position: usize, table: &Table) -> Result<Expr> {
    let (Field { name, data_type }, format) = (&table.columns[position], &table.format);
    let twin = null_twin(format, data_type).map(|twin| Expr::literal(twin, data_type.clone()));
    let (is_changed, change) = match (&twin, null_text(format), data_type) {
        (Some(twin), Some(null), _) => {
            let null = quote_for_message(null.as_bytes());
            (
                call("=", vec![value.clone(), twin.clone()])?,
                format!("values that are the text for NULL, {null}, become NULL"),
            )
        }
        (_, Some(_), _) if data_type.is_nested() => {
            let twin = Expr::literal(null_twin(format, &DataType::String).unwrap_or(Value::Null), DataType::String);
            let change = "values lose a part that is the text for NULL, or that stands alone and is NULL or empty";
            (call("changes_in_text", vec![value.clone(), twin])?, change.into())
        }
        _ if format.name == "csv" => {
            (call("isnull", vec![value.clone()])?, "CSV has no NULL, so NULL becomes ''".into())
        }
        _ => return Ok(value),
    };
    let message = format!("the column `{name}` of `{}`: {change}", table.name);
    let warned = call("warn_where", vec![value, is_changed, text(&message), text("to keep them, store as ORC")])?;
    let is_key = table.bucketing.as_ref().is_some_and(|bucketing| bucketing.keys().any(|key| key == position));
    match twin.filter(|_| is_key && keeps_values(format, data_type)) {
        Some(twin) => call("nullif", vec![warned, twin]),
        None => Ok(warned),
    }
}

fn text(text: &str) -> Expr {
    Expr::literal(text.into(), DataType::String)
}

/// Whether every value of the type, other than a [`null_twin`], is sure to read back as it was written.
fn keeps_values(format: &FileFormat, data_type: &DataType) -> bool {
    let is_set = |name| format.property(name).is_some_and(|value| !value.eq_ignore_ascii_case("false"));
    let is_utf8 = format.property("serialization.encoding").is_none_or(|name| name.eq_ignore_ascii_case("UTF-8"));
    match (format.name.as_str(), null_text(format), data_type) {
        ("orc" | "parquet", ..) => true,
        _ if data_type.is_nested() => false,
        (.., DataType::Timestamp) if is_set("timestamp.formats") => false,
        // An encoding may give two characters one code.
        _ if data_type.is_text() && !is_utf8 => false,
        ("json", ..) => !matches!(data_type, DataType::Float | DataType::Double | DataType::Binary),
        (_, Some(_), _) if data_type.layout() == Layout::Float => null_twin(format, data_type).is_none(),
        // A value may be escaped into the text for NULL, or be cut short once another column follows it.
        (_, Some(null), _) if data_type.is_text() => {
            (null == USUAL_NULL || format.property(property::ESCAPE).is_none())
                && !is_set(property::LAST_COLUMN_TAKES_REST)
        }
        (_, null, _) => null.is_some(),
    }
}

impl Bucketing {
    /// The columns that decide a row's bucket, and its place there.
    pub fn keys(&self) -> impl Iterator<Item = usize> {
        self.columns.iter().copied().chain(self.sorted_by.iter().map(|key| key.column))
    }

    /// A key that may read back from `format` as another value, and so lie in the wrong bucket or out of order.
    pub fn unstable_key<'c>(&self, columns: &'c [Field], format: &FileFormat) -> Option<&'c Field> {
        self.keys().map(|key| &columns[key]).find(|key| !keeps_values(format, &key.data_type))
    }
}
