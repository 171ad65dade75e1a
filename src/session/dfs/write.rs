//! The commands that make a folder, or one file from any number of others.

use std::os::unix::fs::MetadataExt;
use std::time::UNIX_EPOCH;

use mr_core::settings::TIME_ZONE;
use mr_core::{Error, Result};
use mr_java::Zone;
use mr_java::date_pattern::DatePattern;
use mr_storage::{Access, Change, Entry, join, read_blocks};

use super::Shell;
use super::arguments::{Arguments, Operand};
use super::operands::{is_checksum, local_metadata};
use super::wording::Problem;
use mr_warehouse::paths::{self, parent};

pub fn make_folders(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    for (path, there) in shell.targets(arguments.at_least(1)?)? {
        // Scripts take a folder for a lock, and count on the failure.
        let is_strict = shell.is_program && !arguments.has("-p");
        match there {
            Some(there) if !there.is_folder => return Err(shell.complaint(&path, Problem::IsNotFolder)),
            Some(_) if is_strict => return Err(shell.complaint(&path, Problem::Exists)),
            None if is_strict && !paths::is_object_store(&path) && shell.storage.stat(parent(&path))?.is_none() => {
                return Err(shell.complaint(&path, Problem::Missing));
            }
            _ => {}
        }
        shell.storage.create_empty_folder(&path)?;
    }
    Ok(())
}

pub fn touch_empty(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    let targets = shell.targets(arguments.at_least(1)?)?;
    let is_filled = |there: &&Entry| there.is_folder || there.bytes > 0;
    if let Some(filled) = targets.iter().filter_map(|(_, there)| there.as_ref()).find(is_filled) {
        return Err(Error::invalid(format!("{} is not an empty file", filled.path)));
    }
    targets.iter().try_for_each(|(path, _)| shell.storage.create(path)?.finish(false))
}

pub fn touch(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    let now = UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as u64;
    let time = Some(arguments.values("-t").last().map_or(Ok(now), |text| shell.parse_time(text))?);
    let times = match (arguments.has("-a"), arguments.has("-m")) {
        (true, false) => Change::Times { modified: None, accessed: time },
        (false, true) => Change::Times { modified: time, accessed: None },
        _ => Change::Times { modified: time, accessed: time },
    };
    for (path, there) in shell.targets(arguments.at_least(1)?)? {
        match there {
            None if arguments.has("-c") => continue,
            None => shell.storage.create(&path)?.finish(false)?,
            Some(_) => {}
        }
        if !shell.storage.change(&path, times)? && (there.is_some() || arguments.has("-t")) {
            shell.output.warning(&format!("an object store does not let the time of {path} be set"));
        }
    }
    Ok(())
}

pub fn append(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    let (sources, target) = arguments.sources_and_target()?;
    let (mut sources, (target, there)) = (shell.existing(sources)?, shell.target(target)?);
    sources.iter().chain(&there).try_for_each(|entry| shell.check_is_file(entry))?;
    if sources.iter().any(|source| paths::real(&source.path) == paths::real(&target)) {
        return Err(Error::invalid(format!("cannot append {target} to itself")));
    }
    let appending = if there.is_some() { shell.storage.append(&target)? } else { None };
    let Some(mut file) = appending else {
        // An object cannot grow, so it is written again.
        sources.splice(..0, there);
        shell.storage.create_folder(parent(&target))?;
        return shell.write_file(&sources, b"", &target);
    };
    sources.iter().try_for_each(|source| shell.read(source, |block| file.write(block)))?;
    file.finish(false)
}

pub fn merge(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    let (sources, target) = arguments.sources_and_target()?;
    let ((target, there), mut files) = (shell.target(target)?, vec![]);
    there.as_ref().map_or(Ok(()), |there| shell.check_is_file(there))?;
    for source in shell.existing(sources)? {
        if source.is_folder { files.extend(shell.children(&source.path)?) } else { files.push(source) }
    }
    if let Some(folder) = files.iter().find(|entry| entry.is_folder && !entry.is_hidden()) {
        let message = format!("-getmerge leaves out folders such as {}; name them with a glob", folder.path);
        shell.output.warning(&message);
    }
    let (real_target, count) = (paths::real(&target), files.len());
    // The result of an earlier run is no source.
    files.retain(|file| paths::real(&file.path) != real_target);
    if files.is_empty() && count > 0 {
        return Err(Error::invalid(format!("cannot put {target} onto itself")));
    }
    files
        .retain(|file| !file.is_folder && !is_checksum(file) && (file.bytes > 0 || !arguments.has("-skip-empty-file")));
    shell.storage.create_folder(parent(&target))?;
    shell.write_file(&files, if arguments.has("-nl") { b"\n" } else { b"" }, &target)
}

/// What all the local files among `paths` allow, though always writing by the owner.
fn common_access<'a>(paths: impl Iterator<Item = &'a str>) -> Option<Access> {
    let each =
        paths.filter_map(local_metadata).map(|file| Access { mode: file.mode() | 0o600, group: Some(file.gid()) });
    each.reduce(|all, next| {
        let mode = all.mode & next.mode;
        Access { mode: if all.group == next.group { mode } else { mode & (0o707 | ((mode << 3) & 0o070)) }, ..all }
    })
}

impl Shell<'_> {
    /// A path that is to be written, and what is there now.
    fn target(&self, word: &Operand) -> Result<(String, Option<Entry>)> {
        let path = self.resolve(word)?;
        self.warehouse.check_outside_catalog(&path)?;
        let there = self.storage.stat(&path)?;
        Ok((path, there))
    }

    fn targets(&self, words: &[Operand]) -> Result<Vec<(String, Option<Entry>)>> {
        words.iter().map(|word| self.target(word)).collect()
    }

    /// In milliseconds since 1970.
    fn parse_time(&self, text: &str) -> Result<u64> {
        let invalid = || Error::invalid(format!("`{text}` is not a time such as 20240131:235959"));
        let zone = Zone::local(&self.settings.get(&TIME_ZONE)).map_err(Error::internal)?;
        let pattern = DatePattern::new("yyyyMMdd:HHmmss").map_err(Error::internal)?;
        let millis = pattern.parse(text.as_bytes(), &zone).and_then(|millis| millis.try_into().ok());
        millis.ok_or_else(invalid)
    }

    pub(super) fn read(&self, source: &Entry, mut take: impl FnMut(&[u8]) -> Result<()>) -> Result<()> {
        let file = source.open(self.storage)?;
        read_blocks(&*file, 0..source.bytes, |block| self.check_cancelled().and_then(|()| take(block)))
    }

    /// Writes the sources, each followed by `end`, to a file that appears whole and is no more public than they are,
    /// or than the file that it replaces.
    pub(super) fn write_file(&self, sources: &[Entry], end: &[u8], target: &str) -> Result<()> {
        let fill = |mut file: Box<dyn mr_storage::WriteFile>, durable| {
            for source in sources {
                self.read(source, |block| file.write(block))?;
                file.write(end)?;
            }
            file.finish(durable)
        };
        // `/dev/stdout` is written to, not replaced.
        let is_device = local_metadata(target).is_some_and(|there| !there.is_file() || parent(target) == "/dev");
        if paths::is_object_store(target) || is_device {
            return fill(self.storage.create(target)?, false);
        }
        let unfinished = join(parent(target), &format!(".skep-copying-{:016x}", fastrand::u64(..)));
        let file = match common_access(sources.iter().map(|source| source.path.as_str()).chain([target])) {
            Some(limit) => self.storage.create_within(&unfinished, limit),
            None => self.storage.create(&unfinished),
        };
        let written = file.and_then(|file| fill(file, true)).and_then(|()| self.storage.rename(&unfinished, target));
        written.map_err(|error| {
            self.storage.remove(&unfinished).ok();
            error.context(format_args!("cannot write {target}"))
        })
    }
}
