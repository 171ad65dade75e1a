//! Batches that the operating system pages in and out.
//!
//! # Safety
//!
//! A mapping is sound as long as nobody changes its file. This file has no name, so no other process can open it, and
//! its one handle is closed once it is mapped.
#![allow(unsafe_code)]

use std::io::{self, Write};
use std::path::Path;

use memmap2::Mmap;
use mr_core::column::Buffer;
use mr_core::{Batch, Error, Result};

use super::codec;

/// The same rows, in a memory-mapped file in `folder` that lasts as long as they do.
pub fn move_off_heap(batch: &Batch, folder: &Path) -> Result<Batch> {
    let mut block = vec![];
    codec::encode(batch, &mut block);
    let action = || format!("cannot map a file in {}", folder.display());
    let mapping = map(&block, folder).map_err(|cause| Error::io(action(), cause))?;
    codec::decode(&Buffer::from(bytes::Bytes::from_owner(mapping))).ok_or_else(|| Error::io(action(), "it is damaged"))
}

fn map(contents: &[u8], folder: &Path) -> io::Result<Mmap> {
    let mut file = tempfile::tempfile_in(folder)?;
    file.write_all(contents)?;
    // SAFETY: see the module's header.
    unsafe { Mmap::map(&file) }
}
