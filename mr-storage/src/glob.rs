//! Hadoop's globs over paths.

use mr_core::{Error, Result};
use mr_java::regex::{Groups, Regex, push_literal};

use crate::path::{below, parent, split_url};
use crate::{Entry, Storage, file_name, join};

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// Unrelated names, with and without an extension. A glob that matches both of a pair asks for nothing in particular.
const PROBES: [[&str; 2]; 2] = [["qzvxk", "bwjrhgt"], ["qzvxk.fcd", "bwjrhgt.mn"]];

/// `*`, `?`, `[a-z]`, `[!a-z]` and `{a,b}`, within one name.
pub struct Glob(Regex);

impl Glob {
    pub fn new(glob: &str) -> Result<Self> {
        compile(glob).map(Self)
    }

    pub fn matches(&self, name: &str) -> bool {
        self.0.matches(name.as_bytes(), &mut Groups::default()).unwrap_or(false)
    }

    fn matches_anything(&self) -> bool {
        PROBES.iter().any(|pair| pair.iter().all(|name| self.matches(name)))
    }
}

pub fn has_wildcard(text: &str) -> bool {
    text.contains(WILDCARDS)
}

/// The files and folders that a path stands for as a job's input, where wildcards pass over hidden names.
pub fn expand(storage: &dyn Storage, path: &str) -> Result<Vec<Entry>> {
    expand_among(storage, path, &|entry| !entry.is_hidden())
}

/// What a path stands for, if wildcards match only what `is_seen`. A path that exists stands for itself, whatever its
/// characters.
pub fn expand_among(storage: &dyn Storage, path: &str, is_seen: &dyn Fn(&Entry) -> bool) -> Result<Vec<Entry>> {
    if let Some(entry) = storage.stat(path)? {
        return Ok(vec![entry]);
    }
    let (folder, name, mut found) = (parent(path), file_name(path), vec![]);
    if !has_wildcard(path) || folder == path {
        return Ok(found);
    }
    if let Some(paths) = alternatives(path) {
        for path in paths {
            found.extend(expand_among(storage, &path, is_seen)?);
        }
        found.sort_by(|a, b| a.path.cmp(&b.path));
        found.dedup_by(|a, b| a.path == b.path);
        return Ok(found);
    }
    let glob = has_wildcard(name).then(|| Glob::new(name)).transpose()?;
    for folder in expand_among(storage, folder, is_seen)?.into_iter().filter(|entry| entry.is_folder) {
        match &glob {
            Some(glob) => {
                let entries = storage.list(&folder.path)?.into_iter();
                found.extend(entries.filter(|entry| is_seen(entry) && glob.matches(entry.name())));
            }
            None => found.extend(storage.stat(&join(&folder.path, name))?),
        }
    }
    Ok(found)
}

/// The paths or globs of the folders in which `path` matches everything: `/a` for `/a/*`, `/a/*.*` and `/a/*/*`.
pub fn emptied_folders(path: &str) -> Vec<String> {
    if let Some(paths) = alternatives(path) {
        return paths.iter().flat_map(|path| emptied_folders(path)).collect();
    }
    let (folder, name) = (parent(path), file_name(path));
    // A name that is no glob may still be a file's.
    if folder == path || !Glob::new(name).is_ok_and(|glob| glob.matches_anything()) {
        return vec![];
    }
    [vec![folder.into()], emptied_folders(folder)].concat()
}

/// A path for each choice of the first braces that hold a slash, as in `/logs/{2023/12,2024/01}`.
fn alternatives(path: &str) -> Option<Vec<String>> {
    let (mut depth, mut cuts) = (0, vec![]);
    for (at, character) in path.char_indices().filter(|(at, _)| !path[..*at].ends_with('\\')) {
        match (character, depth) {
            ('{', 0) => (depth, cuts) = (1, vec![at]),
            ('{', _) => depth += 1,
            (',', 1) => cuts.push(at),
            ('}', 1) if path[cuts[0]..at].contains('/') => {
                cuts.push(at);
                let with = |cut: &[usize]| [&path[..cuts[0]], &path[cut[0] + 1..cut[1]], &path[at + 1..]].concat();
                return Some(cuts.windows(2).map(|cut| tidy(&with(cut))).collect());
            }
            ('}', 1..) => depth -= 1,
            _ => {}
        }
    }
    None
}

/// A choice may be empty or end in a slash.
fn tidy(path: &str) -> String {
    let rest = split_url(path).2;
    below(&path[..path.len() - rest.len()], rest)
}

fn compile(glob: &str) -> Result<Regex> {
    let (mut regex, mut in_class, mut open_braces) = (String::from("(?s)"), false, 0);
    let mut characters = glob.chars().peekable();
    while let Some(character) = characters.next() {
        match character {
            '\\' => push_literal(&mut regex, characters.next().unwrap_or('\\')),
            ']' if in_class => {
                in_class = false;
                regex.push(']');
            }
            '-' if in_class => regex.push('-'),
            _ if in_class => push_literal(&mut regex, character),
            '[' => {
                in_class = true;
                regex.push_str(characters.next_if(|next| "!^".contains(*next)).map_or("[", |_| "[^"));
            }
            '*' => regex.push_str(".*"),
            '?' => regex.push('.'),
            '{' => {
                open_braces += 1;
                regex.push_str("(?:");
            }
            ',' if open_braces > 0 => regex.push('|'),
            '}' if open_braces > 0 => {
                open_braces -= 1;
                regex.push(')');
            }
            _ => push_literal(&mut regex, character),
        }
    }
    Regex::new(&regex).map_err(|_| Error::invalid(format!("the pattern `{glob}` has an unclosed or empty bracket")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_matches_as_hadoops_does() {
        let matched = |glob| {
            let glob = Glob::new(glob).unwrap();
            ["a1.txt", "a2.txt", "b1.csv", "a1xtxt", "京.txt"].map(|name| u8::from(glob.matches(name)))
        };
        assert_eq!(matched("*.txt"), [1, 1, 0, 0, 1]);
        assert_eq!(matched("?.txt"), [0, 0, 0, 0, 1]);
        assert_eq!(matched("[a-b][!2].{txt,csv}"), [1, 0, 1, 0, 0]);
        assert!(compile("a[").is_err());
    }

    #[test]
    fn braces_may_hold_slashes() {
        assert_eq!(alternatives("/{a,b}/{c/{d,e},f/}/g").unwrap(), ["/{a,b}/c/{d,e}/g", "/{a,b}/f/g"]);
        assert_eq!(alternatives("/{a,b}/c"), None);
    }

    #[test]
    fn only_a_glob_for_anything_empties_its_folder() {
        for glob in ["/a/*", "/a/?*", "/a/*.*", "/a/[!.]*", "/a/[a-z]*", "/a/{x,*}", "/a/{x/y,*}"] {
            assert_eq!(emptied_folders(glob), ["/a"], "{glob}");
        }
        assert_eq!(emptied_folders("s3://b/*/*"), ["s3://b/*", "s3://b"]);
        for glob in ["/a/*.tmp", "/a/part-*", "/a/*/x", "/a/[0-9]*", "/a/b", "/a/["] {
            assert_eq!(emptied_folders(glob), [""; 0], "{glob}");
        }
    }
}
