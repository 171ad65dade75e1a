//! One batch as bytes. Only the binary that wrote a block reads it, so the format carries no version.
//!
//! ```text
//! block    = checksum rows count column*          the CRC-32 covers all that follows it
//! column   = layout has_nulls [bits] values       a set bit is a value, a clear one NULL
//! values   = bits                                 layout 0, BOOLEAN
//!          | integers                             layout 1, and layout 2 as the bits of its floats
//!          | integers integers                    layout 3: the low halves, then the high ones
//!          | length byte* integers byte*          layout 4, strings: a shared prefix, the rests' lengths, the rests
//!          | integers column                      layout 5, lists: their lengths, then the items
//!          | count column*                        layout 6, structs: the fields
//! integers = least width distance* padding        each row's distance from the least takes `width` bytes, 1 to 8
//! ```
//!
//! `bits` has one bit a row. Everything else is a little-endian 64-bit number, and `padding` is the rest of one, so
//! that each distance is one load. A click log takes less than a third of what its columns do in memory.
//!
//! Decoding trusts nothing: a block that does not match its checksum, or does not describe valid columns, is refused.

use arrow_buffer::OffsetBuffer;
use mr_core::column::affixes::{MAX_PREFIX_BYTES, append_suffixes, shared_prefix, with_prefix};
use mr_core::column::{self, BooleanBuffer, Buffer, Bytes, NullBuffer};
use mr_core::vector::widest;
use mr_core::{Batch, Column, ColumnExt, Layout};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const NUMBER_BYTES: usize = size_of::<u64>();

/// Putting a shorter prefix back costs more than writing and reading it.
const MIN_PREFIX_BYTES: usize = 8;

/// Deeper than any type that a statement can declare.
const MAX_DEPTH: usize = 1024;

/// A layout's position here is its number in a block.
const LAYOUTS: [Layout; 7] =
    [Layout::Bool, Layout::Int, Layout::Float, Layout::Wide, Layout::Bytes, Layout::List, Layout::Struct];

/// Appends a block to `out`.
pub fn encode(batch: &Batch, out: &mut Vec<u8>) {
    let start = out.len();
    let mut encoder = Encoder(out);
    encoder.number(0);
    encoder.number(batch.rows());
    encoder.columns(batch.columns());
    seal(&mut out[start..]);
}

fn seal(block: &mut [u8]) {
    let (checksum, rest) = block.split_at_mut(NUMBER_BYTES);
    checksum.copy_from_slice(&u64::from(crc32fast::hash(rest)).to_le_bytes());
}

/// The batch in `block`, or nothing if the block is damaged. Strings may stay in the block.
pub fn decode(block: &Buffer) -> Option<Batch> {
    let mut decoder = Decoder { block, at: 0 };
    if decoder.number()? != crc32fast::hash(&block[NUMBER_BYTES..]) as usize {
        return None;
    }
    let rows = decoder.number()?;
    Some(Batch::new(decoder.columns(rows, 0)?, rows))
}

/// For `#[serde(with = "codec")]`.
pub fn serialize<S: Serializer>(batch: &Batch, serializer: S) -> Result<S::Ok, S::Error> {
    let mut block = vec![];
    encode(batch, &mut block);
    block.serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Batch, D::Error> {
    let block = Buffer::from_vec(Vec::<u8>::deserialize(deserializer)?);
    decode(&block).ok_or_else(|| serde::de::Error::custom("a batch is damaged"))
}

struct Encoder<'a>(&'a mut Vec<u8>);

impl Encoder<'_> {
    fn number(&mut self, number: usize) {
        self.0.extend_from_slice(&(number as u64).to_le_bytes());
    }

    fn bits(&mut self, bits: &BooleanBuffer) {
        self.0.extend_from_slice(&bits.sliced()[..bits.len().div_ceil(8)]);
    }

    fn integers<T>(&mut self, values: &[T], integer: impl Fn(&T) -> i64) {
        let widen = |(least, most): (i64, i64), value: i64| (least.min(value), most.max(value));
        let (least, most) = widest(|| values.iter().map(&integer).fold((i64::MAX, i64::MIN), widen));
        let width = (most.abs_diff(least) | 1).ilog2() as usize / 8 + 1;
        self.0.extend_from_slice(&least.to_le_bytes());
        self.number(width);
        let start = self.0.len();
        self.0.resize(start + values.len() * width + NUMBER_BYTES - width, 0);
        let distances = &mut self.0[start..];
        for (row, value) in values.iter().enumerate() {
            let distance = integer(value).wrapping_sub(least);
            distances[row * width..][..NUMBER_BYTES].copy_from_slice(&distance.to_le_bytes());
        }
    }

    fn strings(&mut self, strings: &Bytes) {
        let shared = shared_prefix(strings.iter().flatten());
        let prefix = &shared[..if shared.len() < MIN_PREFIX_BYTES { 0 } else { shared.len().min(MAX_PREFIX_BYTES) }];
        self.number(prefix.len());
        self.0.extend_from_slice(prefix);
        self.integers(strings.views(), |&view| (view as u32).saturating_sub(prefix.len() as u32).into());
        append_suffixes(strings, prefix.len(), self.0);
    }

    fn columns(&mut self, columns: &[Column]) {
        self.number(columns.len());
        columns.iter().for_each(|column| self.column(column));
    }

    fn column(&mut self, column: &Column) {
        let layout = column.layout();
        self.number(LAYOUTS.iter().take_while(|&&other| other != layout).count());
        let nulls = column.nulls().filter(|nulls| nulls.null_count() > 0);
        self.number(nulls.is_some().into());
        if let Some(nulls) = nulls {
            self.bits(nulls.inner());
        }
        match layout {
            Layout::Bool => self.bits(column.bools().values()),
            Layout::Int => self.integers(column.ints().values(), |&value| value),
            Layout::Float => self.integers(column.floats().values(), |value| value.to_bits().cast_signed()),
            Layout::Wide => {
                self.integers(column.wides().values(), |&value| value as i64);
                self.integers(column.wides().values(), |&value| (value >> 64) as i64);
            }
            Layout::Bytes => {
                self.strings(column.bytes());
            }
            Layout::List => {
                let offsets = column.lists().offsets();
                self.integers(&Vec::from_iter(offsets.lengths()), |&length| length as i64);
                let (first, end) = (offsets[0] as usize, offsets[column.len()] as usize);
                self.column(&column.lists().values().slice(first, end - first));
            }
            Layout::Struct => self.columns(column.structs().columns()),
        }
    }
}

struct Decoder<'a> {
    block: &'a Buffer,
    at: usize,
}

impl Decoder<'_> {
    fn number(&mut self) -> Option<usize> {
        self.signed()?.try_into().ok()
    }

    fn signed(&mut self) -> Option<i64> {
        let bytes = self.block.get(self.at..)?.first_chunk()?;
        self.at += NUMBER_BYTES;
        Some(i64::from_le_bytes(*bytes))
    }

    fn data(&mut self, bytes: usize) -> Option<Buffer> {
        let start = self.at;
        self.at = start.checked_add(bytes).filter(|&end| end <= self.block.len())?;
        Some(self.block.slice_with_length(start, bytes))
    }

    /// Copied, so that they do not keep the block.
    fn bits(&mut self, rows: usize) -> Option<BooleanBuffer> {
        Some(BooleanBuffer::new(self.data(rows.div_ceil(8))?.as_slice().into(), 0, rows))
    }

    fn integers<T>(&mut self, rows: usize, value: impl Fn(i64) -> T) -> Option<Vec<T>> {
        let (least, width) = (self.signed()?, self.number().filter(|width| (1..=NUMBER_BYTES).contains(width))?);
        let distances = self.data(rows.checked_mul(width)?.checked_add(NUMBER_BYTES - width)?)?;
        let (distances, mask) = (distances.as_slice(), u64::MAX >> (64 - 8 * width));
        let word = |row: usize| *distances[row * width..].first_chunk().expect("the padding completes the last one");
        Some((0..rows).map(|row| value(least.wrapping_add_unsigned(u64::from_le_bytes(word(row)) & mask))).collect())
    }

    /// Also gives their sum.
    fn lengths(&mut self, rows: usize) -> Option<(Vec<u32>, usize)> {
        let lengths = self.integers(rows, |length| length as u32)?;
        let sum = lengths.iter().map(|&length| length as usize).sum();
        Some((lengths, sum))
    }

    fn strings(&mut self, rows: usize, nulls: Option<NullBuffer>) -> Option<Column> {
        let prefix = self.number().filter(|&bytes| bytes <= MAX_PREFIX_BYTES).and_then(|bytes| self.data(bytes))?;
        let (lengths, bytes) = self.lengths(rows)?;
        let strings = with_prefix(&prefix, &lengths, &self.data(bytes)?).ok()?;
        Some(column::with_nulls(&strings, nulls.as_ref()))
    }

    fn columns(&mut self, rows: usize, depth: usize) -> Option<Vec<Column>> {
        (0..self.number()?).map(|_| self.column(rows, depth)).collect()
    }

    fn column(&mut self, rows: usize, depth: usize) -> Option<Column> {
        let layout = LAYOUTS.get(self.number()?).filter(|_| depth < MAX_DEPTH)?;
        let nulls = if self.number()? == 0 { None } else { Some(NullBuffer::new(self.bits(rows)?)) };
        Some(match layout {
            Layout::Bool => column::bools(self.bits(rows)?, nulls),
            Layout::Int => column::ints(self.integers(rows, |value| value)?, nulls),
            Layout::Float => column::floats(self.integers(rows, |bits| f64::from_bits(bits.cast_unsigned()))?, nulls),
            Layout::Wide => {
                let mut values = self.integers(rows, |low| i128::from(low.cast_unsigned()))?;
                let highs = self.integers(rows, |high| high)?;
                values.iter_mut().zip(highs).for_each(|(value, high)| *value |= i128::from(high) << 64);
                column::wides(values, nulls)
            }
            Layout::Bytes => self.strings(rows, nulls)?,
            Layout::List => {
                let (lengths, items) = self.lengths(rows).filter(|&(_, items)| items <= i32::MAX as usize)?;
                let offsets = OffsetBuffer::from_lengths(lengths.into_iter().map(|length| length as usize));
                column::list(offsets, self.column(items, depth + 1)?, nulls)
            }
            Layout::Struct => {
                column::structure(self.columns(rows, depth + 1).filter(|fields| !fields.is_empty())?, nulls)
            }
        })
    }
}

#[cfg(test)]
pub(crate) mod tests {
    use fastrand::Rng;
    use mr_core::{DataType, Field, Value};

    use super::*;

    fn random_value(data_type: &DataType, random: &mut Rng) -> Value {
        match (data_type, data_type.layout()) {
            _ if random.u8(..5) == 0 => Value::Null,
            (DataType::Struct(fields), _) => {
                Value::Struct(fields.iter().map(|field| random_value(&field.data_type, random)).collect())
            }
            _ if let Some(item) = data_type.item() => {
                Value::List((0..random.u8(..4)).map(|_| random_value(&item, random)).collect())
            }
            (_, Layout::Bool) => Value::Bool(random.bool()),
            (_, Layout::Int) => Value::Int(random.i64(..) >> random.u8(..64)),
            (_, Layout::Float) => Value::Float(random.f64()),
            (_, Layout::Wide) => Value::Wide(random.i128(..)),
            _ => {
                let shared = if *data_type == DataType::Binary { random.usize(9..100) } else { 0 };
                Value::Bytes(
                    std::iter::repeat_n(7, shared).chain((0..random.u8(..30)).map(|_| random.u8(..))).collect(),
                )
            }
        }
    }

    /// A slice of a batch that has every layout.
    pub fn random_batch(rows: usize, random: &mut Rng) -> Batch {
        use DataType::*;
        let record = Struct([Field::new("a", Boolean), Field::new("b", DataType::array(Double))].into());
        let types = [Boolean, Int, Double, Timestamp, String, Binary, DataType::map(String, record)];
        let skipped = random.usize(..10);
        let column = |data_type| {
            column::from_values(
                &Vec::from_iter((0..skipped + rows).map(|_| random_value(data_type, random))),
                data_type,
            )
        };
        Batch::new(types.iter().map(column).collect(), skipped + rows).slice(skipped..skipped + rows)
    }

    fn encoded(batch: &Batch) -> Vec<u8> {
        let mut block = vec![];
        encode(batch, &mut block);
        block
    }

    #[test]
    fn every_layout_comes_back() {
        let mut random = Rng::with_seed(1);
        for batch in (0..70).map(|rows| random_batch(rows, &mut random)).chain([Batch::new(vec![], 5)]) {
            assert_eq!(decode(&encoded(&batch).as_slice().into()), Some(batch));
        }
    }

    #[test]
    fn integers_take_the_bytes_that_their_range_needs() {
        let of_range = |least: i64, most: i64| {
            let batch = Batch::new(vec![column::ints([least, most].repeat(500), None)], 1000);
            let block = encoded(&batch);
            assert_eq!(decode(&block.as_slice().into()), Some(batch));
            block.len() / 1000
        };
        let ranges = [(7, 7), (-5, 250), (-5, 251), (1 << 40, 2 << 40), (i64::MIN, i64::MAX)];
        assert_eq!(ranges.map(|(least, most)| of_range(least, most)), [1, 1, 2, 6, 8]);
    }

    #[test]
    fn a_shared_prefix_is_written_once() {
        for prefix in ["2013-10-", "2013-10-11", "http://example.com/"] {
            let value = |row| if row % 9 == 0 { Value::Null } else { format!("{prefix}{}", row % 100).as_str().into() };
            let batch =
                Batch::new(vec![column::from_values(&Vec::from_iter((0..1000).map(value)), &DataType::String)], 1000);
            let block = encoded(&batch);
            assert!(block.len() < 3500);
            assert_eq!(decode(&block.as_slice().into()), Some(batch));
        }
    }

    #[test]
    fn fuzz_blocks_with_a_right_checksum_are_refused_or_safe_to_read() {
        mr_fuzz::seeds().for_each(decode_damaged_blocks);
    }

    fn decode_damaged_blocks(seed: u64) {
        let mut random = Rng::with_seed(seed);
        let intact = encoded(&random_batch(5, &mut random));
        let mut refused = 0;
        for offset in NUMBER_BYTES..intact.len() {
            for byte in [0, 0xFF, random.u8(..8)] {
                let mut block = intact.clone();
                block[offset] = byte;
                // A second change may make the first one look right.
                if random.bool() {
                    block[random.usize(NUMBER_BYTES..intact.len())] = random.u8(..8);
                }
                seal(&mut block);
                match decode(&block.as_slice().into()) {
                    Some(batch) => batch.columns().iter().for_each(|column| column.to_data().validate_full().unwrap()),
                    None => refused += 1,
                }
            }
        }
        assert!(refused > 0);
    }
}
