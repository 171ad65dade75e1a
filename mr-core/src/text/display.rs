//! Values as the CLI prints them: plain at the top, and much like JSON inside arrays, maps and structs.

use std::ops::Range;

use arrow_array::Array;

use super::string::write_padding;
use super::{
    fit_varchar, write_boolean, write_char, write_date, write_decimal, write_decimal_trimmed, write_double,
    write_float, write_integer, write_interval_day_time, write_interval_year_month, write_timestamp,
};
use crate::{Batch, Column, ColumnExt, DataType, Value, column};

/// One line for each row, with tabs between the values.
pub fn write_cli_rows(batch: &Batch, types: &[DataType], out: &mut Vec<u8>) {
    if !types.iter().any(DataType::is_nested) {
        let raw =
            types.iter().map(|data_type| if *data_type == DataType::Binary { &DataType::String } else { data_type });
        return super::delimited::flat::write_rows(batch, raw, b'\t', b"NULL", out);
    }
    for row in 0..batch.rows() {
        for (position, (column, data_type)) in batch.columns().iter().zip(types).enumerate() {
            out.extend((position > 0).then_some(b'\t'));
            write_cli(column, row, data_type, out);
        }
        out.push(b'\n');
    }
}

pub fn write_cli(column: &Column, row: usize, data_type: &DataType, out: &mut Vec<u8>) {
    if column.is_null(row) {
        out.extend_from_slice(b"NULL");
    } else if data_type.is_nested() {
        write_nested(column, row, data_type, out);
    } else {
        write_scalar(column, row, data_type, out);
    }
}

/// As the CLI prints it, for messages, plans and folder names. Bytes that are not UTF-8 are replaced.
pub fn value_to_string(value: &Value, data_type: &DataType) -> String {
    let mut out = vec![];
    write_cli(&column::from_values(std::slice::from_ref(value), data_type), 0, data_type, &mut out);
    String::from_utf8_lossy(&out).into_owned()
}

/// The start of a value in quotes, with control characters and bytes that are not text spelt out.
pub fn quote_for_message(value: &[u8]) -> String {
    const SHOWN_CHARACTERS: usize = 80;
    let shown = fit_varchar(&value[..value.len().min(4 * SHOWN_CHARACTERS)], SHOWN_CHARACTERS as u32);
    let mut quoted = String::from("'");
    for chunk in shown.utf8_chunks() {
        for character in chunk.valid().chars() {
            match character {
                '\t' | '\n' | '\r' => quoted.extend(character.escape_default()),
                ..' ' => quoted += &format!("\\{:03o}", u32::from(character)),
                '\u{7f}'..='\u{a0}' | '\u{feff}' => quoted.extend(character.escape_unicode()),
                _ => quoted.push(character),
            }
        }
        quoted += &chunk.invalid().escape_ascii().to_string();
    }
    quoted + if shown.len() < value.len() { "…'" } else { "'" }
}

/// A primitive value that is not NULL. A CHAR is padded, a DECIMAL has its full scale and a BINARY is raw.
pub fn write_scalar(column: &Column, row: usize, data_type: &DataType, out: &mut Vec<u8>) {
    use DataType::*;
    match data_type {
        Void | Boolean => write_boolean(column.bools().value(row), out),
        TinyInt | SmallInt | Int | BigInt => write_integer(column.ints().value(row), out),
        Float => write_float(column.floats().value(row) as f32, out),
        Double => write_double(column.floats().value(row), out),
        Decimal { scale, .. } => write_decimal(column.unscaled_at(row), *scale, out),
        String | Varchar(_) | Binary => out.extend_from_slice(column.bytes().value(row)),
        Char(length) => write_char(column.bytes().value(row), *length, out),
        Date => write_date(column.ints().value(row), out),
        Timestamp => write_timestamp(column.wides().value(row), out),
        IntervalYearMonth => write_interval_year_month(column.ints().value(row), out),
        IntervalDayTime => write_interval_day_time(column.wides().value(row), out),
        Array(_) | Map(..) | Struct(_) => unreachable!("{data_type} is not primitive"),
    }
}

/// The positions, in a list column's items, of one row's.
pub fn item_range(column: &Column, row: usize) -> Range<usize> {
    let offsets = column.lists().offsets();
    offsets[row] as usize..offsets[row + 1] as usize
}

/// Writes each of `items` between `brackets`, with commas.
pub fn write_bracketed(
    brackets: &[u8; 2],
    items: Range<usize>,
    out: &mut Vec<u8>,
    mut write_item: impl FnMut(usize, &mut Vec<u8>),
) {
    out.push(brackets[0]);
    for item in items.clone() {
        out.extend((item > items.start).then_some(b','));
        write_item(item, out);
    }
    out.push(brackets[1]);
}

/// A value as it appears inside a nested one. This is JSON, but for bare map keys, intervals and BINARY.
pub fn write_nested(column: &Column, row: usize, data_type: &DataType, out: &mut Vec<u8>) {
    use DataType::*;
    match data_type {
        _ if column.is_null(row) => out.extend_from_slice(b"null"),
        Array(item_type) => write_bracketed(b"[]", item_range(column, row), out, |item, out| {
            write_nested(column.lists().values(), item, item_type, out);
        }),
        Map(key_type, value_type) => write_bracketed(b"{}", item_range(column, row), out, |item, out| {
            let entries = column.lists().values().structs();
            write_nested(entries.column(0), item, key_type, out);
            out.push(b':');
            write_nested(entries.column(1), item, value_type, out);
        }),
        Struct(fields) => write_bracketed(b"{}", 0..fields.len(), out, |position, out| {
            write_json_string(fields[position].name.as_bytes(), out);
            out.push(b':');
            write_nested(column.structs().column(position), row, &fields[position].data_type, out);
        }),
        String | Varchar(_) => write_json_string(column.bytes().value(row), out),
        Char(length) => {
            let text = column.bytes().value(row);
            write_json_string(text, out);
            out.pop();
            write_padding(text, *length, out);
            out.push(b'"');
        }
        Date | Timestamp => {
            out.push(b'"');
            write_scalar(column, row, data_type, out);
            out.push(b'"');
        }
        Decimal { scale, .. } => write_decimal_trimmed(column.unscaled_at(row), *scale, out),
        _ => write_scalar(column, row, data_type, out),
    }
}

/// In double quotes, with JSON's escapes.
pub fn write_json_string(text: &[u8], out: &mut Vec<u8>) {
    out.push(b'"');
    for &byte in text {
        match byte {
            b'"' | b'\\' => out.extend_from_slice(&[b'\\', byte]),
            0x08 => out.extend_from_slice(b"\\b"),
            0x0c => out.extend_from_slice(b"\\f"),
            b'\n' => out.extend_from_slice(b"\\n"),
            b'\r' => out.extend_from_slice(b"\\r"),
            b'\t' => out.extend_from_slice(b"\\t"),
            ..b' ' => {
                out.extend_from_slice(b"\\u00");
                out.extend([byte >> 4, byte & 15].map(|digit| b"0123456789abcdef"[usize::from(digit)]));
            }
            _ => out.push(byte),
        }
    }
    out.push(b'"');
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Field;

    #[test]
    fn nested_values_look_like_json() {
        let price = DataType::Decimal { precision: 5, scale: 2 };
        let fields = [
            Field::new("prices", DataType::array(price.clone())),
            Field::new("notes", DataType::map(DataType::Int, DataType::Char(4))),
        ];
        let value = Value::Struct(vec![
            Value::List(vec![Value::Int(150), Value::Null]),
            Value::List(vec![Value::Struct(vec![Value::Int(1), "\"\u{1}".into()])]),
        ]);
        assert_eq!(
            value_to_string(&value, &DataType::Struct(fields.into())),
            r#"{"prices":[1.5,null],"notes":{1:"\"\u0001  "}}"#
        );
        assert_eq!(value_to_string(&Value::Int(150), &price), "1.50");
        assert_eq!(value_to_string(&Value::Null, &price), "NULL");
    }
}
