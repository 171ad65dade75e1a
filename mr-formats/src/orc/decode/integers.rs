//! A stream of integers, of which some or all are wanted.

use std::ops::Range;

use mr_core::vector::widest;
use mr_core::{BATCH_ROWS, Error, Result};

use super::Seek;
use super::run::{MAX_RUN_BYTES, Run, STRIDE};
use super::stream::Stream;
use crate::columnar::corrupt;
use crate::orc::runs::Sign;

/// Picking a value costs about as much as expanding this many in a row.
const PICK_COST: usize = 6;

pub struct Integers {
    stream: Stream,
    sign: Sign,
    is_version_2: bool,
    /// The last run that had to be expanded apart, and the part of it that is yet to be taken.
    last_run: Vec<i64>,
    rest: Range<usize>,
}

fn broken() -> Error {
    corrupt("a stream has a broken run of numbers, or too few")
}

impl Integers {
    pub fn new(stream: Stream, sign: Sign, is_version_2: bool) -> Self {
        Self { stream, sign, is_version_2, last_run: vec![], rest: 0..0 }
    }

    /// Passes `count` values, and returns those at the `picked` places, which do not descend.
    pub fn read(&mut self, count: usize, picked: Option<&[u32]>) -> Result<Vec<i64>> {
        match picked {
            None => self.read_all(count),
            Some(picked) if picked.len() * PICK_COST < count => self.pick(count, picked),
            Some(picked) => {
                let all = self.read_all(count)?;
                Ok(picked.iter().map(|&place| all[place as usize]).collect())
            }
        }
    }

    fn read_all(&mut self, count: usize) -> Result<Vec<i64>> {
        let mut values = vec![];
        // A damaged file may ask for any number, so memory is taken only as values arrive.
        while values.len() < count {
            let (start, more) = (values.len(), (count - values.len()).min(BATCH_ROWS));
            values.resize(start + more + STRIDE, 0);
            widest(
                #[inline(always)]
                || self.fill(more, &mut values[start..]),
            )?;
            values.truncate(start + more);
        }
        Ok(values)
    }

    #[inline(always)]
    fn fill(&mut self, count: usize, out: &mut [i64]) -> Result<()> {
        let (mut filled, sign) = (self.take_rest(&mut out[..count]), self.sign);
        while filled < count {
            let (run, bytes) = next_run(&mut self.stream, sign, self.is_version_2)?;
            if run.length <= count - filled {
                run.expand(bytes, sign, &mut out[filled..]).ok_or_else(broken)?;
                filled += run.length;
            } else {
                self.rest = expand_apart(&run, bytes, sign, &mut self.last_run)?;
                filled += self.take_rest(&mut out[filled..count]);
            }
            self.stream.advance(run.bytes);
        }
        Ok(())
    }

    fn take_rest(&mut self, out: &mut [i64]) -> usize {
        let taken = self.rest.len().min(out.len());
        out[..taken].copy_from_slice(&self.last_run[self.rest.clone()][..taken]);
        self.rest.start += taken;
        taken
    }

    fn pick(&mut self, count: usize, picked: &[u32]) -> Result<Vec<i64>> {
        let (mut values, sign, mut passed) = (Vec::with_capacity(picked.len()), self.sign, 0);
        let next_place = |values: &[i64]| picked.get(values.len()).map_or(usize::MAX, |&place| place as usize);
        while passed < count {
            if self.rest.is_empty() {
                let (run, bytes) = next_run(&mut self.stream, sign, self.is_version_2)?;
                let end = passed + run.length;
                while next_place(&values) < end
                    && let Some(value) = run.value(bytes, sign, next_place(&values) - passed)
                {
                    values.push(value);
                }
                if next_place(&values) < end || end > count {
                    self.rest = expand_apart(&run, bytes, sign, &mut self.last_run)?;
                } else {
                    passed = end;
                }
                self.stream.advance(run.bytes);
                continue;
            }
            let taken = self.rest.len().min(count - passed);
            while next_place(&values) < passed + taken {
                values.push(self.last_run[self.rest.start + next_place(&values) - passed]);
            }
            (self.rest.start, passed) = (self.rest.start + taken, passed + taken);
        }
        Ok(values)
    }
}

#[inline(always)]
fn next_run(stream: &mut Stream, sign: Sign, is_version_2: bool) -> Result<(Run, &[u8])> {
    let (bytes, length) = stream.window(MAX_RUN_BYTES)?;
    let run = if is_version_2 { Run::version_2(bytes, sign) } else { Run::version_1(bytes, sign) };
    Ok((run.filter(|run| run.bytes <= length).ok_or_else(broken)?, bytes))
}

#[inline(never)]
fn expand_apart(run: &Run, bytes: &[u8], sign: Sign, out: &mut Vec<i64>) -> Result<Range<usize>> {
    out.resize(out.len().max(run.length + STRIDE), 0);
    let expanded = widest(
        #[inline(always)]
        || run.expand(bytes, sign, out),
    );
    expanded.map(|()| 0..run.length).ok_or_else(broken)
}

impl Seek for Integers {
    fn positions(&self) -> usize {
        self.stream.positions() + 1
    }

    fn seek(&mut self, positions: &[u64]) -> Result<()> {
        let (byte, within) = positions.split_at(self.stream.positions());
        self.stream.seek(byte)?;
        self.rest = 0..0;
        self.pick(within[0] as usize, &[]).map(drop)
    }
}
