//! The map join: streamed rows look their keys up in a table of the whole buffered side.
//!
//! Each task sees only some streamed rows, so none can tell that a buffered row has no match. The buffered side is
//! therefore never one whose rows come out alone.

use std::sync::Arc;

use mr_core::task::{Flow, Task};
use mr_core::{Batch, Result};
use mr_expr::Environment;

use super::index::found;
use super::pairer::{Flags, Pairer};
use super::pairs::{Group, Rows};
use super::{Alone, JoinSpec, JoinTable};
use crate::key_table::{ABSENT, Lookup};
use crate::operator::{Next, Operator};

pub struct HashJoin {
    table: Arc<JoinTable>,
    prober: Prober,
}

impl HashJoin {
    pub fn new(spec: &JoinSpec, table: Arc<JoinTable>, environment: &Environment, task: &Task) -> Result<Self> {
        Ok(Self { table, prober: Prober::new(spec, environment, task)? })
    }
}

impl Operator for HashJoin {
    fn push(&mut self, batch: Batch, next: Next) -> Result<Flow> {
        self.prober.join(&self.table, batch, next)
    }
}

/// Joins streamed rows with a table's.
pub(super) struct Prober {
    pub pairer: Pairer,
    lookup: Lookup,
    groups: Vec<Group>,
}

impl Prober {
    pub fn new(spec: &JoinSpec, environment: &Environment, task: &Task) -> Result<Self> {
        Ok(Self { pairer: Pairer::new(spec, environment, task)?, lookup: Lookup::default(), groups: vec![] })
    }

    /// Emits no row alone, but flags those that match.
    pub fn join_part(&mut self, table: &JoinTable, batch: &Batch, flags: Flags, next: Next) -> Result<Flow> {
        self.find_groups(table, batch);
        self.pairer.join_parts([table.rows(), Rows(batch, None)], &self.groups, flags, next)
    }

    fn find_groups(&mut self, table: &JoinTable, batch: &Batch) {
        table.index().find(&batch.project(&self.pairer.spec.streamed.keys), &mut self.lookup);
        let group = |(&number, row)| Group { buffered: table.rows_of(number), streamed: row..row + 1 };
        self.groups.clear();
        self.groups.extend(self.lookup.numbers.iter().zip(0..).map(group));
        self.pairer.index = table.range_index();
    }

    /// For a table whose rows never come out alone.
    pub fn join(&mut self, table: &JoinTable, batch: Batch, next: Next) -> Result<Flow> {
        let spec = &self.pairer.spec;
        if spec.condition.is_some() || (spec.emits_pairs && !table.has_unique_keys()) {
            self.find_groups(table, &batch);
            return self.pairer.join([table.rows(), Rows(&batch, None)], &self.groups, next);
        }
        table.index().find(&batch.project(&spec.streamed.keys), &mut self.lookup);
        let numbers = &mut self.lookup.numbers;

        // No streamed row comes out twice, so they need only be filtered, and often not even that.
        let streamed = match (spec.emits_pairs, spec.streamed.alone) {
            (true, Alone::Unmatched) => batch,
            (false, Alone::Unmatched) => batch.filter(&!&found(numbers)),
            _ if !numbers.contains(&ABSENT) => batch,
            _ => {
                let found = found(numbers);
                *numbers = found.set_indices().map(|row| numbers[row]).collect();
                batch.filter(&found)
            }
        };
        next(self.pairer.beside(table.rows(), numbers, &streamed)?)
    }
}
