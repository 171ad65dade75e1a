//! Merging more streams than memory can hold open.
//!
//! Neighbouring streams are merged and spilled until the rest fit. Only neighbours, so that the merge stays stable.

use mr_core::key::SortKey;
use mr_core::task::{Batches, TaskContext};
use mr_core::{Batch, Result};

use super::merge::{BATCHES_PER_STREAM, merge};
use crate::run::Run;
use crate::spill::SpillWriter;
use crate::task::Attempt;

/// However little memory there is, this many streams merge at once, which keeps the passes few.
const MIN_FAN_IN: usize = 4;

/// A sorted stream that holds nothing until it is first read.
pub struct MergeInput<'a> {
    pub batches: Batches<'a>,
    /// What it holds from then on.
    pub memory: usize,
}

impl<'a> MergeInput<'a> {
    pub fn of_run(run: Run, attempt: &'a Attempt) -> Self {
        Self {
            memory: run.block_bytes() * BATCHES_PER_STREAM,
            batches: run.read_at_most(usize::MAX, attempt.storage()),
        }
    }
}

/// What lets [`merge_sources`] read these runs at once, with as much again for its windows.
pub fn memory_for_one_pass<'r>(runs: impl Iterator<Item = &'r Run>) -> usize {
    2 * BATCHES_PER_STREAM * runs.map(Run::block_bytes).sum::<usize>()
}

/// The sources' rows in `order`, in batches that are never empty. The work starts with the first read.
pub fn merge_sources<'a>(
    sources: Vec<MergeInput<'a>>,
    order: &'a [SortKey],
    memory: usize,
    attempt: &'a Attempt,
) -> Batches<'a> {
    let passes = Passes { order, memory, stream_memory: memory / 4 * 3, attempt };
    let merged = std::iter::once(sources).flat_map(move |sources| match passes.until_few(sources) {
        Ok(few) => passes.merge(few),
        Err(error) => Box::new(std::iter::once(Err(error))),
    });
    Box::new(merged.map(|batch: Result<Batch>| attempt.check_cancelled().and(batch)))
}

struct Passes<'a> {
    order: &'a [SortKey],
    memory: usize,
    /// The part of it that the streams may take. The windows get what they leave.
    stream_memory: usize,
    attempt: &'a Attempt,
}

impl<'a> Passes<'a> {
    fn merge(&self, sources: Vec<MergeInput<'a>>) -> Batches<'a> {
        let window_memory = self.memory - memory_of(&sources).min(self.stream_memory);
        merge(sources.into_iter().map(|source| source.batches).collect(), self.order, window_memory)
    }

    fn until_few(&self, mut sources: Vec<MergeInput<'a>>) -> Result<Vec<MergeInput<'a>>> {
        // With no order, the streams are read one after another.
        while !self.order.is_empty() && sources.len() > MIN_FAN_IN && memory_of(&sources) > self.stream_memory {
            sources = self.pass(sources)?;
        }
        Ok(sources)
    }

    /// Merges groups from the front, and stops as soon as what remains fits.
    fn pass(&self, sources: Vec<MergeInput<'a>>) -> Result<Vec<MergeInput<'a>>> {
        let mut memory = memory_of(&sources);
        let mut waiting = sources.into_iter().peekable();
        let mut merged = vec![];
        while memory > self.stream_memory && waiting.len() > 1 {
            let (mut group, mut group_memory) = (vec![], 0);
            while let Some(source) =
                waiting.next_if(|next| group.len() < MIN_FAN_IN || group_memory + next.memory <= self.stream_memory)
            {
                group_memory += source.memory;
                group.push(source);
            }
            let mut file = SpillWriter::create(self.attempt, self.order)?;
            let source = MergeInput::of_run(file.write_run(self.merge(group))?, self.attempt);
            file.finish()?;
            memory = memory - group_memory + source.memory;
            merged.push(source);
        }
        merged.extend(waiting);
        Ok(merged)
    }
}

fn memory_of(sources: &[MergeInput]) -> usize {
    sources.iter().map(|source| source.memory).sum()
}
