//! Hive's text forms of every type: in files, in casts and on the terminal.
//!
//! Parsers return `None` for what Hive reads as NULL. They take a field exactly as it is, so a cast that allows spaces
//! around a number calls [`trim_spaces`] first. Writers append to the caller's buffer. Neither allocates or uses `fmt`.

pub mod delimited;
mod display;
mod json;
mod number;
mod string;
mod time;
mod value;

pub use display::{
    item_range, quote_for_message, value_to_string, write_bracketed, write_cli, write_cli_rows, write_json_string,
    write_nested, write_scalar,
};
pub use json::without_lone_surrogates;
pub use mr_java::number::{parse_double, parse_float, write_double, write_float};
pub use number::{
    POWERS_OF_TEN, has_digits_past, integer_range, parse_boolean, parse_decimal, parse_integer, split_exponent,
    write_boolean, write_decimal, write_decimal_trimmed, write_integer,
};
pub use string::{decode_binary, fit_char, fit_varchar, read_base64, trim_spaces, write_base64, write_char};
pub use time::{
    NANOS_PER_DAY, NANOS_PER_SECOND, parse_date, parse_interval_day_time, parse_interval_year_month, parse_timestamp,
    split_timestamp, write_date, write_interval_day_time, write_interval_year_month, write_timestamp,
};
pub use value::parse_value;

#[cfg(test)]
fn written(write: impl FnOnce(&mut Vec<u8>)) -> String {
    let mut out = vec![];
    write(&mut out);
    String::from_utf8(out).unwrap()
}
