//! `skep task`: one attempt of one task, in a process of its own.
//!
//! Its standard input brings the phase's briefing and the task's work, and then stays open. When it closes, nobody is
//! waiting any more, and the attempt stops. The result goes to a file, as a job's code is free to print.

use std::io::{self, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::Duration;

use mr_core::settings::{MEMORY, SCRATCH_FOLDER, SPARK_TASK_MEMORY, THREADS};
use mr_core::task::LoadCode;
use mr_core::{Error, ErrorKind, Result, wire};
use mr_storage::{Storage, file_name, join};
use mr_threads::STACK_BYTES;

use super::added::AddedFile;
use super::spark::read_frame;
use super::{Briefing, Folders};
use crate::Resources;
use crate::scheduler::{Stop, catch_panic};
use crate::task::{Attempt, AttemptId, Phase, TaskResult, Work, load_code, run_task};

/// How long an attempt that nobody waits for may take to tidy up.
const GRACE: Duration = Duration::from_secs(2);

/// What a task needs because it runs away from its statement.
pub struct Worker {
    pub folders: Folders,
    shared_files: AtomicUsize,
    added_files: Vec<AddedFile>,
    downloads: String,
}

impl Worker {
    /// A path in `folder` that no file of any attempt has had.
    pub fn new_path(&self, folder: &str, attempt: AttemptId) -> String {
        let number = self.shared_files.fetch_add(1, Relaxed);
        join(folder, &format!("{attempt}_{number}_{:08x}", fastrand::u32(..)))
    }

    /// This machine's copy of an added file or folder. Any other path is taken to be on this machine.
    pub fn local_copy(&self, path: &str, storage: &dyn Storage) -> Result<String> {
        let mut files = self.added_files.iter().filter(|file| file.added == path).peekable();
        if files.peek().is_none() {
            return Ok(path.into());
        }
        files.try_for_each(|file| file.download(&self.downloads, storage))?;
        Ok(join(&self.downloads, file_name(path)))
    }
}

/// Runs the task on standard input, spilling to `folder`, and writes its result to the file `result` there.
///
/// A failure that a rerun cannot fix is a result too. An error from here asks for another attempt.
pub fn serve_task(registry: &[(&'static str, LoadCode)], attempt: u32, folder: &str) -> Result<()> {
    let frame = || read_frame(&mut io::stdin()).map_err(|cause| Error::io("cannot read the task", cause));
    let (briefing, work) = (frame()?, frame()?);
    let stop = Stop::on(Arc::default());
    let abandoned = stop.clone();
    std::thread::spawn(move || {
        let _ = io::stdin().read(&mut [0]);
        abandoned.raise();
        std::thread::sleep(GRACE);
        std::process::exit(1);
    });

    let run = || {
        let (briefing, (task, work)): (Briefing, (usize, Work)) = (wire::decode(&briefing)?, wire::decode(&work)?);
        let id = AttemptId { job: briefing.job.id, phase: briefing.phase, task, attempt };
        let may_retry = u64::from(attempt) < id.phase.max_attempts(&briefing.job.settings);
        match catch_panic(|| run_attempt(registry, briefing, &work, id, folder, &stop)) {
            Err(error) if error.kind() == ErrorKind::Cancelled || (error.kind() == ErrorKind::Io && may_retry) => {
                Err(error)
            }
            result => wire::encode(&result),
        }
    };
    let result = std::thread::scope(|scope| {
        let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, run);
        let thread = thread.map_err(|cause| Error::io("cannot start a thread", cause))?;
        thread.join().map_err(|_| Error::internal("a task panicked"))?
    })?;
    std::fs::write(Path::new(folder).join("result"), result)
        .map_err(|cause| Error::io("cannot write the task's result", cause))
}

fn run_attempt(
    registry: &[(&'static str, LoadCode)],
    Briefing { mut job, seed, side_inputs, folders, added_files, .. }: Briefing,
    work: &Work,
    id: AttemptId,
    folder: &str,
    stop: &Stop,
) -> Result<TaskResult> {
    let settings = &mut job.settings;
    settings.set(MEMORY.declaration.name, &settings.get(&SPARK_TASK_MEMORY).0.max(1).to_string())?;
    settings.set(THREADS.declaration.name, "1")?;
    settings.set(SCRATCH_FOLDER.declaration.name, folder)?;
    let worker = Worker { folders, shared_files: 0.into(), added_files, downloads: join(folder, "added") };
    let resources = Resources::new(mr_storage::connect(settings), settings);
    let resources = Arc::new(Resources { seed, worker: Some(worker), ..resources });

    let setup = Attempt::new(AttemptId { phase: Phase::Setup, task: 0, ..id }, &resources, &job.settings, stop);
    let code = load_code(registry, &job, side_inputs, &setup)?;
    let attempt = Attempt::new(id, &resources, &job.settings, stop);
    let mut result = run_task(&job, &*code, work, &attempt).inspect_err(|_| attempt.discard())?;
    // Every task builds the code, but the job counts that once.
    if id.phase == Phase::Map && id.task == 0 {
        result.tally.add(setup.take_tally());
    }
    Ok(result)
}
