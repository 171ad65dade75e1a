//! The client of one bucket, behind calls that block and errors that hold no secrets.

use std::sync::Arc;

use mr_core::settings::{S3_REQUESTER_PAYS, S3_RETRIES};
use mr_core::{Error, ErrorKind, Result, Settings};
use object_store::RetryConfig;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::client::{HttpClient, HttpConnector, ReqwestConnector};
use object_store::path::Path;
use reqwest::Url;

use super::identity::Identity;
use super::options::Options;
use super::{key, unusable};
use crate::remote::runtime;
use crate::version::replaced;

pub struct Bucket {
    pub store: AmazonS3,
    /// For the requests that make an object. Only they may carry its ACL and storage class.
    pub creator: AmazonS3,
    /// For the requests that skep makes itself, with the five fields that follow.
    pub http: HttpClient,
    pub address: Url,
    pub region: String,
    pub is_anonymous: bool,
    pub requester_pays: bool,
    pub retries: usize,
    pub part_bytes: usize,
    secrets: Vec<String>,
}

/// A key in a bucket, with the URL that messages call it by.
pub struct Object {
    pub bucket: Arc<Bucket>,
    pub key: String,
    pub url: String,
}

/// What `AmazonS3Builder::from_env` makes of the process's variables, from the session's.
fn builder_from_variables(settings: &Settings) -> AmazonS3Builder {
    let own = settings.environment().filter(|(name, _)| name.starts_with("AWS_"));
    let options = own.filter_map(|(name, value)| Some((name.to_ascii_lowercase().parse().ok()?, value)));
    options.fold(AmazonS3Builder::new(), |builder, (key, value)| builder.with_config(key, value))
}

impl Bucket {
    pub fn connect(name: &str, settings: &Settings) -> Result<Self> {
        // This fails only if a provider is installed already.
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is the provider that we build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let options = Options { bucket: name, settings, variable: &|name| settings.caller().variable(name) };
        options.refuse_unsupported()?;
        let secrets = options.secrets();
        let invalid = |cause: object_store::Error| Error::invalid(describe(&cause, &secrets));
        let ((address, region), identity) = (options.address()?, options.identity()?);
        let (retries, requester_pays) = (options.get(&S3_RETRIES)? as usize, options.get(&S3_REQUESTER_PAYS)?);
        let (client, headers) = (options.client(&address)?, options.creation_headers()?);
        // The client adds nothing to the address of a bucket that it takes to be named in the host.
        let builder = builder_from_variables(settings)
            .with_bucket_name(name)
            .with_config(Key::S3Endpoint, address.as_str().trim_end_matches('/'))
            .with_virtual_hosted_style_request(true)
            .with_region(&region)
            .with_request_payer(requester_pays)
            .with_retry(RetryConfig { max_retries: retries, ..RetryConfig::default() })
            .with_client_options(client.clone());
        let is_anonymous = identity == Identity::Anonymous;
        let builder = options.encrypted(identity.sign(builder))?;
        let store = builder.clone().build().map_err(invalid)?;
        let creator = match headers.is_empty() {
            true => store.clone(),
            false => {
                let builder = builder.with_client_options(client.clone().with_default_headers(headers));
                builder.with_credentials(store.credentials().clone()).build().map_err(invalid)?
            }
        };
        let (http, part_bytes) =
            (ReqwestConnector::default().connect(&client).map_err(invalid)?, options.part_bytes()?);
        Ok(Self { store, creator, http, address, region, is_anonymous, requester_pays, retries, part_bytes, secrets })
    }
}

impl Object {
    /// What the keys below this one start with.
    pub fn prefix(&self) -> String {
        if self.key.is_empty() { String::new() } else { format!("{}/", self.key) }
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
fn describe(error: &(dyn std::error::Error + 'static), secrets: &[String]) -> String {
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
