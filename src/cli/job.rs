//! `skep job`: the MapReduce jobs that are not SQL.

use std::time::Instant;

use itertools::Itertools;
use mr_classic::{Client, PROGRAMS, Program};
use mr_core::report::JobReport;
use mr_core::{Error, ErrorKind, Result};
use mr_runtime::Runtime;

use super::console::Console;
use crate::report::Statement;
use crate::session::{Output, Session, job_warnings};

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

pub fn run(own: &[Program], name: &str, arguments: &[String], session: &Session, console: &mut Console) -> Result<()> {
    let Some(program) = with_classics(own).find(|program| program.name == name) else {
        let unknown =
            Error::invalid(format!("there is no job called `{name}`")).with_help("`job` alone lists the jobs");
        return Err(unknown.suggest(name, with_classics(own).map(|program| program.name)));
    };
    let (started, settings) = (Instant::now(), session.settings());
    let storage = mr_storage::connect(settings);
    let runtime = Runtime::new(storage.clone(), settings, &program.registry().collect_vec(), session.cancel_flag())?;
    let runtime = runtime.with_progress(session.progress());

    let mut jobs = vec![];
    let mut on_finish = |job: &JobReport| {
        console.job_finished(job);
        console.inform(&job.counters.iter().map(|(name, total)| format!("    {name}={total}")).join("\n"));
        jobs.push(job.clone());
    };
    let outcome = (program.run)(&mut Client::new(program, arguments, &runtime, &*storage, settings, &mut on_finish));

    job_warnings(&jobs).iter().for_each(|warning| console.warning(warning));
    if let Some(report) = &mut console.report {
        // The arguments stay out, as `-cmdenv` may hold a password.
        let (text, seconds) = (format!("job {name}"), started.elapsed().as_secs_f64());
        report.statements.push(Statement::of_jobs(text, seconds, jobs));
    }
    outcome.map_err(|error| match error.kind() {
        ErrorKind::Panic if own.iter().any(|program| program.name == name) => {
            error.with_help("run it with RUST_BACKTRACE=1 to see the job's calls")
        }
        _ => error,
    })
}
