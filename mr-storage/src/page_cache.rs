//! Hints to the system's page cache. None changes what a file holds, and none can fail.
//!
//! # Safety
//!
//! The system calls take no pointer, and their descriptor is borrowed from an open file.
#![allow(unsafe_code)]

use std::fs::File;
use std::ops::Range;
#[cfg(target_os = "linux")]
use std::os::fd::AsRawFd;

/// Pages go a window at a time. The cache holds them in groups of up to 2 MB, and keeps a group that is only partly named.
const WINDOW_BYTES: u64 = 4 << 20;

/// Starts a file's pages on their way to the disk, so that syncing it later waits only for the last of them.
#[cfg(target_os = "linux")]
pub fn start_writing(file: &File) {
    // SAFETY: see the module's header.
    unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
}

/// Frees the pages in `bytes`, which is not empty. Those that are not on the disk yet only start on their way there.
#[cfg(target_os = "linux")]
pub fn release(file: &File, bytes: Range<u64>) {
    let (start, length) = (bytes.start as libc::off_t, (bytes.end - bytes.start) as libc::off_t);
    // SAFETY: see the module's header.
    unsafe { libc::posix_fadvise(file.as_raw_fd(), start, length, libc::POSIX_FADV_DONTNEED) };
}

#[cfg(not(target_os = "linux"))]
pub fn start_writing(_file: &File) {}

#[cfg(not(target_os = "linux"))]
pub fn release(_file: &File, _bytes: Range<u64>) {}

/// The windows whose end is among `bytes`, in a file of this `length`.
pub fn windows_ended(bytes: Range<u64>, length: u64) -> Option<Range<u64>> {
    let window_start = |offset: u64| offset - offset % WINDOW_BYTES;
    let end = if bytes.end >= length { bytes.end } else { window_start(bytes.end) };
    Some(window_start(bytes.start)..end).filter(|windows| !windows.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{LocalDisk, Storage};

    #[test]
    fn hints_change_nothing_that_is_written_or_read() {
        let (folder, mut random) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
        let path = folder.path().join("file").display().to_string();
        for will_sync in [false, true] {
            let pieces = Vec::from_iter((0..20).map(|piece| vec![piece; random.usize(..1 << 20)]));
            let mut file = LocalDisk.create(&path).unwrap();
            file.bypass_cache();
            will_sync.then(|| file.expect_sync());
            pieces.iter().for_each(|piece| file.write(piece).unwrap());
            file.finish(will_sync).unwrap();

            let (file, mut offset) = (LocalDisk.open(&path).unwrap(), 0);
            file.bypass_cache();
            for piece in &pieces {
                let mut read = vec![0; piece.len()];
                file.read_at(offset, &mut read).unwrap();
                assert!(read == *piece);
                offset += piece.len() as u64;
            }
            assert!(std::fs::read(&path).unwrap() == pieces.concat());
        }
    }

    #[test]
    fn reading_a_file_through_ends_each_window_once() {
        let length = 3 * WINDOW_BYTES + 5;
        for step in [1000, WINDOW_BYTES, 2 * WINDOW_BYTES + 1] {
            let reads = (0..length).step_by(step as usize).map(|start| start..length.min(start + step));
            let end = reads.filter_map(|read| windows_ended(read, length)).fold(0, |end, windows| {
                assert_eq!(windows.start, end);
                windows.end
            });
            assert_eq!(end, length);
        }
    }
}
