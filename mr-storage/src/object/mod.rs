//! Objects as files. What differs between S3 and Azure is behind [`Service`].
//!
//! A folder is a prefix of keys: it exists while something lies below it, if only a marker, which is an empty object.
//! Nothing can be renamed, so a move is a copy inside the store and then a removal. An object appears whole, when its
//! writer finishes.

mod bucket;
mod download;
pub mod http;
pub mod key;
mod moving;
mod upload;

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use mr_core::{Error, Result, Settings};
use object_store::{GetOptions, GetResult, ObjectMeta, ObjectStoreExt};

pub use self::bucket::{Bucket, Extent, Listed, Object, Service, describe};
use self::download::Download;
pub use self::upload::Upload;
use crate::path::{canonical_url, split_url};
use crate::version::{Version, hash};
use crate::{Attributes, Entry, FileSystem, Opening, ReadFile, Storage, WriteFile, azure, join, lock, s3};

pub struct ObjectStorage(Mutex<Connections>);

struct Connections {
    settings: Settings,
    /// By the canonical URL of their roots.
    buckets: HashMap<String, Arc<Bucket>>,
}

/// Stores differ in whether a listing quotes an object's tag.
fn version(tag: Option<&str>) -> Version {
    Version { change: tag.map_or(0, |tag| hash(tag.trim_matches('"').as_bytes())), ..Version::default() }
}

/// Whole seconds, as a listing may give a finer time than a look at one object does.
fn file_entry(path: String, bytes: u64, seconds: i64, tag: Option<&str>) -> Entry {
    let modified = u128::try_from(seconds).unwrap_or_default() * 1_000_000_000;
    Entry { path, is_folder: false, bytes, modified, version: version(tag).into() }
}

impl ObjectStorage {
    pub fn new(settings: &Settings) -> Self {
        Self(Mutex::new(Connections { settings: settings.clone(), buckets: HashMap::new() }))
    }

    fn object(&self, url: &str) -> Result<Object> {
        let (_, authority, path) = split_url(url);
        let is_azure = FileSystem::of(url) == Some(FileSystem::Azure);
        if is_azure {
            azure::check_authority(authority)?
        } else {
            s3::check_name(authority)?
        }
        let root = canonical_url(&url[..url.len() - path.len()]);
        let path = path.strip_prefix('/').unwrap_or(path).trim_end_matches('/');
        let key = key::of_path(path);
        if !path.is_empty() && (key.is_empty() || key::for_client(&key).is_none()) {
            return Err(unusable(url));
        }
        let Connections { settings, buckets } = &mut *lock(&self.0);
        if !buckets.contains_key(&root) {
            // This fails only if a provider is installed already.
            #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is the provider that we build")]
            let _ = rustls::crypto::ring::default_provider().install_default();
            let bucket = if is_azure { azure::connect(authority, settings) } else { s3::connect(authority, settings) };
            let bucket = bucket.map_err(|error| error.context(format_args!("cannot use {url}")))?;
            buckets.insert(root.clone(), Arc::new(bucket));
        }
        Ok(Object { bucket: buckets[&root].clone(), key, url: url.into() })
    }
}

fn unusable(url: &str) -> Error {
    Error::invalid(format!("cannot use {url:?}: its key starts with a slash or holds a control character"))
        .with_help("rename the object")
}

impl Object {
    /// `None` for a key that can only be a folder's, such as the bucket's own.
    fn head(&self) -> Result<Option<GetResult>> {
        if self.key.is_empty() || self.key.ends_with('/') {
            return Ok(None);
        }
        let key = self.client_key()?;
        self.request("inspect", async {
            match self.bucket.store.get_opts(&key, GetOptions { head: true, ..Default::default() }).await {
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                found => found.map(Some),
            }
        })
    }
}

impl Storage for ObjectStorage {
    fn configure(&self, settings: &Settings) {
        let connections = &mut *lock(&self.0);
        let is_ours = |(name, _): &(&str, &str)| name.starts_with("fs.s3") || name.starts_with("fs.azure.");
        if !settings.changed().filter(is_ours).eq(connections.settings.changed().filter(is_ours)) {
            *connections = Connections { settings: settings.clone(), buckets: HashMap::new() };
        }
    }

    fn list(&self, folder: &str) -> Result<Vec<Entry>> {
        let (at, mut entries) = (self.object(folder)?, vec![]);
        let prefix = at.prefix();
        for listed in at.below(Extent::Children)? {
            let rest = &listed.key[prefix.len()..];
            let name = rest.strip_suffix('/').unwrap_or(rest);
            // The dots would be hidden names, and no path can hold them.
            if rest.is_empty() || rest.ends_with(key::OLD_MARKER) || [".", ".."].contains(&name) {
                continue;
            }
            let path = join(folder, &key::to_path(name));
            if name.contains(|character: char| character.is_ascii_control()) {
                return Err(unusable(&path));
            }
            entries.push(match name == rest {
                true => file_entry(path, listed.bytes, listed.seconds, listed.tag.as_deref()),
                false => Entry::folder(path),
            });
        }
        entries.sort_unstable_by(|a, b| a.path.cmp(&b.path).then(b.is_folder.cmp(&a.is_folder)));
        // Some tools mark a folder with an empty object of its own name.
        entries.dedup_by(|next, first| next.path == first.path && next.bytes == 0);
        Ok(entries)
    }

    fn stat(&self, path: &str) -> Result<Option<Entry>> {
        let at = self.object(path)?;
        let file = |object: ObjectMeta| {
            file_entry(path.into(), object.size, object.last_modified.timestamp(), object.e_tag.as_deref())
        };
        // An empty object may mark a folder too.
        Ok(match at.head()? {
            Some(object) if object.meta.size > 0 => Some(file(object.meta)),
            Some(object) if at.bucket.service.is_marker(&object.attributes) => Some(Entry::folder(path.into())),
            _ if !at.below(Extent::Any)?.is_empty() || at.key.is_empty() => Some(Entry::folder(path.into())),
            empty => empty.map(|object| file(object.meta)),
        })
    }

    fn open(&self, path: &str) -> Result<Arc<dyn ReadFile>> {
        let at = self.object(path)?;
        let found =
            at.head()?.ok_or_else(|| Error::io(format_args!("cannot open {path}"), "there is no such object"))?;
        Ok(Arc::new(Download::new(at, found.meta)))
    }

    fn open_ahead<'a>(&'a self, path: &'a str, bytes: u64) -> Opening<'a> {
        let started = self.object(path).and_then(|at| Download::start_with_end(at, bytes));
        // An object that is empty or has shrunk lacks those bytes. A plain look tells what is the matter.
        Box::new(move || match started.and_then(|wait| wait()) {
            Ok(download) => Ok(Arc::new(download) as Arc<dyn ReadFile>),
            Err(_) => self.open(path),
        })
    }

    fn read_once(&self, path: &str, offset: u64, buffer: &mut [u8]) -> Result<()> {
        let at = self.object(path)?;
        let range = offset..offset + buffer.len() as u64;
        let bytes = at.request("read", at.bucket.store.get_range(&at.client_key()?, range))?;
        if bytes.len() != buffer.len() {
            return Err(crate::remote::too_short(path));
        }
        buffer.copy_from_slice(&bytes);
        Ok(())
    }

    fn create(&self, path: &str) -> Result<Box<dyn WriteFile>> {
        Ok(Box::new(Upload::new(self.object(path)?)?))
    }

    fn create_folder(&self, folder: &str) -> Result<()> {
        self.object(folder).map(drop)
    }

    fn create_empty_folder(&self, folder: &str) -> Result<()> {
        let at = self.object(folder)?;
        if at.key.is_empty() {
            return Ok(());
        }
        at.bucket.service.mark_folder(&at)
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        self.move_entry(from, to)
    }

    fn renames_atomically(&self, _from: &str, _to: &str) -> Result<bool> {
        Ok(false)
    }

    fn remove(&self, path: &str) -> Result<()> {
        self.object(path)?.remove()
    }

    fn attributes(&self, entries: &[Entry]) -> Result<Vec<Attributes>> {
        let user = lock(&self.0).settings.caller().user();
        Ok(entries.iter().map(|entry| Attributes::nominal(entry.is_folder, &user)).collect())
    }

    fn sync_file(&self, _path: &str) -> Result<()> {
        Ok(())
    }

    fn sync_folder(&self, _folder: &str) -> Result<()> {
        Ok(())
    }
}
