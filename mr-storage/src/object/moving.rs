//! Moving and removing objects and folders, with their markers.
//!
//! A move copies everything and only then deletes it, so one that was cut short can be repeated.

use std::sync::Arc;

use futures_util::{StreamExt, TryStreamExt, stream};
use mr_core::{Error, Result};
use object_store::ObjectStoreExt;

use super::bucket::Object;
use super::{Extent, ObjectStorage, key};
use crate::{Storage, copy, file_name, join};

/// The largest object that S3 copies in one request.
const MAX_COPY_BYTES: u64 = 5 << 30;

/// A copy of a small object is nearly all waiting.
const COPIES_AT_ONCE: usize = 16;

impl ObjectStorage {
    pub(super) fn move_entry(&self, from: &str, to: &str) -> Result<()> {
        let (source, target) = (self.object(from)?, self.object(to)?);
        source.check_is_not_root("move")?;
        let failed = |cause| Error::io(format_args!("cannot move {from} to {to}"), cause);
        let entry = self.stat(from)?.ok_or_else(|| failed("there is no such object"))?;
        if Arc::ptr_eq(&source.bucket, &target.bucket) && target.prefix().starts_with(&source.prefix()) {
            return if source.key == target.key { Ok(()) } else { Err(failed("the folder holds its destination")) };
        }
        if !entry.is_folder {
            self.copy_objects(&[(from.into(), to.into(), entry.bytes)])?;
            return source.bucket.service.delete_file(&source);
        }
        // What cannot be read stays where it is, or a committed statement could never finish.
        let mut below = source.below(Extent::All)?;
        below.retain(|listed| key::for_client(&listed.key).is_some());
        if below.is_empty() {
            self.create_empty_folder(to)?;
        }
        let (mut files, mut hidden) = (vec![], vec![]);
        for listed in &below {
            let rest = &listed.key[source.prefix().len()..];
            let path = key::to_path(rest.strip_suffix('/').unwrap_or(rest));
            let move_of_file = (join(from, &path), join(to, &path), listed.bytes);
            match rest {
                "" => self.create_empty_folder(to)?,
                _ if rest.ends_with('/') => self.create_empty_folder(&move_of_file.1)?,
                _ if file_name(rest).starts_with(['_', '.']) => hidden.push(move_of_file),
                _ => files.push(move_of_file),
            }
        }
        // `_SUCCESS` arrives last.
        self.copy_objects(&files)?;
        self.copy_objects(&hidden)?;
        source.bucket.service.delete_folder(&source, below)
    }

    /// Takes each one's source, target and length. The sources are in one bucket, and so are the targets.
    fn copy_objects(&self, copies: &[(String, String, u64)]) -> Result<()> {
        let mut in_store = vec![];
        for (from, to, bytes) in copies {
            let (source, target) = (self.object(from)?, self.object(to)?);
            if Arc::ptr_eq(&source.bucket, &target.bucket) && *bytes <= MAX_COPY_BYTES {
                in_store.push((source.client_key()?, target.client_key()?, source));
            } else {
                copy(self, from, to)?;
            }
        }
        let copies =
            stream::iter(&in_store).map(Ok).try_for_each_concurrent(COPIES_AT_ONCE, async |(from, to, source)| {
                let failed = |cause| source.error("copy", cause);
                source.bucket.creator.copy(from, to).await.map_err(failed)?;
                source.bucket.service.finish_copy(to.as_ref()).await.map_err(failed)
            });
        crate::remote::runtime()?.block_on(copies)
    }
}

impl Object {
    pub fn remove(&self) -> Result<()> {
        self.check_is_not_root("remove")?;
        // As in `stat`, an object with contents is a file, whatever other keys start with its own.
        match self.head()? {
            Some(object) if object.meta.size > 0 => self.bucket.service.delete_file(self),
            _ => self.bucket.service.delete_folder(self, self.below(Extent::All)?),
        }
    }

    fn check_is_not_root(&self, verb: &str) -> Result<()> {
        match self.key.is_empty() {
            true => Err(Error::invalid(format!("will not {verb} {}, because it is the root of a bucket", self.url))),
            false => Ok(()),
        }
    }
}
