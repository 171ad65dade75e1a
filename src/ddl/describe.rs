//! DESCRIBE, in Hive's layout: three cells to a line, padded and parted by tabs. Scripts cut these lines apart.

use itertools::Itertools;
use mr_core::settings::{PARTITION_COLUMNS_APART, Secrets};
use mr_core::{DataType, Result};
use mr_java::calendar;
use mr_syntax::ast::{Describe, Detail, Ident, PartitionSpec, TableName};

use super::analyze::{FIGURES, current_statistics, total_bytes};
use super::line::CELL_WIDTH;
use super::{Ddl, Line, columns, invalid};
use mr_warehouse::records::{Column, Properties, Store, TableRecord};
use mr_warehouse::{Warehouse, partition_name, paths};

/// A table's properties, or one of its partition's, with the figures that Hive keeps among them.
pub(super) fn all_properties(
    warehouse: &Warehouse,
    table: &TableRecord,
    partition: Option<&Store>,
) -> Result<Properties> {
    let mut properties = if partition.is_some() { Properties::new() } else { table.properties.clone() };
    let mut set = |name: &str, value: &dyn ToString| properties.insert(name.into(), value.to_string());
    if table.external && partition.is_none() {
        set("EXTERNAL", &"TRUE");
    }
    if partition.is_none() && table.is_partitioned() {
        set("numPartitions", &warehouse.partition_names(&table.key)?.len());
    } else if table.view.is_none() {
        warehouse.lock_for_reading(&table.key)?;
        let store = partition.unwrap_or(&table.store);
        // A definition can be shown even when its files cannot be reached.
        if let Ok(files) = warehouse.data_files(&store.location) {
            set("numFiles", &files.len());
            set("totalSize", &total_bytes(&files));
            if let Some(rows) = current_statistics(store, &files).and_then(|statistics| statistics.rows) {
                set("numRows", &rows);
            }
        }
    }
    Ok(properties)
}

impl Ddl<'_> {
    pub(super) fn describe(&mut self, describe: &Describe) -> Result<()> {
        match describe {
            Describe::Database { name, extended } => {
                let mut database = self.database(&name.name, name.span)?;
                self.mask_secrets([&mut database.properties]);
                let properties = if *extended && !database.properties.is_empty() {
                    braced(&database.properties)
                } else {
                    String::new()
                };
                let (comment, location) = (database.comment.unwrap_or_default(), paths::to_url(&database.location));
                self.lines.push(Line::new([
                    database.name,
                    comment,
                    location,
                    database.owner,
                    database.owner_kind,
                    properties,
                ]));
                Ok(())
            }
            Describe::Function { name, extended } => {
                self.describe_function(name, *extended);
                Ok(())
            }
            Describe::Table { table, partition, column, detail } => {
                self.describe_table(table, partition, column, *detail)
            }
        }
    }

    /// Makes properties fit to be shown.
    pub(super) fn mask_secrets<const N: usize>(&self, properties: [&mut Properties; N]) {
        let secrets = Secrets::of(&self.settings);
        properties.into_iter().flatten().for_each(|(name, value)| *value = secrets.shown(name, value));
    }

    fn describe_table(&mut self, name: &TableName, spec: &PartitionSpec, path: &[Ident], detail: Detail) -> Result<()> {
        let mut table = self.table(name)?;
        let (partition, mut store) = self.store(&table, spec)?;
        self.mask_secrets([&mut table.properties, &mut store.format.properties]);
        if !path.is_empty() {
            return self.describe_column(&table, &store, path, detail);
        }
        if detail == Detail::Formatted {
            self.column_heading();
            self.column_rows(&store.columns);
        } else {
            self.column_rows(store.columns.iter().chain(&table.partition_columns));
        }
        if table.is_partitioned() && (detail == Detail::Formatted || self.settings.get(&PARTITION_COLUMNS_APART)) {
            self.section("# Partition Information");
            self.column_heading();
            self.column_rows(&table.partition_columns);
        }
        if detail == Detail::Plain {
            return Ok(());
        }
        let is_partition = !partition.is_empty();
        let properties = all_properties(&self.warehouse, &table, is_partition.then_some(&store))?;
        let title = format!("Detailed {} Information", if is_partition { "Partition" } else { "Table" });
        if detail == Detail::Extended {
            self.title("");
            self.lines.push(Line::new([&title, &summary(&table, &partition, &store, &properties), ""]));
            return Ok(());
        }
        self.section(&format!("# {title}"));
        self.details(&table, &partition, &store);
        self.parameters(if is_partition { "Partition Parameters:" } else { "Table Parameters:" }, &properties);
        self.storage_information(&table, &store);
        if let Some(view) = &table.view {
            self.section("# View Information");
            self.fact("View Original Text:", &view.text);
        }
        if !table.constraints.is_empty() && !is_partition {
            self.section("# Constraints");
            for constraint in &table.constraints {
                let state = if constraint.enabled { "enforced" } else { "not enforced" };
                let what =
                    format!("{} ({}) {}", constraint.kind.keyword(), constraint.columns.join(", "), constraint.text);
                self.row([&constraint.name, what.trim_end(), state]);
            }
        }
        Ok(())
    }

    fn details(&mut self, table: &TableRecord, partition: &str, store: &Store) {
        if partition.is_empty() {
            self.fact("Database:", &table.key.database);
            self.fact("OwnerType:", "USER");
            self.fact("Owner:", &table.owner);
        } else {
            self.fact("Partition Value:", &partition_values(partition));
            self.fact("Database:", &table.key.database);
            self.fact("Table:", &table.key.name);
        }
        self.fact("CreateTime:", &java_date(store.created));
        self.fact("LastAccessTime:", "UNKNOWN");
        if partition.is_empty() {
            self.fact("Retention:", "0");
        }
        if table.view.is_none() {
            self.fact("Location:", &paths::to_url(&store.location));
        }
        if partition.is_empty() {
            self.fact("Table Type:", table_type(table));
        }
    }

    fn storage_information(&mut self, table: &TableRecord, store: &Store) {
        self.section("# Storage Information");
        let format = &store.format;
        for (name, class) in
            [("SerDe Library:", &format.serde), ("InputFormat:", &format.input), ("OutputFormat:", &format.output)]
        {
            self.fact(name, if class.is_empty() { "null" } else { class });
        }
        let (count, bucket_columns, sort_columns) = bucketing(store);
        self.fact("Compressed:", "No");
        self.fact("Num Buckets:", &count);
        self.fact("Bucket Columns:", &bucket_columns);
        self.fact("Sort Columns:", &sort_columns);
        if let Some(skew) = &table.skew {
            self.fact("Skewed Columns:", &bracketed(&skew.columns));
            self.fact("Skewed Values:", &bracketed(skew.values.iter().map(bracketed)));
        }
        self.parameters("Storage Desc Params:", &format.properties);
    }

    /// A column, or what lies at a path into it. A struct shows its fields.
    fn describe_column(&mut self, table: &TableRecord, store: &Store, path: &[Ident], detail: Detail) -> Result<()> {
        let all: Vec<_> = store.columns.iter().chain(&table.partition_columns).collect();
        let mut column = all[columns::position(all.iter().copied(), &path[0])?].clone();
        for step in &path[1..] {
            let inner = match (&column.data_type, step.name.as_str()) {
                (DataType::Array(inner), "$elem$")
                | (DataType::Map(inner, _), "$key$")
                | (DataType::Map(_, inner), "$value$") => Some(&**inner),
                (DataType::Struct(fields), name) => {
                    fields.iter().find(|field| field.name.to_lowercase() == name).map(|field| &field.data_type)
                }
                _ => None,
            };
            let data_type =
                inner.cloned().ok_or_else(|| invalid(format!("{} has no `{step}`", column.data_type), step.span))?;
            column = Column { name: step.name.clone(), data_type, comment: None };
        }
        let comment = column.comment.as_deref().unwrap_or("from deserializer");
        match &column.data_type {
            _ if detail == Detail::Formatted => {
                let files = self.warehouse.data_files(&store.location).unwrap_or_default();
                let figures =
                    current_statistics(store, &files).and_then(|statistics| statistics.columns.get(&column.name));
                self.fact("col_name", &column.name);
                self.fact("data_type", &column.data_type.to_string());
                for (figure, _) in FIGURES {
                    self.fact(figure, figures.and_then(|figures| figures.get(figure)).map_or("", String::as_str));
                }
                self.fact("comment", comment);
            }
            DataType::Struct(fields) => {
                fields
                    .iter()
                    .for_each(|field| self.row([&field.name, &field.data_type.to_string(), "from deserializer"]));
            }
            other => self.row([&column.name, &other.to_string(), comment]),
        }
        Ok(())
    }

    fn row(&mut self, cells: [&str; 3]) {
        self.lines.push(Line::padded(cells, [CELL_WIDTH; 3]));
    }

    fn column_heading(&mut self) {
        self.lines.push(Line::padded(["# col_name", "data_type", "comment"], [CELL_WIDTH + 2, CELL_WIDTH, CELL_WIDTH]));
    }

    fn column_rows<'c>(&mut self, columns: impl IntoIterator<Item = &'c Column>) {
        for column in columns {
            self.row([&column.name, &column.data_type.to_string(), column.comment.as_deref().unwrap_or_default()]);
        }
    }

    fn section(&mut self, title: &str) {
        self.title("");
        self.title(title);
    }

    fn title(&mut self, title: &str) {
        self.lines.push(Line::padded([title, "", ""], [0, 1, 1]));
    }

    fn fact(&mut self, name: &str, value: &str) {
        self.lines.push(Line::padded([name, value, ""], [CELL_WIDTH, CELL_WIDTH, 1]));
    }

    fn parameters(&mut self, title: &str, properties: &Properties) {
        if !properties.is_empty() {
            self.title(title);
        }
        for (name, value) in properties {
            self.lines.push(Line::padded(["", name, &visible(value)], [0, CELL_WIDTH, CELL_WIDTH]));
        }
    }
}

/// DESCRIBE EXTENDED's one line, with the names that Hive's has.
fn summary(table: &TableRecord, partition: &str, store: &Store, properties: &Properties) -> String {
    let schemas = |columns: &[Column]| {
        bracketed(columns.iter().map(|Column { name, data_type, comment }| {
            format!(
                "FieldSchema(name:{name}, type:{data_type}, comment:{})",
                visible(comment.as_deref().unwrap_or("null"))
            )
        }))
    };
    let (format, (count, bucket_columns, sort_columns)) = (&store.format, bucketing(store));
    let storage = format!(
        "sd:StorageDescriptor(cols:{}, location:{}, inputFormat:{}, outputFormat:{}, numBuckets:{count}, \
         serdeInfo:SerDeInfo(serializationLib:{}, parameters:{}), bucketCols:{bucket_columns}, sortCols:{sort_columns})",
        schemas(&store.columns),
        if table.view.is_some() { "null".into() } else { paths::to_url(&store.location) },
        format.input,
        format.output,
        format.serde,
        braced(&format.properties),
    );
    let (name, database, created, parameters) =
        (&table.key.name, &table.key.database, store.created, braced(properties));
    if !partition.is_empty() {
        let values = partition_values(partition);
        return format!(
            "Partition(values:{values}, dbName:{database}, tableName:{name}, createTime:{created}, {storage}, parameters:{parameters})"
        );
    }
    format!(
        "Table(tableName:{name}, dbName:{database}, owner:{}, createTime:{created}, {storage}, partitionKeys:{}, \
         parameters:{parameters}, viewOriginalText:{}, tableType:{})",
        table.owner,
        schemas(&table.partition_columns),
        table.view.as_ref().map_or("null".into(), |view| visible(&view.text)),
        table_type(table),
    )
}

fn table_type(table: &TableRecord) -> &'static str {
    match (&table.view, table.external) {
        (Some(_), _) => "VIRTUAL_VIEW",
        (None, true) => "EXTERNAL_TABLE",
        (None, false) => "MANAGED_TABLE",
    }
}

/// The number of buckets, their columns and their order.
fn bucketing(store: &Store) -> (String, String, String) {
    let Some(buckets) = &store.buckets else { return ("-1".into(), "[]".into(), "[]".into()) };
    let order =
        buckets.sorted_by.iter().map(|key| format!("Order(col:{}, order:{})", key.name, u8::from(!key.descending)));
    (buckets.count.to_string(), bracketed(&buckets.columns), bracketed(order))
}

fn partition_values(name: &str) -> String {
    bracketed(partition_name::texts(name).map(|text| String::from_utf8_lossy(&text).into_owned()))
}

fn bracketed(items: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    format!("[{}]", items.into_iter().join(", "))
}

fn braced(properties: &Properties) -> String {
    format!("{{{}}}", properties.iter().map(|(name, value)| format!("{name}={}", visible(value))).join(", "))
}

/// Delimiters are control characters, which would break the layout or not show.
fn visible(text: &str) -> String {
    let show = |character: char| match character {
        '\t' => "\\t".into(),
        '\n' => "\\n".into(),
        _ if character.is_ascii_control() => format!("\\u{:04X}", u32::from(character)),
        _ => character.to_string(),
    };
    text.chars().map(show).collect()
}

/// As in `Fri Oct 11 09:30:00 UTC 2013`.
fn java_date(seconds: u64) -> String {
    const WEEKDAYS: [&str; 7] = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"];
    const MONTHS: [&str; 12] = ["Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec"];
    let (days, clock) = (seconds as i64 / calendar::SECONDS_PER_DAY, seconds as i64 % calendar::SECONDS_PER_DAY);
    let (year, month, day) = calendar::civil_from_days(days);
    let (weekday, month) = (WEEKDAYS[calendar::iso_weekday(days) as usize - 1], MONTHS[month as usize - 1]);
    format!("{weekday} {month} {day:02} {:02}:{:02}:{:02} UTC {year}", clock / 3600, clock / 60 % 60, clock % 60)
}
