//! From columns to objects.

use arrow_array::Array;
use mr_core::text::{item_range, write_bracketed, write_cli, write_json_string, write_nested};
use mr_core::{Column, ColumnExt, DataType, Field};

pub fn write_object(columns: &[Column], row: usize, fields: &[Field], out: &mut Vec<u8>) {
    write_bracketed(b"{}", 0..fields.len(), out, |at, out| {
        write_json_string(fields[at].name.as_bytes(), out);
        out.push(b':');
        write_value(&columns[at], row, &fields[at].data_type, out);
    });
}

/// Differs from the CLI's form only where that is not JSON.
fn write_value(column: &Column, row: usize, data_type: &DataType, out: &mut Vec<u8>) {
    let write_as_string = |column: &Column, row, data_type: &DataType, out: &mut Vec<u8>| {
        let start = out.len();
        write_cli(column, row, data_type, out);
        write_json_string(&out.split_off(start), out);
    };
    match data_type {
        _ if column.is_null(row) => out.extend_from_slice(b"null"),
        DataType::Struct(fields) => write_object(column.structs().columns(), row, fields, out),
        DataType::Array(item_type) => write_bracketed(b"[]", item_range(column, row), out, |item, out| {
            write_value(column.lists().values(), item, item_type, out);
        }),
        DataType::Map(key_type, value_type) => write_bracketed(b"{}", item_range(column, row), out, |item, out| {
            let entries = column.lists().values().structs();
            write_as_string(entries.column(0), item, key_type, out);
            out.push(b':');
            write_value(entries.column(1), item, value_type, out);
        }),
        DataType::Binary | DataType::IntervalYearMonth | DataType::IntervalDayTime => {
            write_as_string(column, row, data_type, out);
        }
        _ => write_nested(column, row, data_type, out),
    }
}
