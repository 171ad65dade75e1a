//! The streaming histogram of Ben-Haim and Tom-Tov, which Hive uses: when there are too many bins, the closest two
//! become one. While the distinct values fit in the bins, it is exact.
//!
//! Hive searches all bins after every new value. Here values wait, and are sorted in and thinned out in bulk. Only a
//! small input goes Hive's way, ties and all, so that its bins are the very same.

use std::borrow::Cow;

use mr_java::Random;

/// At least this many values wait before they are sorted in. Up to this many in all go one by one.
pub const WAITING_VALUES: usize = 2048;

/// Where Hive starts the generator that breaks ties.
const TIE_SEED: i64 = 31183;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bin {
    pub centre: f64,
    pub count: f64,
}

impl Bin {
    fn joined(self, next: Bin) -> Bin {
        let count = self.count + next.count;
        Bin { centre: self.centre * (self.count / count) + next.centre / count * next.count, count }
    }
}

#[derive(Clone, Default)]
pub struct Histogram {
    /// The first `settled` are sorted, distinct and within the limit. The rest wait.
    bins: Vec<Bin>,
    settled: usize,
}

impl Histogram {
    #[inline]
    pub fn add(&mut self, bin: Bin, limit: usize) {
        self.bins.push(bin);
        if self.bins.len() - self.settled > self.settled.max(WAITING_VALUES) {
            self.settle(limit);
        }
    }

    /// At most `limit` bins, in order.
    pub fn bins(&self, limit: usize) -> Vec<Bin> {
        let mut copy = self.clone();
        copy.settle(limit);
        copy.bins
    }

    /// Bins that give this histogram again when added to an empty one.
    pub fn parts(&self, limit: usize) -> Cow<'_, [Bin]> {
        if self.bins.len() == 1 { Cow::Borrowed(&self.bins) } else { Cow::Owned(self.bins(limit)) }
    }

    pub fn memory(&self) -> usize {
        self.bins.capacity() * size_of::<Bin>()
    }

    fn settle(&mut self, limit: usize) {
        if self.settled == 0 && (limit..=WAITING_VALUES).contains(&self.bins.len()) {
            self.bins = one_by_one(&self.bins, limit);
        } else {
            let order = |a: &Bin, b: &Bin| a.centre.total_cmp(&b.centre);
            self.bins[self.settled..].sort_unstable_by(order);
            // The stable sort finds the two sorted runs, and only merges them.
            self.bins.sort_by(order);
            self.bins.dedup_by(|next, kept| {
                let is_same = next.centre == kept.centre;
                kept.count += if is_same { next.count } else { 0.0 };
                is_same
            });
            while self.bins.len() > limit {
                thin_out(&mut self.bins, limit);
            }
        }
        self.settled = self.bins.len();
    }
}

fn gaps(bins: &[Bin]) -> impl Iterator<Item = f64> {
    bins.windows(2).map(|pair| pair[1].centre - pair[0].centre)
}

fn one_by_one(values: &[Bin], limit: usize) -> Vec<Bin> {
    let mut random = Random::new(TIE_SEED);
    let mut bins: Vec<Bin> = vec![];
    for &value in values {
        let at = bins.partition_point(|bin| bin.centre < value.centre);
        match bins.get_mut(at) {
            Some(bin) if bin.centre == value.centre => bin.count += value.count,
            _ => bins.insert(at, value),
        }
        if bins.len() > limit {
            let (mut closest, mut least, mut ties) = (0, bins[1].centre - bins[0].centre, 1.0);
            for (at, gap) in gaps(&bins).enumerate().skip(1) {
                if gap < least {
                    (closest, least, ties) = (at, gap, 1.0);
                } else if gap == least {
                    ties += 1.0;
                    closest = if random.next_double() <= 1.0 / ties { at } else { closest };
                }
            }
            let next = bins.remove(closest + 1);
            bins[closest] = bins[closest].joined(next);
        }
    }
    bins
}

/// Joins neighbours across the narrowest gaps, at most half of all gaps, and never leaves fewer than `limit` bins.
fn thin_out(bins: &mut Vec<Bin>, limit: usize) {
    let mut excess = bins.len() - limit;
    let mut gaps: Vec<f64> = gaps(bins).collect();
    let rank = (excess - 1).min(gaps.len() / 2);
    let widest = *gaps.select_nth_unstable_by(rank, f64::total_cmp).1;
    let (mut read, mut written) = (0, 0);
    while let Some(&bin) = bins.get(read) {
        let is_close = |next: &&Bin| excess > 0 && (next.centre - bin.centre).total_cmp(&widest).is_le();
        let next = bins.get(read + 1).filter(is_close).copied();
        bins[written] = next.map_or(bin, |next| bin.joined(next));
        excess -= usize::from(next.is_some());
        read += 1 + usize::from(next.is_some());
        written += 1;
    }
    bins.truncate(written);
}
