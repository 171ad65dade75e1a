//! A table's buckets, and which files may be trusted to be them.

use std::hash::{DefaultHasher, Hash, Hasher};

use mr_core::key::{Order, SortKey};
use mr_core::settings::{BucketingVersion, RECORD_DELIMITER, TIME_ZONE};
use mr_core::{DataType, Settings};
use mr_expr::holds_timestamps;
use mr_java::Zone;
use mr_planner::catalog::Bucketing;
use mr_planner::null_twin;
use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Store, TableRecord, fields};

pub const BUCKETING_VERSION_PROPERTY: &str = "bucketing_version";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Buckets {
    pub columns: Vec<String>,
    pub count: u32,
    pub sorted_by: Vec<SortColumn>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct SortColumn {
    pub name: String,
    pub descending: bool,
}

/// A file is trusted only while its size and time are still these.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct BucketFile {
    pub bucket: u32,
    pub bytes: u64,
    /// Nanoseconds since 1970.
    pub modified: u128,
}

impl TableRecord {
    pub fn bucketing(&self) -> Option<Bucketing> {
        let buckets = self.store.buckets.as_ref()?;
        let sort_key = |column: &SortColumn| {
            let order = if column.descending { Order::DESCENDING } else { Order::ASCENDING };
            Some(SortKey { column: self.store.position(&column.name)?, order })
        };
        Some(Bucketing {
            columns: buckets.columns.iter().map(|name| self.store.position(name)).collect::<Option<_>>()?,
            count: buckets.count,
            sorted_by: buckets.sorted_by.iter().map(sort_key).collect::<Option<_>>()?,
            version: match self.properties.get(BUCKETING_VERSION_PROPERTY).map(String::as_str) {
                Some("2") => BucketingVersion::Two,
                _ => BucketingVersion::One,
            },
        })
    }

    /// Everything that decides which bucket a row of `store` belongs in, and where in it. If ALTER TABLE changes any
    /// of it, the files written before no longer count as bucketed.
    pub fn bucket_terms(&self, store: &Store, settings: &Settings) -> Option<String> {
        let bucketing = self.bucketing()?;
        let Bucketing { columns, count, sorted_by, version } = bucketing.clone();
        let column = |at: usize| {
            let (declared, stored) = (&self.store.columns[at], store.columns.get(at)?);
            (declared.name == stored.name && declared.data_type == stored.data_type)
                .then(|| format!("{at}:{}:{}", stored.name, stored.data_type))
        };
        let sorted = |key: &SortKey| Some(column(key.column)? + if key.order.descending { " desc" } else { "" });
        let columns: Vec<_> = columns.into_iter().map(column).collect::<Option<_>>()?;
        let sorted_by: Vec<_> = sorted_by.iter().map(sorted).collect::<Option<_>>()?;
        let version = if version == BucketingVersion::Two { 2 } else { 1 };
        let (fields, mut format) = (fields(&self.store.columns), self.file_format(store));
        if bucketing.unstable_key(&fields, &format).is_some() {
            return None;
        }
        let essentials = store.essentials(format.clone()).properties;
        format.properties.retain(|name, _| essentials.contains_key(name) || decides_keys(name));

        let mut terms = [json!(version), json!(count), json!(columns), json!(sorted_by)].to_vec();
        terms.extend([json!(format.name), json!(format.properties)]);
        // These terms end the trust in just those files of the first release that may be wrong.
        let is_as_written = |key: usize| {
            let data_type = &fields[key].data_type;
            let is_plain = data_type.is_numeric() || *data_type == DataType::Boolean;
            !holds_timestamps(data_type)
                && (store.format.is_columnar() || (is_plain && null_twin(&format, data_type).is_none()))
        };
        terms.extend((!bucketing.keys().all(is_as_written)).then(|| json!("keys as read")));
        if version == 1 && bucketing.columns.iter().any(|&key| holds_timestamps(&fields[key].data_type)) {
            terms.push(zone_term(&Zone::local(&settings.get(&TIME_ZONE)).ok()?));
        }
        Some(json!(terms).to_string())
    }

    /// Whether the `bucket_files` of `store` are still buckets.
    pub fn trusts_buckets(&self, store: &Store, settings: &Settings) -> bool {
        let has_other_lines = !store.format.is_columnar() && !settings.get(&RECORD_DELIMITER).is_empty();
        !has_other_lines && self.bucket_terms(store, settings).is_some_and(|terms| terms == store.bucket_terms)
    }
}

/// Whether a table property can change which keys a file gives.
fn decides_keys(property: &str) -> bool {
    ["skip.", "textinputformat.", "timestamp.formats"].iter().any(|start| property.starts_with(start))
}

/// A zone goes by its rules, which its name does not fix. Should their digest ever change, trust merely ends.
fn zone_term(zone: &Zone) -> serde_json::Value {
    let mut rules = DefaultHasher::new();
    format!("{zone:?}").hash(&mut rules);
    zone.fixed_offset().map_or_else(|| json!([zone.id(), rules.finish()]), |offset| json!(offset))
}
