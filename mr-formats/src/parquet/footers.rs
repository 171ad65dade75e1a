//! The process's last long footers, decoded.
//!
//! The planner, the driver and every task read the footer of a large file, and decoding it takes about 5 ms a megabyte.
//! A footer is looked up by its own bytes, so no entry can be stale.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, PoisonError};

use mr_core::Result;
use parquet::file::metadata::{
    ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader, ParquetStatisticsPolicy,
};

use crate::columnar::in_library;

/// A shorter footer is that of a small file, which one task reads.
const LEAST_BYTES: usize = 16 << 10;

/// For all the footers as they are stored. Decoded, they take about four times as much.
const MOST_BYTES: usize = 4 << 20;

type Entry = (Vec<u8>, Arc<ParquetMetaData>);

/// The latest first.
static KEPT: Mutex<VecDeque<Entry>> = Mutex::new(VecDeque::new());

pub fn decode(footer: &[u8]) -> Result<Arc<ParquetMetaData>> {
    let options = ParquetMetaDataOptions::new().with_size_stats_policy(ParquetStatisticsPolicy::SkipAll);
    let decoded =
        || in_library(|| ParquetMetaDataReader::decode_metadata_with_options(footer, Some(&options))).map(Arc::new);
    if !(LEAST_BYTES..=MOST_BYTES).contains(&footer.len()) {
        return decoded();
    }
    let kept = || KEPT.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(entry) = kept().iter().find(|entry| entry.0 == footer) {
        return Ok(entry.1.clone());
    }
    let (metadata, mut kept, mut bytes) = (decoded()?, kept(), 0);
    kept.push_front((footer.to_vec(), metadata.clone()));
    kept.retain(|entry| {
        bytes += entry.0.len();
        bytes <= MOST_BYTES
    });
    Ok(metadata)
}
