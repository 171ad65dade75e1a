//! Splits: each map task's share of an input.
//!
//! An input's splits are of equal size and their number is a multiple of the threads, so that the threads finish
//! together. End to end, they hold the input's rows in order.

use std::ops::Range;

use mr_core::Settings;
use mr_core::scan::FileScan;
use mr_core::settings::{INPUT_FORMAT, InputFormat, MAX_SPLIT_SIZE, MIN_SPLIT_SIZE};
use serde::{Deserialize, Serialize};

use crate::run::Run;

/// Less work than this takes about a millisecond, which does not pay for a thread.
const MIN_BYTES_PER_THREAD: u64 = 1 << 20;

/// A maximum size that would give more splits than this is raised, as far as [`MIN_BYTES_PER_THREAD`].
const MAX_TINY_SPLITS: u64 = 4096;

/// A file is packed whole when a split holds at least this many like it.
const SMALL_FILES_PER_SPLIT: u64 = 16;

#[derive(Clone, Serialize, Deserialize)]
pub enum Split {
    Files(Vec<FileRange>),
    Rows(Run),
    /// One row with no columns.
    Generated,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct FileRange {
    /// A position in [`FileScan::files`].
    pub file: usize,
    pub bytes: Range<u64>,
}

/// How many tasks share `bytes` of work, given that there must be `at_least` so many.
pub fn task_count(bytes: u64, at_least: u64, threads: usize) -> u64 {
    let busy_threads = (bytes / MIN_BYTES_PER_THREAD).clamp(1, threads as u64);
    at_least.max(1).next_multiple_of(busy_threads)
}

fn split_count(bytes: u64, settings: &Settings, threads: usize) -> u64 {
    let largest = settings.get(&MAX_SPLIT_SIZE).0.max((bytes / MAX_TINY_SPLITS).clamp(1, MIN_BYTES_PER_THREAD));
    let most = bytes / settings.get(&MIN_SPLIT_SIZE).0.max(1);
    task_count(bytes, bytes.div_ceil(largest), threads).min(most).max(1)
}

pub fn split_dataset(rows: &Run, settings: &Settings, threads: usize) -> Vec<Split> {
    let total = rows.rows();
    let count = (split_count(rows.bytes() as u64, settings, threads) as usize).min(total);
    (0..count).map(|at| Split::Rows(rows.slice(total * at / count..total * (at + 1) / count))).collect()
}

pub fn split_files(scan: &FileScan, settings: &Settings, threads: usize) -> Vec<Split> {
    let size = scan.bytes().div_ceil(split_count(scan.bytes(), settings, threads)).max(1);
    let files = scan.files.iter().enumerate().filter(|(_, file)| file.bytes > 0).map(|(position, file)| File {
        position,
        bytes: file.bytes,
        is_splittable: mr_formats::is_splittable(&scan.format, &file.path),
    });
    let splits: Vec<_> = match settings.get(&INPUT_FORMAT) {
        InputFormat::Bucketized => files.flat_map(|file| pack([file], file.bytes)).collect(),
        InputFormat::Plain => {
            files.flat_map(|file| pack([file], file.bytes.div_ceil(file.bytes.div_ceil(size)))).collect()
        }
        InputFormat::Combine => pack(files, size),
    };
    splits.into_iter().map(Split::Files).collect()
}

#[derive(Clone, Copy)]
struct File {
    position: usize,
    bytes: u64,
    is_splittable: bool,
}

/// Lays the files end to end and cuts every `size` bytes. A file that stays whole goes where its middle falls.
fn pack(files: impl IntoIterator<Item = File>, size: u64) -> Vec<Vec<FileRange>> {
    let mut ranges = vec![];
    let mut start = 0;
    for File { position: file, bytes, is_splittable } in files {
        if is_splittable && bytes > size / SMALL_FILES_PER_SPLIT {
            for split in start / size..(start + bytes).div_ceil(size) {
                let within = |cut: u64| (cut * size).clamp(start, start + bytes) - start;
                ranges.push((split, FileRange { file, bytes: within(split)..within(split + 1) }));
            }
        } else {
            ranges.push(((start + bytes / 2) / size, FileRange { file, bytes: 0..bytes }));
        }
        start += bytes;
    }
    ranges.chunk_by(|a, b| a.0 == b.0).map(|split| split.iter().map(|(_, range)| range.clone()).collect()).collect()
}

#[cfg(test)]
mod tests {
    use mr_core::scan::{DataFile, FileFormat};

    use super::*;

    const MB: u64 = 1_000_000;

    /// The bytes of each range in each split, on four threads.
    fn sizes(files: &[(&str, u64)], set: &[(&str, &str)]) -> Vec<Vec<u64>> {
        let file = |&(path, bytes): &(&str, u64)| DataFile {
            path: path.into(),
            bytes,
            version: 0,
            partition_values: [].into(),
            bucket: None,
        };
        let scan = FileScan {
            name: "t".into(),
            format: FileFormat::new("text"),
            stored_columns: vec![],
            aliases: Default::default(),
            partition_columns: vec![],
            projection: vec![],
            files: files.iter().map(file).collect(),
        };
        let mut settings = Settings::default();
        set.iter().for_each(|(name, value)| settings.set(name, value).unwrap());
        let lengths = |split| match split {
            Split::Files(ranges) => ranges.iter().map(|range| range.bytes.end - range.bytes.start).collect(),
            _ => unreachable!(),
        };
        split_files(&scan, &settings, 4).into_iter().map(lengths).collect()
    }

    #[test]
    fn tiny_files_share_one_split() {
        assert_eq!(sizes(&[("a", 10), ("b", 0), ("c", 30)], &[]), [[10, 30]]);
    }

    #[test]
    fn splits_are_equal_and_fill_the_threads() {
        assert_eq!(sizes(&[("a", 1200 * MB)], &[]), [[150 * MB]; 8]);
        let expected = [vec![10 * MB], vec![5 * MB, 5 * MB], vec![10 * MB], vec![10 * MB]];
        assert_eq!(sizes(&[("a", 15 * MB), ("b", 25 * MB)], &[]), expected);
    }

    #[test]
    fn a_compressed_file_stays_whole() {
        assert_eq!(sizes(&[("a.gz", 900 * MB), ("b.gz", 900 * MB)], &[]), [[900 * MB]; 2]);
    }

    #[test]
    fn the_minimum_size_wins_over_the_maximum() {
        let largest = ("mapred.max.split.size", "100");
        assert_eq!(sizes(&[("a", 300)], &[largest]), [[100]; 3]);
        assert_eq!(sizes(&[("a", 300)], &[largest, ("mapred.min.split.size", "140")]), [[150]; 2]);
    }

    #[test]
    fn the_input_format_can_keep_files_apart() {
        let files = [("a", 10), ("b", 300)];
        let split = |class| sizes(&files, &[("hive.input.format", class), ("mapred.max.split.size", "200")]);
        assert_eq!(split("org.apache.hadoop.hive.ql.io.HiveInputFormat"), [[10], [150], [150]]);
        assert_eq!(split("org.apache.hadoop.hive.ql.io.BucketizedHiveInputFormat"), [[10], [300]]);
    }
}
