//! Listing and deleting keys. The client does both, but fails on a key such as `a//b` and takes `a/` for `a`.

use std::time::Duration;

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use mr_core::{Error, Result};
use object_store::aws::AwsAuthorizer;
use object_store::client::{HttpErrorKind, HttpRequest};
use reqwest::{Method, StatusCode};
use roxmltree::{Document, Node};

use super::bucket::Object;

/// The most keys that one request deletes.
const DELETED_AT_ONCE: usize = 1000;

const FIRST_WAIT: Duration = Duration::from_millis(100);
const MAX_WAIT: Duration = Duration::from_secs(15);

/// With which a store says, even under status 200, that a request is worth repeating.
const PASSING_CODES: [&str; 2] = ["<Code>InternalError</Code>", "<Code>SlowDown</Code>"];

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

fn failure(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> object_store::Error {
    object_store::Error::Generic { store: "S3", source: cause.into() }
}

fn text_of<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    node.children().find(|child| child.tag_name().name() == name)?.text()
}

/// The objects and folders of one page, and the token for the next.
fn parse_page(xml: &str) -> Option<(Vec<Listed>, Option<String>)> {
    let document = Document::parse(xml).ok()?;
    let (root, mut found) = (document.root_element(), vec![]);
    for node in root.children() {
        match node.tag_name().name() {
            "Contents" => found.push(Listed {
                key: text_of(node, "Key")?.into(),
                bytes: text_of(node, "Size")?.parse().ok()?,
                seconds: text_of(node, "LastModified")?.parse::<jiff::Timestamp>().ok()?.as_second(),
                tag: text_of(node, "ETag").map(String::from),
            }),
            "CommonPrefixes" => {
                found.push(Listed { key: text_of(node, "Prefix")?.into(), bytes: 0, seconds: 0, tag: None })
            }
            _ => {}
        }
    }
    let next = text_of(root, "NextContinuationToken").map(String::from);
    let is_cut_short = next.is_none() && text_of(root, "IsTruncated") == Some("true");
    (root.tag_name().name().starts_with("ListBucket") && !is_cut_short).then_some((found, next))
}

fn deletion(keys: &[String]) -> String {
    let escape = |character| match character {
        '<' | '>' | '&' | '\0'..' ' => format!("&#{};", u32::from(character)),
        _ => character.to_string(),
    };
    let object = |key: &String| format!("<Object><Key>{}</Key></Object>", String::from_iter(key.chars().map(escape)));
    let objects = String::from_iter(keys.iter().map(object));
    format!("<Delete xmlns=\"http://s3.amazonaws.com/doc/2006-03-01/\"><Quiet>true</Quiet>{objects}</Delete>")
}

impl Object {
    /// What lies below this key, its own marker included.
    pub fn below(&self, extent: Extent) -> Result<Vec<Listed>> {
        let (prefix, mut found, mut token) = (self.prefix(), vec![], None::<String>);
        loop {
            let mut query = vec![("list-type", "2"), ("prefix", &prefix)];
            match extent {
                Extent::Any => query.push(("max-keys", "1")),
                Extent::Children => query.push(("delimiter", "/")),
                Extent::All => {}
            }
            query.extend(token.as_deref().map(|token| ("continuation-token", token)));
            let answer = self.request("list", self.send(Method::GET, &query, ""))?;
            let garbled = || Error::io(format_args!("cannot list {}", self.url), "the answer is not a list of keys");
            let (page, next) = parse_page(&answer).ok_or_else(garbled)?;
            found.extend(page.into_iter().filter(|listed| listed.key.starts_with(&prefix)));
            if next.is_none() || (matches!(extent, Extent::Any) && !found.is_empty()) {
                return Ok(found);
            }
            token = next;
        }
    }

    /// Deletes keys of this one's bucket. One that is not there is no error.
    pub fn delete(&self, keys: &[String]) -> Result<()> {
        for keys in keys.chunks(DELETED_AT_ONCE) {
            self.request("remove", self.send(Method::POST, &[("delete", "")], &deletion(keys)))?;
        }
        Ok(())
    }

    /// A request to the bucket, repeated while it fails in a way that may pass.
    async fn send(&self, method: Method, query: &[(&str, &str)], body: &str) -> object_store::Result<String> {
        let (mut retries, mut wait) = (self.bucket.retries, FIRST_WAIT);
        loop {
            let request = self.signed(method.clone(), query, body).await?;
            let exchange = async {
                let answer = self.bucket.http.execute(request).await?;
                Ok::<_, object_store::client::HttpError>((answer.status(), answer.into_body().bytes().await?))
            };
            let (error, may_pass) = match exchange.await {
                Ok((status, bytes)) => {
                    let text = String::from_utf8(bytes.into()).map_err(failure)?;
                    if status.is_success() && !text.contains("<Error>") {
                        return Ok(text);
                    }
                    let may_pass = (status.is_server_error() && status != StatusCode::NOT_IMPLEMENTED)
                        || [StatusCode::TOO_MANY_REQUESTS, StatusCode::REQUEST_TIMEOUT].contains(&status)
                        || PASSING_CODES.iter().any(|code| text.contains(code));
                    (failure(format!("{status}: {text}")), may_pass)
                }
                Err(error) => {
                    let may_pass = error.kind() != HttpErrorKind::InvalidRequest;
                    (failure(error), may_pass)
                }
            };
            if !may_pass || retries == 0 {
                return Err(error);
            }
            tokio::time::sleep(wait.mul_f64(0.5 + fastrand::f64())).await;
            (retries, wait) = (retries - 1, MAX_WAIT.min(2 * wait));
        }
    }

    async fn signed(&self, method: Method, query: &[(&str, &str)], body: &str) -> object_store::Result<HttpRequest> {
        let bucket = &self.bucket;
        let mut url = bucket.address.clone();
        url.query_pairs_mut().extend_pairs(query);
        let mut request = HttpRequest::new(body.to_owned().into());
        (*request.method_mut(), *request.uri_mut()) = (method, url.as_str().parse().map_err(failure)?);
        if !body.is_empty() {
            let digest = BASE64_STANDARD.encode(Md5::digest(body));
            for (name, value) in [("content-md5", digest.as_str()), ("content-type", "application/xml")] {
                request.headers_mut().insert(name, value.parse().map_err(failure)?);
            }
        }
        if !bucket.is_anonymous {
            let keys = bucket.store.credentials().get_credential().await?;
            let signer = AwsAuthorizer::new(&keys, "s3", &bucket.region).with_request_payer(bucket.requester_pays);
            signer.try_authorize(&mut request, None)?;
        }
        Ok(request)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_keeps_its_keys_as_they_are() {
        let xml = "<ListBucketResult xmlns='x'><Contents><Key> a//b&amp; </Key><Size>3</Size>\
                   <LastModified>1970-01-01T00:00:09.500Z</LastModified></Contents>\
                   <CommonPrefixes><Prefix>c/</Prefix></CommonPrefixes></ListBucketResult>";
        let (found, next) = parse_page(xml).unwrap();
        let found = Vec::from_iter(found.iter().map(|listed| (listed.key.as_str(), listed.bytes, listed.seconds)));
        assert_eq!((found, next), (vec![(" a//b& ", 3, 9), ("c/", 0, 0)], None));
    }

    #[test]
    fn another_answer_is_not_an_empty_folder() {
        for xml in ["", "<html/>", "<ListBucketResult><IsTruncated>true</IsTruncated></ListBucketResult>"] {
            assert!(parse_page(xml).is_none(), "{xml}");
        }
    }
}
