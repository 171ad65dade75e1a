//! One run of integers, in either version of the encoding.
//!
//! Its header tells its size, so a run without a wanted value is passed over. Arithmetic wraps, as it does in Java.

use super::stream::PADDING;
use crate::orc::runs::{BIT_WIDTHS, MAX_RUN, Sign};

/// The longest header, values of 64 bits, and a full list of patches.
pub const MAX_RUN_BYTES: usize = 24 + 8 * (MAX_RUN + 31);

/// A run is written out so many values at a time. What spills over its end is overwritten by the next.
pub const STRIDE: usize = 16;

#[derive(Clone, Copy)]
pub struct Run {
    pub length: usize,
    pub bytes: usize,
    body: Body,
}

/// `at` is where the values start among the run's bytes.
#[derive(Clone, Copy)]
enum Body {
    Progression {
        first: i64,
        step: i64,
    },
    Packed {
        width: usize,
    },
    /// The sizes of all steps but the first, whose sign they share.
    Steps {
        first: i64,
        step: i64,
        at: usize,
        width: usize,
    },
    /// Distances from a base, of which a few have their high bits in a list of patches.
    Patched {
        width: usize,
    },
    Varints,
}

impl Run {
    /// `bytes` has at least [`PADDING`]. The caller checks the run's size before it asks for values.
    #[inline(always)]
    pub fn version_2(bytes: &[u8], sign: Sign) -> Option<Self> {
        let head: &[u8; PADDING] = bytes.first_chunk()?;
        let (length, code) =
            ((usize::from(head[0] & 1) << 8 | usize::from(head[1])) + 1, usize::from(head[0] >> 1 & 31));
        let width = BIT_WIDTHS[code];
        Some(match head[0] >> 6 {
            0 => {
                let size = usize::from(head[0] >> 3) + 1;
                let first = sign.decode(bits_at(&head[1..], 0, 8 * size));
                Self {
                    length: usize::from(head[0] & 7) + 3,
                    bytes: 1 + size,
                    body: Body::Progression { first, step: 0 },
                }
            }
            1 => Self { length, bytes: 2 + (length * width).div_ceil(8), body: Body::Packed { width } },
            2 => {
                let patches = Patches::new(head, length, width)?;
                Self {
                    length,
                    bytes: patches.at + (patches.count * patches.width).div_ceil(8),
                    body: Body::Patched { width },
                }
            }
            _ => {
                let mut at = 2;
                let first = sign.decode(varint(head, &mut at)?);
                let step = Sign::Signed.decode(varint(head, &mut at)?);
                if code == 0 {
                    return Some(Self { length, bytes: at, body: Body::Progression { first, step } });
                }
                let bytes = at + (length.checked_sub(2)? * width).div_ceil(8);
                Self { length, bytes, body: Body::Steps { first, step, at, width } }
            }
        })
    }

    pub fn version_1(bytes: &[u8], sign: Sign) -> Option<Self> {
        let &[header, step] = bytes.first_chunk()?;
        if header < 0x80 {
            let mut at = 2;
            let body =
                Body::Progression { first: sign.decode(varint(bytes, &mut at)?), step: step.cast_signed().into() };
            return Some(Self { length: usize::from(header) + 3, bytes: at, body });
        }
        let (length, mut at) = (usize::from(header.wrapping_neg()), 1);
        (0..length).try_for_each(|_| varint(bytes, &mut at).map(drop))?;
        Some(Self { length, bytes: at, body: Body::Varints })
    }

    /// One value, if it can be had without those before it.
    #[inline(always)]
    pub fn value(&self, bytes: &[u8], sign: Sign, place: usize) -> Option<i64> {
        match self.body {
            Body::Progression { first, step } => Some(first.wrapping_add(step.wrapping_mul(place as i64))),
            Body::Packed { width } => Some(sign.decode(bits_at(&bytes[2..], place * width, width))),
            _ => None,
        }
    }

    /// `out` has room for the values and a [`STRIDE`]. Fails on a patch that lies outside the run.
    #[inline(always)]
    pub fn expand(&self, bytes: &[u8], sign: Sign, out: &mut [i64]) -> Option<()> {
        let length = self.length;
        match self.body {
            Body::Progression { first, step: 0 } => {
                out.as_chunks_mut().0[..length.div_ceil(STRIDE)]
                    .iter_mut()
                    .for_each(|stride| *stride = [first; STRIDE]);
            }
            Body::Progression { mut first, step } => {
                out[..length].iter_mut().for_each(|value| (*value, first) = (first, first.wrapping_add(step)));
            }
            Body::Packed { width } if sign == Sign::Signed => {
                unpack(&bytes[2..], width, length, out, |stored| Sign::Signed.decode(stored));
            }
            Body::Packed { width } => unpack(&bytes[2..], width, length, out, u64::cast_signed),
            Body::Steps { first, step, at, width } => {
                let (mut last, direction) = (first.wrapping_add(step), if step < 0 { -1 } else { 1 });
                (out[0], out[1]) = (first, last);
                for (place, value) in out[2..length].iter_mut().enumerate() {
                    last = last.wrapping_add(
                        bits_at(&bytes[at..], place * width, width).cast_signed().wrapping_mul(direction),
                    );
                    *value = last;
                }
            }
            Body::Patched { width } => return expand_patched(bytes, length, width, out),
            Body::Varints => {
                let mut at = 1;
                for value in &mut out[..length] {
                    *value = sign.decode(varint(bytes, &mut at)?);
                }
            }
        }
        Some(())
    }
}

/// The list at the end of a patched run. An entry is a distance from the last patched value, and the high bits.
struct Patches {
    base_bytes: usize,
    at: usize,
    count: usize,
    width: usize,
    high_bits: usize,
}

impl Patches {
    fn new(head: &[u8], length: usize, width: usize) -> Option<Self> {
        let (base_bytes, high_bits) = (usize::from(head[2] >> 5) + 1, BIT_WIDTHS[usize::from(head[2] & 31)]);
        let entry_bits = high_bits + usize::from(head[3] >> 5) + 1;
        Some(Self {
            base_bytes,
            at: 4 + base_bytes + (length * width).div_ceil(8),
            count: usize::from(head[3] & 31),
            width: *BIT_WIDTHS.get(BIT_WIDTHS.partition_point(|&width| width < entry_bits))?,
            high_bits,
        })
    }
}

#[inline(always)]
fn expand_patched(bytes: &[u8], length: usize, width: usize, out: &mut [i64]) -> Option<()> {
    let patches = Patches::new(bytes, length, width)?;
    // The base has a sign and a magnitude.
    let (stored, sign_bit) = (bits_at(&bytes[4..], 0, 8 * patches.base_bytes), 1 << (8 * patches.base_bytes - 1));
    let magnitude = (stored & !sign_bit).cast_signed();
    let base = if stored & sign_bit == 0 { magnitude } else { -magnitude };
    unpack(&bytes[4 + patches.base_bytes..], width, length, out, |low| base.wrapping_add(low.cast_signed()));
    let mut place = 0;
    for number in 0..patches.count {
        let entry = bits_at(&bytes[patches.at..], number * patches.width, patches.width);
        place += (entry >> patches.high_bits) as usize;
        let high = (entry & ((1 << patches.high_bits) - 1)).unbounded_shl(width as u32);
        let value = out[..length].get_mut(place)?;
        *value = value.wrapping_add(high.cast_signed());
    }
    Some(())
}

/// The highest bit comes first. No width in the format makes a value span more than eight bytes.
#[inline(always)]
fn bits_at(bytes: &[u8], bit: usize, width: usize) -> u64 {
    let word = bytes[bit / 8..].first_chunk().expect("a window is padded");
    u64::from_be_bytes(*word) << (bit % 8) >> (64 - width)
}

/// Writers prefer a few widths, which get loops whose shifts are constants.
#[inline(always)]
fn unpack(bytes: &[u8], width: usize, length: usize, out: &mut [i64], decode: impl Fn(u64) -> i64) {
    #[inline(always)]
    fn eights<const WIDTH: usize>(bytes: &[u8], out: &mut [[i64; 8]], decode: impl Fn(u64) -> i64) {
        for (number, eight) in out.iter_mut().enumerate() {
            let packed = &bytes[number * WIDTH..][..WIDTH + 8];
            for (at, value) in eight.iter_mut().enumerate() {
                *value = decode(match WIDTH {
                    8 => packed[at].into(),
                    16 => u16::from_be_bytes(packed.as_chunks().0[at]).into(),
                    32 => u32::from_be_bytes(packed.as_chunks().0[at]).into(),
                    _ => bits_at(packed, at * WIDTH, WIDTH),
                });
            }
        }
    }
    let groups = &mut out.as_chunks_mut().0[..length.div_ceil(8)];
    match width {
        4 => eights::<4>(bytes, groups, decode),
        8 => eights::<8>(bytes, groups, decode),
        16 => eights::<16>(bytes, groups, decode),
        24 => eights::<24>(bytes, groups, decode),
        32 => eights::<32>(bytes, groups, decode),
        _ => {
            for (place, value) in out[..length].iter_mut().enumerate() {
                *value = decode(bits_at(bytes, place * width, width));
            }
        }
    }
}

/// Reads the number at `at`, and moves past it.
#[inline(always)]
fn varint(bytes: &[u8], at: &mut usize) -> Option<u64> {
    let mut number = 0;
    for shift in (0..64).step_by(7) {
        let byte = *bytes.get(*at)?;
        *at += 1;
        number |= u64::from(byte & 0x7F) << shift;
        if byte < 0x80 {
            return Some(number);
        }
    }
    None
}
