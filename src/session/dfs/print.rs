//! The commands that print what files hold.

use std::io::Read;
use std::ops::Range;

use mr_core::{Error, Result};
use mr_storage::{Entry, read_blocks};

use super::Shell;
use super::arguments::Arguments;
use super::operands::is_checksum;

/// What `-head` and `-tail` print, as in Hadoop.
const END_BYTES: u64 = 1024;

const BLOCK_BYTES: u64 = 1 << 20;

/// How the files start that Hadoop's `-text` decodes and skep does not.
const CONTAINERS: [(&[u8], &str); 2] = [(b"SEQ\x06", "a SequenceFile"), (b"Obj\x01", "an Avro file")];

pub fn cat(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    print_ranges(shell, arguments, |bytes| 0..bytes)
}

pub fn head(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    print_ranges(shell, arguments, |bytes| 0..bytes.min(END_BYTES))
}

pub fn tail(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    print_ranges(shell, arguments, |bytes| bytes.saturating_sub(END_BYTES)..bytes)
}

pub fn text(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    for file in files(shell, arguments)? {
        let failed = |cause| Error::io(format_args!("cannot read {}", file.path), cause);
        let (mut stream, mut block) = (mr_formats::decompressed(file.open(shell.storage)?, &file.path)?, vec![]);
        let mut is_first = true;
        while stream.by_ref().take(BLOCK_BYTES).read_to_end(&mut block).map_err(failed)? > 0 {
            if is_first && let Some((_, what)) = CONTAINERS.iter().find(|(magic, _)| block.starts_with(magic)) {
                return Err(Error::invalid(format!("{} is {what}, which skep cannot decode", file.path)));
            }
            shell.check_cancelled()?;
            shell.output.text(&block)?;
            block.clear();
            is_first = false;
        }
    }
    Ok(())
}

fn files(shell: &Shell, arguments: &Arguments) -> Result<Vec<Entry>> {
    let mut files = shell.existing(arguments.at_least(1)?)?;
    if files.len() > 1 {
        files.retain(|file| !is_checksum(file));
    }
    files.iter().try_for_each(|file| shell.check_is_file(file))?;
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
