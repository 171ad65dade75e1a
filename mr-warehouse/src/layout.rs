//! How a file's columns become the table's, after ALTER TABLE has changed those.
//!
//! | File | Its columns are found |
//! |---|---|
//! | Written by skep | Where and under the names that it wrote them |
//! | Another's ORC, Parquet or JSON | Under their present names, or else those that they have had |
//! | Another's delimited text | By position, so that ALTER TABLE can repair a wrong declaration |
//! | Any, of a table in Hive's metastore | As Hive does: by position in text, and otherwise under the table's present names |

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use mr_core::Field;
use mr_planner::catalog::FileLayout;

use crate::records::{Column, ColumnId, Origin, Store, TableRecord, fields};
use crate::retyping::{type_to_read, with_stored_names};

/// Makes the layouts of one table's files. Neighbouring partitions mostly have the same, and then share it.
#[derive(Clone, Default)]
pub(crate) struct Layouts(Option<Arc<Made>>);

struct Made {
    store: Store,
    generation: (Option<usize>, Origin),
    layout: Arc<FileLayout>,
}

impl Layouts {
    /// The layout of the files for which [`Store::generation_of`] gives `generation`.
    pub fn of(&mut self, table: &TableRecord, store: &Store, generation: (Option<usize>, Origin)) -> Arc<FileLayout> {
        match &self.0 {
            Some(last) if inputs(&last.store, last.generation) == inputs(store, generation) => last.layout.clone(),
            _ => {
                let layout = Arc::new(table.layout(store, generation));
                self.0 = Some(Arc::new(Made { store: store.clone(), generation, layout: layout.clone() }));
                layout
            }
        }
    }
}

/// All that [`TableRecord::layout`] reads of its arguments.
fn inputs(store: &Store, (generation, origin): (Option<usize>, Origin)) -> impl PartialEq {
    let Store { columns, column_ids, format, own_properties, .. } = store;
    (columns, column_ids, format, own_properties, written_columns(store, generation), origin)
}

fn written_columns(store: &Store, generation: Option<usize>) -> Option<&Vec<(ColumnId, Column)>> {
    store.generations.as_ref()?[generation?].columns.as_ref()
}

impl TableRecord {
    fn layout(&self, store: &Store, (generation, origin): (Option<usize>, Origin)) -> FileLayout {
        let (format, has_names) = (self.file_format(store), store.format.has_column_names());
        if self.is_shared && has_names {
            return FileLayout::plain(fields(&self.store.columns), format);
        }
        let written = written_columns(store, generation).cloned();
        let is_unchanged = written.is_none() && self.column_names.is_empty() && store.columns == self.store.columns;
        let mut layout = FileLayout::plain(fields(&store.columns), format);
        if origin == Origin::Foreign && !has_names {
            layout.positions.resize(self.store.columns.len(), None);
            for (stored, declared) in layout.columns.iter_mut().zip(&self.store.columns) {
                stored.data_type = type_to_read(&stored.data_type, &declared.data_type, origin).clone();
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
        // See `columns_written_in_format_1`. Most such files end before them, which is no cause for a warning.
        let is_unshown = |(id, _): &mut (ColumnId, Column)| {
            origin == Origin::Unrecorded && !shown.contains_key(id) && declared.iter().any(|known| known.0 == *id)
        };
        while stored.len() > 1 && stored.pop_if(is_unshown).is_some() {}
        let places: HashMap<_, _> = stored.iter().enumerate().map(|(at, (id, _))| (*id, at)).collect();
        layout.columns = stored.iter().map(|(_, column)| Field::new(&column.name, column.data_type.clone())).collect();
        (layout.positions, layout.aliases) = (vec![None; declared.len()], BTreeMap::new());
        for (position, (id, column)) in declared.iter().enumerate() {
            let (Some(&at), Some(in_store)) = (places.get(id), shown.get(id)) else { continue };
            layout.positions[position] = Some(at);
            let (field, wanted) =
                (&mut layout.columns[at], type_to_read(&in_store.data_type, &column.data_type, origin));
            field.data_type = match origin {
                Origin::Foreign => wanted.clone(),
                _ => with_stored_names(wanted, &field.data_type),
            };
            let others = self.column_names.get(*id).into_iter().flatten().rev().filter(|name| !names.contains(*name));
            let mut others: Vec<_> = others.cloned().collect();
            if has_names && origin == Origin::Foreign && others.first() == Some(&column.name) {
                // If it has a column of the present name, which was not declared, that is the one that is meant.
                std::mem::swap(&mut field.name, &mut others[0]);
            }
            if has_names && origin != Origin::Skep && !others.is_empty() {
                layout.aliases.insert(at, others);
            }
        }
    }
}
