//! The parts of a `java.net.URL`, as slices of the text. Nothing is decoded or normalised.

use std::net::Ipv6Addr;

use crate::number::trim;
use crate::text::strip_prefix_ignoring_case;

/// Java refuses a URL unless it has a handler for the protocol.
const PROTOCOLS: [&str; 7] = ["http", "https", "ftp", "file", "mailto", "jar", "netdoc"];

/// `protocol://user_info@host:port/path?query#reference`
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Url<'a> {
    /// In lower case.
    pub protocol: &'static str,
    /// User information, host and port together.
    pub authority: Option<&'a [u8]>,
    pub user_info: Option<&'a [u8]>,
    pub host: &'a [u8],
    pub path: &'a [u8],
    pub query: Option<&'a [u8]>,
    /// Path and query together.
    pub file: &'a [u8],
    pub reference: Option<&'a [u8]>,
}

impl<'a> Url<'a> {
    /// `None` where Java throws `MalformedURLException`.
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        let text = trim(text);
        let (name, rest) = split_at_first(b':', strip_prefix_ignoring_case(text, "url:").unwrap_or(text));
        let protocol = PROTOCOLS.into_iter().find(|known| known.as_bytes().eq_ignore_ascii_case(name))?;
        let (file, reference) = split_at_first(b'#', rest?);
        let mut url = Self { protocol, file, reference, ..Self::default() };
        match protocol {
            "mailto" if trim(file).is_empty() => return None,
            "mailto" => url.reference = None,
            "jar" => _ = Self::parse_archive(file)?,
            _ => url.take_authority()?,
        }
        // For these two, Java starts the query at the last `?`.
        let is_opaque = matches!(protocol, "mailto" | "jar");
        (url.path, url.query) = match memchr::memrchr(b'?', url.file).filter(|_| is_opaque) {
            Some(mark) => (&url.file[..mark], Some(&url.file[mark + 1..])),
            None => split_at_first(b'?', url.file),
        };
        Some(url)
    }

    /// The URL before the `!/` of a `jar:` URL. It cannot be another, having no `!/` of its own.
    fn parse_archive(file: &'a [u8]) -> Option<Self> {
        Self::parse(&file[..memchr::memmem::find(file, b"!/")?])
    }

    /// Moves a leading `//authority` out of `file`. Four slashes start a Windows network path instead.
    fn take_authority(&mut self) -> Option<()> {
        let Some(rest) = self.file.strip_prefix(b"//").filter(|rest| !rest.starts_with(b"//")) else { return Some(()) };
        let (authority, file) = rest.split_at(memchr::memchr2(b'/', b'?', rest).unwrap_or(rest.len()));
        (self.authority, self.file) = (Some(authority), file);
        let host_and_port = match split_at_first(b'@', authority) {
            (_, None) => authority,
            (_, Some(after)) if after.contains(&b'@') => return Some(()),
            (user_info, Some(after)) => {
                self.user_info = Some(user_info);
                after
            }
        };
        let host_len = match host_and_port {
            [b'[', bracketed @ ..] => {
                let (address, after) = split_at_first(b']', bracketed);
                str::from_utf8(split_at_first(b'%', address).0).ok()?.parse::<Ipv6Addr>().ok()?;
                host_and_port.len() - after?.len()
            }
            _ => split_at_first(b':', host_and_port).0.len(),
        };
        self.host = &host_and_port[..host_len];
        match &host_and_port[host_len..] {
            [] | [b':'] => Some(()),
            [b':', port @ ..] => (str::from_utf8(port).ok()?.parse::<i32>().ok()? >= -1).then_some(()),
            _ => None,
        }
    }
}

fn split_at_first(separator: u8, text: &[u8]) -> (&[u8], Option<&[u8]>) {
    memchr::memchr(separator, text).map_or((text, None), |at| (&text[..at], Some(&text[at + 1..])))
}
