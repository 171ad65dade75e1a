//! Sharing a hot join key among the reducers.
//!
//! The key's rows in one channel are divided, and each reducer that gets some also gets all of the key's rows from the
//! other channels, so every pair of rows still meets exactly once. As runs are sorted, a key's rows are a slice of each:
//! nothing is copied, and no second job is needed.

use std::cmp::Reverse;
use std::ops::Range;

use mr_core::job::Channel;
use mr_core::key::{SortKey, compare_rows, count_while};
use mr_core::{Batch, Result};

use super::deal::{Dealer, Partitions};
use super::sample::{Histogram, sampled_columns};
use crate::run::{Bound, Run, key_columns};

/// The keys that are looked at in each channel. Any other has under 2% of the rows.
const CANDIDATES: usize = 64;

/// A key that was taken out of its partition.
struct HotKey {
    /// Its rows, by channel.
    runs: Vec<Vec<Run>>,
    divided: usize,
}

/// Evens out the reducers' rows as far as the channels allow, and says how many keys were shared.
pub fn share_hot_keys(dealer: &Dealer, partitions: &mut Partitions, histograms: &[Histogram]) -> Result<usize> {
    let channels = &dealer.shuffle.channels;
    let is_sorted_by_key = |channel: &Channel| {
        let keys = sampled_columns(channel);
        !keys.is_empty() && key_columns(&channel.order).starts_with(&keys)
    };
    if !channels.iter().all(is_sorted_by_key) {
        return Ok(0);
    }
    let mut hot_keys = vec![];
    for (key, home) in candidates(channels, histograms) {
        hot_keys.extend(take_out(dealer, &key, &mut partitions[home])?);
    }
    hot_keys.sort_by_key(|key| Reverse(rows_of(&key.runs[key.divided])));

    let mut loads = Vec::from_iter(partitions.iter().map(|channels| channels.iter().map(|runs| rows_of(runs)).sum()));
    for key in &hot_keys {
        let rows = rows_of(&key.runs[key.divided]);
        let copied = key.runs.iter().map(|runs| rows_of(runs)).sum::<usize>() - rows;
        let mut start = 0;
        for (reducer, share) in level(&loads, rows).into_iter().enumerate().filter(|&(_, share)| share > 0) {
            for (channel, runs) in key.runs.iter().enumerate() {
                let given = if channel == key.divided { slice(runs, start..start + share) } else { runs.clone() };
                partitions[reducer][channel].extend(given);
            }
            loads[reducer] += share + copied;
            start += share;
        }
    }
    Ok(hot_keys.len())
}

fn rows_of(runs: &[Run]) -> usize {
    runs.iter().map(Run::rows).sum()
}

/// The distinct keys that the samples suggest may be hot, each with its partition.
fn candidates(channels: &[Channel], histograms: &[Histogram]) -> Vec<(Batch, usize)> {
    let mut candidates: Vec<(Batch, usize)> = vec![];
    for (channel, histogram) in channels.iter().zip(histograms) {
        let Some(threshold) = channel.share_keys_from else { continue };
        // An estimate may be low. The rows are counted exactly before a key is shared.
        for bar in histogram.hottest(CANDIDATES).iter().filter(|bar| bar.rows as u64 >= threshold / 2) {
            let key = histogram.key(bar);
            let order = Vec::from_iter((0..key.width()).map(SortKey::ascending));
            if candidates.iter().all(|(other, _)| compare_rows(&key, 0, &order, other, 0, &order).is_ne()) {
                candidates.push((key, bar.partition));
            }
        }
    }
    candidates
}

/// Removes a key's rows from all channels of its partition, if it is hot in one that may be divided.
fn take_out(dealer: &Dealer, key: &Batch, partition: &mut [Vec<Run>]) -> Result<Option<HotKey>> {
    let channels = &dealer.shuffle.channels;
    let mut places: Vec<Vec<Range<usize>>> = vec![];
    for (channel, runs) in channels.iter().zip(&*partition) {
        let bound = |after_equal_rows| Bound { order: &channel.order[..key.width()], key, after_equal_rows };
        let place = |run| Ok(dealer.position(run, &bound(false))?..dealer.position(run, &bound(true))?);
        places.push(runs.iter().map(place).collect::<Result<_>>()?);
    }
    let rows = |channel: &usize| places[*channel].iter().map(|place| place.len() as u64).sum::<u64>();
    let is_hot = |channel: &usize| channels[*channel].share_keys_from.is_some_and(|from| rows(channel) >= from.max(1));
    let Some(divided) = (0..channels.len()).filter(is_hot).max_by_key(rows) else { return Ok(None) };

    let cut_out = |(run, place): (&mut Run, Range<usize>)| {
        let taken = run.slice(place.clone());
        *run = Run::from_iter([run.slice(0..place.start), run.slice(place.end..run.rows())]);
        Some(taken).filter(|taken| !taken.is_empty())
    };
    let runs = partition.iter_mut().zip(places).map(|(runs, places)| runs.iter_mut().zip(places).filter_map(cut_out));
    Ok(Some(HotKey { runs: runs.map(Iterator::collect).collect(), divided }))
}

/// Shares out `rows` as water fills a basin: the least loaded reducers all rise to one level.
fn level(loads: &[usize], rows: usize) -> Vec<usize> {
    let room_below = |level: usize| loads.iter().map(|load| level.saturating_sub(*load)).sum::<usize>();
    let highest = loads.iter().max().map_or(0, |load| load + rows);
    let level = count_while(highest, |level| room_below(level) < rows);
    let mut left = rows;
    let share = |load: &usize| {
        let share = level.saturating_sub(*load).min(left);
        left -= share;
        share
    };
    loads.iter().map(share).collect()
}

/// Some `rows` of the runs, counted end to end. The pieces stay apart, as only each by itself is sorted.
fn slice(runs: &[Run], rows: Range<usize>) -> Vec<Run> {
    let mut start = 0;
    let piece = |run: &Run| {
        let piece = run.slice(rows.start.saturating_sub(start)..rows.end.saturating_sub(start));
        start += run.rows();
        Some(piece).filter(|piece| !piece.is_empty())
    };
    runs.iter().filter_map(piece).collect()
}
