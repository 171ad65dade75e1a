//! Numbering the distinct values of a column while it is written.

use std::hash::BuildHasher;

use foldhash::fast::FixedState;
use hashbrown::HashTable;
use mr_core::column::INLINE_BYTES;
use mr_core::{Column, ColumnExt, Layout, column};

/// A number's bits, or a string as Arrow's view of it. A long string has a hash of it in place of its first bytes, and
/// then its offset in the dictionary's own bytes.
type Key = u128;

#[derive(Default)]
pub struct Dictionary {
    codes: HashTable<u32>,
    keys: Vec<[u8; 16]>,
    long_strings: Vec<u8>,
    /// For each code, the last section that had it.
    last_sections: Vec<u32>,
    section: u32,
    is_of_strings: bool,
}

/// The values of a batch that a dictionary has not met before.
pub struct Firsts {
    /// In this section. They are all that its statistics need to see.
    pub in_section: Column,
    /// At all, in the order of their codes.
    pub ever: Column,
}

impl Dictionary {
    pub fn len(&self) -> usize {
        self.keys.len()
    }

    pub fn memory(&self) -> usize {
        self.keys.len() * (size_of::<Key>() + 3 * size_of::<u32>()) + self.long_strings.len()
    }

    /// A section is a page, or a group of the row index.
    pub fn end_section(&mut self) {
        self.section += 1;
    }

    /// Appends a code for each of `values`, which are numbers or strings and hold no NULLs.
    pub fn encode(&mut self, values: &Column, codes: &mut Vec<u32>) -> Firsts {
        let (start, mut next_code) = (codes.len(), self.len() as u32);
        match values.layout() {
            Layout::Int => codes.extend(values.ints().values().iter().map(|&n| self.code(n.cast_unsigned().into()))),
            Layout::Float => codes.extend(values.floats().values().iter().map(|x| self.code(x.to_bits().into()))),
            Layout::Wide => codes.extend(values.wides().values().iter().map(|&n| self.code(n.cast_unsigned()))),
            _ => {
                self.is_of_strings = true;
                let strings = values.bytes();
                codes.extend(strings.views().iter().enumerate().map(|(row, &view)| match is_long(view) {
                    true => self.code_of_long(strings.value(row)),
                    false => self.code(view),
                }));
            }
        }
        self.last_sections.resize(self.len(), u32::MAX);
        let (mut in_section, mut ever) = (vec![], vec![]);
        for (row, &code) in (0..).zip(&codes[start..]) {
            if std::mem::replace(&mut self.last_sections[code as usize], self.section) != self.section {
                in_section.push(row);
                if code == next_code {
                    ever.push(row);
                    next_code += 1;
                }
            }
        }
        Firsts { in_section: column::take(values, &in_section), ever: column::take(values, &ever) }
    }

    pub fn string(&self, code: u32) -> &[u8] {
        let bytes = &self.keys[code as usize];
        let key = Key::from_le_bytes(*bytes);
        let start = if is_long(key) { &self.long_strings[(key >> 64) as usize..] } else { &bytes[4..] };
        &start[..key as u32 as usize]
    }

    #[inline(always)]
    fn code(&mut self, key: Key) -> u32 {
        match self.codes.find(hash(key), |&code| self.keys[code as usize] == key.to_le_bytes()) {
            Some(&code) => code,
            None => self.insert(key),
        }
    }

    fn code_of_long(&mut self, value: &[u8]) -> u32 {
        let front = FixedState::default().hash_one(value) << 32 | value.len() as u64;
        let is_same = |&code: &u32| self.keys[code as usize][..8] == front.to_le_bytes() && self.string(code) == value;
        if let Some(&code) = self.codes.find(hash(front.into()), is_same) {
            return code;
        }
        let key = Key::from(front) | (self.long_strings.len() as Key) << 64;
        self.long_strings.extend_from_slice(value);
        self.insert(key)
    }

    fn insert(&mut self, key: Key) -> u32 {
        let (code, is_of_strings) = (self.len() as u32, self.is_of_strings);
        self.keys.push(key.to_le_bytes());
        let hash_of = |&code: &u32| match Key::from_le_bytes(self.keys[code as usize]) {
            key if is_of_strings && is_long(key) => hash((key as u64).into()),
            key => hash(key),
        };
        self.codes.insert_unique(hash_of(&code), code, hash_of);
        code
    }
}

#[inline(always)]
fn is_long(view: Key) -> bool {
    view as u32 as usize > INLINE_BYTES
}

#[inline(always)]
fn hash(key: Key) -> u64 {
    FixedState::default().hash_one(key)
}
