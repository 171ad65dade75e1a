//! Splits: each map task's share of an input.
//!
//! An input's splits hold equal work, which is what is left after pruning. Their number is a multiple of the threads
//! that the work is worth, so that those finish together. End to end, they hold the input's rows in order.

use std::ops::Range;

use mr_core::Settings;
use mr_core::scan::{DataFile, FileScan};
use mr_core::settings::{INPUT_FORMAT, InputFormat, MAX_SPLIT_SIZE, MIN_SPLIT_SIZE};
use mr_core::task::UNKNOWN_COST;
use serde::{Deserialize, Serialize};

use crate::run::Run;

/// Less input than this takes about a millisecond, which does not pay for waking a thread.
const MIN_BYTES_PER_THREAD: u64 = 1 << 20;

/// Fewer bytes may take as long, if they are packed or the work on them is costly. Fewer than this never do.
const MIN_COSTLY_BYTES: u64 = 256 << 10;

/// A thread first touches some megabytes of buffers and hash tables, which takes a few milliseconds. So each further
/// one needs this much [`Load::work`], which takes ten or more.
const WORK_PER_THREAD: u64 = 64 << 20;

/// A byte of ORC, Parquet or compressed text stands for about this many of plain text.
const PACKED_DENSITY: u64 = 4;

/// And a byte of rows in memory, which hold only the columns that are needed.
pub const ROWS_DENSITY: u64 = 2;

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

/// The size of what tasks are to share.
#[derive(Clone, Copy, Default)]
pub struct Load {
    pub bytes: u64,
    /// The bytes of plain text that take as long to parse.
    pub work: u64,
}

impl Load {
    pub fn new(bytes: u64, cost: u64) -> Self {
        Self { bytes, work: bytes.saturating_mul(cost) }
    }

    pub fn times(self, cost: u64) -> Self {
        Self { work: self.work.saturating_mul(cost), ..self }
    }

    pub fn plus(self, other: Self) -> Self {
        Self { bytes: self.bytes + other.bytes, work: self.work.saturating_add(other.work) }
    }

    /// How many tasks share it, given that there must be `at_least` so many.
    pub fn task_count(self, at_least: u64, threads: usize) -> u64 {
        let busy = (self.bytes / MIN_COSTLY_BYTES).min(self.work / MIN_BYTES_PER_THREAD);
        let worthwhile = busy.min(1 + self.work.div_ceil(WORK_PER_THREAD));
        at_least.max(1).next_multiple_of(worthwhile.clamp(1, threads as u64))
    }

    fn split_count(self, settings: &Settings, threads: usize) -> u64 {
        let bytes = self.bytes;
        let largest = settings.get(&MAX_SPLIT_SIZE).0.max((bytes / MAX_TINY_SPLITS).clamp(1, MIN_BYTES_PER_THREAD));
        let most = bytes / settings.get(&MIN_SPLIT_SIZE).0.max(1);
        self.task_count(bytes.div_ceil(largest), threads).min(most).max(1)
    }
}

/// An input that is yet to be split.
pub enum Unsplit {
    Files(Vec<InputFile>),
    Rows(Run),
    Generated { tasks: usize },
}

pub struct InputFile {
    /// In [`FileScan::files`].
    pub position: usize,
    pub bytes: u64,
    /// What pruning has left, in order. It only places the cuts: the splits still cover every byte.
    pub unpruned: Vec<Range<u64>>,
    is_splittable: bool,
    is_packed: bool,
}

impl Unsplit {
    pub fn load(&self) -> Load {
        let of_file =
            |file: &InputFile| Load::new(file.unpruned_bytes(), if file.is_packed { PACKED_DENSITY } else { 1 });
        match self {
            Self::Files(files) => files.iter().map(of_file).fold(Load::default(), Load::plus),
            Self::Rows(rows) => Load::new(rows.bytes() as u64, ROWS_DENSITY),
            // Nothing tells how much these make up, so each is taken to be worth a reducer.
            Self::Generated { tasks } => Load::new(*tasks as u64 * MIN_BYTES_PER_THREAD, UNKNOWN_COST),
        }
    }

    /// `cost` is the [`mr_core::task::JobCode::map_cost`].
    pub fn split(&self, cost: u64, settings: &Settings, threads: usize) -> Vec<Split> {
        let load = self.load().times(cost);
        let count = load.split_count(settings, threads);
        match self {
            Self::Files(files) => split_files(files, load.bytes.div_ceil(count).max(1), settings),
            Self::Rows(rows) => {
                let total = rows.rows();
                let count = total.min(count as usize);
                (0..count).map(|at| Split::Rows(rows.slice(total * at / count..total * (at + 1) / count))).collect()
            }
            Self::Generated { tasks } => vec![Split::Generated; *tasks],
        }
    }
}

impl InputFile {
    /// Those of a scan that are not empty.
    pub fn all(scan: &FileScan) -> Vec<Self> {
        let is_columnar = mr_formats::is_columnar(&scan.format);
        let describe = |(position, file): (usize, &DataFile)| {
            let (whole, is_splittable) = (0..file.bytes, mr_formats::is_splittable(&scan.format, &file.path));
            let is_packed = is_columnar || !is_splittable;
            Self { position, bytes: file.bytes, unpruned: vec![whole], is_splittable, is_packed }
        };
        scan.files.iter().enumerate().filter(|(_, file)| file.bytes > 0).map(describe).collect()
    }

    fn unpruned_bytes(&self) -> u64 {
        self.unpruned.iter().map(|range| range.end - range.start).sum()
    }

    /// Where to cut so that `before` unpruned bytes come first.
    fn offset_after(&self, mut before: u64) -> u64 {
        if before == 0 {
            return 0;
        }
        for range in &self.unpruned {
            if before < range.end - range.start {
                return range.start + before;
            }
            before -= range.end - range.start;
        }
        self.bytes
    }
}

fn split_files(files: &[InputFile], size: u64, settings: &Settings) -> Vec<Split> {
    let alone = |file: &InputFile, splits: u64| pack([file], file.unpruned_bytes().div_ceil(splits.max(1)).max(1));
    let splits: Vec<_> = match settings.get(&INPUT_FORMAT) {
        InputFormat::Bucketized => files.iter().flat_map(|file| alone(file, 1)).collect(),
        InputFormat::Plain => files.iter().flat_map(|file| alone(file, file.unpruned_bytes().div_ceil(size))).collect(),
        InputFormat::Combine => pack(files, size),
    };
    splits.into_iter().map(Split::Files).collect()
}

/// Lays the files' unpruned bytes end to end and cuts every `size`. A file that stays whole goes where its middle falls.
fn pack<'a>(files: impl IntoIterator<Item = &'a InputFile>, size: u64) -> Vec<Vec<FileRange>> {
    let mut ranges = vec![];
    let mut start = 0;
    for input in files {
        let (file, bytes) = (input.position, input.unpruned_bytes());
        if input.is_splittable && bytes > size / SMALL_FILES_PER_SPLIT {
            for split in start / size..(start + bytes).div_ceil(size) {
                let within = |cut: u64| input.offset_after((cut * size).saturating_sub(start));
                ranges.push((split, FileRange { file, bytes: within(split)..within(split + 1) }));
            }
        } else {
            ranges.push(((start + bytes / 2) / size, FileRange { file, bytes: 0..input.bytes }));
        }
        start += bytes;
    }
    ranges.chunk_by(|a, b| a.0 == b.0).map(|split| split.iter().map(|(_, range)| range.clone()).collect()).collect()
}

#[cfg(test)]
mod tests {
    use mr_core::scan::FileFormat;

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
        Unsplit::Files(InputFile::all(&scan)).split(UNKNOWN_COST, &settings, 4).into_iter().map(lengths).collect()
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
    fn only_enough_work_gets_many_threads() {
        let tasks = |megabytes: u64, cost| Load::new(megabytes << 20, cost).task_count(1, 64);
        assert_eq!([tasks(1, 1), tasks(20, 1), tasks(320, 1), tasks(5000, 1)], [1, 2, 6, 64]);
        assert_eq!([tasks(1, UNKNOWN_COST), tasks(20, UNKNOWN_COST)], [2, 21]);
    }

    #[test]
    fn cuts_share_what_pruning_left_and_lose_no_byte() {
        let file =
            |position, unpruned| InputFile { position, bytes: 1000, unpruned, is_splittable: true, is_packed: true };
        let files = [file(0, vec![]), file(1, vec![100..150, 600..750]), file(2, vec![])];
        let ranges = Vec::from_iter(pack(&files, 100).into_iter().flatten().map(|range| (range.file, range.bytes)));
        assert_eq!(ranges, [(0, 0..1000), (1, 0..650), (1, 650..1000), (2, 0..1000)]);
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
