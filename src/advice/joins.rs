//! Reduce-side joins that need not have shuffled, or that held the wrong table.

use itertools::Itertools;
use mr_core::Settings;
use mr_core::job::Exchange;
use mr_core::report::ChannelReport;
use mr_core::report::counter::MAP_INPUT_RECORDS;
use mr_core::settings::{
    AUTO_CONVERT_JOIN, AUTO_SORTED_MERGE, BUCKET_MAP_JOIN, CORRELATION, IGNORE_MAP_JOIN_HINT, SKEW_IN_DATA,
    SMALL_TABLE_SIZE, SORTED_MERGE,
};
use mr_planner::chain::{Finding, JoinedTable};
use mr_planner::explain::bytes;

use super::{Advice, Assignment, Evidence, Kind, MIN_ROWS, rounded_down};

/// One table is big beside another from this many times its rows. Nearer in size, either order and strategy will do.
const BIG_RATIO: u64 = 2;

/// A reduce-side join of enough rows to matter.
struct Join<'a> {
    tables: Vec<(&'a JoinedTable, &'a ChannelReport)>,
    has_buckets: bool,
    has_sorted_buckets: bool,
}

impl<'a> Join<'a> {
    fn of(job: &Evidence<'a>) -> Option<Self> {
        job.planned.findings.iter().filter(|_| job.shuffled_rows() >= MIN_ROWS).find_map(|finding| {
            let &Finding::ReduceJoin { ref tables, has_buckets, has_sorted_buckets, .. } = finding else { return None };
            Some(Self { tables: tables.iter().zip(&job.report.channels).collect(), has_buckets, has_sorted_buckets })
        })
    }

    fn most_rows(&self) -> u64 {
        self.tables.iter().map(|(_, channel)| channel.rows).max().unwrap_or(0)
    }
}

/// What counts as a small table: the user's limit, but no less than the default.
fn small_table_bytes(job: &Evidence) -> u64 {
    job.settings.get(&SMALL_TABLE_SIZE).0.max(Settings::default().get(&SMALL_TABLE_SIZE).0)
}

pub(super) fn map_join(job: &Evidence) -> Option<Advice> {
    // That chooser has weighed a map join, and not by the sizes of files.
    if mr_planner::is_cost_based(job.settings) {
        return None;
    }
    let join = Join::of(job)?;
    let is_small = |(table, channel): &&(&JoinedTable, &ChannelReport)| {
        table.can_be_small_table
            && channel.rows * BIG_RATIO <= join.most_rows()
            && channel.bytes.min(table.bytes.unwrap_or(u64::MAX)) <= small_table_bytes(job)
    };
    let (table, channel) = join.tables.iter().filter(is_small).min_by_key(|(_, channel)| channel.bytes)?;

    // The conversion goes by the size of the files, though the hash table holds only what was shuffled.
    let size = table.bytes.unwrap_or(channel.bytes);
    let is_over_limit = size > job.settings.get(&SMALL_TABLE_SIZE).0;
    let limit = is_over_limit.then(|| Assignment::new(&SMALL_TABLE_SIZE, rounded_down(size) * 2));
    let mut settings = job.change(&AUTO_CONVERT_JOIN, true).into_iter().chain(limit).collect_vec();
    let mut fix = "a map join".to_string();
    if settings.is_empty() {
        fix += &format!(", with the hint /*+ MAPJOIN({}) */", table.alias.replace('+', ", "));
        settings.extend(job.change(&IGNORE_MAP_JOIN_HINT, false));
    }
    let measured = format!(
        "the join shuffled {} rows, and {} has only {} of them, in {}",
        job.shuffled_rows(),
        table.alias,
        channel.rows,
        bytes(channel.bytes.min(size))
    );
    Some(job.advise(Kind::MapJoin, measured, fix, settings))
}

pub(super) fn bucket_join(job: &Evidence) -> Option<Advice> {
    let join = Join::of(job)?;
    // The planner has looked at the buckets of the first two tables only.
    let pair = &join.tables[..2];
    let shuffled = format!(
        "the join shuffled {} rows of {}",
        pair.iter().map(|(_, channel)| channel.rows).sum::<u64>(),
        pair.iter().map(|(table, _)| &table.alias).join(" and ")
    );
    let turn_on = |settings: &[_]| settings.iter().filter_map(|&setting| job.change(setting, true)).collect_vec();
    let merging = turn_on(&[&BUCKET_MAP_JOIN, &SORTED_MERGE, &AUTO_SORTED_MERGE]);

    let (layout, fix, settings) = if join.has_sorted_buckets {
        ("bucketed and sorted on the key", "a sort-merge bucket join", merging)
    } else if join.has_buckets && pair.iter().any(|(table, _)| table.can_be_small_table) {
        ("bucketed on the key", "a bucket map join", turn_on(&[&BUCKET_MAP_JOIN]))
    } else {
        let has_keys = matches!(&job.planned.job.exchange, Exchange::Shuffle(shuffle) if shuffle.reducers.is_none());
        let are_large = pair.iter().all(|(table, _)| table.bytes.is_some_and(|size| size > small_table_bytes(job)));
        let measured = format!("{shuffled}, which are both too large for a map join");
        let fix = "storing both CLUSTERED BY and SORTED BY the key for a sort-merge bucket join, if it runs often";
        return (has_keys && are_large && map_join(job).is_none())
            .then(|| job.advise(Kind::BucketJoin, measured, fix, []));
    };
    (!settings.is_empty())
        .then(|| job.advise(Kind::BucketJoin, format!("{shuffled}, which are {layout}"), fix, settings))
}

pub(super) fn big_table_buffered(job: &Evidence) -> Option<Advice> {
    let join = Join::of(job)?;
    let (streamed, passed) = join.tables.iter().find(|(table, _)| table.is_streamed)?;
    let (big, held) = join.tables.iter().max_by_key(|(_, channel)| channel.rows)?;
    if big.is_streamed || !big.can_be_streamed || held.rows < passed.rows * BIG_RATIO {
        return None;
    }
    let measured = format!(
        "the join buffered {}, with {} rows, and streamed {}, with {}",
        big.alias, held.rows, streamed.alias, passed.rows
    );
    // The hint names tables, so the result of an earlier join is streamed by naming any of its own.
    let hinted = big.alias.split('+').next().unwrap_or_default();
    let fix = format!("putting the big table last, or the hint /*+ STREAMTABLE({hinted}) */");
    Some(job.advise(Kind::BigTableBuffered, measured, fix, []))
}

pub(super) fn shuffled_twice(job: &Evidence) -> Option<Advice> {
    let follows_join = job.has(|finding| matches!(finding, Finding::Grouping { follows_join_on_keys: true, .. }));
    let rows = job.report.counter(MAP_INPUT_RECORDS);
    if !follows_join || rows < MIN_ROWS || job.settings.get(&SKEW_IN_DATA) {
        return None;
    }
    let measured = format!("the GROUP BY shuffled {rows} rows by the key that the join had already shuffled by");
    Some(job.advise(Kind::ShuffledTwice, measured, "doing both in one job", [job.change(&CORRELATION, true)?]))
}
