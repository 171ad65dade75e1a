//! Small numbers in Parquet's mix of repeated and bit-packed runs: dictionary indexes, and the levels that mark NULLs.
//!
//! Listing the runs once lets any number be read without those before it.

use std::ops::Range;

use arrow_buffer::{BooleanBuffer, BooleanBufferBuilder, Buffer};
use mr_core::Result;

use super::Places;
use crate::columnar::corrupt;

/// Picking a number costs about as much as unpacking this many in a row.
const PICK_COST: usize = 3;

pub struct Runs {
    bytes: Buffer,
    /// In bits, at most 32.
    width: usize,
    runs: Vec<Run>,
}

struct Run {
    /// Its numbers' positions among those of all runs.
    span: Range<usize>,
    content: Content,
}

#[derive(Clone, Copy)]
enum Content {
    Repeated(u32),
    PackedAt(usize),
}

impl Runs {
    /// Fails unless `bytes` hold `count` numbers.
    pub fn new(bytes: Buffer, width: usize, count: usize) -> Result<Self> {
        let damaged = || corrupt("a page has a broken run of numbers");
        if width > 32 {
            return Err(damaged());
        }
        let (mut runs, mut rest, mut start) = (vec![], bytes.as_slice(), 0);
        while start < count {
            let header = varint(&mut rest).ok_or_else(damaged)?;
            let is_packed = header & 1 == 1;
            let length = (header >> 1 << if is_packed { 3 } else { 0 }).min(count - start);
            let size = (width * if is_packed { length } else { 1 }).div_ceil(8);
            let at = bytes.len() - rest.len();
            rest = rest.get(size..).ok_or_else(damaged)?;
            let content = match is_packed {
                true => Content::PackedAt(at),
                false => Content::Repeated(bits_at(&bytes, 8 * at, 8 * size)),
            };
            runs.push(Run { span: start..start + length, content });
            start += length;
        }
        Ok(Self { bytes, width, runs })
    }

    /// Runs of width 1 as a bitmap, or nothing if they are a single run of ones.
    pub fn unless_all_ones(&self) -> Result<Option<BooleanBuffer>> {
        if let [Run { content: Content::Repeated(1), .. }] = self.runs[..] {
            return Ok(None);
        }
        let mut bits = BooleanBufferBuilder::new(0);
        for Run { span, content } in &self.runs {
            match *content {
                Content::Repeated(2..) => return Err(corrupt("a page has a level that its column cannot have")),
                Content::Repeated(bit) => bits.append_n(span.len(), bit == 1),
                Content::PackedAt(at) => bits.append_packed_range(0..span.len(), &self.bytes[at..]),
            }
        }
        Ok(Some(bits.finish()))
    }

    /// `places` do not descend.
    pub fn read(&self, places: &Places) -> Vec<u32> {
        match places {
            Places::Span(span) => self.unpack(span.clone()),
            Places::Listed(listed @ [first, .., last]) if (last - first) as usize <= PICK_COST * listed.len() => {
                let (first, numbers) = (*first, &self.unpack(*first as usize..*last as usize + 1)[..]);
                listed.iter().map(move |place| numbers[(place - first) as usize]).collect()
            }
            Places::Listed(listed) => self.pick(listed),
        }
    }

    fn runs_from(&self, place: usize) -> &[Run] {
        &self.runs[self.runs.partition_point(|run| run.span.end <= place)..]
    }

    fn pick(&self, places: &[u32]) -> Vec<u32> {
        let (mut runs, bytes) = (self.runs_from(places.first().map_or(0, |&at| at as usize)), self.bytes.as_slice());
        let number = |&place: &u32| {
            while runs[0].span.end <= place as usize {
                runs = &runs[1..];
            }
            match runs[0].content {
                Content::Repeated(number) => number,
                Content::PackedAt(at) => {
                    bits_at(bytes, 8 * at + (place as usize - runs[0].span.start) * self.width, self.width)
                }
            }
        };
        places.iter().map(number).collect()
    }

    fn unpack(&self, wanted: Range<usize>) -> Vec<u32> {
        // A run's last eight may spill over its end, where the next run overwrites them.
        let mut numbers = vec![0; wanted.len() + 8];
        let unpack_eights = unpacker(self.width);
        for Run { span, content } in self.runs_from(wanted.start).iter().take_while(|run| run.span.start < wanted.end) {
            let (start, end) = (span.start.max(wanted.start), span.end.min(wanted.end));
            let out = &mut numbers[start - wanted.start..];
            match *content {
                Content::Repeated(number) => out[..end - start].fill(number),
                Content::PackedAt(at) => {
                    let skipped = start - span.start;
                    let odd = (skipped.next_multiple_of(8) - skipped).min(end - start);
                    for (step, number) in out[..odd].iter_mut().enumerate() {
                        *number = bits_at(&self.bytes, 8 * at + (skipped + step) * self.width, self.width);
                    }
                    let packed = self.bytes.get(at + skipped.div_ceil(8) * self.width..).unwrap_or_default();
                    unpack_eights(packed, &mut out[odd..].as_chunks_mut().0[..(end - start - odd).div_ceil(8)]);
                }
            }
        }
        numbers.truncate(wanted.len());
        numbers
    }
}

fn varint(bytes: &mut &[u8]) -> Option<usize> {
    let mut number = 0;
    for shift in (0..35).step_by(7) {
        let byte = *bytes.split_off_first()?;
        number |= usize::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

/// Bits beyond the end read as zeros.
#[inline(always)]
fn bits_at(bytes: &[u8], bit: usize, width: usize) -> u32 {
    let rest = bytes.get(bit / 8..).unwrap_or_default();
    let word = match rest.first_chunk() {
        Some(word) => u64::from_le_bytes(*word),
        None => rest.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    (word >> (bit % 8) & ((1 << width) - 1)) as u32
}

/// Eight numbers take `WIDTH` whole bytes, so every shift is a constant.
fn unpack_eights<const WIDTH: usize>(mut packed: &[u8], out: &mut [[u32; 8]]) {
    for eight in out {
        match packed.get(..WIDTH + 8) {
            Some(bytes) => *eight = std::array::from_fn(|at| bits_at(bytes, at * WIDTH, WIDTH)),
            None => unpack_last(packed, WIDTH, eight),
        }
        packed = packed.get(WIDTH..).unwrap_or_default();
    }
}

#[inline(never)]
fn unpack_last(packed: &[u8], width: usize, eight: &mut [u32; 8]) {
    *eight = std::array::from_fn(|at| bits_at(packed, at * width, width));
}

fn unpacker(width: usize) -> fn(&[u8], &mut [[u32; 8]]) {
    macro_rules! for_widths {
        ($($width:literal)*) => { [$(unpack_eights::<$width>),*] };
    }
    for_widths!(0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15 16 17 18 19 20 21 22 23 24 25 26 27 28 29 30 31 32)[width]
}
