//! The client of one bucket, behind calls that block and errors that hold no secrets.

use std::sync::Arc;

use futures_util::future::{BoxFuture, FutureExt};
use mr_core::{Error, ErrorKind, Result};
use object_store::multipart::MultipartStore;
use object_store::path::Path;
use object_store::{Attributes, ObjectStore};

use super::{key, unusable};
use crate::remote::runtime;
use crate::version::replaced;

/// A bucket of S3, or a container of Azure.
pub struct Bucket {
    pub store: Arc<dyn Client>,
    /// For the requests that make an object. Only they may carry its ACL and storage class.
    pub creator: Arc<dyn Client>,
    pub service: Box<dyn Service>,
    pub part_bytes: usize,
    /// What messages must not show.
    pub secrets: Vec<String>,
}

pub trait Client: ObjectStore + MultipartStore {}

impl<T: ObjectStore + MultipartStore> Client for T {}

/// What skep asks of a store itself, as the client hides the markers of folders and fails on a key such as `a//b`.
pub trait Service: Send + Sync {
    /// One page of what lies below `at`, and the token for the next.
    fn list_page(&self, at: &Object, extent: Extent, token: Option<&str>) -> Result<(Vec<Listed>, Option<String>)>;

    /// One that is not there is no error.
    fn delete_file(&self, at: &Object) -> Result<()>;

    /// Deletes a folder's markers, and what was listed `below` it.
    fn delete_folder(&self, at: &Object, below: Vec<Listed>) -> Result<()>;

    fn mark_folder(&self, at: &Object) -> Result<()>;

    /// Whether an empty object with these attributes stands for a folder of its name.
    fn is_marker(&self, _attributes: &Attributes) -> bool {
        false
    }

    /// Waits until the copy that the store has accepted is whole.
    fn finish_copy<'a>(&'a self, _key: &'a str) -> BoxFuture<'a, object_store::Result<()>> {
        async { Ok(()) }.boxed()
    }
}

/// An object, or with a slash at the end of its key, a folder.
pub struct Listed {
    pub key: String,
    pub bytes: u64,
    /// Since 1970.
    pub seconds: i64,
    pub tag: Option<String>,
}

#[derive(Clone, Copy)]
pub enum Extent {
    /// Enough to tell whether there is anything.
    Any,
    Children,
    All,
}

impl Listed {
    pub fn folder(key: String) -> Self {
        Self { key, bytes: 0, seconds: 0, tag: None }
    }
}

/// A key in a bucket, with the URL that messages call it by.
#[derive(Clone)]
pub struct Object {
    pub bucket: Arc<Bucket>,
    pub key: String,
    pub url: String,
}

impl Object {
    /// What the keys below this one start with.
    pub fn prefix(&self) -> String {
        if self.key.is_empty() { String::new() } else { format!("{}/", self.key) }
    }

    /// What lies below this key. In S3 that includes its own marker.
    pub fn below(&self, extent: Extent) -> Result<Vec<Listed>> {
        let (prefix, mut found, mut token) = (self.prefix(), vec![], None);
        loop {
            let (page, next) = self.bucket.service.list_page(self, extent, token.as_deref())?;
            found.extend(page.into_iter().filter(|listed| listed.key.starts_with(&prefix)));
            if next.is_none() || (matches!(extent, Extent::Any) && !found.is_empty()) {
                return Ok(found);
            }
            token = next;
        }
    }

    pub fn client_key(&self) -> Result<Path> {
        key::for_client(&self.key).ok_or_else(|| unusable(&self.url))
    }

    /// Waits for a request, which has been retried by the time it fails.
    pub fn request<T>(&self, verb: &str, request: impl Future<Output = object_store::Result<T>>) -> Result<T> {
        runtime()?.block_on(request).map_err(|cause| self.error(verb, cause))
    }

    pub fn error(&self, verb: &str, cause: object_store::Error) -> Error {
        let cause_text = describe(&cause, &self.bucket.secrets);
        let error = |kind| Error::new(kind, format!("cannot {verb} {}: {cause_text}", self.url));
        match cause {
            object_store::Error::Precondition { .. } => replaced(&self.url),
            _ if ["401 Unauthorized", "403 Forbidden", "AccessDenied"].iter().any(|word| cause_text.contains(word)) => {
                error(ErrorKind::Invalid).with_help("check the keys, and what the bucket allows them")
            }
            _ => error(ErrorKind::Io),
        }
    }
}

/// A server's answer can repeat the request's keys, so only its code and message are kept, and those are searched too.
pub fn describe(error: &(dyn std::error::Error + 'static), secrets: &[String]) -> String {
    let mut text = error.to_string();
    let root = std::iter::successors(error.source(), |cause| cause.source()).last().map(ToString::to_string);
    if let Some(root) = root.filter(|root| !text.contains(root)) {
        text = format!("{text}: {root}");
    }
    if let Some((before, body)) = text.split_once('<') {
        let element = |name| Some(body.split_once(&format!("<{name}>"))?.1.split_once('<')?.0);
        let parts: Vec<_> = ["Code", "Message"].into_iter().filter_map(element).collect();
        text = format!("{before}{}", parts.join(": "));
    }
    secrets.iter().fold(text, |text, secret| text.replace(secret, "***"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_servers_answer_is_shown_without_keys() {
        let answer = "403 Forbidden: <?xml?><Error><Code>InvalidAccessKeyId</Code><Message>No key AKIA1.</Message>\
                      <Token-0>temporary</Token-0></Error>";
        let shown = describe(&std::io::Error::other(answer), &["AKIA1".into()]);
        assert_eq!(shown, "403 Forbidden: InvalidAccessKeyId: No key ***.");
    }
}
