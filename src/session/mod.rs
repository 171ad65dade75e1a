//! A session: the state that lasts from one statement to the next, and the loop that runs a script.
//!
//! Each piece of a script is either SQL (`sql`) or a command that Hive's CLI handles itself (`commands`, `dfs`, and
//! `configuration` for SET). What they produce goes to an [`Output`]. Nothing here prints.

mod arrow;
mod commands;
mod configuration;
mod cursor;
mod dfs;
mod explain;
mod failure;
mod hints;
mod listing;
mod output;
mod script;
mod secrets;
mod sql;
mod tokens;
mod tuning;
mod undefined;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use arrow_array::RecordBatch;
use mr_core::progress::Progress;
pub use mr_core::report::{FailedAttempt, JobReport};
use mr_core::settings::{Caller, IGNORE_ERRORS, WAREHOUSE_FOLDER};
use mr_core::{Error, ErrorKind, Result, Settings};
use mr_planner::bind::{Macro, STACK_BYTES};
use mr_storage::Storage;
use mr_syntax::{Command, Piece, parse_command, split_script};

use self::configuration::Configuration;
pub use self::cursor::Cursor;
use self::cursor::{LastQuery, LastResult};
use self::failure::syntax_error;
pub use self::failure::{During, Excerpt, Failure};
pub use self::listing::Listing;
pub use self::output::{Finished, Heading, Output, QueryResult, Transcript, Written};
pub use self::script::Script;
use self::secrets::Redacting;
pub use self::secrets::Redactor;
pub(crate) use self::sql::job_warnings;
pub use crate::advice::Advice;
pub use crate::execute::Executed;
pub use crate::tune::Candidate;
use mr_warehouse::{DEFAULT_DATABASE, Waiter, Warehouse};

/// The longest statement. Its tree takes some tens of bytes for each byte of text.
pub const MAX_STATEMENT_BYTES: usize = 16 << 20;

pub struct Session {
    configuration: Configuration,
    database: String,
    macros: BTreeMap<String, Macro>,
    added_files: Vec<String>,
    downloads: Vec<commands::Download>,
    storage: Arc<dyn Storage>,
    warehouse: Warehouse,
    cancel: Arc<AtomicBool>,
    progress: Progress,
    /// How many SOURCE commands are running.
    source_depth: usize,
    /// The text of the statement after the running one in its script, or nothing.
    next_piece: String,
    has_quit: bool,
    is_tuning: bool,
}

impl Session {
    /// `settings` are also what RESET goes back to. Nothing is read or written before a statement needs it.
    pub fn new(settings: Settings) -> Self {
        Self::with_storage(mr_storage::connect(&settings), settings)
    }

    /// A session with default settings on the warehouse in `folder`.
    pub fn in_folder(folder: impl AsRef<Path>) -> Self {
        let mut settings = Settings::default();
        let folder = folder.as_ref().to_string_lossy();
        settings.set(WAREHOUSE_FOLDER.declaration.name, &folder).expect("any text names a folder");
        Self::new(settings)
    }

    /// A new session with this one's settings, but with another user, working folder or environment variables than
    /// the process's.
    pub fn with_caller(self, caller: Caller) -> Self {
        Self::new(self.settings().clone().with_caller(caller))
    }

    /// For tests that inject faults.
    pub fn with_storage(storage: Arc<dyn Storage>, settings: Settings) -> Self {
        let waiter = Waiter::default();
        Self {
            warehouse: Warehouse::open(storage.clone(), &settings, waiter.clone()),
            configuration: Configuration::new(settings),
            database: DEFAULT_DATABASE.into(),
            macros: BTreeMap::new(),
            added_files: vec![],
            downloads: vec![],
            storage,
            cancel: waiter.cancel,
            progress: waiter.progress,
            source_depth: 0,
            next_piece: String::new(),
            has_quit: false,
            is_tuning: false,
        }
    }

    pub fn settings(&self) -> &Settings {
        self.configuration.settings()
    }

    /// As `SET name=value` does, so `hivevar:day` defines `${day}`.
    pub fn set(&mut self, name: &str, value: &str) -> Result<()> {
        self.configuration.set(name, value)
    }

    /// The value of `${name}`.
    pub fn variable(&self, name: &str) -> Option<String> {
        self.configuration.variable(name)
    }

    pub fn database(&self) -> &str {
        &self.database
    }

    /// The warehouse that the settings name now.
    pub(crate) fn warehouse(&mut self) -> &Warehouse {
        if !self.warehouse.is_named_by(self.settings()) {
            let waiter = Waiter { cancel: self.cancel_flag(), progress: self.progress() };
            self.warehouse = Warehouse::open(self.storage.clone(), self.settings(), waiter);
        }
        self.warehouse.configure(self.configuration.settings());
        &self.warehouse
    }

    /// Setting this from another thread stops the script that is running, or else the next, and that clears it.
    pub fn cancel_flag(&self) -> Arc<AtomicBool> {
        self.cancel.clone()
    }

    /// For another thread to watch the running jobs.
    pub fn progress(&self) -> Progress {
        self.progress.clone()
    }

    /// Whether the last script ended with `quit` or `exit`.
    pub fn has_quit(&self) -> bool {
        self.has_quit
    }

    /// Whether a script goes no further after a statement with this outcome.
    pub fn stops_after(&self, outcome: &Result<(), Failure>) -> bool {
        let is_fatal = |failure: &Failure| failure.is_cancelled() || !self.settings().get(&IGNORE_ERRORS);
        self.has_quit || outcome.as_ref().is_err_and(is_fatal)
    }

    /// Runs a script until a statement fails. Under `hive.cli.errors.ignore` it goes on, and the last statement
    /// decides the result. `output` hears of every failure, the returned one included.
    pub fn run(&mut self, script: &Script, output: &mut dyn Output) -> Result<(), Failure> {
        self.has_quit = false;
        // Plans are walked by recursion, deeper than a thread's usual stack allows.
        let thread = std::thread::Builder::new().name("session".into()).stack_size(STACK_BYTES);
        let outcome = std::thread::scope(|scope| {
            let running = thread.spawn_scoped(scope, || self.run_pieces(script, output))?;
            Ok(running.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        });
        if matches!(&outcome, Ok(Err(failure)) if failure.is_cancelled()) {
            self.cancel.store(false, Ordering::Relaxed);
        }
        outcome.unwrap_or_else(|cause: std::io::Error| {
            let failure = Failure::of_command(Error::io("cannot start a thread", cause));
            output.failed(&failure);
            Err(failure)
        })
    }

    /// Runs a script and returns what `hive -S` would print on stdout.
    pub fn print(&mut self, script: &str) -> Result<String, Failure> {
        let mut transcript = Transcript::default();
        self.run(&Script::new("script", script), &mut transcript)?;
        Ok(transcript.take())
    }

    /// Runs a script and returns the result of its last statement, which has no columns if that returns nothing.
    pub fn execute(&mut self, script: &str) -> Result<Cursor, Failure> {
        let mut last = LastResult::default();
        self.run(&Script::new("script", script), &mut last)?;
        last.into_cursor().map_err(Failure::of_sql)
    }

    /// Runs a script and returns all the rows of its last query, as at least one batch if there is a query.
    /// [`Cursor`] tells their types.
    pub fn query(&mut self, script: &str) -> Result<Vec<RecordBatch>, Failure> {
        let mut last = LastQuery::default();
        self.run(&Script::new("script", script), &mut last)?;
        last.into_batches().map_err(Failure::of_sql)
    }

    /// Tells `output` of the retries since the last call.
    pub(crate) fn tell_retries(&self, redactor: &Redactor, output: &mut dyn Output) {
        for attempt in self.progress.take_failed_attempts() {
            output.retried(&FailedAttempt { error: redactor.text(&attempt.error), ..attempt });
        }
    }

    fn run_pieces(&mut self, script: &Script, output: &mut dyn Output) -> Result<(), Failure> {
        let (mut outcome, mut has_stopped) = (Ok(()), false);
        let (mut line, mut counted) = (script.first_line, 0);
        let pieces = split_script(&script.text);
        for (at, &piece) in pieces.iter().enumerate() {
            line += script.text[counted..piece.offset].matches('\n').count();
            counted = piece.offset;
            let redactor = self.redactor(piece.text);
            let text = redactor.statement(piece.text);
            let written = Written { script: &script.name, line, text: &text, redactor: &redactor };
            if has_stopped {
                output.not_reached(&written);
                continue;
            }
            output.reached(&written);
            pieces.get(at + 1).map_or("", |next| next.text).clone_into(&mut self.next_piece);
            outcome = self.run_piece(script, piece, &written, output);
            has_stopped = self.stops_after(&outcome);
            if self.has_quit {
                break;
            }
        }
        outcome
    }

    fn run_piece(
        &mut self,
        script: &Script,
        piece: Piece,
        written: &Written,
        output: &mut dyn Output,
    ) -> Result<(), Failure> {
        let redactor = written.redactor;
        let intact = script.check_intact(piece.text).map_err(Failure::of_sql);
        let outcome = intact.and_then(|()| self.dispatch(piece.text, written, &mut Redacting { output, redactor }));
        self.tell_retries(redactor, output);
        let sourced = outcome.map_err(|failure| failure.in_script(script, piece, written));
        let sourced = sourced.inspect_err(|failure| output.failed(failure))?;
        output.succeeded();
        // Its statements tell their own failures.
        sourced.map_or(Ok(()), |sourced| self.run_sourced(&sourced, output))
    }

    /// Runs a statement or a command. SOURCE only reads its script, and returns it.
    fn dispatch(&mut self, text: &str, written: &Written, output: &mut dyn Output) -> Result<Option<Script>, Failure> {
        self.storage.configure(self.settings());
        let command = self.read_piece(text, written, output).map_err(Failure::of_sql)?;
        if let Command::Set { name, .. } = &command {
            self.configuration.secrets.note_variable(name, written.redactor);
        }
        match command {
            Command::Source(path) => {
                return self.read_sourced(&path, output).map(Some).map_err(Failure::of_command);
            }
            Command::Sql(sql) => self.run_sql(text, &sql, written, output)?,
            Command::Dfs(_) | Command::Shell(_) if self.is_tuning => tuning::tell_skipped(output, written.text),
            command => self.run_command(command, written, output)?,
        }
        Ok(None)
    }

    fn read_piece(&self, text: &str, written: &Written, output: &mut dyn Output) -> Result<Command> {
        self.check_cancelled()?;
        if text.len() > MAX_STATEMENT_BYTES {
            let message = format!("the statement is longer than {} MiB", MAX_STATEMENT_BYTES >> 20);
            return Err(Error::invalid(message).with_help("put long lists of values in a file, and use LOAD DATA"));
        }
        output.starting(written.text)?;
        let command = parse_command(text, &|name| self.variable(name)).map_err(syntax_error)?;
        self.check_variables_of_command(&command, output).map(|()| command)
    }

    fn check_cancelled(&self) -> Result<()> {
        check_cancelled(&self.cancel)
    }
}

fn check_cancelled(cancel: &AtomicBool) -> Result<()> {
    if cancel.load(Ordering::Relaxed) { Err(Error::new(ErrorKind::Cancelled, "cancelled")) } else { Ok(()) }
}
