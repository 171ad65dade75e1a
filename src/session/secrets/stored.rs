//! The catalog keeps no secret that a later session could not tell for one, since SHOW would print it there.

use std::ops::Range;

use mr_core::settings::places_of;
use mr_core::{Error, Result};
use mr_syntax::ast::{Change, Statement};
use mr_syntax::{Expanded, Span};

use super::{Keeper, Redactor, spelt_out};

impl Keeper {
    /// `sql` is the expansion of `written`, and `statement` its tree. The error's span lies in `sql`.
    pub fn refuse_storing(
        &self,
        statement: &Statement,
        sql: &Expanded,
        written: &str,
        redactor: &Redactor,
    ) -> Result<()> {
        if redactor.used.is_empty() {
            return Ok(());
        }
        let definition = match statement {
            Statement::CreateView(_) => return Err(refusal_of_view()),
            Statement::Alter(alter) => match alter.change {
                Change::SetQuery(_) => return Err(refusal_of_view()),
                Change::DropPartitions { .. } => return Ok(()),
                _ => &sql.text,
            },
            // The query's text is not kept.
            Statement::CreateTable(create) => {
                &sql.text[..create.query.as_ref().map_or(sql.text.len(), |query| query.span.start)]
            }
            Statement::CreateDatabase(_) | Statement::AlterDatabase { .. } => &sql.text,
            _ => return Ok(()),
        };
        let labelled = spelt_out::labelled(&self.known, definition);
        let is_unlabelled_variable = |place: &Range<usize>| {
            let origin = sql.original_span(Span::new(place.start, place.end));
            written.get(origin.range()).is_some_and(|origin| origin.contains("${"))
                && !labelled.iter().any(|label| label.start <= place.start && place.end <= label.end)
        };
        let place = redactor.used.iter().flat_map(|secret| places_of(secret, definition)).find(is_unlabelled_variable);
        if place.is_none() && self.in_macros_of(definition).is_empty() {
            return Ok(());
        }
        let refusal = Error::invalid("the catalog would store a secret, which anyone who reads it could see")
            .with_help("use the secret in each statement that needs it; if it is none, give its variable another name");
        Err(place.into_iter().fold(refusal, Error::at))
    }
}

fn refusal_of_view() -> Error {
    Error::invalid("the view would store a secret, which anyone who reads the catalog could see").with_help(
        "use the secret in the queries that read the view, or in a temporary macro; \
         if it is none, give its variable another name",
    )
}
