//! The end of a plan: rows for the user, or files for a table or folder.

use itertools::Itertools;
use mr_core::job::FileOutput;
use mr_core::settings::{COMPRESS_OUTPUT, OUTPUT_CODEC};
use mr_core::{Field, Result};

use super::Lowering;
use super::order::limit_each_task;
use crate::catalog::{Bucketing, Table};
use crate::estimate::Estimated;
use crate::logical::{ColumnId, Destination, Node, Sink};
use crate::physical::buckets::bucket_of;
use crate::physical::operator::{Distribution, Exchange, Purpose};
use crate::physical::read_back::as_read_back;
use crate::physical::rules::top_rows;
use crate::physical::{Physical, Target};

impl Lowering<'_> {
    pub(super) fn sink(&mut self, sink: &Sink, plan: &Estimated, folder: Option<String>) -> Result<(Physical, Target)> {
        let mut written = sink.columns.clone();
        let (plan, mut format, columns, partition_columns, name) = match &sink.destination {
            Destination::Rows { .. } => {
                let (plan, target) = self.rows(plan)?;
                return Ok((self.finish(plan, &written)?, target));
            }
            Destination::Directory { path, format } => {
                let field = |(at, &id): (usize, _)| Field::new(format!("_col{at}"), self.columns[id].data_type.clone());
                let columns = sink.columns.iter().enumerate().map(field).collect();
                (self.plan(plan)?, format.clone().with("skep.export", "true"), columns, vec![], path.clone())
            }
            Destination::Table { table, static_values, .. } => {
                let mut plan = self.plan(plan)?;
                self.as_read_back(&mut plan, &mut written, table)?;
                if let Some(bucketing) = &table.bucketing {
                    self.bucket(&mut plan, &written, bucketing)?;
                }
                let dynamic = table.partition_columns[static_values.len()..].to_vec();
                (plan, table.format.clone(), table.columns.clone(), dynamic, table.full_name())
            }
        };
        let settings = self.context.settings;
        if settings.get(&COMPRESS_OUTPUT) {
            format = format.with("skep.compression.codec", &settings.get(&OUTPUT_CODEC));
        }
        let (folder, durable) = (folder.unwrap_or_default(), matches!(sink.destination, Destination::Table { .. }));
        let output = FileOutput { folder, format, columns, partition_columns, durable, keep_empty: false };
        Ok((self.finish(plan, &written)?, Target::Files { output, name }))
    }

    /// Replaces those of the `written` columns that the table's files may not give back as they are.
    fn as_read_back(&mut self, plan: &mut Physical, written: &mut [ColumnId], table: &Table) -> Result<()> {
        let mut changed = vec![];
        for (id, position) in written.iter_mut().zip(0..table.columns.len()) {
            let value = as_read_back(self.columns.expr(*id), position, table)?;
            if value.as_column().is_none() {
                *id = self.columns.add_like(*id);
                changed.push((*id, value));
            }
        }
        if !changed.is_empty() {
            self.extend(plan, changed);
            plan.is_plumbing = true;
        }
        Ok(())
    }

    /// Reducer `n` writes bucket `n`.
    fn bucket(&mut self, plan: &mut Physical, columns: &[ColumnId], bucketing: &Bucketing) -> Result<()> {
        let keys = bucketing.columns.iter().map(|&position| self.columns.expr(columns[position])).collect_vec();
        let column = self.compute(plan, &[bucket_of(bucketing.version, bucketing.count, keys.clone())?])[0];
        let order = bucketing.sorted_by.iter().map(|key| (columns[key.column], key.order)).collect();
        let exchange = Exchange::new(Distribution::Numbered { column, keys }, order, Purpose::Bucketing);
        plan.exchange(Exchange { reducers: Some(bucketing.count as usize), ..exchange });
        Ok(())
    }

    /// A final LIMIT takes no job of its own: each task stops early, and whoever fetches the rows takes enough.
    fn rows(&mut self, plan: &Estimated) -> Result<(Physical, Target)> {
        match plan.plan.node {
            Node::Project(_) => {
                let (mut lowered, target) = self.rows(&plan.inputs[0])?;
                self.add(&mut lowered, &plan.plan.node).map(|()| (lowered, target))
            }
            Node::Limit { offset, rows } => {
                let wanted = offset.saturating_add(rows);
                self.note_limit(&plan.plan.inputs[0], wanted);
                let mut lowered = self.plan(&plan.inputs[0])?;
                top_rows::apply(&mut lowered, wanted);
                limit_each_task(&mut lowered, wanted);
                Ok((lowered, Target::Rows { offset, limit: Some(rows) }))
            }
            _ => Ok((self.plan(plan)?, Target::Rows { offset: 0, limit: None })),
        }
    }
}
