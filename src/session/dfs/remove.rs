//! `-rm` and `-rmdir`.

use mr_core::Result;
use mr_storage::FileSystem;

use super::Shell;
use super::arguments::Arguments;
use super::wording::Problem;
use mr_warehouse::paths::is_link;

pub fn remove(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    let entries = shell.to_take_away(arguments.at_least(1)?, arguments.has("-f"))?;
    if arguments.name != "-rmr" && !arguments.has("-r") && !arguments.has("-R") {
        let mut real = entries.iter().filter(|entry| !is_link(&entry.path));
        real.try_for_each(|entry| shell.check_is_file(entry)).map_err(|error| error.with_help("add -r"))?;
    }
    let (skips_trash, paths) = (arguments.has("-skipTrash"), entries.iter().map(|entry| entry.path.as_str()));
    // HDFS has a trash of its own.
    let for_skeps_trash = |path: &&str| !skips_trash && FileSystem::of(path) != Some(FileSystem::Hdfs);
    if paths.clone().any(|path| for_skeps_trash(&path)) {
        shell.move_to_trash(paths.clone().filter(for_skeps_trash))?;
    }
    for path in paths {
        shell.check_cancelled()?;
        let mut place = None;
        if !for_skeps_trash(&path) {
            place = if skips_trash { None } else { shell.storage.move_to_trash(path)? };
            if place.is_none() {
                shell.storage.remove(path)?;
            }
        }
        if shell.prints_as_hadoop(path) {
            let deleted = format!("Deleted {}", shell.shown(path));
            shell.print([place.map_or(deleted, |place| format!("Moved: '{path}' to trash at: {place}"))])?;
        }
    }
    Ok(())
}

pub fn remove_empty(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    let mut empty = vec![];
    for entry in shell.to_take_away(arguments.at_least(1)?, false)? {
        if !entry.is_folder || is_link(&entry.path) {
            return Err(shell.complaint(&entry.path, Problem::IsNotFolder));
        } else if shell.children(&entry.path)?.is_empty() {
            empty.push(entry.path);
        } else if !arguments.has("--ignore-fail-on-non-empty") {
            return Err(shell.complaint(&entry.path, Problem::IsNotEmpty).with_help("use -rm -r"));
        }
    }
    for folder in empty {
        // It may still hold the trash of its former files.
        match shell.storage.list(&folder)?.is_empty() {
            true => shell.storage.remove(&folder)?,
            false => shell.move_to_trash([folder.as_str()])?,
        }
    }
    Ok(())
}

impl Shell<'_> {
    fn move_to_trash<'a>(&mut self, paths: impl IntoIterator<Item = &'a str>) -> Result<()> {
        if let Some(notice) = self.warehouse.move_to_trash(paths)? {
            self.output.warning(&notice);
        }
        Ok(())
    }
}
