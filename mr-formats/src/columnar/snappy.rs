//! Expanding Snappy, the codec of most Parquet files and the largest cost of reading them.
//!
//! A stream is its expanded length and then elements, each a literal or a copy of earlier output. A page of numbers
//! turns into a literal of a byte or two and a short copy for every number. The `snap` crate takes a third longer over
//! those, as it stores the two apart and the next copy has to wait for both. Here they are joined in a register. In
//! text, literals and copies of any length follow each other at random, so that loop does not branch on which it has.
//!
//! # Safety
//!
//! Only [`Expansion::numbers`] and [`Expansion::mixed`] are unchecked. Each of their steps touches at most [`MARGIN`] bytes from the
//! current places in the input and the output, which it has checked are there, and reaches back no further than the
//! start of the output. All of the output is initialised beforehand.
#![allow(unsafe_code)]

use std::hint::select_unpredictable;

use arrow_buffer::Buffer;
use mr_core::Result;
use mr_core::vector::widest;

use super::{Spare, corrupt};

/// The longest copy, and a tag before and after it.
const MARGIN: usize = 66;

/// A literal with a longer length than this has it after its tag.
const SHORT_LITERAL: usize = 60;

/// What a stream holds, which decides how it is expanded fastest.
#[derive(Clone, Copy)]
pub enum Content {
    /// Whole ones, of one width.
    Numbers,
    Mixed,
}

/// An element of three bytes yields 64 at most.
const MOST_GROWTH: usize = 22;

/// What an element's first byte says.
#[derive(Clone, Copy)]
#[repr(align(8))]
struct Tag {
    length: u8,
    /// The bits of the distance that are in the tag itself.
    distance: u16,
    /// The bits of the distance in the next two bytes. Literals, and copies from further back, have none.
    mask: u16,
}

static TAGS: [Tag; 256] = {
    let mut tags = [Tag { length: 0, distance: 0, mask: 0 }; 256];
    let mut tag = 0;
    while tag < 256 {
        let upper = tag as u8 >> 2;
        tags[tag] = match tag & 3 {
            1 => Tag { length: 4 + (upper & 7), distance: (upper as u16 >> 3) << 8, mask: 0xFF },
            2 => Tag { length: upper + 1, distance: 0, mask: 0xFFFF },
            _ => Tag { length: upper + 1, distance: 0, mask: 0 },
        };
        tag += 1;
    }
    tags
};

/// Of the element that starts in the lowest byte.
#[inline(always)]
fn length_and_distance(element: u64) -> (usize, usize) {
    let tag = &TAGS[element as u8 as usize];
    (usize::from(tag.length), usize::from((element >> 8) as u16 & tag.mask | tag.distance))
}

pub fn decompress(input: &Buffer, content: Content, spare: &Spare) -> Result<Buffer> {
    expand(input, content, spare).ok_or_else(|| corrupt("a page is not valid Snappy"))
}

fn expand(input: &Buffer, content: Content, spare: &Spare) -> Option<Buffer> {
    // A page of NULLs may have no stream at all.
    if input.is_empty() {
        return Some(input.clone());
    }
    let length = snap::raw::decompress_len(input).ok().filter(|length| length / MOST_GROWTH <= input.len())?;
    let mut expansion = Expansion::new(input, &mut [])?;
    // What does not compress, such as packed indexes, is often a single literal.
    if expansion.literal_length() == Some(length) && expansion.read + length == input.len() {
        return Some(input.slice(expansion.read));
    }
    let mut output = spare.take(length);
    expand_into(input, content, &mut output).map(|_| spare.lend(output).into())
}

/// Returns how many bytes of `output` it has filled.
pub fn expand_into(input: &[u8], content: Content, output: &mut [u8]) -> Option<usize> {
    let length = snap::raw::decompress_len(input).ok()?;
    let mut expansion = Expansion::new(input, output.get_mut(..length)?)?;
    widest(
        #[inline(always)]
        || {
            while expansion.read < input.len() {
                match content {
                    Content::Numbers => expansion.numbers(),
                    Content::Mixed => expansion.mixed(),
                }
                expansion.any_element()?;
            }
            Some(())
        },
    )?;
    (expansion.written == length).then_some(length)
}

struct Expansion<'a> {
    input: &'a [u8],
    read: usize,
    output: &'a mut [u8],
    written: usize,
}

impl<'a> Expansion<'a> {
    /// At the first element.
    fn new(input: &'a [u8], output: &'a mut [u8]) -> Option<Self> {
        Some(Self { input, read: input.iter().position(|&byte| byte < 0x80)? + 1, output, written: 0 })
    }

    /// Goes on until an element is long, overlaps its own output, is damaged or is near an end.
    #[inline(always)]
    fn numbers(&mut self) {
        let (input, output) = (self.input.as_ptr(), self.output.as_mut_ptr());
        let (mut read, mut written) = (self.read, self.written);
        let ends = (self.input.len().saturating_sub(MARGIN), self.output.len().saturating_sub(MARGIN));
        while read < ends.0 && written < ends.1 {
            // SAFETY: see the module's header.
            unsafe {
                let word = u64::from_le_bytes(input.add(read).cast::<[u8; 8]>().read());
                let to = output.add(written);
                if word & 0b1111_0011 == 0 {
                    // A literal of up to four bytes, so the copy after it is in the word too.
                    let literal = (word as u8 as usize >> 2) + 1;
                    let copy = (word >> 16).wrapping_shr(word.wrapping_mul(2) as u32);
                    let (length, distance) = length_and_distance(copy);
                    let length = literal + length;
                    if distance < length || distance > written || length > 16 {
                        break;
                    }
                    let [front, back] = [0, 8].map(|at| to.sub(distance).add(at).cast::<[u8; 8]>().read());
                    let copied = u64::MAX << (8 * literal);
                    to.cast::<[u8; 8]>()
                        .write((u64::from_le_bytes(front) & copied | word >> 8 & !copied).to_le_bytes());
                    to.add(8).cast::<[u8; 8]>().write(back);
                    (read, written) = (read + literal + 2 + (copy & 3) as usize, written + length);
                } else {
                    let (length, distance) = length_and_distance(word);
                    if distance < length || distance > written || length > 32 {
                        break;
                    }
                    std::ptr::copy(to.sub(distance), to, 32);
                    (read, written) = (read + 1 + (word & 3) as usize, written + length);
                }
            }
        }
        (self.read, self.written) = (read, written);
    }

    /// Goes on until a literal is long, or an element overlaps its own output, is damaged or is near an end.
    #[inline(always)]
    fn mixed(&mut self) {
        let (input, output) = (self.input.as_ptr(), self.output.as_mut_ptr());
        let (mut read, mut written) = (self.read, self.written);
        let ends = (self.input.len().saturating_sub(MARGIN), self.output.len().saturating_sub(MARGIN));
        let mut tag = usize::from(self.input[read]);
        while read < ends.0 && written < ends.1 {
            // SAFETY: see the module's header.
            unsafe {
                let (at, to, is_literal) = (input.add(read), output.add(written), tag & 3 == 0);
                let (length, distance) = length_and_distance(u32::from_le_bytes(at.cast::<[u8; 4]>().read()).into());
                if (length > select_unpredictable(is_literal, SHORT_LITERAL, distance)) | (distance > written) {
                    break;
                }
                let from = select_unpredictable(is_literal, at.add(1), to.sub(distance).cast_const());
                std::ptr::copy(from, to, 32);
                std::ptr::copy(from.add(32), to.add(32), 32);
                // The wait for the next tag sets the pace, so it is loaded from both places before one is chosen.
                let (after_literal, after_copy) = ((tag >> 2) + 2, (tag & 3) + 1);
                let tags = [after_literal, after_copy].map(|next| at.add(next).read_volatile());
                tag = select_unpredictable(is_literal, usize::from(tags[0]), usize::from(tags[1]));
                read += select_unpredictable(is_literal, after_literal, after_copy);
                written += length;
            }
        }
        (self.read, self.written) = (read, written);
    }

    #[inline(always)]
    fn any_element(&mut self) -> Option<()> {
        let tag = *self.input.get(self.read)?;
        if tag & 3 == 0 {
            let length = self.literal_length()?;
            let literal = self.input.get(self.read..self.read + length)?;
            self.output.get_mut(self.written..self.written + length)?.copy_from_slice(literal);
            (self.read, self.written) = (self.read + length, self.written + length);
            return Some(());
        }
        self.read += 1;
        let Tag { length, distance, .. } = TAGS[usize::from(tag)];
        let distance = usize::from(distance) | self.number(1 << ((tag & 3) - 1))?;
        let (from, end) = (self.written.checked_sub(distance)?, self.written + usize::from(length));
        if distance == 0 || end > self.output.len() {
            return None;
        }
        // A copy that overlaps its own output repeats a pattern, of which each round has twice as much.
        while self.written < end {
            let length = (self.written - from).min(end - self.written);
            self.output.copy_within(from..from + length, self.written);
            self.written += length;
        }
        Some(())
    }

    /// Reads up to the bytes of a literal, if that is what comes next.
    #[inline(always)]
    fn literal_length(&mut self) -> Option<usize> {
        let tag = self.number(1).filter(|tag| tag & 3 == 0)?;
        Some(1 + if tag >> 2 < SHORT_LITERAL { tag >> 2 } else { self.number((tag >> 2) - 59)? })
    }

    #[inline(always)]
    fn number(&mut self, bytes: usize) -> Option<usize> {
        self.read += bytes;
        let bytes = self.input.get(self.read - bytes..self.read)?;
        Some(bytes.iter().rev().fold(0, |number, &byte| number << 8 | usize::from(byte)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn whole_and_damaged_streams_expand_as_in_the_library() {
        let mut random = fastrand::Rng::with_seed(1);
        for content in [Content::Numbers, Content::Mixed].repeat(700) {
            let (width, most) = (random.usize(1..=16), 1u128 << random.u32(..40));
            let number = |_| random.u128(..most).to_le_bytes().into_iter().take(width);
            let mut original: Vec<u8> = (0..most.ilog2() * 9).flat_map(number).collect();
            for _ in 0..random.usize(..20) {
                let start = random.usize(..=original.len());
                original.extend_from_within(start..original.len().min(start + random.usize(..90)));
                original.extend((0..random.usize(..70)).map(|_| random.u8(..)));
            }
            let mut stream = snap::raw::Encoder::new().compress_vec(&original).unwrap();
            assert_eq!(expand(&stream.as_slice().into(), content, &Spare::default()).as_deref(), Some(&original[..]));
            // The length stays, or the library would set aside gigabytes.
            if stream.len() > 3 {
                let at = random.usize(3..stream.len());
                stream[at] = random.u8(..);
                let expected = snap::raw::Decoder::new().decompress_vec(&stream).ok();
                assert_eq!(expand(&stream.into(), content, &Spare::default()).as_deref(), expected.as_deref());
            }
        }
    }
}
