//! Both formats, written and read back.

mod footers;
mod indexes;
mod losses;
mod times;

use mr_core::DataType::{self, *};
use mr_core::column::{self, BooleanBuffer};
use mr_core::report::counter;
use mr_core::scan::{ColumnBounds, FileFormat, ScanColumn, ScanFilter};
use mr_core::text::NANOS_PER_SECOND;
use mr_core::{Batch, Column, ColumnExt, ErrorKind, Field, Result, Value};

use crate::testing::Table;

fn formats() -> [FileFormat; 2] {
    [FileFormat::new("orc"), FileFormat::new("parquet")]
}

/// With a stripe or row group for each batch of rows, or for every few.
fn with_groups_of(bytes: &str) -> [FileFormat; 2] {
    formats().map(|format| format.with("orc.stripe.size", bytes).with("parquet.block.size", bytes))
}

fn decimal(precision: u8, scale: u8) -> DataType {
    Decimal { precision, scale }
}

fn structure(fields: &[(&str, DataType)]) -> DataType {
    Struct(fields.iter().map(|(name, data_type)| Field::new(*name, data_type.clone())).collect())
}

/// Rows from text, with `|`, `,` and `:` for separators.
fn parsed(types: &[DataType], text: &str) -> Batch {
    let format =
        FileFormat::new("text").with("field.delim", "|").with("collection.delim", ",").with("mapkey.delim", ":");
    Table::new(&format, types, text).rows().unwrap()
}

/// A table over a file of `testdata`, whose name ends with its format.
fn test_file(name: &str, columns: &[(&str, DataType)]) -> Table {
    let content = std::fs::read(format!("{}/../testdata/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    let types: Vec<_> = columns.iter().map(|(_, data_type)| data_type.clone()).collect();
    let mut table = Table::new(&FileFormat::new(name.rsplit('.').next().unwrap()), &types, content);
    table.scan.stored_columns = columns.iter().map(|(name, data_type)| Field::new(*name, data_type.clone())).collect();
    table
}

/// Passes all rows, and skips a group whose bounds leave out this value of the first column.
struct Around(Value);

impl ScanFilter for Around {
    fn columns(&self) -> &[usize] {
        &[0]
    }

    fn select(&mut self, batch: &Batch) -> Result<BooleanBuffer> {
        Ok(BooleanBuffer::new_set(batch.rows()))
    }

    fn may_match(&self, bounds: &[ColumnBounds]) -> bool {
        let in_order = |low: &Value, high: &Value| match (low, high) {
            (Value::Int(low), Value::Int(high)) => low <= high,
            (Value::Wide(low), Value::Wide(high)) => low <= high,
            (Value::Bytes(low), Value::Bytes(high)) => low <= high,
            _ => low.is_null() || high.is_null(),
        };
        in_order(&bounds[0].min, &self.0) && in_order(&self.0, &bounds[0].max)
    }
}

/// For the first column of a file with one group.
fn assert_bounds_hold(table: &Table) {
    let values = table.rows().unwrap().column(0).clone();
    for value in (0..values.len()).map(|row| values.value_at(row)) {
        assert!(!table.read(0..u64::MAX, &mut [Box::new(Around(value.clone()))]).unwrap().is_empty(), "{value:?}");
    }
}

fn random_value(data_type: &DataType, random: &mut fastrand::Rng) -> Value {
    let magnitude = random.u32(0..127);
    let mut within = |low: i128, high: i128| (random.i128(..) >> magnitude).clamp(low, high);
    let value = match data_type {
        TinyInt | SmallInt | Int | BigInt => {
            let range = mr_core::text::integer_range(data_type);
            Value::Int(within((*range.start()).into(), (*range.end()).into()) as i64)
        }
        Decimal { precision, .. } => {
            let most = 10i128.pow((*precision).into()) - 1;
            Value::decimal(within(-most, most), data_type)
        }
        Date => Value::Int(within(-719_162, 2_932_896) as i64),
        Timestamp => Value::Wide(within(-62_135_596_800 * NANOS_PER_SECOND, 253_402_300_800 * NANOS_PER_SECOND - 1)),
        Boolean => Value::Bool(random.bool()),
        Float => Value::Float((random.f32() - 0.5).into()),
        Double => Value::Float([random.f64(), -0.0, f64::INFINITY, f64::NAN][random.usize(..4)]),
        Char(length) | Varchar(length) => "é".repeat(random.usize(..=*length as usize)).as_str().into(),
        Array(item) => Value::List((0..random.usize(..4)).map(|_| random_value(item, random)).collect()),
        Map(_, value) => {
            let keys = 0..random.i64(0..4);
            Value::List(keys.map(|key| Value::Struct(vec![Value::Int(key), random_value(value, random)])).collect())
        }
        Struct(fields) => Value::Struct(fields.iter().map(|field| random_value(&field.data_type, random)).collect()),
        _ => Value::Bytes((0..random.usize(..20)).map(|_| random.u8(..)).collect()),
    };
    if random.u8(..8) == 0 { Value::Null } else { value }
}

fn every_type() -> Vec<DataType> {
    let pair = structure(&[("a", DataType::array(DataType::array(Int))), ("b", structure(&[("c", Timestamp)]))]);
    let mut types = vec![Boolean, TinyInt, SmallInt, Int, BigInt, Float, Double, String, Char(5), Varchar(9), Binary];
    types.extend([Date, Timestamp, decimal(2, 1), decimal(18, 0), decimal(38, 20)]);
    types.extend([DataType::array(String), DataType::map(Int, pair.clone()), pair]);
    types
}

fn random_rows(types: &[DataType], rows: usize) -> Batch {
    let mut random = fastrand::Rng::with_seed(rows as u64);
    let mut column = |data_type| {
        column::from_values(&(0..rows).map(|_| random_value(data_type, &mut random)).collect::<Vec<_>>(), data_type)
    };
    Batch::new(types.iter().map(&mut column).collect(), rows)
}

fn assert_same(found: &Batch, expected: &Batch, format: &FileFormat) {
    assert_eq!(found.rows(), expected.rows(), "{format:?}");
    for (at, (found, expected)) in found.columns().iter().zip(expected.columns()).enumerate() {
        assert_eq!(found.data_type(), expected.data_type());
        for row in 0..found.len() {
            assert_eq!(found.value_at(row), expected.value_at(row), "column {at}, row {row}, {format:?}");
        }
    }
}

#[test]
fn every_type_reads_back_equal() {
    let (types, rows) = (every_type(), random_rows(&every_type(), 5000).slice(3..5000));
    let lz4 = FileFormat::new("parquet").with("parquet.compression", "LZ4").with("hive.local.time.zone", "CET");
    for format in formats().into_iter().chain(with_groups_of("1")).chain([lz4]) {
        assert_same(&Table::written(&format, &types, &rows).unwrap().rows().unwrap(), &rows, &format);
    }
}

#[test]
fn every_codec_reads_back_equal_and_others_are_refused() {
    let numbers = Batch::new(vec![column::floats((0..40_000).map(|n| f64::from(n % 900)).collect(), None)], 40_000);
    let codecs = [("orc.compress", "none zlib snappy lz4 zstd"), ("parquet.compression", "none gzip snappy lz4 zstd")];
    for (format, (property, codecs)) in formats().into_iter().zip(codecs) {
        let write = |codec| Table::written(&format.clone().with(property, codec), &[Double], &numbers);
        let tables: Vec<_> = codecs.split(' ').map(|codec| write(codec).unwrap()).collect();
        assert!(tables.iter().all(|table| table.rows().unwrap() == numbers));
        let sizes = Vec::from_iter(tables.iter().map(|table| table.content().len()));
        assert!(sizes[1..].iter().all(|&size| size < sizes[0]), "{codecs}: {sizes:?}");
        assert!(write("LZO").err().unwrap().message().ends_with(&format!("{property}=LZO")));
    }
}

#[test]
fn the_last_second_of_every_hour_around_1970_survives() {
    let times = (-30..30).map(|hour| i128::from(hour) * 3600 * NANOS_PER_SECOND - 500_000_000);
    let rows = Batch::new(vec![column::wides(times.collect(), None)], 60);
    for format in formats() {
        assert_same(&Table::written(&format, &[Timestamp], &rows).unwrap().rows().unwrap(), &rows, &format);
    }
}

#[test]
fn columns_and_fields_match_by_name_or_by_position() {
    let types = [Int, structure(&[("x", Int), ("y", String)])];
    for (format, property) in
        formats().into_iter().zip(["orc.force.positional.evolution", "parquet.column.index.access"])
    {
        let mut table = Table::written(&format, &types, &parsed(&types, "1|2,b\n")).unwrap();
        let reordered = structure(&[("Y", String), ("new", Date), ("x", BigInt)]);
        table.scan.stored_columns = vec![Field::new("C1", reordered), Field::new("added", Int), Field::new("c0", Int)];
        table.scan.projection = (0..3).map(ScanColumn::Stored).collect();
        assert_eq!(table.printed(), "{\"Y\":\"b\",\"new\":null,\"x\":2}|NULL|1\n");

        table.scan.stored_columns = vec![Field::new("renamed", Int)];
        table.scan.projection.truncate(1);
        assert_eq!(table.printed(), "NULL\n");
        assert!(table.listener.warnings.lock().unwrap().last().unwrap().message.contains("has the columns c0, c1"));
        table.scan.format = format.with(property, "true");
        assert_eq!(table.printed(), "1\n");
    }
}

#[test]
fn changed_types_are_converted() {
    let cases = [
        (Int, "300\n-5", TinyInt, "NULL\n-5\n"),
        (Int, "7", Double, "7.0\n"),
        (BigInt, "12\n1234", decimal(4, 1), "12.0\nNULL\n"),
        (decimal(6, 3), "1.255\n100", decimal(4, 2), "1.26\nNULL\n"),
        (decimal(6, 3), "1.500", String, "1.5\n"),
        (Double, "-1.9\n1e10", Int, "-1\nNULL\n"),
        (String, "12\nx\n1.7", Int, "12\nNULL\nNULL\n"),
        (String, "héllo", Varchar(2), "hé\n"),
        (Char(5), "ab", String, "ab\n"),
        (Timestamp, "1969-12-31 10:00:00", Date, "1969-12-31\n"),
        (DataType::array(Int), "1,2", DataType::array(String), "[\"1\",\"2\"]\n"),
        (DataType::map(String, Int), "ab:1,x:2,ac:3", DataType::map(Char(1), Int), "{\"a\":3,\"x\":2}\n"),
    ];
    for format in formats() {
        for (from, text, to, expected) in cases.clone() {
            let mut table =
                Table::written(&format, std::slice::from_ref(&from), &parsed(std::slice::from_ref(&from), text))
                    .unwrap();
            table.scan.stored_columns[0].data_type = to;
            assert_eq!(table.printed(), expected, "{from} in {}", format.name);
            table.scan.stored_columns[0].data_type = structure(&[("a", Int)]);
            assert!(table.rows().unwrap_err().message().ends_with("where the table has struct<a:int>"));
        }
    }
}

/// `c0 >= least`, on integers.
struct AtLeast {
    least: i64,
    uses_bounds: bool,
}

impl ScanFilter for AtLeast {
    fn columns(&self) -> &[usize] {
        &[0]
    }

    fn select(&mut self, batch: &Batch) -> Result<BooleanBuffer> {
        Ok(batch.column(0).ints().iter().map(|value| value >= Some(self.least)).collect())
    }

    fn uses_bounds(&self) -> bool {
        self.uses_bounds
    }

    fn may_match(&self, bounds: &[ColumnBounds]) -> bool {
        !self.uses_bounds || bounds[0].max.as_int().is_none_or(|max| max >= self.least)
    }
}

fn numbered_rows(rows: i64) -> Batch {
    let numbers = |factor: i64| column::ints((0..rows).map(|row| row * factor).collect(), None);
    Batch::new(vec![numbers(1), numbers(100_003)], rows as usize)
}

#[test]
fn splits_share_out_the_rows_and_statistics_skip_groups() {
    let rows = numbered_rows(20_000);
    for format in with_groups_of("1") {
        let table = Table::written(&format, &[Int, BigInt], &rows).unwrap();
        let bytes = table.scan.files[0].bytes;
        let splits: Vec<_> =
            (0..4).map(|at| table.read(at * bytes / 4..(at + 1) * bytes / 4, &mut []).unwrap()).collect();
        assert!(splits.iter().filter(|batches| !batches.is_empty()).count() > 1);
        assert_eq!(Batch::concat(&splits.concat()).unwrap(), rows);

        table.listener.counters.lock().unwrap().clear();
        let found = table.read(0..bytes, &mut [Box::new(AtLeast { least: 19_000, uses_bounds: true })]).unwrap();
        assert_eq!(Batch::concat(&found).unwrap(), rows.slice(19_000..20_000));
        assert_eq!(table.listener.counters.lock().unwrap()[counter::MAP_INPUT_RECORDS], 20_000 - 4 * 4096);
    }
}

#[test]
fn a_column_catches_up_after_rejected_rows() {
    let rows = numbered_rows(90_000);
    for format in formats() {
        let table = Table::written(&format, &[Int, BigInt], &rows).unwrap();
        let found = table.read(0..u64::MAX, &mut [Box::new(AtLeast { least: 83_000, uses_bounds: false })]).unwrap();
        assert_eq!(Batch::concat(&found).unwrap(), rows.slice(83_000..90_000));
    }
}

#[test]
fn files_without_rows_have_none() {
    for format in formats() {
        assert!(Table::new(&format, &[Int], "").rows().unwrap().is_empty());
        assert!(Table::written(&format, &every_type(), &Batch::default()).unwrap().rows().unwrap().is_empty());
    }
}

#[test]
fn cut_and_foreign_files_are_errors_that_name_them() {
    let rows = parsed(&[Int, String], "1|one\n2|two\n");
    let [orc, parquet] = formats().map(|format| Table::written(&format, &[Int, String], &rows).unwrap());
    let contents = [orc.content(), parquet.content()];
    for (at, mut table) in [orc, parquet].into_iter().enumerate() {
        let cut = (1..contents[at].len()).map(|length| &contents[at][..length]);
        for content in cut.chain([&contents[1 - at][..], b"1,one\n2,two\n"]) {
            table.replace(content);
            let error = table.rows().unwrap_err();
            assert!(error.kind() == ErrorKind::Data && error.message().contains(table.path()), "{error}");
        }
    }
}

/// The files that skep writes have no checksums, which would catch every change to a value.
#[test]
fn a_changed_byte_gives_an_error_or_all_rows() {
    let types = [Int, DataType::array(String), Timestamp];
    for format in formats() {
        let mut table = Table::written(&format, &types, &random_rows(&types, 5)).unwrap();
        let content = table.content();
        for at in 0..content.len() {
            let mut changed = content.clone();
            changed[at] ^= 0x55;
            table.replace(&changed);
            match table.rows() {
                Ok(rows) => assert_eq!(rows.rows(), 5, "byte {at} of {}", format.name),
                Err(error) => assert!(error.message().contains(table.path()), "{error}"),
            }
        }
    }
}

/// pyarrow wrote the file, with `write_page_checksum`. Its columns go to our decoder and to the library's.
#[test]
fn a_changed_value_fails_its_pages_checksum() {
    let content = include_bytes!("../../../../testdata/parquet/checksums.parquet");
    let mut table = Table::new(&FileFormat::new("parquet"), &[String, DataType::array(String)], content);
    assert_eq!(table.printed(), "kept as written|[\"in a list\"]\n");
    for word in [b"kept", b"list"] {
        let mut changed = content.to_vec();
        changed[content.windows(word.len()).position(|found| found == word).unwrap()] = b'x';
        table.replace(&changed);
        let error = table.rows().unwrap_err();
        assert!(error.message().contains("checksum") && error.message().contains(table.path()), "{error}");
    }
}

#[test]
fn a_signed_footer_marks_an_encrypted_file() {
    let mut table = Table::written(&FileFormat::new("parquet"), &[Int], &parsed(&[Int], "1\n")).unwrap();
    let content = table.content();
    let (before, ending) = content.split_last_chunk::<8>().unwrap();
    let length = u32::from_le_bytes(*ending.first_chunk().unwrap()) + 28;
    table.replace(&[before, &[7; 28], &length.to_le_bytes(), b"PAR1"].concat());
    assert!(table.rows().unwrap_err().message().ends_with("skep does not read encrypted files"));
}
