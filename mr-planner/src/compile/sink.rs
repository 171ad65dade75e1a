//! The end of a plan: rows for the user, or files for a table or folder.

use itertools::Itertools;
use mr_core::job::{FileOutput, Output, Partitioning};
use mr_core::settings::{COMPRESS_OUTPUT, OUTPUT_CODEC};
use mr_core::{Field, Result};

use super::Compiler;
use super::buckets::bucket_of;
use super::fragment::Fragment;
use super::jobs::Ending;
use super::order::{keep_top_rows, limit_each_task};
use super::read_back::as_read_back;
use crate::catalog::{Bucketing, Table};
use crate::chain::Delivery;
use crate::plan::{ColumnId, Destination, Node, Plan, Sink};

impl Compiler<'_> {
    pub(super) fn sink(&mut self, number: usize, sink: &Sink) -> Result<Delivery> {
        let mut written = sink.columns.clone();
        let (mut fragment, mut format, columns, partition_columns, target) = match &sink.destination {
            Destination::Rows { .. } => return self.rows(sink),
            Destination::Directory { path, format } => {
                let field = |(at, &id): (usize, _)| Field::new(format!("_col{at}"), self.columns[id].data_type.clone());
                let columns = sink.columns.iter().enumerate().map(field).collect();
                (self.fragment(&sink.plan)?, format.clone().with("skep.export", "true"), columns, vec![], path.clone())
            }
            Destination::Table { table, static_values, .. } => {
                let mut fragment = self.fragment(&sink.plan)?;
                self.as_read_back(&mut fragment, &mut written, table)?;
                if let Some(bucketing) = &table.bucketing {
                    fragment = self.bucket(fragment, &written, bucketing)?;
                }
                let dynamic = table.partition_columns[static_values.len()..].to_vec();
                (fragment, table.format.clone(), table.columns.clone(), dynamic, table.full_name())
            }
        };
        fragment.select(&written, &self.columns);
        if self.settings.get(&COMPRESS_OUTPUT) {
            format = format.with("skep.compression.codec", &self.settings.get(&OUTPUT_CODEC));
        }
        let mut line = format!("write {target}");
        if !partition_columns.is_empty() {
            line += &format!(", partitioned by {}", partition_columns.iter().map(|field| &field.name).join(", "));
        }
        let output = Output::Files(FileOutput {
            folder: self.options.staging.get(number).cloned().flatten().unwrap_or_default(),
            format,
            columns,
            partition_columns,
            durable: matches!(sink.destination, Destination::Table { .. }),
            keep_empty: false,
        });
        let (job, output) = self.close(fragment, Ending { output, line, enough_map_rows: None })?;
        Ok(Delivery::Files { job, output })
    }

    /// Replaces those of the `written` columns that the table's files may not give back as they are.
    fn as_read_back(&mut self, fragment: &mut Fragment, written: &mut [ColumnId], table: &Table) -> Result<()> {
        let mut exprs = written.iter().map(|&id| self.columns.expr(id)).collect_vec();
        for ((id, expr), position) in written.iter_mut().zip(&mut exprs).zip(0..table.columns.len()) {
            *expr = as_read_back(expr.clone(), position, table)?;
            *id = expr.as_column().unwrap_or_else(|| self.columns.add_like(*id));
        }
        let (ids, exprs): (Vec<_>, Vec<_>) = written.iter().copied().zip(exprs).unique_by(|(id, _)| *id).unzip();
        fragment.project(fragment.place_all(&exprs), None, &self.columns);
        fragment.columns = ids;
        Ok(())
    }

    /// Reducer `n` writes bucket `n`.
    fn bucket(&mut self, mut fragment: Fragment, columns: &[ColumnId], bucketing: &Bucketing) -> Result<Fragment> {
        let keys = bucketing.columns.iter().map(|&position| self.columns.expr(columns[position])).collect_vec();
        let how = format!("into {} buckets by {}", bucketing.count, self.show_all(&keys));
        let bucket = self.compute(&mut fragment, &[bucket_of(bucketing.version, bucketing.count, keys)?]);
        let partitioning = Partitioning::Column(fragment.positions(&bucket)[0]);
        let order = bucketing.sorted_by.iter().map(|key| (columns[key.column], key.order)).collect_vec();
        let mut fragment = self.shuffle(fragment, partitioning, how, &order)?;
        fragment.shuffle_mut().into_iter().for_each(|shuffle| shuffle.reducers = Some(bucketing.count as usize));
        fragment.purposes.push("bucketing");
        Ok(fragment)
    }

    /// A final LIMIT takes no job of its own: each task stops early, and whoever fetches the rows takes enough.
    fn rows(&mut self, sink: &Sink) -> Result<Delivery> {
        let (mut plan, mut projections) = (&sink.plan, vec![]);
        while let Node::Project(items) = &plan.node {
            projections.push(items);
            plan = &plan.inputs[0];
        }
        let (mut fragment, offset, limit, wanted) = match plan {
            Plan { node: Node::Limit { offset, rows }, inputs } => {
                let (mut fragment, wanted) = (self.fragment(&inputs[0])?, offset.saturating_add(*rows));
                keep_top_rows(&mut fragment, wanted);
                limit_each_task(&mut fragment, wanted);
                projections.into_iter().rev().for_each(|items| self.project(&mut fragment, items.clone()));
                (fragment, *offset, *rows, Some(wanted))
            }
            _ => (self.fragment(&sink.plan)?, 0, u64::MAX, None),
        };
        fragment.select(&sink.columns, &self.columns);
        let dataset = self.new_dataset();
        let enough_map_rows = wanted.filter(|_| fragment.reduce.is_none());
        self.close(fragment, Ending { enough_map_rows, ..Ending::dataset(dataset, "return the rows".into()) })?;
        Ok(Delivery::Rows { dataset, offset, limit })
    }
}
