//! `csv2` and `tsv2`. A value is quoted if it holds the separator, a quote or a line end, and if it
//! would pass for NULL or for an empty line.

use mr_core::text::write_cli;
use mr_core::{Batch, DataType};

use super::Stateless;
use crate::session::Heading;

pub struct Separated {
    types: Vec<DataType>,
    separator: u8,
}

impl Separated {
    pub fn start(heading: Heading, separator: u8, out: &mut Vec<u8>) -> Self {
        let printer = Self { types: heading.types, separator };
        printer.write_line(out, |at, out| {
            out.extend_from_slice(heading.headers[at].as_bytes());
            true
        });
        printer
    }

    /// `write_value` returns false for NULL.
    fn write_line(&self, out: &mut Vec<u8>, write_value: impl Fn(usize, &mut Vec<u8>) -> bool) {
        for at in 0..self.types.len() {
            let start = out.len();
            let is_value = write_value(at, out);
            let text = &out[start..];
            let is_ambiguous = is_value && (text == b"NULL" || (text.is_empty() && self.types.len() == 1));
            if is_ambiguous || text.iter().any(|byte| [self.separator, b'"', b'\n', b'\r'].contains(byte)) {
                let value = out.split_off(start);
                out.push(b'"');
                out.extend(value.split(|byte| *byte == b'"').collect::<Vec<_>>().join(&b"\"\""[..]));
                out.push(b'"');
            }
            out.push(if at + 1 == self.types.len() { b'\n' } else { self.separator });
        }
    }
}

impl Stateless for Separated {
    fn write(&self, rows: &Batch, out: &mut Vec<u8>) {
        for row in 0..rows.rows() {
            self.write_line(out, |at, out| {
                write_cli(rows.column(at), row, &self.types[at], out);
                rows.column(at).is_valid(row)
            });
        }
    }
}
