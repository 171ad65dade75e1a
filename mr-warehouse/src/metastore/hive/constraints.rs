//! Constraints, which the metastore keeps apart from their table, in one record for each column.

use itertools::Itertools;
use mr_core::{Error, Result};
use mr_thrift::{Struct, Value};

use super::connection::{Connection, Refusal};
use crate::records::{Constraint, ConstraintKind, TableKey};

/// The catalog that Hive 3 puts everything in.
const CATALOG: &str = "hive";

/// How one kind is asked for, and the numbers of its record's fields.
struct Layout {
    kind: ConstraintKind,
    get: &'static str,
    add: &'static str,
    /// The table and the column follow it. If it is not the first, the catalog is.
    database: i16,
    position: Option<i16>,
    text: Option<i16>,
    /// ENABLE, VALIDATE and RELY follow it.
    name: i16,
}

#[rustfmt::skip]
const LAYOUTS: [Layout; 5] = [
    Layout { kind: ConstraintKind::PrimaryKey, get: "get_primary_keys", add: "add_primary_key", database: 1, position: Some(4), text: None, name: 5 },
    Layout { kind: ConstraintKind::Unique, get: "get_unique_constraints", add: "add_unique_constraint", database: 2, position: Some(5), text: None, name: 6 },
    Layout { kind: ConstraintKind::NotNull, get: "get_not_null_constraints", add: "add_not_null_constraint", database: 2, position: None, text: None, name: 5 },
    Layout { kind: ConstraintKind::Default, get: "get_default_constraints", add: "add_default_constraint", database: 2, position: None, text: Some(5), name: 6 },
    Layout { kind: ConstraintKind::Check, get: "get_check_constraints", add: "add_check_constraint", database: 2, position: None, text: Some(5), name: 6 },
];

impl Layout {
    /// Both a request and a record start so.
    fn naming(&self, table: &TableKey) -> Struct {
        let start = Struct::new().with_optional(1, (self.database > 1).then_some(CATALOG));
        start.with(self.database, &table.database).with(self.database + 1, &table.name)
    }

    fn decode(&self, name: &str, mut records: Vec<&Struct>) -> Constraint {
        records.sort_by_key(|record| self.position.and_then(|field| record.integer(field)));
        Constraint {
            name: name.into(),
            kind: self.kind,
            columns: records.iter().filter_map(|record| record.text(self.database + 2)).map(String::from).collect(),
            text: self.text.and_then(|field| records[0].text(field)).unwrap_or_default().into(),
            enabled: records[0].is_true(self.name + 1),
        }
    }
}

/// All but foreign keys.
pub(super) fn of(server: &Connection, table: &TableKey) -> Result<Vec<Constraint>> {
    let mut constraints = vec![];
    for layout in &LAYOUTS {
        let reply = match server.attempt(layout.get, [layout.naming(table).into()])? {
            // Hive 2 has only the first kind.
            Err(Refusal::UnknownMethod) => break,
            other => other.map_err(|refusal| refusal.into_error(layout.get))?,
        };
        let records =
            reply.inner(0).structs(1).into_group_map_by(|record| record.text(layout.name).unwrap_or_default());
        let in_order = records.into_iter().sorted_by_key(|(name, _)| *name);
        constraints.extend(in_order.map(|(name, records)| layout.decode(name, records)));
    }
    Ok(constraints)
}

/// The method that adds a constraint, and its argument.
pub(super) fn addition(table: &TableKey, constraint: &Constraint) -> Result<(&'static str, Struct)> {
    let layout = LAYOUTS.iter().find(|layout| layout.kind == constraint.kind);
    let layout = layout.ok_or_else(|| Error::invalid("skep adds no FOREIGN KEY to a metastore's table"))?;
    // A name must be unique in all of the metastore, which makes one up where the user gave none.
    let name = Some(&constraint.name).filter(|_| !constraint.has_made_up_name());
    let record = |(position, column): (i32, &String)| {
        let mut record = layout.naming(table).with(layout.database + 2, column).with_optional(layout.name, name);
        record.0.extend(layout.position.map(|field| (field, position.into())));
        record.0.extend(layout.text.map(|field| (field, constraint.text.as_str().into())));
        record.with(layout.name + 1, constraint.enabled)
    };
    Ok((layout.add, Struct::new().with(1, Value::structs((1..).zip(&constraint.columns).map(record)))))
}
