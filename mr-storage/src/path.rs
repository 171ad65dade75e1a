//! From what a user writes to a path that is absolute or a URL, with no `.` or `..` and no slash at its end.

use mr_core::settings::{Caller, DEFAULT_FILE_SYSTEM, FILE_SYSTEM_ROOT};
use mr_core::{Error, Result, Settings};

use crate::{FileSystem, hdfs, join};

/// The path that a statement means by `text`. A bare path is in the default file system, and a relative one starts at
/// the working folder if that is this machine's, and otherwise at the user's home there.
///
/// The result must not be resolved again, as a local one is bare too.
pub fn resolve(text: &str, settings: &Settings) -> Result<String> {
    if parse_url(text)?.is_none()
        && let Some(root) = default_root(settings)?
    {
        let rest = after_tilde(text).unwrap_or(text);
        return Ok(below(&root, &if text.starts_with('/') { text.into() } else { join(&hdfs::home(settings), rest) }));
    }
    resolve_local(text, settings)
}

/// Like [`resolve`], where a bare path is on this machine whatever the settings say: after `LOCAL`, and for scripts.
pub fn resolve_local(text: &str, settings: &Settings) -> Result<String> {
    let Some((scheme, authority, path)) = parse_url(text)? else { return on_this_machine(text, settings.caller()) };
    if is_of_this_machine(&scheme, authority) {
        return Ok(normalize(path));
    }
    let file_system = FileSystem::named(&scheme).ok_or_else(|| unreachable(text))?;
    if file_system == FileSystem::Hdfs
        && let Some(root) = local_root(settings)?
    {
        return Ok(below(&root, path));
    }
    if !authority.is_empty() {
        return Ok(below(&format!("{scheme}://{authority}"), path));
    }
    match default_root(settings)? {
        Some(root) if split_url(&root).0 == scheme => Ok(below(&root, path)),
        _ if file_system == FileSystem::Hdfs => Err(Error::invalid(format!("{text} names no cluster")).with_help(
            "set HADOOP_CONF_DIR or fs.defaultFS, or set skep.fs.root to a local folder that stands for the cluster",
        )),
        _ => Err(unreachable(text)),
    }
}

/// What a bare path lies below: a URL, or the folder of `skep.fs.root`. `None` if it is this machine's own.
pub fn default_root(settings: &Settings) -> Result<Option<String>> {
    let url = settings.get(&DEFAULT_FILE_SYSTEM);
    if let Some(root) = local_root(settings)? {
        return Ok(Some(root));
    }
    if ["", "local"].contains(&url.as_str()) {
        return Ok(None);
    }
    match parse_url(&url)? {
        Some((scheme, authority, _)) if is_of_this_machine(&scheme, authority) => Ok(None),
        Some((scheme, "", _)) if scheme == "viewfs" => Ok(Some("viewfs://default".into())),
        Some((scheme, authority, _)) if FileSystem::named(&scheme).is_some() && !authority.is_empty() => {
            Ok(Some(format!("{scheme}://{authority}")))
        }
        _ => Err(unreachable(&url).context(DEFAULT_FILE_SYSTEM.declaration.name)),
    }
}

/// The folder of `skep.fs.root`, if it is set.
pub fn local_root(settings: &Settings) -> Result<Option<String>> {
    let folder = settings.get(&FILE_SYSTEM_ROOT);
    if folder.is_empty() {
        return Ok(None);
    }
    match parse_url(&folder)? {
        None => on_this_machine(&folder, settings.caller()).map(Some),
        Some((scheme, authority, path)) if is_of_this_machine(&scheme, authority) => Ok(Some(normalize(path))),
        Some(_) => Err(Error::invalid(format!("skep.fs.root takes a local folder, not {folder}"))),
    }
}

/// The user's home folder in the file system that a resolved `path` is in.
pub fn home_beside(path: &str, settings: &Settings) -> Result<String> {
    match (split_url(path), local_root(settings)?) {
        (("", ..), Some(root)) if join(path, "").starts_with(&join(&root, "")) => {
            Ok(below(&root, &hdfs::home(settings)))
        }
        (("", ..), _) => on_this_machine("~", settings.caller()),
        ((scheme, authority, _), _) => Ok(below(&format!("{scheme}://{authority}"), &hdfs::home(settings))),
    }
}

pub(crate) fn unreachable(url: &str) -> Error {
    Error::invalid(format!("skep cannot reach {url}"))
        .with_help("use a local path, hdfs://cluster/path, s3://bucket/path or abfs://container@account/path")
}

/// The scheme in lower case, the authority and the path, unless `text` is a bare path.
fn parse_url(text: &str) -> Result<Option<(String, &str, &str)>> {
    if text.is_empty() || text.contains('\0') {
        return Err(Error::invalid("a path cannot be empty or hold a zero byte"));
    }
    let is_scheme = |word: &str| !word.is_empty() && word.bytes().all(|byte| byte.is_ascii_alphanumeric());
    let url = text.split_once(':').filter(|(word, rest)| is_scheme(word) && rest.starts_with('/'));
    Ok(url.map(|(scheme, rest)| {
        let (authority, path) = rest.strip_prefix("//").map_or(("", rest), split_authority);
        (scheme.to_ascii_lowercase(), authority, path)
    }))
}

fn split_authority(rest: &str) -> (&str, &str) {
    rest.split_at(rest.find('/').unwrap_or(rest.len()))
}

/// The scheme, authority and path of a resolved path. A local one has only the last.
pub fn split_url(path: &str) -> (&str, &str, &str) {
    let Some((scheme, rest)) = path.split_once("://").filter(|_| is_url(path)) else { return ("", "", path) };
    let (authority, path) = split_authority(rest);
    (scheme, authority, path)
}

/// One spelling for all the schemes that lead to the same object.
pub fn canonical_url(url: &str) -> String {
    let (_, authority, path) = split_url(url);
    match FileSystem::of(url) {
        Some(FileSystem::S3) => format!("s3://{authority}{path}"),
        Some(FileSystem::Azure) => format!("abfs://{}{path}", authority.replacen(".blob.", ".dfs.", 1)),
        _ => url.into(),
    }
}

fn is_of_this_machine(scheme: &str, authority: &str) -> bool {
    matches!((scheme, authority), ("file" | "pfile", "" | "localhost"))
}

fn after_tilde(text: &str) -> Option<&str> {
    text.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with('/'))
}

/// Relative paths start at the working folder, and `~` is home.
fn on_this_machine(text: &str, caller: &Caller) -> Result<String> {
    if text.starts_with('/') {
        return Ok(normalize(text));
    }
    let no_home = || Error::invalid("there is no home folder for `~` to stand for").with_help("set HOME");
    let (start, rest) = match after_tilde(text) {
        Some(rest) => (caller.home().filter(|home| home.is_absolute()).ok_or_else(no_home)?, rest),
        None => (caller.working_folder()?, text),
    };
    let not_text = || Error::invalid(format!("{text} starts at {start:?}, whose name is not UTF-8"));
    Ok(normalize(&join(start.to_str().ok_or_else(not_text)?, rest)))
}

/// No `..` in `path` leads out of `root`.
pub(crate) fn below(root: &str, path: &str) -> String {
    match normalize(path).as_str() {
        "/" if !root.is_empty() => root.into(),
        path => join(root, &path[1..]),
    }
}

pub(crate) fn normalize(path: &str) -> String {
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
    use std::path::PathBuf;

    use super::*;

    fn resolve(text: &str) -> Result<String> {
        super::resolve(text, &Settings::default())
    }

    fn with(pairs: &[(&str, &str)]) -> Settings {
        let mut settings = Settings::default().with_caller(Caller::default().with_user("me").with_working_folder("/w"));
        pairs.iter().for_each(|(name, value)| settings.set(name, value).unwrap());
        settings
    }

    #[test]
    fn bare_paths_follow_the_default_file_system() {
        let settings = with(&[("fs.defaultFS", "hdfs://nn:1/")]);
        let resolved = ["/a", "a", "hdfs:///a", "hdfs://other/a", "file:/a", "/"]
            .map(|text| super::resolve(text, &settings).unwrap());
        assert_eq!(
            resolved,
            ["hdfs://nn:1/a", "hdfs://nn:1/user/me/a", "hdfs://nn:1/a", "hdfs://other/a", "/a", "hdfs://nn:1"]
        );
        assert_eq!(["a", "hdfs:/a"].map(|text| resolve_local(text, &settings).unwrap()), ["/w/a", "hdfs://nn:1/a"]);
        assert!(super::resolve("/a", &with(&[("fs.defaultFS", "gs://bucket")])).is_err());
    }

    #[test]
    fn no_path_of_a_cluster_leaves_the_root() {
        let settings = with(&[("fs.defaultFS", "hdfs://nn"), ("skep.fs.root", "r")]);
        for text in ["/a", "/../../a", "../../../a", "hdfs:///a", "hdfs://nn:1/../a", "viewfs://v/a", "~/../../a"] {
            assert_eq!(super::resolve(text, &settings).unwrap(), "/w/r/a", "{text}");
        }
        assert_eq!(["file:/a", "s3://b/a"].map(|text| super::resolve(text, &settings).unwrap()), ["/a", "s3://b/a"]);
        assert_eq!(resolve_local("/a", &settings).unwrap(), "/a");
    }

    #[test]
    fn every_spelling_of_a_path_resolves_to_one() {
        for text in ["/a/b", "/a//b/", "file:/a/b", "file:///a/./c/../b", "/../a/b"] {
            assert_eq!(resolve(text).unwrap(), "/a/b", "{text}");
        }
        assert_eq!(resolve("s3a://bucket/a/../../b/").unwrap(), "s3a://bucket/b");
        assert_eq!(resolve("gs://bucket/a").unwrap_err().message(), "skep cannot reach gs://bucket/a");
        assert_eq!(resolve("hdfs:///a").unwrap_err().message(), "hdfs:///a names no cluster");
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
