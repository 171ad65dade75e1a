//! How many reducers there are, and which runs each one gets.
//!
//! Mappers need the number of partitions before they start, when only the input's size is known. What they then send
//! can change the plan: a few rows all go to one reducer, key ranges are cut, and hot keys are shared.

use mr_core::job::{Channel, Partitioning, Shuffle};
use mr_core::report::{ChannelReport, HotKey};
use mr_core::settings::{BYTES_PER_REDUCER, MAX_REDUCERS, REDUCE_ATTEMPTS, REDUCES};
use mr_core::text::value_to_string;
use mr_core::{Batch, Column, ColumnExt, Error, Result, Settings};
use mr_storage::Storage;

use super::ChannelOutput;
use super::hot_keys::share_hot_keys;
use super::sample::{Bar, Histogram, sampled_columns};
use super::slots;
use crate::run::{Bound, Run};
use crate::scheduler::{Stop, retry, run_all};
use crate::split::{Load, ROWS_DENSITY};

/// Each mapper keeps a little for every reducer, so their number needs a limit. Hive allows this many buckets.
const MOST_REDUCERS: usize = 100_000;

/// The keys that a report names for each channel.
const REPORTED_HOT_KEYS: usize = 5;

/// Sorted runs, by reducer and then by channel.
pub type Partitions = Vec<Vec<Vec<Run>>>;

pub struct Dealer<'a> {
    pub shuffle: &'a Shuffle,
    /// The [`mr_core::task::JobCode::reduce_cost`].
    pub cost: u64,
    pub settings: &'a Settings,
    pub storage: &'a dyn Storage,
    pub threads: usize,
    pub stop: &'a Stop,
}

pub struct Dealt {
    pub partitions: Partitions,
    pub channels: Vec<ChannelReport>,
    pub shared_keys: usize,
}

impl Dealer<'_> {
    /// The partitions that mappers sort their rows into.
    pub fn partition_count(&self, input: Load) -> Result<usize> {
        let reducers = self.fixed_count().unwrap_or_else(|| self.count_for(input));
        if reducers > MOST_REDUCERS {
            return Err(Error::invalid(format!("a job takes at most {MOST_REDUCERS} reducers, not {reducers}")));
        }
        Ok(match self.has_slots() {
            true => slots::count(input, reducers),
            false if self.is_ranged() => 1,
            false => reducers,
        })
    }

    fn has_slots(&self) -> bool {
        self.shuffle.channels.iter().any(slots::has_slots)
    }

    fn is_ranged(&self) -> bool {
        self.shuffle.channels.iter().any(|channel| matches!(channel.partitioning, Partitioning::Range))
    }

    fn fixed_count(&self) -> Option<usize> {
        // Scripts ask for one reducer to get a total order, which ranges give on any number.
        let from_settings = usize::try_from(self.settings.get(&REDUCES)).ok().filter(|_| !self.is_ranged());
        self.shuffle.reducers.or(from_settings).filter(|&reducers| reducers > 0)
    }

    fn count_for(&self, load: Load) -> usize {
        let by_size = load.bytes.div_ceil(self.settings.get(&BYTES_PER_REDUCER).0.max(1));
        load.times(self.cost).task_count(by_size, self.threads).min(self.settings.get(&MAX_REDUCERS)).max(1) as usize
    }

    /// `outputs` holds each map task's channels, which were sorted into `partition_count` partitions.
    pub fn deal(&self, outputs: Vec<Vec<ChannelOutput>>, partition_count: usize) -> Result<Dealt> {
        let channels = &self.shuffle.channels;
        let bytes: usize = outputs.iter().flatten().flat_map(|output| &output.runs).map(|(_, run)| run.bytes()).sum();
        let reducers = self.fixed_count().unwrap_or_else(|| self.count_for(Load::new(bytes as u64, ROWS_DENSITY)));

        let mut partitions: Partitions = vec![vec![vec![]; channels.len()]; partition_count];
        let mut samples = Vec::from_iter(channels.iter().map(|_| vec![]));
        for (channel, output) in outputs.into_iter().flat_map(|task| task.into_iter().enumerate()) {
            for (partition, run) in output.runs {
                partitions[partition][channel].push(run);
            }
            samples[channel].push(output.sample);
        }
        if self.has_slots() {
            partitions = slots::deal(partitions, reducers.min(partition_count));
        } else if reducers == 1 {
            for later in partitions.split_off(1) {
                partitions[0].iter_mut().zip(later).for_each(|(runs, later)| runs.extend(later));
            }
        }
        let histograms = channels.iter().zip(&samples).map(|(channel, samples)| Histogram::new(channel, samples));
        let histograms = histograms.collect::<Result<Vec<_>>>()?;
        let reports = (0..channels.len()).map(|at| report(&channels[at], at, &partitions, &histograms[at])).collect();

        let mut shared_keys = 0;
        if self.is_ranged() && reducers > 1 {
            partitions = self.cut_ranges(partitions.swap_remove(0), &histograms, reducers)?;
        } else if partitions.len() > 1 {
            shared_keys = share_hot_keys(self, &mut partitions, &histograms)?;
        }
        Ok(Dealt { partitions, channels: reports, shared_keys })
    }

    /// Where `bound` lies in `run`. Reading a spilled block may fail as a reducer's reading may.
    pub(super) fn position(&self, run: &Run, bound: &Bound) -> Result<usize> {
        self.stop.check()?;
        retry(self.settings.get(&REDUCE_ATTEMPTS), |_| run.position(bound, self.storage))
    }

    /// Cuts every run at the same keys. Equal keys stay together.
    fn cut_ranges(&self, channels: Vec<Vec<Run>>, histograms: &[Histogram], reducers: usize) -> Result<Partitions> {
        let largest = histograms.iter().max_by_key(|histogram| histogram.sampled_rows());
        let splitters = largest.map_or(vec![], |histogram| splitters(histogram, reducers));
        let mut partitions: Partitions = vec![vec![vec![]; channels.len()]; reducers];
        for (channel, runs) in channels.into_iter().enumerate() {
            let order = &self.shuffle.channels[channel].order;
            let cut = |_, run: Run| {
                let bounds = splitters.iter().map(|key| Bound { order, key, after_equal_rows: false });
                let mut cuts = vec![Ok(0)];
                cuts.extend(bounds.map(|bound| self.position(&run, &bound)).chain([Ok(run.rows())]));
                let cuts = cuts.into_iter().collect::<Result<Vec<_>>>()?;
                Ok(Vec::from_iter(cuts.windows(2).map(|pair| run.slice(pair[0]..pair[1]))))
            };
            let threads = if runs.iter().any(Run::is_spilled) { self.threads } else { 1 };
            for pieces in run_all(runs, threads, &self.stop.child(), cut)? {
                for (partition, piece) in partitions.iter_mut().zip(pieces).filter(|(_, piece)| !piece.is_empty()) {
                    partition[channel].push(piece);
                }
            }
        }
        Ok(partitions)
    }
}

/// The first key of each range but the first. There are fewer when there are few keys.
fn splitters(histogram: &Histogram, ranges: usize) -> Vec<Batch> {
    let total = histogram.sampled_rows();
    let mut splitters = vec![];
    let mut before = 0;
    for bar in &histogram.bars {
        // A key goes to the range that its middle row falls in.
        let range = (before + bar.rows / 2) * ranges / total;
        if before > 0 && range > splitters.len() {
            splitters.push(histogram.key(bar));
        }
        before += bar.rows;
    }
    splitters
}

fn report(channel: &Channel, position: usize, partitions: &Partitions, histogram: &Histogram) -> ChannelReport {
    let runs = || partitions.iter().flat_map(|partition| &partition[position]);
    let rows: usize = runs().map(Run::rows).sum();
    let hot_key = |bar: Bar| {
        let key = histogram.key(&bar);
        let describe = |(values, column): (&Column, usize)| {
            let field = &channel.columns[column];
            format!("{}={}", field.name, value_to_string(&values.value_at(0), &field.data_type))
        };
        HotKey {
            key: Vec::from_iter(key.columns().iter().zip(sampled_columns(channel)).map(describe)).join(", "),
            is_null: key.columns().iter().any(|values| values.is_null(0)),
            rows: bar.rows.min(rows) as u64,
            reducer: bar.partition % partitions.len(),
        }
    };
    ChannelReport {
        name: channel.name.clone(),
        rows: rows as u64,
        bytes: runs().map(Run::bytes).sum::<usize>() as u64,
        hot_keys: match channel.partitioning {
            Partitioning::Range => vec![],
            _ => histogram.hottest(REPORTED_HOT_KEYS).into_iter().map(hot_key).collect(),
        },
    }
}
