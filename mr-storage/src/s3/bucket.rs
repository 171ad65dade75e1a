//! The client of one bucket, behind calls that block and errors that hold no secrets.

use std::sync::{Arc, LazyLock};

use mr_core::{Error, ErrorKind, Result, Settings};
use object_store::aws::AmazonS3;
use object_store::path::Path;
use tokio::runtime::{Builder, Runtime};

use super::options::Options;

/// Started by the first request. Its threads only move bytes; each task waits on its own thread.
static RUNTIME: LazyLock<std::io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().worker_threads(2).thread_name("s3").enable_all().build());

pub struct Bucket {
    pub store: AmazonS3,
    pub part_bytes: usize,
    secrets: Vec<String>,
}

/// A key in a bucket, with the URL that messages call it by.
pub struct Object {
    pub bucket: Arc<Bucket>,
    pub key: Path,
    pub url: String,
}

impl Bucket {
    pub fn connect(name: &str, settings: &Settings) -> Result<Self> {
        // This fails only if a provider is installed already.
        #[allow(deprecated, reason = "ring has no post-quantum key exchange, but is the provider that we build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
        let options = Options { bucket: name, settings, variable: &|name| std::env::var(name).ok() };
        let secrets = options.secrets();
        let store = options.builder()?.build().map_err(|cause| Error::invalid(describe(&cause, &secrets)))?;
        Ok(Self { store, part_bytes: options.part_bytes()?, secrets })
    }
}

impl Object {
    /// Waits for a request, which the client has retried by the time it fails.
    pub fn request<T>(&self, verb: &str, request: impl Future<Output = object_store::Result<T>>) -> Result<T> {
        let runtime = RUNTIME.as_ref().map_err(|cause| Error::io("cannot start the threads for S3", cause))?;
        runtime.block_on(request).map_err(|cause| {
            let cause_text = describe(&cause, &self.bucket.secrets);
            let error = |kind| Error::new(kind, format!("cannot {verb} {}: {cause_text}", self.url));
            match cause {
                object_store::Error::Precondition { .. } => {
                    Error::data(format!("{} was replaced while it was being read", self.url))
                }
                _ if ["401 Unauthorized", "403 Forbidden"].iter().any(|status| cause_text.contains(status)) => {
                    error(ErrorKind::Invalid).with_help("check the keys, and what the bucket allows them")
                }
                _ => error(ErrorKind::Io),
            }
        })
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
