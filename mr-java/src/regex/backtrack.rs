//! Runs a [`Program`] by trying its choices in Java's order.
//!
//! Open choices, and the register values to put back on the way to them, live on a stack in the heap. Only
//! look-around and atomic groups recurse, as deep as the pattern nests them, whatever the length of the text.

use super::class::LINE_TERMINATORS;
use super::program::{Inner, Op, Program, Run};
use super::tree::{Anchor, Case};
use super::{Extent, UNSET};
use crate::text::{char_at, char_before};

/// Keeps the stack within 32 MB. Java's own overflows far sooner.
const MAX_FRAMES: usize = 1 << 20;
/// Scanning this many bytes takes about as long as one instruction.
const BYTES_PER_STEP: usize = 4;

/// The search ran out of steps or stack before it had an answer.
pub struct Exhausted;

type Outcome<T> = Result<T, Exhausted>;

/// Something to do on failure. `op` is the index of an instruction.
#[derive(Clone, Copy, Debug)]
pub enum Frame {
    Retry {
        op: usize,
        position: usize,
    },
    Restore {
        register: usize,
        value: usize,
    },
    /// A greedy run that ends at `position` may end earlier, as far back as `floor`.
    Shorten {
        op: usize,
        position: usize,
        floor: usize,
    },
    /// A lazy run that ends at `position` may take `spare` more characters.
    Lengthen {
        op: usize,
        position: usize,
        spare: usize,
    },
}

pub struct Backtracker<'a> {
    pub program: &'a Program,
    pub text: &'a [u8],
    pub previous_end: usize,
    pub registers: &'a mut [usize],
    pub stack: &'a mut Vec<Frame>,
    pub steps_left: usize,
}

impl Backtracker<'_> {
    /// Leaves the first match at or after `start` in the registers.
    #[inline]
    pub fn search(&mut self, mut start: usize, extent: Extent) -> Outcome<bool> {
        self.registers.fill(UNSET);
        self.stack.clear();
        let required_end = (extent == Extent::Whole).then_some(self.text.len());
        let is_anchored = required_end.is_some() || self.program.starts_anchored;
        loop {
            if let Some(first_bytes) = self.program.first_bytes.as_deref().filter(|_| !is_anchored) {
                let skipped = match &self.program.prefix {
                    Some(prefix) => prefix.find(&self.text[start..]),
                    None => self.text[start..].iter().position(|&byte| first_bytes[usize::from(byte)]),
                };
                let Some(skipped) = skipped else { return Ok(false) };
                start += skipped;
            }
            if let Some(end) = self.execute(0, start, required_end)? {
                self.registers[..2].copy_from_slice(&[start, end]);
                return Ok(true);
            }
            match char_at(self.text, start) {
                Some((_, len)) if !is_anchored => start += len,
                _ => return Ok(false),
            }
        }
    }

    /// Runs from instruction `op` to an `Accept`, and returns the position there. Failure leaves no trace.
    fn execute(&mut self, mut op: usize, mut position: usize, required_end: Option<usize>) -> Outcome<Option<usize>> {
        let (program, text, base) = (self.program, self.text, self.stack.len());
        loop {
            if self.steps_left == 0 || self.stack.len() > MAX_FRAMES {
                return Err(Exhausted);
            }
            self.steps_left -= 1;
            let mut next = op + 1;
            let reached = match program.ops[op] {
                Op::Byte(byte) => (text.get(position) == Some(&byte)).then_some(position + 1),
                Op::Bytes(ref bytes) => text[position..].starts_with(bytes).then_some(position + bytes.len()),
                Op::Run(ref run) => self.start_run(run, op, position),
                Op::Assert(anchor) => self.holds(anchor, position).then_some(position),
                Op::BackReference { group, case } => self.repeat_group(group, case, position),
                Op::Inner { kind, next: after } => {
                    next = after;
                    self.execute_inner(kind, op + 1, position)?
                }
                Op::Accept if required_end.is_none_or(|end| end == position) => return Ok(Some(position)),
                Op::Accept => None,
                ref bookkeeping => {
                    next = self.keep_books(bookkeeping, next, position);
                    Some(position)
                }
            };
            match reached.map(|position| (next, position)).or_else(|| self.backtrack(base)) {
                Some(resumed) => (op, position) = resumed,
                None => return Ok(None),
            }
        }
    }

    /// Carries out an instruction that takes no text and cannot fail. Returns the one to continue with.
    #[inline]
    fn keep_books(&mut self, op: &Op, next: usize, position: usize) -> usize {
        match *op {
            Op::Jump(target) => return target,
            Op::Fork { otherwise } => self.stack.push(Frame::Retry { op: otherwise, position }),
            Op::Open { scratch } => self.set(scratch, position),
            Op::Close { scratch, group } => self.set_pair(2 * group, self.registers[scratch], position),
            Op::ResetLoop { counter } => self.set_pair(counter, 0, UNSET),
            Op::BeginRound { counter } => self.set_pair(counter, self.registers[counter] + 1, position),
            Op::Loop { counter, min, max, lazy, exit } => {
                let (rounds, round_start) = (self.registers[counter], self.registers[counter + 1]);
                // A round that took no text ends the loop, which would otherwise never end.
                if rounds == max || round_start == position {
                    return exit;
                }
                if rounds >= min {
                    let (first, second) = if lazy { (exit, next) } else { (next, exit) };
                    self.stack.push(Frame::Retry { op: second, position });
                    return first;
                }
            }
            _ => {}
        }
        next
    }

    /// Undoes work back to the latest open choice above `base`, and returns where to go on.
    #[inline]
    fn backtrack(&mut self, base: usize) -> Option<(usize, usize)> {
        while self.stack.len() > base {
            let (op, end) = match self.stack.pop()? {
                Frame::Retry { op, position } => return Some((op, position)),
                Frame::Restore { register, value } => {
                    self.registers[register] = value;
                    continue;
                }
                Frame::Shorten { op, position, floor } => (op, self.shorten(op, position, floor)),
                Frame::Lengthen { op, position, spare } => (op, self.lengthen(op, position, spare)),
            };
            if let Some(end) = end {
                return Some((op + 1, end));
            }
        }
        None
    }

    #[inline]
    fn start_run(&mut self, run: &Run, op: usize, start: usize) -> Option<usize> {
        let text = self.text;
        self.charge_for_scan(run.min.min(text.len() - start));
        let floor = (0..run.min).try_fold(start, |position, _| run.set.step(text, position))?;
        let spare = run.max - run.min;
        if spare == 0 {
            return Some(floor);
        }
        if run.lazy {
            self.stack.push(Frame::Lengthen { op, position: floor, spare });
            return Some(floor);
        }
        let position = run.set.pass(text, floor, spare);
        self.charge_for_scan(position - floor);
        // In `[^,]*,` no shorter run is followed by a comma.
        if position > floor && run.followed_by.is_none_or(|byte| run.set.ascii[usize::from(byte)]) {
            self.stack.push(Frame::Shorten { op, position, floor });
        }
        Some(position)
    }

    fn shorten(&mut self, op: usize, end: usize, floor: usize) -> Option<usize> {
        let Op::Run(run) = &self.program.ops[op] else { return None };
        let position = match run.followed_by {
            Some(byte) => floor + memchr::memrchr(byte, &self.text[floor..end])?,
            None => end - char_before(self.text, end)?.1,
        };
        if position > floor {
            self.stack.push(Frame::Shorten { op, position, floor });
        }
        Some(position)
    }

    fn lengthen(&mut self, op: usize, end: usize, mut spare: usize) -> Option<usize> {
        let Op::Run(run) = &self.program.ops[op] else { return None };
        let mut position = end;
        loop {
            spare = spare.checked_sub(1)?;
            position = run.set.step(self.text, position)?;
            self.charge_for_scan(BYTES_PER_STEP);
            if run.followed_by.is_none_or(|byte| self.text.get(position) == Some(&byte)) {
                self.stack.push(Frame::Lengthen { op, position, spare });
                return Some(position);
            }
        }
    }

    fn execute_inner(&mut self, kind: Inner, op: usize, position: usize) -> Outcome<Option<usize>> {
        let base = self.stack.len();
        let reached = match kind {
            Inner::Atomic => self.execute(op, position, None)?,
            Inner::Ahead { negated } => (self.execute(op, position, None)?.is_some() != negated).then_some(position),
            Inner::Behind { negated, min_chars, max_chars } => {
                (self.matches_behind(op, position, min_chars, max_chars)? != negated).then_some(position)
            }
        };
        // The choices made inside are final, but its groups must still be undone if what follows fails.
        self.stack.extract_if(base.., |frame| !matches!(frame, Frame::Restore { .. })).for_each(drop);
        Ok(reached)
    }

    fn matches_behind(&mut self, op: usize, end: usize, min_chars: usize, max_chars: usize) -> Outcome<bool> {
        let mut start = end;
        for chars in 0..=max_chars {
            if chars >= min_chars && self.execute(op, start, Some(end))?.is_some() {
                return Ok(true);
            }
            let Some((_, len)) = char_before(self.text, start) else { break };
            self.charge_for_scan(BYTES_PER_STEP);
            start -= len;
        }
        Ok(false)
    }

    /// Matches the text of `group` again.
    fn repeat_group(&mut self, group: usize, case: Case, mut position: usize) -> Option<usize> {
        let (mut original, end) = (self.registers[2 * group], self.registers[2 * group + 1]);
        if original == UNSET {
            return None;
        }
        let fold = |character: char| match case {
            Case::Exact => Some(character),
            Case::FoldAscii => Some(character.to_ascii_lowercase()),
            Case::FoldUnicode => character.to_uppercase().next()?.to_lowercase().next(),
        };
        while original < end {
            let ((expected, expected_len), (found, len)) =
                (char_at(self.text, original)?, char_at(self.text, position)?);
            if fold(expected) != fold(found) {
                return None;
            }
            self.charge_for_scan(BYTES_PER_STEP);
            (original, position) = (original + expected_len, position + len);
        }
        Some(position)
    }

    fn holds(&self, anchor: Anchor, position: usize) -> bool {
        let (before, after) = self.text.split_at(position);
        // `\r\n` is one terminator, so no line starts or ends inside it.
        let inside_crlf = |unix: bool| !unix && before.ends_with(b"\r") && after.starts_with(b"\n");
        let terminator = |found: Option<(char, usize)>, unix| {
            found
                .filter(|(found, _)| if unix { *found == '\n' } else { LINE_TERMINATORS.contains(found) })
                .filter(|_| !inside_crlf(unix))
                .map(|(_, len)| len)
        };
        let is_word = |found: Option<(char, usize)>| found.is_some_and(|(it, _)| it == '_' || it.is_alphanumeric());
        match anchor {
            Anchor::Start => before.is_empty(),
            Anchor::End => after.is_empty(),
            Anchor::PreviousMatchEnd => position == self.previous_end,
            Anchor::LastLineEnd { unix } => {
                after.is_empty()
                    || (!unix && after == b"\r\n")
                    || terminator(char_at(after, 0), unix) == Some(after.len())
            }
            Anchor::LineEnd { unix } => after.is_empty() || terminator(char_at(after, 0), unix).is_some(),
            Anchor::LineStart { unix } => {
                !after.is_empty() && (before.is_empty() || terminator(char_before(before, position), unix).is_some())
            }
            Anchor::WordBoundary { negated } => {
                (is_word(char_before(before, position)) != is_word(char_at(after, 0))) != negated
            }
        }
    }

    #[inline]
    fn set(&mut self, register: usize, value: usize) {
        let value = std::mem::replace(&mut self.registers[register], value);
        self.stack.push(Frame::Restore { register, value });
    }

    #[inline]
    fn set_pair(&mut self, register: usize, first: usize, second: usize) {
        self.set(register, first);
        self.set(register + 1, second);
    }

    #[inline]
    fn charge_for_scan(&mut self, bytes: usize) {
        self.steps_left = self.steps_left.saturating_sub(bytes / BYTES_PER_STEP);
    }
}
