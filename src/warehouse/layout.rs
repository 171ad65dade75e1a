//! How a file's columns become the table's, after ALTER TABLE has changed those.
//!
//! | File | Its columns are found |
//! |---|---|
//! | Written by skep | Where and under the names that it wrote them |
//! | Another's ORC, Parquet or JSON | Under the names declared when it came, or else any other that they have had |
//! | Another's delimited text | By position, so that ALTER TABLE can repair a wrong declaration |

use std::collections::{BTreeMap, HashMap, HashSet};

use mr_core::{DataType, Field, text};
use mr_planner::catalog::FileLayout;

use super::records::{Column, ColumnId, Origin, Store, TableRecord, fields, pair_by_name};

impl TableRecord {
    /// The layout of the files for which [`Store::generation_of`] gives this.
    pub(super) fn layout(&self, store: &Store, (generation, origin): (Option<usize>, Origin)) -> FileLayout {
        let (format, has_names) = (self.file_format(store), store.format.has_column_names());
        let written = generation.and_then(|number| store.generations.as_ref()?[number].columns.clone());
        let is_unchanged = written.is_none() && self.column_names.is_empty() && store.columns == self.store.columns;
        let mut layout = FileLayout::plain(fields(&store.columns), format);
        if origin == Origin::Foreign && !has_names {
            layout.positions.resize(self.store.columns.len(), None);
            for (stored, declared) in layout.columns.iter_mut().zip(&self.store.columns) {
                stored.data_type = type_to_read(&stored.data_type, &declared.data_type).clone();
            }
        } else if !is_unchanged {
            self.match_by_id(&mut layout, store, written.unwrap_or_else(|| self.columns_of(store)), origin);
        }
        // It may have had one column, and then its empty lines are empty strings.
        if origin == Origin::Unrecorded && !has_names {
            layout.format.properties.insert(mr_formats::KEEPS_EMPTY_LINES.into(), "true".into());
        }
        layout
    }

    fn match_by_id(&self, layout: &mut FileLayout, store: &Store, mut stored: Vec<(ColumnId, Column)>, origin: Origin) {
        let (declared, has_names) = (self.columns_of(&self.store), store.format.has_column_names());
        // A partition shows only the columns that it declares itself.
        let mut shown: HashMap<_, _> = self.columns_of(store).into_iter().collect();
        let mut names: HashSet<_> = stored.iter().map(|(_, column)| column.name.clone()).collect();
        if has_names && origin == Origin::Foreign {
            // It may hold more than was declared.
            let ids: HashSet<_> = stored.iter().map(|(id, _)| *id).collect();
            for (id, column) in &declared {
                shown.entry(*id).or_insert_with(|| column.clone());
                if !ids.contains(id) && names.insert(column.name.clone()) {
                    stored.push((*id, column.clone()));
                }
            }
        }
        let places: HashMap<_, _> = stored.iter().enumerate().map(|(at, (id, _))| (*id, at)).collect();
        layout.columns = stored.iter().map(|(_, column)| Field::new(&column.name, column.data_type.clone())).collect();
        (layout.positions, layout.aliases) = (vec![None; declared.len()], BTreeMap::new());
        for (position, (id, column)) in declared.iter().enumerate() {
            let (Some(&at), Some(in_store)) = (places.get(id), shown.get(id)) else { continue };
            layout.positions[position] = Some(at);
            let (field, wanted) = (&mut layout.columns[at], type_to_read(&in_store.data_type, &column.data_type));
            field.data_type = match origin {
                Origin::Foreign => wanted.clone(),
                _ => with_stored_names(wanted, &field.data_type),
            };
            let others = self.column_names.get(*id).into_iter().flatten().rev().filter(|name| !names.contains(*name));
            let others: Vec<_> = others.cloned().collect();
            if has_names && origin != Origin::Skep && !others.is_empty() {
                layout.aliases.insert(at, others);
            }
        }
    }
}

/// A partition's values are read as it declares them and then converted to the table's type. But a reader is better
/// at two things: it reports a number that does not fit and goes on, and it pairs a struct's fields by name.
fn type_to_read<'a>(in_partition: &'a DataType, in_table: &'a DataType) -> &'a DataType {
    let is_narrower = match (in_partition, in_table) {
        (old, new) if old.is_integer() && new.is_integer() => {
            text::integer_range(new).end() < text::integer_range(old).end()
        }
        (DataType::Decimal { precision: p, scale: s }, DataType::Decimal { precision, scale }) => {
            precision - scale < p - s
        }
        _ => false,
    };
    if is_narrower || in_partition.is_nested() || in_table.is_nested() { in_table } else { in_partition }
}

/// `wanted`, with the fields that were renamed under their names in `stored`.
fn with_stored_names(wanted: &DataType, stored: &DataType) -> DataType {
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

/// Whether values that were written as `old` can be read as `new`, each part in its own place.
pub fn keeps_values(old: &DataType, new: &DataType, has_names: bool) -> bool {
    match (old, new) {
        (DataType::Array(old), DataType::Array(new)) => keeps_values(old, new, has_names),
        (DataType::Map(old_key, old), DataType::Map(new_key, new)) => {
            keeps_values(old_key, new_key, has_names) && keeps_values(old, new, has_names)
        }
        (DataType::Struct(old), DataType::Struct(new)) => {
            old_fields(old, new).into_iter().zip(new.iter()).enumerate().all(|(at, (from, field))| match from {
                Some(from) => {
                    (has_names || from == at) && keeps_values(&old[from].data_type, &field.data_type, has_names)
                }
                None => has_names || at >= old.len(),
            })
        }
        // Delimited text is only text, which any type may try to parse.
        _ => !has_names || !(old.is_nested() || new.is_nested()),
    }
}
