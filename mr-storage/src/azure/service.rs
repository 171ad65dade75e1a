//! Listing and deleting blobs, and marking folders.
//!
//! Hadoop marks a folder with an empty blob of its name and the metadata `hdi_isfolder`. That is also how an account
//! with a hierarchical namespace shows its real folders.

use std::time::Duration;

use futures_util::future::{BoxFuture, FutureExt};
use futures_util::{StreamExt, TryStreamExt, stream};
use mr_core::Result;
use object_store::azure::{AzureAuthorizer, AzureCredentialProvider};
use object_store::{Attribute, Attributes, PutPayload};
use reqwest::{Method, StatusCode, Url};
use roxmltree::{Document, Node};

use crate::object::http::{self, Answer, Http, child, failure, garbled, text_of};
use crate::object::{Extent, Listed, Object, Service};

const MARK: &str = "hdi_isfolder";

const DELETED_AT_ONCE: usize = 32;

const COPY_POLL: Duration = Duration::from_millis(500);

pub struct Azure {
    pub http: Http,
    /// Of the container.
    pub address: Url,
    pub account: String,
    pub credentials: AzureCredentialProvider,
}

fn is_folder(blob: Node) -> bool {
    let is_mark = |node: Node| node.tag_name().name().eq_ignore_ascii_case(MARK) && node.text() == Some("true");
    child(blob, "Metadata").is_some_and(|metadata| metadata.children().any(is_mark))
}

/// The blobs and folders of one page, and the token for the next.
fn parse_page(xml: &str) -> Option<(Vec<Listed>, Option<String>)> {
    let document = Document::parse(xml).ok()?;
    let listed = |node: Node| {
        let name = text_of(node, "Name")?;
        if node.has_tag_name("BlobPrefix") || is_folder(node) {
            return Some(Listed::folder(if name.ends_with('/') { name.into() } else { format!("{name}/") }));
        }
        let properties = child(node, "Properties")?;
        Some(Listed {
            key: name.into(),
            bytes: text_of(properties, "Content-Length")?.parse().ok()?,
            seconds: jiff::fmt::rfc2822::parse(text_of(properties, "Last-Modified")?).ok()?.timestamp().as_second(),
            tag: text_of(properties, "Etag").map(String::from),
        })
    };
    let root = document.root_element();
    let found = child(root, "Blobs")?.children().filter(Node::is_element).map(listed).collect::<Option<_>>()?;
    Some((found, text_of(root, "NextMarker").map(String::from)))
}

impl Service for Azure {
    fn list_page(&self, at: &Object, extent: Extent, token: Option<&str>) -> Result<(Vec<Listed>, Option<String>)> {
        let prefix = at.prefix();
        let mut query = vec![("restype", "container"), ("comp", "list"), ("include", "metadata")];
        if !prefix.is_empty() {
            query.push(("prefix", &prefix));
        }
        match extent {
            Extent::Any => query.push(("maxresults", "1")),
            Extent::Children => query.push(("delimiter", "/")),
            Extent::All => {}
        }
        query.extend(token.map(|token| ("marker", token)));
        let answer = at.request("list", async { self.send(Method::GET, "", &query).await?.checked() })?;
        parse_page(&answer.text).ok_or_else(|| garbled(&at.url))
    }

    fn delete_file(&self, at: &Object) -> Result<()> {
        at.request("remove", self.delete(&at.key))
    }

    fn delete_folder(&self, at: &Object, below: Vec<Listed>) -> Result<()> {
        let (mut folders, files): (Vec<_>, Vec<_>) =
            below.into_iter().map(|listed| listed.key).partition(|key| key.ends_with('/'));
        // A real folder must be empty, so the innermost go first.
        folders.push(at.prefix());
        folders.sort_unstable_by(|a, b| b.cmp(a));
        at.request("remove", async {
            stream::iter(&files).map(Ok).try_for_each_concurrent(DELETED_AT_ONCE, |key| self.delete(key)).await?;
            for folder in &folders {
                self.delete(&folder[..folder.len() - 1]).await?;
                // Other tools mark a folder as in S3.
                self.delete(folder).await?;
            }
            Ok(())
        })
    }

    fn mark_folder(&self, at: &Object) -> Result<()> {
        let mark = Attributes::from_iter([(Attribute::Metadata(MARK.into()), "true")]);
        at.request("create", at.bucket.store.put_opts(&at.client_key()?, PutPayload::new(), mark.into())).map(drop)
    }

    fn is_marker(&self, attributes: &Attributes) -> bool {
        attributes.get(&Attribute::Metadata(MARK.into())).is_some_and(|value| value.as_ref() == "true")
    }

    /// Azure may go on copying after it has answered, and the source must stay until then.
    fn finish_copy<'a>(&'a self, key: &'a str) -> BoxFuture<'a, object_store::Result<()>> {
        async move {
            loop {
                let answer = self.send(Method::HEAD, key, &[]).await?.checked()?;
                match answer.headers.get("x-ms-copy-status").and_then(|status| status.to_str().ok()) {
                    None | Some("success") => return Ok(()),
                    Some("pending") => tokio::time::sleep(COPY_POLL).await,
                    Some(status) => return Err(failure(format!("the copy has {status}"))),
                }
            }
        }
        .boxed()
    }
}

impl Azure {
    async fn delete(&self, key: &str) -> object_store::Result<()> {
        let answer = self.send(Method::DELETE, key, &[]).await?;
        // A hierarchical namespace refuses a name that ends with a slash, and so has none.
        let is_absent =
            answer.status == StatusCode::NOT_FOUND || (answer.status == StatusCode::BAD_REQUEST && key.ends_with('/'));
        if is_absent { Ok(()) } else { answer.checked().map(drop) }
    }

    /// An empty `key` is the container.
    async fn send(&self, method: Method, key: &str, query: &[(&str, &str)]) -> object_store::Result<Answer> {
        let mut url = self.address.clone();
        // A URL would drop such a name, and so lead to another blob.
        if key.split('/').any(|name| [".", ".."].contains(&name)) {
            return Err(failure(format!("no request can name the blob {key}")));
        }
        if !key.is_empty() {
            url.path_segments_mut().map_err(|()| failure("the endpoint has no path"))?.extend(key.split('/'));
        }
        let signed = || async {
            let mut request = http::request(method.clone(), url.clone(), query, "")?;
            let credential = self.credentials.get_credential().await?;
            AzureAuthorizer::new(&credential, &self.account).try_authorize(&mut request)?;
            Ok(request)
        };
        self.http.send(signed).await
    }
}
