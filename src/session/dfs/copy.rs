//! `-cp`, `-mv` and their other names. All of them go between any two places.

use std::collections::HashSet;
use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt};

use mr_core::{Error, Result};
use mr_storage::{Change, Entry, join};

use super::Shell;
use super::arguments::{Arguments, Operand};
use super::guard::behind_link;
use super::operands::local_metadata;
use super::wording::Problem;
use mr_warehouse::paths::{self, is_link, parent};

pub fn copy(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    let default_target = arguments.default_target();
    let (sources, target) = match &arguments.operands[..] {
        [_] if !arguments.lost_last_word => (&arguments.operands[..], &default_target),
        _ => arguments.sources_and_target()?,
    };
    let (mut copies, mut taken) = (vec![], HashSet::new());
    for (top, top_target) in shell.with_targets(shell.existing(sources)?, target)? {
        for source in shell.walk(&top)? {
            let target = format!("{top_target}{}", &source.path[top.path.len()..]);
            let there = shell.storage.stat(&target)?;
            if source.is_folder && there.as_ref().is_some_and(|there| there.is_folder) {
                if is_link(&target) {
                    return Err(behind_link(&target));
                }
                shell.check_recursion(&target)?;
                continue;
            }
            shell.check_free(&source, &target, there, arguments, &mut taken)?;
            shell.warehouse.check_outside_catalog(&target)?;
            copies.push((source, target));
        }
    }
    for (source, target) in &copies {
        match source.is_folder {
            true => shell.copy_empty_folder(source, target)?,
            false => shell.write_file(std::slice::from_ref(source), b"", target)?,
        }
    }
    if arguments.has("-p") {
        copies.iter().rev().try_for_each(|(source, target)| shell.preserve(source, target))?;
    }
    Ok(())
}

pub fn rename(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    let (sources, target) = arguments.sources_and_target()?;
    let (moves, mut taken) = (shell.with_targets(shell.to_take_away(sources, false)?, target)?, HashSet::new());
    for (source, target) in &moves {
        shell.check_free(source, target, shell.storage.stat(target)?, arguments, &mut taken)?;
        shell.warehouse.check_outside_catalog(target)?;
    }
    for (source, target) in &moves {
        shell.check_cancelled()?;
        shell.storage.rename(&source.path, target)?;
    }
    Ok(())
}

impl Shell<'_> {
    /// Where each source goes: into the target if that is a folder, and otherwise to the target itself.
    fn with_targets(&self, sources: Vec<Entry>, target: &Operand) -> Result<Vec<(Entry, String)>> {
        let pattern = self.resolve(target)?;
        let needs_folder = sources.len() + self.missed.borrow().len() > 1 || target.text.ends_with('/');
        let (path, is_folder) = match &self.matching(&pattern)?[..] {
            [_, _, ..] => return Err(Error::invalid(format!("the target {pattern} matches more than one path"))),
            [file] if needs_folder && !file.is_folder => {
                return Err(self.complaint(&file.path, Problem::IsNotFolder));
            }
            [found] => (found.path.clone(), found.is_folder),
            [] if mr_storage::glob::has_wildcard(&target.text) => {
                return Err(self.complaint(&pattern, Problem::Missing));
            }
            // A folder in an object store needs no making.
            [] if paths::is_object_store(&pattern) => (pattern.clone(), needs_folder),
            [] if needs_folder => {
                return Err(self.complaint(&pattern, Problem::Missing).with_help("make it with -mkdir"));
            }
            [] if self.storage.stat(parent(&pattern))?.is_none() => {
                return Err(self.complaint(parent(&pattern), Problem::Missing));
            }
            [] => (pattern.clone(), false),
        };
        let with_target = |source: Entry| {
            let target = if is_folder { join(&path, source.name()) } else { path.clone() };
            if path != pattern {
                self.check_links(&pattern, &target)?;
            }
            match paths::relative(&paths::real(&source.path), &paths::real(&target)) {
                Some("") => Err(Error::invalid(format!("cannot put {target} onto itself"))),
                Some(_) => Err(Error::invalid(format!("cannot put {} inside itself, at {target}", source.path))),
                None => Ok((source, target)),
            }
        };
        sources.into_iter().map(with_target).collect()
    }

    /// `taken` holds the targets of the earlier sources.
    fn check_free(
        &self,
        source: &Entry,
        target: &str,
        there: Option<Entry>,
        arguments: &Arguments,
        taken: &mut HashSet<String>,
    ) -> Result<()> {
        let exists = || self.complaint(target, Problem::Exists);
        match there {
            _ if !taken.insert(target.into()) => Err(Error::invalid(format!("two sources would both become {target}"))),
            None => Ok(()),
            Some(there) if there.is_folder || source.is_folder || arguments.name == "-mv" => Err(exists()),
            Some(_) if !arguments.has("-f") => Err(exists().with_help("add -f to replace it")),
            Some(_) => Ok(()),
        }
    }

    /// Gives a copy the time and the mode of its source, as far as both have them.
    fn preserve(&self, source: &Entry, target: &str) -> Result<()> {
        if local_metadata(target).is_some_and(|copy| !copy.is_file() && !copy.is_dir()) {
            return Ok(());
        }
        if source.modified > 0 {
            let modified = Some((source.modified / 1_000_000) as u64);
            self.storage.change(target, Change::Times { modified, accessed: None })?;
        }
        if !paths::is_object_store(&source.path) {
            self.storage.change(target, Change::Mode(self.attributes(source)?.mode & 0o1777))?;
        }
        Ok(())
    }

    /// The copy of a private folder is private.
    fn copy_empty_folder(&self, source: &Entry, target: &str) -> Result<()> {
        self.storage.create_empty_folder(target)?;
        if let (Some(source), Some(copy)) = (local_metadata(&source.path), local_metadata(target)) {
            let group = if source.gid() == copy.gid() { source.mode() } else { source.mode() << 3 };
            let mode = copy.mode() & (0o7700 | (group & 0o070) | (source.mode() & 0o007));
            // A file system without modes has none to keep.
            fs::set_permissions(target, PermissionsExt::from_mode(mode)).ok();
        }
        Ok(())
    }
}
