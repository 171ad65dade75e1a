//! Listing and deleting keys. The client does both, but fails on a key such as `a//b` and takes `a/` for `a`.

use base64::prelude::{BASE64_STANDARD, Engine};
use md5::{Digest, Md5};
use mr_core::Result;
use object_store::aws::{AwsAuthorizer, AwsCredentialProvider};
use object_store::client::HttpRequest;
use reqwest::{Method, Url};
use roxmltree::Document;

use crate::WriteFile;
use crate::object::http::{self, Http, failure, garbled, text_of};
use crate::object::{Extent, Listed, Object, Service, Upload, key};

/// The most keys that one request deletes.
const DELETED_AT_ONCE: usize = 1000;

pub struct S3 {
    pub http: Http,
    pub address: Url,
    pub region: String,
    /// `None` is anonymous.
    pub credentials: Option<AwsCredentialProvider>,
    pub requester_pays: bool,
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
            "CommonPrefixes" => found.push(Listed::folder(text_of(node, "Prefix")?.into())),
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

impl Service for S3 {
    fn list_page(&self, at: &Object, extent: Extent, token: Option<&str>) -> Result<(Vec<Listed>, Option<String>)> {
        let prefix = at.prefix();
        let mut query = vec![("list-type", "2"), ("prefix", &prefix)];
        match extent {
            Extent::Any => query.push(("max-keys", "1")),
            Extent::Children => query.push(("delimiter", "/")),
            Extent::All => {}
        }
        query.extend(token.map(|token| ("continuation-token", token)));
        parse_page(&at.request("list", self.send(Method::GET, &query, ""))?).ok_or_else(|| garbled(&at.url))
    }

    fn delete_file(&self, at: &Object) -> Result<()> {
        self.delete(at, std::slice::from_ref(&at.key))
    }

    fn delete_folder(&self, at: &Object, below: Vec<Listed>) -> Result<()> {
        // An empty object of the folder's own name goes first: left alone by a crash, it would be taken for a file.
        if !at.key.ends_with('/') {
            self.delete(at, &[at.key.clone(), format!("{}{}", at.key, key::OLD_MARKER)])?;
        }
        // Backwards, as a store that has real folders keeps one whose marker goes before its contents.
        self.delete(at, &Vec::from_iter(below.into_iter().rev().map(|listed| listed.key)))
    }

    fn mark_folder(&self, at: &Object) -> Result<()> {
        Box::new(Upload::new(Object { key: at.prefix(), ..at.clone() })?).finish(true)
    }
}

impl S3 {
    fn delete(&self, at: &Object, keys: &[String]) -> Result<()> {
        for keys in keys.chunks(DELETED_AT_ONCE) {
            at.request("remove", self.send(Method::POST, &[("delete", "")], &deletion(keys)))?;
        }
        Ok(())
    }

    async fn send(&self, method: Method, query: &[(&str, &str)], body: &str) -> object_store::Result<String> {
        Ok(self.http.send(|| self.signed(method.clone(), query, body)).await?.checked()?.text)
    }

    async fn signed(&self, method: Method, query: &[(&str, &str)], body: &str) -> object_store::Result<HttpRequest> {
        let mut request = http::request(method, self.address.clone(), query, body)?;
        if !body.is_empty() {
            let digest = BASE64_STANDARD.encode(Md5::digest(body));
            for (name, value) in [("content-md5", digest.as_str()), ("content-type", "application/xml")] {
                request.headers_mut().insert(name, value.parse().map_err(failure)?);
            }
        }
        if let Some(credentials) = &self.credentials {
            let keys = credentials.get_credential().await?;
            let signer = AwsAuthorizer::new(&keys, "s3", &self.region).with_request_payer(self.requester_pays);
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
