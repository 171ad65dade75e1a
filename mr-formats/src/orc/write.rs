//! Writing an ORC file, one stripe at a time.

use mr_core::scan::FileFormat;
use mr_core::text::NANOS_PER_SECOND;
use mr_core::{Batch, Column, ColumnExt, DataType, Error, Field, Result, column};
use mr_storage::WriteFile;

use super::MAGIC;
use super::bloom::BloomWriter;
use super::encode::{ColumnWriter, Finished, Packed, add_writers, child_types, parts_of, types_at, write_column};
use super::frame::{CHUNK_BYTES, Framing};
use super::proto::{CalendarKind, CompressionKind, Footer, Metadata};
use super::proto::{StreamInformation, StripeFooter, StripeInformation, StripeStatistics};
use super::statistics::Tally;
use crate::FormatWriter;
use crate::columnar::{ORC_LATE_NANOS, choose, group_bytes, number, write_parts};

/// A stripe is held in memory, not yet compressed, until it ends. One task reads it.
const STRIPE_BYTES: usize = 32 << 20;

/// Runs can hold any number of rows in a few bytes, and such a stripe should still be shared among tasks.
const STRIPE_ROWS: usize = 1 << 21;

/// As in Hive.
const GROUP_ROWS: usize = 10_000;
const LEAST_GROUP_ROWS: usize = 1_000;
const MOST_DISTINCT: f64 = 0.8;
const FALSE_POSITIVES: f64 = 0.05;

const BLOOM_COLUMNS_PROPERTY: &str = "orc.bloom.filter.columns";

const CODECS: [(&str, CompressionKind); 5] = [
    ("ZLIB", CompressionKind::Zlib),
    ("NONE", CompressionKind::None),
    ("SNAPPY", CompressionKind::Snappy),
    ("LZ4", CompressionKind::Lz4),
    ("ZSTD", CompressionKind::Zstd),
];

pub struct Writer {
    file: Box<dyn WriteFile>,
    bytes: u64,
    framing: Framing,
    stripe_bytes: usize,
    /// The first is for the struct of all the table's columns.
    columns: Vec<ColumnWriter>,
    file_tallies: Vec<Tally>,
    stripes: Vec<StripeInformation>,
    statistics: Metadata,
    stripe_rows: usize,
    /// Of each group of the row index.
    group_rows: usize,
    /// The share of distinct strings from which they get no dictionary.
    most_distinct: f64,
    /// How many hours ahead of UTC the stripe's time zone is. See [`has_unwritable_time`].
    zone_hours: i64,
}

/// ORC cannot hold most of the last second before 1970 in UTC: stored a second late, it is no longer negative, so
/// readers leave it late. But a stripe names its own zone, and in another zone that is another second of the clock.
fn has_unwritable_time(values: &Column, data_type: &DataType, zone_hours: i64) -> bool {
    if *data_type != DataType::Timestamp {
        let parts = parts_of(values, data_type);
        return parts.iter().zip(child_types(data_type)).any(|(part, of)| has_unwritable_time(part, of, zone_hours));
    }
    let end = i128::from(zone_hours * 3600) * NANOS_PER_SECOND;
    values.wides().iter().flatten().any(|time| (end - NANOS_PER_SECOND + ORC_LATE_NANOS..end).contains(&time))
}

impl Writer {
    pub fn new(mut file: Box<dyn WriteFile>, format: &FileFormat, table_columns: &[Field]) -> Result<Self> {
        let framing = Framing { codec: choose(format, "orc.compress", &CODECS)?, chunk_bytes: CHUNK_BYTES };
        let mut columns = vec![];
        add_writers(&DataType::Struct(table_columns.into()), &mut columns);
        // Presto refuses a file without a row index, so one that asks for none gets a single group.
        let group_rows = match number(format, "orc.row.index.stride", GROUP_ROWS, 0..=usize::MAX)? {
            0 => STRIPE_ROWS,
            rows => rows.clamp(LEAST_GROUP_ROWS, STRIPE_ROWS),
        };
        add_bloom_filters(&mut columns, format, group_rows)?;
        let most_distinct = number(format, "orc.dictionary.key.threshold", MOST_DISTINCT, 0.0..=1.0)?;
        file.write(MAGIC.as_bytes())?;
        Ok(Self {
            file,
            bytes: MAGIC.len() as u64,
            framing,
            stripe_bytes: group_bytes(format, "orc.stripe.size", STRIPE_BYTES)?,
            file_tallies: vec![Tally::default(); columns.len()],
            columns,
            stripes: vec![],
            statistics: Metadata::default(),
            stripe_rows: 0,
            group_rows,
            most_distinct,
            zone_hours: 0,
        })
    }

    fn write_rows(&mut self, rows: &Column) -> Result<()> {
        let suits = |hours: &i64| !has_unwritable_time(rows, &self.columns[0].data_type, *hours);
        match [self.zone_hours].into_iter().chain(-12..=12).find(suits) {
            Some(hours) if hours == self.zone_hours => {}
            Some(hours) => {
                self.end_stripe()?;
                self.zone_hours = hours;
            }
            None if rows.len() > 1 => return (0..rows.len()).try_for_each(|row| self.write_rows(&rows.slice(row, 1))),
            None => return Err(Error::data("ORC cannot hold a row with the last second of every hour around 1970")),
        }
        let room = self.group_rows - self.stripe_rows % self.group_rows;
        if rows.len() > room {
            self.write_rows(&rows.slice(0, room))?;
            return self.write_rows(&rows.slice(room, rows.len() - room));
        }
        write_column(&mut self.columns, 0, rows, self.zone_hours * 3600);
        self.stripe_rows += rows.len();
        if rows.len() == room {
            self.columns.iter_mut().for_each(|column| column.end_group(self.most_distinct));
        }
        if self.memory() >= self.stripe_bytes || self.stripe_rows >= STRIPE_ROWS {
            self.end_stripe()?;
        }
        Ok(())
    }

    fn end_stripe(&mut self) -> Result<()> {
        if self.stripe_rows == 0 {
            return Ok(());
        } else if !self.stripe_rows.is_multiple_of(self.group_rows) {
            self.columns.iter_mut().for_each(|column| column.end_group(self.most_distinct));
        }
        // The names of these zones have the opposite sign.
        let zone = if self.zone_hours == 0 { "UTC".into() } else { format!("Etc/GMT{:+}", -self.zone_hours) };
        let mut footer = StripeFooter { writer_timezone: Some(zone), ..StripeFooter::default() };
        let (mut statistics, mut indexes, mut data) = (StripeStatistics::default(), vec![], vec![]);
        for (writer, file_tally) in self.columns.iter_mut().zip(&mut self.file_tallies) {
            let Finished { encoding, tally, indexes: own_indexes, data: own_data } = writer.end_stripe(self.framing)?;
            footer.columns.push(encoding);
            statistics.columns.push(tally.encode(&writer.data_type));
            file_tally.merge(&tally);
            indexes.push(own_indexes);
            data.push(own_data);
        }
        let (index_length, data_length) = (list_streams(&indexes, &mut footer), list_streams(&data, &mut footer));
        let mut packed_footer = vec![];
        let footer_length = self.framing.append_message(&footer, &mut packed_footer)?;
        self.stripes.push(StripeInformation {
            offset: Some(self.bytes),
            index_length: Some(index_length),
            data_length: Some(data_length),
            footer_length: Some(footer_length),
            number_of_rows: Some(std::mem::take(&mut self.stripe_rows) as u64),
        });
        self.statistics.stripes.push(statistics);
        self.bytes += index_length + data_length + footer_length;
        let parts = indexes.iter().chain(&data).map(|packed| packed.bytes.as_slice());
        write_parts(&mut *self.file, parts.chain([packed_footer.as_slice()]))
    }
}

/// `types` has something for each type in turn. Returns their length.
fn list_streams(types: &[Packed], footer: &mut StripeFooter) -> u64 {
    for (packed, number) in types.iter().zip(0..) {
        footer.streams.extend(packed.streams.iter().map(|&(kind, length)| StreamInformation {
            kind: Some(kind.into()),
            column: Some(number),
            length: Some(length),
        }));
    }
    types.iter().map(|packed| packed.bytes.len() as u64).sum()
}

/// A name that the table no longer has is passed over, as in Hive.
fn add_bloom_filters(columns: &mut [ColumnWriter], format: &FileFormat, group_rows: usize) -> Result<()> {
    let false_positives = number(format, "orc.bloom.filter.fpp", FALSE_POSITIVES, 1e-9..=0.999)?;
    for path in format.property(BLOOM_COLUMNS_PROPERTY).unwrap_or_default().split(',').map(str::trim) {
        let numbers = if path == "*" { Some(0..columns.len()) } else { types_at(columns, path) };
        for column in &mut columns[numbers.unwrap_or_default()] {
            if !column.data_type.is_nested() && column.data_type != DataType::Boolean {
                column.bloom = Some(BloomWriter::new(group_rows, false_positives));
            }
        }
    }
    Ok(())
}

impl FormatWriter for Writer {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        let mut chunks = batch.chunks(mr_core::BATCH_ROWS);
        chunks.try_for_each(|rows| self.write_rows(&column::structure(rows.into_columns(), None)))
    }

    fn memory(&self) -> usize {
        self.columns.iter().map(ColumnWriter::memory).sum()
    }

    fn end_group(&mut self) -> Result<()> {
        self.end_stripe()
    }

    fn finish(mut self: Box<Self>, durable: bool) -> Result<u64> {
        self.end_stripe()?;
        let tallies = self.file_tallies.iter().zip(&self.columns);
        let footer = Footer {
            header_length: Some(MAGIC.len() as u64),
            content_length: Some(self.bytes),
            number_of_rows: Some(self.stripes.iter().map(StripeInformation::number_of_rows).sum()),
            statistics: tallies.map(|(tally, writer)| tally.encode(&writer.data_type)).collect(),
            types: self.columns.iter().map(ColumnWriter::description).collect(),
            stripes: self.stripes,
            row_index_stride: Some(self.group_rows as u32),
            calendar: Some(CalendarKind::ProlepticGregorian.into()),
            ..Footer::default()
        };
        let mut tail = vec![];
        self.framing.append_tail(&self.statistics, &footer, &mut tail)?;
        self.file.write(&tail)?;
        self.file.finish(durable)?;
        Ok(self.bytes + tail.len() as u64)
    }
}
