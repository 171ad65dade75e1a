//! Word count: each word of the input, and how often it occurs. Words end at the characters that Hadoop's do.
//!
//! Counting happens three times over. A mapper counts in a hash table, so that a common word is not shuffled each time
//! it is seen. The combiner adds up what a mapper emitted in several goes, and the reducer adds up the mappers.

use foldhash::HashMap;
use mr_core::column::{self, BooleanBuffer, BytesBuilder};
use mr_core::job::{Exchange, Partitioning};
use mr_core::key::{SortKey, group_starts};
use mr_core::record::{Registration, Step, fields};
use mr_core::task::{Batches, Collector, Combiner, Flow, JobCode, Mapper, Reducer, Target, Task};
use mr_core::{Batch, ColumnExt, Result};

use crate::{Client, Program};

pub const PROGRAM: Program = Program {
    name: "wordcount",
    arguments: "IN OUT",
    description: "Counts each word in text files",
    jobs: &[CODE],
    run,
};

const CODE: Registration = || ("wordcount", |_, _, _| Ok(Box::new(WordCount)));

type Counted = (Vec<u8>, i64);

fn run(client: &mut Client) -> Result<()> {
    let [input, output] = client.arguments()?;
    let by_word = Exchange::one_channel(fields::<Counted>(), Partitioning::Hash(vec![0]), vec![SortKey::ascending(0)]);
    client.write(Step::<Counted>::of(&WordCount, CODE, [client.lines::<Vec<u8>>(input)?], by_word)?, output)?;
    Ok(())
}

#[derive(serde::Serialize)]
struct WordCount;

impl JobCode for WordCount {
    fn mapper(&self, _input: usize, task: &Task) -> Result<Box<dyn Mapper>> {
        Ok(Box::new(CountWords { memory_limit: task.memory_limit(), ..CountWords::default() }))
    }

    fn combiner(&self, _channel: usize, _task: &Task) -> Result<Option<Box<dyn Combiner>>> {
        Ok(Some(Box::new(AddCounts)))
    }

    fn reducer(&self, _task: &Task) -> Result<Box<dyn Reducer>> {
        Ok(Box::new(AddCounts))
    }
}

/// A word of up to this many bytes is kept in a number, whose top byte is its length.
const SHORT_WORD: usize = 15;

/// What a word takes beside its text: in a table that is about to grow, and then in the batch that is emitted.
const ENTRY_BYTES: usize = 128;

#[derive(Default)]
struct CountWords {
    short: HashMap<u128, i64>,
    long: HashMap<Box<[u8]>, i64>,
    long_bytes: usize,
    memory_limit: usize,
    text: Vec<u8>,
    uncounted: Vec<u128>,
}

/// Marks the bytes that belong to words, in a text whose length is a multiple of 64.
fn word_bytes(text: &[u8]) -> BooleanBuffer {
    // Moves the low bit of each of eight bytes into the top byte.
    const GATHER: u64 = 0x0102_0408_1020_4080;
    let mut bits = Vec::with_capacity(text.len() / 8);
    for chunk in text.as_chunks::<64>().0 {
        // With no branch in it, this becomes a few vector instructions.
        let flags = chunk.map(|byte| u8::from((byte != b' ') & ((byte.wrapping_sub(b'\t') > 4) | (byte == 0x0B))));
        bits.extend(
            flags.as_chunks().0.iter().map(|&eight| (u64::from_le_bytes(eight).wrapping_mul(GATHER) >> 56) as u8),
        );
    }
    BooleanBuffer::new(bits.into(), 0, text.len())
}

impl Mapper for CountWords {
    fn map(&mut self, lines: Batch, out: &mut dyn Collector) -> Result<Flow> {
        // One text for the whole batch, padded so that every word starts a full 16 bytes.
        self.text.clear();
        for line in lines.column(0).bytes().iter().flatten() {
            self.text.extend_from_slice(line);
            self.text.push(b' ');
        }
        self.text.resize((self.text.len() + SHORT_WORD).next_multiple_of(64), b' ');
        let text = self.text.as_slice();

        for (start, end) in word_bytes(text).set_slices() {
            let word = &text[start..end];
            if word.len() <= SHORT_WORD
                && let Some(&sixteen) = text[start..].first_chunk()
            {
                let bytes = u128::from_le_bytes(sixteen) & ((1 << (8 * word.len())) - 1);
                self.uncounted.push(bytes | (word.len() as u128) << (8 * SHORT_WORD));
            } else if let Some(count) = self.long.get_mut(word) {
                *count += 1;
            } else {
                self.long_bytes += word.len();
                self.long.insert(word.into(), 1);
            }
        }
        // In a loop of their own, many look-ups can wait for memory at once.
        self.uncounted.drain(..).for_each(|word| *self.short.entry(word).or_default() += 1);
        if (self.short.len() + self.long.len()) * ENTRY_BYTES + 2 * self.long_bytes > self.memory_limit {
            self.finish(out)?;
        }
        Ok(Flow::More)
    }

    /// Emits the counts so far, and starts afresh.
    fn finish(&mut self, out: &mut dyn Collector) -> Result<()> {
        let rows = self.short.len() + self.long.len();
        let (mut words, mut counts) = (BytesBuilder::with_capacity(rows), Vec::with_capacity(rows));
        for (word, count) in self.short.drain() {
            let bytes = word.to_le_bytes();
            words.push(&bytes[..bytes[SHORT_WORD].into()]);
            counts.push(count);
        }
        for (word, count) in self.long.drain() {
            words.push(&word);
            counts.push(count);
        }
        self.long_bytes = 0;
        out.emit(Target::Channel(0), Batch::new(vec![words.finish(), column::ints(counts, None)], rows))
    }
}

struct AddCounts;

impl Combiner for AddCounts {
    fn combine(&mut self, sorted: Batch) -> Result<Batch> {
        let starts = group_starts(&sorted.columns()[..1], sorted.rows());
        let mut totals: Vec<i64> = vec![];
        for (count, is_start) in sorted.column(1).ints().values().iter().zip(&starts) {
            match totals.last_mut() {
                Some(total) if !is_start => *total += count,
                _ => totals.push(*count),
            }
        }
        Ok(sorted.project(&[0]).filter(&starts).extended([column::ints(totals, None)]))
    }
}

impl Reducer for AddCounts {
    fn reduce(&mut self, channels: Vec<Batches<'_>>, out: &mut dyn Collector) -> Result<()> {
        // A batch's last word may go on in the next, so it is held back.
        let mut last = None;
        for batch in channels.into_iter().flatten() {
            let totals = self.combine(Batch::concat(&Vec::from_iter(last.take().into_iter().chain([batch?])))?)?;
            let complete = totals.rows() - 1;
            last = Some(totals.slice(complete..totals.rows()).compact());
            out.emit(Target::Output(0), totals.slice(0..complete))?;
        }
        last.map_or(Ok(()), |last| out.emit(Target::Output(0), last))
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn words_end_at_space_tab_newline_form_feed_and_return() {
        let text = Vec::from_iter(0..=u8::MAX);
        assert!(super::word_bytes(&text).iter().eq(text.iter().map(|byte| !b" \t\n\x0C\r".contains(byte))));
    }
}
