//! What a command may change. The warehouse knows the protected places; here are the ways in which a command could
//! reach more than its author meant: an empty variable, a glob that matches everything, and a link.

use std::collections::HashSet;

use mr_core::{Error, Result};
use mr_storage::{Entry, glob};

use super::Shell;
use super::arguments::Operand;
use super::wording::Problem;
use mr_warehouse::paths::{self, is_link, parent};

/// The folders that `path` lies in, from the nearest outwards.
fn ancestors(path: &str) -> impl Iterator<Item = &str> {
    paths::levels(path).skip(1)
}

/// `/data/${day}` would be all of `/data`, and `day=${day}*` every day. `out${suffix}` is still one name.
fn check_variables(word: &Operand) -> Result<()> {
    let widens = |&at: &usize| {
        let (before, after) = word.text.split_at(at);
        let name = [before.rsplit('/').next(), after.split('/').next()].map(Option::unwrap_or_default).concat();
        ["", ".", ".."].contains(&name.as_str()) || glob::has_wildcard(&name)
    };
    match word.empty_variables.iter().any(widens) {
        true => Err(Error::invalid(format!("an empty variable has turned a path into {}", word.text))
            .with_help("set the variable, or write that path out if it is meant")),
        false => Ok(()),
    }
}

impl Shell<'_> {
    /// What the words match, for a command that changes it. `may_be_missing` lets a word match nothing.
    pub(super) fn to_change(&self, words: &[Operand], may_be_missing: bool) -> Result<Vec<Entry>> {
        let (mut entries, mut missing) = (vec![], vec![]);
        for word in words {
            check_variables(word)?;
            let pattern = self.resolve(word)?;
            let found = self.matching(&pattern)?;
            if found.is_empty() && !may_be_missing {
                missing.push(self.complaint(&pattern, Problem::Missing));
            }
            found.iter().try_for_each(|entry| self.check_links(&pattern, &entry.path))?;
            entries.extend(found);
        }
        self.fail_or_note(missing, &entries).map(|()| entries)
    }

    /// Like [`Self::to_change`], for a command that removes or moves it. What lies inside another match is left out.
    pub(super) fn to_take_away(&self, words: &[Operand], may_be_missing: bool) -> Result<Vec<Entry>> {
        for word in words {
            self.check_empties_nothing_protected(&self.resolve(word)?)?;
        }
        let mut entries = self.to_change(words, may_be_missing)?;
        entries.iter().try_for_each(|entry| self.warehouse.check_removable(&entry.path))?;
        let (all, mut seen) = (HashSet::<_>::from_iter(entries.iter().map(|entry| entry.path.clone())), HashSet::new());
        entries.retain(|entry| {
            !ancestors(&entry.path).any(|above| all.contains(above)) && seen.insert(entry.path.clone())
        });
        Ok(entries)
    }

    fn check_empties_nothing_protected(&self, pattern: &str) -> Result<()> {
        for emptied in glob::emptied_folders(pattern) {
            for folder in self.matching(&emptied)? {
                let checked = self.warehouse.check_removable(&folder.path);
                checked.map_err(|error| error.context(format_args!("{pattern} matches everything in its folder")))?;
            }
        }
        Ok(())
    }

    /// Refuses a path that a glob found behind a link, if that link is in the warehouse or was itself found by the glob.
    /// In a copy of a warehouse it may lead to the original.
    pub(super) fn check_links(&self, pattern: &str, path: &str) -> Result<()> {
        if path == pattern {
            return Ok(());
        }
        for link in ancestors(path).filter(|above| is_link(above)) {
            if !paths::holds(link, pattern) || self.is_in_warehouse(link)? {
                return Err(behind_link(link));
            }
        }
        Ok(())
    }

    /// Refuses to work through all of a folder that is behind a link in the warehouse.
    pub(super) fn check_recursion(&self, folder: &str) -> Result<()> {
        for link in [folder].into_iter().chain(ancestors(folder)).filter(|level| is_link(level)) {
            if self.is_in_warehouse(link)? {
                return Err(behind_link(link));
            }
        }
        Ok(())
    }

    fn is_in_warehouse(&self, link: &str) -> Result<bool> {
        Ok(paths::holds(self.warehouse.root()?, &paths::real(parent(link))))
    }
}

pub fn behind_link(link: &str) -> Error {
    Error::invalid(format!("will not change what lies behind {link}, which is a link to {}", paths::real(link)))
        .with_help("name that folder itself, if it is meant")
}
