//! Starts a file's pages on their way to the disk, so that syncing it later waits only for the last of them.
//!
//! # Safety
//!
//! The one system call takes no pointer, and its descriptor is borrowed from an open file.
#![allow(unsafe_code)]

use std::fs::File;

/// Only a hint: a failure shows when the file is synced.
#[cfg(target_os = "linux")]
pub fn start(file: &File) {
    use std::os::fd::AsRawFd;
    // SAFETY: see the module's header.
    unsafe { libc::sync_file_range(file.as_raw_fd(), 0, 0, libc::SYNC_FILE_RANGE_WRITE) };
}

#[cfg(not(target_os = "linux"))]
pub fn start(_file: &File) {}

#[cfg(test)]
mod tests {
    use crate::{LocalDisk, Storage};

    #[test]
    fn a_file_written_early_equals_a_plain_one() {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("file");
        let mut file = LocalDisk.create(path.to_str().unwrap()).unwrap();
        file.expect_sync();
        let pieces: Vec<_> = (0..20).map(|piece| vec![piece; usize::from(piece) * 997]).collect();
        pieces.iter().for_each(|piece| file.write(piece).unwrap());
        file.finish(true).unwrap();
        assert_eq!(std::fs::read(path).unwrap(), pieces.concat());
    }
}
