//! Taking a nested column apart into leaves, as in Google's Dremel paper.
//!
//! A leaf has a slot for each value, and for each place where a NULL or an empty list above it left no value. A slot's
//! definition level counts the optional and repeated fields on its path that are present. Its repetition level is the
//! depth of the list that it continues, or 0 if it starts a row.

use arrow_array::Array;
use mr_core::column::{self, NO_ROW, NullBuffer};
use mr_core::text::item_range;
use mr_core::{Column, ColumnExt, DataType, Error, Result};

use crate::columnar::without_nulls;

/// One batch of one primitive field.
pub struct Leaf {
    /// Without NULLs.
    pub values: Column,
    pub levels: Levels,
}

pub enum Levels {
    /// Of a column that is not nested, whose rows are its slots.
    Flat(Option<NullBuffer>),
    Nested {
        definitions: Vec<u32>,
        repetitions: Vec<u32>,
    },
}

#[derive(Clone, Copy)]
struct Slot {
    /// In the column at hand, or [`NO_ROW`] once the path has ended.
    row: u32,
    definition: u32,
    repetition: u32,
}

/// Adds the leaves of a table's column, in the schema's order.
pub fn shred(values: &Column, data_type: &DataType, leaves: &mut Vec<Leaf>) -> Result<()> {
    if data_type.is_nested() {
        let slots: Vec<_> = (0..values.len() as u32).map(|row| Slot { row, definition: 0, repetition: 0 }).collect();
        return descend(values, data_type, &optional(values, &slots), 0, leaves);
    }
    leaves.push(Leaf { values: without_nulls(values), levels: Levels::Flat(values.nulls().cloned()) });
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
fn repeated(lists: &Column, slots: &[Slot], depth: u32) -> Vec<Slot> {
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

fn descend(values: &Column, data_type: &DataType, slots: &[Slot], depth: u32, leaves: &mut Vec<Leaf>) -> Result<()> {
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
            let (definitions, repetitions) = slots.iter().map(|slot| (slot.definition, slot.repetition)).unzip();
            let levels = Levels::Nested { definitions, repetitions };
            leaves.push(Leaf { values: column::take(values, &present(slots)), levels });
            Ok(())
        }
    }
}
