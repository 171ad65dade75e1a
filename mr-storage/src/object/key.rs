//! Between the paths that skep uses and the keys of objects, which may be any text.
//!
//! The key `a//b` has an empty name between its slashes. A path calls that name `∅`, and adds one `∅` to a name that is
//! already made of them, so every key has one path and `join` and `file_name` work on it.

use object_store::path::{Path, PathPart};

const EMPTY: char = '∅';

/// The end of the key of an empty object with which Hadoop's older clients mark a folder.
pub const OLD_MARKER: &str = "_$folder$";

fn is_empty_name(name: &str) -> bool {
    name.chars().all(|character| character == EMPTY)
}

/// The key of a path within its bucket.
pub fn of_path(path: &str) -> String {
    let name = |name| if is_empty_name(name) { name.strip_prefix(EMPTY).unwrap_or(name) } else { name };
    Vec::from_iter(path.split('/').map(name)).join("/")
}

/// How a path spells a key, or a part of one.
pub fn to_path(key: &str) -> String {
    let name = |name: &str| if is_empty_name(name) { format!("{EMPTY}{name}") } else { name.into() };
    Vec::from_iter(key.split('/').map(name)).join("/")
}

/// The key as the client takes it. It has no way to say one that starts with a slash, or has a control character or
/// a name that is `.` or `..`.
pub fn for_client(key: &str) -> Option<Path> {
    // `Path::parse` would refuse an empty name, and drop the slash that ends a folder's marker.
    let path = key.split('/').try_fold(Path::ROOT, |path, name| Some(path.join(PathPart::parse(name).ok()?)))?;
    (path.as_ref() == key).then_some(path)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_key_has_one_path() {
        for (key, path) in [("a/b", "a/b"), ("a//b", "a/∅/b"), ("a/∅/∅b", "a/∅∅/∅b"), ("/a", "∅/a")] {
            assert_eq!((to_path(key).as_str(), of_path(path).as_str()), (path, key));
        }
    }

    #[test]
    fn the_client_gets_a_key_as_it_is_or_not_at_all() {
        for key in ["a", "a/", "a//b", "a b%2F+é"] {
            assert_eq!(for_client(key).unwrap().as_ref(), key);
        }
        assert_eq!(["/a", "a/../b", "a\tb"].map(for_client), [None, None, None]);
    }
}
