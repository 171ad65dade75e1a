//! From the words of a command to files and folders.

use std::fs::{self, Metadata};

use mr_core::{Error, Result};
use mr_storage::{Entry, glob};

use super::Shell;
use super::arguments::Operand;
use super::wording::Problem;
use mr_warehouse::paths::{self, is_link};

/// Whether it is a trash or a staging folder, which a command sees only if it names it.
pub fn is_skeps_own(entry: &Entry) -> bool {
    entry.name().starts_with(".skep-")
}

/// Whether it is the checksum that Hadoop keeps beside a local file, and does not show.
pub fn is_checksum(entry: &Entry) -> bool {
    entry.name().starts_with('.') && entry.name().ends_with(".crc")
}

/// `None` for a URL, or one that is not there.
pub fn local_metadata(path: &str) -> Option<Metadata> {
    if paths::is_url(path) { None } else { fs::metadata(path).ok() }
}

impl Shell<'_> {
    pub(super) fn resolve(&self, word: &Operand) -> Result<String> {
        let resolve = if word.is_local { paths::resolve_local } else { paths::resolve };
        resolve(&word.text, self.settings)
    }

    /// What a resolved path or glob stands for. As in Hadoop's shell, wildcards match hidden names too.
    pub(super) fn matching(&self, pattern: &str) -> Result<Vec<Entry>> {
        let mut found = glob::expand_among(self.storage, pattern, &|entry| !is_skeps_own(entry))?;
        if found.is_empty() && is_link(pattern) {
            found.push(Entry { path: pattern.into(), is_folder: false, bytes: 0, modified: 0, version: 0 });
        }
        Ok(found)
    }

    /// Each word must match something.
    pub(super) fn existing(&self, words: &[Operand]) -> Result<Vec<Entry>> {
        let (mut entries, mut missing) = (vec![], vec![]);
        for word in words {
            let pattern = self.resolve(word)?;
            match self.matching(&pattern)? {
                found if found.is_empty() => missing.push(self.complaint(&pattern, Problem::Missing)),
                found => entries.extend(found),
            }
        }
        self.fail_or_note(missing, &entries).map(|()| entries)
    }

    /// A statement fails at once. The program goes on with what it has `found`.
    pub(super) fn fail_or_note(&self, mut missing: Vec<Error>, found: &[Entry]) -> Result<()> {
        if !missing.is_empty() && (!self.is_program || found.is_empty()) {
            return Err(missing.swap_remove(0));
        }
        self.missed.borrow_mut().extend(missing);
        Ok(())
    }

    /// The operands' matches, or else the folder at which relative paths start.
    pub(super) fn named_or_here(&self) -> Result<Vec<Entry>> {
        match self.operands {
            [] => self.existing(&[Operand::new(".", false)]),
            named => self.existing(named),
        }
    }

    pub(super) fn check_is_file(&self, entry: &Entry) -> Result<()> {
        if entry.is_folder { Err(self.complaint(&entry.path, Problem::IsFolder)) } else { Ok(()) }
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
