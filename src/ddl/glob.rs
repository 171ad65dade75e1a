//! Patterns: Hadoop's globs over paths, and Hive's patterns over names.

use mr_core::{Error, Result};
use mr_java::regex::{Groups, Regex};
use mr_storage::{Entry, Storage, file_name, join};

use crate::warehouse::paths;

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// A test of whole names.
pub(super) struct Pattern(Regex);

impl Pattern {
    pub fn regex(pattern: &str) -> Result<Self> {
        Regex::new(pattern).map(Self).map_err(|cause| Error::invalid(format!("bad pattern: {cause}")))
    }

    /// As in SHOW TABLES: `*` is any text and a bar parts alternatives. SQL's `%` is any text too.
    pub fn names(pattern: Option<&str>) -> Result<Self> {
        let mut regex = String::new();
        for character in pattern.unwrap_or("*").trim().to_lowercase().replace(".*", "*").chars() {
            match character {
                '*' | '%' => regex.push_str(".*"),
                '|' | '.' => regex.push(character),
                _ => push_literal(&mut regex, character),
            }
        }
        Self::regex(&regex)
    }

    /// `*`, `?`, `[a-z]`, `[!a-z]` and `{a,b}`, within one name.
    fn glob(glob: &str) -> Result<Self> {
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
        Self::regex(&regex)
            .map_err(|_| Error::invalid(format!("the pattern `{glob}` has an unclosed or empty bracket")))
    }

    pub fn matches(&self, name: &str) -> bool {
        self.0.matches(name.as_bytes(), &mut Groups::default()).unwrap_or(false)
    }
}

fn push_literal(regex: &mut String, character: char) {
    if character.is_ascii_punctuation() {
        regex.push('\\');
    }
    regex.push(character);
}

/// The files and folders that a path stands for. A path that exists stands for itself, whatever its characters.
pub fn expand(storage: &dyn Storage, path: &str) -> Result<Vec<Entry>> {
    if let Some(entry) = storage.stat(path)? {
        return Ok(vec![entry]);
    }
    let (folder, name) = (paths::parent(path), file_name(path));
    if !path.contains(WILDCARDS) || folder == path {
        return Ok(vec![]);
    }
    let pattern = name.contains(WILDCARDS).then(|| Pattern::glob(name)).transpose()?;
    let mut found = vec![];
    for folder in expand(storage, folder)?.into_iter().filter(|entry| entry.is_folder) {
        match &pattern {
            Some(pattern) => {
                let entries = storage.list(&folder.path)?.into_iter();
                found.extend(entries.filter(|entry| !entry.is_hidden() && pattern.matches(entry.name())));
            }
            None => found.extend(storage.stat(&join(&folder.path, name))?),
        }
    }
    Ok(found)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_matches_as_hadoops_does() {
        let matched = |glob| {
            let pattern = Pattern::glob(glob).unwrap();
            ["a1.txt", "a2.txt", "b1.csv", "a1xtxt", "京.txt"].map(|name| u8::from(pattern.matches(name)))
        };
        assert_eq!(matched("*.txt"), [1, 1, 0, 0, 1]);
        assert_eq!(matched("?.txt"), [0, 0, 0, 0, 1]);
        assert_eq!(matched("[a-b][!2].{txt,csv}"), [1, 0, 1, 0, 0]);
        assert!(Pattern::glob("a[").is_err());
    }
}
