//! From skep's records to the metastore's. These hold only what skep knows: an existing record is changed by the
//! difference between two of them, and so keeps the rest.

use mr_thrift::{Kind, Struct, Value};

use super::schema::{column, database, order, parameter, partition, serde, skew, storage, table};
use crate::paths;
use crate::records::{Column, Database, Properties, Skew, Store, TableRecord};

pub(super) fn database(record: &Database) -> Struct {
    let kind = (1..).zip(database::OWNER_TYPES).find(|(_, name)| *name == record.owner_kind);
    Struct::new()
        .with(database::NAME, &record.name)
        .with_optional(database::DESCRIPTION, record.comment.as_ref())
        .with_optional(database::LOCATION, url(&record.location))
        .with(database::PARAMETERS, Value::text_map(&record.properties))
        .with(database::OWNER, &record.owner)
        .with_optional(database::OWNER_TYPE, kind.map(|(number, _): (i32, _)| number))
}

pub(super) fn table(record: &TableRecord) -> Struct {
    let mut parameters = record.properties.clone();
    parameters.retain(|name, _| name != parameter::CHANGED_AT && !parameter::is_statistic(name));
    let kind = match (&record.view, record.external) {
        (Some(_), _) => table::VIEW,
        (None, false) => table::MANAGED,
        (None, true) => {
            parameters.insert(parameter::EXTERNAL.into(), "TRUE".into());
            table::EXTERNAL
        }
    };
    let view = record.view.as_ref();
    Struct::new()
        .with(table::NAME, &record.key.name)
        .with(table::DATABASE, &record.key.database)
        .with(table::OWNER, &record.owner)
        .with(table::STORAGE, with_skew(descriptor(&record.store), record.skew.as_ref()))
        .with(table::PARTITION_KEYS, columns(&record.partition_columns))
        .with(table::PARAMETERS, Value::text_map(parameters))
        .with_optional(table::ORIGINAL_TEXT, view.map(|view| &view.text))
        .with_optional(table::EXPANDED_TEXT, view.map(|view| view.text_for_hive.as_ref().unwrap_or(&view.text)))
        .with(table::TYPE, kind)
}

pub(super) fn partition(store: &Store) -> Struct {
    Struct::new().with(partition::STORAGE, descriptor(store))
}

/// What skep knows of a store's files. The server counts the files and their bytes when those are missing.
pub(super) fn statistics(store: &Store) -> Properties {
    let mut parameters = Properties::new();
    if let Some((rows, bytes)) = store.statistics.as_ref().and_then(|known| Some((known.rows?, known.bytes))) {
        parameters.insert(parameter::ROWS.into(), rows.to_string());
        parameters.insert(parameter::COUNTED_BYTES.into(), bytes.to_string());
    }
    parameters.extend(
        store.digest_of_written().or(store.written_digest.clone()).map(|digest| (parameter::WRITTEN.into(), digest)),
    );
    parameters
}

fn descriptor(store: &Store) -> Struct {
    let format = &store.format;
    let class = |name: &String| Some(name.clone()).filter(|name| !name.is_empty());
    let mut properties = format.properties.clone();
    // Hive 2 reads only its misspelling, and Hive 3 only the correction.
    let spellings = ["collection.delim", "colelction.delim"];
    if let Some(separator) = spellings.iter().find_map(|name| properties.get(*name)).cloned() {
        properties.extend(spellings.map(|name| (name.into(), separator.clone())));
    }
    let serde = Struct::new()
        .with_optional(serde::CLASS, class(&format.serde))
        .with(serde::PARAMETERS, Value::text_map(properties));
    let sort_columns = store.buckets.iter().flat_map(|buckets| &buckets.sorted_by);
    let sort_columns = sort_columns
        .map(|key| Struct::new().with(order::COLUMN, &key.name).with(order::IS_ASCENDING, i32::from(!key.descending)));
    Struct::new()
        .with(storage::COLUMNS, columns(&store.columns))
        .with_optional(storage::LOCATION, url(&store.location))
        .with_optional(storage::INPUT_FORMAT, class(&format.input))
        .with_optional(storage::OUTPUT_FORMAT, class(&format.output))
        .with(storage::BUCKET_COUNT, store.buckets.as_ref().map_or(-1, |buckets| buckets.count.cast_signed()))
        .with(storage::SERDE, serde)
        .with(storage::BUCKET_COLUMNS, Value::texts(store.buckets.iter().flat_map(|buckets| &buckets.columns)))
        .with(storage::SORT_COLUMNS, Value::structs(sort_columns))
        .with(storage::PARAMETERS, Value::text_map(Properties::new()))
}

fn with_skew(descriptor: Struct, of: Option<&Skew>) -> Struct {
    let values = of.iter().flat_map(|skew| &skew.values).map(Value::texts).collect();
    let skew = Struct::new()
        .with(skew::COLUMNS, Value::texts(of.iter().flat_map(|skew| &skew.columns)))
        .with(skew::VALUES, Value::List(Kind::List, values))
        .with(skew::FOLDERS, Value::Map(Kind::List, Kind::String, vec![]));
    descriptor.with(storage::SKEW, skew).with(storage::HAS_SKEW_FOLDERS, of.is_some_and(|skew| skew.as_directories))
}

fn columns(columns: &[Column]) -> Value {
    Value::structs(columns.iter().map(|Column { name, data_type, comment }| {
        Struct::new()
            .with(column::NAME, name)
            .with(column::TYPE, data_type.to_string())
            .with_optional(column::COMMENT, comment.as_ref())
    }))
}

fn url(location: &str) -> Option<String> {
    (!location.is_empty()).then(|| paths::to_url(location))
}
