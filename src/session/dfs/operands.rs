//! From the words of a command to files and folders.

use std::fs::{self, Metadata};

use mr_core::{Error, Result};
use mr_storage::{Entry, glob};
use mr_syntax::DfsWord;

use super::Shell;
use mr_warehouse::paths::{self, is_link};

/// Whether it is a trash or a staging folder, which a command sees only if it names it.
pub fn is_skeps_own(entry: &Entry) -> bool {
    entry.name().starts_with(".skep-")
}

/// Whether it is the checksum that Hadoop keeps beside a local file, and does not show.
pub fn is_checksum(entry: &Entry) -> bool {
    entry.name().starts_with('.') && entry.name().ends_with(".crc")
}

/// `None` for a path in S3, or one that is not there.
pub fn local_metadata(path: &str) -> Option<Metadata> {
    if paths::is_url(path) { None } else { fs::metadata(path).ok() }
}

pub fn no_such(path: &str) -> Error {
    Error::invalid(format!("{path}: no such file or folder"))
}

pub fn check_is_file(entry: &Entry) -> Result<()> {
    if entry.is_folder { Err(Error::invalid(format!("{} is a folder, not a file", entry.path))) } else { Ok(()) }
}

impl Shell<'_> {
    /// What a resolved path or glob stands for. As in Hadoop's shell, wildcards match hidden names too.
    pub(super) fn matching(&self, pattern: &str) -> Result<Vec<Entry>> {
        let mut found = glob::expand_among(self.storage, pattern, &|entry| !is_skeps_own(entry))?;
        if found.is_empty() && is_link(pattern) {
            found.push(Entry { path: pattern.into(), is_folder: false, bytes: 0, modified: 0, version: 0 });
        }
        Ok(found)
    }

    /// Each word must match something.
    pub(super) fn existing(&self, words: &[&DfsWord]) -> Result<Vec<Entry>> {
        let mut entries = vec![];
        for word in words {
            let pattern = paths::resolve(&word.text, self.settings.caller())?;
            match self.matching(&pattern)? {
                found if found.is_empty() => return Err(no_such(&pattern)),
                found => entries.extend(found),
            }
        }
        Ok(entries)
    }

    pub(super) fn children(&self, folder: &str) -> Result<Vec<Entry>> {
        self.check_cancelled()?;
        let mut entries = self.storage.list(folder)?;
        entries.retain(|entry| !is_skeps_own(entry));
        Ok(entries)
    }

    /// `top` and all below it, each folder before what it holds. Links are followed.
    pub(super) fn walk(&self, top: &Entry) -> Result<Vec<Entry>> {
        let (mut found, mut waiting, mut above) = (vec![], vec![(top.clone(), 0)], vec![]);
        while let Some((entry, depth)) = waiting.pop() {
            if entry.is_folder {
                let real = paths::real(&entry.path);
                above.truncate(depth);
                if above.contains(&real) {
                    return Err(Error::invalid(format!("{} leads back to {real}, which holds it", entry.path)));
                }
                above.push(real);
                waiting.extend(self.children(&entry.path)?.into_iter().rev().map(|child| (child, depth + 1)));
            }
            found.push(entry);
        }
        Ok(found)
    }
}
