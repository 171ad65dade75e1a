//! One batch as bytes. Only the binary that wrote a block reads it, so the format carries no version.
//!
//! ```text
//! block  = checksum rows count column*          the CRC-32 covers all that follows it
//! column = layout has_nulls [bits] values       a set bit is a value, a clear one NULL
//! values = bits                                 layout 0, BOOLEAN
//!        | data                                 layouts 1 to 3: 8, 8 or 16 bytes a row
//!        | data count (length data)*            layout 4, strings: Arrow's views, then the buffers they point into
//!        | data column                          layout 5, lists: rows + 1 offsets of 4 bytes, then the items
//!        | count column*                        layout 6, structs: the fields
//! ```
//!
//! `bits` is `data` with one bit a row. `data` starts at a multiple of 16 bytes, after zeros, and so does the next
//! block. Everything else is a 64-bit number. All are in the machine's byte order.
//!
//! This is how the columns lie in memory, so decoding copies nothing. It trusts nothing either: a block that does not
//! match its checksum, or does not describe valid columns, is refused.

use std::sync::Arc;

use arrow_buffer::{ArrowNativeType, MutableBuffer, OffsetBuffer, ScalarBuffer};
use mr_core::column::{self, BooleanBuffer, Buffer, Bytes, Floats, Ints, NullBuffer, Wides};
use mr_core::{Batch, Column, ColumnExt, Layout};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

const ALIGNMENT: usize = 16;
const NUMBER_BYTES: usize = size_of::<u64>();

/// Deeper than any type that a statement can declare.
const MAX_DEPTH: usize = 1024;

/// A layout's position here is its number in a block.
const LAYOUTS: [Layout; 7] =
    [Layout::Bool, Layout::Int, Layout::Float, Layout::Wide, Layout::Bytes, Layout::List, Layout::Struct];

/// Appends a block to `out`, which holds nothing but whole blocks.
pub fn encode(batch: &Batch, out: &mut Vec<u8>) {
    let start = out.len();
    let mut encoder = Encoder(out);
    encoder.number(0);
    encoder.number(batch.rows());
    encoder.columns(batch.compact().columns());
    encoder.align();
    seal(&mut out[start..]);
}

fn seal(block: &mut [u8]) {
    let (checksum, rest) = block.split_at_mut(NUMBER_BYTES);
    checksum.copy_from_slice(&u64::from(crc32fast::hash(rest)).to_ne_bytes());
}

/// The batch in `block`, or nothing if the block is damaged.
pub fn decode(block: &Buffer) -> Option<Batch> {
    let mut decoder = Decoder { block, at: 0 };
    if decoder.number()? != crc32fast::hash(&block[NUMBER_BYTES..]) as usize {
        return None;
    }
    let rows = decoder.number()?;
    Some(Batch::new(decoder.columns(rows, 0)?, rows))
}

/// Room for a block, aligned as [`decode`] needs it.
pub fn block_buffer(bytes: usize) -> MutableBuffer {
    MutableBuffer::from_len_zeroed(bytes)
}

/// For `#[serde(with = "codec")]`.
pub fn serialize<S: Serializer>(batch: &Batch, serializer: S) -> Result<S::Ok, S::Error> {
    let mut block = vec![];
    encode(batch, &mut block);
    block.serialize(serializer)
}

pub fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Batch, D::Error> {
    let block = Buffer::from(Vec::<u8>::deserialize(deserializer)?.as_slice());
    decode(&block).ok_or_else(|| serde::de::Error::custom("a batch is damaged"))
}

struct Encoder<'a>(&'a mut Vec<u8>);

impl Encoder<'_> {
    fn number(&mut self, number: usize) {
        self.0.extend_from_slice(&(number as u64).to_ne_bytes());
    }

    fn align(&mut self) {
        self.0.resize(self.0.len().next_multiple_of(ALIGNMENT), 0);
    }

    fn data(&mut self, data: &[u8]) {
        self.align();
        self.0.extend_from_slice(data);
    }

    fn bits(&mut self, bits: &BooleanBuffer) {
        self.data(&bits.sliced()[..bits.len().div_ceil(8)]);
    }

    fn columns(&mut self, columns: &[Column]) {
        self.number(columns.len());
        columns.iter().for_each(|column| self.column(column));
    }

    /// `column` is compact, so its strings and items are all its own.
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
            Layout::Int => self.data(column.ints().values().inner()),
            Layout::Float => self.data(column.floats().values().inner()),
            Layout::Wide => self.data(column.wides().values().inner()),
            Layout::Bytes => {
                let strings = column.bytes();
                self.data(strings.views().inner());
                self.number(strings.data_buffers().len());
                for buffer in strings.data_buffers().iter() {
                    self.number(buffer.len());
                    self.data(buffer);
                }
            }
            Layout::List => {
                self.data(column.lists().offsets().inner().inner());
                self.column(column.lists().values());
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
        let bytes = self.block.get(self.at..)?.first_chunk()?;
        self.at += NUMBER_BYTES;
        u64::from_ne_bytes(*bytes).try_into().ok()
    }

    fn data(&mut self, bytes: usize) -> Option<Buffer> {
        let start = self.at.next_multiple_of(ALIGNMENT);
        self.at = start.checked_add(bytes).filter(|&end| end <= self.block.len())?;
        Some(self.block.slice_with_length(start, bytes))
    }

    fn values<T: ArrowNativeType>(&mut self, rows: usize) -> Option<ScalarBuffer<T>> {
        Some(self.data(rows.checked_mul(size_of::<T>())?)?.into())
    }

    fn bits(&mut self, rows: usize) -> Option<BooleanBuffer> {
        Some(BooleanBuffer::new(self.data(rows.div_ceil(8))?, 0, rows))
    }

    fn columns(&mut self, rows: usize, depth: usize) -> Option<Vec<Column>> {
        (0..self.number()?).map(|_| self.column(rows, depth)).collect()
    }

    fn column(&mut self, rows: usize, depth: usize) -> Option<Column> {
        let layout = LAYOUTS.get(self.number()?).filter(|_| depth < MAX_DEPTH)?;
        let nulls = if self.number()? == 0 { None } else { Some(NullBuffer::new(self.bits(rows)?)) };
        Some(match layout {
            Layout::Bool => column::bools(self.bits(rows)?, nulls),
            Layout::Int => Arc::new(Ints::new(self.values(rows)?, nulls)),
            Layout::Float => Arc::new(Floats::new(self.values(rows)?, nulls)),
            Layout::Wide => Arc::new(Wides::new(self.values(rows)?, nulls)),
            Layout::Bytes => {
                let views = self.values(rows)?;
                let buffers = (0..self.number()?).map(|_| self.number().and_then(|bytes| self.data(bytes)));
                Arc::new(Bytes::try_new(views, buffers.collect::<Option<Vec<_>>>()?, nulls).ok()?)
            }
            Layout::List => {
                let offsets: ScalarBuffer<i32> = self.values(rows.checked_add(1)?)?;
                let items = (offsets[0] == 0 && offsets.is_sorted()).then(|| offsets[rows] as usize)?;
                column::list(OffsetBuffer::new(offsets), self.column(items, depth + 1)?, nulls)
            }
            Layout::Struct => {
                column::structure(self.columns(rows, depth + 1).filter(|fields| !fields.is_empty())?, nulls)
            }
        })
    }
}

#[cfg(test)]
mod tests {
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
            (_, Layout::Int) => Value::Int(random.i64(..)),
            (_, Layout::Float) => Value::Float(random.f64()),
            (_, Layout::Wide) => Value::Wide(random.i128(..)),
            _ => Value::Bytes((0..random.u8(..30)).map(|_| random.u8(..)).collect()),
        }
    }

    /// A slice of a batch that has every layout.
    fn random_batch(rows: usize, random: &mut Rng) -> Batch {
        use DataType::*;
        let record = Struct([Field::new("a", Boolean), Field::new("b", DataType::array(Double))].into());
        let types = [Boolean, Int, Double, Timestamp, String, DataType::map(String, record)];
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
    fn fuzz_blocks_with_a_right_checksum_are_refused_or_safe_to_read() {
        mr_core::fuzz::seeds().for_each(decode_damaged_blocks);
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
