//! Small numbers in Parquet's mix of repeated and bit-packed runs, as dictionary indexes are stored.
//!
//! Listing the runs once lets any number be read without those before it.

use std::hint::select_unpredictable;
use std::ops::Range;

use arrow_buffer::Buffer;
use mr_core::Result;
use mr_core::vector::widest;

use crate::columnar::{Places, corrupt};

/// Picking a number costs about as much as unpacking this many in a row.
const PICK_COST: usize = 3;

/// Finding the places that lie in one run costs about as much as finding the runs of this many.
const WALK_COST: usize = 8;

/// A run is written out so many numbers at a time. What spills over its end is overwritten by the next.
const STRIDE: usize = 16;

pub struct Runs {
    bytes: Buffer,
    /// In bits, at most 32.
    width: usize,
    runs: Vec<Run>,
}

#[derive(Clone, Copy)]
struct Run {
    /// Its numbers' positions among those of all runs.
    start: u32,
    end: u32,
    /// Where its one number is, or its packed ones.
    at: u32,
    is_packed: bool,
}

impl Runs {
    /// Fails unless `bytes` hold `count` numbers.
    pub fn new(bytes: Buffer, width: usize, count: usize) -> Result<Self> {
        if width > 32 || count.max(bytes.len()) > u32::MAX as usize {
            return Err(broken());
        }
        let (mut runs, mut at, mut start) = (Vec::with_capacity(bytes.len().min(count) / 8), 0, 0);
        // Which kind of run comes next cannot be foreseen, so nothing here branches on it.
        while start < count {
            let header = varint(&bytes, &mut at).ok_or_else(broken)?;
            let is_packed = header & 1 == 1;
            let end = count.min(start + (header >> 1 << (3 * (header & 1))));
            if end > start {
                runs.push(Run { start: start as u32, end: end as u32, at: at as u32, is_packed });
            }
            at += select_unpredictable(is_packed, (header >> 1) * width, width.div_ceil(8));
            start = end;
        }
        // The last packed run need not be padded to eight numbers.
        let needed = |run: &Run| {
            run.at as usize + (width * if run.is_packed { (run.end - run.start) as usize } else { 1 }).div_ceil(8)
        };
        if runs.last().is_some_and(|last| needed(last) > bytes.len()) {
            return Err(broken());
        }
        Ok(Self { bytes, width, runs })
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
        &self.runs[self.runs.partition_point(|run| run.end as usize <= place)..]
    }

    fn pick(&self, places: &[u32]) -> Vec<u32> {
        let (Some(&first), Some(&last)) = (places.first(), places.last()) else { return vec![] };
        let (runs, bytes, width) = (self.runs_from(first as usize), self.bytes.as_slice(), self.width);
        let runs = &runs[..runs.partition_point(|run| run.start <= last)];
        let number = |Run { start, at, is_packed, .. }: Run, place: u32| {
            bits_at(bytes, 8 * at as usize + ((place - start) * u32::from(is_packed)) as usize * width, width)
        };
        if runs.len() * WALK_COST < places.len() {
            let (mut numbers, mut left) = (Vec::with_capacity(places.len()), places);
            for &run in runs {
                let within;
                (within, left) = left.split_at(left.partition_point(|&place| place < run.end));
                numbers.extend(within.iter().map(|&place| number(run, place)));
            }
            return numbers;
        }
        // A walk along short runs would take a wrong branch for every place. Instead a bit marks where each later run
        // starts, and the bits up to a place count the runs before its own.
        let (mut starts, mut numbers) = (vec![(0_u64, 0); (last - first) as usize / 64 + 1], vec![0; places.len()]);
        widest(
            #[inline(always)]
            || {
                for offset in runs[1..].iter().map(|run| run.start - first) {
                    starts[offset as usize / 64].0 |= 1 << (offset % 64);
                }
                let mut count = 0;
                for (word, before) in &mut starts {
                    (*before, count) = (count, count + word.count_ones());
                }
                for (found, &place) in numbers.iter_mut().zip(places) {
                    let (word, before) = starts[(place - first) as usize / 64];
                    let run = before + (word << (63 - (place - first) % 64)).count_ones();
                    *found = number(runs[run as usize], place);
                }
            },
        );
        numbers
    }

    fn unpack(&self, wanted: Range<usize>) -> Vec<u32> {
        let mut numbers = vec![0; wanted.len() + STRIDE];
        let (bytes, width, unpack_eights) = (self.bytes.as_slice(), self.width, unpacker(self.width));
        let runs = self.runs_from(wanted.start).iter().take_while(|run| (run.start as usize) < wanted.end);
        widest(
            #[inline(always)]
            || {
                for run in runs {
                    let (start, end) = (wanted.start.max(run.start as usize), wanted.end.min(run.end as usize));
                    let (out, at, length) = (&mut numbers[start - wanted.start..], run.at as usize, end - start);
                    if !run.is_packed {
                        let number = bits_at(bytes, 8 * at, width);
                        for stride in out.as_chunks_mut::<STRIDE>().0.iter_mut().take(length.div_ceil(STRIDE)) {
                            *stride = [number; STRIDE];
                        }
                        continue;
                    }
                    let skipped = start - run.start as usize;
                    let odd = (skipped.next_multiple_of(8) - skipped).min(length);
                    for (step, number) in out[..odd].iter_mut().enumerate() {
                        *number = bits_at(bytes, 8 * at + (skipped + step) * width, width);
                    }
                    let packed = bytes.get(at + skipped.div_ceil(8) * width..).unwrap_or_default();
                    unpack_eights(packed, &mut out[odd..].as_chunks_mut().0[..(length - odd).div_ceil(8)]);
                }
            },
        );
        numbers.truncate(wanted.len());
        numbers
    }
}

pub fn broken() -> mr_core::Error {
    corrupt("a page has a broken run of numbers")
}

/// Reads the number at `at`, and moves past it.
#[inline(always)]
pub fn varint(bytes: &[u8], at: &mut usize) -> Option<usize> {
    let mut number = 0;
    for shift in [0, 7, 14, 21, 28] {
        let byte = *bytes.get(*at)?;
        *at += 1;
        number |= usize::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}

/// Bits beyond the end read as zeros.
#[inline(always)]
pub fn bits_at(bytes: &[u8], bit: usize, width: usize) -> u32 {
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
