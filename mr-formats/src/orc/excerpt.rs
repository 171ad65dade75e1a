//! One column of one stripe, handed to the library as a small ORC file of its own.
//!
//! That way only the streams that are needed are read, and the types can be restated around what the library refuses:
//!
//! - a string without a dictionary becomes a BINARY, so that it may hold any bytes;
//! - a map becomes a list of structs, which has the same streams, so that a key may be NULL;
//! - a timestamp loses its zone, as the library knows fewer than Java, and comes with its seconds beside it, so that
//!   what the library misreads can be put right.

use std::ops::Range;
use std::sync::Arc;

use arrow_array::RecordBatchReader;
use arrow_schema::{DataType as ArrowType, Field as ArrowField, Schema};
use bytes::Bytes;
use mr_core::{BATCH_ROWS, Error, Result};
use orc_rust::ArrowReaderBuilder;
use orc_rust::compression::Compression;
use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{ColumnEncoding, Footer, Metadata, Stream, StripeFooter, StripeInformation, Type};
use orc_rust::proto::{column_encoding, stream};
use prost::Message;

use super::frame::Framing;
use crate::columnar::{Input, corrupt};

/// Where the streams of a stripe are.
pub struct Stripe {
    footer: StripeFooter,
    rows: u64,
    /// For each type, its streams of values and their places in the file. Indexes are left out.
    streams: Vec<Vec<(stream::Kind, Range<u64>)>>,
}

impl Stripe {
    pub fn new(footer: StripeFooter, about: &StripeInformation) -> Self {
        use stream::Kind::*;
        let mut streams = vec![vec![]; footer.columns.len()];
        let mut offset = about.offset();
        for each in &footer.streams {
            let place = offset..offset.saturating_add(each.length());
            offset = place.end;
            if let Ok(kind @ (Present | Data | Length | DictionaryData | Secondary)) = each.kind.unwrap_or(0).try_into()
                && let Some(own) = streams.get_mut(each.column() as usize)
            {
                own.push((kind, place));
            }
        }
        Self { footer, rows: about.number_of_rows(), streams }
    }

    pub fn writer_zone(&self) -> Option<&str> {
        self.footer.writer_timezone.as_deref().filter(|id| !id.is_empty())
    }
}

/// The precision and scale. Hive 0.11's decimals had neither, and get ORC's defaults.
pub fn decimal_type(decimal: &Type) -> (u32, u32) {
    if decimal.precision() == 0 { (38, 10) } else { (decimal.precision(), decimal.scale()) }
}

/// The library's handle on a codec, which it gives out only for a file.
pub fn compression(framing: Framing) -> Result<Option<Compression>> {
    let mut file = vec![];
    let footer = Footer { types: vec![struct_of(vec![])], ..Footer::default() };
    framing.append_tail(&Metadata::default(), &footer, &mut file)?;
    Ok(ArrowReaderBuilder::try_new(Bytes::from(file)).map_err(corrupt)?.file_metadata().compression())
}

/// Decodes the type numbered `column`.
pub fn decoder(
    input: &Input,
    framing: Framing,
    types: &[Type],
    stripe: &Stripe,
    column: u32,
) -> Result<Box<dyn RecordBatchReader>> {
    let mut excerpt =
        Excerpt { input, source_types: types, stripe, file: vec![], types: vec![], footer: Default::default() };
    excerpt.add(struct_of(vec![1]), ColumnEncoding::default());
    let (_, arrow_type) = excerpt.copy(column as usize)?;
    let Excerpt { mut file, types, footer, .. } = excerpt;
    let about = StripeInformation {
        data_length: Some(file.len() as u64),
        footer_length: Some(framing.append(&footer.encode_to_vec(), &mut file)?),
        number_of_rows: Some(stripe.rows),
        ..StripeInformation::default()
    };
    framing.append_tail(
        &Metadata::default(),
        &Footer { stripes: vec![about], types, ..Footer::default() },
        &mut file,
    )?;
    let builder = ArrowReaderBuilder::try_new(Bytes::from(file)).map_err(corrupt)?;
    let schema = Schema::new(vec![ArrowField::new("", arrow_type, true)]);
    Ok(Box::new(builder.with_schema(Arc::new(schema)).with_batch_size(BATCH_ROWS).build()))
}

fn struct_of(subtypes: Vec<u32>) -> Type {
    Type {
        kind: Some(Kind::Struct.into()),
        field_names: vec![String::new(); subtypes.len()],
        subtypes,
        ..Type::default()
    }
}

struct Excerpt<'a> {
    input: &'a Input,
    source_types: &'a [Type],
    stripe: &'a Stripe,
    file: Vec<u8>,
    types: Vec<Type>,
    footer: StripeFooter,
}

impl Excerpt<'_> {
    fn add(&mut self, new: Type, encoding: ColumnEncoding) -> usize {
        self.types.push(new);
        self.footer.columns.push(encoding);
        self.types.len() - 1
    }

    fn copy_streams(&mut self, source: usize, number: usize, is_wanted: impl Fn(stream::Kind) -> bool) -> Result<()> {
        for (kind, place) in self.stripe.streams[source].iter().filter(|(kind, _)| is_wanted(*kind)) {
            let length = place.end - place.start;
            self.input.append(place.start, length, &mut self.file)?;
            let (kind, column) = (Some((*kind).into()), Some(number as u32));
            self.footer.streams.push(Stream { kind, column, length: Some(length) });
        }
        Ok(())
    }

    fn copy_timestamp(&mut self, source: usize) -> Result<(u32, ArrowType)> {
        let first = self.types.len() as u32;
        let encoding = &self.stripe.footer.columns[source];
        let pair = self.add(struct_of(vec![first + 1, first + 2]), ColumnEncoding::default());
        let [seconds, time] = [Kind::Long, Kind::Timestamp]
            .map(|kind| self.add(Type { kind: Some(kind.into()), ..Type::default() }, encoding.clone()));
        self.copy_streams(source, pair, |kind| kind == stream::Kind::Present)?;
        self.copy_streams(source, seconds, |kind| kind == stream::Kind::Data)?;
        self.copy_streams(source, time, |kind| kind != stream::Kind::Present)?;
        // A decimal is the library's way to ask for nanoseconds in 128 bits.
        let fields = [ArrowType::Int64, ArrowType::Decimal128(38, 9)].map(|part| ArrowField::new("", part, true));
        Ok((first, ArrowType::Struct(fields.into_iter().collect())))
    }

    /// Copies a type with its streams and children. Returns its new number, and what to decode it to.
    fn copy(&mut self, source: usize) -> Result<(u32, ArrowType)> {
        let (original, encoding) = (&self.source_types[source], &self.stripe.footer.columns[source]);
        if matches!(original.kind(), Kind::Timestamp | Kind::TimestampInstant) {
            return self.copy_timestamp(source);
        }
        let number = self.add(original.clone(), encoding.clone());
        self.copy_streams(source, number, |_| true)?;
        let (mut subtypes, mut fields) = (vec![], vec![]);
        for &child in &original.subtypes {
            let (subtype, arrow_type) = self.copy(child as usize)?;
            subtypes.push(subtype);
            fields.push(ArrowField::new("", arrow_type, true));
        }
        let is_direct = matches!(encoding.kind(), column_encoding::Kind::Direct | column_encoding::Kind::DirectV2);
        let arrow_type = match original.kind() {
            Kind::Boolean => ArrowType::Boolean,
            Kind::Byte => ArrowType::Int8,
            Kind::Float => ArrowType::Float32,
            Kind::Double => ArrowType::Float64,
            Kind::Short => ArrowType::Int16,
            Kind::Int => ArrowType::Int32,
            Kind::Long => ArrowType::Int64,
            Kind::Date => ArrowType::Date32,
            Kind::String | Kind::Varchar | Kind::Char | Kind::Binary => {
                self.types[number].set_kind(if is_direct { Kind::Binary } else { Kind::String });
                if is_direct { ArrowType::Binary } else { ArrowType::Utf8 }
            }
            Kind::Decimal => {
                let (_, scale) = decimal_type(original);
                (self.types[number].precision, self.types[number].scale) = (Some(38), Some(scale));
                ArrowType::Decimal128(38, scale as i8)
            }
            Kind::List => ArrowType::List(fields.remove(0).into()),
            Kind::Map => {
                self.types[number].set_kind(Kind::List);
                subtypes = vec![self.add(struct_of(subtypes), ColumnEncoding::default()) as u32];
                ArrowType::new_list(ArrowType::Struct(fields.into()), true)
            }
            Kind::Struct => ArrowType::Struct(fields.into()),
            other => return Err(Error::internal(format_args!("an ORC {other:?} was to be decoded"))),
        };
        self.types[number].subtypes = subtypes;
        Ok((number as u32, arrow_type))
    }
}
