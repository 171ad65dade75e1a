//! Views from warehouse format 1, whose tables gained columns before anything noted what `*` had stood for.

use itertools::Itertools;
use mr_core::Result;

use super::{REDEFINE, Sources};
use crate::bind::{Binder, Output, Relation};
use crate::catalog::Table;
use crate::view::View;

impl Binder<'_> {
    /// Finds the declared columns in `wide`, the view's query over its tables as they are.
    pub(super) fn narrowed(
        &mut self,
        wide: Relation,
        sources: &Sources,
        table: &Table,
        view: &View,
    ) -> Result<Relation> {
        let declared = &table.columns;
        let mut guesses = self.without_last_columns(wide.outputs.len() - declared.len(), sources, view);
        guesses.retain(|guess| self.has_types_of(&guess.outputs, table));
        let has_names = |guess: &Relation| {
            guess.outputs.iter().map(|output| &output.name).eq(declared.iter().map(|column| &column.name))
        };
        if let Some(position) = guesses.iter().position(has_names) {
            return Ok(guesses.swap_remove(position));
        }
        let Relation { plan, mut outputs } = wide;
        let by_name = outputs.iter().map(|output| (&output.name, output.id)).into_group_map();
        let named = declared.iter().map(|column| Some(by_name.get(&column.name)?[0])).collect::<Option<Vec<_>>>();
        if let Some(ids) = named {
            let outputs = ids.into_iter().map(|id| Output { name: String::new(), table: None, id }).collect();
            return Ok(Relation { plan, outputs });
        }
        if guesses.len() == 1 {
            return Ok(guesses.swap_remove(0));
        }
        if self.has_types_of(&outputs[..declared.len()], table) {
            let name = table.full_name();
            self.warn(format!(
                "the tables of the view `{name}` have gained columns, so it takes the first; {REDEFINE}"
            ));
            outputs.truncate(declared.len());
        }
        Ok(Relation { plan, outputs })
    }

    /// What the query gives if one of its tables loses as many of its last columns as could make up `surplus`.
    fn without_last_columns(&mut self, surplus: usize, sources: &Sources, view: &View) -> Vec<Relation> {
        let mut guesses = vec![];
        for (name, source) in sources.to_keep() {
            // Partition columns stay last, and have no ids.
            let stored = if source.column_ids.is_empty() { source.columns.len() } else { source.column_ids.len() };
            for added in (1..stored).filter(|&added| surplus.is_multiple_of(added)) {
                let (mut earlier, mut source) = (view.clone(), source.clone());
                source.columns.drain(stored - added..stored);
                source.column_ids.truncate(stored - added);
                earlier.sources.insert(name.clone(), source);
                guesses.extend(self.expand(&earlier).map(|(relation, _)| relation));
            }
        }
        guesses
    }

    fn has_types_of(&self, outputs: &[Output], table: &Table) -> bool {
        let fits = |(output, column): (&Output, &mr_core::Field)| {
            super::sources::is_same_kind(&column.data_type, &self.columns[output.id].data_type)
        };
        outputs.len() == table.columns.len() && outputs.iter().zip(&table.columns).all(fits)
    }
}
