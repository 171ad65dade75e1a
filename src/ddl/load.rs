//! LOAD DATA.
//!
//! Files enter a table as they are: copied if LOCAL, and otherwise moved. Where their rows have to be sorted into
//! buckets or partitions, or converted, the statement becomes an INSERT that reads them.

use std::sync::Arc;

use itertools::Itertools;
use mr_core::report::Warning;
use mr_core::scan::FileFormat;
use mr_core::{Error, Field, Result, Value};
use mr_planner::catalog::{FileGroup, FileLayout, Partition, Table};
use mr_planner::{bind, logical};
use mr_storage::{Entry, file_name, glob};
use mr_syntax::ast::{Load, TableName};

use super::{At, Ddl, format, invalid, partition_spec, quote};
use mr_warehouse::records::{TableRecord, fields};
use mr_warehouse::{Mode, check_not_transactional, data_file, paths, without_links_to_others};

impl Ddl<'_> {
    pub(super) fn load(&mut self, load: &Load) -> Result<()> {
        let table = self.claim_data(&load.table, Mode::Shared)?;
        let values = self.spec_values(&table, &load.partition)?;
        let static_values: Vec<Value> = values.iter().map_while(Clone::clone).collect();
        let dynamic = &table.partition_columns[static_values.len()..];
        if values[static_values.len()..].iter().any(Option::is_some) {
            let span = partition_spec::span(&load.partition).unwrap_or(load.table.span);
            return Err(invalid(format!("the partition column `{}` needs a value", dynamic[0].name), span));
        }
        let files = self.files_to_load(load).at(load.path.span)?;
        let columns = [fields(&table.store.columns), fields(dynamic)].concat();
        let mut format = table.file_format(&table.store);
        if let Some((input, serde)) = &load.input_format {
            format.name =
                format::resolve(None, Some(&serde.value), Some(&input.value)).at(input.span.to(serde.span))?.name;
        }
        self.inspect(&load.table, &files, &mr_formats::with_settings(&format, &self.settings), &columns)
            .at(load.path.span)?;

        if dynamic.is_empty() && table.store.buckets.is_none() && load.input_format.is_none() {
            return self
                .transaction
                .load(&table, &static_values, load.overwrite, &files, load.local)
                .at(load.table.span);
        }
        if let Some(first) = dynamic.first() {
            self.context.warn(format!(
                "with no value in a PARTITION clause, `{}` is read from the files, after the table's other columns",
                first.name
            ));
        }
        let layout = FileLayout::plain(columns.clone(), format).into();
        let group = FileGroup { layout, files: files.iter().map(|file| data_file(file.clone(), [].into())).collect() };
        let rows = self.query_files(&table, columns, Partition { groups: vec![group] }, "*")?;
        self.transaction.keep_as_private_as(&files)?;
        let insert = bind::into_table(rows, Arc::new(table.to_table()), static_values.clone(), load.overwrite)?;
        self.context.execute(insert, &mut self.transaction)?;
        if load.local { Ok(()) } else { self.transaction.keep_originals(&table, &static_values, &files) }
    }

    fn files_to_load(&mut self, load: &Load) -> Result<Vec<Entry>> {
        let resolve = if load.local { paths::resolve_local } else { paths::resolve };
        let path = resolve(&load.path.value, &self.settings)?;
        self.warehouse.check_outside_catalog(&path)?;
        let matched = glob::expand(self.warehouse.storage(), &path)?;
        if matched.is_empty() {
            let neighbours = self.warehouse.storage().list(paths::parent(&path)).unwrap_or_default();
            return Err(Error::invalid(format!("no file matches {path}"))
                .suggest(file_name(&path), neighbours.iter().map(Entry::name)));
        }
        matched.iter().try_for_each(check_not_transactional)?;
        let files = matched.iter().map(|entry| self.warehouse.data_files(&entry.path)).flatten_ok().try_collect()?;
        let files = without_links_to_others(files);
        // As when a script runs again, after its first run has moved the files.
        if files.is_empty() && load.overwrite && !self.transaction.holds_empty_result(&matched[0].path)? {
            return Err(Error::invalid(format!("there is no file in {path}"))
                .with_help("to empty the table, use TRUNCATE TABLE"));
        }
        if !load.local {
            matched.iter().try_for_each(|entry| self.warehouse.check_removable(&entry.path))?;
            // `dir/*` names no more than `dir` does, and an empty variable easily makes that the wrong folder.
            for emptied in glob::emptied_folders(&path) {
                let folders = glob::expand(self.warehouse.storage(), &emptied)?;
                folders.iter().try_for_each(|folder| self.warehouse.check_removable(&folder.path))?;
            }
            let mut named = path.as_str();
            while self.warehouse.storage().stat(named)?.is_none() && paths::parent(named) != named {
                named = paths::parent(named);
            }
            self.transaction.check_may_take(named, &files)?;
        }
        Ok(files)
    }

    /// Warns, once for each cause, of what would be read as NULLs.
    fn inspect(&mut self, table: &TableName, files: &[Entry], format: &FileFormat, columns: &[Field]) -> Result<()> {
        let mut warnings: Vec<Warning> = vec![];
        for file in files {
            for warning in mr_formats::inspect(self.warehouse.storage(), &file.path, format, columns)? {
                if warnings.iter().all(|known| known.cause != warning.cause) {
                    warnings.push(warning);
                }
            }
        }
        for Warning { message, fix, .. } in warnings {
            let fix = fix.replace("ALTER TABLE …", &format!("ALTER TABLE {table}"));
            self.context.warn(format!("{message}; {fix}"));
        }
        Ok(())
    }

    /// Binds `SELECT select_list` over files, which messages call the files of `table`.
    pub(super) fn query_files(
        &self,
        table: &TableRecord,
        columns: Vec<Field>,
        files: Partition,
        select_list: &str,
    ) -> Result<logical::Statement> {
        let name = format!("{} (files)", table.key.name);
        let query = format!("select {select_list} from {}.{}", quote::name(&table.key.database), quote::name(&name));
        let transient = Table { name, columns, partition_columns: vec![], bucketing: None, ..table.to_table() };
        self.warehouse.add_transient(transient, files);
        let query = mr_syntax::parse_query(&query).map_err(Error::internal)?;
        // The names in it are no patterns, and the limits of strict mode are for queries that users write.
        let settings = mr_core::Settings::default();
        self.with_binder(|binder| bind::bind_query(&bind::Context { settings: &settings, ..*binder }, &query))
            .map_err(Error::without_span)
    }
}
