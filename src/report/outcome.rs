//! The parts of the page that say what went wrong.

use mr_core::report::FailedAttempt;
use mr_planner::explain::counted;

use super::markup::{Markup, html};
use super::run::{Outcome, Run, Statement, StatementText, Status};

/// More than these would only repeat each other.
const MOST_ATTEMPTS: usize = 10;

impl Status {
    pub fn word(self) -> &'static str {
        match self {
            Self::Running => "unfinished",
            Self::Succeeded => "succeeded",
            Self::Failed => "failed",
            Self::Cancelled => "cancelled",
        }
    }

    pub fn class(self) -> &'static str {
        if self == Self::Succeeded { "good" } else { "bad" }
    }
}

/// How the run ended, with the first statement that did not succeed.
pub fn verdict(run: &Run) -> Markup {
    let status = run.outcome.status;
    let sentence = match status {
        Status::Running => "The run has not finished: it is still going, or was killed",
        Status::Succeeded => "The run succeeded",
        Status::Failed => "The run failed",
        Status::Cancelled => "The run was cancelled",
    };
    let first = run.statements.iter().zip(1..).find(|(statement, _)| statement.outcome.status != Status::Succeeded);
    let link = |(statement, number): (&Statement, usize)| {
        let Statement { source, outcome, .. } = statement;
        let cause = outcome.error.as_deref().and_then(|error| error.lines().next()).unwrap_or(outcome.status.word());
        html!(r##"<p><a href="#statement-{}">Statement {}, {}</a>: {}</p>"##, number, number, place(source), cause)
    };
    html!(
        r#"<div class="verdict {}"><b>{}</b> <small>{}</small>{}{}</div>"#,
        status.class(),
        sentence,
        run.exit_status.map(|status| format!("exit status {status}")).unwrap_or_default(),
        first.map(link).unwrap_or_default(),
        messages(&run.outcome),
    )
}

pub fn place(source: &StatementText) -> String {
    format!("{}:{}", source.file, source.line)
}

/// The error and the warnings.
pub fn messages(outcome: &Outcome) -> Markup {
    let warning = |message: &String| html!("<aside><b>Warning:</b> {}</aside>", message);
    let warnings = Markup::from_iter(outcome.warnings.iter().map(warning));
    match outcome.rendered_error.as_str() {
        "" => warnings,
        error => html!(r#"<pre class="cause">{}</pre>{}"#, error, warnings),
    }
}

pub fn retries(statement: &Statement) -> Markup {
    let line = |FailedAttempt { job, phase, task, attempt, error }: &FailedAttempt| {
        format!("Job {job}, {phase} task {task}, attempt {attempt}: {error}\n")
    };
    match statement.retries {
        0 => Markup::default(),
        retries => html!(
            "<aside><b>Retries:</b> {} had to be made again<pre>{}</pre></aside>",
            counted(retries, "attempt"),
            String::from_iter(statement.failed_attempts.iter().take(MOST_ATTEMPTS).map(line)),
        ),
    }
}

pub fn not_run(sources: &[StatementText]) -> Markup {
    let entry =
        |source: &StatementText| html!(r#"<small>{}</small><pre class="query">{}</pre>"#, place(source), source.text);
    match sources {
        [] => Markup::default(),
        _ => {
            html!(r#"<section id="not-run"><h2>Not run</h2>{}</section>"#, Markup::from_iter(sources.iter().map(entry)))
        }
    }
}
