//! SHOW, in Hive's layout.

use std::collections::HashSet;

use itertools::Itertools;
use mr_core::Result;
use mr_core::settings::{DECLARATIONS, DECODE_PARTITION_NAMES};
use mr_syntax::ast::{Ident, PartitionSpec, Show, Span, TableName, Text};

use super::analyze::total_bytes;
use super::describe::all_properties;
use super::line::CELL_WIDTH;
use super::pattern::Pattern;
use super::{Ddl, Line, invalid, quote, show_create};
use mr_warehouse::records::{Column, TableKey, TableRecord};
use mr_warehouse::{partition_name, paths};

impl Ddl<'_> {
    pub(super) fn show(&mut self, show: &Show) -> Result<()> {
        let names = |tables: Vec<TableKey>| tables.into_iter().map(|table| table.name.into()).collect();
        self.lines = match show {
            Show::Databases { pattern } => {
                let pattern = Pattern::names(pattern.as_deref())?;
                self.warehouse
                    .database_names()?
                    .into_iter()
                    .filter(|name| pattern.matches(name))
                    .map(Line::from)
                    .collect()
            }
            Show::Tables { database, pattern } => names(self.tables_like(database.as_ref(), pattern.as_deref())?),
            Show::Views { database, pattern } => {
                let mut tables = self.tables_like(database.as_ref(), pattern.as_deref())?;
                let views =
                    self.warehouse.view_names(database.as_ref().map_or(&self.environment.database, |it| &it.name))?;
                let views = HashSet::<_>::from_iter(views);
                tables.retain(|table| !table.temporary && views.contains(&table.name));
                names(tables)
            }
            Show::Columns { table, pattern } => self.show_columns(table, pattern.as_deref())?,
            Show::Functions { pattern, like } => return self.show_functions(pattern.as_deref(), *like),
            Show::Partitions { table: name, partition } => match self.table(name)? {
                table if table.is_partitioned() => self.show_partitions(&table, partition)?,
                _ => return Err(invalid(format!("`{name}` is not partitioned"), name.span)),
            },
            Show::CreateDatabase(name) => {
                let mut database = self.database(&name.name, name.span)?;
                self.mask_secrets([&mut database.properties]);
                lines(&show_create::database(&database))
            }
            Show::CreateTable(name) => {
                let written = name.database.iter().chain([&name.table]).map(|part| quote::name(&part.name)).join(".");
                let mut table = self.table(name)?;
                self.restate_view(&mut table);
                self.mask_secrets([&mut table.properties, &mut table.store.format.properties]);
                lines(&show_create::table(&table, &written))
            }
            Show::TableExtended { database, pattern, partition } => {
                let tables = self.tables_like(database.as_ref(), Some(pattern))?;
                tables
                    .iter()
                    .filter_map(|key| self.warehouse.record_of(key).transpose())
                    .map(|table| self.table_status(&table?, partition))
                    .flatten_ok()
                    .map_ok(Line::from)
                    .try_collect()?
            }
            Show::TableProperties { table, key } => self.show_properties(table, key.as_deref())?,
            Show::Conf(name) => vec![show_setting(name)?],
        };
        Ok(())
    }

    /// A temporary table hides a permanent one.
    fn tables_like(&self, database: Option<&Ident>, pattern: Option<&str>) -> Result<Vec<TableKey>> {
        let (database, span) =
            database.map_or((&self.environment.database, Span::default()), |name| (&name.name, name.span));
        self.database(database, span)?;
        let pattern = Pattern::names(pattern)?;
        let keys = self.warehouse.table_keys(database)?.into_iter().filter(|key| pattern.matches(&key.name));
        Ok(keys
            .coalesce(|first, second| if first.name == second.name { Ok(second) } else { Err((first, second)) })
            .collect())
    }

    fn show_partitions(&self, table: &TableRecord, spec: &PartitionSpec) -> Result<Vec<Line>> {
        let mut names = self.matching_names(table, spec)?;
        if self.settings.get(&DECODE_PARTITION_NAMES) {
            names.iter_mut().for_each(|name| *name = String::from_utf8_lossy(&partition_name::unescape(name)).into());
        }
        Ok(names.into_iter().map(Line::from).collect())
    }

    fn show_columns(&self, name: &TableName, pattern: Option<&str>) -> Result<Vec<Line>> {
        let (table, filter) = (self.table(name)?, Pattern::names(pattern)?);
        let columns = table.store.columns.iter().chain(&table.partition_columns);
        let mut names = columns.map(|column| &column.name).filter(|name| filter.matches(name)).collect_vec();
        if pattern.is_some() {
            names.sort();
        }
        Ok(names.into_iter().map(|name| Line::padded([name], [CELL_WIDTH])).collect())
    }

    fn show_properties(&self, name: &TableName, key: Option<&str>) -> Result<Vec<Line>> {
        let table = self.table(name)?;
        let mut properties = all_properties(&self.warehouse, &table, None)?;
        self.mask_secrets([&mut properties]);
        Ok(match key {
            Some(key) => {
                vec![
                    properties
                        .get(key)
                        .cloned()
                        .unwrap_or_else(|| format!("Table {} does not have property: {key}", table.key))
                        .into(),
                ]
            }
            None => properties.iter().map(|(name, value)| Line::new([name, value])).collect(),
        })
    }

    /// One table of SHOW TABLE EXTENDED.
    fn table_status(&self, table: &TableRecord, spec: &PartitionSpec) -> Result<Vec<String>> {
        let structure = |name: &str, columns: &[Column]| match columns {
            [] => String::new(),
            _ => format!(
                "struct {name} {{ {}}}",
                columns.iter().map(|column| format!("{} {}", column.data_type, column.name)).join(", ")
            ),
        };
        let (_, store) = self.store(table, spec)?;
        let mut lines = vec![format!("tableName:{}", table.key.name), format!("owner:{}", table.owner)];
        if table.view.is_none() {
            lines.push(format!("location:{}", paths::to_url(&store.location)));
            lines.extend([
                format!("inputformat:{}", store.format.input),
                format!("outputformat:{}", store.format.output),
            ]);
        }
        lines.push(format!("columns:{}", structure("columns", &table.store.columns)));
        lines.push(format!("partitioned:{}", table.is_partitioned()));
        lines.push(format!("partitionColumns:{}", structure("partition_columns", &table.partition_columns)));
        if table.view.is_none() {
            self.warehouse.lock_for_reading(&table.key)?;
            let stores = self.stores(table, spec)?;
            let files: Vec<_> = stores
                .iter()
                .map(|(_, store)| self.warehouse.data_files(&store.location))
                .flatten_ok()
                .try_collect()?;
            let sizes = || files.iter().map(|file| file.bytes);
            lines.extend([
                format!("totalNumberFiles:{}", files.len()),
                format!("totalFileSize:{}", total_bytes(&files)),
                format!("maxFileSize:{}", sizes().max().unwrap_or(0)),
                format!("minFileSize:{}", sizes().min().unwrap_or(0)),
                format!("lastUpdateTime:{}", files.iter().map(|file| file.modified / 1_000_000).max().unwrap_or(0)),
            ]);
            // A database may hold more tables than a process can keep locked.
            self.warehouse.end_statement();
        }
        lines.push(String::new());
        Ok(lines)
    }
}

/// The default, the values taken and the description.
fn show_setting(name: &Text) -> Result<Line> {
    match DECLARATIONS
        .iter()
        .find(|declared| declared.name == name.value || declared.aliases.contains(&name.value.as_str()))
    {
        Some(declared) => Ok(Line::new([declared.default, declared.expected, declared.description.trim()])),
        None => Err(invalid(format!("`{}` is not a setting that skep obeys", name.value), name.span)
            .suggest(&name.value, DECLARATIONS.iter().map(|declared| declared.name))),
    }
}

fn lines(text: &str) -> Vec<Line> {
    text.split('\n').map(|line| Line::new([line])).collect()
}
