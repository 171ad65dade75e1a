//! Dealing rows into partitions as they come, for a channel that has no order.
//!
//! Each column has one array with a stretch for every partition. A row's place there is worked out once for all columns.
//! A stretch that is full leaves as a batch, and is used again.

use mr_core::column::{self, BytesBuilder, INLINE_BYTES, NullBuffer};
use mr_core::vector::bits;
use mr_core::{BATCH_ROWS, Batch, Column, ColumnExt, Field, Layout};

/// The stretches start short, so that few rows touch little memory, and grow by this factor whenever one is full.
const FIRST_ROWS: usize = 64;
const GROWTH: usize = 8;

/// Room between two stretches, so that they do not all compete for the same sets of the cache.
const GAP_ROWS: usize = 8;

/// For all the stretches, unless that would leave them shorter than at first.
const MOST_BYTES: usize = 16 << 20;

pub struct Scatter {
    columns: Vec<Stretches>,
    /// The rows that each partition has.
    counts: Vec<u32>,
    /// The rows that a stretch takes now, and at most.
    rows: usize,
    most_rows: usize,
    /// Of the strings that lie outside their views.
    string_bytes: usize,
    memory: usize,
}

struct Stretches {
    values: Values,
    /// Empty until the first NULL.
    is_valid: Vec<bool>,
}

enum Values {
    Bool(Vec<bool>),
    Int(Vec<i64>),
    Float(Vec<f64>),
    Wide(Vec<i128>),
    /// One for each partition.
    Bytes(Vec<BytesBuilder>),
}

/// Rows of one partition.
pub type Piece = (usize, Batch);

impl Scatter {
    /// Nothing if a column is nested, or `memory` is too little.
    pub fn new(columns: &[Field], partitions: usize, memory: usize) -> Option<Self> {
        let stretches = |field: &Field| {
            let values = match field.data_type.layout() {
                Layout::Bool => Values::Bool(vec![]),
                Layout::Int => Values::Int(vec![]),
                Layout::Float => Values::Float(vec![]),
                Layout::Wide => Values::Wide(vec![]),
                Layout::Bytes => Values::Bytes((0..partitions).map(|_| BytesBuilder::default()).collect()),
                Layout::List | Layout::Struct => return None,
            };
            Some(Stretches { values, is_valid: vec![] })
        };
        let is_wide = |field: &&Field| matches!(field.data_type.layout(), Layout::Wide | Layout::Bytes);
        let bytes_per_row = partitions * 9 * (columns.len() + columns.iter().filter(is_wide).count()).max(1);
        let most_rows = (MOST_BYTES / bytes_per_row).clamp(FIRST_ROWS, BATCH_ROWS).min(memory / 2 / bytes_per_row);
        let columns = columns.iter().map(stretches).collect::<Option<_>>()?;
        let counts = vec![0; partitions];
        (most_rows >= FIRST_ROWS).then_some(Self {
            columns,
            counts,
            rows: FIRST_ROWS,
            most_rows,
            string_bytes: 0,
            memory,
        })
    }

    /// Adds the batches that have become full to `full`.
    pub fn push(&mut self, batch: &Batch, partitions: &[u32], full: &mut Vec<Piece>) {
        let (mut start, mut places) = (0, vec![0; batch.rows()]);
        while start < batch.rows() {
            let (stride, rows, mut end) = ((self.rows + GAP_ROWS) as u32, self.rows as u32, start);
            for (place, &partition) in places[start..].iter_mut().zip(&partitions[start..]) {
                let count = &mut self.counts[partition as usize];
                (*place, *count, end) = (partition * stride + *count, *count + 1, end + 1);
                if *count == rows {
                    break;
                }
            }
            let size = self.counts.len() * stride as usize;
            for (stretches, values) in self.columns.iter_mut().zip(batch.columns()) {
                self.string_bytes += stretches.add(values, start, &partitions[start..end], &places[start..end], size);
            }
            let last = partitions[end - 1] as usize;
            if self.counts[last] == rows && self.rows < self.most_rows {
                self.take_all(full);
                self.rows = self.most_rows.min(self.rows * GROWTH);
            } else if self.counts[last] == rows {
                full.push(self.take(last));
            }
            start = end;
        }
        if self.string_bytes > self.memory / 4 {
            self.take_all(full);
        }
    }

    pub fn take_all(&mut self, full: &mut Vec<Piece>) {
        for partition in 0..self.counts.len() {
            if self.counts[partition] > 0 {
                full.push(self.take(partition));
            }
        }
    }

    fn take(&mut self, partition: usize) -> Piece {
        let (start, rows) = (partition * (self.rows + GAP_ROWS), std::mem::take(&mut self.counts[partition]) as usize);
        let column = |stretches: &mut Stretches| {
            let is_valid = stretches.is_valid.get_mut(start..start + rows).filter(|valid| valid.contains(&false));
            let nulls = is_valid.map(|is_valid| {
                let nulls = NullBuffer::new(bits(is_valid, |is_valid| is_valid));
                is_valid.fill(true);
                nulls
            });
            match &mut stretches.values {
                Values::Bool(values) => column::bools(bits(&values[start..][..rows], |value| value), nulls),
                Values::Int(values) => column::ints(values[start..][..rows].to_vec(), nulls),
                Values::Float(values) => column::floats(values[start..][..rows].to_vec(), nulls),
                Values::Wide(values) => column::wides(values[start..][..rows].to_vec(), nulls),
                Values::Bytes(builders) => {
                    self.string_bytes -= builders[partition].memory() - rows * size_of::<u128>();
                    column::with_nulls(&builders[partition].take_copy(), nulls.as_ref())
                }
            }
        };
        (partition, Batch::new(self.columns.iter_mut().map(column).collect(), rows))
    }
}

impl Stretches {
    /// Adds the rows from `first` on. `size` is that of all the stretches. Returns the bytes of the long strings.
    fn add(&mut self, column: &Column, first: usize, partitions: &[u32], places: &[u32], size: usize) -> usize {
        fn put<T: Copy + Default>(all: &mut Vec<T>, size: usize, places: &[u32], values: impl Iterator<Item = T>) {
            if all.len() != size {
                *all = vec![T::default(); size];
            }
            let all = all.as_mut_slice();
            places.iter().zip(values).for_each(|(&place, value)| all[place as usize] = value);
        }
        if let Some(nulls) = column.nulls().filter(|nulls| nulls.null_count() > 0) {
            self.is_valid.resize(size, true);
            (!&nulls.inner().slice(first, places.len()))
                .set_indices()
                .for_each(|row| self.is_valid[places[row] as usize] = false);
        } else if !self.is_valid.is_empty() {
            self.is_valid.resize(size, true);
        }
        match &mut self.values {
            Values::Bool(all) => put(all, size, places, column.bools().values().slice(first, places.len()).iter()),
            Values::Int(all) => put(all, size, places, column.ints().values()[first..].iter().copied()),
            Values::Float(all) => put(all, size, places, column.floats().values()[first..].iter().copied()),
            Values::Wide(all) => put(all, size, places, column.wides().values()[first..].iter().copied()),
            Values::Bytes(builders) => {
                let strings = column.bytes();
                BytesBuilder::scatter(builders, strings, first, partitions);
                let lengths = strings.views()[first..][..places.len()].iter().map(|&view| view as u32 as usize);
                return lengths.filter(|&length| length > INLINE_BYTES).sum();
            }
        }
        0
    }
}

#[cfg(test)]
mod tests {
    use mr_core::DataType::{Binary, Boolean, Double, Int, String, Timestamp};

    use super::*;
    use crate::spill::codec::tests::random_batch;

    #[test]
    fn each_partition_gets_its_rows_in_order() {
        let mut random = fastrand::Rng::with_seed(1);
        let fields = [Boolean, Int, Double, Timestamp, String, Binary].map(|data_type| Field::new("", data_type));
        for (partitions, memory) in [(2, 1 << 30), (7, 1 << 17), (40, 1 << 20)] {
            let rows = random_batch(12_000, &mut random).project(&[0, 1, 2, 3, 4, 5]);
            let chosen =
                Vec::from_iter((0..rows.rows()).map(|_| random.u32(..partitions).min(random.u32(..partitions))));
            let (mut scatter, mut pieces) = (Scatter::new(&fields, partitions as usize, memory).unwrap(), vec![]);
            rows.chunks(1000)
                .zip(chosen.chunks(1000))
                .for_each(|(rows, chosen)| scatter.push(&rows, chosen, &mut pieces));
            scatter.take_all(&mut pieces);
            assert_eq!(scatter.string_bytes, 0);
            for partition in 0..partitions {
                let own = pieces.iter().filter(|(own, _)| *own == partition as usize).map(|(_, rows)| rows.clone());
                assert!(
                    Batch::concat(&Vec::from_iter(own)).unwrap() == rows.filter(&bits(&chosen, |it| it == partition))
                );
            }
        }
    }
}
