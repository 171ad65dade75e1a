//! The page's bars: tasks over time, and rows by reducer.

use itertools::Itertools;
use mr_core::report::{JobReport, TaskReport};

use super::markup::{Markup, html};
use super::{Job, notable_keys, shown_reducers};
use crate::advice::{is_lopsided, percent, shown_key};

/// The steps on the time axis.
const TICKS: u32 = 4;

/// One row for each job, with as many lanes as it had tasks running at once.
pub fn timeline(jobs: &[&Job]) -> Markup {
    let end = jobs.iter().map(|job| job.report.started + job.report.seconds).fold(0.0, f64::max);
    let row = |job: &&Job| html!("<span>{}</span><div>{}</div>", job.title(), lanes(&job.report, end));
    let tick = |at: u32| html!("<span>{}</span>", seconds(end * f64::from(at) / f64::from(TICKS)));
    html!(
        r#"<div class="timeline">{}<div class="axis">{}</div><div class="legend"><i class="map"></i>map
<i class="reduce"></i>reduce <i class="reduce hot"></i>overloaded <i class="spilled"></i>spilled</div></div>"#,
        Markup::from_iter(jobs.iter().map(row)),
        Markup::from_iter((0..=TICKS).map(tick)),
    )
}

fn lanes(report: &JobReport, end: f64) -> Markup {
    let phases = [("map", &report.map_tasks), ("reduce", &report.reduce_tasks)];
    let tasks = phases.iter().flat_map(|(phase, tasks)| tasks.iter().enumerate().map(move |task| (*phase, task)));
    // Each lane's end so far, and its bars.
    let mut lanes: Vec<(f64, Vec<Markup>)> = vec![];
    for (phase, (number, task)) in tasks.sorted_by(|(_, (_, a)), (_, (_, b))| a.started.total_cmp(&b.started)) {
        let bar = html!(
            r#"<i class="{} {} {}" style="left:{};width:{}" title="{} {}: {} rows in, {} out, {}"></i>"#,
            phase,
            if phase == "reduce" { heat(report, task) } else { "" },
            if task.spilled_bytes > 0 { "spilled" } else { "" },
            share(task.started, end),
            share(task.seconds, end),
            phase,
            number,
            grouped(task.input_rows),
            grouped(task.output_rows),
            seconds(task.seconds),
        );
        let lane = lanes.iter().position(|(free_from, _)| *free_from <= task.started).unwrap_or(lanes.len());
        lanes.resize_with(lanes.len().max(lane + 1), Default::default);
        lanes[lane].0 = task.started + task.seconds;
        lanes[lane].1.push(bar);
    }
    lanes.into_iter().map(|(_, bars)| html!(r#"<div class="lane">{}</div>"#, Markup::from_iter(bars))).collect()
}

/// A bar for each reducer, with a mark at the mean and the frequent keys that hash to it.
pub fn reducers(report: &JobReport) -> Markup {
    let Some(most) = report.reduce_tasks.iter().map(|task| task.input_rows).max() else { return Markup::default() };
    let all: u64 = report.reduce_tasks.iter().map(|task| task.input_rows).sum();
    let mean = all as f64 / report.reduce_tasks.len() as f64;
    let row = |&(number, task): &(usize, &TaskReport)| {
        let keys = report.channels.iter().flat_map(notable_keys).filter(|key| key.reducer == number);
        html!(
            r#"<span>reducer {}</span><span class="track"><i class="{}" style="width:{}"></i><u style="left:{}"></u></span>
<span class="number">{}</span><span class="number">{}</span><code>{}</code>"#,
            number,
            heat(report, task),
            share(task.input_rows as f64, most as f64),
            share(mean, most as f64),
            grouped(task.input_rows),
            percent(task.input_rows, all),
            keys.map(|key| format!("{} (≈{})", shown_key(key), grouped(key.rows))).join(", "),
        )
    };
    let shown = shown_reducers(report);
    let which = match report.reduce_tasks.len() {
        count if count > shown.len() => format!("the busiest {} of {count}; ", shown.len()),
        _ => String::new(),
    };
    html!(
        r#"<h4>Rows per reducer <small>{}the mark is the mean</small></h4><div class="reducers">{}</div>"#,
        which,
        Markup::from_iter(shown.iter().map(row))
    )
}

/// The same at the size of a word.
pub fn reducers_in_brief(report: &JobReport) -> Markup {
    let Some(most) = report.reduce_tasks.iter().map(|task| task.input_rows).max() else {
        return html!("<small>map-only</small>");
    };
    let column = |(_, task): (usize, &TaskReport)| {
        html!(r#"<i class="{}" style="height:{}"></i>"#, heat(report, task), share(task.input_rows as f64, most as f64))
    };
    let columns = Markup::from_iter(shown_reducers(report).into_iter().map(column));
    html!(r#"<span class="brief" title="rows per reducer">{}</span>"#, columns)
}

/// The class of a reducer's bar.
pub fn heat(report: &JobReport, reducer: &TaskReport) -> &'static str {
    if is_lopsided(report, reducer.input_rows) { "hot" } else { "" }
}

/// A length for a style.
pub fn share(part: f64, whole: f64) -> String {
    format!("{:.2}%", if whole > 0.0 { 100.0 * part / whole } else { 0.0 })
}

pub fn seconds(seconds: f64) -> String {
    if seconds < 1.0 { format!("{:.1} ms", seconds * 1e3) } else { format!("{seconds:.2} s") }
}

/// As in `1,234,567`.
pub fn grouped(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}
