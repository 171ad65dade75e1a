//! The Spark application that schedules a process's tasks, and the socket to it. `driver.py` is the other end.
//!
//! It is started on first use and kept until the process ends or a `spark.*` setting changes. It watches a file that we
//! hold a lock on, so it stops however we do.
//!
//! ```text
//! driver.py:  slots                                  on each connection
//! skep:       frame(name) frame(briefing) count frame(work)*
//! driver.py:  (task frame(result))* [FAILED frame(message)]
//! frame       = length bytes                         all numbers are 64 bits, little-endian
//! ```
//!
//! Closing the connection cancels the phase.

use std::fs::{self, File};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::{SocketAddr, UnixStream};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::sync::{Arc, Mutex};
use std::thread::JoinHandle;
use std::time::Duration;

use mr_core::settings::Secrets;
use mr_core::{Error, Result, Settings};
use tempfile::TempDir;

use crate::scheduler::{Stop, lock};

const DRIVER: &str = include_str!("driver.py");

/// In place of a task's number: Spark has given the phase up.
const FAILED: u64 = u64::MAX;

/// How soon Ctrl-C is noticed.
const POLL: Duration = Duration::from_millis(50);

/// How much of Spark's log an error quotes.
const QUOTED_LINES: usize = 12;

static CURRENT: Mutex<Option<Arc<Application>>> = Mutex::new(None);

pub struct Application {
    properties: Vec<(String, String)>,
    secrets: Secrets,
    /// Private. Holds the driver, the binary to ship, the socket and Spark's log.
    folder: TempDir,
    _alive: File,
    /// Finishes when `spark-submit` does.
    submit: JoinHandle<()>,
}

impl Application {
    pub fn for_settings(settings: &Settings) -> Result<Arc<Self>> {
        let properties = settings.changed().filter(|(name, _)| name.starts_with("spark."));
        let properties = Vec::from_iter(properties.map(|(name, value)| (name.to_string(), value.to_string())));
        let mut current = lock(&CURRENT);
        let running =
            current.take().filter(|running| running.properties == properties && !running.submit.is_finished());
        Ok(current
            .insert(running.map_or_else(|| Self::start(properties, Secrets::of(settings)).map(Arc::new), Ok)?)
            .clone())
    }

    fn start(properties: Vec<(String, String)>, secrets: Secrets) -> Result<Self> {
        // Any user can read a command line, so secrets go in a private file.
        let (secret, plain): (Vec<_>, Vec<_>) = properties.iter().partition(|(name, value)| secrets.holds(name, value));
        let (folder, alive, [out, err]) = prepare(&secret).map_err(|cause| Error::io("cannot set Spark up", cause))?;
        let home = std::env::var_os("SPARK_HOME").filter(|home| !home.is_empty());
        let program = home.map_or(PathBuf::from("spark-submit"), |home| Path::new(&home).join("bin/spark-submit"));
        let mut command = Command::new(&program);
        command.args(["--deploy-mode", "client"]);
        for (name, value) in plain {
            command.arg("--conf").arg(format!("{name}={value}"));
        }
        command.arg(folder.path().join("skep.py")).arg(folder.path());
        // In a group of its own, Spark outlives a Ctrl-C, which cancels only the statement.
        let mut child =
            command.stdin(Stdio::null()).stdout(out).stderr(err).process_group(0).spawn().map_err(|cause| {
                Error::invalid(format!("`skep.engine=spark` cannot run {}: {cause}", program.display())).with_help(
                    "install Java 17 and run `pip install 'pyspark==3.5.*'`, or set SPARK_HOME to your cluster's Spark",
                )
            })?;
        tracing::info!("Spark's log is {}", folder.path().join("log").display());
        Ok(Self { properties, secrets, folder, _alive: alive, submit: std::thread::spawn(move || drop(child.wait())) })
    }

    /// How many tasks the cluster runs at once just now.
    pub fn slots(&self, stop: &Stop) -> Result<usize> {
        Ok(self.connect(stop)?.1.max(1))
    }

    /// Runs one `skep task` for each of `tasks`, and tells `accept` of each one's result, once.
    pub fn run(
        &self,
        name: &str,
        briefing: &[u8],
        tasks: &[Vec<u8>],
        stop: &Stop,
        accept: &mut dyn FnMut(usize, &[u8]) -> Result<()>,
    ) -> Result<()> {
        let (mut link, _) = self.connect(stop)?;
        let send = || {
            let mut out = BufWriter::new(&link.socket);
            [name.as_bytes(), briefing].into_iter().try_for_each(|frame| write_frame(&mut out, frame))?;
            out.write_all(&(tasks.len() as u64).to_le_bytes())?;
            tasks.iter().try_for_each(|task| write_frame(&mut out, task))?;
            out.flush()
        };
        send().map_err(|_| self.lost(stop))?;

        let (mut is_done, mut waiting) = (vec![false; tasks.len()], tasks.len());
        while waiting > 0 {
            let answer = read_number(&mut link).and_then(|task| Ok((task, read_frame(&mut link)?)));
            let (task, frame) = answer.map_err(|_| self.lost(stop))?;
            if task == FAILED {
                return Err(Error::io("the job failed on Spark", self.secrets.mask(&String::from_utf8_lossy(&frame))));
            }
            if is_done.get_mut(task as usize).is_some_and(|is_done| !std::mem::replace(is_done, true)) {
                waiting -= 1;
                accept(task as usize, &frame)?;
            }
        }
        // Hanging up first would have Spark call a finished job cancelled.
        let _ = link.read(&mut [0]);
        Ok(())
    }

    /// Waits for Spark to start, if it has not yet.
    fn connect<'a>(&self, stop: &'a Stop) -> Result<(Link<'a>, usize)> {
        let socket = loop {
            match open_socket(self.folder.path()) {
                Ok(socket) => break socket,
                Err(_) if self.submit.is_finished() || stop.check().is_err() => return Err(self.lost(stop)),
                Err(_) => std::thread::sleep(POLL),
            }
        };
        let mut link = Link { socket, stop };
        let slots = link.socket.set_read_timeout(Some(POLL)).and_then(|()| read_number(&mut link));
        Ok((link, slots.map_err(|_| self.lost(stop))? as usize))
    }

    /// Why the conversation broke off. Unless we broke it off, the application is given up.
    fn lost(&self, stop: &Stop) -> Error {
        if let Err(cancelled) = stop.check() {
            return cancelled;
        }
        lock(&CURRENT).take_if(|current| std::ptr::eq(&**current, self));
        let log = fs::read(self.folder.path().join("log")).unwrap_or_default();
        let log = self.secrets.mask(&String::from_utf8_lossy(&log));
        // Indented lines are stack traces.
        let is_telling = |line: &&str| !line.is_empty() && !line.starts_with([' ', '\t']) && !line.contains(" INFO ");
        let lines = Vec::from_iter(log.lines().filter(is_telling));
        Error::io(
            "Spark has stopped",
            format!("it said:\n{}", lines[lines.len().saturating_sub(QUOTED_LINES)..].join("\n")),
        )
    }
}

/// The application's folder, the locked file in it, and two handles on its log.
fn prepare(secrets: &[&(String, String)]) -> io::Result<(TempDir, File, [File; 2])> {
    let folder =
        tempfile::Builder::new().prefix("skep-spark-").permissions(PermissionsExt::from_mode(0o700)).tempdir()?;
    let path = |name| folder.path().join(name);
    let alive = File::create(path("alive"))?;
    alive.lock()?;
    fs::write(path("skep.py"), DRIVER)?;
    fs::write(path("secrets"), String::from_iter(secrets.iter().map(|(name, value)| format!("{name}\0{value}\0"))))?;
    // A copy, so that workers get this very binary even if it is upgraded meanwhile.
    let running = Path::new("/proc/self/exe");
    fs::copy(if running.exists() { running.into() } else { std::env::current_exe()? }, path("skep"))?;
    let log = File::create(path("log"))?;
    Ok((folder, alive, [log.try_clone()?, log]))
}

/// A socket's path holds about 100 bytes, so one in a deep folder is named by way of the open folder.
fn open_socket(folder: &Path) -> io::Result<UnixStream> {
    if let Ok(address) = SocketAddr::from_pathname(folder.join("socket")) {
        return UnixStream::connect_addr(&address);
    }
    let opened = File::open(folder)?;
    UnixStream::connect(format!("/proc/self/fd/{}/socket", opened.as_raw_fd()))
}

/// A connection whose reads give up once `stop` is raised.
struct Link<'a> {
    socket: UnixStream,
    stop: &'a Stop,
}

impl Read for Link<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        loop {
            self.stop.check().map_err(io::Error::other)?;
            match self.socket.read(buffer) {
                Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::TimedOut) => {}
                outcome => return outcome,
            }
        }
    }
}

fn write_frame(out: &mut impl Write, bytes: &[u8]) -> io::Result<()> {
    out.write_all(&(bytes.len() as u64).to_le_bytes())?;
    out.write_all(bytes)
}

fn read_number(input: &mut impl Read) -> io::Result<u64> {
    let mut number = [0; 8];
    input.read_exact(&mut number)?;
    Ok(u64::from_le_bytes(number))
}

pub fn read_frame(input: &mut impl Read) -> io::Result<Vec<u8>> {
    let (length, mut frame) = (read_number(input)?, vec![]);
    input.take(length).read_to_end(&mut frame)?;
    if frame.len() as u64 == length { Ok(frame) } else { Err(ErrorKind::UnexpectedEof.into()) }
}
