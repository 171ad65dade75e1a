//! Reads any bytes as ORC or Parquet. That must give valid columns, or an error that names the file.
#![no_main]

#[allow(dead_code)]
#[path = "../src/testing.rs"]
mod testing;

use mr_core::DataType::{self, *};
use mr_core::column::BooleanBuffer;
use mr_core::scan::{ColumnBounds, FileFormat, ScanFilter};
use mr_core::task::Task;
use mr_core::{Batch, ColumnExt, ErrorKind, Field, Result, Value};
use mr_formats::{extension, read, writer};
use mr_storage::{LocalDisk, Storage};
use testing::Table;

/// A few bytes can rightly stand for billions of rows.
const MOST_BATCHES: usize = 8;

/// Keeps a row in every so many, and has the reader consult the indexes of its column.
struct Sample {
    column: [usize; 1],
    every: usize,
    wanted: [Value; 1],
}

impl ScanFilter for Sample {
    fn columns(&self) -> &[usize] {
        &self.column
    }

    fn select(&mut self, batch: &Batch) -> Result<BooleanBuffer> {
        Ok(BooleanBuffer::collect_bool(batch.rows(), |row| row % self.every == 0))
    }

    fn uses_bounds(&self) -> bool {
        true
    }

    fn passing_values(&self) -> Option<&[Value]> {
        Some(&self.wanted)
    }

    fn may_match(&self, bounds: &[ColumnBounds]) -> bool {
        bounds[0].max.as_int().is_none_or(|max| max >= 8)
    }
}

/// Those of the script's seeds.
fn types() -> Vec<DataType> {
    let pair = Struct([Field::new("a", Int), Field::new("b", String)].into_iter().collect());
    let mut types = vec![BigInt, String, Boolean, TinyInt, Int, Float, Double, Binary, Date, Timestamp];
    types.extend([Decimal { precision: 7, scale: 2 }, Decimal { precision: 38, scale: 10 }]);
    types.extend([DataType::array(String), DataType::map(Int, String), pair]);
    types
}

fn scan(table: &Table, filters: &mut [Box<dyn ScanFilter>]) -> Result<()> {
    let (file, task): (_, Task) = (&table.scan.files[0], table.listener.clone());
    for batch in read(LocalDisk.open(&file.path)?, &table.scan, file, 0..file.bytes, filters, &task)?.take(MOST_BATCHES)
    {
        let batch = batch?;
        for column in batch.columns() {
            assert_eq!(column.len(), batch.rows());
            column.to_data().validate_full().unwrap();
            column.value_at(batch.rows() - 1);
        }
    }
    Ok(())
}

libfuzzer_sys::fuzz_target!(|content: &[u8]| {
    let table =
        Table::new(&FileFormat::new(if content.starts_with(b"ORC") { "orc" } else { "parquet" }), &types(), content);
    let sample =
        |column, every, wanted| Box::new(Sample { column: [column], every, wanted: [wanted] }) as Box<dyn ScanFilter>;
    for mut filters in [vec![], vec![sample(0, 2, Value::Int(8)), sample(1, 5, "word 8".into())]] {
        if let Err(error) = scan(&table, &mut filters) {
            assert!(error.kind() != ErrorKind::Internal && error.message().contains(table.path()), "{error}");
        }
    }
});
