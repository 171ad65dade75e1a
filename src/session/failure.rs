//! A failed statement: its error, and its place in the script.

use std::fmt::{self, Display};
use std::ops::Range;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use mr_core::settings::mask_places;
use mr_core::{Error, ErrorKind};
use mr_syntax::{Piece, SyntaxError};

use super::{Script, Written};

/// What was being done when something failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum During {
    /// A command such as SET, or a change to the catalog.
    Command,
    /// Parsing any statement, or planning or running a query or an insert.
    Query,
    /// A MapReduce job that is not SQL.
    Job,
    /// Reading a script that the command line names.
    ReadingScript,
    /// The program that `!` named. One that was killed has no code.
    Program { exit_code: Option<i32> },
}

/// How much of its first line stands for a statement whose error has no exact place.
const OPENING_BYTES: usize = 80;

#[derive(Clone, Debug)]
pub struct Failure {
    pub error: Error,
    pub during: During,
    pub excerpt: Option<Box<Excerpt>>,
}

/// The lines of a statement that an error points at.
#[derive(Clone, Debug)]
pub struct Excerpt {
    pub script: String,
    /// The number of the first of the lines.
    pub line: usize,
    /// Earlier statements on the first line are blanked out, as they may hold secrets.
    pub text: String,
    pub span: Range<usize>,
}

impl Failure {
    pub fn new(error: Error, during: During) -> Self {
        Self { error, during, excerpt: None }
    }

    pub fn of_command(error: Error) -> Self {
        Self::new(error, During::Command)
    }

    pub fn of_sql(error: Error) -> Self {
        Self::new(error, During::Query)
    }

    pub fn is_cancelled(&self) -> bool {
        self.error.kind() == ErrorKind::Cancelled
    }

    /// Finds the error's span, which lies in `piece`, in the script, and masks the secrets in both.
    pub(super) fn in_script(mut self, script: &Script, piece: Piece, written: &Written) -> Self {
        self.error = written.redactor.error(&self.error);
        let (statement, secrets) = (written.text, written.redactor.places_in_statement(piece.text));
        // A place inside a secret becomes the end of its mask.
        let once_masked = |at: usize| {
            let earlier = secrets.iter().map(|secret| secret.start.min(at)..secret.end.min(at));
            Some(mask_places(piece.text.get(..at)?, earlier.collect()).len())
        };
        let end_of_line = |from: usize| statement[from..].find(['\r', '\n']).map_or(statement.len(), |at| from + at);
        let opening = || 0..statement.floor_char_boundary(OPENING_BYTES.min(end_of_line(0)));
        let span = self.error.span().and_then(|span| Some(once_masked(span.start)?..once_masked(span.end)?));
        let span = span.filter(|span| statement.get(span.clone()).is_some()).unwrap_or_else(opening);

        let start = statement[..span.start].rfind('\n').map_or(0, |at| at + 1);
        let before = if start == 0 { &script.text[..piece.offset] } else { "" };
        let indent = before.rsplit('\n').next().unwrap_or_default().chars().count();
        self.excerpt = Some(Box::new(Excerpt {
            script: script.name.clone(),
            line: written.line + statement[..start].matches('\n').count(),
            text: " ".repeat(indent) + &statement[start..end_of_line(span.end)],
            span: span.start - start + indent..span.end - start + indent,
        }));
        self
    }

    /// The message under Hive's `FAILED:`, with the script's line, a caret and the likely fix.
    pub fn render(&self, is_coloured: bool) -> String {
        let mut report = Group::with_title(Level::ERROR.with_name("FAILED").primary_title(self.error.message()));
        if let Some(Excerpt { script, line, text, span }) = self.excerpt.as_deref() {
            let caret = AnnotationKind::Primary.span(span.clone());
            report = report.element(Snippet::source(text).path(script).line_start(*line).annotation(caret));
        }
        if let Some(help) = self.error.help() {
            report = report.element(Level::HELP.message(help));
        }
        if is_coloured { Renderer::styled() } else { Renderer::plain() }.render(&[report])
    }
}

impl Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.render(false))
    }
}

impl std::error::Error for Failure {}

pub(super) fn syntax_error(SyntaxError { message, span, help }: SyntaxError) -> Error {
    help.into_iter().fold(Error::new(ErrorKind::Syntax, message).at(span.range()), Error::with_help)
}
