//! Files in HDFS, through the hdfs-native crate, which has the protocols, failover, Kerberos and wire encryption.
//!
//! Its asynchronous client is used, on the threads that the object stores use too, so that reads can run ahead.

mod cluster;
mod errors;
mod reader;
mod viewfs;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use futures_util::{StreamExt, TryStreamExt, stream};
use hdfs_native::acl::FsAction;
use hdfs_native::client::FileStatus;
use hdfs_native::file::FileWriter;
use hdfs_native::{HdfsError, WriteOptions};
use mr_core::{Error, Result, Settings};

pub use self::cluster::home;
use self::cluster::{Cluster, Inode};
use self::errors::unless_missing;
use self::reader::Reader;
use self::viewfs::MountTable;
use crate::path::{parent, split_url};
use crate::remote::{runtime, start};
use crate::version::{Version, hash};
use crate::{
    Access, Attributes, Change, Entry, Opening, ReadFile, Storage, Usage, WriteFile, join, lock, moving, trash,
};

/// Questions to a NameNode that may be open at once.
const CALLS_AT_ONCE: usize = 32;

pub struct Hdfs(Mutex<Connections>);

struct Connections {
    settings: Settings,
    /// By the part of a URL between `hdfs://` and the path.
    clusters: HashMap<String, Arc<Cluster>>,
}

struct Writer {
    file: FileWriter,
    inode: Inode,
}

fn version(status: &FileStatus) -> Version {
    Version { change: hash(&status.modification_time.to_le_bytes()), ..Version::default() }
}

fn entry(path: String, status: &FileStatus) -> Entry {
    let modified = u128::from(status.modification_time) * 1_000_000;
    Entry { path, is_folder: status.isdir, bytes: status.length as u64, modified, version: version(status).into() }
}

impl Hdfs {
    pub fn new(settings: &Settings) -> Self {
        Self(Mutex::new(Connections { settings: settings.clone(), clusters: HashMap::new() }))
    }

    fn settings(&self) -> Settings {
        lock(&self.0).settings.clone()
    }

    fn inode(&self, url: &str) -> Result<Inode> {
        let Connections { settings, clusters } = &mut *lock(&self.0);
        let target = MountTable::of(url, settings).map_or(Ok(url.into()), |table| table.target(url))?;
        let (_, authority, path) = split_url(&target);
        if !clusters.contains_key(authority) {
            let cluster = Cluster::connect(authority, settings);
            let cluster = cluster.map_err(|error| error.context(format_args!("cannot use {url}")))?;
            clusters.insert(authority.into(), cluster);
        }
        let path = if path.is_empty() { "/" } else { path };
        Ok(Inode { cluster: clusters[authority].clone(), path: path.into(), url: url.into() })
    }

    /// What a folder of a ViewFS mount table holds, if `url` is one.
    fn mount_points(&self, url: &str) -> Option<Vec<Entry>> {
        let names = MountTable::of(url, &self.settings())?.names_below(url)?;
        Some(names.iter().map(|name| Entry::folder(join(url, name))).collect())
    }

    /// For a path that is taken away.
    fn movable(&self, url: &str, verb: &str) -> Result<Inode> {
        let is_mount = MountTable::of(url, &self.settings()).is_some_and(|table| table.holds_mount(url));
        if is_mount || parent(url) == url {
            return Err(Error::invalid(format!("will not {verb} {url}, because it is the root of a file system")));
        }
        self.inode(url)
    }

    fn start_file(&self, path: &str, options: WriteOptions) -> Result<Box<dyn WriteFile>> {
        let inode = self.inode(path)?;
        let file = inode.call("create", inode.client().create(&inode.path, options))?;
        Ok(Box::new(Writer { file, inode }))
    }
}

impl Storage for Hdfs {
    fn configure(&self, settings: &Settings) {
        let connections = &mut *lock(&self.0);
        if !cluster::client_settings(settings).eq(cluster::client_settings(&connections.settings)) {
            connections.clusters.clear();
        }
        connections.settings = settings.clone();
    }

    fn list(&self, folder: &str) -> Result<Vec<Entry>> {
        if let Some(mount_points) = self.mount_points(folder) {
            return Ok(mount_points);
        }
        let at = self.inode(folder)?;
        let found = at.call("list", unless_missing(at.client().list_status(&at.path, false)))?.unwrap_or_default();
        if found.first().is_some_and(|status| status.path == at.path) {
            return Err(Error::io(format_args!("cannot list {folder}"), "it is not a folder"));
        }
        Ok(found.iter().map(|status| entry(join(folder, crate::file_name(&status.path)), status)).collect())
    }

    fn stat(&self, path: &str) -> Result<Option<Entry>> {
        if self.mount_points(path).is_some() {
            return Ok(Some(Entry::folder(path.into())));
        }
        let at = self.inode(path)?;
        let found = at.call("inspect", unless_missing(at.client().get_file_info(&at.path)))?;
        Ok(found.map(|status| entry(path.into(), &status)))
    }

    fn open(&self, path: &str) -> Result<Arc<dyn ReadFile>> {
        Ok(Arc::new(runtime()?.block_on(Reader::open(self.inode(path)?))?))
    }

    fn open_ahead<'a>(&'a self, path: &'a str, _bytes: u64) -> Opening<'a> {
        let started = self.inode(path).and_then(|at| start(Reader::open_ahead(at)));
        Box::new(move || Ok(Arc::new(runtime()?.block_on(started?)?) as Arc<dyn ReadFile>))
    }

    fn read_once(&self, path: &str, offset: u64, buffer: &mut [u8]) -> Result<()> {
        reader::read_once(&self.inode(path)?, offset, buffer)
    }

    fn create(&self, path: &str) -> Result<Box<dyn WriteFile>> {
        self.start_file(path, WriteOptions::default().overwrite(true))
    }

    fn create_within(&self, path: &str, limit: Access) -> Result<Box<dyn WriteFile>> {
        // As in Hadoop, the mode of a local file says nothing of who in a cluster may read its copy.
        let mode = if limit.group.is_some() { 0o666 } else { limit.mode & 0o666 };
        self.start_file(path, WriteOptions::default().overwrite(true).permission(mode))
    }

    fn append(&self, path: &str) -> Result<Option<Box<dyn WriteFile>>> {
        let inode = self.inode(path)?;
        let file = inode.call("append to", inode.client().append(&inode.path))?;
        Ok(Some(Box::new(Writer { file, inode })))
    }

    fn create_folder(&self, folder: &str) -> Result<()> {
        let at = self.inode(folder)?;
        at.call("create", at.client().mkdirs(&at.path, 0o777, true))
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        let (source, target) = (self.movable(from, "move")?, self.inode(to)?);
        if !source.cluster.is_same(&target.cluster) {
            return moving::by_copying(self, from, to);
        }
        if source.path == target.path {
            return Ok(());
        }
        source.call("move", source.client().rename(&source.path, &target.path, true))
    }

    fn renames_atomically(&self, from: &str, to: &str) -> Result<bool> {
        Ok(self.inode(from)?.cluster.is_same(&self.inode(to)?.cluster))
    }

    fn remove(&self, path: &str) -> Result<()> {
        let at = self.movable(path, "remove")?;
        at.call("remove", at.client().delete(&at.path, true)).map(drop)
    }

    fn remove_if_empty(&self, folder: &str) -> Result<()> {
        let at = self.movable(folder, "remove")?;
        if self.stat(folder)?.is_none_or(|found| !found.is_folder) {
            return Ok(());
        }
        at.call("remove", async {
            match at.client().delete(&at.path, false).await {
                Err(HdfsError::RPCError(class, _)) if class.ends_with("PathIsNotEmptyDirectoryException") => Ok(()),
                deleted => deleted.map(drop),
            }
        })
    }

    fn move_to_trash(&self, path: &str) -> Result<Option<String>> {
        let (at, settings) = (self.movable(path, "remove")?, self.settings());
        if !trash::is_on(&settings) && !at.server_has_trash()? {
            return Ok(None);
        }
        // Behind ViewFS it is the trash of the cluster that has the file.
        let root = format!("hdfs://{}", at.cluster.authority);
        trash::move_into(self, &format!("{root}{}", home(&settings)), &format!("{root}{}", at.path))
    }

    fn check_writable(&self, folder: &str) -> Result<()> {
        let at = self.inode(folder)?;
        at.call("change the folder", at.client().check_access(&at.path, FsAction::WriteExecute))
    }

    fn attributes(&self, entries: &[Entry]) -> Result<Vec<Attributes>> {
        let of_entry = async |Entry { path, .. }: &Entry| {
            if self.mount_points(path).is_some() {
                return Ok(Attributes { mode: 0o555, ..Attributes::nominal(true, &self.settings().caller().user()) });
            }
            let at = self.inode(path)?;
            let status = at.watch("inspect", at.client().get_file_info(&at.path)).await?;
            Ok(Attributes {
                mode: u32::from(status.permission) & 0o1777,
                owner: status.owner,
                group: status.group,
                replication: status.replication.unwrap_or(0),
                block_bytes: status.blocksize.unwrap_or(0),
                accessed: status.access_time,
            })
        };
        runtime()?.block_on(stream::iter(entries).map(of_entry).buffered(CALLS_AT_ONCE).try_collect())
    }

    fn usage(&self, path: &str) -> Result<Option<Usage>> {
        if self.mount_points(path).is_some() {
            return Ok(None);
        }
        let at = self.inode(path)?;
        let all = at.call("measure", at.client().get_content_summary(&at.path))?;
        Ok(Some(Usage {
            folders: all.directory_count,
            files: all.file_count,
            bytes: all.length,
            stored: all.space_consumed,
        }))
    }

    fn change(&self, path: &str, change: Change) -> Result<bool> {
        // The NameNode reads it as -1.
        const UNCHANGED: u64 = u64::MAX;
        let at = self.inode(path)?;
        let (client, path) = (at.client(), &at.path);
        at.call("change", async {
            match change {
                Change::Mode(mode) => client.set_permission(path, mode).await?,
                Change::Owner { user, group } => client.set_owner(path, user, group).await?,
                Change::Replication(count) => return client.set_replication(path, count).await,
                Change::Times { modified, accessed } => {
                    client.set_times(path, modified.unwrap_or(UNCHANGED), accessed.unwrap_or(UNCHANGED)).await?;
                }
            }
            Ok(true)
        })
    }

    /// A closed file is on all its DataNodes, which is as durable as Hive makes it.
    fn sync_file(&self, _path: &str) -> Result<()> {
        Ok(())
    }

    fn sync_folder(&self, _folder: &str) -> Result<()> {
        Ok(())
    }
}

impl WriteFile for Writer {
    fn write(&mut self, bytes: &[u8]) -> Result<()> {
        self.inode.call("write", self.file.write_bytes(Bytes::copy_from_slice(bytes))).map(drop)
    }

    fn finish(mut self: Box<Self>, _durable: bool) -> Result<()> {
        self.inode.call("write", self.file.close())
    }
}
