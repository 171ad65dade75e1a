//! Parts of groups: those that Parquet's indexes rule out, and those that splits share.

use arrow_array::RecordBatch;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::WriterProperties;

use super::*;
use crate::columnar::Group;

/// `c0 = value`, which says nothing about bounds.
struct Equal([Value; 1]);

impl ScanFilter for Equal {
    fn columns(&self) -> &[usize] {
        &[0]
    }

    fn select(&mut self, batch: &Batch) -> Result<BooleanBuffer> {
        Ok((0..batch.rows()).map(|row| batch.column(0).value_at(row) == self.0[0]).collect())
    }

    fn passing_values(&self) -> Option<&[Value]> {
        Some(&self.0)
    }
}

/// The rows that were found, and those that were looked at.
fn search(table: &Table, filter: impl ScanFilter + 'static) -> (usize, u64) {
    table.listener.counters.lock().unwrap().clear();
    let found = table.read(0..u64::MAX, &mut [Box::new(filter)]).unwrap().iter().map(Batch::rows).sum();
    (found, table.listener.counters.lock().unwrap().get(counter::MAP_INPUT_RECORDS).copied().unwrap_or(0))
}

#[test]
fn the_bounds_of_pages_and_of_index_groups_skip_rows() {
    for format in formats() {
        let table = Table::written(&format, &[Int, BigInt], &numbered_rows(200_000)).unwrap();
        let (found, looked_at) = search(&table, AtLeast { least: 199_000, uses_bounds: true });
        assert_eq!(found, 1000);
        assert!(looked_at < 50_000, "{looked_at} rows of {}", format.name);
    }
}

#[test]
fn bloom_filters_of_the_parquet_library_skip_row_groups() {
    let rows = RecordBatch::try_from_iter([("c0", numbered_rows(9000).column(1).clone())]).unwrap();
    let properties = WriterProperties::builder().set_bloom_filter_enabled(true).set_max_row_group_row_count(Some(3000));
    let mut writer = ArrowWriter::try_new(vec![], rows.schema(), Some(properties.build())).unwrap();
    writer.write(&rows).unwrap();
    let table = Table::new(&FileFormat::new("parquet"), &[BigInt], writer.into_inner().unwrap());
    assert_eq!(search(&table, Equal([Value::Int(4000 * 100_003)])), (1, 3000));
    assert_eq!(search(&table, Equal([Value::Int(4000 * 100_003 + 1)])), (0, 0));
}

#[test]
fn splits_that_cover_a_file_give_each_row_of_a_group_to_one() {
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..500 {
        let shared_bytes = random.u64(..1000) * random.u64(..3);
        let group = Group { offset: random.u64(..1000), rows: random.usize(1..2_000_000), shared_bytes };
        let mut cuts = Vec::from_iter((0..random.usize(..9)).map(|_| random.u64(..3000)).chain([0, 3000]));
        cuts.sort();
        let parts = Vec::from_iter(cuts.windows(2).map(|ends| group.rows_in(&(ends[0]..ends[1]))));
        assert_eq!((parts[0].start, parts[parts.len() - 1].end), (0, group.rows));
        assert!(parts.windows(2).all(|pair| pair[0].end == pair[1].start && pair[0].start <= pair[0].end));
    }
}
