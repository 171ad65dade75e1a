//! The command line's [`Output`]: results on stdout, everything else on stderr.

use std::io::{self, IsTerminal, Write};
use std::path::Path;

use mr_core::report::{FailedAttempt, JobReport, TaskReport, counter};
use mr_core::{Batch, Error, ErrorKind, Result};
use mr_planner::explain::{bytes, counted};
use mr_threads::write_in_order;

use super::format::{Format, Printer};
use super::progress::Meter;
use super::{interrupt, log, run_program, status};
use crate::execute::Executed;
use crate::report::{Report, Run};
use crate::session::{During, Failure, Finished, Heading, Listing, Output, Redactor, Written};

/// Rows are written once this much has gathered, and at the end of each statement.
const FLUSH_BYTES: usize = 64 << 10;

/// Fewer are not worth a thread.
const MIN_BATCHES_PER_THREAD: usize = 4;

pub struct Console {
    pub is_silent: bool,
    pub is_verbose: bool,
    report: Option<Report>,
    pub meter: Meter,
    format: Format,
    /// Whether SHOW and DESCRIBE come in `format` too. Scripts cut Hive's lines apart, so by default only people get it.
    formats_listings: bool,
    /// Of the result that is being printed.
    printer: Option<Box<dyn Printer>>,
    unwritten: Vec<u8>,
    is_pipe_closed: bool,
}

impl Console {
    pub fn new(format: Option<Format>, formats_listings: bool) -> Self {
        let is_terminal = io::stdout().is_terminal();
        Self {
            is_silent: false,
            is_verbose: false,
            report: None,
            meter: Meter::default(),
            format: format.unwrap_or(if is_terminal { Format::Table } else { Format::Hive }),
            formats_listings: formats_listings || is_terminal,
            printer: None,
            unwritten: vec![],
            is_pipe_closed: false,
        }
    }

    /// Tells of an error that arose outside any script.
    pub fn fail(&mut self, error: Error, during: During) -> Failure {
        let failure = Failure::new(Redactor::default().error(&error), during);
        self.failed(&failure);
        failure
    }

    /// From now on the run is recorded in `path`, even if a signal ends the process.
    pub fn report_to(&mut self, path: &Path) -> Result<()> {
        let report = self.report.insert(Report::create(path)?).clone();
        interrupt::before_leaving(move |status| drop(report.end(status, true)));
        Ok(())
    }

    /// Ends the report, and returns the exit status.
    pub fn end(&mut self, outcome: Result<(), Failure>) -> u8 {
        let (exit_status, is_cancelled) = match outcome {
            _ if self.is_pipe_closed => (status::CLOSED_PIPE, true),
            Ok(()) => (0, false),
            Err(failure) if failure.is_cancelled() => (interrupt::exit_status(), true),
            Err(failure) => (status::of(&failure), false),
        };
        match self.report.take().map_or(Ok(()), |report| report.end(exit_status, is_cancelled)) {
            Ok(()) => exit_status,
            Err(error) => status::of(&self.fail(error, During::Command)).max(exit_status),
        }
    }

    pub fn record(&self, event: impl FnOnce(&mut Run)) {
        if let Some(report) = &self.report {
            report.record(event);
        }
    }

    /// A line for stderr that `-S` leaves out.
    pub fn inform(&self, message: &str) {
        if !self.is_silent {
            self.tell(message);
        }
    }

    pub fn is_pipe_closed(&self) -> bool {
        self.is_pipe_closed
    }

    fn tell(&self, message: &str) {
        self.meter.suspend(|| tell(message));
    }

    fn flush(&mut self) -> Result<()> {
        let written = write_out(&self.unwritten, &self.meter, &mut self.is_pipe_closed);
        self.unwritten.clear();
        written
    }
}

fn write_out(bytes: &[u8], meter: &Meter, is_pipe_closed: &mut bool) -> Result<()> {
    let mut stdout = io::stdout().lock();
    meter.suspend(|| stdout.write_all(bytes).and_then(|()| stdout.flush())).map_err(|cause| {
        *is_pipe_closed = cause.kind() == io::ErrorKind::BrokenPipe;
        let kind = if *is_pipe_closed { ErrorKind::Cancelled } else { ErrorKind::Io };
        Error::new(kind, format!("cannot write to stdout: {cause}"))
    })
}

impl Output for Console {
    fn reached(&mut self, statement: &Written) {
        log::redact_with(statement.redactor);
        self.record(|run| run.reached(statement));
        self.report.iter().for_each(Report::checkpoint);
    }

    fn not_reached(&mut self, statement: &Written) {
        self.record(|run| run.not_reached(statement));
    }

    fn starting(&mut self, statement: &str) -> Result<()> {
        if self.is_verbose { self.text(format!("{statement}\n").as_bytes()) } else { Ok(()) }
    }

    fn heading(&mut self, heading: Heading) -> Result<()> {
        self.printer = Some(self.format.start(heading, &mut self.unwritten));
        Ok(())
    }

    fn rows(&mut self, rows: &Batch) -> Result<()> {
        if let Some(printer) = &mut self.printer {
            printer.rows(rows, &mut self.unwritten);
        }
        if self.unwritten.len() >= FLUSH_BYTES { self.flush() } else { Ok(()) }
    }

    fn batches(&mut self, batches: &[Batch], threads: usize) -> Result<()> {
        let threads = threads.min(batches.len() / MIN_BATCHES_PER_THREAD);
        let Some(printer) = self.printer.as_ref().and_then(|printer| printer.as_stateless()).filter(|_| threads > 1)
        else {
            return batches.iter().try_for_each(|rows| self.rows(rows));
        };
        let mut write = |bytes: &[u8]| write_out(bytes, &self.meter, &mut self.is_pipe_closed);
        write(&std::mem::take(&mut self.unwritten))?;
        write_in_order(batches, threads, |rows, out| printer.write(rows, out), write)
    }

    fn text(&mut self, text: &[u8]) -> Result<()> {
        self.unwritten.extend_from_slice(text);
        self.flush()
    }

    fn listing(&mut self, listing: &Listing) -> Result<()> {
        let is_for_people = matches!(self.format, Format::Table | Format::Vertical);
        if !self.formats_listings || self.format == Format::Hive || (is_for_people && listing.is_prose) {
            return self.text(listing.text().as_bytes());
        }
        let (heading, rows) = listing.rows();
        self.heading(heading).and_then(|()| self.rows(&rows))
    }

    fn run_program(&mut self, command: &str) -> Result<(), Failure> {
        run_program(command, self)
    }

    fn warning(&mut self, message: &str) {
        self.record(|run| run.warning(message));
        self.tell(&format!("WARNING: {message}"));
    }

    fn job_finished(&mut self, job: &JobReport) {
        self.record(|run| run.job_finished(job));
        self.inform(&job_line(job));
    }

    fn plan_finished(&mut self, plan: &Executed) {
        self.record(|run| run.plan_finished(plan));
    }

    fn retried(&mut self, attempt: &FailedAttempt) {
        self.record(|run| run.retried(attempt));
    }

    fn finished(&mut self, statement: Finished) -> Result<()> {
        if let Some(mut printer) = self.printer.take() {
            printer.finish(&mut self.unwritten);
        }
        let fetched = statement.fetched.map(|rows| format!(", Fetched: {rows} row(s)")).unwrap_or_default();
        let advice = statement.advice.iter().map(|advice| advice.to_string() + "\n").collect::<String>();
        let summary = format!("{advice}OK\nTime taken: {:.3} seconds{fetched}", statement.elapsed.as_secs_f64());
        self.record(|run| run.finished(statement));
        self.flush().map(|()| self.inform(&summary))
    }

    fn succeeded(&mut self) {
        self.record(Run::succeeded);
    }

    fn failed(&mut self, failure: &Failure) {
        self.record(|run| run.failed(failure));
        self.printer = None;
        self.unwritten.clear();
        match failure.is_cancelled() {
            true if self.is_pipe_closed => {}
            true => self.tell("Cancelled"),
            false => self.tell(&failure.render(is_coloured(&io::stderr()))),
        }
    }
}

pub fn is_coloured(stream: &impl IsTerminal) -> bool {
    let is_unwanted = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
    stream.is_terminal() && !is_unwanted && std::env::var_os("TERM").is_none_or(|name| name != "dumb")
}

/// In one write, so that the lines of processes that share a log do not mix. A broken stderr stops nothing.
pub fn tell(message: &str) {
    io::stderr().write_all(format!("{message}\n").as_bytes()).ok();
}

/// As in `Job 1 (join): 4 maps, 2 reducers, 1000 rows in, 10 out, 0.012 s`.
fn job_line(job: &JobReport) -> String {
    let rows_in: u64 = job.map_tasks.iter().map(|task| task.input_rows).sum();
    let (last_tasks, reducers): (&[TaskReport], _) = match job.reduce_tasks.len() {
        0 => (&job.map_tasks, "no reducers".into()),
        count => (&job.reduce_tasks, counted(count, "reducer")),
    };
    let rows_out: u64 = last_tasks.iter().map(|task| task.output_rows).sum();
    let spilled = job.counters.get(counter::SPILLED_BYTES).filter(|spilled| **spilled > 0);
    let spilled = spilled.map(|spilled| format!(", {} spilled", bytes(*spilled))).unwrap_or_default();
    let (maps, rows_in) = (counted(job.map_tasks.len(), "map"), counted(rows_in as usize, "row"));
    format!(
        "Job {} ({}): {maps}, {reducers}, {rows_in} in, {rows_out} out{spilled}, {:.3} s",
        job.id, job.name, job.seconds
    )
}
