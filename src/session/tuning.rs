//! A session under `skep tune`: queries are tuned instead of run, and whatever would write is skipped.

use itertools::Itertools;
use mr_core::{Error, Result};
use mr_syntax::ast;

use super::sql::{Running, query_of};
use super::{Output, Session};
use crate::tune::{self, Agreement};

impl Session {
    /// From now on, each query or INSERT prints a table of [`tune::Candidate`]s, and no table is changed.
    pub(crate) fn tune_instead_of_running(&mut self) {
        self.is_tuning = true;
    }
}

pub(super) fn tell_skipped(output: &mut dyn Output, statement: &str) {
    // Only keywords and names, as an option or a string may hold a secret.
    let is_plain = |word: &&str| word.chars().all(|letter| letter.is_alphanumeric() || "!_.`".contains(letter));
    let opening = statement.split_whitespace().take(3).take_while(is_plain).join(" ");
    output
        .warning(&format!("skep tune changes nothing, so it skips `{opening} …`; run that first if a query needs it"));
}

/// Whether the statement runs as usual: it only reads, or what it makes ends with the session.
pub(super) fn is_harmless(statement: &ast::Statement) -> bool {
    use ast::Statement::*;
    match statement {
        Use(_) | Explain(_) | Show(_) | Describe(_) | CreateMacro(_) | DropMacro { .. } => true,
        CreateTable(create) => create.temporary && create.location.is_none(),
        _ => false,
    }
}

impl Running<'_> {
    pub(super) fn tune(&mut self, statement: &ast::Statement, text: &str) -> Result<Option<u64>> {
        let Some(plan) = self.bind_any_query(statement)? else {
            tell_skipped(*self.output.get_mut(), text);
            return Ok(None);
        };
        let mut tuning = tune::run(&self.context(&|_| {}), plan)?;
        self.tell_of(&mut tuning.current);
        self.redactor.mask_all(tuning.candidates.iter_mut().map(|candidate| &mut candidate.note));
        let mut lines = vec![format!("-- {}", first_words(text))];
        if !matches!(statement, ast::Statement::Query(_)) {
            let verb = if query_of(statement).is_some() { "created" } else { "written" };
            lines.push(format!("-- Only the query ran; nothing was {verb}."));
        }
        lines.extend(tuning.table());
        self.print(&lines)?;

        if let Some(odd) = tuning.candidates.iter().find(|candidate| candidate.agreement == Agreement::Different) {
            return Err(Error::data(format!("`{}` gave other rows than the current settings", odd.name))
                .with_help("unless the tables changed meanwhile, this is a bug in skep; do not use those settings"));
        }
        (self.executed, self.candidates) = (Some(tuning.current), tuning.candidates);
        Ok(None)
    }
}

/// Enough of a statement, on one line, to tell it from the others in its script.
fn first_words(text: &str) -> String {
    const CHARACTERS: usize = 100;
    let line = text.split_whitespace().take(CHARACTERS).join(" ");
    line.char_indices().nth(CHARACTERS).map_or(line.clone(), |(end, _)| format!("{}…", &line[..end]))
}
