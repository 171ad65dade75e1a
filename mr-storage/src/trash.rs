//! Hadoop's trash: `/data/x` goes to `.Trash/Current/data/x` in the user's home on the same file system.
//!
//! A NameNode empties it. Nothing here does.

use std::time::UNIX_EPOCH;

use mr_core::settings::TRASH_MINUTES;
use mr_core::{Error, Result, Settings};

use crate::path::{home_beside, parent, split_url};
use crate::{Change, FileSystem, Storage, join};

pub fn is_on(settings: &Settings) -> bool {
    settings.get(&TRASH_MINUTES) > 0
}

/// See [`Storage::move_to_trash`].
pub fn move_into(storage: &dyn Storage, home: &str, path: &str) -> Result<Option<String>> {
    let trash = join(home, ".Trash");
    let holds = |folder: &str, path: &str| join(path, "").starts_with(&join(folder, ""));
    if holds(&trash, path) || storage.stat(path)?.is_none() {
        return Ok(None);
    }
    if holds(path, &trash) {
        return Err(Error::invalid(format!("cannot move {path} to the trash, as it contains the trash")));
    }
    let place = free_place(storage, &trash, split_url(path).2);
    let place = place.map_err(|error| error.context(format_args!("cannot move {path} to the trash")))?;
    storage.rename(path, &place)?;
    Ok(Some(place))
}

/// Makes room in the trash for a path on HDFS that is going to be moved there. `None` for other paths, whose trash
/// nothing would empty, and if `fs.trash.interval` is 0.
pub fn place_in_hdfs_trash(storage: &dyn Storage, settings: &Settings, path: &str) -> Result<Option<String>> {
    if !is_on(settings) || FileSystem::of(path) != Some(FileSystem::Hdfs) {
        return Ok(None);
    }
    let place = free_place(storage, &join(&home_beside(path, settings)?, ".Trash"), split_url(path).2);
    place.map(Some).map_err(|error| error.context(format_args!("cannot move {path} to the trash")))
}

/// As in Hadoop, a name that is taken gets the time added.
fn free_place(storage: &dyn Storage, trash: &str, path: &str) -> Result<String> {
    if storage.stat(trash)?.is_none() {
        storage.create_folder(trash)?;
        storage.change(trash, Change::Mode(0o700))?;
    }
    let mut place = join(trash, "Current");
    let mut names = path.split('/').filter(|name| !name.is_empty()).peekable();
    while let Some(name) = names.next() {
        let (usual, is_last) = (join(&place, name), names.peek().is_none());
        place.clone_from(&usual);
        while storage.stat(&place)?.is_some_and(|there| is_last || !there.is_folder) {
            place = format!("{usual}{}", UNIX_EPOCH.elapsed().unwrap_or_default().as_millis());
        }
    }
    storage.create_folder(parent(&place))?;
    Ok(place)
}

#[cfg(test)]
mod tests {
    use std::fs;

    use super::*;
    use crate::LocalDisk;

    #[test]
    fn nothing_in_the_trash_is_replaced() {
        let folder = tempfile::tempdir().unwrap();
        let [home, file] = ["home", "x"].map(|name| folder.path().join(name).display().to_string());
        let places = ["1", "2"].map(|contents| {
            fs::write(&file, contents).unwrap();
            move_into(&LocalDisk, &home, &file).unwrap().unwrap()
        });
        assert_eq!(places[0], format!("{home}/.Trash/Current{file}"));
        assert_eq!(places.each_ref().map(|place| fs::read_to_string(place).unwrap()), ["1", "2"]);
        assert_eq!(move_into(&LocalDisk, &home, &places[0]).unwrap(), None);
        assert!(move_into(&LocalDisk, &home, &home).is_err());
    }
}
