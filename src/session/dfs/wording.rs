//! Paths and complaints in Hadoop's words, which scripts written for a cluster read.

use mr_core::Error;
use mr_storage::FileSystem;
use mr_storage::path::default_root;
use mr_warehouse::paths;

use super::Shell;
use super::arguments::Operand;

#[derive(Clone, Copy)]
pub enum Problem {
    Missing,
    Exists,
    IsFolder,
    IsNotFolder,
    IsNotEmpty,
}

impl Shell<'_> {
    /// Whether what is printed about `path` has Hadoop's form. Only a statement on plain local or object paths has not.
    pub(super) fn prints_as_hadoop(&self, path: &str) -> bool {
        self.is_program
            || FileSystem::of(path) == Some(FileSystem::Hdfs)
            || default_root(self.settings).is_ok_and(|root| root.is_some())
    }

    /// Hadoop shows a path as the operand was written: relative, bare or as a URL. So it can be given to the next command.
    pub(super) fn shown(&self, path: &str) -> String {
        if !self.prints_as_hadoop(path) {
            return path.into();
        }
        let like = |operand: &Operand| {
            let start = start_of(&operand.text);
            let folder =
                self.resolve(&Operand::new(if start.is_empty() { "." } else { start }, operand.is_local)).ok()?;
            Some(match (start, paths::relative(&folder, path)?) {
                ("", "") => ".".into(),
                ("", rest) => rest.into(),
                (start, rest) => format!("{start}{rest}"),
            })
        };
        // The operand that leads to it, and else any from whose start it can be reached.
        let leads_there = |operand: &&Operand| self.resolve(operand).is_ok_and(|named| paths::holds(&named, path));
        let operands = self.operands.iter().filter(leads_there).chain(self.operands);
        operands
            .chain([&Operand::new(".", false), &Operand::new("/", false)])
            .find_map(like)
            .unwrap_or_else(|| paths::to_url(path))
    }

    pub(super) fn complaint(&self, path: &str, problem: Problem) -> Error {
        let (own, hadoops) = match problem {
            Problem::Missing => (": no such file or folder", "No such file or directory"),
            Problem::Exists => (" already exists", "File exists"),
            Problem::IsFolder => (" is a folder, not a file", "Is a directory"),
            Problem::IsNotFolder => (" is not a folder", "Is not a directory"),
            Problem::IsNotEmpty => (" is not empty", "Directory is not empty"),
        };
        Error::invalid(if self.is_program {
            format!("`{}': {hadoops}", self.shown(path))
        } else {
            format!("{path}{own}")
        })
    }
}

/// A path up to its root's slash, as `hdfs://cluster/`, `file:/` or `/`. A relative one has nothing there.
fn start_of(text: &str) -> &str {
    let root = match text.split_once(":/").filter(|(scheme, _)| !scheme.contains('/')) {
        Some((scheme, rest)) if rest.starts_with('/') => rest[1..].find('/').map(|at| scheme.len() + 3 + at),
        Some((scheme, _)) => Some(scheme.len() + 1),
        None => text.starts_with('/').then_some(0),
    };
    root.map_or("", |at| &text[..=at])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_starts_with_its_root() {
        let starts = ["hdfs://a:1/b/c", "hdfs:///b", "file:/b", "/b:/c", "b/c"].map(start_of);
        assert_eq!(starts, ["hdfs://a:1/", "hdfs:///", "file:/", "/", ""]);
    }
}
