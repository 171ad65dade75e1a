//! `dfs`: the few forms of Hadoop's file shell that scripts use to prepare and check their folders.

use mr_core::{Error, Result};
use mr_storage::{Entry, Storage, glob, join};

use super::Output;
use super::output::print_lines;
use crate::warehouse::{Warehouse, paths};

const FORMS: &str = "skep has -ls, -cat, -mkdir, -touchz, -put, -cp and -rm; run any other program with `!`";

/// Flags that change nothing here: parents are always made, and there is no trash.
const IDLE_FLAGS: [&str; 2] = ["-p", "-skipTrash"];

const BLOCK_BYTES: u64 = 1 << 20;

pub(super) fn run(warehouse: &Warehouse, words: &[String], output: &mut dyn Output) -> Result<()> {
    let storage = warehouse.storage();
    let (flags, operands): (Vec<_>, Vec<_>) = words.iter().map(String::as_str).partition(|word| word.starts_with('-'));
    let mut flags: Vec<_> = flags.into_iter().filter(|flag| !IDLE_FLAGS.contains(flag)).collect();
    let is_forced = flags.extract_if(.., |flag| *flag == "-f").count() > 0;
    let paths: Vec<_> = operands.into_iter().map(paths::resolve).collect::<Result<_>>()?;
    match (&flags[..], &paths[..]) {
        (_, []) => Err(Error::invalid("dfs needs a command and a path").with_help(FORMS)),
        (["-mkdir"], _) => paths.iter().try_for_each(|path| storage.create_folder(path)),
        (["-touchz"], _) => paths.iter().try_for_each(|path| touch(storage, path)),
        (["-ls"], _) => existing(storage, &paths)?.iter().try_for_each(|entry| list(storage, entry, output)),
        (["-cat"], _) => existing(storage, &paths)?.iter().try_for_each(|file| print(storage, file, output)),
        (["-put" | "-cp" | "-get" | "-copyFromLocal" | "-copyToLocal"], [sources @ .., target])
            if !sources.is_empty() =>
        {
            let is_folder = storage.stat(target)?.is_some_and(|entry| entry.is_folder);
            existing(storage, sources)?.iter().try_for_each(|file| {
                copy(storage, file, &if is_folder { join(target, file.name()) } else { target.clone() }, is_forced)
            })
        }
        (["-rm"] | ["-rm", "-r" | "-R"] | ["-rmr"], _) => {
            let entries = if is_forced { matching(storage, &paths)? } else { existing(storage, &paths)? };
            entries.iter().try_for_each(|entry| check_removal(warehouse, entry, flags != ["-rm"]))?;
            entries.iter().try_for_each(|entry| storage.remove(&entry.path))
        }
        _ => Err(Error::invalid(format!("`dfs {}` is not supported", flags.join(" "))).with_help(FORMS)),
    }
}

fn matching(storage: &dyn Storage, patterns: &[String]) -> Result<Vec<Entry>> {
    let found: Vec<_> = patterns.iter().map(|pattern| glob::expand(storage, pattern)).collect::<Result<_>>()?;
    Ok(found.concat())
}

/// Like [`matching`], but each pattern must match something.
fn existing(storage: &dyn Storage, patterns: &[String]) -> Result<Vec<Entry>> {
    let mut entries = vec![];
    for pattern in patterns {
        match glob::expand(storage, pattern)? {
            found if found.is_empty() => return Err(Error::invalid(format!("{pattern}: no such file or folder"))),
            found => entries.extend(found),
        }
    }
    Ok(entries)
}

fn touch(storage: &dyn Storage, path: &str) -> Result<()> {
    match storage.stat(path)? {
        Some(entry) if entry.is_folder || entry.bytes > 0 => {
            Err(Error::invalid(format!("{path} is not an empty file")))
        }
        _ => storage.create(path)?.finish(false),
    }
}

fn list(storage: &dyn Storage, entry: &Entry, output: &mut dyn Output) -> Result<()> {
    let entries = if entry.is_folder { storage.list(&entry.path)? } else { vec![entry.clone()] };
    let line = |entry: &Entry| match entry.is_folder {
        true => format!("d {:>12} {}", 0, entry.path),
        false => format!("- {:>12} {}", entry.bytes, entry.path),
    };
    print_lines(output, &entries.iter().map(line).collect::<Vec<_>>())
}

fn print(storage: &dyn Storage, entry: &Entry, output: &mut dyn Output) -> Result<()> {
    let file = storage.open(file_path(entry)?)?;
    let mut block = vec![];
    for offset in (0..file.bytes()).step_by(BLOCK_BYTES as usize) {
        block.resize(BLOCK_BYTES.min(file.bytes() - offset) as usize, 0);
        file.read_at(offset, &mut block)?;
        output.text(&block)?;
    }
    Ok(())
}

fn copy(storage: &dyn Storage, source: &Entry, target: &str, is_forced: bool) -> Result<()> {
    if paths::real(file_path(source)?) == paths::real(target) {
        return Err(Error::invalid(format!("cannot copy {target} onto itself")));
    }
    if !is_forced && storage.stat(target)?.is_some() {
        return Err(Error::invalid(format!("{target} already exists")).with_help("add -f to replace it"));
    }
    mr_storage::copy(storage, &source.path, target)
}

fn file_path(entry: &Entry) -> Result<&str> {
    if entry.is_folder {
        Err(Error::invalid(format!("{} is a folder, not a file", entry.path)))
    } else {
        Ok(&entry.path)
    }
}

fn check_removal(warehouse: &Warehouse, entry: &Entry, is_recursive: bool) -> Result<()> {
    if !is_recursive {
        return file_path(entry).map(drop).map_err(|error| error.with_help("add -r"));
    }
    warehouse.check_removable(&entry.path)
}
