//! A running script, with a thread for each of its three streams.
//!
//! The task's own thread never blocks on a pipe. It waits on one short queue of events, so it can always take the
//! output that the script must be rid of before it reads more input. That queue and [`WRITES_AHEAD`] bound the memory.

use std::io::{self, ErrorKind, Read, Write};
use std::process::{Child, ExitStatus};
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, SyncSender, channel, sync_channel};
use std::thread;
use std::time::Duration;

use mr_core::task::{Flow, Task};
use mr_core::{Error, Result};
use tempfile::TempDir;

use crate::{Script, command, stderr};

/// Blocks of input that may wait for the script, so that it has work while the next is made.
const WRITES_AHEAD: usize = 2;
const QUEUED_EVENTS: usize = 8;
/// The size of a pipe, and so the most that one read can give.
const READ_BYTES: usize = 64 << 10;
/// As for a line of a file.
const MAX_LINE_BYTES: usize = 256 << 20;
/// How long a wait lasts before it looks whether the statement was cancelled.
const PATIENCE: Duration = Duration::from_millis(100);

enum Event {
    /// Whole lines from stdout.
    Output(Vec<u8>),
    OutputEnded(io::Result<()>),
    Written(io::Result<()>),
}

/// Takes whole lines of the script's output.
pub type Lines<'a> = &'a mut dyn FnMut(Vec<u8>) -> Result<Flow>;

/// Dropping it kills the script.
pub struct Process {
    command: String,
    checks_status: bool,
    child: Child,
    /// None once stdin is closed, by either side.
    input: Option<Sender<Vec<u8>>>,
    unwritten: usize,
    output_is_open: bool,
    events: Receiver<Event>,
    stderr: Receiver<Vec<u8>>,
    task: Task,
    _folder: TempDir,
}

impl Process {
    pub fn start(script: &Script, task: &Task) -> Result<Self> {
        let (mut child, _folder) = command::start(script, task)?;
        let (Some(mut stdin), Some(stdout), Some(errors)) =
            (child.stdin.take(), child.stdout.take(), child.stderr.take())
        else {
            unreachable!("all three streams are piped")
        };
        let (input, blocks) = channel::<Vec<u8>>();
        let (written, events) = sync_channel(QUEUED_EVENTS);
        let (last_words, stderr) = channel();
        let read = written.clone();
        let process = Self {
            command: script.command.into(),
            checks_status: script.checks_status,
            child,
            input: Some(input),
            unwritten: 0,
            output_is_open: true,
            events,
            stderr,
            task: task.clone(),
            _folder,
        };
        let task = task.clone();

        // A failed send means that the process was dropped, and the thread just ends.
        spawn(move || blocks.iter().try_for_each(|block| written.send(Event::Written(stdin.write_all(&block)))))?;
        spawn(move || read.send(Event::OutputEnded(read_lines(stdout, &read))))?;
        spawn(move || last_words.send(stderr::listen(errors, &task)))?;
        Ok(process)
    }

    /// Gives the script more input, and passes on what it has written meanwhile.
    pub fn write(&mut self, block: Vec<u8>, lines: Lines) -> Result<Flow> {
        if self.input.as_ref().is_some_and(|input| input.send(block).is_ok()) {
            self.unwritten += 1;
        }
        self.handle_events(|process| process.unwritten >= WRITES_AHEAD, lines)
    }

    /// False once the script has stopped reading, as `head` does.
    pub fn is_reading(&self) -> bool {
        self.input.is_some()
    }

    /// Ends the input, passes on the rest of the output, and checks that the script succeeded.
    pub fn finish(mut self, lines: Lines) -> Result<()> {
        self.input = None;
        if self.handle_events(|process| process.output_is_open || process.unwritten > 0, lines)? == Flow::Enough {
            return Ok(());
        }
        let status = self.exit_status()?;
        // The last counters may still be on their way. The wait is limited because a child may hold stderr open.
        let stderr = self.stderr.recv_timeout(20 * PATIENCE).unwrap_or_default();
        if status.success() || !self.checks_status {
            return Ok(());
        }
        let said = match String::from_utf8_lossy(&stderr).trim_end() {
            "" => String::new(),
            said => format!(", after saying:\n{said}"),
        };
        Err(Error::io(format!("the script `{}` failed", self.command), format!("{status}{said}")))
    }

    fn handle_events(&mut self, must_wait: fn(&Self) -> bool, lines: Lines) -> Result<Flow> {
        while must_wait(self) {
            self.task.check_cancelled()?;
            match self.events.recv_timeout(PATIENCE) {
                Ok(Event::Output(block)) => {
                    if lines(block)? == Flow::Enough {
                        return Ok(Flow::Enough);
                    }
                }
                Ok(Event::OutputEnded(outcome)) => {
                    self.output_is_open = false;
                    outcome.map_err(|error| self.error("read from", error))?;
                }
                Ok(Event::Written(outcome)) => {
                    self.unwritten -= 1;
                    match outcome {
                        Err(error) if error.kind() == ErrorKind::BrokenPipe => self.input = None,
                        outcome => outcome.map_err(|error| self.error("write to", error))?,
                    }
                }
                Err(RecvTimeoutError::Timeout) => {}
                Err(RecvTimeoutError::Disconnected) => return Err(Error::internal("a script's threads vanished")),
            }
        }
        Ok(Flow::More)
    }

    fn exit_status(&mut self) -> Result<ExitStatus> {
        let mut pause = Duration::from_micros(50);
        loop {
            if let Some(status) = self.child.try_wait().map_err(|error| self.error("wait for", error))? {
                return Ok(status);
            }
            self.task.check_cancelled()?;
            thread::sleep(pause);
            pause = PATIENCE.min(pause * 2);
        }
    }

    fn error(&self, action: &str, cause: io::Error) -> Error {
        Error::io(format!("cannot {action} the script `{}`", self.command), cause)
    }
}

impl Drop for Process {
    fn drop(&mut self) {
        // Both fail only if the script has already ended.
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}

fn spawn<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<()> {
    thread::Builder::new().spawn(work).map(drop).map_err(|error| Error::io("cannot start a thread for a script", error))
}

/// Calls `take` with each piece of the stream, until it ends or `take` returns false.
fn read_pieces(mut stream: impl Read, mut take: impl FnMut(&[u8]) -> bool) -> io::Result<()> {
    let mut buffer = vec![0; READ_BYTES];
    loop {
        match stream.read(&mut buffer) {
            Ok(length) if length == 0 || !take(&buffer[..length]) => return Ok(()),
            Err(error) if error.kind() != ErrorKind::Interrupted => return Err(error),
            _ => {}
        }
    }
}

/// Gathers blocks of a useful size, since a script may flush after every line.
fn read_lines(stdout: impl Read, events: &SyncSender<Event>) -> io::Result<()> {
    let mut block = vec![];
    read_pieces(stdout, |piece| {
        let line_end = memchr::memrchr(b'\n', piece);
        let Some(end) = line_end.filter(|end| block.len() + end >= READ_BYTES) else {
            block.extend_from_slice(piece);
            return block.len() <= MAX_LINE_BYTES;
        };
        block.extend_from_slice(&piece[..=end]);
        events.send(Event::Output(std::mem::replace(&mut block, piece[end + 1..].to_vec()))).is_ok()
    })?;
    if block.len() > MAX_LINE_BYTES {
        return Err(io::Error::other(format!("a line is longer than {} MiB", MAX_LINE_BYTES >> 20)));
    } else if !block.is_empty() {
        let _ = events.send(Event::Output(block));
    }
    Ok(())
}
