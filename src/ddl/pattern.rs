//! Hive's patterns over names.

use mr_core::{Error, Result};
use mr_java::regex::{Groups, Regex, push_literal};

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

    pub fn matches(&self, name: &str) -> bool {
        self.0.matches(name.as_bytes(), &mut Groups::default()).unwrap_or(false)
    }
}
