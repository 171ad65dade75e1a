//! One error type, classified by what the caller does next.

use std::fmt::{self, Display};
use std::ops::Range;

use serde::{Deserialize, Serialize};

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum ErrorKind {
    /// The text is not HiveQL. Fix the script.
    Syntax,
    /// The statement names a table that does not exist. Hive gives this its own exit status.
    MissingTable,
    /// A name, type, setting or request is wrong, or skep does not do it. Fix the script.
    Invalid,
    /// A value or a file cannot be processed. A rerun would fail the same way.
    Data,
    /// The world failed: a disk, a network, a child process. Retry the task.
    Io,
    /// A map join's table outgrew its share of memory, or a bucket is out of order. Plan the statement without it.
    MapJoinFailed,
    /// The user asked to stop. Leave quietly.
    Cancelled,
    /// A promise inside skep was broken. Report a bug.
    Internal,
    /// A task panicked, in skep or in a user's job. Fix the code.
    Panic,
}

/// Boxed, so that a `Result` stays small in loops over values.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Details {
    kind: ErrorKind,
    message: String,
    span: Option<Range<usize>>,
    help: Option<String>,
}

impl Error {
    #[cold]
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self(Box::new(Details { kind, message: message.into(), span: None, help: None }))
    }

    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Invalid, message)
    }

    pub fn data(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Data, message)
    }

    /// `action` names the place, as in `cannot read /data/x`.
    pub fn io(action: impl Display, cause: impl Display) -> Self {
        Self::new(ErrorKind::Io, format!("{action}: {cause}"))
    }

    pub fn internal(message: impl Display) -> Self {
        Self::new(ErrorKind::Internal, format!("{message} (this is a bug in skep)"))
    }

    /// Points at bytes of the statement. The first span set wins, as it is the most exact.
    pub fn at(mut self, span: impl Into<Range<usize>>) -> Self {
        self.0.span.get_or_insert(span.into());
        self
    }

    /// Forgets the span, for an error that arose in other text than the statement's, such as a view's.
    pub fn without_span(mut self) -> Self {
        self.0.span = None;
        self
    }

    /// Adds the likely fix.
    pub fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// Offers the candidate nearest to a misspelt `name`, if one is near.
    pub fn suggest<S: AsRef<str>>(self, name: &str, candidates: impl IntoIterator<Item = S>) -> Self {
        let likeness = |candidate: &S| strsim::normalized_damerau_levenshtein(name, candidate.as_ref());
        let scored = candidates.into_iter().map(|candidate| (likeness(&candidate), candidate));
        match scored.max_by(|a, b| a.0.total_cmp(&b.0)) {
            Some((likeness, nearest)) if likeness >= 0.5 => {
                self.with_help(format!("did you mean `{}`?", nearest.as_ref()))
            }
            _ => self,
        }
    }

    /// Says where the error happened, in front of its message.
    pub fn context(mut self, place: impl Display) -> Self {
        self.0.message = format!("{place}: {}", self.0.message);
        self
    }

    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    pub fn message(&self) -> &str {
        &self.0.message
    }

    pub fn span(&self) -> Option<Range<usize>> {
        self.0.span.clone()
    }

    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }
}

impl Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.message())?;
        self.help().map_or(Ok(()), |help| write!(f, "; {help}"))
    }
}

impl std::error::Error for Error {}

impl From<arrow_schema::ArrowError> for Error {
    fn from(error: arrow_schema::ArrowError) -> Self {
        Self::internal(error)
    }
}
