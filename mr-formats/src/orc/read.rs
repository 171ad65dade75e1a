//! The footers of an ORC file and of its stripes.

use std::ops::Range;
use std::rc::Rc;

use mr_core::scan::ColumnBounds;
use mr_core::settings::ORC_BY_POSITION;
use mr_core::{DataType, Error, Result, Settings, Value};
use mr_java::Zone;
use mr_java::calendar::GREGORIAN_START;
use prost::Message;

use super::decode::StripeColumn;
use super::frame::{CHUNK_BYTES, Framing};
use super::origin::{Origin, has_right_bloom_filters};
use super::proto::{BloomFilterIndex, CompressionKind, Footer, Metadata, PostScript, StreamKind, StripeInformation};
use super::proto::{Type, TypeKind as Kind};
use super::stripe::{Stripe, read_message};
use super::{MAGIC, bloom, bounds, time};
use crate::columnar::{
    Calendar, ColumnarFile, Decoder, Encoding, Group, Input, MAX_NESTING, Picker, Rules, Section, Stored, Timekeeping,
};
use crate::columnar::{corrupt, is_set, is_true, option, zone_named};
use crate::source::Split;

const BY_POSITION_PROPERTY: &str = "orc.force.positional.evolution";
const LEVELS_PROPERTY: &str = "orc.force.positional.evolution.level";

/// Spark stores a timestamp without a zone as a BIGINT of microseconds, with this attribute.
const SPARK_TIMESTAMP: (&str, &str) = ("spark.sql.catalyst.type", "timestamp_ntz");

/// The columns that a transactional table wraps around its own.
const ACID_COLUMNS: [&str; 6] = ["operation", "originalTransaction", "bucket", "rowId", "currentTransaction", "row"];

const SHORT_INDEX_BYTES: u64 = 128 << 10;

struct OrcFile {
    input: Input,
    framing: Framing,
    origin: Origin,
    calendar: Calendar,
    footer: Footer,
    statistics: Metadata,
    columns: Vec<(String, Stored)>,
    positional_levels: usize,
    has_times: bool,
    local_zone: Zone,
    /// The last two that were asked for, by their numbers: the one being read, and the one being fetched.
    stripes: Vec<(usize, Rc<Stripe>)>,
}

pub fn read_footer(input: Input, split: &Split, settings: &Settings, local: &Zone) -> Result<Box<dyn ColumnarFile>> {
    let with_tail = input.with_tail()?;
    let (postscript, postscript_bytes) = read_postscript(&input, &with_tail.tail())?;
    let framing = framing(&postscript)?;
    let before = |end: u64, length| end.checked_sub(length).ok_or_else(|| corrupt("its start is missing"));
    let footer_end = input.bytes() - postscript_bytes;
    let footer_start = before(footer_end, postscript.footer_length())?;
    let footer: Footer = read_message(&with_tail, framing, footer_start..footer_end)?;
    let statistics = before(footer_start, postscript.metadata_length())?..footer_start;
    // A file can be read without its statistics.
    let statistics = read_message(&with_tail, framing, statistics).unwrap_or_default();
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
        origin,
        calendar: time::calendar(&footer, origin, named_calendar),
        has_times: footer.types.iter().any(|each| each.kind() == Kind::Timestamp),
        footer,
        statistics,
        columns,
        positional_levels: if by_position { levels } else { 0 },
        local_zone: local.clone(),
        stripes: vec![],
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
    Ok(Framing { codec, chunk_bytes })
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
        (Kind::Decimal, _) => match this.decimal() {
            (precision @ ..=38, scale @ ..=38) => {
                plain(DataType::Decimal { precision: precision as u8, scale: scale as u8 })
            }
            (precision, scale) => Stored::Unsupported(format!("decimal({precision},{scale})")),
        },
    })
}

impl OrcFile {
    fn stripe(&mut self, group: usize) -> Result<Rc<Stripe>> {
        if let Some((_, stripe)) = self.stripes.iter().find(|(number, _)| *number == group) {
            return Ok(stripe.clone());
        }
        let (about, types) = (&self.footer.stripes[group], self.footer.types.len());
        let stripe = Rc::new(Stripe::read(&self.input, self.framing, about, types, self.stride())?);
        self.stripes.insert(0, (group, stripe.clone()));
        self.stripes.truncate(2);
        Ok(stripe)
    }

    /// The rows in a group of the row index, or 0 if that is not to be used.
    fn stride(&self) -> usize {
        if self.origin == Origin::Other { 0 } else { self.footer.row_index_stride() as usize }
    }

    /// Among the file's types.
    fn number(&self, column: usize) -> u32 {
        self.footer.types[0].subtypes[column]
    }

    fn bounds_in(&self, message: &[u8], column: usize, rows: usize) -> Option<ColumnBounds> {
        let Stored::Primitive(_, data_type) = &self.columns[column].1 else { return None };
        bounds::bounds(message, data_type, rows as u64, self.origin, self.calendar)
    }

    /// Whether the writer would have hashed `value` as skep does, into a stream of that kind.
    fn is_hashed_alike(&self, value: &Value, column: usize, kind: StreamKind) -> bool {
        let Stored::Primitive(_, data_type) = &self.columns[column].1 else { return false };
        match (data_type, value) {
            (DataType::Date, Value::Int(day)) => self.calendar == Calendar::Proleptic || *day >= GREGORIAN_START,
            // C++ has hashed these from the wrong place.
            (DataType::TinyInt, _) => matches!(self.origin, Origin::Java { .. }),
            // The older kind has text in the writer's own character set.
            (DataType::String | DataType::Varchar(_), Value::Bytes(text)) => {
                kind == StreamKind::BloomFilterUtf8 || text.is_ascii()
            }
            _ => data_type.is_integer(),
        }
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
        let group = |stripe: &StripeInformation| {
            let (offset, rows) = (stripe.offset(), stripe.number_of_rows() as usize);
            let can_seek = (1..rows / 2).contains(&self.stride());
            Group { offset, rows, shared_bytes: if can_seek { stripe.data_length() } else { 0 } }
        };
        self.footer.stripes.iter().map(group).collect()
    }

    fn bounds(&self, group: usize, column: usize) -> Option<ColumnBounds> {
        let stripes = Some(&self.statistics.stripes).filter(|stripes| stripes.len() == self.footer.stripes.len())?;
        let message = stripes[group].columns.get(self.number(column) as usize)?;
        self.bounds_in(message, column, self.footer.stripes[group].number_of_rows() as usize)
    }

    fn sections(&mut self, group: usize, column: usize) -> Result<Vec<Section>> {
        let stripe = self.stripe(group)?;
        let entries = stripe.row_index(self.number(column))?.iter().zip(stripe.groups());
        let section = |message: Option<&[u8]>, rows: Range<usize>| Section {
            end: rows.end,
            bounds: message.and_then(|message| self.bounds_in(message, column, rows.len())),
        };
        Ok(entries.map(|(entry, rows)| section(entry.statistics.as_deref(), rows)).collect())
    }

    fn rows_without(&mut self, group: usize, column: usize, values: &[Value]) -> Result<Vec<Range<usize>>> {
        let (stripe, number) = (self.stripe(group)?, self.number(column));
        let mut kinds = [StreamKind::BloomFilterUtf8, StreamKind::BloomFilter].into_iter();
        let Some(kind) = kinds.find(|&kind| stripe.has_stream(number, kind)) else { return Ok(vec![]) };
        let is_usable = has_right_bloom_filters(self.origin, &self.footer)
            && stripe.encoding(number).bloom_encoding() <= bloom::ENCODING
            && values.iter().all(|value| self.is_hashed_alike(value, column, kind));
        let Some(hashes) = values.iter().map(bloom::hash_value).collect::<Option<Vec<_>>>().filter(|_| is_usable)
        else {
            return Ok(vec![]);
        };
        let BloomFilterIndex { filters } = stripe.message(number, kind)?;
        if filters.len() != stripe.groups().len() {
            return Ok(vec![]);
        }
        let groups = stripe.groups().zip(filters);
        let without = groups.filter(|(_, filter)| !hashes.iter().any(|&hash| bloom::may_hold(filter, hash)));
        Ok(without.map(|(rows, _)| rows).collect())
    }

    /// It takes a read of the stripe's footer.
    fn groups_ahead(&self) -> usize {
        1
    }

    fn metadata_ranges(&self, group: usize) -> Vec<Range<u64>> {
        let about = &self.footer.stripes[group];
        let data = about.offset().saturating_add(about.index_length());
        let footer = data.saturating_add(about.data_length());
        // A long index has Bloom filters, which few queries use.
        let index = (about.index_length() <= SHORT_INDEX_BYTES).then_some(about.offset()..data);
        index.into_iter().chain(std::iter::once(footer..footer.saturating_add(about.footer_length()))).collect()
    }

    fn byte_ranges(&mut self, group: usize, column: usize) -> Result<Vec<Range<u64>>> {
        let stripe = self.stripe(group)?;
        let end = self.footer.types[0].subtypes.get(column + 1).copied().unwrap_or(self.footer.types.len() as u32);
        Ok((self.number(column)..end).flat_map(|number| stripe.data_places(number)).collect())
    }

    fn timekeeping(&mut self, group: usize) -> Result<Timekeeping> {
        let writer_zone = match self.stripe(group)?.writer_zone() {
            Some(id) if self.has_times => zone_named(id)?,
            _ => self.local_zone.clone(),
        };
        Ok(time::timekeeping(self.calendar, self.origin, writer_zone, &self.local_zone))
    }

    fn decoder(&mut self, group: usize, column: usize, first_row: usize) -> Result<Decoder> {
        let column = StripeColumn::new(self.stripe(group)?, &self.footer.types, self.number(column))?;
        Ok(Decoder { arrays: Box::new(column.into_batches(first_row)), next_row: first_row, can_seek: false })
    }

    fn picker(&mut self, group: usize, column: usize) -> Result<Option<Box<dyn Picker>>> {
        Ok(Some(StripeColumn::new(self.stripe(group)?, &self.footer.types, self.number(column))?.into_picker()))
    }
}
