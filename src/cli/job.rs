//! `skep job`: the MapReduce jobs that are not SQL.

use itertools::Itertools;
use mr_classic::{Client, PROGRAMS, Program};
use mr_core::report::JobReport;
use mr_core::{Error, ErrorKind, Result};
use mr_runtime::Runtime;

use super::console::Console;
use crate::session::{Output, Redactor, Session, Written, job_warnings};

/// A binary's own programs, and the classic ones that they do not replace.
pub fn with_classics(own: &[Program]) -> impl Iterator<Item = &Program> {
    own.iter().chain(PROGRAMS).unique_by(|program| program.name)
}

pub fn list(own: &[Program], console: &mut Console) -> Result<()> {
    let binary = std::env::current_exe().ok().and_then(|path| Some(path.file_name()?.to_str()?.to_string()));
    let binary = binary.as_deref().unwrap_or("skep");
    let entry = |program: &Program| format!("{binary} job {}\n    {}\n", program.usage(), program.description);
    console.text(with_classics(own).map(entry).join("").as_bytes())
}

/// `skep task`: one attempt of any task that this binary has the code for. Gives the exit status.
pub fn serve_task(own: &[Program], attempt: u32, folder: &str) -> u8 {
    let mut registry = own.iter().chain(PROGRAMS).flat_map(Program::registry).collect_vec();
    registry.push((mr_relational::CODE_NAME, mr_relational::load));
    mr_runtime::serve_task(&registry, attempt, folder).inspect_err(|error| eprintln!("{error}")).is_err().into()
}

/// `line` is the whole command line.
pub fn run(
    own: &[Program],
    name: &str,
    arguments: &[String],
    line: &str,
    session: &Session,
    console: &mut Console,
) -> Result<()> {
    let redactor = session.redactor(line);
    // The arguments stay out, as `-cmdenv` may hold a password under any name.
    console.reached(&Written { script: "command line", line: 1, text: &format!("job {name}"), redactor: &redactor });
    let outcome = run_program(own, name, arguments, session, &redactor, console);
    session.tell_retries(&redactor, console);
    outcome.map(|()| console.succeeded()).map_err(|error| redactor.error(&error))
}

fn run_program(
    own: &[Program],
    name: &str,
    arguments: &[String],
    session: &Session,
    redactor: &Redactor,
    console: &mut Console,
) -> Result<()> {
    let Some(program) = with_classics(own).find(|program| program.name == name) else {
        let unknown =
            Error::invalid(format!("there is no job called `{name}`")).with_help("`job` alone lists the jobs");
        return Err(unknown.suggest(name, with_classics(own).map(|program| program.name)));
    };
    let settings = &session.settings_for_jobs();
    let storage = mr_storage::connect(settings);
    let runtime = Runtime::new(storage.clone(), settings, &program.registry().collect_vec(), session.cancel_flag())?;
    let runtime = runtime.with_progress(session.progress());

    let mut jobs = vec![];
    let mut on_finish = |job: &JobReport| {
        let job = redactor.job(job);
        console.job_finished(&job);
        console.inform(&job.counters.iter().map(|(name, total)| format!("    {name}={total}")).join("\n"));
        jobs.push(job);
    };
    let outcome = (program.run)(&mut Client::new(program, arguments, &runtime, &*storage, settings, &mut on_finish));

    job_warnings(&jobs).iter().for_each(|warning| console.warning(warning));
    outcome.map_err(|error| match error.kind() {
        ErrorKind::Panic if own.iter().any(|program| program.name == name) => {
            error.with_help("run it with RUST_BACKTRACE=1 to see the job's calls")
        }
        _ => error,
    })
}
