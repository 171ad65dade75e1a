//! CONCATENATE: rewriting a partition's files as fewer, larger ones, where that keeps every value in them.

use std::sync::Arc;

use mr_core::{Error, Result};
use mr_planner::bind;
use mr_planner::catalog::FileGroup;
use mr_syntax::ast::{PartitionSpec, Span};

use super::{At, Ddl, invalid};
use mr_warehouse::partition_name;
use mr_warehouse::records::{TableRecord, fields};

const WAY_OUT: &str = "to keep only what the table shows, rewrite it with INSERT OVERWRITE";

impl Ddl<'_> {
    pub(super) fn concatenate(&mut self, table: &TableRecord, spec: &PartitionSpec, span: Span) -> Result<()> {
        if table.is_partitioned() && spec.is_empty() {
            return Err(invalid("CONCATENATE works on one partition at a time", span).with_help("add PARTITION (…)"));
        }
        let (name, store) = self.sole_store(table, spec)?;
        let (columns, partition) = (fields(&store.columns), self.warehouse.read_store(table, &store, &[].into())?);
        let count = partition.files().count();
        let obstacle = if !store.format.is_columnar() {
            // Reading text drops what does not parse.
            Some("CONCATENATE is for ORC and Parquet files")
        } else if columns != fields(&table.store.columns) || store.format.name != table.store.format.name {
            Some("the partition's columns or format are no longer the table's")
        } else if count != self.warehouse.data_files(&store.location)?.len() {
            Some("CONCATENATE would drop the files in subfolders, which the settings leave unread")
        } else {
            None
        };
        if let Some(obstacle) = obstacle {
            return Err(invalid(obstacle, span).with_help(WAY_OUT));
        }
        if count > 1 {
            let checked = partition.groups.iter().try_for_each(|group| self.check_nothing_is_hidden(group));
            checked.map_err(|error| error.context("CONCATENATE would lose values").with_help(WAY_OUT)).at(span)?;
            let values = partition_name::values(&table.partition_columns, &name).collect();
            let rows = self.query_files(table, columns, partition, "*")?;
            let insert = bind::into_table(rows, Arc::new(table.to_table()), values, true)?;
            self.context.execute(insert, &mut self.transaction)?;
        }
        Ok(())
    }

    fn check_nothing_is_hidden(&self, FileGroup { layout, files }: &FileGroup) -> Result<()> {
        if let Some(dropped) = (0..layout.columns.len()).find(|at| !layout.positions.contains(&Some(*at))) {
            return Err(Error::invalid(format!(
                "{} holds the dropped column `{}`",
                files[0].path, layout.columns[dropped].name
            )));
        }
        let storage = self.warehouse.storage();
        files.iter().try_for_each(|file| {
            mr_formats::check_lossless(
                storage,
                &file.path,
                &layout.format,
                &layout.columns,
                &layout.aliases,
                &self.settings,
            )
        })
    }
}
