//! `hive.transform.escape.input`: strings that keep their tabs and line ends on the way through a script.

use mr_core::column::BytesBuilder;
use mr_core::{Batch, Column, ColumnExt, Layout};

/// A byte, and the letter that stands for it after a backslash.
const ESCAPES: [(u8, u8); 4] = [(b'\\', b'\\'), (b'\t', b't'), (b'\n', b'n'), (b'\r', b'r')];

pub fn add(batch: &Batch) -> Batch {
    change_strings(batch, |text, out| {
        for &byte in text {
            match ESCAPES.iter().find(|escape| escape.0 == byte) {
                Some(&(_, letter)) => out.extend([b'\\', letter]),
                None => out.push(byte),
            }
        }
    })
}

pub fn remove(batch: &Batch) -> Batch {
    change_strings(batch, |mut text, out| {
        while let Some((&byte, rest)) = text.split_first() {
            let escape = ESCAPES.iter().find(|escape| byte == b'\\' && rest.first() == Some(&escape.1));
            out.push(escape.map_or(byte, |escape| escape.0));
            text = &rest[usize::from(escape.is_some())..];
        }
    })
}

fn change_strings(batch: &Batch, change: fn(&[u8], &mut Vec<u8>)) -> Batch {
    let changed = |column: &Column| {
        if column.layout() != Layout::Bytes {
            return column.clone();
        }
        let mut changed = BytesBuilder::with_capacity(batch.rows());
        column.bytes().iter().for_each(|text| changed.push_with(|out| text.map(|text| change(text, out)).is_some()));
        changed.finish()
    };
    Batch::new(batch.columns().iter().map(changed).collect(), batch.rows())
}
