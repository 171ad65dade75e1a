//! Writing an ORC file, one stripe at a time. It has statistics for each stripe, but no dictionaries.
//!
//! Presto refuses a file without a row index, so each stripe has one, with all its rows as a single group.

use mr_core::scan::FileFormat;
use mr_core::text::NANOS_PER_SECOND;
use mr_core::{BATCH_ROWS, Batch, Column, ColumnExt, DataType, Error, Field, Result, column};
use mr_storage::WriteFile;
use orc_rust::proto::{CalendarKind, CompressionKind, Footer, Metadata, RowIndex, RowIndexEntry, Stream, stream};
use orc_rust::proto::{StripeFooter, StripeInformation, StripeStatistics};
use prost::Message;

use super::MAGIC;
use super::columns::{ColumnWriter, add_writers, parts_of, write_column};
use super::frame::{CHUNK_BYTES, Framing};
use super::statistics::Tally;
use crate::FormatWriter;
use crate::columnar::{ORC_LATE_NANOS, choose, group_bytes};

/// A stripe is held in memory, not yet compressed, until it ends. One task reads it.
const STRIPE_BYTES: usize = 32 << 20;

/// Runs can hold any number of rows in a few bytes, and such a stripe should still be shared among tasks.
const STRIPE_ROWS: u64 = 1 << 21;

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
    stripe_rows: u64,
    /// How many hours ahead of UTC the stripe's time zone is. See [`has_unwritable_time`].
    zone_hours: i64,
}

/// ORC cannot hold most of the last second before 1970 in UTC: stored a second late, it is no longer negative, so
/// readers leave it late. But a stripe names its own zone, and in another zone that is another second of the clock.
fn has_unwritable_time(values: &Column, data_type: &DataType, zone_hours: i64) -> bool {
    if *data_type != DataType::Timestamp {
        let types = match data_type {
            DataType::Array(item) => vec![item.as_ref()],
            DataType::Map(key, value) => vec![key.as_ref(), value],
            DataType::Struct(fields) => fields.iter().map(|field| &field.data_type).collect(),
            _ => return false,
        };
        return parts_of(values, data_type)
            .iter()
            .zip(types)
            .any(|(part, of)| has_unwritable_time(part, of, zone_hours));
    }
    let end = i128::from(zone_hours * 3600) * NANOS_PER_SECOND;
    values.wides().iter().flatten().any(|time| (end - NANOS_PER_SECOND + ORC_LATE_NANOS..end).contains(&time))
}

impl Writer {
    pub fn new(mut file: Box<dyn WriteFile>, format: &FileFormat, table_columns: &[Field]) -> Result<Self> {
        let framing =
            Framing { codec: choose(format, "orc.compress", &CODECS)?, chunk_bytes: CHUNK_BYTES, compresses: true };
        let mut columns = vec![];
        add_writers(&DataType::Struct(table_columns.into()), &mut columns);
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
        if self.stripe_rows + rows.len() as u64 > STRIPE_ROWS {
            self.end_stripe()?;
        }
        write_column(&mut self.columns, 0, rows, self.zone_hours * 3600);
        self.stripe_rows += rows.len() as u64;
        if self.memory() >= self.stripe_bytes {
            self.end_stripe()?;
        }
        Ok(())
    }

    fn end_stripe(&mut self) -> Result<()> {
        if self.stripe_rows == 0 {
            return Ok(());
        }
        // The names of these zones have the opposite sign.
        let zone = if self.zone_hours == 0 { "UTC".into() } else { format!("Etc/GMT{:+}", -self.zone_hours) };
        let mut footer = StripeFooter { writer_timezone: Some(zone), ..StripeFooter::default() };
        let (mut statistics, mut indexes, mut data) = (StripeStatistics::default(), vec![], vec![]);
        // A byte is found by its offset, or by those of its chunk and within that.
        let byte_positions = if self.framing.codec == CompressionKind::None { 1 } else { 2 };
        for (number, (writer, file_tally)) in self.columns.iter_mut().zip(&mut self.file_tallies).enumerate() {
            let (streams, summary) = (writer.take_streams(), writer.tally.to_message(&writer.data_type));
            let positions = streams.iter().map(|(kind, _)| byte_positions + writer.positions_within_run(*kind)).sum();
            let entry = RowIndexEntry { positions: vec![0; positions], statistics: Some(summary.clone()) };
            indexes.push((number, stream::Kind::RowIndex, RowIndex { entry: vec![entry] }.encode_to_vec()));
            data.extend(streams.into_iter().map(|(kind, bytes)| (number, kind, bytes)));
            footer.columns.push(writer.encoding());
            statistics.col_stats.push(summary);
            file_tally.merge(std::mem::take(&mut writer.tally));
        }
        let mut packed = vec![];
        let mut append = |streams: Vec<(usize, stream::Kind, Vec<u8>)>| -> Result<u64> {
            let start = packed.len();
            for (number, kind, bytes) in streams {
                let length = Some(self.framing.append(&bytes, &mut packed)?);
                footer.streams.push(Stream { kind: Some(kind.into()), column: Some(number as u32), length });
            }
            Ok((packed.len() - start) as u64)
        };
        self.stripes.push(StripeInformation {
            offset: Some(self.bytes),
            index_length: Some(append(indexes)?),
            data_length: Some(append(data)?),
            footer_length: Some(self.framing.append(&footer.encode_to_vec(), &mut packed)?),
            number_of_rows: Some(std::mem::take(&mut self.stripe_rows)),
            ..StripeInformation::default()
        });
        self.statistics.stripe_stats.push(statistics);
        self.bytes += packed.len() as u64;
        self.file.write(&packed)
    }
}

impl FormatWriter for Writer {
    fn write(&mut self, batch: &Batch) -> Result<()> {
        batch.chunks(BATCH_ROWS).try_for_each(|rows| self.write_rows(&column::structure(rows.into_columns(), None)))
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
            statistics: tallies.map(|(tally, writer)| tally.to_message(&writer.data_type)).collect(),
            types: self.columns.iter().map(ColumnWriter::description).collect(),
            stripes: self.stripes,
            row_index_stride: Some(STRIPE_ROWS as u32),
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
