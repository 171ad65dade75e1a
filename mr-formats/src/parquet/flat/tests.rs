//! Files of many shapes, read here and by the library.

use std::sync::Arc;

use arrow_array::types::{Decimal128Type, Float32Type, Int32Type, Int64Type};
use arrow_array::{ArrayRef, BinaryArray, PrimitiveArray, RecordBatch};
use mr_core::column::{self, BooleanBuffer};
use mr_core::scan::{FileFormat, ScanColumn, ScanFilter};
use mr_core::{Batch, ColumnExt, DataType, Result};
use mr_java::Zone;
use parquet::arrow::ArrowWriter;
use parquet::basic::{Compression, Encoding};
use parquet::file::properties::{WriterProperties, WriterVersion};

use super::runs::Runs;
use crate::columnar::{self, Places, decode};
use crate::testing::Table;

/// Keeps the rows whose first column, which is a number below 100, is below this.
struct Below(i64);

impl ScanFilter for Below {
    fn columns(&self) -> &[usize] {
        &[0]
    }

    fn select(&mut self, batch: &Batch) -> Result<BooleanBuffer> {
        Ok(batch.columns()[0].ints().values().iter().map(|&number| number < self.0).collect())
    }
}

/// Numbers in stretches that are NULL, repeated or random.
fn numbers(rows: usize, random: &mut fastrand::Rng) -> Vec<Option<i64>> {
    let (distinct, has_nulls, mut numbers) = (1 << random.u32(..15), random.bool(), vec![]);
    while numbers.len() < rows {
        let (longest, kind, same) = (1 << random.u32(..13), random.u8(..4), random.i64(0..distinct));
        numbers.extend((0..random.usize(..=longest)).map(|_| match kind {
            0 if has_nulls => None,
            1 if has_nulls && random.bool() => None,
            2 => Some(same),
            _ => Some(random.i64(0..distinct) - 5),
        }));
    }
    numbers.truncate(rows);
    numbers
}

fn random_table(rows: usize, random: &mut fastrand::Rng) -> (Table, Vec<u8>) {
    // The filter drops whole pages in the middle.
    let draws = (0..rows).map(|row| if (4000..9000).contains(&row) { 99 } else { random.i64(0..100) });
    let mut columns: Vec<(DataType, ArrayRef)> = vec![(DataType::BigInt, column::ints(draws.collect(), None))];
    let mut next = || numbers(rows, random).into_iter();
    let ints: PrimitiveArray<Int32Type> = next().map(|n| Some(n? as i32)).collect();
    let longs: PrimitiveArray<Int64Type> = next().map(|n| Some(n? << 33)).collect();
    let floats: PrimitiveArray<Float32Type> = next().map(|n| Some(n? as f32 / 3.0)).collect();
    let strings: BinaryArray = next().map(|n| Some(n?.to_string().repeat(n? as usize % 7))).collect();
    columns.extend([(DataType::Int, Arc::new(ints) as _), (DataType::BigInt, Arc::new(longs) as _)]);
    columns.extend([(DataType::Float, Arc::new(floats) as _), (DataType::String, Arc::new(strings) as _)]);
    for precision in [9, 18, 19, 25] {
        let scaled = |n: Option<i64>| Some(i128::from(n?) * 7i128.pow(u32::from(precision) - 5));
        let wides: PrimitiveArray<Decimal128Type> = next().map(scaled).collect();
        let wides = wides.with_precision_and_scale(precision, 2).unwrap();
        columns.push((DataType::Decimal { precision, scale: 2 }, Arc::new(wides)));
    }
    let named = columns.iter().enumerate().map(|(at, (_, array))| (format!("c{at}"), array.clone()));
    let batch = RecordBatch::try_from_iter(named).unwrap();
    // Version 2 falls back from a full dictionary to a delta encoding, unless told otherwise.
    let mut properties = WriterProperties::builder()
        .set_writer_version([WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0][random.usize(..2)])
        .set_compression([Compression::SNAPPY, Compression::UNCOMPRESSED, Compression::LZ4_RAW][random.usize(..3)])
        .set_dictionary_enabled(random.u8(..5) > 0)
        .set_dictionary_page_size_limit([2000, 1 << 20][random.usize(..2)])
        .set_write_batch_size(random.usize(50..1000))
        .set_data_page_row_count_limit(1 << random.u32(6..15))
        .set_max_row_group_row_count(Some(random.usize(6000..30_000)));
    if random.bool() {
        properties = properties.set_encoding(Encoding::PLAIN);
    }
    let mut writer = ArrowWriter::try_new(vec![], batch.schema(), Some(properties.build())).unwrap();
    writer.write(&batch).unwrap();
    let content = writer.into_inner().unwrap();
    let types: Vec<_> = columns.into_iter().map(|(data_type, _)| data_type).collect();
    (Table::new(&FileFormat::new("parquet"), &types, &content), content)
}

#[test]
fn picked_rows_equal_the_librarys() {
    let mut random = fastrand::Rng::with_seed(1);
    for case in 0..24 {
        let rows = random.usize(9000..14_000);
        let (mut table, content) = random_table(rows, &mut random);
        // A column may be asked for twice.
        table.scan.projection.push(ScanColumn::Stored(4));
        let library =
            parquet::arrow::arrow_reader::ParquetRecordBatchReader::try_new(bytes::Bytes::from(content), rows);
        let expected = library.unwrap().next().unwrap().unwrap();
        for limit in [3, 60, 100] {
            let found = Batch::concat(&table.read(0..u64::MAX, &mut [Box::new(Below(limit))]).unwrap()).unwrap();
            let kept = expected.column(0).ints().values().iter().map(|&number| number < limit).collect();
            for (found, stored) in found.columns().iter().zip(expected.columns().iter().chain([expected.column(4)])) {
                let expected = decode(stored, columnar::Encoding::Plain, &columnar::Timekeeping::modern(&Zone::utc()));
                let expected = column::with_width(&expected, found.layout());
                assert!(found == &column::filter(&expected, &kept), "case {case}, {}", stored.data_type());
            }
        }
    }
}

/// Keeps the rows in which a column of integers is odd, and if so wished those in which it is NULL.
struct Odd {
    column: [usize; 1],
    keeps_nulls: bool,
}

impl ScanFilter for Odd {
    fn columns(&self) -> &[usize] {
        &self.column
    }

    fn select(&mut self, batch: &Batch) -> Result<BooleanBuffer> {
        Ok(batch.column(0).ints().iter().map(|number| number.map_or(self.keeps_nulls, |n| n % 2 != 0)).collect())
    }
}

#[test]
fn filters_on_dictionaries_keep_the_rows_that_filters_on_values_do() {
    let mut random = fastrand::Rng::with_seed(4);
    for case in 0..24 {
        let (table, _) = random_table(random.usize(9000..14_000), &mut random);
        let (all, keeps_nulls, limit) = (table.rows().unwrap(), random.bool(), [30, 100][random.usize(..2)]);
        let odd = || Odd { column: [1], keeps_nulls };
        let kept = &odd().select(&all.project(&[1])).unwrap() & &Below(limit).select(&all).unwrap();
        let found = table.read(0..u64::MAX, &mut [Box::new(Below(limit)), Box::new(odd())]).unwrap();
        let expected = all.filter(&kept);
        assert!(
            found.is_empty() && expected.is_empty() || Batch::concat(&found).unwrap().columns() == expected.columns(),
            "case {case}"
        );
    }
}

#[test]
fn numbers_of_every_width_are_unpacked() {
    let mut random = fastrand::Rng::with_seed(2);
    for width in 0..=32 {
        let numbers: Vec<u32> = (0..200).map(|_| random.u64(..1 << width) as u32).collect();
        let packed: BooleanBuffer = numbers.iter().flat_map(|n| (0..width).map(move |bit| n >> bit & 1 == 1)).collect();
        let bytes = [&[25 << 1 | 1], packed.values()].concat();
        assert!(Runs::new(bytes[..bytes.len() - 1].into(), width, 200).is_err());
        let runs = Runs::new(bytes.into(), width, 200).unwrap();
        for span in [0..200, 3..5, 13..199, 197..200] {
            assert_eq!(runs.read(&Places::Span(span.clone())), numbers[span]);
        }
        assert_eq!(runs.read(&Places::Listed(&[1, 77, 199])), [1, 77, 199].map(|at| numbers[at]));
    }
}

#[test]
fn damaged_pages_give_errors_that_name_the_file() {
    let (mut random, mut errors) = (fastrand::Rng::with_seed(3), 0);
    for _ in 0..8 {
        let (mut table, content) = random_table(100, &mut random);
        for _ in 0..50 {
            let mut damaged = content.clone();
            damaged[random.usize(4..content.len() / 2)] = random.u8(..);
            table.replace(&damaged);
            // A changed value cannot be told from a true one, but rows must not go missing.
            match table.rows() {
                Ok(batch) => assert!(batch.columns().iter().all(|column| column.len() == 100)),
                Err(error) => {
                    assert!(error.to_string().contains(table.path()), "{error}");
                    errors += 1;
                }
            }
        }
    }
    assert!(errors > 0);
}
