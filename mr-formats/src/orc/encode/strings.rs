//! The strings of a stripe. They get a dictionary if its first group of rows repeats enough of them, as in Hive.

use itertools::Itertools;
use mr_core::column::affixes::append_suffixes;
use mr_core::{Column, ColumnExt};

use super::stream::{Layout, StreamWriter};
use crate::columnar::Dictionary;
use crate::orc::proto::StreamKind;
use crate::orc::runs::{Sign, write_integers};

pub struct DirectStrings {
    data: StreamWriter,
    lengths: StreamWriter,
}

#[derive(Default)]
pub struct CodedStrings {
    dictionary: Dictionary,
    codes: Vec<u32>,
    /// Among the codes.
    group_ends: Vec<usize>,
}

impl DirectStrings {
    pub fn new() -> Self {
        Self {
            data: StreamWriter::new(StreamKind::Data, Layout::Bytes),
            lengths: StreamWriter::new(StreamKind::Length, Layout::Runs),
        }
    }

    pub fn write(&mut self, values: &Column) {
        append_suffixes(values.bytes(), 0, &mut self.data.bytes);
        write_integers(&values.bytes().lengths().map(i64::from).collect_vec(), Sign::Unsigned, &mut self.lengths.bytes);
    }

    pub fn into_streams(self) -> [StreamWriter; 2] {
        [self.data, self.lengths]
    }

    pub fn streams(&mut self) -> [&mut StreamWriter; 2] {
        [&mut self.data, &mut self.lengths]
    }

    pub fn memory(&self) -> usize {
        self.data.bytes.len() + self.lengths.bytes.len()
    }
}

impl CodedStrings {
    /// Returns those of the values that are new to the group.
    pub fn write(&mut self, values: &Column) -> Column {
        self.dictionary.encode(values, &mut self.codes).in_section
    }

    pub fn entries(&self) -> usize {
        self.dictionary.len()
    }

    pub fn memory(&self) -> usize {
        self.dictionary.memory() + size_of_val(self.codes.as_slice())
    }

    /// If it is the first group and more than that share of its values are distinct, the rest are written directly.
    pub fn end_group(&mut self, most_distinct: f64) -> Option<DirectStrings> {
        if self.group_ends.is_empty() && self.entries() as f64 >= most_distinct * self.codes.len() as f64 {
            let mut direct = DirectStrings::new();
            self.write_entries(&self.codes, &mut direct.data.bytes, &mut direct.lengths.bytes);
            direct.streams().into_iter().for_each(StreamWriter::end_group);
            return Some(direct);
        }
        self.dictionary.end_section();
        self.group_ends.push(self.codes.len());
        None
    }

    /// The format wants the dictionary sorted.
    pub fn into_streams(self) -> [StreamWriter; 3] {
        let front = |code| {
            let (value, mut front) = (self.dictionary.string(code), [0; 16]);
            front[..value.len().min(16)].copy_from_slice(&value[..value.len().min(16)]);
            u128::from_be_bytes(front)
        };
        let mut sorted = (0..self.entries() as u32).map(|code| (front(code), code)).collect_vec();
        sorted.sort_unstable_by(|a, b| {
            a.0.cmp(&b.0).then_with(|| self.dictionary.string(a.1).cmp(self.dictionary.string(b.1)))
        });
        let sorted = sorted.into_iter().map(|(_, code)| code).collect_vec();
        let mut ranks = vec![0; sorted.len()];
        sorted.iter().zip(0..).for_each(|(&code, rank)| ranks[code as usize] = rank);

        let mut codes = StreamWriter::new(StreamKind::Data, Layout::Runs);
        for (start, end) in [0].iter().chain(&self.group_ends).tuple_windows() {
            let ranked = self.codes[*start..*end].iter().map(|&code| ranks[code as usize]).collect_vec();
            write_integers(&ranked, Sign::Unsigned, &mut codes.bytes);
            codes.end_group();
        }
        let [mut data, mut lengths] =
            [StreamKind::DictionaryData, StreamKind::Length].map(|kind| StreamWriter::new(kind, Layout::Unindexed));
        self.write_entries(&sorted, &mut data.bytes, &mut lengths.bytes);
        [codes, lengths, data]
    }

    fn write_entries(&self, codes: &[u32], data: &mut Vec<u8>, lengths: &mut Vec<u8>) {
        let values = codes.iter().map(|&code| self.dictionary.string(code));
        values.clone().for_each(|value| data.extend_from_slice(value));
        write_integers(&values.map(|value| value.len() as i64).collect_vec(), Sign::Unsigned, lengths);
    }
}
