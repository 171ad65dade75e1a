//! Modes, owners and times on this machine.

use std::collections::HashMap;
use std::fs::{self, File, FileTimes};
use std::io;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::time::{Duration, UNIX_EPOCH};

use mr_core::Result;
use nix::unistd::{Group, User};

use super::failed;
use crate::{Attributes, Change, Entry};

pub fn of(entries: &[Entry]) -> Result<Vec<Attributes>> {
    // A name may have to be asked of a directory server.
    let (mut users, mut groups) = (HashMap::new(), HashMap::new());
    let user = |&id: &u32| User::from_uid(id.into()).ok().flatten().map_or(id.to_string(), |user| user.name);
    let group = |&id: &u32| Group::from_gid(id.into()).ok().flatten().map_or(id.to_string(), |group| group.name);
    let attributes = |Entry { path, is_folder, .. }: &Entry| {
        let file = fs::metadata(path).or_else(|_| fs::symlink_metadata(path)).map_err(failed("inspect", path))?;
        Ok(Attributes {
            mode: file.mode() & 0o7777,
            owner: users.entry(file.uid()).or_insert_with_key(user).clone(),
            group: groups.entry(file.gid()).or_insert_with_key(group).clone(),
            accessed: (file.atime() * 1000 + file.atime_nsec() / 1_000_000).try_into().unwrap_or(0),
            ..Attributes::nominal(*is_folder, "")
        })
    };
    entries.iter().map(attributes).collect()
}

/// See [`crate::Storage::change`].
pub fn change(path: &str, change: Change) -> io::Result<bool> {
    match change {
        Change::Mode(mode) => fs::set_permissions(path, PermissionsExt::from_mode(mode))?,
        Change::Owner { user, group } => {
            let user = user.map(|name| id("user", name, User::from_name(name)?.map(|user| user.uid.as_raw())));
            let group = group.map(|name| id("group", name, Group::from_name(name)?.map(|group| group.gid.as_raw())));
            chown(path, user.transpose()?, group.transpose()?)?;
        }
        Change::Replication(_) => return Ok(false),
        Change::Times { modified, accessed } => {
            let time = |millis| UNIX_EPOCH + Duration::from_millis(millis);
            let times = modified.map_or(FileTimes::new(), |millis| FileTimes::new().set_modified(time(millis)));
            File::open(path)?.set_times(accessed.map_or(times, |millis| times.set_accessed(time(millis))))?;
        }
    }
    Ok(true)
}

/// A name that nobody has may be a number.
fn id(kind: &str, name: &str, found: Option<u32>) -> io::Result<u32> {
    found.or(name.parse().ok()).ok_or_else(|| io::Error::other(format!("there is no {kind} called {name}")))
}
