//! Batches that the operating system pages in and out.
//!
//! # Safety
//!
//! A mapping is sound as long as nobody changes its file. This file has no name, so no other process can open it, and
//! its one handle is closed once it is mapped.
#![allow(unsafe_code)]

use std::io::{self, Write};
use std::path::Path;

use arrow_array::make_array;
use memmap2::Mmap;
use mr_core::column::Buffer;
use mr_core::{Batch, Column, Error, Result};

/// The same rows, in memory-mapped files in `folder` that last as long as they do. Only the NULL bits stay behind.
pub fn move_off_heap(batch: &Batch, folder: &Path) -> Result<Batch> {
    let columns: Result<_> = batch.compact().columns().iter().map(|column| map_column(column, folder)).collect();
    Ok(Batch::new(columns?, batch.rows()))
}

fn map_column(column: &Column, folder: &Path) -> Result<Column> {
    let map_buffer = |buffer: &Buffer| match map(buffer, folder) {
        Ok(mapping) => Ok(bytes::Bytes::from_owner(mapping).into()),
        Err(cause) => Err(Error::io(format_args!("cannot map a file in {}", folder.display()), cause)),
    };
    let data = column.to_data();
    let buffers = data.buffers().iter().map(map_buffer).collect::<Result<_>>()?;
    let children = data.child_data().iter().map(|child| Ok(map_column(&make_array(child.clone()), folder)?.to_data()));
    let children = children.collect::<Result<_>>()?;
    Ok(make_array(data.into_builder().buffers(buffers).child_data(children).build()?))
}

fn map(contents: &[u8], folder: &Path) -> io::Result<Mmap> {
    let mut file = tempfile::tempfile_in(folder)?;
    file.write_all(contents)?;
    // SAFETY: see the module's header.
    unsafe { Mmap::map(&file) }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::spill::codec::tests::random_batch;

    #[test]
    fn a_mapped_batch_equals_the_one_on_the_heap() {
        let (mut random, folder) = (fastrand::Rng::with_seed(1), tempfile::tempdir().unwrap());
        for batch in (0..40).map(|rows| random_batch(rows / 2, &mut random)) {
            assert_eq!(move_off_heap(&batch, folder.path()).unwrap(), batch);
        }
    }
}
