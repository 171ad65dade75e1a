//! The successive matches in one text, each found by the quickest way that is still making progress.

use std::ops::Range;

use memchr::memmem;

use super::backtrack::{Backtracker, Exhausted};
use super::{Extent, Groups, Regex, UNSET};
use crate::text::char_at;
use crate::{Error, Result};

/// Backtracking steps granted per byte of text before the automaton takes over. An ordinary search needs a few.
const QUICK_STEPS_PER_BYTE: usize = 16;
/// Steps granted on top, so that a long pattern can finish on a short text.
const QUICK_STEPS: usize = 512;
/// Steps granted when nothing can take over: some seconds of work on a single value.
const MAX_STEPS: usize = 1 << 29;

#[inline]
pub(super) fn find_literal(literal: &memmem::Finder<'_>, text: &[u8]) -> Option<usize> {
    match literal.needle() {
        &[byte] => find_byte(byte, text),
        _ => literal.find(text),
    }
}

/// Separators are often near, so the first eight bytes are tried as one word before `memchr` is set going.
#[inline]
pub(super) fn find_byte(byte: u8, text: &[u8]) -> Option<usize> {
    const ONES: u64 = u64::MAX / 255;
    let Some((word, rest)) = text.split_first_chunk() else { return text.iter().position(|&each| each == byte) };
    let differences = u64::from_le_bytes(*word) ^ (ONES * u64::from(byte));
    match differences.wrapping_sub(ONES) & !differences & (ONES << 7) {
        0 => memchr::memchr(byte, rest).map(|at| at + word.len()),
        zero_bytes => Some(zero_bytes.trailing_zeros() as usize / 8),
    }
}

pub(super) struct Search<'a> {
    regex: &'a Regex,
    text: &'a [u8],
    extent: Extent,
    from: usize,
    previous_end: usize,
    /// Shared by all the matches, so that the bound holds for the text as a whole.
    steps_left: usize,
    stage: Stage<'a>,
}

/// A search starts `Quick` and moves to one of the others when its steps run out.
enum Stage<'a> {
    Quick,
    Automaton(&'a regex::bytes::Regex, regex::bytes::CaptureLocations),
    Patient,
}

impl<'a> Search<'a> {
    #[inline]
    pub(super) fn new(regex: &'a Regex, text: &'a [u8], extent: Extent) -> Self {
        let steps_left = QUICK_STEPS + QUICK_STEPS_PER_BYTE * text.len();
        Self { regex, text, extent, from: 0, previous_end: 0, steps_left, stage: Stage::Quick }
    }

    /// Puts the next match into `groups`.
    #[inline(always)]
    pub(super) fn advance(&mut self, groups: &mut Groups) -> Result<bool> {
        groups.count = 0;
        groups.registers.resize(self.regex.program.register_count, UNSET);
        if self.from > self.text.len() || !self.locate(groups)? {
            return Ok(false);
        }
        groups.count = self.regex.group_count() + 1;
        let Range { start, end } = groups.span(0);
        self.previous_end = end;
        self.from = if start < end { end } else { end + char_at(self.text, end).map_or(1, |(_, len)| len) };
        Ok(true)
    }

    #[inline(always)]
    fn locate(&mut self, groups: &mut Groups) -> Result<bool> {
        let found = match (self.extent, &self.regex.literal, self.regex.program.lone_run()) {
            (Extent::Anywhere, Some(literal), _) => find_literal(literal, &self.text[self.from..])
                .map(|offset| self.from + offset..self.from + offset + literal.needle().len()),
            (Extent::Anywhere, _, Some(run)) => run.find(self.text, self.from),
            _ => return self.run_program(groups),
        };
        Ok(found.map(|found| groups.registers[..2].copy_from_slice(&[found.start, found.end])).is_some())
    }

    fn run_program(&mut self, groups: &mut Groups) -> Result<bool> {
        loop {
            if let Stage::Automaton(automaton, locations) = &mut self.stage {
                let found = automaton.captures_read_at(locations, self.text, self.from).is_some();
                for index in 0..=self.regex.group_count() {
                    let (start, end) = locations.get(index).unwrap_or((UNSET, UNSET));
                    groups.registers[2 * index..][..2].copy_from_slice(&[start, end]);
                }
                return Ok(found);
            }
            let mut backtracker = Backtracker {
                program: &self.regex.program,
                text: self.text,
                previous_end: self.previous_end,
                registers: &mut groups.registers,
                stack: &mut groups.stack,
                steps_left: self.steps_left,
            };
            let outcome = backtracker.search(self.from, self.extent);
            self.steps_left = backtracker.steps_left;
            match outcome {
                Ok(found) => return Ok(found),
                Err(Exhausted) => self.escalate()?,
            }
        }
    }

    #[cold]
    fn escalate(&mut self) -> Result<()> {
        if matches!(self.stage, Stage::Patient) {
            return Err(Error(format!(
                "the regular expression '{}' backtracks too much on a value of {} bytes; \
                 look for a repetition inside a repetition",
                self.regex.source,
                self.text.len()
            )));
        }
        self.steps_left = MAX_STEPS;
        self.stage = match self.regex.automaton_for(self.text, self.extent) {
            Some(automaton) => Stage::Automaton(automaton, automaton.capture_locations()),
            None => Stage::Patient,
        };
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lone_run_is_found_where_the_backtracker_finds_it() {
        let matches = |pattern: &str, text: &[u8]| {
            let mut places = vec![];
            Regex::new(pattern).unwrap().find_each(text, &mut Groups::default(), |place| places.push(place)).unwrap();
            places
        };
        let pieces: [&[u8]; 7] = [b"1", b"a", b" ", "é".as_bytes(), "页".as_bytes(), b"\xC3", b"\x80"];
        for pattern in [r"\d+", "[a1]", "[^a]+", r"\S", "[é-ü]+", "a+", r"\w+?", r"\D{1,2}", r"\d*"] {
            // Every text of four pieces.
            for number in 0..7_usize.pow(4) {
                let text = [1, 7, 49, 343].map(|place| pieces[number / place % 7]).concat();
                assert_eq!(matches(pattern, &text), matches(&format!("({pattern})"), &text), "{pattern} in {text:?}");
            }
        }
    }

    #[test]
    fn a_runaway_pattern_is_an_error() {
        let regex = Regex::new("(a+)+(?=b)").unwrap();
        let mut search = Search { stage: Stage::Patient, ..Search::new(&regex, &[b'a'; 60], Extent::Anywhere) };
        assert!(search.advance(&mut Groups::default()).unwrap_err().to_string().contains("backtracks too much"));
    }
}
