//! From what a user writes to a path that is absolute or a URL, with no `.` or `..` and no slash at its end.

use std::path::PathBuf;

use mr_core::settings::Caller;
use mr_core::{Error, Result};

use crate::join;

/// The path that `caller` means by `text`. Relative paths start at the working folder, and `~` is home.
///
/// `file:` and a host-less `hdfs:` mean this machine, as they do to Hive in local mode.
pub fn resolve(text: &str, caller: &Caller) -> Result<String> {
    if text.is_empty() || text.contains('\0') {
        return Err(Error::invalid("a path cannot be empty or hold a zero byte"));
    }
    let is_scheme = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let Some((scheme, rest)) = text.split_once(':').filter(|(word, rest)| is_scheme(word) && rest.starts_with('/'))
    else {
        if text.starts_with('/') {
            return Ok(normalize(text));
        }
        let (start, rest) = match text.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/')) {
            Some(rest) => (home(caller)?, rest),
            None => (caller.working_folder()?, text),
        };
        let not_text = || Error::invalid(format!("{text} starts at {start:?}, whose name is not UTF-8"));
        return Ok(normalize(&join(start.to_str().ok_or_else(not_text)?, rest)));
    };
    let (host, path) = match rest.strip_prefix("//") {
        Some(rest) => rest.split_at(rest.find('/').unwrap_or(rest.len())),
        None => ("", rest),
    };
    match (scheme.to_ascii_lowercase().as_str(), host) {
        ("file" | "pfile", "" | "localhost") | ("hdfs", "") => Ok(normalize(path)),
        (scheme @ ("s3" | "s3a" | "s3n"), bucket) if !bucket.is_empty() => {
            Ok(format!("{scheme}://{bucket}{}", normalize(path).trim_end_matches('/')))
        }
        _ => Err(Error::invalid(format!("skep cannot reach {text}"))
            .with_help("use a local path, file:///path or s3://bucket/path")),
    }
}

fn home(caller: &Caller) -> Result<PathBuf> {
    let home = caller.home().filter(|home| home.is_absolute());
    home.ok_or_else(|| Error::invalid("there is no home folder for `~` to stand for").with_help("set HOME"))
}

fn normalize(path: &str) -> String {
    let mut names = vec![];
    for name in path.split('/') {
        match name {
            "" | "." => {}
            ".." => drop(names.pop()),
            _ => names.push(name),
        }
    }
    format!("/{}", names.join("/"))
}

pub fn is_url(path: &str) -> bool {
    !path.starts_with('/') && path.contains("://")
}

/// The root, and a bucket, are their own parents.
pub fn parent(path: &str) -> &str {
    match path.rsplit_once('/') {
        Some(("", _)) => "/",
        Some((folder, _)) if !folder.ends_with(":/") => folder,
        _ => path,
    }
}

#[cfg(test)]
mod tests {
    use std::env;

    use super::*;

    fn resolve(text: &str) -> Result<String> {
        super::resolve(text, &Caller::default())
    }

    #[test]
    fn every_spelling_of_a_path_resolves_to_one() {
        for text in ["/a/b", "/a//b/", "file:/a/b", "file:///a/./c/../b", "hdfs:///a/b", "/../a/b"] {
            assert_eq!(resolve(text).unwrap(), "/a/b", "{text}");
        }
        assert_eq!(resolve("s3a://bucket/a/../../b/").unwrap(), "s3a://bucket/b");
        assert_eq!(resolve("hdfs://namenode/a").unwrap_err().message(), "skep cannot reach hdfs://namenode/a");
    }

    #[test]
    fn only_a_lone_tilde_at_the_start_is_home() {
        let under = |start: PathBuf, rest| normalize(&join(start.to_str().unwrap(), rest));
        assert_eq!(resolve("~").unwrap(), under(env::home_dir().unwrap(), ""));
        assert_eq!(resolve("~/out").unwrap(), under(env::home_dir().unwrap(), "out"));
        assert_eq!(resolve("~draft/~").unwrap(), under(env::current_dir().unwrap(), "~draft/~"));
    }

    #[test]
    fn the_root_and_a_bucket_are_their_own_parents() {
        assert_eq!([parent("/a"), parent("s3://b/k"), parent("s3://b")], ["/", "s3://b", "s3://b"]);
    }
}
