//! The commands that print what files hold.

use std::ops::Range;

use mr_core::Result;
use mr_storage::{Entry, read_blocks};

use super::Shell;
use super::arguments::Arguments;
use super::operands::{check_is_file, is_checksum};

/// What `-head` and `-tail` print, as in Hadoop.
const END_BYTES: u64 = 1024;

pub fn cat(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    print_ranges(shell, arguments, |bytes| 0..bytes)
}

pub fn head(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    print_ranges(shell, arguments, |bytes| 0..bytes.min(END_BYTES))
}

pub fn tail(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    print_ranges(shell, arguments, |bytes| bytes.saturating_sub(END_BYTES)..bytes)
}

fn files(shell: &Shell, arguments: &Arguments) -> Result<Vec<Entry>> {
    let mut files = shell.existing(arguments.at_least(1)?)?;
    if files.len() > 1 {
        files.retain(|file| !is_checksum(file));
    }
    files.iter().try_for_each(check_is_file)?;
    Ok(files)
}

/// `range` is given a file's length.
fn print_ranges(shell: &mut Shell, arguments: &Arguments, range: fn(u64) -> Range<u64>) -> Result<()> {
    for file in files(shell, arguments)? {
        read_blocks(&*file.open(shell.storage)?, range(file.bytes), |block| {
            shell.check_cancelled()?;
            shell.output.text(block)
        })?;
    }
    Ok(())
}
