//! SHOW FUNCTIONS and DESCRIBE FUNCTION, from the functions' own declarations.

use std::collections::BTreeSet;

use itertools::Itertools;
use mr_core::Result;
use mr_expr::FunctionDoc;
use mr_syntax::ast::Ident;

use super::pattern::Pattern;
use super::{Ddl, Line};

/// Every built-in function.
pub fn docs() -> Vec<FunctionDoc> {
    mr_expr::catalog().into_iter().chain(mr_relational::window::docs().cloned()).collect()
}

impl Ddl<'_> {
    pub(super) fn show_functions(&mut self, pattern: Option<&str>, like: bool) -> Result<()> {
        let pattern = match pattern {
            Some(regex) if !like => Pattern::regex(&regex.to_lowercase())?,
            _ => Pattern::names(pattern)?,
        };
        let built_in = docs().into_iter().flat_map(|doc| doc.names).map(|name| name.to_string());
        let names: BTreeSet<_> = built_in.chain(self.context.macros().keys().cloned()).collect();
        self.lines.extend(names.into_iter().filter(|name| pattern.matches(name)).map(Line::from));
        Ok(())
    }

    pub(super) fn describe_function(&mut self, name: &Ident, extended: bool) {
        if self.context.macros().contains_key(&name.name) {
            return self.lines.push(format!("{name} is a temporary macro").into());
        }
        // As in Hive, an unknown name is an answer and not an error.
        let Some(doc) = docs().into_iter().find(|doc| doc.names.contains(&name.name.as_str())) else {
            return self.lines.push(format!("Function '{name}' does not exist.").into());
        };
        let mut paragraphs = doc.description.split("\n\n").map(|paragraph| paragraph.split_whitespace().join(" "));
        self.lines.push(format!("{} - {}", doc.signature, paragraphs.next().unwrap_or_default()).into());
        if !extended {
            return;
        }
        self.lines.extend(paragraphs.map(Line::from));
        if doc.names.len() > 1 {
            self.lines
                .push(format!("Synonyms: {}", doc.names.iter().filter(|other| **other != name.name).join(", ")).into());
        }
        if !doc.examples.is_empty() {
            self.lines.push(Line::new(["Example:"]));
        }
        for (call, result) in doc.examples {
            self.lines.push(format!("  > SELECT {call};").into());
            self.lines.extend(result.split('\n').map(|line| format!("  {line}").into()));
        }
    }
}
