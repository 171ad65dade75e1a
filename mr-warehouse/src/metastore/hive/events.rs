//! The events by which Hive tells the metastore's listeners that a table or partition has new files.

use itertools::Itertools;
use mr_core::Result;
use mr_thrift::{Struct, Value};

use super::operations::{Operation, values};
use crate::metastore::{Change, Pending};
use crate::paths::{self, parent};
use crate::steps::FileAction;

pub(super) fn of_inserts(changes: &[Change], pending: &Pending) -> Result<Vec<Operation>> {
    let arrivals = pending.steps.iter().filter_map(|step| match step {
        FileAction::Move { to, .. } => Some((parent(to), paths::to_url(to))),
        _ => None,
    });
    let (mut arrivals, mut events) = (arrivals.into_group_map(), vec![]);
    for change in changes {
        let (table, partition, store) = match change {
            Change::PutTable(table) => (&table.key, None, &table.store),
            Change::PutPartition(table, name, store) => (table, Some(values(name)?), &**store),
            _ => continue,
        };
        let Some(files) = arrivals.remove(paths::real(&store.location).as_str()) else { continue };
        let insert = Struct::new().with(1, pending.emptied.contains(&store.location)).with(2, Value::texts(files));
        let event = Struct::new().with(1, true).with(2, Struct::new().with(1, insert));
        let event = event.with(3, &table.database).with(4, &table.name).with_optional(5, partition);
        events.push(Operation::AnnounceInsert((table.database.clone(), table.name.clone()), event));
    }
    Ok(events)
}
