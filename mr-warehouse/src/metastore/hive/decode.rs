//! From the metastore's records to skep's. A table that skep would not read as its owner does is refused here.

use itertools::Itertools;
use mr_core::{DataType, Error, Result, Settings};
use mr_thrift::{Struct, Value};

use super::schema::{column, database, order, parameter, partition, serde, skew, storage, table};
use super::type_name;
use crate::records::{
    Buckets, Column, Database, Format, Properties, Skew, SortColumn, Statistics, Store, TableKey, TableRecord, View,
    check_property, fields,
};
use crate::{partition_name, paths};

pub(super) fn database(record: &Struct) -> Database {
    let kind = record.integer(database::OWNER_TYPE).and_then(|number| usize::try_from(number - 1).ok());
    Database {
        name: text(record, database::NAME),
        location: location(record.text(database::LOCATION)),
        comment: record.text(database::DESCRIPTION).map(String::from),
        owner: text(record, database::OWNER),
        owner_kind: kind.and_then(|at| database::OWNER_TYPES.get(at).copied()).unwrap_or_default().into(),
        properties: record.text_map(database::PARAMETERS),
    }
}

pub(super) fn key(record: &Struct) -> TableKey {
    TableKey { database: text(record, table::DATABASE), name: text(record, table::NAME), temporary: false }
}

/// Empty for a view.
pub(super) fn table_location(record: &Struct) -> String {
    location(record.inner(table::STORAGE).text(storage::LOCATION))
}

pub(super) fn partition_location(record: &Struct) -> String {
    location(record.inner(partition::STORAGE).text(storage::LOCATION))
}

/// Without its constraints, which are records of their own.
pub(super) fn table(record: &Struct) -> Result<TableRecord> {
    any_table(record).map_err(|error| error.context(format_args!("cannot use {}", key(record))))
}

fn any_table(record: &Struct) -> Result<TableRecord> {
    let (kind, parameters) = (text(record, table::TYPE), record.text_map(table::PARAMETERS));
    check_kind(&kind, &parameters)?;
    let (key, descriptor) = (key(record), record.inner(table::STORAGE));
    let view = (kind == table::VIEW).then(|| View::of_text(text(record, table::EXPANDED_TEXT), key.database.clone()));
    let partition_columns = columns(record, table::PARTITION_KEYS)?;
    let created = record.integer(table::CREATED);
    let mut table = TableRecord {
        key,
        is_shared: true,
        external: kind == table::EXTERNAL,
        owner: text(record, table::OWNER),
        store: store(descriptor, created, &parameters, view.is_some())?,
        skew: skew(descriptor),
        view,
        has_plain_partition_names: partition_columns.iter().all(|column| column.data_type == DataType::String),
        partition_columns,
        properties: parameters.into_iter().filter(|(name, _)| !parameter::is_statistic(name)).collect(),
        ..TableRecord::default()
    };
    table.external |= table.take_property(parameter::EXTERNAL).is_some_and(|value| value.eq_ignore_ascii_case("true"));
    check_readable(&table, &table.store)?;
    Ok(table)
}

/// Other table formats and other engines' views pass for Hive's, but for a parameter.
fn check_kind(kind: &str, parameters: &Properties) -> Result<()> {
    let find = |name: &str| parameters.iter().find(|(known, _)| known.eq_ignore_ascii_case(name));
    let value = |name: &str| find(name).map_or(String::new(), |(_, value)| value.trim().to_lowercase());
    let (format, provider, handler) =
        (value("table_type"), value("spark.sql.sources.provider"), find("storage_handler"));
    let is_sparks =
        |name: &String| name.starts_with("view.query.out.") || name.starts_with("view.catalogAndNamespace.");
    let what = match kind {
        _ if ["iceberg", "delta", "hudi", "paimon"].contains(&format.as_str()) => {
            format!("has the table format {format}")
        }
        _ if !provider.is_empty() && provider != "hive" => format!("is a Spark data source table, using {provider}"),
        _ if let Some((_, class)) = handler => format!("has the storage handler {class}"),
        _ if value("transactional") == "true" => "is transactional".into(),
        table::VIEW if value("presto_view") == "true" => "is a view in Trino's SQL".into(),
        table::VIEW if parameters.keys().any(is_sparks) => "is a view in Spark's SQL".into(),
        table::MANAGED | table::EXTERNAL | table::VIEW => {
            // The metastore itself obeys this one.
            let mut others = parameters.iter().filter(|(name, _)| *name != "partition.retention.period");
            return others.try_for_each(|(name, value)| check_property(name, value));
        }
        _ => format!("is a {}", kind.to_lowercase().replace('_', " ")),
    };
    Err(Error::invalid(format!("it {what}")).with_help(
        "skep uses plain folders of files, and Hive's views; have another engine copy the rows to such a table",
    ))
}

fn check_readable(table: &TableRecord, store: &Store) -> Result<()> {
    if table.view.is_some() {
        return Ok(());
    }
    paths::resolve(&paths::to_url(&store.location), &Settings::default()).and_then(|_| match store.location.as_str() {
        "" => Err(Error::invalid("it has no location")),
        _ => mr_formats::validate(&table.file_format(store), &fields(&store.columns)),
    })
}

/// `like` is the name of any partition of the same table.
pub(super) fn partition_name(like: &str, record: &Struct) -> String {
    let columns = like.split('/').filter_map(|level| Some(level.split_once('=')?.0));
    let level = |(column, value): (&str, String)| format!("{column}={}", partition_name::escape(value.as_bytes()));
    columns.zip(record.texts(partition::VALUES)).map(level).join("/")
}

pub(super) fn partition(table: &TableRecord, name: &str, record: &Struct) -> Result<Store> {
    let read = || {
        let (descriptor, parameters) = (record.inner(partition::STORAGE), record.text_map(partition::PARAMETERS));
        let mut store = store(descriptor, record.integer(partition::CREATED), &parameters, table.view.is_some())?;
        // Hive lays a partition's SerDe properties over its table's.
        let own = std::mem::replace(&mut store.format.properties, table.store.format.properties.clone());
        store.format.properties.extend(own);
        check_readable(table, &store).map(|()| store)
    };
    read().map_err(|error| error.context(format_args!("cannot use partition {name} of {}", table.key)))
}

fn store(descriptor: &Struct, created: Option<i64>, parameters: &Properties, is_view: bool) -> Result<Store> {
    let mut store = Store {
        location: location(descriptor.text(storage::LOCATION)),
        created: created.unwrap_or(0).max(0).cast_unsigned(),
        generations: Some(vec![]),
        written_digest: parameters.get(parameter::WRITTEN).cloned(),
        buckets: buckets(descriptor),
        statistics: statistics(parameters),
        ..Store::default()
    };
    if is_view {
        return Ok(Store { columns: columns(descriptor, storage::COLUMNS)?, ..store });
    }
    let serde = descriptor.inner(storage::SERDE);
    let (class, input) = (text(serde, serde::CLASS), text(descriptor, storage::INPUT_FORMAT));
    let format = mr_formats::resolve(None, Some(&class), Some(&input))?;
    store.columns = columns(descriptor, storage::COLUMNS)?;
    if format.has_only_strings {
        store.columns.iter_mut().for_each(|column| column.data_type = DataType::String);
    }
    let (output, properties) = (text(descriptor, storage::OUTPUT_FORMAT), serde.text_map(serde::PARAMETERS));
    Ok(Store { format: Format { name: format.name.into(), serde: class, input, output, properties }, ..store })
}

pub(super) fn column_name(column: &Struct) -> String {
    text(column, column::NAME).to_lowercase()
}

fn columns(record: &Struct, field: i16) -> Result<Vec<Column>> {
    let read = |column: &Struct| {
        let (name, spelling) = (column_name(column), text(column, column::TYPE));
        let lacking = || Error::invalid(format!("skep does not have the type of its column `{name}`, {spelling}"));
        let data_type = type_name::parse(&spelling).ok_or_else(lacking)?;
        Ok(Column { name, data_type, comment: column.text(column::COMMENT).map(String::from) })
    };
    record.structs(field).map(read).collect()
}

fn buckets(descriptor: &Struct) -> Option<Buckets> {
    let count = u32::try_from(descriptor.integer(storage::BUCKET_COUNT)?).ok().filter(|count| *count > 0)?;
    let columns = descriptor.texts(storage::BUCKET_COLUMNS).iter().map(|name| name.to_lowercase()).collect_vec();
    let sort_column = |key: &Struct| SortColumn {
        name: text(key, order::COLUMN).to_lowercase(),
        descending: key.integer(order::IS_ASCENDING) == Some(0),
    };
    let sorted_by = descriptor.structs(storage::SORT_COLUMNS).map(sort_column).collect();
    (!columns.is_empty()).then_some(Buckets { columns, count, sorted_by })
}

fn skew(descriptor: &Struct) -> Option<Skew> {
    let skew = descriptor.inner(storage::SKEW);
    let (columns, values) = (skew.texts(skew::COLUMNS), skew.items(skew::VALUES).iter().map(Value::to_texts).collect());
    (!columns.is_empty()).then_some(Skew {
        columns,
        values,
        as_directories: descriptor.is_true(storage::HAS_SKEW_FOLDERS),
    })
}

/// Hive leaves an old `numRows` beside a new `totalSize`, so it counts only with Hive's word or skep's for it.
fn statistics(parameters: &Properties) -> Option<Statistics> {
    let number = |name: &str| parameters.get(name)?.parse::<u64>().ok();
    let is_accurate = parameters.get(parameter::ACCURATE).is_some_and(|json| json.contains(r#""BASIC_STATS":"true""#));
    let bytes = number(if is_accurate { parameter::BYTES } else { parameter::COUNTED_BYTES })?;
    Some(Statistics { rows: Some(number(parameter::ROWS)?), bytes, ..Statistics::default() })
}

/// One that skep cannot reach stays as it is, to fail if it is used.
fn location(url: Option<&str>) -> String {
    let url = url.unwrap_or_default();
    paths::resolve(url, &Settings::default()).unwrap_or_else(|_| url.into())
}

fn text(record: &Struct, field: i16) -> String {
    record.text(field).unwrap_or_default().into()
}
