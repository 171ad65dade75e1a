//! Objects in S3, or in a store that speaks its protocol, as files.
//!
//! A folder is only a prefix of keys: it exists while something lies below it. Nothing can be renamed, so a move is a
//! copy inside the store and then a removal, one object at a time. An object appears whole, when its writer finishes.

mod bucket;
mod file;
mod options;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use futures_util::{StreamExt, TryStreamExt, stream};
use mr_core::{Error, Result, Settings};
use object_store::list::{PaginatedListOptions, PaginatedListStore};
use object_store::path::Path;
use object_store::{ObjectMeta, ObjectStore, ObjectStoreExt};

use self::bucket::{Bucket, Object};
use self::file::{Download, Upload};
use crate::{Entry, ReadFile, Storage, WriteFile, copy, join};

const SCHEMES: [&str; 3] = ["s3://", "s3a://", "s3n://"];

/// The largest object that S3 copies in one request.
const MAX_COPY_BYTES: u64 = 5 << 30;

/// The end of the name of an empty object with which Hadoop's older clients mark a folder.
const FOLDER_MARK: &str = "_$folder$";

pub struct S3(Mutex<Connections>);

struct Connections {
    settings: Settings,
    buckets: HashMap<String, Arc<Bucket>>,
}

pub fn is_s3(path: &str) -> bool {
    SCHEMES.iter().any(|scheme| path.starts_with(scheme))
}

/// Nothing behind these locks is ever half changed.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn file_entry(path: String, object: &ObjectMeta) -> Entry {
    // Whole seconds, as a listing may give a finer time than a look at one object does.
    let seconds = u128::try_from(object.last_modified.timestamp()).unwrap_or_default();
    Entry { path, is_folder: false, bytes: object.size, modified: seconds * 1_000_000_000, version: 0 }
}

fn folder_entry(path: String) -> Entry {
    Entry { path, is_folder: true, bytes: 0, modified: 0, version: 0 }
}

impl S3 {
    pub fn new(settings: &Settings) -> Self {
        Self(Mutex::new(Connections { settings: settings.clone(), buckets: HashMap::new() }))
    }

    fn object(&self, url: &str) -> Result<Object> {
        let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
        let (name, key) = rest.split_once('/').unwrap_or((rest, ""));
        if name.is_empty() || !name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b".-_".contains(&byte)) {
            // The URL is not shown, as old ones had the keys before the bucket's name.
            return Err(Error::invalid("an S3 location does not start with the name of a bucket")
                .with_help("write s3://bucket/path, and set the keys as fs.s3a.access.key and fs.s3a.secret.key"));
        }
        let key = Path::parse(key).map_err(|cause| Error::invalid(format!("cannot use {url}: {cause}")))?;
        let Connections { settings, buckets } = &mut *lock(&self.0);
        if !buckets.contains_key(name) {
            let bucket =
                Bucket::connect(name, settings).map_err(|error| error.context(format_args!("cannot use {url}")))?;
            buckets.insert(name.into(), Arc::new(bucket));
        }
        Ok(Object { bucket: buckets[name].clone(), key, url: url.into() })
    }

    fn move_object(&self, from: &Entry, to: &str) -> Result<()> {
        let (source, target) = (self.object(&from.path)?, self.object(to)?);
        if !Arc::ptr_eq(&source.bucket, &target.bucket) || from.bytes > MAX_COPY_BYTES {
            copy(self, &from.path, to)?;
        } else if source.key == target.key {
            return Ok(());
        } else {
            source.request("copy", source.bucket.store.copy(&source.key, &target.key))?;
        }
        source.request("remove", source.bucket.store.delete(&source.key))
    }

    fn move_entry(&self, from: &Entry, to: &str) -> Result<()> {
        if !from.is_folder {
            return self.move_object(from, to);
        }
        // `_SUCCESS` arrives last.
        let mut entries = self.list(&from.path)?;
        entries.sort_by_key(Entry::is_hidden);
        entries.iter().try_for_each(|entry| self.move_entry(entry, &join(to, entry.name())))
    }
}

impl Object {
    /// `None` for the bucket itself, which has no key.
    fn head(&self) -> Result<Option<ObjectMeta>> {
        if self.key.as_ref().is_empty() {
            return Ok(None);
        }
        self.request("inspect", async {
            match self.bucket.store.head(&self.key).await {
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                found => found.map(Some),
            }
        })
    }

    fn is_folder(&self) -> Result<bool> {
        let prefix = (!self.key.as_ref().is_empty()).then(|| format!("{}/", self.key));
        let options = PaginatedListOptions { max_keys: Some(1), ..PaginatedListOptions::default() };
        let page = self.request("list", self.bucket.store.list_paginated(prefix.as_deref(), options))?;
        Ok(prefix.is_none() || !page.result.objects.is_empty() || page.page_token.is_some())
    }
}

impl Storage for S3 {
    fn configure(&self, settings: &Settings) {
        let connections = &mut *lock(&self.0);
        let is_ours = |(name, _): &(&str, &str)| name.starts_with(options::PREFIX);
        if !settings.changed().filter(is_ours).eq(connections.settings.changed().filter(is_ours)) {
            *connections = Connections { settings: settings.clone(), buckets: HashMap::new() };
        }
    }

    fn list(&self, folder: &str) -> Result<Vec<Entry>> {
        let at = self.object(folder)?;
        let found = at.request("list", at.bucket.store.list_with_delimiter(Some(&at.key)))?;
        // Some tools mark a folder with an object of its own name.
        let path = |key: &Path| Some(join(folder, key.filename().filter(|_| *key != at.key)?));
        let files = found.objects.iter().filter(|object| !object.location.as_ref().ends_with(FOLDER_MARK));
        let mut entries: Vec<_> =
            files.filter_map(|object| Some(file_entry(path(&object.location)?, object))).collect();
        entries.extend(found.common_prefixes.iter().filter_map(path).map(folder_entry));
        entries.sort_unstable_by(|a, b| a.path.cmp(&b.path));
        Ok(entries)
    }

    fn stat(&self, path: &str) -> Result<Option<Entry>> {
        let at = self.object(path)?;
        // An empty object may mark a folder too.
        Ok(match at.head()? {
            Some(object) if object.size > 0 => Some(file_entry(path.into(), &object)),
            _ if at.is_folder()? => Some(folder_entry(path.into())),
            empty => empty.map(|object| file_entry(path.into(), &object)),
        })
    }

    fn open(&self, path: &str) -> Result<Arc<dyn ReadFile>> {
        let at = self.object(path)?;
        let found =
            at.head()?.ok_or_else(|| Error::io(format_args!("cannot open {path}"), "there is no such object"))?;
        Ok(Arc::new(Download::new(at, found)))
    }

    fn read_once(&self, path: &str, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let at = self.object(path)?;
        let bytes = at.request("read", at.bucket.store.get_range(&at.key, offset..offset + buffer.len() as u64))?;
        if bytes.len() != buffer.len() {
            return Err(Error::io(format_args!("cannot read {path}"), "it ends too soon"));
        }
        buffer.copy_from_slice(&bytes);
        Ok(())
    }

    fn create(&self, path: &str) -> Result<Box<dyn WriteFile>> {
        Ok(Box::new(Upload::new(self.object(path)?)))
    }

    fn create_folder(&self, folder: &str) -> Result<()> {
        self.object(folder).map(drop)
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        let missing = || Error::io(format_args!("cannot move {from} to {to}"), "there is no such object");
        self.move_entry(&self.stat(from)?.ok_or_else(missing)?, to)
    }

    fn remove(&self, path: &str) -> Result<()> {
        let at = self.object(path)?;
        let store = &at.bucket.store;
        let itself = stream::iter(at.head()?.map(Ok));
        let keys = store.list(Some(&at.key)).chain(itself).map_ok(|object| object.location);
        at.request("remove", store.delete_stream(keys.boxed()).try_for_each(async |_| Ok(())))
    }

    fn sync_folder(&self, _folder: &str) -> Result<()> {
        Ok(())
    }
}
