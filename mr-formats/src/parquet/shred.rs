//! Taking a nested column apart into leaves, as in Google's Dremel paper.
//!
//! A leaf has a slot for each value, and for each place where a NULL or an empty list above it left no value. A slot's
//! definition level counts the optional and repeated fields on its path that are present. Its repetition level is the
//! depth of the list that it continues, or 0 if it starts a row.

use arrow_array::Array;
use mr_core::column::{self, NO_ROW};
use mr_core::text::item_range;
use mr_core::{Column, ColumnExt, DataType, Error, Result};

use crate::columnar::without_nulls;

/// One batch of one primitive field.
pub struct Leaf {
    pub data_type: DataType,
    /// Without NULLs.
    pub values: Column,
    pub definitions: Vec<i16>,
    /// Empty for a column that is not nested.
    pub repetitions: Vec<i16>,
}

#[derive(Clone, Copy)]
struct Slot {
    /// In the column at hand, or [`NO_ROW`] once the path has ended.
    row: u32,
    definition: i16,
    repetition: i16,
}

impl Leaf {
    pub fn memory(&self) -> usize {
        column::memory_size(&self.values) + 2 * (self.definitions.len() + self.repetitions.len())
    }
}

/// Adds the leaves of a table's column, in the schema's order.
pub fn shred(values: &Column, data_type: &DataType, leaves: &mut Vec<Leaf>) -> Result<()> {
    if data_type.is_nested() {
        let slots: Vec<_> = (0..values.len() as u32).map(|row| Slot { row, definition: 0, repetition: 0 }).collect();
        return descend(values, data_type, &optional(values, &slots), 0, leaves);
    }
    let definitions = match values.nulls() {
        Some(nulls) => nulls.iter().map(i16::from).collect(),
        None => vec![1; values.len()],
    };
    let values = column::compact(&without_nulls(values));
    leaves.push(Leaf { data_type: data_type.clone(), values, definitions, repetitions: vec![] });
    Ok(())
}

/// Steps into an optional field: a NULL ends the path, and a value defines one more level.
fn optional(values: &Column, slots: &[Slot]) -> Vec<Slot> {
    let step = |&slot: &Slot| match slot.row == NO_ROW || values.is_null(slot.row as usize) {
        true => Slot { row: NO_ROW, ..slot },
        false => Slot { definition: slot.definition + 1, ..slot },
    };
    slots.iter().map(step).collect()
}

/// Steps into a repeated field, the `depth`th on its path.
fn repeated(lists: &Column, slots: &[Slot], depth: i16) -> Vec<Slot> {
    let mut items = Vec::with_capacity(slots.len());
    for &slot in slots {
        let rows = if slot.row == NO_ROW { 0..0 } else { item_range(lists, slot.row as usize) };
        if rows.is_empty() {
            items.push(Slot { row: NO_ROW, ..slot });
        }
        items.extend(rows.clone().map(|row| Slot {
            row: row as u32,
            definition: slot.definition + 1,
            repetition: if row == rows.start { slot.repetition } else { depth },
        }));
    }
    items
}

fn descend(values: &Column, data_type: &DataType, slots: &[Slot], depth: i16, leaves: &mut Vec<Leaf>) -> Result<()> {
    let present = |slots: &[Slot]| slots.iter().map(|slot| slot.row).filter(|&row| row != NO_ROW).collect::<Vec<_>>();
    match data_type {
        DataType::Struct(fields) => (fields.iter().zip(values.structs().columns()))
            .try_for_each(|(field, values)| descend(values, &field.data_type, &optional(values, slots), depth, leaves)),
        DataType::Array(item) => {
            let items = values.lists().values();
            descend(items, item, &optional(items, &repeated(values, slots, depth + 1)), depth + 1, leaves)
        }
        DataType::Map(key, value) => {
            let (pairs, slots) = (values.lists().values().structs(), repeated(values, slots, depth + 1));
            if present(&slots).iter().any(|&row| pairs.column(0).is_null(row as usize)) {
                return Err(Error::data("Parquet cannot hold a map with a NULL key"));
            }
            descend(pairs.column(0), key, &slots, depth + 1, leaves)?;
            descend(pairs.column(1), value, &optional(pairs.column(1), &slots), depth + 1, leaves)
        }
        _ => {
            leaves.push(Leaf {
                data_type: data_type.clone(),
                values: column::compact(&column::take(values, &present(slots))),
                definitions: slots.iter().map(|slot| slot.definition).collect(),
                repetitions: slots.iter().map(|slot| slot.repetition).collect(),
            });
            Ok(())
        }
    }
}
