//! Where a session's results and messages go.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::time::Duration;

use mr_core::report::{FailedAttempt, JobReport};
use mr_core::text::write_cli_rows;
use mr_core::{Batch, DataType, Error, Result};
use mr_runtime::Rows;

use super::{Failure, Listing, Redactor, check_cancelled};
use crate::advice::Advice;
use crate::execute::Executed;
use crate::tune::Candidate;

/// Hears what a script does, in order. An error that it returns fails the statement.
///
/// A statement is `reached` and `starting`. Then come `heading` and `rows` if it is a query, or else a `listing` or any
/// `text`. It ends as `succeeded` or `failed`. SQL is `finished` before it has `succeeded`, and commands such as SET
/// are not, just as Hive prints no `OK` for them. Only rows and `text` may hold secrets.
#[allow(unused_variables)]
pub trait Output: Send {
    fn reached(&mut self, statement: &Written) {}

    /// A statement after the failure that ended its script.
    fn not_reached(&mut self, statement: &Written) {}

    /// The statement as it was written, but for secrets.
    fn starting(&mut self, statement: &str) -> Result<()> {
        Ok(())
    }

    /// A query's result, which holds no lock. Unless this keeps it for later, it comes as `heading` and `batches`.
    fn result(&mut self, result: QueryResult) -> Result<()> {
        let QueryResult { heading, rows, cancel } = result;
        let threads = rows.threads();
        self.heading(heading)?;
        rows.for_each(|batches| check_cancelled(&cancel).and_then(|()| self.batches(batches, threads)))
    }

    /// Comes once for each query that got as far as its result, even an empty one.
    fn heading(&mut self, heading: Heading) -> Result<()> {
        Ok(())
    }

    fn rows(&mut self, rows: &Batch) -> Result<()> {
        Ok(())
    }

    /// The next batches of a query's result, which it may use `threads` threads to print.
    fn batches(&mut self, batches: &[Batch], threads: usize) -> Result<()> {
        batches.iter().try_for_each(|rows| self.rows(rows))
    }

    /// What EXPLAIN, SET and the like print, with its line ends.
    fn text(&mut self, text: &[u8]) -> Result<()> {
        Ok(())
    }

    /// The result of SHOW or DESCRIBE.
    fn listing(&mut self, listing: &Listing) -> Result<()> {
        self.text(listing.text().as_bytes())
    }

    /// Does what `!command` asks. Only the command line starts programs for a script.
    fn run_program(&mut self, command: &str) -> Result<(), Failure> {
        let refusal = Error::invalid("`!` runs programs only on the command line");
        Err(Failure::of_command(refusal.with_help("run the program yourself, or implement `Output::run_program`")))
    }

    fn warning(&mut self, message: &str) {}

    fn job_finished(&mut self, job: &JobReport) {}

    /// Follows the last of a plan's jobs. ANALYZE runs many plans.
    fn plan_finished(&mut self, plan: &Executed) {}

    /// Comes at the end of the statement, for each attempt of a task that was made again.
    fn retried(&mut self, attempt: &FailedAttempt) {}

    fn finished(&mut self, statement: Finished) -> Result<()> {
        Ok(())
    }

    fn succeeded(&mut self) {}

    fn failed(&mut self, failure: &Failure) {}
}

/// A statement or command in its script.
pub struct Written<'a> {
    pub script: &'a str,
    pub line: usize,
    /// As it was written, but for secrets.
    pub text: &'a str,
    /// For whatever else is said about it, such as logs.
    pub redactor: &'a Redactor,
}

/// The rows of a query whose jobs have finished. It converts into a [`super::Cursor`].
pub struct QueryResult {
    pub(super) heading: Heading,
    pub(super) rows: Rows,
    pub(super) cancel: Arc<AtomicBool>,
}

/// The columns of a query's result.
#[derive(Clone, Debug, Default)]
pub struct Heading {
    pub names: Vec<String>,
    /// The names as Hive shows them, as in `t.id`.
    pub headers: Vec<String>,
    pub types: Vec<DataType>,
    /// The value of `hive.cli.print.header`.
    pub is_printed: bool,
}

impl Heading {
    /// What Hive prints above the rows.
    pub fn write_line(&self, out: &mut Vec<u8>) {
        if self.is_printed {
            out.extend_from_slice(self.headers.join("\t").as_bytes());
            out.push(b'\n');
        }
    }
}

/// A SQL statement that took effect.
pub struct Finished {
    pub text: String,
    pub elapsed: Duration,
    /// The rows or lines of its result, if it has one.
    pub fetched: Option<u64>,
    /// The plan and the measurements of a query, an INSERT or a CREATE TABLE AS.
    pub executed: Option<Executed>,
    /// Empty for EXPLAIN ANALYZE, which has the advice in its result.
    pub advice: Vec<Advice>,
    /// What `skep tune` tried.
    pub candidates: Vec<Candidate>,
}

/// Keeps results as Hive prints them.
#[derive(Default)]
pub struct Transcript {
    bytes: Vec<u8>,
    types: Vec<DataType>,
}

impl Transcript {
    /// What has been printed since the last call.
    pub fn take(&mut self) -> String {
        String::from_utf8_lossy(&std::mem::take(&mut self.bytes)).into()
    }
}

impl Output for Transcript {
    fn heading(&mut self, heading: Heading) -> Result<()> {
        heading.write_line(&mut self.bytes);
        self.types = heading.types;
        Ok(())
    }

    fn rows(&mut self, rows: &Batch) -> Result<()> {
        write_cli_rows(rows, &self.types, &mut self.bytes);
        Ok(())
    }

    fn text(&mut self, text: &[u8]) -> Result<()> {
        self.bytes.extend_from_slice(text);
        Ok(())
    }
}

pub(super) fn print_lines(output: &mut dyn Output, lines: &[String]) -> Result<()> {
    let text: String = lines.iter().flat_map(|line| [line, "\n"]).collect();
    output.text(text.as_bytes())
}
