//! Open files, and how a reader notices that its file has changed.
//!
//! A file is the one that was listed if it has the same inode, length and time of last write. It is still good to read
//! if it has only grown, as a log does. That is told from a file that was rewritten by a sample of the listed bytes.

use std::cmp::Reverse;
use std::fs::{File, Metadata};
use std::io::{self, Write};
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::time::{Duration, UNIX_EPOCH};

use mr_core::Result;

use super::failed;
use crate::version::{Version, hash, replaced};
use crate::{Access, Entry, ReadFile, WriteFile, page_cache};

/// Of each end of a file.
const SAMPLE_BYTES: u64 = 4096;

/// A sample takes several times as long as the rest of a file's listing, so one that has been at rest for this long
/// gets none.
const AT_REST_AFTER: Duration = Duration::from_secs(3600);

/// For the same reason, only this many of the latest files in a folder do.
const MOST_SAMPLES: usize = 256;

/// An append changes the time before it changes the length. This is ample for it to do both.
const APPEND_TIME: Duration = Duration::from_millis(50);

/// A smaller file gains nothing by starting for the disk before its sync, and may yet be merged and removed.
const EARLY_WRITING_BYTES: u64 = 256 << 10;

pub struct Reader {
    file: File,
    path: String,
    opened: Metadata,
    /// The length and version that each read checks.
    expected: OnceLock<(u64, Version)>,
    bypasses_cache: AtomicBool,
}

pub struct Writer {
    file: File,
    path: String,
    bytes: u64,
    will_sync: bool,
    bypasses_cache: bool,
}

/// Gives the files among a listing's `entries` that may be growing their samples.
pub fn add_samples(entries: &mut [Entry]) {
    let at_rest_before = UNIX_EPOCH.elapsed().unwrap_or_default().saturating_sub(AT_REST_AFTER).as_nanos();
    // Nothing appends to hidden files, to those that jobs of Hadoop and Hive write, or to those that end with a footer.
    let may_grow = |entry: &&mut Entry| {
        let is_final = ["_", ".", "part-", "00"].iter().any(|start| entry.name().starts_with(start))
            || [".parquet", ".orc"].iter().any(|end| entry.name().ends_with(end));
        !entry.is_folder && entry.modified > at_rest_before && !is_final
    };
    let mut recent: Vec<_> = entries.iter_mut().filter(may_grow).collect();
    recent.sort_unstable_by_key(|entry| Reverse(entry.modified));
    // Opening a pipe would wait for its writer.
    for entry in recent.into_iter().take(MOST_SAMPLES).filter(|entry| Path::new(&entry.path).is_file()) {
        let sample = File::open(&entry.path).and_then(|file| sample(&file, entry.bytes)).unwrap_or(0);
        entry.version = Version { sample, ..entry.version.into() }.into();
    }
}

pub fn unsampled_version(metadata: &Metadata) -> Version {
    let time = [metadata.mtime(), metadata.mtime_nsec()].map(i64::to_le_bytes);
    Version { identity: hash(&metadata.ino().to_le_bytes()), change: hash(time.as_flattened()), sample: 0 }
}

/// A hash of both ends of the first `bytes` of a file.
fn sample(file: &File, bytes: u64) -> io::Result<u32> {
    let mut ends = vec![0; bytes.min(2 * SAMPLE_BYTES) as usize];
    let (head, tail) = ends.split_at_mut(bytes.min(SAMPLE_BYTES) as usize);
    file.read_exact_at(head, 0)?;
    file.read_exact_at(tail, bytes - tail.len() as u64)?;
    Ok(hash(&ends))
}

impl Reader {
    pub fn open(path: &str) -> Result<Self> {
        let file = File::open(path).map_err(failed("open", path))?;
        let opened = file.metadata().map_err(failed("inspect", path))?;
        Ok(Self { file, path: path.into(), opened, expected: OnceLock::new(), bypasses_cache: false.into() })
    }

    fn metadata(&self) -> Result<Metadata> {
        self.file.metadata().map_err(failed("inspect", &self.path))
    }

    fn check(&self, now: &Metadata, (bytes, listed): (u64, Version)) -> Result<()> {
        let found = unsampled_version(now);
        if listed.identity != 0 && found.identity != listed.identity {
            return Err(replaced(&self.path));
        }
        if now.len() == bytes && found.change == listed.change {
            return Ok(());
        }
        if now.len() == bytes {
            std::thread::sleep(APPEND_TIME);
        }
        let has_grown = self.metadata()?.len() > bytes;
        match has_grown && sample(&self.file, bytes).is_ok_and(|sample| sample == listed.sample) {
            true => Ok(()),
            false => Err(replaced(&self.path)),
        }
    }
}

impl ReadFile for Reader {
    fn bytes(&self) -> u64 {
        self.opened.len()
    }

    fn access(&self) -> Option<Access> {
        Some(Access { mode: self.opened.mode(), group: Some(self.opened.gid()) })
    }

    fn expect(&self, bytes: u64, version: Version) -> Result<()> {
        let expected = if version == Version::default() {
            let sample = sample(&self.file, self.bytes()).unwrap_or(0);
            (self.bytes(), Version { sample, ..unsampled_version(&self.opened) })
        } else {
            (bytes, version)
        };
        self.check(&self.opened, *self.expected.get_or_init(|| expected))
    }

    fn read_at(&self, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let read = self.file.read_exact_at(buffer, offset);
        // After the read, as a write changes the time before the bytes.
        if let Some(expected) = self.expected.get() {
            self.check(&self.metadata()?, *expected)?;
        }
        read.map_err(failed("read", &self.path))?;
        if self.bypasses_cache.load(Relaxed)
            && let Some(windows) = page_cache::windows_ended(offset..offset + buffer.len() as u64, self.bytes())
        {
            page_cache::release(&self.file, windows);
        }
        Ok(())
    }

    fn bypass_cache(&self) {
        self.bypasses_cache.store(true, Relaxed);
    }
}

impl Writer {
    pub fn new(file: File, path: &str) -> Self {
        Self { file, path: path.into(), bytes: 0, will_sync: false, bypasses_cache: false }
    }
}

impl WriteFile for Writer {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.file.write_all(bytes).map_err(failed("write", &self.path))?;
        let written = self.bytes..self.bytes + bytes.len() as u64;
        self.bytes = written.end;
        if self.will_sync && self.bytes >= EARLY_WRITING_BYTES {
            page_cache::start_writing(&self.file);
        }
        if self.bypasses_cache
            && let Some(windows) = page_cache::windows_ended(written, u64::MAX)
        {
            // From the start, as earlier windows may only now have reached the disk.
            page_cache::release(&self.file, 0..windows.end);
        }
        Ok(())
    }

    fn expect_sync(&mut self) {
        self.will_sync = true;
    }

    fn bypass_cache(&mut self) {
        self.bypasses_cache = true;
    }

    fn finish(self: Box<Self>, durable: bool) -> Result<()> {
        if durable { self.file.sync_data().map_err(failed("sync", &self.path)) } else { Ok(()) }
    }
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::time::SystemTime;

    use super::*;
    use crate::{LocalDisk, Storage};

    /// Whether a listed file is still read after `change`: when it is opened later, and when it was open already.
    fn is_read_after(change: fn(&str)) -> [bool; 2] {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("log").display().to_string();
        fs::write(&path, "1\n2\n").unwrap();
        File::open(&path).unwrap().set_modified(SystemTime::now() - Duration::from_secs(5)).unwrap();
        let listed = LocalDisk.stat(&path).unwrap().unwrap();
        let early = listed.open(&LocalDisk).unwrap();
        change(&path);
        [listed.open(&LocalDisk), Ok(early)].map(|file| {
            let mut bytes = [0; 4];
            let read = file.and_then(|file| file.read_at(0, &mut bytes));
            read.as_ref().map_or_else(
                |error| assert!(error.message().contains("was replaced")),
                |()| assert_eq!(&bytes, b"1\n2\n"),
            );
            read.is_ok()
        })
    }

    #[test]
    fn a_listed_file_may_only_grow() {
        assert_eq!(is_read_after(|_| {}), [true, true]);
        let append = |path: &str| File::options().append(true).open(path).unwrap().write_all(b"3\n").unwrap();
        assert_eq!(is_read_after(append), [true, true]);
        assert_eq!(is_read_after(|path| fs::write(path, "1\n").unwrap()), [false, false]);
        assert_eq!(is_read_after(|path| fs::write(path, "3\n4\n").unwrap()), [false, false]);
        assert_eq!(is_read_after(|path| fs::write(path, "3\n4\n5\n").unwrap()), [false, false]);
        let replace = |path: &str| {
            let new = format!("{path}.new");
            fs::write(&new, "3\n4\n").unwrap();
            File::open(&new).unwrap().set_modified(fs::metadata(path).unwrap().modified().unwrap()).unwrap();
            fs::rename(new, path).unwrap();
        };
        assert_eq!(is_read_after(replace), [false, true]);
    }
}
