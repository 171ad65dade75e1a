//! `json`: an object for each row, on a line of its own. BINARY is Base64, and NaN and the infinities are strings.

use mr_core::text::{item_range, write_base64, write_bracketed, write_cli, write_json_string};
use mr_core::{Batch, Column, ColumnExt, DataType};

use super::{Printer, Stateless, cell};
use crate::session::Heading;

pub struct Json {
    objects: Objects,
    is_empty: bool,
}

impl Json {
    pub fn start(heading: Heading, out: &mut Vec<u8>) -> Self {
        out.extend_from_slice(b"{\"resultset\":[");
        Self { objects: Objects(heading), is_empty: true }
    }
}

impl Printer for Json {
    fn rows(&mut self, rows: &Batch, out: &mut Vec<u8>) {
        let start = out.len();
        self.objects.write(rows, out);
        if !rows.is_empty() && std::mem::take(&mut self.is_empty) {
            out.remove(start);
        }
    }

    fn as_stateless(&self) -> Option<&dyn Stateless> {
        (!self.is_empty).then_some(&self.objects)
    }

    fn finish(&mut self, out: &mut Vec<u8>) {
        out.extend_from_slice(b"\n]}\n");
    }
}

/// Each after a comma, which the first must lose.
struct Objects(Heading);

impl Stateless for Objects {
    fn write(&self, rows: &Batch, out: &mut Vec<u8>) {
        let Heading { headers, types, .. } = &self.0;
        for row in 0..rows.rows() {
            out.extend_from_slice(b",\n");
            write_bracketed(b"{}", 0..rows.width(), out, |at, out| {
                write_json_string(headers[at].as_bytes(), out);
                out.push(b':');
                write_json(rows.column(at), row, &types[at], out);
            });
        }
    }
}

/// Strict JSON, which Hive's own form of nested values is not.
fn write_json(column: &Column, row: usize, data_type: &DataType, out: &mut Vec<u8>) {
    match data_type {
        _ if column.is_null(row) => out.extend_from_slice(b"null"),
        DataType::Array(item) => {
            let items = column.lists().values();
            write_bracketed(b"[]", item_range(column, row), out, |at, out| write_json(items, at, item, out));
        }
        DataType::Map(key, value) => {
            let entries = column.lists().values().structs();
            write_bracketed(b"{}", item_range(column, row), out, |at, out| {
                write_json_string(cell(entries.column(0), at, key).as_bytes(), out);
                out.push(b':');
                write_json(entries.column(1), at, value, out);
            });
        }
        DataType::Struct(fields) => {
            write_bracketed(b"{}", 0..fields.len(), out, |at, out| {
                write_json_string(fields[at].name.as_bytes(), out);
                out.push(b':');
                write_json(column.structs().column(at), row, &fields[at].data_type, out);
            });
        }
        DataType::Binary => {
            out.push(b'"');
            write_base64(column.bytes().value(row), out);
            out.push(b'"');
        }
        DataType::Float | DataType::Double if !column.floats().value(row).is_finite() => {
            write_json_string(cell(column, row, data_type).as_bytes(), out);
        }
        _ if data_type.is_numeric() || *data_type == DataType::Boolean => write_cli(column, row, data_type, out),
        _ => write_json_string(cell(column, row, data_type).as_bytes(), out),
    }
}
