//! INSERT: where the rows go.

use std::path::Path;
use std::sync::Arc;

use mr_core::{Error, Result, Settings, Value};
use mr_syntax::ast::{self, InsertTarget, QueryBody};

use super::partition::static_values;
use super::table_values::{check_count, stored, written_fields};
use super::{At, Binder, Relation, invalid};
use crate::catalog::Table;
use crate::logical::{Destination, Sink, Statement};

/// Sends the rows of a bound query to a table instead: its columns in order, and then the dynamic partition columns.
pub fn into_table(
    mut statement: Statement,
    table: Arc<Table>,
    static_values: Vec<Value>,
    overwrite: bool,
) -> Result<Statement> {
    let sink = statement.sinks.pop().ok_or_else(|| Error::internal("a query has no sink"))?;
    let fields = written_fields(&table, static_values.len());
    check_count(sink.columns.len(), &fields, &table)?;
    let values = sink.columns.iter().map(|&id| statement.columns.expr(id)).collect();
    let (plan, columns) = stored(sink.plan, values, &fields, &table, &Settings::default(), &mut statement.columns)?;
    let destination = Destination::Table { table, static_values, overwrite, if_not_exists: false };
    statement.sinks.push(Sink { plan, columns, destination });
    Ok(statement)
}

impl Binder<'_> {
    pub(super) fn insert(&mut self, insert: &ast::Insert) -> Result<Vec<Sink>> {
        if let Some(from) = &insert.shared_from {
            let hints = insert.branches.iter().flat_map(|branch| match &branch.query.body {
                QueryBody::Select(select) => select.hints.as_slice(),
                _ => &[],
            });
            self.shared_from = Some(self.bind_from(from, hints)?);
        }
        let mut sinks: Vec<Sink> = vec![];
        for branch in &insert.branches {
            let sink = self.branch(branch).at(branch.target_span)?;
            if sinks.iter().any(|earlier| overlap(&earlier.destination, &sink.destination)) {
                return Err(invalid(
                    "an earlier INSERT of this statement writes to the same place",
                    branch.target_span,
                )
                .with_help("join the two with UNION ALL, or make them separate statements"));
            }
            sinks.push(sink);
        }
        Ok(sinks)
    }

    fn branch(&mut self, branch: &ast::InsertBranch) -> Result<Sink> {
        match &branch.target {
            InsertTarget::Directory { path, local, row_format, file_format } => {
                let Relation { plan, outputs } = self.query(&branch.query)?;
                let columns: Vec<_> = outputs.iter().map(|output| output.id).collect();
                let fields: Vec<_> = columns.iter().map(|&id| self.columns[id].clone()).collect();
                let format = (self.context.resolve_format)(row_format.as_ref(), file_format.as_ref(), &fields)?;
                let path = (self.context.resolve_path)(&path.value, *local).at(path.span)?;
                Ok(Sink { plan, columns, destination: Destination::Directory { path, format } })
            }
            &InsertTarget::Table { ref name, ref partition, ref columns, overwrite, if_not_exists } => {
                let table = self.table(name)?;
                if table.view.is_some() {
                    return Err(invalid(format!("`{name}` is a view, which cannot be written to"), name.span));
                }
                let table = self.context.catalog.target_table(&table.database, &table.name)?.unwrap_or(table);
                let static_values = static_values(&table, partition, self.context.settings)?;
                if if_not_exists && static_values.len() < table.partition_columns.len() {
                    return Err(Error::invalid("IF NOT EXISTS needs a value for each partition column"));
                }
                let fields = written_fields(&table, static_values.len());
                let (plan, values) = self.table_values(&branch.query, columns, &fields, &table)?;
                let (plan, columns) = stored(plan, values, &fields, &table, self.context.settings, &mut self.columns)?;
                Ok(Sink {
                    plan,
                    columns,
                    destination: Destination::Table { table, static_values, overwrite, if_not_exists },
                })
            }
        }
    }
}

/// Whether two destinations are known to be one. Dynamic partitions are not known until the rows are.
fn overlap(a: &Destination, b: &Destination) -> bool {
    match (a, b) {
        (Destination::Directory { path: a, .. }, Destination::Directory { path: b, .. }) => {
            Path::new(a).starts_with(b) || Path::new(b).starts_with(a)
        }
        (
            Destination::Table { table: a, static_values: a_values, .. },
            Destination::Table { table: b, static_values: b_values, .. },
        ) => a.full_name() == b.full_name() && a_values == b_values && a_values.len() == a.partition_columns.len(),
        _ => false,
    }
}
