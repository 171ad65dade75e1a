//! The chain as a graph in SVG: tables on the left, and each job one column to the right of the last that it reads.

use itertools::Itertools;
use mr_planner::explain::counted;
use unicode_width::UnicodeWidthChar;

use super::Job;
use super::charts::{heat, seconds};
use super::markup::{Markup, html};

// In pixels.
const WIDTH: usize = 196;
const HEIGHT: usize = 46;
const COLUMN_GAP: usize = 44;
const ROW_GAP: usize = 14;

/// A wide graph shrinks this far, and then scrolls.
const SMALLEST_PERCENT: usize = 70;

/// The narrow characters that fit in a node.
const LABEL_WIDTH: usize = 27;

struct Node {
    class: &'static str,
    label: String,
    detail: String,
    /// Earlier nodes.
    sources: Vec<usize>,
    column: usize,
    row: usize,
}

/// `jobs` come after those that they read.
pub fn graph(jobs: &[&Job]) -> Markup {
    let nodes = lay_out(jobs);
    let corner = |node: &Node| (1 + node.column * (WIDTH + COLUMN_GAP), 1 + node.row * (HEIGHT + ROW_GAP));
    let edge = |from: &Node, to: &Node| {
        let [(left, from), (right, to)] = [from, to].map(corner).map(|(x, y)| (x, y + HEIGHT / 2));
        // Level until the last gap, which keeps it clear of the nodes in the rows between.
        let (turn, bend, tip) = (right - COLUMN_GAP, right - COLUMN_GAP / 2, right - 1);
        let line = format!("M{} {from}H{turn}C{bend} {from} {bend} {to} {} {to}H{tip}", left + WIDTH, tip - 6);
        html!(r#"<path d="{}m-6 -4l6 4l-6 4"/>"#, line)
    };
    let edges = nodes.iter().flat_map(|to| to.sources.iter().map(|&from| edge(&nodes[from], to)).collect_vec());
    let shape = |node: &Node| {
        let (x, y) = corner(node);
        html!(
            r#"<g class="{}" transform="translate({} {})"><title>{}</title><rect width="{}" height="{}" rx="6"/>
<text x="10" y="19">{}</text><text x="10" y="36" class="detail">{}</text></g>"#,
            node.class,
            x,
            y,
            node.label,
            WIDTH,
            HEIGHT,
            fitted(&node.label),
            node.detail,
        )
    };
    let (right, bottom) =
        nodes.iter().map(corner).fold((0, 0), |(right, bottom), (x, y)| (right.max(x), bottom.max(y)));
    let width = right + WIDTH + 1;
    html!(
        r#"<div class="graph"><svg viewBox="0 0 {} {}" style="min-width:{}px;max-width:{}px" role="img"
aria-label="The chain of jobs">{}{}</svg></div>"#,
        width,
        bottom + HEIGHT + 1,
        width * SMALLEST_PERCENT / 100,
        width,
        Markup::from_iter(edges),
        Markup::from_iter(nodes.iter().map(shape)),
    )
}

/// A table is drawn anew for each job that reads it. A job takes the row of its first source, so chains run straight.
fn lay_out(jobs: &[&Job]) -> Vec<Node> {
    let (mut nodes, mut placed): (Vec<Node>, Vec<(usize, usize)>) = (vec![], vec![]);
    let mut rows = 0..;
    for job in jobs {
        let report = &job.report;
        let read = placed.iter().filter(|(id, _)| job.reads_jobs.contains(id));
        let mut sources = read.map(|(_, node)| *node).collect_vec();
        let after = sources.iter().map(|&source| nodes[source].column).max();
        for table in &job.reads_tables {
            sources.push(nodes.len());
            let (label, detail, row) = (table.clone(), "table".into(), rows.next().unwrap_or_default());
            nodes.push(Node { class: "table", label, detail, sources: vec![], column: after.unwrap_or(0), row });
        }
        let column = sources.iter().map(|&source| nodes[source].column + 1).max().unwrap_or(0);
        let is_free = |row: &usize| nodes.iter().all(|node| node.row != *row || node.column < column);
        let row = sources.iter().map(|&source| nodes[source].row).filter(is_free).min().or_else(|| rows.next());

        let busiest = report.reduce_tasks.iter().max_by_key(|task| task.input_rows);
        let reducers = busiest.map_or("map-only".into(), |_| counted(report.reduce_tasks.len(), "reducer"));
        placed.push((report.id, nodes.len()));
        nodes.push(Node {
            class: busiest.map_or("", |task| heat(report, task)),
            label: job.title(),
            detail: format!("{reducers}, {}", seconds(report.seconds)),
            sources,
            column,
            row: row.unwrap_or_default(),
        });
    }
    nodes
}

fn fitted(label: &str) -> String {
    let mut width = 0;
    let fits = |character: &char| {
        width += character.width().unwrap_or(0);
        width < LABEL_WIDTH
    };
    let start: String = label.chars().take_while(fits).collect();
    if start.len() < label.len() { start + "…" } else { start }
}
