//! Hadoop's globs over paths.

use mr_core::{Error, Result};
use mr_java::regex::{Groups, Regex, push_literal};

use crate::path::parent;
use crate::{Entry, Storage, file_name, join};

const WILDCARDS: [char; 4] = ['*', '?', '[', '{'];

/// The files and folders that a path stands for. A path that exists stands for itself, whatever its characters.
pub fn expand(storage: &dyn Storage, path: &str) -> Result<Vec<Entry>> {
    if let Some(entry) = storage.stat(path)? {
        return Ok(vec![entry]);
    }
    let (folder, name) = (parent(path), file_name(path));
    if !path.contains(WILDCARDS) || folder == path {
        return Ok(vec![]);
    }
    let pattern = name.contains(WILDCARDS).then(|| compile(name)).transpose()?;
    let mut found = vec![];
    for folder in expand(storage, folder)?.into_iter().filter(|entry| entry.is_folder) {
        match &pattern {
            Some(pattern) => {
                let entries = storage.list(&folder.path)?.into_iter();
                found.extend(entries.filter(|entry| !entry.is_hidden() && matches(pattern, entry.name())));
            }
            None => found.extend(storage.stat(&join(&folder.path, name))?),
        }
    }
    Ok(found)
}

/// `*`, `?`, `[a-z]`, `[!a-z]` and `{a,b}`, within one name.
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

fn matches(pattern: &Regex, name: &str) -> bool {
    pattern.matches(name.as_bytes(), &mut Groups::default()).unwrap_or(false)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_glob_matches_as_hadoops_does() {
        let matched = |glob| {
            let pattern = compile(glob).unwrap();
            ["a1.txt", "a2.txt", "b1.csv", "a1xtxt", "京.txt"].map(|name| u8::from(matches(&pattern, name)))
        };
        assert_eq!(matched("*.txt"), [1, 1, 0, 0, 1]);
        assert_eq!(matched("?.txt"), [0, 0, 0, 0, 1]);
        assert_eq!(matched("[a-b][!2].{txt,csv}"), [1, 0, 1, 0, 0]);
        assert!(compile("a[").is_err());
    }
}
