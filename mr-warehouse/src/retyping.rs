//! Reading old values after ALTER TABLE has changed their column's type, and which changes allow that.

use mr_core::{DataType, Field, text};

use crate::records::{Format, Origin, pair_by_name};

/// A partition's values are read as it declares them and then converted to the table's type. But a reader is better
/// at two things: it reports a value that does not fit and goes on, and it pairs a struct's fields by name. And
/// another's file may hold more than the partition's type does, which is why the table's was changed.
pub(crate) fn type_to_read<'a>(in_partition: &'a DataType, in_table: &'a DataType, origin: Origin) -> &'a DataType {
    let is_narrower = match (in_partition, in_table) {
        (old, new) if old.is_integer() && new.is_integer() => {
            text::integer_range(new).end() < text::integer_range(old).end()
        }
        (DataType::Decimal { precision: p, scale: s }, DataType::Decimal { precision, scale }) => {
            precision - scale < p - s
        }
        _ => false,
    };
    let is_repair = origin == Origin::Foreign
        && (in_table.is_text() && *in_partition != DataType::Binary
            || in_partition.is_numeric() && in_table.is_numeric()
            || (in_partition, in_table) == (&DataType::Date, &DataType::Timestamp));
    let is_nested = in_partition.is_nested() || in_table.is_nested();
    if is_narrower || is_repair || is_nested || !converts(in_partition, in_table) { in_table } else { in_partition }
}

/// Whether values of one simple type mean anything as the other.
fn converts(old: &DataType, new: &DataType) -> bool {
    use DataType::{Binary, Date, Timestamp};
    match (old, new) {
        _ if old == new || old.is_text() || new.is_text() => true,
        (Date, Timestamp) | (Timestamp, Date) => true,
        (Date, _) | (_, Date | Binary) => false,
        _ => true,
    }
}

/// `wanted`, with the fields that were renamed under their names in `stored`.
pub(crate) fn with_stored_names(wanted: &DataType, stored: &DataType) -> DataType {
    match (wanted, stored) {
        (DataType::Array(wanted), DataType::Array(stored)) => DataType::array(with_stored_names(wanted, stored)),
        (DataType::Map(key, wanted), DataType::Map(_, stored)) => {
            DataType::Map(key.clone(), with_stored_names(wanted, stored).into())
        }
        (DataType::Struct(wanted), DataType::Struct(stored)) => {
            let field = |(wanted, old): (&Field, Option<usize>)| match old.map(|at| &stored[at]) {
                Some(old) => Field::new(&old.name, with_stored_names(&wanted.data_type, &old.data_type)),
                None => wanted.clone(),
            };
            DataType::Struct(wanted.iter().zip(old_fields(stored, wanted)).map(field).collect())
        }
        _ => wanted.clone(),
    }
}

fn old_fields(old: &[Field], new: &[Field]) -> Vec<Option<usize>> {
    let names = |fields: &[Field]| fields.iter().map(|field| field.name.clone()).collect::<Vec<_>>();
    pair_by_name(&names(old), &names(new))
}

/// Whether values that were written as `old`, and have been shown as `shown`, can be read as `new`, each part in its
/// own place.
pub fn keeps_values(old: &DataType, shown: &DataType, new: &DataType, format: &Format) -> bool {
    use DataType::{Array, Map, Struct, Timestamp};
    match (old, shown, new) {
        (Array(old), Array(shown), Array(new)) => keeps_values(old, shown, new, format),
        (Map(old_key, old), Map(shown_key, shown), Map(new_key, new)) => {
            keeps_values(old_key, shown_key, new_key, format) && keeps_values(old, shown, new, format)
        }
        (Struct(old), Struct(shown), Struct(new)) => keeps_fields(old, shown, new, format),
        _ if shown != old && old.is_nested() => keeps_values(old, old, new, format),
        // Delimited text is only text, which any type may try to parse.
        _ if old.is_nested() || new.is_nested() => !format.has_column_names(),
        // Parquet's reader takes no number for a time.
        (Timestamp, _, other) | (other, _, Timestamp) if format.name == "parquet" && other.is_numeric() => false,
        _ => !format.is_columnar() || converts(old, new),
    }
}

/// Fields have no ids, so a read pairs `new` with `old` directly. That must be where the two changes lead.
fn keeps_fields(old: &[Field], shown: &[Field], new: &[Field], format: &Format) -> bool {
    let (first, second, read) = (old_fields(old, shown), old_fields(shown, new), old_fields(old, new));
    let meant: Vec<_> = second.iter().map(|between| first[(*between)?]).collect();
    let has_names = format.has_column_names();
    new.iter().enumerate().all(|(at, field)| {
        let Some(from) = read[at] else { return meant[at].is_none() && (has_names || at >= old.len()) };
        let is_added_again = meant[at].is_none() && old[from].name == field.name && !meant.contains(&Some(from));
        let between = second[at].map_or(&old[from], |between| &shown[between]);
        (meant[at] == Some(from) || is_added_again)
            && (has_names || from == at)
            && keeps_values(&old[from].data_type, &between.data_type, &field.data_type, format)
    })
}
