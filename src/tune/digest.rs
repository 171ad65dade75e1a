//! A digest of rows that ignores their order, and the last digits of doubles.
//!
//! Sums of doubles depend on the order of their terms. Rounding them before hashing would not do, since among many
//! rows some always straddle a rounding step. So all else in a row is hashed, and its doubles go into one sum, with a
//! weight taken from that hash, which is compared within a tolerance.

use arrow_array::Array;
use mr_core::key::hash_rows;
use mr_core::text::item_range;
use mr_core::{Batch, Column, ColumnExt, Layout};

/// The relative error allowed in each double; near zero, the absolute error.
const TOLERANCE: f64 = 1e-9;

/// Doubles are summed as integers with this unit, so that the order of the rows adds no error of its own.
const UNIT: f64 = 1e-15;

/// An arbitrary odd number with its bits well mixed.
const MULTIPLIER: u64 = 0x9E37_79B9_7F4A_7C15;

#[derive(Clone, Debug, Default)]
pub struct Digest {
    pub rows: u64,
    hashes: u64,
    doubles: i128,
}

/// One row or value: the hash of its exact parts, and its doubles on a logarithmic scale.
#[derive(Clone, Copy, Default)]
struct Summary {
    hash: u64,
    magnitude: f64,
}

impl Digest {
    pub fn add(&mut self, batch: &Batch) {
        self.rows += batch.rows() as u64;
        for Summary { hash, magnitude } in summarize_rows(batch.columns(), batch.rows()) {
            // Between 0.5 and 1, with either sign, so that rounding errors cancel more than they add up.
            let weight = (0.5 + f64::from(hash as u16) / 131_072.0).copysign(hash as i64 as f64);
            self.hashes = self.hashes.wrapping_add(hash);
            self.doubles += (magnitude * weight / UNIT) as i128;
        }
    }

    pub fn matches(&self, other: &Self) -> bool {
        let distance = self.doubles.abs_diff(other.doubles) as f64 * UNIT;
        (self.rows, self.hashes) == (other.rows, other.hashes) && distance <= TOLERANCE * (self.rows as f64).sqrt()
    }
}

fn mix(hash: u64) -> u64 {
    let product = u128::from(hash) * u128::from(MULTIPLIER);
    product as u64 ^ (product >> 64) as u64
}

fn summarize_rows(columns: &[Column], rows: usize) -> Vec<Summary> {
    let mut summaries = vec![Summary::default(); rows];
    for (at, column) in columns.iter().enumerate() {
        // Each column has its own weight, so that two cannot trade values unseen.
        let weight = 1.0 / (1.0 + at as f64 / columns.len() as f64);
        for (row, value) in summaries.iter_mut().zip(summarize(column)) {
            row.hash = mix(row.hash.rotate_left(1) ^ value.hash);
            row.magnitude += value.magnitude * weight;
        }
    }
    summaries
}

fn summarize(column: &Column) -> Vec<Summary> {
    let exact = |hash| Summary { hash, magnitude: 0.0 };
    let mut summaries: Vec<_> = match column.layout() {
        Layout::Float => {
            let summary = |&value: &f64| match value {
                _ if value.is_finite() => Summary { hash: 1, magnitude: value.asinh() },
                _ if value.is_nan() => exact(2),
                _ => exact(value.to_bits()),
            };
            column.floats().values().iter().map(summary).collect()
        }
        Layout::Struct => summarize_rows(column.structs().columns(), column.len()),
        // Items count in any order, as collect_set gives them.
        Layout::List => {
            let all = column.lists().offsets();
            let (first, end) = (all[0] as usize, all[column.len()] as usize);
            let items = summarize(&column.lists().values().slice(first, end - first));
            let add = |sum: Summary, item: usize| Summary {
                hash: sum.hash.wrapping_add(mix(items[item - first].hash)),
                magnitude: sum.magnitude + items[item - first].magnitude,
            };
            (0..column.len()).map(|row| item_range(column, row).fold(exact(3), add)).collect()
        }
        _ => {
            let mut hashes = vec![];
            hash_rows(std::slice::from_ref(column), column.len(), &mut hashes);
            hashes.into_iter().map(exact).collect()
        }
    };
    for row in column.nulls().into_iter().flat_map(|nulls| (0..nulls.len()).filter(|&row| nulls.is_null(row))) {
        summaries[row] = exact(MULTIPLIER);
    }
    summaries
}

#[cfg(test)]
mod tests {
    use mr_core::column::{floats, ints};

    use super::*;

    fn digest(rows: &[(i64, f64)]) -> Digest {
        let mut digest = Digest::default();
        for rows in rows.chunks(1000) {
            let (keys, values): (Vec<_>, Vec<_>) = rows.iter().copied().unzip();
            digest.add(&Batch::new(vec![ints(keys, None), floats(values, None)], rows.len()));
        }
        digest
    }

    #[test]
    fn order_and_last_digits_do_not_count() {
        let rows = Vec::from_iter((0..50_000).map(|key| (key, key as f64 * 0.005)));
        let others = Vec::from_iter(rows.iter().rev().map(|&(key, value)| (key, value * (1.0 - 1e-13))));
        assert!(digest(&rows).matches(&digest(&others)));
    }

    #[test]
    fn one_wrong_value_among_many_does() {
        let rows = Vec::from_iter((0..50_000).map(|key| (key, key as f64)));
        for wrong in [(7, 7.0001), (8, 7.0), (7, f64::NAN)] {
            let mut others = rows.clone();
            others[7] = wrong;
            assert!(!digest(&rows).matches(&digest(&others)), "{wrong:?}");
        }
        assert!(!digest(&[(1, 1.0), (2, 2.0)]).matches(&digest(&[(1, 2.0), (2, 1.0)])));
    }
}
