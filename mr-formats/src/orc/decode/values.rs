//! One type of the file's tree in one stripe: which of its rows are NULL, and the values of the others.

use arrow_array::Array;
use arrow_buffer::{Buffer, OffsetBuffer};
use mr_core::column::{self, NO_ROW};
use mr_core::vector::widest;
use mr_core::{Column, ColumnExt, Error, Result};

use super::bytes::{Bits, ByteRuns};
use super::integers::Integers;
use super::stream::Stream;
use super::{Seek, decimals, strings};
use crate::columnar::{Places, Presence, corrupt, orc_time};
use crate::orc::proto::{EncodingKind, StreamKind, Type, TypeKind};
use crate::orc::runs::Sign;
use crate::orc::stripe::Stripe;

pub struct TypeReader {
    pub number: u32,
    present: Option<Bits>,
    values: Values,
    pub children: Vec<TypeReader>,
}

enum Values {
    Booleans(Bits),
    Bytes(ByteRuns),
    /// Cut to so many bits, as in Java.
    Integers(Integers, u32),
    Floats(Stream),
    Doubles(Stream),
    Decimals {
        unscaled: Stream,
        scales: Integers,
        scale: i64,
        may_narrow: bool,
    },
    Timestamps {
        seconds: Integers,
        nanos: Integers,
    },
    Strings {
        bytes: Stream,
        lengths: Integers,
    },
    /// They are read as their codes once the dictionary has been taken out.
    Coded {
        codes: Integers,
        dictionary: Option<Column>,
        entries: usize,
    },
    /// Or maps, which have two children.
    Lists(Integers),
    Structs,
}

impl TypeReader {
    pub fn new(stripe: &Stripe, types: &[Type], number: u32) -> Result<Self> {
        use StreamKind::{Data, DictionaryData, Length, Present, Secondary};
        let (own, encoding) = (&types[number as usize], stripe.encoding(number));
        let kind = EncodingKind::try_from(encoding.kind.unwrap_or_default())
            .map_err(|_| corrupt("a column has an unknown encoding"))?;
        let is_version_2 = matches!(kind, EncodingKind::DirectV2 | EncodingKind::DictionaryV2);
        let has_dictionary = matches!(kind, EncodingKind::Dictionary | EncodingKind::DictionaryV2);
        let stream = |kind| stripe.stream(number, kind);
        let signed = |kind| Ok::<_, Error>(Integers::new(stream(kind)?, Sign::Signed, is_version_2));
        let unsigned = |kind| Ok::<_, Error>(Integers::new(stream(kind)?, Sign::Unsigned, is_version_2));
        let values = match own.kind() {
            TypeKind::String | TypeKind::Varchar | TypeKind::Char | TypeKind::Binary if has_dictionary => {
                let entries = encoding.dictionary_size() as usize;
                let dictionary = strings::read(&mut stream(DictionaryData)?, &mut unsigned(Length)?, entries, None)?;
                Values::Coded { codes: unsigned(Data)?, dictionary: Some(dictionary), entries }
            }
            _ if has_dictionary => return Err(corrupt("a column that is not of strings has a dictionary")),
            TypeKind::String | TypeKind::Varchar | TypeKind::Char | TypeKind::Binary => {
                Values::Strings { bytes: stream(Data)?, lengths: unsigned(Length)? }
            }
            TypeKind::Boolean => Values::Booleans(Bits::new(stream(Data)?)),
            TypeKind::Byte => Values::Bytes(ByteRuns::new(stream(Data)?)),
            TypeKind::Short => Values::Integers(signed(Data)?, 16),
            TypeKind::Int | TypeKind::Date => Values::Integers(signed(Data)?, 32),
            TypeKind::Long => Values::Integers(signed(Data)?, 64),
            TypeKind::Float => Values::Floats(stream(Data)?),
            TypeKind::Double => Values::Doubles(stream(Data)?),
            TypeKind::Decimal => Values::Decimals {
                unscaled: stream(Data)?,
                scales: signed(Secondary)?,
                scale: own.decimal().1.into(),
                may_narrow: false,
            },
            TypeKind::Timestamp | TypeKind::TimestampInstant => {
                Values::Timestamps { seconds: signed(Data)?, nanos: unsigned(Secondary)? }
            }
            TypeKind::List | TypeKind::Map => Values::Lists(unsigned(Length)?),
            TypeKind::Struct => Values::Structs,
            TypeKind::Union => return Err(Error::internal("an ORC union was to be decoded")),
        };
        let present = if stripe.has_stream(number, Present) { Some(Bits::new(stream(Present)?)) } else { None };
        let children = own.subtypes.iter().map(|&child| Self::new(stripe, types, child)).collect::<Result<_>>()?;
        Ok(Self { number, present, values, children })
    }

    /// From then on, [`Self::read`] gives the codes.
    pub fn take_dictionary(&mut self) -> Option<Column> {
        if let Values::Coded { dictionary, .. } = &mut self.values { dictionary.take() } else { None }
    }

    /// From then on, each [`Self::read`] of decimals may have a width of its own.
    pub fn allow_narrow_decimals(&mut self) {
        if let Values::Decimals { may_narrow, .. } = &mut self.values {
            *may_narrow = true;
        }
    }

    /// Passes `count` rows, and returns the `picked` ones. Only of a primitive type may one be picked twice.
    pub fn read(&mut self, count: usize, picked: Option<&[u32]>) -> Result<Column> {
        let present = self.present.as_mut().map(|present| present.read(count)).transpose()?;
        let Some(presence) = present.as_ref().and_then(Presence::of_bits) else {
            return self.read_values(count, picked);
        };
        let rows = picked.map_or(Places::Span(0..count), Places::Listed);
        if presence.values == 0 || rows.len() == 0 {
            let none = self.read_values(presence.values, Some(&[]))?;
            return Ok(arrow_array::new_null_array(none.data_type(), rows.len()));
        }
        let (nulls, mut places) = presence.places(&rows);
        if self.children.is_empty() {
            return Ok(column::with_nulls(&self.read_values(presence.values, Some(&places))?, Some(&nulls)));
        }
        // A NULL does not borrow its neighbour's value here, as that may be a long list.
        let own: Vec<u32> = nulls.valid_indices().map(|row| places[row]).collect();
        places.fill(NO_ROW);
        nulls.valid_indices().zip(0..).for_each(|(row, value)| places[row] = value);
        Ok(column::take_or_null(&self.read_values(presence.values, picked.and(Some(&own)))?, &places))
    }

    fn read_values(&mut self, count: usize, picked: Option<&[u32]>) -> Result<Column> {
        let places = picked.map_or(Places::Span(0..count), Places::Listed);
        let taken = |all: Column| picked.map_or(all.clone(), |picked| column::take(&all, picked));
        Ok(match &mut self.values {
            Values::Booleans(bits) => taken(column::bools(bits.read(count)?, None)),
            Values::Bytes(runs) => {
                let mut bytes = vec![];
                runs.append(count, &mut bytes)?;
                column::ints(places.numbers(&bytes, |byte| i8::from_le_bytes(byte).into()), None)
            }
            Values::Integers(integers, bits) => column::ints(narrowed(integers.read(count, picked)?, *bits), None),
            Values::Floats(stream) => {
                let bytes = fixed(stream, count, 4, &places)?;
                column::floats(places.numbers(&bytes, |value| f32::from_le_bytes(value).into()), None)
            }
            Values::Doubles(stream) => {
                column::floats(places.numbers(&fixed(stream, count, 8, &places)?, f64::from_le_bytes), None)
            }
            Values::Decimals { unscaled, scales, scale, may_narrow } => {
                decimals::read(unscaled, scales, *scale, *may_narrow, count, picked)?
            }
            Values::Timestamps { seconds, nanos } => {
                let pairs = seconds.read(count, picked)?.into_iter().zip(nanos.read(count, picked)?);
                column::wides(pairs.map(|(seconds, nanos)| orc_time(seconds, nanos)).collect(), None)
            }
            Values::Strings { bytes, lengths } => strings::read(bytes, lengths, count, picked)?,
            Values::Coded { codes, dictionary, entries } => {
                let codes = codes.read(count, picked)?;
                if widest(|| codes.iter().fold(false, |any, &code| any | (code as usize >= *entries))) {
                    return Err(corrupt("a stream refers to a value that its dictionary lacks"));
                }
                let codes = column::ints(codes, None);
                dictionary.as_ref().map_or(codes.clone(), |dictionary| look_up(dictionary, &codes))
            }
            Values::Lists(lengths) => {
                let offsets = strings::offsets(lengths, count)?;
                read_lists(&offsets, &mut self.children, picked)?
            }
            Values::Structs => {
                let fields = self.children.iter_mut().map(|field| field.read(count, picked));
                column::structure(fields.collect::<Result<_>>()?, None)
            }
        })
    }

    /// In the order in which a row index has their positions.
    pub fn streams(&mut self) -> Vec<&mut dyn Seek> {
        let mut streams: Vec<&mut dyn Seek> = match &mut self.values {
            Values::Booleans(bits) => vec![bits],
            Values::Bytes(runs) => vec![runs],
            Values::Integers(integers, _) | Values::Coded { codes: integers, .. } | Values::Lists(integers) => {
                vec![integers]
            }
            Values::Floats(stream) | Values::Doubles(stream) => vec![stream],
            Values::Decimals { unscaled: bytes, scales: integers, .. }
            | Values::Strings { bytes, lengths: integers } => {
                vec![bytes, integers]
            }
            Values::Timestamps { seconds, nanos } => vec![seconds, nanos],
            Values::Structs => vec![],
        };
        if let Some(present) = &mut self.present {
            streams.insert(0, present);
        }
        streams
    }
}

fn narrowed(mut values: Vec<i64>, bits: u32) -> Vec<i64> {
    widest(
        #[inline(always)]
        || match bits {
            16 => values.iter_mut().for_each(|value| *value = (*value as i16).into()),
            32 => values.iter_mut().for_each(|value| *value = (*value as i32).into()),
            _ => {}
        },
    );
    values
}

/// The bytes of `count` values of one width, unless none of them is wanted.
fn fixed(stream: &mut Stream, count: usize, width: usize, places: &Places) -> Result<Buffer> {
    if places.len() == 0 { stream.skip(count * width).map(|()| Buffer::default()) } else { stream.take(count * width) }
}

fn read_lists(offsets: &[usize], children: &mut [TypeReader], picked: Option<&[u32]>) -> Result<Column> {
    let (count, items) = (offsets.len() - 1, offsets[offsets.len() - 1]);
    if i32::try_from(items).is_err() {
        return Err(corrupt("its lists are too long"));
    }
    let wanted = picked.filter(|picked| picked.is_empty());
    let mut parts = children.iter_mut().map(|child| child.read(items, wanted)).collect::<Result<Vec<_>>>()?;
    let values = if parts.len() == 1 { parts.remove(0) } else { column::structure(parts, None) };
    let offsets = offsets[..=if wanted.is_some() { 0 } else { count }].iter().map(|&offset| offset as i32);
    let lists = column::list(OffsetBuffer::new(offsets.collect()), values, None);
    Ok(picked.map_or(lists.clone(), |picked| column::take(&lists, picked)))
}

pub fn as_codes(codes: &Column) -> Vec<u32> {
    codes.ints().values().iter().map(|&code| code as u32).collect()
}

pub fn look_up(dictionary: &Column, codes: &Column) -> Column {
    if dictionary.is_empty() {
        return arrow_array::new_null_array(dictionary.data_type(), codes.len());
    }
    column::with_nulls(&column::take(dictionary, &as_codes(codes)), codes.nulls())
}
