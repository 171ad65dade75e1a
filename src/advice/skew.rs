//! One reducer with most of the work.

use mr_core::job::{Exchange, Partitioning};
use mr_core::report::{HotKey, JobReport};
use mr_core::settings::{CORRELATION, REDUCES, SKEW_IN_DATA, SKEW_JOIN, SKEW_JOIN_KEY_ROWS, SKIP_NULL_KEYS};
use mr_core::text::quote_for_message;
use mr_planner::chain::{Finding, JoinedTable};

use super::{Advice, Assignment, Evidence, Kind, MIN_ROWS, percent, rounded_down};

/// The busiest reducer's rows over the mean, from which it holds the job up. One key with 40% of the rows gives 1.4 on
/// two reducers, and hashing many even keys gives under 1.1.
const LOPSIDED: f64 = 1.25;

/// A key is hot if it alone fills a reducer's even share, or has this share of all rows.
const HOT_SHARE: f64 = 0.3;

/// Whether a reducer with so many rows holds the job up.
pub fn is_lopsided(report: &JobReport, rows: u64) -> bool {
    let all: u64 = report.reduce_tasks.iter().map(|task| task.input_rows).sum();
    all >= MIN_ROWS && rows as f64 * report.reduce_tasks.len() as f64 >= LOPSIDED * all as f64
}

/// A key is anyone's data, so it is cut short and its control characters are spelt out.
pub fn shown_key(key: &HotKey) -> String {
    let quoted = quote_for_message(key.key.as_bytes());
    quoted[1..quoted.len() - 1].into()
}

pub(super) fn hot_key(job: &Evidence) -> Option<Advice> {
    let reducers = &job.report.reduce_tasks;
    let (busiest, rows) = reducers.iter().map(|task| task.input_rows).enumerate().max_by_key(|(_, rows)| *rows)?;
    let all = job.shuffled_rows();
    let keys = job.report.channels.iter().enumerate();
    let keys = keys.flat_map(|(at, channel)| channel.hot_keys.iter().map(move |key| (at, key)));
    let (channel, key) = keys.filter(|(_, key)| key.reducer == busiest).max_by_key(|(_, key)| key.rows)?;
    let is_hot = key.rows as f64 >= all as f64 * HOT_SHARE.min(1.0 / reducers.len() as f64);
    if !is_lopsided(job.report, rows) || !is_hot {
        return None;
    }

    let (fix, settings) = job.planned.findings.iter().find_map(|finding| match finding {
        // Only a sorted join shares a key, and the cost-based chooser makes one if the user asks for that.
        Finding::ReduceJoin { tables, is_partitioned: true, .. } => {
            Some(for_join(job, &tables[channel], key, Some(Assignment::new(&SKEW_JOIN, true))))
        }
        Finding::ReduceJoin { tables, .. } => Some(for_join(job, &tables[channel], key, job.change(&SKEW_JOIN, true))),
        Finding::Grouping { .. } => {
            Some(("spreading the key over the reducers first".into(), vec![job.change(&SKEW_IN_DATA, true)?]))
        }
        Finding::Window => Some((
            "filtering the key out before the window if its rows are not needed, as no setting can divide a partition"
                .into(),
            vec![],
        )),
        _ => None,
    })?;
    let measured = format!(
        "reducer {busiest} got {} of the rows; the hottest key is {}, with about {}",
        percent(rows, all),
        shown_key(key),
        percent(key.rows, all)
    );
    Some(job.advise(Kind::HotKey, measured, fix, settings))
}

/// `sharing` turns the skew join on, unless it is.
fn for_join(
    job: &Evidence,
    table: &JoinedTable,
    key: &HotKey,
    sharing: Option<Assignment>,
) -> (String, Vec<Assignment>) {
    let can_skip = key.is_null && table.can_skip_null_keys;
    // A GROUP BY in the same reducers needs each key whole.
    let regroup = job.has(|finding| matches!(finding, Finding::GroupingInJoin));
    let regroup = regroup.then(|| Assignment::new(&CORRELATION, false));
    let (fix, changes) = if can_skip {
        ("keeping NULL keys apart, as they match nothing", [job.change(&SKIP_NULL_KEYS, true), regroup, None])
    } else {
        let is_below_threshold = key.rows < job.settings.get(&SKEW_JOIN_KEY_ROWS).saturating_mul(5) / 4;
        // Half, because the key's rows are an estimate.
        let threshold = is_below_threshold.then(|| Assignment::new(&SKEW_JOIN_KEY_ROWS, rounded_down(key.rows / 2)));
        ("sharing the key among the reducers", [sharing, threshold, regroup])
    };
    let changes = Vec::from_iter(changes.into_iter().flatten());
    if changes.is_empty() || !(can_skip || table.can_be_shared) {
        let alias = &table.alias;
        return (format!("joining that key in a query of its own, as this join cannot divide {alias}"), vec![]);
    }
    (fix.into(), changes)
}

/// COUNT(DISTINCT) without GROUP BY, and a window without PARTITION BY.
pub(super) fn single_reducer(job: &Evidence) -> Option<Advice> {
    let Exchange::Shuffle(shuffle) = &job.planned.job.exchange else { return None };
    let has_no_key = matches!(&shuffle.channels[0].partitioning, Partitioning::Hash(keys) if keys.is_empty());
    let could_have_more = match job.settings.get(&REDUCES) {
        ..=0 => job.settings.threads() > 1,
        reducers => reducers > 1,
    };
    let rows = job.shuffled_rows();
    if !has_no_key || !could_have_more || rows < MIN_ROWS {
        return None;
    }
    let (cause, fix, setting) = job.planned.findings.iter().find_map(|finding| match finding {
        Finding::Grouping { has_distinct: true, .. } => Some((
            "DISTINCT without GROUP BY",
            "spreading the values over the reducers first",
            Some(job.change(&SKEW_IN_DATA, true)?),
        )),
        Finding::Window => Some((
            "a window without PARTITION BY",
            "aggregating or filtering before the window, as no setting can divide it",
            None,
        )),
        _ => None,
    })?;
    Some(job.advise(Kind::SingleReducer, format!("{cause} sent all {rows} rows to one reducer"), fix, setting))
}
