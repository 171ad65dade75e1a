//! A table's buckets, and which files may be trusted to be them.

use mr_core::Settings;
use mr_core::key::{Order, SortKey};
use mr_core::settings::BucketingVersion;
use mr_planner::catalog::Bucketing;
use serde::{Deserialize, Serialize};

use super::{Store, TableRecord};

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
    pub fn bucket_terms(&self, store: &Store, _settings: &Settings) -> Option<String> {
        let Bucketing { columns, count, sorted_by, version } = self.bucketing()?;
        let column = |at: usize| {
            let (declared, stored) = (&self.store.columns[at], store.columns.get(at)?);
            (declared.name == stored.name && declared.data_type == stored.data_type)
                .then(|| format!("{at}:{}:{}", stored.name, stored.data_type))
        };
        let sorted = |key: &SortKey| Some(column(key.column)? + if key.order.descending { " desc" } else { "" });
        let columns: Vec<_> = columns.into_iter().map(column).collect::<Option<_>>()?;
        let sorted_by: Vec<_> = sorted_by.iter().map(sorted).collect::<Option<_>>()?;
        let version = if version == BucketingVersion::Two { 2 } else { 1 };
        let format = store.essentials(self.file_format(store));
        Some(serde_json::json!([version, count, columns, sorted_by, format.name, format.properties]).to_string())
    }

    /// Whether the `bucket_files` of `store` are still buckets.
    pub fn trusts_buckets(&self, store: &Store, settings: &Settings) -> bool {
        self.bucket_terms(store, settings).is_some_and(|terms| terms == store.bucket_terms)
    }
}
