//! As much of S3 as the tests need, on loopback. Unlike SeaweedFS it keeps every key as it is given.

use std::collections::{BTreeMap, BTreeSet};
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

use mr_core::Settings;
use mr_core::settings::Caller;
use mr_storage::Storage;
use reqwest::Url;

const PAGE: usize = 3;

#[derive(Default)]
pub struct Store {
    pub objects: BTreeMap<String, Vec<u8>>,
    /// The method and query of each request that had an ACL.
    pub with_acl: Vec<String>,
    /// Of the last request.
    pub authorization: Option<String>,
    /// How many more copies and deletions succeed. The others answer 200, with an error.
    pub changes_left: Option<usize>,
}

/// Serves the bucket `b`, in which each of `keys` holds its own text, or nothing if it is a marker.
pub fn serve(keys: &[&str], more_settings: &[(&str, &str)]) -> (Arc<Mutex<Store>>, Arc<dyn Storage>) {
    serve_for(Caller::default(), keys, more_settings)
}

pub fn serve_for(
    caller: Caller,
    keys: &[&str],
    more_settings: &[(&str, &str)],
) -> (Arc<Mutex<Store>>, Arc<dyn Storage>) {
    let contents = |key: &str| if key.ends_with(['/', '$']) { vec![] } else { key.into() };
    let objects = keys.iter().map(|key| (key.to_string(), contents(key))).collect();
    let store = Arc::new(Mutex::new(Store { objects, ..Store::default() }));
    let (listener, served) = (TcpListener::bind("127.0.0.1:0").unwrap(), store.clone());
    let endpoint = format!("http://{}", listener.local_addr().unwrap());
    std::thread::spawn(move || {
        for connection in listener.incoming() {
            let served = served.clone();
            std::thread::spawn(move || converse(&connection.unwrap(), &served));
        }
    });
    let mut settings = Settings::default().with_caller(caller);
    let own = [("endpoint", endpoint.as_str()), ("access.key", "made"), ("secret.key", "up"), ("retry.limit", "0")];
    own.iter().chain(more_settings).for_each(|(name, value)| settings.set(&format!("fs.s3a.{name}"), value).unwrap());
    (store, mr_storage::connect(&settings))
}

fn converse(mut connection: &TcpStream, store: &Mutex<Store>) -> Option<()> {
    let mut reader = BufReader::new(connection);
    let mut lines = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
    let first = lines.next()?;
    let headers: BTreeMap<String, String> =
        lines.filter_map(|line| line.split_once(": ").map(|(name, value)| (name.into(), value.into()))).collect();
    let mut body = vec![0; headers.get("content-length").map_or(0, |length| length.parse().unwrap())];
    reader.read_exact(&mut body).ok()?;
    let (method, target) = first.strip_suffix(" HTTP/1.1")?.split_once(' ')?;

    let (status, more, answer) = store.lock().unwrap().answer(method, target, &headers, body);
    let head = format!(
        "HTTP/1.1 {status} -\r\nconnection: close\r\netag: 1\r\n{more}content-length: {}\r\n\r\n",
        answer.len()
    );
    connection.write_all(&[head.as_bytes(), if method == "HEAD" { &[] } else { &answer }].concat()).ok()
}

fn key_in(path: &str) -> String {
    let decoded = Url::parse(&format!("http://host/?key={path}")).unwrap().query_pairs().next().unwrap().1.into_owned();
    decoded.trim_start_matches('/').split_once('/').map_or("", |(_, key)| key).into()
}

impl Store {
    /// The status, more headers, and the body.
    fn answer(
        &mut self,
        method: &str,
        target: &str,
        headers: &BTreeMap<String, String>,
        body: Vec<u8>,
    ) -> (u16, String, Vec<u8>) {
        self.authorization = headers.get("authorization").cloned();
        let url = Url::parse(&format!("http://host{target}")).unwrap();
        let (key, query) = (key_in(url.path()), BTreeMap::from_iter(url.query_pairs().into_owned()));
        let (source, ok) = (headers.get("x-amz-copy-source"), |text: &str| (200, String::new(), text.into()));
        if headers.contains_key("x-amz-acl") {
            self.with_acl.push(format!("{method} {}", url.query().unwrap_or_default()));
        }
        if let Some(left) = self.changes_left.filter(|_| source.is_some() || query.contains_key("delete")) {
            let Some(left) = left.checked_sub(1) else { return ok("<Error><Code>AccessDenied</Code></Error>") };
            self.changes_left = Some(left);
        }
        match method {
            "GET" if query.contains_key("list-type") => ok(&self.list(&query)),
            "POST" if query.contains_key("delete") => {
                let document = roxmltree::Document::parse(str::from_utf8(&body).unwrap()).unwrap();
                for key in document.descendants().filter(|node| node.tag_name().name() == "Key") {
                    self.objects.remove(key.text().unwrap());
                }
                ok("<DeleteResult/>")
            }
            // An upload in parts is accepted, and not kept.
            _ if !query.is_empty() => ok("<Result><UploadId>1</UploadId><ETag>1</ETag></Result>"),
            "PUT" => {
                let contents = source.map_or(body, |source| self.objects[&key_in(source)].clone());
                self.objects.insert(key, contents);
                ok("<CopyObjectResult/>")
            }
            _ => match self.objects.get(&key) {
                None => (404, String::new(), vec![]),
                Some(whole) if method == "HEAD" => (200, String::new(), whole.clone()),
                Some(whole) => {
                    (206, format!("content-range: bytes 0-{}/{}\r\n", whole.len() - 1, whole.len()), whole.clone())
                }
            },
        }
    }

    fn list(&self, query: &BTreeMap<String, String>) -> String {
        let (prefix, after) = (&query["prefix"], query.get("continuation-token").map_or("", String::as_str));
        let fold = |key: &String| match key.strip_prefix(prefix)?.find('/').filter(|_| query.contains_key("delimiter"))
        {
            Some(slash) => Some((key[..=prefix.len() + slash].to_owned(), true)),
            None => Some((key.clone(), false)),
        };
        let names = BTreeSet::from_iter(self.objects.keys().filter_map(fold).filter(|(name, _)| name.as_str() > after));
        let mut xml = String::from_iter(names.iter().take(PAGE).map(|(name, is_folder)| match is_folder {
            true => format!("<CommonPrefixes><Prefix>{name}</Prefix></CommonPrefixes>"),
            false => format!(
                "<Contents><Key>{name}</Key><Size>{}</Size><LastModified>2024-01-01T00:00:00Z</LastModified></Contents>",
                self.objects[name].len()
            ),
        }));
        if let Some((last, _)) = names.iter().nth(PAGE - 1) {
            xml += &format!("<NextContinuationToken>{last}</NextContinuationToken>");
        }
        format!("<ListBucketResult>{xml}</ListBucketResult>")
    }
}
