//! The requests that skep makes to a store itself.

use std::time::Duration;

use mr_core::{Error, Result};
use object_store::client::{HttpClient, HttpError, HttpErrorKind, HttpRequest};
use object_store::{ClientConfigKey, ClientOptions, HeaderMap};
use reqwest::{Method, StatusCode, Url};
use roxmltree::Node;

const FIRST_WAIT: Duration = Duration::from_millis(100);
const MAX_WAIT: Duration = Duration::from_secs(15);

/// With which a store says, even under status 200, that a request is worth repeating.
const PASSING_CODES: [&str; 2] = ["<Code>InternalError</Code>", "<Code>SlowDown</Code>"];

pub struct Http {
    pub client: HttpClient,
    pub retries: usize,
}

pub struct Answer {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub text: String,
}

pub fn failure(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> object_store::Error {
    object_store::Error::Generic { store: "storage", source: cause.into() }
}

pub fn client_options(address: &Url) -> ClientOptions {
    // The usual 30 seconds for a whole request are too few for the copy of a large object.
    ClientOptions::new()
        .with_allow_http(address.scheme() == "http")
        .with_timeout(Duration::from_secs(3600))
        .with_config(ClientConfigKey::ReadTimeout, "200s")
}

/// `text` may leave out its scheme.
pub fn parse_endpoint(text: &str, uses_tls: bool) -> Result<Url> {
    let scheme = if uses_tls { "https" } else { "http" };
    let url = Url::parse(&if text.contains("://") { text.into() } else { format!("{scheme}://{text}") }).ok();
    let is_plain = |url: &Url| url.username().is_empty() && url.password().is_none() && url.query().is_none();
    url.filter(|url| ["http", "https"].contains(&url.scheme()) && is_plain(url)).ok_or_else(bad_endpoint)
}

/// The text is not shown, as it may hold a password.
pub fn bad_endpoint() -> Error {
    Error::invalid("the endpoint is not an address such as https://host:port")
}

pub fn request(method: Method, mut url: Url, query: &[(&str, &str)], body: &str) -> object_store::Result<HttpRequest> {
    if !query.is_empty() {
        url.query_pairs_mut().extend_pairs(query);
    }
    let mut request = HttpRequest::new(body.to_owned().into());
    (*request.method_mut(), *request.uri_mut()) = (method, url.as_str().parse().map_err(failure)?);
    Ok(request)
}

pub fn child<'a, 'input>(node: Node<'a, 'input>, name: &str) -> Option<Node<'a, 'input>> {
    node.children().find(|child| child.tag_name().name() == name)
}

pub fn text_of<'a>(node: Node<'a, '_>, name: &str) -> Option<&'a str> {
    child(node, name)?.text()
}

pub fn garbled(url: &str) -> Error {
    Error::io(format_args!("cannot list {url}"), "the answer is not a list of keys")
}

impl Answer {
    pub fn checked(self) -> object_store::Result<Self> {
        match self.status.is_success() && !self.text.contains("<Error>") {
            true => Ok(self),
            false => Err(failure(format!("{}: {}", self.status, self.text))),
        }
    }

    fn may_pass(&self) -> bool {
        (self.status.is_server_error() && self.status != StatusCode::NOT_IMPLEMENTED)
            || [StatusCode::TOO_MANY_REQUESTS, StatusCode::REQUEST_TIMEOUT].contains(&self.status)
            || PASSING_CODES.iter().any(|code| self.text.contains(code))
    }
}

impl Http {
    /// Repeats a request, newly `signed` each time, while it fails in a way that may pass.
    pub async fn send<F>(&self, signed: impl Fn() -> F) -> object_store::Result<Answer>
    where
        F: Future<Output = object_store::Result<HttpRequest>>,
    {
        let (mut retries, mut wait) = (self.retries, FIRST_WAIT);
        loop {
            let request = signed().await?;
            let exchange = async {
                let (head, body) = self.client.execute(request).await?.into_parts();
                Ok::<_, HttpError>((head, body.bytes().await?))
            };
            let (outcome, may_pass) = match exchange.await {
                Ok((head, bytes)) => {
                    let text = String::from_utf8(bytes.into()).map_err(failure)?;
                    let answer = Answer { status: head.status, headers: head.headers, text };
                    let may_pass = answer.may_pass();
                    (Ok(answer), may_pass)
                }
                Err(error) => {
                    let may_pass = error.kind() != HttpErrorKind::InvalidRequest;
                    (Err(failure(error)), may_pass)
                }
            };
            if !may_pass || retries == 0 {
                return outcome;
            }
            tokio::time::sleep(wait.mul_f64(0.5 + fastrand::f64())).await;
            (retries, wait) = (retries - 1, MAX_WAIT.min(2 * wait));
        }
    }
}
