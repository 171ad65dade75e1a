//! `skep job`: the MapReduce jobs that are not SQL.

use std::time::Instant;

use mr_core::Result;

use super::console::Console;
use super::report::Statement;
use crate::session::{Output, Session, job_warnings};

pub fn list(console: &mut Console) -> Result<()> {
    let width = mr_classic::JOBS.iter().map(|job| job.usage().len()).max().unwrap_or(0);
    let line = |job: &mr_classic::ClassicJob| format!("skep job {:width$}  {}\n", job.usage(), job.description);
    console.text(mr_classic::JOBS.iter().map(line).collect::<String>().as_bytes())
}

pub fn run(name: &str, arguments: &[String], session: &Session, console: &mut Console) -> Result<()> {
    let (started, settings) = (Instant::now(), session.settings());
    let jobs = mr_classic::run(
        name,
        arguments,
        mr_storage::connect(settings),
        settings,
        session.cancel_flag(),
        session.progress(),
    )?;
    jobs.iter().for_each(|job| console.job_finished(job));
    job_warnings(&jobs).iter().for_each(|warning| console.warning(warning));
    if let Some(report) = &mut console.report {
        let (text, seconds) = (format!("{name} {}", arguments.join(" ")), started.elapsed().as_secs_f64());
        report.statements.push(Statement { text, seconds, jobs, local_tasks: vec![] });
    }
    Ok(())
}
