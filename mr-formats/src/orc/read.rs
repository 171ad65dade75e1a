//! The footers of an ORC file and of its stripes.

use std::io::Read;

use mr_core::scan::ColumnBounds;
use mr_core::settings::ORC_BY_POSITION;
use mr_core::{DataType, Error, Result, Settings};
use mr_java::Zone;
use orc_rust::compression::{Compression, Decompressor};
use orc_rust::proto::r#type::Kind;
use orc_rust::proto::{CompressionKind, Footer, Metadata, PostScript, StripeFooter, StripeInformation, Type};
use prost::Message;

use super::excerpt::{self, Stripe, decimal_type};
use super::frame::{CHUNK_BYTES, Framing};
use super::origin::Origin;
use super::{MAGIC, bounds, time};
use crate::columnar::{
    Calendar, ColumnarFile, Decoder, Encoding, Group, Input, MAX_NESTING, Rules, Stored, Timekeeping,
};
use crate::columnar::{corrupt, is_set, is_true, option, zone_named};
use crate::source::Split;

const BY_POSITION_PROPERTY: &str = "orc.force.positional.evolution";
const LEVELS_PROPERTY: &str = "orc.force.positional.evolution.level";

/// Spark stores a timestamp without a zone as a BIGINT of microseconds, with this attribute.
const SPARK_TIMESTAMP: (&str, &str) = ("spark.sql.catalyst.type", "timestamp_ntz");

/// The columns that a transactional table wraps around its own.
const ACID_COLUMNS: [&str; 6] = ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"];

struct OrcFile {
    input: Input,
    framing: Framing,
    compression: Option<Compression>,
    origin: Origin,
    calendar: Calendar,
    footer: Footer,
    statistics: Metadata,
    columns: Vec<(String, Stored)>,
    positional_levels: usize,
    has_times: bool,
    local_zone: Zone,
    /// The stripe that was decoded last, by its number.
    stripe: Option<(usize, Stripe)>,
}

pub fn read_footer(input: Input, split: &Split, settings: &Settings, local: &Zone) -> Result<Box<dyn ColumnarFile>> {
    let tail = input.tail()?;
    let (postscript, postscript_bytes) = read_postscript(&input, &tail)?;
    let framing = framing(&postscript)?;
    let compression = excerpt::compression(framing)?;
    let mut end = input.bytes() - postscript_bytes;
    let mut read_back = |length: u64| {
        end = end.checked_sub(length).ok_or_else(|| corrupt("its start is missing"))?;
        match end.checked_sub(input.bytes() - tail.len() as u64) {
            Some(start) => Ok(tail[start as usize..][..length as usize].to_vec()),
            None => input.read(end, length),
        }
    };
    let footer: Footer = unpack(read_back(postscript.footer_length())?, compression)?;
    // A file can be read without its statistics, and some writers put bytes where those should have text.
    let statistics = unpack(read_back(postscript.metadata_length())?, compression).unwrap_or_default();
    let rows = footer.stripes.iter().try_fold(0u64, |rows, stripe| rows.checked_add(stripe.number_of_rows()));
    if rows.is_none() || footer.number_of_rows.is_some_and(|total| rows != Some(total)) {
        return Err(corrupt("its stripes do not add up to its rows"));
    } else if footer.encryption.is_some() {
        return Err(Error::data("skep does not read encrypted files"));
    }
    let columns = match stored_type(&footer.types, &mut 0, 0)? {
        Stored::Struct(columns) => columns,
        _ if footer.types[0].kind() == Kind::Struct => vec![],
        _ => return Err(Error::data("it holds single values, not rows")),
    };
    let names = || columns.iter().map(|(name, _)| name.as_str());
    if names().eq(ACID_COLUMNS) && !split.scan.stored_columns.iter().any(|column| column.name == "row") {
        return Err(Error::data("it belongs to a transactional table, which skep does not read")
            .with_help("copy the table in Hive to one that is not transactional"));
    }
    // Hive 1 did not write the columns' names.
    let is_numbered = |name: &str| name.strip_prefix("_col").is_some_and(|number| number.parse::<u32>().is_ok());
    let by_position =
        names().all(is_numbered) || is_set(&split.scan.format, BY_POSITION_PROPERTY) || settings.get(&ORC_BY_POSITION);
    let option = |name| option(&split.scan.format, settings, name);
    let levels = option(LEVELS_PROPERTY).unwrap_or("1");
    let levels = levels
        .trim()
        .parse()
        .map_err(|_| Error::invalid(format!("{LEVELS_PROPERTY} must be a number, not `{levels}`")))?;
    let origin = Origin::of(&footer, &postscript);
    let named_calendar = option(time::DEFAULT_CALENDAR_PROPERTY).map(is_true).map(Calendar::proleptic_if);
    Ok(Box::new(OrcFile {
        input,
        framing,
        compression,
        origin,
        calendar: time::calendar(&footer, origin, named_calendar),
        has_times: footer.types.iter().any(|each| each.kind() == Kind::Timestamp),
        footer,
        statistics,
        columns,
        positional_levels: if by_position { levels } else { 0 },
        local_zone: local.clone(),
        stripe: None,
    }))
}

/// The postscript, and its length with the byte that gives it.
fn read_postscript(input: &Input, tail: &[u8]) -> Result<(PostScript, u64)> {
    let found = tail.split_last().and_then(|(&length, before)| {
        let postscript = PostScript::decode(&before[before.len().checked_sub(length.into())?..]).ok()?;
        postscript.footer_length.and(Some((postscript, u64::from(length) + 1)))
    });
    // Hive 0.11 had the magic word only at the start.
    let starts_right = || input.read(0, 3).is_ok_and(|head| head == MAGIC.as_bytes());
    found
        .filter(|(postscript, _)| postscript.magic.as_deref().map_or_else(starts_right, |magic| magic == MAGIC))
        .ok_or_else(|| input.wrong_ending(MAGIC.as_bytes()))
}

fn framing(postscript: &PostScript) -> Result<Framing> {
    if let [major @ 1..=u32::MAX, ..] = postscript.version[..] {
        return Err(Error::data(format!("skep does not read version {major} of the format")));
    }
    let number = postscript.compression.unwrap_or_default();
    let codec = CompressionKind::try_from(number)
        .map_err(|_| Error::data(format!("skep does not have the codec numbered {number}")))?;
    // A chunk's header has 23 bits for its length.
    let chunk_bytes =
        postscript.compression_block_size.map_or(CHUNK_BYTES, |bytes| bytes.clamp(1, (1 << 23) - 1) as usize);
    Ok(Framing { codec, chunk_bytes, compresses: false })
}

fn unpack<M: Message + Default>(packed: Vec<u8>, compression: Option<Compression>) -> Result<M> {
    let mut bytes = vec![];
    Decompressor::new(packed.into(), compression, vec![]).read_to_end(&mut bytes).map_err(corrupt)?;
    M::decode(&bytes[..]).map_err(corrupt)
}

/// The type numbered `next`, which moves on past it. Insisting on pre-order rules out cycles.
fn stored_type(types: &[Type], next: &mut u32, depth: usize) -> Result<Stored> {
    let this =
        types.get(*next as usize).filter(|_| depth <= MAX_NESTING).ok_or_else(|| corrupt("a type is missing"))?;
    *next += 1;
    let child = |&number: &u32| match number == *next {
        true => stored_type(types, next, depth + 1),
        false => Err(corrupt("its types are out of order")),
    };
    let mut children = this.subtypes.iter().map(child).collect::<Result<Vec<_>>>()?;
    if let Some(at) = children.iter().position(|child| matches!(child, Stored::Unsupported(_))).filter(|_| depth > 0) {
        return Ok(children.swap_remove(at));
    }
    let Ok(kind) = Kind::try_from(this.kind.unwrap_or_default()) else {
        return Ok(Stored::Unsupported(format!("numbered {}", this.kind.unwrap_or_default())));
    };
    let plain = |data_type| Stored::Primitive(Encoding::Plain, data_type);
    Ok(match (kind, children.len()) {
        (Kind::Struct, 0) => Stored::Unsupported("struct<>".into()),
        (Kind::Struct, count) if count == this.field_names.len() => {
            Stored::Struct(this.field_names.iter().cloned().zip(children).collect())
        }
        (Kind::List, 1) => Stored::List(children.remove(0).into()),
        (Kind::Map, 2) => {
            Stored::List(Stored::Struct(["key".into(), "value".into()].into_iter().zip(children).collect()).into())
        }
        (Kind::Union, _) => Stored::Unsupported("uniontype".into()),
        (Kind::Struct | Kind::List | Kind::Map, _) | (_, 1..) => return Err(corrupt("a type has the wrong parts")),
        (Kind::Boolean, _) => plain(DataType::Boolean),
        (Kind::Byte, _) => plain(DataType::TinyInt),
        (Kind::Short, _) => plain(DataType::SmallInt),
        (Kind::Int, _) => plain(DataType::Int),
        (Kind::Long, _) if this.attributes.iter().any(|pair| (pair.key(), pair.value()) == SPARK_TIMESTAMP) => {
            Stored::Primitive(Encoding::Ticks { nanos: 1_000, is_instant: false }, DataType::Timestamp)
        }
        (Kind::Long, _) => plain(DataType::BigInt),
        (Kind::Float, _) => plain(DataType::Float),
        (Kind::Double, _) => plain(DataType::Double),
        (Kind::String, _) => plain(DataType::String),
        (Kind::Varchar, _) => plain(DataType::Varchar(this.maximum_length())),
        (Kind::Char, _) => plain(DataType::Char(this.maximum_length())),
        (Kind::Binary, _) => plain(DataType::Binary),
        (Kind::Date, _) => Stored::Primitive(Encoding::Days, DataType::Date),
        (Kind::Timestamp, _) => Stored::Primitive(Encoding::OrcTime { is_instant: false }, DataType::Timestamp),
        (Kind::TimestampInstant, _) => Stored::Primitive(Encoding::OrcTime { is_instant: true }, DataType::Timestamp),
        (Kind::Decimal, _) => match decimal_type(this) {
            (precision @ ..=38, scale @ ..=38) => {
                plain(DataType::Decimal { precision: precision as u8, scale: scale as u8 })
            }
            (precision, scale) => Stored::Unsupported(format!("decimal({precision},{scale})")),
        },
    })
}

impl OrcFile {
    fn take_stripe(&mut self, group: usize) -> Result<Stripe> {
        match self.stripe.take() {
            Some((number, stripe)) if number == group => Ok(stripe),
            _ => self.read_stripe(&self.footer.stripes[group]),
        }
    }

    fn read_stripe(&self, about: &StripeInformation) -> Result<Stripe> {
        let start = about.offset().saturating_add(about.index_length()).saturating_add(about.data_length());
        let footer: StripeFooter = unpack(self.input.read(start, about.footer_length())?, self.compression)?;
        if footer.columns.len() < self.footer.types.len() {
            return Err(corrupt("a stripe lacks columns"));
        }
        Ok(Stripe::new(footer, about))
    }
}

impl ColumnarFile for OrcFile {
    fn rules(&self) -> Rules {
        Rules { positional_levels: self.positional_levels, by_position_property: BY_POSITION_PROPERTY, is_orc: true }
    }

    fn columns(&self) -> &[(String, Stored)] {
        &self.columns
    }

    fn groups(&self) -> Vec<Group> {
        let group =
            |stripe: &StripeInformation| Group { offset: stripe.offset(), rows: stripe.number_of_rows() as usize };
        self.footer.stripes.iter().map(group).collect()
    }

    fn bounds(&self, group: usize, column: usize) -> Option<ColumnBounds> {
        let Stored::Primitive(_, data_type) = &self.columns[column].1 else { return None };
        let stripes =
            Some(&self.statistics.stripe_stats).filter(|stripes| stripes.len() == self.footer.stripes.len())?;
        let found = stripes[group].col_stats.get(self.footer.types[0].subtypes[column] as usize)?;
        bounds::bounds(found, data_type, self.footer.stripes[group].number_of_rows(), self.origin, self.calendar)
    }

    fn timekeeping(&mut self, group: usize) -> Result<Timekeeping> {
        let stripe = self.take_stripe(group)?;
        let writer_zone = match self.stripe.insert((group, stripe)).1.writer_zone() {
            Some(id) if self.has_times => zone_named(id)?,
            _ => self.local_zone.clone(),
        };
        Ok(time::timekeeping(self.calendar, self.origin, writer_zone, &self.local_zone))
    }

    fn decoder(&mut self, group: usize, column: usize, _first_row: usize) -> Result<Decoder> {
        let stripe = self.take_stripe(group)?;
        let (_, stripe) = self.stripe.insert((group, stripe));
        let types = &self.footer.types;
        let batches = excerpt::decoder(&self.input, self.framing, types, stripe, types[0].subtypes[column])?;
        Ok(Decoder { batches, next_row: 0, can_seek: false })
    }
}
