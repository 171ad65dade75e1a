//! The report as one page. It has no scripts and loads nothing, and its policy tells the browser to allow neither.

use itertools::Itertools;
use mr_core::report::JobReport;
use mr_core::report::counter::{MAP_INPUT_RECORDS, SPILLED_BYTES, SPILLED_RECORDS};
use mr_planner::explain::{bytes, counted};

use super::charts::{self, grouped, seconds, share};
use super::graph::graph;
use super::markup::{Markup, html};
use super::outcome::{self, place};
use super::run::{Job, Run, Statement, Status};
use crate::advice::Advice;
use crate::tune::{CURRENT, Candidate};

/// ANALYZE runs jobs for each column of each partition. The JSON has them all.
const MOST_JOBS: usize = 100;

pub fn page(run: &Run) -> Markup {
    let statements = &run.statements;
    // `sum` would start from -0.0.
    let total = statements.iter().fold(0.0, |total, statement| total + statement.seconds);
    let tally = [Status::Failed, Status::Cancelled].into_iter().filter(|status| run.count(*status) > 0);
    let tally = tally.map(|status| format!(", {} {}", run.count(status), status.word())).join("");
    html!(
        r#"<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>skep job report</title>
{}
<header><h1>skep job report</h1><p>{} in {}{}</p></header>
{}{}{}{}</html>"#,
        Markup::style_sheet(),
        counted(statements.len(), "statement"),
        seconds(total),
        tally,
        outcome::verdict(run),
        contents(statements, total),
        Markup::from_iter(statements.iter().zip(1..).map(|(one, number)| statement(one, number))),
        outcome::not_run(&run.not_run),
    )
}

/// Where a script's time went.
fn contents(statements: &[Statement], total: f64) -> Markup {
    let entry = |(statement, number): (&Statement, usize)| {
        let (class, remark) = match statement.outcome.status {
            Status::Succeeded if !statement.outcome.warnings.is_empty() => ("warm", "warning"),
            Status::Succeeded if statement.retries > 0 => ("warm", "retries"),
            Status::Succeeded => ("warm", if statement.advice.is_empty() { "" } else { "advice" }),
            status => (status.class(), status.word()),
        };
        html!(
            r##"<a href="#statement-{}"><span>{}</span><code>{}</code><span class="{}">{}</span>
<span class="track"><i style="width:{}"></i></span><span class="number">{}</span></a>"##,
            number,
            number,
            statement.source.text.split_whitespace().take(40).join(" "),
            class,
            remark,
            share(statement.seconds, total),
            seconds(statement.seconds),
        )
    };
    match statements.len() {
        ..=1 => Markup::default(),
        _ => html!("<nav>{}</nav>\n", Markup::from_iter(statements.iter().zip(1..).map(entry))),
    }
}

fn statement(statement: &Statement, number: usize) -> Markup {
    let status = statement.outcome.status;
    html!(
        r#"<section id="statement-{}"><h2>Statement {} <small>{}, <span class="{}">{}</span>, {}, {}</small></h2>
<pre class="query">{}</pre>{}{}{}{}{}</section>
"#,
        number,
        number,
        place(&statement.source),
        status.class(),
        status.word(),
        counted(statement.jobs.len(), "job"),
        seconds(statement.seconds),
        statement.source.text,
        outcome::messages(&statement.outcome),
        outcome::retries(statement),
        candidates(&statement.candidates),
        Markup::from_iter(statement.advice.iter().map(advice)),
        jobs(&statement.in_order()),
    )
}

fn jobs(all: &[&Job]) -> Markup {
    let shown = &all[..all.len().min(MOST_JOBS)];
    match all {
        [] => Markup::default(),
        _ => html!(
            "<h3>Jobs <small>{}</small></h3>{}<h3>Timeline</h3>{}{}",
            if shown.len() < all.len() { format!("the first {MOST_JOBS}") } else { String::new() },
            graph(shown),
            charts::timeline(shown),
            Markup::from_iter(shown.iter().copied().map(job)),
        ),
    }
}

fn advice(advice: &Advice) -> Markup {
    html!(
        r#"<aside><b>Job {}:</b> {}. Try {}.<pre>{}</pre></aside>"#,
        advice.job,
        advice.measured,
        advice.fix,
        advice.settings.iter().join("\n"),
    )
}

fn candidates(all: &[Candidate]) -> Markup {
    let slowest = all.iter().filter_map(|candidate| candidate.seconds).fold(0.0, f64::max);
    let card = |candidate: &Candidate| {
        let jobs = candidate.executed.iter().flat_map(|executed| executed.jobs());
        let jobs = jobs
            .filter(|(planned, _)| !planned.job.is_local_task)
            .map(|(_, report)| html!("<li><span>{}</span>{}</li>", report.name, charts::reducers_in_brief(report)));
        html!(
            r#"<div class="candidate {}"><h4>{}</h4><p><b>{}</b> {}</p><span class="track"><i style="width:{}"></i></span>
<ol>{}</ol><p>Critical path: {}</p><p>{}</p><pre>{}</pre></div>"#,
            if candidate.name == CURRENT { "current" } else { "" },
            candidate.name,
            candidate.seconds.map_or("failed".into(), seconds),
            candidate.gain(all).map_or(String::new(), |gain| format!("{gain:.2}x")),
            share(candidate.seconds.unwrap_or(0.0), slowest),
            Markup::from_iter(jobs),
            candidate.critical_path_seconds.map_or("none".into(), seconds),
            candidate.verdict(),
            candidate.settings.iter().join("\n"),
        )
    };
    match all {
        [] => Markup::default(),
        _ => html!(
            r#"<h3>Candidates, fastest first</h3><div class="candidates">{}</div><h3>Under the current settings</h3>"#,
            Markup::from_iter(all.iter().map(card))
        ),
    }
}

fn job(job: &Job) -> Markup {
    let report = &job.report;
    let counter = |(name, value): (&String, &u64)| html!("<dt>{}</dt><dd>{}</dd>", name, grouped(*value));
    let plan = match job.plan.is_empty() {
        true => Markup::default(),
        false => html!("<details open><summary>Plan</summary><pre>{}</pre></details>", job.plan.join("\n")),
    };
    html!(
        r#"<article><h3>{} <small>{}</small></h3><dl class="facts">{}</dl>{}{}
<details><summary>Counters</summary><dl class="counters">{}</dl></details></article>
"#,
        job.title(),
        seconds(report.seconds),
        facts(report),
        charts::reducers(report),
        plan,
        Markup::from_iter(report.counters.iter().map(counter)),
    )
}

fn facts(report: &JobReport) -> Markup {
    let fact = |name: &str, is_bad: bool, value: String, detail: String| {
        let class = if is_bad { "warm" } else { "" };
        html!(r#"<div><dt>{}</dt><dd class="{}">{} <small>{}</small></dd></div>"#, name, class, value, detail)
    };
    let rows = |rows: u64| format!("{} rows", grouped(rows));
    let (shuffled_rows, shuffled_bytes) =
        report.channels.iter().fold((0, 0), |(rows, bytes), channel| (rows + channel.rows, bytes + channel.bytes));
    let cpu_seconds = report.map_tasks.iter().chain(&report.reduce_tasks).map(|task| task.cpu_seconds).sum();
    let spilled = report.counter(SPILLED_RECORDS);
    Markup::from_iter([
        fact("Read", false, rows(report.counter(MAP_INPUT_RECORDS)), counted(report.map_tasks.len(), "map")),
        fact("Shuffled", false, rows(shuffled_rows), bytes(shuffled_bytes)),
        fact("Spilled", spilled > 0, rows(spilled), bytes(report.counter(SPILLED_BYTES))),
        fact("Critical path", false, seconds(report.critical_path_seconds), format!("of {} CPU", seconds(cpu_seconds))),
        fact("Shared memory", false, bytes(report.peak_pool_bytes), format!("of {}", bytes(report.pool_bytes))),
    ])
}
