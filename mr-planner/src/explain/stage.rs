//! A stage in words: a section for each map side, for the exchange and for the reducers.

use itertools::Itertools;
use mr_core::settings::{SKEW_JOIN, SKEW_JOIN_KEY_ROWS};

use super::operator::{line, purpose};
use super::{bytes, counted};
use crate::chain::{RowEstimate, Section};
use crate::context::Context;
use crate::logical::Columns;
use crate::physical::Physical;
use crate::physical::operator::{Distribution, Exchange, JoinMethod, Keys, Operator, Pruned, Purpose, Scan};
use crate::rounds::Mode;
use crate::stages::{Ending, Link, MapSide, Origin, Stage};

pub struct Described {
    pub name: String,
    pub sections: Vec<Section>,
    pub estimates: Vec<RowEstimate>,
}

struct Writer<'a> {
    stage: &'a Stage<'a>,
    columns: &'a Columns,
    context: &'a Context<'a>,
    mode: Mode,
    sections: Vec<Section>,
    estimates: Vec<RowEstimate>,
}

/// The counter of the rows that come out of `node`, under EXPLAIN ANALYZE.
pub fn row_counter(node: &Physical) -> String {
    format!("{}{node:p}", super::ROW_COUNTER)
}

pub fn describe(stage: &Stage, columns: &Columns, context: &Context, mode: Mode) -> Described {
    let mut writer = Writer { stage, columns, context, mode, sections: vec![], estimates: vec![] };
    stage.maps.iter().for_each(|map| writer.map_side(map));
    if let Some(first) = stage.exchanges().next() {
        writer.exchange(first);
        writer.start(if let Purpose::BucketJoin = first.purpose { "Then, in the same task" } else { "Reduce" }.into());
        writer.links(&stage.reduce_side, "");
        writer.branches();
    }
    Described { name: name(stage), sections: writer.sections, estimates: writer.estimates }
}

fn name(stage: &Stage) -> String {
    if let Some(table) = &stage.local_task {
        return format!("load {table}");
    }
    let is_by_buckets = stage.bucket_tasks().is_some();
    let of_maps = stage.maps.iter().flat_map(|map| &map.links).map(|link| link.node);
    let nodes = of_maps.chain(stage.channels.iter().copied()).chain(stage.reduce_side.iter().map(|link| link.node));
    let shared = (stage.branches.len() > 1).then_some("multi-insert");
    let name = nodes.filter_map(|node| purpose(&node.operator, is_by_buckets)).chain(shared).unique().join(" + ");
    if name.is_empty() { "select".into() } else { name }
}

impl Writer<'_> {
    fn start(&mut self, title: String) {
        self.sections.push(Section { title, lines: vec![] });
    }

    fn write(&mut self, line: String) {
        self.sections.last_mut().expect("a section has been started").lines.push(line);
    }

    /// Puts the node's estimate on the last line.
    fn estimate(&mut self, node: &Physical) {
        let stage = self.sections.len() - 1;
        let line = self.sections[stage].lines.len().checked_sub(1);
        if let (Some(rows), Some(line), Mode::Explain | Mode::Analyze) = (node.rows, line, self.mode) {
            let counter = (self.mode == Mode::Analyze).then(|| row_counter(node));
            self.estimates.retain(|earlier| (earlier.stage, earlier.line) != (stage, line));
            self.estimates.push(RowEstimate {
                stage,
                line,
                estimated_rows: rows.ceil() as u64,
                real_rows: None,
                counter,
            });
        }
    }

    fn map_side(&mut self, map: &MapSide) {
        match &map.origin {
            Origin::Leaf(leaf) => match &leaf.operator {
                Operator::Scan(scan) => self.scan(scan, leaf),
                Operator::Values(rows) => self.start(format!("Map {} of values", counted(rows.len(), "row"))),
                _ => unreachable!("a multi-insert's source has become a dataset"),
            },
            Origin::Dataset { title, .. } => self.start(format!("Map {title}")),
        }
        self.links(&map.links, "");
        if self.stage.channels.is_empty() {
            self.branches();
        }
    }

    fn scan(&mut self, scan: &Scan, node: &Physical) {
        let pruned = |pruned: Option<Pruned>, noun| {
            pruned.map(|Pruned { left, of }| match of {
                Some(of) => format!("{left} of {}", counted(of, noun)),
                None => counted(left, noun),
            })
        };
        let files = [counted(scan.files.files.len(), "file"), bytes(scan.files.bytes())];
        let facts = [pruned(scan.partitions, "partition"), pruned(scan.buckets, "bucket")]
            .into_iter()
            .flatten()
            .chain(files)
            .join(", ");
        let alias = if scan.alias == scan.table { String::new() } else { format!(" {}", scan.alias) };
        self.start(format!("Map {}{alias} ({facts})", scan.table));
        scan.pruned_by.iter().for_each(|name| self.write(format!("keep the partitions with the keys of {name}")));
        self.write(format!("read {}", self.columns.names(&node.columns)));
        scan.conditions.iter().for_each(|condition| self.write(condition.show(self.columns)));
        for filter in &scan.key_filters {
            // A map join's own filter goes without saying.
            if let Keys::Dataset { dataset, .. } = filter.keys {
                let name = &self.context.datasets[dataset].name;
                self.write(format!("filter {} by the keys of {name}", self.columns.names(&filter.columns)));
            }
        }
        self.estimate(node);
    }

    fn links(&mut self, links: &[Link], indent: &str) {
        for link in links {
            line(link.node, self.columns).into_iter().for_each(|line| self.write(format!("{indent}{line}")));
            self.estimate(link.node);
        }
    }

    fn branches(&mut self) {
        let is_forked = self.stage.branches.len() > 1;
        for (branch, number) in self.stage.branches.iter().zip(1..) {
            if is_forked {
                self.write(format!("branch {number}"));
            }
            let indent = if is_forked { "  " } else { "" };
            self.links(&branch.links, indent);
            self.write(format!("{indent}{}", self.ending(&branch.ending)));
        }
    }

    fn ending(&self, ending: &Ending) -> String {
        match ending {
            Ending::Keep { last: None, .. } => "keep the rows for a later job".into(),
            Ending::Keep { last: Some(last), .. } => {
                let reader = if self.stage.local_task.is_some() { "a hash table" } else { "the next job" };
                format!("keep {} for {reader}", self.columns.names(&last.columns))
            }
            Ending::Return { .. } => "return the rows".into(),
            Ending::Write { output, name } if output.partition_columns.is_empty() => format!("write {name}"),
            Ending::Write { output, name } => {
                format!(
                    "write {name}, partitioned by {}",
                    output.partition_columns.iter().map(|field| &field.name).join(", ")
                )
            }
        }
    }

    fn exchange(&mut self, first: &Exchange) {
        self.start(self.exchange_title(first));
        self.stage.exchanges().flat_map(|exchange| &exchange.notes).unique().for_each(|note| self.write(note.clone()));
        let settings = self.context.settings;
        let is_sorted_join = self.stage.join_channels().any(|channel| !channel.is_grouped) && !first.order.is_empty();
        if is_sorted_join && settings.get(&SKEW_JOIN) {
            let shared = self.stage.join_channels().filter(|channel| channel.table.can_be_shared);
            self.write(
                match (shared.map(|channel| &channel.table.alias).join(" or "), settings.get(&SKEW_JOIN_KEY_ROWS)) {
                    (none, _) if none.is_empty() => {
                        "skew join: not possible, as one reducer must see all rows of a key".into()
                    }
                    (shared, rows) => {
                        format!("skew join: a key with {rows} rows in {shared} is shared among the reducers")
                    }
                },
            );
        }
    }

    fn exchange_title(&self, exchange: &Exchange) -> String {
        let how = match (&exchange.distribution, &exchange.purpose) {
            (Distribution::Buckets { .. }, _) => return self.buckets_title(),
            (Distribution::Hash { keys, .. }, _) if keys.is_empty() => "to one reducer".into(),
            (Distribution::Hash { keys, .. }, _) => format!("by {}", self.columns.names(keys)),
            (Distribution::Slots(keys), _) => format!("into slots by {}", self.columns.names(keys)),
            (Distribution::Numbered { keys, .. }, Purpose::Bucketing) => {
                format!("into {} buckets by {}", exchange.reducers.unwrap_or(1), self.columns.show_all(keys))
            }
            (Distribution::Numbered { keys, .. }, _) => format!("by {}", self.columns.show_all(keys)),
            (Distribution::Scatter, _) => "at random".into(),
            (Distribution::Range, _) => "by ranges".into(),
        };
        match (&exchange.purpose, exchange.order.as_slice()) {
            (Purpose::Join(_), _) | (_, []) => format!("Shuffle {how}"),
            (_, order) => format!("Shuffle {how}, sorted by {}", self.columns.show_order(order)),
        }
    }

    fn buckets_title(&self) -> String {
        let tasks = counted(self.stage.bucket_tasks().unwrap_or(0), "map task");
        let hashes = |link: &Link| matches!(&link.node.operator, Operator::Join(join) if matches!(join.method, JoinMethod::BucketMap));
        let what =
            if self.stage.reduce_side.iter().any(hashes) { "join the buckets" } else { "merge the sorted buckets" };
        format!("No shuffle: {tasks} {what}")
    }
}
