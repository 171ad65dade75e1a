//! The parts of a URL.

use mr_core::DataType::String;
use mr_core::{Result, Value};
use mr_java::url::Url;

use crate::declare::{Kernel, Registry};
use crate::{Expr, kernel};

pub fn declare(registry: &mut Registry) {
    registry
        .add(
            &["parse_url"],
            "parse_url(url, part[, key])",
            "The 'PROTOCOL', 'AUTHORITY', 'USERINFO', 'HOST', 'FILE', 'PATH', 'QUERY' or 'REF' of a URL, or the value of a \
             key in its 'QUERY'. Nothing is decoded.",
        )
        .examples(&[
            ("parse_url('https://example.com:81/a?k=1#top', 'HOST')", "example.com"),
            ("parse_url('https://example.com/a?j=0&k=1', 'QUERY', 'k')", "1"),
            ("parse_url('example.com/a', 'PATH')", "NULL"),
        ])
        .resolve(|mut call| {
            call.arity(2..=3)?;
            call.coerce_all(&String)?;
            call.returns(String)
        })
        .prepare(prepare);
}

fn prepare(call: &Expr) -> Result<Kernel> {
    if call.args.len() == 3 {
        return Ok(kernel!(|url: &[u8], name: &[u8], key: &[u8]| -> Option<&[u8]> {
            query_value(Url::parse(url).filter(|_| name == b"QUERY")?.query?, key)
        }));
    }
    Ok(match call.args[1].as_literal().and_then(Value::as_bytes).and_then(part_named) {
        Some(part) => kernel!(|url: &[u8]| -> Option<&[u8]> { part(&Url::parse(url)?) }),
        None => kernel!(|url: &[u8], name: &[u8]| -> Option<&[u8]> { part_named(name)?(&Url::parse(url)?) }),
    })
}

pub type Part = for<'a> fn(&Url<'a>) -> Option<&'a [u8]>;

pub fn part_named(name: &[u8]) -> Option<Part> {
    Some(match name {
        b"PROTOCOL" => |url| Some(url.protocol.as_bytes()),
        b"AUTHORITY" => |url| url.authority,
        b"USERINFO" => |url| url.user_info,
        b"HOST" => |url| Some(url.host),
        b"FILE" => |url| Some(url.file),
        b"PATH" => |url| Some(url.path),
        b"QUERY" => |url| url.query,
        b"REF" => |url| url.reference,
        _ => return None,
    })
}

/// The first value of `key`, which is plain text here and a regular expression in Hive.
pub fn query_value<'a>(query: &'a [u8], key: &[u8]) -> Option<&'a [u8]> {
    query.split(|&byte| byte == b'&').find_map(|pair| pair.strip_prefix(key)?.strip_prefix(b"="))
}
