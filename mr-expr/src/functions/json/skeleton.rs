//! What the lines of a log have in common: the same keys in the same order, with other values in the *holes* between.
//!
//! Comparing the text between the holes takes half the time of walking through its keys and punctuation.

use std::ops::Range;

use super::outline::Member;
use super::plain;

const PIECE_BYTES: usize = 16;

#[derive(Default)]
pub struct Skeleton {
    pieces: Vec<Piece>,
    /// Each of a member's offsets, as a piece and a distance from its start.
    members: Vec<[(u16, u16); 4]>,
    /// Where the pieces start in the latest document.
    starts: Vec<u16>,
}

struct Piece {
    /// Little-endian, and padded with zeros.
    text: u128,
    mask: u128,
    length: usize,
    is_before_hole: bool,
}

impl Skeleton {
    /// `members` are those of the object that is all of `json`, each after the members inside it.
    pub fn of(json: &[u8], members: impl DoubleEndedIterator<Item = Member>) -> Self {
        // Every value but an object is a hole, with whatever it holds.
        let (mut holes, mut kept) = (Vec::<Range<usize>>::new(), vec![]);
        for member @ [.., start, end] in members.rev() {
            if holes.last().is_none_or(|hole| start < hole.start) {
                holes.extend((json[start] != b'{').then_some(start..end));
                kept.push(member);
            }
        }
        let (mut pieces, mut starts, mut at) = (vec![], vec![], 0);
        for hole in holes.into_iter().rev().chain(std::iter::once(json.len()..json.len())) {
            for text in json[at..hole.start].chunks(PIECE_BYTES) {
                starts.push(at as u16);
                at += text.len();
                let (length, is_before_hole) = (text.len(), at == hole.start && !hole.is_empty());
                let mask = u128::MAX >> (8 * (PIECE_BYTES - length));
                pieces.push(Piece { text: word(text), mask, length, is_before_hole });
            }
            at = hole.end;
        }
        let place = |offset: usize| {
            let piece = starts.partition_point(|&start| usize::from(start) <= offset) - 1;
            (piece as u16, offset as u16 - starts[piece])
        };
        Self { members: kept.into_iter().rev().map(|member| member.map(place)).collect(), pieces, starts }
    }

    /// The members of `json`, if it is valid and has this skeleton. Those inside a hole are left out.
    #[inline]
    pub fn fit(&mut self, json: &[u8]) -> Option<impl Iterator<Item = [u16; 4]>> {
        let mut at = 0;
        for (piece, start) in self.pieces.iter().zip(&mut self.starts) {
            let found = match json[at..].first_chunk() {
                Some(bytes) => u128::from_le_bytes(*bytes),
                None => last_word(json, at),
            };
            if found & piece.mask != piece.text {
                return None;
            }
            (*start, at) = (at as u16, at + piece.length);
            if piece.is_before_hole {
                at = plain::value(json, at, 0, &mut |_, _, _| {})?;
            }
        }
        let starts = &self.starts[..];
        let place = |(piece, distance): (u16, u16)| starts[usize::from(piece)] + distance;
        (at > 0).then(|| self.members.iter().map(move |&[a, b, c, d]| [place(a), place(b), place(c), place(d)]))
    }
}

fn word(text: &[u8]) -> u128 {
    text.iter().rev().fold(0, |word, &byte| word << 8 | u128::from(byte))
}

/// What is left from `at`, which is less than a word.
#[inline]
fn last_word(json: &[u8], at: usize) -> u128 {
    match json.last_chunk() {
        Some(last) => u128::from_le_bytes(*last).unbounded_shr(8 * (PIECE_BYTES + at - json.len()) as u32),
        None => word(&json[at..]),
    }
}
