//! `-rm` and `-rmdir`.

use mr_core::{Error, Result};

use super::Shell;
use super::arguments::Arguments;
use super::operands::check_is_file;
use mr_warehouse::paths::is_link;

pub fn remove(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    let entries = shell.to_take_away(arguments.at_least(1)?, arguments.has("-f"))?;
    if arguments.name != "-rmr" && !arguments.has("-r") && !arguments.has("-R") {
        let mut real = entries.iter().filter(|entry| !is_link(&entry.path));
        real.try_for_each(check_is_file).map_err(|error| error.with_help("add -r"))?;
    }
    let mut paths = entries.iter().map(|entry| entry.path.as_str());
    if arguments.has("-skipTrash") {
        return paths.try_for_each(|path| shell.check_cancelled().and_then(|()| shell.storage.remove(path)));
    }
    shell.move_to_trash(paths)
}

pub fn remove_empty(shell: &mut Shell, arguments: &Arguments) -> Result<()> {
    let mut empty = vec![];
    for entry in shell.to_take_away(arguments.at_least(1)?, false)? {
        if !entry.is_folder || is_link(&entry.path) {
            return Err(Error::invalid(format!("{} is not a folder", entry.path)));
        } else if shell.children(&entry.path)?.is_empty() {
            empty.push(entry.path);
        } else if !arguments.has("--ignore-fail-on-non-empty") {
            return Err(Error::invalid(format!("{} is not empty", entry.path)).with_help("use -rm -r"));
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
